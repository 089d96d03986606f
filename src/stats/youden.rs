//! The upper bound on a paired difference, adjusted for a judge's errors.
//!
//! A judge with the same error rates on both runs multiplies the true difference by Youden's index
//! J = recall − false positive rate, which is the sum of its recalls on the two classes, minus 1.
//! Each recall has the beta distribution of its lower bound. The p-value at margin δ is the mean
//! over J of the unadjusted p-value at margin δ · J, and is 1 where J ≤ 0. Like the adjusted rate,
//! this is a melded interval, and its coverage is checked by simulation, not proved.

use std::sync::LazyLock;

use super::kernel::Accuracy;
use super::quadrature::LegendreRule;
use super::recall::{FINE, Precision, Recall, RecallDistribution};
use super::sample::{Sample, Support};

/// The value of a pair with no difference, in a [`Sample`] of differences scaled to `[0, 1]`.
pub(super) const ZERO_DIFFERENCE: f64 = 0.5;

/// A sample of differences has more distinct values than a rate, so each node costs more.
pub(super) static DIFFERENCE_PRECISION: Precision = Precision {
    tail_probability: 1e-9,
    rule: LazyLock::new(|| LegendreRule::new(24)),
};

/// The labels that estimate Youden's index. The index is symmetric in the two classes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct YoudenIndex {
    /// The judge's recall on answers that are labelled true.
    pub recall_on_true: Recall,
    /// Its recall on answers that are labelled false.
    pub recall_on_false: Recall,
}

impl YoudenIndex {
    /// The observed index, from −1 to 1.
    pub fn compute_estimate(self) -> f64 {
        self.recall_on_true.compute_proportion() + self.recall_on_false.compute_proportion() - 1.0
    }

    pub fn count_labels(self) -> f64 {
        self.recall_on_true.count_labels() + self.recall_on_false.count_labels()
    }

    /// Every count multiplied by `factor`.
    #[must_use]
    pub fn to_scaled(self, factor: f64) -> Self {
        Self {
            recall_on_true: self.recall_on_true.to_scaled(factor),
            recall_on_false: self.recall_on_false.to_scaled(factor),
        }
    }

    /// P(J < `value`), for `value` ≥ 0.
    pub(super) fn compute_cumulative_probability(self, value: f64) -> f64 {
        match YoudenDistribution::new(self) {
            Some(distribution) => distribution.compute_cumulative_probability(value),
            None => 1.0,
        }
    }
}

/// The distribution of J, on `[0, 1]`.
struct YoudenDistribution {
    first: RecallDistribution,
    second: RecallDistribution,
    support: Support,
}

impl YoudenDistribution {
    /// Returns `None` unless the judge matched at least one label of each class.
    fn new(index: YoudenIndex) -> Option<Self> {
        if index.recall_on_true.true_positives < 1.0 || index.recall_on_false.true_positives < 1.0 {
            return None;
        }
        let first = RecallDistribution::new(index.recall_on_true, FINE.tail_probability);
        let second = RecallDistribution::new(index.recall_on_false, FINE.tail_probability);
        let support = Support {
            low: (first.support.low + second.support.low - 1.0).max(0.0),
            high: first.support.high + second.support.high - 1.0,
        };
        Some(Self {
            first,
            second,
            support,
        })
    }

    /// The convolution of the two recalls' densities.
    fn compute_density(&self, value: f64) -> f64 {
        let sum = 1.0 + value;
        let low = self.first.support.low.max(sum - self.second.support.high);
        let high = self.first.support.high.min(sum - self.second.support.low);
        FINE.rule.integrate_function(low, high, |recall| {
            (self.first.compute_log_density(recall) + self.second.compute_log_density(sum - recall))
                .exp()
        })
    }

    /// P(J < `value`). The truncated tails count toward it, which is conservative.
    fn compute_cumulative_probability(&self, value: f64) -> f64 {
        let low = value.max(self.support.low);
        let upper_tail = FINE
            .rule
            .integrate_function(low, self.support.high, |index| self.compute_density(index));
        (1.0 - upper_tail).max(0.0)
    }
}

/// The distribution of the true difference, given a sample of judged differences.
pub(super) struct MeldedDifference<'a> {
    sample: &'a Sample,
    sample_support: Support,
    distribution: YoudenDistribution,
    rule: &'a LegendreRule,
}

impl<'a> MeldedDifference<'a> {
    /// Returns `None` if the labels do not bound J above 0 with any probability.
    pub(super) fn new(
        sample: &'a Sample,
        index: YoudenIndex,
        precision: &'a Precision,
    ) -> Option<Self> {
        Some(Self {
            sample,
            distribution: YoudenDistribution::new(index)?,
            sample_support: sample.find_support(precision.tail_probability),
            rule: &precision.rule,
        })
    }

    /// The p-value against a true mean of `limit` or more.
    pub(super) fn compute_survival_probability(&self, limit: f64, accuracy: Accuracy) -> f64 {
        let margin = limit - ZERO_DIFFERENCE;
        if margin <= 0.0 {
            // Dividing an improvement by J would enlarge it, so it gets no such credit.
            let nonpositive = self.distribution.compute_cumulative_probability(0.0);
            return nonpositive
                + (1.0 - nonpositive) * self.sample.compute_survival_with(limit, accuracy);
        }
        // Below `low` the unadjusted p-value is 1, and above `high` the integrand is 0.
        let support = self.distribution.support;
        let low = support
            .low
            .max((self.sample_support.low - ZERO_DIFFERENCE) / margin);
        let high = support
            .high
            .min((self.sample_support.high - ZERO_DIFFERENCE) / margin);
        let integral = self.rule.integrate_function(low, high, |index| {
            self.distribution.compute_density(index)
                * self
                    .sample
                    .compute_survival_with(ZERO_DIFFERENCE + margin * index, accuracy)
        });
        (self.distribution.compute_cumulative_probability(low) + integral).min(1.0)
    }
}
