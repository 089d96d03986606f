//! Error rates, computed exactly by enumeration.

use oloproof_gate::stats::{
    JudgeAdjustment, OneSidedTest, Sample, apply_holm_procedure, compute_rate_interval,
};
use statrs::distribution::{Binomial, Discrete, DiscreteCDF};

use super::ALPHA;
use super::intervals::build_rate_adjustment;

/// The largest number of flagged cases, out of `case_count`, that passes `ceiling`.
fn find_max_flagged_count(
    case_count: u64,
    ceiling: f64,
    adjustment: JudgeAdjustment,
) -> Option<u64> {
    (0..case_count)
        .take_while(|&flagged| {
            let sample = Sample::from_binary_counts(flagged as f64, (case_count - flagged) as f64);
            adjustment.find_upper_bound(&sample, ALPHA) <= ceiling
        })
        .last()
}

#[test]
fn false_pass_rate_at_ceiling_is_at_most_alpha() {
    let mut max_rate: f64 = 0.0;
    for ceiling in [0.005, 0.02, 0.1, 0.5] {
        for case_count in (1..400).step_by(7).chain([183, 736, 2000]) {
            if let Some(flagged) =
                find_max_flagged_count(case_count, ceiling, JudgeAdjustment::Unadjusted)
            {
                max_rate = max_rate.max(Binomial::new(ceiling, case_count).unwrap().cdf(flagged));
            }
        }
    }
    assert!((0.024..=ALPHA).contains(&max_rate), "{max_rate}");
}

/// The probability is over the run and the labels, for judges that meet the minimum recall.
#[test]
fn judged_false_pass_rate_at_ceiling_is_at_most_alpha() {
    let mut max_rate: f64 = 0.0;
    for (case_count, ceiling) in [
        (100, 0.05),
        (200, 0.02),
        (200, 0.1),
        (500, 0.02),
        (1000, 0.01),
        (60, 0.3),
    ] {
        for label_count in [6, 12, 30] {
            let mut passing_outcomes = Vec::new();
            for true_positives in 1..=label_count {
                let false_negatives = label_count - true_positives;
                let adjustment =
                    build_rate_adjustment(true_positives as f64, false_negatives as f64);
                if compute_rate_interval(true_positives, false_negatives, 0, ALPHA).0 >= 0.5
                    && let Some(flagged) = find_max_flagged_count(case_count, ceiling, adjustment)
                {
                    passing_outcomes.push((true_positives, flagged));
                }
            }
            for recall in (1..=20).map(|step| f64::from(step) / 20.0) {
                let labels = Binomial::new(recall, label_count).unwrap();
                let run = Binomial::new(ceiling * recall, case_count).unwrap();
                let rate = passing_outcomes
                    .iter()
                    .map(|&(true_positives, flagged)| labels.pmf(true_positives) * run.cdf(flagged))
                    .sum();
                max_rate = max_rate.max(rate);
            }
        }
    }
    assert!((0.01..=ALPHA).contains(&max_rate), "{max_rate}");
}

#[test]
fn holm_stops_at_first_accepted_hypothesis() {
    assert_eq!(
        apply_holm_procedure(&[0.02, 0.001, 0.012], 3, ALPHA),
        [true, true, true]
    );
    assert_eq!(
        apply_holm_procedure(&[0.014, 0.001, 0.013], 3, ALPHA),
        [false, true, false]
    );
    assert_eq!(apply_holm_procedure(&[0.01], 3, ALPHA), [false]);
}

/// The figure in docs/ceilings.md: a run of 183 cases, extended once to its reported size.
#[test]
fn second_analysis_after_adding_cases_exceeds_alpha() {
    const CEILING: f64 = 0.02;
    const CASE_COUNT: u64 = 183;
    let test = OneSidedTest::new(CEILING, ALPHA);
    let mut false_pass_rate = 0.0;
    for failure_count in 0..CASE_COUNT {
        let sample =
            Sample::from_binary_counts(failure_count as f64, (CASE_COUNT - failure_count) as f64);
        let Some(total_count) = test.find_unit_count(&sample) else {
            break;
        };
        let max_failures =
            find_max_flagged_count(total_count, CEILING, JudgeAdjustment::Unadjusted).unwrap();
        let added_cases = Binomial::new(CEILING, total_count - CASE_COUNT).unwrap();
        false_pass_rate += Binomial::new(CEILING, CASE_COUNT)
            .unwrap()
            .pmf(failure_count)
            * added_cases.cdf(max_failures - failure_count);
    }
    assert!((false_pass_rate - 0.0406).abs() < 1e-4, "{false_pass_rate}");
}
