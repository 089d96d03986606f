//! Finds an artifact that the base branch's own workflow uploaded.

use std::cmp::Reverse;

use http::StatusCode;
use octocrab::models::ArtifactId;
use octocrab::models::commits::GithubCommitStatus;
use serde::Deserialize;

use crate::github::client::{ApiClient, ApiError, encode_component};
use crate::github::fetch::runs::{fetch_current_run, list_recent_runs};
use crate::github::models::WorkflowRun;
use crate::github::session::Session;

/// For each event. Each run can cost one request.
const MAX_RUN_COUNT: u32 = 30;

pub(super) struct ArtifactQuery<'a> {
    pub(super) name: &'a str,
    /// The events whose runs are trusted.
    pub(super) events: &'a [&'a str],
    pub(super) branch: &'a str,
    pub(super) base_commit: &'a str,
}

pub(super) struct ArtifactMatch {
    pub(super) artifact: Artifact,
    pub(super) commit: String,
}

#[derive(Deserialize)]
pub(super) struct Artifact {
    pub(super) id: ArtifactId,
    name: String,
    pub(super) size_in_bytes: u64,
    #[serde(rename = "expired")]
    pub(super) is_expired: bool,
    /// `sha256:` and hex digits, if the uploader recorded a digest.
    pub(super) digest: Option<String>,
}

/// Returns the base commit's newest artifact, or else that of the newest run on an ancestor.
pub(super) fn find_artifact(
    session: Session,
    query: &ArtifactQuery,
) -> Result<Option<ArtifactMatch>, ApiError> {
    let client = session.client;
    let workflow = find_workflow(session)?;
    let commit_filter = format!("&head_sha={}", encode_component(query.base_commit));
    for run in list_trusted_runs(session, query, &workflow, &commit_filter)? {
        if run.head_sha == query.base_commit
            && let Some(artifact) = fetch_run_artifact(client, &run, query.name)?
        {
            return Ok(Some(ArtifactMatch {
                artifact,
                commit: run.head_sha,
            }));
        }
    }
    for run in list_trusted_runs(session, query, &workflow, "")? {
        if run.head_sha != query.base_commit
            && let Some(artifact) = fetch_run_artifact(client, &run, query.name)?
            && is_ancestor(client, &run.head_sha, query.base_commit)?
        {
            return Ok(Some(ArtifactMatch {
                artifact,
                commit: run.head_sha,
            }));
        }
    }
    Ok(None)
}

/// Returns the id or file name of the workflow that uploads the baseline.
fn find_workflow(session: Session) -> Result<String, ApiError> {
    if let Some(file_name) = &session.settings.baseline_workflow {
        return Ok(file_name.trim_prefix(".github/workflows/").to_owned());
    }
    if let Some(workflow_id) = session.context.upstream_workflow_id {
        return Ok(workflow_id.to_string());
    }
    Ok(fetch_current_run(session.client, session.context)?
        .workflow_id
        .to_string())
}

/// Returns the runs newest first.
fn list_trusted_runs(
    session: Session,
    query: &ArtifactQuery,
    workflow: &str,
    filter: &str,
) -> Result<Vec<WorkflowRun>, ApiError> {
    let context = session.context;
    let mut runs = Vec::new();
    for event in query.events {
        let path = format!(
            "actions/workflows/{}/runs?event={event}&branch={}&per_page={MAX_RUN_COUNT}{filter}",
            encode_component(workflow),
            encode_component(query.branch)
        );
        runs.extend(list_recent_runs(session.client, &path)?);
    }
    runs.retain(|run| {
        // A commit that is compared with its own results can never regress.
        let is_own_result = (context.is_push() && run.head_sha == context.head_commit)
            || Some(run.id) == context.run_id;
        // A fork's branch can have the same name, and its runs are in the same list.
        query.events.contains(&run.event.as_str())
            && run.head_branch.as_deref() == Some(query.branch)
            && !run.is_from_fork()
            && !is_own_result
    });
    runs.sort_by_key(|run| Reverse(run.id));
    Ok(runs)
}

/// A run with several attempts can have several artifacts of one name. The newest is returned.
fn fetch_run_artifact(
    client: &ApiClient,
    run: &WorkflowRun,
    name: &str,
) -> Result<Option<Artifact>, ApiError> {
    #[derive(Deserialize)]
    struct ArtifactPage {
        artifacts: Vec<Artifact>,
    }
    let page: ArtifactPage = client.get_json(&format!(
        "actions/runs/{}/artifacts?name={}&per_page=100",
        run.id,
        encode_component(name)
    ))?;
    let named_artifacts = page
        .artifacts
        .into_iter()
        .filter(|artifact| artifact.name == name);
    Ok(named_artifacts.max_by_key(|artifact| artifact.id))
}

/// Excludes a tag that has the branch's name, rewritten history, and later commits.
fn is_ancestor(client: &ApiClient, ancestor: &str, descendant: &str) -> Result<bool, ApiError> {
    #[derive(Deserialize)]
    struct Comparison {
        status: GithubCommitStatus,
    }
    let path = format!(
        "compare/{}...{}?per_page=1",
        encode_component(ancestor),
        encode_component(descendant)
    );
    match client.get_json::<Comparison>(&path) {
        Ok(comparison) => Ok(matches!(comparison.status, GithubCommitStatus::Ahead)),
        // The two commits have no common history.
        Err(error) if error.has_status(StatusCode::NOT_FOUND) => Ok(false),
        Err(error) => Err(error),
    }
}
