//! The first line of a report.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::advice::describe_missing_causes;
use super::change::{describe_change, has_significant_drop};
use super::summary::SummaryBuilder;
use crate::decision::{
    Action, Change, Decision, ExitStatus, GateReason, Obstacle, Reason, RuleResult, SliceResult,
};
use crate::policy::{Inference, State};
use crate::text::{format_count, format_integer, join_phrases};

/// The state of a rule, refined by why it is undecided.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RuleStatus {
    Passed,
    Failed,
    NeedsReview,
    NeedsBaseline,
    NeedsValidatedJudge,
    NotMeasured,
    LikelyToFail,
    TooFewAttempts,
    TooFewCases,
    Undecided,
}

impl RuleStatus {
    fn get_predicate(self, rule_count: u64) -> &'static str {
        let (singular, plural) = match self {
            Self::Passed => ("passed", "passed"),
            Self::Failed => ("failed", "failed"),
            Self::NeedsReview => ("needs a person's review", "need a person's review"),
            Self::NeedsBaseline => ("needs a baseline", "need a baseline"),
            Self::NeedsValidatedJudge => ("needs a validated judge", "need a validated judge"),
            Self::NotMeasured => ("could not be measured", "could not be measured"),
            Self::LikelyToFail => ("is heading for a fail", "are heading for a fail"),
            Self::TooFewAttempts => (
                "has too few attempts to tell",
                "have too few attempts to tell",
            ),
            Self::TooFewCases => ("needs more cases", "need more cases"),
            Self::Undecided => ("is undecided", "are undecided"),
        };
        if rule_count == 1 { singular } else { plural }
    }
}

fn classify_rule(rule: &RuleResult) -> RuleStatus {
    match rule.result.state {
        State::Pass => RuleStatus::Passed,
        State::Fail => RuleStatus::Failed,
        State::ManualReview => RuleStatus::NeedsReview,
        State::InsufficientEvidence => classify_undecided(&rule.result, rule.requirement.inference),
    }
}

fn has_any_reason(result: &SliceResult, reasons: &[Reason]) -> bool {
    result.reasons.iter().any(|reason| reasons.contains(reason))
}

fn classify_undecided(result: &SliceResult, inference: Inference) -> RuleStatus {
    let needs = result.needs.clone().unwrap_or_default();
    if has_any_reason(
        result,
        &[Reason::BaselineMissing, Reason::TooFewBaselineAttempts],
    ) {
        RuleStatus::NeedsBaseline
    } else if has_any_reason(result, &[Reason::NoObservations]) {
        RuleStatus::NotMeasured
    } else if result.reasons.iter().any(|reason| reason.is_judge_reason()) {
        RuleStatus::NeedsValidatedJudge
    } else if has_any_reason(
        result,
        &[Reason::RegressionsUnconfirmed, Reason::TooFewRounds],
    ) {
        RuleStatus::TooFewAttempts
    } else if has_any_reason(
        result,
        &[
            Reason::MissingnessExceedsPolicy,
            Reason::MissingCouldChangeOutcome,
        ],
    ) || needs.obstacle == Some(Obstacle::MissingVerdicts)
    {
        RuleStatus::NotMeasured
    } else if result.evidence_state == State::Fail || needs.toward == Some(State::Fail) {
        RuleStatus::LikelyToFail
    } else if has_any_reason(result, &[Reason::InsufficientSupport]) {
        RuleStatus::TooFewCases
    } else if needs.rounds.is_some() || (inference == Inference::Suite && needs.obstacle.is_none())
    {
        RuleStatus::TooFewAttempts
    } else if needs.cases.is_some() {
        RuleStatus::TooFewCases
    } else {
        RuleStatus::Undecided
    }
}

/// Returns the headline of a run that was described without a policy.
pub(super) fn format_description_headline(decision: &Decision) -> String {
    let differences = &decision.summary.differences;
    let mut headline = "No policy, so nothing was decided".to_owned();
    if !differences.is_empty() {
        let changed_count = differences
            .iter()
            .filter(|difference| difference.change != Change::Unclear)
            .count();
        let metrics = format_count(differences.len() as u64, "metric");
        headline += &format!(": these cases prove a change on {changed_count} of {metrics}");
    }
    headline
}

pub(super) fn format_headline(decision: &Decision, summary: &SummaryBuilder<'_>) -> String {
    let prefix = match decision.action {
        Action::Allow => "Allowed",
        Action::Warn => "Allowed with warnings",
        Action::Block if decision.exit_status == ExitStatus::ApprovalPending => {
            "Blocked only for approval"
        }
        Action::Block => "Blocked",
    };
    let mut clauses = count_rules(decision);
    for &reason in &decision.reasons {
        clauses.push(describe_gate_reason(reason).to_owned());
    }
    let counts = clauses.join(", ");
    match describe_change(decision, summary) {
        Some(change) => format!("{prefix}: {change}; {counts}"),
        None => format!("{prefix}: {counts}"),
    }
}

/// Returns a clause for each status. If the gate blocks, only the rules that block are counted.
fn count_rules(decision: &Decision) -> Vec<String> {
    let mut rules: Vec<&RuleResult> = decision
        .rules
        .iter()
        .filter(|rule| decision.action != Action::Block || rule.action == Action::Block)
        .collect();
    rules.sort_by_key(|rule| (rule.result.state != State::Pass, Reverse(rule.result.state)));
    let mut rules_by_status: IndexMap<RuleStatus, Vec<&RuleResult>> = IndexMap::new();
    for rule in rules {
        let mut status = classify_rule(rule);
        // Beside a significant drop, more evidence is not the remedy.
        if matches!(status, RuleStatus::TooFewCases | RuleStatus::TooFewAttempts)
            && has_significant_drop(rule, &decision.summary.drops)
        {
            status = RuleStatus::Undecided;
        }
        rules_by_status.entry(status).or_default().push(rule);
    }
    let mut clauses = Vec::new();
    for (status, rules) in rules_by_status {
        let rule_count = rules.len() as u64;
        let subject = if clauses.is_empty() {
            format_count(rule_count, "rule")
        } else {
            format_integer(rule_count)
        };
        let mut clause = format!("{subject} {}", status.get_predicate(rule_count));
        if status == RuleStatus::NotMeasured {
            clause += &format_missing_causes(&rules);
        }
        clauses.push(clause);
    }
    clauses
}

/// Formats ` (12 target errors)` for the rule with the most missing cases.
fn format_missing_causes(rules: &[&RuleResult]) -> String {
    let Some(rule) = rules.iter().max_by_key(|rule| rule.result.counts.missing) else {
        return String::new();
    };
    let counts = &rule.result.counts;
    let mut causes = describe_missing_causes(counts);
    if counts.missing_in_baseline > 0 {
        causes.push(format!(
            "{} missing in the baseline",
            format_integer(counts.missing_in_baseline)
        ));
    }
    if causes.is_empty() {
        String::new()
    } else {
        format!(" ({})", join_phrases(causes))
    }
}

fn describe_gate_reason(reason: GateReason) -> &'static str {
    match reason {
        GateReason::PartialRun => "the run is partial",
        GateReason::PolicyRelaxed => "the policy was relaxed",
        GateReason::BaselineMissing => "the baseline is unavailable",
        GateReason::ApprovalRequired => "approval is pending",
        GateReason::ProtectedPathsChanged => "a protected file changed",
        GateReason::ResultsRedrawn => "the results were drawn again",
    }
}
