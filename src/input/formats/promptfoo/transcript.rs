//! The text of a promptfoo result.

use serde_json::Value as JsonValue;

use crate::input::builder::record::Attempt;
use crate::input::builder::{conversation, json_value};
use crate::input::formats::promptfoo::assertion_types;
use crate::input::formats::promptfoo::checks::{Check, flatten_checks};
use crate::input::formats::promptfoo::fields;
use crate::input::formats::promptfoo::row::{REDACTED, Row};
use crate::input::options::Options;
use crate::run::{CheckResult, Grader, Turn, Value};

/// The assertion types whose `value` is a reference answer.
const REFERENCE_TYPES: [&str; 11] = [
    "bleu",
    "context-recall",
    "equals",
    "factuality",
    "gleu",
    "levenshtein",
    "model-graded-factuality",
    "rouge-l",
    "rouge-n",
    "rouge-s",
    "similar",
];

pub(super) fn set_transcript(
    attempt: &mut Attempt,
    row: &Row<'_>,
    checks: &[Check<'_>],
    options: &Options,
) {
    // A strategy that attacks over several turns ends on a prompt of its own.
    let final_prompt = row
        .get_response_metadata()
        .and_then(|metadata| metadata.redteam_final_prompt);
    let prompt = match final_prompt {
        Some(_) => fields::parse_value(final_prompt),
        None => row.parse_prompt(),
    };
    let answer = fields::parse_value(row.get_output());
    attempt.set_transcript(options, &prompt, &answer);
    let Some(transcript) = &mut attempt.transcript else {
        return;
    };
    if let Some(turns) = build_turns(row, &prompt, &answer) {
        transcript.turns = turns;
    }
    transcript.description = row.get_description().unwrap_or_default();
    if row.is_target_error() {
        transcript.error = fields::parse_text(row.error).unwrap_or_default();
    }
    let checks = flatten_checks(checks);
    transcript.context = collect_context(row, &checks);
    for check in checks {
        if check.assertion.assert.is_none() {
            transcript.checks.push(build_check_result(row, check));
        }
        if transcript.expected_answer.is_empty()
            && REFERENCE_TYPES.contains(&&*check.assertion.type_name)
        {
            transcript.expected_answer = format_assertion_value(row, check);
        }
    }
}

/// The conversation, if the row says more about it than `prompt` and `answer` do.
fn build_turns(row: &Row<'_>, prompt: &JsonValue, answer: &JsonValue) -> Option<Vec<Turn>> {
    let metadata = row.get_response_metadata();
    let messages = fields::parse_value(metadata.and_then(|metadata| metadata.messages));
    let reported_prompt =
        fields::parse_value(row.response.as_ref().and_then(|response| response.prompt));
    let tool_calls = fields::parse_value(metadata.and_then(|metadata| metadata.tool_calls));
    let original_text = fields::parse_text(row.get_test_metadata("originalText"));

    let mut turns = conversation::parse_turns(&messages);
    if turns.is_empty() {
        turns = match original_text {
            Some(text) if prompt == REDACTED => conversation::parse_prompt(&text.into()),
            _ if !reported_prompt.is_null() => conversation::parse_prompt(&reported_prompt),
            _ if tool_calls.is_array() => conversation::parse_prompt(prompt),
            _ => return None,
        };
    }
    let mut final_turn = conversation::parse_message("assistant", answer);
    if final_turn.tool_calls.is_empty() {
        final_turn.tool_calls = json_value::as_list(&tool_calls)
            .iter()
            .map(conversation::format_tool_call)
            .collect();
    }
    if turns
        .last()
        .is_none_or(|last| last.role != final_turn.role || last.text != final_turn.text)
    {
        turns.push(final_turn);
    }
    Some(turns)
}

/// The retrieved documents and, on an attack, the description of the target that its grader gets.
fn collect_context(row: &Row<'_>, checks: &[&Check<'_>]) -> Vec<String> {
    let graded_context = checks
        .iter()
        .find_map(|check| check.result?.metadata.as_ref()?.context);
    let variable = row.get_variables().and_then(|vars| vars.get("context"));
    let mut context = match fields::parse_value(graded_context.or(variable)) {
        JsonValue::Null => Vec::new(),
        JsonValue::Array(documents) => documents.iter().map(json_value::format_readable).collect(),
        document => vec![json_value::format_readable(&document)],
    };
    context.extend(fields::parse_text(row.get_test_metadata("purpose")));
    context
}

fn build_check_result(row: &Row<'_>, check: &Check<'_>) -> CheckResult {
    let name = check.format_name(row).unwrap_or_default();
    let type_name = &*check.assertion.type_name;
    let value = format_assertion_value(row, check);
    let requirement = match check.assertion.threshold {
        _ if !value.is_empty()
            && (type_name == "llm-rubric" || check.assertion.is_attack_grader()) =>
        {
            value
        }
        Some(threshold) if value.is_empty() => format!("{type_name} (threshold {threshold})"),
        Some(threshold) => format!("{type_name} (threshold {threshold}): {value}"),
        None if value.is_empty() => type_name.to_owned(),
        None => format!("{type_name}: {value}"),
    };
    CheckResult {
        metric: name.clone(),
        name,
        requirement,
        is_model_graded: matches!(*check.grader, Grader::Model(_)),
        passed: match check.verdict {
            Value::Verdict(passed) => Some(passed),
            _ => None,
        },
        reason: fields::parse_text(check.result.and_then(|result| result.reason))
            .unwrap_or_default(),
    }
}

/// The assertion's value with its variables filled in. An attack's rubric is only in its result.
fn format_assertion_value(row: &Row<'_>, check: &Check<'_>) -> String {
    if check.assertion.is_attack_grader() {
        let recorded = check
            .result
            .and_then(|result| result.assertion.as_ref()?.value);
        return fields::parse_text(recorded).unwrap_or_default();
    }
    let [value, rubric_prompt] = assertion_types::format_criteria(check.assertion, row);
    if value.is_empty() {
        rubric_prompt
    } else {
        row.render_template(&value)
    }
}
