//! The check run: the report, and an annotation for each item that did not pass.

use http::{Method, StatusCode};
use octocrab::params::checks::{
    CheckRunConclusion, CheckRunOutput, CheckRunOutputAnnotation, CheckRunOutputAnnotationLevel,
    CheckRunStatus,
};
use serde_json::{Value, json};

use super::publication::{Annotation, Conclusion, Publication, format_plain_field};
use crate::github::client::{ApiClient, ApiError};
use crate::github::event::Context;
use crate::github::fetch::runs::list_check_runs;
use crate::github::models::CheckRun;

const MAX_ANNOTATIONS_PER_REQUEST: usize = 50;
const MAX_TITLE_CHARS: usize = 255;
/// The limit is 64 KB, and no character that is sent takes more than three bytes.
const MAX_MESSAGE_CHARS: usize = 20_000;

pub(super) struct Creation {
    pub(super) check_run: CheckRun,
    pub(super) annotation_count: usize,
    /// The response that rejected the annotations, if the check run was created without them.
    pub(super) annotation_error: Option<ApiError>,
}

/// Creates the check run with its first batch of annotations. It is created as completed, since a
/// cancelled job could not complete it later.
pub(super) fn create_check_run(
    client: &ApiClient,
    context: &Context,
    check_name: &str,
    publication: &Publication,
) -> Result<Creation, ApiError> {
    let first_batch = get_first_batch(publication);
    match send_creation(client, context, check_name, publication, first_batch) {
        Ok(check_run) => Ok(Creation {
            check_run,
            annotation_count: first_batch.len(),
            annotation_error: None,
        }),
        // The conclusion matters more than the annotations, which the log can show.
        Err(error)
            if error.has_status(StatusCode::UNPROCESSABLE_ENTITY) && !first_batch.is_empty() =>
        {
            Ok(Creation {
                check_run: send_creation(client, context, check_name, publication, &[])?,
                annotation_count: 0,
                annotation_error: Some(error),
            })
        }
        Err(error) => Err(error),
    }
}

fn send_creation(
    client: &ApiClient,
    context: &Context,
    check_name: &str,
    publication: &Publication,
    annotations: &[Annotation],
) -> Result<CheckRun, ApiError> {
    let external_id = publication.build_external_id();
    let body = build_creation_body(context, check_name, publication, &external_id, annotations);
    client.send_non_idempotent(&Method::POST, "check-runs", &body, || {
        let mut check_runs = list_check_runs(client, &context.head_commit, check_name)?.into_iter();
        Ok(check_runs.find(|check_run| check_run.external_id.as_ref() == Some(&external_id)))
    })
}

/// Sends the batches after the first, and adds each to `sent_count`. An update appends, so each batch
/// must arrive exactly once and in order.
pub(super) fn append_annotations(
    client: &ApiClient,
    check_run: &CheckRun,
    publication: &Publication,
    sent_count: &mut usize,
) -> Result<(), ApiError> {
    if *sent_count < MAX_ANNOTATIONS_PER_REQUEST {
        return Ok(());
    }
    let path = format!("check-runs/{}", check_run.id);
    for batch in iter_later_batches(publication) {
        client.send_non_idempotent(
            &Method::PATCH,
            &path,
            &build_update_body(publication, batch),
            || {
                let current: CheckRun = client.get_json(&path)?;
                Ok((current.output.annotations_count > *sent_count).then_some(current))
            },
        )?;
        *sent_count += batch.len();
    }
    Ok(())
}

/// The login under which the token's comments appear.
pub(super) fn get_bot_login(check_run: &CheckRun) -> Option<String> {
    Some(format!("{}[bot]", check_run.app.as_ref()?.slug.as_ref()?))
}

pub(super) fn get_first_batch(publication: &Publication) -> &[Annotation] {
    publication
        .annotations
        .chunks(MAX_ANNOTATIONS_PER_REQUEST)
        .next()
        .unwrap_or_default()
}

pub(super) fn iter_later_batches(publication: &Publication) -> impl Iterator<Item = &[Annotation]> {
    publication
        .annotations
        .chunks(MAX_ANNOTATIONS_PER_REQUEST)
        .skip(1)
}

pub(super) fn build_creation_body(
    context: &Context,
    check_name: &str,
    publication: &Publication,
    external_id: &str,
    annotations: &[Annotation],
) -> Value {
    // `neutral` satisfies a required check, so only a warning may have it.
    let conclusion = match publication.conclusion {
        Conclusion::Allowed => CheckRunConclusion::Success,
        Conclusion::Warned => CheckRunConclusion::Neutral,
        Conclusion::Blocked => CheckRunConclusion::Failure,
    };
    json!({
        "name": check_name,
        "head_sha": context.head_commit,
        "external_id": external_id,
        "status": CheckRunStatus::Completed,
        "conclusion": conclusion,
        "output": build_output(publication, annotations),
    })
}

pub(super) fn build_update_body(publication: &Publication, annotations: &[Annotation]) -> Value {
    json!({ "output": build_output(publication, annotations) })
}

fn build_output(publication: &Publication, annotations: &[Annotation]) -> CheckRunOutput {
    CheckRunOutput {
        title: format_plain_field(&publication.headline, MAX_TITLE_CHARS),
        summary: publication.markdown.clone(),
        text: None,
        annotations: annotations.iter().map(convert_annotation).collect(),
        images: Vec::new(),
    }
}

fn convert_annotation(annotation: &Annotation) -> CheckRunOutputAnnotation {
    CheckRunOutputAnnotation {
        path: annotation.path.clone(),
        start_line: annotation.line,
        end_line: annotation.line,
        start_column: None,
        end_column: None,
        annotation_level: if annotation.is_blocking {
            CheckRunOutputAnnotationLevel::Failure
        } else {
            CheckRunOutputAnnotationLevel::Warning
        },
        message: format_plain_field(&annotation.message, MAX_MESSAGE_CHARS),
        title: Some(format_plain_field(&annotation.title, MAX_TITLE_CHARS)),
        raw_details: None,
    }
}
