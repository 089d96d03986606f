//! Lenient accessors for JSON values whose shape varies between tools and versions.

use serde_json::Value as JsonValue;

/// A list's elements; none if it is anything else.
pub(crate) fn as_list(value: &JsonValue) -> &[JsonValue] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object's fields; none if it is anything else.
pub(crate) fn iter_fields(value: &JsonValue) -> impl Iterator<Item = (&str, &JsonValue)> + Clone {
    value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value))
}

/// A string that is not blank.
pub(crate) fn as_text(value: &JsonValue) -> Option<&str> {
    value.as_str().filter(|text| !text.trim().is_empty())
}

/// A string that is not blank, a number or a boolean, as text.
pub(crate) fn format_scalar(value: &JsonValue) -> Option<String> {
    match value {
        JsonValue::Number(_) | JsonValue::Bool(_) => Some(value.to_string()),
        _ => as_text(value).map(str::to_owned),
    }
}

/// A finite number, even one written as a string.
pub(crate) fn as_number(value: &JsonValue) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|number| number.is_finite())
}

/// Whether an `error` field reports one. Some tools write an empty string or an object of nulls if there is no error.
pub(crate) fn is_error(value: &JsonValue) -> bool {
    match value {
        JsonValue::Object(_) => iter_fields(value).any(|(_, field)| is_error(field)),
        JsonValue::Array(errors) => !errors.is_empty(),
        JsonValue::String(text) => !text.is_empty(),
        JsonValue::Bool(flag) => *flag,
        JsonValue::Number(_) => true,
        JsonValue::Null => false,
    }
}

/// The messages of a conversation, which is a list or an object that holds one.
pub(super) fn find_messages(value: &JsonValue) -> Option<&[JsonValue]> {
    let lists = [value, &value["messages"], &value["turns"]];
    lists
        .into_iter()
        .map(as_list)
        .find(|turns| turns.first().is_some_and(|turn| turn.get("role").is_some()))
}

/// The contents of the messages whose role satisfies `is_selected_role`, without the ids and
/// timestamps that differ between runs. Any value that is not a conversation is returned whole.
pub(crate) fn extract_message_contents(
    value: &JsonValue,
    is_selected_role: impl Fn(&str) -> bool,
) -> JsonValue {
    let Some(messages) = find_messages(value) else {
        return value.clone();
    };
    let contents: Vec<JsonValue> = messages
        .iter()
        .filter(|message| is_selected_role(message["role"].as_str().unwrap_or_default()))
        .map(|message| message["content"].clone())
        .collect();
    if contents.is_empty() {
        JsonValue::Null
    } else {
        JsonValue::Array(contents)
    }
}

/// The messages before a conversation's final assistant message, and that message's content.
pub(crate) fn split_answer(conversation: &JsonValue) -> (JsonValue, JsonValue) {
    match find_messages(conversation).and_then(<[JsonValue]>::split_last) {
        Some((last, earlier)) if last["role"] == "assistant" => {
            (earlier.into(), last["content"].clone())
        }
        _ => (conversation.clone(), JsonValue::Null),
    }
}

/// A prompt or an answer as plain text. Stored answer ids are digests of it, so it must not change.
pub(crate) fn format_readable(value: &JsonValue) -> String {
    let paragraphs: Vec<String> = match (find_messages(value), value) {
        (Some([only]), _) => return format_readable(only.get("content").unwrap_or(only)),
        (Some(messages), _) => messages.iter().map(format_message).collect(),
        (None, JsonValue::Array(parts)) => parts.iter().map(format_readable).collect(),
        (None, JsonValue::Null) => return String::new(),
        (None, JsonValue::String(text)) => return text.clone(),
        (None, _) => match value.get("text") {
            Some(text) => return format_readable(text),
            None => return value.to_string(),
        },
    };
    paragraphs.join("\n\n")
}

fn format_message(message: &JsonValue) -> String {
    let role = message["role"].as_str().unwrap_or("turn");
    format!("{role}: {}", format_readable(&message["content"]))
}
