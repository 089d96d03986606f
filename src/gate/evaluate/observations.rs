//! The cases behind one test, as a stream that every kind of rule reads.

use std::cell::OnceCell;
use std::ops::Range;

use super::analyses::AttemptWindow;
use crate::gate::data::system_view::AttemptRange;

use crate::gate::data::aggregate::CaseAggregate;
use crate::gate::data::case_set::CaseSet;
use crate::gate::data::metric::Metric;
use crate::gate::data::pairing::Baseline;
use crate::gate::data::system_data::SystemData;
use crate::run::{Value, ValueKind};

/// The number of combinations of a candidate's value kind with a baseline's, or with none.
const CLASS_COUNT: usize = ValueKind::CODE_COUNT * (ValueKind::CODE_COUNT + 1);

#[derive(Clone, Copy, Debug)]
pub(crate) enum CaseRef {
    Candidate(u32),
    /// An index in the baseline's suite.
    Removed(u32),
    /// Planned cases of which only the number is known.
    Unknown,
}

/// One case, or `case_count` cases with equal aggregates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub(crate) case_count: u64,
    pub(crate) case: CaseRef,
    pub(crate) candidate: CaseAggregate,
    /// Present only in a paired test.
    pub(crate) baseline: Option<CaseAggregate>,
    /// The attempts that the aggregates are of, within the window.
    pub(crate) group: AttemptRange,
}

impl Observation {
    #[inline]
    pub(crate) fn is_incomplete(&self) -> bool {
        self.candidate.missing_count > 0
            || self
                .baseline
                .is_some_and(|baseline| baseline.missing_count > 0)
    }

    /// The case's mean, or a pair's difference, with each run's missing attempts set to the given value.
    #[inline]
    pub(crate) fn impute_missing(&self, candidate_value: f64, baseline_value: f64) -> f64 {
        let baseline_mean = self.baseline.map_or(0.0, |baseline| {
            baseline.compute_imputed_mean(baseline_value)
        });
        self.candidate.compute_imputed_mean(candidate_value) - baseline_mean
    }
}

/// How to treat the cases and attempts that the baseline has and the candidate lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RemovedCaseHandling {
    Exclude,
    TreatAsMissing,
    /// Use the baseline's values.
    CarryForward,
}

pub(crate) struct Observations<'e> {
    pub(crate) data: &'e SystemData<'e>,
    pub(crate) metric: &'e Metric,
    pub(crate) cases: &'e CaseSet,
    pub(crate) baseline: Option<&'e Baseline<'e>>,
    pub(crate) baseline_metric: Option<&'e Metric>,
    /// Whether each case is compared with its pair in the baseline.
    pub(crate) is_paired: bool,
    /// Indexes in the baseline's suite.
    pub(crate) removed_cases: &'e [u32],
    pub(crate) removed_handling: RemovedCaseHandling,
    pub(crate) unknown_count: u64,
    pub(crate) window: AttemptWindow,
    /// One observation for each class of equal cases, where each case is a single verdict.
    pub(crate) frequency_table: OnceCell<Option<Vec<Observation>>>,
}

impl<'e> Observations<'e> {
    /// The unpaired observations of `metric` on `cases`.
    pub(crate) fn new(data: &'e SystemData<'e>, metric: &'e Metric, cases: &'e CaseSet) -> Self {
        Self {
            data,
            metric,
            cases,
            baseline: None,
            baseline_metric: None,
            is_paired: false,
            removed_cases: &[],
            removed_handling: RemovedCaseHandling::Exclude,
            unknown_count: 0,
            window: AttemptWindow::default(),
            frequency_table: OnceCell::new(),
        }
    }

    fn get_paired_baseline(&self) -> Option<(&'e Baseline<'e>, &'e Metric)> {
        if self.is_paired {
            self.baseline.zip(self.baseline_metric)
        } else {
            None
        }
    }

    /// The groups of attempts that are separate units.
    pub(crate) fn iter_attempt_groups(&self) -> impl Iterator<Item = AttemptRange> {
        let stride = self.window.group_count.unwrap_or(1);
        (0..stride).map(move |offset| AttemptRange {
            offset,
            stride,
            limit: None,
        })
    }

