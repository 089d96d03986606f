//! Compact storage for the cases and values of large runs.

pub(crate) mod case_map;
pub(crate) mod column;
pub(crate) mod hash_index;
pub(crate) mod index_vector;
pub(crate) mod interner;
