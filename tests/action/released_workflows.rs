//! The workflows that earlier editions of the manual gave, unchanged, still work.

use serde_json::json;

use crate::commands::write_script;
use crate::fixtures::{
    HEAD_COMMIT, TIP_COMMIT, build_floor_policy, build_merge_group_event, build_pull_request_event,
    build_regression_policy, build_scores, start_github,
};
use crate::mock::{Artifact, Run};
use crate::rerun::build_label_event;
use crate::runner::Runner;
use crate::support::get_fixture_path;

/// Writes the scores in `model.csv`, or with a second argument one of four shards of them.
const EVALUATE_SCRIPT: &str = r#"mkdir -p "$(dirname "$1")"
awk -v shard="${2:-0}" 'NR == 1 || !shard || NR % 4 == shard - 1' model.csv >"$1""#;

fn create_runner(name: &str, policy: &str) -> Runner {
    let workflow = std::fs::read(get_fixture_path(&format!("github/released/{name}.yml"))).unwrap();
    let runner = Runner::new(start_github(&[("release.yaml", policy)]));
    runner.pin_release();
    write_script(&runner.sandbox, "repo/evaluate.sh", EVALUATE_SCRIPT);
    runner
        .sandbox
        .write_file("repo/.github/workflows/gate.yml", workflow)
        .write_file("repo/release.yaml", policy)
        .write_file("repo/model.csv", build_scores(0));
    runner
}

#[test]
#[ignore = "needs act"]
fn basic_and_sharded_workflows_compare_with_their_own_baseline() {
    for name in ["basic", "sharded"] {
        let mut runner = create_runner(name, &build_regression_policy());
        let pull_request_variables = runner.variables.clone();
        runner
            .github
            .lock_state()
            .runs
            .push(Run::new(10, TIP_COMMIT));
        runner
            .set_variable("GITHUB_RUN_ID", "10")
            .set_variable("SHA_REF", TIP_COMMIT);
        let push = json!({ "ref": "refs/heads/main", "before": "0".repeat(40) });
        runner
            .run_workflow("gate.yml", Some("gate"), "push", push)
            .assert_result(true, &[]);
        runner.collect_artifacts(10);

        runner.variables = pull_request_variables;
        runner.sandbox.write_file("repo/model.csv", build_scores(2));
        runner
            .run_workflow(
                "gate.yml",
                Some("gate"),
                "pull_request",
                build_pull_request_event(HEAD_COMMIT),
            )
            .assert_result(false, &["commit `2222222`", "case-0", "case-1"]);
    }
}

#[test]
#[ignore = "needs act"]
fn merge_queue_workflow_passes_a_clean_run() {
    let runner = create_runner("merge-queue", &build_floor_policy(0.9));
    runner
        .run_workflow(
            "gate.yml",
            Some("gate"),
            "merge_group",
            build_merge_group_event(),
        )
        .assert_result(true, &["`floor`"]);
}

#[test]
#[ignore = "needs act"]
fn label_workflow_approves_a_lowered_floor() {
    let runner = create_runner("label", &build_floor_policy(0.9));
    runner
        .sandbox
        .write_file("repo/release.yaml", build_floor_policy(0.5));
    let mut event = build_label_event(HEAD_COMMIT, "labeled");
    event["sender"] = json!({ "login": "maintainer" });
    runner
        .run_workflow("gate.yml", Some("gate"), "pull_request", event)
        .assert_result(true, &["`maintainer`"]);
    runner
        .run_workflow(
            "gate.yml",
            Some("gate"),
            "pull_request",
            build_pull_request_event(HEAD_COMMIT),
        )
        .assert_result(false, &[]);
}

#[test]
#[ignore = "needs act"]
fn fork_report_workflow_comments_on_the_pull_request() {
    let runner = create_runner("fork-report", &build_regression_policy());
    let baseline = Artifact::from_files("scores", &[("scores.csv", build_scores(0))]);
    runner
        .github
        .lock_state()
        .runs
        .push(Run::new(10, TIP_COMMIT).with_artifact(baseline));
    runner.github.lock_state().pull_requests[0]["head"]["label"] = json!("fork:feature");
    runner
        .sandbox
        .write_file("artifacts/scores/scores.csv", build_scores(2));
    let event = json!({ "workflow_run": {
        "id": 900,
        "event": "pull_request",
        "head_sha": HEAD_COMMIT,
        "head_branch": "feature",
        "head_repository": { "full_name": "fork/app", "owner": { "login": "fork" } },
        "workflow_id": 5,
    } });
    runner
        .run_workflow("gate.yml", Some("report"), "workflow_run", event)
        .assert_result(false, &["case-1"]);
    assert_eq!(runner.github.lock_state().comments.len(), 1);
}
