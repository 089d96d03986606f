//! A table in CSV or TSV.

use std::io::Read;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::{Header, HeaderMatcher, NumberParser, Rows, Table, looks_like_result};
use crate::input::formats::scores::columns::{ID_NAMES, SECONDARY_ID_NAMES};
use crate::input::formats::scores::dialect::Dialect;
use crate::input::formats::scores::errors::make_unknown_format_error;
use crate::input::formats::scores::layout::{lacks_value_columns, make_value_column_error};
use crate::input::formats::scores::stages::read_in_stages;
use crate::input::formats::scores::table_reader::TableReader;
use crate::input::formats::scores::text_columns::TextColumns;
use crate::input::io::source::Source;

const MAX_NAME_BYTES: usize = 100;

/// A whole table that has been split into cells.
pub(crate) struct SplitTable {
    header: Header,
    blocks: Vec<Rows>,
}

impl SplitTable {
    pub(super) fn from_text(text: &[u8]) -> Result<Self, Diagnostic> {
        let mut table = open_table(text, false)?;
        let (mut blocks, mut rows) = (Vec::new(), Rows::default());
        while table.read_rows(&mut rows)? {
            blocks.push(std::mem::take(&mut rows));
        }
        let header = table.get_header().clone();
        Ok(Self { header, blocks })
    }

    pub(super) fn read_blocks(&self, reader: &mut TableReader<'_>) -> Result<(), Diagnostic> {
        configure_reader(reader, &self.header);
        let mut blocks = self.blocks.iter();
        blocks.try_for_each(|rows| reader.read_rows(&self.header, rows))
    }
}

fn open_table<R: Read>(text: R, is_workbook: bool) -> Result<Table<R>, Diagnostic> {
    let table = Table::from_matcher(text, &ResultHeader)?;
    if lacks_value_columns(table.get_header()) {
        return Err(make_value_column_error(table.get_header()));
    }
    Ok(if is_workbook {
        table.with_free_text().with_record_numbers()
    } else {
        table
    })
}

fn configure_reader(reader: &mut TableReader<'_>, header: &Header) {
    reader.numbers = NumberParser::new(header.get_delimiter());
    reader.identifier.has_line_numbers = true;
}

pub(super) fn read_delimited_table(
    source: &mut Source,
    reader: &mut TableReader<'_>,
) -> Result<(), Diagnostic> {
    let is_workbook = source.is_workbook();
    let mut table = open_table(source, is_workbook)?;
    let header = table.get_header().clone();
    configure_reader(reader, &header);
    if !table.is_buffered() {
        return read_in_stages(table, reader);
    }
    let mut rows = Rows::default();
    while table.read_rows(&mut rows)? {
        reader.read_rows(&header, &rows)?;
    }
    Ok(())
}

/// Matches the header of a table of results: one with an id column, else one with a prompt column,
/// else a row of names above a row with a result.
struct ResultHeader;

impl HeaderMatcher for ResultHeader {
    fn is_header(&self, candidate: &Header) -> bool {
        candidate.count_names() > 1 && candidate.find_first_column(&ID_NAMES).is_some()
    }

    fn select_fallback(&self, rejected: &[Header], accepted: Option<&Header>) -> Option<usize> {
        // A row of data can have a cell such as `id`, but it is no wider than the header above it.
        let mut min_name_count = accepted
            .map_or(2, |header| header.get_names().len() - 1)
            .max(2);
        let mut best_index = None;
        for (index, candidate) in rejected.iter().enumerate() {
            let is_title = accepted
                .is_some_and(|header| candidate.count_names() < header.count_names().max(3));
            if !is_title && count_columns(candidate) >= min_name_count && has_case_column(candidate)
            {
                min_name_count = count_columns(candidate) + 1;
                best_index = Some(index);
            }
        }
        if best_index.is_some() || accepted.is_some() {
            return best_index;
        }
        (0..rejected.len()).find(|&index| is_positional_header(rejected, index))
    }

    fn make_error(&self, text: &str, widest: &Header) -> Diagnostic {
        find_text_before_json(text).unwrap_or_else(|| make_unknown_format_error(widest))
    }
}

/// The number of columns, without the unnamed ones that a spreadsheet pads a row with.
fn count_columns(header: &Header) -> usize {
    header
        .get_names()
        .iter()
        .rposition(|name| !name.is_empty())
        .map_or(0, |column| column + 1)
}

fn has_case_column(header: &Header) -> bool {
    header.find_first_column(&SECONDARY_ID_NAMES).is_some()
        || !TextColumns::from_header(header, Dialect::Generic)
            .inputs
            .is_empty()
}

/// Whether `rows[index]` is the first row of its width, has only names, and has results below it.
fn is_positional_header(rows: &[Header], index: usize) -> bool {
    let header = &rows[index];
    let column_count = count_columns(header);
    let mut names = header.get_names()[..column_count].iter().enumerate();
    let has_only_names = names.all(|(column, name)| {
        (column == 0 || !name.is_empty())
            && name.len() <= MAX_NAME_BYTES
            && !name.contains(['{', '"', '<', '\0'])
            && (name == "pass" || !looks_like_result(name))
    });
    if column_count < 2 || !has_only_names {
        return false;
    }
    let (above, below) = (&rows[..index], &rows[index + 1..]);
    let is_first = !above
        .iter()
        .any(|row| has_same_shape(row, header) && count_columns(row) >= column_count);
    is_first
        && below.iter().any(|row| {
            has_same_shape(row, header)
                && row.get_names().iter().any(|cell| looks_like_result(cell))
        })
}

fn has_same_shape(row: &Header, header: &Header) -> bool {
    row.get_delimiter() == header.get_delimiter()
        && row.get_names().len() == header.get_names().len()
}

/// The error for JSONL after a few other lines, such as a comment or a code fence.
fn find_text_before_json(text: &str) -> Option<Diagnostic> {
    const MAX_LEADING_LINES: usize = 10;
    let index = text.lines().take(MAX_LEADING_LINES).position(|line| {
        line.starts_with("{\"") && serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok()
    })?;
    let message = format!("this line is not JSON, but line {} is", index + 1);
    Some(
        Diagnostic::new(TableCode::InvalidJson, message)
            .on_line(1)
            .with_help(
                "JSONL has only JSON objects; write comments, logs and code fences somewhere else",
            ),
    )
}
