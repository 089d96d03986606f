//! One event of an experiment.

use crate::input::builder::case_id::{CaseId, find_user_id};
use crate::input::builder::json_value;
use crate::input::builder::record::Attempt;
use crate::input::builder::records::RecordLocation;
use crate::input::builder::reply::classify_reply;
use crate::input::formats::variables::compute_variables_digest;
use crate::input::options::Options;
use crate::run::{MissingReason, ReplyStatus};
use serde_json::Value as JsonValue;

pub(super) struct Span {
    pub(super) event_id: String,
    /// Increases with each update of the event.
    pub(super) version: u128,
    pub(super) trace_id: String,
    pub(super) span_id: String,
    pub(super) parent_ids: Vec<String>,
    pub(super) span_type: String,
    pub(super) name: String,
    pub(super) has_error: bool,
    pub(super) is_cached: bool,
    pub(super) scores: Vec<(String, Option<f64>)>,
    /// A model grader's explanation. Empty unless transcripts are needed.
    pub(super) rationale: String,
    pub(super) root: Option<Box<RootSpan>>,
}

pub(super) struct RootSpan {
    pub(super) attempt: Attempt,
    pub(super) variables_digest: u64,
    pub(super) experiment_id: String,
    pub(super) failed_scorers: Vec<String>,
}

pub(super) type LocatedSpan = (RecordLocation, Box<Span>);

fn format_field(value: &JsonValue) -> String {
    json_value::format_scalar(value).unwrap_or_default()
}

pub(super) fn parse_span(event: &JsonValue, options: &Options) -> Span {
    let parents = json_value::as_list(&event["span_parents"]);
    let is_root = event["is_root"].as_bool().unwrap_or(parents.is_empty());
    let trace_id = format_field(&event["root_span_id"]);
    let span_id = format_field(&event["span_id"]);
    let rationale = if options.keeps_transcripts {
        format_field(&event["metadata"]["rationale"])
    } else {
        String::new()
    };
    Span {
        event_id: json_value::format_scalar(&event["id"])
            .unwrap_or_else(|| format!("{trace_id} {span_id}")),
        version: format_field(&event["_xact_id"]).parse().unwrap_or(0),
        trace_id,
        span_id,
        parent_ids: parents.iter().map(format_field).collect(),
        span_type: format_field(&event["span_attributes"]["type"]),
        name: format_field(&event["span_attributes"]["name"]),
        has_error: json_value::is_error(&event["error"]),
        is_cached: json_value::as_number(&event["metrics"]["cached"]) == Some(1.0),
        scores: json_value::iter_fields(&event["scores"])
            .map(|(name, score)| (name.to_owned(), json_value::as_number(score)))
            .collect(),
        rationale,
        root: is_root.then(|| Box::new(parse_root_span(event, options))),
    }
}

fn parse_root_span(event: &JsonValue, options: &Options) -> RootSpan {
    let (input, metadata) = (&event["input"], &event["metadata"]);
    let user_id =
        find_user_id(metadata).or_else(|| json_value::format_scalar(&event["origin"]["id"]));
    let variables_digest = match user_id {
        Some(_) => 0,
        None => compute_variables_digest(json_value::iter_fields(metadata)),
    };
    let mut attempt = Attempt::from_case(CaseId::from_input(user_id, input, &event["expected"]));
    attempt.set_input(&json_value::extract_message_contents(input, |role| {
        role != "system"
    }));
    let tags = event.get("tags").map(|tags| ("tags", tags));
    attempt.add_metadata_tags(options, json_value::iter_fields(metadata).chain(tags));
    attempt.set_transcript(options, input, &event["output"]);
    if let Some(transcript) = &mut attempt.transcript {
        transcript.expected_answer = json_value::format_readable(&event["expected"]);
    }
    if json_value::is_error(&event["error"]) {
        attempt.reply = ReplyStatus::Failed;
        attempt.default_missing_reason = Some(MissingReason::TargetError);
    } else {
        attempt.reply = event.get("output").map_or_default(classify_reply);
        attempt.default_missing_reason = Some(MissingReason::GraderError);
    }
    RootSpan {
        attempt,
        variables_digest,
        experiment_id: format_field(&event["experiment_id"]),
        failed_scorers: json_value::iter_fields(&metadata["scorer_errors"])
            .map(|(name, _)| name.to_owned())
            .collect(),
    }
}
