//! The top level of a report.

use schemars::JsonSchema;
use serde::Serialize;

use super::case::CaseDetails;
use super::rule::RuleReport;
use super::summary::{
    BreakdownReport, DifferenceReport, DropReport, JudgeReport, MetricReport, RiskReport,
};
use crate::decision::{Action, ExitStatus, GateReason};
use crate::diagnostic::Diagnostic;
use crate::run::Format;

/// Every headline starts with one of these.
pub const HEADLINE_PREFIXES: [&str; 5] = [
    "Allowed: ",
    "Allowed with warnings: ",
    "Blocked: ",
    "Blocked only for approval: ",
    "No policy, so nothing was decided",
];

/// A gate's decision, and the evidence for it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(title = "oloproof report")]
pub struct Report {
    /// The version of this format: 1.
    pub schema: u32,
    pub action: Action,
    pub exit_code: u8,
    pub headline: String,
    pub reasons: Vec<GateReason>,
    /// The rates that are significantly worse than in the baseline: whole suites, then groups.
    pub drops: Vec<DropReport>,
    /// What to do, most urgent first.
    pub next_steps: Vec<Step>,
    /// Two-sided, for every interval in the report.
    pub confidence_level: f64,
    /// One entry per rule, suite and system.
    pub rules: Vec<RuleReport>,
    /// The listed cases that are flaky, have a tag or, with `--details`, text.
    pub case_details: Vec<CaseDetails>,
    pub waivers: Vec<WaiverReport>,
    /// Every metric of the run, named by a rule or not.
    pub metrics: Vec<MetricReport>,
    pub judges: Vec<JudgeReport>,
    /// Without a policy, each metric against the baseline.
    pub differences: Vec<DifferenceReport>,
    /// Microsoft Foundry's risk and safety evaluators.
    pub safety: Vec<RiskReport>,
    pub breakdowns: Vec<BreakdownReport>,
    /// Each sign that the run did not finish.
    pub partial: Vec<String>,
    /// Present if the policy is not known to be as strict as the base policy.
    pub relaxed: Option<Relaxed>,
    /// Present if an approval changed the outcome.
    pub approval: Option<Approval>,
    pub notices: Vec<String>,
    /// Null if the run was only described.
    pub policy: Option<FileDigest>,
    pub labels: Option<FileDigest>,
    pub inputs: Vec<Input>,
    pub errors: Vec<Error>,
}

/// One thing to do.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    /// Whether it is about something that blocks.
    pub blocking: bool,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileDigest {
    pub path: String,
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Input {
    pub path: String,
    pub format: Format,
    pub sha256: String,
    pub baseline: bool,
}

/// How a policy is easier to meet than the one it replaces.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Relaxed {
    /// The name of the base policy.
    pub base: String,
    pub changes: Vec<Relaxation>,
    /// The action on this run under the base policy. Null if that policy cannot decide it.
    pub base_action: Option<Action>,
    /// The action under the new policy, apart from this review.
    pub new_action: Action,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Relaxation {
    /// The line in the new policy.
    pub line: u64,
    pub change: String,
}

/// Who approved what.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Approval {
    pub by: Vec<String>,
    pub of: Vec<String>,
}

/// One waiver of the policy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct WaiverReport {
    pub rule: String,
    /// Null if the whole rule is waived.
    pub case: Option<String>,
    pub reason: String,
    /// As `YYYY-MM-DD`.
    pub expires: String,
    /// The waiver's line in the policy.
    pub line: u64,
    pub status: WaiverState,
    /// The waiver as a sentence.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaiverState {
    Active,
    Expired,
    /// The run has no case with the waiver's id.
    Unmatched,
}

/// An error that kept the gate from deciding.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Error {
    pub code: &'static str,
    pub message: String,
    pub help: Option<String>,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub column: Option<u64>,
    #[serde(skip)]
    pub diagnostic: Diagnostic,
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        let location = diagnostic.location.as_deref();
        Self {
            code: diagnostic.code.as_str(),
            message: diagnostic.message.clone(),
            help: diagnostic.help.clone(),
            path: location.map(|location| location.path.clone()),
            line: location.and_then(|location| location.line),
            column: location.and_then(|location| location.column),
            diagnostic,
        }
    }
}

impl Report {
    /// Creates the report of a gate that could not decide.
    pub fn from_errors(diagnostics: Vec<Diagnostic>, exit_status: ExitStatus) -> Self {
        let headline = match (exit_status, diagnostics.len()) {
            (ExitStatus::Incomplete, _) => "Blocked: the gate could not finish".to_owned(),
            (_, 1) => "Blocked: nothing was decided, because of an error".to_owned(),
            (_, count) => format!("Blocked: nothing was decided, because of {count} errors"),
        };
        Self {
            schema: 1,
            exit_code: exit_status as u8,
            headline,
            confidence_level: 0.95,
            errors: diagnostics.into_iter().map(Error::from).collect(),
            ..Self::default()
        }
    }

    /// Builds the schema that the JSON of every report satisfies.
    pub fn build_json_schema() -> schemars::Schema {
        schemars::generate::SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator()
            .into_root_schema_for::<Self>()
    }

    /// Returns whether the run was described without a policy.
    pub fn is_description_only(&self) -> bool {
        self.policy.is_none() && self.errors.is_empty()
    }
}
