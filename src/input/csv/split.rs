//! Splits text into records and cells.
//!
//! Most cells are only a span of the text. A cell with quotes or line breaks inside its quotes is
//! decoded by `csv_core`. That crate and `csv` have no error for an unterminated quote, so what it
//! consumed is checked against what it produced.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};
use memchr::memchr_iter;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::rows::Span;
use crate::input::io::limits;

pub(crate) const QUOTING_HELP: &str = "close or remove the quote; a cell that holds quotes is \
    written with them doubled, as in \"a \"\"b\"\" c\"";

pub(crate) struct Splitter {
    delimiter: u8,
    /// Built on first use, because that costs more than reading a small file.
    decoder: Option<Box<Reader>>,
    decode_buffer: Vec<u8>,
    /// The text of decoded cells. Their spans count as if it followed the text that is being split.
    pub(crate) decoded_text: String,
}

pub(crate) enum SplitOutcome {
    Record(Record),
    /// The text ends inside the quoted cell in `column`.
    OpenQuote {
        column: usize,
    },
}

pub(crate) struct Record {
    /// Where the next record starts.
    pub(crate) end_offset: usize,
    /// Inside its cells.
    pub(crate) line_break_count: u64,
    /// Whether a line break ends it, rather than the end of the file.
    pub(crate) is_terminated: bool,
}

/// The cells of the record that was just split.
pub(crate) struct Cells<'a> {
    text: &'a str,
    decoded_text: &'a str,
    spans: &'a [Span],
}

impl<'a> Cells<'a> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub(crate) fn count_bytes(&self, column: usize) -> usize {
        (self.spans[column].end - self.spans[column].start) as usize
    }

    #[inline]
    pub(crate) fn are_all_empty(&self) -> bool {
        self.spans.iter().all(|span| span.start == span.end)
    }

    #[inline]
    pub(crate) fn get(&self, column: usize) -> &'a str {
        let Span { start, end } = self.spans[column];
        match (start as usize).checked_sub(self.text.len()) {
            Some(start) => &self.decoded_text[start..end as usize - self.text.len()],
            None => &self.text[start as usize..end as usize],
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(|column| self.get(column))
    }
}

impl Splitter {
    pub(crate) fn new(delimiter: u8) -> Self {
        Self {
            delimiter,
            decoder: None,
            decode_buffer: Vec::new(),
            decoded_text: String::new(),
        }
    }

    #[inline]
    pub(crate) fn get_cells<'a>(&'a self, text: &'a str, spans: &'a [Span]) -> Cells<'a> {
        Cells {
            text,
            decoded_text: &self.decoded_text,
            spans,
        }
    }

    /// Appends to `spans` the cells of the record that starts at `offset`.
    #[inline(always)]
    pub(crate) fn split_record(
        &mut self,
        text: &str,
        mut offset: usize,
        spans: &mut Vec<Span>,
    ) -> Result<SplitOutcome, Diagnostic> {
        let (bytes, mut line_break_count) = (text.as_bytes(), 0);
        for column in 0..limits::MAX_COLUMNS {
            while bytes.get(offset) == Some(&b' ') {
                offset += 1;
            }
            if bytes.get(offset) != Some(&b'"') {
                let end = find_cell_end(bytes, offset, self.delimiter);
                spans.push(trim_span(text, offset, end));
                offset = end;
            } else if let end = find_cell_end(bytes, offset + 1, b'"')
                && let [b'"', next, ..] = bytes[end..]
                && [self.delimiter, b'\n', b'\r'].contains(&next)
            {
                spans.push(trim_span(text, offset + 1, end));
                offset = end + 1;
            } else {
                let Some(length) = self.decode_quoted_cell(text, offset, column, spans)? else {
                    return Ok(SplitOutcome::OpenQuote { column });
                };
                line_break_count += count_line_breaks(&bytes[offset..offset + length]);
                offset += length;
            }
            let terminator_length = match bytes[offset..] {
                [next, ..] if next == self.delimiter => {
                    offset += 1;
                    continue;
                }
                [] => 0,
                [b'\r', b'\n', ..] => 2,
                _ => 1,
            };
            return Ok(SplitOutcome::Record(Record {
                end_offset: offset + terminator_length,
                line_break_count,
                is_terminated: terminator_length > 0,
            }));
        }
        Err(limits::make_column_count_error())
    }

    /// Decodes the quoted cell at `offset`, and returns its length in `text` if its quote is closed.
    #[inline(never)]
    fn decode_quoted_cell(
        &mut self,
        text: &str,
        offset: usize,
        column: usize,
        spans: &mut Vec<Span>,
    ) -> Result<Option<usize>, Diagnostic> {
        let decoder = self.decoder.get_or_insert_with(|| {
            let mut builder = ReaderBuilder::new();
            Box::new(
                builder
                    .delimiter(self.delimiter)
                    .terminator(Terminator::CRLF)
                    .build(),
            )
        });
        decoder.reset();
        let input = &text.as_bytes()[offset..];
        if self.decode_buffer.len() < input.len() {
            self.decode_buffer.resize(input.len(), 0);
        }
        let (result, mut read_count, written_count) =
            decoder.read_field(input, &mut self.decode_buffer);
        if let ReadFieldResult::Field { .. } = result {
            read_count -= 1;
        } else {
            let (result, _, _) =
                decoder.read_field(b"\n", &mut self.decode_buffer[written_count..]);
            // If a line break does not end the cell, its quote is open.
            if result == ReadFieldResult::InputEmpty {
                return Ok(None);
            }
        }
        let (raw, decoded) = (&input[..read_count], &self.decode_buffer[..written_count]);
        let quote_count = memchr_iter(b'"', decoded).count();
        if !raw.trim_ascii_end().ends_with(b"\"") || read_count != written_count + quote_count + 2 {
            return Err(make_quote_error(column, count_line_breaks(raw)));
        }
        let start = (text.len() + self.decoded_text.len()) as u32;
        self.decoded_text
            .push_str(String::from_utf8_lossy(decoded).trim());
        let end = (text.len() + self.decoded_text.len()) as u32;
        spans.push(Span { start, end });
        Ok(Some(read_count))
    }
}

