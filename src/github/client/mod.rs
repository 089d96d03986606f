//! GitHub's REST API, with bounded waits and with retries that cannot repeat a write.
//!
//! octocrab builds and sends the requests. Its retry layer is disabled, because it repeats POSTs and
//! ignores `retry-after`. Its per-endpoint handlers are not used, because they return neither the
//! headers nor the status that rate limiting and redirects need.

mod connection;
mod error;
mod http;
mod token;

pub use self::http::TimeoutConfig;
pub(super) use self::http::{ApiClient, encode_component};
pub(super) use connection::build_http_client;
pub(super) use error::ApiError;
pub use token::Token;
