//! Chooses the answers for a sheet.

use std::collections::BTreeSet;

use super::answers::{AnswerId, AnswerSet, JudgedAnswer};
use super::label::Selection;
use super::set::Labels;
use crate::digest::compute_stable_digest;
use crate::policy::Inference;
use crate::run::StringInterner;

#[derive(Clone, Copy)]
pub struct DrawnAnswer<'a> {
    pub set: &'a AnswerSet<'a>,
    /// The index of `set` among the sets that were drawn from.
    pub set_index: usize,
    pub answer: &'a JudgedAnswer<'a>,
}

/// The distinct answers that a sheet may hold, in random order. A sheet is a prefix of them.
///
/// The order is that of the answers' digests, salted with the seed. It depends on neither the
/// order of the files nor the verdicts, and a larger sheet extends a smaller one.
pub struct Population<'a> {
    pub selection: Selection,
    pub answers: Vec<DrawnAnswer<'a>>,
    /// The length of the prefix that is worth labelling. Later answers repeat a unit of their run.
    pub useful_count: usize,
}

impl<'a> Population<'a> {
    /// Every answer that has no uniformly drawn label for its judge and rubric.
    ///
    /// Flagged labels exclude nothing, because that would bias the sample against the judge's failures.
    pub fn from_unlabelled(
        sets: &'a [AnswerSet<'a>],
        labels: &Labels,
        seed: u32,
        inference: Inference,
    ) -> Self {
        let mut answers = Vec::new();
        let mut labelled_units = BTreeSet::new();
        for (set_index, set) in sets.iter().enumerate() {
            let labelled = collect_labelled_ids(set, labels);
            for answer in &set.answers {
                let is_labelled = answer.iter_ids().any(|id| {
                    labelled.contains(&(id, None)) || labelled.contains(&(id, answer.rubric_digest))
                });
                if is_labelled {
                    labelled_units.insert(answer.unit);
                } else {
                    answers.push(DrawnAnswer {
                        set,
                        set_index,
                        answer,
                    });
                }
            }
        }
        shuffle_distinct(&mut answers, seed);
        let mut useful_count = answers.len();
        if inference == Inference::Population {
            (answers, useful_count) = interleave_units(answers, labelled_units);
        }
        Self {
            selection: Selection::Uniform,
            answers,
            useful_count,
        }
    }

    /// Every answer with the verdict `bad_verdict` whose text is known and on which people have no verdict.
    pub fn from_flagged(
        sets: &'a [AnswerSet<'a>],
        labels: &Labels,
        seed: u32,
        bad_verdict: bool,
    ) -> Self {
        let mut answers = Vec::new();
        for (set_index, set) in sets.iter().enumerate() {
            let overrides = labels.build_override_index(&set.list_criteria());
            for answer in &set.answers {
                if answer.judge_passed == bad_verdict
                    && answer.has_text
                    && overrides
                        .find_verdict(answer.id, answer.rubric_digest, bad_verdict)
                        .is_none()
                {
                    answers.push(DrawnAnswer {
                        set,
                        set_index,
                        answer,
                    });
                }
            }
        }
        shuffle_distinct(&mut answers, seed);
        Self {
            selection: Selection::Flagged,
            useful_count: answers.len(),
            answers,
        }
    }
}

/// The answer id and rubric digest of each uniformly drawn label on the judge of `set`.
fn collect_labelled_ids(set: &AnswerSet<'_>, labels: &Labels) -> BTreeSet<(AnswerId, Option<u64>)> {
    let (judge, judge_version) = set.get_judge_cells();
    let mut labelled = BTreeSet::new();
    for criterion in set.list_criteria() {
        for (key, _) in labels.iter_criterion(criterion) {
            if key.selection == Selection::Uniform
                && key.has_judge(judge)
                && key.judge_version == judge_version
                && let Some(answer_id) = AnswerId::parse_cell(&key.answer_id)
            {
                labelled.insert((answer_id, key.rubric_digest));
            }
        }
    }
    labelled
}

fn shuffle_distinct(answers: &mut Vec<DrawnAnswer<'_>>, seed: u32) {
    let seed = seed.to_string();
    let compute_key = |id: AnswerId| (compute_stable_digest([&seed, &id.to_string()]), id);
    let mut keyed: Vec<_> = answers
        .drain(..)
        .map(|drawn| (compute_key(drawn.answer.id), drawn))
        .collect();
    keyed.sort_by_key(|(key, _)| *key);
    keyed.dedup_by_key(|(key, _)| *key);
    answers.extend(keyed.into_iter().map(|(_, drawn)| drawn));
}

/// Moves each unit's second answer after every unit's first, and so on, because a unit counts once.
/// Also returns the number of distinct pairs of set and unit.
fn interleave_units<'a>(
    answers: Vec<DrawnAnswer<'a>>,
    labelled_units: BTreeSet<&'a str>,
) -> (Vec<DrawnAnswer<'a>>, usize) {
    let mut units = StringInterner::default();
    for unit in labelled_units {
        units.intern_name(unit);
    }
    let mut answer_counts = vec![1_usize; units.len()];
    let mut unit_indexes = Vec::with_capacity(answers.len());
    units.intern_all(
        answers.iter().map(|drawn| drawn.answer.unit),
        &mut unit_indexes,
    );
    answer_counts.resize(units.len(), 0);

    let mut pairs = Vec::with_capacity(answers.len());
    let mut numbered = Vec::with_capacity(answers.len());
    for (drawn, unit_index) in answers.into_iter().zip(unit_indexes) {
        let count = &mut answer_counts[unit_index as usize];
        numbered.push((*count, drawn));
        *count += 1;
        pairs.push((unit_index, drawn.set_index));
    }
    pairs.sort_unstable();
    pairs.dedup();
    numbered.sort_by_key(|(ordinal, _)| *ordinal);
    let answers = numbered.into_iter().map(|(_, drawn)| drawn).collect();
    (answers, pairs.len())
}
