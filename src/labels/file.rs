//! Parses the rows of a labels file.

use std::collections::BTreeMap;

use super::label::{
    COLUMNS, Label, LabelKey, REQUIRED_COLUMN_COUNT, Selection, Verdicts, parse_rubric_digest,
};
use super::rows::{check_row_count, read_next_row, read_text_cell};
use crate::diagnostic::{Diagnostic, LabelsCode};
use crate::input::csv::{Row, Table};
use crate::input::finish::confusables::compute_skeleton;

pub const MAX_LABELS_BYTES: u64 = 64 << 20;

/// A label and the line of the file that it starts on.
pub(super) struct LocatedLabel {
    pub(super) line: u64,
    pub(super) label: Label,
}

/// Parses every row that has both verdicts.
pub(super) fn parse_rows(text: &str) -> Result<Vec<LocatedLabel>, Diagnostic> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut table = Table::from_reader(text.as_bytes(), &COLUMNS[..REQUIRED_COLUMN_COUNT])?;
    let column_indexes = COLUMNS.map(|name| table.get_header().find_column(name));
    let mut criteria = SpellingIndex::new("criterion");
    let mut judges = SpellingIndex::new("judge");
    let mut rows = Vec::new();
    while let Some(row) = read_next_row(&mut table)? {
        let Some(label) = parse_row(&row, column_indexes)? else {
            continue;
        };
        let line = row.line;
        check_row_count(rows.len(), line)?;
        criteria.check_spelling(&label.key.criterion, line)?;
        judges.check_spelling(&label.key.judge, line)?;
        rows.push(LocatedLabel { line, label });
    }
    Ok(rows)
}

fn parse_row(
    row: &Row<'_>,
    column_indexes: [Option<usize>; COLUMNS.len()],
) -> Result<Option<Label>, Diagnostic> {
    let [_, _, label_index, judge_passed_index, ..] = column_indexes;
    let (Some(people), Some(judge_passed)) = (
        row.parse_verdict(label_index)?,
        row.parse_verdict(judge_passed_index)?,
    ) else {
        return Ok(None);
    };
    let [
        case_id,
        criterion,
        _,
        _,
        judge,
        judge_version,
        labelled_by,
        answer_id,
        rubric_cell,
        selection_cell,
    ] = column_indexes.map(|index| read_text_cell(row, index));
    if case_id.is_empty() || criterion.is_empty() {
        let message = "this label has no `case_id` or no `criterion`";
        return Err(Diagnostic::new(LabelsCode::BlankId, message)
            .on_line(row.line)
            .with_help("fill both in on every row"));
    }
    let rubric_digest = parse_rubric_digest(rubric_cell);
    if rubric_digest.is_none() && !rubric_cell.is_empty() {
        return Err(make_cell_error(
            row,
            "rubric_digest",
            "a digest that `labels import` wrote",
        ));
    }
    let Some(selection) = Selection::parse_cell(selection_cell) else {
        return Err(make_cell_error(row, "selection", "`flagged`, `uniform`"));
    };
    Ok(Some(Label {
        key: LabelKey {
            criterion: criterion.to_owned(),
            case_id: case_id.to_owned(),
            answer_id: answer_id.to_owned(),
            judge: judge.to_owned(),
            judge_version: judge_version.to_owned(),
            rubric_digest,
            selection,
        },
        verdicts: Verdicts {
            people,
            judge: judge_passed,
        },
        labelled_by: labelled_by.to_owned(),
    }))
}

fn make_cell_error(row: &Row<'_>, column_name: &str, expected: &str) -> Diagnostic {
    let message = format!("`{column_name}` must be {expected} or empty");
    Diagnostic::new(LabelsCode::InvalidLabelCell, message)
        .on_line(row.line)
        .with_help("restore the cell; if the column holds your own data, rename the column")
}

/// The first spelling of each name in a column, and its line, by confusable skeleton.
struct SpellingIndex {
    column_name: &'static str,
    first_by_skeleton: BTreeMap<String, (String, u64)>,
}

impl SpellingIndex {
    fn new(column_name: &'static str) -> Self {
        Self {
            column_name,
            first_by_skeleton: BTreeMap::new(),
        }
    }

    /// Rejects a second spelling of a name: its rows would not be counted, and may be the judge's errors.
    fn check_spelling(&mut self, name: &str, line: u64) -> Result<(), Diagnostic> {
        let (first_spelling, first_line) = self
            .first_by_skeleton
            .entry(compute_skeleton(name))
            .or_insert_with(|| (name.to_owned(), line));
        if first_spelling == name {
            return Ok(());
        }
        let column_name = self.column_name;
        let message =
            format!("`{column_name}` is spelled differently here and on line {first_line}");
        Err(Diagnostic::new(LabelsCode::InconsistentLabels, message)
            .on_line(line)
            .with_help(
                "copy the run's spelling into both cells; if they are two names, rename one",
            ))
    }
}
