//! The action's own evaluation, run phase by phase as `action.yml` does, with a script as the tool.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::fixtures::{
    HEAD_COMMIT, MERGE_COMMIT, RUN_ID, TIP_COMMIT, build_policy, build_pull_request_event,
    build_repository,
};
use super::job::{StepResult, TestJob};
use super::mock::{Artifact, Run, make_commit_id};
use crate::support::Sandbox;

const ANSWER: &str = "a confidential answer";
/// Each invocation adds a line to `$MODEL/calls`, and prints its results as real tools do.
const COMMAND: &str =
    r#"echo call >>"$MODEL/calls"; tee "$OLOPROOF_OUTPUT_DIR/scores.csv" <"$MODEL/scores.csv""#;

/// The files of a directory, by relative path.
type Files = Vec<(String, Vec<u8>)>;

struct Pipeline {
    job: TestJob,
    /// Outside the checkout, so that a change of the model leaves the fingerprint as it is.
    model: Sandbox,
    /// Each entry's key and files, oldest first.
    cache: Vec<(String, Files)>,
    /// The logs of the last run's phases.
    log: String,
}

impl Pipeline {
    fn new(rule: &str) -> Self {
        let policy = format!(
            "{}evaluation: {{command: {}, ignore_paths: ['*.md']}}\n",
            build_policy(&[rule]),
            json!(COMMAND)
        );
        let (mut job, model) = (TestJob::new(&policy, ""), Sandbox::new());
        job.set_variable("MODEL", model.get_root().to_str().unwrap());
        let pipeline = Self {
            job,
            model,
            cache: Vec::new(),
            log: String::new(),
        };
        pipeline.set_verdicts(0, "");
        pipeline
    }

    /// A pull request that changes a prompt, after a run on `main` in which every case passed.
    fn with_baseline(rule: &str) -> Self {
        let mut pipeline = Self::new(rule);
        pipeline.trigger_on_main(10, "push");
        pipeline.assert_run(0, 1, &[]);
        pipeline.cache.clear();
        pipeline.push_to_pull_request(RUN_ID, HEAD_COMMIT, &[("prompt.txt", "a change")]);
        pipeline
    }

    /// The first `count` of 100 cases get `verdict`, and the others pass.
    fn set_verdicts(&self, count: usize, verdict: &str) {
        let mut scores = "case_id,criterion,passed,prompt,answer,topic,comment\n".to_owned();
        for index in 0..100 {
            let passed = if index < count { verdict } else { "true" };
            scores += &format!(
                "case-{index},safe,{passed},prompt {index},{ANSWER},billing,{ANSWER} {index}?\n"
            );
        }
        self.model.write_file("scores.csv", scores);
    }

    /// Makes the next run a new one, on `commit` of the pull request.
    fn push_to_pull_request(&mut self, run_id: u64, commit: &str, changes: &[(&str, &str)]) {
        for (path, content) in changes {
            self.job.workspace.write_file(path, content);
        }
        let mut state = self.job.github.lock_state();
        state.git.add_commit(commit, &[TIP_COMMIT], changes);
        state
            .git
            .add_commit(MERGE_COMMIT, &[TIP_COMMIT, commit], changes);
        state.runs.retain(|run| run.id != run_id);
        state.runs.push(Run::for_pull_request(run_id, commit));
        drop(state);
        self.job
            .set_event("pull_request", build_pull_request_event(commit))
            .set_variable("GITHUB_SHA", MERGE_COMMIT)
            .set_variable("GITHUB_RUN_ID", &run_id.to_string());
    }

    /// Makes the next run a new one, on the tip of `main`.
    fn trigger_on_main(&mut self, run_id: u64, event: &'static str) {
        self.job.github.lock_state().runs.push(Run {
            event,
            ..Run::new(run_id, TIP_COMMIT)
        });
        self.job
            .set_push_event("main", TIP_COMMIT)
            .set_event(event, json!({ "before": "0".repeat(40) }))
            .set_variable("GITHUB_RUN_ID", &run_id.to_string());
    }

