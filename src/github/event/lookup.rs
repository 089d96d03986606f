//! Asks the API for the parts of the [`Context`] that an event's payload lacks.

use super::context::{Context, Subject};
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::github::client::{ApiClient, ApiError, encode_component};
use crate::github::models::{PullRequest, Repository};

pub(in crate::github) fn complete_context(
    client: &ApiClient,
    context: &mut Context,
) -> Result<(), Diagnostic> {
    // Without the default branch, a working branch would be taken for a reviewed one.
    if context.default_branch.is_none() && matches!(context.subject, Subject::Commit { .. }) {
        let repository: Repository = client
            .get_json(&format!("/repos/{}", context.repository))
            .map_err(|error| {
                let message = format!("cannot find the repository's default branch: {error}");
                Diagnostic::new(GithubCode::GithubContext, message)
                    .with_help(error.get_help("contents: read"))
            })?;
        context.default_branch = repository.default_branch;
        context.is_private = repository.is_private;
    }
    if let Subject::UnresolvedPullRequest(head_label) = &context.subject {
        match find_open_pull_request(client, context, head_label) {
            Ok(pull_request) => context.subject = Subject::PullRequest(pull_request),
            Err(error) => return Err(make_pull_request_error(&error)),
        }
    }
    Ok(())
}

/// Finds the open pull request whose head is `context.head_commit` on `head_label` (`owner:branch`).
fn find_open_pull_request(
    client: &ApiClient,
    context: &Context,
    head_label: &str,
) -> Result<PullRequest, ApiError> {
    let mut candidates: Vec<PullRequest> = client.list_items(&format!(
        "pulls?state=open&head={}",
        encode_component(head_label)
    ))?;
    candidates.retain(|candidate| candidate.head.sha == context.head_commit);
    // The candidates share one status, so one into a less strict branch must not set it.
    let default_index = candidates
        .iter()
        .position(|candidate| Some(&candidate.base.branch) == context.default_branch.as_ref());
    let message = match (default_index, candidates.len()) {
        (Some(index), _) => return Ok(candidates.swap_remove(index)),
        (None, 1) => return Ok(candidates.swap_remove(0)),
        (None, 0) => "no open pull request has this commit as its head",
        (None, _) => "several open pull requests have this commit as their head",
    };
    Err(ApiError::InvalidContent(message.to_owned()))
}

fn make_pull_request_error(error: &ApiError) -> Diagnostic {
    let help = match error {
        ApiError::InvalidContent(_) => "see the run of the pull request's newest commit".to_owned(),
        _ => error.get_help("pull-requests: read"),
    };
    let message = format!("cannot find the pull request of this run: {error}");
    Diagnostic::new(GithubCode::PullRequestUnknown, message).with_help(help)
}
