//! Passes over a suite after all of its files have been read.

pub(crate) mod confusables;
pub(crate) mod file_tag;
pub(crate) mod overrides;
pub(crate) mod roles;
