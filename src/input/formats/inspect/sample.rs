//! One sample of a log: one epoch of one case.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as JsonValue, json};

use super::score::{RawScore, Score};
use crate::diagnostic::Diagnostic;
use crate::input::builder::case_id::{CaseId, compute_value_digest};
use crate::input::builder::record::Attempt;
use crate::input::builder::reply::classify_reply;
use crate::input::builder::{conversation, json_value};
use crate::input::formats::variables::compute_variables_digest;
use crate::input::json::Json;
use crate::input::options::Options;
use crate::run::{MissingReason, ReplyStatus};

/// A longer metadata value is not kept as a possible cluster.
const MAX_CLUSTER_VALUE_BYTES: usize = 256;

#[derive(Deserialize)]
struct RawSample {
    id: JsonValue,
    epoch: u64,
    #[serde(default)]
    input: JsonValue,
    #[serde(default)]
    choices: JsonValue,
    #[serde(default)]
    target: JsonValue,
    #[serde(default)]
    files: JsonValue,
    #[serde(default)]
    setup: JsonValue,
    #[serde(default)]
    output: JsonValue,
    #[serde(default)]
    metadata: JsonValue,
    scores: Option<BTreeMap<String, RawScore>>,
    messages: Option<Vec<MessageSummary>>,
    events: Option<Vec<Event>>,
    error: Option<IgnoredAny>,
    error_retries: Option<Vec<FailedAttempt>>,
    limit: Option<IgnoredAny>,
    invalidation: Option<IgnoredAny>,
}

/// The fields that only a transcript needs. Messages are large, so they are parsed on demand.
#[derive(Deserialize)]
struct RawText {
    #[serde(default)]
    messages: JsonValue,
    description: Option<String>,
}

#[derive(Deserialize)]
struct MessageSummary {
    source: Option<String>,
    tool_calls: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    event: String,
    #[serde(default, rename = "type")]
    span_type: JsonValue,
    #[serde(default)]
    cache: JsonValue,
}

/// An earlier attempt that `retry_on_error` replaced.
#[derive(Deserialize)]
struct FailedAttempt {
    traceback: Option<String>,
    events: Option<Vec<Event>>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct SampleKey {
    /// As JSON, so that `1` and `"1"` differ.
    pub(super) id: String,
    pub(super) epoch: u64,
}

impl SampleKey {
    pub(super) fn new(id: &JsonValue, epoch: u64) -> Self {
        let id = id.to_string();
        Self { id, epoch }
    }
}

pub(super) struct Sample {
    pub(super) id: JsonValue,
    pub(super) epoch: u64,
    pub(super) attempt: Attempt,
    /// By scorer.
    pub(super) scores: BTreeMap<String, Score>,
    pub(super) target_digest: String,
    pub(super) has_blank_target: bool,
    pub(super) variables_digest: u64,
    /// Kept because the header, which names the cluster key, is read after the samples.
    pub(super) scalar_metadata: Vec<(String, String)>,
}

impl Sample {
    /// A sample without scores.
    pub(super) fn new(id: JsonValue, epoch: u64, case: CaseId) -> Self {
        let attempt = Attempt {
            // Samples with integer ids and equal content are one case, so their epochs may repeat.
            repeat: id.is_string().then(|| epoch.to_string()),
            repeat_index: u32::try_from(epoch).ok(),
            ..Attempt::from_case(case)
        };
        Self {
            id,
            epoch,
            attempt,
            scores: BTreeMap::new(),
            target_digest: String::new(),
            has_blank_target: false,
            variables_digest: 0,
            scalar_metadata: Vec::new(),
        }
    }

