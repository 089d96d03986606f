//! The result of one rule.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::cases::{CaseCounts, CaseLists};
use super::interval::{Interval, Threshold, Unit};
use super::needs::Needs;
use super::reason::Reason;
use super::review::MeasurementChange;
use super::status::Action;
use super::subject::Subject;
use crate::policy::{Inference, Severity, State};
use crate::run::Polarity;

/// One rule, decided for one system of one suite.
#[derive(Clone, Debug)]
pub struct RuleResult {
    pub id: String,
    pub description: Option<String>,
    /// The rule's line in the policy.
    pub line: u64,
    /// The metric as the rule names it.
    pub metric: String,
    pub subject: Subject,
    /// The baseline system that `subject` is compared with.
    pub baseline_subject: Option<Subject>,
    pub severity: Severity,
    /// Whether a waiver of the whole rule keeps it from blocking.
    pub is_waived: bool,
    pub action: Action,
    pub requirement: Requirement,
    /// For a `for_each` rule, the result of its worst group.
    pub result: SliceResult,
    /// A `for_each` rule's groups, worst first.
    pub groups: Vec<GroupResult>,
}

#[derive(Clone, Debug)]
pub struct GroupResult {
    /// The tag's value, or `None` for the cases that have none.
    pub name: Option<String>,
    pub result: SliceResult,
}

/// A rule, as it applies to the run.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Requirement {
    pub kind: RuleKind,
    /// The metric that was read, which may be the named one's verdict.
    #[serde(rename = "reads")]
    pub metric: String,
    pub unit: Unit,
    #[serde(rename = "better")]
    pub polarity: Option<Polarity>,
    pub floor: Option<Threshold>,
    pub ceiling: Option<Threshold>,
    pub quantile: Option<f64>,
    /// A case is read if, for each of these tags, it has one of the values.
    #[serde(rename = "where")]
    pub filter: BTreeMap<String, Vec<String>>,
    pub for_each: Option<String>,
    pub min_support: Option<u64>,
    pub max_missing_fraction: Option<f64>,
    /// How the metric is measured differently than in the baseline.
    #[serde(skip)]
    pub measurement_changes: Vec<MeasurementChange>,
    /// The tag whose values are the clusters, or `input` for cases with identical inputs.
    pub cluster_by: Option<String>,
    /// The metric is judged, and the figures do not allow for the judge's errors.
    pub as_judged: bool,
    pub inference: Inference,
    pub max_rounds: u32,
    /// Whether a regression counts only once repeated failures confirm it.
    pub confirm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleKind {
    Rate,
    /// `max_failure_rate`. Its figures are those of the same floor on the pass rate.
    FailureRate,
    Mean,
    Quantile,
    Failures,
    Passes,
    Regressions,
    Total,
    Superiority,
    NonInferiority,
    Equivalence,
    NoSignificantDrop,
}

impl RuleKind {
    pub fn is_count(self) -> bool {
        matches!(self, Self::Failures | Self::Passes | Self::Regressions)
    }

    /// Whether it is decided on an interval of differences from the baseline.
    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Self::Superiority | Self::NonInferiority | Self::Equivalence
        )
    }

    pub fn has_interval(self) -> bool {
        !self.is_count() && !matches!(self, Self::Total | Self::NoSignificantDrop)
    }
}

/// The decision on one set of cases.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct SliceResult {
    pub state: State,
    pub reasons: Vec<Reason>,
    /// The state on the numbers alone.
    pub evidence_state: State,
    /// The bounds that decided. Differences are candidate minus baseline. For a count or a total,
    /// the bounds are its possible values once the missing cases are known. A drop test has no bounds.
    #[serde(flatten)]
    pub interval: Interval,
    /// The interval before it was widened for the judge's errors.
    #[serde(rename = "plain")]
    pub unadjusted_interval: Option<Interval>,
    /// In a comparison, the means of the two runs on the paired cases.
    pub baseline_estimate: Option<f64>,
    pub candidate_estimate: Option<f64>,
    #[serde(flatten)]
    pub counts: CaseCounts,
    /// Present on an undecided interval, and on a rule that waits for more rounds.
    pub needs: Option<Needs>,
    /// The cases behind the figures.
    #[serde(rename = "listed")]
    pub case_lists: CaseLists,
    /// Under `max_rounds` or `inference: suite`, the number of rounds that the figures are from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop_test: Option<DropTest>,
    /// Under `confirm`, the number of consecutive failures that confirm a regression.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmation_attempts: Option<u32>,
    /// For a judged `where` slice or group, the labelled bad answers among its own cases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice_bad_labels: Option<u64>,
}

/// The figures of a `no_significant_drop` rule.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct DropTest {
    /// One-sided, before Holm's correction.
    pub p_value: f64,
    /// The drop in the rate that the test detects with a probability of 80%. Null if it can detect none.
    pub detectable_drop: Option<f64>,
}
