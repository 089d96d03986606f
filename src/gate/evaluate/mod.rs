//! Stage 3: the statistical tests. Nothing here depends on an approval.

pub(super) mod allowance;
pub(super) mod analyses;
pub(super) mod case_lists;
pub(super) mod confirmation;
pub(super) mod count_test;
pub(super) mod drop_test;
pub(super) mod estimand;
pub(super) mod evaluator;
pub(super) mod float;
pub(super) mod interval_test;
pub(super) mod judges;
pub(super) mod multiplicity;
pub(super) mod observations;
pub(super) mod sample_size;
pub(super) mod statistics;
pub(super) mod test_result;
pub(super) mod units;
