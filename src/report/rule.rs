//! The result of one rule, with its sentences.

use schemars::JsonSchema;
use serde::Serialize;

use crate::decision::{Action, Interval, Requirement, SliceResult};
use crate::policy::Severity;
use crate::run::Format;
use crate::text::quote_name;

/// One rule, decided for one system of one suite.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RuleReport {
    pub id: String,
    pub description: Option<String>,
    /// The rule's line in the policy.
    pub line: u64,
    /// The metric as the rule names it.
    pub metric: String,
    pub suite: Format,
    pub system: Option<String>,
    pub severity: Severity,
    /// Whether a waiver of the whole rule keeps it from blocking.
    pub waived: bool,
    pub action: Action,
    pub requirement: RequirementReport,
    /// For a `for_each` rule, the outcome of its worst group.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// A `for_each` rule's groups, worst first.
    pub groups: Vec<Group>,
    /// The suite and system as text, if the run has several.
    pub subject: Option<String>,
    /// The requirement as text.
    pub requires: String,
    /// What to do about this rule.
    pub advice: Vec<String>,
}

/// A rule, as it applies to the run.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Requirement")]
pub struct RequirementReport {
    #[serde(flatten)]
    pub requirement: Requirement,
    /// Each difference from the baseline in how the metric is measured.
    #[serde(rename = "drift")]
    pub change_descriptions: Vec<String>,
}

impl_deref!(RequirementReport => requirement: Requirement);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Group {
    /// The tag's value, or null for the cases that have none.
    pub name: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// The decision on one set of cases.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outcome {
    #[serde(flatten)]
    pub result: SliceResult,
    /// The figures as text.
    pub measured: String,
    /// `plain` as text.
    #[serde(rename = "measured_plain")]
    pub unadjusted_text: Option<String>,
    #[serde(skip)]
    pub plot: Option<Plot>,
}

impl_deref!(Outcome => result: SliceResult);

/// An interval and its thresholds, on the scale that the sentences use.
#[derive(Clone, Copy, Debug)]
pub struct Plot {
    pub interval: Interval,
    /// The interval without the allowance for the judge.
    pub unadjusted: Option<Interval>,
    pub floor: Option<f64>,
    pub ceiling: Option<f64>,
}

impl Outcome {
    /// Formats the adjusted and the unadjusted figures on one line.
    pub fn format_figures(&self) -> String {
        match &self.unadjusted_text {
            Some(unadjusted) => format!("{}; {unadjusted}", self.measured),
            None => self.measured.clone(),
        }
    }
}

impl RuleReport {
    /// Formats the rule's id, with its suite and system if the run has several.
    pub fn format_title(&self) -> String {
        format_title(&self.id, self.subject.as_deref())
    }

    /// Formats the requirement and the measurement on one line.
    pub fn format_statement(&self) -> String {
        format!(
            "{} requires {}. Measured: {}.",
            self.format_title(),
            self.requires,
            self.outcome.format_figures()
        )
    }
}

/// Formats the name of a rule or a metric, with its `subject` if it has one.
pub fn format_title(name: &str, subject: Option<&str>) -> String {
    match subject {
        Some(subject) => format!("{} on {subject}", quote_name(name)),
        None => quote_name(name),
    }
}
