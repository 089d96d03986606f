//! The API credential.

use super::error::ApiError;

/// A shorter token is a placeholder, and redacting it would corrupt the report.
const MIN_REDACTED_BYTES: usize = 8;

/// Implements neither `Debug` nor `Display`, so that it cannot be printed by accident.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// Trims `text`, since secrets are often stored with a trailing newline.
    pub fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    /// Returns `None` for an empty token, with which a public repository can still be read.
    pub(super) fn get_header_value(&self) -> Result<Option<&str>, ApiError> {
        // octocrab panics on a token that is not a valid header value.
        if !self.0.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ApiError::Protocol(
                "the token contains whitespace or a non-ASCII character".to_owned(),
            ));
        }
        if self.0.is_empty() {
            return Ok(None);
        }
        Ok(Some(&self.0))
    }

    /// The runner masks secrets in logs, but not in files or in API requests.
    pub(in crate::github) fn redact_token(&self, text: &str) -> String {
        if self.0.len() < MIN_REDACTED_BYTES {
            text.to_owned()
        } else {
            text.replace(&self.0, "***")
        }
    }
}
