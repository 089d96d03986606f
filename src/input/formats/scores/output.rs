//! Writes rows as CSV, TSV or JSONL.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use crate::input::csv::{escape_for_spreadsheet, is_possible_grouping};

/// JSONL has these keys even if they are null, so that a file without results is still a score file.
const REQUIRED_KEYS: [&str; 2] = ["criterion", "passed"];

/// The syntax of a score file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Csv,
    Tsv,
    Jsonl,
}

#[derive(Clone, Debug)]
pub(super) enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Bool(bool),
    Number(f64),
    /// A serialised JSON object, which JSONL holds unquoted.
    Json(Cow<'a, str>),
}

impl<'a> Cell<'a> {
    pub(super) fn from_text(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        if text.is_empty() {
            Self::Empty
        } else {
            Self::Text(text)
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    pub(super) fn as_borrowed(&self) -> Cell<'_> {
        match self {
            Self::Text(text) => Cell::Text(Cow::Borrowed(text)),
            Self::Json(text) => Cell::Json(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }
}

pub(super) struct RowWriter<'a> {
    /// The index in a row of each cell to write, with its column's name.
    columns: Vec<(usize, &'a str)>,
    encoder: Encoder<'a>,
}

enum Encoder<'a> {
    Delimited(Box<csv::Writer<&'a mut dyn Write>>, csv::ByteRecord),
    Jsonl(BufWriter<&'a mut dyn Write>),
}

impl<'a> RowWriter<'a> {
    pub(super) fn new(
        columns: Vec<(usize, &'a str)>,
        syntax: Syntax,
        output: &'a mut dyn Write,
    ) -> io::Result<Self> {
        let encoder = if syntax == Syntax::Jsonl {
            Encoder::Jsonl(BufWriter::new(output))
        } else {
            let mut writer = csv::WriterBuilder::new()
                .delimiter(if syntax == Syntax::Tsv { b'\t' } else { b',' })
                .buffer_capacity(64 << 10)
                .from_writer(output);
            writer
                .write_record(columns.iter().map(|(_, name)| name))
                .map_err(convert_error)?;
            Encoder::Delimited(Box::new(writer), csv::ByteRecord::new())
        };
        Ok(Self { columns, encoder })
    }

    pub(super) fn write_row(&mut self, cells: &[Cell<'_>]) -> io::Result<()> {
        match &mut self.encoder {
            Encoder::Delimited(writer, record) => {
                record.clear();
                for &(index, _) in &self.columns {
                    record.push_field(format_field(&cells[index]).as_bytes());
                }
                writer.write_byte_record(record).map_err(convert_error)
            }
            Encoder::Jsonl(output) => {
                let mut separator = b"{";
                for &(index, name) in &self.columns {
                    if !cells[index].is_empty() || REQUIRED_KEYS.contains(&name) {
                        output.write_all(separator)?;
                        separator = b",";
                        write_json_entry(name, &cells[index], output)?;
                    }
                }
                output.write_all(b"}\n")
            }
        }
    }

    pub(super) fn flush_rows(self) -> io::Result<()> {
        match self.encoder {
            Encoder::Delimited(mut writer, _) => writer.flush(),
            Encoder::Jsonl(mut output) => output.flush(),
        }
    }
}

fn format_field<'a>(cell: &'a Cell<'_>) -> Cow<'a, str> {
    match cell {
        Cell::Empty => "".into(),
        Cell::Text(text) | Cell::Json(text) => escape_for_spreadsheet(text),
        Cell::Bool(true) => "true".into(),
        Cell::Bool(false) => "false".into(),
        Cell::Number(number) => format_number(*number).into(),
    }
}

fn write_json_entry(name: &str, cell: &Cell<'_>, output: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *output, name)?;
    output.write_all(b":")?;
    match cell {
        Cell::Empty => output.write_all(b"null"),
        Cell::Text(text) => Ok(serde_json::to_writer(output, text)?),
        Cell::Json(text) => output.write_all(text.as_bytes()),
        Cell::Bool(_) | Cell::Number(_) => output.write_all(format_field(cell).as_bytes()),
    }
}

/// The shortest text that reads back as `number`, and cannot be read as a number of thousands.
fn format_number(number: f64) -> String {
    let text = if number.fract() == 0.0 && number.abs() < 1e15 {
        number.to_string()
    } else {
        format!("{number:?}")
    };
    match text.trim_start_matches('-').split_once('.') {
        Some((whole, fraction)) if is_possible_grouping(whole, fraction) => text + "0",
        _ => text,
    }
}

/// Keeps the kind of a failed write, such as a full disk, which `csv`'s own conversion drops.
fn convert_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(inner) => inner.kind().into(),
        _ => error.into(),
    }
}
