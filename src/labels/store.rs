//! Appends labels to the text of a labels file, and keeps everything that it holds.

use std::collections::{BTreeMap, BTreeSet};

use super::label::{COLUMNS, DEFAULT_COLUMN_COUNT, Label, LabelKey, REQUIRED_COLUMN_COUNT};
use super::rows::read_next_row;
use super::set::Labels;
use crate::diagnostic::{Diagnostic, LabelsCode};
use crate::input::csv::{Table, escape_for_spreadsheet};
use crate::text::quote_result_name;

pub struct UpdatedFile {
    pub text: String,
    pub labels: Labels,
    /// The number of new labels that the file did not have already.
    pub added_count: usize,
}

/// Appends `new_labels` to `text`, the content of the labels file at `path`, which may be empty.
///
/// The file's title lines, delimiter, line terminator, extra columns and rows are preserved.
pub fn append_labels(
    path: &str,
    text: &str,
    new_labels: &[Label],
) -> Result<UpdatedFile, Diagnostic> {
    let default_header = COLUMNS[..DEFAULT_COLUMN_COUNT].join(",") + "\n";
    let text = if text.trim().is_empty() {
        &default_header
    } else {
        text
    };
    let existing = Labels::parse_file(path, text)?;
    let added = select_new_labels(&existing, new_labels).map_err(|error| error.in_file(path))?;
    let text = rewrite_table(text, &added).map_err(|error| error.in_file(path))?;
    // Parsing the result ensures that a file that the gate would reject is never written.
    let labels = Labels::parse_file(path, &text)?;
    Ok(UpdatedFile {
        text,
        labels,
        added_count: added.len(),
    })
}

fn select_new_labels<'a>(
    existing: &'a Labels,
    new_labels: &'a [Label],
) -> Result<Vec<&'a Label>, Diagnostic> {
    let mut votes_by_key: BTreeMap<&LabelKey, BTreeSet<(String, bool)>> = BTreeMap::new();
    for row in &existing.rows {
        let votes = votes_by_key.entry(&row.key).or_default();
        votes.insert((row.get_voter(), row.verdicts.people));
    }
    let mut added = Vec::new();
    for row in new_labels {
        let votes = votes_by_key.entry(&row.key).or_default();
        let (voter, verdict) = (row.get_voter(), row.verdicts.people);
        // An unnamed label that repeats a named one may be the same sheet, imported again.
        let is_duplicate = votes.iter().any(|(known_voter, known_verdict)| {
            *known_verdict == verdict && (voter.is_empty() || *known_voter == voter)
        });
        if is_duplicate {
            continue;
        }
        if votes.contains(&(voter.clone(), !verdict)) {
            return Err(make_conflict_error(row));
        }
        votes.insert((voter, verdict));
        added.push(row);
    }
    Ok(added)
}

fn make_conflict_error(row: &Label) -> Diagnostic {
    let labeller = if row.labelled_by.is_empty() {
        "an unnamed labeller"
    } else {
        "the same labeller"
    };
    let case_id = quote_result_name(&row.key.case_id);
    let message =
        format!("{labeller} has already given the answer to {case_id} the opposite label");
    Diagnostic::new(LabelsCode::LabelConflict, message).with_help(
        "for a second person's labels, pass `--labelled-by NAME`; to correct a label, edit its row",
    )
}

/// The text before line `header_line`, which is 1-based.
fn extract_title_lines(text: &str, header_line: u64) -> &str {
    let mut line_ends = text
        .match_indices(['\n', '\r'])
        .filter(|(offset, _)| !text[*offset..].starts_with("\r\n"));
    let last_end = (header_line as usize)
        .checked_sub(2)
        .and_then(|index| line_ends.nth(index));
    match last_end {
        Some((offset, _)) => &text[..=offset],
        None => "",
    }
}

fn rewrite_table(text: &str, added: &[&Label]) -> Result<String, Diagnostic> {
    const INFALLIBLE: &str = "writing to memory cannot fail";
    let added_rows: Vec<_> = added.iter().map(|label| label.format_cells()).collect();
    let mut table = Table::from_reader(text.as_bytes(), &COLUMNS[..REQUIRED_COLUMN_COUNT])?;
    let header = table.get_header();
    let existing_width = header.get_names().len();
    let mut names: Vec<&str> = (0..existing_width)
        .map(|index| header.get_written_name(index))
        .collect();
    // For each column of the output, its index in `COLUMNS`.
    let mut field_indexes = vec![None; existing_width];
    for (field_index, name) in COLUMNS.into_iter().enumerate() {
        if let Some(column_index) = header.find_column(name) {
            field_indexes[column_index] = Some(field_index);
        } else if field_index < DEFAULT_COLUMN_COUNT
            || added_rows
                .iter()
                .any(|cells| !cells[field_index].is_empty())
        {
            names.push(name);
            field_indexes.push(Some(field_index));
        }
    }
    let terminator = if text.contains("\r\n") {
        csv::Terminator::CRLF
    } else {
        csv::Terminator::Any(b'\n')
    };
    let mut writer = csv::WriterBuilder::new()
        .delimiter(header.get_delimiter())
        .terminator(terminator)
        .from_writer(extract_title_lines(text, header.line).as_bytes().to_vec());
    writer.write_record(names).expect(INFALLIBLE);
    while let Some(row) = read_next_row(&mut table)? {
        let cells = (0..field_indexes.len())
            .map(|index| row.get_optional_cell((index < existing_width).then_some(index)));
        writer.write_record(cells).expect(INFALLIBLE);
    }
    for cells in &added_rows {
        let record = field_indexes.iter().map(|field_index| {
            field_index.map_or_default(|index| escape_for_spreadsheet(&cells[index]).into_owned())
        });
        writer.write_record(record).expect(INFALLIBLE);
    }
    let bytes = writer.into_inner().expect(INFALLIBLE);
    Ok(String::from_utf8(bytes).expect("every cell is UTF-8"))
}
