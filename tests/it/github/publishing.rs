//! What a decision looks like on GitHub.

use serde_json::Value;

use super::fixtures::{
    HEAD_COMMIT, build_floor_policy, build_policy, build_pull_request_event, build_repository,
    build_scores,
};
use super::job::TestJob;
use super::mock::{BOT_LOGIN, TOKEN, make_commit_id};
use crate::support::Sandbox;

/// Rules that all fail on one failure.
pub(super) fn build_failing_policy(count: usize) -> String {
    let rules: Vec<String> = (0..count)
        .map(|index| format!("id: rule-{index}, max_failures: 0"))
        .collect();
    build_policy(&rules)
}

pub(super) fn list_annotated_lines(check: &Value) -> Vec<u64> {
    let annotations = check["output"]["annotations"].as_array().unwrap();
    let mut lines: Vec<u64> = annotations
        .iter()
        .map(|annotation| annotation["start_line"].as_u64().unwrap())
        .collect();
    lines.sort_unstable();
    lines
}

#[test]
fn each_decision_has_its_conclusion_status_and_outputs() {
    for (policy, exit_code, action, conclusion, state) in [
        (build_floor_policy(0.5), 0, "ALLOW", "success", "success"),
        (
            build_policy(&["id: floor, min: 0.9, severity: warn"]),
            0,
            "WARN",
            "neutral",
            "success",
        ),
        (build_floor_policy(0.9), 1, "BLOCK", "failure", "failure"),
        (build_floor_policy(0.8), 3, "BLOCK", "failure", "failure"),
        (
            build_policy(&["id: floor, minimum: 0.5"]),
            2,
            "BLOCK",
            "failure",
            "failure",
        ),
    ] {
        let job = TestJob::new(&policy, &build_scores(20));
        let step = job.run_gate(&["--commit-status=true"]);
        step.assert_outcome(exit_code, &[]);
        let check = job.get_only_check_run();
        assert_eq!(
            [&check["status"], &check["conclusion"], &check["head_sha"]],
            ["completed", conclusion, HEAD_COMMIT]
        );
        assert_eq!(check["output"]["summary"], step.summary.as_str());
        assert_eq!(
            [
                step.outputs["action"].as_str(),
                step.read_report()["action"].as_str().unwrap()
            ],
            [action; 2]
        );
        assert_eq!(check["html_url"], step.outputs["check-url"]);
        assert!(
            step.summary.starts_with(
                std::fs::read_to_string(&step.outputs["report-markdown"])
                    .unwrap()
                    .trim_end()
            )
        );

        let status = job.github.lock_state().statuses[0].clone();
        assert_eq!(
            [&status["state"], &status["context"], &status["sha"]],
            [state, "Oloproof gate (status)", HEAD_COMMIT]
        );
        assert_eq!(
            step.list_commands(),
            [""; 0],
            "the check run has the annotations"
        );
    }
}

#[test]
fn passing_pull_request_takes_six_requests() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(20));
    job.run_gate(&[]).assert_outcome(0, &[]);
    let log = job.github.lock_state().request_log.clone();
    assert_eq!(
        log.len(),
        6,
        "the tip, its tree, the policy, the check run, the comments and the new one: {log:#?}"
    );
}

#[test]
fn missing_file_is_reported_in_a_failed_check_run() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.run_gate(&["absent.csv"])
        .assert_outcome(2, &["absent.csv"]);
    assert_eq!(job.get_only_check_run()["conclusion"], "failure");
    assert!(
        job.get_only_check_run()["output"]["summary"]
            .as_str()
            .unwrap()
            .contains("absent.csv")
    );
}

#[test]
fn annotations_are_batched_and_point_to_their_rules() {
    let policy = build_failing_policy(120);
    let job = TestJob::with_base_files(&[("evals/release.yaml", &policy)], "", "");
    job.workspace
        .write_file("evals/release.yaml", &policy)
        .write_file("evals/scores.csv", build_scores(1));
    job.run_gate(&["--working-directory=evals"])
        .assert_outcome(1, &[]);
    assert_eq!(
        list_annotated_lines(&job.get_only_check_run()),
        (5..125).collect::<Vec<_>>()
    );
    assert_eq!(
        job.get_only_check_run()["output"]["annotations"][119]["path"],
        "evals/release.yaml"
    );
    assert_eq!(
        job.github
            .lock_state()
            .count_requests("PATCH", "check-runs"),
        2
    );
}

