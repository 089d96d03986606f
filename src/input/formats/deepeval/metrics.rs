//! The results of a test case's metrics and classifiers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as JsonValue;

use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::builder::json_value;
use crate::input::builder::verdict::{invalidate_pass, reconcile_verdict};
use crate::run::{Grader, MissingReason, Polarity, Value};

/// Built-in metrics that call no model. A custom metric that names no model may still call one.
const DETERMINISTIC_METRICS: [&str; 2] = ["Exact Match", "Pattern Match"];

/// Built-in metrics that give full marks if this list of the test case is empty.
const REQUIRED_LISTS: [(&str, &str); 3] = [
    ("Argument Correctness", "toolsCalled"),
    ("Faithfulness", "retrievalContext"),
    ("Hallucination", "context"),
];

/// Built-in metrics for which an empty list of verdicts means that nothing was checked. For
/// toxicity and bias, it means that the answer has no opinion.
const VERDICT_LIST_METRICS: [&str; 3] = ["Answer Relevancy", "Hallucination", "Prompt Alignment"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawResult {
    name: String,
    score: Option<f64>,
    threshold: Option<f64>,
    success: Option<bool>,
    #[serde(default)]
    error: JsonValue,
    flaky: Option<bool>,
    evaluation_model: Option<String>,
    reason: Option<String>,
    verbose_logs: Option<String>,
    #[serde(default)]
    expected_label: JsonValue,
}

/// The result of one metric or classifier on one test case.
pub(super) struct MetricResult {
    pub(super) name: String,
    /// `None` for a classifier, which has no score.
    pub(super) score: Option<Value>,
    /// `None` for a metric without a threshold.
    verdict: Option<Value>,
    pub(super) threshold: Option<f64>,
    /// DeepEval lets a case pass whatever a flaky metric gives.
    pub(super) is_flaky: bool,
    pub(super) grader: Grader,
    pub(super) rubric: Option<String>,
    pub(super) reason: String,
}

/// How many of a metric's results show each polarity.
#[derive(Clone, Copy, Default)]
pub(super) struct PolarityCounts {
    higher_count: u64,
    lower_count: u64,
}

impl PolarityCounts {
    /// The polarity that every result agrees on.
    pub(super) fn get_unanimous(self) -> Option<Polarity> {
        self.get_majority()
            .filter(|_| self.higher_count == 0 || self.lower_count == 0)
    }

    fn get_majority(self) -> Option<Polarity> {
        if self.lower_count > self.higher_count {
            Some(Polarity::Lower)
        } else if self.higher_count > 0 {
            Some(Polarity::Higher)
        } else {
            None
        }
    }
}

/// The results of `test_case` and of the spans in its trace, with unique names.
pub(super) fn parse_results(
    test_case: &JsonValue,
    keeps_reasons: bool,
) -> Result<Vec<MetricResult>, Diagnostic> {
    let mut results = Vec::new();
    collect_results(test_case, &mut results)?;
    deduplicate_names(&mut results);
    if !keeps_reasons {
        for result in &mut results {
            result.reason = String::new();
        }
    }
    Ok(results)
}

/// `parent` is a test case or a span.
fn collect_results(parent: &JsonValue, results: &mut Vec<MetricResult>) -> Result<(), Diagnostic> {
    for metric in json_value::as_list(&parent["metricsData"]) {
        results.push(parse_raw_result(metric)?.into_metric_result(parent));
    }
    // A classifier has one entry for each label, all with the same verdict. Only the first has
    // the model and the error.
    let mut previous_name = &JsonValue::Null;
    for entry in json_value::as_list(&parent["classifications"]) {
        if entry["name"] != *previous_name {
            results.extend(parse_raw_result(entry)?.into_classifier_result());
        }
        previous_name = &entry["name"];
    }
    for (key, spans) in json_value::iter_fields(&parent["trace"]) {
        if !key.ends_with("Spans") {
            continue;
        }
        for span in json_value::as_list(spans) {
            let first_index = results.len();
            collect_results(span, results)?;
            let span_name = span["name"].as_str().unwrap_or("span");
            for result in &mut results[first_index..] {
                result.name = format!("{span_name} {}", result.name);
            }
        }
    }
    Ok(())
}

fn parse_raw_result(value: &JsonValue) -> Result<RawResult, Diagnostic> {
    RawResult::deserialize(value).map_err(|_| {
        Diagnostic::new(
            ExportCode::WrongFormat,
            "a metric in this test case has no `name`, or has a field of the wrong type",
        )
        .with_help("pass the test run as DeepEval wrote it: `score` and `threshold` are numbers, and `success` is a boolean")
    })
}

/// Appends the threshold to names that occur several times, and then a number if still needed.
fn deduplicate_names(results: &mut [MetricResult]) {
    let mut total_counts: BTreeMap<String, u32> = BTreeMap::new();
    for result in results.iter() {
        *total_counts.entry(result.name.clone()).or_default() += 1;
    }
    let mut seen_counts: BTreeMap<String, u32> = BTreeMap::new();
    for result in results {
        if total_counts[&result.name] > 1
            && let Some(threshold) = result.threshold
        {
            result.name = format!("{} at {threshold}", result.name);
        }
        let seen_count = seen_counts.entry(result.name.clone()).or_default();
        *seen_count += 1;
        if *seen_count > 1 {
            result.name = format!("{} {seen_count}", result.name);
        }
    }
}

/// Infers each metric's polarity from its verdicts, because DeepEval reversed the polarity of
/// toxicity, bias and other metrics between versions.
pub(super) fn infer_polarities<'a>(
    results: impl Iterator<Item = &'a MetricResult>,
) -> BTreeMap<String, PolarityCounts> {
    let mut polarities: BTreeMap<String, PolarityCounts> = BTreeMap::new();
    for result in results {
        if let Some(Value::Number(score)) = result.score
            && let Some(Value::Verdict(passed)) = result.verdict
            && let Some(threshold) = result.threshold
            && score != threshold
        {
            let counts = polarities.entry(result.name.clone()).or_default();
            if (score > threshold) == passed {
                counts.higher_count += 1;
            } else {
                counts.lower_count += 1;
            }
        }
    }
    polarities
}

