//! The attempts at one case, reduced to a sum and counts.

use crate::run::{MissingReason, Value};

/// The attempts of one case on one metric. A true verdict is 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CaseAggregate {
    pub(crate) sum: f64,
    pub(crate) observed_count: u32,
    pub(crate) missing_count: u32,
    pub(crate) missing_reason: Option<MissingReason>,
}

impl CaseAggregate {
    pub(crate) const ABSENT: Self = Self {
        sum: 0.0,
        observed_count: 0,
        missing_count: 1,
        missing_reason: Some(MissingReason::Absent),
    };

    #[inline]
    pub(crate) fn add_value(&mut self, value: Value) {
        if let Value::Missing(reason) = value {
            self.missing_count += 1;
            self.missing_reason = self.missing_reason.max(Some(reason));
        } else if let Some(number) = value.to_number() {
            self.sum += number;
            self.observed_count += 1;
        }
    }

    pub(crate) fn add_aggregate(&mut self, other: Self) {
        self.sum += other.sum;
        self.observed_count += other.observed_count;
        self.missing_count += other.missing_count;
        self.missing_reason = self.missing_reason.max(other.missing_reason);
    }

    pub(crate) fn add_absent_attempts(&mut self, attempt_count: u32) {
        if attempt_count > 0 {
            self.missing_count += attempt_count;
            self.missing_reason = self.missing_reason.or(Some(MissingReason::Absent));
        }
    }

    pub(crate) fn count_attempts(self) -> u32 {
        self.observed_count + self.missing_count
    }

    /// Whether the metric applies to the case.
    pub(crate) fn is_applicable(self) -> bool {
        self.count_attempts() > 0
    }

    /// The mean of the attempts that have a value.
    #[inline]
    pub(crate) fn compute_mean(self) -> Option<f64> {
        match self.observed_count {
            0 => None,
            1 => Some(self.sum),
            count => Some(self.sum / f64::from(count)),
        }
    }

    /// The mean of all attempts, with each missing one set to `imputed_value`.
    #[inline]
    pub(crate) fn compute_imputed_mean(self, imputed_value: f64) -> f64 {
        if self.observed_count == 0 || self.missing_count == 0 {
            return self.compute_mean().unwrap_or(imputed_value);
        }
        (self.sum + imputed_value * f64::from(self.missing_count))
            / f64::from(self.count_attempts())
    }

    pub(crate) fn compute_missing_fraction(self) -> f64 {
        f64::from(self.missing_count) / f64::from(self.count_attempts())
    }

    /// The number of attempts whose verdict is `verdict`.
    #[inline]
    pub(crate) fn count_verdicts(self, verdict: bool) -> u32 {
        let true_count = self.sum as u32;
        if verdict {
            true_count
        } else {
            self.observed_count - true_count
        }
    }

    #[inline]
    pub(crate) fn has_verdict(self, verdict: bool) -> bool {
        self.count_verdicts(verdict) > 0
    }
}
