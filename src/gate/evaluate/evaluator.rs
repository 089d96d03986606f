//! Runs one rule's test on one slice of cases.

use super::allowance::{AllowanceMethod, JudgeAllowance};
use super::analyses::{AnalysisPlan, PlannedAnalysis};
use super::case_lists::list_cases;
use super::confirmation::ConfirmationTest;
use super::count_test::{run_count_test, run_total_test};
use super::drop_test::run_drop_test;
use super::estimand::{Endpoint, Estimand};
use super::interval_test::IntervalTest;
use super::judges::{JudgeValidation, JudgeValidator};
use super::observations::{Observations, RemovedCaseHandling};
use super::statistics::{SummaryStatistics, compute_statistics};
use super::test_result::TestResult;
use super::units::Grouping;
use crate::decision::{Reason, RuleKind, Threshold};
use crate::gate::data::case_set::CaseSet;
use crate::gate::data::metric::Metric;
use crate::gate::data::pairing::Candidate;
use crate::gate::data::slices::Slice;
use crate::gate::validate::bind::BoundRule;
use crate::policy::{Derivation, State};
use crate::run::Polarity;
use crate::stats::{Sample, compute_analysis_schedule};

pub(crate) struct RuleEvaluator<'e, 'v> {
    pub(crate) candidate: &'e Candidate<'e>,
    pub(crate) bound_rule: &'e BoundRule<'e>,
    pub(crate) validator: &'e JudgeValidator<'v, 'v>,
    pub(crate) validation: &'e JudgeValidation,
    /// The number of the rule's slices, and of the cases in all of them.
    pub(crate) slice_count: usize,
    pub(crate) case_count: u64,
}

impl RuleEvaluator<'_, '_> {
    /// Returns the result of the latest decisive analysis, or else of the latest.
    pub(crate) fn run_test(
        &self,
        slice: &Slice,
        removed_handling: RemovedCaseHandling,
    ) -> TestResult {
        let BoundRule {
            rule,
            baseline_metric,
            requirement,
            incompatibility,
            ..
        } = self.bound_rule;
        if incompatibility.is_some() {
            return TestResult::default();
        }
        if rule.check.needs_baseline() && baseline_metric.is_none() {
            return TestResult::from_unmet_precondition(Reason::BaselineMissing);
        }
        let plan = AnalysisPlan::new(self.candidate, requirement);
        let mut test = self.run_analysis(slice, removed_handling, plan.analyses[0]);
        if test.is_decided_as(State::InsufficientEvidence) && requirement.kind.has_interval() {
            let mut earlier_tests = plan.analyses[1..]
                .iter()
                .map(|&analysis| self.run_analysis(slice, removed_handling, analysis));
            test = earlier_tests
                .find(|earlier| {
                    earlier.is_decided_as(State::Pass) || earlier.is_decided_as(State::Fail)
                })
                .unwrap_or(test);
        }
        if plan.is_premature {
            test.unmet_preconditions.push(Reason::TooFewRounds);
        }
        test.next_round_count = plan.next_round_count;
        let round_count = self.candidate.data.view.round_count;
        if !test.unconfirmed_cases.is_empty()
            && round_count < requirement.max_rounds
            && self
                .candidate
                .data
                .policy
                .evaluation
                .as_ref()
                .is_none_or(|evaluation| evaluation.retry_command.is_none())
        {
            // Without targeted retries, only further rounds can confirm or clear a regression.
            test.next_round_count = compute_analysis_schedule(requirement.max_rounds)
                .into_iter()
                .map(|analysis| analysis.round_count)
                .find(|&count| count > round_count);
        }
        test
    }

