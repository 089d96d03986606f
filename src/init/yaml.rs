//! YAML scalars that read back as their text.

const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

pub(super) fn format_scalar(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    if is_word && !KEYWORDS.contains(&text.to_lowercase().as_str()) {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}

/// A literal block for a key at the second level, or a quoted scalar if a block cannot hold `script`.
pub(super) fn format_script(script: &str) -> String {
    let script = script.trim_end_matches('\n');
    let has_controls = script.contains(|c: char| c.is_control() && c != '\n');
    if has_controls || script.starts_with(char::is_whitespace) {
        return format_scalar(script);
    }
    format!("|\n    {}", script.replace('\n', "\n    "))
}
