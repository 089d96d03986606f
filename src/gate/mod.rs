//! Decides a policy on a run. Pure: it reads no file, clock or random number.
//!
//! The stages are `data`, `validate`, `evaluate`, `review` and `resolve`. Each uses only earlier ones.

mod data;
mod describe;
mod evaluate;
mod labelling;
mod pipeline;
mod request;
mod resolve;
mod review;
mod validate;

pub use data::metric::Metric;
pub use data::system_data::SystemData;
pub use labelling::{LabellingSource, list_label_demands};
pub use request::{Approvals, BasePolicy, Request};
pub use review::policy_diff::compare_policies;
pub use validate::bind::BREAKDOWN_TAGS;
pub use validate::requirement::RuleLimits;

use self::pipeline::{Scope, run_stages};
use self::resolve::exit_status::set_exit_status;
use self::review::approvals::ReviewLog;
use self::review::labels_diff::{find_cleared_failures, find_lost_labels};
use self::review::policy_diff::compare_polarities;
use crate::decision::{
    Action, Decision, GateReason, LocatedChange, PolicyChange, PolicyReview, ReviewItem,
};
use crate::diagnostic::Diagnostic;

/// Returns the decision, or every way in which the policy does not fit the run.
pub fn decide_policy(request: &Request<'_>) -> Result<Decision, Vec<Diagnostic>> {
    let mut review_log = ReviewLog::new(request.approvals);
    let mut decision = run_stages(request, Scope::WithSummary, &mut review_log)?;
    decision.policy_review = request
        .base_policy
        .and_then(|base| review_policy(request, base, &decision));
    if decision.policy_review.is_some() && !review_log.request_approval(ReviewItem::PolicyChanges) {
        decision.reasons.push(GateReason::PolicyRelaxed);
    }
    set_exit_status(request, &mut decision);
    decision.approved_items = review_log.approved_items.into_iter().collect();
    decision.pending_items = review_log.pending_items.into_iter().collect();
    Ok(decision)
}

/// Compares the policy of `request` with `base`, by their text and by their decisions on this run.
fn review_policy(
    request: &Request<'_>,
    base: &BasePolicy,
    decision: &Decision,
) -> Option<PolicyReview> {
    let line = request.policy.spans.mapping.line.max(1);
    let mut review = PolicyReview {
        base_name: base.name.clone(),
        changes: Vec::new(),
        base_action: None,
        new_action: decision.action,
    };
    let (policy, base_labels) = match &base.files {
        Ok(files) => files,
        Err(error) => {
            review.changes.push(LocatedChange {
                line,
                change: PolicyChange::BaseInvalid(error.clone()),
            });
            return Some(review);
        }
    };
    review.changes = compare_policies(policy, request.policy);
    let lost_labels = find_lost_labels(base_labels, request.labels, request.policy);
    // Labels that were only added need no approval, so the base policy is decided with them too.
    let labels = if lost_labels.is_some() {
        base_labels
    } else {
        request.labels
    };
    review.changes.extend(lost_labels);
    review
        .changes
        .extend(find_cleared_failures(request, base_labels));
    match run_stages(
        &Request {
            policy,
            labels,
            ..*request
        },
        Scope::RulesOnly,
        &mut ReviewLog::new(request.approvals),
    ) {
        Ok(base_decision) => {
            review
                .changes
                .extend(compare_polarities(&base_decision.rules, &decision.rules));
            review.base_action = Some(base_decision.action);
        }
        Err(mut errors) => review.changes.push(LocatedChange {
            line,
            change: PolicyChange::BaseNotApplicable(errors.remove(0)),
        }),
    }
    if review.changes.is_empty()
        && review.base_action == Some(Action::Block)
        && decision.action != Action::Block
    {
        review.changes.push(LocatedChange {
            line,
            change: PolicyChange::OnlyBaseBlocks,
        });
    }
    review.changes.sort_by_key(|change| change.line);
    (!review.changes.is_empty()).then_some(review)
}
