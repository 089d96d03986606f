//! Estimates and their bounds.

use schemars::JsonSchema;
use serde::Serialize;

use crate::stats::compute_complement;

/// An estimate and its interval. A null end is unbounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Interval {
    pub estimate: Option<f64>,
    pub lower: Option<f64>,
    pub upper: Option<f64>,
}

impl Interval {
    /// The interval for the opposite verdict.
    #[must_use]
    pub fn to_mirrored(self) -> Self {
        Self {
            estimate: self.estimate.map(compute_complement),
            lower: self.upper.map(compute_complement),
            upper: self.lower.map(compute_complement),
        }
    }
}

/// A limit that an interval must be inside.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Edge")]
pub struct Threshold {
    pub value: f64,
    /// Whether an interval that ends on the limit is outside it.
    pub strict: bool,
}

/// What a metric's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Verdicts, so that a mean is a proportion of cases.
    #[serde(rename = "share")]
    Proportion,
    Number,
}
