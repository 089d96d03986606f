//! Converts a sentence to Markdown or HTML in which text from users stays text.
//!
//! The only markup in a sentence is the code span: a name between backticks.

use std::fmt::Write;

use crate::text::escape_controls;

const ZERO_WIDTH_SPACE: char = '\u{200B}';

/// A part of a sentence.
pub(super) enum Segment<'a> {
    Text(&'a str),
    Code(&'a str),
}

/// Splits `sentence` at its backticks. The text after an unmatched backtick is not code.
pub(super) fn split_segments(sentence: &str) -> impl Iterator<Item = Segment<'_>> {
    let segment_count = sentence.split('`').count();
    sentence.split('`').enumerate().map(move |(index, text)| {
        if index % 2 == 1 && index + 1 < segment_count {
            Segment::Code(text)
        } else {
            Segment::Text(text)
        }
    })
}

/// Converts `sentence` to Markdown without mentions, references or links.
pub(super) fn to_markdown(sentence: &str) -> String {
    convert_to_markdown(sentence, false)
}

/// Converts `sentence` to Markdown that also cannot end its table cell.
pub(super) fn to_markdown_cell(sentence: &str) -> String {
    convert_to_markdown(sentence, true)
}

fn convert_to_markdown(sentence: &str, is_table_cell: bool) -> String {
    let mut output = String::new();
    for segment in split_segments(&escape_controls(sentence)) {
        match segment {
            Segment::Code("") => {}
            Segment::Code(code) => push_code_span(&mut output, code, is_table_cell),
            Segment::Text(text) => push_escaped_text(&mut output, text),
        }
    }
    output
}

fn push_code_span(output: &mut String, code: &str, is_table_cell: bool) {
    // Adjacent spans would form a delimiter of two backticks.
    if output.ends_with('`') {
        output.push(' ');
    }
    if is_table_cell {
        // A backslash in `code` must not escape the backslash that escapes a pipe.
        let code = code.replace("\\|", "\\\u{200B}|").replace('|', "\\|");
        _ = write!(output, "`{code}`");
    } else {
        _ = write!(output, "`{code}`");
    }
}

fn push_escaped_text(output: &mut String, text: &str) {
    let text = text
        .replace("://", ":\u{200B}//")
        .replace("www.", "www\u{200B}.")
        .replace("GH-", "GH\u{200B}-");
    for character in text.chars() {
        if "\\*_[]<>|~$&#".contains(character) {
            output.push('\\');
        }
        output.push(character);
        // GitHub resolves mentions and references after it has processed backslash escapes.
        if matches!(character, '@' | '#') {
            output.push(ZERO_WIDTH_SPACE);
        }
    }
}

/// Converts `sentence` to HTML, with a `code` element for each name.
pub(super) fn to_html(sentence: &str) -> String {
    let mut output = String::new();
    for segment in split_segments(&escape_controls(sentence)) {
        match segment {
            Segment::Code(code) => {
                _ = write!(output, "<code>{}</code>", quick_xml::escape::escape(code));
            }
            Segment::Text(text) => output += &quick_xml::escape::escape(text),
        }
    }
    output
}

/// Converts multi-line `text` to HTML on one source line, so that no line of a page that is
/// printed to a log can start with a workflow command.
pub(super) fn to_html_block(text: &str) -> String {
    let lines: Vec<String> = text
        .lines()
        .map(|line| {
            quick_xml::escape::escape(escape_controls(&line.replace('\t', "    "))).into_owned()
        })
        .collect();
    lines.join("&#10;")
}

/// Removes the backticks of `sentence`, for a context without markup.
pub(super) fn to_plain_text(sentence: &str) -> String {
    escape_controls(&sentence.replace('`', ""))
}
