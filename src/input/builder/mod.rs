//! Builds a suite from the records of a tool's export, and holds the rules that all formats share.

pub(crate) mod case_id;
pub(crate) mod case_registry;
pub(crate) mod conversation;
pub(crate) mod json_value;
pub(crate) mod metric_names;
pub(crate) mod overlap;
mod pending_system;
mod prompt_check;
pub(crate) mod record;
pub(crate) mod records;
pub(crate) mod redaction;
pub(crate) mod reply;
pub(crate) mod row_indexes;
pub(crate) mod suite_builder;
pub(crate) mod suite_state;
pub(crate) mod verdict;
