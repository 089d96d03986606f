//! A file's evaluated rows, which are buffered until all of its evaluators are known.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::aggregate::AggregateVerdict;
use super::evaluators::EvaluatorResult;
use crate::diagnostic::Diagnostic;
use crate::input::builder::metric_names::{MetricName, to_snake_case};
use crate::input::builder::record::{Attempt, Measurement};
use crate::input::builder::records::RecordLocation;
use crate::input::builder::row_indexes::count_index_gaps;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::transcripts::get_passed;
use crate::input::formats::variables::separate_cases;
use crate::run::{CheckResult, Grader, MissingReason, Safety, Value};

pub(super) struct EvaluatedRow {
    pub(super) attempt: Attempt,
    pub(super) variables_digest: u64,
    pub(super) results: Vec<EvaluatorResult>,
    pub(super) origin: ItemOrigin,
}

/// The service's identifiers of an output item. Empty for a row of the SDK.
#[derive(Default)]
pub(super) struct ItemOrigin {
    pub(super) run_id: String,
    pub(super) item_id: Option<String>,
    /// The row's index in the data set.
    pub(super) position: Option<u64>,
    pub(super) model: Option<String>,
}

/// The rows of one run, which is one system.
#[derive(Default)]
struct EvaluationRun {
    rows: Vec<(RecordLocation, EvaluatedRow)>,
    /// The item id and position of each row that has both.
    item_keys: HashSet<(String, u64)>,
}

#[derive(Default)]
pub(super) struct RowTable {
    /// By run id.
    runs: IndexMap<String, EvaluationRun>,
    metrics_by_evaluator: BTreeMap<String, BTreeSet<String>>,
}

/// The check name of each metric, by evaluator and then by metric.
struct CheckNames(BTreeMap<String, BTreeMap<String, String>>);

impl RowTable {
    pub(super) fn count_rows(&self) -> u64 {
        self.runs.values().map(|run| run.rows.len() as u64).sum()
    }

    pub(super) fn add_row(&mut self, location: RecordLocation, row: EvaluatedRow) {
        let run = self.runs.entry(row.origin.run_id.clone()).or_default();
        // Pages can overlap.
        if let (Some(item_id), Some(position)) = (&row.origin.item_id, row.origin.position)
            && !run.item_keys.insert((item_id.clone(), position))
        {
            return;
        }
        for result in &row.results {
            let metrics = self.metrics_by_evaluator.entry(result.evaluator.clone());
            metrics.or_default().extend(result.metric.clone());
        }
        run.rows.push((location, row));
    }

    /// Each run's model, if all of its rows have the same one.
    pub(super) fn collect_system_names(&self) -> Vec<Option<String>> {
        let mut names = Vec::new();
        for run in self.runs.values() {
            let origins = run.rows.iter().map(|(_, row)| &row.origin);
            let mut models: BTreeSet<_> =
                origins.filter_map(|origin| origin.model.as_ref()).collect();
            names.push(models.pop_first().filter(|_| models.is_empty()).cloned());
        }
        names
    }

    /// How many positions between a run's first and last item have no item.
    pub(super) fn count_position_gaps(&self) -> u64 {
        let mut gap_count = 0_u64;
        for run in self.runs.values() {
            let positions = run.rows.iter().filter_map(|(_, row)| row.origin.position);
            gap_count = gap_count.saturating_add(count_index_gaps(positions, None));
        }
        gap_count
    }

    pub(super) fn add_to_suite(
        self,
        builder: &mut SuiteBuilder<'_>,
        aggregate: &mut AggregateVerdict,
    ) -> Result<(), Diagnostic> {
        let names = CheckNames::new(&self.metrics_by_evaluator);
        let mut component_checks = BTreeSet::new();
        for (_, row) in self.runs.values().flat_map(|run| &run.rows) {
            for result in &row.results {
                if aggregate.includes_result(result) {
                    component_checks.extend(names.find_name(result));
                }
            }
        }
        let components: Vec<String> = component_checks
            .into_iter()
            .map(|name| builder.format_metric_name(&MetricName::Passed(name.to_owned())))
            .collect();
        aggregate.extend_components(builder.suite, components.into_iter())?;

        for (system_index, mut run) in self.runs.into_values().enumerate() {
            let rows = run.rows.iter_mut();
            separate_cases(rows.map(|(_, row)| (&mut row.attempt.case, row.variables_digest)));
            for (location, row) in run.rows {
                builder.add_attempt(
                    system_index,
                    location,
                    build_attempt(row, &names, aggregate),
                )?;
            }
        }
        Ok(())
    }
}

