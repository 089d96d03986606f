//! Turns and tool calls, from the message shapes of OpenAI, Anthropic, Gemini and evaluation tools.

use serde_json::Value as JsonValue;

use crate::input::builder::json_value;
use crate::run::Turn;

/// The keys under which a message lists its tool calls.
const TOOL_CALL_LIST_KEYS: [&str; 4] = ["tool_calls", "toolCalls", "tools_called", "toolsCalled"];
/// The keys under which a message or a content part holds a single tool call.
const TOOL_CALL_KEYS: [&str; 3] = ["function_call", "functionCall", "toolUse"];
/// The values of `type` on a content part that is a tool call.
const TOOL_CALL_TYPES: [&str; 5] = [
    "function",
    "function_call",
    "tool_call",
    "tool-call",
    "tool_use",
];
/// The keys under which a message or a content part holds its text or its parts.
const CONTENT_KEYS: [&str; 5] = ["text", "content", "parts", "tool_result", "refusal"];

/// The whole conversation of an attempt. Empty if it is one plain prompt and one plain answer.
pub(crate) fn build_conversation(prompt: &JsonValue, answer: &JsonValue) -> Vec<Turn> {
    let mut turns = parse_prompt(prompt);
    let answer_turns = parse_turns(answer);
    if answer_turns.is_empty() {
        turns.push(parse_message("assistant", answer));
    }
    turns.extend(answer_turns);
    let is_plain = turns.len() <= 2
        && turns.iter().all(|turn| turn.tool_calls.is_empty())
        && !is_serialized_conversation(prompt);
    if is_plain { Vec::new() } else { turns }
}

/// The turns of a prompt, which is a list of messages or the content of one user message.
pub(crate) fn parse_prompt(prompt: &JsonValue) -> Vec<Turn> {
    let turns = parse_turns(prompt);
    if turns.is_empty() && !prompt.is_null() {
        return vec![parse_message("user", prompt)];
    }
    turns
}

/// The turns of a list of messages, which may be serialized in a string. Empty for any other value.
pub(crate) fn parse_turns(value: &JsonValue) -> Vec<Turn> {
    let parsed = parse_serialized_list(value);
    let messages = json_value::find_messages(parsed.as_ref().unwrap_or(value));
    let mut turns = Vec::new();
    for message in messages.unwrap_or_default() {
        let role = message["role"].as_str().unwrap_or("user");
        turns.push(parse_message(role, message));
    }
    turns
}

/// One turn from a message, its content or its content parts.
pub(crate) fn parse_message(role: &str, message: &JsonValue) -> Turn {
    let mut turn = Turn {
        role: role.to_owned(),
        ..Turn::default()
    };
    collect_content(message, &mut turn);
    turn
}

fn is_serialized_conversation(value: &JsonValue) -> bool {
    parse_serialized_list(value).is_some_and(|list| json_value::find_messages(&list).is_some())
}

fn parse_serialized_list(value: &JsonValue) -> Option<JsonValue> {
    let text = value.as_str()?;
    if !text.trim_start().starts_with('[') {
        return None;
    }
    serde_json::from_str(text).ok()
}

fn collect_content(value: &JsonValue, turn: &mut Turn) {
    match value {
        JsonValue::Null => {}
        JsonValue::String(text) => append_text(turn, text),
        JsonValue::Array(parts) => {
            for part in parts {
                collect_content(part, turn);
            }
        }
        JsonValue::Object(fields) if is_message_or_part(value) => {
            if TOOL_CALL_TYPES.contains(&value["type"].as_str().unwrap_or_default()) {
                turn.tool_calls.push(format_tool_call(value));
                return;
            }
            for content in CONTENT_KEYS.iter().filter_map(|&key| fields.get(key)) {
                collect_content(content, turn);
            }
            let listed_calls = TOOL_CALL_LIST_KEYS
                .iter()
                .flat_map(|key| json_value::as_list(&value[key]));
            let single_calls = TOOL_CALL_KEYS.iter().map(|key| &value[key]);
            for call in listed_calls.chain(single_calls) {
                if call.is_object() {
                    turn.tool_calls.push(format_tool_call(call));
                }
            }
        }
        other => append_text(turn, &other.to_string()),
    }
}

/// Whether an object is a message or a content part, and not a structured answer of the target.
fn is_message_or_part(object: &JsonValue) -> bool {
    let has_any_key = |keys: &[&str]| keys.iter().any(|key| object.get(key).is_some());
    let is_content_part = object.get("type").is_some()
        || object.get("data_type").is_some()
        || json_value::iter_fields(object).count() == 1;
    object.get("role").is_some()
        || has_any_key(&TOOL_CALL_LIST_KEYS)
        || has_any_key(&TOOL_CALL_KEYS)
        || TOOL_CALL_TYPES.contains(&object["type"].as_str().unwrap_or_default())
        || is_content_part && has_any_key(&CONTENT_KEYS)
}

fn append_text(turn: &mut Turn, text: &str) {
    if !turn.text.is_empty() && !text.is_empty() {
        turn.text.push_str("\n\n");
    }
    turn.text.push_str(text);
}

/// A tool call as `name(arguments)`.
pub(crate) fn format_tool_call(call: &JsonValue) -> String {
    // The name and arguments may be nested under `tool_call`, `function` or both.
    let mut call = call;
    for key in ["tool_call", "function"] {
        if call[key].is_object() {
            call = &call[key];
        }
    }
    let name = ["name", "function", "toolName"]
        .iter()
        .find_map(|key| call[key].as_str())
        .unwrap_or("tool");
    let arguments = [
        "arguments",
        "input",
        "args",
        "input_parameters",
        "inputParameters",
    ]
    .iter()
    .find_map(|key| call.get(key));
    match arguments {
        None | Some(JsonValue::Null) => format!("{name}()"),
        Some(JsonValue::String(text)) => format!("{name}({text})"),
        Some(arguments) => format!("{name}({arguments})"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tool_calls_of_each_provider_are_parsed() {
        for message in [
            json!([{"type": "function", "function": {"name": "find", "arguments": "{\"id\":1}"}}]),
            json!({"role": "assistant", "tool_calls": [{"function": "find", "arguments": {"id": 1}}]}),
            json!([{"type": "tool_use", "name": "find", "input": {"id": 1}}]),
            json!({"role": "model", "parts": [{"functionCall": {"name": "find", "args": {"id": 1}}}]}),
        ] {
            assert_eq!(
                parse_message("assistant", &message).tool_calls,
                [r#"find({"id":1})"#],
                "{message}"
            );
        }
    }

    #[test]
    fn structured_answer_keeps_all_its_fields() {
        let answer = json!({"score": 3, "text": "Yes"});
        assert_eq!(parse_message("assistant", &answer).text, answer.to_string());
    }

    #[test]
    fn plain_prompt_and_answer_have_no_turns() {
        assert_eq!(build_conversation(&json!("[1] Hi"), &json!("Hello")), []);
    }
}
