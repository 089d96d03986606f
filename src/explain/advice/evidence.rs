//! Advice on evidence that fails a rule or cannot decide it.

use super::advisor::Advisor;
use super::missing::advise_on_missing;
use super::sample_size::advise_on_needs;
use crate::decision::{Obstacle, RuleKind, SliceResult};
use crate::explain::review_items::APPROVAL;
use crate::policy::State;
use crate::text::quote_name;

pub(super) fn advise_on_failure(advisor: &Advisor<'_>) -> Vec<String> {
    let mut advice = Vec::new();
    advice.extend(suggest_opposite_count(advisor));
    advice.push(
        match (advisor.requirement.kind, advisor.list_worst_cases()) {
            (RuleKind::Total, _) => {
                "Spend less a case, run fewer cases, or raise `max_total`.".to_owned()
            }
            (RuleKind::Superiority, None) => {
                "The change is no improvement on this metric.".to_owned()
            }
            (RuleKind::NoSignificantDrop, _) => {
                format!("Fix the drop.{}", advisor.format_start_suffix())
            }
            (RuleKind::NonInferiority, Some(cases)) => format!("Fix the drop. Start with {cases}."),
            (kind, Some(cases)) if kind.is_count() => format!("Fix {cases}."),
            (_, Some(cases)) => format!("It is clearly past the limit. Start with {cases}."),
            (_, None) => {
                "It is clearly past the limit, so more cases will not help: change the system."
                    .to_owned()
            }
        },
    );
    advice
}

/// A count rule that counts nearly every case probably counts the good outcome.
fn suggest_opposite_count(advisor: &Advisor<'_>) -> Option<String> {
    let (verdict, opposite_key) = match advisor.requirement.kind {
        RuleKind::Failures => ("false", "max_passes"),
        RuleKind::Passes => ("true", "max_failures"),
        _ => return None,
    };
    let observed_count = advisor.result.counts.observed as f64;
    if observed_count < 5.0 || advisor.result.interval.estimate? < 0.9 * observed_count {
        return None;
    }
    Some(format!(
        "Nearly every case has {} {verdict}. If that is the good outcome, did you mean `{opposite_key}`?",
        quote_name(&advisor.requirement.metric)
    ))
}

/// Returns whether the missing results alone keep `result` undecided, so that they are the only advice.
pub(super) fn lacks_only_results(result: &SliceResult) -> bool {
    let counts = &result.counts;
    result.evidence_state == State::InsufficientEvidence
        && counts.missing > 0
        && counts.removed + counts.shortened + result.case_lists.unconfirmed.total == 0
        && match &result.needs {
            Some(needs) => {
                needs.obstacle == Some(Obstacle::MissingVerdicts)
                    && needs.toward != Some(State::Fail)
            }
            None => true,
        }
}

pub(super) fn advise_on_inconclusive(advisor: &Advisor<'_>) -> Vec<String> {
    let result = advisor.result;
    let mut advice = Vec::new();
    if let Some(needs) = &result.needs
        && result.case_lists.unconfirmed.total == 0
        && (needs.toward == Some(State::Fail)
            || !(advisor.lacks_judge_allowance() || lacks_only_results(result)))
    {
        advice.push(advise_on_needs(advisor, needs));
    }
    // An unconfirmed regression is counted as missing, and has its own advice.
    let mut counts = result.counts.clone();
    counts.missing = counts
        .missing
        .saturating_sub(result.case_lists.unconfirmed.total);
    if counts.missing > 0 {
        advice.push(advise_on_missing(&counts));
    }
    if advisor.requirement.kind == RuleKind::Total && result.interval.upper.is_none() {
        advice.push(format!(
            "Or give {} a `range`, so that a missing value has a worst case.",
            quote_name(&advisor.requirement.metric)
        ));
    }
    if counts.removed + counts.shortened > 0 {
        advice.push(format!(
            "That includes {}, which can be dropped with {APPROVAL}.",
            advisor.describe_removed_cases()
        ));
    }
    advice
}
