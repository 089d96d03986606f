//! Whether a decision rests on its results, or on results that are absent.

use crate::decision::{Action, Decision, PartialRun, Reason, SliceResult};
use crate::policy::State;

/// In ascending order of precedence among the rules of one decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::github) enum Evidence {
    /// No rule blocks on the candidate's results. The gate may still wait for a review or a baseline.
    NotBlocking,
    /// The run is partial, or lacks verdicts that a blocking rule needs. It may be repeated freely.
    Incomplete,
    /// A rule blocks on the results themselves, so repeating the run would be a second chance to pass.
    Blocking,
}

pub(in crate::github) fn classify_evidence(decision: &Decision) -> Evidence {
    // Cases that the change removed on purpose would be absent from a new draw too.
    let is_partial = decision.partial_causes.iter().any(|cause| {
        !matches!(
            cause,
            PartialRun::BelowMinCases {
                removed_count: Some(_),
                ..
            }
        )
    });
    if is_partial {
        return Evidence::Incomplete;
    }
    let blocking_rules = decision
        .rules
        .iter()
        .filter(|rule| rule.action == Action::Block);
    blocking_rules
        .map(|rule| classify_result(&rule.result))
        .max()
        .unwrap_or(Evidence::NotBlocking)
}

fn classify_result(result: &SliceResult) -> Evidence {
    let counts = &result.counts;
    let lacks_baseline = result.reasons.iter().any(|reason| {
        matches!(
            reason,
            Reason::BaselineMissing | Reason::TooFewBaselineAttempts
        )
    });
    // An unconfirmed regression is counted as missing, but it is an observed failure.
    let lacks_verdicts = counts.missing > counts.missing_in_baseline
        && !result.reasons.contains(&Reason::RegressionsUnconfirmed);
    match result.evidence_state {
        State::Fail => Evidence::Blocking,
        _ if lacks_baseline => Evidence::NotBlocking,
        State::InsufficientEvidence if lacks_verdicts => Evidence::Incomplete,
        State::InsufficientEvidence => Evidence::Blocking,
        _ if lacks_verdicts && result.reasons.contains(&Reason::MissingnessExceedsPolicy) => {
            Evidence::Incomplete
        }
        State::Pass | State::ManualReview => Evidence::NotBlocking,
    }
}
