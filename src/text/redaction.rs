//! Keeps free text from result files out of every output, unless details are enabled.
//!
//! A case id, system, tag value or metric name can hold a prompt or a secret. The setting is
//! process-wide, like the colour choice, because readers build diagnostics on worker threads. It is
//! off until a command enables it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use sha2::{Digest, Sha256};

use super::names::{format_suggestion, quote_first_names, quote_name};
use super::phrases::join_phrases;

const MAX_IDENTIFIER_BYTES: usize = 100;
const IDENTIFIER_PUNCTUATION: &[u8] = b"_-.:/#+[]()";
const ALIAS_PREFIX: &str = "redacted-";
const ALIAS_DIGEST_BYTES: usize = 6;
/// Separates the provider from the prompt in a system's name.
const COMPONENT_SEPARATOR: &str = " / ";

static DETAILS_ENABLED: AtomicBool = AtomicBool::new(false);

/// Sets whether output may hold free text from result files.
pub fn set_details_enabled(is_enabled: bool) {
    DETAILS_ENABLED.store(is_enabled, Ordering::Relaxed);
}

/// Returns whether output may hold free text from result files.
pub fn are_details_enabled() -> bool {
    DETAILS_ENABLED.load(Ordering::Relaxed)
}

/// Returns a name from a result file as output may show it.
pub fn redact_name(name: &str) -> Cow<'_, str> {
    if are_details_enabled() {
        Cow::Borrowed(name)
    } else {
        replace_free_text(name)
    }
}

/// Returns whether `typed` is `name`, or `name` as output without details shows it.
pub fn matches_name(name: &str, typed: &str) -> bool {
    name == typed || (typed.contains(ALIAS_PREFIX) && replace_free_text(name) == typed)
}

/// Redacts a name from a result file, and puts it between backticks.
pub fn quote_result_name(name: &str) -> String {
    quote_name(&redact_name(name))
}

/// Quotes a cell or a tool's message from a result file. Returns `None` without details.
pub fn quote_result_text(text: &str) -> Option<String> {
    are_details_enabled().then(|| quote_name(text))
}

/// Lists at most `max_count` names from a result file: `` `a`, `b` and 3 more ``.
pub fn format_result_names<S: AsRef<str>>(
    names: impl IntoIterator<Item = S>,
    max_count: usize,
) -> String {
    join_phrases(quote_first_names(names, max_count, quote_result_name))
}

/// Returns help for a name that is not among the `known` names of a result file.
pub fn suggest_result_name<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str> + Clone,
    lead: &str,
) -> String {
    format_suggestion(typed, known, lead, quote_result_name)
}

/// Replaces `name` with an alias unless it is an identifier. `provider / prompt` keeps whichever
/// component is one.
fn replace_free_text(name: &str) -> Cow<'_, str> {
    if is_identifier(name) {
        return Cow::Borrowed(name);
    }
    match name.split_once(COMPONENT_SEPARATOR) {
        Some((first, second)) if is_identifier(first) && is_identifier(second) => {
            Cow::Borrowed(name)
        }
        Some((first, second)) if is_identifier(first) => Cow::Owned(format!(
            "{first}{COMPONENT_SEPARATOR}{}",
            compute_alias(second)
        )),
        _ => Cow::Owned(compute_alias(name)),
    }
}

/// An identifier is one short ASCII word that is not a URL, optionally followed by a space and an
/// ordinal of at most four digits, as in `prompt 2`.
fn is_identifier(name: &str) -> bool {
    let (word, ordinal) = name.split_once(' ').unwrap_or((name, ""));
    // As in `recall@10` and `pass@k`. An email address has more after its `@`.
    let word = match word.split_once('@') {
        Some((metric, cutoff)) if cutoff == "k" || cutoff.parse::<u16>().is_ok() => metric,
        _ => word,
    };
    name.len() <= MAX_IDENTIFIER_BYTES
        && !word.contains("://")
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || IDENTIFIER_PUNCTUATION.contains(&byte))
        && ordinal.len() <= 4
        && ordinal.bytes().all(|byte| byte.is_ascii_digit())
}

fn compute_alias(name: &str) -> String {
    let digest = Sha256::digest(name);
    format!(
        "{ALIAS_PREFIX}{}",
        hex::encode(&digest[..ALIAS_DIGEST_BYTES])
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_unchanged() {
        for name in [
            "refund-017",
            "pii:direct/base64/a42811819ecd873b",
            "tests/test_bot.py::test_refund[case-3]",
            "openai:gpt-4o / prompt 2",
            "Test 12",
            "recall@10",
        ] {
            assert_eq!(replace_free_text(name), name);
        }
    }

    #[test]
    fn free_text_becomes_an_alias() {
        for name in [
            "What is my balance",
            "如何查看账户",
            "someone@example.com",
            "webhook:https://example.com/secret",
            "key=secret",
            "card 4111111111111111",
            "line\nbreak",
            &"x".repeat(101),
        ] {
            let alias = replace_free_text(name);
            assert_eq!(alias.len(), 21, "{name}");
            assert!(alias.starts_with(ALIAS_PREFIX), "{name}");
            assert!(matches_name(name, &alias), "{name}");
            assert_eq!(replace_free_text(&alias), alias);
        }
    }

    #[test]
    fn alias_is_a_sha256_prefix() {
        // printf 'a b' | sha256sum
        assert_eq!(replace_free_text("a b"), "redacted-c8687a08aa5d");
        assert_eq!(
            replace_free_text("bot / a b"),
            "bot / redacted-c8687a08aa5d"
        );
    }
}