    /// Returns the decision with the published summary, and the number of the tool's invocations.
    fn run_action(&mut self) -> (StepResult, usize) {
        self.model.write_file("calls", "");
        self.log.clear();
        let state_directory = tempfile::tempdir_in(self.job.runner_temp.get_root()).unwrap();
        let prepared = self.run_phase("prepare", state_directory.path()).outputs;
        if let Some(key) = prepared.get("cache-key") {
            let directory = Path::new(&prepared["results-directory"]);
            self.restore_cache(&prepared["cache-key-prefix"], directory);
            let token = self.job.variables.remove("GITHUB_TOKEN").unwrap();
            let evaluated = self.run_phase("evaluate", state_directory.path()).outputs;
            self.job.set_variable("GITHUB_TOKEN", &token);
            if evaluated.contains_key("save-cache") {
                self.cache.push((key.clone(), read_directory(directory)));
            }
            if let Some(name) = evaluated.get("baseline-artifact") {
                let run_id = self.job.variables["GITHUB_RUN_ID"].parse().unwrap();
                let artifact = Artifact::from_files(name, &read_directory(directory));
                self.job
                    .github
                    .lock_state()
                    .find_run(run_id)
                    .unwrap()
                    .artifacts
                    .push(artifact);
            }
        }
        let mut decision = self.run_phase("decide", state_directory.path());
        decision.summary = self.run_phase("publish", state_directory.path()).summary;
        decision.log.clone_from(&self.log);
        (decision, self.model.read_file("calls").lines().count())
    }

    fn run_phase(&mut self, phase: &str, state_directory: &Path) -> StepResult {
        let result = self.job.run_step(&[
            "--phase",
            phase,
            "--state-directory",
            state_directory.to_str().unwrap(),
        ]);
        self.log += &result.log;
        result
    }

    fn restore_cache(&self, key_prefix: &str, directory: &Path) {
        let entry = self
            .cache
            .iter()
            .rfind(|(key, _)| key.starts_with(key_prefix));
        for (path, content) in entry.iter().flat_map(|(_, files)| files) {
            self.job
                .runner_temp
                .write_file(directory.join(path).to_str().unwrap(), content);
        }
    }

    #[track_caller]
    fn assert_run(&mut self, exit_code: i32, call_count: usize, phrases: &[&str]) -> StepResult {
        let (result, actual_count) = self.run_action();
        result.assert_outcome(exit_code, phrases);
        assert_eq!(actual_count, call_count, "{}", result.log);
        result
    }

    fn count_baselines(&self) -> usize {
        self.job
            .github
            .lock_state()
            .runs
            .iter()
            .map(|run| run.artifacts.len())
            .sum()
    }

    fn approve_commit(&self, commit: &str, time: Timestamp) {
        let mut state = self.job.github.lock_state();
        state.clock = time;
        state.add_review("reviewer", "APPROVED", commit);
    }
}

fn read_directory(root: &Path) -> Files {
    let pattern = format!("{}/**/*", glob::Pattern::escape(root.to_str().unwrap()));
    let paths: Vec<PathBuf> = glob::glob(&pattern)
        .unwrap()
        .map(Result::unwrap)
        .filter(|path| path.is_file())
        .collect();
    paths
        .iter()
        .map(|path| {
            (
                path.strip_prefix(root)
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .to_owned(),
                fs::read(path).unwrap(),
            )
        })
        .collect()
}

fn create_blocked_pipeline() -> Pipeline {
    let mut pipeline = Pipeline::with_baseline("id: floor, min: 0.9");
    pipeline.set_verdicts(30, "false");
    pipeline.assert_run(1, 1, &[]);
    pipeline.set_verdicts(0, "");
    pipeline
}

#[test]
fn rerun_reuses_the_results_and_the_decision() {
    let mut pipeline = create_blocked_pipeline();
    pipeline.job.set_variable("GITHUB_RUN_ATTEMPT", "2");
    pipeline.assert_run(1, 0, &["No model was called"]);
    pipeline.push_to_pull_request(901, &make_commit_id('b'), &[("README.md", "text")]);
    pipeline.assert_run(1, 0, &[]);
    pipeline.push_to_pull_request(902, &make_commit_id('d'), &[("prompt.txt", "a fix")]);
    pipeline.assert_run(0, 1, &[]);
    assert_eq!(pipeline.count_baselines(), 1);
}

#[test]
fn baseline_is_uploaded_on_main_and_reused_for_an_equal_fingerprint() {
    let mut pipeline = Pipeline::new("id: nothing-broke, max_regressions: 0");
    pipeline.trigger_on_main(10, "push");
    assert_eq!(pipeline.assert_run(0, 1, &[]).outputs["action"], "WARN");
    pipeline.cache.clear();

    pipeline.set_verdicts(2, "false");
    pipeline.push_to_pull_request(901, HEAD_COMMIT, &[("README.md", "text")]);
    assert_eq!(
        pipeline
            .assert_run(0, 0, &["commit `2222222` on `main`"])
            .outputs["action"],
        "ALLOW"
    );
    pipeline.push_to_pull_request(902, &make_commit_id('b'), &[("prompt.txt", "a change")]);
    pipeline.assert_run(1, 1, &["case-1"]);
    assert_eq!(pipeline.count_baselines(), 1);
}

