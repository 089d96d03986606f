//! A block of rows that share one buffer.

use crate::diagnostic::Diagnostic;
use crate::input::csv::cell::parse_verdict;

/// The byte range of a cell's text.
pub(crate) type Span = core::range::Range<u32>;

/// Consecutive rows of a table. Reusing one for the next block allocates nothing.
#[derive(Debug, Default)]
pub struct Rows {
    pub(super) text: String,
    pub(super) spans: Vec<Span>,
    pub(super) lines: Vec<u64>,
    /// The length of the delimited text that the rows were split from. 0 for other rows.
    pub(super) source_byte_count: usize,
    column_count: usize,
}

/// One row, with as many cells as the header has.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The line on which the row starts, counting from 1.
    pub line: u64,
    text: &'a str,
    spans: &'a [Span],
}

impl Rows {
    pub(crate) fn new(column_count: usize) -> Self {
        Self {
            column_count,
            ..Self::default()
        }
    }

    /// Removes every row. `text` keeps its bytes, for the next read to overwrite.
    pub(super) fn remove_rows(&mut self, column_count: usize) {
        self.spans.clear();
        self.lines.clear();
        self.source_byte_count = 0;
        self.column_count = column_count;
    }

    /// Adds a row of empty cells.
    pub(crate) fn push_empty_row(&mut self, line: u64) {
        self.lines.push(line);
        let span_count = self.spans.len() + self.column_count;
        self.spans.resize(span_count, Span { start: 0, end: 0 });
    }

    /// Sets a cell of the last row.
    pub(crate) fn set_last_cell(&mut self, column: usize, text: &str) {
        let start = self.text.len() as u32;
        self.text.push_str(text.trim());
        let end = self.text.len() as u32;
        let first_span = self.spans.len() - self.column_count;
        self.spans[first_span + column] = Span { start, end };
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(crate) fn count_source_bytes(&self) -> usize {
        self.source_byte_count
    }

    /// False if no cell has either byte.
    pub(crate) fn contains_either(&self, first: u8, second: u8) -> bool {
        memchr::memchr2(first, second, self.text.as_bytes()).is_some()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Row<'_> {
        Row {
            line: self.lines[index],
            text: &self.text,
            spans: &self.spans[index * self.column_count..][..self.column_count],
        }
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        let (text, column_count, mut remaining_spans) =
            (&*self.text, self.column_count, &*self.spans);
        self.lines.iter().map(move |&line| {
            let spans;
            (spans, remaining_spans) = remaining_spans.split_at(column_count);
            Row { line, text, spans }
        })
    }
}

impl<'a> Row<'a> {
    /// A cell, without its quotes or the spaces around it. Columns count from 0.
    #[inline(always)]
    pub fn get_cell(&self, column: usize) -> &'a str {
        let Span { start, end } = self.spans[column];
        &self.text[start as usize..end as usize]
    }

    /// The cell of a column that the table may not have, in which case it is empty.
    #[inline(always)]
    pub fn get_optional_cell(&self, column: Option<usize>) -> &'a str {
        column.map_or("", |column| self.get_cell(column))
    }

    /// The verdict in a column that the table may not have. `None` if the cell is blank.
    #[inline(always)]
    pub fn parse_verdict(&self, column: Option<usize>) -> Result<Option<bool>, Diagnostic> {
        match column {
            Some(column) => parse_verdict(self.get_cell(column))
                .map_err(|error| self.locate_error(column, error)),
            None => Ok(None),
        }
    }

    /// Gives `error` the location of one of this row's cells.
    #[cold]
    pub fn locate_error(&self, column: usize, error: Diagnostic) -> Diagnostic {
        error.on_line(self.line).in_column(column as u64 + 1)
    }
}
