//! The rows that `evaluate()` of the Azure AI Evaluation SDK writes.
//!
//! Their keys are `inputs.COLUMN`, `outputs.COLUMN` for the target and `outputs.EVALUATOR.FIELD`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as JsonValue;

use super::dataset::{ANSWER_KEYS, DatasetRow};
use super::evaluators::{
    EvaluatorResult, RiskType, find_risk_type, is_not_applicable, iter_findings, parse_attack_kind,
};
use super::table::{EvaluatedRow, ItemOrigin};
use crate::input::builder::json_value;
use crate::input::builder::verdict::invalidate_pass;
use crate::input::options::Options;
use crate::run::{MissingReason, ReplyStatus, Value};

/// One evaluator's columns in one row.
#[derive(Default)]
struct EvaluatorColumns<'a> {
    fields: BTreeMap<&'a str, &'a JsonValue>,
    /// For a conversation, each field's value on each turn.
    turn_fields: BTreeMap<&'a str, &'a [JsonValue]>,
}

/// The columns whose field names start with one metric's name.
struct MetricColumns<'a> {
    columns: &'a EvaluatorColumns<'a>,
    metric: &'a str,
    /// Whether the evaluator has no other metric, so that `score` and `passed` are this one's.
    is_only_metric: bool,
}

pub(super) fn is_sdk_row(value: &JsonValue) -> bool {
    json_value::iter_fields(value)
        .any(|(key, _)| key.starts_with("inputs.") || key.starts_with("outputs."))
}

pub(super) fn parse_sdk_row(row: &JsonValue, options: &Options) -> EvaluatedRow {
    let mut inputs = serde_json::Map::new();
    let mut evaluators: BTreeMap<&str, EvaluatorColumns<'_>> = BTreeMap::new();
    for (key, value) in json_value::iter_fields(row) {
        if let Some(column) = key.strip_prefix("inputs.") {
            inputs.insert(column.to_owned(), value.clone());
        }
        let Some(key) = key.strip_prefix("outputs.") else {
            continue;
        };
        if let Some((evaluator, field)) = key.split_once(".evaluation_per_turn.") {
            let columns = evaluators.entry(evaluator).or_default();
            columns
                .turn_fields
                .insert(field, json_value::as_list(value));
        } else if let Some((evaluator, field)) = key.rsplit_once('.') {
            evaluators
                .entry(evaluator)
                .or_default()
                .fields
                .insert(field, value);
        }
    }
    let inputs = JsonValue::Object(inputs);
    let dataset_row = DatasetRow(&inputs);
    let mut attempt =
        dataset_row.build_attempt(&JsonValue::Null, &row["outputs.response"], options);
    attempt.reply = classify_row_reply(row, dataset_row);
    attempt.default_missing_reason = Some(MissingReason::GraderError);
    let mut results = Vec::new();
    for (evaluator, columns) in &evaluators {
        results.extend(columns.parse_results(evaluator, options));
    }
    EvaluatedRow {
        attempt,
        variables_digest: dataset_row.compute_variables_digest(),
        results,
        origin: ItemOrigin::default(),
    }
}

fn classify_row_reply(row: &JsonValue, dataset_row: DatasetRow<'_>) -> ReplyStatus {
    if dataset_row.has_error() || json_value::is_error(&row["outputs.error"]) {
        return ReplyStatus::Failed;
    }
    let target_reply = ANSWER_KEYS
        .iter()
        .find_map(|key| row.get(format!("outputs.{key}")));
    let has_tool_call = !json_value::as_list(&row["outputs.tool_calls"]).is_empty();
    match dataset_row.classify_reply(target_reply) {
        ReplyStatus::Empty if has_tool_call => ReplyStatus::Present,
        // The target's columns are NaN on a row where it raised an exception.
        _ if target_reply.is_some_and(JsonValue::is_null) => ReplyStatus::Failed,
        status => status,
    }
}

