//! The responses to POST and PATCH, with the limits that GitHub enforces beyond its OpenAPI description.

use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::objects::{build_object, describe_check_run};
use super::state::{BOT_LOGIN, State};

const CONCLUSIONS: [&str; 7] = [
    "success",
    "failure",
    "neutral",
    "skipped",
    "cancelled",
    "timed_out",
    "action_required",
];

/// The error names the invalid field.
type Validation<T = ()> = Result<T, &'static str>;

/// `None` is a 404.
pub(super) fn respond_to_write(state: &mut State, path: &[&str], call: &Call) -> Option<Reply> {
    let body = &call.body;
    let result = match (call.method.as_str(), path) {
        (_, ["check-runs", ..]) if state.token_owner.is_some() => {
            return Some(Reply::from_error(
                403,
                "You must authenticate via a GitHub App.",
            ));
        }
        ("POST", ["check-runs"]) => create_check_run(state, body),
        ("PATCH", ["check-runs", id]) => {
            update_check_run(find_by_id(&mut state.check_runs, id)?, body, 200)
        }
        ("POST", ["issues", "7", "comments"]) => {
            validate_bytes(&body["body"], 65_535, "body").map(|()| {
                state.add_comment(
                    state.token_owner.unwrap_or(BOT_LOGIN),
                    body["body"].as_str().unwrap(),
                );
                Reply::from_json(
                    201,
                    &build_object("issue-comment", state.comments.last().unwrap()),
                )
            })
        }
        ("PATCH", ["issues", "comments", id]) => {
            let comment = find_by_id(&mut state.comments, id)?;
            validate_bytes(&body["body"], 65_535, "body").map(|()| {
                comment["body"] = body["body"].clone();
                Reply::from_json(200, &build_object("issue-comment", comment))
            })
        }
        ("POST", ["statuses", commit]) => create_status(state, commit, body),
        ("POST", ["actions", "jobs", id, "rerun"]) => return rerun_job(state, id.parse().ok()?),
        _ => return None,
    };
    Some(result.unwrap_or_else(|field| Reply::from_error(422, field)))
}

fn find_by_id<'a>(items: &'a mut [Value], id: &str) -> Option<&'a mut Value> {
    items.get_mut(id.parse::<usize>().ok()?.checked_sub(1)?)
}

fn create_check_run(state: &mut State, body: &Value) -> Validation<Reply> {
    validate_bytes(&body["name"], 255, "name")?;
    validate_bytes(&body["external_id"], 255, "external_id")?;
    body["head_sha"]
        .as_str()
        .is_some_and(|sha| sha.len() == 40)
        .ok_or("head_sha")?;
    if body["status"] == "completed" {
        validate_choice(&body["conclusion"], &CONCLUSIONS, "conclusion")?;
    }
    body["output"]["title"].is_string().ok_or("output.title")?;

    let id = state.check_runs.len() + 1;
    let mut check_run = body.clone();
    check_run["id"] = json!(id);
    check_run["html_url"] = json!(format!("https://github.example/acme/app/runs/{id}"));
    check_run["output"] = json!({});
    let reply = update_check_run(&mut check_run, body, 201)?;
    state.check_runs.push(check_run);
    Ok(reply)
}

/// Annotations are appended, and the rest of the output is replaced.
fn update_check_run(check_run: &mut Value, body: &Value, status: u16) -> Validation<Reply> {
    let output = &body["output"];
    validate_bytes(&output["summary"], 65_535, "output.summary")?;
    if let Some(text) = output.get("text") {
        validate_bytes(text, 65_535, "output.text")?;
    }
    (get_annotations(output).len() <= 50).ok_or("output.annotations")?;
    for annotation in get_annotations(output) {
        validate_annotation(annotation)?;
    }
    let annotations = [
        get_annotations(&check_run["output"]),
        get_annotations(output),
    ]
    .concat();
    check_run["output"] = output.clone();
    check_run["output"]["annotations_count"] = json!(annotations.len());
    check_run["output"]["annotations"] = json!(annotations);
    Ok(Reply::from_json(status, &describe_check_run(check_run)))
}

fn get_annotations(output: &Value) -> &[Value] {
    output["annotations"].as_array().map_or(&[], Vec::as_slice)
}

fn validate_annotation(annotation: &Value) -> Validation {
    let (start_line, end_line) = (
        annotation["start_line"].as_u64(),
        annotation["end_line"].as_u64(),
    );
    (start_line >= Some(1) && end_line >= start_line).ok_or("annotation.start_line")?;
    validate_bytes(&annotation["path"], 4096, "annotation.path")?;
    validate_choice(
        &annotation["annotation_level"],
        &["notice", "warning", "failure"],
        "annotation.level",
    )?;
    if let Some(title) = annotation.get("title") {
        validate_plain_text(title, 255, "annotation.title")?;
    }
    validate_bytes(&annotation["message"], 64_000, "annotation.message")?;
    validate_plain_text(&annotation["message"], 64_000, "annotation.message")
}

fn create_status(state: &mut State, commit: &str, body: &Value) -> Validation<Reply> {
    validate_choice(
        &body["state"],
        &["error", "failure", "pending", "success"],
        "state",
    )?;
    validate_plain_text(&body["description"], 140, "description")?;
    let mut status = body.clone();
    status["sha"] = json!(commit);
    state.statuses.push(status);
    Ok(Reply::from_json(201, &build_object("status", body)))
}

fn rerun_job(state: &mut State, job_id: u64) -> Option<Reply> {
    let run = state.find_run(job_id / 100)?;
    if run.conclusion.is_none() || run.attempt != job_id % 100 {
        return Some(Reply::from_error(403, "This workflow is already running"));
    }
    run.attempt += 1;
    run.conclusion = None;
    state.rerun_run_ids.push(job_id / 100);
    Some(Reply::from_json(201, &json!({})))
}

fn validate_choice(value: &Value, choices: &[&str], field: &'static str) -> Validation {
    value
        .as_str()
        .is_some_and(|text| choices.contains(&text))
        .ok_or(field)
}

fn validate_bytes(value: &Value, max_bytes: usize, field: &'static str) -> Validation {
    value
        .as_str()
        .is_some_and(|text| (1..=max_bytes).contains(&text.len()))
        .ok_or(field)
}

/// These fields also reject characters of four bytes.
fn validate_plain_text(value: &Value, max_chars: usize, field: &'static str) -> Validation {
    let text = value.as_str().ok_or(field)?;
    (text.chars().count() <= max_chars && text.chars().all(|character| character.len_utf8() < 4))
        .ok_or(field)
}
