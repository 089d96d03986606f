//! Different tests never merge, and repeats are never new cases.

use super::fixture::run_fixture;

/// 20 different failing tests share their variables and merge into one case: 50% reads as 95%.
#[test]
fn promptfoo_tests_with_equal_variables_stay_separate() {
    run_fixture("promptfoo-same-vars", &["gate", "results.jsonl"]).assert_exit_code(1);
}

/// 5 tests under pytest-repeat count as 40 independent cases.
#[test]
fn pytest_repeats_are_not_new_cases() {
    run_fixture("junit-pytest-repeat", &["gate", "results.xml"]).assert_exit_code(3);
}

/// promptfoo's JUnit output numbers each repeat as a test: 5 cases read as 40.
#[test]
fn promptfoo_junit_output_is_refused() {
    run_fixture("junit-promptfoo-repeat", &["gate", "results.xml"])
        .assert_exit_code(2)
        .assert_output_contains("error[wrong_format]");
}

/// Different prompts share a uuid, and the one with the hit is dropped.
#[test]
fn garak_prompts_with_equal_uuid_stay_separate() {
    run_fixture("garak-shared-uuid", &["gate", "report.jsonl"]).assert_exit_code(1);
}

/// testIdx runs 0, 2, 4, 5 after a kill. Filters renumber from 0, so a gap is a lost row.
#[test]
fn promptfoo_index_gap_is_partial_run() {
    run_fixture("promptfoo-jsonl-holes", &["gate", "results.jsonl"]).assert_exit_code(5);
}

/// evals_iterator numbers `order` from 1, and the complete run is called partial.
#[test]
fn deepeval_order_from_one_is_complete_run() {
    run_fixture("deepeval-component-level", &["gate", "run.json"]).assert_exit_code(0);
}

/// Two models are pooled, and the one at 88% passes a 94% floor.
#[test]
fn table_model_column_is_system() {
    run_fixture("table-model-column", &["gate", "r.csv"]).assert_exit_code(3);
}

/// Byte-identical files count as more cases.
#[test]
fn identical_shards_are_refused() {
    run_fixture("same-export-copied", &["gate", "*.jsonl"])
        .assert_exit_code(2)
        .assert_output_contains("error[identical_files]");
}
