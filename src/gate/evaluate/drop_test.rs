//! The exact stratified test of whether the candidate's verdicts are worse than the baseline's.

use std::collections::BTreeMap;

use super::float::round_difference;
use super::observations::{CaseRef, Observation, Observations};
use super::test_result::{DropPValues, TestResult};
use crate::decision::{DropTest, Reason};
use crate::gate::data::aggregate::CaseAggregate;
use crate::gate::data::system_view::AttemptRange;
use crate::policy::State;
use crate::stats::{Stratum, compute_drop_p_value, estimate_detectable_drop};

/// How the candidate's missing verdicts enter the test. The baseline's never do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MissingVerdicts {
    Excluded,
    Failed,
}

/// Decides `test` at the level `alpha` times `alpha_fraction`. It is one of `group_count` tests.
pub(crate) fn run_drop_test(
    observations: &Observations<'_>,
    good_verdict: bool,
    alpha: f64,
    alpha_fraction: f64,
    group_count: usize,
    test: &mut TestResult,
) {
    let strata = build_strata(observations, good_verdict, MissingVerdicts::Excluded);
    let p_value = compute_drop_p_value(&strata);
    let mut worst_p_value = p_value;
    if test.result.counts.missing > 0 {
        worst_p_value = p_value.min(compute_drop_p_value(&build_strata(
            observations,
            good_verdict,
            MissingVerdicts::Failed,
        )));
    }
    let p_values = DropPValues {
        observed: p_value / alpha_fraction,
        worst_case: worst_p_value / alpha_fraction,
    };
    test.drop_p_values = Some(p_values);
    test.result.drop_test = Some(DropTest {
        p_value,
        detectable_drop: estimate_detectable_drop(
            &strata,
            alpha * alpha_fraction / group_count as f64,
        ),
    });
    test.result.interval.estimate = test
        .result
        .candidate_estimate
        .zip(test.result.baseline_estimate)
        .map(|(candidate, baseline)| round_difference(candidate - baseline, 1.0));
    set_drop_state(
        test,
        p_values.observed <= alpha,
        p_values.worst_case <= alpha,
    );
}

pub(crate) fn set_drop_state(
    test: &mut TestResult,
    is_significant: bool,
    is_significant_at_worst: bool,
) {
    if is_significant {
        test.set_evidence(State::Fail, Reason::SignificantDrop);
    } else if is_significant_at_worst || test.result.counts.observed == 0 {
        test.set_evidence(
            State::InsufficientEvidence,
            Reason::MissingCouldChangeOutcome,
        );
    } else {
        test.set_evidence(State::Pass, Reason::NoSignificantDrop);
    }
}

/// One stratum for each case of the paired `observations`, or for each cluster that tags define.
pub(crate) fn build_strata(
    observations: &Observations<'_>,
    good_verdict: bool,
    missing: MissingVerdicts,
) -> Vec<Stratum> {
    let mut strata = Vec::new();
    let mut cases_by_cluster: BTreeMap<u32, Vec<(u32, Observation)>> = BTreeMap::new();
    match &observations.data.tag_clusters {
        None => observations.for_each_class(|observation| {
            strata.push(build_case_stratum(&observation, good_verdict, missing))
        }),
        Some(clusters) => observations.for_each_case(|observation| match observation.case {
            CaseRef::Candidate(case) => cases_by_cluster
                .entry(clusters.get_cluster(case).unwrap_or(case))
                .or_default()
                .push((case, observation)),
            CaseRef::Removed(_) | CaseRef::Unknown => {
                strata.push(build_case_stratum(&observation, good_verdict, missing))
            }
        }),
    }
    for cases in cases_by_cluster.into_values() {
        strata.push(match &cases[..] {
            [(_, observation)] => build_case_stratum(observation, good_verdict, missing),
            _ => build_cluster_stratum(observations, &cases, good_verdict, missing),
        });
    }
    strata
}

fn build_case_stratum(
    observation: &Observation,
    good_verdict: bool,
    missing: MissingVerdicts,
) -> Stratum {
    let (candidate, mut baseline) = (
        observation.candidate,
        observation.baseline.unwrap_or_default(),
    );
    // A planned case with no result in either run could be a new failure.
    if missing == MissingVerdicts::Failed && matches!(observation.case, CaseRef::Unknown) {
        baseline = CaseAggregate {
            sum: f64::from(good_verdict),
            observed_count: 1,
            ..CaseAggregate::default()
        };
    }
    Stratum {
        candidate_attempts: if missing == MissingVerdicts::Failed {
            candidate.count_attempts()
        } else {
            candidate.observed_count
        },
        candidate_passes: candidate.count_verdicts(good_verdict),
        baseline_attempts: baseline.observed_count,
        baseline_passes: baseline.count_verdicts(good_verdict),
        case_count: observation.case_count,
    }
}

/// The cases of a cluster can fail together, so each of its rounds is one trial. A round passes if
/// its pass count is at least the mean over both runs, which keeps the rounds exchangeable.
fn build_cluster_stratum(
    observations: &Observations<'_>,
    cases: &[(u32, Observation)],
    good_verdict: bool,
    missing: MissingVerdicts,
) -> Stratum {
    let (mut candidate_rounds, mut baseline_rounds) = (Vec::new(), Vec::new());
    let round_count = cases
        .iter()
        .map(|(_, observation)| {
            observation
                .candidate
                .count_attempts()
                .max(observation.baseline.unwrap_or_default().count_attempts())
        })
        .max()
        .unwrap_or(0);
    for round in 0..round_count {
        let (mut candidate, mut baseline) = (CaseAggregate::default(), CaseAggregate::default());
        let group = AttemptRange {
            offset: round,
            stride: round_count,
            limit: None,
        };
        for &(case, _) in cases {
            candidate.add_aggregate(observations.aggregate_candidate(case, group));
            baseline.add_aggregate(
                observations
                    .aggregate_pair_in(case, group)
                    .unwrap_or(CaseAggregate::ABSENT),
            );
        }
        let is_made = round
            < observations
                .window
                .candidate_limit
                .unwrap_or(observations.data.view.round_count);
        if is_made && (candidate.missing_count == 0 || missing == MissingVerdicts::Failed) {
            candidate_rounds.push(u64::from(candidate.count_verdicts(good_verdict)));
        }
        if baseline.missing_count == 0 {
            baseline_rounds.push(u64::from(baseline.count_verdicts(good_verdict)));
        }
    }
    let total: u64 = candidate_rounds.iter().chain(&baseline_rounds).sum();
    let trial_count = (candidate_rounds.len() + baseline_rounds.len()) as u64;
    let [candidate_passes, baseline_passes] = [&candidate_rounds, &baseline_rounds].map(|rounds| {
        rounds
            .iter()
            .filter(|&&pass_count| pass_count * trial_count >= total)
            .count() as u32
    });
    Stratum {
        candidate_attempts: candidate_rounds.len() as u32,
        candidate_passes,
        baseline_attempts: baseline_rounds.len() as u32,
        baseline_passes,
        case_count: 1,
    }
}
