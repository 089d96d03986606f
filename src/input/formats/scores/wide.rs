//! Tables whose metrics are untyped columns: one per table column, or one per name in a name column.

use foldhash::HashMap;
use serde_json::Value as JsonValue;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::{Row, is_blank, is_one_of, parse_verdict_word};
use crate::input::formats::scores::attempts::{AttemptRef, RowContext, RowKey};
use crate::input::formats::scores::cell_text::parse_name;
use crate::input::formats::scores::dialect::MetricDefaults;
use crate::input::formats::scores::errors::{make_empty_cell_error, make_inapplicable_value_error};
use crate::input::formats::scores::identity::SystemCase;
use crate::input::formats::scores::layout::{Layout, NamedValueColumns};
use crate::input::formats::scores::metadata::merge_metadata;
use crate::input::formats::scores::replies::{classify_status_cell, is_error_report};
use crate::input::formats::scores::untyped::{CellRef, UntypedColumn, UntypedColumns};
use crate::input::json::parse_literal;
use crate::input::score_range::make_range_error;
use crate::run::names::is_negative_name;
use crate::run::{
    Grader, MetricMetadata, MissingReason, Polarity, ReplyStatus, VERDICT_SUFFIX, Value,
};
use crate::text::quote_name;

/// What a spreadsheet's last row is often called. Read as a case, it would count as a score.
const SUMMARY_NAMES: [&str; 7] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "average",
    "avg",
    "mean",
];
/// After a metric's column name, the columns that hold its grader's error and its explanation.
const ERROR_SUFFIXES: [&str; 2] = ["_error", "/error_message"];
const REASON_SUFFIXES: [&str; 6] = [
    "_reason",
    "_reasoning",
    "_explanation",
    "_rationale",
    "/rationale",
    "/justification",
];

/// The label that Phoenix writes, with a score of 0, if it cannot parse a grader's reply.
const UNPARSED_LABEL: &str = "NOT_PARSABLE";

/// A source of one untyped column's values.
struct MetricSource {
    column: usize,
    untyped_index: usize,
    /// The grader's error, with the verdict that is a failure and so stands despite an error.
    error: Option<(usize, bool)>,
    reason: Option<usize>,
    /// The grader's label beside its score.
    label: Option<usize>,
    is_status: bool,
    /// By metadata index, whether that metadata has been merged into the column's.
    is_merged: Vec<bool>,
}

impl MetricSource {
    fn new(column: usize, untyped_index: usize) -> Self {
        Self {
            column,
            untyped_index,
            error: None,
            reason: None,
            label: None,
            is_status: false,
            is_merged: Vec::new(),
        }
    }
}

/// The distinct combinations of metadata cells in one table.
#[derive(Default)]
struct MetadataCache {
    /// By metadata index: the system, and the metadata of each metric on the row.
    entries: Vec<(usize, MetricMetadata)>,
}

/// What all the values of one row share.
struct RowTarget<'a> {
    attempt: AttemptRef,
    metadata_index: usize,
    metadata: &'a MetricMetadata,
    is_applicable: bool,
}

impl MetadataCache {
    /// Records the row's case and attempt. `metric` is 0 in a wide table.
    #[inline(always)]
    fn resolve_row(
        &mut self,
        context: &mut RowContext<'_>,
        row: &Row<'_>,
        RowKey {
            case,
            metadata_index,
        }: RowKey,
        metric: usize,
    ) -> Result<RowTarget<'_>, Diagnostic> {
        if metadata_index == self.entries.len() {
            self.entries.push(context.read_metadata(row)?);
        }
        let (system, ref metadata) = self.entries[metadata_index];
        context.read_case(row, case)?;
        Ok(RowTarget {
            attempt: context.add_attempt(row, SystemCase { system, case }, metric),
            metadata_index,
            metadata,
            is_applicable: context.is_applicable(row)?,
        })
    }
}