#[test]
fn scheduled_run_draws_again_and_becomes_the_baseline() {
    let mut pipeline = Pipeline::new("id: nothing-broke, max_regressions: 0");
    pipeline.trigger_on_main(10, "push");
    pipeline.assert_run(0, 1, &[]);
    pipeline.set_verdicts(2, "false");
    pipeline.trigger_on_main(11, "schedule");
    pipeline.assert_run(1, 1, &["case-1"]);
    pipeline.assert_run(1, 0, &["case-1"]);

    pipeline.push_to_pull_request(901, HEAD_COMMIT, &[("prompt.txt", "a change")]);
    pipeline.assert_run(0, 1, &[]);
}

#[test]
fn redraw_of_a_blocked_commit_needs_a_later_approval() {
    let mut pipeline = create_blocked_pipeline();
    pipeline.approve_commit(HEAD_COMMIT, "2026-01-02T10:00:00Z".parse().unwrap());
    pipeline.cache.clear();
    let report = pipeline
        .assert_run(4, 1, &["before the results were drawn again"])
        .read_report();
    assert_eq!(report["reasons"], json!(["results_redrawn"]));
    pipeline.assert_run(4, 0, &[]);
    pipeline.approve_commit(HEAD_COMMIT, Timestamp::now());
    pipeline.assert_run(0, 0, &["`reviewer`"]);
}

#[test]
fn redraw_is_detected_by_tree_and_by_fingerprint() {
    // An empty commit whose merge gained a file from `main`, and a commit that changes only documentation.
    for (changes, merged_path) in [
        (&[("prompt.txt", "a change")][..], "library.txt"),
        (&[("README.md", "text")], "README.md"),
    ] {
        let mut pipeline = create_blocked_pipeline();
        pipeline.cache.clear();
        pipeline.push_to_pull_request(901, &make_commit_id('b'), changes);
        pipeline.job.workspace.write_file(merged_path, "text");
        pipeline.assert_run(4, 1, &["commit `aaaaaaa`"]);
    }
}

#[test]
fn unreadable_history_does_not_allow() {
    let mut pipeline = Pipeline::new("id: floor, min: 0.9");
    pipeline
        .job
        .github
        .lock_state()
        .permissions
        .remove("checks");
    pipeline
        .run_action()
        .0
        .assert_error(5, "draw_history_unreadable", &["`checks: write`"]);
}

#[test]
fn missing_verdicts_are_neither_cached_nor_uploaded_and_may_be_rerun() {
    for event in ["pull_request", "push"] {
        let mut pipeline = Pipeline::with_baseline("id: floor, min: 0.9");
        if event == "push" {
            pipeline.trigger_on_main(11, event);
        }
        pipeline.set_verdicts(50, "");
        pipeline.run_action().0.assert_outcome(3, &[]);
        assert_eq!((pipeline.cache.len(), pipeline.count_baselines()), (0, 1));
        pipeline.set_verdicts(0, "");
        pipeline.assert_run(0, 1, &[]);
    }
}

#[test]
fn failed_command_exits_5_and_may_be_rerun() {
    let mut pipeline = Pipeline::new("id: floor, min: 0.9");
    pipeline.trigger_on_main(10, "push");
    fs::remove_file(pipeline.model.get_path("scores.csv")).unwrap();
    pipeline
        .run_action()
        .0
        .assert_error(5, "evaluation_incomplete", &["`details: true`"]);
    assert_eq!(pipeline.count_baselines(), 0);
    pipeline.set_verdicts(0, "");
    pipeline.assert_run(0, 1, &[]);
}

#[test]
fn decision_without_an_evaluation_step_exits_5() {
    let mut pipeline = Pipeline::new("id: floor, min: 0.9");
    let state_directory = Sandbox::new();
    pipeline
        .run_phase("decide", state_directory.get_root())
        .assert_error(5, "evaluation_incomplete", &[]);
}

