//! Advice on each reason that withholds a decision.

use super::advisor::Advisor;
use super::missing::advise_on_missing;
use super::sample_size::advise_on_next_analysis;
use crate::decision::{Reason, RuleKind};
use crate::explain::number_format::NumberFormat;
use crate::explain::review_items::{APPROVAL, describe_measurement_change};
use crate::policy::State;
use crate::text::{format_count, format_integer, quote_name};

/// Returns `None` for a reason that the advice on the evidence covers.
pub(super) fn advise_on_reason(advisor: &Advisor<'_>, reason: Reason) -> Option<String> {
    let counts = &advisor.result.counts;
    let advice = match reason {
        Reason::BaselineMissing => advise_on_missing_baseline(advisor),
        Reason::NoObservations => advise_on_no_observations(advisor),
        Reason::MissingnessExceedsPolicy if counts.observed > 0 => {
            let mut text = format!(
                "{} of the results are missing, and the rule allows {}.",
                NumberFormat::PROPORTION.format_value(counts.missing_fraction),
                NumberFormat::PROPORTION.format_limit(advisor.requirement.max_missing_fraction?)
            );
            if advisor.result.evidence_state != State::InsufficientEvidence {
                text += &format!(" {}", advise_on_missing(counts));
            }
            text
        }
        Reason::InsufficientSupport => {
            let min_support = advisor.requirement.min_support?;
            format!(
                "Add {} with a result: `min_support` is {}.",
                format_count(min_support.saturating_sub(counts.observed), "more case"),
                format_integer(min_support)
            )
        }
        Reason::PolicyRequiresReview => {
            format!("The policy asks a person to review it: it needs {APPROVAL}.")
        }
        Reason::MeasurementChanged => advise_on_measurement_change(advisor),
        Reason::CasesRemoved => format!(
            "It gets through only without {}. Restore what is gone, or accept that with {APPROVAL}.",
            advisor.describe_removed_cases()
        ),
        Reason::FewCasesPair => format!(
            "Under half of this run's cases pair with the baseline's, so the comparison says \
             little. Cases pair if they have the same input. Use a baseline of the same suite, \
             or accept this with {APPROVAL}."
        ),
        Reason::HolmWithheldFail => {
            "Alone this would fail, but after Holm's correction for this many tests it could be chance.".to_owned()
        }
        // An undecided interval has this advice from its `needs`.
        Reason::TooFewRounds if advisor.result.evidence_state != State::InsufficientEvidence => {
            advise_on_next_analysis(advisor.result.needs.as_ref()?.rounds?)
        }
        Reason::RegressionsUnconfirmed => advise_on_unconfirmed(advisor),
        Reason::TooFewBaselineAttempts => format!(
            "`confirm` needs at least 3 attempts at each case in the baseline. A maintainer can \
             make one on the default branch with `oloproof run --all-rounds`.{}",
            format_approval_suffix(advisor, "Until then")
        ),
        _ if reason.is_judge_reason() => advise_on_unvalidated_judge(advisor),
        _ => return None,
    };
    Some(advice)
}

fn format_approval_suffix(advisor: &Advisor<'_>, condition: &str) -> String {
    if advisor.context.is_approved {
        String::new()
    } else {
        format!(" {condition}, {APPROVAL} makes this a warning.")
    }
}

fn advise_on_missing_baseline(advisor: &Advisor<'_>) -> String {
    let suffix = format_approval_suffix(advisor, "If there is none yet");
    if advisor.context.has_baseline {
        format!(
            "The baseline has no {} for this system to be compared with. If it is there under \
             another system's name, give that with `--baseline-system`.{suffix}",
            quote_name(&advisor.requirement.metric)
        )
    } else {
        format!(
            "It needs a baseline. Give one with `--baseline FILE` or `--baseline-system NAME` \
             (in the action, `baseline` or `baseline-artifact`).{suffix}"
        )
    }
}

fn advise_on_no_observations(advisor: &Advisor<'_>) -> String {
    let counts = &advisor.result.counts;
    let kind = advisor.requirement.kind;
    let needs_pairs =
        kind.is_comparison() || matches!(kind, RuleKind::Regressions | RuleKind::NoSignificantDrop);
    if needs_pairs && counts.cases == counts.removed {
        "No case is in both runs, so nothing can be compared. \
         Cases pair by id, or else by input: give them the same ids in both."
            .to_owned()
    } else if counts.missing == 0 {
        "No case has this check. Add cases that do, or remove the rule.".to_owned()
    } else {
        format!("No case has a result. {}", advise_on_missing(counts))
    }
}

fn advise_on_measurement_change(advisor: &Advisor<'_>) -> String {
    let changes: Vec<String> = advisor
        .requirement
        .measurement_changes
        .iter()
        .map(describe_measurement_change)
        .collect();
    let action = if advisor.context.is_approved {
        "That is approved, so the rule only warns until the baseline has the change too.".to_owned()
    } else {
        format!("Undo that, or accept it with {APPROVAL}.")
    };
    let metric = quote_name(&advisor.requirement.metric);
    format!(
        "{metric} is not measured as in the baseline: {}. {action}",
        changes.join("; ")
    )
}

fn advise_on_unconfirmed(advisor: &Advisor<'_>) -> String {
    let cases = advisor.format_cases(&advisor.result.case_lists.unconfirmed);
    let failures = match advisor.result.confirmation_attempts {
        Some(attempt_count) => format_count(attempt_count.into(), "failure"),
        None => "more failures".to_owned(),
    };
    format!(
        "{cases} passed every attempt in the baseline, and none here. One pass clears a case, \
         and it takes {failures} in a row to confirm a regression. Supply more attempts with \
         `--retries FILE`, or let `oloproof run` make them with `evaluation.retry_command`."
    )
}

fn advise_on_unvalidated_judge(advisor: &Advisor<'_>) -> String {
    let prediction = match advisor.result.evidence_state {
        State::Pass if advisor.lacks_judge_allowance() => {
            " Its interval will then widen to allow for the judge's errors."
        }
        State::Pass if advisor.requirement.as_judged => " As judged, it would pass.",
        State::Pass => " With the allowance that the present labels give, it would pass.",
        State::Fail => " As judged, it would fail.",
        State::InsufficientEvidence | State::ManualReview => "",
    };
    format!("It decides nothing until its judge is validated.{prediction}")
}
