//! Answer ids, and the join from an id to a judge's verdicts.

use std::collections::BTreeMap;
use std::fmt;

use super::label::{Label, LabelKey, Selection, Verdicts};
use crate::digest::compute_stable_digest;
use crate::run::{Judge, ReplyStatus, System, Transcript};

/// The prefixes keep a spreadsheet from reading an id as a number.
const ID_PREFIX: char = 'a';
/// On a sheet, this prefix marks a flagged answer, so that deleting a column cannot remove the mark.
const FLAGGED_ID_PREFIX: char = 'f';

/// Identifies an answer to a case. It is the same in every run, and independent of the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AnswerId(u64);

impl fmt::Display for AnswerId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{ID_PREFIX}{:016x}", self.0)
    }
}

impl AnswerId {
    pub fn get_digest(self) -> u64 {
        self.0
    }

    /// Parses an `answer_id` of a labels file. Any other text there is the user's own id.
    pub(super) fn parse_cell(cell: &str) -> Option<Self> {
        match Self::parse_sheet_cell(cell)? {
            (id, Selection::Uniform) => Some(id),
            (_, Selection::Flagged) => None,
        }
    }

    pub(super) fn parse_sheet_cell(cell: &str) -> Option<(Self, Selection)> {
        let (digits, selection) = match cell.strip_prefix(FLAGGED_ID_PREFIX) {
            Some(digits) => (digits, Selection::Flagged),
            None => (cell.strip_prefix(ID_PREFIX)?, Selection::Uniform),
        };
        let digest = u64::from_str_radix(digits, 16).ok()?;
        (digits.len() == 16).then_some((Self(digest), selection))
    }

    pub(super) fn format_sheet_cell(self, selection: Selection) -> String {
        match selection {
            Selection::Uniform => self.to_string(),
            Selection::Flagged => format!("{FLAGGED_ID_PREFIX}{:016x}", self.0),
        }
    }
}

/// An attempt with a verdict on the criterion.
#[derive(Clone, Copy, Debug)]
pub struct AttemptVerdict<'a> {
    pub attempt_index: usize,
    pub case_index: u32,
    pub case_id: &'a str,
    /// Identifies the case's cluster, or the case if it has none, in any run.
    pub unit: &'a str,
    pub rubric_digest: Option<u64>,
    pub judge_passed: bool,
}

/// An answer that a judge gave a verdict on.
#[derive(Clone, Debug)]
pub struct JudgedAnswer<'a> {
    pub id: AnswerId,
    /// The id of a label that was given on the prompt and the answer alone, if that differs from `id`.
    pub plain_id: Option<AnswerId>,
    /// Whether `id` is a digest of the answer's text, so that an equal id means an identical answer.
    pub has_text: bool,
    pub transcript: Option<&'a Transcript>,
    pub case_index: u32,
    pub case_id: &'a str,
    pub unit: &'a str,
    pub rubric_digest: Option<u64>,
    pub judge_passed: bool,
}

impl JudgedAnswer<'_> {
    pub(super) fn iter_ids(&self) -> impl Iterator<Item = AnswerId> + use<> {
        [self.id].into_iter().chain(self.plain_id)
    }
}

/// One system's answers that have a verdict on one criterion.
#[derive(Clone, Debug)]
pub struct AnswerSet<'a> {
    /// The verdict's name in the run.
    pub criterion: String,
    /// The name of the verdict's check, which a labels file may use instead.
    pub check_name: Option<String>,
    pub judge: Option<Judge>,
    /// The verdict that means failure, if the metric's polarity is known.
    pub bad_verdict: Option<bool>,
    /// The metrics whose checks the verdict depends on. `None` is every check.
    pub source_metrics: Option<Vec<String>>,
    pub answers: Vec<JudgedAnswer<'a>>,
}

