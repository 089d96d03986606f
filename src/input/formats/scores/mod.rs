//! Score files and other tables of results.
//!
//! CSV, workbooks and JSON all become blocks of rows under a header, so one piece of code interprets
//! them: `layout` assigns each column its role, and `long` and `wide` read the rows.

mod attempts;
mod cell_text;
mod columns;
mod delimited;
mod dialect;
mod errors;
mod extension;
mod identity;
mod json_batch;
mod json_tables;
mod layout;
mod long;
mod metadata;
mod output;
mod replies;
mod row_arrays;
mod stages;
mod table_reader;
mod text_columns;
mod untyped;
mod wide;
mod write;

pub(crate) use delimited::SplitTable;
pub(crate) use extension::find_original_format;
pub use extension::is_converted_file;
pub use output::Syntax;
pub(crate) use table_reader::TableSuite;
pub use write::{TagFilter, WriteOptions, write_score_file, write_scores};

use crate::diagnostic::Diagnostic;
use crate::input::io::errors::find_binary_format_error;
use crate::input::io::source::Source;
use crate::input::options::Options;
use crate::run::Suite;

/// Splits a delimited table that is all in memory, so that another thread can do that ahead of
/// [`read_table`]. `None` for any other file, and for one with an error, which that function reports.
pub(crate) fn split_small_table(source: &Source) -> Option<SplitTable> {
    let text = source.get_whole_content()?;
    let is_delimited = !source.is_workbook()
        && find_binary_format_error(text).is_none()
        && json_tables::detect_structure(text).is_none();
    is_delimited.then(|| SplitTable::from_text(text).ok())?
}

/// Adds one table to `suite`. All files of `suite` must be read with the same `state`.
pub(crate) fn read_table(
    source: &mut Source,
    split_table: Option<&SplitTable>,
    options: &Options,
    suite: &mut Suite,
    state: &mut TableSuite,
) -> Result<(), Diagnostic> {
    if let Some(error) = find_binary_format_error(source.get_head()) {
        return Err(error);
    }
    let path = source.get_path().to_owned();
    let mut reader = table_reader::TableReader::new(&path, options, suite, state);
    if let Some(table) = split_table {
        table.read_blocks(&mut reader)?;
    } else if let Some(structure) = json_tables::detect_structure(source.get_head()) {
        json_tables::read_json_table(source, structure, &mut reader)?;
    } else {
        delimited::read_delimited_table(source, &mut reader)?;
    }
    reader.finish_file()
}
