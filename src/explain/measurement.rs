//! What a rule measured, as text and as a plot.

use super::number_format::NumberFormat;
use crate::decision::{CaseCounts, Interval, Reason, Requirement, RuleKind, SliceResult};
use crate::policy::{Inference, State};
use crate::report::{Outcome, Plot};
use crate::text::{format_count, format_integer};

pub(super) fn build_outcome(requirement: &Requirement, result: SliceResult) -> Outcome {
    if result.counts.observed == 0 {
        return Outcome {
            measured: describe_no_observations(requirement, &result),
            unadjusted_text: None,
            plot: None,
            result,
        };
    }
    let plot = build_plot(requirement, &result);
    let limits: Vec<f64> = [plot.floor, plot.ceiling].into_iter().flatten().collect();
    let mut measured = describe_figures(requirement, &result, plot.interval, &limits);
    if requirement.as_judged {
        measured += ", as judged";
    }
    if result.reasons.contains(&Reason::HolmWithheldFail) {
        measured += "; would fail alone, but not after Holm's correction for multiple tests";
    }
    // The allowance on a comparison covers false alarms too.
    let judge_errors = if requirement.kind.is_comparison() {
        "errors"
    } else {
        "misses"
    };
    let format = NumberFormat::from_requirement(requirement);
    let unadjusted_bounds = plot
        .unadjusted
        .and_then(|interval| format.format_bounds(interval, &limits));
    Outcome {
        measured,
        unadjusted_text: unadjusted_bounds
            .map(|bounds| format!("{bounds} without allowing for the judge's {judge_errors}")),
        plot: requirement.kind.has_interval().then_some(plot),
        result,
    }
}

/// A failure rate is decided as a floor on the pass rate, and shown as the policy states it.
fn build_plot(requirement: &Requirement, result: &SliceResult) -> Plot {
    let mut limits = Interval {
        estimate: None,
        lower: requirement.floor.map(|threshold| threshold.value),
        upper: requirement.ceiling.map(|threshold| threshold.value),
    };
    let mut interval = result.interval;
    let mut unadjusted = result.unadjusted_interval;
    if requirement.kind == RuleKind::FailureRate {
        limits = limits.to_mirrored();
        interval = interval.to_mirrored();
        unadjusted = unadjusted.map(Interval::to_mirrored);
    }
    Plot {
        interval,
        unadjusted,
        floor: limits.lower,
        ceiling: limits.upper,
    }
}

fn describe_no_observations(requirement: &Requirement, result: &SliceResult) -> String {
    let counts = &result.counts;
    if result.reasons.contains(&Reason::BaselineMissing) {
        "no baseline to compare with".to_owned()
    } else if !requirement.measurement_changes.is_empty() && counts.cases + counts.removed == 0 {
        "not comparable with the baseline".to_owned()
    } else if counts.cases > 0 {
        let noun = if requirement.kind.is_comparison() {
            "pair"
        } else {
            "case"
        };
        format!("nothing to read in {}", format_count(counts.cases, noun))
    } else if counts.removed > 0 {
        format!("all {} removed", format_count(counts.removed, "case"))
    } else {
        "no cases".to_owned()
    }
}

fn describe_figures(
    requirement: &Requirement,
    result: &SliceResult,
    interval: Interval,
    limits: &[f64],
) -> String {
    let format = NumberFormat::from_requirement(requirement);
    let estimate = interval.estimate.unwrap_or_default();
    match requirement.kind {
        RuleKind::Failures => describe_count(result, "failed"),
        RuleKind::Passes => describe_count(result, "true"),
        RuleKind::Regressions => describe_count(result, "regressed"),
        RuleKind::Total => format!(
            "{} over {}",
            format.format_limit(estimate),
            describe_sample(&result.counts, "case")
        ),
        RuleKind::NoSignificantDrop => describe_drop_test(result),
        RuleKind::Superiority | RuleKind::NonInferiority | RuleKind::Equivalence => {
            let comparison = Comparison {
                baseline: result.baseline_estimate,
                candidate: result.candidate_estimate,
                is_median: requirement.quantile.is_some(),
                interval,
            };
            let sample = describe_rounds_sample(requirement, result, "pair");
            format!("{} on {sample}", comparison.format_change(format, limits))
        }
        RuleKind::Rate | RuleKind::FailureRate | RuleKind::Mean | RuleKind::Quantile => {
            let sample = describe_rounds_sample(requirement, result, "case");
            format!("{} on {sample}", format.format_interval(interval, limits))
        }
    }
}

