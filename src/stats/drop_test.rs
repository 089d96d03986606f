//! The exact stratified test behind `kind: no_significant_drop`.
//!
//! If a case has the same pass probability in both runs then, given its total number of passes,
//! the candidate's number of passes is hypergeometric. The test statistic S is the sum over cases,
//! and the p-value is P(S ≤ s) for the observed s (Birch, 1964). Attempts must be independent.
//!
//! Convolution is quadratic in the case count, so the p-value is computed from the probability
//! generating function G of S. For z = ρ·exp(iφ) with 0 < ρ < 1,
//!
//! ```text
//! P(S ≤ s) = 1/(2π) ∫ G(z) / (zˢ (1 − z)) dφ
//! ```
//!
//! With ρ at the saddle point, the integrand is proportional to the characteristic function of a
//! log-concave distribution with mean 0. The trapezoid rule with N nodes adds that distribution's
//! mass at ±N, ±2N, …, which is negligible when N is 40 standard deviations.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use num_complex::Complex64;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::factorial::ln_binomial;

use super::proportion::POWER_Z_SCORE;

/// The verdict counts of `case_count` cases that have identical counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stratum {
    pub candidate_attempts: u32,
    pub candidate_passes: u32,
    pub baseline_attempts: u32,
    pub baseline_passes: u32,
    pub case_count: u64,
}

/// The marginal totals of a case's 2 × 2 table, which determine its null distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Margins {
    candidate_attempts: u64,
    baseline_attempts: u64,
    pass_count: u64,
}

impl Margins {
    fn count_attempts(self) -> u64 {
        self.candidate_attempts + self.baseline_attempts
    }

    /// The expected number of candidate passes under the null hypothesis.
    fn compute_mean(self) -> f64 {
        self.pass_count as f64 * self.candidate_attempts as f64 / self.count_attempts() as f64
    }

    /// The margins with passes and failures exchanged.
    fn to_mirrored(self) -> Self {
        Self {
            pass_count: self.count_attempts() - self.pass_count,
            ..self
        }
    }
}

impl Stratum {
    fn is_paired(&self) -> bool {
        self.candidate_attempts > 0 && self.baseline_attempts > 0 && self.case_count > 0
    }
}

/// The case count for each distinct [`Margins`], in an order that is independent of the input's.
fn group_by_margins(strata: &[Stratum]) -> BTreeMap<Margins, u64> {
    let mut groups = BTreeMap::new();
    for stratum in strata.iter().filter(|stratum| stratum.is_paired()) {
        let margins = Margins {
            candidate_attempts: stratum.candidate_attempts.into(),
            baseline_attempts: stratum.baseline_attempts.into(),
            pass_count: u64::from(stratum.candidate_passes) + u64::from(stratum.baseline_passes),
        };
        *groups.entry(margins).or_default() += stratum.case_count;
    }
    groups
}

/// The one-sided p-value against the hypothesis that no case is worse in the candidate.
///
/// Strata with no attempt in one of the runs are ignored. The relative error is about 1e-9.
pub fn compute_drop_p_value(strata: &[Stratum]) -> f64 {
    let (mut pass_count, mut failure_count) = (0, 0);
    for stratum in strata.iter().filter(|stratum| stratum.is_paired()) {
        pass_count += stratum.case_count * u64::from(stratum.candidate_passes);
        failure_count +=
            stratum.case_count * u64::from(stratum.candidate_attempts - stratum.candidate_passes);
    }
    let groups = group_by_margins(strata);
    let mean: f64 = groups
        .iter()
        .map(|(margins, &case_count)| margins.compute_mean() * case_count as f64)
        .sum();
    if pass_count as f64 <= mean {
        return compute_lower_tail(groups.into_iter(), pass_count);
    }
    // The integral needs few nodes only below the mean, so use the complementary event.
    let Some(max_failures) = failure_count.checked_sub(1) else {
        return 1.0;
    };
    let mirrored = groups
        .into_iter()
        .map(|(margins, case_count)| (margins.to_mirrored(), case_count));
    1.0 - compute_lower_tail(mirrored, max_failures)
}

/// The null distribution of `case_count` cases, shifted so that its support starts at 0.
struct Hypergeometric {
    log_probabilities: Vec<f64>,
    case_count: f64,
}

/// A [`Hypergeometric`] whose probability at k is multiplied by ρᵏ and normalized.
struct Tilted {
    probabilities: Vec<f64>,
    /// ln G(ρ) for one case.
    log_normalizer: f64,
    mean: f64,
    variance: f64,
}

