//! The conditions that reviews and labels share.

use std::cell::OnceCell;

use http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;

use crate::github::client::{ApiClient, ApiError, encode_component};
use crate::github::models::{IssueEvent, IssueEventKind, PullRequest, User};

/// An approval, which counts if it has no `rejection`.
pub(super) struct ValidatedApproval {
    pub(super) login: String,
    pub(super) rejection: Option<Rejection>,
}

pub(super) enum Rejection {
    OwnReview,
    OwnLabel,
    Bot,
    OtherCommit,
    LabelPredatesCommit,
    NoWriteAccess,
    ChangesRequested { login: String },
    ForcePushed,
    PredatesResults,
}

/// A reviewer's standing request for changes.
pub(super) struct ChangeRequest<'a> {
    pub(super) user: &'a User,
    pub(super) submitted_at: Timestamp,
}

/// GitHub reports the role `maintain` as `write`, and `triage` as `read`.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Access {
    Admin,
    Write,
    #[serde(other)]
    ReadOnly,
}

pub(super) struct ApprovalValidator<'a> {
    pub(super) client: &'a ApiClient,
    pub(super) pull_request: &'a PullRequest,
    not_before: Option<Timestamp>,
    events: OnceCell<Vec<IssueEvent>>,
}

impl<'a> ApprovalValidator<'a> {
    pub(super) fn new(
        client: &'a ApiClient,
        pull_request: &'a PullRequest,
        not_before: Option<Timestamp>,
    ) -> Self {
        Self {
            client,
            pull_request,
            not_before,
            events: OnceCell::new(),
        }
    }

    /// Checks an approval that `user` gave at `approved_at`.
    pub(super) fn find_rejection(
        &self,
        user: &User,
        approved_at: Timestamp,
        change_requests: &[ChangeRequest],
    ) -> Result<Option<Rejection>, ApiError> {
        if user.is_bot() {
            return Ok(Some(Rejection::Bot));
        }
        if self.fetch_access(user)? == Access::ReadOnly {
            return Ok(Some(Rejection::NoWriteAccess));
        }
        for request in change_requests {
            if request.submitted_at >= approved_at
                && self.fetch_access(request.user)? != Access::ReadOnly
            {
                let login = request.user.login.clone();
                return Ok(Some(Rejection::ChangesRequested { login }));
            }
        }
        // After a force push, GitHub may point an old review's `commit_id` at the new head.
        for event in self.fetch_events()? {
            if event.kind == IssueEventKind::HeadRefForcePushed && event.created_at >= approved_at {
                return Ok(Some(Rejection::ForcePushed));
            }
        }
        if self
            .not_before
            .is_some_and(|not_before| approved_at < not_before)
        {
            return Ok(Some(Rejection::PredatesResults));
        }
        Ok(None)
    }

    pub(super) fn fetch_access(&self, user: &User) -> Result<Access, ApiError> {
        #[derive(Deserialize)]
        struct Collaborator {
            permission: Access,
        }
        let path = format!("collaborators/{}/permission", encode_component(&user.login));
        match self.client.get_json::<Collaborator>(&path) {
            Ok(collaborator) => Ok(collaborator.permission),
            // Some bots and deleted accounts are not users of the repository at all.
            Err(error) if error.has_status(StatusCode::NOT_FOUND) => Ok(Access::ReadOnly),
            Err(error) => Err(error),
        }
    }

    pub(super) fn fetch_events(&self) -> Result<&[IssueEvent], ApiError> {
        if let Some(events) = self.events.get() {
            return Ok(events);
        }
        let path = format!("issues/{}/events", self.pull_request.number);
        let events = self.client.list_items(&path)?;
        Ok(self.events.get_or_init(|| events))
    }
}
