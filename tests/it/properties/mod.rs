//! Seeded properties of the decision.

mod cases;
mod derived_metrics;
pub(crate) mod generator;
mod policy_changes;
