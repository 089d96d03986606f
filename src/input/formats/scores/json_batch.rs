//! Turns JSON objects into rows, with their keys as columns.

use std::fmt;
use std::marker::PhantomData;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::{Rows, normalize_name};
use crate::input::io::limits;
use crate::input::json::{Json, Text};
use crate::text::quote_result_name;

/// An object whose key is one of these words, or ends in `_` and one, has a metric per entry. Each
/// becomes the column `KEY.NAME`.
const NESTED_METRIC_WORDS: [&str; 12] = [
    "scores",
    "metrics",
    "checks",
    "assertions",
    "grades",
    "ratings",
    "evaluation",
    "evaluations",
    "eval",
    "evals",
    "judge",
    "judgment",
];
/// As in `metrics.faithfulness.score`.
const MAX_NESTED_DEPTH: usize = 2;

pub(super) type Entry<'a> = (Text<'a>, &'a RawValue);

#[derive(Default)]
pub(super) struct RowBatch {
    pub(super) groups: Vec<RowGroup>,
    pub(super) byte_count: usize,
    /// The previous row's keys as written, each with its column in the last group.
    previous_keys: Vec<(String, usize)>,
}

/// Consecutive rows, and every key that they have.
pub(super) struct RowGroup {
    pub(super) keys: IndexSet<String, RandomState>,
    pub(super) rows: Rows,
}

impl RowBatch {
    pub(super) fn add_object(&mut self, json: &Json<'_>) -> Result<(), Diagnostic> {
        let RawObject(mut entries) = json.parse_value()?;
        self.byte_count += json.as_str().len();
        if entries.iter().any(is_nested_metrics) {
            entries = flatten_metrics(entries, json.get_line())?;
        }
        self.add_entries(&entries, json.get_line())
    }

    pub(super) fn add_entries(
        &mut self,
        entries: &[Entry<'_>],
        line: u64,
    ) -> Result<(), Diagnostic> {
        let keys = entries.iter().map(|(key, _)| &**key);
        if self.groups.is_empty() || !keys.eq(self.previous_keys.iter().map(|(key, _)| key)) {
            self.assign_columns(entries)?;
        }
        let rows = &mut self.groups.last_mut().expect("columns were assigned").rows;
        rows.push_empty_row(line);
        for ((_, value), &(_, column)) in entries.iter().zip(&self.previous_keys) {
            match value.get() {
                "null" => {}
                text if !text.starts_with('"') => rows.set_last_cell(column, text),
                text if !text.contains('\\') => {
                    rows.set_last_cell(column, &text[1..text.len() - 1])
                }
                text => {
                    rows.set_last_cell(column, &Json::new(text, line).parse_value::<Text<'_>>()?)
                }
            }
        }
        Ok(())
    }

    /// Finds a column for each key of a row.
    fn assign_columns(&mut self, entries: &[Entry<'_>]) -> Result<(), Diagnostic> {
        if entries.len() > limits::MAX_COLUMNS {
            return Err(limits::make_column_count_error());
        }
        let mut keys = IndexSet::<String, RandomState>::default();
        for (key, _) in entries {
            if !keys.insert(normalize_name(key)) {
                let message = format!("this row has the key {} twice", quote_result_name(key));
                return Err(Diagnostic::new(TableCode::RepeatedColumn, message)
                    .with_help("rename or delete one of them"));
            }
        }
        // The bound keeps a row with many keys of its own from making every later row as wide.
        let last_keys = self.groups.last().map(|group| &group.keys);
        let last_keys =
            last_keys.filter(|last_keys| (1..=32 + 2 * keys.len()).contains(&last_keys.len()));
        if last_keys.is_none_or(|last_keys| !keys.is_subset(last_keys)) {
            // Rows that alternate between a few sets of keys come to share a group.
            let keys: IndexSet<_, _> = last_keys
                .into_iter()
                .flatten()
                .chain(&keys)
                .cloned()
                .collect();
            let rows = Rows::new(keys.len());
            self.groups.push(RowGroup { keys, rows });
        }
        let columns = &self.groups.last().expect("a group has these keys").keys;
        self.previous_keys.clear();
        for ((written_key, _), key) in entries.iter().zip(&keys) {
            let column = columns.get_index_of(key).expect("the group has every key");
            self.previous_keys.push((written_key.to_string(), column));
        }
        Ok(())
    }
}

#[inline]
fn is_nested_metrics((key, value): &Entry<'_>) -> bool {
    value.get().starts_with('{')
        && NESTED_METRIC_WORDS.contains(&key.rsplit('_').next().unwrap_or_default())
}

fn flatten_metrics(entries: Vec<Entry<'_>>, line: u64) -> Result<Vec<Entry<'_>>, Diagnostic> {
    let mut flattened = Vec::new();
    for entry in entries {
        let depth = if is_nested_metrics(&entry) {
            MAX_NESTED_DEPTH
        } else {
            0
        };
        flatten_entry(entry, depth, line, &mut flattened)?;
    }
    Ok(flattened)
}

fn flatten_entry<'a>(
    (key, value): Entry<'a>,
    depth: usize,
    line: u64,
    flattened: &mut Vec<Entry<'a>>,
) -> Result<(), Diagnostic> {
    if depth == 0 || !value.get().starts_with('{') {
        flattened.push((key, value));
        return Ok(());
    }
    let RawObject(members) = parse_raw_value(value, line)?;
    for (name, value) in members {
        if flattened.len() > limits::MAX_COLUMNS {
            return Err(limits::make_column_count_error());
        }
        let key = Text(format!("{}.{}", &*key, &*name).into());
        flatten_entry((key, value), depth - 1, line, flattened)?;
    }
    Ok(())
}

/// Parses part of a value that is already known to be valid JSON.
pub(super) fn parse_raw_value<'a, T: Deserialize<'a>>(
    value: &'a RawValue,
    line: u64,
) -> Result<T, Diagnostic> {
    serde_json::from_str(value.get()).map_err(|_| make_structure_error().on_line(line))
}

pub(super) fn make_structure_error() -> Diagnostic {
    Diagnostic::new(
        TableCode::UnexpectedJson,
        "the columns and rows of this JSON table do not match",
    )
    .with_help("export it as JSONL, for example with `to_json(orient=\"records\", lines=True)`")
}

/// An object's entries in order, duplicates included, with their values unparsed.
pub(super) struct RawObject<'a>(pub(super) Vec<Entry<'a>>);

impl<'a> Deserialize<'a> for RawObject<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntryVisitor(PhantomData))
    }
}

struct EntryVisitor<'a>(PhantomData<&'a str>);

impl<'a> Visitor<'a> for EntryVisitor<'a> {
    type Value = RawObject<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<RawObject<'a>, A::Error> {
        let mut entries = Vec::with_capacity(12);
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(RawObject(entries))
    }
}
