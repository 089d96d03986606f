//! Exact intervals, tests and sample sizes. This module has no knowledge of runs or policies.
//!
//! Every bound is the upper endpoint for a mean of values in `[0, 1]`, held in a [`Sample`]. A lower
//! endpoint is the upper endpoint of the mirrored values, so `min` and `max` rules are symmetric.

mod adjustment;
mod cumulant;
mod drop_test;
pub mod kernel;
mod multiplicity;
mod one_sided_test;
mod proportion;
mod quadrature;
mod recall;
mod rounds;
mod sample;
mod solve;
mod youden;

pub use adjustment::JudgeAdjustment;
pub use drop_test::{Stratum, compute_drop_p_value, estimate_detectable_drop};
pub use multiplicity::apply_holm_procedure;
pub use one_sided_test::{OneSidedTest, find_min_label_count};
pub use proportion::{compute_alpha, compute_complement};
pub use recall::Recall;
pub use rounds::{
    Analysis, MIN_CONFIRMATION_BASELINE_ATTEMPTS, compute_analysis_schedule,
    compute_confirmation_attempts,
};
pub use sample::{Sample, SampleBuilder, compute_rate_interval};
pub use solve::search_exponential;
pub use youden::YoudenIndex;
