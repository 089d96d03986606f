//! `confirm: true` and `--retries`.

use serde_json::json;

use super::rounds::make_rounds;
use super::{GateReport, compare_runs, create_project, list_case_ids};

const CONFIRM: &str = "rules: [{id: r, metric: ok, max_regressions: 0, confirm: true}]";

/// Decides one round of 150 cases in which only `c0` fails, with `retries` at `c0`.
fn confirm_with_retries(retries: impl Fn(u32) -> bool, retry_count: u32) -> GateReport {
    let sandbox = create_project(CONFIRM, &make_rounds(150, 1, |case, _| case > 0));
    sandbox
        .write_file("before.csv", make_rounds(150, 8, |_, _| true))
        .write_file(
            "retries.csv",
            make_rounds(1, retry_count, |_, round| retries(round)),
        );
    sandbox.run_gate(&["--baseline", "before.csv", "--retries", "retries.csv"])
}

#[test]
fn regression_is_confirmed_by_enough_failures_and_cleared_by_one_pass() {
    let pending = confirm_with_retries(|_| false, 4);
    assert_eq!(
        pending
            .assert_reason(3, "regressions_unconfirmed")
            .get_rule()["confirmation_attempts"],
        6
    );
    assert_eq!(list_case_ids(pending.get_rule(), "unconfirmed"), ["c0"]);
    assert_eq!(
        list_case_ids(
            confirm_with_retries(|_| false, 5)
                .assert_exit_code(1)
                .get_rule(),
            "regressed"
        ),
        ["c0"]
    );
    confirm_with_retries(|round| round == 3, 4).assert_exit_code(0);
}

#[test]
fn case_that_ever_failed_in_the_baseline_is_no_regression() {
    let baseline = make_rounds(40, 30, |case, round| (case, round) != (0, 7));
    let report = compare_runs(
        CONFIRM,
        &baseline,
        &make_rounds(40, 4, |case, round| case > 1 || (case, round) == (1, 2)),
    );
    assert_eq!(
        list_case_ids(report.assert_exit_code(0).get_rule(), "flaky"),
        ["c1"]
    );
}

#[test]
fn confirmation_needs_three_baseline_attempts() {
    let candidate = make_rounds(40, 50, |case, _| case > 0);
    compare_runs(CONFIRM, &make_rounds(40, 2, |_, _| true), &candidate)
        .assert_reason(3, "too_few_baseline_attempts");
    compare_runs(CONFIRM, &make_rounds(40, 3, |_, _| true), &candidate).assert_exit_code(1);
}

/// Decides a table whose case `b` has the cells `first`, and then `retry` in `--retries`.
fn fill_from_retry(first: &str, retry: &str) -> GateReport {
    let policy =
        "metrics: {ok: {deterministic: true}}\nrules: [{id: r, metric: ok, max_failures: 0}]";
    let sandbox = create_project(
        policy,
        &format!("id,prompt,ok,answer,error\na,first,true,text,\nb,second,{first}\n"),
    );
    sandbox.write_file(
        "retries.csv",
        format!("id,prompt,ok,answer,error\nb,second,{retry}\n"),
    );
    sandbox.run_gate(&["--retries", "retries.csv"])
}

#[test]
fn retry_fills_an_attempt_with_no_answer_or_the_same_answer() {
    fill_from_retry(",,timeout", "true,new,").assert_exit_code(0);
    fill_from_retry(",,timeout", "false,new,").assert_exit_code(1);
    fill_from_retry(",same,", "true,same,").assert_exit_code(0);
}

#[test]
fn retry_never_replaces_a_verdict_or_an_ungraded_answer() {
    fill_from_retry("false,first,", "true,second,").assert_exit_code(1);
    fill_from_retry(",first,", "true,second,").assert_exit_code(3);
    fill_from_retry(",,timeout", "true,,timeout").assert_exit_code(3);
}

#[test]
fn retries_do_not_enter_an_interval() {
    let sandbox = create_project(
        "inference: suite\nrules: [{id: r, metric: ok, min: 98%}]",
        &make_rounds(40, 1, |_, _| true),
    );
    sandbox.write_file("retries.csv", make_rounds(40, 10, |_, _| true));
    let report = sandbox.run_gate(&["--retries", "retries.csv"]);
    assert_eq!(
        report.assert_exit_code(3).get_rule()["lower"],
        sandbox.run_gate(&[]).get_rule()["lower"]
    );
    assert_eq!(report.get_rule()["rounds"], json!(1));
}

#[test]
fn retries_of_unknown_cases_are_reported() {
    let sandbox = create_project(CONFIRM, &make_rounds(3, 1, |_, _| true));
    sandbox
        .write_file("before.csv", make_rounds(3, 8, |_, _| true))
        .write_file("retries.csv", make_rounds(5, 2, |_, _| true));
    let report = sandbox.run_gate(&["--baseline", "before.csv", "--retries", "retries.csv"]);
    let notices = report.assert_exit_code(0).0["notices"].to_string();
    assert!(
        notices.contains("Ignored 4 attempts in the retries"),
        "{notices}"
    );
}
