//! Describes a run apart from any rule. Only its partial causes affect the decision.

pub(super) mod breakdowns;
pub(super) mod drops;
pub(super) mod notices;
pub(super) mod summary;
