//! A repository with a pull request, shared by the tests of the binary and of the action.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::mock::{MockGitHub, REPOSITORY, Run, build_pull_request};

pub(crate) const HEAD_COMMIT: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
/// The test merge of `HEAD_COMMIT` into `TIP_COMMIT`.
pub(crate) const MERGE_COMMIT: &str = "eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee";
pub(crate) const QUEUE_COMMIT: &str = "cccccccccccccccccccccccccccccccccccccccc";
/// The tip of `main`.
pub(crate) const TIP_COMMIT: &str = "2222222222222222222222222222222222222222";
/// The parent of `TIP_COMMIT`. It has no files, and events name it as the base.
pub(crate) const ROOT_COMMIT: &str = "1111111111111111111111111111111111111111";
pub(crate) const RUN_ID: u64 = 900;

/// A policy on the metric `safe`, whose first rule is on line 5.
pub(crate) fn build_policy(rules: &[impl AsRef<str>]) -> String {
    let mut policy =
        "version: 1\nmetrics:\n  safe: {deterministic: true, better: higher}\nrules:\n".to_owned();
    for rule in rules {
        policy += &format!("  - {{metric: safe, {}}}\n", rule.as_ref());
    }
    policy
}

pub(crate) fn build_floor_policy(min: f64) -> String {
    build_policy(&[format!("id: floor, min: {min}")])
}

pub(crate) fn build_regression_policy() -> String {
    build_policy(&["id: nothing-broke, max_regressions: 0"])
}

/// 100 cases, of which the first `failure_count` fail. With 20, a floor of 0.9 fails and 0.5 passes.
pub(crate) fn build_scores(failure_count: usize) -> String {
    let mut scores = "case_id,criterion,passed\n".to_owned();
    for index in 0..100 {
        scores += &format!("case-{index},safe,{}\n", index >= failure_count);
    }
    scores
}

/// Starts a mock whose `main` has `files`, with a pull request that changes none of them.
pub(crate) fn start_github(files: &[(&str, &str)]) -> MockGitHub {
    let github = MockGitHub::new();
    let mut state = github.lock_state();
    state.git.push_to_main(ROOT_COMMIT, &[]);
    state.git.push_to_main(TIP_COMMIT, files);
    state.git.add_commit(HEAD_COMMIT, &[TIP_COMMIT], &[]);
    state
        .git
        .add_commit(MERGE_COMMIT, &[TIP_COMMIT, HEAD_COMMIT], &[]);
    state
        .git
        .add_commit(QUEUE_COMMIT, &[TIP_COMMIT, HEAD_COMMIT], &[]);
    state.pull_requests.push(build_pull_request(HEAD_COMMIT));
    state.runs.push(Run::for_pull_request(RUN_ID, HEAD_COMMIT));
    state.collaborators = HashMap::from([
        ("author", "write"),
        ("reviewer", "write"),
        ("maintainer", "admin"),
        ("helper[bot]", "write"),
        ("visitor", "read"),
    ]);
    drop(state);
    github
}

/// Adds the repository to an event's payload, unless `fields` has one.
pub(crate) fn build_event(mut fields: Value) -> String {
    if fields.get("repository").is_none() {
        fields["repository"] = build_repository(false);
    }
    fields.to_string()
}

pub(crate) fn build_repository(is_private: bool) -> Value {
    json!({ "full_name": REPOSITORY, "default_branch": "main", "private": is_private })
}

pub(crate) fn build_pull_request_event(head_commit: &str) -> Value {
    json!({ "pull_request": build_pull_request(head_commit) })
}

/// A queue entry for the pull request, on top of the tip.
pub(crate) fn build_merge_group_event() -> Value {
    json!({ "merge_group": {
        "head_sha": QUEUE_COMMIT,
        "head_ref": format!("refs/heads/gh-readonly-queue/main/pr-7-{TIP_COMMIT}"),
        "base_sha": TIP_COMMIT,
        "base_ref": "refs/heads/main",
    } })
}
