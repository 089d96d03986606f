//! The samples that lm-evaluation-harness writes with `--log_samples`.
//!
//! A file holds one task. It has one row for each document and filter.

mod metrics;
mod row;

use self::metrics::{DEFAULT_FILTER, MetricKey, add_measurement, infer_metric_types};
use self::row::{Row, parse_row};
use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::builder::record::Attempt;
use crate::input::builder::records::{RecordLocation, read_records};
use crate::input::builder::row_indexes::count_index_gaps;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::spec::{FileHead, FormatSpec};
use crate::input::io::source::Source;
use crate::run::{FileDefect, Format, InputNotice, MissingReason, Value};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub(crate) const SPEC: FormatSpec = FormatSpec {
    format: Format::LmEval,
    detect: is_samples_file,
    read: read_samples,
    aggregates: &[],
    reserved_names: &[],
};

/// One attempt at a document, under every filter.
struct Document {
    location: RecordLocation,
    attempt: Attempt,
    filters: BTreeSet<String>,
    values: BTreeMap<MetricKey, Value>,
}

#[derive(Default)]
struct Samples {
    /// By document index: one entry for each repeat of the document in the file.
    documents: IndexMap<u64, Vec<Document>, RandomState>,
    /// How many rows each document index has under each filter.
    row_counts: foldhash::HashMap<(u64, Option<String>), usize>,
    filters: BTreeSet<String>,
    corpus_metrics: BTreeSet<String>,
}

fn is_samples_file(head: &FileHead<'_>) -> bool {
    // The summary is detected so that it is refused with advice.
    if head.has_all_keys("", &["results", "group_subtasks"]) {
        return true;
    }
    // A long document may push the other keys out of the head.
    ["", "/[]"].iter().any(|prefix| {
        head.has_all_keys(prefix, &["doc_id", "filtered_resps"])
            || head.has_all_keys(prefix, &["doc_id", "doc", "arguments"])
            || head.has_all_keys(prefix, &["doc_id", "doc"])
                && head.bytes.starts_with(b"{\"doc_id\": 0, \"doc\": {")
                && !head.bytes.contains(&b'\n')
    })
}

fn read_samples(source: &mut Source, mut builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    let options = builder.options;
    let task = parse_task_name(builder.path);
    let mut samples = Samples::default();
    read_records(
        source,
        &[&[]],
        |_, json| parse_row(json, task, options),
        |location, row| {
            if let Some(row) = row {
                samples.add_row(location, row);
            }
            Ok(())
        },
    )?;

    let absent_count = count_index_gaps(samples.documents.keys().copied(), Some(0));
    let absent_count = absent_count.min(u64::from(u32::MAX));
    builder.suite.absent_case_count += absent_count;
    let documents: Vec<Document> = samples.documents.into_values().flatten().collect();
    let mut row_count = absent_count.saturating_mul(samples.filters.len() as u64);
    for document in &documents {
        row_count += (samples.filters.len() - document.filters.len()) as u64;
    }
    if row_count > 0 {
        builder.add_file_defect(FileDefect::RowIndexGap { row_count });
    }
    let values = documents.iter().flat_map(|document| &document.values);
    let metric_types = infer_metric_types(values, &samples.corpus_metrics);
    if metric_types.is_empty() && samples.corpus_metrics.is_empty() && !documents.is_empty() {
        return Err(
            Diagnostic::new(TableCode::NoMetrics, "these samples have no metrics")
                .with_help("run `lm_eval` without `--predict_only`"),
        );
    }
    if !samples.corpus_metrics.is_empty() {
        let metrics = samples.corpus_metrics.into_iter().collect();
        builder.add_input_notice(InputNotice::LmEvalCorpusMetrics { metrics });
    }
    for mut document in documents {
        for (key, &metric_type) in &metric_types {
            let value = document.values.get(key).copied();
            let value = value.unwrap_or(Value::Missing(MissingReason::Absent));
            add_measurement(&mut document.attempt, key, metric_type, value);
        }
        builder.add_attempt(0, document.location, document.attempt)?;
    }
    builder.finish_file(&[])
}

/// The task in the file name `samples_TASK_TIMESTAMP.jsonl`. The rows do not name their task.
fn parse_task_name(path: &str) -> Option<&str> {
    let file_name = Path::new(path).file_name()?.to_str()?;
    let (task, timestamp) = file_name.strip_prefix("samples_")?.rsplit_once('_')?;
    let is_timestamp = timestamp.split_once('T').is_some_and(|(date, _)| {
        date.len() == "YYYY-MM-DD".len() && date.starts_with(|digit: char| digit.is_ascii_digit())
    });
    is_timestamp.then_some(task)
}

impl Samples {
    fn add_row(&mut self, location: RecordLocation, row: Row) {
        let row_count = self
            .row_counts
            .entry((row.document_index, row.filter.clone()));
        let row_count = row_count.or_default();
        // A second row of a document under one filter is from an appended run. Older versions do
        // not name the filter, so there it is from the next filter.
        let (repeat_index, filter) = match row.filter {
            Some(filter) => (*row_count, filter),
            None if *row_count == 0 => (0, DEFAULT_FILTER.to_owned()),
            None => (0, format!("filter {}", *row_count + 1)),
        };
        *row_count += 1;
        let repeats = self.documents.entry(row.document_index).or_default();
        if repeat_index == repeats.len() {
            repeats.push(Document {
                location,
                attempt: row.attempt,
                filters: BTreeSet::new(),
                values: BTreeMap::new(),
            });
        }
        let document = &mut repeats[repeat_index];
        for (metric, value) in row.values {
            if let Some(value) = value {
                let filter = filter.clone();
                document.values.insert(MetricKey { metric, filter }, value);
            } else {
                self.corpus_metrics.insert(metric);
            }
        }
        document.filters.insert(filter.clone());
        self.filters.insert(filter);
    }
}
