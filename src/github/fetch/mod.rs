//! Reads what the base branch has: its policy, its files and its results.

pub(super) mod base_policy;
pub(super) mod baseline;
pub(super) mod protected_paths;
pub(super) mod runs;
mod tree;
