//! Runs the gate in GitHub Actions: fetches what a change is compared with, and publishes the decision.
//!
//! The two halves fail in opposite directions. An input that cannot be fetched blocks the release,
//! and a report that cannot be published is only a warning.

mod approvals;
mod client;
mod decide;
mod draws;
mod evaluation;
mod event;
mod fetch;
mod models;
mod publish;
mod session;
mod settings;
mod state;
mod step;
mod workflow_commands;

pub use client::{TimeoutConfig, Token};
pub use evaluation::evaluate_candidate;
pub use settings::{Settings, Targets};
pub use state::StateDirectory;
pub use step::Step;