#[test]
fn long_report_fits_the_limits_and_keeps_every_blocking_rule() {
    let job = TestJob::new(
        &build_failing_policy(700),
        &build_scores(100).replace("case-", &"é".repeat(100)),
    );
    let step = job.run_gate(&["--details"]);
    step.assert_outcome(1, &[]);
    let comment = job.github.lock_state().comments[0]["body"].clone();
    for text in [&job.get_only_check_run()["output"]["summary"], &comment]
        .map(|text| text.as_str().unwrap())
    {
        assert!(
            text.len() < step.summary.len(),
            "the summary's limit is higher, so it has more detail"
        );
        assert!(
            text.contains("Blocked") && (0..700).all(|n| text.contains(&format!("`rule-{n}`"))),
            "{text}"
        );
    }
    assert!(step.summary.len() <= 1 << 20);
    assert!(
        std::fs::metadata(&step.outputs["report-markdown"])
            .unwrap()
            .len()
            <= 1_000_000
    );
}

#[test]
fn read_only_token_gets_the_same_decision_and_log_annotations() {
    let job = TestJob::new(
        &build_policy(&["id: hard, min: 0.9", "id: soft, min: 0.95, severity: warn"]),
        &build_scores(20),
    );
    let with_write = job.run_gate(&[]);
    job.github.lock_state().make_token_read_only();
    let step = job.run_gate(&[]);
    assert_eq!(step.assert_outcome(1, &[]).summary, with_write.summary);
    assert_eq!(step.outputs["check-url"], "");
    let commands = step.list_commands();
    for start in [
        "::warning::Could not create",
        "::error file=release.yaml,line=5,",
        "::warning file=release.yaml,line=6,",
    ] {
        assert!(
            commands.iter().any(|line| line.starts_with(start)),
            "no {start} in {commands:#?}"
        );
    }
}

#[test]
fn comment_is_found_by_marker_and_author_on_any_page() {
    let job = TestJob::new(&build_floor_policy(0.9), &build_scores(20));
    job.run_gate(&[]).assert_outcome(1, &[]);
    let own_comment = job.github.lock_state().comments.remove(0)["body"]
        .as_str()
        .unwrap()
        .to_owned();
    let mut state = job.github.lock_state();
    state.add_comment("author", &own_comment);
    state.add_comment(
        BOT_LOGIN,
        &format!("Another workflow quotes: {own_comment}"),
    );
    (0..230).for_each(|_| state.add_comment("reviewer", "A remark."));
    state.add_comment(BOT_LOGIN, &own_comment);
    let before = state.comments.clone();
    drop(state);

    job.workspace.write_file("scores.csv", build_scores(0));
    let step = job.run_gate(&[]);
    let after = job.github.lock_state().comments.clone();
    assert_eq!((after.len(), &after[..232]), (233, &before[..232]));
    assert!(
        after[232]["body"]
            .as_str()
            .unwrap()
            .ends_with(&step.assert_outcome(0, &[]).summary)
    );
}

#[test]
fn each_check_name_keeps_its_own_comment() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    for name in ["safety", "safety --> & more", "safety", "safety --> & more"] {
        job.run_gate(&["--check-name", name]).assert_outcome(0, &[]);
    }
    job.run_gate(&["--check-name=quiet", "--comment=false"])
        .assert_outcome(0, &[]);
    let comments = job.github.lock_state().comments.clone();
    assert_eq!(comments.len(), 2);
    assert_eq!(
        comments[1]["body"].as_str().unwrap().matches("-->").count(),
        1
    );
}

#[test]
fn personal_token_finds_its_own_comment() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.github.lock_state().token_owner = Some("maintainer");
    job.run_gate(&[]).assert_outcome(0, &[]);
    job.run_gate(&[]).assert_outcome(0, &[]);
    let state = job.github.lock_state();
    assert_eq!(
        (
            state.check_runs.len(),
            state.comments.len(),
            state.count_requests("PATCH", "comments")
        ),
        (0, 1, 1)
    );
}

#[test]
fn job_on_an_old_commit_keeps_the_newer_comment() {
    let mut job = TestJob::new(&build_floor_policy(0.9), &build_scores(20));
    job.run_gate(&[]).assert_outcome(1, &[]);
    let newer = job.github.lock_state().comments.clone();
    job.workspace.write_file("scores.csv", build_scores(0));
    job.set_event(
        "pull_request",
        build_pull_request_event(&make_commit_id('9')),
    )
    .set_variable("GITHUB_RUN_ID", "899")
    .run_gate(&[])
    .assert_outcome(0, &[]);
    assert_eq!(job.github.lock_state().comments, newer);
}

