//! Turns a trace's spans into the measurements of one attempt.

use super::span::{LocatedSpan, RootSpan};
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::{Measurement, UNIT_SCALE};
use crate::input::builder::records::RecordLocation;
use crate::run::{CheckResult, Grader, MissingReason, Polarity, ReplyStatus, Value};
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};

/// What the whole file shows about its scorers.
pub(super) struct Scorers {
    /// The scores whose scorer called a model.
    judged_scores: BTreeSet<String>,
    /// The scorers that gave at least one score, possibly under another name.
    successful_scorers: BTreeSet<String>,
}

/// The ids of the scorers' spans in `trace`, and of all their descendants.
fn collect_scoring_spans(trace: &[LocatedSpan]) -> HashSet<&str> {
    let mut children: HashMap<&str, Vec<&str>> = HashMap::default();
    let mut pending = Vec::new();
    for (_, span) in trace {
        for parent_id in &span.parent_ids {
            children.entry(parent_id).or_default().push(&span.span_id);
        }
        if span.span_type == "score" {
            pending.push(span.span_id.as_str());
        }
    }
    let mut span_ids = HashSet::default();
    while let Some(span_id) = pending.pop() {
        span_ids.insert(span_id);
        pending.extend(children.remove(span_id).unwrap_or_default());
    }
    span_ids
}

/// Whether a model call of the task, and not of a scorer, was answered from a cache.
fn has_cached_reply(trace: &[LocatedSpan]) -> bool {
    if trace.iter().all(|(_, span)| !span.is_cached) {
        return false;
    }
    let scoring_spans = collect_scoring_spans(trace);
    trace
        .iter()
        .any(|(_, span)| span.is_cached && !scoring_spans.contains(span.span_id.as_str()))
}

impl Scorers {
    pub(super) fn from_spans(spans: &[LocatedSpan]) -> Self {
        let mut model_callers = HashSet::default();
        for (_, span) in spans {
            if span.span_type == "llm" {
                model_callers.extend(&span.parent_ids);
            }
        }
        let mut scorers = Self {
            judged_scores: BTreeSet::new(),
            successful_scorers: BTreeSet::new(),
        };
        for (_, span) in spans {
            if span.span_type != "score" || span.scores.is_empty() {
                continue;
            }
            scorers.successful_scorers.insert(span.name.clone());
            if model_callers.contains(&span.span_id) {
                let names = span.scores.iter().map(|(name, _)| name.clone());
                scorers.judged_scores.extend(names);
            }
        }
        scorers
    }

    /// The root span of `trace`, with the measurements of all its spans.
    pub(super) fn build_root(
        &self,
        mut trace: Vec<LocatedSpan>,
    ) -> Option<(RecordLocation, Box<RootSpan>)> {
        let (location, mut root) = trace.iter_mut().find_map(|(location, span)| {
            let root = span.root.take()?;
            Some((location.clone(), root))
        })?;
        root.attempt.is_cached = has_cached_reply(&trace);
        for (name, scores) in self.collect_scores(&trace, &root) {
            root.attempt
                .measurements
                .push(self.build_measurement(name, &scores));
        }
        if let Some(transcript) = &mut root.attempt.transcript {
            for (_, span) in &trace {
                for (name, _) in &span.scores {
                    transcript.checks.push(CheckResult {
                        name: name.clone(),
                        metric: name.clone(),
                        is_model_graded: self.judged_scores.contains(name),
                        reason: span.rationale.clone(),
                        ..CheckResult::default()
                    });
                }
            }
        }
        Some((location, root))
    }

    fn collect_scores<'a>(
        &self,
        trace: &'a [LocatedSpan],
        root: &RootSpan,
    ) -> BTreeMap<&'a str, Vec<Result<f64, MissingReason>>> {
        let mut scores: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for (_, span) in trace {
            // A scorer that always fails has no score, so its span's name stands in for one.
            if span.span_type == "score"
                && span.has_error
                && !self.successful_scorers.contains(&span.name)
            {
                let error = Err(MissingReason::GraderError);
                scores.entry(&span.name).or_default().push(error);
            }
            for (name, score) in &span.scores {
                // The SDK's error handler writes a failure as a score of 0.
                let score = if root.attempt.reply == ReplyStatus::Failed {
                    Err(MissingReason::TargetError)
                } else if span.has_error || root.failed_scorers.contains(name) {
                    Err(MissingReason::GraderError)
                } else {
                    score.ok_or(MissingReason::Skipped)
                };
                scores.entry(name).or_default().push(score);
            }
        }
        scores
    }

    /// The mean of a trace's `scores`. Braintrust has no pass threshold, so there is no verdict.
    fn build_measurement(&self, name: &str, scores: &[Result<f64, MissingReason>]) -> Measurement {
        let value = match scores.iter().copied().sum::<Result<f64, _>>() {
            Ok(sum) => Value::Number(sum / scores.len() as f64),
            Err(reason) => Value::Missing(reason),
        };
        let grader = if self.judged_scores.contains(name) {
            Grader::from_model(None)
        } else {
            Grader::Unstated
        };
        let name = MetricName::Plain(name.to_owned());
        Measurement::from_number(name, value, UNIT_SCALE, Some(Polarity::Higher), grader)
    }
}
