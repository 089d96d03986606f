//! Lists the cases behind a result.

use std::cmp::Ordering;

use super::observations::{Observation, Observations};
use crate::decision::{CaseList, CaseLists, CaseName, Requirement, RuleKind, Unit};
use crate::gate::data::aggregate::CaseAggregate;
use crate::gate::data::system_view::AttemptRange;
use crate::run::{Polarity, Suite};

/// The maximum number of cases that a list names.
pub(crate) const MAX_LISTED_CASES: usize = 500;

#[derive(Clone, Copy)]
struct RankedCase<'a> {
    sort_key: f64,
    id: &'a str,
    index: u32,
}

impl RankedCase<'_> {
    /// The highest `sort_key` first, then by id.
    fn compare_rank(&self, other: &Self) -> Ordering {
        other
            .sort_key
            .total_cmp(&self.sort_key)
            .then_with(|| self.id.cmp(other.id))
    }
}

/// Keeps the first [`MAX_LISTED_CASES`] cases by rank, in bounded memory.
pub(crate) struct TopKCases<'a> {
    suite: &'a Suite,
    total: u64,
    cases: Vec<RankedCase<'a>>,
    /// The last case that was kept at the latest truncation.
    cutoff: Option<RankedCase<'a>>,
}

impl<'a> TopKCases<'a> {
    pub(crate) fn new(suite: &'a Suite) -> Self {
        Self {
            suite,
            total: 0,
            cases: Vec::new(),
            cutoff: None,
        }
    }

    pub(crate) fn add_case(&mut self, index: u32, sort_key: f64) {
        self.total += 1;
        let case = RankedCase {
            sort_key,
            id: self.suite.cases.get(index),
            index,
        };
        if self
            .cutoff
            .is_none_or(|cutoff| case.compare_rank(&cutoff).is_lt())
        {
            self.cases.push(case);
        }
        if self.cases.len() == 2 * MAX_LISTED_CASES {
            self.cutoff = Some(
                *self
                    .cases
                    .select_nth_unstable_by(MAX_LISTED_CASES - 1, RankedCase::compare_rank)
                    .1,
            );
            self.cases.truncate(MAX_LISTED_CASES);
        }
    }

    /// The list of the candidate's cases that were added.
    pub(crate) fn into_list(self, observations: &Observations<'_>) -> CaseList {
        self.build_list(|case| {
            (
                Some(case),
                observations
                    .baseline
                    .and_then(|baseline| baseline.case_map.get_baseline_case(case)),
            )
        })
    }

    /// `get_indexes` maps an added index to the case's indexes in the candidate and in the baseline.
    fn build_list(mut self, get_indexes: impl Fn(u32) -> (Option<u32>, Option<u32>)) -> CaseList {
        self.cases.sort_unstable_by(RankedCase::compare_rank);
        let mut list = CaseList {
            total: self.total,
            cases: Vec::new(),
        };
        for case in self.cases.iter().take(MAX_LISTED_CASES) {
            let (candidate_index, baseline_index) = get_indexes(case.index);
            let location = self.suite.case_locations.get(&case.index).cloned();
            list.cases.push(CaseName {
                id: case.id.to_owned(),
                location,
                group: None,
                candidate_index,
                baseline_index,
            });
        }
        list
    }
}

/// Scores how far a case is on the bad side of a rule.
struct CaseScorer {
    /// 1 if high values are bad, and -1 if low values are. `None` if that is unknown.
    sign: Option<f64>,
    is_verdict: bool,
    /// Whether the rule is a count, for which one bad attempt is as bad as many.
    counts_any_attempt: bool,
}

impl CaseScorer {
    fn new(requirement: &Requirement) -> Self {
        let sign = match (requirement.kind, requirement.floor, requirement.ceiling) {
            (RuleKind::Failures, ..) => Some(-1.0),
            (RuleKind::Regressions | RuleKind::Equivalence | RuleKind::NoSignificantDrop, ..)
            | (_, Some(_), Some(_)) => requirement.polarity.map(|polarity| {
                if polarity == Polarity::Lower {
                    1.0
                } else {
                    -1.0
                }
            }),
            (_, Some(_), None) => Some(-1.0),
            _ => Some(1.0),
        };
        Self {
            sign,
            is_verdict: requirement.unit == Unit::Proportion,
            counts_any_attempt: requirement.kind.is_count() && !requirement.confirm,
        }
    }

