//! Retries: filling missing verdicts, and confirming regressions.

use super::{CEILING_RULE, Project, RESULTS, RETRY_COMMAND};

const CONFIRM_RULE: &str = "{id: nothing-broke, metric: correct, max_regressions: 0, confirm: true, \
                            direction: min}";
const COUNT_RULE: &str = "{id: none-fail, metric: correct, max_failures: 0}";
const ERROR_IN_FIRST_CALL: &str =
    "set_verdict() { if [ $call = 1 ] && [ $case = 7 ]; then verdict= error=timeout; fi; }\n";
const PERMANENT_ERROR: &str =
    "set_verdict() { if [ $case = 7 ]; then verdict= error=timeout; fi; }\n";

#[test]
fn retry_fills_a_target_error() {
    let project = Project::new(COUNT_RULE, RETRY_COMMAND);
    project.set_behavior(&format!(
        "{ERROR_IN_FIRST_CALL}\
         if [ $kind = retry ]; then cp \"$OLOPROOF_CASES\" \"$OLOPROOF_PREVIOUS_DIR\"/* state; fi"
    ));
    project.run_evaluation(&[]).assert_exit_code(0);
    assert_eq!(project.list_calls(), ["round 1", "retry 1"]);
    assert_eq!(project.0.read_file("state/cases.json"), r#"[{"id":"c7"}]"#);
    assert!(project.0.read_file("state/results.csv").contains("c40,"));
    project.gate_results(&[RESULTS]).assert_exit_code(0);
}

#[test]
fn retries_of_a_permanent_error_are_bounded() {
    let project = Project::new(COUNT_RULE, RETRY_COMMAND);
    project.set_behavior(PERMANENT_ERROR);
    project.run_evaluation(&[]).assert_exit_code(3);
    assert_eq!(
        project.list_calls(),
        ["round 1", "retry 1", "retry 1", "retry 1"]
    );

    // After the outage, running again fills the verdict and draws no round.
    project
        .set_behavior("")
        .run_evaluation(&[])
        .assert_exit_code(0);
    assert_eq!(project.list_calls(), ["retry 1"]);
}

#[test]
fn case_that_the_retry_command_omits_is_retried_with_the_command() {
    let project = Project::new(COUNT_RULE, RETRY_COMMAND);
    project.set_behavior(&format!("{ERROR_IN_FIRST_CALL}[ $kind = round ] || cases="));
    project.run_evaluation(&[]).assert_exit_code(0);
    assert_eq!(project.list_calls(), ["round 1", "retry 1", "round 1"]);
}

#[test]
fn without_a_retry_command_only_a_rerun_fills_errors() {
    let project = Project::new(COUNT_RULE, "");
    project.set_behavior(ERROR_IN_FIRST_CALL);
    project.run_evaluation(&[]).assert_exit_code(3);
    assert_eq!(project.list_calls(), ["round 1"]);
    project.run_evaluation(&[]).assert_exit_code(0);
    assert_eq!(project.list_calls(), ["round 1", "round 1"]);
}

#[test]
fn all_rounds_fills_the_errors_of_a_baseline() {
    let project = Project::new(&format!("{CEILING_RULE}, {CONFIRM_RULE}"), RETRY_COMMAND);
    project.set_behavior(ERROR_IN_FIRST_CALL);
    project.run_evaluation(&["--all-rounds"]);
    assert_eq!(project.list_calls().last().unwrap(), "retry 1");
}

/// With 40 cases and 8 baseline attempts, 40 (8/12)^8 (4/12)^4 = 0.019 is the first value under
/// 0.025, so 4 failures in a row confirm a regression.
#[test]
fn broken_case_is_confirmed_with_the_fewest_attempts() {
    let project = Project::new(CONFIRM_RULE, RETRY_COMMAND);
    project
        .make_baseline()
        .set_behavior("set_verdict() { [ $case != 7 ] || verdict=false; }");
    project
        .run_evaluation(&["--baseline", "baseline"])
        .assert_exit_code(1);
    assert_eq!(project.list_calls(), ["round 1", "retry 1", "retry 2"]);
}

#[test]
fn one_pass_clears_a_flaky_case() {
    let project = Project::new(CONFIRM_RULE, RETRY_COMMAND);
    project
        .make_baseline()
        .set_behavior("set_verdict() { [ $call$case != 17 ] || verdict=false; }");
    project
        .run_evaluation(&["--baseline", "baseline"])
        .assert_exit_code(0);
    assert_eq!(project.list_calls(), ["round 1", "retry 1"]);
}

#[test]
fn case_that_is_absent_from_the_first_round_does_not_count_as_removed() {
    let project = Project::new(COUNT_RULE, RETRY_COMMAND);
    project
        .make_baseline()
        .set_behavior("[ $call != 1 ] || cases=$(seq 39)");
    project
        .run_evaluation(&["--baseline", "baseline"])
        .assert_exit_code(0);
    assert_eq!(project.list_calls(), ["round 1", "round 1", "retry 1"]);
}
