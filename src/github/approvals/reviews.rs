//! Approvals by review.

use indexmap::IndexMap;
use jiff::Timestamp;
use octocrab::models::pulls::ReviewState;
use serde::Deserialize;

use super::validator::{ApprovalValidator, ChangeRequest, Rejection, ValidatedApproval};
use crate::github::client::{ApiClient, ApiError};
use crate::github::models::User;

#[derive(Deserialize)]
struct Review {
    user: Option<User>,
    state: ReviewState,
    commit_id: Option<String>,
    submitted_at: Option<Timestamp>,
}

/// A reviewer's latest approval, request for changes or dismissed review.
pub(super) struct LatestReview {
    user: User,
    state: ReviewState,
    commit_id: Option<String>,
    submitted_at: Timestamp,
}

/// Returns one review for each reviewer, oldest first. A comment does not replace an earlier review.
pub(super) fn fetch_latest_reviews(
    client: &ApiClient,
    pull_number: u64,
) -> Result<Vec<LatestReview>, ApiError> {
    let mut reviews: Vec<Review> = client.list_items(&format!("pulls/{pull_number}/reviews"))?;
    // The API orders reviews by creation, which can be long before submission.
    reviews.sort_by_key(|review| review.submitted_at);
    let mut reviews_by_login = IndexMap::new();
    for review in reviews {
        let (Some(user), Some(submitted_at)) = (review.user, review.submitted_at) else {
            continue;
        };
        if matches!(review.state, ReviewState::Commented | ReviewState::Pending) {
            continue;
        }
        reviews_by_login.shift_remove(&user.login);
        let latest = LatestReview {
            user,
            state: review.state,
            commit_id: review.commit_id,
            submitted_at,
        };
        reviews_by_login.insert(latest.user.login.clone(), latest);
    }
    Ok(reviews_by_login.into_values().collect())
}

pub(super) fn list_change_requests(reviews: &[LatestReview]) -> Vec<ChangeRequest<'_>> {
    reviews
        .iter()
        .filter(|review| review.state == ReviewState::ChangesRequested)
        .map(|review| ChangeRequest {
            user: &review.user,
            submitted_at: review.submitted_at,
        })
        .collect()
}

pub(super) fn validate_reviews(
    validator: &ApprovalValidator,
    reviews: &[LatestReview],
) -> Result<Vec<ValidatedApproval>, ApiError> {
    let pull_request = validator.pull_request;
    let change_requests = list_change_requests(reviews);
    let mut approvals = Vec::new();
    for review in reviews
        .iter()
        .filter(|review| review.state == ReviewState::Approved)
    {
        let rejection = if pull_request.is_authored_by(&review.user) {
            Some(Rejection::OwnReview)
        } else if review.commit_id.as_ref() != Some(&pull_request.head.sha) {
            Some(Rejection::OtherCommit)
        } else {
            validator.find_rejection(&review.user, review.submitted_at, &change_requests)?
        };
        approvals.push(ValidatedApproval {
            login: review.user.login.clone(),
            rejection,
        });
    }
    Ok(approvals)
}
