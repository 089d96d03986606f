//! A value whose meaning is unknown is refused.

use super::fixture::run_fixture;

/// Scores of 40 to 59 pass `pass_min: 0.8`.
#[test]
fn derived_verdict_needs_score_range() {
    run_fixture("pass-mark-on-percent", &["gate", "r.csv"])
        .assert_exit_code(2)
        .assert_output_contains("error[from_without_range]");
}

/// `pii_leaked` is true on every case and passes max_failures: 0.
#[test]
fn negative_metric_name_needs_polarity() {
    run_fixture("negative-metric-name", &["gate", "r.csv"])
        .assert_exit_code(2)
        .assert_output_contains("error[unknown_polarity]");
}

/// An unexpanded variable counts as an approval.
#[test]
fn placeholder_approver_is_refused() {
    run_fixture(
        "approver-placeholder",
        &["gate", "r.csv", "--approved-by", "$(APPROVER)"],
    )
    .assert_exit_code(2)
    .assert_output_contains("error[invalid_approver]");
}
