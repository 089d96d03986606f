//! The score file: a row per case and criterion.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::digest::compute_fast_digest;
use crate::input::csv::{Row, normalize_name};
use crate::input::formats::scores::attempts::{AttemptRef, RowContext, RowKey};
use crate::input::formats::scores::cell_text::parse_name;
use crate::input::formats::scores::columns::ScoreColumn;
use crate::input::formats::scores::errors::{make_empty_cell_error, make_inapplicable_value_error};
use crate::input::formats::scores::extension::make_edit_error;
use crate::input::formats::scores::identity::SystemCase;
use crate::input::formats::scores::layout::LongColumns;
use crate::input::formats::scores::metadata::{add_metric, merge_metadata, merge_percentage_scale};
use crate::input::formats::scores::text_columns::canonicalize_text;
use crate::input::score_range::make_range_error;
use crate::run::{MetricKind, MetricMetadata, MissingReason, Scale, Value};

pub(super) struct LongReader {
    columns: LongColumns,
    /// By metadata index. `None` if only declarations have had that metadata.
    targets: Vec<Option<MetricTarget>>,
}

/// Where the rows with one combination of metadata cells go.
#[derive(Clone, Copy)]
struct MetricTarget {
    system: usize,
    metric: usize,
    scale: Option<Scale>,
}