    /// Visits the value of each of the candidate's attempts in `observation`, which is of `case`.
    pub(crate) fn for_each_candidate_value(
        &self,
        case: u32,
        observation: &Observation,
        visit: impl FnMut(Value),
    ) {
        self.data.view.for_each_value(
            self.metric,
            case,
            AttemptRange {
                limit: self.window.candidate_limit,
                ..observation.group
            },
            visit,
        );
    }

    #[inline]
    pub(crate) fn aggregate_candidate(&self, case: u32, group: AttemptRange) -> CaseAggregate {
        self.data.view.aggregate_attempts(
            self.metric,
            case,
            AttemptRange {
                limit: self.window.candidate_limit,
                ..group
            },
        )
    }

    #[inline]
    fn aggregate_baseline(&self, baseline_case: u32, group: AttemptRange) -> Option<CaseAggregate> {
        let range = AttemptRange {
            limit: self.window.baseline_limit,
            ..group
        };
        Some(self.baseline?.data.view.aggregate_attempts(
            self.baseline_metric?,
            baseline_case,
            range,
        ))
    }

    /// The baseline's attempts in `group` at the pair of `case`, whether or not the test is paired.
    #[inline]
    pub(crate) fn aggregate_pair_in(
        &self,
        case: u32,
        group: AttemptRange,
    ) -> Option<CaseAggregate> {
        self.aggregate_baseline(self.baseline?.case_map.get_baseline_case(case)?, group)
    }

    /// Returns `None` if the metric does not apply to `case`, or if the test is paired and `case` is new.
    #[inline]
    fn observe_case(&self, case: u32, group: AttemptRange) -> Option<Observation> {
        let view = &self.data.view;
        let mut candidate = self.aggregate_candidate(case, group);
        // A window or a group already has an absent value for each attempt that is lost.
        let reads_all_attempts =
            self.window.candidate_limit.is_none() && group == AttemptRange::ALL;
        if self.removed_handling != RemovedCaseHandling::Exclude
            && view.has_repeats()
            && reads_all_attempts
            && let Some(pair) = self.aggregate_pair_in(case, group)
        {
            let lost_count = view.count_lost_attempts(candidate, pair);
            if self.removed_handling == RemovedCaseHandling::TreatAsMissing {
                candidate.add_absent_attempts(lost_count);
            } else if lost_count > 0 {
                candidate = pair;
            }
        }
        let mut observation = Observation {
            case_count: 1,
            case: CaseRef::Candidate(case),
            candidate,
            baseline: None,
            group,
        };
        if let Some((baseline, _)) = self.get_paired_baseline() {
            observation.baseline = match self.aggregate_pair_in(case, group) {
                Some(pair) if pair.is_applicable() => Some(pair),
                // A case that a partial baseline lacks may not be new.
                None if baseline.data.view.is_partial() => Some(CaseAggregate::ABSENT),
                _ => return None,
            };
        }
        candidate.is_applicable().then_some(observation)
    }

    /// Visits the removed and unknown cases.
    fn for_each_absent_case(&self, group: AttemptRange, mut visit: impl FnMut(Observation)) {
        let absent = CaseAggregate::ABSENT;
        if self.removed_handling != RemovedCaseHandling::Exclude {
            for &baseline_case in self.removed_cases {
                let pair = self
                    .aggregate_baseline(baseline_case, group)
                    .filter(|pair| pair.is_applicable())
                    .unwrap_or(absent);
                let candidate = if self.removed_handling == RemovedCaseHandling::CarryForward {
                    pair
                } else {
                    absent
                };
                visit(Observation {
                    case_count: 1,
                    case: CaseRef::Removed(baseline_case),
                    candidate,
                    baseline: self.is_paired.then_some(pair),
                    group,
                });
            }
        }
        if self.unknown_count > 0 {
            visit(Observation {
                case_count: self.unknown_count,
                case: CaseRef::Unknown,
                candidate: absent,
                baseline: self.is_paired.then_some(absent),
                group,
            });
        }
    }

    /// A number below [`CLASS_COUNT`] that is equal for cases with equal single verdicts.
    #[inline(always)]
    fn classify_case(&self, case: u32) -> usize {
        let mut class = self.data.view.get_value_kind(self.metric, case).to_code();
        if let Some((baseline, metric)) = self.get_paired_baseline()
            && let Some(baseline_case) = baseline.case_map.get_baseline_case(case)
        {
            class += ValueKind::CODE_COUNT
                * (baseline
                    .data
                    .view
                    .get_value_kind(metric, baseline_case)
                    .to_code()
                    + 1);
        }
        class
    }

