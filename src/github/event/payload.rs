//! Reads the [`Context`] from the runner's variables and the event's payload.

use std::fs;

use octocrab::models::{RunId, WorkflowId};
use serde::Deserialize;

use super::context::{Context, Subject};
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::github::models::{PullRequest, Repository};
use crate::github::workflow_commands::get_variable;

const BRANCH_PREFIX: &str = "refs/heads/";

#[derive(Deserialize)]
struct Payload {
    pull_request: Option<PullRequest>,
    merge_group: Option<MergeGroup>,
    workflow_run: Option<UpstreamRun>,
    repository: Option<Repository>,
    before: Option<String>,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_sha: String,
    head_ref: String,
    base_sha: String,
    base_ref: String,
}

#[derive(Deserialize)]
struct UpstreamRun {
    event: String,
    head_sha: String,
    head_branch: Option<String>,
    head_repository: Option<Repository>,
    workflow_id: WorkflowId,
    run_attempt: Option<u64>,
}

pub(in crate::github) fn read_context() -> Result<Context, Diagnostic> {
    let event_name = require_variable("GITHUB_EVENT_NAME")?;
    let payload = read_payload(&require_variable("GITHUB_EVENT_PATH")?)?;
    let (head_commit, subject) = find_subject(&event_name, &payload)?;
    let upstream_run = payload
        .workflow_run
        .filter(|_| event_name == "workflow_run");
    let upstream_attempt = upstream_run.as_ref().and_then(|run| run.run_attempt);
    let repository = require_variable("GITHUB_REPOSITORY")?;
    let run_id = parse_variable("GITHUB_RUN_ID").map(RunId);

    let mut merge_commit = None;
    if event_name.starts_with("pull_request") && event_name != "pull_request_target" {
        merge_commit = get_variable("GITHUB_SHA");
    }
    let mut run_url = None;
    if let (Some(server_url), Some(run_id)) = (get_variable("GITHUB_SERVER_URL"), run_id) {
        let server_url = server_url.trim_end_matches('/');
        run_url = Some(format!("{server_url}/{repository}/actions/runs/{run_id}"));
    }
    Ok(Context {
        api_url: require_variable("GITHUB_API_URL")?,
        is_private: payload
            .repository
            .as_ref()
            .is_some_and(|repository| repository.is_private),
        default_branch: payload
            .repository
            .and_then(|repository| repository.default_branch),
        event_name,
        subject,
        head_commit,
        merge_commit,
        run_id,
        run_url,
        run_attempt: parse_variable("GITHUB_RUN_ATTEMPT")
            .max(upstream_attempt)
            .unwrap_or(1),
        workflow_path: get_variable("GITHUB_WORKFLOW_REF")
            .and_then(|reference| parse_workflow_path(&reference, &repository)),
        upstream_workflow_id: upstream_run.map(|run| run.workflow_id),
        repository,
    })
}

fn read_payload(path: &str) -> Result<Payload, Diagnostic> {
    let bytes = fs::read(path).map_err(|error| {
        make_context_error(&format!("cannot read the event file: {}", error.kind()))
    })?;
    serde_json::from_slice(&bytes).map_err(|error| {
        make_context_error(&format!(
            "the event file is invalid at line {}",
            error.line()
        ))
    })
}

/// Returns the head commit and the subject.
fn find_subject(event_name: &str, payload: &Payload) -> Result<(String, Subject), Diagnostic> {
    let described = match event_name {
        _ if event_name.starts_with("pull_request") => {
            payload.pull_request.as_ref().map(|pull_request| {
                (
                    pull_request.head.sha.clone(),
                    Subject::PullRequest(pull_request.clone()),
                )
            })
        }
        "merge_group" => payload
            .merge_group
            .as_ref()
            .map(|group| (group.head_sha.clone(), group.to_subject())),
        "workflow_run" => payload
            .workflow_run
            .as_ref()
            .and_then(|run| Some((run.head_sha.clone(), run.to_subject()?))),
        _ => {
            let reference = require_variable("GITHUB_REF")?;
            let subject = Subject::Commit {
                branch: reference.strip_prefix(BRANCH_PREFIX).map(str::to_owned),
                is_push: event_name == "push",
                previous_commit: payload.before.clone(),
            };
            Some((require_variable("GITHUB_SHA")?, subject))
        }
    };
    described.ok_or_else(|| {
        make_context_error(
            "the event file does not describe the event that `GITHUB_EVENT_NAME` names",
        )
    })
}

