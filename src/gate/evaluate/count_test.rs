//! Tests that need no interval, because they are about this run alone: counts and totals.

use super::float::{CompensatedSum, round_to_significant_digits};
use super::observations::{Observation, Observations};
use super::test_result::TestResult;
use crate::decision::{Interval, Reason};
use crate::policy::State;

/// Counts the cases with any attempt whose verdict is `bad_verdict`. In a paired test, only cases
/// with no such attempt in the baseline count.
pub(crate) fn run_count_test(
    observations: &Observations<'_>,
    bad_verdict: bool,
    max_count: f64,
    test: &mut TestResult,
) {
    let (mut observed_count, mut possible_count) = (0, 0);
    observations.for_each_class(
        |Observation {
             case_count,
             candidate,
             baseline,
             ..
         }| {
            let is_bad = candidate.has_verdict(bad_verdict);
            if baseline.is_some_and(|baseline| baseline.has_verdict(bad_verdict))
                || !(is_bad || candidate.missing_count > 0)
            {
                return;
            }
            possible_count += case_count;
            if is_bad && baseline.is_none_or(|baseline| baseline.missing_count == 0) {
                observed_count += case_count;
            }
        },
    );
    decide_count(observed_count, possible_count, max_count, test);
}

/// Decides a count that is at least `observed_count` and at most `possible_count`.
pub(crate) fn decide_count(
    observed_count: u64,
    possible_count: u64,
    max_count: f64,
    test: &mut TestResult,
) {
    let observed = Some(observed_count as f64);
    test.result.interval = Interval {
        estimate: observed,
        lower: observed,
        upper: Some(possible_count as f64),
    };
    compare_with_ceiling(
        max_count,
        Reason::ObservedFailuresWithinLimit,
        Reason::ObservedFailuresExceedLimit,
        test,
    );
}

/// Sums every attempt, since every attempt has a cost, and divides the sum by `round_count`.
pub(crate) fn run_total_test(
    observations: &Observations<'_>,
    max_total: f64,
    round_count: u32,
    test: &mut TestResult,
) {
    let (mut sum, mut missing_count) = (CompensatedSum::default(), 0);
    observations.for_each_class(|observation| {
        sum.add_term(observation.candidate.sum * observation.case_count as f64);
        missing_count += u64::from(observation.candidate.missing_count) * observation.case_count;
    });
    let range = if missing_count == 0 {
        Some((0.0, 0.0))
    } else {
        observations.metric.get_range()
    };
    let imputed_values = [
        Some(0.0),
        Some(range.map_or(0.0, |(low, _)| low.min(0.0))),
        range.map(|(_, high)| high),
    ];
    let [estimate, lower, upper] = imputed_values.map(|value| {
        Some(round_to_significant_digits(
            (sum.get_total() + value? * missing_count as f64) / f64::from(round_count),
        ))
    });
    test.result.interval = Interval {
        estimate,
        lower,
        upper,
    };
    compare_with_ceiling(
        max_total,
        Reason::TotalWithinLimit,
        Reason::TotalExceedsLimit,
        test,
    );
}

fn compare_with_ceiling(
    ceiling: f64,
    pass_reason: Reason,
    fail_reason: Reason,
    test: &mut TestResult,
) {
    let (state, reason) = match test.result.interval {
        Interval {
            lower: Some(lower), ..
        } if lower > ceiling => (State::Fail, fail_reason),
        Interval {
            upper: Some(upper), ..
        } if upper <= ceiling => (State::Pass, pass_reason),
        _ => (
            State::InsufficientEvidence,
            Reason::MissingCouldChangeOutcome,
        ),
    };
    test.set_evidence(state, reason);
}
