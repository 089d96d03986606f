//! The analysis schedule of `max_rounds`, and the attempt count of `confirm`.

use super::solve::search_exponential;

/// With fewer baseline attempts, confirmation needs hundreds of attempts per case.
pub const MIN_CONFIRMATION_BASELINE_ATTEMPTS: u32 = 3;

/// One scheduled analysis of a rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Analysis {
    /// The analysis reads the first `round_count` attempts of each case.
    pub round_count: u32,
    /// The fraction of alpha that it spends. The fractions of a schedule sum to 1.
    pub alpha_fraction: f64,
}

/// The analyses of `max_rounds`, in ascending order of `round_count`.
///
/// They follow 1/8, 1/4, 1/2 and all of the rounds, rounded up, and spend 20%, 20%, 20% and 40% of
/// alpha. Analyses that coincide are merged. By Bonferroni's inequality, the total error rate is at
/// most alpha for any test.
pub fn compute_analysis_schedule(max_rounds: u32) -> Vec<Analysis> {
    let planned = [(8, 20), (4, 20), (2, 20), (1, 40)]
        .map(|(divisor, percent)| (max_rounds.div_ceil(divisor), percent));
    let mut schedule = Vec::new();
    for coinciding in planned.chunk_by(|a, b| a.0 == b.0) {
        let percent: u32 = coinciding.iter().map(|(_, percent)| percent).sum();
        schedule.push(Analysis {
            round_count: coinciding[0].0,
            alpha_fraction: f64::from(percent) / 100.0,
        });
    }
    schedule
}

/// The number of consecutive failures that confirms a regression on a case that passed all of its
/// `baseline_attempts`. Returns `None` below [`MIN_CONFIRMATION_BASELINE_ATTEMPTS`].
///
/// A case with pass probability p passes m attempts and then fails c with probability pᵐ(1 − p)ᶜ,
/// which is maximal at p = m / (m + c). The result is the least c for which `case_count` times that
/// maximum is at most `alpha`.
pub fn compute_confirmation_attempts(
    case_count: u64,
    baseline_attempts: u32,
    alpha: f64,
) -> Option<u32> {
    if baseline_attempts < MIN_CONFIRMATION_BASELINE_ATTEMPTS {
        return None;
    }
    let m = f64::from(baseline_attempts);
    let attempt_count = search_exponential(1, u32::MAX.into(), |attempt_count| {
        let c = attempt_count as f64;
        case_count as f64 * (m / (m + c)).powf(m) * (c / (m + c)).powf(c) <= alpha
    })?;
    u32::try_from(attempt_count).ok()
}
