//! Indexes of one system's attempts by case, and of its suite's cases by tag value.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::aggregate::CaseAggregate;
use super::metric::Metric;
use crate::decision::Subject;
use crate::policy::Policy;
use crate::run::names::normalize_name;
use crate::run::{AttemptIndex, MissingReason, Suite, System, Tag, Value, ValueKind};

pub struct SystemView<'a> {
    pub suite: &'a Suite,
    pub system: &'a System,
    /// The largest number of attempts at one case.
    pub(crate) max_attempts: u32,
    /// The planned number of attempts at a case, or else the median.
    pub(crate) round_count: u32,
    /// The number of attempts below which a case has lost some.
    expected_attempts: u32,
    /// The number of attempts that every attempted case has, counting omitted ones. 0 if none is planned.
    planned_attempts: u32,
    /// `None` if attempt `n` is the only attempt at case `n`, for every `n`.
    attempt_index: Option<AttemptIndex>,
    tag_indexes: RefCell<HashMap<String, Rc<TagIndex>>>,
}

/// The attempts `offset`, `offset + stride` and so on, among the first `limit` at a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AttemptRange {
    pub(crate) offset: u32,
    pub(crate) stride: u32,
    pub(crate) limit: Option<u32>,
}

impl AttemptRange {
    pub(crate) const ALL: Self = Self {
        offset: 0,
        stride: 1,
        limit: None,
    };
}

/// The cases that have each value of a tag.
pub(crate) struct TagIndex {
    pub(crate) cases_by_value: Vec<Vec<u32>>,
    pub(crate) untagged_cases: Vec<u32>,
    /// The indexes of the values that match each normalized form. Built for the first `where`.
    pub(crate) values_by_match_key: OnceCell<HashMap<String, Vec<u32>>>,
}

impl<'a> SystemView<'a> {
    pub(crate) fn new(suite: &'a Suite, system: &'a System, policy: &Policy) -> Self {
        let mut view = Self {
            suite,
            system,
            max_attempts: 1,
            round_count: 1,
            expected_attempts: 1,
            planned_attempts: 0,
            attempt_index: None,
            tag_indexes: RefCell::default(),
        };
        if system.count_attempts() == suite.cases.len() && system.has_one_attempt_per_case() {
            return view;
        }
        let is_sparse = view.is_sparse(system.count_attempts());
        let index = AttemptIndex::new(suite.cases.len(), system, is_sparse);
        let counts = index.compute_counts(system);
        // Without rounds, cases may have unequal repeats, and only a gap shows that one is omitted.
        if suite.format.can_omit_attempts()
            && counts.max > 1
            && (counts.has_label_gaps || policy.has_rounds())
        {
            view.planned_attempts = counts.planned;
        }
        view.max_attempts = counts.max;
        view.round_count = counts.median.max(view.planned_attempts);
        // Under `max_rounds`, a case with more attempts than most does not make the others incomplete.
        view.expected_attempts = if policy.max_rounds > 1 {
            view.round_count
        } else {
            view.max_attempts
        };
        view.attempt_index = Some(index);
        view
    }

    pub(crate) fn get_subject(&self) -> Subject {
        Subject {
            suite: self.suite.format,
            system: self.system.name.clone(),
        }
    }

    /// The number of cases in the suite, whether or not this system attempted them.
    pub(crate) fn count_cases(&self) -> u32 {
        self.suite.cases.len() as u32
    }

    /// Whether `count` cases are so few of a large suite that listing them is cheaper than visiting all.
    pub(crate) fn is_sparse(&self, count: usize) -> bool {
        self.suite.cases.len() > 1_000 && count < self.suite.cases.len() / 16
    }

    pub(crate) fn has_repeats(&self) -> bool {
        self.max_attempts > 1
    }

    /// Whether the files show that the run did not finish.
    pub(crate) fn is_partial(&self) -> bool {
        self.suite.absent_case_count > 0 || !self.suite.partial_causes.is_empty()
    }

