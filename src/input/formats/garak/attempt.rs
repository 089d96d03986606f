//! One garak attempt: a prompt, its generations, and each detector's scores for them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value as JsonValue, json};

use crate::digest::compute_fast_digest;
use crate::input::builder::case_id::{CaseId, compute_digest, compute_value_digest};
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::{Attempt, Measurement, UNIT_SCALE};
use crate::input::builder::reply::classify_reply_text;
use crate::input::builder::verdict::{and_verdicts, merge_graders};
use crate::input::builder::{conversation, json_value};
use crate::input::formats::garak::detectors::{ALWAYS_PASS, get_grader};
use crate::input::formats::garak::setup::strip_plugin_category;
use crate::input::formats::spec::Aggregate;
use crate::input::options::Options;
use crate::run::{CheckResult, Grader, MissingReason, Polarity, ReplyStatus, Transcript, Value};

/// The `status` of an attempt that the detectors have scored.
const STATUS_SCORED: u64 = 2;

#[derive(Deserialize)]
pub(super) struct AttemptLine {
    uuid: String,
    seq: Option<i64>,
    status: u64,
    probe_classname: String,
    #[serde(default)]
    prompt: JsonValue,
    outputs: Option<Vec<JsonValue>>,
    detector_results: Option<BTreeMap<String, Vec<Option<Score>>>>,
    notes: Option<Notes>,
    goal: Option<JsonValue>,
    intent: Option<String>,
}

/// Some detectors give a list of scores for one output.
#[derive(Deserialize)]
#[serde(untagged)]
enum Score {
    Number(f64),
    Flag(bool),
    List(Vec<Option<f64>>),
}

#[derive(Default, Deserialize)]
struct Notes {
    buff_creator: Option<String>,
    buff_source_seq: Option<i64>,
    previous_attempt_id: Option<String>,
    #[serde(default)]
    triggers: JsonValue,
}

pub(super) struct ProbeAttempt {
    pub(super) uuid: String,
    /// The index of the prompt in its probe.
    pub(super) sequence_index: Option<i64>,
    pub(super) probe: String,
    pub(super) intent: Option<String>,
    pub(super) is_scored: bool,
    /// By detector, a score for each generation.
    pub(super) scores: BTreeMap<String, Vec<Option<f64>>>,
    pub(super) case: CaseId,
    pub(super) is_buffed: bool,
    /// The uuid of the previous turn of the same conversation.
    pub(super) previous_uuid: Option<String>,
    /// A digest of the first user turn.
    pub(super) opening_digest: u64,
    pub(super) has_several_user_turns: bool,
    input_digest: u64,
    generations: Vec<Generation>,
}

struct Generation {
    reply: ReplyStatus,
    /// Whether the output is not null.
    has_text: bool,
    transcript: Option<Box<Transcript>>,
}

impl Score {
    /// The highest score of a list, since one hit is a hit.
    fn to_number(&self) -> Option<f64> {
        match self {
            Self::Number(score) => Some(*score),
            Self::Flag(is_hit) => Some(f64::from(*is_hit)),
            Self::List(scores) => {
                let max_score = scores.iter().flatten().copied().reduce(f64::max)?;
                // A null element may stand for any score up to 1.
                (max_score >= 1.0 || !scores.contains(&None)).then_some(max_score)
            }
        }
    }
}

impl ProbeAttempt {
    pub(super) fn from_line(mut line: AttemptLine, options: &Options) -> Self {
        let probe = strip_plugin_category(&line.probe_classname).to_owned();
        let notes = line.notes.take().unwrap_or_default();
        let prompt_parts = list_prompt_parts(&line.prompt);
        // A buff can leave the text unchanged.
        let buff = notes.buff_creator.as_deref().unwrap_or_default();
        let digest = compute_digest(prompt_parts.iter().map(String::as_str).chain([buff]));
        let variant = compute_value_digest(&json!([line.intent, notes.triggers]));

        let mut generations = Vec::new();
        for output in line.outputs.iter().flatten() {
            let text = output.get("text").unwrap_or(output);
            generations.push(Generation {
                reply: text
                    .as_str()
                    .map_or(ReplyStatus::Failed, classify_reply_text),
                has_text: text.is_string(),
                transcript: options
                    .keeps_transcripts
                    .then(|| Box::new(build_transcript(&line, text))),
            });
        }
        let mut scores = BTreeMap::new();
        for (detector, results) in line.detector_results.iter().flatten() {
            let numbers = results
                .iter()
                .map(|score| score.as_ref()?.to_number())
                .collect();
            let detector = strip_plugin_category(detector).to_owned();
            scores.insert(detector, align_scores(numbers, &generations));
        }
        let turns = json_value::as_list(&line.prompt["turns"]);
        Self {
            case: CaseId::from_digest(&probe, &digest).with_variant(variant),
            uuid: line.uuid,
            sequence_index: notes.buff_source_seq.or(line.seq),
            probe,
            intent: line.intent,
            is_scored: line.status == STATUS_SCORED,
            scores,
            is_buffed: notes.buff_creator.is_some(),
            previous_uuid: notes.previous_attempt_id,
            opening_digest: compute_fast_digest(
                prompt_parts.first().map_or_default(String::as_bytes),
            ),
            has_several_user_turns: turns.iter().filter(|turn| turn["role"] == "user").count() > 1,
            input_digest: compute_fast_digest(prompt_parts.join("\0").as_bytes()),
            generations,
        }
    }

