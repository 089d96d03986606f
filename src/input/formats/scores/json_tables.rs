//! A table in JSON: an object per row, or one of the orientations that pandas and MLflow write.

use std::mem;

use memchr::memmem;
use serde::Deserialize;
use serde_json::Value as JsonValue;
use serde_json::value::RawValue;

use crate::diagnostic::Diagnostic;
use crate::input::csv::Header;
use crate::input::formats::scores::errors::{make_empty_cell_error, make_unknown_format_error};
use crate::input::formats::scores::json_batch::{
    Entry, RawObject, RowBatch, RowGroup, make_structure_error, parse_raw_value,
};
use crate::input::formats::scores::layout::{lacks_value_columns, make_value_column_error};
use crate::input::formats::scores::row_arrays::{
    OtherArray, RowArray, collect_other_arrays, find_row_array,
};
use crate::input::formats::scores::table_reader::TableReader;
use crate::input::io::errors::make_no_rows_error;
use crate::input::io::source::Source;
use crate::input::json::{self, Json, KeyPaths, Part, Text};
use crate::run::InputNotice;
use crate::text::quote_result_name;

/// How many bytes of a document's rows are collected before they are read into the suite.
const BATCH_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub(super) enum JsonStructure {
    /// An object on each line.
    Lines,
    /// An array of objects, or objects that are not one to a line.
    Documents,
    /// An object that holds an array of objects.
    NestedArray(RowArray),
    /// `{"columns": [..], "data": [[..], ..]}`.
    Split,
    /// `{"COLUMN": [..], ..}` or `{"COLUMN": {"0": .., ..}, ..}`.
    Columns,
}

/// How a file that starts with `head` holds its rows, if it is JSON.
pub(super) fn detect_structure(head: &[u8]) -> Option<JsonStructure> {
    let (first_byte, rest) = head.trim_ascii_start().split_first()?;
    let (whitespace, content) = rest.split_at(rest.len() - rest.trim_ascii_start().len());
    match (first_byte, content.first()) {
        (b'{', _) if let Some(structure) = detect_container(head) => Some(structure),
        (b'{', _) if !whitespace.contains(&b'\n') && memmem::find(head, b"}\r{").is_none() => {
            Some(JsonStructure::Lines)
        }
        (b'{', _) | (b'[', Some(b'{' | b']')) => Some(JsonStructure::Documents),
        _ => None,
    }
}

/// The structure of a first object that holds the whole table rather than one row.
fn detect_container(head: &[u8]) -> Option<JsonStructure> {
    let paths = KeyPaths::from_head(head);
    if paths.has_path("/columns/[]") && paths.has_path("/data/[]/[]") {
        return Some(JsonStructure::Split);
    }
    let keys = paths.get_top_level_keys();
    if let Some(array) = find_row_array(head, &paths) {
        return Some(JsonStructure::NestedArray(array));
    }
    let has_only_columns = keys.iter().all(|key| {
        let prefix = format!("/{key}/");
        let first_index = paths.iter_suffixes(&prefix).next();
        first_index.is_some_and(|index| index == "[]" || index.parse::<u64>().is_ok())
    });
    (!keys.is_empty() && has_only_columns).then_some(JsonStructure::Columns)
}

pub(super) fn read_json_table(
    source: &mut Source,
    structure: JsonStructure,
    reader: &mut TableReader<'_>,
) -> Result<(), Diagnostic> {
    reader.identifier.has_line_numbers = matches!(structure, JsonStructure::Lines);
    let mut consumer = BatchConsumer {
        reader,
        first_header: None,
        has_value_columns: false,
    };
    match structure {
        JsonStructure::Lines => {
            json::read_line_batches(source, RowBatch::add_object, |batch| {
                consumer.read_batch(batch)
            })?;
        }
        JsonStructure::Documents => _ = read_array(source, &[], &mut consumer)?,
        JsonStructure::NestedArray(array) => {
            let path: Vec<&str> = array.path.iter().map(String::as_str).collect();
            let others = read_array(source, &path, &mut consumer)?;
            array.check_others(&others, consumer.reader.get_suite())?;
            if !others.is_empty() {
                consumer.reader.add_notice(InputNotice::UnreadArrays {
                    path: source.get_path().to_owned(),
                    keys: others.into_iter().map(|other| other.path).collect(),
                });
            }
        }
        JsonStructure::Split => {
            json::split_document(
                source,
                &[],
                |_, json| parse_split_table(json),
                |_, batch| consumer.read_batch(batch),
            )?;
        }
        JsonStructure::Columns => {
            json::split_document(
                source,
                &[],
                |_, json| parse_column_table(json),
                |_, batch| consumer.read_batch(batch),
            )?;
        }
    }
    let header = consumer.first_header.ok_or_else(make_no_rows_error)?;
    if !consumer.has_value_columns {
        return Err(make_value_column_error(&header));
    }
    // One object with no id or prompt is a summary or a configuration.
    if reader.is_positional() && reader.identifier.row_count == 1 {
        return Err(make_unknown_format_error(&header));
    }
    Ok(())
}

