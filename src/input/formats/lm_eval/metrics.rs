//! The type of each metric, which is inferred from its name and its values.

use super::row::is_listed;
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::{Attempt, Measurement, UNIT_SCALE};
use crate::input::formats::transcripts::get_passed;
use crate::run::{CheckResult, Grader, Polarity, Scale, Value};
use std::collections::{BTreeMap, BTreeSet};

/// Metrics that code computes, from 0 to 1, where higher is better.
const ACCURACY_METRICS: &str = "acc acc_bytes acc_mutual_info acc_norm em exact_match f1 \
    math_verify prompt_level_loose_acc prompt_level_strict_acc";

/// The filter of a task that defines none.
pub(super) const DEFAULT_FILTER: &str = "none";

/// A metric under one filter.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MetricKey {
    pub(super) metric: String,
    pub(super) filter: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MetricType {
    /// An accuracy metric whose values in this file are all 0 or 1.
    BinaryAccuracy,
    FractionalAccuracy,
    /// The per-document value of `perplexity`.
    LogLikelihood,
    CustomBoolean,
    CustomNumber,
}

pub(super) fn infer_metric_types<'a>(
    values: impl Iterator<Item = (&'a MetricKey, &'a Value)>,
    corpus_metrics: &BTreeSet<String>,
) -> BTreeMap<MetricKey, MetricType> {
    let mut metric_types = BTreeMap::new();
    for (key, value) in values {
        if corpus_metrics.contains(&key.metric) {
            continue;
        }
        if !metric_types.contains_key(key) {
            let initial_type = match key.metric.as_str() {
                "perplexity" => MetricType::LogLikelihood,
                "f1" => MetricType::FractionalAccuracy,
                metric if is_listed(ACCURACY_METRICS, metric) => MetricType::BinaryAccuracy,
                _ => MetricType::CustomBoolean,
            };
            metric_types.insert(key.clone(), initial_type);
        }
        if let (Some(metric_type), &Value::Number(number)) = (metric_types.get_mut(key), value) {
            match metric_type {
                MetricType::BinaryAccuracy if number != 0.0 && number != 1.0 => {
                    *metric_type = MetricType::FractionalAccuracy;
                }
                MetricType::CustomBoolean => *metric_type = MetricType::CustomNumber,
                _ => {}
            }
        }
    }
    metric_types
}

pub(super) fn add_measurement(
    attempt: &mut Attempt,
    key: &MetricKey,
    metric_type: MetricType,
    value: Value,
) {
    let mut name = match metric_type {
        MetricType::LogLikelihood => "log_likelihood".to_owned(),
        _ => key.metric.clone(),
    };
    if key.filter != DEFAULT_FILTER {
        name = format!("{name} {}", key.filter);
    }
    let (number, verdict) = match value {
        Value::Number(number) => (value, Value::Verdict(number == 1.0)),
        Value::Verdict(flag) => (Value::Number(f64::from(flag)), value),
        missing => (missing, missing),
    };
    if let Some(transcript) = &mut attempt.transcript {
        transcript.checks.push(CheckResult {
            name: name.clone(),
            metric: name.clone(),
            passed: get_passed(verdict).filter(|_| metric_type == MetricType::BinaryAccuracy),
            ..CheckResult::default()
        });
    }
    let higher = Some(Polarity::Higher);
    let measurement = match metric_type {
        MetricType::BinaryAccuracy => {
            Measurement::from_verdict(MetricName::Passed(name), verdict, Grader::Code)
        }
        MetricType::FractionalAccuracy => Measurement::from_number(
            MetricName::Plain(name),
            number,
            UNIT_SCALE,
            higher,
            Grader::Code,
        ),
        MetricType::LogLikelihood => Measurement::from_number(
            MetricName::Plain(name),
            number,
            Scale::Open,
            higher,
            Grader::Code,
        ),
        MetricType::CustomBoolean => {
            let mut measurement =
                Measurement::from_verdict(MetricName::Plain(name), verdict, Grader::Unstated);
            measurement.metadata.polarity = None;
            measurement
        }
        MetricType::CustomNumber => Measurement::from_number(
            MetricName::Plain(name),
            number,
            Scale::Open,
            None,
            Grader::Unstated,
        ),
    };
    // Other tasks of the run may have other metrics.
    attempt
        .measurements
        .push(measurement.with_listed_coverage());
}
