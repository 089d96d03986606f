//! Stage 2: refuses a policy that does not fit the run, and binds each rule to its metric.

pub(super) mod bind;
pub(super) mod compatibility;
pub(super) mod coverage;
pub(super) mod polarity;
pub(super) mod references;
pub(super) mod requirement;
pub(super) mod size;