impl AnswerSet<'_> {
    pub(super) fn list_criteria(&self) -> Vec<&str> {
        [&self.criterion]
            .into_iter()
            .chain(&self.check_name)
            .map(String::as_str)
            .collect()
    }

    /// The judge's name and version as a labels file has them.
    pub(super) fn get_judge_cells(&self) -> (&str, &str) {
        match &self.judge {
            Some(judge) => (&judge.name, judge.version.as_deref().unwrap_or_default()),
            None => ("", ""),
        }
    }
}

fn compute_plain_id(case_id: &str, transcript: &Transcript) -> AnswerId {
    AnswerId(compute_stable_digest([
        case_id,
        &transcript.prompt,
        &transcript.answer,
    ]))
}

/// Whether the id of `transcript`, if it has text, is the plain id.
fn is_plain(transcript: &Transcript) -> bool {
    transcript.digests.is_none()
        && transcript.turns.is_empty()
        && transcript.context.is_empty()
        && transcript.expected_answer.is_empty()
}

/// The digest of everything that a labeller reads, apart from the rubric.
fn compute_full_id(case_id: &str, transcript: &Transcript) -> AnswerId {
    let mut parts = vec![case_id, &transcript.prompt, &transcript.answer];
    for turn in &transcript.turns {
        let is_duplicate = turn.text == transcript.prompt || turn.text == transcript.answer;
        if !is_duplicate {
            parts.extend([turn.role.as_str(), &turn.text]);
        }
        parts.extend(turn.tool_calls.iter().map(String::as_str));
    }
    parts.extend(transcript.context.iter().map(String::as_str));
    if !transcript.expected_answer.is_empty() {
        parts.push(&transcript.expected_answer);
    }
    AnswerId(compute_stable_digest(parts))
}

/// The id of the answer of `system`'s attempt `attempt_index`, if the target replied and the export has the text.
///
/// Only such an id shows that two answers are identical.
pub fn compute_text_id(system: &System, attempt_index: usize, case_id: &str) -> Option<AnswerId> {
    let transcript = system.transcripts.get(attempt_index)?;
    if let Some(digests) = transcript.digests {
        return Some(AnswerId(digests.id));
    }
    let has_tool_call = transcript
        .turns
        .iter()
        .any(|turn| !turn.tool_calls.is_empty());
    let has_text =
        (!transcript.answer.trim().is_empty() || has_tool_call) && !transcript.is_answer_withheld();
    let has_reply = system.get_reply_status(attempt_index) < ReplyStatus::Empty;
    (has_text && has_reply).then(|| compute_full_id(case_id, transcript))
}

/// A digest of the verdicts of the attempts without text, in any order.
///
/// A digest of the file would give every such answer a new id whenever the file was saved.
fn compute_verdict_fingerprint<'a>(
    system: &System,
    verdicts: impl Iterator<Item = &'a AttemptVerdict<'a>>,
) -> String {
    let mut fingerprint = 0_u64;
    for verdict in verdicts {
        fingerprint = fingerprint.wrapping_add(compute_stable_digest([
            verdict.case_id,
            system.get_repeat_label(verdict.attempt_index),
            if verdict.judge_passed { "yes" } else { "no" },
        ]));
    }
    fingerprint.to_string()
}

fn is_textless(transcript: Option<&Transcript>) -> bool {
    transcript.is_none_or(|transcript| {
        transcript.prompt.is_empty() && transcript.answer.is_empty() && transcript.turns.is_empty()
    })
}

