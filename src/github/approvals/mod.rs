//! Who has approved the commit under test, by a review or by the approval label.

mod label;
mod pull_request;
mod reviews;
mod validator;

use jiff::Timestamp;

use self::validator::{ApprovalValidator, Rejection};
use super::client::ApiError;
use super::models::abbreviate_commit;
use super::session::Session;
use crate::text::quote_name;

#[derive(Debug, Default)]
pub(super) struct Approvals {
    pub(super) approver_logins: Vec<String>,
    /// The report's notes on why an approval does not count.
    pub(super) rejection_notes: Vec<String>,
}

/// An approval before `not_before` is rejected. Any error leaves no approval at all, because a page
/// that could not be read may hold a request for changes.
pub(super) fn fetch_approvals(
    session: Session,
    not_before: Option<Timestamp>,
) -> Result<Approvals, ApiError> {
    let mut approvals = Approvals::default();
    let Some(pull_request) = pull_request::find_pull_request(session.client, session.context)?
    else {
        approvals.rejection_notes.push(
            "No pull request is behind this commit, so only the `approved-by` input can approve it.".to_owned(),
        );
        return Ok(approvals);
    };
    let validator = ApprovalValidator::new(session.client, &pull_request, not_before);
    let latest_reviews = reviews::fetch_latest_reviews(session.client, pull_request.number)?;
    let mut candidates = reviews::validate_reviews(&validator, &latest_reviews)?;
    if let Some(label_name) = &session.settings.approval_label {
        candidates.extend(label::validate_label(
            &validator,
            label_name,
            &latest_reviews,
        )?);
    }
    for candidate in candidates {
        match candidate.rejection {
            None if approvals.approver_logins.contains(&candidate.login) => {}
            None => approvals.approver_logins.push(candidate.login),
            Some(rejection) => approvals.rejection_notes.push(format!(
                "The approval by {} does not count: {}.",
                quote_name(&candidate.login),
                describe_rejection(&rejection, &pull_request.head.sha)
            )),
        }
    }
    Ok(approvals)
}

fn describe_rejection(rejection: &Rejection, head_commit: &str) -> String {
    let commit = quote_name(abbreviate_commit(head_commit));
    match rejection {
        Rejection::OwnReview => "it is the author's own".to_owned(),
        Rejection::OwnLabel => {
            "an author's own label counts only if they are an admin of the repository".to_owned()
        }
        Rejection::Bot => "it is a bot's, and this needs a person".to_owned(),
        Rejection::OtherCommit => format!("it is not of commit {commit}"),
        Rejection::LabelPredatesCommit => {
            format!("the label was added before commit {commit}, so remove it and add it again")
        }
        Rejection::NoWriteAccess => "they have no write access to the repository".to_owned(),
        Rejection::ChangesRequested { login } => {
            format!("{} has since requested changes", quote_name(login))
        }
        Rejection::ForcePushed => "the branch has since been force-pushed".to_owned(),
        Rejection::PredatesResults => {
            "it was given before the results were drawn again, so approve once more".to_owned()
        }
    }
}
