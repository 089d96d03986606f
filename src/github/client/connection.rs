//! The transport: octocrab over reqwest, on a single-threaded runtime.

use std::error::Error;
use std::time::Duration;

use http::request::Builder as RequestBuilder;
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::error::{ApiError, format_first_line};
use super::token::Token;

/// The size of the largest blob that GitHub serves.
const MAX_RESPONSE_BYTES: usize = 100 << 20;

pub(super) struct Connection {
    octocrab: Octocrab,
    pub(super) runtime: Runtime,
}

impl Connection {
    pub(super) fn new(api_url: &str, token: &Token) -> Result<Self, ApiError> {
        let base_uri = match api_url.parse::<http::Uri>() {
            Ok(uri) if uri.scheme().is_some() && uri.host().is_some() => uri,
            _ => {
                return Err(ApiError::Protocol(
                    "`GITHUB_API_URL` is not a URL".to_owned(),
                ));
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| make_setup_error(&error))?;
        let _runtime_guard = runtime.enter();

        let mut builder = Octocrab::builder().add_retry_config(RetryConfig::None);
        if let Some(token) = token.get_header_value()? {
            builder = builder.personal_token(token.to_owned());
        }
        // No redirect is followed, so the token is sent only to the API's host.
        let http_client = build_http_client(
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()),
        )?;
        let octocrab = builder
            .base_uri(base_uri)
            .and_then(|builder| builder.build_with_reqwest(http_client))
            .map_err(|error| make_setup_error(&error))?;
        Ok(Self { octocrab, runtime })
    }

    /// Sends one request and reads the whole response, within `timeout`.
    pub(super) fn execute_request(
        &self,
        request: RequestBuilder,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<http::Response<Vec<u8>>, ApiError> {
        let request = self
            .octocrab
            .build_request(request, body)
            .map_err(|error| ApiError::Protocol(format_first_line(&error)))?;
        let exchange = async {
            let response = self.octocrab.execute(request).await;
            let (parts, body) = response
                .map_err(|error| ApiError::from_transport(&error))?
                .into_parts();
            match Limited::new(body, MAX_RESPONSE_BYTES).collect().await {
                Ok(body) => Ok(http::Response::from_parts(parts, body.to_bytes().to_vec())),
                Err(error) => Err(ApiError::from_transport(&*error)),
            }
        };
        self.runtime.block_on(async {
            match tokio::time::timeout(timeout, exchange).await {
                Ok(result) => result,
                Err(_) => Err(ApiError::Transport("timed out".to_owned())),
            }
        })
    }
}

fn make_setup_error(error: &dyn Error) -> ApiError {
    ApiError::Protocol(format!(
        "cannot create the GitHub client: {}",
        format_first_line(error)
    ))
}

/// reqwest, unlike octocrab's default client, honours the proxy variables. Both trust the system's CAs.
pub(in crate::github) fn build_http_client(
    builder: reqwest::ClientBuilder,
) -> Result<reqwest::Client, ApiError> {
    // An error means only that an earlier call installed the provider.
    #[allow(
        deprecated,
        reason = "the provider that replaces it is a much larger C build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    builder.build().map_err(|error| {
        let cause = format_first_line(error.source().unwrap_or(&error));
        ApiError::Protocol(format!(
            "cannot initialize TLS ({cause}); install the system's CA certificates"
        ))
    })
}
