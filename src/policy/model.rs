//! The top level of a policy.

use std::ops::RangeInclusive;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::document::{Document, KeySpans, Spanned};
use super::metric::{Derivation, MetricSpec};
use super::rule::{Check, Inference, Rule};
use crate::stats::compute_alpha;

pub const DEFAULT_POLICY_PATH: &str = "release.yaml";
/// The valid values of `confidence_level`.
pub const CONFIDENCE_LEVELS: RangeInclusive<f64> = 0.5..=0.999_999;
/// The maximum value of `max_rounds`.
pub const MAX_ROUNDS: u32 = 10_000;
/// The maximum number of days from today to a waiver's `expires`.
pub const MAX_WAIVER_DAYS: i32 = 90;

/// How a rule ends, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    Pass,
    #[default]
    InsufficientEvidence,
    ManualReview,
    Fail,
}

impl State {
    /// Every state except `Pass`.
    pub const UNMET: [Self; 3] = [Self::Fail, Self::InsufficientEvidence, Self::ManualReview];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::InsufficientEvidence => "INSUFFICIENT_EVIDENCE",
            Self::ManualReview => "MANUAL_REVIEW",
            Self::Fail => "FAIL",
        }
    }
}

/// A policy that is valid by itself. The gate validates it against a run.
#[derive(Clone, Debug)]
pub struct Policy {
    pub document: Document,
    pub confidence_level: f64,
    pub block_on: Vec<State>,
    pub block_on_partial_run: bool,
    pub require_validated_evaluators: bool,
    pub require_approval: bool,
    pub labels: Option<Spanned<String>>,
    pub min_cases: Option<u64>,
    pub cluster_by: Option<Spanned<String>>,
    /// `cluster_by: none`, which leaves `cluster_by` empty.
    pub is_clustering_disabled: bool,
    pub inference: Inference,
    /// From 1 to [`MAX_ROUNDS`].
    pub max_rounds: u32,
    pub evaluation: Option<Evaluation>,
    pub waivers: Vec<Waiver>,
    /// Valid globs of the paths whose change needs approval.
    pub protected_paths: Vec<String>,
    pub judge_thresholds: JudgeThresholds,
    pub metrics: IndexMap<String, Spanned<MetricSpec>>,
    pub rules: Vec<Rule>,
    pub families: Vec<Family>,
    /// The spans of the top-level keys.
    pub spans: KeySpans,
    /// Keys of the Python tool that are present and have no effect.
    pub ignored_keys: Vec<&'static str>,
}

/// The default of every key, and no rules.
impl Default for Policy {
    fn default() -> Self {
        Self {
            document: Document::new("", ""),
            confidence_level: 0.95,
            block_on: State::UNMET.into(),
            block_on_partial_run: true,
            require_validated_evaluators: true,
            require_approval: false,
            labels: None,
            min_cases: None,
            cluster_by: None,
            is_clustering_disabled: false,
            inference: Inference::Population,
            max_rounds: 1,
            evaluation: None,
            waivers: Vec::new(),
            protected_paths: Vec::new(),
            judge_thresholds: JudgeThresholds::default(),
            metrics: IndexMap::new(),
            rules: Vec::new(),
            families: Vec::new(),
            spans: KeySpans::default(),
            ignored_keys: Vec::new(),
        }
    }
}

impl Policy {
    /// The one-sided error rate.
    pub fn get_alpha(&self) -> f64 {
        compute_alpha(self.confidence_level)
    }

    /// Whether any rule reads the attempts at a case as rounds.
    pub fn has_rounds(&self) -> bool {
        self.max_rounds > 1
            || self
                .rules
                .iter()
                .any(|rule| rule.inference.unwrap_or(self.inference) == Inference::Suite)
    }

    pub fn is_blocking(&self, state: State) -> bool {
        self.block_on.contains(&state)
    }

    /// The path of the labels file, relative to the policy.
    pub fn get_labels_path(&self) -> &str {
        match &self.labels {
            Some(path) => &path.value,
            None => "labels.csv",
        }
    }

    /// The metrics that the policy uses in a way that requires a numeric score.
    pub fn iter_score_names(&self) -> impl Iterator<Item = &str> {
        let mut names: Vec<&str> = Vec::new();
        for (name, spec) in &self.metrics {
            if spec.value.range.is_some() {
                names.push(name);
            }
            if let Some(Derivation::From { source, .. }) = &spec.value.derivation {
                names.push(&source.value);
            }
        }
        for rule in &self.rules {
            if rule.check.is_quantile() || matches!(rule.check, Check::Total(_)) {
                names.push(&rule.metric.value);
            }
        }
        names.into_iter()
    }

    /// The tags in `where`, `for_each` and `cluster_by`.
    pub fn iter_tag_names(&self) -> impl Iterator<Item = &str> {
        let mut tags = Vec::new();
        for rule in &self.rules {
            tags.extend(rule.filter.iter().map(|condition| &condition.tag));
            tags.extend(&rule.for_each);
        }
        tags.extend(&self.cluster_by);
        tags.into_iter().map(|tag| tag.value.as_str())
    }
}

/// How `oloproof run` obtains results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Evaluation {
    pub command: String,
    pub retry_command: Option<String>,
    /// Sorted, distinct and not empty.
    pub success_exit_codes: Vec<i32>,
    /// For each invocation.
    pub timeout: Duration,
    /// Valid globs of the paths that the fingerprint excludes.
    pub ignore_paths: Vec<String>,
}

/// A temporary exemption of one case from a count rule, or of a whole rule from blocking.
#[derive(Clone, Debug)]
pub struct Waiver {
    /// The id of a rule in the policy. With `case`, that rule is a count.
    pub rule: String,
    pub case: Option<String>,
    pub reason: String,
    /// The last day on which it applies.
    pub expires: jiff::civil::Date,
    pub spans: KeySpans,
}

/// What a judge must show on people's labels, each on the worse end of its interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct JudgeThresholds {
    pub minimum_agreement: f64,
    pub maximum_bias: f64,
    pub minimum_recall: f64,
}

impl Default for JudgeThresholds {
    fn default() -> Self {
        Self {
            minimum_agreement: 0.7,
            maximum_bias: 0.35,
            minimum_recall: 0.5,
        }
    }
}

/// Rules whose FAILs share Holm's correction.
#[derive(Clone, Debug)]
pub struct Family {
    pub id: String,
    pub rules: Vec<String>,
}
