//! Neutralizes characters and sequences that terminals and CI runners interpret.

use std::fmt::Write;

/// Returns whether `character` is a C0 or C1 control, a bidirectional control, a line or paragraph
/// separator, or a noncharacter that XML forbids.
pub fn is_unsafe_character(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{061C}'
                | '\u{200E}'
                | '\u{200F}'
                | '\u{2028}'..='\u{202E}'
                | '\u{2066}'..='\u{2069}'
                | '\u{FFFE}'
                | '\u{FFFF}'
        )
}

/// Escapes every unsafe character, and inserts a space after the `##` of a runner command.
pub fn escape_controls(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    for (offset, character) in text.char_indices() {
        if output.ends_with("##") && starts_with_command_name(&text[offset..]) {
            output.push(' ');
        }
        if is_unsafe_character(character) {
            _ = write!(output, "{}", character.escape_default());
        } else {
            output.push(character);
        }
    }
    output
}

/// Runners execute `##[`, `##vso[` and `##teamcity[` anywhere in a line. This matches any ASCII
/// word before the bracket. The word can be empty.
fn starts_with_command_name(text: &str) -> bool {
    text.trim_start_matches(|character: char| character.is_ascii_alphabetic())
        .starts_with('[')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runner_commands_are_split() {
        assert_eq!(
            escape_controls("##[error] ###vso[a] ##teamcity[b] ## c[ ##d"),
            "## [error] ### vso[a] ## teamcity[b] ## c[ ##d"
        );
    }

    #[test]
    fn c1_and_bidirectional_controls_are_escaped() {
        assert_eq!(
            escape_controls("\u{9B}\u{200F}\u{061C}\u{202E}\u{2066}\né"),
            r"\u{9b}\u{200f}\u{61c}\u{202e}\u{2066}\né"
        );
    }
}
