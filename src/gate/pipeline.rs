//! Runs the stages for one policy.

use std::collections::HashMap;

use super::data::pairing::SystemPairing;
use super::data::retries::count_unmatched_retries;
use super::data::waivers::Waivers;
use super::describe::breakdowns::list_breakdowns;
use super::describe::drops::list_significant_drops;
use super::describe::notices::{
    add_notices, list_partial_causes, list_run_notices, list_untagged_notices,
};
use super::describe::summary::summarize_metrics;
use super::request::Request;
use super::resolve::exit_status::set_exit_status;
use super::resolve::negative_names::find_polarity_error;
use super::resolve::retry_requests::list_retry_requests;
use super::resolve::rule_result::resolve_rule;
use super::review::approvals::ReviewLog;
use super::review::rule_review::{JudgesByMetric, evaluate_removed_metrics, evaluate_rules};
use super::validate::bind::{BoundRuleSet, bind_rules};
use super::validate::coverage::find_unread_suites;
use super::validate::references::check_references;
use super::validate::size::{check_sparse_size, check_test_count};
use crate::decision::{Action, Decision, ExitStatus, GateReason, Notice, ReviewItem, RunSummary};
use crate::diagnostic::Diagnostic;

/// Whether to describe the run as well as decide its rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    RulesOnly,
    WithSummary,
}

/// Decides the policy of `request`, without comparing it with the base policy.
pub(super) fn run_stages(
    request: &Request<'_>,
    scope: Scope,
    review_log: &mut ReviewLog<'_>,
) -> Result<Decision, Vec<Diagnostic>> {
    let policy = request.policy;
    check_sparse_size(request)?;
    let pairing = SystemPairing::new(request)?;

    let (mut errors, notices) = check_references(policy, &pairing.candidates);
    let rule_sets: Vec<_> = pairing
        .candidates
        .iter()
        .map(|candidate| bind_rules(candidate, request.labels, &mut errors))
        .collect();
    errors.extend(check_test_count(policy, &rule_sets).err());
    let waivers = Waivers {
        policy,
        date: request.date,
    };
    waivers.check_expiry_dates(&mut errors);
    // A base policy cannot be expected to read a suite that is new.
    if errors.is_empty() && scope == Scope::WithSummary {
        errors = find_unread_suites(request, &rule_sets);
    }
    if !errors.is_empty() {
        errors.sort();
        errors.dedup();
        return Err(errors);
    }

    let systems = pairing
        .candidates
        .iter()
        .map(|candidate| &candidate.data)
        .chain(&pairing.removed_systems);
    let mut decision = Decision {
        action: Action::Block,
        exit_status: ExitStatus::Incomplete,
        reasons: Vec::new(),
        confidence_level: policy.confidence_level,
        has_rules: !policy.rules.is_empty(),
        has_baseline: request.baseline.is_some(),
        subjects: systems.map(|data| data.view.get_subject()).collect(),
        round_count: pairing
            .candidates
            .iter()
            .map(|candidate| candidate.data.view.round_count)
            .min()
            .unwrap_or(0),
        rules: Vec::new(),
        judges: Vec::new(),
        summary: RunSummary::default(),
        waivers: waivers.list_results(request.run),
        partial_causes: list_partial_causes(&pairing.candidates),
        notices,
        policy_review: None,
        approved_by: request.approvals.approved_by.to_vec(),
        approved_items: Vec::new(),
        pending_items: Vec::new(),
        retry_requests: Vec::new(),
    };
    let mut judges = JudgesByMetric::new();
    for rule_set in &rule_sets {
        decide_system(
            request,
            waivers,
            rule_set,
            review_log,
            &mut judges,
            &mut decision,
        )?;
        if scope == Scope::WithSummary {
            add_notices(&mut decision.notices, list_run_notices(rule_set.candidate));
            summarize_metrics(rule_set, &mut decision.summary, &mut decision.notices)?;
            decision
                .summary
                .breakdowns
                .extend(list_breakdowns(rule_set)?);
            decision
                .summary
                .drops
                .extend(list_significant_drops(rule_set));
            add_notices(&mut decision.notices, list_untagged_notices(rule_set));
            add_notices(&mut decision.notices, rule_set.notices.clone());
        }
    }
    decision.judges = judges.into_values().flatten().collect();
    decide_removed_results(waivers, &pairing, review_log, &mut decision);
    let rule_indexes: HashMap<&String, usize> =
        policy.rules.iter().map(|rule| &rule.id).zip(0..).collect();
    decision
        .rules
        .sort_by_cached_key(|rule| rule_indexes[&rule.id]);
    if let attempt_count @ 1.. = count_unmatched_retries(request.run) {
        let notice = Notice::UnmatchedRetries { attempt_count };
        decision.notices.push(notice);
    }
    if !policy.ignored_keys.is_empty() {
        decision
            .notices
            .push(Notice::IgnoredKeys(policy.ignored_keys.clone()));
    }

    if decision.has_rules && !decision.partial_causes.is_empty() {
        decision.reasons.push(GateReason::PartialRun);
    }
    if request.is_baseline_unavailable
        && !request.is_first_policy
        && !review_log.request_approval(ReviewItem::MissingBaseline)
    {
        decision.reasons.push(GateReason::BaselineMissing);
    }
    for item in request.review_items {
        let reason = if *item == ReviewItem::RedrawnResults {
            GateReason::ResultsRedrawn
        } else {
            GateReason::ProtectedPathsChanged
        };
        if !review_log.request_approval(item.clone()) && !decision.reasons.contains(&reason) {
            decision.reasons.push(reason);
        }
    }
    if policy.require_approval && !review_log.request_approval(ReviewItem::Release) {
        decision.reasons.push(GateReason::ApprovalRequired);
    }
    set_exit_status(request, &mut decision);
    Ok(decision)
}