    fn run_analysis(
        &self,
        slice: &Slice,
        removed_handling: RemovedCaseHandling,
        analysis: PlannedAnalysis,
    ) -> TestResult {
        let requirement = &self.bound_rule.requirement;
        let observations = Observations {
            window: analysis.window,
            ..self.observe_slice(slice, removed_handling)
        };
        let statistics = compute_statistics(&observations);
        let mut test = TestResult::default();
        test.result.counts = statistics.counts.clone();
        if removed_handling != RemovedCaseHandling::Exclude {
            test.result.counts.removed = slice.removed_cases.len() as u64;
            test.result.counts.shortened = slice.shortened_count;
        }
        test.result.baseline_estimate = statistics.baseline_mean;
        test.result.candidate_estimate = statistics.baseline_mean.and(statistics.candidate_mean);
        test.result.case_lists = list_cases(&observations, requirement);
        test.result.rounds = analysis.round_count;

        let max_count = requirement.ceiling.map_or(0.0, |threshold| threshold.value);
        let alpha = self.candidate.data.policy.get_alpha();
        let bad_verdict = requirement.polarity == Some(Polarity::Lower);
        match requirement.kind {
            RuleKind::Failures => run_count_test(&observations, false, max_count, &mut test),
            RuleKind::Passes => run_count_test(&observations, true, max_count, &mut test),
            RuleKind::Regressions if requirement.confirm => {
                let retry_values = &self.bound_rule.retry_values;
                ConfirmationTest {
                    bad_verdict,
                    max_count,
                    case_count: self.case_count,
                    alpha,
                    retry_values,
                }
                .count_regressions(&observations, &mut test);
            }
            RuleKind::Regressions => {
                run_count_test(&observations, bad_verdict, max_count, &mut test)
            }
            RuleKind::NoSignificantDrop => run_drop_test(
                &observations,
                !bad_verdict,
                alpha,
                analysis.alpha_fraction,
                self.slice_count,
                &mut test,
            ),
            RuleKind::Total => {
                test.result.rounds =
                    (requirement.max_rounds > 1).then_some(self.candidate.data.view.round_count);
                run_total_test(
                    &observations,
                    max_count,
                    test.result.rounds.unwrap_or(1),
                    &mut test,
                );
            }
            RuleKind::Rate
            | RuleKind::FailureRate
            | RuleKind::Mean
            | RuleKind::Quantile
            | RuleKind::Superiority
            | RuleKind::NonInferiority
            | RuleKind::Equivalence => {
                self.run_interval_test(&observations, &statistics, analysis, &mut test);
            }
        }
        self.check_preconditions(&mut test);
        test
    }

