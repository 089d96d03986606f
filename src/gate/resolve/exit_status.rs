//! The action and exit status of a whole decision.

use crate::decision::{Action, Decision, ExitStatus, GateReason};
use crate::gate::request::Request;

/// The first of these that applies is the exit status.
const PRECEDENCE: [ExitStatus; 5] = [
    ExitStatus::Failed,
    ExitStatus::Incomplete,
    ExitStatus::ManualReview,
    ExitStatus::InsufficientEvidence,
    ExitStatus::ApprovalPending,
];

/// Sets the action and exit status of `decision` from its rules and reasons.
pub(crate) fn set_exit_status(request: &Request<'_>, decision: &mut Decision) {
    let mut statuses = Vec::new();
    for rule in decision
        .rules
        .iter()
        .filter(|rule| rule.action == Action::Block)
    {
        statuses.push(ExitStatus::from_state(rule.result.state));
    }
    for reason in &decision.reasons {
        statuses.push(match reason {
            GateReason::PartialRun if request.policy.block_on_partial_run => ExitStatus::Incomplete,
            GateReason::PartialRun => ExitStatus::Allowed,
            GateReason::PolicyRelaxed
            | GateReason::BaselineMissing
            | GateReason::ProtectedPathsChanged
            | GateReason::ResultsRedrawn => ExitStatus::ManualReview,
            GateReason::ApprovalRequired => ExitStatus::ApprovalPending,
        });
    }
    decision.exit_status = PRECEDENCE
        .into_iter()
        .find(|status| statuses.contains(status))
        .unwrap_or(ExitStatus::Allowed);
    decision.action = if decision.exit_status != ExitStatus::Allowed {
        Action::Block
    } else if !decision.reasons.is_empty()
        || request.is_baseline_unavailable
        || decision
            .rules
            .iter()
            .any(|rule| rule.action == Action::Warn)
    {
        Action::Warn
    } else {
        Action::Allow
    };
}
