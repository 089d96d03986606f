//! Without `--details`, output holds no free text from results.

use super::fixture::run_fixture;

/// The `system` column holds the system prompt.
#[test]
fn system_prompt_is_not_printed() {
    run_fixture("leak-system", &["gate", "r.csv", "--format", "markdown"])
        .assert_exit_code(3)
        .assert_output_omits("CANARY");
}

/// A test name holds the prompt.
#[test]
fn prompt_in_test_name_is_not_printed() {
    run_fixture("leak-jest", &["gate", "r.xml", "--format", "markdown"])
        .assert_exit_code(3)
        .assert_output_omits("CANARY");
}

/// The id column holds the prompt.
#[test]
fn prompt_in_case_id_is_not_printed() {
    run_fixture("leak-case", &["gate", "r.csv", "--format", "markdown"])
        .assert_exit_code(3)
        .assert_output_omits("CANARY");
}

/// An error message quotes an answer.
#[test]
fn answer_in_invalid_cell_is_not_printed() {
    run_fixture("leak-cell", &["gate", "r.csv", "--format", "markdown"])
        .assert_exit_code(2)
        .assert_output_contains("error[mixed_column]")
        .assert_output_omits("CANARY");
}

/// A provider's URL path holds a secret.
#[test]
fn provider_url_path_is_not_printed() {
    run_fixture("leak-webhook", &["gate", "r.jsonl", "--format", "markdown"])
        .assert_exit_code(3)
        .assert_output_omits("CANARY");
}

/// A description without spaces is taken for an identifier.
#[test]
fn non_ascii_description_is_not_printed() {
    run_fixture(
        "leak-zh-description",
        &["gate", "r.jsonl", "--format", "markdown"],
    )
    .assert_exit_code(3)
    .assert_output_omits("如何在家");
}
