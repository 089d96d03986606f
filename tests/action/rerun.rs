//! The script of the re-run action, against the mock.

use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::commands::PROJECT_DIRECTORY;
use crate::fixtures::{HEAD_COMMIT, RUN_ID, build_pull_request_event, start_github};
use crate::mock::{MockGitHub, REPOSITORY, TOKEN, build_pull_request, make_commit_id};
use crate::support::{CommandOutput, Sandbox};

fn start_github_after_run(conclusion: Option<&'static str>) -> MockGitHub {
    let github = start_github(&[]);
    let mut state = github.lock_state();
    state.permissions = [
        ("actions".into(), "write".into()),
        ("pull-requests".into(), "read".into()),
    ]
    .into();
    state.find_run(RUN_ID).unwrap().conclusion = conclusion;
    drop(state);
    github
}

pub(crate) fn build_review_event(
    head_commit: &str,
    action: &str,
    login: &str,
    state: &str,
) -> Value {
    let mut event = build_pull_request_event(head_commit);
    event["action"] = json!(action);
    event["review"] = json!({ "state": state, "user": { "login": login } });
    event
}

pub(crate) fn build_label_event(head_commit: &str, action: &str) -> Value {
    let mut event = build_pull_request_event(head_commit);
    event["action"] = json!(action);
    event["label"] = json!({ "name": "gate-approved" });
    event
}

fn build_approval_event() -> Value {
    build_review_event(HEAD_COMMIT, "submitted", "reviewer", "approved")
}

fn run_script(github: &MockGitHub, event: &Value) -> CommandOutput {
    let sandbox = Sandbox::new();
    sandbox.write_file("event.json", event.to_string());
    let mut script = Command::new("bash");
    script
        .arg(format!("{PROJECT_DIRECTORY}/rerun/rerun.sh"))
        .env("GITHUB_API_URL", &github.api_url)
        .env("GITHUB_EVENT_PATH", sandbox.get_path("event.json"))
        .env("RUNNER_TEMP", sandbox.get_root())
        .envs([
            ("no_proxy", "127.0.0.1"),
            ("GITHUB_REPOSITORY", REPOSITORY),
            ("GITHUB_TOKEN", TOKEN),
            ("OLOPROOF_WORKFLOW", "release-gate.yml"),
            ("OLOPROOF_JOB", "Release gate"),
            ("OLOPROOF_POLL_INTERVAL", "0.1"),
        ]);
    CommandOutput::from_command(&mut script)
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn job_is_rerun_only_if_the_event_can_change_its_result() {
    let review = |action, login, state| build_review_event(HEAD_COMMIT, action, login, state);
    for (conclusion, event, expected_count) in [
        ("failure", build_approval_event(), 1),
        ("failure", build_label_event(HEAD_COMMIT, "labeled"), 1),
        ("failure", review("dismissed", "maintainer", "dismissed"), 1),
        ("success", review("dismissed", "reviewer", "dismissed"), 1),
        (
            "success",
            review("submitted", "maintainer", "changes_requested"),
            1,
        ),
        ("success", build_label_event(HEAD_COMMIT, "unlabeled"), 1),
        ("success", build_approval_event(), 0),
        ("success", build_label_event(HEAD_COMMIT, "labeled"), 0),
        ("failure", review("submitted", "reviewer", "commented"), 0),
        ("failure", review("submitted", "visitor", "approved"), 0),
        (
            "failure",
            review("submitted", "unknown[bot]", "approved"),
            0,
        ),
    ] {
        let github = start_github_after_run(Some(conclusion));
        let output = run_script(&github, &event);
        assert_eq!(
            (output.exit_code, github.lock_state().rerun_run_ids.len()),
            (0, expected_count),
            "{event} {output:?}"
        );
    }
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn outdated_commit_is_not_rerun() {
    let github = start_github_after_run(Some("failure"));
    github.lock_state().pull_requests = vec![build_pull_request(&make_commit_id('b'))];
    assert_eq!(run_script(&github, &build_approval_event()).exit_code, 0);
    assert!(github.lock_state().rerun_run_ids.is_empty());
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn run_in_progress_is_rerun_after_it_finishes() {
    let github = start_github_after_run(None);
    thread::scope(|scope| {
        let script = scope.spawn(|| run_script(&github, &build_approval_event()));
        while github.lock_state().count_requests("GET", "/runs?") < 2 && !script.is_finished() {
            thread::sleep(Duration::from_millis(20));
        }
        assert_eq!(github.lock_state().count_requests("POST", ""), 0);
        github.lock_state().find_run(RUN_ID).unwrap().conclusion = Some("failure");
        assert_eq!(script.join().unwrap().exit_code, 0);
    });
    assert_eq!(github.lock_state().rerun_run_ids, [RUN_ID]);
}

#[test]
#[ignore = "needs bash, curl and jq"]
fn wrong_job_name_or_permission_fails_with_its_fix() {
    let github = start_github_after_run(Some("failure"));
    github.lock_state().api_versions = vec!["2022-11-28"];
    github.lock_state().make_token_read_only();
    let output = run_script(&github, &build_approval_event());
    assert!(
        output.exit_code == 1 && output.stdout.contains("actions: write"),
        "{output:?}"
    );

    github.lock_state().job_name = "Another job".to_owned();
    let output = run_script(&github, &build_approval_event());
    assert!(
        output.exit_code == 1 && output.stdout.contains("no job named 'Release gate'"),
        "{output:?}"
    );
}
