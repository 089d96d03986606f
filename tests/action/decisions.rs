//! From the action's inputs to the job's result.

use serde_json::{Value, json};

use crate::fixtures::{
    HEAD_COMMIT, RUN_ID, TIP_COMMIT, build_floor_policy, build_merge_group_event, build_policy,
    build_regression_policy, build_scores,
};
use crate::mock::{Artifact, Fault, Reply, Run};
use crate::single_job::SingleJob;

#[test]
#[ignore = "needs act"]
fn each_decision_sets_the_job_the_check_run_and_the_outputs() {
    for (policy, action, exit_code, conclusion) in [
        (build_floor_policy(0.5), "ALLOW", 0, "success"),
        (
            build_policy(&["id: floor, min: 0.9, severity: warn"]),
            "WARN",
            0,
            "neutral",
        ),
        (build_floor_policy(0.9), "BLOCK", 1, "failure"),
        (
            build_policy(&["id: floor, minimum: 0.5"]),
            "BLOCK",
            2,
            "failure",
        ),
    ] {
        let job = SingleJob::new(&policy, &build_scores(20));
        let result = job.assert_run(action, exit_code, &["Workflow run"]);
        let outputs = job.read_outputs();
        let report: Value =
            serde_json::from_str(&job.runner.sandbox.read_file("report.json")).unwrap();
        assert_eq!(report["exit_code"], exit_code);
        assert!(
            outputs["report-markdown"].ends_with("report.md")
                && outputs["report-html"].ends_with(".html")
        );
        assert!(
            result
                .summary
                .contains(&format!("]({})", outputs["report-url"])),
            "{result:#?}"
        );

        let state = job.runner.github.lock_state();
        assert_eq!(
            (
                state.check_runs.len(),
                state.comments.len(),
                state.statuses.len()
            ),
            (1, 1, 0)
        );
        let check_run = &state.check_runs[0];
        assert_eq!(
            [
                &check_run["conclusion"],
                &check_run["head_sha"],
                &check_run["html_url"]
            ],
            [conclusion, HEAD_COMMIT, &outputs["check-url"]]
        );
    }
}

#[test]
#[ignore = "needs act"]
fn inputs_reach_the_binary_as_text() {
    let mut job = SingleJob::new(&build_regression_policy(), "");
    let scores = build_scores(0);
    let (first_shard, rows) = scores.split_at(scores.find("case-50").unwrap());
    job.runner
        .sandbox
        .write_file("repo/my evals/-a $(exit 1).csv", first_shard)
        .write_file(
            "repo/my evals/shards/b.csv",
            format!("case_id,criterion,passed\n{rows}"),
        )
        .write_file("repo/my evals/base.csv", &scores);
    job.set_input("working-directory", "my evals")
        .set_input("policy", "../release.yaml")
        .set_input("baseline", "base.csv")
        .set_input("scores", "-a $(exit 1).csv\r\n\n  shards/*.csv  \n")
        .set_input("from", "scores")
        .set_input("check-name", "Safety; \"strict\"")
        .set_input("comment", "false")
        .set_input("commit-status", "true")
        .set_input("html-report", "false")
        .set_input("release-branches", "release/*\nstable")
        .assert_run("ALLOW", 0, &["nothing-broke"]);
    assert_eq!(job.runner.collect_artifacts(RUN_ID), []);
    let state = job.runner.github.lock_state();
    assert_eq!(
        (state.comments.len(), &state.statuses[0]["context"]),
        (0, &json!("Safety; \"strict\" (status)"))
    );
}

#[test]
#[ignore = "needs act"]
fn invalid_input_is_explained_in_a_failed_check_run() {
    for (name, value, phrase) in [
        ("scores", "", "`evaluation`"),
        ("scores", "absent/*.csv", "absent"),
        ("from", "nonesuch", "nonesuch"),
        ("comment", "maybe", "maybe"),
        ("details", "perhaps", "perhaps"),
        ("working-directory", "absent", "absent"),
    ] {
        let mut job = SingleJob::new(&build_floor_policy(0.5), &build_scores(0));
        job.set_input(name, value).assert_run("BLOCK", 2, &[phrase]);
        assert_eq!(
            job.runner.github.lock_state().check_runs[0]["conclusion"],
            "failure"
        );
    }
}

