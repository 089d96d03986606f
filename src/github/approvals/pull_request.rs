//! Finds the pull request whose approvals apply to the commit under test.

use crate::github::client::{ApiClient, ApiError, encode_component};
use crate::github::event::{Context, Subject};
use crate::github::models::{IssueEvent, IssueEventKind, PullRequest};

pub(super) fn find_pull_request(
    client: &ApiClient,
    context: &Context,
) -> Result<Option<PullRequest>, ApiError> {
    match &context.subject {
        Subject::PullRequest(pull_request) => Ok(Some(pull_request.clone())),
        Subject::MergeGroup {
            pull_number: Some(number),
            ..
        } => client.get_json(&format!("pulls/{number}")).map(Some),
        Subject::MergeGroup {
            pull_number: None, ..
        }
        | Subject::UnresolvedPullRequest(_) => Ok(None),
        Subject::Commit { .. } => find_by_commit(client, &context.head_commit),
    }
}

/// Finds the pull request that was merged as `commit`, or else one whose head it is. The API also
/// lists those that only contain the commit, whose reviewers saw other code.
fn find_by_commit(client: &ApiClient, commit: &str) -> Result<Option<PullRequest>, ApiError> {
    let candidates: Vec<PullRequest> =
        client.list_items(&format!("commits/{}/pulls", encode_component(commit)))?;
    for candidate in &candidates {
        if candidate.merged_at.is_some() && is_merged_as(client, candidate, commit)? {
            return Ok(Some(candidate.clone()));
        }
    }
    Ok(candidates
        .into_iter()
        .find(|candidate| candidate.head.sha == commit))
}

/// Reads the `merged` event, since API version 2026-03-10 has no `merge_commit_sha`.
fn is_merged_as(
    client: &ApiClient,
    pull_request: &PullRequest,
    commit: &str,
) -> Result<bool, ApiError> {
    let events: Vec<IssueEvent> =
        client.list_items(&format!("issues/{}/events", pull_request.number))?;
    Ok(events.iter().any(|event| {
        event.kind == IssueEventKind::Merged && event.commit_id.as_deref() == Some(commit)
    }))
}
