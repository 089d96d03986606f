//! Arithmetic on probabilities and proportions.

/// The statistical power that sample sizes and detectable drops are computed for.
pub(super) const POWER: f64 = 0.8;
/// The standard normal quantile of [`POWER`].
pub(super) const POWER_Z_SCORE: f64 = 0.8416;

/// The one-sided error rate of a two-sided interval at `confidence_level`.
pub fn compute_alpha(confidence_level: f64) -> f64 {
    (1.0 - confidence_level) / 2.0
}

/// `1 - proportion`, rounded like a bound, so that `1 - 0.98` equals `0.02`.
pub fn compute_complement(proportion: f64) -> f64 {
    round_proportion(1.0 - proportion)
}

/// Rounds to 15 decimal places.
pub(super) fn round_proportion(proportion: f64) -> f64 {
    (proportion * 1e15).round() / 1e15
}
