//! The validation status of a judge.

use schemars::JsonSchema;
use serde::Serialize;

use crate::judge::{JudgeStatus, JudgeValidationResult};
use crate::labels::StaleCause;
use crate::run::Polarity;

/// Whether a metric's judge can be trusted.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct JudgeAssessment {
    pub metric: String,
    pub status: JudgeStatus,
    pub judge: Option<String>,
    pub judge_version: Option<String>,
    #[serde(rename = "better")]
    pub polarity: Option<Polarity>,
    /// Whether the file says that a model graded it. If not, it may be declared deterministic.
    pub model_graded: bool,
    /// The metric is a score that has no verdict for people to label.
    pub needs_verdict: bool,
    /// Labelled answers that were set aside because they were made on another judge, version or rubric.
    pub stale_labels: u64,
    pub stale_cause: Option<StaleCause>,
    /// Labelled answers that do not count because another on the same case or cluster does.
    pub dependent_labels: u64,
    /// The judge's accuracy, if it has labels.
    pub check: Option<JudgeValidationResult>,
}
