//! Conversions from a tool's messages and grading inputs that several readers need.

use serde_json::Value as JsonValue;

use crate::input::builder::conversation::parse_turns;
use crate::input::builder::json_value;
use crate::input::builder::reply::classify_reply_text;
use crate::run::{ReplyStatus, Value};

/// Classifies the replies in a list of messages. `Unknown` if `conversation` is not such a list.
///
/// A grader scores the whole conversation, so one missing reply invalidates its passes.
pub(super) fn classify_conversation(conversation: &JsonValue) -> ReplyStatus {
    let turns = parse_turns(conversation);
    let mut status = match turns.last() {
        None => return ReplyStatus::Unknown,
        Some(_) if turns.iter().any(|turn| turn.role == "assistant") => ReplyStatus::Present,
        Some(_) => ReplyStatus::Empty,
    };
    let has_tool_call = turns.iter().any(|turn| !turn.tool_calls.is_empty());
    for turn in turns.iter().filter(|turn| turn.role == "assistant") {
        match classify_reply_text(&turn.text) {
            ReplyStatus::Empty if has_tool_call => {}
            turn_status => status = status.max(turn_status),
        }
    }
    status
}

/// One passage for each element of `context`, or one for all of it if it is not a list.
pub(super) fn format_passages(context: &JsonValue) -> Vec<String> {
    let passages = match context {
        JsonValue::Array(passages) => passages.as_slice(),
        passage => std::slice::from_ref(passage),
    };
    passages
        .iter()
        .map(json_value::format_readable)
        .filter(|passage| !passage.is_empty())
        .collect()
}

/// `verdict` as a boolean, unless it is missing.
pub(super) fn get_passed(verdict: Value) -> Option<bool> {
    match verdict {
        Value::Verdict(passed) => Some(passed),
        _ => None,
    }
}
