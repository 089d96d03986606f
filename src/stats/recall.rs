//! The upper bound on a bad rate, adjusted for a judge's false negatives.
//!
//! The true rate is at most the flagged rate divided by the judge's recall. The bound is the upper
//! quantile of Q / S, where Q is the variable of the unadjusted bound and S ~ Beta(true positives,
//! false negatives + 1) is the variable of the recall's lower bound. This is a melded interval: its
//! coverage is checked by enumeration, not proved. It assumes that the recall on the labelled
//! answers is no higher than on the run's.

use std::sync::LazyLock;

use statrs::function::beta::{beta_reg, ln_beta};

use super::kernel::Accuracy;
use super::quadrature::LegendreRule;
use super::sample::{Sample, Support};

/// The accuracy of a numerical integral over a judge's parameters.
pub(super) struct Precision {
    /// The probability that is truncated from each tail of each variable.
    pub(super) tail_probability: f64,
    pub(super) rule: LazyLock<LegendreRule>,
}

pub(super) static FINE: Precision = Precision {
    tail_probability: 1e-9,
    rule: LazyLock::new(|| LegendreRule::new(40)),
};
/// For sample sizes only. No decision uses it.
pub(super) static COARSE: Precision = Precision {
    tail_probability: 1e-5,
    rule: LazyLock::new(|| LegendreRule::new(12)),
};

/// A judge's verdicts on the answers that are labelled with one class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recall {
    pub true_positives: f64,
    pub false_negatives: f64,
}

impl Recall {
    pub fn count_labels(self) -> f64 {
        self.true_positives + self.false_negatives
    }

    /// The observed recall, or 0 if there are no labels.
    pub fn compute_proportion(self) -> f64 {
        self.true_positives / self.count_labels().max(f64::MIN_POSITIVE)
    }

    /// Both counts multiplied by `factor`.
    #[must_use]
    pub fn to_scaled(self, factor: f64) -> Self {
        Self {
            true_positives: self.true_positives * factor,
            false_negatives: self.false_negatives * factor,
        }
    }

    /// P(S < `proportion`).
    pub(super) fn compute_cumulative_probability(self, proportion: f64) -> f64 {
        if self.true_positives == 0.0 {
            return 1.0;
        }
        beta_reg(
            self.true_positives,
            self.false_negatives + 1.0,
            proportion.clamp(0.0, 1.0),
        )
    }
}

/// The distribution of S. The recall must have at least one true positive.
pub(super) struct RecallDistribution {
    recall: Recall,
    log_normalizer: f64,
    pub(super) support: Support,
}

impl RecallDistribution {
    pub(super) fn new(recall: Recall, tail_probability: f64) -> Self {
        // 1 − S is the variable of the upper bound on the false negative rate.
        let miss_rate = Sample::from_binary_counts(recall.false_negatives, recall.true_positives)
            .find_support(tail_probability);
        Self {
            recall,
            log_normalizer: ln_beta(recall.true_positives, recall.false_negatives + 1.0),
            support: Support {
                low: 1.0 - miss_rate.high,
                high: 1.0 - miss_rate.low,
            },
        }
    }

    /// The log of the density at `value`, for 0 < `value` < 1.
    pub(super) fn compute_log_density(&self, value: f64) -> f64 {
        // Rounding can put a quadrature node on an endpoint, where 0 · ln 0 is NaN.
        let value = value.clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON);
        (self.recall.true_positives - 1.0) * value.ln()
            + self.recall.false_negatives * (-value).ln_1p()
            - self.log_normalizer
    }
}

/// The distribution of Q / S.
pub(super) struct MeldedRate<'a> {
    sample: &'a Sample,
    sample_support: Support,
    distribution: RecallDistribution,
    rule: &'a LegendreRule,
}

impl<'a> MeldedRate<'a> {
    /// Returns `None` if `recall` has no true positive, so that the rate is unbounded.
    pub(super) fn new(
        sample: &'a Sample,
        recall: Recall,
        precision: &'a Precision,
    ) -> Option<Self> {
        if recall.true_positives == 0.0 {
            return None;
        }
        Some(Self {
            sample,
            sample_support: sample.find_support(precision.tail_probability),
            distribution: RecallDistribution::new(recall, precision.tail_probability),
            rule: &precision.rule,
        })
    }

    /// P(Q / S > `limit`), which is the mean over S of P(Q > `limit` · S).
    pub(super) fn compute_survival_probability(&self, limit: f64, accuracy: Accuracy) -> f64 {
        if limit <= 0.0 {
            return 1.0;
        }
        // Either variable can be much narrower than the other. Both are smooth on the intersection
        // of their supports. Below it P(Q > limit · S) is 1, and above it the integrand is 0.
        let RecallDistribution {
            recall, support, ..
        } = self.distribution;
        let low = support.low.max(self.sample_support.low / limit).min(1.0);
        let high = support.high.min(self.sample_support.high / limit);
        let integral = self.rule.integrate_function(low, high, |value| {
            self.distribution.compute_log_density(value).exp()
                * self.sample.compute_survival_with(limit * value, accuracy)
        });
        recall.compute_cumulative_probability(low) + integral
    }
}
