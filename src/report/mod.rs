//! A decision with its sentences: the one value that every renderer formats.
//!
//! Its JSON is a published schema. In every sentence, names are between backticks.

/// Lets a report type be read as the decision type that it flattens.
macro_rules! impl_deref {
    ($report:ty => $field:ident: $target:ty) => {
        impl std::ops::Deref for $report {
            type Target = $target;

            fn deref(&self) -> &$target {
                &self.$field
            }
        }
    };
}

mod annotation;
mod case;
mod document;
mod rule;
mod summary;

pub use annotation::Annotation;
pub use case::{AttemptDetails, CaseDetails, FailedCheck};
pub use document::{
    Approval, Error, FileDigest, HEADLINE_PREFIXES, Input, Relaxation, Relaxed, Report, Step,
    WaiverReport, WaiverState,
};
pub use rule::{Group, Outcome, Plot, RequirementReport, RuleReport, format_title};
pub use summary::{
    BreakdownReport, BreakdownRowReport, DifferenceReport, DropReport, JudgeReport, MetricReport,
    RiskReport,
};
