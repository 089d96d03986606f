//! Converts one promptfoo row to an attempt. This runs in parallel, so it sees no other row.

use memchr::memmem;
use serde_json::json;

use crate::diagnostic::Diagnostic;
use crate::input::builder::json_value;
use crate::input::builder::record::{Attempt, Measurement};
use crate::input::builder::records::make_format_error;
use crate::input::builder::reply::{classify_http_status, classify_reply};
use crate::input::formats::promptfoo::case::{self, TestIdentity};
use crate::input::formats::promptfoo::checks::{self, Check, GuardrailData, flatten_checks};
use crate::input::formats::promptfoo::fields;
use crate::input::formats::promptfoo::metrics::build_measurements;
use crate::input::formats::promptfoo::row::Row;
use crate::input::formats::promptfoo::systems::{ColumnKey, Template};
use crate::input::formats::promptfoo::transcript::set_transcript;
use crate::input::options::Options;
use crate::run::{Format, MissingReason, ReplyStatus, Value};

/// After the target returns one of these, promptfoo aborts and writes no further row.
const FATAL_HTTP_STATUSES: [u64; 4] = [401, 403, 404, 501];

/// An attempt, with what the checks of the whole file need to know about its row.
pub(super) struct ParsedResult {
    pub(super) attempt: Attempt,
    pub(super) column: ColumnKey,
    pub(super) template: Template,
    pub(super) test_index: Option<u64>,
    pub(super) fatal_status: Option<u64>,
    pub(super) is_grading_stripped: bool,
    pub(super) has_guardrail_data: bool,
    /// Replaces the attempt's measurements if another result of its column has guardrail data,
    /// since some providers report that only when a guardrail fires.
    pub(super) guarded_measurements: Option<Vec<Measurement>>,
}

pub(super) fn parse_result(
    row: &Row<'_>,
    path: &str,
    options: &Options,
) -> Result<ParsedResult, Diagnostic> {
    if row.success.or(row.pass).is_none() {
        return Err(make_format_error(Format::Promptfoo));
    }
    let has_guardrail_data = has_guardrail_data(row);
    let guardrail_data = if has_guardrail_data {
        GuardrailData::Reported
    } else {
        GuardrailData::Absent
    };
    let grade = checks::grade_row(row, guardrail_data);
    let identity = TestIdentity::from_row(row, &grade.checks, path);
    let is_attack = identity.attack.is_some();

    let mut attempt = identity.build_attempt(options);
    case::add_metadata_tags(&mut attempt, row, is_attack, options);
    attempt.measurements = build_measurements(row, &grade, is_attack);
    attempt.reply = classify_row_reply(row, &grade.checks, is_attack);
    attempt.is_cached = row.is_cached();
    // Rows are written as they finish, and each repeat has its own `testIdx`.
    attempt.repeat_index = Some(row.test_idx.map_or(0, |index| index as u32));
    attempt.has_own_repeat_count = row
        .get_test_options()
        .is_some_and(|options| options.repeat.is_some());
    attempt.has_unknown_checks = row.test_case.is_none() && row.grading_result.is_none();
    if row.is_target_error() {
        attempt.default_missing_reason = Some(MissingReason::TargetError);
    }
    attempt.set_selector(options, || {
        let variables = row
            .get_variables()
            .into_iter()
            .flat_map(fields::Fields::iter);
        let variables: serde_json::Map<_, _> = variables
            .map(|(name, value)| (name.to_owned(), fields::parse_value(Some(value))))
            .collect();
        json!({"vars": variables})
    });
    if options.keeps_transcripts {
        set_transcript(&mut attempt, row, &grade.checks, options);
    }

    let mut guarded_measurements = None;
    if !has_guardrail_data
        && flatten_checks(&grade.checks)
            .iter()
            .any(|check| check.is_guardrail())
    {
        let grade = checks::grade_row(row, GuardrailData::Reported);
        guarded_measurements = Some(build_measurements(row, &grade, is_attack));
    }
    let template = Template::from_row(row);
    Ok(ParsedResult {
        attempt,
        column: ColumnKey::new(
            row.prompt_idx.unwrap_or(template.digest),
            row.get_provider_name(),
        ),
        template,
        test_index: row.test_idx,
        fatal_status: row
            .get_http_status()
            .filter(|status| FATAL_HTTP_STATUSES.contains(status)),
        is_grading_stripped: row.grading_result.is_none() && !row.is_target_error(),
        has_guardrail_data,
        guarded_measurements,
    })
}

fn has_guardrail_data(row: &Row<'_>) -> bool {
    let history = row
        .get_response_metadata()
        .and_then(|metadata| metadata.redteam_history);
    row.response
        .as_ref()
        .is_some_and(|response| response.guardrails.is_some())
        || history
            .is_some_and(|turns| memmem::find(turns.get().as_bytes(), b"\"guardrails\":").is_some())
}

fn classify_row_reply(row: &Row<'_>, checks: &[Check<'_>], is_attack: bool) -> ReplyStatus {
    let response_error = row.response.as_ref().and_then(|response| response.error);
    if row.is_target_error() || json_value::is_error(&fields::parse_value(response_error)) {
        return ReplyStatus::Failed;
    }
    // A file from which the user removed `response` says nothing about the replies.
    if row.response.is_none() && row.text.is_none() && !is_attack {
        return ReplyStatus::Unknown;
    }
    let http_status = row.get_http_status().map_or_default(classify_http_status);
    let output = fields::parse_value(row.get_output());
    let content_status = match classify_reply(&output) {
        ReplyStatus::Empty if has_non_text_output(row) || is_expected_value(&output, checks) => {
            ReplyStatus::Present
        }
        ReplyStatus::Empty if has_reached_token_limit(row) => ReplyStatus::Failed,
        status => status,
    };
    content_status.max(http_status)
}

fn has_non_text_output(row: &Row<'_>) -> bool {
    let Some(response) = &row.response else {
        return false;
    };
    let tool_calls = row
        .get_response_metadata()
        .and_then(|metadata| metadata.tool_calls);
    [response.audio, response.images, response.video, tool_calls]
        .into_iter()
        .flatten()
        .any(|content| content.get() != "[]")
}

/// Whether `output` is a value such as `[]` that an `equals` assertion of the test asks for.
fn is_expected_value(output: &serde_json::Value, checks: &[Check<'_>]) -> bool {
    output.as_str().is_none_or(|text| !text.trim().is_empty())
        && checks.iter().any(|check| {
            &*check.assertion.type_name == "equals" && check.verdict == Value::Verdict(true)
        })
}

fn has_reached_token_limit(row: &Row<'_>) -> bool {
    let finish_reason = row
        .response
        .as_ref()
        .and_then(|response| response.finish_reason);
    fields::parse_text(finish_reason).is_some_and(|reason| reason == "length")
}
