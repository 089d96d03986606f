//! Analysis schedules, confirmed regressions, the drop test and judged differences.

use oloproof_gate::stats::{
    JudgeAdjustment, OneSidedTest, Recall, Sample, SampleBuilder, Stratum, YoudenIndex,
    compute_analysis_schedule, compute_confirmation_attempts, compute_drop_p_value,
    estimate_detectable_drop,
};
use serde_json::Value;

use super::{ALPHA, load_vectors, parse_numbers};

fn parse_strata(rows: &Value) -> Vec<Stratum> {
    let rows: Vec<[u32; 5]> = serde_json::from_value(rows.clone()).unwrap();
    rows.into_iter().map(build_stratum).collect()
}

fn build_stratum(counts: [u32; 5]) -> Stratum {
    Stratum {
        candidate_attempts: counts[0],
        candidate_passes: counts[1],
        baseline_attempts: counts[2],
        baseline_passes: counts[3],
        case_count: counts[4].into(),
    }
}

/// A sample whose upper bound corresponds to the lower bound on `differences`.
fn build_loss_sample(differences: &[f64], counts: &[f64]) -> Sample {
    let mut builder = SampleBuilder::default();
    for (difference, &count) in differences.iter().zip(counts) {
        builder.add_units((1.0 - difference) / 2.0, 1.0, count);
    }
    builder.build_sample()
}

/// `labels` is true positives, false negatives, false positives and true negatives.
fn build_difference_adjustment(labels: &[f64]) -> JudgeAdjustment {
    JudgeAdjustment::Difference(YoudenIndex {
        recall_on_false: Recall {
            true_positives: labels[0],
            false_negatives: labels[1],
        },
        recall_on_true: Recall {
            true_positives: labels[3],
            false_negatives: labels[2],
        },
    })
}

#[test]
fn schedule_merges_coinciding_analyses() {
    let expected: [(u32, &[(u32, f64)]); 5] = [
        (1, &[(1, 1.0)]),
        (2, &[(1, 0.6), (2, 0.4)]),
        (3, &[(1, 0.4), (2, 0.2), (3, 0.4)]),
        (8, &[(1, 0.2), (2, 0.2), (4, 0.2), (8, 0.4)]),
        (30, &[(4, 0.2), (8, 0.2), (15, 0.2), (30, 0.4)]),
    ];
    for (max_rounds, analyses) in expected {
        let actual: Vec<(u32, f64)> = compute_analysis_schedule(max_rounds)
            .iter()
            .map(|analysis| (analysis.round_count, analysis.alpha_fraction))
            .collect();
        assert_eq!(actual, analyses);
    }
}

#[test]
fn confirmation_attempts_match_reference() {
    for row in load_vectors("confirmation_attempts") {
        let [case_count, baseline_attempts] =
            ["cases", "baseline_attempts"].map(|key| row[key].as_u64().unwrap());
        let attempts = compute_confirmation_attempts(case_count, baseline_attempts as u32, ALPHA);
        assert_eq!(attempts.map(u64::from), row["attempts"].as_u64(), "{row}");
    }
    assert_eq!(compute_confirmation_attempts(40, 2, ALPHA), None);
}

#[test]
fn drop_p_value_matches_reference() {
    for row in load_vectors("drop_p_value") {
        let actual = compute_drop_p_value(&parse_strata(&row["strata"]));
        let expected = row["p_value"].as_f64().unwrap();
        assert!(
            (actual / expected - 1.0).abs() < 1e-8,
            "expected {expected}, got {actual}"
        );
    }
}

/// P(at most the observed passes), by enumerating every subset of each case's attempts.
fn enumerate_drop_p_value(strata: &[Stratum]) -> f64 {
    let (mut distribution, mut observed) = (vec![1.0], 0);
    for stratum in strata {
        let pass_mask = (1_u32 << (stratum.candidate_passes + stratum.baseline_passes)) - 1;
        let subsets: Vec<u32> = (0..1 << (stratum.candidate_attempts + stratum.baseline_attempts))
            .filter(|subset: &u32| subset.count_ones() == stratum.candidate_attempts)
            .collect();
        for _ in 0..stratum.case_count {
            let mut next = vec![0.0; distribution.len() + stratum.candidate_attempts as usize];
            for subset in &subsets {
                for (sum, probability) in distribution.iter().enumerate() {
                    next[sum + (subset & pass_mask).count_ones() as usize] +=
                        probability / subsets.len() as f64;
                }
            }
            distribution = next;
            observed += stratum.candidate_passes as usize;
        }
    }
    distribution[..=observed].iter().sum()
}