/// The offset of the next `delimiter` or line break from `offset`, or else the length of `bytes`.
///
/// Most cells are a few bytes long, which is too short to amortise the set-up of `memchr`.
#[inline(always)]
fn find_cell_end(bytes: &[u8], mut offset: usize, delimiter: u8) -> usize {
    while let Some(&chunk) = bytes[offset..].first_chunk() {
        let word = u64::from_le_bytes(chunk);
        match mark_byte(word, delimiter) | mark_byte(word, b'\n') | mark_byte(word, b'\r') {
            0 => offset += 8,
            marks => return offset + marks.trailing_zeros() as usize / 8,
        }
    }
    (offset..bytes.len())
        .find(|&index| [delimiter, b'\n', b'\r'].contains(&bytes[index]))
        .unwrap_or(bytes.len())
}

/// A word whose lowest set bit is in the first byte of `word` that equals `byte`. 0 if none does.
#[inline(always)]
fn mark_byte(word: u64, byte: u8) -> u64 {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let difference = word ^ (ONES * u64::from(byte));
    difference.wrapping_sub(ONES) & !difference & (ONES << 7)
}

#[inline(always)]
pub(super) fn trim_span(text: &str, mut start: usize, mut end: usize) -> Span {
    let bytes = text.as_bytes();
    if start != end && !(bytes[start].is_ascii_graphic() && bytes[end - 1].is_ascii_graphic()) {
        start = end - text[start..end].trim_start().len();
        end = start + text[start..end].trim_end().len();
    }
    Span {
        start: start as u32,
        end: end as u32,
    }
}

/// Counts LF, CRLF and CR as one each.
pub(crate) fn count_line_breaks(bytes: &[u8]) -> u64 {
    let lone_returns =
        memchr_iter(b'\r', bytes).filter(|&offset| bytes.get(offset + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

pub(crate) fn make_open_quote_error(column: usize) -> Diagnostic {
    let message = "unterminated quoted cell: reached the end of the file";
    Diagnostic::new(TableCode::UnclosedQuote, message)
        .in_column(column as u64 + 1)
        .with_help(format!(
            "if the file was cut short, write it again; otherwise {QUOTING_HELP}"
        ))
}

/// The error for a quoted cell with `line_break_count` line breaks and text after its closing quote.
pub(crate) fn make_quote_error(column: usize, line_break_count: u64) -> Diagnostic {
    let (code, message) = match line_break_count {
        0 => (
            TableCode::StrayQuote,
            "this cell has text after its closing quote",
        ),
        _ => (
            TableCode::UnclosedQuote,
            "unterminated quoted cell: it extends over later rows",
        ),
    };
    Diagnostic::new(code, message)
        .in_column(column as u64 + 1)
        .with_help(QUOTING_HELP)
}
