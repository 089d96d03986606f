//! Gaffke's upper bound on a mean of values in `[0, 1]`.
//!
//! Add one unit of the largest size with every value at 1, and weight all units by a uniform
//! Dirichlet draw. The weighted mean Q is a random variable, and the bound is its upper quantile.
//! Q > t if and only if Σ (totalₖ − t · sizeₖ) Gₖ > 0, whose probability the kernel computes.
//!
//! A unit is a case or a cluster of cases. Units must be independent, and no unsampled cluster may
//! be larger than the largest sampled one.

use super::kernel::{Accuracy, MAX_BETA_COUNT, Term, compute_positive_probability};
use super::proportion::{compute_complement, round_proportion};
use super::quadrature::{GAUSS_NODE_COUNT, Node, build_gauss_rule};
use super::solve::{RootSearch, find_root, find_root_from_approximation};

/// `count` units of `size` cases each. The values of one unit sum to `total`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct UnitGroup {
    size: f64,
    total: f64,
    count: f64,
}

/// An interval that contains all but a negligible part of a distribution.
#[derive(Clone, Copy, Debug)]
pub(super) struct Support {
    pub(super) low: f64,
    pub(super) high: f64,
}

/// Independent units whose cases have values in `[0, 1]`.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    groups: Vec<UnitGroup>,
    is_binary: bool,
}

/// Builds a [`Sample`]. The result is independent of the order in which units are added.
#[derive(Clone, Debug, Default)]
pub struct SampleBuilder {
    /// The number of single cases with value 0, and with value 1: the fast path for rates.
    binary_counts: [f64; 2],
    other_groups: Vec<UnitGroup>,
}

impl SampleBuilder {
    /// Adds `count` units of `size` cases each. The values of one unit sum to `total`.
    #[inline]
    pub fn add_units(&mut self, total: f64, size: f64, count: f64) {
        if size == 1.0 && (total == 0.0 || total == 1.0) {
            self.binary_counts[usize::from(total == 1.0)] += count;
        } else if count > 0.0 {
            self.other_groups.push(UnitGroup {
                size,
                total: total.clamp(0.0, size),
                count,
            });
        }
    }

    pub fn build_sample(self) -> Sample {
        let [zero_count, one_count] = self.binary_counts;
        let binary_sample = Sample::from_binary_counts(one_count, zero_count);
        let mut groups = self.other_groups;
        if groups.is_empty() {
            return binary_sample;
        }
        groups.extend(binary_sample.groups);
        // Non-negative floats have the order of their bits. Adding 0.0 turns −0.0 into 0.0.
        groups.sort_unstable_by_key(|group| (group.size.to_bits(), (group.total + 0.0).to_bits()));
        groups.dedup_by(|next, previous| {
            let is_duplicate = (next.size, next.total) == (previous.size, previous.total);
            if is_duplicate {
                previous.count += next.count;
            }
            is_duplicate
        });
        Sample {
            groups,
            is_binary: false,
        }
        .compress_with_quadrature()
    }
}

impl Sample {
    /// `one_count` single cases with value 1, and `zero_count` with value 0.
    pub fn from_binary_counts(one_count: f64, zero_count: f64) -> Self {
        let mut groups = Vec::with_capacity(2);
        for (total, count) in [(0.0, zero_count), (1.0, one_count)] {
            if count > 0.0 {
                groups.push(UnitGroup {
                    size: 1.0,
                    total,
                    count,
                });
            }
        }
        Self {
            groups,
            is_binary: true,
        }
    }

    /// Bins the groups by total, with a width of 0.1 standard deviations of the sum, and replaces
    /// each bin of more than [`GAUSS_NODE_COUNT`] groups with a Gaussian quadrature rule.
    ///
    /// The kernel depends on the totals only through Σ count · ln(1 − z · coefficient), where |z| is
    /// a small multiple of 1 / standard deviation. Within a bin, that function differs from a
    /// polynomial of degree 11 by at most 1e-10.
    fn compress_with_quadrature(self) -> Self {
        let bin_width = self.compute_sum_std_dev() / 10.0;
        let mut groups = Vec::new();
        let mut remaining = &self.groups[..];
        while let Some(&UnitGroup { size, total, .. }) = remaining.first() {
            let bin_length = remaining
                .partition_point(|group| group.size == size && group.total <= total + bin_width);
            let bin;
            (bin, remaining) = remaining.split_at(bin_length);
            if bin.len() <= GAUSS_NODE_COUNT {
                groups.extend(bin);
                continue;
            }
            let points: Vec<Node> = bin
                .iter()
                .map(|group| Node {
                    position: group.total,
                    weight: group.count,
                })
                .collect();
            for node in build_gauss_rule(&points) {
                groups.push(UnitGroup {
                    size,
                    total: node.position,
                    count: node.weight,
                });
            }
        }
        Self { groups, ..self }
    }

    /// Whether every unit is one case with value 0 or 1.
    pub fn is_binary(&self) -> bool {
        self.is_binary
    }

