//! Turns a `Decision` into a `Report`. Every sentence about a decision is written here.

mod advice;
mod attempts;
mod case_details;
mod case_listing;
mod case_names;
mod case_text;
mod change;
mod headline;
pub mod input_notices;
mod invocation;
pub mod judge;
mod measurement;
mod notices;
mod number_format;
mod policy_changes;
mod redaction;
mod report_builder;
mod requirement;
mod review_items;
mod steps;
mod subjects;
mod summary;

pub use case_listing::{CaseSection, CaseSource, list_case};
pub use case_names::{CaseNamer, format_group_name};
pub use invocation::Invocation;
pub use number_format::NumberFormat;
pub use report_builder::explain_decision;
pub use requirement::format_quantile_name;
