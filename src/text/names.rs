//! Quoting of names and commands in messages.
//!
//! These functions quote verbatim, so they are for text from the policy, the command line and
//! paths. Names from result files go through `redaction`.

use super::phrases::{format_integer, join_phrases, truncate_text};

const MAX_NAME_CHARS: usize = 120;
/// The minimum normalized Damerau-Levenshtein similarity of a suggested spelling.
const MIN_SIMILARITY: f64 = 0.6;
const MAX_SUGGESTED_NAMES: usize = 30;

/// Puts `name` between backticks, truncated to 120 characters.
pub fn quote_name(name: &str) -> String {
    quote_command(&truncate_text(name, MAX_NAME_CHARS))
}

/// Puts `text` between backticks, without truncation.
///
/// Renderers require backticks to be balanced, so a backtick in `text` becomes U+02CB.
pub fn quote_command(text: &str) -> String {
    format!("`{}`", text.replace('`', "ˋ"))
}

/// Formats each option that has a value as ` --option value`, quoted for a shell.
pub fn format_options<const N: usize>(options: [(&str, &Option<String>); N]) -> String {
    let mut output = String::new();
    for (option, value) in options {
        if let Some(value) = value {
            output += &format!(" {option} {}", quote_shell_word(value));
        }
    }
    output
}

/// Quotes `word` as one argument of a POSIX shell.
pub fn quote_shell_word(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|character| character.is_alphanumeric() || "_-./:=+".contains(character));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Lists at most `max_count` names: `` `a`, `b` and 3 more ``.
pub fn format_name_list<S: AsRef<str>>(
    names: impl IntoIterator<Item = S>,
    max_count: usize,
) -> String {
    join_phrases(quote_first_names(names, max_count, quote_name))
}

/// Applies `quote` to the first `max_count` names, and appends the count of the others.
pub(super) fn quote_first_names<S: AsRef<str>>(
    names: impl IntoIterator<Item = S>,
    max_count: usize,
    quote: fn(&str) -> String,
) -> Vec<String> {
    let mut names = names.into_iter();
    let mut phrases = Vec::new();
    for name in names.by_ref().take(max_count) {
        phrases.push(quote(name.as_ref()));
    }
    let omitted_count = names.count() as u64;
    if omitted_count > 0 {
        phrases.push(format!("{} more", format_integer(omitted_count)));
    }
    phrases
}

/// Returns the candidate that `typed` is most likely a misspelling of.
pub fn find_closest_name<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = truncate_text(typed, MAX_NAME_CHARS).to_lowercase();
    let mut closest = None;
    let mut max_similarity = MIN_SIMILARITY;
    for candidate in candidates {
        let lowercase = truncate_text(candidate, MAX_NAME_CHARS).to_lowercase();
        let similarity = strsim::normalized_damerau_levenshtein(&typed, &lowercase);
        if similarity >= max_similarity {
            max_similarity = similarity;
            closest = Some(candidate);
        }
    }
    closest
}

/// Returns help for a name that is not in `known`: the closest spelling, then `lead` and the list.
pub fn suggest_name<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str> + Clone,
    lead: &str,
) -> String {
    format_suggestion(typed, known, lead, quote_name)
}

pub(super) fn format_suggestion<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str> + Clone,
    lead: &str,
    quote: fn(&str) -> String,
) -> String {
    let list = join_phrases(quote_first_names(known.clone(), MAX_SUGGESTED_NAMES, quote));
    match find_closest_name(typed, known) {
        Some(name) => format!("did you mean {}? ({lead} {list})", quote(name)),
        None => format!("{lead} {list}"),
    }
}
