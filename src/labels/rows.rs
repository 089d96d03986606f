//! Row access that labels files and sheets share.

use crate::diagnostic::{Diagnostic, LabelsCode, TableCode};
use crate::input::csv::{Row, Table, unescape_from_spreadsheet};
use crate::text::format_integer;

/// The byte limits do not bound memory, because a short row takes far more than its bytes.
const MAX_ROWS: usize = 500_000;

/// Reads the next row. A table with only a header has no rows and is not an error.
pub(super) fn read_next_row<'a>(
    table: &'a mut Table<&[u8]>,
) -> Result<Option<Row<'a>>, Diagnostic> {
    match table.read_row() {
        Err(error) if error.code == TableCode::NoRows.into() => Ok(None),
        result => result,
    }
}

pub(super) fn read_text_cell<'a>(row: &Row<'a>, column: Option<usize>) -> &'a str {
    unescape_from_spreadsheet(row.get_optional_cell(column))
}

/// Rejects the row on `line` if `row_count`, the number of rows before it, is at the limit.
pub(super) fn check_row_count(row_count: usize, line: u64) -> Result<(), Diagnostic> {
    if row_count < MAX_ROWS {
        return Ok(());
    }
    let max_rows = format_integer(MAX_ROWS as u64);
    let message = format!("this file has more than {max_rows} labels");
    Err(Diagnostic::new(LabelsCode::TooManyLabels, message)
        .on_line(line)
        .with_help("keep a random sample: a judge needs only hundreds"))
}