/// Reads a table with a row per case and a column per metric.
pub(super) struct WideReader {
    sources: Vec<MetricSource>,
    key_column: usize,
    /// Whether the first column has no name, as pandas writes its index.
    has_index_column: bool,
    cache: MetadataCache,
}

impl WideReader {
    pub(super) fn new(layout: &Layout, untyped: &mut UntypedColumns) -> Result<Self, Diagnostic> {
        let names = layout.header.get_names();
        let columns_by_name: HashMap<&str, usize> =
            names.iter().map(String::as_str).zip(0..).collect();
        let mut sources = Vec::new();
        for value_column in &layout.values {
            let column = value_column.column;
            let mut source =
                MetricSource::new(column, untyped.get_or_add_column(&value_column.defaults)?);
            let stem = names[column].trim_suffix("/value").trim_suffix("/score");
            source.reason = find_companion(&columns_by_name, stem, &REASON_SUFFIXES);
            source.error = find_companion(&columns_by_name, stem, &ERROR_SUFFIXES)
                .or_else(|| {
                    // In a flattened object, as `judge.error` beside `judge.passed`.
                    let (parent, _) = stem.rsplit_once('.')?;
                    find_companion(&columns_by_name, parent, &[".error"])
                        .filter(|&error_column| error_column != column)
                })
                .map(|error_column| (error_column, is_negative_name(stem)));
            source.label = stem.strip_suffix("score").and_then(|prefix| {
                columns_by_name
                    .get(format!("{prefix}label").as_str())
                    .copied()
            });
            source.is_status = layout.status.is_status_column(column);
            untyped.get_mut(source.untyped_index).allows_text |= source.is_status
                || layout.text.is_case_text(column)
                || layout.status.is_error_column(column);
            sources.push(source);
        }
        Ok(Self {
            sources,
            key_column: layout.get_key_column().unwrap_or(0),
            has_index_column: names[0].is_empty(),
            cache: MetadataCache::default(),
        })
    }

    #[inline]
    pub(super) fn read_row(
        &mut self,
        context: &mut RowContext<'_>,
        untyped: &mut UntypedColumns,
        row: &Row<'_>,
        key: RowKey,
    ) -> Result<(), Diagnostic> {
        check_for_summary(row.get_cell(self.key_column))?;
        if self.has_index_column {
            check_for_summary(row.get_cell(0))?;
        }
        let target = self.cache.resolve_row(context, row, key, 0)?;
        context.read_reply(row, target.attempt, false);
        for source in &mut self.sources {
            let column = untyped.get_mut(source.untyped_index);
            let cell = CellRef {
                path: context.path,
                row,
                column: source.column,
            };
            let text = row.get_cell(source.column);
            let value = if column.defaults.has_score_objects && !is_blank(text) {
                parse_score_object(context, column, &cell, target.attempt)
            } else if row.get_optional_cell(source.label) == UNPARSED_LABEL {
                Some(Value::Missing(MissingReason::GraderError))
            } else if source.is_status && is_failure_word(text) {
                Some(Value::Missing(MissingReason::TargetError))
            } else {
                column.parse_cell(&cell, context.numbers)
            };
            if let Some(value) = value {
                add_value(context, column, source, &cell, &target, value);
            }
        }
        Ok(())
    }
}

/// Whether a cell of a column of `pass` and `fail` says that the case did not run.
fn is_failure_word(cell: &str) -> bool {
    cell.starts_with(char::is_alphabetic) && classify_status_cell(cell) == ReplyStatus::Failed
}

fn find_companion(
    columns_by_name: &HashMap<&str, usize>,
    stem: &str,
    suffixes: &[&str],
) -> Option<usize> {
    for stem in [stem, stem.trim_suffix("_score")] {
        for suffix in suffixes {
            if let Some(&column) = columns_by_name.get(format!("{stem}{suffix}").as_str()) {
                return Some(column);
            }
        }
    }
    None
}