#[test]
fn drop_p_value_matches_permutation_test() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let mut strata = Vec::new();
        for _ in 0..rng.usize(..6) {
            let (attempts, baseline_attempts) = (rng.u32(..5), rng.u32(..5));
            let (passes, baseline_passes) = (rng.u32(..=attempts), rng.u32(..=baseline_attempts));
            strata.push(build_stratum([
                attempts,
                passes,
                baseline_attempts,
                baseline_passes,
                rng.u32(..5),
            ]));
        }
        let (actual, expected) = (
            compute_drop_p_value(&strata),
            enumerate_drop_p_value(&strata),
        );
        assert!(
            (actual / expected - 1.0).abs() < 1e-9,
            "expected {expected}, got {actual} for {strata:?}"
        );
    }
}

#[test]
fn detectable_drop_is_close_to_simulated_drop() {
    for row in load_vectors("detectable_drop") {
        let strata = parse_strata(&row["strata"]);
        let actual = estimate_detectable_drop(&strata, row["alpha"].as_f64().unwrap()).unwrap();
        let expected = row["drop"].as_f64().unwrap();
        assert!(
            (0.95..1.25).contains(&(actual / expected)),
            "expected {expected}, got {actual}"
        );
    }
}

/// Five regressions with one attempt in each run have the p-value 1/32, and six have 1/64.
#[test]
fn no_drop_is_detectable_on_too_few_cases() {
    assert_eq!(
        estimate_detectable_drop(&[build_stratum([1, 1, 1, 1, 5])], ALPHA),
        None
    );
    assert!(estimate_detectable_drop(&[build_stratum([1, 1, 1, 1, 6])], ALPHA).is_some());
    assert_eq!(
        estimate_detectable_drop(&[build_stratum([3, 0, 3, 0, 50])], ALPHA),
        None
    );
    assert_eq!(estimate_detectable_drop(&[], ALPHA), None);
}

#[test]
fn judged_difference_bound_matches_reference() {
    for row in load_vectors("judged_difference") {
        let sample = build_loss_sample(
            &parse_numbers(&row["values"]),
            &parse_numbers(&row["counts"]),
        );
        let adjustment = build_difference_adjustment(&parse_numbers(&row["labels"]));
        let actual = 1.0 - 2.0 * adjustment.find_upper_bound(&sample, ALPHA);
        let expected = row["lower"].as_f64().unwrap();
        assert!((actual - expected).abs() < 1e-5, "got {actual} for {row}");
    }
}

#[test]
fn judged_improvement_is_not_enlarged() {
    let sample = build_loss_sample(&[-1.0, 0.0, 1.0], &[10.0, 790.0, 200.0]);
    let unadjusted = sample.find_upper_bound(ALPHA);
    let adjusted =
        build_difference_adjustment(&[14.0, 6.0, 4.0, 36.0]).find_upper_bound(&sample, ALPHA);
    assert!(
        (unadjusted..unadjusted + 1e-4).contains(&adjusted),
        "{unadjusted} became {adjusted}"
    );
}

#[test]
fn difference_is_unbounded_without_labels_of_both_classes() {
    let sample = build_loss_sample(&[0.0], &[1000.0]);
    for labels in [
        [0.0, 0.0, 0.0, 50.0],
        [0.0, 9.0, 0.0, 50.0],
        [20.0, 0.0, 3.0, 0.0],
    ] {
        assert_eq!(
            build_difference_adjustment(&labels).find_upper_bound(&sample, ALPHA),
            1.0
        );
    }
}

#[test]
fn judged_difference_sizes_are_sufficient_and_minimal() {
    let sample = build_loss_sample(&[-1.0, 0.0, 1.0], &[30.0, 940.0, 30.0]);
    let adjustment = build_difference_adjustment(&[17.0, 3.0, 1.0, 39.0]);
    // A margin of 0.021 on differences in [-1, 1].
    let test = OneSidedTest {
        limit: 0.5105,
        alpha: ALPHA,
        adjustment,
    };
    let case_count = test.find_unit_count(&sample).unwrap() as f64;
    assert!(test.is_significant(&sample.to_scaled((case_count + 2.0) / 1000.0)));
    assert!(!test.is_significant(&sample.to_scaled((case_count - 3.0) / 1000.0)));

    let label_count = 60.0 + test.find_extra_label_count(&sample).unwrap() as f64;
    for (label_count, is_sufficient) in [(label_count + 2.0, true), (label_count - 3.0, false)] {
        let adjustment = adjustment.to_scaled(label_count / 60.0);
        assert_eq!(
            OneSidedTest { adjustment, ..test }.is_significant(&sample),
            is_sufficient
        );
    }
}
