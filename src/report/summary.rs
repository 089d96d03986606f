//! What a run measured apart from any rule, with its sentences.

use schemars::JsonSchema;
use serde::Serialize;

use super::rule::{Plot, format_title};
use crate::decision::{
    BreakdownRow, Difference, Interval, JudgeAssessment, MetricSummary, Risk, SignificantDrop,
};
use crate::text::quote_name;

/// One metric of one system.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MetricReport {
    #[serde(flatten)]
    pub summary: MetricSummary,
    /// The suite and system as text, if the run has several.
    #[serde(rename = "subject")]
    pub subject_text: Option<String>,
    /// The figures as text.
    pub measured: String,
}

impl_deref!(MetricReport => summary: MetricSummary);

/// Whether a metric's judge can be trusted.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct JudgeReport {
    #[serde(flatten)]
    pub assessment: JudgeAssessment,
    /// The status as text.
    pub summary: String,
    pub next_step: Option<String>,
}

impl_deref!(JudgeReport => assessment: JudgeAssessment);

/// One metric against the baseline, on the cases that both runs have.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Difference")]
pub struct DifferenceReport {
    #[serde(flatten)]
    pub difference: Difference,
    #[serde(rename = "subject")]
    pub subject_text: Option<String>,
    pub measured: String,
    #[serde(skip)]
    pub plot: Option<Plot>,
}

impl_deref!(DifferenceReport => difference: Difference);

/// One of Foundry's risk and safety evaluators.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Risk")]
pub struct RiskReport {
    #[serde(flatten)]
    pub risk: Risk,
    #[serde(rename = "subject")]
    pub subject_text: Option<String>,
    pub measured: String,
}

impl_deref!(RiskReport => risk: Risk);

/// A rate that is significantly worse than in the baseline, after Holm's correction.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DropReport {
    #[serde(flatten)]
    pub drop: SignificantDrop,
    /// The drop as a sentence.
    pub summary: String,
}

/// A rate by the values of a tag.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Breakdown")]
pub struct BreakdownReport {
    pub metric: String,
    pub system: Option<String>,
    pub tag: String,
    /// Worst first, if the metric's polarity is known.
    pub rows: Vec<BreakdownRowReport>,
    pub subject: Option<String>,
    /// Whether each row's `measured` is a failure rate, as in the metric's `max_failure_rate` rule.
    pub shows_failure_rate: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "BreakdownRow")]
pub struct BreakdownRowReport {
    #[serde(flatten)]
    pub row: BreakdownRow,
    /// Whether the group is in the report's `drops`.
    pub significant_drop: bool,
    pub measured: String,
    /// The interval on the scale of `measured`.
    #[serde(skip)]
    pub displayed_interval: Interval,
    /// The baseline's rate on the scale of `measured`.
    #[serde(skip)]
    pub displayed_baseline: Option<f64>,
}

impl_deref!(BreakdownRowReport => row: BreakdownRow);

impl BreakdownReport {
    pub fn format_title(&self) -> String {
        let metric = format_title(&self.metric, self.subject.as_deref());
        format!("{metric} by {}", quote_name(&self.tag))
    }

    pub fn has_baseline(&self) -> bool {
        self.rows.iter().any(|row| row.baseline_estimate.is_some())
    }
}