impl LongReader {
    pub(super) fn new(columns: LongColumns) -> Self {
        Self {
            columns,
            targets: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn read_row(
        &mut self,
        context: &mut RowContext<'_>,
        row: &Row<'_>,
        RowKey {
            case,
            metadata_index,
        }: RowKey,
    ) -> Result<(), Diagnostic> {
        let layout = context.layout;
        if let Some(extension) = &layout.extension {
            extension.read_case_cells(row, case, context.suite)?;
            if row.parse_verdict(extension.declares)? == Some(true) {
                return self.read_declaration(context, row, case);
            }
        }
        let target = match self.targets.get(metadata_index) {
            Some(&Some(target)) => target,
            _ => {
                let target = self.resolve_target(context, row)?;
                let length = self.targets.len().max(metadata_index + 1);
                self.targets.resize(length, None);
                *self.targets[metadata_index].insert(target)
            }
        };
        let MetricTarget { system, metric, .. } = target;
        context.read_case(row, case)?;
        let attempt = context.add_attempt(row, SystemCase { system, case }, metric);
        let value = self.parse_value(context, row, attempt, &target)?;
        context.read_reply(
            row,
            attempt,
            matches!(value, Value::Verdict(false) | Value::Missing(_)),
        );
        if layout.extension.is_some()
            || self.columns.rubric.is_some()
            || context.options.keeps_transcripts
        {
            self.read_optional_cells(context, row, attempt, metric, value)?;
        }
        let metrics = &mut context.suite.systems[system].metrics;
        let (name, column) = metrics
            .get_index_mut(metric)
            .expect("a metric that was added");
        let kind = match value {
            Value::Verdict(_) => Some(MetricKind::Verdict),
            Value::Number(_) => Some(MetricKind::Number),
            _ => column.metadata.kind,
        };
        if kind != column.metadata.kind {
            let metadata = MetricMetadata {
                kind,
                ..MetricMetadata::default()
            };
            merge_metadata(name, &mut column.metadata, &metadata)?;
        }
        if column.push(attempt.attempt, value) {
            Ok(())
        } else {
            Err(context.make_duplicate_error(
                row,
                attempt,
                &parse_name(row.get_cell(self.columns.criterion)),
            ))
        }
    }

    fn read_optional_cells(
        &self,
        context: &mut RowContext<'_>,
        row: &Row<'_>,
        attempt: AttemptRef,
        metric: usize,
        value: Value,
    ) -> Result<(), Diagnostic> {
        let layout = context.layout;
        let name = parse_name(row.get_cell(self.columns.criterion));
        context.add_reason(
            attempt,
            &name,
            value,
            row.get_optional_cell(layout.text.reason),
        );
        let system = &mut context.suite.systems[attempt.system];
        let rubric = row.get_optional_cell(self.columns.rubric);
        if !rubric.is_empty() {
            let digest = compute_fast_digest(canonicalize_text(rubric).as_bytes());
            system.metrics[metric]
                .rubric_digests
                .insert(attempt.attempt, digest);
        }
        match &layout.extension {
            Some(extension) => extension.read_attempt_cells(row, attempt.attempt, metric, system),
            None => Ok(()),
        }
    }

    /// Reads a row that only states that its case or metric exists.
    fn read_declaration(
        &self,
        context: &mut RowContext<'_>,
        row: &Row<'_>,
        case: u32,
    ) -> Result<(), Diagnostic> {
        let LongColumns {
            criterion,
            passed,
            score,
            ..
        } = self.columns;
        if !row.get_optional_cell(passed).is_empty() || !row.get_optional_cell(score).is_empty() {
            return Err(make_edit_error(ScoreColumn::Declares));
        }
        context.read_case(row, case)?;
        if !row.get_cell(criterion).is_empty() {
            self.resolve_target(context, row)?;
        }
        Ok(())
    }

    #[cold]
    fn resolve_target(
        &self,
        context: &mut RowContext<'_>,
        row: &Row<'_>,
    ) -> Result<MetricTarget, Diagnostic> {
        let LongColumns {
            criterion,
            passed,
            score,
            ..
        } = self.columns;
        let name = row.get_cell(criterion);
        if name.is_empty() {
            return Err(row.locate_error(criterion, make_empty_cell_error("criterion")));
        }
        // `passed` is also a verdict, so a second header would otherwise be read as a case.
        let header = &context.layout.header;
        let key_cell = row.get_optional_cell(context.layout.get_key_column());
        let is_header = [name, key_cell, row.get_optional_cell(passed.or(score))]
            .iter()
            .all(|cell| !cell.is_empty() && header.find_column(&normalize_name(cell)).is_some());
        if is_header {
            let message = "this row is another header, and differs from the first";
            return Err(Diagnostic::new(TableCode::SecondHeader, message).with_help(
                "keep each table in a file of its own, and name all the files; they are read as one run",
            ));
        }
        let (system, metadata) = context.read_metadata(row)?;
        let metric = add_metric(
            &mut context.suite.systems[system],
            &parse_name(name),
            &metadata,
        )?;
        Ok(MetricTarget {
            system,
            metric,
            scale: metadata.scale,
        })
    }

    #[inline(always)]
    fn parse_value(
        &self,
        context: &mut RowContext<'_>,
        row: &Row<'_>,
        attempt: AttemptRef,
        target: &MetricTarget,
    ) -> Result<Value, Diagnostic> {
        let mut value = row.parse_verdict(self.columns.passed)?.map(Value::Verdict);
        if let Some(column) = self.columns.score
            && let Some(score) = context.numbers.parse_cell(row, column)?
        {
            if value.is_some() {
                return Err(row.locate_error(column, make_two_values_error()));
            }
            if row.get_cell(column).ends_with('%') {
                set_percentage_scale(context, target)?;
            }
            if let Some(range) = target
                .scale
                .and_then(|scale| scale.find_violated_range(score))
            {
                let name = parse_name(row.get_cell(self.columns.criterion));
                let error =
                    make_range_error(&context.get_case_id(row, attempt), &name, score, range);
                return Err(row.locate_error(column, error));
            }
            value = Some(Value::Number(score));
        }
        match (value, context.is_applicable(row)?) {
            (Some(value), true) => Ok(value),
            (Some(_), false) => Err(make_inapplicable_value_error()),
            (None, false) => Ok(Value::NotApplicable),
            (None, true) => {
                let reason = match &context.layout.extension {
                    Some(extension) => extension.parse_missing_reason(row)?,
                    None => None,
                };
                Ok(Value::Missing(reason.unwrap_or(MissingReason::Blank)))
            }
        }
    }
}

fn set_percentage_scale(
    context: &mut RowContext<'_>,
    target: &MetricTarget,
) -> Result<(), Diagnostic> {
    let metrics = &mut context.suite.systems[target.system].metrics;
    let (name, column) = metrics
        .get_index_mut(target.metric)
        .expect("a metric that was added");
    merge_percentage_scale(name, &mut column.metadata)
}

#[cold]
fn make_two_values_error() -> Diagnostic {
    Diagnostic::new(
        TableCode::PassedAndScore,
        "this row has both `passed` and `score`",
    )
    .with_help(
        "keep one of them, or write two rows with different criteria, such as `relevance` and \
         `relevance_passed`",
    )
}