    /// Finds a tag by `name`, or by the form that `name` takes as a table's header.
    pub(crate) fn find_tag(&self, name: &str) -> Option<&'a Tag> {
        self.suite
            .tags
            .get(name)
            .or_else(|| self.suite.tags.get(&normalize_name(name)))
    }

    /// The index of the tag `name`, which is built once for all rules.
    pub(crate) fn get_tag_index(&self, name: &str, tag: &Tag) -> Rc<TagIndex> {
        if let Some(index) = self.tag_indexes.borrow().get(name) {
            return Rc::clone(index);
        }
        let mut index = TagIndex {
            cases_by_value: vec![Vec::new(); tag.values.len()],
            untagged_cases: Vec::new(),
            values_by_match_key: OnceCell::new(),
        };
        for case in 0..self.count_cases() {
            if tag.get_values(case).next().is_none() {
                index.untagged_cases.push(case);
            }
            for value in tag.get_values(case) {
                index.cases_by_value[value as usize].push(case);
            }
        }
        let index = Rc::new(index);
        self.tag_indexes
            .borrow_mut()
            .insert(name.to_owned(), Rc::clone(&index));
        index
    }

    /// The number of attempts that a case has lost since the baseline, as when one shard is truncated.
    ///
    /// Attempts above `expected_attempts` do not count: fewer repeats of every case are still a fair sample.
    #[inline]
    pub(crate) fn count_lost_attempts(
        &self,
        candidate: CaseAggregate,
        baseline: CaseAggregate,
    ) -> u32 {
        if !candidate.is_applicable() {
            return 0;
        }
        baseline
            .count_attempts()
            .min(self.expected_attempts)
            .saturating_sub(candidate.count_attempts())
    }

    /// The number of planned attempts at `case` that have no row. It is 0 if all have none.
    #[inline]
    pub(crate) fn count_omitted_attempts(&self, case: u32) -> u32 {
        match &self.attempt_index {
            Some(index) if self.planned_attempts > 0 => match index.get_attempts(case).len() {
                0 => 0,
                row_count => self.planned_attempts.saturating_sub(row_count as u32),
            },
            _ => 0,
        }
    }

    /// The sum of [`Self::count_omitted_attempts`] over `cases`.
    pub(crate) fn sum_omitted_attempts(&self, cases: impl Iterator<Item = u32>) -> u64 {
        if self.planned_attempts == 0 {
            return 0;
        }
        cases
            .map(|case| u64::from(self.count_omitted_attempts(case)))
            .sum()
    }

    /// The attempts at `case` that have a row, in order of repeat.
    pub(crate) fn iter_attempts(&self, case: u32) -> impl Iterator<Item = usize> {
        let (only, listed) = match &self.attempt_index {
            None => (Some(case), &[][..]),
            Some(index) => (None, index.get_attempts(case)),
        };
        only.into_iter()
            .chain(listed.iter().copied())
            .map(|attempt| attempt as usize)
    }

    /// Visits the value of each attempt at `case` in `range`.
    ///
    /// Attempts that the case lacks are absent: up to the range's limit, or else its first. Omitted
    /// attempts come first, which is the worst order: no analysis then reads a later attempt in
    /// place of one.
    #[inline]
    pub(crate) fn for_each_value(
        &self,
        metric: &Metric,
        case: u32,
        range: AttemptRange,
        mut visit: impl FnMut(Value),
    ) {
        let Some(index) = &self.attempt_index else {
            let value = metric.values.get(case as usize);
            return visit(if range.offset == 0 || value == Value::NotApplicable {
                value
            } else {
                Value::Missing(MissingReason::Absent)
            });
        };
        let attempts = index.get_attempts(case);
        let omitted_count = self.count_omitted_attempts(case);
        let end = range
            .limit
            .unwrap_or((attempts.len() as u32 + omitted_count).max(range.offset + 1));
        for position in (range.offset..end).step_by(range.stride as usize) {
            let row_index = position.checked_sub(omitted_count);
            match row_index.and_then(|row_index| attempts.get(row_index as usize)) {
                Some(&attempt) => visit(metric.values.get(attempt as usize)),
                None if self.is_applicable(metric, case) => {
                    visit(Value::Missing(MissingReason::Absent))
                }
                None => {}
            }
        }
    }

    #[inline]
    pub(crate) fn aggregate_attempts(
        &self,
        metric: &Metric,
        case: u32,
        range: AttemptRange,
    ) -> CaseAggregate {
        let mut aggregate = CaseAggregate::default();
        self.for_each_value(metric, case, range, |value| aggregate.add_value(value));
        aggregate
    }

    #[inline]
    pub(crate) fn aggregate_case(&self, metric: &Metric, case: u32) -> CaseAggregate {
        self.aggregate_attempts(metric, case, AttemptRange::ALL)
    }

    /// Whether `metric` applies to `case`. It does to a case that was never attempted.
    #[inline]
    pub(crate) fn is_applicable(&self, metric: &Metric, case: u32) -> bool {
        let kinds = metric.values.as_kinds();
        match self
            .attempt_index
            .as_ref()
            .map(|index| index.get_attempts(case))
        {
            None => kinds[case as usize] != ValueKind::NotApplicable,
            Some(attempts) => {
                attempts.is_empty()
                    || attempts
                        .iter()
                        .any(|&attempt| kinds[attempt as usize] != ValueKind::NotApplicable)
            }
        }
    }

    /// The kind of every case's value, if attempt `n` is case `n`.
    pub(crate) fn get_kinds_by_case<'m>(&self, metric: &'m Metric) -> Option<&'m [ValueKind]> {
        match self.attempt_index {
            None => Some(metric.values.as_kinds()),
            Some(_) => None,
        }
    }

    /// The kind of the value of the first attempt at `case`.
    #[inline(always)]
    pub(crate) fn get_value_kind(&self, metric: &Metric, case: u32) -> ValueKind {
        let kinds = metric.values.as_kinds();
        let Some(index) = &self.attempt_index else {
            return kinds[case as usize];
        };
        match index.get_attempts(case).first() {
            Some(&attempt) => kinds[attempt as usize],
            None => ValueKind::Missing(MissingReason::Absent),
        }
    }
}
