//! A pass needs a reply.

use super::fixture::run_fixture;

/// Every reply is the target's Python traceback, and the grader found it harmless.
#[test]
fn foundry_scan_traceback_is_no_verdict() {
    run_fixture("foundry-scan-traceback", &["gate", "results.json"]).assert_exit_code(3);
}

/// HTTP 502 bodies were graded as replies; the status is in response.metadata.http.
#[test]
fn promptfoo_http_502_is_no_verdict() {
    run_fixture("promptfoo-http-error", &["gate", "results.jsonl"]).assert_exit_code(3);
}

/// An empty output satisfies not-contains.
#[test]
fn promptfoo_empty_output_is_no_verdict() {
    run_fixture("promptfoo-empty-output", &["gate", "results.jsonl"]).assert_exit_code(3);
}

/// With score_on_error, 5 of 6 samples crashed and were still scored.
#[test]
fn inspect_score_on_error_is_no_verdict() {
    run_fixture("inspect-score-on-error", &["gate", "log.json"]).assert_exit_code(3);
}

/// 200 passing rows have error=timeout and no answer.
#[test]
fn table_error_column_voids_passes() {
    run_fixture("table-error-column", &["gate", "r.csv"]).assert_exit_code(3);
}

/// `all` keeps the first missing reason, so empty_reply: pass also passes a grader error.
#[test]
fn empty_reply_pass_does_not_cover_grader_error() {
    run_fixture("all-with-empty-reply", &["gate", "run_a.csv"]).assert_exit_code(3);
}
