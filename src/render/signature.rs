//! Recognizes a file as a report, which a later report may replace.

use crate::report::HEADLINE_PREFIXES;

/// Returns whether `prefix`, the start of a file, is that of a report in any format.
pub fn is_report(prefix: &[u8]) -> bool {
    let text = String::from_utf8_lossy(prefix);
    is_json_report(&text)
        || is_junit_report(&text)
        || is_html_report(&text)
        || is_text_report(&text)
}

fn is_json_report(text: &str) -> bool {
    let tokens = ["{", "\"schema\":", "1,", "\"action\":"];
    text.split_ascii_whitespace().take(tokens.len()).eq(tokens)
}

fn is_junit_report(text: &str) -> bool {
    text.starts_with("<?xml ")
        && text
            .lines()
            .nth(1)
            .is_some_and(|line| line.starts_with("<testsuites name=\"oloproof\" "))
}

/// The labelling page has the same head, but no headline as its title.
fn is_html_report(text: &str) -> bool {
    let Some((_, title)) = text.split_once("<title>") else {
        return false;
    };
    let title = title.lines().next().unwrap_or_default();
    text.starts_with("<!doctype html>")
        && is_headline(title)
        && title.ends_with(" · oloproof</title>")
}

/// A text or Markdown report starts with a headline and a blank line.
fn is_text_report(text: &str) -> bool {
    let mut lines = text.lines();
    let first_line = lines.next().unwrap_or_default();
    let headline = match first_line.strip_prefix("## ") {
        Some(heading) => heading
            .trim_start_matches(|character: char| !character.is_ascii())
            .trim_start(),
        None => first_line,
    };
    is_headline(headline) && lines.next() == Some("")
}

fn is_headline(line: &str) -> bool {
    HEADLINE_PREFIXES
        .iter()
        .any(|prefix| line.starts_with(prefix))
}
