//! The system that a result is about.

use schemars::JsonSchema;
use serde::Serialize;

use crate::run::Format;

/// One system of one suite.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Subject {
    pub suite: Format,
    pub system: Option<String>,
}
