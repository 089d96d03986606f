//! Fetching the base branch's results from an artifact.

use serde_json::json;

use super::fixtures::{
    HEAD_COMMIT, ROOT_COMMIT, TIP_COMMIT, build_regression_policy, build_scores,
};
use super::job::{StepResult, TestJob};
use super::mock::{Artifact, Run, make_commit_id};

/// Two cases fail, which is a regression against a clean run and not against an equal one.
fn create_comparing_job(runs: impl IntoIterator<Item = Run>) -> TestJob {
    let job = TestJob::new(&build_regression_policy(), &build_scores(2));
    job.github.lock_state().runs.extend(runs);
    job
}

fn build_artifact(failure_count: usize) -> Artifact {
    Artifact::from_files("scores", &[("scores.csv", build_scores(failure_count))])
}

fn build_clean_run(id: u64, commit: &str) -> Run {
    Run::new(id, commit).with_artifact(build_artifact(0))
}

fn build_equal_run(id: u64, commit: &str) -> Run {
    Run::new(id, commit).with_artifact(build_artifact(2))
}

fn run_comparison(job: &TestJob) -> StepResult {
    job.run_gate(&["--baseline-artifact=scores"])
}

#[track_caller]
fn assert_baseline_missing(job: &TestJob, expected: &str) {
    let step = run_comparison(job);
    assert_ne!(step.exit_code, 0);
    let report = step
        .assert_outcome(step.exit_code, &[expected])
        .read_report();
    let reasons = report["rules"][0]["reasons"].as_array().unwrap();
    assert!(reasons.contains(&json!("baseline_missing")), "{reasons:?}");
}

#[test]
fn base_commit_is_preferred_and_named() {
    let job = create_comparing_job([
        build_clean_run(10, TIP_COMMIT),
        build_equal_run(11, ROOT_COMMIT),
    ]);
    run_comparison(&job).assert_outcome(1, &["commit `2222222` on `main`", "case-1"]);
    assert_eq!(
        job.github.lock_state().storage_log,
        [None],
        "one download, with no token"
    );
}

#[test]
fn newest_ancestor_is_used_if_the_base_commit_has_no_artifact() {
    let unrelated_run = Run::new(11, TIP_COMMIT).with_artifact(Artifact::from_bytes("other", "x"));
    let job = create_comparing_job([
        build_clean_run(9, ROOT_COMMIT),
        build_equal_run(10, ROOT_COMMIT),
        unrelated_run,
    ]);
    run_comparison(&job).assert_outcome(0, &["commit `1111111`", "`2222222` has none"]);
}

#[test]
fn commits_that_main_gained_after_the_merge_are_ignored() {
    let later_commit = make_commit_id('3');
    let mut job = create_comparing_job([
        build_equal_run(10, TIP_COMMIT),
        build_clean_run(11, &later_commit),
    ]);
    job.github.lock_state().git.push_to_main(&later_commit, &[]);
    run_comparison(&job).assert_outcome(0, &["commit `2222222` on `main`."]);
    run_comparison(job.set_push_event("feature", HEAD_COMMIT))
        .assert_outcome(0, &["commit `2222222` on `main`."]);
}

#[test]
fn artifact_of_the_latest_attempt_is_used() {
    let run = Run {
        attempt: 2,
        ..build_equal_run(10, TIP_COMMIT)
    }
    .with_artifact(build_artifact(0))
    .with_artifact(Artifact::from_bytes("report", "<html>"));
    run_comparison(&create_comparing_job([run])).assert_outcome(1, &["case-1"]);
}

#[test]
fn shards_in_an_artifact_are_one_run() {
    let scores = build_scores(0);
    let (first_shard, rows) = scores.split_at(scores.find("case-1,").unwrap());
    let second_shard = format!("case_id,criterion,passed\n{rows}");
    let artifact = Artifact::from_files(
        "scores",
        &[("a/[0].csv", first_shard), ("b/[1].csv", &second_shard)],
    );
    let job = create_comparing_job([Run::new(10, TIP_COMMIT).with_artifact(artifact)]);
    run_comparison(&job).assert_outcome(1, &["case-0", "case-1"]);
}

#[test]
fn file_uploaded_without_an_archive_is_read() {
    let artifact = Artifact {
        overrides: json!({ "digest": null }),
        ..Artifact::from_bytes("scores", build_scores(0))
    };
    let job = create_comparing_job([Run::new(10, TIP_COMMIT).with_artifact(artifact)]);
    run_comparison(&job).assert_outcome(1, &["case-1"]);
}