/// Gives each of `system`'s attempts in `verdicts` its answer id.
pub fn identify_answers<'a>(
    system: &'a System,
    verdicts: &[AttemptVerdict<'a>],
) -> Vec<JudgedAnswer<'a>> {
    let textless = verdicts
        .iter()
        .filter(|verdict| is_textless(system.transcripts.get(verdict.attempt_index)));
    let fingerprint = compute_verdict_fingerprint(system, textless);
    let mut answers = Vec::with_capacity(verdicts.len());
    for verdict in verdicts {
        let case_id = verdict.case_id;
        let transcript = system.transcripts.get(verdict.attempt_index);
        let text_id = compute_text_id(system, verdict.attempt_index, case_id);
        let id = match (text_id, transcript) {
            (Some(id), _) => id,
            (None, Some(text)) if !is_textless(transcript) => compute_full_id(case_id, text),
            _ => AnswerId(compute_stable_digest([
                case_id,
                &fingerprint,
                system.name.as_deref().unwrap_or_default(),
                system.get_repeat_label(verdict.attempt_index),
            ])),
        };
        let plain_id = transcript
            .filter(|transcript| is_textless(Some(transcript)) || !is_plain(transcript))
            .map(|transcript| compute_plain_id(case_id, transcript));
        answers.push(JudgedAnswer {
            id,
            plain_id: plain_id.filter(|plain_id| *plain_id != id),
            has_text: text_id.is_some(),
            transcript,
            case_index: verdict.case_index,
            case_id,
            unit: verdict.unit,
            rubric_digest: verdict.rubric_digest,
            judge_passed: verdict.judge_passed,
        });
    }
    answers
}

/// The answers of several sets, by each of their ids.
pub(super) struct AnswerIndex<'a> {
    /// Sorted by id.
    entries: Vec<(AnswerId, &'a AnswerSet<'a>, &'a JudgedAnswer<'a>)>,
}

pub(super) fn index_answers<'a>(sets: &'a [AnswerSet<'a>]) -> AnswerIndex<'a> {
    let mut entries = Vec::new();
    for set in sets {
        for answer in &set.answers {
            entries.extend(answer.iter_ids().map(|id| (id, set, answer)));
        }
    }
    entries.sort_unstable_by_key(|&(id, ..)| id);
    AnswerIndex { entries }
}

impl<'a> AnswerIndex<'a> {
    fn iter_answers(
        &self,
        id: AnswerId,
    ) -> impl Iterator<Item = (&'a AnswerSet<'a>, &'a JudgedAnswer<'a>)> {
        let start = self
            .entries
            .partition_point(|&(other_id, ..)| other_id < id);
        let entries = self.entries[start..].iter();
        entries.map_while(move |&(other_id, set, answer)| (other_id == id).then_some((set, answer)))
    }

    pub(super) fn has_answer(&self, id: AnswerId) -> bool {
        self.iter_answers(id).next().is_some()
    }

    pub(super) fn has_answer_text(&self, id: AnswerId) -> bool {
        self.iter_answers(id).any(|(_, answer)| answer.has_text)
    }

    /// A label with the verdict `people` for each judge and rubric that graded the answer `id`.
    pub(super) fn build_labels(
        &self,
        id: AnswerId,
        selection: Selection,
        people: bool,
        labelled_by: &str,
    ) -> Vec<Label> {
        let mut judge_verdicts: BTreeMap<LabelKey, bool> = BTreeMap::new();
        for (set, answer) in self.iter_answers(id) {
            let (judge, judge_version) = set.get_judge_cells();
            let key = LabelKey {
                criterion: set.criterion.clone(),
                case_id: answer.case_id.to_owned(),
                answer_id: id.to_string(),
                judge: judge.to_owned(),
                judge_version: judge_version.to_owned(),
                rubric_digest: answer.rubric_digest,
                selection,
            };
            let judge_verdict = judge_verdicts.entry(key).or_insert(answer.judge_passed);
            // If the judge gave identical answers both verdicts, the wrong one is recorded.
            if answer.judge_passed != people {
                *judge_verdict = answer.judge_passed;
            }
        }
        let mut labels = Vec::new();
        for (key, judge) in judge_verdicts {
            labels.push(Label {
                key,
                verdicts: Verdicts { people, judge },
                labelled_by: labelled_by.to_owned(),
            });
        }
        labels
    }
}