impl Hypergeometric {
    fn new(margins: Margins, case_count: u64) -> Self {
        let min_passes = margins.pass_count.saturating_sub(margins.baseline_attempts);
        let max_passes = margins.pass_count.min(margins.candidate_attempts);
        let mut distribution = Self {
            log_probabilities: Vec::new(),
            case_count: case_count as f64,
        };
        for passes in min_passes..=max_passes {
            distribution.log_probabilities.push(
                ln_binomial(margins.candidate_attempts, passes)
                    + ln_binomial(margins.baseline_attempts, margins.pass_count - passes),
            );
        }
        let log_total = distribution.to_tilted(0.0).log_normalizer;
        for log_probability in &mut distribution.log_probabilities {
            *log_probability -= log_total;
        }
        distribution
    }

    fn to_tilted(&self, log_radius: f64) -> Tilted {
        let mut probabilities = self.log_probabilities.clone();
        let mut max_exponent = f64::NEG_INFINITY;
        for (value, exponent) in probabilities.iter_mut().enumerate() {
            *exponent += log_radius * value as f64;
            max_exponent = max_exponent.max(*exponent);
        }
        for weight in &mut probabilities {
            *weight = (*weight - max_exponent).exp();
        }
        let total: f64 = probabilities.iter().sum();
        let (mut mean, mut second_moment) = (0.0, 0.0);
        for (value, probability) in probabilities.iter_mut().enumerate() {
            *probability /= total;
            mean += *probability * value as f64;
            second_moment += *probability * (value as f64).powi(2);
        }
        Tilted {
            probabilities,
            log_normalizer: max_exponent + total.ln(),
            mean,
            variance: (second_moment - mean * mean).max(0.0),
        }
    }
}

/// P(S ≤ `max_sum`), where S is the candidate's number of passes under the null hypothesis.
fn compute_lower_tail(groups: impl Iterator<Item = (Margins, u64)>, max_sum: u64) -> f64 {
    let (mut distributions, mut min_sum) = (Vec::new(), 0);
    for (margins, case_count) in groups {
        min_sum += case_count * margins.pass_count.saturating_sub(margins.baseline_attempts);
        if (1..margins.count_attempts()).contains(&margins.pass_count) {
            distributions.push(Hypergeometric::new(margins, case_count));
        }
    }
    match max_sum.checked_sub(min_sum) {
        None => 0.0,
        Some(0) => distributions
            .iter()
            .map(|distribution| distribution.case_count * distribution.log_probabilities[0])
            .sum::<f64>()
            .exp(),
        Some(shifted_sum) => integrate_generating_function(&distributions, shifted_sum as f64),
    }
}

/// The ln ρ at which the mean of the tilted sum, plus a geometric variable of ratio ρ, is `sum`.
fn find_saddle_point(distributions: &[Hypergeometric], sum: f64) -> f64 {
    // The mean increases with ln ρ. The identity holds for any ρ, so the root can be inexact.
    let (mut low, mut high) = (-100.0, 0.0);
    for _ in 0..60 {
        let log_radius = f64::midpoint(low, high);
        let mut mean = (-log_radius).exp_m1().recip();
        for distribution in distributions {
            mean += distribution.case_count * distribution.to_tilted(log_radius).mean;
        }
        if (mean - sum).abs() < 0.25 {
            break;
        } else if mean < sum {
            low = log_radius;
        } else {
            high = log_radius;
        }
    }
    f64::midpoint(low, high)
}

fn integrate_generating_function(distributions: &[Hypergeometric], sum: f64) -> f64 {
    let log_radius = find_saddle_point(distributions, sum);
    let radius = log_radius.exp();
    let mut log_scale = -sum * log_radius - (-radius).ln_1p();
    let mut variance = radius / (1.0 - radius).powi(2);
    let mut factors = Vec::new();
    for distribution in distributions {
        let tilted = distribution.to_tilted(log_radius);
        log_scale += distribution.case_count * tilted.log_normalizer;
        variance += distribution.case_count * tilted.variance;
        factors.push((tilted.probabilities, distribution.case_count));
    }
    // The node count is odd, so every node except φ = 0 has a conjugate.
    let pair_count = (20.0 * variance.sqrt()) as u64 + 16;
    let node_count = (2 * pair_count + 1) as f64;
    let mut integral = 1.0;
    for node_index in 1..=pair_count {
        let angle = TAU * node_index as f64 / node_count;
        let rotation = Complex64::cis(angle);
        let mut exponent = ((1.0 - radius) / (1.0 - radius * rotation)).ln();
        exponent.im -= sum * angle;
        for (probabilities, case_count) in &factors {
            let mut polynomial = Complex64::ZERO;
            for probability in probabilities.iter().rev() {
                polynomial = polynomial * rotation + probability;
            }
            exponent += polynomial.ln() * case_count;
        }
        // G has only negative real roots, so the modulus decreases on 0 < φ < π.
        if exponent.re < -36.0 {
            break;
        }
        integral += 2.0 * exponent.exp().re;
    }
    (log_scale.exp() * integral / node_count).clamp(0.0, 1.0)
}

