//! The errors of a request to GitHub, and whether a retry can succeed.

use std::error::Error;
use std::time::{Duration, SystemTime};
use std::{fmt, io};

use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use crate::text::quote_name;

/// The wait that GitHub's documentation asks for when a rate limit states none.
const DEFAULT_RATE_LIMIT_SECONDS: u64 = 60;
const MAX_RATE_LIMIT_SECONDS: u64 = 86_400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::github) enum ApiError {
    /// GitHub responded with an error status.
    Status { status: StatusCode, message: String },
    /// GitHub did nothing, and requires this wait before the next request.
    RateLimited(Duration),
    /// There was no response, so a write may or may not have been applied.
    Transport(String),
    /// The server's TLS certificate was rejected.
    Certificate(String),
    /// The request cannot be sent, or its response cannot be parsed.
    Protocol(String),
    /// The response is valid, and the repository's content is unusable.
    InvalidContent(String),
}

impl ApiError {
    pub(super) fn from_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        #[derive(Default, Deserialize)]
        struct ErrorBody {
            message: String,
        }
        let ErrorBody { message } = serde_json::from_str(body).unwrap_or_default();
        match get_rate_limit_seconds(status, headers, &message) {
            Some(seconds) => {
                Self::RateLimited(Duration::from_secs(seconds.min(MAX_RATE_LIMIT_SECONDS)))
            }
            None => Self::Status { status, message },
        }
    }

    /// Keeps only the root cause. The outer errors quote the URL, which for a download is a credential.
    pub(in crate::github) fn from_transport(error: &(dyn Error + 'static)) -> Self {
        let mut root_cause = error;
        while let Some(cause) = get_cause(root_cause) {
            root_cause = cause;
        }
        match root_cause.downcast_ref() {
            Some(rustls::Error::InvalidCertificate(_)) => {
                Self::Certificate(format_first_line(root_cause))
            }
            _ => Self::Transport(format_first_line(root_cause)),
        }
    }

    pub(super) fn is_transient(&self) -> bool {
        match self {
            Self::Status { status, .. } => status.is_server_error(),
            Self::RateLimited(_) | Self::Transport(_) => true,
            Self::Certificate(_) | Self::Protocol(_) | Self::InvalidContent(_) => false,
        }
    }

    pub(in crate::github) fn has_status(&self, expected: StatusCode) -> bool {
        matches!(self, Self::Status { status, .. } if *status == expected)
    }

    /// GitHub responds with 404, not 403, for a private resource that the token cannot read.
    pub(in crate::github) fn is_access_denied(&self) -> bool {
        self.has_status(StatusCode::UNAUTHORIZED)
            || self.has_status(StatusCode::FORBIDDEN)
            || self.has_status(StatusCode::NOT_FOUND)
    }

    /// The user's next step, for a request that needs `permission`.
    pub(in crate::github) fn get_help(&self, permission: &str) -> String {
        if self.has_status(StatusCode::UNAUTHORIZED) {
            "check the `token` input".to_owned()
        } else if self.is_access_denied() {
            format!("give the job the permission `{permission}`")
        } else if self.has_status(StatusCode::GONE) {
            "GitHub has retired the API version that this release uses, so update the action"
                .to_owned()
        } else if matches!(self, Self::Certificate(_)) {
            "add the server's authority to the system's certificates, or name it in `SSL_CERT_FILE`"
                .to_owned()
        } else {
            "re-run the job".to_owned()
        }
    }
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's error is.
fn get_cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => Some(wrapper.get_ref()?),
        None => error.source(),
    }
}

/// Both of GitHub's rate limits respond with 403 or 429. The secondary one may send no header, and
/// then only its message distinguishes it from a permission error.
fn get_rate_limit_seconds(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<u64> {
    if status != StatusCode::FORBIDDEN && status != StatusCode::TOO_MANY_REQUESTS {
        return None;
    }
    if let Some(seconds) = parse_number_header(headers, "retry-after") {
        return Some(seconds);
    }
    if parse_number_header(headers, "x-ratelimit-remaining") == Some(0)
        && let Some(reset_time) = parse_number_header(headers, "x-ratelimit-reset")
        && let Ok(current_time) = SystemTime::UNIX_EPOCH.elapsed()
    {
        return Some(
            reset_time
                .saturating_sub(current_time.as_secs())
                .saturating_add(1),
        );
    }
    if status == StatusCode::TOO_MANY_REQUESTS || message.to_lowercase().contains("rate limit") {
        return Some(DEFAULT_RATE_LIMIT_SECONDS);
    }
    None
}

fn parse_number_header(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

/// octocrab's errors continue with a backtrace after the first line.
pub(super) fn format_first_line(error: &dyn Error) -> String {
    let text = error.to_string();
    text.lines().next().unwrap_or_default().to_owned()
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status { status, message } if message.is_empty() => {
                write!(formatter, "GitHub responded with {status}")
            }
            Self::Status { status, message } => write!(
                formatter,
                "GitHub responded with {}, {}",
                status.as_u16(),
                quote_name(message)
            ),
            Self::RateLimited(wait) => write!(
                formatter,
                "GitHub's rate limit requires a wait of {} s",
                wait.as_secs()
            ),
            Self::Transport(cause) => {
                write!(formatter, "GitHub did not respond ({})", quote_name(cause))
            }
            Self::Certificate(cause) => {
                write!(
                    formatter,
                    "the TLS handshake failed ({})",
                    quote_name(cause)
                )
            }
            Self::Protocol(message) | Self::InvalidContent(message) => formatter.write_str(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_error(status: u16, headers: &[(&'static str, &str)], message: &str) -> ApiError {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let body = serde_json::json!({ "message": message }).to_string();
        ApiError::from_response(StatusCode::from_u16(status).unwrap(), &headers, &body)
    }

    #[test]
    fn rate_limit_is_distinguished_from_permission_error() {
        let exhausted = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "5")];
        for (error, expected_seconds) in [
            (build_error(403, &[("retry-after", "7")], ""), 7),
            (build_error(403, &exhausted, ""), 1),
            (
                build_error(403, &[], "You have exceeded a secondary rate limit"),
                60,
            ),
            (build_error(429, &[], ""), 60),
        ] {
            assert_eq!(
                error,
                ApiError::RateLimited(Duration::from_secs(expected_seconds))
            );
        }

        let headers = [("x-ratelimit-remaining", "990"), ("x-ratelimit-reset", "5")];
        let error = build_error(403, &headers, "Resource not accessible by integration");
        assert!(error.is_access_denied() && !error.is_transient());
    }
}
