//! Approval by a label, for a maintainer who has no second reviewer.
//!
//! A re-run keeps its original payload, so the label is read from the API.

use jiff::Timestamp;
use octocrab::models::Label;

use super::reviews::{LatestReview, list_change_requests};
use super::validator::{Access, ApprovalValidator, Rejection, ValidatedApproval};
use crate::github::client::{ApiError, encode_component};
use crate::github::fetch::runs::list_recent_runs;
use crate::github::models::{IssueEvent, IssueEventKind};

/// Returns `None` if the pull request does not have the label `label_name`.
pub(super) fn validate_label(
    validator: &ApprovalValidator,
    label_name: &str,
    reviews: &[LatestReview],
) -> Result<Option<ValidatedApproval>, ApiError> {
    let pull_request = validator.pull_request;
    let labels: Vec<Label> = validator
        .client
        .list_items(&format!("issues/{}/labels", pull_request.number))?;
    if !labels
        .iter()
        .any(|label| label.name.eq_ignore_ascii_case(label_name))
    {
        return Ok(None);
    }
    let events = validator.fetch_events()?.iter();
    let latest_event = events
        .filter(|event| is_label_added(event, label_name))
        .max_by_key(|event| event.created_at);
    let Some(IssueEvent {
        actor: Some(user),
        created_at,
        ..
    }) = latest_event
    else {
        return Ok(None);
    };

    // Any author with write access could otherwise approve their own change. An admin can already
    // bypass the required check.
    let rejection =
        if pull_request.is_authored_by(user) && validator.fetch_access(user)? != Access::Admin {
            Some(Rejection::OwnLabel)
        } else if fetch_push_time(validator)?.is_none_or(|pushed_at| *created_at < pushed_at) {
            Some(Rejection::LabelPredatesCommit)
        } else {
            validator.find_rejection(user, *created_at, &list_change_requests(reviews))?
        };
    Ok(Some(ValidatedApproval {
        login: user.login.clone(),
        rejection,
    }))
}

fn is_label_added(event: &IssueEvent, label_name: &str) -> bool {
    event.kind == IssueEventKind::Labeled
        && event
            .label
            .as_ref()
            .is_some_and(|label| label.name.eq_ignore_ascii_case(label_name))
}

/// The time of the first workflow run on the pull request's head. A commit's own date is not used,
/// because its author chooses it.
fn fetch_push_time(validator: &ApprovalValidator) -> Result<Option<Timestamp>, ApiError> {
    let head = &validator.pull_request.head;
    let path = format!(
        "actions/runs?event=pull_request&head_sha={}&per_page=100",
        encode_component(&head.sha)
    );
    let runs = list_recent_runs(validator.client, &path)?;
    let branch_runs = runs
        .iter()
        .filter(|run| run.head_branch.as_ref() == Some(&head.branch));
    Ok(branch_runs.map(|run| run.created_at).min())
}
