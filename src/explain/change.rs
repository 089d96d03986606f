//! The clause of a headline that says what changed since the baseline.

use super::case_names::format_group_name;
use super::measurement::format_rate_change;
use super::summary::SummaryBuilder;
use crate::decision::{
    Action, Decision, Incompatibility, MeasurementChange, Reason, RuleKind, RuleResult,
    SignificantDrop, Unit,
};
use crate::policy::State;
use crate::run::Polarity;
use crate::text::{format_count, quote_name};

/// How many times the overall drop a group's drop must be for the headline to name the group too.
const MIN_GROUP_RATIO: f64 = 1.5;

pub(super) fn is_drop_of_rule(drop: &SignificantDrop, rule: &RuleResult) -> bool {
    drop.metric == rule.requirement.metric && drop.subject == rule.subject
}

/// Returns whether one of `drops` can be among the cases that `rule` reads.
pub(super) fn has_significant_drop(rule: &RuleResult, drops: &[SignificantDrop]) -> bool {
    drops.iter().any(|drop| is_drop_of_rule(drop, rule))
}

/// Returns the most important change that the decision shows, if it shows any.
pub(super) fn describe_change(decision: &Decision, summary: &SummaryBuilder<'_>) -> Option<String> {
    if let Some(clause) = describe_drops(&decision.summary.drops, summary) {
        return Some(clause);
    }
    for describe_rule in [describe_regression, describe_measurement_change] {
        if let Some(clause) = decision.rules.iter().find_map(describe_rule) {
            return Some(clause);
        }
    }
    if decision.action == Action::Block {
        return None;
    }
    decision.rules.iter().find_map(describe_improvement)
}

fn describe_drops(drops: &[SignificantDrop], summary: &SummaryBuilder<'_>) -> Option<String> {
    let first = drops.first()?;
    let related_drops = drops
        .iter()
        .filter(|drop| drop.metric == first.metric && drop.subject == first.subject);
    let overall = related_drops.clone().find(|drop| drop.tag.is_none());
    // A group that fell about as much as the whole suite does not locate the drop.
    let min_size = overall.map_or(0.0, |drop| MIN_GROUP_RATIO * compute_drop_size(drop));
    let worst_group = related_drops
        .clone()
        .find(|drop| drop.tag.is_some() && compute_drop_size(drop) >= min_size);
    let mut phrases = Vec::new();
    for drop in overall.into_iter().chain(worst_group) {
        let [baseline, candidate] = summary.get_displayed_rates(drop);
        let rates = format_rate_change(baseline, candidate);
        phrases.push(match drop.tag {
            Some(_) => format!("in {} ({rates})", format_group_name(drop.group.as_deref())),
            None => format!("overall ({rates})"),
        });
    }
    Some(format!("worse than the baseline {}", phrases.join(" and ")))
}

fn compute_drop_size(drop: &SignificantDrop) -> f64 {
    (drop.candidate_estimate - drop.baseline_estimate).abs()
}

fn describe_regression(rule: &RuleResult) -> Option<String> {
    if rule.result.state != State::Fail {
        return None;
    }
    let scope = match rule.requirement.kind {
        RuleKind::Regressions => format_count(rule.result.case_lists.regressed.total, "case"),
        RuleKind::NonInferiority | RuleKind::NoSignificantDrop => {
            quote_name(&rule.requirement.metric)
        }
        _ => return None,
    };
    Some(format!("worse than the baseline on {scope}"))
}

fn describe_measurement_change(rule: &RuleResult) -> Option<String> {
    if !rule.result.reasons.contains(&Reason::MeasurementChanged) {
        return None;
    }
    let metric = quote_name(&rule.requirement.metric);
    Some(match rule.requirement.measurement_changes.first()? {
        MeasurementChange::Incompatible(Incompatibility::Grader { .. })
        | MeasurementChange::JudgeReplacedByCode => format!("the grader of {metric} changed"),
        MeasurementChange::RubricChanged { .. } => format!("the rubric of {metric} changed"),
        _ => format!("{metric} is measured differently than in the baseline"),
    })
}

/// Describes a comparison on the whole suite whose interval is on the better side of zero.
fn describe_improvement(rule: &RuleResult) -> Option<String> {
    let RuleResult {
        requirement,
        result,
        ..
    } = rule;
    let is_whole_suite = requirement.filter.is_empty() && requirement.for_each.is_none();
    let is_better = match requirement.polarity? {
        Polarity::Higher => result.interval.lower? > 0.0,
        Polarity::Lower => result.interval.upper? < 0.0,
    };
    if !(requirement.kind.is_comparison()
        && is_whole_suite
        && is_better
        && result.state == State::Pass)
    {
        return None;
    }
    let mut clause = format!(
        "better than the baseline on {}",
        quote_name(&requirement.metric)
    );
    if requirement.unit == Unit::Proportion {
        let rates = format_rate_change(result.baseline_estimate?, result.candidate_estimate?);
        clause += &format!(" ({rates})");
    }
    Some(clause)
}
