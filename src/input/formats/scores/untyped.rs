//! Columns whose type no header declares.
//!
//! Their cells are kept as values until the last shard has been read, so that how the rows are
//! divided between files does not affect the types.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::{
    NumberParser, Row, describe_cell, is_blank, is_one_of, is_single_letter, parse_verdict_word,
};
use crate::input::formats::scores::dialect::MetricDefaults;
use crate::input::formats::scores::errors::make_duplicate_error;
use crate::input::formats::scores::metadata::{add_metric, merge_percentage_scale};
use crate::input::io::limits;
use crate::input::options::Options;
use crate::run::names::is_measurement_name;
use crate::run::{Column, Grader, MetricKind, MetricMetadata, MissingReason, Scale, Suite, Value};
use crate::text::{format_result_names, quote_result_name};

/// How far floating-point error may put a similarity outside its tool's range.
const RANGE_TOLERANCE: f64 = 1e-6;

/// The untyped columns of every table of a suite, by name.
#[derive(Default)]
pub(super) struct UntypedColumns(IndexMap<String, UntypedColumn, RandomState>);

#[derive(Default)]
pub(super) struct UntypedColumn {
    pub(super) defaults: MetricDefaults,
    /// Whether any text makes it a tag rather than an error, as in a column of expected answers.
    pub(super) allows_text: bool,
    /// By system. 1 and 0 are stored as verdicts.
    columns: Vec<Option<Box<Column>>>,
    /// Cells that are verdicts or numbers.
    result_count: u64,
    /// Those of them that are one letter, `correct` or `incorrect`.
    ambiguous_count: u64,
    /// Cells that are neither results nor blank.
    text_count: u64,
    has_percentages: bool,
    /// The error for the first cell of each type, in case that type does not belong in the column.
    first_word: Option<Diagnostic>,
    first_number: Option<Diagnostic>,
    first_text: Option<Diagnostic>,
    /// The first error that applies if the column is a metric.
    metric_error: Option<Diagnostic>,
}

/// One cell of an untyped column.
pub(super) struct CellRef<'a> {
    pub(super) path: &'a str,
    pub(super) row: &'a Row<'a>,
    pub(super) column: usize,
}

impl CellRef<'_> {
    fn locate_error(&self, error: Diagnostic) -> Diagnostic {
        self.row.locate_error(self.column, error).in_file(self.path)
    }

    #[cold]
    fn make_mixed_type_error(&self, name: &str, other_types: &str) -> Diagnostic {
        let message = format!(
            "{} does not fit {}, a column of {other_types}",
            describe_cell(self.row.get_cell(self.column)),
            quote_result_name(name)
        );
        self.locate_error(Diagnostic::new(TableCode::MixedColumn, message).with_help(format!(
            "write true/false or a plain number like the rest, or leave the cell empty if there is \
             no result; if the column is not a metric, rename it {}",
            quote_result_name(&format!("tag_{name}"))
        )))
    }
}

impl UntypedColumns {
    /// The index of the column `defaults.name`, which is added if it is new.
    pub(super) fn get_or_add_column(
        &mut self,
        defaults: &MetricDefaults,
    ) -> Result<usize, Diagnostic> {
        if let Some(index) = self.0.get_index_of(&defaults.name) {
            return Ok(index);
        }
        if self.0.len() == limits::MAX_COLUMNS {
            return Err(limits::make_column_count_error());
        }
        let column = UntypedColumn {
            defaults: defaults.clone(),
            ..UntypedColumn::default()
        };
        Ok(self.0.insert_full(defaults.name.clone(), column).0)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, index: usize) -> &mut UntypedColumn {
        &mut self.0[index]
    }