/// A part of a document that holds an array of rows.
enum DocumentPart {
    Row(String),
    /// The rest of the document.
    Envelope {
        /// The number of rows in all pages, if it states one.
        row_count: Option<u64>,
        other_arrays: Vec<OtherArray>,
    },
}

/// Reads the rows at `path`, and returns the document's other arrays of rows.
fn read_array(
    source: &mut Source,
    path: &[&str],
    consumer: &mut BatchConsumer<'_, '_>,
) -> Result<Vec<OtherArray>, Diagnostic> {
    let mut batch = RowBatch::default();
    let (mut stated_row_count, mut others) = (None, Vec::new());
    let outcome = json::split_document(
        source,
        &[path],
        |part, json| {
            let is_envelope = !path.is_empty() || json.as_str().trim_start().starts_with('[');
            if part == Part::Rest && is_envelope {
                let envelope: JsonValue = json.parse_value()?;
                Ok(DocumentPart::Envelope {
                    row_count: envelope["meta"]["totalItems"].as_u64(),
                    other_arrays: collect_other_arrays(envelope),
                })
            } else {
                Ok(DocumentPart::Row(json.as_str().to_owned()))
            }
        },
        |line, part| {
            match part {
                DocumentPart::Row(text) => batch.add_object(&Json::new(&text, line))?,
                DocumentPart::Envelope {
                    row_count,
                    other_arrays,
                } => {
                    stated_row_count = stated_row_count.max(row_count);
                    others.extend(other_arrays);
                }
            }
            if batch.byte_count > BATCH_BYTES {
                consumer.read_batch(mem::take(&mut batch))?;
            }
            Ok(())
        },
    );
    consumer.read_batch(batch).and(outcome)?;
    if let Some(row_count) = stated_row_count {
        consumer.reader.record_page(row_count);
    }
    Ok(others)
}

#[derive(Deserialize)]
struct SplitTable<'a> {
    #[serde(borrow)]
    columns: Vec<Text<'a>>,
    #[serde(borrow)]
    data: Vec<Vec<&'a RawValue>>,
}

fn parse_split_table(json: &Json<'_>) -> Result<RowBatch, Diagnostic> {
    let table: SplitTable<'_> = json.parse_value()?;
    let mut batch = RowBatch::default();
    for values in table.data {
        if values.len() != table.columns.len() {
            return Err(make_structure_error());
        }
        let entries: Vec<Entry<'_>> = table.columns.iter().cloned().zip(values).collect();
        batch.add_entries(&entries, json.get_line())?;
    }
    Ok(batch)
}

fn parse_column_table(json: &Json<'_>) -> Result<RowBatch, Diagnostic> {
    let RawObject(raw_columns) = json.parse_value()?;
    let line = json.get_line();
    let mut columns: Vec<Vec<&RawValue>> = Vec::new();
    let mut first_indexes = None;
    for (_, raw_column) in &raw_columns {
        if raw_column.get().starts_with('[') {
            columns.push(parse_raw_value(raw_column, line)?);
            continue;
        }
        let RawObject(cells) = parse_raw_value(raw_column, line)?;
        let (indexes, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        if *first_indexes.get_or_insert_with(|| indexes.clone()) != indexes {
            return Err(make_structure_error());
        }
        columns.push(values);
    }
    let row_count = columns.first().map_or(0, Vec::len);
    if columns.iter().any(|column| column.len() != row_count) {
        return Err(make_structure_error());
    }
    let mut batch = RowBatch::default();
    let mut entries = raw_columns;
    for row_index in 0..row_count {
        for ((_, value), column) in entries.iter_mut().zip(&columns) {
            *value = column[row_index];
        }
        batch.add_entries(&entries, line)?;
    }
    Ok(batch)
}

struct BatchConsumer<'a, 'b> {
    reader: &'a mut TableReader<'b>,
    first_header: Option<Header>,
    has_value_columns: bool,
}

impl BatchConsumer<'_, '_> {
    fn read_batch(&mut self, batch: RowBatch) -> Result<(), Diagnostic> {
        for RowGroup { mut keys, rows } in batch.groups {
            if rows.is_empty() {
                continue;
            }
            if keys.is_empty() {
                return Err(make_empty_cell_error("case_id").on_line(rows.get(0).line));
            }
            let header = Header::new(keys.drain(..).collect(), b',', rows.get(0).line);
            self.has_value_columns |= !lacks_value_columns(&header);
            let outcome = self.reader.read_rows(&header, &rows);
            outcome.map_err(|error| replace_column_with_key(error, &header))?;
            self.first_header.get_or_insert(header);
        }
        Ok(())
    }
}

/// A column's number means nothing in JSON, so the message gets its key instead.
fn replace_column_with_key(mut error: Diagnostic, header: &Header) -> Diagnostic {
    if let Some(location) = &mut error.location
        && let Some(column) = location.column.take()
    {
        let key = quote_result_name(header.get_written_name(column as usize - 1));
        if !error.message.contains(&key) {
            error.message = format!("{}, under the key {key}", error.message);
        }
    }
    error
}
