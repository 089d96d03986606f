//! Combines the advice on a rule and on its groups.

use indexmap::IndexMap;

use super::advisor::{AdviceContext, Advisor};
use super::evidence::{advise_on_failure, advise_on_inconclusive, lacks_only_results};
use super::missing::advise_on_missing;
use super::reasons::advise_on_reason;
use crate::decision::{CaseCounts, Reason, RuleResult, SignificantDrop};
use crate::explain::case_names::format_group_name;
use crate::explain::change::{has_significant_drop, is_drop_of_rule};
use crate::policy::State;
use crate::text::{format_count, join_phrases};

/// The number of groups of a `for_each` rule that get their own advice.
const MAX_ADVISED_GROUPS: usize = 3;

/// Returns the sentences for a rule without groups, or one entry for each advised group.
pub(in crate::explain) fn advise_on_rule(
    rule: &RuleResult,
    drops: &[SignificantDrop],
    context: AdviceContext<'_>,
) -> Vec<String> {
    let mut advisor = Advisor {
        context,
        rule,
        requirement: &rule.requirement,
        result: &rule.result,
        has_significant_drop: has_significant_drop(rule, drops),
    };
    if rule.groups.is_empty() {
        return advise_on_slice(&advisor, |_| true);
    }
    // A reason that holds for the whole rule is stated once.
    let mut advice = Vec::new();
    for &reason in &rule.result.reasons {
        if reason.is_judge_reason() {
            advice.push("It decides nothing until its judge is validated.".to_owned());
        } else if is_rule_wide(reason) {
            advice.extend(advise_on_reason(&advisor, reason));
        }
    }
    advice.dedup();
    let mut groups_by_advice: IndexMap<String, Vec<String>> = IndexMap::new();
    let mut incomplete_groups = Vec::new();
    for group in &rule.groups {
        let result = &group.result;
        if result.state == State::InsufficientEvidence
            && result.counts.observed > 0
            && lacks_only_results(result)
            && !result.reasons.contains(&Reason::InsufficientSupport)
        {
            incomplete_groups.push(&result.counts);
            continue;
        }
        advisor.result = result;
        advisor.has_significant_drop = drops.iter().any(|drop| {
            is_drop_of_rule(drop, rule)
                && drop.tag == rule.requirement.for_each
                && drop.group == group.name
        });
        let sentences = advise_on_slice(&advisor, |reason| !is_rule_wide(reason));
        if !sentences.is_empty() {
            let name = format_group_name(group.name.as_deref());
            groups_by_advice
                .entry(sentences.join(" "))
                .or_default()
                .push(name);
        }
    }
    advice.extend(format_group_advice(groups_by_advice, rule.groups.len()));
    if !incomplete_groups.is_empty() {
        advice.push(advise_on_missing(&sum_missing_counts(&incomplete_groups)));
    }
    advice
}

/// Groups that have the same advice share one entry.
fn format_group_advice(
    groups_by_advice: IndexMap<String, Vec<String>>,
    group_count: usize,
) -> Vec<String> {
    let mut advice = Vec::new();
    let mut omitted_count = 0;
    for (text, mut names) in groups_by_advice {
        if advice.len() == MAX_ADVISED_GROUPS {
            omitted_count += names.len() as u64;
        } else if names.len() == group_count && group_count > 1 {
            advice.push(format!("In each group: {text}"));
        } else {
            if names.len() > MAX_ADVISED_GROUPS {
                let others = names.split_off(MAX_ADVISED_GROUPS);
                names.push(format_count(others.len() as u64, "more group"));
            }
            advice.push(format!("In {}: {text}", join_phrases(names)));
        }
    }
    if omitted_count > 0 {
        advice.push(format!(
            "Likewise in {}.",
            format_count(omitted_count, "more group")
        ));
    }
    advice
}

fn sum_missing_counts(all_counts: &[&CaseCounts]) -> CaseCounts {
    let mut sum = CaseCounts::default();
    for counts in all_counts {
        sum.missing += counts.missing;
        sum.missing_in_baseline += counts.missing_in_baseline;
        for (&reason, case_count) in &counts.missing_by_reason {
            *sum.missing_by_reason.entry(reason).or_default() += case_count;
        }
    }
    sum
}

fn is_rule_wide(reason: Reason) -> bool {
    reason.is_judge_reason()
        || matches!(
            reason,
            Reason::MeasurementChanged
                | Reason::PolicyRequiresReview
                | Reason::BaselineMissing
                | Reason::FewCasesPair
        )
}

fn advise_on_slice(advisor: &Advisor<'_>, is_selected: fn(Reason) -> bool) -> Vec<String> {
    let result = advisor.result;
    let mut advice = Vec::new();
    if result.state == State::Pass {
        return advice;
    }
    for &reason in &result.reasons {
        if is_selected(reason) {
            advice.extend(advise_on_reason(advisor, reason));
        }
    }
    if result.counts.observed > 0 && !advisor.has_reason(Reason::CasesRemoved) {
        match result.evidence_state {
            State::Fail => advice.extend(advise_on_failure(advisor)),
            State::InsufficientEvidence => advice.extend(advise_on_inconclusive(advisor)),
            State::Pass | State::ManualReview => {}
        }
    }
    advice
}
