//! Stage 5: turns test results into states, actions and an exit status.

pub(super) mod exit_status;
pub(super) mod negative_names;
pub(super) mod retry_requests;
pub(super) mod rule_result;
pub(super) mod state;
