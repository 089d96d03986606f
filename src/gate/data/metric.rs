//! A metric's values, after the policy's `metrics:` section has been applied.

use crate::decision::{Unit, ValueDomain};
use crate::diagnostic::{Diagnostic, GateCode};
use crate::policy::{Limit, NumberNotation, Policy};
use crate::run::{Grader, Judge, MetricKind, MetricMetadata, Value, Values};
use crate::text::quote_name;

#[derive(Clone)]
pub struct Metric {
    pub name: String,
    pub metadata: MetricMetadata,
    /// By attempt.
    pub values: Values,
    /// The verdicts whose conjunction is exactly this verdict.
    pub(crate) components: Vec<String>,
    /// Whether the policy counts a pass on an empty reply (`empty_reply: pass`).
    pub(crate) allows_empty_reply: bool,
    /// The attempts that have a row, if they are few of the suite's cases and `values` has no other value.
    pub(crate) sparse_attempts: Option<Vec<u32>>,
}

impl Metric {
    /// The same metric with other `values`.
    pub(crate) fn with_values(&self, values: Values) -> Self {
        Self {
            name: self.name.clone(),
            metadata: self.metadata.clone(),
            values,
            components: self.components.clone(),
            allows_empty_reply: self.allows_empty_reply,
            sparse_attempts: None,
        }
    }

    /// Whether this metric's values, from a few of the cases of `other`, can stand in for those of `other`.
    pub(crate) fn is_measured_like(&self, other: &Self) -> bool {
        let has_other_judge = self
            .get_judge()
            .zip(other.get_judge())
            .is_some_and(|(judge, other)| judge.name != other.name && !other.name.contains(" + "));
        let has_other_threshold = !other.metadata.thresholds.is_empty()
            && self
                .metadata
                .thresholds
                .iter()
                .any(|threshold| !other.metadata.thresholds.contains(threshold));
        let is_in_range = other.get_range().is_none_or(|(low, high)| {
            self.values
                .iter()
                .filter_map(Value::to_number)
                .all(|number| (low..=high).contains(&number))
        });
        (self.is_verdict() == other.is_verdict() || self.metadata.kind.is_none())
            && is_in_range
            && !has_other_judge
            && !has_other_threshold
    }

    pub fn is_verdict(&self) -> bool {
        self.metadata.kind != Some(MetricKind::Number)
    }

    /// Whether the values may be numbers. A metric without any value may be of either kind.
    pub(crate) fn is_numeric(&self) -> bool {
        self.metadata.kind != Some(MetricKind::Verdict)
    }

    pub fn is_judged(&self) -> bool {
        self.metadata.grader != Some(Grader::Code)
    }

    /// Whether the run says that a model graded it.
    pub(crate) fn is_model_graded(&self) -> bool {
        matches!(self.metadata.grader, Some(Grader::Model(_)))
    }

    /// The judge, if it is named.
    pub fn get_judge(&self) -> Option<Judge> {
        self.metadata.grader.as_ref()?.get_judge()
    }

    pub(crate) fn get_unit(&self) -> Unit {
        if self.is_verdict() {
            Unit::Proportion
        } else {
            Unit::Number
        }
    }

    pub fn get_range(&self) -> Option<(f64, f64)> {
        if self.is_verdict() {
            Some((0.0, 1.0))
        } else {
            self.metadata.get_range()
        }
    }

    pub(crate) fn get_domain(&self) -> ValueDomain {
        match self.get_range() {
            _ if self.is_verdict() => ValueDomain::Verdict,
            Some((low, high)) => ValueDomain::BoundedScore { low, high },
            None => ValueDomain::UnboundedScore,
        }
    }

    /// Refuses a `limit` outside `range`, and a percentage on a metric that is not a proportion.
    pub(crate) fn check_limit(
        &self,
        policy: &Policy,
        limit: Limit,
        range: Option<(f64, f64)>,
    ) -> Result<(), Diagnostic> {
        let (name, value) = (quote_name(&self.name), limit.value);
        let is_proportion = self.get_range() == Some((0.0, 1.0));
        let is_percentage = limit.notation == NumberNotation::Percent;
        let (message, help) = match range {
            _ if is_percentage && !is_proportion => (
                format!("{name} is not a proportion, so a percentage is ambiguous"),
                "write the limit in the metric's own units".to_owned(),
            ),
            Some((low, high)) if !(low..=high).contains(&value) => (
                format!("{value} is outside the range of {name}, which is from {low} to {high}"),
                if is_proportion && (1.0..=100.0).contains(&value) && !is_percentage {
                    format!("for {value} percent, write `{value}%`")
                } else {
                    "give a limit within that range".to_owned()
                },
            ),
            _ => return Ok(()),
        };
        Err(policy
            .document
            .make_error(limit.span, GateCode::LimitOutOfRange, message)
            .with_help(help))
    }
}
