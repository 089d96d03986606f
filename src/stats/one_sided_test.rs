//! The test that a mean is below a limit, and the number of cases or labels that it needs.

use super::adjustment::JudgeAdjustment;
use super::kernel::Accuracy;
use super::proportion::{POWER, POWER_Z_SCORE};
use super::sample::Sample;
use super::solve::{RootSearch, search_exponential};

/// A test that needs more units is reported as unreachable.
const MAX_UNIT_COUNT: f64 = 1e9;
const MAX_LABEL_COUNT: u64 = 100_000;

/// A test of the alternative that the true mean is below `limit`, at level `alpha`.
#[derive(Clone, Copy, Debug)]
pub struct OneSidedTest {
    pub limit: f64,
    pub alpha: f64,
    pub adjustment: JudgeAdjustment,
}

impl OneSidedTest {
    /// A test with no judge adjustment.
    pub fn new(limit: f64, alpha: f64) -> Self {
        Self {
            limit,
            alpha,
            adjustment: JudgeAdjustment::Unadjusted,
        }
    }

    /// Whether `sample` shows that the true mean is below the limit.
    pub fn is_significant(self, sample: &Sample) -> bool {
        self.adjustment.compute_p_value(sample, self.limit) <= self.alpha
    }

    /// Whether the test is significant on some multiple of `sample`.
    pub fn is_reachable(self, sample: &Sample) -> bool {
        let mean = sample.compute_mean();
        mean < self.limit - 1e-12
            && self.adjustment.compute_asymptotic_p_value(mean, self.limit) < self.alpha
    }

    /// The minimum case count at which the test is significant with `failure_count` failures.
    pub fn find_size_with_failures(self, failure_count: u64) -> Option<u64> {
        let failures = failure_count as f64;
        self.find_size_for_sample(failure_count, |case_count| {
            Sample::from_binary_counts(failures, case_count - failures)
        })
    }

    /// The minimum case count above `failure_count` at which the test is significant on
    /// `build_sample(case_count)`.
    pub fn find_size_for_sample(
        self,
        failure_count: u64,
        build_sample: impl Fn(f64) -> Sample,
    ) -> Option<u64> {
        let failures = failure_count as f64;
        let (min_size, initial_guess) = (failures + 1.0, self.guess_size(failures));
        let compute_p_value = |case_count, accuracy| {
            self.adjustment
                .estimate_p_value(&build_sample(case_count), self.limit, accuracy)
        };
        self.find_integer_size(
            &build_sample(min_size),
            min_size,
            initial_guess,
            compute_p_value,
        )
    }

    /// The minimum unit count at which the test is significant on a multiple of `sample`.
    pub fn find_unit_count(self, sample: &Sample) -> Option<u64> {
        self.find_scaled_unit_count(sample, 0.0)
    }

    /// The minimum unit count with 80% power, if the population is distributed like `sample`.
    ///
    /// The result is exact for a binary sample. Otherwise it is an approximation: the size at which
    /// the bound is 0.8416 standard errors below the limit.
    pub fn find_unit_count_for_power(self, sample: &Sample) -> Option<u64> {
        if !sample.is_binary() {
            return self.find_scaled_unit_count(sample, POWER_Z_SCORE);
        }
        if !self.is_reachable(sample) {
            return None;
        }
        // Power has a local maximum at each size that first tolerates one more failure. For
        // fractional sizes those maxima increase, and rounding a size up only lowers its power.
        let rate = sample.compute_mean();
        let min_failure_count = search_exponential(0, MAX_UNIT_COUNT as u64, |failure_count| {
            let failures = failure_count as f64;
            let size = self.find_fractional_size(
                sample,
                failures,
                self.guess_size(failures),
                |case_count, accuracy| {
                    let sample = Sample::from_binary_counts(failures, case_count - failures);
                    self.adjustment
                        .estimate_p_value(&sample, self.limit, accuracy)
                },
            );
            size.is_none_or(|case_count| compute_binomial_cdf(failures, case_count, rate) >= POWER)
        })?;
        for failure_count in min_failure_count.. {
            let case_count = self.find_size_with_failures(failure_count)?;
            if compute_binomial_cdf(failure_count as f64, case_count as f64, rate) >= POWER {
                return Some(case_count);
            }
        }
        None
    }

