//! Reads a delimited table in blocks of rows.

use std::io::Read;
use std::mem;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::header::Header;
use crate::input::csv::header_search::{HeaderMatcher, find_header};
use crate::input::csv::rows::{Row, Rows};
use crate::input::csv::shape::{is_data_row, is_repeated_header};
use crate::input::csv::split::{SplitOutcome, Splitter, count_line_breaks, make_open_quote_error};
use crate::input::csv::unquoted::split_unquoted_block;
use crate::input::io::errors::{make_encoding_error, make_no_rows_error};
use crate::input::io::limits;
use crate::input::io::line_blocks::{LineBlocks, LineFormat};
use crate::text::format_name_list;

/// Large enough to amortise a hand-over between threads, and small enough for the cache.
pub(crate) const BLOCK_BYTES: usize = 128 << 10;

const LINE_FORMAT: LineFormat = LineFormat {
    block_bytes: BLOCK_BYTES,
    max_line_bytes: limits::MAX_LINE_BYTES,
    ends_at_carriage_return: true,
    make_length_error: limits::make_line_length_error,
};

/// A table that is being read from UTF-8 text.
pub struct Table<R> {
    blocks: LineBlocks<R>,
    header: Header,
    splitter: Splitter,
    /// The line on which the unread text starts.
    line: u64,
    has_rows: bool,
    has_free_text: bool,
    counts_embedded_lines: bool,
    /// Returned after the rows that precede it, so that the first error in the file comes first.
    pending_error: Option<Diagnostic>,
    current_rows: Rows,
    next_row_index: usize,
}

/// Matches a header that has all of these columns.
struct RequiredColumns<'a>(&'a [&'a str]);

impl HeaderMatcher for RequiredColumns<'_> {
    fn is_header(&self, candidate: &Header) -> bool {
        self.0
            .iter()
            .all(|name| candidate.find_column(name).is_some())
    }

    fn make_error(&self, _text: &str, widest: &Header) -> Diagnostic {
        let message = format!(
            "no row of this file names the columns {}",
            format_name_list(self.0, 10)
        );
        Diagnostic::new(TableCode::NoHeader, message).with_help(format!(
            "add or correct the header row{}",
            widest.format_summary()
        ))
    }
}

impl<R: Read> Table<R> {
    /// Opens the table whose header has every one of `columns`.
    pub fn from_reader(reader: R, columns: &[&str]) -> Result<Self, Diagnostic> {
        Self::from_matcher(reader, &RequiredColumns(columns))
    }

    /// Opens the table whose header `matcher` selects.
    pub fn from_matcher(reader: R, matcher: &impl HeaderMatcher) -> Result<Self, Diagnostic> {
        let mut blocks = LineBlocks::new(reader, LINE_FORMAT);
        let mut text = String::new();
        read_text_block(&mut blocks, &mut text, 1)?;
        let (header, start) = find_header(&text, matcher)?;
        blocks.unread_bytes(&text.as_bytes()[start.byte_offset..]);
        Ok(Self {
            blocks,
            splitter: Splitter::new(header.get_delimiter()),
            header,
            line: start.line,
            has_rows: false,
            has_free_text: false,
            counts_embedded_lines: true,
            pending_error: None,
            current_rows: Rows::default(),
            next_row_index: 0,
        })
    }

    /// Lets a cell hold lines that look like the table's own rows, as a model's answer may.
    #[must_use]
    pub fn with_free_text(mut self) -> Self {
        self.has_free_text = true;
        self
    }

    /// Numbers records rather than lines, as a spreadsheet does.
    #[must_use]
    pub(crate) fn with_record_numbers(mut self) -> Self {
        self.counts_embedded_lines = false;
        self
    }

    pub fn get_header(&self) -> &Header {
        &self.header
    }

    /// Whether the remaining rows are in memory.
    pub(crate) fn is_buffered(&self) -> bool {
        self.blocks.has_reached_end()
    }

