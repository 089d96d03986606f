//! An attempt that exists only because an earlier one failed is not a sample.

use super::fixture::run_fixture;

/// pytest --reruns writes failed attempts as bare test cases: 70% reads as 94%.
#[test]
fn pytest_reruns_count_first_attempt() {
    run_fixture("junit-pytest-reruns", &["gate", "results.xml"]).assert_exit_code(1);
}

/// Only failures were retried, so the mean of attempts halves the failure rate.
#[test]
fn junit_flaky_failure_counts_first_attempt() {
    run_fixture("junit-flaky-failure", &["gate", "r.xml"]).assert_exit_code(1);
}

/// A second file with only the failing cases is averaged in as repeats.
#[test]
fn rerun_file_of_failures_is_refused() {
    run_fixture(
        "promptfoo-rerun-of-failures",
        &["gate", "first.jsonl", "retry.jsonl"],
    )
    .assert_exit_code(2)
    .assert_output_contains("error[case_in_two_files]");
}
