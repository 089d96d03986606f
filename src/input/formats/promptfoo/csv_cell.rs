//! One result in promptfoo's CSV, in its current and older layouts.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Pass,
    Fail,
    Error,
}

pub(super) struct ResultCell<'a> {
    pub(super) status: Status,
    pub(super) output: &'a str,
    pub(super) reason: &'a str,
    /// Rounded to two decimals.
    pub(super) named_scores: BTreeMap<String, f64>,
}

impl Status {
    pub(super) fn from_word(word: &str) -> Option<Self> {
        match word.to_ascii_uppercase().as_str() {
            "PASS" => Some(Self::Pass),
            "FAIL" => Some(Self::Fail),
            "ERROR" => Some(Self::Error),
            _ => None,
        }
    }
}

impl<'a> ResultCell<'a> {
    /// From the layout that has a column for each field. `named_scores` is a JSON object.
    pub(super) fn from_columns(
        output: &'a str,
        status: &str,
        named_scores: &str,
        reason: &'a str,
    ) -> Option<Self> {
        Some(Self {
            status: Status::from_word(status)?,
            output: unescape_formula(output),
            reason,
            named_scores: match named_scores {
                "" => BTreeMap::new(),
                json => serde_json::from_str(json).ok()?,
            },
        })
    }

    /// From `[PASS] (1.00, name: 0.50)`, the output and `Pass Reason: ...`, as paragraphs of one cell.
    /// Some versions have no scores there, and put the reason in a column, `reason_column`, or above
    /// a line of `---`.
    pub(super) fn from_combined_text(text: &'a str, reason_column: &'a str) -> Option<Self> {
        let (word, mut remainder) = text.trim_start().strip_prefix('[')?.split_once(']')?;
        let status = Status::from_word(word)?;
        let first_line = remainder.lines().next().unwrap_or_default();
        // The output may follow on the same line, and a score's name may hold a parenthesis.
        let list_end = first_line
            .match_indices(')')
            .map(|(offset, _)| offset + 1)
            .find(|&end| first_line[..end - 1].ends_with(|last: char| last.is_ascii_digit()));
        let named_scores = list_end.and_then(|end| {
            let scores = parse_score_list(&first_line[..end])?;
            remainder = &remainder[end..];
            Some(scores)
        });
        let (mut output, mut reason) = ["Pass Reason: ", "Fail Reason: ", "\n\nReason: "]
            .iter()
            .find_map(|marker| remainder.rsplit_once(marker))
            .unwrap_or((remainder, reason_column));
        if status == Status::Fail
            && reason.is_empty()
            && let Some(parts) = output.split_once("\n---\n")
        {
            (reason, output) = parts;
        }
        Some(Self {
            status,
            output: output.trim(),
            reason: reason.trim(),
            named_scores: named_scores.unwrap_or_default(),
        })
    }
}

/// The named scores in `(1.00, name: 0.50)`. `None` if `text` does not have that form.
fn parse_score_list(text: &str) -> Option<BTreeMap<String, f64>> {
    let mut items = text
        .trim()
        .strip_prefix('(')?
        .strip_suffix(')')?
        .split(", ");
    items.next()?.parse::<f64>().ok()?;
    let mut named_scores = BTreeMap::new();
    for item in items {
        if let Some((name, score)) = item.rsplit_once(": ")
            && let Ok(score) = score.parse()
        {
            named_scores.insert(name.to_owned(), score);
        }
    }
    Some(named_scores)
}

/// Removes the apostrophe that promptfoo puts before text that a spreadsheet would evaluate.
pub(super) fn unescape_formula(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(text) if text.trim_start().starts_with(['=', '@', '+', '-']) => text,
        _ => cell,
    }
}
