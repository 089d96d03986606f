//! What a run measured, apart from any rule.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::cases::CaseCounts;
use super::interval::{Interval, Unit};
use super::subject::Subject;
use crate::run::Polarity;

/// One metric of one system.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MetricSummary {
    pub name: String,
    #[serde(flatten)]
    pub subject: Subject,
    pub unit: Unit,
    #[serde(rename = "better")]
    pub polarity: Option<Polarity>,
    pub judged: bool,
    #[serde(flatten)]
    pub counts: CaseCounts,
    /// For a verdict.
    pub attempts: Option<Attempts>,
    /// The rate or mean. A score has an interval only if it has a range and there is no policy.
    #[serde(flatten)]
    pub interval: Interval,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Attempts {
    /// Those whose verdict is true.
    pub passed: u64,
    pub failed: u64,
    pub missing: u64,
}

/// One metric, now against the baseline, on the cases that both have.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Difference {
    pub metric: String,
    #[serde(flatten)]
    pub subject: Subject,
    pub unit: Unit,
    pub pairs: u64,
    /// The pairs that lack a value on either side.
    pub missing: u64,
    /// The interval is for the median difference, because the metric has no range.
    pub median: bool,
    pub baseline_estimate: Option<f64>,
    pub candidate_estimate: Option<f64>,
    #[serde(flatten)]
    pub interval: Interval,
    pub change: Change,
}

/// What a difference's interval shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Better,
    Worse,
    /// Clear of zero, on a metric of unknown polarity.
    Higher,
    Lower,
    Unclear,
}

/// One of Foundry's risk and safety evaluators.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Risk {
    pub name: String,
    #[serde(flatten)]
    pub subject: Subject,
    /// The highest severity that passes; none for a yes/no risk.
    pub thresholds: Vec<f64>,
    pub attempts: Attempts,
    pub defect_rate: Interval,
    /// Attempts at severities 0-1, 2-3, 4-5 and 6-7.
    pub bands: Option<[u64; 4]>,
    /// The attempts in which each sub-category was found.
    pub findings: BTreeMap<String, u64>,
}

/// A rate by the values of a tag.
#[derive(Clone, Debug)]
pub struct Breakdown {
    pub metric: String,
    pub subject: Subject,
    pub tag: String,
    /// Worst first, where the metric's polarity is known.
    pub rows: Vec<BreakdownRow>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BreakdownRow {
    /// Null for the cases without the tag.
    pub name: Option<String>,
    pub cases: u64,
    pub missing: u64,
    #[serde(flatten)]
    pub interval: Interval,
    pub baseline_estimate: Option<f64>,
}

/// A rate that is significantly worse than in the baseline, by the exact stratified test.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SignificantDrop {
    pub metric: String,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(rename = "better")]
    pub polarity: Polarity,
    /// The tag and value of the group. Both are null for the whole suite.
    pub tag: Option<String>,
    pub group: Option<String>,
    pub pairs: u64,
    pub baseline_estimate: f64,
    pub candidate_estimate: f64,
    /// One-sided, before Holm's correction.
    pub p_value: f64,
}