#[test]
fn privileged_events_never_evaluate() {
    let mut pipeline = Pipeline::new("id: floor, min: 0.9");
    let workflow_run = json!({ "workflow_run": {
        "event": "push", "head_sha": HEAD_COMMIT, "head_branch": "feature", "workflow_id": 5,
    } });
    for (event, fields) in [
        ("pull_request_target", build_pull_request_event(HEAD_COMMIT)),
        ("workflow_run", workflow_run),
        ("issue_comment", json!({})),
    ] {
        pipeline.job.set_event(event, fields);
        pipeline
            .assert_run(2, 0, &[])
            .assert_error(2, "evaluation_not_permitted", &[event]);
    }
}

#[test]
fn policy_without_evaluation_needs_scores() {
    let mut pipeline = Pipeline::new("id: floor, min: 0.9");
    pipeline
        .job
        .workspace
        .write_file("release.yaml", build_policy(&["id: floor, min: 0.9"]));
    pipeline.assert_run(2, 0, &["`scores` is empty"]);
}

#[test]
fn only_a_private_repository_stores_and_logs_answers() {
    for is_private in [false, true] {
        let mut pipeline = Pipeline::with_baseline("id: floor, min: 0.9");
        let mut event = build_pull_request_event(HEAD_COMMIT);
        event["repository"] = build_repository(is_private);
        pipeline.job.set_event("pull_request", event);
        pipeline.set_verdicts(30, "false");
        let result = pipeline.assert_run(1, 1, &[]);

        let cached_files = pipeline.cache[0].1.iter();
        let cached_text: String = cached_files
            .map(|(_, content)| String::from_utf8_lossy(content))
            .collect();
        assert!(
            cached_text.contains("billing"),
            "a later rule can select on a short tag"
        );
        let html = fs::read_to_string(&result.outputs["report-html"]).unwrap();
        for text in [&cached_text, &result.log, &html] {
            assert_eq!(text.contains(ANSWER), is_private, "{text}");
        }
    }
}

#[test]
fn label_overrules_the_judge_on_results_without_text() {
    let mut pipeline = Pipeline::with_baseline("id: clean, max_failures: 0");
    let workspace = &pipeline.job.workspace;
    let policy = workspace
        .read_file("release.yaml")
        .replace("deterministic: true, ", "");
    workspace.write_file(
        "release.yaml",
        policy + "require_validated_evaluators: false\n",
    );
    pipeline.set_verdicts(1, "false");
    pipeline.assert_run(1, 1, &["case-0"]);

    // A person labels the same answer in a local run.
    let workspace = &pipeline.job.workspace;
    let (scores_path, sheet_path) = (
        pipeline.model.get_path("scores.csv"),
        pipeline.model.get_path("sheet.csv"),
    );
    let paths = [scores_path.to_str().unwrap(), sheet_path.to_str().unwrap()];
    let output = workspace.run_command(&[
        "labels",
        "export",
        paths[0],
        "--criterion=safe",
        "--flagged",
        "--out",
        paths[1],
    ]);
    assert_eq!(output.exit_code, 0, "{output:?}");
    let sheet = pipeline.model.read_file("sheet.csv");
    let mut cells = sheet.split([',', '"', '\n']);
    let digest = cells
        .find_map(|cell| cell.strip_prefix('f').filter(|digits| digits.len() == 16))
        .unwrap();
    workspace.write_file(
        "labels.csv",
        format!("case_id,criterion,label,judge_passed,answer_id,selection\ncase-0,safe,true,false,a{digest},flagged\n"),
    );
    pipeline.approve_commit(HEAD_COMMIT, Timestamp::now());
    let report = pipeline.run_action().0.read_report();
    assert_eq!(report["rules"][0]["evidence_state"], "PASS", "{report:#}");
    assert_eq!(pipeline.model.read_file("calls"), "");
}

#[test]
fn missing_verdict_that_no_rule_needs_does_not_prevent_caching() {
    let mut pipeline = Pipeline::with_baseline("id: floor, min: 0.9");
    let policy = pipeline
        .job
        .workspace
        .read_file("release.yaml")
        .replace("deterministic: true, ", "");
    pipeline.job.workspace.write_file("release.yaml", policy);
    pipeline.set_verdicts(1, "");
    for expected_count in [1, 0] {
        let (result, call_count) = pipeline.run_action();
        assert_eq!(
            result.read_report()["rules"][0]["reasons"][0],
            "evaluator_not_validated"
        );
        assert_eq!(call_count, expected_count);
    }
}
