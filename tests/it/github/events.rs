//! Each event is compared with the right base, and reported on the right commit.

use serde_json::{Value, json};

use super::fixtures::{
    HEAD_COMMIT, QUEUE_COMMIT, TIP_COMMIT, build_floor_policy, build_merge_group_event,
    build_pull_request_event, build_scores,
};
use super::job::TestJob;
use super::mock::{Fault, Reply, make_commit_id};

fn build_workflow_run_event(event: &str, branch: &str, commit: &str) -> Value {
    json!({ "workflow_run": {
        "event": event,
        "head_sha": commit,
        "head_branch": branch,
        "head_repository": { "owner": { "login": "acme" } },
        "workflow_id": 5,
        "pull_requests": [],
    } })
}

/// A change that passes only because it lowers the floor.
fn create_relaxing_job() -> TestJob {
    let base_policy = build_floor_policy(0.9);
    TestJob::with_base_files(
        &[("release.yaml", &base_policy)],
        &build_floor_policy(0.5),
        &build_scores(20),
    )
}

#[test]
fn every_event_of_an_unmerged_change_compares_the_policy() {
    let pull_request = build_pull_request_event(HEAD_COMMIT);
    let queue_branch = format!("gh-readonly-queue/main/pr-7-{TIP_COMMIT}");
    for (event, fields, expected_commit, comment_count) in [
        ("pull_request", pull_request.clone(), HEAD_COMMIT, 1),
        ("pull_request_target", pull_request.clone(), HEAD_COMMIT, 1),
        ("pull_request_review", pull_request, HEAD_COMMIT, 1),
        ("merge_group", build_merge_group_event(), QUEUE_COMMIT, 0),
        (
            "workflow_run",
            build_workflow_run_event("pull_request", "feature", HEAD_COMMIT),
            HEAD_COMMIT,
            1,
        ),
        (
            "workflow_run",
            build_workflow_run_event("merge_group", &queue_branch, QUEUE_COMMIT),
            QUEUE_COMMIT,
            0,
        ),
        (
            "workflow_run",
            build_workflow_run_event("push", "feature", HEAD_COMMIT),
            HEAD_COMMIT,
            0,
        ),
    ] {
        let mut job = create_relaxing_job();
        job.set_event(event, fields)
            .run_gate(&[])
            .assert_outcome(4, &[]);
        assert_eq!(
            job.get_only_check_run()["head_sha"],
            expected_commit,
            "{event}"
        );
        assert_eq!(
            job.github.lock_state().comments.len(),
            comment_count,
            "{event}"
        );

        job.github
            .lock_state()
            .add_review("reviewer", "APPROVED", HEAD_COMMIT);
        job.run_gate(&[]).assert_outcome(0, &["`reviewer`"]);
    }
}

#[test]
fn working_branch_is_compared_even_if_a_ruleset_protects_it() {
    for is_protected in ["false", "true"] {
        let mut job = create_relaxing_job();
        job.set_variable("GITHUB_REF_PROTECTED", is_protected);
        job.set_push_event("feature", HEAD_COMMIT)
            .run_gate(&[])
            .assert_outcome(4, &[]);
        job.set_event("workflow_dispatch", json!({}))
            .run_gate(&[])
            .assert_outcome(4, &[]);
    }
}

#[test]
fn default_and_release_branches_are_not_compared() {
    for branch in ["main", "release/1"] {
        let mut job = create_relaxing_job();
        job.set_push_event(branch, &make_commit_id('3'))
            .run_gate(&["--release-branch=release/*"])
            .assert_outcome(0, &[]);
        assert_eq!(job.get_only_check_run()["head_sha"], make_commit_id('3'));
        assert_eq!(job.github.lock_state().request_log.len(), 1);
    }
    let mut job = create_relaxing_job();
    job.set_push_event("release/1/fix", HEAD_COMMIT)
        .run_gate(&["--release-branch=release/*"])
        .assert_outcome(4, &[]);
}

#[test]
fn default_branch_is_fetched_when_the_payload_lacks_it() {
    let mut job = create_relaxing_job();
    job.set_push_event("feature", HEAD_COMMIT)
        .set_event("workflow_dispatch", json!({ "repository": null }));
    job.run_gate(&[]).assert_outcome(4, &[]);
    job.github.lock_state().inject_fault(
        "GET",
        "",
        usize::MAX,
        Fault::Respond(Reply::from_error(502, "")),
    );
    job.run_gate(&[])
        .assert_error(5, "github_context", &["default branch"]);
}

#[test]
fn workflow_run_of_an_outdated_commit_exits_5() {
    let mut job = create_relaxing_job();
    job.set_event(
        "workflow_run",
        build_workflow_run_event("pull_request", "feature", &make_commit_id('9')),
    );
    job.run_gate(&[])
        .assert_error(5, "pull_request_unknown", &["no open pull request"]);
    assert_eq!(job.get_only_check_run()["head_sha"], make_commit_id('9'));
}

#[test]
fn invalid_event_exits_5() {
    let mut job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.set_event("pull_request", json!({}))
        .run_gate(&[])
        .assert_outcome(5, &["does not describe the event"]);
    job.runner_temp.write_file("GITHUB_EVENT_PATH", "{");
    job.run_gate(&[])
        .assert_error(5, "github_context", &["event file"]);
    assert_eq!(job.github.lock_state().request_log, [""; 0]);
}

#[test]
fn rerun_is_noted_unless_its_results_are_unchanged() {
    let mut job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    for attempt in ["1", "2"] {
        let step = job
            .set_variable("GITHUB_RUN_ATTEMPT", attempt)
            .run_gate(&[]);
        assert!(!step.summary.contains("re-run"), "{}", step.summary);
    }
    job.workspace.write_file("scores.csv", build_scores(1));
    job.set_variable("GITHUB_RUN_ATTEMPT", "3")
        .run_gate(&[])
        .assert_outcome(0, &["re-run", "attempt 3"]);
}
