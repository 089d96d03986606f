//! The cases that a rule reads (`where`, `for_each`), and the baseline cases that it no longer reads.

use std::collections::BTreeMap;

use super::case_set::CaseSet;
use super::metric::Metric;
use super::pairing::Baseline;
use super::selection::select_cases;
use super::system_view::SystemView;
use crate::policy::Rule;
use crate::run::names::FILE_TAG;
use crate::run::{Coverage, Tag};

/// The cases of one test.
#[derive(Clone, Debug, Default)]
pub(crate) struct Slice {
    pub(crate) cases: CaseSet,
    /// The baseline cases that the test would read there and cannot read here, because they were
    /// deleted, lost their check or changed their tags. These are indexes in the baseline's suite.
    pub(crate) removed_cases: Vec<u32>,
    /// The number of `cases` that have lost attempts since the baseline.
    pub(crate) shortened_count: u64,
    /// The number of further cases that have no value and may belong to the slice, such as those that lack its tag.
    pub(crate) unassigned_count: u64,
}

impl Slice {
    pub(crate) fn new(cases: CaseSet) -> Self {
        Self {
            cases,
            ..Self::default()
        }
    }

    /// The number of cases that were removed or lost attempts.
    pub(crate) fn count_losses(&self) -> u64 {
        self.removed_cases.len() as u64 + self.shortened_count
    }
}

/// Slices by the value of the `for_each` tag. The key is `None` without that tag.
pub(crate) type Slices<'a> = BTreeMap<Option<&'a str>, Slice>;

/// Groups the `cases` that satisfy `predicate` by their values of `tag`.
fn group_cases<'a>(
    cases: &CaseSet,
    tag: Option<&'a Tag>,
    predicate: impl Fn(u32) -> bool,
) -> Vec<(Option<&'a str>, Vec<u32>)> {
    let mut groups = vec![(None, Vec::new())];
    if let Some(tag) = tag {
        groups.extend(tag.values.iter().map(|name| (Some(name), Vec::new())));
    }
    for case in cases.iter().filter(|&case| predicate(case)) {
        let mut group_indexes = tag
            .into_iter()
            .flat_map(|tag| tag.get_values(case))
            .map(|value| value as usize + 1);
        groups[group_indexes.next().unwrap_or(0)].1.push(case);
        for index in group_indexes {
            groups[index].1.push(case);
        }
    }
    groups.retain(|(_, cases)| !cases.is_empty());
    groups
}

/// Splits `cases` by the tag `for_each`, without the groups that `metric` applies to no case of.
pub(crate) fn split_cases<'a>(
    view: &SystemView<'a>,
    metric: &Metric,
    cases: CaseSet,
    for_each: Option<&str>,
) -> Slices<'a> {
    let Some(tag_name) = for_each else {
        return Slices::from([(None, Slice::new(cases))]);
    };
    let groups = group_cases(&cases, view.find_tag(tag_name), |case| {
        view.is_applicable(metric, case)
    });
    if groups.is_empty() {
        return Slices::from([(None, Slice::default())]);
    }
    groups
        .into_iter()
        .map(|(name, cases)| (name, Slice::new(CaseSet::Listed(cases))))
        .collect()
}

/// One metric in both runs.
pub(crate) struct MetricPair<'s, 'a> {
    pub(crate) view: &'s SystemView<'a>,
    pub(crate) metric: &'s Metric,
    pub(crate) baseline: &'s Baseline<'a>,
    /// `None` if the baseline predates the metric.
    pub(crate) baseline_metric: Option<&'s Metric>,
}

impl<'a> MetricPair<'_, 'a> {
    /// Records in each of the `slices` of `rule` the cases and attempts that it has lost since the baseline.
    pub(crate) fn record_losses(&self, rule: &Rule, slices: &mut Slices<'a>) {
        let &Self {
            view,
            metric,
            baseline,
            baseline_metric,
        } = self;
        if let Some(baseline_metric) = baseline_metric
            && view.has_repeats()
        {
            for slice in slices.values_mut() {
                for case in slice.cases.iter() {
                    if let Some(pair) = baseline.aggregate_pair(baseline_metric, case)
                        && view.count_lost_attempts(view.aggregate_case(metric, case), pair) > 0
                    {
                        slice.shortened_count += 1;
                    }
                }
            }
        }
        // Without comparable tags, only a case that has no pair is known to be removed.
        let mut tags = rule
            .filter
            .iter()
            .map(|condition| &condition.tag)
            .chain(&rule.for_each);
        let is_comparable = baseline_metric.is_some()
            && tags.all(|tag| self.find_comparable_tag(&tag.value).is_some());
        let conditions = rule
            .filter
            .iter()
            .filter(|condition| self.find_comparable_tag(&condition.tag.value).is_some());
        let selected = select_cases(&baseline.data.view, conditions);
        let group_tag = rule
            .for_each
            .as_ref()
            .and_then(|tag| self.find_comparable_tag(&tag.value));
        let groups = group_cases(
            &selected,
            group_tag,
            |baseline_case| match baseline_metric {
                Some(baseline_metric) => baseline
                    .data
                    .view
                    .is_applicable(baseline_metric, baseline_case),
                None => metric.metadata.coverage == Coverage::EveryCase,
            },
        );
        for (name, mut baseline_cases) in groups {
            let slice = slices.get(&name);
            baseline_cases.retain(|&baseline_case| {
                match baseline.case_map.get_candidate_case(baseline_case) {
                    None => true,
                    Some(case) => {
                        is_comparable
                            && !(slice.is_some_and(|slice| slice.cases.contains(case))
                                && view.is_applicable(metric, case))
                    }
                }
            });
            if !baseline_cases.is_empty() {
                slices.entry(name).or_default().removed_cases = baseline_cases;
            }
        }
    }

    /// The baseline's tag `name`, if its values can be compared with the candidate's. File names cannot.
    fn find_comparable_tag(&self, name: &str) -> Option<&'a Tag> {
        self.baseline
            .data
            .view
            .find_tag(name)
            .filter(|tag| name != FILE_TAG && tag.conflicting_case.is_none())
    }
}
