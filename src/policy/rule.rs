//! The entries of a policy's `rules`.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::document::{KeySpans, Spanned};
use super::key::PolicyKey;
use super::number::Limit;
use crate::run::Polarity;

#[derive(Clone, Debug)]
pub struct Rule {
    pub id: String,
    pub description: Option<String>,
    pub metric: Spanned<String>,
    pub check: Check,
    pub severity: Severity,
    /// The `where` conditions, sorted by tag. A case must meet all of them.
    pub filter: Vec<Condition>,
    pub for_each: Option<Spanned<String>>,
    pub direction: Option<Polarity>,
    pub max_missing_fraction: Option<f64>,
    pub min_support: Option<u64>,
    pub requires_manual_review: bool,
    /// Overrides the policy's `inference`. Only an interval rule has it.
    pub inference: Option<Inference>,
    /// `confirm: true`, on a `max_regressions` rule.
    pub confirms_regressions: bool,
    pub spans: KeySpans,
}

/// Whether a rule that has not passed can block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Block,
    Warn,
}

/// What an interval is a statement about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Inference {
    /// Cases like those in the suite.
    Population,
    /// The expected result on exactly the suite's cases.
    Suite,
}

/// True for a case whose `tag` has any of `values`, which are lowercase, sorted and distinct.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub tag: Spanned<String>,
    pub values: Vec<String>,
}

/// What a rule requires of its metric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    Interval {
        statistic: Statistic,
        min: Option<Limit>,
        max: Option<Limit>,
    },
    FailureRate(Limit),
    Count {
        counted: Counted,
        max_count: u64,
    },
    Total(Limit),
    NoSignificantDrop,
    Comparison {
        test: Comparison,
        margin: Option<Limit>,
        is_median: bool,
    },
}

impl Check {
    /// The key that selects this kind of check.
    pub fn to_key(self) -> PolicyKey {
        match self {
            Self::Interval { min: Some(_), .. } => PolicyKey::Min,
            Self::Interval { min: None, .. } => PolicyKey::Max,
            Self::FailureRate(_) => PolicyKey::MaxFailureRate,
            Self::Count { counted, .. } => counted.to_key(),
            Self::Total(_) => PolicyKey::MaxTotal,
            Self::Comparison { .. } | Self::NoSignificantDrop => PolicyKey::Kind,
        }
    }

    /// Whether the check is decided on a confidence interval, so that `inference` applies.
    pub fn has_interval(self) -> bool {
        match self {
            Self::Interval { .. } | Self::FailureRate(_) | Self::Comparison { .. } => true,
            Self::Count { .. } | Self::Total(_) | Self::NoSignificantDrop => false,
        }
    }

    pub fn is_quantile(self) -> bool {
        matches!(
            self,
            Self::Interval {
                statistic: Statistic::Quantile(_),
                ..
            } | Self::Comparison {
                is_median: true,
                ..
            }
        )
    }

    pub fn needs_verdict(self) -> bool {
        match self {
            Self::FailureRate(_) | Self::Count { .. } | Self::NoSignificantDrop => true,
            Self::Interval { .. } | Self::Total(_) | Self::Comparison { .. } => false,
        }
    }

    pub fn needs_baseline(self) -> bool {
        match self {
            Self::Comparison { .. } | Self::NoSignificantDrop => true,
            Self::Count { counted, .. } => counted == Counted::Regressions,
            Self::Interval { .. } | Self::FailureRate(_) | Self::Total(_) => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    /// The rate of a verdict or the mean of a score. `is_explicit` is true if the rule has `kind: mean`.
    Mean {
        is_explicit: bool,
    },
    Quantile(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    Failures,
    Passes,
    Regressions,
}

impl Counted {
    pub fn to_key(self) -> PolicyKey {
        match self {
            Self::Failures => PolicyKey::MaxFailures,
            Self::Passes => PolicyKey::MaxPasses,
            Self::Regressions => PolicyKey::MaxRegressions,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Superiority,
    NonInferiority,
    Equivalence,
}

impl Comparison {
    /// The value of `kind` that selects this comparison.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Superiority => "superiority",
            Self::NonInferiority => "non_inferiority",
            Self::Equivalence => "equivalence",
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