    /// Whether `aggregate` has only good verdicts.
    fn is_clean(&self, aggregate: CaseAggregate) -> bool {
        self.is_verdict
            && aggregate.missing_count == 0
            && self
                .sign
                .is_none_or(|sign| !aggregate.has_verdict(sign > 0.0))
    }

    /// Higher is worse. A case with one bad verdict is bad, so it has no score while one is missing.
    fn compute_score(&self, aggregate: CaseAggregate) -> Option<f64> {
        let sign = self.sign?;
        if !self.is_verdict {
            Some(sign * aggregate.compute_mean()?)
        } else if aggregate.has_verdict(sign > 0.0) {
            Some(1.0)
        } else {
            (aggregate.observed_count > 0 && aggregate.missing_count == 0).then_some(0.0)
        }
    }

    /// How much worse `candidate` is than `baseline`.
    ///
    /// With repeats, a verdict has changed if it gained its first bad attempt, or if its rate moved by
    /// at least a half. A smaller movement of a flaky case is noise.
    fn compute_change(&self, candidate: CaseAggregate, baseline: CaseAggregate) -> Option<f64> {
        let score_change = self.compute_score(candidate)? - self.compute_score(baseline)?;
        if !self.is_verdict || self.counts_any_attempt {
            return Some(score_change);
        }
        let rate_change = self.sign? * (candidate.compute_mean()? - baseline.compute_mean()?);
        (score_change > 0.0 || rate_change.abs() >= 0.5).then_some(rate_change)
    }

    /// The score above which a case is failing, if there is one.
    fn find_failing_score(&self, requirement: &Requirement) -> Option<f64> {
        if self.is_verdict {
            return Some(0.0);
        }
        let sign = self
            .sign
            .filter(|_| matches!(requirement.kind, RuleKind::Mean | RuleKind::Quantile))?;
        let threshold = if sign > 0.0 {
            requirement.ceiling
        } else {
            requirement.floor
        };
        Some(sign * threshold?.value)
    }
}

/// With a baseline, an unpaired rule also lists the failing cases that regressed.
pub(crate) fn list_cases(observations: &Observations<'_>, requirement: &Requirement) -> CaseLists {
    let [
        mut failing,
        mut regressed,
        mut fixed,
        mut missing,
        mut flaky,
    ] = [(); 5].map(|()| TopKCases::new(observations.data.view.suite));
    let scorer = CaseScorer::new(requirement);
    let failing_score = scorer.find_failing_score(requirement);
    let is_paired = observations.is_paired;
    observations.for_each_matching_case(
        |Observation {
             candidate,
             baseline,
             ..
         }| {
            !scorer.is_clean(*candidate)
                || baseline.is_some_and(|baseline| !scorer.is_clean(baseline))
        },
        |case, observation| {
            if observation.is_incomplete() {
                missing.add_case(case, 0.0);
            }
            if scorer.is_verdict
                && observation.candidate.has_verdict(true)
                && observation.candidate.has_verdict(false)
            {
                flaky.add_case(case, 0.0);
            }
            let Some(score) = scorer.compute_score(observation.candidate) else {
                return;
            };
            let is_failing = failing_score.is_some_and(|failing_score| score > failing_score);
            if is_failing && !is_paired {
                failing.add_case(case, score);
            }
            let Some(change) = observations
                .aggregate_pair_in(case, AttemptRange::ALL)
                .and_then(|pair| scorer.compute_change(observation.candidate, pair))
            else {
                return;
            };
            if change > 0.0 && (is_failing || is_paired) {
                regressed.add_case(case, change);
            } else if change < 0.0 && is_paired {
                fixed.add_case(case, -change);
            }
        },
    );
    // Planned cases that never ran have no ids.
    missing.total += observations.unknown_count;
    let mut lists = CaseLists {
        failing: failing.into_list(observations),
        regressed: regressed.into_list(observations),
        fixed: fixed.into_list(observations),
        missing: missing.into_list(observations),
        flaky: flaky.into_list(observations),
        ..CaseLists::default()
    };
    if let Some(baseline) = observations.baseline {
        let mut removed = TopKCases::new(baseline.data.view.suite);
        for &baseline_case in observations.removed_cases {
            removed.add_case(baseline_case, 0.0);
        }
        lists.removed = removed.build_list(|baseline_case| (None, Some(baseline_case)));
    }
    lists
}