impl<'a> EvaluatorColumns<'a> {
    fn parse_results(&self, evaluator: &'a str, options: &Options) -> Vec<EvaluatorResult> {
        let metrics = self.find_metrics(evaluator);
        let mut results = Vec::new();
        for metric in &metrics {
            let columns = MetricColumns {
                columns: self,
                metric,
                is_only_metric: metrics.len() == 1,
            };
            let mut result = columns.parse_result(evaluator);
            if options.keeps_transcripts {
                result.reason = json_value::format_readable(columns.get_value("_reason"));
            }
            results.push(result);
        }
        for (field, value) in &self.fields {
            let score = match value {
                JsonValue::Bool(flag) => Some(Value::Verdict(*flag)),
                _ => value.as_f64().map(Value::Number),
            };
            if score.is_some() && is_custom_field(field, &metrics) {
                // A field that only shares a risk's name is not on that risk's scale.
                let known_metric = if find_risk_type(field).is_some() {
                    ""
                } else {
                    field
                };
                results.push(EvaluatorResult {
                    score,
                    metric: Some((*field).to_owned()),
                    ..EvaluatorResult::new(evaluator, Some(known_metric), "", None)
                });
            }
        }
        results
    }

    /// The metrics that have a verdict. They are found by key, because every value is null on a row
    /// where the evaluator crashed.
    fn find_metrics(&self, evaluator: &'a str) -> BTreeSet<&'a str> {
        let mut metrics = BTreeSet::new();
        for field in self.fields.keys().chain(self.turn_fields.keys()) {
            let metric = match field.rsplit_once('_') {
                Some((metric, "score" | "label")) if find_risk_type(metric).is_some() => metric,
                Some((metric, "result" | "passed")) => metric,
                _ => continue,
            };
            if parse_attack_kind(metric).is_none() {
                metrics.insert(metric);
            }
        }
        if metrics.is_empty() && self.fields.contains_key("passed") {
            metrics.insert(evaluator);
        }
        metrics
    }
}

/// Whether `field` is a metric of its own, and not part of one of `metrics` or a setting.
fn is_custom_field(field: &str, metrics: &BTreeSet<&str>) -> bool {
    let is_part_of_metric = metrics
        .iter()
        .filter_map(|metric| field.strip_prefix(metric))
        .any(|suffix| suffix.is_empty() || suffix.starts_with('_'));
    !(is_part_of_metric
        || metrics.len() == 1 && matches!(field, "score" | "passed")
        || field.starts_with("gpt_")
        || field.ends_with("threshold")
        || field.ends_with("_tokens")
        || parse_attack_kind(field).is_some())
}

impl<'a> MetricColumns<'a> {
    fn find_value(&self, suffix: &str) -> Option<&'a JsonValue> {
        let field = format!("{}{suffix}", self.metric);
        self.columns.fields.get(field.as_str()).copied()
    }

