//! The one comment that a gate keeps on a pull request.

use http::{Method, StatusCode};
use octocrab::models::CommentId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::publication::Publication;
use crate::github::client::{ApiClient, ApiError, encode_component};
use crate::github::event::Context;
use crate::github::models::User;

pub(super) struct CommentTarget<'a> {
    pub(super) pull_number: u64,
    pub(super) check_name: &'a str,
    /// The token's login, if it is already known.
    pub(super) author_login: Option<String>,
}

#[derive(Deserialize)]
struct Comment {
    id: CommentId,
    user: Option<User>,
    #[serde(default)]
    body: String,
}

pub(super) fn upsert_comment(
    client: &ApiClient,
    context: &Context,
    target: &CommentTarget,
    publication: &Publication,
) -> Result<(), ApiError> {
    let body = build_body(context, target.check_name, publication);
    match find_comment(client, target)? {
        Some(comment) if is_for_later_commit(&comment, target.check_name, context) => Ok(()),
        Some(comment) => client.send_idempotent(
            &Method::PATCH,
            &format!("issues/comments/{}", comment.id),
            &body,
        ),
        None => {
            let path = build_path(target.pull_number);
            client.send_non_idempotent(&Method::POST, &path, &body, || {
                find_comment(client, target)
            })?;
            Ok(())
        }
    }
}

pub(super) fn build_path(pull_number: u64) -> String {
    format!("issues/{pull_number}/comments")
}

pub(super) fn build_body(context: &Context, check_name: &str, publication: &Publication) -> Value {
    let marker = build_marker(check_name);
    let run_id = context.run_id.map_or(0, |run_id| run_id.0);
    let commit = encode_component(&context.head_commit);
    json!({ "body": format!("{marker}{run_id} {commit} -->\n{}", publication.markdown) })
}

/// The start of the hidden first line. The encoded name has no space and cannot close the HTML comment.
fn build_marker(check_name: &str) -> String {
    format!("<!-- oloproof-gate {} ", encode_component(check_name))
}

/// Matches the author too: anyone can paste the marker, and the token can edit anyone's comment.
fn find_comment(client: &ApiClient, target: &CommentTarget) -> Result<Option<Comment>, ApiError> {
    let marker = build_marker(target.check_name);
    let mut comments: Vec<Comment> = client.list_items(&build_path(target.pull_number))?;
    comments.retain(|comment| comment.body.starts_with(&marker));
    if comments.is_empty() {
        return Ok(None);
    }
    let login = match &target.author_login {
        Some(login) => login.clone(),
        None => fetch_token_login(client)?,
    };
    let mut comments = comments.into_iter();
    Ok(comments.find(|comment| {
        comment
            .user
            .as_ref()
            .is_some_and(|user| user.login == login)
    }))
}

/// A slow job on an old commit must not overwrite the report on a newer one.
fn is_for_later_commit(comment: &Comment, check_name: &str, context: &Context) -> bool {
    let mut fields = comment
        .body
        .trim_prefix(&build_marker(check_name))
        .split(' ');
    let (Some(run_id), Some(commit), Some(current_run_id)) =
        (fields.next(), fields.next(), context.run_id)
    else {
        return false;
    };
    run_id
        .parse::<u64>()
        .is_ok_and(|run_id| run_id > current_run_id.0)
        && commit != context.head_commit
}

fn fetch_token_login(client: &ApiClient) -> Result<String, ApiError> {
    match client.get_json::<User>("/user") {
        Ok(user) => Ok(user.login),
        // Only a personal token can read `/user`, so this is the workflow's token.
        Err(error) if error.has_status(StatusCode::FORBIDDEN) => {
            Ok("github-actions[bot]".to_owned())
        }
        Err(error) => Err(error),
    }
}
