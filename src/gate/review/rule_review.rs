//! Evaluates each rule of one system, with the approvals that it needs.

use super::approvals::ReviewLog;
use super::measurement::find_measurement_changes;
use super::removed_cases::{
    RemovalEffect, assess_removal, evaluate_approved_removal, evaluate_pending_removal,
};
use crate::decision::{
    JudgeAssessment, MeasurementChange, Reason, Requirement, ReviewItem, RuleKind,
};
use crate::gate::data::pairing::Candidate;
use crate::gate::data::selection::{list_unassigned_cases, select_cases};
use crate::gate::data::slices::{MetricPair, Slice, Slices, split_cases};
use crate::gate::data::system_data::SystemData;
use crate::gate::data::waivers::Waivers;
use crate::gate::evaluate::case_lists::MAX_LISTED_CASES;
use crate::gate::evaluate::evaluator::RuleEvaluator;
use crate::gate::evaluate::judges::JudgeValidator;
use crate::gate::evaluate::multiplicity::{correct_drop_tests, correct_interval_tests};
use crate::gate::evaluate::test_result::TestResult;
use crate::gate::request::Request;
use crate::gate::validate::bind::{BoundRule, BoundRuleSet};
use crate::gate::validate::polarity::infer_polarities;
use crate::gate::validate::requirement::build_requirement;
use crate::labels::Labels;
use crate::policy::{Policy, Rule, State};
use crate::run::names::FILE_TAG;

/// The distinct assessments of each metric's judge, over all systems.
pub(crate) type JudgesByMetric = indexmap::IndexMap<String, Vec<JudgeAssessment>>;

/// One rule's results on one system.
pub(crate) struct RuleEvaluation<'a> {
    pub(crate) rule: &'a Rule,
    pub(crate) requirement: Requirement,
    /// Why the metric's judge must not decide.
    pub(crate) judge_precondition: Option<Reason>,
    /// Whether the rule has `requires_manual_review` and no approval.
    pub(crate) needs_manual_review: bool,
    /// By the name of their group.
    pub(crate) tests: Vec<(Option<String>, TestResult)>,
}

/// How many of the cases that a rule reads have a pair in the baseline.
#[derive(Clone, Copy, Default)]
struct PairCounts {
    case_count: u64,
    paired_count: u64,
}

/// Evaluates `rule_set`, and adds the judges of its metrics to `judges`.
pub(crate) fn evaluate_rules<'a>(
    request: &Request<'_>,
    rule_set: &BoundRuleSet<'a>,
    review_log: &mut ReviewLog<'_>,
    judges: &mut JudgesByMetric,
) -> Vec<RuleEvaluation<'a>> {
    let candidate = rule_set.candidate;
    let waivers = Waivers {
        policy: request.policy,
        date: request.date,
    };
    let validator = JudgeValidator::new(
        &candidate.data,
        candidate.baseline.as_ref().map(|baseline| &baseline.data),
        request.labels,
    );
    let mut evaluations = Vec::new();
    for bound_rule in &rule_set.rules {
        let Some(mut slices) = build_slices(candidate, bound_rule, waivers, request.labels) else {
            continue;
        };
        let validation = validator.validate_metric(
            &bound_rule.original_metric,
            bound_rule.requirement.inference,
        );
        for mut judge in validation.assessments.iter().cloned() {
            judge.polarity = rule_set
                .polarities
                .get(&judge.metric)
                .copied()
                .or(judge.polarity);
            let known = judges.entry(judge.metric.clone()).or_default();
            if !known.contains(&judge) {
                known.push(judge);
            }
        }
        let pair_counts = retain_paired_groups(candidate, bound_rule, &mut slices);
        let case_count = slices.values().map(|slice| slice.cases.len() as u64).sum();
        let evaluator = RuleEvaluator {
            candidate,
            bound_rule,
            validator: &validator,
            validation: &validation,
            slice_count: slices.len(),
            case_count,
        };
        let mut evaluation = RuleEvaluation {
            rule: bound_rule.rule,
            requirement: Requirement {
                measurement_changes: find_measurement_changes(candidate, bound_rule),
                ..bound_rule.requirement.clone()
            },
            judge_precondition: validation.find_unmet_reason(),
            needs_manual_review: false,
            tests: evaluate_slices(&evaluator, &slices, review_log),
        };
        evaluation.review_measurement_changes(pair_counts, review_log);
        evaluation.review_pairing(pair_counts, request.policy, review_log);
        evaluation.review_missing_baseline(request.is_first_policy, review_log);
        if bound_rule.rule.requires_manual_review {
            evaluation.needs_manual_review =
                !review_log.request_approval(ReviewItem::ManualReviewRule {
                    rule: bound_rule.rule.id.clone(),
                });
        }
        evaluations.push(evaluation);
    }
    correct_families(candidate.data.policy, &mut evaluations);
    evaluations
}

