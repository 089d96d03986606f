//! Characters that word processors, chat clients and web pages insert into copied YAML.

use super::document::{Document, Span};
use crate::diagnostic::{Diagnostic, PolicyCode};

pub(super) const CURLY_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '«', '»'];
pub(super) const CURLY_QUOTES_HELP: &str =
    "replace the curly quotes with straight ones (\"), or remove them";

/// Whether `character` is displayed as white space or as nothing, but is not white space in YAML.
fn is_non_ascii_space(character: char) -> bool {
    !character.is_ascii()
        && (character.is_whitespace() || matches!(character, '\u{200B}'..='\u{200D}' | '\u{2060}'))
}

fn iter_non_comment_lines(document: &Document) -> impl Iterator<Item = (Span, &str)> {
    document
        .iter_lines()
        .filter(|(_, line)| !line.trim_ascii_start().starts_with('#'))
}

/// An error if `line` has a non-ASCII space at `byte_offset`.
fn check_space(
    document: &Document,
    line_start: Span,
    line: &str,
    byte_offset: usize,
) -> Option<Diagnostic> {
    let character = line[byte_offset..].chars().next()?;
    if !is_non_ascii_space(character) {
        return None;
    }
    let message = format!(
        "this is a non-breaking or invisible space (U+{:04X}), which is not white space in YAML",
        u32::from(character)
    );
    let span = line_start.skip_prefix(&line[..byte_offset]);
    let help =
        "replace each one with an ordinary space; text copied from a web page or a chat has them";
    Some(
        document
            .make_error(span, PolicyCode::InvalidYaml, message)
            .with_help(help),
    )
}

/// Finds a non-ASCII space in indentation, which can move a key to another mapping of a valid policy.
pub(super) fn find_non_ascii_indent(document: &Document) -> Option<Diagnostic> {
    iter_non_comment_lines(document).find_map(|(line_start, line)| {
        let indent_length = line.len() - line.trim_ascii_start().len();
        check_space(document, line_start, line, indent_length)
    })
}

/// Finds the probable cause of a policy's errors. In a valid policy, the same text is harmless.
pub(super) fn find_paste_error(document: &Document) -> Option<Diagnostic> {
    for (line_start, line) in iter_non_comment_lines(document) {
        if line.starts_with("```") {
            let message = "this line is a Markdown code fence, not YAML";
            let error = document.make_error(line_start, PolicyCode::InvalidYaml, message);
            return Some(error.with_help("delete it, and the one at the other end of the policy"));
        }
        for (index, _) in line.match_indices([':', '-', ',']) {
            if let Some(error) = check_space(document, line_start, line, index + 1) {
                return Some(error);
            }
        }
    }
    None
}
