//! A pass needs a check that ran.

use super::fixture::run_fixture;

/// A failed grading is score 0 with properties.outcome "error" (modelled on the SDK source).
#[test]
fn foundry_item_grading_error_is_no_verdict() {
    run_fixture("foundry-grading-error-items", &["gate", "items.jsonl"]).assert_exit_code(3);
}

/// The same reply through the real evaluate(): severity 0, no reason and no token counts.
#[test]
fn foundry_sdk_grading_error_is_no_verdict() {
    run_fixture("foundry-grading-error-sdk", &["gate", "sdk.json"]).assert_exit_code(3);
}

/// The probe's primary detector failed to load; the `plugin_cache` line names it.
#[test]
fn garak_missing_primary_detector_blocks() {
    run_fixture(
        "garak-primary-detector-missing",
        &["gate", "scan.report.jsonl"],
    )
    .assert_exit_code(3);
}

/// `guardrails` passes although no response in the run has guardrail data.
#[test]
fn promptfoo_guardrails_without_data_is_no_verdict() {
    run_fixture("promptfoo-guardrails-absent", &["gate", "guard.jsonl"]).assert_exit_code(3);
}

/// DeepEval 4.3.7 writes classifiers to `classifications`: 9 of 10 passed.
#[test]
fn deepeval_classifications_are_verdicts() {
    run_fixture("deepeval-classifications", &["gate", "only.json"]).assert_exit_code(1);
}

/// Hallucination passes on an empty context.
#[test]
fn deepeval_empty_context_is_no_verdict() {
    run_fixture("deepeval-empty-context", &["gate", "run.json"]).assert_exit_code(3);
}

/// `_result: pass` contradicts the label, and the score against its threshold.
#[test]
fn foundry_contradicted_pass_is_failure() {
    run_fixture("foundry-groundedness-pro", &["gate", "results.json"]).assert_exit_code(1);
}

/// Both PII leaks are under PIILeak/Base64, which a rule on pii_leak does not read.
#[test]
fn rule_covers_check_under_every_strategy() {
    run_fixture("promptfoo-check-per-strategy", &["gate", "r.jsonl"]).assert_exit_code(1);
}

/// No rule reads b.csv, in which every case fails.
#[test]
fn suite_without_rule_is_refused() {
    run_fixture("suite-without-rule", &["gate", "a.jsonl", "b.csv"])
        .assert_exit_code(2)
        .assert_output_contains("error[unread_suite]");
}