/// The drop in the pass rate that the test detects at level `alpha` with 80% probability.
/// Returns `None` if the loss of every pass would not be detected that often.
///
/// The alternative is that each pass of an unchanged candidate becomes a failure independently, with
/// the same probability. The result is a moment approximation, and no decision depends on it.
pub fn estimate_detectable_drop(strata: &[Stratum], alpha: f64) -> Option<f64> {
    let groups = group_by_margins(strata);
    let z_score = -Normal::standard().inverse_cdf(alpha);
    if !has_target_power(&groups, 1.0, z_score) {
        return None;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..30 {
        let loss_probability = f64::midpoint(low, high);
        if has_target_power(&groups, loss_probability, z_score) {
            high = loss_probability;
        } else {
            low = loss_probability;
        }
    }
    let (mut rate_sum, mut total_case_count) = (0.0, 0.0);
    for (margins, case_count) in groups {
        rate_sum += case_count as f64 * margins.pass_count as f64 / margins.count_attempts() as f64;
        total_case_count += case_count as f64;
    }
    Some(high * rate_sum / total_case_count)
}

/// Moments of one case, whose candidate has X passes and then loses L ~ Binomial(X, f) of them.
struct LossMoments {
    pass_variance: f64,
    loss_mean: f64,
    loss_variance: f64,
    /// The decrease of the centered test statistic per lost pass.
    loss_weight: f64,
    /// The expected null variance of the statistic after the loss, and its regression slope on L.
    null_variance: f64,
    null_variance_slope: f64,
    null_third_cumulant: f64,
}

impl LossMoments {
    fn new(margins: Margins, loss_probability: f64) -> Self {
        let n = margins.count_attempts() as f64;
        let (r, m) = (
            margins.candidate_attempts as f64,
            margins.baseline_attempts as f64,
        );
        let passes = margins.pass_count as f64;
        let scale = r * m / (n * n * (n - 1.0));
        let pass_variance = scale * passes * (n - passes);
        let loss_mean = loss_probability * margins.compute_mean();
        let loss_variance =
            (1.0 - loss_probability) * loss_mean + loss_probability.powi(2) * pass_variance;
        let remaining = passes - loss_mean;
        let null_variance = (scale * (remaining * (n - remaining) - loss_variance)).max(0.0);
        let asymmetry = ((n - 2.0 * remaining) / (n - 2.0).max(1.0)).clamp(-1.0, 1.0);
        Self {
            pass_variance,
            loss_mean,
            loss_variance,
            loss_weight: m / n,
            null_variance,
            null_variance_slope: scale * (2.0 * (remaining + loss_probability) - n - 1.0),
            null_third_cumulant: null_variance * asymmetry * (m - r) / n,
        }
    }
}

/// Whether the statistic is below its critical value with 80% probability. The critical value has
/// continuity and Cornish-Fisher corrections, and its randomness enters by the delta method.
fn has_target_power(groups: &BTreeMap<Margins, u64>, loss_probability: f64, z_score: f64) -> bool {
    let moments: Vec<(LossMoments, f64)> = groups
        .iter()
        .map(|(&margins, &count)| (LossMoments::new(margins, loss_probability), count as f64))
        .collect();
    let (mut mean, mut null_variance, mut null_third_cumulant) = (0.0, 0.0, 0.0);
    for (case, case_count) in &moments {
        mean -= case_count * case.loss_weight * case.loss_mean;
        null_variance += case_count * case.null_variance;
        null_third_cumulant += case_count * case.null_third_cumulant;
    }
    if null_variance <= 0.0 {
        return false;
    }
    let critical_value = -0.5 - z_score * null_variance.sqrt()
        + (z_score.powi(2) - 1.0) * null_third_cumulant / (6.0 * null_variance);
    let critical_slope = z_score / (2.0 * null_variance.sqrt());
    let mut variance = 0.0;
    for (case, case_count) in &moments {
        let weight = case.loss_weight - critical_slope * case.null_variance_slope;
        variance += case_count
            * (case.pass_variance * (1.0 - 2.0 * weight * loss_probability)
                + weight * weight * case.loss_variance);
    }
    mean + POWER_Z_SCORE * variance.max(0.0).sqrt() <= critical_value
}
