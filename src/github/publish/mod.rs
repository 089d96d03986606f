//! Sends a finished decision to GitHub and to the runner. Nothing here can change that decision.

mod annotations;
mod check_run;
mod comment;
mod publication;
mod report_files;
mod status;

use http::Method;
use serde_json::Value;

pub(super) use self::annotations::format_log_annotations;
pub(super) use self::publication::Publication;
pub(super) use self::report_files::write_report_files;
use super::client::{ApiClient, ApiError};
use super::event::Context;
use super::settings::Targets;

#[derive(Debug, Default)]
pub(super) struct PublishResult {
    pub(super) check_url: Option<String>,
    /// The number of annotations, from the first, that are on the check run.
    pub(super) sent_annotation_count: usize,
    pub(super) warnings: Vec<String>,
}

impl PublishResult {
    fn add_warning(&mut self, operation: &str, error: &ApiError, permission: &str) {
        let mut warning = format!("Could not {operation}: {error}.");
        if error.is_access_denied() {
            warning += &format!(
                " That needs the permission `{permission}`, which a pull request from a fork does not get."
            );
        }
        warning += " The decision is unchanged, and the job summary has the report.";
        self.warnings.push(warning);
    }
}

/// The writes share one deadline, so those that a merge can depend on are sent first.
pub(super) fn send_publication(
    client: &ApiClient,
    context: &Context,
    targets: &Targets,
    publication: &Publication,
) -> PublishResult {
    client.reset_deadline();
    let check_name = &targets.check_name;
    let mut result = PublishResult::default();
    let mut created = None;
    match check_run::create_check_run(client, context, check_name, publication) {
        Ok(creation) => {
            if let Some(error) = &creation.annotation_error {
                result.add_warning("annotate the check run", error, "checks: write");
            }
            result.check_url.clone_from(&creation.check_run.html_url);
            result.sent_annotation_count = creation.annotation_count;
            created = Some(creation.check_run);
        }
        Err(error) => result.add_warning("create the check run", &error, "checks: write"),
    }

    if targets.sets_commit_status {
        let url = result.check_url.as_ref().or(context.run_url.as_ref());
        let body = status::build_body(check_name, publication, url);
        // A status replaces the earlier one of its context, so a repeated request has no effect.
        if let Err(error) =
            client.send_idempotent(&Method::POST, &status::build_path(context), &body)
        {
            result.add_warning("set the commit status", &error, "statuses: write");
        }
    }
    if targets.posts_comment
        && let Some(pull_request) = context.get_pull_request()
    {
        let target = comment::CommentTarget {
            pull_number: pull_request.number,
            check_name,
            author_login: created.as_ref().and_then(check_run::get_bot_login),
        };
        if let Err(error) = comment::upsert_comment(client, context, &target, publication) {
            result.add_warning(
                "comment on the pull request",
                &error,
                "pull-requests: write",
            );
        }
    }
    if let Some(created) = &created
        && let Err(error) = check_run::append_annotations(
            client,
            created,
            publication,
            &mut result.sent_annotation_count,
        )
    {
        result.add_warning(
            "add every annotation to the check run",
            &error,
            "checks: write",
        );
    }
    result
}

/// The requests that [`send_publication`] makes when all succeed and there is no comment yet.
pub(super) fn format_dry_run(
    context: &Context,
    targets: &Targets,
    publication: &Publication,
) -> String {
    let check_name = &targets.check_name;
    let external_id = publication.build_external_id();
    let first_batch = check_run::get_first_batch(publication);
    let body =
        check_run::build_creation_body(context, check_name, publication, &external_id, first_batch);
    let mut requests: Vec<(Method, String, Value)> =
        vec![(Method::POST, "check-runs".to_owned(), body)];
    if targets.sets_commit_status {
        let body = status::build_body(check_name, publication, context.run_url.as_ref());
        requests.push((Method::POST, status::build_path(context), body));
    }
    if targets.posts_comment
        && let Some(pull_request) = context.get_pull_request()
    {
        let body = comment::build_body(context, check_name, publication);
        requests.push((Method::POST, comment::build_path(pull_request.number), body));
    }
    for batch in check_run::iter_later_batches(publication) {
        let body = check_run::build_update_body(publication, batch);
        requests.push((Method::PATCH, "check-runs/ID".to_owned(), body));
    }
    let mut text = String::new();
    for (method, path, body) in requests {
        text += &format!(
            "\n{method} /repos/{}/{path}\n{body:#}\n",
            context.repository
        );
    }
    text
}
