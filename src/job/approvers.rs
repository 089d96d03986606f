//! Validates the names given with `--approved-by`.

use crate::diagnostic::{CommandCode, Diagnostic};
use crate::text::quote_name;

/// What templates and scripts produce where there is no approver.
const NULL_WORDS: &str =
    "false na n/a name nan nil no nobody none null pending tbd todo true undefined unknown unset";

/// Returns the trimmed `names`. A blank one, as from an unset variable, approves nothing.
pub(super) fn parse_approvers(names: &[String]) -> Result<Vec<String>, Diagnostic> {
    let mut approvers = Vec::new();
    for name in names
        .iter()
        .map(|name| name.trim())
        .filter(|name| !name.is_empty())
    {
        if is_placeholder(name) {
            let message = format!(
                "`--approved-by` is {}, which is a placeholder and not a name",
                quote_name(name)
            );
            return Err(
                Diagnostic::new(CommandCode::InvalidApprover, message).with_help(
                    "give the reviewer's name, or omit `--approved-by` until there is an approval",
                ),
            );
        }
        approvers.push(name.to_owned());
    }
    Ok(approvers)
}

fn is_placeholder(name: &str) -> bool {
    let word = name.trim_matches(|character: char| !character.is_alphanumeric());
    name.contains(['$', '{', '}', '%'])
        || name.starts_with('<')
        || !name.contains(char::is_alphabetic) && word.trim_matches('0').is_empty()
        || NULL_WORDS
            .split(' ')
            .any(|null_word| word.eq_ignore_ascii_case(null_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unexpanded_variables_and_null_words_are_placeholders() {
        for name in [
            "$(APPROVER)",
            "${{ inputs.user }}",
            "$USER",
            "%USER%",
            "{{user}}",
            "<name>",
            "null",
            "None",
            "\"\"",
            "[]",
            "-",
            "0",
            "N/A",
        ] {
            assert!(is_placeholder(name), "{name}");
        }
    }

    #[test]
    fn logins_and_names_are_not() {
        for name in [
            "lead",
            "release-team",
            "Lead <lead@example.com>",
            "用户",
            "10432",
            "renovate[bot]",
        ] {
            assert!(!is_placeholder(name), "{name}");
        }
    }
}
