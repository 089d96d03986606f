//! The labels of one file, with the votes on each answer merged.

use std::collections::{BTreeMap, BTreeSet};

use super::answers::AnswerId;
use super::file::{LocatedLabel, parse_rows};
use super::label::{Label, LabelKey, Verdicts};
use crate::diagnostic::{Diagnostic, LabelsCode};

/// A labels file, without the rows that lack a verdict.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub rows: Vec<Label>,
    /// People's majority verdict. A tie counts against the judge.
    merged: BTreeMap<LabelKey, Verdicts>,
}

/// The votes on one answer, indexed by verdict.
#[derive(Default)]
struct Votes {
    voters: [BTreeSet<String>; 2],
    unnamed_counts: [usize; 2],
}

impl Votes {
    fn add_vote(&mut self, label: &Label) {
        let index = usize::from(label.verdicts.people);
        if label.labelled_by.is_empty() {
            self.unnamed_counts[index] += 1;
        } else {
            self.voters[index].insert(label.get_voter());
        }
    }

    /// `None` is a tie.
    fn find_majority(&self) -> Option<bool> {
        // An unnamed row may be a named person's, so the two kinds are not added together.
        let [no_count, yes_count] =
            [0, 1].map(|index| self.voters[index].len().max(self.unnamed_counts[index]));
        (yes_count != no_count).then_some(yes_count > no_count)
    }
}

impl Labels {
    /// Parses `text`, the content of the labels file at `path`.
    pub fn parse_file(path: &str, text: &str) -> Result<Self, Diagnostic> {
        parse_rows(text)
            .and_then(Self::from_rows)
            .map_err(|error| error.in_file(path))
    }

    fn from_rows(rows: Vec<LocatedLabel>) -> Result<Self, Diagnostic> {
        let mut votes_by_key: BTreeMap<&LabelKey, (&LocatedLabel, Votes)> = BTreeMap::new();
        for row in &rows {
            let (first_row, votes) = votes_by_key
                .entry(&row.label.key)
                .or_insert_with(|| (row, Votes::default()));
            if first_row.label.verdicts.judge != row.label.verdicts.judge {
                let message = format!(
                    "`judge_passed` differs from line {}, which labels the same answer",
                    first_row.line
                );
                return Err(Diagnostic::new(LabelsCode::InconsistentLabels, message)
                    .on_line(row.line)
                    .with_help(
                        "if they are different answers to that case, give each its own `answer_id`",
                    ));
            }
            votes.add_vote(&row.label);
        }
        let mut merged = BTreeMap::new();
        for (key, (first_row, votes)) in votes_by_key {
            let judge = first_row.label.verdicts.judge;
            let people = votes.find_majority().unwrap_or(!judge);
            merged.insert(key.clone(), Verdicts { people, judge });
        }
        let rows = rows.into_iter().map(|row| row.label).collect();
        Ok(Self { rows, merged })
    }

    /// Whether a decision needs the run's answer text, to find the answers that these labels are on.
    pub fn has_answer_ids(&self) -> bool {
        self.rows.iter().any(|row| !row.key.answer_id.is_empty())
    }

    pub(super) fn iter_merged(&self) -> impl Iterator<Item = (&LabelKey, Verdicts)> {
        self.merged.iter().map(|(key, verdicts)| (key, *verdicts))
    }

    pub(super) fn iter_criterion<'a>(
        &'a self,
        criterion: &str,
    ) -> impl Iterator<Item = (&'a LabelKey, Verdicts)> {
        let first_key = LabelKey {
            criterion: criterion.to_owned(),
            ..LabelKey::default()
        };
        self.merged
            .range(first_key..)
            .take_while(move |(key, _)| key.criterion == criterion)
            .map(|(key, verdicts)| (key, *verdicts))
    }

    /// The rows of `base` that this file no longer has, or has outvoted in the judge's favour.
    pub fn find_lost_labels<'a>(&self, base: &'a Self) -> Vec<&'a Label> {
        let mut unmatched_counts: BTreeMap<&Label, usize> = BTreeMap::new();
        for row in &self.rows {
            *unmatched_counts.entry(row).or_default() += 1;
        }
        let mut lost = Vec::new();
        for row in &base.rows {
            match unmatched_counts.get_mut(row) {
                Some(count) if *count > 0 => {
                    *count -= 1;
                    let is_outvoted = !row.verdicts.is_agreement()
                        && !base.merged[&row.key].is_agreement()
                        && self.merged[&row.key].is_agreement();
                    if is_outvoted {
                        lost.push(row);
                    }
                }
                _ => lost.push(row),
            }
        }
        lost
    }

    /// Indexes by answer the rows whose criterion is one of `criteria`, whichever judge they name.
    pub fn build_override_index(&self, criteria: &[&str]) -> OverrideIndex<'_> {
        let mut rows_by_answer: BTreeMap<AnswerId, Vec<&Label>> = BTreeMap::new();
        for row in &self.rows {
            if criteria.contains(&row.key.criterion.as_str())
                && let Some(answer_id) = AnswerId::parse_cell(&row.key.answer_id)
            {
                rows_by_answer.entry(answer_id).or_default().push(row);
            }
        }
        OverrideIndex { rows_by_answer }
    }
}

/// People's verdicts on one criterion, by answer.
pub struct OverrideIndex<'a> {
    rows_by_answer: BTreeMap<AnswerId, Vec<&'a Label>>,
}

impl OverrideIndex<'_> {
    /// Every labelled answer, once for each of its rows.
    pub fn iter_rows(&self) -> impl Iterator<Item = (AnswerId, &Label)> {
        self.rows_by_answer
            .iter()
            .flat_map(|(answer_id, rows)| rows.iter().map(|row| (*answer_id, *row)))
    }

    /// People's majority verdict on an answer, `bad_verdict` on a tie, or `None` if it has no label.
    ///
    /// A label that was given under another rubric answers a different question, and has no vote.
    pub fn find_verdict(
        &self,
        answer_id: AnswerId,
        rubric_digest: Option<u64>,
        bad_verdict: bool,
    ) -> Option<bool> {
        let mut votes: Option<Votes> = None;
        // `labels rejudge` copies a row for each judge, so unnamed votes count for one key only.
        let mut counted_keys: [Option<&LabelKey>; 2] = [None; 2];
        for row in self.rows_by_answer.get(&answer_id)? {
            if let (Some(labelled), Some(current)) = (row.key.rubric_digest, rubric_digest)
                && labelled != current
            {
                continue;
            }
            let counted_key = &mut counted_keys[usize::from(row.verdicts.people)];
            if !row.labelled_by.is_empty() || *counted_key.get_or_insert(&row.key) == &row.key {
                votes.get_or_insert_default().add_vote(row);
            }
        }
        Some(votes?.find_majority().unwrap_or(bad_verdict))
    }
}