#[test]
fn user_text_is_escaped_in_markdown_and_logs() {
    let special_text =
        "a|b `c` @reviewer #1 <img src=x> 🙂 ##[error]one\n::error::two\r::stop-commands::x";
    let policy = build_policy(&[format!(
        "id: {}, max_failures: 0",
        Value::from(special_text)
    )]);
    let job = TestJob::new(
        &policy,
        &format!("case_id,criterion,passed\n\"{special_text}\",safe,false\n{TOKEN},safe,false\n"),
    );
    let step = job.run_gate(&["--commit-status=true", "--details"]);
    step.assert_outcome(1, &["@reviewer", "***"]);
    assert_eq!(
        (
            list_annotated_lines(&job.get_only_check_run()),
            step.list_commands()
        ),
        (vec![5], vec![])
    );
    assert_eq!(job.github.lock_state().statuses.len(), 1);
    for line in step.summary.lines() {
        let outside_code: String = line.split('`').step_by(2).collect();
        assert!(
            !["@reviewer", "#1", "<img", "::error"]
                .iter()
                .any(|live| outside_code.contains(live)),
            "{line}"
        );
    }

    job.github.lock_state().make_token_read_only();
    let step = job.run_gate(&["--comment=false", "--details"]);
    let commands = step.list_commands();
    assert_eq!(commands.len(), 2, "{commands:#?}");
    assert!(
        commands[1].starts_with("::error file=release.yaml,line=5,title="),
        "{commands:#?}"
    );
}

#[test]
fn dry_run_prints_its_writes_and_sends_none() {
    let job = TestJob::new(&build_failing_policy(51), &build_scores(1));
    let step = job.run_gate(&["--dry-run", "--commit-status=true"]);
    assert_eq!(
        (step.exit_code, step.summary.as_str(), step.outputs.len()),
        (1, "", 0)
    );
    for request in [
        "POST /repos/acme/app/check-runs",
        "/statuses/aaaa",
        "/issues/7/comments",
        "PATCH /repos/acme/app/check-runs/",
    ] {
        assert!(step.log.contains(request), "no {request} in {}", step.log);
    }
    assert!(
        job.github
            .lock_state()
            .request_log
            .iter()
            .all(|line| line.starts_with("GET"))
    );
}

#[test]
fn only_a_dry_run_works_outside_actions() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("release.yaml", build_floor_policy(0.5))
        .write_file("scores.csv", build_scores(0));
    let dry_run = sandbox.run_command(&["github", "scores.csv", "--dry-run"]);
    assert!(
        dry_run.exit_code == 0 && dry_run.stdout.contains("\"conclusion\": \"success\""),
        "{dry_run:?}"
    );
    let real_run = sandbox.run_command(&["github", "scores.csv"]);
    assert!(
        real_run.exit_code == 2 && real_run.stdout.contains("oloproof gate"),
        "{real_run:?}"
    );
}

#[test]
fn details_default_to_the_repository_being_private() {
    let scores = "case_id,criterion,passed\nWhat is my password?,safe,false\n";
    let mut job = TestJob::new(&build_failing_policy(1), scores);
    for (is_private, options, expected) in [
        (false, &[][..], false),
        (false, &["--details"], true),
        (true, &[], true),
        (true, &["--no-details"], false),
    ] {
        let mut event = build_pull_request_event(HEAD_COMMIT);
        event["repository"] = build_repository(is_private);
        let step = job.set_event("pull_request", event).run_gate(options);
        step.assert_outcome(1, &[]);
        let html = std::fs::read_to_string(&step.outputs["report-html"]).unwrap();
        for text in [&step.summary, &step.log, &html] {
            assert_eq!(
                text.contains("my password"),
                expected,
                "{is_private} {options:?}: {text}"
            );
        }
    }
}

#[test]
fn separate_publish_phase_links_the_uploaded_report() {
    let job = TestJob::new(&build_floor_policy(0.9), &build_scores(20));
    let state_option = format!("--state-directory={}", job.runner_temp.get_root().display());
    job.run_gate(&[&state_option, "--phase=decide"])
        .assert_outcome(1, &[]);
    assert_eq!(job.github.lock_state().count_requests("POST", ""), 0);

    let url = "https://github.example/acme/app/actions/runs/900/artifacts/3";
    let step = job.run_step(&[&state_option, "--phase=publish", "--report-url", url]);
    let check_run = job.get_only_check_run();
    assert_eq!(
        (step.exit_code, &check_run["conclusion"]),
        (0, &"failure".into())
    );
    assert_eq!(check_run["html_url"], step.outputs["check-url"]);
    let comment = job.github.lock_state().comments[0]["body"].to_string();
    for text in [&comment, &step.summary] {
        assert!(
            text.contains(&format!("[Open the full report]({url})")),
            "{text}"
        );
    }
}