#[inline(always)]
fn check_for_summary(cell: &str) -> Result<(), Diagnostic> {
    let ends_with_letter = cell.as_bytes().last().is_some_and(u8::is_ascii_alphabetic);
    if ends_with_letter && is_one_of(cell, &SUMMARY_NAMES) {
        return Err(make_summary_error(cell));
    }
    Ok(())
}

#[cold]
fn make_summary_error(cell: &str) -> Diagnostic {
    let message = format!("{} looks like a summary, not a case", quote_name(cell));
    Diagnostic::new(TableCode::SummaryRow, message)
        .with_help("delete the row; if it is a case, give it another id")
}

/// Parses Phoenix's `{'score': 1.0, 'label': .., 'kind': 'llm', 'direction': 'maximize'}`.
fn parse_score_object(
    context: &mut RowContext<'_>,
    column: &mut UntypedColumn,
    cell: &CellRef<'_>,
    attempt: AttemptRef,
) -> Option<Value> {
    let Some(object @ JsonValue::Object(_)) = parse_literal(cell.row.get_cell(cell.column)) else {
        return column.parse_cell(cell, context.numbers);
    };
    let defaults = &mut column.defaults;
    match object["direction"].as_str() {
        Some("maximize") => defaults.polarity = Some(Polarity::Higher),
        Some("minimize") => defaults.polarity = Some(Polarity::Lower),
        _ => {}
    }
    let grader = match object["kind"].as_str().or(object["source"].as_str()) {
        Some("code" | "heuristic") => Grader::Code,
        Some("llm") => Grader::from_model(object["metadata"]["model"].as_str()),
        _ => Grader::Unstated,
    };
    defaults
        .grader
        .get_or_insert(Grader::Code)
        .merge_grader(&grader);
    let score = object["score"]
        .as_f64()
        .or(object["score"].as_bool().map(f64::from));
    let value = match (score, object["label"].as_str()) {
        (Some(score), _) => column.add_number(score, cell),
        (None, None) => Value::Missing(MissingReason::Blank),
        (None, Some(label)) => match parse_verdict_word(label) {
            Some(verdict) => column.add_number(f64::from(verdict), cell),
            None => {
                column.add_text(cell);
                return None;
            }
        },
    };
    let explanation = object["explanation"].as_str().unwrap_or_default();
    context.add_reason(attempt, &column.defaults.name, value, explanation);
    Some(value)
}

/// Stores `value`. An error is stored too, because it applies only if the column is a metric.
#[inline(always)]
fn add_value(
    context: &mut RowContext<'_>,
    column: &mut UntypedColumn,
    source: &mut MetricSource,
    cell: &CellRef<'_>,
    target: &RowTarget<'_>,
    mut value: Value,
) {
    let AttemptRef { system, attempt } = target.attempt;
    if let Some((error_column, failing_verdict)) = source.error
        && value != Value::Verdict(failing_verdict)
        && is_error_report(cell.row.get_cell(error_column))
    {
        value = Value::Missing(MissingReason::GraderError);
    }
    match (value, target.metadata.scale) {
        (Value::Missing(_), _) if !target.is_applicable => value = Value::NotApplicable,
        _ if !target.is_applicable => {
            column.record_error(cell, |_| make_inapplicable_value_error())
        }
        (Value::Number(score), Some(scale))
            if let Some(range) = scale.find_violated_range(score) =>
        {
            column.record_error(cell, |name| {
                let case_id = context.get_case_id(cell.row, target.attempt);
                make_range_error(&case_id, name, score, range)
            });
        }
        _ => {}
    }
    if source.is_merged.get(target.metadata_index) != Some(&true) {
        merge_row_metadata(column, source, cell, target);
    }
    let (name, values) = column.get_or_add_values(system);
    if let Some(reason) = source.reason {
        context.add_reason(target.attempt, name, value, cell.row.get_cell(reason));
    }
    if !values.push(attempt, value) {
        column.record_error(cell, |name| {
            context.make_duplicate_error(cell.row, target.attempt, name)
        });
    }
}

