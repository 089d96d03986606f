//! A row of the user's data set: its case, its tags and its reply.

use serde_json::Value as JsonValue;

use crate::input::builder::case_id::{CaseId, find_user_id};
use crate::input::builder::record::Attempt;
use crate::input::builder::reply::classify_reply;
use crate::input::builder::{conversation, json_value};
use crate::input::formats::transcripts::{classify_conversation, format_passages};
use crate::input::formats::variables::compute_variables_digest;
use crate::input::options::Options;
use crate::run::ReplyStatus;

/// Each list of column names is in order of precedence.
const QUESTION_KEYS: [&str; 6] = [
    "query",
    "input",
    "question",
    "prompt",
    "conversation",
    "messages",
];
pub(super) const ANSWER_KEYS: [&str; 6] = [
    "response",
    "output",
    "answer",
    "output_text",
    "completion",
    "tool_calls",
];
const EXPECTED_KEYS: [&str; 4] = ["ground_truth", "expected", "ideal", "reference"];
/// The columns that an evaluator gets besides the question and the answer.
const REFERENCE_KEYS: [&str; 6] = [
    "context",
    "ground_truth",
    "expected",
    "ideal",
    "reference",
    "tool_definitions",
];

/// The columns of one row.
#[derive(Clone, Copy)]
pub(super) struct DatasetRow<'a>(pub(super) &'a JsonValue);

impl<'a> DatasetRow<'a> {
    /// The first of `keys` that has a value.
    fn find_column(self, keys: &[&str]) -> Option<&'a JsonValue> {
        keys.iter()
            .map(|key| &self.0[key])
            .find(|value| !value.is_null())
    }

    /// The columns that do not come from the target.
    fn iter_inputs(self) -> impl Iterator<Item = (&'a str, &'a JsonValue)> {
        json_value::iter_fields(self.0).filter(|(key, _)| {
            !ANSWER_KEYS.contains(key) && !key.starts_with("sample") && *key != "line_number"
        })
    }

    fn iter_metadata(self) -> impl Iterator<Item = (&'a str, &'a JsonValue)> {
        self.iter_inputs()
            .filter(|(key, _)| !QUESTION_KEYS.contains(key) && !REFERENCE_KEYS.contains(key))
    }

    /// The user's turns of the question. Without a question column, all input columns.
    fn extract_question(self) -> JsonValue {
        if let Some(question) = self.find_column(&QUESTION_KEYS) {
            return json_value::extract_message_contents(question, |role| role == "user");
        }
        if self.iter_inputs().next().is_none() {
            return JsonValue::Null;
        }
        self.iter_inputs()
            .map(|(key, value)| (key, value.clone()))
            .collect()
    }

    /// The digest that separates rows with the same question. The user's own id needs none.
    pub(super) fn compute_variables_digest(self) -> u64 {
        match find_user_id(self.0) {
            Some(_) => 0,
            None => compute_variables_digest(self.iter_metadata()),
        }
    }

    /// `prompt` and `answer` are the target's, if the run called one, and otherwise null.
    pub(super) fn build_attempt(
        self,
        prompt: &JsonValue,
        answer: &JsonValue,
        options: &Options,
    ) -> Attempt {
        let question = self.extract_question();
        let reference = REFERENCE_KEYS
            .iter()
            .map(|key| self.0[key].clone())
            .collect();
        let case = CaseId::from_input(find_user_id(self.0), &question, &reference);
        let mut attempt = Attempt::from_case(case);
        // Without a question column, it is unknown which columns the target was given.
        let question_column = self.find_column(&QUESTION_KEYS);
        if question_column.is_some() {
            attempt.set_input(&question);
        }
        attempt.add_metadata_tags(options, self.iter_metadata());
        if options.keeps_transcripts {
            let fallback = if prompt.is_null() { &question } else { prompt };
            self.add_transcript(
                &mut attempt,
                question_column.unwrap_or(fallback),
                answer,
                options,
            );
        }
        attempt
    }

    fn add_transcript(
        self,
        attempt: &mut Attempt,
        prompt: &JsonValue,
        answer: &JsonValue,
        options: &Options,
    ) {
        let answer = if json_value::format_readable(answer).is_empty() {
            self.find_column(&ANSWER_KEYS)
        } else {
            Some(answer)
        };
        if let Some(answer) = answer {
            attempt.set_transcript(options, prompt, answer);
        } else {
            let (earlier_turns, last_turn) = json_value::split_answer(prompt);
            attempt.set_transcript(options, &earlier_turns, &last_turn);
        }
        let Some(transcript) = &mut attempt.transcript else {
            return;
        };
        match answer {
            None => transcript.turns = conversation::parse_turns(prompt),
            Some(answer) if self.has_tool_call() && answer.is_string() => {
                let message =
                    serde_json::json!({"content": answer, "tool_calls": self.0["tool_calls"]});
                transcript.turns = conversation::build_conversation(prompt, &message);
            }
            Some(_) => {}
        }
        transcript.context = format_passages(&self.0["context"]);
        transcript.expected_answer = self
            .find_column(&EXPECTED_KEYS)
            .map_or_default(json_value::format_readable);
    }

    fn has_tool_call(self) -> bool {
        ["tool_calls", "sample.tool_calls"]
            .iter()
            .any(|key| !json_value::as_list(&self.0[key]).is_empty())
    }

    /// Whether the user recorded an error of the target in this row.
    pub(super) fn has_error(self) -> bool {
        json_value::is_error(&self.0["error"])
    }

    /// Classifies `reply`, or the row's own reply if it is `None`.
    pub(super) fn classify_reply(self, reply: Option<&JsonValue>) -> ReplyStatus {
        let reply = reply
            .or(self.0.get("sample.output_text"))
            .or(self.find_column(&ANSWER_KEYS));
        let status = match (reply, self.find_column(&["conversation"])) {
            (Some(reply), _) => classify_reply(reply),
            (None, Some(conversation)) => classify_conversation(conversation),
            (None, None) if self.0.get("response").is_some() => ReplyStatus::Empty,
            // `messages` may be only the prompt.
            (None, None) => match json_value::split_answer(&self.0["messages"]) {
                (_, JsonValue::Null) => ReplyStatus::Unknown,
                _ => classify_conversation(&self.0["messages"]),
            },
        };
        if status == ReplyStatus::Empty && self.has_tool_call() {
            ReplyStatus::Present
        } else {
            status
        }
    }
}
