//! JSON that is safe to print in a terminal or a CI log.

use std::fmt::Write;

use serde::Serialize;

use crate::text::is_unsafe_character;

/// Serializes `value` as indented JSON, with `\u` escapes for unsafe characters and for `##`.
pub fn render_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("every key is a string");
    // Apart from the line feeds of the indentation, these characters occur only inside strings,
    // where an escape has the same meaning.
    let mut output = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        let needs_escape = match character {
            '\n' => false,
            '#' => output.ends_with('#'),
            _ => is_unsafe_character(character),
        };
        if needs_escape {
            _ = write!(output, "\\u{:04x}", u32::from(character));
        } else {
            output.push(character);
        }
    }
    output.push('\n');
    output
}
