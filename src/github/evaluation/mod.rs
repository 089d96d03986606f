//! The action's own evaluation, which takes three processes.
//!
//! `prepare` has the token and downloads the baseline. `evaluate` has no token and runs the policy's
//! commands. The decision then reads the stored outcome. Between them, the action's other steps
//! restore and save the result directory.

mod evaluate;
mod export;
mod outcome;
mod plan;
mod prepare;

pub use evaluate::evaluate_candidate;
pub(super) use outcome::{EvaluatedResults, load_evaluated_results};
pub(super) use prepare::{check_can_evaluate, prepare_evaluation};
