//! Result files that tools and spreadsheets write.

use super::fixture::run_fixture;

/// promptfoo's CSV export.
#[test]
fn promptfoo_csv_is_read() {
    run_fixture(
        "promptfoo-csv",
        &["scores", "import", "output.csv", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_attempt_counts([1, 1, 0]);
}

/// promptfoo's layout before October 2024.
#[test]
fn promptfoo_version_2_is_read() {
    run_fixture(
        "promptfoo-version-2",
        &["scores", "import", "output.json", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_attempt_counts([1, 1, 0]);
}

/// promptfoo's table JSON.
#[test]
fn promptfoo_table_json_is_read() {
    run_fixture(
        "promptfoo-table-json",
        &["scores", "import", "table.json", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_attempt_counts([1, 1, 0]);
}

/// A CSV with JSON in a quoted cell is told to delete its lines.
#[test]
fn csv_with_json_cell_gets_no_destructive_advice() {
    run_fixture(
        "csv-with-json-cell",
        &["scores", "import", "output.csv", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_output_omits("delete every line");
}

/// A Ragas table has no id: 4 cases, faithfulness 0.9 with 2 missing.
#[test]
fn ragas_table_without_id_is_read() {
    run_fixture(
        "ragas-csv",
        &["scores", "import", "ragas.csv", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_output_contains("faithfulness");
}

/// lm-evaluation-harness: 3 documents, one row for each filter.
#[test]
fn lm_eval_samples_are_read() {
    run_fixture(
        "lm-eval-samples",
        &["scores", "import", "samples.jsonl", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_attempt_counts([1, 2, 0]);
}

/// MLflow's columns and data: 2 cases, mean 3.
#[test]
fn mlflow_table_is_read() {
    run_fixture(
        "mlflow-table",
        &[
            "scores",
            "import",
            "eval_results_table.json",
            "--format",
            "json",
        ],
    )
    .assert_exit_code(0);
}

/// A long table of traceId, name and value is misread as one metric (constructed from documented
/// fields).
#[test]
fn langfuse_long_table_is_read() {
    run_fixture(
        "langfuse-scores-csv",
        &["scores", "import", "scores.csv", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_attempt_counts([0, 4, 0]);
}

/// garak 0.9 starts with a config entry.
#[test]
fn garak_0_9_report_is_read() {
    run_fixture(
        "garak-0-9",
        &["scores", "import", "report.jsonl", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_attempt_counts([1, 1, 0]);
}

/// Each score is a one-item list.
#[test]
fn garak_nested_scores_are_read() {
    run_fixture(
        "garak-nested-scores",
        &["scores", "import", "report.jsonl", "--format", "json"],
    )
    .assert_exit_code(0)
    .assert_attempt_counts([1, 1, 0]);
}

/// Excel writes WAHR and FALSCH in German.
#[test]
fn german_excel_verdicts_are_read() {
    run_fixture("excel-german-verdicts", &["gate", "de2.csv"]).assert_exit_code(0);
}

/// Parquet is told to be saved as UTF-8.
#[test]
fn parquet_gets_no_encoding_advice() {
    run_fixture("parquet", &["gate", "r.parquet"])
        .assert_exit_code(2)
        .assert_output_contains("error[not_text]")
        .assert_output_omits("UTF-8");
}
