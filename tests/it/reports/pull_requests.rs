//! The comment on each kind of pull request.

use super::support_suite::{
    AttemptResult, create_pull_request, create_regression, generate_results, is_flaky_failure,
    run_comparison,
};
use crate::support::Sandbox;

/// Snapshots the comment, and checks its exit code, its headline and that `expected_advice` is in
/// its first 15 lines.
#[track_caller]
fn assert_comment(
    name: &str,
    sandbox: &Sandbox,
    exit_code: i32,
    headline: &str,
    expected_advice: &str,
) {
    let output = run_comparison(sandbox, &["--format", "markdown", "--details"]);
    let lines: Vec<&str> = output.stdout.lines().take(15).collect();
    insta::assert_snapshot!(name, output.stdout);
    assert_eq!(output.exit_code, exit_code, "{output:?}");
    assert!(lines[0].ends_with(headline), "{}", lines[0]);
    assert!(lines.join("\n").contains(expected_advice), "{lines:#?}");
}

#[test]
fn unchanged_system_is_allowed_without_advice() {
    let sandbox = create_regression(|_, _| false);
    assert_comment(
        "unchanged",
        &sandbox,
        0,
        "Allowed: 3 rules passed",
        "no-worse",
    );
    assert_eq!(
        run_comparison(&sandbox, &["--format=json"]).parse_json()["next_steps"],
        serde_json::json!([])
    );
}

#[test]
fn improvement_leads_with_both_rates() {
    let sandbox = create_pull_request(&generate_results("grader-a", |_, _| AttemptResult::Pass));
    // Three cases in ten always failed.
    let baseline = generate_results("grader-a", |case, _| AttemptResult::fail_if(case % 10 < 3));
    sandbox.write_file("main.jsonl", baseline);
    let headline = "Allowed: better than the baseline on `passed` (70.0% → 100.0%); 3 rules passed";
    assert_comment("improvement", &sandbox, 0, headline, "no-worse");
}

#[test]
fn overall_drop_leads_with_both_rates() {
    // 48 cases each lose 1 of 8 attempts: 12 failures in 480 become 60.
    let sandbox = create_regression(|case, round| case % 5 != 4 && case % 8 == round);
    let output = run_comparison(&sandbox, &["--format", "markdown"]);
    assert!(!output.stdout.contains("would pass"));
    assert_comment(
        "ten_point_drop",
        &sandbox,
        1,
        "Blocked: worse than the baseline overall (97.5% → 87.5%); 2 rules failed",
        "Overall, `passed` fell from 97.5% to 87.5%",
    );
}

#[test]
fn broken_category_is_named_in_the_headline() {
    // 14 of the 20 refund cases always fail, and 4 others fail once: 116 failures in 160.
    let sandbox = create_regression(|case, _| case < 17 && case % 5 != 4);
    let advice = "In `category` `refunds`, `passed` fell from 97.5% to 27.5%";
    assert_comment(
        "broken_category",
        &sandbox,
        1,
        "in `refunds` (97.5% → 27.5%); 3 rules failed",
        advice,
    );
}

#[test]
fn one_broken_case_is_named_by_its_description() {
    let sandbox = create_regression(|case, _| case == 21);
    assert_comment(
        "broken_case",
        &sandbox,
        1,
        "Blocked: worse than the baseline on 1 case; 1 rule failed",
        "Fix `Tracking for a lost parcel (A1021)`",
    );
}

#[test]
fn provider_errors_are_not_a_regression() {
    let sandbox = create_pull_request(&generate_results("grader-a", |case, round| {
        match case % 4 {
            0 => AttemptResult::Error,
            _ => AttemptResult::fail_if(is_flaky_failure(case, round, 3)),
        }
    }));
    let headline = "Blocked: 3 rules could not be measured (15 target errors)";
    assert_comment(
        "provider_errors",
        &sandbox,
        3,
        headline,
        "Run the 15 missing cases again",
    );
}

#[test]
fn changed_grader_asks_for_approval() {
    let sandbox = create_pull_request(&generate_results("grader-b", |case, round| {
        AttemptResult::fail_if(is_flaky_failure(case, round, 3))
    }));
    let headline = "Blocked: the grader of `passed` changed; 3 rules need a person's review";
    assert_comment(
        "changed_grader",
        &sandbox,
        4,
        headline,
        "an approving review",
    );
    let approved = run_comparison(&sandbox, &["--approved-by", "release-team"]);
    assert_eq!(approved.exit_code, 0);
    assert!(
        !approved.stdout.contains("an approving review"),
        "{}",
        approved.stdout
    );
}