    /// The next row that is not empty. A table without rows is an error.
    pub fn read_row(&mut self) -> Result<Option<Row<'_>>, Diagnostic> {
        if self.next_row_index == self.current_rows.len() {
            let mut rows = mem::take(&mut self.current_rows);
            self.next_row_index = 0;
            if !self.read_rows(&mut rows)? {
                return Ok(None);
            }
            self.current_rows = rows;
        }
        self.next_row_index += 1;
        Ok(Some(self.current_rows.get(self.next_row_index - 1)))
    }

    /// Replaces `rows` with the next block of rows. Returns false at the end.
    pub fn read_rows(&mut self, rows: &mut Rows) -> Result<bool, Diagnostic> {
        rows.remove_rows(self.header.get_names().len());
        while rows.is_empty() {
            if let Some(error) = &self.pending_error {
                return Err(error.clone());
            }
            if self.blocks.is_finished() {
                return if self.has_rows {
                    Ok(false)
                } else {
                    Err(make_no_rows_error())
                };
            }
            read_text_block(&mut self.blocks, &mut rows.text, self.line)?;
            rows.source_byte_count += rows.text.len();
            let outcome = self.split_block(rows);
            self.pending_error = outcome.err().map(|error| error.on_line(self.line));
            rows.text.push_str(&self.splitter.decoded_text);
        }
        self.has_rows = true;
        Ok(true)
    }

    /// Splits a block of the usual size that has no quotes, and only rows of data.
    fn try_split_plain_block(&mut self, rows: &mut Rows) -> bool {
        let (header, text) = (&self.header, &rows.text);
        let column_count = header.get_names().len();
        let is_plain = text.len() <= 4 * BLOCK_BYTES
            && split_unquoted_block(text, header.get_delimiter(), column_count, &mut rows.spans)
            && rows.spans.chunks_exact(column_count).all(|spans| {
                let cells = self.splitter.get_cells(text, spans);
                !cells.are_all_empty() && !is_repeated_header(&cells, header)
            });
        if is_plain {
            let first_line = self.line;
            self.line += (rows.spans.len() / column_count) as u64;
            rows.lines.extend(first_line..self.line);
        }
        is_plain
    }

    fn split_block(&mut self, rows: &mut Rows) -> Result<(), Diagnostic> {
        self.splitter.decoded_text.clear();
        if self.try_split_plain_block(rows) {
            return Ok(());
        }
        rows.spans.clear();
        let mut offset = 0;
        while offset < rows.text.len() {
            let first_span = rows.spans.len();
            let record = match self
                .splitter
                .split_record(&rows.text, offset, &mut rows.spans)?
            {
                SplitOutcome::Record(record) => record,
                SplitOutcome::OpenQuote { column } => {
                    let rest = &rows.text.as_bytes()[offset..];
                    if self.blocks.has_reached_end() || rest.len() > limits::MAX_LINE_BYTES {
                        return Err(make_open_quote_error(column));
                    }
                    rows.spans.truncate(first_span);
                    self.blocks.unread_bytes(rest);
                    break;
                }
            };
            let cells = self
                .splitter
                .get_cells(&rows.text, &rows.spans[first_span..]);
            if is_data_row(&cells, &record, &self.header, self.has_free_text)? {
                rows.lines.push(self.line);
            } else {
                rows.spans.truncate(first_span);
            }
            self.line += 1 + record.line_break_count * u64::from(self.counts_embedded_lines);
            offset = record.end_offset;
        }
        Ok(())
    }
}

/// Replaces `text` with the next block, which starts on `line`.
fn read_text_block(
    blocks: &mut LineBlocks<impl Read>,
    text: &mut String,
    line: u64,
) -> Result<(), Diagnostic> {
    let mut bytes = mem::take(text).into_bytes();
    blocks.read_block(&mut bytes, line)?;
    *text = String::from_utf8(bytes).map_err(|error| {
        let valid_bytes = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        make_encoding_error(error.as_bytes()).on_line(line + count_line_breaks(valid_bytes))
    })?;
    Ok(())
}