    /// Makes each column a metric or a tag of `suite`.
    pub(super) fn resolve_types(
        self,
        options: &Options,
        suite: &mut Suite,
    ) -> Result<(), Diagnostic> {
        let mut metric_names = foldhash::HashSet::default();
        for (name, mut column) in self.0 {
            let is_text = column.is_mostly_text();
            let error = column.take_error();
            let is_named_tag = options.is_named_tag(&name);
            if let Some(error) = error {
                if !(is_text || is_named_tag || column.allows_text) {
                    return Err(error);
                }
                suite.get_or_add_tag(&name);
                if !column.allows_text
                    && let Some(location) = error.location
                {
                    suite.text_columns.insert(name, *location);
                }
                continue;
            }
            // An error column without errors.
            if column.allows_text && column.result_count == 0 {
                suite.get_or_add_tag(&name);
                continue;
            }
            column.add_to_suite(&name, options, suite)?;
            if !is_named_tag {
                metric_names.insert(name);
            }
        }
        suite.tags.retain(|name, _| !metric_names.contains(name));
        if suite.systems.iter().all(|system| system.metrics.is_empty())
            && suite.partial_causes.is_empty()
        {
            return Err(make_no_metrics_error(suite));
        }
        Ok(())
    }
}

impl UntypedColumn {
    /// The value of `cell`, or `None` if it is text.
    #[inline]
    pub(super) fn parse_cell(
        &mut self,
        cell: &CellRef<'_>,
        numbers: &mut NumberParser,
    ) -> Option<Value> {
        let text = cell.row.get_cell(cell.column);
        if let Some(verdict) = parse_verdict_word(text) {
            if text.starts_with(['0', '1']) {
                self.result_count += 1;
            } else {
                self.ambiguous_count += u64::from(is_single_letter(text));
                self.add_word(cell);
            }
            return Some(Value::Verdict(verdict));
        }
        if is_blank(text) {
            return Some(Value::Missing(MissingReason::Blank));
        }
        let Some(number) = numbers.try_parse_cell(cell.row, cell.column) else {
            if is_one_of(text, &["correct", "incorrect"]) {
                self.ambiguous_count += 1;
                self.add_word(cell);
                return Some(Value::Verdict(text.eq_ignore_ascii_case("correct")));
            }
            self.add_text(cell);
            return None;
        };
        self.has_percentages |= text.ends_with('%');
        Some(self.add_number(number, cell))
    }

    #[inline]
    fn add_word(&mut self, cell: &CellRef<'_>) {
        self.result_count += 1;
        if self.first_word.is_none() {
            self.first_word = Some(cell.make_mixed_type_error(&self.defaults.name, "numbers"));
        }
    }

    #[inline]
    pub(super) fn add_number(&mut self, number: f64, cell: &CellRef<'_>) -> Value {
        self.result_count += 1;
        if !self.has_percentages && (number == 0.0 || number == 1.0) {
            return Value::Verdict(number == 1.0);
        }
        if self.first_number.is_none() {
            self.first_number = Some(cell.make_mixed_type_error(&self.defaults.name, "verdicts"));
        }
        Value::Number(number)
    }

    #[inline]
    pub(super) fn add_text(&mut self, cell: &CellRef<'_>) {
        self.text_count += 1;
        if self.first_text.is_none() {
            self.first_text =
                Some(cell.make_mixed_type_error(&self.defaults.name, "verdicts or numbers"));
        }
    }

    /// Keeps the error that `make_error` makes from the column's name, unless there is an earlier one.
    #[cold]
    pub(super) fn record_error(
        &mut self,
        cell: &CellRef<'_>,
        make_error: impl FnOnce(&str) -> Diagnostic,
    ) {
        if self.metric_error.is_none() {
            self.metric_error = Some(cell.locate_error(make_error(&self.defaults.name)));
        }
    }

    /// The column's name, and the values of `system`.
    #[inline]
    pub(super) fn get_or_add_values(&mut self, system: usize) -> (&str, &mut Column) {
        if self.columns.len() <= system {
            self.columns.resize_with(system + 1, || None);
        }
        let values = self.columns[system]
            .get_or_insert_with(|| Box::new(Column::new(MetricMetadata::default())));
        (&self.defaults.name, values)
    }

    /// Beside other text or numbers, `F` or `correct` is a grade or a code and not a verdict.
    fn is_mostly_text(&self) -> bool {
        let has_other_values = self.text_count > 0 || self.first_number.is_some();
        let ambiguous_count = if has_other_values {
            self.ambiguous_count
        } else {
            0
        };
        self.text_count + ambiguous_count > self.result_count - ambiguous_count
    }

