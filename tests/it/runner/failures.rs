//! Invocations that fail, time out or are killed.

use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{CEILING_RULE, Project, RESULTS, assert_failure, count_attempts};

/// In the third invocation, cases 1 and 2 fail, and the command stops after case 10.
fn format_stopping_behavior(stop_command: &str) -> String {
    format!(
        "set_verdict() {{ if [ $call = 3 ] && [ $case -le 2 ]; then verdict=false; fi; }}\n\
         after_case() {{ if [ $call = 3 ] && [ $case = 10 ]; then {stop_command}; fi; }}"
    )
}

/// Starts a process that outlives the shell unless its group is killed, and waits for it.
const HANG_COMMAND: &str = "sleep 600 & echo $! > state/pid.tmp; mv state/pid.tmp state/pid; wait";

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition was not met");
        sleep(Duration::from_millis(10));
    }
}

fn send_signal(signal: &str, process_id: &str) -> bool {
    let script = format!("kill -s {signal} {process_id}");
    let output = Command::new("sh").args(["-c", &script]).output();
    output.unwrap().status.success()
}

fn wait_for_background_exit(project: &Project) {
    let process_id = project.0.read_file("state/pid");
    let process_id = process_id.trim();
    wait_until(|| {
        // In a container without an init process, a killed orphan stays a zombie.
        let status = std::fs::read_to_string(format!("/proc/{process_id}/stat"));
        status.is_ok_and(|status| status.contains(") Z ")) || !send_signal("0", process_id)
    });
}

fn start_hanging_run(project: &Project) -> Child {
    project.set_behavior(&format_stopping_behavior(HANG_COMMAND));
    let mut command = project.build_command(&["run", "--output", "json=report.json"]);
    let child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| project.0.get_path("state/pid").exists());
    child
}

/// The two finished rounds are kept, and the four failures of the stopped invocation still count.
fn assert_resumes_with_the_failures(project: &Project) {
    project.gate_results(&[RESULTS]).assert_exit_code(5);
    project.set_behavior("");
    let report = project.run_evaluation(&[]);
    assert_eq!(project.list_calls(), ["round 2", "round 4"]);
    assert_eq!(count_attempts(&report), [316, 4, 0]);
}

#[test]
fn failed_invocation_loses_no_round_and_redraws_no_failure() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior(&format_stopping_behavior("exit 7"));
    assert_failure(&project.run_evaluation(&[]), 5, "command_failed");
    assert_resumes_with_the_failures(&project);
}

#[test]
fn incomplete_last_line_does_not_discard_the_other_attempts() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior(&format_stopping_behavior(
        "printf 'c11,1,correct,tr' >> \"$output\"; exit 7",
    ));
    assert_failure(&project.run_evaluation(&[]), 5, "command_failed");
    assert_resumes_with_the_failures(&project);
}

#[test]
fn accepting_the_exit_code_keeps_the_failed_invocation_results() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("set_verdict() { verdict=false; }; trap 'exit 100' EXIT");
    assert_failure(&project.run_evaluation(&[]), 5, "command_failed");
    assert_failure(&project.gate_results(&[RESULTS]), 2, "no_results");
    project.write_policy(CEILING_RULE, "success_exit_codes: [0, 100]");
    let report = project
        .set_behavior("trap 'exit 100' EXIT")
        .run_evaluation(&[]);
    assert_eq!(count_attempts(report.assert_exit_code(1)), [0, 40, 0]);
}

#[test]
fn timeout_kills_the_process_group() {
    let project = Project::new(CEILING_RULE, "timeout: 2s");
    project.set_behavior(HANG_COMMAND);
    assert_failure(&project.run_evaluation(&[]), 5, "command_timed_out");
    wait_for_background_exit(&project);
}

#[test]
fn sigterm_is_exit_5_and_kills_the_process_group() {
    let project = Project::new(CEILING_RULE, "");
    let mut child = start_hanging_run(&project);
    assert_failure(&project.run_evaluation(&[]), 2, "results_directory_locked");
    assert!(send_signal("TERM", &child.id().to_string()));
    assert_eq!(child.wait().unwrap().code(), Some(5));
    assert!(
        project
            .0
            .read_file("report.json")
            .contains("command_interrupted")
    );
    wait_for_background_exit(&project);
    assert_resumes_with_the_failures(&project);
}

#[test]
fn sigkill_loses_no_round_and_leaves_no_process() {
    let project = Project::new(CEILING_RULE, "");
    let mut child = start_hanging_run(&project);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_for_background_exit(&project);
    assert_resumes_with_the_failures(&project);
}

#[test]
fn successful_command_leaves_no_background_process() {
    let project = Project::new("{id: count, metric: correct, max_failures: 0}", "");
    project.set_behavior("sleep 600 & echo $! > state/pid");
    project.run_evaluation(&[]).assert_exit_code(0);
    wait_for_background_exit(&project);
}

#[test]
fn output_that_is_absent_unreadable_or_partial_is_exit_5() {
    let aborted = crate::support::get_fixture_path("promptfoo/aborted.jsonl");
    for (behavior, code) in [
        ("exit 0".to_owned(), "no_results"),
        ("cases=".to_owned(), "no_rows"),
        (
            format!("cp '{aborted}' \"$OLOPROOF_OUTPUT_DIR\"; exit 0"),
            "partial_invocation",
        ),
    ] {
        let project = Project::new(CEILING_RULE, "");
        assert_failure(
            &project.set_behavior(&behavior).run_evaluation(&[]),
            5,
            code,
        );
    }
}