    /// Visits the cases in order, as ranges of one class.
    #[inline(always)]
    fn for_each_equal_range(&self, mut visit: impl FnMut(Range<u32>, usize)) {
        if let (CaseSet::All(_), None, Some(kinds)) = (
            self.cases,
            self.get_paired_baseline(),
            self.data.view.get_kinds_by_case(self.metric),
        ) {
            let mut start = 0;
            for chunk in kinds.chunk_by(|first, second| first == second) {
                let end = start + chunk.len() as u32;
                visit(start..end, self.classify_case(start));
                start = end;
            }
        } else {
            self.cases
                .iter()
                .for_each(|case| visit(case..case + 1, self.classify_case(case)));
        }
    }

    fn get_frequency_table(&self) -> Option<&[Observation]> {
        self.frequency_table
            .get_or_init(|| self.build_frequency_table())
            .as_deref()
    }

    fn build_frequency_table(&self) -> Option<Vec<Observation>> {
        if !has_single_verdicts(self.data, self.metric)
            || self
                .get_paired_baseline()
                .is_some_and(|(baseline, metric)| !has_single_verdicts(&baseline.data, metric))
        {
            return None;
        }
        // By class, the number of cases and one of them.
        let mut classes = [(0, 0); CLASS_COUNT];
        self.for_each_equal_range(|cases, class| {
            classes[class] = (classes[class].0 + cases.len() as u64, cases.start)
        });
        let mut table = Vec::new();
        for (case_count, case) in classes {
            if case_count > 0
                && let Some(observation) = self.observe_case(case, AttemptRange::ALL)
            {
                table.push(Observation {
                    case_count,
                    ..observation
                });
            }
        }
        Some(table)
    }

    /// Visits every case. Equal cases may be one observation, which names only one of them.
    #[inline]
    pub(crate) fn for_each_class(&self, visit: impl FnMut(Observation)) {
        self.for_each_class_in(AttemptRange::ALL, visit);
    }

    #[inline]
    pub(crate) fn for_each_class_in(
        &self,
        group: AttemptRange,
        mut visit: impl FnMut(Observation),
    ) {
        match self.get_frequency_table() {
            // With single verdicts there is only one group.
            Some(table) => {
                table.iter().copied().for_each(&mut visit);
                self.for_each_absent_case(group, visit);
            }
            None => self.for_each_case_in(group, visit),
        }
    }

    #[inline]
    pub(crate) fn for_each_case(&self, visit: impl FnMut(Observation)) {
        self.for_each_case_in(AttemptRange::ALL, visit);
    }

    #[inline]
    pub(crate) fn for_each_case_in(&self, group: AttemptRange, mut visit: impl FnMut(Observation)) {
        self.cases
            .iter()
            .filter_map(|case| self.observe_case(case, group))
            .for_each(&mut visit);
        self.for_each_absent_case(group, visit);
    }

    /// Visits each of the candidate's cases whose aggregates satisfy `predicate`.
    #[inline]
    pub(crate) fn for_each_matching_case(
        &self,
        predicate: impl Fn(&Observation) -> bool,
        mut visit: impl FnMut(u32, Observation),
    ) {
        let mut visit_if_matching = |case| {
            if let Some(observation) = self.observe_case(case, AttemptRange::ALL)
                && predicate(&observation)
            {
                visit(case, observation);
            }
        };
        let Some(table) = self.get_frequency_table() else {
            return self.cases.iter().for_each(visit_if_matching);
        };
        let mut is_matching = [false; CLASS_COUNT];
        for observation in table {
            if let CaseRef::Candidate(case) = observation.case {
                is_matching[self.classify_case(case)] = predicate(observation);
            }
        }
        self.for_each_equal_range(|cases, class| {
            if is_matching[class] {
                cases.for_each(&mut visit_if_matching);
            }
        });
    }
}

fn has_single_verdicts(data: &SystemData<'_>, metric: &Metric) -> bool {
    metric.is_verdict() && !data.view.has_repeats()
}
