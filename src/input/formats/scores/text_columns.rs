//! The columns that hold what a case asked and what the system answered.

use std::borrow::Cow;

use serde_json::Value as JsonValue;

use crate::digest::compute_fast_digest;
use crate::input::builder::conversation::build_conversation;
use crate::input::csv::{Header, Row, parse_list, unescape_from_spreadsheet};
use crate::input::formats::scores::columns::{ANSWER_NAMES, PROMPT_NAMES};
use crate::input::formats::scores::dialect::Dialect;
use crate::input::json::parse_literal;
use crate::run::{Transcript, Turn};

/// Names of what a case asks. Beside one of these, `prompt` is the system's own template.
const QUESTION_NAMES: [&str; 10] = [
    "question",
    "user_input",
    "input",
    "query",
    "inputs",
    "request",
    "instruction",
    "user_query",
    "user_message",
    "attributes.input.value",
];
const RENDERED_PROMPT_NAMES: [&str; 2] = ["user_prompt", "prompt"];
/// Names of text that a case supplies with its question, and that the system does not retrieve.
const ATTACHMENT_NAMES: [&str; 3] = ["document", "passage", "article"];
/// `answer` is last, because beside one of the others it is the expected answer.
const REPLY_NAMES: [&str; 18] = [
    "response",
    "output",
    "outputs",
    "actual_output",
    "actual_answer",
    "model_output",
    "model_response",
    "model_answer",
    "generated_answer",
    "llm_response",
    "agent_response",
    "agent_answer",
    "bot_response",
    "prediction",
    "completion",
    "reply",
    "attributes.output.value",
    "answer",
];
const EXPECTED_NAMES: [&str; 11] = [
    "reference",
    "expected",
    "expected_output",
    "expected_answer",
    "expected_response/value",
    "reference_answer",
    "ground_truth",
    "ground_truths",
    "target",
    "targets",
    "reference.answer",
];
const CONTEXT_NAMES: [&str; 5] = [
    "retrieved_contexts",
    "contexts",
    "context",
    "retrieval_context",
    "reference_contexts",
];
const REASON_NAMES: [&str; 5] = ["reason", "explanation", "rationale", "reasoning", "comment"];

#[derive(Default)]
pub(super) struct TextColumns {
    /// Everything that the case gives the system.
    pub(super) inputs: Vec<usize>,
    /// The parts of the system's reply.
    pub(super) replies: Vec<usize>,
    pub(super) expected: Option<usize>,
    pub(super) contexts: Vec<usize>,
    pub(super) description: Option<usize>,
    /// The explanation of the grader, in a table with a row per metric.
    pub(super) reason: Option<usize>,
    /// A pair from `PROMPT_NAMES` and `ANSWER_NAMES`. Stored labels are keyed by their text.
    pub(super) primary_pair: Option<(usize, usize)>,
}

fn find_columns(header: &Header, names: &[&str]) -> Vec<usize> {
    names
        .iter()
        .filter_map(|name| header.find_column(name))
        .collect()
}

/// In order of name, so that the order of a file's columns does not affect a digest.
fn find_prefixed_columns(header: &Header, prefix: &str) -> Vec<usize> {
    let names = header.get_names();
    let mut columns =
        Vec::from_iter((0..names.len()).filter(|&column| names[column].starts_with(prefix)));
    columns.sort_by_key(|&column| &names[column]);
    columns
}

impl TextColumns {
    pub(super) fn from_header(header: &Header, dialect: Dialect) -> Self {
        let prompt = header.find_first_column(&PROMPT_NAMES);
        let primary_pair = prompt.zip(header.find_first_column(&ANSWER_NAMES));
        if dialect == Dialect::Converted {
            return Self {
                primary_pair,
                ..Self::default()
            };
        }
        let mut inputs = find_columns(header, &QUESTION_NAMES);
        inputs.extend(find_prefixed_columns(header, "inputs."));
        if inputs.is_empty() {
            inputs.extend(header.find_first_column(&RENDERED_PROMPT_NAMES));
        }
        if !inputs.is_empty() {
            inputs.extend(find_columns(header, &ATTACHMENT_NAMES));
        }
        let mut replies = Vec::from_iter(header.find_first_column(&REPLY_NAMES));
        if dialect == Dialect::LangsmithExperiment {
            replies = find_prefixed_columns(header, "outputs.");
        }
        if !replies.is_empty() {
            replies.extend(header.find_column("tool_calls"));
        }
        Self {
            inputs,
            replies,
            expected: header.find_first_column(&EXPECTED_NAMES),
            contexts: find_columns(header, &CONTEXT_NAMES),
            description: header.find_column("description"),
            reason: header.find_first_column(&REASON_NAMES),
            primary_pair,
        }
    }

