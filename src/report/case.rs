//! What a reviewer needs to know about one listed case.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::run::Format;

/// A case that a rule lists. Its text is present only with `--details`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CaseDetails {
    pub id: String,
    pub suite: Format,
    pub system: Option<String>,
    /// The case's values of each tag that the report groups by.
    pub tags: BTreeMap<String, Vec<String>>,
    /// Whether the case has both a true and a false verdict in this run.
    pub flaky: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The case's worst attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<AttemptDetails>,
    /// The baseline's best attempt or, for a case that was fixed, its worst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<AttemptDetails>,
    /// Whether the case counts against a rule that did not pass.
    #[serde(skip)]
    pub needs_action: bool,
    /// The suite and system as text, if the run has several.
    #[serde(skip)]
    pub subject: Option<String>,
}

/// Excerpts of one attempt.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AttemptDetails {
    /// Null if the results hold no answers.
    pub answer: Option<String>,
    /// The tool's message, if the system under test failed.
    pub error: Option<String>,
    /// Why the attempt has no result, if it has none.
    pub missing_reason: Option<String>,
    pub failed_checks: Vec<FailedCheck>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FailedCheck {
    pub name: String,
    /// The grader's explanation.
    pub reason: Option<String>,
}

impl CaseDetails {
    /// Returns whether there is a prompt, an answer, an error or a grader's reason to show.
    pub fn has_text(&self) -> bool {
        let Some(attempt) = &self.candidate else {
            return false;
        };
        self.prompt.is_some()
            || attempt.answer.is_some()
            || attempt.error.is_some()
            || attempt
                .failed_checks
                .iter()
                .any(|check| check.reason.is_some())
    }
}
