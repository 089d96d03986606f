//! Checks that a record is a well-formed row of its table.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::cell::{is_blank, looks_like_verdict};
use crate::input::csv::header::Header;
use crate::input::csv::number::looks_numeric;
use crate::input::csv::split::{Cells, QUOTING_HELP, Record};
use crate::text::format_count;

/// False for a record to skip: an empty one, or the header again where files were concatenated.
#[inline(always)]
pub(crate) fn is_data_row(
    cells: &Cells<'_>,
    record: &Record,
    header: &Header,
    has_free_text: bool,
) -> Result<bool, Diagnostic> {
    if cells.are_all_empty() {
        return Ok(false);
    }
    if cells.len() != header.get_names().len() {
        return Err(make_cell_count_error(cells, record, header));
    }
    if record.line_break_count > 0 && !has_free_text {
        check_multiline_cells(cells, header.get_delimiter())?;
    }
    Ok(!is_repeated_header(cells, header))
}

#[inline(always)]
pub(crate) fn is_repeated_header(cells: &Cells<'_>, header: &Header) -> bool {
    (1..cells.len())
        .all(|column| cells.count_bytes(column) == header.get_written_name(column).len())
        && (0..cells.len()).all(|column| {
            cells.get(column).trim_start_matches('\u{feff}') == header.get_written_name(column)
        })
}

#[cold]
fn make_cell_count_error(cells: &Cells<'_>, record: &Record, header: &Header) -> Diagnostic {
    let column_count = header.get_names().len();
    let counts = format!(
        "has {} where the header has {column_count}",
        format_count(cells.len() as u64, "cell")
    );
    if cells.len() < column_count && !record.is_terminated {
        let message = format!("the last row is half written: it {counts}");
        return Diagnostic::new(TableCode::HalfWrittenRow, message).with_help(
            "the file was cut short; let the step that writes it finish, or run it again",
        );
    }
    let error = Diagnostic::new(TableCode::WrongFieldCount, format!("this row {counts}"));
    if cells.len() < column_count {
        return error.with_help(
            "give it a cell for every column, even an empty one, and put quotes around any cell \
             that holds a line break",
        );
    }
    let split_number = (1..cells.len()).find(|&column| {
        is_digit_string(cells.get(column - 1).trim_start_matches('-'))
            && is_digit_string(cells.get(column))
    });
    match split_number {
        Some(column) if header.get_delimiter() == b',' => error.in_column(column as u64).with_help(
            "this cell and the next look like one number with an unquoted comma: write decimals \
             with a point, or put the cell in quotes",
        ),
        _ => error.with_help(format!(
            "put quotes around any cell that holds {}, and remove any left over at the end of the row",
            header.describe_delimiter()
        )),
    }
}

fn is_digit_string(cell: &str) -> bool {
    (1..=17).contains(&cell.len()) && cell.bytes().all(|byte| byte.is_ascii_digit())
}

#[inline(never)]
fn check_multiline_cells(cells: &Cells<'_>, delimiter: u8) -> Result<(), Diagnostic> {
    let Some(column) = (0..cells.len()).find(|&column| has_embedded_rows(cells, column, delimiter))
    else {
        return Ok(());
    };
    let message =
        "this quote is not closed on its row, and the lines up to the next quote look like rows";
    Err(Diagnostic::new(TableCode::UnclosedQuote, message)
        .in_column(column as u64 + 1)
        .with_help(format!(
            "{QUOTING_HELP}; if the lines are this cell's text, export the table as JSONL"
        )))
}

/// Whether a quoted cell of several lines is really rows between two stray quotes.
///
/// That is valid CSV, so the evidence is in the text: lines with the right number of cells, and
/// verdicts or numbers in the columns where this row has them. Prose with commas has neither.
fn has_embedded_rows(cells: &Cells<'_>, column: usize, delimiter: u8) -> bool {
    let lines = cells
        .get(column)
        .split(['\n', '\r'])
        .filter(|line| !line.trim().is_empty());
    let last_index = lines.clone().count().saturating_sub(1);
    let (mut all_lines_fit, mut has_weak_evidence) = (last_index > 0, false);
    for (index, line) in lines.enumerate() {
        let first_column = if index == 0 { column } else { 0 };
        let end_column = if index == last_index {
            column + 1
        } else {
            cells.len()
        };
        let pieces = line.split(char::from(delimiter)).map(str::trim);
        if pieces.clone().count() != end_column - first_column {
            all_lines_fit = false;
            continue;
        }
        for (other_column, piece) in (first_column..end_column).zip(pieces) {
            if other_column == column {
                continue;
            }
            let cell = cells.get(other_column);
            let has_same_type = (looks_like_verdict(piece)
                && (looks_like_verdict(cell) || is_blank(cell)))
                || (looks_numeric(piece) && (looks_numeric(cell) || is_blank(cell)));
            if has_same_type && index > 0 {
                return true;
            }
            let is_missing_result =
                index > 0 && is_blank(piece) && (looks_like_verdict(cell) || looks_numeric(cell));
            has_weak_evidence |= has_same_type || is_missing_result;
        }
    }
    all_lines_fit && has_weak_evidence
}