impl RawResult {
    fn into_metric_result(self, parent: &JsonValue) -> MetricResult {
        // An error is written as a failure.
        let (mut score, mut verdict) = match (self.score, self.success) {
            (Some(score), success) if !json_value::is_error(&self.error) => (
                Value::Number(score),
                success.map_or(Value::Missing(MissingReason::GraderError), Value::Verdict),
            ),
            _ => (
                Value::Missing(MissingReason::GraderError),
                Value::Missing(MissingReason::GraderError),
            ),
        };
        if self.is_vacuous(parent) && self.success != Some(false) {
            score = Value::Missing(MissingReason::Unchecked);
            verdict = invalidate_pass(verdict, Some(MissingReason::Unchecked));
        }
        let grader = match self.evaluation_model.as_deref() {
            Some(model) => Grader::from_model(Some(model)),
            None if DETERMINISTIC_METRICS.contains(&self.name.as_str()) => Grader::Code,
            None => Grader::Unstated,
        };
        let has_verdict = self.threshold.is_some() || self.success.is_some();
        MetricResult {
            score: Some(score),
            verdict: has_verdict.then_some(verdict),
            threshold: self.threshold,
            is_flaky: self.flaky == Some(true),
            grader,
            rubric: self.verbose_logs.as_deref().and_then(extract_g_eval_rubric),
            reason: self.reason.unwrap_or_default(),
            name: self.name,
        }
    }

    /// `None` if the test case expects no label, so that the classifier checks nothing.
    fn into_classifier_result(self) -> Option<MetricResult> {
        let verdict = match self.success {
            None if self.expected_label.is_null() => return None,
            Some(passed) if !json_value::is_error(&self.error) => Value::Verdict(passed),
            _ => Value::Missing(MissingReason::GraderError),
        };
        let expected_label = json_value::format_readable(&self.expected_label);
        Some(MetricResult {
            name: self.name,
            score: None,
            verdict: Some(verdict),
            threshold: None,
            is_flaky: self.flaky == Some(true),
            grader: Grader::from_model(self.evaluation_model.as_deref()),
            rubric: Some(format!("Expected label: {expected_label}")),
            reason: self.reason.unwrap_or_default(),
        })
    }

    /// Whether the metric had nothing to check in `parent`.
    fn is_vacuous(&self, parent: &JsonValue) -> bool {
        let has_empty_input = REQUIRED_LISTS.iter().any(|&(metric, key)| {
            metric == self.name
                && parent[key]
                    .as_array()
                    .is_some_and(|list| is_blank_list(list))
        });
        let logs = self.verbose_logs.as_deref().unwrap_or_default();
        has_empty_input
            || VERDICT_LIST_METRICS.contains(&self.name.as_str()) && logs.contains("Verdicts:\n[]")
    }
}

fn is_blank_list(list: &[JsonValue]) -> bool {
    list.iter()
        .all(|element| element.as_str().is_some_and(|text| text.trim().is_empty()))
}

/// The configured part of a G-Eval metric's logs. With criteria, the evaluation steps may be
/// generated anew on each run, so they count only without criteria.
fn extract_g_eval_rubric(logs: &str) -> Option<String> {
    const SECTION_SEPARATOR: &str = " \n \n";
    let mut sections = logs.strip_prefix("Criteria:\n")?.split(SECTION_SEPARATOR);
    let criteria = sections.next()?.trim();
    let mut parts = Vec::new();
    if criteria != "None" {
        parts.push(criteria);
    }
    for section in sections {
        let is_configured = match section.split_once(":\n") {
            Some(("Evaluation Steps", _)) => criteria == "None",
            Some(("Rubric", rubric)) => rubric.trim() != "None",
            _ => false,
        };
        if is_configured {
            parts.push(section.trim());
        }
    }
    Some(parts.join("\n\n"))
}

impl MetricResult {
    /// The stated verdict, or a failure if the score contradicts a pass.
    pub(super) fn resolve_verdict(&self, polarity_counts: PolarityCounts) -> Option<Value> {
        let score = match self.score {
            Some(Value::Number(score)) => Some(score),
            _ => None,
        };
        let polarity = polarity_counts.get_majority();
        Some(reconcile_verdict(
            self.verdict?,
            score,
            self.threshold,
            polarity,
        ))
    }
}