    /// The number of additional labels, at the judge's observed error rates, that makes the test
    /// significant on `sample`. For a rate it counts labels of the flagged class, and for a
    /// difference labels of both classes.
    pub fn find_extra_label_count(self, sample: &Sample) -> Option<u64> {
        let label_count = self.adjustment.count_labels();
        let judged_limit = self.adjustment.attenuate_limit(self.limit);
        if label_count == 0.0 || sample.compute_survival_probability(judged_limit) >= self.alpha {
            return None;
        }
        let find_count = |min_count, accuracy| {
            search_exponential(min_count, MAX_LABEL_COUNT, |extra_count| {
                let adjustment = self
                    .adjustment
                    .to_scaled(1.0 + extra_count as f64 / label_count);
                adjustment.estimate_p_value(sample, self.limit, accuracy) <= self.alpha
            })
        };
        find_count(find_count(1, Accuracy::Approximate)?, Accuracy::Exact)
    }

    /// The size from `min_size` upward at which `compute_p_value` decreases to alpha, on samples of
    /// the same kind as `sample`.
    fn find_fractional_size(
        self,
        sample: &Sample,
        min_size: f64,
        initial_guess: f64,
        compute_p_value: impl Fn(f64, Accuracy) -> f64,
    ) -> Option<f64> {
        // Such a p-value is itself a coarse integral.
        let is_coarse = !sample.is_binary() && self.adjustment != JudgeAdjustment::Unadjusted;
        let search = RootSearch {
            low: min_size.max(1e-9).ln(),
            high: MAX_UNIT_COUNT.ln(),
            initial_guess: initial_guess.max(min_size).ln(),
            step: 0.25,
            tolerance: if is_coarse { 5e-4 } else { 1e-8 },
        };
        let log_size = sample.find_exact_root(
            |log_size, accuracy| compute_p_value(log_size.exp(), accuracy),
            self.alpha,
            search,
        );
        (log_size < search.high).then(|| log_size.exp())
    }

    /// The least integer at or above [`Self::find_fractional_size`].
    fn find_integer_size(
        self,
        sample: &Sample,
        min_size: f64,
        initial_guess: f64,
        compute_p_value: impl Fn(f64, Accuracy) -> f64,
    ) -> Option<u64> {
        let size = self.find_fractional_size(sample, min_size, initial_guess, &compute_p_value)?;
        let nearest = size.round();
        let is_sufficient = if (size - nearest).abs() < 1e-4 {
            compute_p_value(nearest, Accuracy::Exact) <= self.alpha
        } else {
            size < nearest
        };
        Some(nearest as u64 + u64::from(!is_sufficient))
    }

    fn guess_size(self, failures: f64) -> f64 {
        (failures + 2.0 * failures.sqrt() + 3.7)
            / self.limit
            / self.adjustment.compute_attenuation()
    }

    /// The minimum unit count at which the bound on a multiple of `sample` is `z_score` standard
    /// errors below the limit.
    fn find_scaled_unit_count(self, sample: &Sample, z_score: f64) -> Option<u64> {
        if !self.is_reachable(sample) {
            return None;
        }
        let current_count = sample.count_units().round();
        let distance = self.limit - sample.compute_mean();
        let relative_width = (2.0 + z_score) * sample.compute_standard_error() / distance;
        let initial_guess = current_count * relative_width.powi(2) + 2.0 / distance;
        self.find_integer_size(
            sample,
            current_count,
            initial_guess,
            |unit_count, accuracy| {
                let scaled = sample.to_scaled(unit_count / current_count);
                let offset = z_score * scaled.compute_standard_error()
                    / self.adjustment.compute_attenuation();
                self.adjustment
                    .estimate_p_value(&scaled, self.limit - offset, accuracy)
            },
        )
    }
}

/// P(at most `failures` of `case_count` cases fail), which equals their p-value against `rate`.
fn compute_binomial_cdf(failures: f64, case_count: f64, rate: f64) -> f64 {
    Sample::from_binary_counts(failures, case_count - failures).compute_survival_probability(rate)
}

/// The minimum number of additional labels for which `is_sufficient` holds.
pub fn find_min_label_count(is_sufficient: impl Fn(u64) -> bool) -> Option<u64> {
    search_exponential(0, MAX_LABEL_COUNT, is_sufficient)
}
