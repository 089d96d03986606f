//! A project's first files: a working example, or a policy and workflows for an export.

mod commands;
mod examples;
mod proposal;
mod rules;
mod verdicts;
mod workflow;
mod yaml;

pub use examples::Example;
pub use proposal::{Proposal, ProposalOptions, propose_policy};
pub use rules::DEFAULT_MARGIN;
pub use workflow::{WorkflowOptions, Workflows, render_workflows};
