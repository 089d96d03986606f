//! Combines the results of a rule's slices.

use super::state::{StateInputs, resolve_state};
use crate::decision::{
    Action, CaseLists, CaseName, GroupResult, Obstacle, Reason, Requirement, RuleResult,
    SliceResult, Subject,
};
use crate::gate::data::waivers::Waivers;
use crate::gate::evaluate::case_lists::MAX_LISTED_CASES;
use crate::gate::evaluate::test_result::TestResult;
use crate::gate::review::rule_review::RuleEvaluation;
use crate::policy::{Policy, Severity, State};

/// The maximum number of cases that each list of one group names.
const MAX_CASES_PER_GROUP: usize = 5;

/// Returns `None` if approved removals left no slice to decide.
pub(crate) fn resolve_rule(
    mut evaluation: RuleEvaluation<'_>,
    waivers: Waivers<'_>,
    subject: Subject,
    baseline_subject: Option<Subject>,
) -> Option<RuleResult> {
    let is_waived = waivers.is_rule_waived(evaluation.rule);
    let mut groups = Vec::new();
    for (name, test) in std::mem::take(&mut evaluation.tests) {
        let (mut action, result) = resolve_slice(&evaluation, test, waivers.policy);
        if is_waived {
            action = action.min(Action::Warn);
        }
        groups.push((action, GroupResult { name, result }));
    }
    let RuleEvaluation {
        rule, requirement, ..
    } = evaluation;
    groups.sort_by(|(first_action, first), (second_action, second)| {
        let by_state =
            (second_action, second.result.state).cmp(&(first_action, first.result.state));
        by_state.then(
            compute_shortfall(&requirement, &second.result)
                .total_cmp(&compute_shortfall(&requirement, &first.result)),
        )
    });
    let action = groups.first()?.0;
    let mut groups: Vec<GroupResult> = groups.into_iter().map(|(_, group)| group).collect();
    let result = match rule.for_each {
        Some(_) => SliceResult {
            case_lists: merge_case_lists(&mut groups),
            ..groups[0].result.clone()
        },
        None => groups.remove(0).result,
    };
    Some(RuleResult {
        id: rule.id.clone(),
        description: rule.description.clone(),
        line: rule.spans.mapping.line,
        metric: rule.metric.value.clone(),
        subject,
        baseline_subject,
        severity: rule.severity,
        is_waived,
        action,
        requirement,
        result,
        groups,
    })
}

fn resolve_slice(
    evaluation: &RuleEvaluation<'_>,
    test: TestResult,
    policy: &Policy,
) -> (Action, SliceResult) {
    let TestResult {
        mut result,
        evidence_reasons,
        mut unmet_preconditions,
        review_reason,
        is_excused,
        next_round_count,
        ..
    } = test;
    unmet_preconditions.extend(evaluation.judge_precondition);
    let can_rounds_help = evaluation.judge_precondition.is_none()
        && !is_excused
        && result
            .needs
            .as_ref()
            .is_none_or(|needs| needs.obstacle != Some(Obstacle::PerfectLimit));
    let is_undecided = result.evidence_state == State::InsufficientEvidence
        || unmet_preconditions.contains(&Reason::TooFewRounds);
    if next_round_count.is_some() && is_undecided && can_rounds_help {
        result.needs.get_or_insert_default().rounds = next_round_count;
    }
    let inputs = StateInputs {
        evidence_state: result.evidence_state,
        evidence_reasons,
        is_excused,
        unmet_preconditions,
        baseline_review: review_reason,
        needs_manual_review: evaluation.needs_manual_review,
    };
    let resolved = resolve_state(inputs, &policy.block_on);
    let action = if resolved.state == State::Pass {
        Action::Allow
    } else if resolved.is_blocking && evaluation.rule.severity == Severity::Block {
        Action::Block
    } else {
        Action::Warn
    };
    result.state = resolved.state;
    result.reasons = resolved.reasons;
    (action, result)
}

/// How far the interval of `result` is from meeting its thresholds. Negative if it meets them.
/// For a drop test, a lower p-value is further.
fn compute_shortfall(requirement: &Requirement, result: &SliceResult) -> f64 {
    if let Some(drop_test) = result.drop_test {
        return -drop_test.p_value;
    }
    let mut shortfall = f64::MIN;
    if let Some(floor) = requirement.floor {
        shortfall = result
            .interval
            .lower
            .map_or(f64::MAX, |lower| floor.value - lower);
    }
    if let Some(ceiling) = requirement.ceiling {
        shortfall = shortfall.max(
            result
                .interval
                .upper
                .map_or(f64::MAX, |upper| upper - ceiling.value),
        );
    }
    shortfall
}

/// Merges the lists of the `groups` that did not pass, or of all if all passed, and truncates each group's own.
fn merge_case_lists(groups: &mut [GroupResult]) -> CaseLists {
    let has_rule_passed = groups[0].result.state == State::Pass;
    let mut merged = CaseLists::default();
    for GroupResult { name, result } in groups {
        let is_included = has_rule_passed || result.state != State::Pass;
        for (merged_list, list) in merged
            .get_lists_mut()
            .into_iter()
            .zip(result.case_lists.get_lists_mut())
        {
            if is_included {
                merged_list.total += list.total;
                let cases = list
                    .cases
                    .iter()
                    .take(MAX_LISTED_CASES - merged_list.cases.len());
                merged_list.cases.extend(cases.map(|case| CaseName {
                    group: name.clone(),
                    ..case.clone()
                }));
            }
            list.cases.truncate(MAX_CASES_PER_GROUP);
            list.cases.shrink_to_fit();
        }
    }
    merged
}
