//! Pairs existing labels with another judge's verdicts on the same answers.

use std::collections::{BTreeMap, BTreeSet};

use super::answers::{AnswerId, AnswerSet, index_answers};
use super::label::Label;
use super::set::Labels;

pub struct Rejudged {
    pub labels: Vec<Label>,
    /// The number of labelled answers that the runs have a verdict on.
    pub found_count: u64,
    /// The number of labelled answers on the same criteria that they do not.
    pub absent_count: u64,
}

/// Copies each label in `labels` to every judge and rubric in `sets_by_criterion` that graded its answer.
///
/// A copy keeps its labeller and its selection, so a flagged label never becomes a uniform one.
pub fn rejudge_labels(
    labels: &Labels,
    sets_by_criterion: &BTreeMap<&str, Vec<AnswerSet<'_>>>,
) -> Rejudged {
    let mut copies = Vec::new();
    let mut found = BTreeSet::new();
    let mut absent = BTreeSet::new();
    let existing_keys: BTreeSet<_> = labels.rows.iter().map(|row| &row.key).collect();
    for (criterion, sets) in sets_by_criterion {
        let index = index_answers(sets);
        // A person's latest label on an answer is the one that is copied.
        let mut copied = BTreeSet::new();
        for row in labels
            .rows
            .iter()
            .rev()
            .filter(|row| row.key.criterion == *criterion)
        {
            let key = &row.key;
            let answer = (criterion, &key.case_id, &key.answer_id);
            // An id that is not a digest of text does not show that the answers are the same.
            let Some(answer_id) =
                AnswerId::parse_cell(&key.answer_id).filter(|id| index.has_answer_text(*id))
            else {
                absent.insert(answer);
                continue;
            };
            found.insert(answer);
            if copied.insert((answer_id, key.selection, row.get_voter())) {
                let new_labels = index.build_labels(
                    answer_id,
                    key.selection,
                    row.verdicts.people,
                    &row.labelled_by,
                );
                copies.extend(
                    new_labels
                        .into_iter()
                        .filter(|label| !existing_keys.contains(&label.key)),
                );
            }
        }
    }
    copies.reverse();
    Rejudged {
        labels: copies,
        found_count: found.len() as u64,
        absent_count: absent.len() as u64,
    }
}
