//! Stage 4: finds what needs a reviewer's approval, and applies the approvals.

pub(super) mod approvals;
pub(super) mod labels_diff;
pub(super) mod measurement;
pub(super) mod policy_diff;
pub(super) mod removed_cases;
pub(super) mod rule_review;
mod setting_diff;