#[cold]
fn merge_row_metadata(
    column: &mut UntypedColumn,
    source: &mut MetricSource,
    cell: &CellRef<'_>,
    target: &RowTarget<'_>,
) {
    let length = source.is_merged.len().max(target.metadata_index + 1);
    source.is_merged.resize(length, false);
    source.is_merged[target.metadata_index] = true;
    let (name, values) = column.get_or_add_values(target.attempt.system);
    if let Err(error) = merge_metadata(name, &mut values.metadata, target.metadata) {
        column.record_error(cell, |_| error);
    }
}

/// Reads a table with a row per case and metric, under other headers than the score file's.
pub(super) struct NamedValueReader {
    columns: NamedValueColumns,
    /// By the text of the name cell: the source of its values, and of the verdicts beside them.
    sources: HashMap<String, (MetricSource, Option<MetricSource>)>,
    cache: MetadataCache,
}

impl NamedValueReader {
    pub(super) fn new(columns: NamedValueColumns) -> Self {
        Self {
            columns,
            sources: HashMap::default(),
            cache: MetadataCache::default(),
        }
    }

    pub(super) fn read_row(
        &mut self,
        context: &mut RowContext<'_>,
        untyped: &mut UntypedColumns,
        row: &Row<'_>,
        key: RowKey,
    ) -> Result<(), Diagnostic> {
        let columns = self.columns;
        let name = row.get_cell(columns.name);
        if !self.sources.contains_key(name) {
            let sources = self.create_sources(context.layout, untyped, row)?;
            self.sources.insert(name.to_owned(), sources);
        }
        let (source, verdict_source) = self.sources.get_mut(name).expect("a name that was added");
        let target = self
            .cache
            .resolve_row(context, row, key, source.untyped_index)?;

        // Langfuse gives a category or a text the value 0, and LangSmith gives it no score.
        let data_type = row.get_optional_cell(columns.data_type);
        let is_text = is_one_of(data_type, &["categorical", "text", "correction"]);
        source.column = match columns.text_value {
            Some(column) if is_text || is_blank(row.get_cell(columns.value)) => column,
            _ => columns.value,
        };
        let verdict_text = row.get_cell(columns.verdict.unwrap_or(source.column));
        let is_failed_check =
            is_blank(verdict_text) || parse_verdict_word(verdict_text) == Some(false);
        context.read_reply(row, target.attempt, is_failed_check);
        untyped.get_mut(source.untyped_index).defaults.is_numeric |=
            data_type.eq_ignore_ascii_case("numeric");
        for source in [Some(source), verdict_source.as_mut()]
            .into_iter()
            .flatten()
        {
            let column = untyped.get_mut(source.untyped_index);
            let cell = CellRef {
                path: context.path,
                row,
                column: source.column,
            };
            if let Some(value) = column.parse_cell(&cell, context.numbers) {
                add_value(context, column, source, &cell, &target, value);
            }
        }
        Ok(())
    }

    #[cold]
    fn create_sources(
        &self,
        layout: &Layout,
        untyped: &mut UntypedColumns,
        row: &Row<'_>,
    ) -> Result<(MetricSource, Option<MetricSource>), Diagnostic> {
        let name = parse_name(row.get_cell(self.columns.name));
        if name.is_empty() {
            let error = make_empty_cell_error(&layout.header.get_names()[self.columns.name]);
            return Err(row.locate_error(self.columns.name, error));
        }
        let mut defaults = MetricDefaults {
            name: name.into_owned(),
            is_numeric: self.columns.verdict.is_some(),
            ..MetricDefaults::default()
        };
        let mut source =
            MetricSource::new(self.columns.value, untyped.get_or_add_column(&defaults)?);
        source.reason = layout.text.reason;
        let Some(verdict_column) = self.columns.verdict else {
            return Ok((source, None));
        };
        defaults.name += VERDICT_SUFFIX;
        defaults.is_numeric = false;
        let verdict_source =
            MetricSource::new(verdict_column, untyped.get_or_add_column(&defaults)?);
        Ok((source, Some(verdict_source)))
    }
}