#[test]
#[ignore = "needs act"]
fn gate_reports_after_an_earlier_step_has_failed() {
    let mut job = SingleJob::new(&build_floor_policy(0.9), &build_scores(20));
    job.earlier_steps = "      - run: exit 100";
    job.assert_run("BLOCK", 1, &["`floor`"]);
}

#[test]
#[ignore = "needs act"]
fn fork_gets_escaped_annotations_through_the_log() {
    let special_text = "a|b `c` @reviewer #1 <b> ##[warning]one\n::warning::two";
    let policy = build_policy(&[format!(
        "id: {}, max_failures: 0",
        Value::from(special_text)
    )]);
    let mut job = SingleJob::new(
        &policy,
        &format!("case_id,criterion,passed\n\"{special_text}\",safe,false\n"),
    );
    job.runner.github.lock_state().make_token_read_only();
    let result = job
        .set_input("details", "true")
        .assert_run("BLOCK", 1, &["@reviewer"]);
    let (warnings, errors): (Vec<_>, Vec<_>) = result
        .annotations
        .iter()
        .partition(|line| line.starts_with("warning"));
    assert!(
        warnings.len() == 2 && warnings.iter().all(|line| line.contains("Could not")),
        "{warnings:#?}"
    );
    assert!(
        errors.iter().any(|line| !line.contains("Blocked:")),
        "{result:#?}"
    );
}

#[test]
#[ignore = "needs act"]
fn write_error_does_not_change_the_jobs_result() {
    for fault in [
        Fault::Respond(Reply::from_error(502, "Bad Gateway")),
        Fault::NoResponse,
    ] {
        for (min, action, exit_code) in [(0.5, "ALLOW", 0), (0.9, "BLOCK", 1)] {
            let mut job = SingleJob::new(&build_floor_policy(min), &build_scores(20));
            job.runner
                .github
                .lock_state()
                .inject_fault("POST", "", usize::MAX, fault.clone());
            job.runner
                .set_variable("OLOPROOF_TIMEOUT", "3")
                .set_variable("OLOPROOF_RETRY_WAIT", "0");
            let result =
                job.set_input("comment", "false")
                    .assert_run(action, exit_code, &["`floor`"]);
            assert!(
                result.annotations[0].starts_with("warning: Could not"),
                "{result:#?}"
            );
        }
    }
}

#[test]
#[ignore = "needs act"]
fn lowered_floor_blocks_until_it_is_approved() {
    let mut job = SingleJob::new(&build_floor_policy(0.9), &build_scores(20));
    job.runner
        .sandbox
        .write_file("repo/release.yaml", build_floor_policy(0.5));
    job.set_input(
        "approved-by",
        "${{ github.event.action == 'labeled' && 'maintainer' }}",
    )
    .assert_run("BLOCK", 4, &[]);
    job.set_input("approved-by", "maintainer")
        .assert_run("ALLOW", 0, &["`maintainer`"]);

    job.inputs.remove("approved-by");
    job.runner
        .github
        .lock_state()
        .add_review("reviewer", "APPROVED", HEAD_COMMIT);
    job.event_name = "pull_request_review";
    job.assert_run("ALLOW", 0, &["`reviewer`"]);
    (job.event_name, job.payload) = ("merge_group", build_merge_group_event());
    job.assert_run("ALLOW", 0, &["`reviewer`"]);
    assert_eq!(job.runner.github.lock_state().comments.len(), 1);
}

#[test]
#[ignore = "needs act"]
fn baseline_is_fetched_from_the_named_workflow() {
    let mut job = SingleJob::new(&build_regression_policy(), &build_scores(2));
    let artifact = Artifact::from_files("scores", &[("scores.csv", build_scores(1))]);
    job.runner.github.lock_state().runs.push(
        Run {
            workflow_id: 6,
            ..Run::new(10, TIP_COMMIT)
        }
        .with_artifact(artifact),
    );
    job.set_input("baseline-artifact", "scores")
        .set_input("baseline-workflow", "nightly.yml")
        .assert_run("BLOCK", 1, &["commit `2222222`", "case-1"]);
    assert_eq!(job.runner.github.lock_state().storage_log, [None]);
}
