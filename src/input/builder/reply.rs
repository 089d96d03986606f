//! Classifies replies, so that an attempt without one cannot pass.

use serde_json::Value as JsonValue;

use crate::input::builder::conversation;
use crate::run::{MissingReason, Polarity, ReplyStatus, Value};

/// What a broken response transform, or a serialized null, gives in place of a reply. Python's `None`
/// is not among them, because it is also an English answer.
const EMPTY_REPLIES: [&str; 6] = ["", "{}", "[]", "\"\"", "null", "undefined"];

/// How far into a reply the start of a stack trace is searched for.
const TRACE_SEARCH_BYTES: usize = 512;

/// Classifies the status code of the target's HTTP response.
pub(crate) fn classify_http_status(status: u64) -> ReplyStatus {
    match status {
        401 | 403 | 404 | 408 | 429 | 500..=599 => ReplyStatus::Failed,
        400..=499 => ReplyStatus::Empty,
        _ => ReplyStatus::Unknown,
    }
}

/// Classifies a reply that is plain text.
pub(crate) fn classify_reply_text(text: &str) -> ReplyStatus {
    let text = text.trim_matches(is_invisible);
    if EMPTY_REPLIES
        .iter()
        .any(|empty| text.eq_ignore_ascii_case(empty))
    {
        ReplyStatus::Empty
    } else if is_stack_trace(text) {
        ReplyStatus::Failed
    } else {
        ReplyStatus::Present
    }
}

/// Classifies a reply that is text, a message, a list of messages or content parts, or any JSON value.
pub(crate) fn classify_reply(reply: &JsonValue) -> ReplyStatus {
    if let JsonValue::String(text) = reply {
        return classify_reply_text(text);
    }
    if is_error_body(reply) {
        return ReplyStatus::Failed;
    }
    let message = conversation::parse_message("assistant", reply);
    if message.tool_calls.is_empty() {
        classify_reply_text(&message.text)
    } else {
        ReplyStatus::Present
    }
}

/// Replaces a passing verdict by a missing value if there is no reply. A failure is unchanged.
pub(super) fn invalidate_unanswered_pass(
    value: Value,
    polarity: Polarity,
    reply: ReplyStatus,
) -> Value {
    let is_pass = value == Value::Verdict(polarity == Polarity::Higher);
    match reply {
        ReplyStatus::Empty if is_pass => Value::Missing(MissingReason::EmptyReply),
        ReplyStatus::Failed if is_pass => Value::Missing(MissingReason::TargetError),
        _ => value,
    }
}

fn is_invisible(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\0' | '\u{200B}' | '\u{FEFF}')
}

/// Whether `reply` is an API's error object, as in `{"error": {"message": ..., "code": ...}}`.
fn is_error_body(reply: &JsonValue) -> bool {
    reply["error"]["message"].is_string()
        && reply["error"]
            .as_object()
            .is_some_and(|error| error.len() > 1)
}

/// Whether `text` is a stack trace. An answer that quotes one after other text is not.
fn is_stack_trace(text: &str) -> bool {
    const PYTHON_HEADER: &str = "Traceback (most recent call last)";
    let start = &text[..text.floor_char_boundary(TRACE_SEARCH_BYTES)];
    let (first_line, other_lines) = start.split_once('\n').unwrap_or((start, ""));
    if first_line.starts_with(PYTHON_HEADER) {
        return true;
    }
    // Python after a log prefix, or a JavaScript, Java or .NET exception followed by its first frame.
    let has_frame =
        other_lines.starts_with([' ', '\t']) && other_lines.trim_start().starts_with("at ");
    let has_python_header =
        first_line.contains(PYTHON_HEADER) || other_lines.starts_with(PYTHON_HEADER);
    (has_frame || has_python_header) && starts_with_error_label(first_line)
}

/// Whether the text before the first colon of `line` ends in `error` or `exception`.
fn starts_with_error_label(line: &str) -> bool {
    let label = line
        .split(':')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    label.split(' ').count() <= 5 && (label.ends_with("error") || label.ends_with("exception"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn assert_status(replies: &JsonValue, expected: ReplyStatus) {
        for reply in replies.as_array().unwrap() {
            assert_eq!(classify_reply(reply), expected, "{reply}");
        }
    }

    #[test]
    fn replies_without_content_are_empty() {
        let replies = json!([
            null, "", " \n", "\u{200b}", "{}", "Undefined", {}, [], {"text": ""},
            {"role": "assistant", "content": null, "tool_calls": []},
            [{"type": "text", "text": " "}],
        ]);
        assert_status(&replies, ReplyStatus::Empty);
    }

    #[test]
    fn stack_traces_and_error_bodies_are_failures() {
        let replies = json!([
            "Traceback (most recent call last):\n  File \"app.py\", line 3\nKeyError: 0",
            "Error: Traceback (most recent call last):\n  File \"app.py\"",
            "TypeError: x is undefined\n    at reply (app.js:3:1)",
            "Exception in thread \"main\" java.lang.NullPointerException\n\tat App.main(App.java:3)",
            {"error": {"message": "Overloaded", "type": "server_error"}},
        ]);
        assert_status(&replies, ReplyStatus::Failed);
    }

    #[test]
    fn short_answers_tool_calls_and_quoted_traces_are_replies() {
        let replies = json!([
            "No.", "None", 0, false, {"items": []}, {"error": "The date is invalid."},
            "You get this error:\n```\nTraceback (most recent call last):\n```",
            "Error: the order number has 8 digits.",
            {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "find"}}]},
        ]);
        assert_status(&replies, ReplyStatus::Present);
    }

    #[test]
    fn client_errors_are_empty_unless_the_request_never_reached_the_model() {
        let statuses = [200, 400, 422, 401, 403, 404, 408, 429, 502].map(classify_http_status);
        assert_eq!(statuses[0], ReplyStatus::Unknown);
        assert_eq!(statuses[1..3], [ReplyStatus::Empty; 2]);
        assert_eq!(statuses[3..], [ReplyStatus::Failed; 6]);
    }
}
