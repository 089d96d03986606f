//! Iteration over the JSON records of an export.

use std::fmt;

use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::io::source::Source;
use crate::input::json::{self, Json, KeyPaths, Part};
use crate::run::Format;

/// The location of a record in its file.
#[derive(Clone, Debug)]
pub(crate) enum RecordLocation {
    Line(u64),
    /// The position in a document's array of records, from 1.
    Record(u64),
    Named(String),
}

impl fmt::Display for RecordLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Record(number) => write!(formatter, "record {number}"),
            Self::Named(name) => formatter.write_str(name),
        }
    }
}

/// The error for content that does not have the structure of `format`.
pub(crate) fn make_format_error(format: Format) -> Diagnostic {
    Diagnostic::new(
        ExportCode::WrongFormat,
        format!("this is not what a `{format}` export holds"),
    )
    .with_help(
        "pass the file as its tool wrote it, and leave out `--from` unless it names that tool",
    )
}

/// Parses records in parallel with `parse_record`, and passes them to `add_record` in file order.
///
/// A record is a line of JSONL, which is a [`Part::Rest`], or an element of an array at `array_paths`.
pub(crate) fn read_records<T: Send>(
    source: &mut Source,
    array_paths: &[&[&str]],
    parse_record: impl Fn(Part, &Json<'_>) -> Result<T, Diagnostic> + Sync,
    mut add_record: impl FnMut(RecordLocation, T) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    if is_jsonl(source.get_head(), array_paths) {
        return json::read_lines(
            source,
            |json| parse_record(Part::Rest, json),
            |line, record| add_record(RecordLocation::Line(line), record),
        );
    }
    // A document may be on one line, so its records are located by position.
    let mut record_counts = vec![0; array_paths.len()];
    json::split_document(
        source,
        array_paths,
        |part, json| Ok((part, parse_record(part, json)?)),
        |line, (part, record)| match part {
            Part::Element(path_index) => {
                record_counts[path_index] += 1;
                add_record(RecordLocation::Record(record_counts[path_index]), record)
            }
            Part::Rest => add_record(RecordLocation::Line(line), record),
        },
    )
}

/// Whether the first line is a whole object that has none of `array_paths`.
fn is_jsonl(head: &[u8], array_paths: &[&[&str]]) -> bool {
    let head = head.trim_ascii_start();
    let is_first_line_whole = match memchr::memchr(b'\n', head) {
        Some(line_end) => head[..line_end].trim_ascii_end().ends_with(b"}"),
        None => true,
    };
    let keys = KeyPaths::from_head(head);
    is_first_line_whole
        && !array_paths
            .iter()
            .any(|path| keys.has_path(&format!("/{}", path.first().unwrap_or(&"[]"))))
}
