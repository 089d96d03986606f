//! Bounds and sample sizes for rates.

use oloproof_gate::stats::{
    JudgeAdjustment, OneSidedTest, Recall, Sample, SampleBuilder, compute_alpha,
    compute_rate_interval,
};
use serde_json::Value;

use super::{ALPHA, assert_close, load_vectors};
use crate::gate::{decide_policy, make_verdicts};

fn build_test(row: &Value) -> OneSidedTest {
    OneSidedTest::new(row["ceiling"].as_f64().unwrap(), ALPHA)
}

pub(super) fn build_rate_adjustment(true_positives: f64, false_negatives: f64) -> JudgeAdjustment {
    JudgeAdjustment::Rate(Recall {
        true_positives,
        false_negatives,
    })
}

#[test]
fn rate_interval_matches_reference() {
    for row in load_vectors("rate") {
        let [passed, failed, missing] =
            ["passed", "failed", "missing"].map(|key| row[key].as_u64().unwrap());
        let alpha = compute_alpha(row["level"].as_f64().unwrap());
        let (lower, upper) = compute_rate_interval(passed, failed, missing, alpha);
        assert_close(lower, &row["lower"], 1.0);
        assert_close(upper, &row["upper"], 1.0);
    }
}

#[test]
fn sample_size_with_fixed_failures_matches_reference() {
    for row in load_vectors("cases_for_ceiling_with_failures_fixed") {
        let case_count =
            build_test(&row).find_size_with_failures(row["failures"].as_u64().unwrap());
        assert_eq!(case_count, row["cases"].as_u64(), "{row}");
    }
}

#[test]
fn sample_size_at_observed_rate_matches_reference() {
    for row in load_vectors("cases_for_ceiling_at_observed_rate") {
        let [failures, observed] = ["failures", "observed"].map(|key| row[key].as_f64().unwrap());
        let sample = Sample::from_binary_counts(failures, observed - failures);
        let test = build_test(&row);
        assert_eq!(
            test.find_unit_count(&sample),
            row["cases"].as_u64(),
            "{row}"
        );
        assert_eq!(
            test.find_unit_count_for_power(&sample),
            row["cases_80"].as_u64(),
            "{row}"
        );
    }
}

#[test]
fn recall_adjusted_bound_matches_reference() {
    for row in load_vectors("miss_adjusted_upper") {
        let [flagged, case_count, true_positives, false_negatives] =
            ["flagged", "cases", "caught", "missed"].map(|key| row[key].as_f64().unwrap());
        let sample = Sample::from_binary_counts(flagged, case_count - flagged);
        assert_close(sample.find_upper_bound(ALPHA), &row["unadjusted"], 1.0);
        let adjustment = build_rate_adjustment(true_positives, false_negatives);
        assert_close(
            adjustment.find_upper_bound(&sample, ALPHA),
            &row["upper"],
            1.0,
        );
    }
}

/// The flagged rate has no variance, and the lower bound of 20 out of 20 is 0.025^(1/20).
#[test]
fn adjusted_bound_of_huge_sample_is_rate_over_recall_lower_bound() {
    let sample = Sample::from_binary_counts(1e7, 9e7);
    let upper = build_rate_adjustment(20.0, 0.0).find_upper_bound(&sample, ALPHA);
    assert!(
        (upper - 0.1 / ALPHA.powf(1.0 / 20.0)).abs() < 1e-6,
        "{upper}"
    );
}

#[test]
fn rate_is_unbounded_without_true_positives() {
    let sample = Sample::from_binary_counts(0.0, 1000.0);
    assert_eq!(
        build_rate_adjustment(0.0, 5.0).find_upper_bound(&sample, ALPHA),
        1.0
    );
}

#[test]
fn adjusted_sample_size_with_repeats_is_within_two_cases_of_exact() {
    let mut builder = SampleBuilder::default();
    for (value, count) in [(0.0, 290.0), (0.5, 9.0), (1.0, 1.0)] {
        builder.add_units(value, 1.0, count);
    }
    let sample = builder.build_sample();
    let test = OneSidedTest {
        limit: 0.03,
        alpha: ALPHA,
        adjustment: build_rate_adjustment(28.0, 2.0),
    };
    let case_count = test.find_unit_count(&sample).unwrap() as f64;
    assert!(!test.is_significant(&sample.to_scaled((case_count - 2.0) / 300.0)));
    assert!(test.is_significant(&sample.to_scaled((case_count + 1.0) / 300.0)));
}

/// The gate imputes missing verdicts itself, and does not call `compute_rate_interval`.
#[test]
fn rule_interval_with_missing_verdicts_matches_reference() {
    let mut checked_count = 0;
    for row in load_vectors("rate") {
        let [passed, failed, missing] =
            ["passed", "failed", "missing"].map(|key| row[key].as_u64().unwrap() as usize);
        if passed + failed > 1000 {
            continue;
        }
        let policy = format!(
            "confidence_level: {}\nrules: [{{id: r, metric: ok, min: 0.5}}]",
            row["level"]
        );
        let report = decide_policy(&policy, &make_verdicts("ok", passed, failed, missing));
        for endpoint in ["lower", "upper"] {
            assert_close(
                report.get_rule()[endpoint].as_f64().unwrap(),
                &row[endpoint],
                1.0,
            );
        }
        checked_count += usize::from(missing > 0);
    }
    assert!(checked_count > 0);
}
