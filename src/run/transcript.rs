//! The text of attempts. It is read only for labelling, converting and `--details`.

use crate::digest::compute_stable_digest;

/// What tools write in place of text that they withhold from an export.
const WITHHELD_MARKERS: [&str; 2] = ["[output stripped]", "[REDACTED]"];

/// The text of one attempt. A field that the export lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transcript {
    /// The answer ids in stored labels files are digests of `prompt` and `answer`, so a reader
    /// must keep producing the same text for both.
    pub prompt: String,
    pub answer: String,
    /// The test's description.
    pub description: String,
    /// The whole conversation in order, with the final answer. Empty if `prompt` and `answer` say it all.
    pub turns: Vec<Turn>,
    /// Retrieved documents or other context that the grader was given.
    pub context: Vec<String>,
    pub expected_answer: String,
    pub checks: Vec<CheckResult>,
    /// The error that the tool recorded for a target that failed.
    pub error: String,
    /// Stands in for the text in a copy of the results that must not hold it.
    pub digests: Option<AnswerDigests>,
}

/// What labels and retries need to recognise an answer whose text was removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnswerDigests {
    /// The answer's id in a labels file.
    pub id: u64,
    /// The result of [`Transcript::compute_answer_digest`], if the answer is more than tool calls.
    pub text: Option<u64>,
}

impl Transcript {
    /// A digest of `answer`, unless that is empty or withheld.
    pub fn compute_answer_digest(&self) -> Option<u64> {
        match self.digests {
            Some(digests) => digests.text,
            None if self.answer.is_empty() || self.is_answer_withheld() => None,
            None => Some(compute_stable_digest([&self.answer])),
        }
    }

    /// Whether `answer` is the tool's placeholder, so that equal text does not mean equal answers.
    pub fn is_answer_withheld(&self) -> bool {
        WITHHELD_MARKERS.contains(&self.answer.as_str())
    }
}

/// One message of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Turn {
    /// Such as `system`, `user`, `assistant` or `tool`.
    pub role: String,
    pub text: String,
    /// Each call as `name(arguments)`.
    pub tool_calls: Vec<String>,
}

/// One assertion or grader of an attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckResult {
    pub name: String,
    /// The name in the run of the verdict that this check contributes to.
    pub metric: String,
    /// The rubric, or the assertion with its value.
    pub requirement: String,
    /// Whether a model applied `requirement`.
    pub is_model_graded: bool,
    pub passed: Option<bool>,
    /// The grader's explanation.
    pub reason: String,
}

/// One system's transcripts, indexed by attempt.
#[derive(Debug, Default)]
pub struct Transcripts(Vec<Option<Box<Transcript>>>);

impl Transcripts {
    pub fn get(&self, attempt: usize) -> Option<&Transcript> {
        self.0.get(attempt)?.as_deref()
    }

    /// The transcript of `attempt`. An empty one is added if it has none.
    pub fn get_or_insert(&mut self, attempt: u32) -> &mut Transcript {
        let attempt = attempt as usize;
        if self.0.len() <= attempt {
            self.0.resize(attempt + 1, None);
        }
        self.0[attempt].get_or_insert_default()
    }

    /// Each transcript with its attempt index.
    pub fn into_pairs(self) -> impl Iterator<Item = (usize, Transcript)> {
        self.0
            .into_iter()
            .enumerate()
            .filter_map(|(attempt, transcript)| Some((attempt, *transcript?)))
    }
}
