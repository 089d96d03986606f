//! Selects the labels that apply to a judge, and counts them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::label::{LabelKey, Selection, Verdicts};
use super::set::Labels;
use crate::judge::ConfusionMatrix;
use crate::policy::Inference;
use crate::run::Judge;

/// Whether a label's rubric is still in use, given its case id and its rubric digest.
pub type RubricCheck<'a> = &'a dyn Fn(&str, Option<u64>) -> bool;

/// A judge on one metric, as a run describes it.
pub struct JudgeQuery<'a> {
    /// The names that the metric may have in the labels file.
    pub criteria: &'a [&'a str],
    pub judge: Option<&'a Judge>,
    pub is_rubric_current: RubricCheck<'a>,
}

/// Why labels on a metric do not apply to its judge. A later variant takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StaleCause {
    /// They name another judge or version.
    OtherJudge,
    /// They name a judge, and the run names none.
    UnnamedJudge,
    /// They name several versions of the judge, and the run names none.
    UnnamedVersion,
    /// The rubric has changed since they were made.
    RubricChanged,
}

/// One uniformly drawn answer with its merged verdicts.
#[derive(Clone, Copy, Debug)]
pub struct LabelledAnswer<'a> {
    pub case_id: &'a str,
    pub verdicts: Verdicts,
}

#[derive(Clone, Debug, Default)]
pub struct MatchedLabels<'a> {
    /// Ordered by case id and answer id, so independently of the verdicts.
    pub answers: Vec<LabelledAnswer<'a>>,
    pub stale_count: u64,
    pub stale_cause: Option<StaleCause>,
}

/// A criterion, judge and version that a labels file names. An omitted name is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct JudgeGroup<'a> {
    pub criterion: &'a str,
    pub judge: &'a str,
    pub judge_version: &'a str,
}

impl Labels {
    /// The uniformly drawn labels that were made on the judge of `query`.
    pub fn match_judge<'a>(&'a self, query: &JudgeQuery<'_>) -> MatchedLabels<'a> {
        let criteria: BTreeSet<&str> = query.criteria.iter().copied().collect();
        let mut matched = MatchedLabels::default();
        let mut current = Vec::new();
        for criterion in criteria {
            for (key, verdicts) in self.iter_criterion(criterion) {
                if key.selection == Selection::Flagged {
                    continue;
                }
                match find_stale_cause(key, query) {
                    Some(cause) => matched.add_stale(cause, 1),
                    None => current.push((key, verdicts)),
                }
            }
        }
        // Two versions' labels are never pooled.
        let has_several_versions = current
            .array_windows()
            .any(|[(first, _), (second, _)]| first.judge_version != second.judge_version);
        if has_several_versions {
            matched.add_stale(StaleCause::UnnamedVersion, current.len() as u64);
        } else {
            matched.answers = deduplicate_answers(current);
        }
        matched
    }

    /// The uniformly drawn labels of each criterion, judge and version in the file.
    pub fn group_by_judge(&self) -> BTreeMap<JudgeGroup<'_>, Vec<LabelledAnswer<'_>>> {
        let mut groups: BTreeMap<JudgeGroup<'_>, Vec<_>> = BTreeMap::new();
        for (key, verdicts) in self.iter_merged() {
            if key.selection == Selection::Uniform {
                let group = JudgeGroup {
                    criterion: &key.criterion,
                    judge: &key.judge,
                    judge_version: &key.judge_version,
                };
                groups.entry(group).or_default().push((key, verdicts));
            }
        }
        groups
            .into_iter()
            .map(|(group, labels)| (group, deduplicate_answers(labels)))
            .collect()
    }
}

impl MatchedLabels<'_> {
    fn add_stale(&mut self, cause: StaleCause, count: u64) {
        self.stale_count += count;
        self.stale_cause = self.stale_cause.max(Some(cause));
    }
}

fn find_stale_cause(key: &LabelKey, query: &JudgeQuery<'_>) -> Option<StaleCause> {
    match query.judge {
        None if !key.judge.is_empty() => return Some(StaleCause::UnnamedJudge),
        Some(judge) => {
            let is_other_version = judge
                .version
                .as_ref()
                .is_some_and(|version| *version != key.judge_version);
            if !key.has_judge(&judge.name) || is_other_version {
                return Some(StaleCause::OtherJudge);
            }
        }
        None => {}
    }
    let is_rubric_current = (query.is_rubric_current)(&key.case_id, key.rubric_digest);
    (!is_rubric_current).then_some(StaleCause::RubricChanged)
}

/// Keeps one entry for an answer that has several keys, and prefers one that the judge got wrong.
fn deduplicate_answers(labels: Vec<(&LabelKey, Verdicts)>) -> Vec<LabelledAnswer<'_>> {
    let mut by_answer = BTreeMap::new();
    for (key, verdicts) in labels {
        let kept = by_answer
            .entry((key.case_id.as_str(), key.answer_id.as_str()))
            .or_insert(verdicts);
        if !verdicts.is_agreement() {
            *kept = verdicts;
        }
    }
    by_answer
        .into_iter()
        .map(|((case_id, _), verdicts)| LabelledAnswer { case_id, verdicts })
        .collect()
}

/// The confusion matrix of `answers`.
///
/// Under population inference, one answer counts for each independent unit, which `get_unit` gives
/// for a case id. A unit with both good and bad answers counts for whichever class is smaller so
/// far. That choice never reads the judge's verdict, so it does not bias either recall.
pub fn count_labels<'a, Unit: Ord>(
    answers: impl IntoIterator<Item = LabelledAnswer<'a>>,
    inference: Inference,
    get_unit: impl Fn(&'a str) -> Unit,
) -> ConfusionMatrix {
    let mut counts = ConfusionMatrix::default();
    // For each unit, the judge's verdict on the first answer of each class.
    let mut units: BTreeMap<Unit, [Option<bool>; 2]> = BTreeMap::new();
    for LabelledAnswer { case_id, verdicts } in answers {
        match inference {
            Inference::Suite => counts.add_label(verdicts.people, verdicts.judge),
            Inference::Population => {
                let by_class = units.entry(get_unit(case_id)).or_default();
                by_class[usize::from(verdicts.people)].get_or_insert(verdicts.judge);
            }
        }
    }
    let mut mixed_units = Vec::new();
    for by_class in units.into_values() {
        match by_class {
            [Some(on_no), Some(on_yes)] => mixed_units.push([on_no, on_yes]),
            [Some(judge), None] => counts.add_label(false, judge),
            [None, Some(judge)] => counts.add_label(true, judge),
            [None, None] => {}
        }
    }
    for by_class in mixed_units {
        let people = counts.count_class(true) < counts.count_class(false);
        counts.add_label(people, by_class[usize::from(people)]);
    }
    counts
}