    /// Whether `column` holds part of the case's definition.
    pub(super) fn is_case_text(&self, column: usize) -> bool {
        self.inputs.contains(&column)
            || self.contexts.contains(&column)
            || self.expected == Some(column)
    }

    #[inline]
    pub(super) fn has_transcripts(&self) -> bool {
        self.primary_pair.is_some() || !(self.inputs.is_empty() || self.replies.is_empty())
    }

    pub(super) fn is_in_primary_pair(&self, column: usize) -> bool {
        self.primary_pair
            .is_some_and(|(prompt, answer)| column == prompt || column == answer)
    }

    /// `None` if the row has no input.
    pub(super) fn compute_input_digest(&self, row: &Row<'_>) -> Option<u64> {
        let mut digest = None;
        for &column in &self.inputs {
            let text = unescape_from_spreadsheet(row.get_cell(column));
            if !text.is_empty() {
                let cell_digest = compute_fast_digest(canonicalize_text(text).as_bytes());
                digest =
                    Some(digest.map_or(0, |earlier: u64| earlier.rotate_left(1)) ^ cell_digest);
            }
        }
        digest
    }

    /// Whether the column `name` holds a prompt, an answer or a context. `expected` and `target` are
    /// as often a class, by which a policy may slice.
    pub(super) fn is_prose(&self, column: usize, name: &str) -> bool {
        let name_lists = [&RENDERED_PROMPT_NAMES[..], &REPLY_NAMES, &EXPECTED_NAMES];
        let has_role = self.is_case_text(column)
            || self.replies.contains(&column)
            || name_lists.iter().any(|names| names.contains(&name));
        has_role && !matches!(name, "expected" | "target")
    }

    /// Fills in the fields of `transcript` that no earlier row has.
    pub(super) fn fill_transcript(&self, row: &Row<'_>, transcript: &mut Transcript) {
        if transcript.prompt.is_empty() && transcript.answer.is_empty() {
            (transcript.prompt, transcript.answer) = match self.primary_pair {
                Some((prompt, answer)) => (join_cells(row, &[prompt]), join_cells(row, &[answer])),
                None => (
                    join_cells(row, &self.inputs),
                    join_cells(row, &self.replies),
                ),
            };
            // Beside `output`, the primary pair's `answer` is the expected answer and not the reply.
            let has_other_reply = self
                .primary_pair
                .is_some_and(|(_, answer)| !self.replies.is_empty() && self.replies != [answer]);
            if has_other_reply
                || transcript.prompt.starts_with('[')
                || transcript.answer.starts_with('[')
            {
                transcript.turns = self.build_turns(row, transcript, has_other_reply);
            }
        }
        if transcript.expected_answer.is_empty() {
            transcript.expected_answer = join_cells(row, self.expected.as_slice());
        }
        if transcript.description.is_empty() {
            transcript.description = join_cells(row, self.description.as_slice());
        }
        if transcript.context.is_empty()
            && let Some(&column) = self.contexts.first()
            && !row.get_cell(column).is_empty()
        {
            let cell = row.get_cell(column);
            transcript.context = parse_list(cell).unwrap_or_else(|| vec![cell.to_owned()]);
        }
    }

    fn build_turns(
        &self,
        row: &Row<'_>,
        transcript: &Transcript,
        has_other_reply: bool,
    ) -> Vec<Turn> {
        let reply = if has_other_reply {
            join_cells(row, &self.replies)
        } else {
            transcript.answer.clone()
        };
        let turns = build_conversation(&parse_text(&transcript.prompt), &parse_text(&reply));
        if turns.is_empty() && reply != transcript.answer {
            return vec![
                make_turn("user", transcript.prompt.clone()),
                make_turn("assistant", reply),
            ];
        }
        turns
    }
}

fn make_turn(role: &str, text: String) -> Turn {
    Turn {
        role: role.to_owned(),
        text,
        ..Turn::default()
    }
}

/// `text` in a form that is the same in CSV, JSON and a workbook: with LF for CRLF, and with a list
/// or dictionary as JSON with sorted keys.
pub(super) fn canonicalize_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['[', '{'])
        && let Some(mut value) = parse_literal(text)
    {
        value.sort_all_objects();
        return value.to_string().into();
    }
    if text.contains('\r') {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}

fn parse_text(text: &str) -> JsonValue {
    match parse_literal(text) {
        Some(list @ JsonValue::Array(_)) => list,
        _ => text.into(),
    }
}

fn join_cells(row: &Row<'_>, columns: &[usize]) -> String {
    let mut text = String::new();
    for &column in columns {
        let cell = unescape_from_spreadsheet(row.get_cell(column));
        if !text.is_empty() && !cell.is_empty() {
            text.push_str("\n\n");
        }
        text.push_str(cell);
    }
    text
}
