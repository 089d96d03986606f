//! Parses one cell, and escapes text that a spreadsheet would run as a formula.

use std::borrow::Cow;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::json::parse_literal;
use crate::text::quote_result_text;

/// No verdict word or missing-value marker is longer.
const MAX_WORD_BYTES: usize = 16;

/// How people, pandas, R and databases write a missing value.
const MISSING_MARKERS: [&str; 16] = [
    "na",
    "n/a",
    "n.a.",
    "null",
    "nan",
    "-nan",
    "none",
    "nil",
    "undefined",
    "<na>",
    "nat",
    "\\n",
    "-",
    "--",
    "–",
    "—",
];

/// A spreadsheet's error values, in English and in the locales that translate them.
const FORMULA_ERRORS: [&str; 16] = [
    "#N/A",
    "#NA",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NAME?",
    "#NUM!",
    "#NULL!",
    "#NV",
    "#WERT!",
    "#N/D",
    "#N/B",
    "#VALEUR!",
    "#¡DIV/0!",
    "#¡VALOR!",
    "#Н/Д",
];

/// How spreadsheets in other languages write TRUE, in lower case.
const LOCALIZED_TRUE: [&str; 14] = [
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
    "vero",
    "waar",
    "sant",
    "sand",
    "sann",
    "tosi",
    "prawda",
    "pravda",
    "igaz",
    "истина",
];
const LOCALIZED_FALSE: [&str; 12] = [
    "falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "epätosi", "fałsz",
    "nepravda", "hamis", "ложь",
];

#[inline(always)]
pub(crate) fn is_one_of<const N: usize>(cell: &str, words: &[&str; N]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether `cell` is empty, a missing-value marker such as `NA`, or a spreadsheet's error value.
#[inline]
pub fn is_blank(cell: &str) -> bool {
    match cell.as_bytes() {
        [] => true,
        [b'0'..=b'9', ..] => false,
        [b'#', ..] => is_one_of(cell, &FORMULA_ERRORS),
        _ => cell.len() <= MAX_WORD_BYTES && is_one_of(cell, &MISSING_MARKERS),
    }
}

/// The verdict that `cell` spells as a word, as 1 or 0, or as one of the letters y, n, t and f.
#[inline(always)]
pub(crate) fn parse_verdict_word(cell: &str) -> Option<bool> {
    match cell {
        "true" | "True" | "1" | "1.0" | "1,0" => Some(true),
        "false" | "False" | "0" | "0.0" | "0,0" => Some(false),
        _ if cell.len() > MAX_WORD_BYTES => None,
        _ if cell.as_bytes().first().is_none_or(u8::is_ascii_digit) => None,
        _ => parse_uncommon_verdict(cell),
    }
}

fn parse_uncommon_verdict(cell: &str) -> Option<bool> {
    if !cell.is_ascii() {
        return find_localized_verdict(&cell.to_lowercase());
    }
    if is_one_of(cell, &["true", "yes", "pass", "passed", "y", "t"]) {
        Some(true)
    } else if is_one_of(cell, &["false", "no", "fail", "failed", "n", "f"]) {
        Some(false)
    } else if cell.len() < 4 {
        None
    } else {
        find_localized_verdict(cell)
    }
}

fn find_localized_verdict(cell: &str) -> Option<bool> {
    if is_one_of(cell, &LOCALIZED_TRUE) {
        Some(true)
    } else if is_one_of(cell, &LOCALIZED_FALSE) {
        Some(false)
    } else {
        None
    }
}

/// Whether `cell` is a single letter, which is weak evidence of a verdict: it may be a grade or a name.
#[inline]
pub(crate) fn is_single_letter(cell: &str) -> bool {
    matches!(cell.as_bytes(), [letter] if letter.is_ascii_alphabetic())
}

pub(crate) fn looks_like_verdict(cell: &str) -> bool {
    parse_verdict_word(cell).is_some() && !is_single_letter(cell)
}

/// A verdict in any letter case, or `None` for a blank cell. Any other text is an error.
#[inline(always)]
pub fn parse_verdict(cell: &str) -> Result<Option<bool>, Diagnostic> {
    match parse_verdict_word(cell) {
        None if !is_blank(cell) => Err(make_verdict_error(cell)),
        verdict => Ok(verdict),
    }
}

#[cold]
fn make_verdict_error(cell: &str) -> Diagnostic {
    let message = format!("{} is not a verdict", describe_cell(cell));
    Diagnostic::new(TableCode::UnknownVerdict, message).with_help(
        "write true/false, yes/no, pass/fail or 1/0, or leave the cell empty if there is no verdict",
    )
}

/// The subject of an error message about `cell`. It may be an answer, so it is quoted only with details.
pub(crate) fn describe_cell(cell: &str) -> String {
    quote_result_text(cell).unwrap_or_else(|| "this cell".to_owned())
}

/// The elements of a cell that is a JSON or Python list of strings, numbers or booleans.
#[inline]
pub fn parse_list(cell: &str) -> Option<Vec<String>> {
    let literal = match cell.as_bytes() {
        [b'[', ..] => parse_literal(cell),
        [b'(', b'\'' | b'"', ..] => parse_literal(cell),
        // A Python set.
        [b'{', b'\'' | b'"', .., b'}'] => parse_literal(&format!("[{}]", &cell[1..cell.len() - 1])),
        _ => None,
    };
    let serde_json::Value::Array(elements) = literal? else {
        return None;
    };
    let mut values = Vec::new();
    for element in elements {
        match element {
            serde_json::Value::String(text) => values.push(text),
            serde_json::Value::Null => {}
            serde_json::Value::Array(_) | serde_json::Value::Object(_) => return None,
            scalar => values.push(scalar.to_string()),
        }
    }
    Some(values)
}

/// Whether a spreadsheet could run `text` as a formula, with or without its leading apostrophes.
fn needs_escaping(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r', '\n'])
        || text
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// `text` with a leading apostrophe if a spreadsheet would otherwise run it as a formula.
pub fn escape_for_spreadsheet(text: &str) -> Cow<'_, str> {
    if needs_escaping(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The inverse of [`escape_for_spreadsheet`]. Any other cell is returned unchanged.
#[inline]
pub fn unescape_from_spreadsheet(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(text) if needs_escaping(text) => text,
        _ => cell,
    }
}
