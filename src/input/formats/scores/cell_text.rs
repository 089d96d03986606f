//! Names and lists in cells, written so that they read back exactly.

use std::borrow::Cow;

use serde_json::Value;

use crate::input::csv::{is_blank, parse_list, unescape_from_spreadsheet};

/// Whether a cell gives back `text` unchanged. Cells are trimmed, and an empty one has no value.
pub(super) fn is_round_trip_safe(text: &str) -> bool {
    !text.is_empty()
        && text.trim() == text
        && !text.contains(['\n', '\r'])
        && unescape_from_spreadsheet(text) == text
}

/// The cell for a tag's values.
pub(super) fn format_list(mut values: Vec<Cow<'_, str>>) -> Cow<'_, str> {
    match &values[..] {
        [] => "".into(),
        [value] if is_round_trip_safe(value) && parse_list(value).is_none() && !is_blank(value) => {
            values.remove(0)
        }
        _ => Value::from(values).to_string().into(),
    }
}

/// The id or name in `cell`.
#[inline]
pub(super) fn parse_name(cell: &str) -> Cow<'_, str> {
    match cell.as_bytes().first() {
        Some(b'[') => unwrap_name(cell).map_or(cell.into(), Cow::Owned),
        Some(b'\'') => unescape_from_spreadsheet(cell).into(),
        _ => cell.into(),
    }
}

/// The cell for an id or name. One that is not round-trip safe is written as a list of one string.
pub(super) fn format_name(name: &str) -> Cow<'_, str> {
    if needs_wrapping(name) {
        Value::from([name]).to_string().into()
    } else {
        name.into()
    }
}

fn needs_wrapping(name: &str) -> bool {
    !is_round_trip_safe(name) || (name.starts_with('[') && unwrap_name(name).is_some())
}

/// Only what [`format_name`] would write is unwrapped, so an id such as `["a"]` is unchanged.
#[cold]
fn unwrap_name(cell: &str) -> Option<String> {
    let [name] = serde_json::from_str::<[String; 1]>(cell).ok()?;
    needs_wrapping(&name).then_some(name)
}