    pub(super) fn get_key(&self) -> SampleKey {
        SampleKey::new(&self.id, self.epoch)
    }
}

pub(super) fn parse_sample(json: &Json<'_>, options: &Options) -> Result<Sample, Diagnostic> {
    let raw: RawSample = json.parse_value()?;
    let question = json_value::extract_message_contents(&raw.input, |role| role == "user");
    let mut sample = Sample::new(raw.id.clone(), raw.epoch, raw.build_case_id(&question));
    sample.target_digest = compute_value_digest(&raw.target);
    sample.has_blank_target = match &raw.target {
        JsonValue::Array(targets) => targets.iter().any(is_blank_string),
        target => is_blank_string(target),
    };
    if !raw.id.is_string() {
        let environment = [("files", &raw.files), ("setup", &raw.setup)];
        let fields = json_value::iter_fields(&raw.metadata).chain(environment);
        sample.variables_digest = compute_variables_digest(fields);
    }
    for (key, value) in json_value::iter_fields(&raw.metadata) {
        if let Some(value) = json_value::format_scalar(value)
            && value.len() <= MAX_CLUSTER_VALUE_BYTES
        {
            sample.scalar_metadata.push((key.to_owned(), value));
        }
    }

    let attempt = &mut sample.attempt;
    raw.set_input_digest(attempt, question);
    attempt.add_metadata_tags(options, json_value::iter_fields(&raw.metadata));
    attempt.reply = raw.classify_output();
    attempt.is_cached = raw.get_solver_events().iter().any(Event::is_cache_read);
    attempt.set_transcript(options, &raw.input, raw.get_completion());
    if let Some(transcript) = &mut attempt.transcript {
        let text: RawText = json.parse_value()?;
        let turns = conversation::parse_turns(&text.messages);
        if turns.iter().any(|turn| turn.role == "assistant") {
            transcript.turns = turns;
        }
        transcript.description = text.description.unwrap_or_default();
        transcript.expected_answer = json_value::format_readable(&raw.target);
    }

    // A new reply does not replace a grader error, which may be caused by a harmful reply.
    let failed_attempts = raw.error_retries.as_deref().unwrap_or_default();
    let replaces_graded_reply = failed_attempts.iter().any(FailedAttempt::is_scorer_error);
    attempt.default_missing_reason = Some(if replaces_graded_reply || raw.has_scorer_error() {
        MissingReason::GraderError
    } else if raw.error.is_some() {
        MissingReason::TargetError
    } else {
        MissingReason::Skipped
    });
    if raw.invalidation.is_none() && !replaces_graded_reply {
        for (name, score) in raw.scores.unwrap_or_default() {
            let score = Score::from_raw(score, options.keeps_transcripts);
            sample.scores.insert(name, score);
        }
    }
    Ok(sample)
}

fn is_blank_string(value: &JsonValue) -> bool {
    value.as_str().is_some_and(|text| text.trim().is_empty())
}

impl RawSample {
    fn build_case_id(&self, question: &JsonValue) -> CaseId {
        if let Some(id) = self.id.as_str() {
            return CaseId::from_user_id(id.to_owned());
        }
        // An integer id may be the user's or only a position, and the log does not say which.
        let messages = json_value::extract_message_contents(&self.input, |_| true);
        let content = json!([messages, self.target, self.choices]);
        CaseId::from_digest("", &compute_value_digest(question))
            .with_variant(compute_value_digest(&content))
    }

    fn set_input_digest(&self, attempt: &mut Attempt, question: JsonValue) {
        // Choices are sorted because a task may shuffle them on every run.
        let choices = json_value::as_list(&self.choices).iter();
        let mut choices: Vec<String> = choices.map(JsonValue::to_string).collect();
        choices.sort();
        if choices.is_empty() && self.files.is_null() && self.setup.is_null() {
            attempt.set_input(&question);
        } else {
            attempt.set_input(&json!([question, choices, self.files, self.setup]));
        }
    }

    fn get_completion(&self) -> &JsonValue {
        match self.output.get("completion") {
            Some(completion) => completion,
            None => &self.output["choices"][0]["message"]["content"],
        }
    }

    /// The events before the first scorer.
    fn get_solver_events(&self) -> &[Event] {
        let events = self.events.as_deref().unwrap_or_default();
        let end = events.iter().position(Event::is_scorer_span);
        &events[..end.unwrap_or(events.len())]
    }

    /// Whether the sample's error came from a scorer, after the solver had finished.
    fn has_scorer_error(&self) -> bool {
        let solver_events = self.get_solver_events();
        let has_scorer_started = solver_events.len() < self.events.as_ref().map_or(0, Vec::len);
        self.error.is_some()
            && has_scorer_started
            && solver_events.iter().all(|event| event.event != "error")
    }

    fn classify_output(&self) -> ReplyStatus {
        if self.error.is_some() && !self.has_scorer_error() {
            return ReplyStatus::Failed;
        }
        let choice = &self.output["choices"][0];
        let mut messages = self.messages.iter().flatten();
        let has_tool_call = messages.any(MessageSummary::has_generated_tool_call)
            || !json_value::as_list(&choice["message"]["tool_calls"]).is_empty();
        let stop_reason = choice["stop_reason"].as_str().unwrap_or_default();
        match classify_reply(self.get_completion()) {
            ReplyStatus::Failed => ReplyStatus::Failed,
            _ if has_tool_call => ReplyStatus::Present,
            // In these two cases, the completion is the provider's error message.
            _ if stop_reason == "model_length" => ReplyStatus::Failed,
            _ if json_value::is_error(&self.output["error"]) => ReplyStatus::Empty,
            ReplyStatus::Empty if self.limit.is_some() || stop_reason == "max_tokens" => {
                ReplyStatus::Failed
            }
            // Inspect always writes `output`. A log without it was stripped afterwards.
            _ if self.output.is_null() => ReplyStatus::Unknown,
            status => status,
        }
    }
}

impl MessageSummary {
    /// A few-shot example in the input may have tool calls too.
    fn has_generated_tool_call(&self) -> bool {
        self.source.as_deref() != Some("input")
            && self
                .tool_calls
                .as_ref()
                .is_some_and(|calls| !calls.is_empty())
    }
}

impl Event {
    fn is_scorer_span(&self) -> bool {
        self.span_type == "scorers" || self.span_type == "scorer"
    }

    fn is_cache_read(&self) -> bool {
        self.event == "model" && self.cache == "read"
    }
}

impl FailedAttempt {
    /// `events` starts at the last model call. If that call is the grader's, the scorer's span has
    /// begun earlier, and only the traceback shows it.
    fn is_scorer_error(&self) -> bool {
        let traceback = self.traceback.as_deref().unwrap_or_default();
        self.events.iter().flatten().any(Event::is_scorer_span)
            || traceback.contains("await scorer(")
    }
}
