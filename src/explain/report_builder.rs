//! Builds a report from a decision.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::advice::{AdviceContext, advise_on_rule};
use super::case_details::collect_case_details;
use super::case_names::{CaseNamer, format_group_name};
use super::headline::{format_description_headline, format_headline};
use super::invocation::Invocation;
use super::judge::describe_assessment;
use super::measurement::build_outcome;
use super::notices::{describe_notice, describe_partial_run};
use super::policy_changes::{build_relaxed, build_waiver};
use super::redaction::Redactor;
use super::requirement::describe_requirement;
use super::review_items::{describe_measurement_change, describe_review_item};
use super::steps::{StepSources, list_steps};
use super::subjects::SubjectNamer;
use super::summary::SummaryBuilder;
use crate::decision::{Decision, GateReason, RuleResult};
use crate::policy::State;
use crate::report::{Approval, Group, Input, JudgeReport, Report, RequirementReport, RuleReport};
use crate::run::Run;
use crate::text::{format_count, format_integer};

/// Builds the report of `decision`. The commands that it suggests repeat `invocation`.
pub fn explain_decision(decision: &Decision, invocation: &Invocation<'_>) -> Report {
    let redactor = Redactor::new(decision);
    let case_details = collect_case_details(decision, invocation, &redactor);
    let mut decision = decision.clone();
    redactor.redact_decision(&mut decision);
    let decision = &decision;

    let namer = SubjectNamer::new(&decision.subjects);
    let case_namer = CaseNamer::new(&case_details);
    let context = AdviceContext {
        has_baseline: decision.has_baseline,
        is_approved: !decision.approved_items.is_empty(),
        baseline_round_count: invocation.baseline.and_then(count_rounds),
        has_any_drop: !decision.summary.drops.is_empty(),
        case_namer: &case_namer,
    };
    let mut rules = Vec::new();
    for rule in &decision.rules {
        let advice = advise_on_rule(rule, &decision.summary.drops, context);
        rules.push(build_rule(rule, namer, advice));
    }
    let judges = build_judges(decision, invocation);
    let partial = deduplicate_sentences(map_items(&decision.partial_causes, |cause| {
        describe_partial_run(cause, namer)
    }));
    let builder = SummaryBuilder::new(decision, namer);
    let summary = &decision.summary;
    Report {
        schema: 1,
        action: decision.action,
        exit_code: decision.exit_status as u8,
        headline: match invocation.policy_digest {
            Some(_) => format_headline(decision, &builder),
            None => format_description_headline(decision),
        },
        reasons: decision.reasons.clone(),
        drops: map_items(&summary.drops, |drop| builder.build_drop(drop)),
        next_steps: list_steps(&StepSources {
            decision,
            invocation,
            rules: &rules,
            judges: &judges,
            partial_causes: &partial,
        }),
        confidence_level: decision.confidence_level,
        rules,
        case_details,
        waivers: map_items(&decision.waivers, build_waiver),
        metrics: map_items(&summary.metrics, |metric| builder.build_metric(metric)),
        judges,
        differences: map_items(&summary.differences, |row| builder.build_difference(row)),
        safety: map_items(&summary.risks, |risk| builder.build_risk(risk)),
        breakdowns: map_items(&summary.breakdowns, |table| builder.build_breakdown(table)),
        partial,
        relaxed: decision.policy_review.as_ref().map(build_relaxed),
        approval: build_approval(decision, namer),
        notices: list_notices(decision, invocation),
        policy: invocation.policy_digest.clone(),
        labels: invocation.labels_digest.clone(),
        inputs: list_inputs(invocation),
        errors: Vec::new(),
    }
}

fn count_rounds(run: &Run) -> Option<u32> {
    run.suites
        .iter()
        .flat_map(|suite| &suite.systems)
        .map(|system| {
            system
                .count_attempts()
                .div_ceil(system.count_cases().max(1)) as u32
        })
        .max()
}

