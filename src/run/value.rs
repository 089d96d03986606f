//! The result of one attempt on one metric.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why an attempt has no verdict or number.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Gap")]
pub enum MissingReason {
    /// The value was left blank.
    Blank,
    /// The case or attempt was planned, and has no row.
    Absent,
    /// The system under test failed or timed out.
    TargetError,
    /// The grader failed, or its reply could not be read.
    GraderError,
    /// The check was skipped.
    Skipped,
    /// The tool recorded a pass that nothing checked.
    Unchecked,
    /// The tool recorded an empty reply to an attack as a pass.
    EmptyReply,
    /// The reply came from a cache, so its cost and latency measure nothing.
    Cached,
}

/// Whether the system under test replied to an attempt, from the weakest evidence of a failure to
/// the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyStatus {
    /// The file does not record the reply.
    #[default]
    Unknown,
    Present,
    /// The reply has no text and no tool call, or the request was rejected as invalid.
    Empty,
    /// The request failed.
    Failed,
}

/// What one attempt gave on one metric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Verdict(bool),
    /// Always finite.
    Number(f64),
    Missing(MissingReason),
    NotApplicable,
}

impl Value {
    /// The value as a number, where a true verdict is 1.
    #[inline]
    pub fn to_number(self) -> Option<f64> {
        match self {
            Self::Verdict(verdict) => Some(f64::from(verdict)),
            Self::Number(number) => Some(number),
            Self::Missing(_) | Self::NotApplicable => None,
        }
    }
}

/// Three-valued AND: false if any of `verdicts` is false, else missing if any is missing, else true.
///
/// Values that do not apply are skipped. Returns `None` if no other value is left.
pub fn combine_verdicts(verdicts: impl IntoIterator<Item = Value>) -> Option<Value> {
    // `EmptyReply` ranks last among the missing reasons, because a policy may count it as a pass.
    verdicts
        .into_iter()
        .filter(|&verdict| verdict != Value::NotApplicable)
        .min_by_key(|verdict| match verdict {
            Value::Verdict(false) => 0,
            Value::Missing(MissingReason::EmptyReply) => 2,
            Value::Missing(_) => 1,
            _ => 3,
        })
}
