//! A change to the gate's workflow or to `protected_paths` needs approval.

use serde_json::json;

use super::fixtures::{
    HEAD_COMMIT, MERGE_COMMIT, QUEUE_COMMIT, TIP_COMMIT, build_floor_policy,
    build_merge_group_event, build_pull_request_event, build_scores,
};
use super::job::TestJob;
use super::mock::{Fault, Reply, make_commit_id};

const WORKFLOW_PATH: &str = ".github/workflows/release-gate.yml";
const BASE_FILES: [(&str, &str); 5] = [
    (WORKFLOW_PATH, "uses: oloproof/gate@main"),
    ("evals/cases.yaml", "cases"),
    ("evals/graders/tone.py", "grader"),
    ("prompts/system.txt", "prompt"),
    ("README.md", "text"),
];

/// The base policy protects `patterns`, and the pull request writes to `changed_path`.
fn create_changing_job(patterns: &[&str], changed_path: &str) -> TestJob {
    let policy = format!(
        "{}protected_paths: {}\n",
        build_floor_policy(0.5),
        json!(patterns)
    );
    let base_files = [&BASE_FILES[..], &[("release.yaml", &policy)]].concat();
    let mut job = TestJob::with_base_files(&base_files, &policy, &build_scores(0));
    apply_change(&mut job, changed_path);
    job
}

fn apply_change(job: &mut TestJob, changed_path: &str) {
    job.set_variable(
        "GITHUB_WORKFLOW_REF",
        &format!("acme/app/{WORKFLOW_PATH}@refs/pull/7/merge"),
    );
    let mut state = job.github.lock_state();
    state
        .git
        .add_commit(HEAD_COMMIT, &[TIP_COMMIT], &[(changed_path, "changed")]);
    for commit in [MERGE_COMMIT, QUEUE_COMMIT] {
        state.git.add_commit(
            commit,
            &[TIP_COMMIT, HEAD_COMMIT],
            &[(changed_path, "changed")],
        );
    }
}

#[test]
fn only_a_matching_change_needs_approval() {
    for (pattern, changed_path, expected) in [
        ("evals", "evals/graders/tone.py", 4),
        ("./evals/", "evals/new.yaml", 4),
        ("/evals/cases.yaml", "evals/cases.yaml", 4),
        ("evals/**", "evals/graders/tone.py", 4),
        ("evals/*", "evals/graders/tone.py", 4),
        ("**/*.py", "evals/graders/tone.py", 4),
        ("{evals,prompts}/*.txt", "prompts/system.txt", 4),
        ("new/**", "new/file", 4),
        ("evals", "evals-old/cases.yaml", 0),
        ("evals/*.yaml", "evals/graders/tone.py", 0),
        ("**/*.py", "README.md", 0),
        ("absent/**", "README.md", 0),
    ] {
        let step = create_changing_job(&[pattern], changed_path).run_gate(&[]);
        assert_eq!(
            step.exit_code, expected,
            "{pattern} {changed_path}: {}",
            step.log
        );
        assert_eq!(
            step.summary.contains(changed_path),
            expected == 4,
            "{}",
            step.summary
        );
    }
}

#[test]
fn deletion_needs_approval_even_if_the_change_drops_the_pattern() {
    let job = create_changing_job(&["evals/**"], "README.md");
    job.github
        .lock_state()
        .git
        .get_files_mut(MERGE_COMMIT)
        .remove("evals/cases.yaml");
    job.workspace
        .write_file("release.yaml", build_floor_policy(0.5));
    let report = job
        .run_gate(&[])
        .assert_outcome(4, &["evals/cases.yaml"])
        .read_report();
    assert!(
        report["reasons"]
            .as_array()
            .unwrap()
            .contains(&json!("protected_paths_changed"))
    );

    job.github
        .lock_state()
        .add_review("reviewer", "APPROVED", HEAD_COMMIT);
    job.run_gate(&[]).assert_outcome(0, &["`reviewer`"]);
}

#[test]
fn every_unmerged_event_checks_the_paths() {
    let mut job = create_changing_job(&["evals"], "evals/cases.yaml");
    job.set_event("merge_group", build_merge_group_event())
        .run_gate(&[])
        .assert_outcome(4, &[]);
    job.set_event("pull_request_target", build_pull_request_event(HEAD_COMMIT))
        .run_gate(&[])
        .assert_outcome(4, &[]);
    job.set_push_event("feature", HEAD_COMMIT)
        .run_gate(&[])
        .assert_outcome(4, &[]);
    job.set_push_event("main", HEAD_COMMIT)
        .run_gate(&[])
        .assert_outcome(0, &[]);
}

#[test]
fn later_change_on_main_is_not_attributed_to_the_pull_request() {
    let mut job = create_changing_job(&["evals"], "README.md");
    job.github
        .lock_state()
        .git
        .push_to_main(&make_commit_id('3'), &[("evals/cases.yaml", "more cases")]);
    job.run_gate(&[]).assert_outcome(0, &[]);
    job.set_push_event("feature", HEAD_COMMIT)
        .run_gate(&[])
        .assert_outcome(0, &[]);
}

#[test]
fn own_workflow_is_always_protected() {
    create_changing_job(&[], WORKFLOW_PATH)
        .run_gate(&[])
        .assert_outcome(4, &[WORKFLOW_PATH]);
    create_changing_job(&[], ".github/workflows/lint.yml")
        .run_gate(&[])
        .assert_outcome(0, &[]);
}

#[test]
fn workflow_pointed_at_a_new_policy_needs_approval_unless_it_had_no_gate() {
    for (base_files, expected) in [
        (&BASE_FILES[..], 4),
        (&[(WORKFLOW_PATH, "run: make test")], 0),
        (&[], 0),
    ] {
        let mut job =
            TestJob::with_base_files(base_files, &build_floor_policy(0.5), &build_scores(0));
        apply_change(&mut job, WORKFLOW_PATH);
        job.run_gate(&[]).assert_outcome(expected, &[]);
    }
}

#[test]
fn unreadable_tree_is_not_treated_as_unchanged() {
    let truncated = Reply::from_json(200, &json!({ "truncated": true, "tree": [] }));
    for (url_part, reply) in [
        ("git/commits", Reply::from_error(502, "")),
        ("recursive", truncated),
    ] {
        let job = create_changing_job(&["**/*.py"], "README.md");
        job.github
            .lock_state()
            .inject_fault("GET", url_part, usize::MAX, Fault::Respond(reply));
        job.run_gate(&[])
            .assert_error(5, "protected_paths_unreadable", &[]);
    }
}