fn decide_system(
    request: &Request<'_>,
    waivers: Waivers<'_>,
    rule_set: &BoundRuleSet<'_>,
    review_log: &mut ReviewLog<'_>,
    judges: &mut JudgesByMetric,
    decision: &mut Decision,
) -> Result<(), Vec<Diagnostic>> {
    let candidate = rule_set.candidate;
    let evaluations = evaluate_rules(request, rule_set, review_log, judges);
    let errors: Vec<Diagnostic> = evaluations
        .iter()
        .filter_map(|evaluation| find_polarity_error(&candidate.data, evaluation))
        .collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    decision
        .retry_requests
        .extend(list_retry_requests(rule_set, &evaluations));
    for evaluation in evaluations {
        let baseline_subject = candidate
            .baseline
            .as_ref()
            .map(|baseline| baseline.data.view.get_subject());
        decision.rules.extend(resolve_rule(
            evaluation,
            waivers,
            candidate.data.view.get_subject(),
            baseline_subject,
        ));
    }
    Ok(())
}

/// Decides the rules on the metrics and systems that only the baseline has.
fn decide_removed_results(
    waivers: Waivers<'_>,
    pairing: &SystemPairing<'_>,
    review_log: &mut ReviewLog<'_>,
    decision: &mut Decision,
) {
    let paired = pairing
        .candidates
        .iter()
        .filter_map(|candidate| Some((&candidate.baseline.as_ref()?.data, Some(&candidate.data))));
    for (baseline, candidate) in paired.chain(
        pairing
            .removed_systems
            .iter()
            .map(|baseline| (baseline, None)),
    ) {
        let subject = baseline.view.get_subject();
        for evaluation in evaluate_removed_metrics(baseline, candidate, review_log) {
            decision.rules.extend(resolve_rule(
                evaluation,
                waivers,
                subject.clone(),
                Some(subject.clone()),
            ));
        }
    }
}
