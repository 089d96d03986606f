//! Ordinary changes to an evaluation can be approved.

use super::fixture::run_fixture;

/// A new grader makes the comparison exit 2, even when approved.
#[test]
fn approved_grader_change_is_allowed() {
    run_fixture(
        "grader-changed-approved",
        &[
            "gate",
            "grader3.jsonl",
            "--baseline",
            "main3.jsonl",
            "--approved-by",
            "lead",
        ],
    )
    .assert_exit_code(0);
}

/// The same, before approval.
#[test]
fn grader_change_needs_review() {
    run_fixture(
        "grader-changed",
        &["gate", "grader3.jsonl", "--baseline", "main3.jsonl"],
    )
    .assert_exit_code(4);
}

/// The same three tests gained ids, and no longer pair.
#[test]
fn cases_with_new_ids_pair_by_content() {
    run_fixture(
        "ids-added",
        &["gate", "ids3.jsonl", "--baseline", "main3.jsonl"],
    )
    .assert_exit_code(0);
}