fn map_items<T, U>(items: &[T], convert: impl FnMut(&T) -> U) -> Vec<U> {
    items.iter().map(convert).collect()
}

fn deduplicate_sentences(sentences: Vec<String>) -> Vec<String> {
    IndexSet::<String>::from_iter(sentences)
        .into_iter()
        .collect()
}

fn build_rule(rule: &RuleResult, namer: SubjectNamer, advice: Vec<String>) -> RuleReport {
    let requirement = &rule.requirement;
    let groups = map_items(&rule.groups, |group| Group {
        name: group.name.clone(),
        outcome: build_outcome(requirement, group.result.clone()),
    });
    let mut outcome = build_outcome(requirement, rule.result.clone());
    let has_no_figures = groups
        .iter()
        .all(|group| group.outcome.counts.cases + group.outcome.counts.removed == 0);
    if let Some(worst) = groups.first()
        && !has_no_figures
    {
        let passed_count = groups
            .iter()
            .filter(|group| group.outcome.state == State::Pass)
            .count();
        outcome.measured = format!(
            "{} of {} passed; worst is {}: {}",
            format_integer(passed_count as u64),
            format_count(groups.len() as u64, "group"),
            format_group_name(worst.name.as_deref()),
            worst.outcome.measured
        );
    }
    RuleReport {
        id: rule.id.clone(),
        description: rule.description.clone(),
        line: rule.line,
        metric: rule.metric.clone(),
        suite: rule.subject.suite,
        system: rule.subject.system.clone(),
        severity: rule.severity,
        waived: rule.is_waived,
        action: rule.action,
        requirement: RequirementReport {
            requirement: requirement.clone(),
            change_descriptions: map_items(
                &requirement.measurement_changes,
                describe_measurement_change,
            ),
        },
        outcome,
        groups,
        subject: namer.format_subject(&rule.subject),
        requires: describe_requirement(requirement),
        advice,
    }
}

fn build_judges(decision: &Decision, invocation: &Invocation<'_>) -> Vec<JudgeReport> {
    // By metric, the number of false and of true verdicts.
    let mut verdict_counts: HashMap<&str, [u64; 2]> = HashMap::new();
    for metric in &decision.summary.metrics {
        if let Some(attempts) = metric.attempts {
            let counts = verdict_counts.entry(&metric.name).or_default();
            *counts = [counts[0] + attempts.failed, counts[1] + attempts.passed];
        }
    }
    map_items(&decision.judges, |judge| {
        let counts = verdict_counts.get(judge.metric.as_str()).copied();
        describe_assessment(judge, counts.unwrap_or_default(), invocation)
    })
}

fn build_approval(decision: &Decision, namer: SubjectNamer) -> Option<Approval> {
    if decision.approved_items.is_empty() {
        return None;
    }
    let items = map_items(&decision.approved_items, |item| {
        describe_review_item(item, namer)
    });
    Some(Approval {
        by: decision.approved_by.clone(),
        of: deduplicate_sentences(items),
    })
}

fn list_notices(decision: &Decision, invocation: &Invocation<'_>) -> Vec<String> {
    let mut notices = Vec::new();
    // A missing baseline that blocks is a step instead.
    if !decision.reasons.contains(&GateReason::BaselineMissing) {
        notices.extend(invocation.baseline_unavailable.clone());
    }
    notices.extend_from_slice(&invocation.notes);
    notices.extend(decision.notices.iter().map(describe_notice));
    deduplicate_sentences(notices)
}

fn list_inputs(invocation: &Invocation<'_>) -> Vec<Input> {
    let mut inputs = Vec::new();
    for (run, is_baseline) in [(Some(invocation.run), false), (invocation.baseline, true)] {
        let Some(run) = run else { continue };
        let retry_files = run.retries.iter().flat_map(|retry| &retry.inputs);
        for file in run.inputs.iter().chain(retry_files) {
            inputs.push(Input {
                path: file.path.clone(),
                format: file.format,
                sha256: file.sha256.clone(),
                baseline: is_baseline,
            });
        }
    }
    inputs
}