#[test]
fn only_this_workflows_pushes_to_the_base_branch_are_trusted() {
    let job = create_comparing_job([
        Run {
            is_from_fork: true,
            ..build_equal_run(20, TIP_COMMIT)
        },
        Run {
            is_from_fork: true,
            event: "pull_request",
            ..build_equal_run(21, TIP_COMMIT)
        },
        Run {
            event: "workflow_dispatch",
            ..build_equal_run(22, TIP_COMMIT)
        },
        Run {
            branch: "feature",
            ..build_equal_run(23, TIP_COMMIT)
        },
        Run {
            workflow_id: 6,
            ..build_equal_run(24, TIP_COMMIT)
        },
        // Tags named `main`, on commits that the branch never had.
        build_equal_run(25, &make_commit_id('9')),
        build_equal_run(26, HEAD_COMMIT),
    ]);
    assert_baseline_missing(&job, "No recent push run");
    job.github
        .lock_state()
        .runs
        .push(build_clean_run(10, ROOT_COMMIT));
    run_comparison(&job).assert_outcome(1, &["commit `1111111`"]);
}

#[test]
fn baseline_workflow_selects_another_workflow() {
    let job = create_comparing_job([
        Run {
            workflow_id: 6,
            ..build_clean_run(10, TIP_COMMIT)
        },
        build_equal_run(11, TIP_COMMIT),
    ]);
    job.run_gate(&[
        "--baseline-artifact=scores",
        "--baseline-workflow=nightly.yml",
    ])
    .assert_outcome(1, &["case-1"]);
    let step = job.run_gate(&[
        "--baseline-artifact=scores",
        "--baseline-workflow=absent.yml",
    ]);
    assert!(
        step.exit_code != 0 && step.summary.contains("`baseline-workflow`"),
        "{step:?}"
    );
}

#[test]
fn push_is_compared_with_an_earlier_commit() {
    let later_commit = make_commit_id('3');
    let mut job = create_comparing_job([
        build_clean_run(10, ROOT_COMMIT),
        build_equal_run(11, TIP_COMMIT),
        build_equal_run(12, &later_commit),
    ]);
    job.github.lock_state().git.push_to_main(&later_commit, &[]);
    run_comparison(job.set_push_event("main", TIP_COMMIT))
        .assert_outcome(1, &["commit `1111111` on `main`."]);
}

#[test]
fn each_artifact_error_has_its_own_message() {
    for (artifact, expected) in [
        (
            Artifact {
                overrides: json!({ "expired": true }),
                ..build_artifact(2)
            },
            "has expired",
        ),
        (
            Artifact {
                is_deleted: true,
                ..build_artifact(2)
            },
            "has expired",
        ),
        (
            Artifact {
                overrides: json!({ "size_in_bytes": 2_u64 << 30 }),
                ..build_artifact(2)
            },
            "too large",
        ),
        (
            Artifact {
                overrides: json!({ "digest": "sha256:00" }),
                ..build_artifact(2)
            },
            "SHA-256",
        ),
        (
            Artifact::from_bytes("scores", &build_artifact(2).bytes[..60]),
            "not a complete zip",
        ),
        (
            Artifact::from_files(
                "scores",
                &[("scores.csv", "case_id,criterion,passed\na,safe,\"tr")],
            ),
            "cannot be read",
        ),
    ] {
        let job = create_comparing_job([
            build_equal_run(9, ROOT_COMMIT),
            Run::new(10, TIP_COMMIT).with_artifact(artifact),
        ]);
        assert_baseline_missing(&job, expected);
    }
}

#[test]
fn missing_actions_permission_is_named() {
    let job = create_comparing_job([build_equal_run(10, TIP_COMMIT)]);
    job.github.lock_state().permissions.remove("actions");
    assert_baseline_missing(&job, "actions: read");
}

#[test]
fn approval_turns_a_missing_baseline_into_a_warning() {
    let job = create_comparing_job([]);
    job.github
        .lock_state()
        .add_review("reviewer", "APPROVED", HEAD_COMMIT);
    let step = run_comparison(&job);
    assert_eq!(
        step.assert_outcome(0, &["`reviewer`", "No recent push run"])
            .outputs["action"],
        "WARN"
    );
}

#[test]
fn missing_baseline_only_warns_for_the_change_that_adds_the_policy() {
    let job = TestJob::with_base_files(&[], &build_regression_policy(), &build_scores(2));
    assert_eq!(
        run_comparison(&job).assert_outcome(0, &[]).outputs["action"],
        "WARN"
    );

    let mut job = create_comparing_job([]);
    job.set_push_event("main", TIP_COMMIT)
        .set_event("push", json!({ "before": ROOT_COMMIT }));
    assert_eq!(
        run_comparison(&job).assert_outcome(0, &[]).outputs["action"],
        "WARN"
    );
    job.set_push_event("main", &make_commit_id('3'))
        .set_event("push", json!({ "before": TIP_COMMIT }));
    assert_baseline_missing(&job, "No recent push run");
}

#[test]
fn two_baseline_sources_are_a_usage_error() {
    let job = create_comparing_job([]);
    job.run_gate(&["--baseline-artifact=scores", "--baseline=scores.csv"])
        .assert_outcome(2, &["`baseline-artifact`"]);
}
