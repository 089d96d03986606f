//! Targeted retries.

use super::fixture::run_fixture;

/// The retried case passed, and must replace the target error.
#[test]
fn retry_fills_target_error() {
    run_fixture(
        "retry-fills-error",
        &[
            "gate",
            "retry-first.jsonl",
            "--retries",
            "retry-second.jsonl",
        ],
    )
    .assert_exit_code(0);
}