impl MergeGroup {
    fn to_subject(&self) -> Subject {
        let entry = parse_queue_branch(self.head_ref.trim_prefix(BRANCH_PREFIX));
        Subject::MergeGroup {
            pull_number: entry.map(|(_, pull_number)| pull_number),
            base_branch: self.base_ref.trim_prefix(BRANCH_PREFIX).to_owned(),
            base_commit: Some(self.base_sha.clone()),
        }
    }
}

impl UpstreamRun {
    fn to_subject(&self) -> Option<Subject> {
        // The payload's own `pull_requests` is empty for forks, and names no author.
        if self.event.starts_with("pull_request") {
            let owner = &self.head_repository.as_ref()?.owner.as_ref()?.login;
            let branch = self.head_branch.as_ref()?;
            return Some(Subject::UnresolvedPullRequest(format!("{owner}:{branch}")));
        }
        if self.event == "merge_group" {
            let (base_branch, pull_number) = parse_queue_branch(self.head_branch.as_deref()?)?;
            return Some(Subject::MergeGroup {
                pull_number: Some(pull_number),
                base_branch: base_branch.to_owned(),
                base_commit: None,
            });
        }
        Some(Subject::Commit {
            branch: self.head_branch.clone(),
            is_push: self.event == "push",
            previous_commit: None,
        })
    }
}

/// Returns BRANCH and NUMBER of `gh-readonly-queue/BRANCH/pr-NUMBER-COMMIT`.
fn parse_queue_branch(branch: &str) -> Option<(&str, u64)> {
    let (base_branch, entry) = branch
        .strip_prefix("gh-readonly-queue/")?
        .rsplit_once('/')?;
    let (pull_number, _) = entry.strip_prefix("pr-")?.split_once('-')?;
    Some((base_branch, pull_number.parse().ok()?))
}

/// Returns PATH of `REPOSITORY/PATH@REF`. Both PATH and REF may contain `@`.
fn parse_workflow_path(reference: &str, repository: &str) -> Option<String> {
    let location = reference.strip_prefix(repository)?.strip_prefix('/')?;
    let (path, _) = location
        .split_once("@refs/")
        .or_else(|| location.rsplit_once('@'))?;
    Some(path.to_owned())
}

fn require_variable(name: &str) -> Result<String, Diagnostic> {
    get_variable(name).ok_or_else(|| make_context_error(&format!("`{name}` is not set")))
}

fn parse_variable(name: &str) -> Option<u64> {
    get_variable(name)?.parse().ok()
}

fn make_context_error(cause: &str) -> Diagnostic {
    Diagnostic::new(
        GithubCode::GithubContext,
        format!("cannot identify the commit under test: {cause}"),
    )
    .with_help("`oloproof github` runs inside GitHub Actions; anywhere else, use `oloproof gate`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queue_branch_is_parsed_from_its_last_segment() {
        assert_eq!(
            parse_queue_branch("gh-readonly-queue/fix/pr-1-a/pr-42-0f3c"),
            Some(("fix/pr-1-a", 42))
        );
        assert_eq!(parse_queue_branch("feature/pr-42-0f3c"), None);
    }

    #[test]
    fn workflow_path_is_known_only_in_the_same_repository() {
        for (reference, expected) in [
            (
                "acme/app/.github/workflows/a@b.yml@refs/heads/x@y",
                Some(".github/workflows/a@b.yml"),
            ),
            (
                "acme/app/.github/workflows/a.yml@0f3c",
                Some(".github/workflows/a.yml"),
            ),
            (
                "acme/app-rules/.github/workflows/a.yml@refs/heads/main",
                None,
            ),
        ] {
            assert_eq!(
                parse_workflow_path(reference, "acme/app").as_deref(),
                expected
            );
        }
    }
}
