//! Counts, lists and truncation in English text.

/// Formats a count with its noun: `1 case`, `1,200 cases`.
pub fn format_count(count: u64, noun: &str) -> String {
    let suffix = if count == 1 { "" } else { "s" };
    format!("{} {noun}{suffix}", format_integer(count))
}

/// Formats an integer with thousands separators: `1,200`.
pub fn format_integer(value: u64) -> String {
    let digits = value.to_string();
    let mut output = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            output.push(',');
        }
        output.push(digit);
    }
    output
}

/// Returns the first `max_chars` characters of `text`, with an ellipsis if any were removed.
pub fn truncate_text(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Shortens `text` to `max_chars` characters by replacing its middle with an ellipsis. The end of a
/// prompt usually holds the question, and the end of an answer its conclusion.
pub fn truncate_middle(text: &str, max_chars: usize) -> String {
    let char_count = text.chars().count();
    if char_count <= max_chars {
        return text.to_owned();
    }
    let head: String = text.chars().take(max_chars / 2).collect();
    let tail: String = text.chars().skip(char_count - max_chars / 2).collect();
    format!("{head} … {tail}")
}

/// Replaces each run of whitespace in `text` with one space.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Joins `phrases` as `a, b and c`. An empty list gives `none`.
pub fn join_phrases(phrases: Vec<String>) -> String {
    join_with_conjunction(phrases, "and")
}

/// Joins `phrases` as `a, b or c`. An empty list gives `none`.
pub fn join_alternatives(phrases: Vec<String>) -> String {
    join_with_conjunction(phrases, "or")
}

fn join_with_conjunction(mut phrases: Vec<String>, conjunction: &str) -> String {
    match phrases.pop() {
        None => "none".to_owned(),
        Some(last) if phrases.is_empty() => last,
        Some(last) => format!("{} {conjunction} {last}", phrases.join(", ")),
    }
}
