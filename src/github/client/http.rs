//! Requests to one repository: deadlines, rate limits, retries and pagination.

use std::cell::{Cell, OnceCell};
use std::thread;
use std::time::{Duration, Instant};

use http::{Method, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connection::Connection;
use super::error::ApiError;
use super::token::Token;

const API_VERSION: &str = "2026-03-10";
/// For an Enterprise Server that predates `API_VERSION`. No field that the gate reads differs.
const FALLBACK_API_VERSION: &str = "2022-11-28";
const JSON_MEDIA_TYPE: &str = "application/vnd.github+json";
const RAW_MEDIA_TYPE: &str = "application/vnd.github.raw+json";
const MAX_ATTEMPTS: u32 = 3;
const MAX_PAGES: u32 = 100;
/// The deadline of a stage, such as publishing, in request timeouts.
const TIMEOUTS_PER_STAGE: u32 = 6;

type Response = http::Response<Vec<u8>>;

#[derive(Clone, Copy, Debug)]
pub struct TimeoutConfig {
    pub request_timeout: Duration,
    /// The delay before the second attempt. The delay before the third is twice as long.
    pub retry_delay: Duration,
}

/// A path is relative to the repository's URL, unless it starts with `/`.
pub(in crate::github) struct ApiClient {
    api_url: String,
    repository: String,
    token: Token,
    timeouts: TimeoutConfig,
    connection: OnceCell<Result<Connection, ApiError>>,
    api_version: Cell<&'static str>,
    deadline: Cell<Instant>,
    /// A rate limit applies to every later request, not only to the one that received it.
    rate_limited_until: Cell<Instant>,
}

impl ApiClient {
    pub(in crate::github) fn new(
        api_url: &str,
        repository: &str,
        token: Token,
        timeouts: TimeoutConfig,
    ) -> Self {
        let client = Self {
            api_url: api_url.trim_end_matches('/').to_owned(),
            repository: repository.to_owned(),
            token,
            timeouts,
            connection: OnceCell::new(),
            api_version: Cell::new(API_VERSION),
            deadline: Cell::new(Instant::now()),
            rate_limited_until: Cell::new(Instant::now()),
        };
        client.reset_deadline();
        client
    }

    /// Starts a stage, whose requests share one deadline.
    pub(in crate::github) fn reset_deadline(&self) {
        self.deadline.set(Instant::now() + self.get_stage_timeout());
    }

    pub(in crate::github) fn get_request_timeout(&self) -> Duration {
        self.timeouts.request_timeout
    }

    pub(in crate::github) fn is_https(&self) -> bool {
        self.api_url.starts_with("https:")
    }

    pub(in crate::github) fn get_json<T: DeserializeOwned>(
        &self,
        path: &str,
    ) -> Result<T, ApiError> {
        parse_response(&self.retry_request(|| self.send_once(&Method::GET, path, None))?)
    }

    pub(in crate::github) fn get_bytes(&self, path: &str) -> Result<Vec<u8>, ApiError> {
        let response =
            self.retry_request(|| self.send_request(&Method::GET, path, RAW_MEDIA_TYPE, None))?;
        Ok(response.into_body())
    }

    /// Returns every item of a list. A page that cannot be read is an error, never a shorter list.
    pub(in crate::github) fn list_items<T: DeserializeOwned>(
        &self,
        path: &str,
    ) -> Result<Vec<T>, ApiError> {
        let pages: Vec<Vec<T>> = self.list_pages(path)?;
        Ok(pages.into_iter().flatten().collect())
    }

    pub(in crate::github) fn list_pages<T: DeserializeOwned>(
        &self,
        path: &str,
    ) -> Result<Vec<T>, ApiError> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut pages = Vec::new();
        // The URL in `Link` is not used: it may spell the host differently, which drops the token.
        for page_number in 1..=MAX_PAGES {
            let page_path = format!("{path}{separator}per_page=100&page={page_number}");
            let response = self.retry_request(|| self.send_once(&Method::GET, &page_path, None))?;
            pages.push(parse_response(&response)?);
            if !has_next_page(&response) {
                return Ok(pages);
            }
        }
        Err(ApiError::Protocol(format!(
            "the list has more than {MAX_PAGES} pages"
        )))
    }

    pub(in crate::github) fn send_idempotent(
        &self,
        method: &Method,
        path: &str,
        body: &Value,
    ) -> Result<(), ApiError> {
        self.retry_request(|| self.send_once(method, path, Some(body)))?;
        Ok(())
    }

    /// After a transport error or a 5xx response, retries only if `find_existing` returns `Ok(None)`.
    pub(in crate::github) fn send_non_idempotent<T: DeserializeOwned>(
        &self,
        method: &Method,
        path: &str,
        body: &Value,
        find_existing: impl Fn() -> Result<Option<T>, ApiError>,
    ) -> Result<T, ApiError> {
        let mut attempt_number = 1;
        loop {
            let error = match self.send_once(method, path, Some(body)) {
                Ok(response) => return parse_response(&response),
                Err(error) if error.is_transient() => error,
                Err(error) => return Err(error),
            };
            if !matches!(error, ApiError::RateLimited(_)) {
                self.wait_before_retry(attempt_number);
                match find_existing() {
                    Ok(Some(existing)) => return Ok(existing),
                    Ok(None) => {}
                    Err(_) => return Err(error),
                }
            }
            if attempt_number == MAX_ATTEMPTS {
                return Err(error);
            }
            attempt_number += 1;
        }
    }

    /// Calls `send` again while it fails with a transient error, at most `MAX_ATTEMPTS` times.
    pub(in crate::github) fn retry_request<T>(
        &self,
        mut send: impl FnMut() -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        for attempt_number in 1..MAX_ATTEMPTS {
            match send() {
                Err(ApiError::RateLimited(_)) => {}
                Err(error) if error.is_transient() && !self.get_remaining_time().is_zero() => {
                    self.wait_before_retry(attempt_number);
                }
                result => return result,
            }
        }
        send()
    }

    /// Sends one request with no retry. A 302 response is returned, not followed.
    pub(in crate::github) fn send_once(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response, ApiError> {
        self.send_request(method, path, JSON_MEDIA_TYPE, body)
    }

    pub(in crate::github) fn block_on<T>(
        &self,
        future: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        self.get_connection()?.runtime.block_on(future)
    }

    fn send_request(
        &self,
        method: &Method,
        path: &str,
        media_type: &str,
        body: Option<&Value>,
    ) -> Result<Response, ApiError> {
        self.wait_for_rate_limit()?;
        let timeout = self.timeouts.request_timeout.min(self.get_remaining_time());
        if timeout.is_zero() {
            return Err(ApiError::Protocol(format!(
                "GitHub API deadline of {} s exceeded ({TIMEOUTS_PER_STAGE} × `--timeout`)",
                self.get_stage_timeout().as_secs_f64()
            )));
        }
        let uri = if path.starts_with('/') {
            path.to_owned()
        } else {
            format!("/repos/{}/{path}", self.repository)
        };
        let request = http::Request::builder()
            .method(method)
            .uri(uri)
            .header(header::ACCEPT, media_type)
            .header("x-github-api-version", self.api_version.get());
        let response = self
            .get_connection()?
            .execute_request(request, body, timeout)?;

        let status = response.status();
        if status.is_success() || status == StatusCode::FOUND {
            return Ok(response);
        }
        // A server rejects an unknown API version with 400, before it applies any write.
        if status == StatusCode::BAD_REQUEST
            && self.api_version.replace(FALLBACK_API_VERSION) == API_VERSION
        {
            log::debug!("GitHub rejected API version {API_VERSION}: using {FALLBACK_API_VERSION}");
            return self.send_request(method, path, media_type, body);
        }
        log::debug!("GitHub responded to a {method} request with {status}");
        // An error page may echo the request, and a message truncated later would evade redaction.
        let text = self
            .token
            .redact_token(&String::from_utf8_lossy(response.body()));
        let error = ApiError::from_response(status, response.headers(), &text);
        if let ApiError::RateLimited(wait) = error {
            self.rate_limited_until.set(Instant::now() + wait);
        }
        Err(error)
    }

    fn wait_for_rate_limit(&self) -> Result<(), ApiError> {
        let wait = self
            .rate_limited_until
            .get()
            .saturating_duration_since(Instant::now());
        if wait
            > self
                .get_remaining_time()
                .saturating_sub(self.timeouts.request_timeout / 2)
        {
            return Err(ApiError::RateLimited(wait));
        }
        thread::sleep(wait);
        Ok(())
    }

    fn wait_before_retry(&self, attempt_number: u32) {
        thread::sleep((self.timeouts.retry_delay * attempt_number).min(self.get_remaining_time()));
    }

    fn get_stage_timeout(&self) -> Duration {
        self.timeouts.request_timeout * TIMEOUTS_PER_STAGE
    }

    fn get_remaining_time(&self) -> Duration {
        self.deadline
            .get()
            .saturating_duration_since(Instant::now())
    }

    fn get_connection(&self) -> Result<&Connection, ApiError> {
        self.connection
            .get_or_init(|| Connection::new(&self.api_url, &self.token))
            .as_ref()
            .map_err(ApiError::clone)
    }
}

fn parse_response<T: DeserializeOwned>(response: &Response) -> Result<T, ApiError> {
    serde_json::from_slice(response.body()).map_err(|error| {
        ApiError::Protocol(format!(
            "GitHub's response does not match its API description, at column {}",
            error.column()
        ))
    })
}

fn has_next_page(response: &Response) -> bool {
    let mut links = response.headers().get_all(header::LINK).iter();
    links.any(|link| {
        link.to_str()
            .is_ok_and(|link| link.contains("rel=\"next\""))
    })
}

/// Percent-encodes `text` as one path segment or one query value.
pub(in crate::github) fn encode_component(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
