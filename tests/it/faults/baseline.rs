//! A comparison needs two runs of the same cases.

use super::fixture::run_fixture;

/// The baseline is also read as part of the run.
#[test]
fn glob_that_includes_baseline_is_refused() {
    run_fixture(
        "glob-includes-baseline",
        &[
            "gate",
            "results/*.jsonl",
            "--baseline",
            "results/before.jsonl",
        ],
    )
    .assert_exit_code(2)
    .assert_output_contains("error[case_in_two_files]");
}

/// One path is both sides. Equal bytes at another path are legitimate.
#[test]
fn same_path_on_both_sides_is_refused() {
    run_fixture(
        "run-is-its-baseline",
        &["gate", "results.csv", "--baseline", "results.csv"],
    )
    .assert_exit_code(2)
    .assert_output_contains("error[same_file_twice]");
}

/// Only 5 of 305 cases pair, and the comparison passes.
#[test]
fn mostly_unpaired_comparison_needs_review() {
    run_fixture(
        "few-cases-pair",
        &["gate", "new.csv", "--baseline", "old.csv"],
    )
    .assert_exit_code(4);
}