impl CheckNames {
    /// An evaluator with one metric gives it the evaluator's name. Other metrics keep their own
    /// name, prefixed with the evaluator's if another check has that name too.
    fn new(metrics_by_evaluator: &BTreeMap<String, BTreeSet<String>>) -> Self {
        let mut use_counts: BTreeMap<String, usize> = BTreeMap::new();
        for (evaluator, metrics) in metrics_by_evaluator {
            for metric in metrics {
                let name = if metrics.len() == 1 {
                    evaluator
                } else {
                    metric
                };
                *use_counts.entry(to_snake_case(name)).or_default() += 1;
            }
        }
        let mut names_by_evaluator = BTreeMap::new();
        for (evaluator, metrics) in metrics_by_evaluator {
            let mut names = BTreeMap::new();
            for metric in metrics {
                let name = if metrics.len() == 1 {
                    evaluator.clone()
                } else if use_counts[&to_snake_case(metric)] > 1 {
                    format!("{evaluator} {metric}")
                } else {
                    metric.clone()
                };
                names.insert(metric.clone(), name);
            }
            names_by_evaluator.insert(evaluator.clone(), names);
        }
        Self(names_by_evaluator)
    }

    /// `None` for a result without a metric, if its evaluator names metrics on other rows.
    fn find_name(&self, result: &EvaluatorResult) -> Option<&str> {
        let (evaluator, names) = self.0.get_key_value(&result.evaluator)?;
        match &result.metric {
            Some(metric) => names.get(metric).map(String::as_str),
            None if names.is_empty() => Some(evaluator),
            None => None,
        }
    }
}

fn build_attempt(row: EvaluatedRow, names: &CheckNames, aggregate: &AggregateVerdict) -> Attempt {
    let mut attempt = row.attempt;
    let mut component_indexes = Vec::new();
    for result in row.results {
        let Some(name) = names.find_name(&result) else {
            continue;
        };
        let is_component = aggregate.includes_result(&result);
        add_result(&mut attempt, name, result);
        if is_component {
            component_indexes.push(attempt.measurements.len() - 1);
        }
    }
    if !aggregate.components.is_empty() {
        let indexes = component_indexes.into_iter();
        let verdicts: Vec<_> = indexes.map(|index| &attempt.measurements[index]).collect();
        let missing_reason = attempt
            .default_missing_reason
            .unwrap_or(MissingReason::Absent);
        let measurement = aggregate.build_measurement(&verdicts, missing_reason);
        attempt.measurements.push(measurement);
    }
    attempt
}

/// Adds the score of `result`, and then its verdict.
fn add_result(attempt: &mut Attempt, name: &str, result: EvaluatorResult) {
    if let Some(transcript) = &mut attempt.transcript {
        transcript.checks.push(CheckResult {
            name: name.to_owned(),
            metric: name.to_owned(),
            is_model_graded: matches!(result.grader, Grader::Model(_)),
            passed: result.verdict.and_then(get_passed),
            reason: result.reason,
            ..CheckResult::default()
        });
    }
    let grader = Arc::new(result.grader);
    if let Some(score) = result.score {
        let (name, grader) = (MetricName::Plain(name.to_owned()), Arc::clone(&grader));
        let mut measurement = match score {
            Value::Verdict(_) => Measurement::from_verdict(name, score, grader),
            _ => Measurement::from_number(name, score, result.scale, result.polarity, grader),
        };
        measurement.metadata.polarity = result.polarity;
        measurement.metadata.safety = result.risk.map(|_| Safety::Severity);
        attempt.measurements.push(measurement);
    }
    if let Some(verdict) = result.verdict {
        let name = MetricName::Passed(name.to_owned());
        let mut measurement = Measurement::from_verdict(name, verdict, grader);
        measurement.metadata.safety = result.risk.map(|_| Safety::Risk);
        measurement.findings = result.findings;
        attempt
            .measurements
            .push(measurement.with_thresholds(result.threshold));
    }
}
