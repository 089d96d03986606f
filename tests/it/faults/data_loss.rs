//! No command replaces a file that it did not write.

use super::fixture::run_fixture;

/// `scores convert *.jsonl` destroys the second export.
#[test]
fn convert_does_not_overwrite_shard() {
    run_fixture(
        "convert-overwrites-shard",
        &["scores", "convert", "shard1.jsonl", "shard2.jsonl"],
    )
    .assert_exit_code(2)
    .assert_output_contains("error[file_exists]")
    .assert_file_unchanged("shard2.jsonl");
}

/// The guard on the labels file is skipped when the policy is invalid.
#[test]
fn report_does_not_overwrite_labels() {
    run_fixture(
        "report-overwrites-labels",
        &["gate", "r.csv", "--output", "text=labels.csv"],
    )
    .assert_exit_code(2)
    .assert_output_contains("error[unknown_metric]")
    .assert_file_unchanged("labels.csv");
}
