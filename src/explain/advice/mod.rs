//! What to do about a rule that has not passed.

mod advisor;
mod evidence;
mod missing;
mod reasons;
mod rule;
mod sample_size;

pub(super) use advisor::AdviceContext;
pub(super) use missing::describe_missing_causes;
pub(super) use rule::advise_on_rule;