    fn observe_slice<'s>(
        &'s self,
        slice: &'s Slice,
        removed_handling: RemovedCaseHandling,
    ) -> Observations<'s> {
        let Candidate { data, baseline, .. } = self.candidate;
        let mut unknown_count = data.count_unknown_cases();
        // A lost shard appears both as unknown cases and as removed cases, and is missing only once.
        if let Some(baseline) = baseline
            && removed_handling != RemovedCaseHandling::Exclude
            && !slice.removed_cases.is_empty()
        {
            unknown_count = unknown_count.saturating_sub(baseline.case_map.removed_count);
        }
        Observations {
            baseline: baseline.as_ref(),
            baseline_metric: self.bound_rule.baseline_metric.as_deref(),
            is_paired: self.bound_rule.rule.check.needs_baseline(),
            removed_cases: &slice.removed_cases,
            removed_handling,
            unknown_count: unknown_count + slice.unassigned_count,
            ..Observations::new(data, &self.bound_rule.metric, &slice.cases)
        }
    }

    fn run_interval_test(
        &self,
        observations: &Observations<'_>,
        statistics: &SummaryStatistics,
        analysis: PlannedAnalysis,
        test: &mut TestResult,
    ) {
        let (data, requirement) = (&self.candidate.data, &self.bound_rule.requirement);
        let mut groupings = vec![Grouping::TagClusters];
        if data.has_input_clusters() {
            groupings.push(Grouping::AllClusters);
        }
        if statistics.has_unequal_clusters {
            groupings.push(Grouping::ClusterMeans);
        }
        let estimands: Vec<Estimand<'_>> = groupings
            .into_iter()
            .map(|grouping| match requirement.quantile {
                Some(quantile) => Estimand::from_quantile(observations, grouping, quantile),
                None => Estimand::from_mean(observations, grouping, statistics),
            })
            .collect();
        let interval_test = IntervalTest {
            requirement,
            estimand: &estimands[0],
            alternatives: &estimands[1..],
            allowances: &self.build_allowances(observations),
            alpha: data.policy.get_alpha(),
            alpha_fraction: analysis.alpha_fraction,
            group_count: analysis.window.group_count,
        };
        interval_test.decide_interval(test);
    }

    /// One allowance for each validated judge of the rule's metric.
    fn build_allowances(&self, observations: &Observations<'_>) -> Vec<JudgeAllowance> {
        let (data, requirement) = (&self.candidate.data, &self.bound_rule.requirement);
        let [slice_matrices, overall_matrices] =
            [observations.cases, &CaseSet::All(data.view.count_cases())].map(|cases| {
                self.validator
                    .count_slice_labels(self.validation, cases, requirement.inference)
            });
        let mut allowances = Vec::new();
        for ((slice_matrix, overall_matrix), assessment) in slice_matrices
            .into_iter()
            .zip(overall_matrices)
            .zip(&self.validation.assessments)
        {
            let verdict = data
                .metrics
                .resolve_metric(&assessment.metric)
                .expect("the validator resolved this metric");
            let adverse_verdicts = self.find_adverse_verdicts(&verdict);
            let method = match requirement.kind {
                RuleKind::Mean => AllowanceMethod::Mean(build_adverse_samples(
                    observations,
                    &verdict,
                    adverse_verdicts,
                )),
                kind if kind.is_comparison() && requirement.quantile.is_none() => {
                    AllowanceMethod::Difference
                }
                _ => AllowanceMethod::Rate,
            };
            allowances.push(JudgeAllowance {
                slice_matrix,
                overall_matrix,
                adverse_verdicts,
                method,
            });
        }
        allowances
    }

    /// By [`Endpoint`], the value of `verdict` that goes with low and with high values of the rule's metric.
    fn find_adverse_verdicts(&self, verdict: &Metric) -> [bool; 2] {
        let derivation = self
            .candidate
            .data
            .policy
            .metrics
            .get(&verdict.name)
            .and_then(|spec| spec.value.derivation.as_ref());
        match (
            derivation,
            self.bound_rule
                .metric
                .metadata
                .polarity
                .or(self.bound_rule.requirement.polarity),
        ) {
            _ if self.bound_rule.metric.is_verdict() => [false, true],
            (Some(Derivation::From { pass_max: None, .. }), _) | (None, Some(Polarity::Higher)) => {
                [false, true]
            }
            (Some(Derivation::From { pass_min: None, .. }), _) | (None, Some(Polarity::Lower)) => {
                [true, false]
            }
            // The verdict is false on both sides of a band.
            _ => [false, false],
        }
    }

    fn check_preconditions(&self, test: &mut TestResult) {
        let (rule, counts) = (self.bound_rule.rule, &test.result.counts);
        if counts.observed == 0 {
            test.result.evidence_state = State::InsufficientEvidence;
            test.unmet_preconditions.push(Reason::NoObservations);
        }
        if rule
            .max_missing_fraction
            .is_some_and(|max_fraction| counts.missing_fraction > max_fraction)
        {
            test.unmet_preconditions
                .push(Reason::MissingnessExceedsPolicy);
        }
        if rule
            .min_support
            .is_some_and(|min_support| counts.observed < min_support)
        {
            test.unmet_preconditions.push(Reason::InsufficientSupport);
        }
    }
}

/// By [`Endpoint`], the sample of the rate of the adverse value of `verdict` on the cases of `observations`.
fn build_adverse_samples(
    observations: &Observations<'_>,
    verdict: &Metric,
    adverse_verdicts: [bool; 2],
) -> [Sample; 2] {
    let verdicts = Observations {
        window: observations.window,
        ..Observations::new(observations.data, verdict, observations.cases)
    };
    let estimand = Estimand::from_mean(
        &verdicts,
        Grouping::AllClusters,
        &compute_statistics(&verdicts),
    );
    adverse_verdicts.map(|adverse_verdict| {
        let endpoint = if adverse_verdict {
            Endpoint::Upper
        } else {
            Endpoint::Lower
        };
        estimand
            .build_hypothesis(
                endpoint,
                Threshold {
                    value: 0.5,
                    strict: false,
                },
            )
            .sample
    })
}