    /// Why the column cannot be a metric, if it cannot.
    fn take_error(&mut self) -> Option<Diagnostic> {
        if let Some(error) = self.first_text.take() {
            return Some(error);
        }
        match (&self.first_word, &self.first_number) {
            // The type that appears later is the likelier error.
            (Some(word), Some(number)) => Some(word.max(number).clone()),
            _ => self.metric_error.take(),
        }
    }

    /// A column of only 1 and 0 holds verdicts, unless something says that it is on another scale.
    fn infer_kind(&self, name: &str, options: &Options) -> Option<MetricKind> {
        if self.result_count == 0 {
            return self.defaults.is_numeric.then_some(MetricKind::Number);
        }
        let mut columns = self.columns.iter().flatten();
        let has_scale = self.defaults.is_numeric
            || is_measurement_name(name)
            || options.numbers.contains(name)
            || options.scale.is_some_and(|range| range != (0.0, 1.0))
            || columns.any(|column| matches!(column.metadata.scale, Some(Scale::Bounded { .. })));
        let is_numeric = self.first_word.is_none()
            && (self.first_number.is_some() || (has_scale && !name.ends_with("passed")));
        Some(if is_numeric {
            MetricKind::Number
        } else {
            MetricKind::Verdict
        })
    }

    /// The default range, if no row states a range and every value is within it.
    fn find_default_range(&self) -> Option<(f64, f64)> {
        let (low, high) = self.defaults.range?;
        let tolerated = low - RANGE_TOLERANCE..=high + RANGE_TOLERANCE;
        for column in self.columns.iter().flatten() {
            let mut numbers = column
                .iter_rows()
                .filter_map(|(_, value)| value.to_number());
            if column.metadata.scale.is_some() || numbers.any(|number| !tolerated.contains(&number))
            {
                return None;
            }
        }
        Some((low, high))
    }

    fn add_to_suite(
        self,
        name: &str,
        options: &Options,
        suite: &mut Suite,
    ) -> Result<(), Diagnostic> {
        let kind = self.infer_kind(name, options);
        let default_range = self.find_default_range();
        for (system, values) in suite.systems.iter_mut().zip(self.columns) {
            let Some(mut values) = values else { continue };
            let metadata = &mut values.metadata;
            metadata.kind = kind;
            metadata.polarity = metadata.polarity.or(self.defaults.polarity);
            if metadata.grader == Some(Grader::Unstated) && self.defaults.grader.is_some() {
                metadata.grader.clone_from(&self.defaults.grader);
            }
            if self.has_percentages {
                merge_percentage_scale(name, metadata)?;
            } else if let Some((low, high)) = default_range {
                metadata.scale = Some(Scale::Bounded { low, high });
            }
            let is_new = !system.metrics.contains_key(name);
            let index = add_metric(system, name, metadata)?;
            if is_new && kind == Some(MetricKind::Verdict) {
                system.metrics[index] = *values;
                continue;
            }
            let (low, high) = default_range.unwrap_or((f64::MIN, f64::MAX));
            for (attempt, value) in values.iter_rows() {
                let value = match value.to_number() {
                    Some(number) if kind == Some(MetricKind::Number) => {
                        Value::Number(number.clamp(low, high))
                    }
                    _ => value,
                };
                if !system.metrics[index].push(attempt, value) {
                    let case_id = suite.cases.get(system.get_case(attempt as usize));
                    let label = system.get_repeat_label(attempt as usize);
                    return Err(make_duplicate_error(case_id, name, label));
                }
            }
        }
        Ok(())
    }
}

fn make_no_metrics_error(suite: &Suite) -> Diagnostic {
    let mut message = "no column of this table holds verdicts or numbers".to_owned();
    // Results are usually in the last column.
    let last_column = suite.text_columns.last();
    if let Some((name, _)) = last_column {
        message += &format!(
            ": this is the first cell of {} that is neither",
            quote_result_name(name)
        );
    }
    if suite.text_columns.len() > 1 {
        let names = format_result_names(suite.text_columns.keys(), 8);
        message += &format!(" (the columns of text are {names})");
    }
    let error = Diagnostic::new(TableCode::NoMetrics, message).with_help(
        "a score file has `criterion`, and `passed` or `score`; in a wide table each metric's cells \
         are true/false or numbers without a unit",
    );
    match last_column {
        Some((_, location)) => error.with_location(location),
        None => error,
    }
}