/// Returns `None` if the rule's conditions select only cases of another suite.
fn build_slices<'a>(
    candidate: &Candidate<'a>,
    bound_rule: &BoundRule<'_>,
    waivers: Waivers<'_>,
    labels: &Labels,
) -> Option<Slices<'a>> {
    let (view, metric, rule) = (&candidate.data.view, &bound_rule.metric, bound_rule.rule);
    let is_whole_suite =
        rule.filter.is_empty() && rule.for_each.is_none() && waivers.policy.waivers.is_empty();
    // A judge's labels are counted by slice, including those on cases that have no value.
    let uses_labels = metric.is_judged() && !labels.rows.is_empty();
    if is_whole_suite && candidate.baseline.is_none() && !uses_labels {
        let (cases, unassigned_count) = candidate.data.select_all_cases(metric, MAX_LISTED_CASES);
        return Some(Slices::from([(
            None,
            Slice {
                unassigned_count,
                ..Slice::new(cases)
            },
        )]));
    }
    let unassigned_cases = list_unassigned_cases(view, &bound_rule.original_metric, rule);
    let mut cases = select_cases(view, &rule.filter);
    let has_cases = !cases.is_empty() || !unassigned_cases.is_empty();
    cases.remove_cases(&unassigned_cases);
    let mut slices = split_cases(
        view,
        metric,
        cases,
        bound_rule.requirement.for_each.as_deref(),
    );
    if let Some(baseline) = &candidate.baseline {
        MetricPair {
            view,
            metric,
            baseline,
            baseline_metric: bound_rule.baseline_metric.as_deref(),
        }
        .record_losses(rule, &mut slices);
    }
    let mut waived_cases = waivers.list_waived_cases(rule, view.suite);
    waived_cases.sort_unstable();
    let unassigned_count = unassigned_cases
        .iter()
        .filter(|case| waived_cases.binary_search(case).is_err())
        .count() as u64;
    for slice in slices.values_mut() {
        slice.unassigned_count = unassigned_count;
        slice.cases.remove_cases(&waived_cases);
    }
    if !waived_cases.is_empty() && slices.values().any(|slice| !slice.cases.is_empty()) {
        slices.retain(|_, slice| !slice.cases.is_empty() || slice.count_losses() > 0);
    }
    (has_cases || slices.values().any(|slice| !slice.removed_cases.is_empty())).then_some(slices)
}

/// For a comparison, removes each group whose cases are all new, and counts the pairs.
fn retain_paired_groups(
    candidate: &Candidate<'_>,
    bound_rule: &BoundRule<'_>,
    slices: &mut Slices<'_>,
) -> PairCounts {
    let mut total = PairCounts::default();
    let (Some(baseline), Some(baseline_metric), true) = (
        &candidate.baseline,
        &bound_rule.baseline_metric,
        bound_rule.rule.check.needs_baseline(),
    ) else {
        return total;
    };
    let mut new_groups = Vec::new();
    for (name, slice) in slices.iter() {
        let mut paired_count = 0;
        for case in slice
            .cases
            .iter()
            .filter(|&case| candidate.data.view.is_applicable(&bound_rule.metric, case))
        {
            total.case_count += 1;
            paired_count += u64::from(match baseline.case_map.get_baseline_case(case) {
                Some(baseline_case) => baseline
                    .data
                    .view
                    .is_applicable(baseline_metric, baseline_case),
                None => baseline.data.view.is_partial(),
            });
        }
        total.paired_count += paired_count;
        if paired_count == 0 && slice.count_losses() == 0 {
            new_groups.push(*name);
        }
    }
    if total.paired_count > 0 {
        for name in new_groups {
            slices.remove(&name);
        }
    }
    total
}

fn evaluate_slices(
    evaluator: &RuleEvaluator<'_, '_>,
    slices: &Slices<'_>,
    review_log: &mut ReviewLog<'_>,
) -> Vec<(Option<String>, TestResult)> {
    let effects: Vec<RemovalEffect> = slices
        .values()
        .map(|slice| assess_removal(evaluator, slice))
        .collect();
    let mut case_count = 0;
    for (slice, effect) in slices.values().zip(&effects) {
        if let RemovalEffect::Relevant(_) = effect {
            case_count += slice.count_losses();
        }
    }
    let is_approved = case_count > 0
        && review_log.request_approval(ReviewItem::RemovedCases {
            rule: evaluator.bound_rule.rule.id.clone(),
            case_count,
        });
    let mut tests = Vec::new();
    for ((name, slice), effect) in slices.iter().zip(effects) {
        let test = match effect {
            RemovalEffect::Irrelevant(test) => Some(test),
            RemovalEffect::Relevant(_) if is_approved => {
                evaluate_approved_removal(evaluator, slice)
            }
            RemovalEffect::Relevant(test) => Some(evaluate_pending_removal(evaluator, slice, test)),
        };
        tests.extend(test.map(|test| (name.map(str::to_owned), test)));
    }
    tests
}

