//! Bounds and p-values that allow for a judge's errors.

use super::kernel::Accuracy;
use super::proportion::round_proportion;
use super::recall::{COARSE, FINE, MeldedRate, Precision, Recall};
use super::sample::Sample;
use super::solve::RootSearch;
use super::youden::{DIFFERENCE_PRECISION, MeldedDifference, YoudenIndex, ZERO_DIFFERENCE};

/// How the mean of a [`Sample`] of judged values relates to the true mean.
///
/// An adjusted upper bound is never below the unadjusted one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum JudgeAdjustment {
    /// The values are exact.
    #[default]
    Unadjusted,
    /// The sample is a rate of flagged answers, and this is the judge's recall on that class.
    Rate(Recall),
    /// The sample is of paired differences of verdicts, scaled from `[-1, 1]` to `[0, 1]`.
    Difference(YoudenIndex),
}

/// The variable whose upper quantile is the bound.
enum BoundDistribution<'a> {
    Unadjusted(&'a Sample),
    Rate(MeldedRate<'a>),
    Difference(MeldedDifference<'a>),
    /// The labels give no information about the true mean.
    Unbounded,
}

impl BoundDistribution<'_> {
    fn compute_survival_probability(&self, limit: f64, accuracy: Accuracy) -> f64 {
        match self {
            Self::Unadjusted(sample) => sample.compute_survival_with(limit, accuracy),
            Self::Rate(rate) => rate.compute_survival_probability(limit, accuracy),
            Self::Difference(difference) => {
                difference.compute_survival_probability(limit, accuracy)
            }
            Self::Unbounded => 1.0,
        }
    }
}

impl JudgeAdjustment {
    /// The p-value against a true mean of `limit` or more.
    pub fn compute_p_value(self, sample: &Sample, limit: f64) -> f64 {
        self.build_distribution(sample, self.get_precision())
            .compute_survival_probability(limit, Accuracy::Exact)
    }

    /// The upper confidence bound on the true mean, with error rate `alpha`. It is at most 1.
    pub fn find_upper_bound(self, sample: &Sample, alpha: f64) -> f64 {
        let unadjusted = sample.find_upper_bound(alpha);
        if self == Self::Unadjusted {
            return unadjusted;
        }
        let distribution = self.build_distribution(sample, self.get_precision());
        let offset =
            (unadjusted - self.get_origin()).max(0.0) / self.compute_attenuation().max(0.01);
        let search = RootSearch {
            low: unadjusted,
            high: 1.0,
            initial_guess: unadjusted.max(self.get_origin() + offset),
            step: (offset / 8.0).max(1e-9),
            tolerance: if matches!(self, Self::Rate(_)) {
                1e-10
            } else {
                1e-7
            },
        };
        let bound = sample.find_exact_root(
            |limit, accuracy| distribution.compute_survival_probability(limit, accuracy),
            alpha,
            search,
        );
        round_proportion(bound)
    }

    /// The estimated factor by which the judge multiplies the true rate or difference.
    pub fn compute_attenuation(self) -> f64 {
        match self {
            Self::Unadjusted => 1.0,
            Self::Rate(recall) => recall.compute_proportion(),
            Self::Difference(index) => index.compute_estimate().max(0.0),
        }
    }

    /// The judged mean that corresponds to a true mean of `limit`, at the estimated attenuation.
    pub fn attenuate_limit(self, limit: f64) -> f64 {
        let origin = self.get_origin();
        limit.min(origin + (limit - origin) * self.compute_attenuation())
    }

    /// The number of labels that the adjustment depends on.
    pub fn count_labels(self) -> f64 {
        match self {
            Self::Unadjusted => 0.0,
            Self::Rate(recall) => recall.count_labels(),
            Self::Difference(index) => index.count_labels(),
        }
    }

    /// The adjustment with every label count multiplied by `factor`.
    #[must_use]
    pub fn to_scaled(self, factor: f64) -> Self {
        match self {
            Self::Unadjusted => self,
            Self::Rate(recall) => Self::Rate(recall.to_scaled(factor)),
            Self::Difference(index) => Self::Difference(index.to_scaled(factor)),
        }
    }

    /// A faster [`Self::compute_p_value`] for sample size searches. It is equal on a binary sample.
    pub(super) fn estimate_p_value(self, sample: &Sample, limit: f64, accuracy: Accuracy) -> f64 {
        let precision = if sample.is_binary() {
            self.get_precision()
        } else {
            &COARSE
        };
        self.build_distribution(sample, precision)
            .compute_survival_probability(limit, accuracy)
    }

    /// The limit of the p-value as a sample with this `mean`, which is below `limit`, grows.
    pub(super) fn compute_asymptotic_p_value(self, mean: f64, limit: f64) -> f64 {
        let origin = self.get_origin();
        let min_attenuation = if mean > origin {
            (mean - origin) / (limit - origin)
        } else {
            0.0
        };
        match self {
            Self::Unadjusted => 0.0,
            Self::Rate(recall) => recall.compute_cumulative_probability(min_attenuation),
            Self::Difference(index) => index.compute_cumulative_probability(min_attenuation),
        }
    }

    /// The mean that attenuation leaves unchanged.
    fn get_origin(self) -> f64 {
        match self {
            Self::Unadjusted | Self::Rate(_) => 0.0,
            Self::Difference(_) => ZERO_DIFFERENCE,
        }
    }

    fn get_precision(self) -> &'static Precision {
        match self {
            Self::Unadjusted | Self::Rate(_) => &FINE,
            Self::Difference(_) => &DIFFERENCE_PRECISION,
        }
    }

    fn build_distribution<'a>(
        self,
        sample: &'a Sample,
        precision: &'a Precision,
    ) -> BoundDistribution<'a> {
        let distribution = match self {
            Self::Unadjusted => Some(BoundDistribution::Unadjusted(sample)),
            Self::Rate(recall) => {
                MeldedRate::new(sample, recall, precision).map(BoundDistribution::Rate)
            }
            Self::Difference(index) => {
                MeldedDifference::new(sample, index, precision).map(BoundDistribution::Difference)
            }
        };
        distribution.unwrap_or(BoundDistribution::Unbounded)
    }
}