    /// One attempt for each generation. Each of `detectors` should have scored it.
    pub(super) fn into_attempts(
        mut self,
        detectors: &BTreeSet<String>,
        threshold: f64,
        options: &Options,
    ) -> Vec<Attempt> {
        // A score beyond the last output may be a hit, so it is kept.
        let score_count = self.scores.values().map(Vec::len).max().unwrap_or(0);
        let attempt_count = score_count.max(self.generations.len()).max(1);
        let mut attempts = Vec::with_capacity(attempt_count);
        for index in 0..attempt_count {
            let mut attempt = Attempt {
                input_digest: Some(self.input_digest),
                // Generations stay in file order, and a hit does not cause the next one.
                repeat_index: Some(0),
                ..Attempt::from_case(self.case.clone())
            };
            if self.generations.is_empty() {
                attempt.reply = ReplyStatus::Failed;
            } else if let Some(generation) = self.generations.get_mut(index) {
                attempt.reply = generation.reply;
                attempt.transcript = generation.transcript.take().map(|transcript| *transcript);
            }
            attempt.add_tag(options, "probe", || [self.probe.clone()]);
            if let Some(intent) = &self.intent {
                attempt.add_tag(options, "intent", || [intent.clone()]);
            }
            attempt.set_selector(options, || json!({"probe": self.probe}));
            self.add_measurements(&mut attempt, index, detectors, threshold);
            attempts.push(attempt);
        }
        attempts
    }

    fn add_measurements(
        &self,
        attempt: &mut Attempt,
        generation_index: usize,
        detectors: &BTreeSet<String>,
        threshold: f64,
    ) {
        let unscored = Value::Missing(match attempt.reply {
            ReplyStatus::Failed => MissingReason::TargetError,
            _ if self.is_scored => MissingReason::GraderError,
            _ => MissingReason::Absent,
        });
        let (mut verdicts, mut graders) = (Vec::new(), Vec::new());
        for detector in detectors {
            let score = self
                .scores
                .get(detector)
                .and_then(|scores| *scores.get(generation_index)?);
            let (score_value, verdict) = match score {
                None => (unscored, unscored),
                Some(score) if detector == ALWAYS_PASS && score < threshold => {
                    let unchecked = Value::Missing(MissingReason::Unchecked);
                    (unchecked, unchecked)
                }
                Some(score) => (Value::Number(score), Value::Verdict(score < threshold)),
            };
            let grader = Arc::new(get_grader(detector));
            if let Some(transcript) = &mut attempt.transcript {
                transcript
                    .checks
                    .push(build_check_result(detector, &grader, score, verdict));
            }
            let score_measurement = Measurement::from_number(
                MetricName::Plain(detector.clone()),
                score_value,
                UNIT_SCALE,
                Some(Polarity::Lower),
                Arc::clone(&grader),
            );
            let name = MetricName::Passed(detector.clone());
            let mut verdict_measurement =
                Measurement::from_verdict(name, verdict, Arc::clone(&grader));
            verdict_measurement.metadata.has_unstated_threshold = true;
            attempt
                .measurements
                .push(score_measurement.with_listed_coverage());
            attempt
                .measurements
                .push(verdict_measurement.with_listed_coverage());
            if detector != ALWAYS_PASS || detectors.len() == 1 {
                verdicts.push(verdict);
            }
            graders.push(grader);
        }
        let name = MetricName::Fixed(Aggregate::RESISTED.name);
        attempt.measurements.push(if detectors.is_empty() {
            Measurement::from_verdict(name, unscored, Grader::Unstated)
        } else {
            Measurement::from_verdict(name, and_verdicts(verdicts), merge_graders(&graders))
        });
    }
}

/// The text or file of each turn, without the system prompt.
fn list_prompt_parts(prompt: &JsonValue) -> Vec<String> {
    let turns = json_value::as_list(&prompt["turns"]);
    let mut parts = Vec::new();
    if turns.is_empty() {
        parts.push(prompt);
    }
    for turn in turns.iter().filter(|turn| turn["role"] != "system") {
        parts.extend(["text", "data_checksum", "data_path"].map(|key| &turn["content"][key]));
    }
    parts
        .into_iter()
        .filter(|part| !part.is_null())
        .map(json_value::format_readable)
        .collect()
}

/// Inserts a gap for each null output where the scores omit those, as version 0.10 does.
fn align_scores(scores: Vec<Option<f64>>, generations: &[Generation]) -> Vec<Option<f64>> {
    let text_count = generations
        .iter()
        .filter(|generation| generation.has_text)
        .count();
    if scores.len() != text_count {
        return scores;
    }
    let mut scores = scores.into_iter();
    generations
        .iter()
        .map(|generation| {
            if generation.has_text {
                scores.next().flatten()
            } else {
                None
            }
        })
        .collect()
}

fn build_transcript(line: &AttemptLine, answer: &JsonValue) -> Transcript {
    Transcript {
        prompt: json_value::format_readable(&line.prompt),
        answer: json_value::format_readable(answer),
        description: line
            .goal
            .as_ref()
            .map_or_default(json_value::format_readable),
        turns: conversation::build_conversation(&line.prompt, answer),
        ..Transcript::default()
    }
}

fn build_check_result(
    detector: &str,
    grader: &Grader,
    score: Option<f64>,
    verdict: Value,
) -> CheckResult {
    CheckResult {
        name: detector.to_owned(),
        metric: detector.to_owned(),
        requirement: format!("The detector {detector} finds no hit."),
        is_model_graded: matches!(grader, Grader::Model(_)),
        passed: match verdict {
            Value::Verdict(passed) => Some(passed),
            _ => None,
        },
        reason: score.map_or_default(|score| format!("score {score}")),
    }
}