impl RuleEvaluation<'_> {
    /// A change of judge, scale or threshold invalidates a comparison, which then only warns once
    /// that is approved. After any other change, the numbers decide once it is approved.
    fn review_measurement_changes(
        &mut self,
        pair_counts: PairCounts,
        review_log: &mut ReviewLog<'_>,
    ) {
        let changes = &self.requirement.measurement_changes;
        if changes.is_empty() {
            return;
        }
        let is_comparison_invalid = self.rule.check.needs_baseline()
            && changes.iter().any(|change| match change {
                MeasurementChange::Incompatible(_) | MeasurementChange::ThresholdsMoved(_) => true,
                MeasurementChange::RubricChanged { case_count } => {
                    2 * case_count > pair_counts.paired_count
                }
                _ => false,
            });
        let is_approved = review_log.request_approval(ReviewItem::MeasurementChange {
            metric: self.requirement.metric.clone(),
        });
        for (_, test) in &mut self.tests {
            if !is_approved && (is_comparison_invalid || test.result.evidence_state != State::Fail)
            {
                test.review_reason.get_or_insert(Reason::MeasurementChanged);
            } else if is_approved && is_comparison_invalid && !test.is_decided_as(State::Pass) {
                test.unmet_preconditions.push(Reason::MeasurementChanged);
                test.is_excused = true;
            }
        }
    }

    /// A comparison says little about a run in which most cases are new.
    fn review_pairing(
        &mut self,
        pair_counts: PairCounts,
        policy: &Policy,
        review_log: &mut ReviewLog<'_>,
    ) {
        if 2 * pair_counts.paired_count >= pair_counts.case_count {
            return;
        }
        let is_approved = review_log.request_approval(ReviewItem::FewCasesPair {
            rule: self.rule.id.clone(),
        });
        for (_, test) in &mut self.tests {
            // With no pair at all, `NoObservations` keeps blocking unless the review does.
            if pair_counts.paired_count == 0
                && (is_approved || policy.is_blocking(State::ManualReview))
            {
                test.unmet_preconditions.clear();
                if is_approved {
                    test.unmet_preconditions.push(Reason::FewCasesPair);
                    test.is_excused = true;
                }
            }
            if !is_approved && test.result.evidence_state != State::Fail {
                test.review_reason = Some(Reason::FewCasesPair);
            }
        }
    }

    fn review_missing_baseline(&mut self, is_first_policy: bool, review_log: &mut ReviewLog<'_>) {
        for (_, test) in &mut self.tests {
            if test.unmet_preconditions.iter().any(|reason| {
                matches!(
                    reason,
                    Reason::BaselineMissing | Reason::TooFewBaselineAttempts
                )
            }) {
                test.is_excused =
                    is_first_policy || review_log.request_approval(ReviewItem::MissingBaseline);
            }
        }
    }
}

/// Applies Holm's correction to each family of the policy, and to the groups of each other rule.
fn correct_families(policy: &Policy, evaluations: &mut [RuleEvaluation<'_>]) {
    let mut families: Vec<Vec<&mut TestResult>> =
        policy.families.iter().map(|_| Vec::new()).collect();
    for evaluation in evaluations {
        let tests = evaluation.tests.iter_mut().map(|(_, test)| test);
        if evaluation.requirement.kind == RuleKind::NoSignificantDrop {
            correct_drop_tests(tests.collect(), policy.get_alpha());
        } else if evaluation.requirement.kind.has_interval() {
            match policy
                .families
                .iter()
                .position(|family| family.rules.contains(&evaluation.rule.id))
            {
                Some(index) => families[index].extend(tests),
                None => families.push(tests.collect()),
            }
        }
    }
    for family in families {
        correct_interval_tests(family, policy.get_alpha());
    }
}

/// Returns a `CasesRemoved` result for each rule whose metric is in `baseline` but not in
/// `candidate`, unless that is approved. `candidate` is `None` if the system was removed.
pub(crate) fn evaluate_removed_metrics<'a>(
    baseline: &SystemData<'a>,
    candidate: Option<&SystemData<'_>>,
    review_log: &mut ReviewLog<'_>,
) -> Vec<RuleEvaluation<'a>> {
    let polarities = std::cell::LazyCell::new(|| infer_polarities(baseline, &mut Vec::new()));
    let mut evaluations = Vec::new();
    for rule in &baseline.policy.rules {
        if candidate
            .is_none_or(|candidate| candidate.metrics.names.find_rule_metric(rule).is_none())
            && let Some(name) = baseline.metrics.names.find_rule_metric(rule)
            && let Ok(metric) = baseline.metrics.resolve_metric(&name)
            && let Ok(requirement) =
                build_requirement(rule, baseline, &metric, polarities.get(&name).copied())
            && let case_count @ 1.. = select_cases(
                &baseline.view,
                rule.filter
                    .iter()
                    .filter(|condition| condition.tag.value != FILE_TAG),
            )
            .len()
        {
            let tests = vec![(None, TestResult::from_removed_cases(case_count as u64))];
            evaluations.push(RuleEvaluation {
                rule,
                requirement,
                judge_precondition: None,
                needs_manual_review: rule.requires_manual_review,
                tests,
            });
        }
    }
    if !evaluations.is_empty()
        && review_log.request_approval(ReviewItem::RemovedResults(baseline.view.get_subject()))
    {
        evaluations.clear();
    }
    evaluations
}