fn describe_count(result: &SliceResult, predicate: &str) -> String {
    let count = result.interval.estimate.unwrap_or_default() as u64;
    // An unconfirmed regression is counted as missing.
    let unconfirmed_count = result.case_lists.unconfirmed.total;
    let mut text = format!(
        "{} of {} {predicate}{}",
        format_integer(count),
        format_integer(result.counts.cases),
        format_missing_suffix(result.counts.missing.saturating_sub(unconfirmed_count))
    );
    if unconfirmed_count > 0 {
        text += &format!(", {} unconfirmed", format_integer(unconfirmed_count));
    }
    if let Some(attempt_count) = result.confirmation_attempts
        && count + unconfirmed_count > 0
    {
        let failures = format_count(attempt_count.into(), "failure");
        let predicate = if count == 0 {
            "confirmation takes"
        } else {
            "confirmed by"
        };
        text += &format!("; {predicate} {failures} in a row");
    }
    text
}

fn describe_drop_test(result: &SliceResult) -> String {
    let mut text = match (result.baseline_estimate, result.candidate_estimate) {
        (Some(baseline), Some(candidate)) => format_rate_change(baseline, candidate) + " on ",
        _ => String::new(),
    };
    text += &describe_sample(&result.counts, "pair");
    let Some(test) = result.drop_test else {
        return text;
    };
    text += &format!(", {}", format_p_value(test.p_value));
    if result.evidence_state != State::Fail {
        match test.detectable_drop {
            Some(drop) => {
                // The tolerance keeps a whole number of points from rounding up.
                let points = format_count((drop * 100.0 - 1e-9).ceil() as u64, "point");
                text += &format!("; detects a change of {points} 80% of the time");
            }
            None => text += "; too few attempts to detect any drop",
        }
    }
    text
}

/// Formats `88.9% → 26.3%`.
pub(super) fn format_rate_change(baseline: f64, candidate: f64) -> String {
    let format = NumberFormat::PROPORTION;
    format!(
        "{} → {}",
        format.format_value(baseline),
        format.format_value(candidate)
    )
}

pub(super) fn format_p_value(p_value: f64) -> String {
    if p_value < 0.001 {
        "p < 0.001".to_owned()
    } else {
        format!("p = {p_value:.3}")
    }
}

/// Formats `400 cases in 10 clusters, 3 missing`.
pub(super) fn describe_sample(counts: &CaseCounts, noun: &str) -> String {
    describe_units(counts, noun) + &format_missing_suffix(counts.missing)
}

/// Formats `these 40 cases × 4 rounds, 3 missing`. "These" marks suite inference.
fn describe_rounds_sample(requirement: &Requirement, result: &SliceResult, noun: &str) -> String {
    let mut text = describe_units(&result.counts, noun);
    if requirement.inference == Inference::Suite {
        let determiner = if result.counts.cases == 1 {
            "this"
        } else {
            "these"
        };
        text = format!("{determiner} {text}");
    }
    if let Some(round_count) = result.rounds {
        text += &format!(" × {}", format_count(round_count.into(), "round"));
    }
    text + &format_missing_suffix(result.counts.missing)
}

fn describe_units(counts: &CaseCounts, noun: &str) -> String {
    let cases = format_count(counts.cases, noun);
    match counts.clusters.filter(|&count| count != counts.cases) {
        Some(cluster_count) => format!("{cases} in {}", format_count(cluster_count, "cluster")),
        None => cases,
    }
}

pub(super) fn format_missing_suffix(missing_count: u64) -> String {
    match missing_count {
        0 => String::new(),
        _ => format!(", {} missing", format_integer(missing_count)),
    }
}

/// The means of two runs, and the interval of their difference.
pub(super) struct Comparison {
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    /// Whether `interval` is for the median difference.
    pub is_median: bool,
    pub interval: Interval,
}

impl Comparison {
    /// Formats `91.0% → 92.0%, +1.0 points (−2.4 to +4.4)`.
    pub(super) fn format_change(&self, format: NumberFormat, limits: &[f64]) -> String {
        let difference = format.format_interval(self.interval, limits);
        let (Some(baseline), Some(candidate)) = (self.baseline, self.candidate) else {
            return difference;
        };
        let mean_format = NumberFormat {
            is_difference: false,
            ..format
        };
        let baseline = mean_format.format_value(baseline);
        let candidate = mean_format.format_value(candidate);
        if self.is_median {
            format!("mean {baseline} → {candidate}, median change {difference}")
        } else {
            format!("{baseline} → {candidate}, {difference}")
        }
    }
}