    pub fn count_units(&self) -> f64 {
        self.groups.iter().map(|group| group.count).sum()
    }

    pub fn count_cases(&self) -> f64 {
        self.groups
            .iter()
            .map(|group| group.count * group.size)
            .sum()
    }

    /// The mean over cases, or 0 if there are none.
    pub fn compute_mean(&self) -> f64 {
        let sum: f64 = self
            .groups
            .iter()
            .map(|group| group.count * group.total)
            .sum();
        sum / self.count_cases().max(f64::MIN_POSITIVE)
    }

    /// The standard deviation of the sum of all values.
    fn compute_sum_std_dev(&self) -> f64 {
        let mean = self.compute_mean();
        let mut variance = 0.0;
        for group in &self.groups {
            variance += group.count * (group.total - mean * group.size).powi(2);
        }
        variance.sqrt()
    }

    pub fn compute_standard_error(&self) -> f64 {
        self.compute_sum_std_dev() / self.count_cases().max(1.0)
    }

    /// The sample with each value `x` replaced by `1 - x`.
    #[must_use]
    pub fn to_mirrored(&self) -> Self {
        let mut mirrored = self.clone();
        for group in &mut mirrored.groups {
            group.total = group.size - group.total;
        }
        mirrored
    }

    /// The sample with the count of each distinct unit multiplied by `factor`.
    #[must_use]
    pub fn to_scaled(&self, factor: f64) -> Self {
        let mut scaled = self.clone();
        for group in &mut scaled.groups {
            group.count *= factor;
        }
        scaled
    }

    fn find_max_unit_size(&self) -> f64 {
        self.groups
            .iter()
            .map(|group| group.size)
            .fold(1.0, f64::max)
    }

    /// P(Q > `limit`): the p-value against a true mean of `limit` or more.
    pub fn compute_survival_probability(&self, limit: f64) -> f64 {
        self.compute_survival_with(limit, Accuracy::Exact)
    }

    pub(super) fn compute_survival_with(&self, limit: f64, accuracy: Accuracy) -> f64 {
        let observed_terms = self.groups.iter().map(|group| Term {
            coefficient: group.total - limit * group.size,
            count: group.count,
        });
        let added_term = Term {
            coefficient: (1.0 - limit) * self.find_max_unit_size(),
            count: 1.0,
        };
        compute_positive_probability(observed_terms.chain([added_term]), accuracy)
    }

    /// Finds where `compute_probability`, which is derived from this sample, decreases to `level`.
    pub(super) fn find_exact_root(
        &self,
        compute_probability: impl Fn(f64, Accuracy) -> f64,
        level: f64,
        search: RootSearch,
    ) -> f64 {
        // The incomplete beta function costs no more than the approximation.
        if self.is_binary && self.count_units() < MAX_BETA_COUNT {
            find_root(|x| compute_probability(x, Accuracy::Exact), level, search)
        } else {
            find_root_from_approximation(compute_probability, level, search)
        }
    }

    /// The upper confidence bound on the true mean, with error rate `alpha`.
    pub fn find_upper_bound(&self, alpha: f64) -> f64 {
        round_proportion(self.find_exact_root(
            |limit, accuracy| self.compute_survival_with(limit, accuracy),
            alpha,
            self.plan_quantile_search(alpha, 1e-10),
        ))
    }

    /// The interval outside which Q has about `tail_probability` on each side.
    pub(super) fn find_support(&self, tail_probability: f64) -> Support {
        let [low, high] = [1.0 - tail_probability, tail_probability].map(|probability| {
            find_root(
                |limit| self.compute_survival_with(limit, Accuracy::Approximate),
                probability,
                self.plan_quantile_search(probability, 0.1),
            )
        });
        Support { low, high }
    }

    /// The search for the value that Q exceeds with `probability`.
    fn plan_quantile_search(&self, probability: f64, tolerance: f64) -> RootSearch {
        let log_tail = -probability.min(1.0 - probability).ln();
        let standard_error = self.compute_standard_error();
        let unit_weight = self.find_max_unit_size() / self.count_cases().max(1.0);
        let offset = if probability < 0.5 {
            log_tail.sqrt() * standard_error + log_tail * unit_weight / 2.0
        } else {
            -log_tail.sqrt() * standard_error
        };
        RootSearch {
            low: 0.0,
            high: 1.0,
            initial_guess: self.compute_mean() + offset,
            step: standard_error + unit_weight,
            tolerance,
        }
    }
}

/// The Clopper-Pearson interval `(lower, upper)` for the proportion of true values. Missing values
/// count as false for the lower endpoint, and as true for the upper.
pub fn compute_rate_interval(
    true_count: u64,
    false_count: u64,
    missing_count: u64,
    alpha: f64,
) -> (f64, f64) {
    let false_sample =
        Sample::from_binary_counts((false_count + missing_count) as f64, true_count as f64);
    let true_sample =
        Sample::from_binary_counts((true_count + missing_count) as f64, false_count as f64);
    (
        compute_complement(false_sample.find_upper_bound(alpha)),
        true_sample.find_upper_bound(alpha),
    )
}