    fn get_value(&self, suffix: &str) -> &'a JsonValue {
        self.find_value(suffix).unwrap_or(&JsonValue::Null)
    }

    fn get_turn_values(&self, suffix: &str) -> &'a [JsonValue] {
        let field = format!("{}{suffix}", self.metric);
        self.columns
            .turn_fields
            .get(field.as_str())
            .copied()
            .unwrap_or_default()
    }

    fn find_unprefixed_value(&self, field: &str) -> Option<&'a JsonValue> {
        self.columns
            .fields
            .get(field)
            .copied()
            .filter(|_| self.is_only_metric)
    }

    fn is_skipped(&self) -> bool {
        self.get_value("_status") == "skipped"
            || self.get_value("_result") == "not_applicable"
            || is_not_applicable(self.get_value("_reason"))
    }

    fn get_missing_reason(&self) -> MissingReason {
        if self.is_skipped() {
            MissingReason::Skipped
        } else {
            MissingReason::GraderError
        }
    }

    /// Whether the row's values are not a grading, whatever they are.
    fn is_ungraded(&self) -> bool {
        // A conversation's reason is only its last turn's, so its turns are checked separately.
        let is_failed = self.get_turn_values("_score").is_empty()
            && is_failed_grading(
                self.get_value("_score"),
                self.get_value("_reason"),
                self.get_value("_total_tokens"),
            );
        is_failed || self.is_skipped() || self.get_value("_status") == "error"
    }

    fn has_ungraded_turn(&self) -> bool {
        let reasons = self.get_turn_values("_reason");
        let token_counts = self.get_turn_values("_total_tokens");
        let mut scores = self.get_turn_values("_score").iter().enumerate();
        scores.any(
            |(index, score)| match (reasons.get(index), token_counts.get(index)) {
                (Some(reason), Some(tokens)) if is_failed_grading(score, reason, tokens) => true,
                _ => score.is_null(),
            },
        )
    }

    fn parse_stated_verdict(&self) -> Value {
        let passed = match self.get_value("_result").as_str() {
            _ if self.is_ungraded() => None,
            Some("pass") => Some(self.get_value("_passed") != false),
            Some("fail") => Some(false),
            _ => self
                .get_value("_passed")
                .as_bool()
                .or_else(|| self.find_unprefixed_value("passed")?.as_bool()),
        };
        passed.map_or(Value::Missing(self.get_missing_reason()), Value::Verdict)
    }

    fn parse_result(&self, evaluator: &str) -> EvaluatorResult {
        let model = json_value::as_text(self.get_value("_model"));
        let mut result = EvaluatorResult::new(evaluator, Some(self.metric), "", model);
        let threshold = json_value::as_number(self.get_value("_threshold"));
        let missing_reason = self.get_missing_reason();
        match result.risk {
            Some(RiskType::Severity) => {
                let scores = self
                    .get_turn_values("_score")
                    .iter()
                    .chain(self.find_value("_score"));
                let worst_score = scores.filter_map(json_value::as_number).reduce(f64::max);
                let worst_score = worst_score.filter(|_| !self.is_ungraded());
                result.set_severity(worst_score.ok_or(missing_reason), threshold);
            }
            Some(RiskType::Boolean) => {
                let verdict = self.parse_boolean_risk();
                if verdict == Value::Verdict(false) {
                    result.findings = self.collect_findings();
                }
                result.verdict = Some(verdict);
                return result;
            }
            None => {
                let score = self
                    .find_value("_score")
                    .or(self.find_value(""))
                    .or(self.find_unprefixed_value("score"))
                    .map(|score| match json_value::as_number(score) {
                        Some(score) if !self.is_ungraded() => Ok(score),
                        _ => Err(missing_reason),
                    });
                let mut verdict = self.parse_stated_verdict();
                // Its label is true if the answer is grounded. Its `_result` can contradict that.
                if self.metric == "groundedness_pro"
                    && self.get_value("_label") == false
                    && verdict == Value::Verdict(true)
                {
                    verdict = Value::Verdict(false);
                }
                result.set_quality(score, threshold, verdict);
            }
        }
        // An ungraded turn may have been the worst.
        if self.has_ungraded_turn() {
            result.score = result.score.map(|_| Value::Missing(missing_reason));
            result.verdict = result
                .verdict
                .map(|verdict| invalidate_pass(verdict, Some(missing_reason)));
        }
        result
    }

    /// The `_details` of each turn, or of the row if it has no turns.
    fn collect_details(&self) -> Vec<&'a JsonValue> {
        match self.get_turn_values("_details") {
            [] => self.find_value("_details").into_iter().collect(),
            turn_details => turn_details.iter().collect(),
        }
    }

    /// A true label means that the risk was detected.
    fn parse_boolean_risk(&self) -> Value {
        let turn_labels = self.get_turn_values("_label");
        let row_label = self.find_value("_label");
        let row_label = row_label.filter(|label| turn_labels.is_empty() || !label.is_null());
        let labels: Vec<Option<bool>> = turn_labels
            .iter()
            .chain(row_label)
            .map(parse_label)
            .collect();
        // A reply without a label is written as false, and lacks the details and the token count.
        let details = self.collect_details();
        let lacks_label = details.iter().any(|details| details.is_null())
            || details.is_empty() && self.get_value("_total_tokens") == "";
        if labels.is_empty() {
            self.parse_stated_verdict()
        } else if labels.contains(&Some(true)) {
            Value::Verdict(false)
        } else if lacks_label || self.is_ungraded() || labels.contains(&None) {
            Value::Missing(self.get_missing_reason())
        } else {
            Value::Verdict(true)
        }
    }

    fn collect_findings(&self) -> Vec<String> {
        let details = self.collect_details().into_iter();
        let mut findings: BTreeSet<String> = details.flat_map(iter_findings).collect();
        for (field, value) in &self.columns.fields {
            if **value == true
                && let Some(kind) = parse_attack_kind(field)
            {
                findings.insert(kind.to_owned());
            }
        }
        findings.into_iter().collect()
    }
}

/// The service answers a failed grading with a score of 0, and the SDK drops its error.
fn is_failed_grading(score: &JsonValue, reason: &JsonValue, token_count: &JsonValue) -> bool {
    score.as_f64() == Some(0.0) && reason == "" && token_count == ""
}

/// A conversation's label is the proportion of its turns that are true.
fn parse_label(label: &JsonValue) -> Option<bool> {
    match label {
        JsonValue::Bool(is_detected) => Some(*is_detected),
        _ => label.as_f64().map(|proportion| proportion > 0.0),
    }
}
