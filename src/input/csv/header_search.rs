//! Finds a table's header row and delimiter.

use std::cmp::Reverse;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::header::{Header, looks_like_result};
use crate::input::csv::split::{SplitOutcome, Splitter, count_line_breaks};
use crate::input::io::errors::{make_encoding_error, make_no_rows_error};
use crate::input::io::limits;

/// How many lines that are not empty may precede the header.
const MAX_TITLE_LINES: usize = 50;

/// Recognises the header of one kind of table.
pub trait HeaderMatcher {
    /// The search stops at the first row that this accepts.
    fn is_header(&self, candidate: &Header) -> bool;

    /// The index in `rejected` of a row to use instead of `accepted`, or for lack of one. `rejected`
    /// has each earlier line, split at each possible delimiter.
    fn select_fallback(&self, _rejected: &[Header], _accepted: Option<&Header>) -> Option<usize> {
        None
    }

    /// The error for `text` in which no header was found. `widest` is the row with the most cells.
    fn make_error(&self, text: &str, widest: &Header) -> Diagnostic;
}

/// Where the rows after a header start.
#[derive(Clone, Copy)]
pub(crate) struct RowsStart {
    pub(crate) byte_offset: usize,
    pub(crate) line: u64,
}

/// Searches `text`, which is the start of a file.
pub(crate) fn find_header(
    text: &str,
    matcher: &impl HeaderMatcher,
) -> Result<(Header, RowsStart), Diagnostic> {
    let mut offset = text.len() - text.trim_start_matches('\u{feff}').len();
    if text[offset..].trim().is_empty() {
        return Err(make_no_rows_error());
    }
    let mut delimiters = Vec::from(*b",;\t");
    let (mut rejected, mut starts) = (Vec::new(), Vec::new());
    let (mut line, mut title_count, mut accepted) = (1, 0, None);
    'lines: while offset < text.len() && title_count <= MAX_TITLE_LINES {
        let rest = &text[offset..];
        let length = rest.find(['\n', '\r']).unwrap_or(rest.len());
        if let Some(delimiter) = parse_declared_delimiter(&rest[..length]) {
            delimiters = vec![delimiter];
        } else if !rest[..length].trim().is_empty() {
            title_count += 1;
            let mut candidates = Vec::new();
            for &delimiter in &delimiters {
                candidates.extend(split_candidate(text, offset, delimiter, line)?);
            }
            candidates.sort_by_key(|(header, _)| Reverse(header.get_names().len()));
            for (header, start) in candidates {
                if matcher.is_header(&header) {
                    accepted = Some((header, start));
                    break 'lines;
                }
                rejected.push(header);
                starts.push(start);
            }
        }
        offset += length
            + if rest[length..].starts_with("\r\n") {
                2
            } else {
                1
            };
        line += 1;
    }
    let accepted_header = accepted.as_ref().map(|(header, _)| header);
    if let Some(index) = matcher.select_fallback(&rejected, accepted_header) {
        accepted = Some((rejected[index].clone(), starts[index]));
        rejected.truncate(index);
    }
    let Some((header, start)) = accepted else {
        if text.contains('\0') {
            return Err(make_encoding_error(text.as_bytes()));
        }
        let widest = rejected
            .into_iter()
            .min_by_key(|row| Reverse(row.get_names().len()));
        return Err(matcher.make_error(text, &widest.unwrap_or_default()));
    };
    header.check_names()?;
    for title in &rejected {
        check_title(title, &header)?;
    }
    Ok((header, start))
}

/// The delimiter in Excel's `sep=;` line.
fn parse_declared_delimiter(line: &str) -> Option<u8> {
    let (prefix, rest) = line
        .trim_matches(['"', ' '])
        .as_bytes()
        .split_at_checked(4)?;
    let delimiter = *rest.first()?;
    (prefix.eq_ignore_ascii_case(b"sep=") && b",;\t|".contains(&delimiter)).then_some(delimiter)
}

/// The line at `offset` as a header. A title's quotes need not balance, so that gives `None`.
fn split_candidate(
    text: &str,
    offset: usize,
    delimiter: u8,
    line: u64,
) -> Result<Option<(Header, RowsStart)>, Diagnostic> {
    let (mut splitter, mut spans) = (Splitter::new(delimiter), Vec::new());
    let Ok(SplitOutcome::Record(record)) = splitter.split_record(text, offset, &mut spans) else {
        if spans.len() >= limits::MAX_COLUMNS {
            return Err(limits::make_column_count_error().on_line(line));
        }
        return Ok(None);
    };
    let names = splitter
        .get_cells(text, &spans)
        .iter()
        .map(str::to_owned)
        .collect();
    let start = RowsStart {
        byte_offset: record.end_offset,
        line: line + count_line_breaks(&text.as_bytes()[offset..record.end_offset]),
    };
    Ok(Some((Header::new(names, delimiter, line), start)))
}

/// Refuses to skip a row of data as a title, as when sorting a file has moved its header down.
fn check_title(title: &Header, header: &Header) -> Result<(), Diagnostic> {
    let column_count = header.get_names().len();
    if title.get_delimiter() != header.get_delimiter()
        || title.get_names().len() != column_count
        || title.count_names() < column_count.min(3)
    {
        return Ok(());
    }
    let mut cells = (1..column_count).map(|column| title.get_written_name(column));
    if !cells.any(|cell| looks_like_result(cell) || cell.eq_ignore_ascii_case("passed")) {
        return Ok(());
    }
    let message = format!(
        "this looks like a row of data, but the header is below it, on line {}",
        header.line
    );
    Err(Diagnostic::new(TableCode::RowAboveHeader, message)
        .on_line(title.line)
        .with_help("move the header to the top, or delete this line if it is a title"))
}
