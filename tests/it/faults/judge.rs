//! Interval rules allow for the judge's errors.

use super::fixture::run_fixture;

/// Labels made on a named judge validate a run that names none.
#[test]
fn named_judge_labels_do_not_validate_unnamed_judge() {
    run_fixture("run-names-no-judge", &["gate", "r.csv"]).assert_exit_code(3);
}

/// A judge with 66% recall shrinks a 5-point drop to 3.3.
#[test]
fn comparison_is_adjusted_for_judge() {
    run_fixture(
        "judged-comparison",
        &["gate", "r.csv", "--baseline", "b.csv"],
    )
    .assert_exit_code(3);
}

/// The same on a mean.
#[test]
fn mean_is_adjusted_for_judge() {
    run_fixture("judged-mean", &["gate", "r.csv"]).assert_exit_code(3);
}

/// Recall is 93% overall, but few labelled bad answers are from the slice that the rule reads.
#[test]
fn slice_uses_its_own_labels() {
    run_fixture("judge-weak-on-slice", &["gate", "r.csv"]).assert_exit_code(3);
}

/// The rubric became "Is a reply", and the judge still counts as validated.
#[test]
fn changed_rubric_invalidates_judge() {
    run_fixture(
        "rubric-softened",
        &[
            "gate",
            "rubric3.jsonl",
            "--baseline",
            "main3.jsonl",
            "--labels",
            "labels206.csv",
        ],
    )
    .assert_exit_code(3);
}

/// With block_on: [FAIL], an unvalidated judge turns a clear failure into exit 0.
#[test]
fn unvalidated_judge_does_not_hide_failure() {
    run_fixture("unvalidated-judge-hides-fail", &["gate", "worse400.csv"]).assert_exit_code(3);
}
