//! One evaluation run, whatever tool wrote it.
//!
//! A [`Run`] has a [`Suite`] per file format. A suite has cases, their tags, and one or more
//! [`System`]s. A system made attempts at the cases, and has a [`Column`] of values per metric.

mod attempt_index;
mod format;
mod metric;
pub mod names;
mod notice;
mod storage;
mod suite;
mod system;
mod tag;
mod transcript;
mod value;

pub(crate) use attempt_index::AttemptIndex;
pub use format::Format;
pub use metric::{
    Components, Coverage, Grader, Judge, MetadataConflict, MetricKind, MetricMetadata, MetricRole,
    Polarity, Safety, Scale, VERDICT_SUFFIX,
};
pub use notice::*;
pub(crate) use storage::case_map::CaseMap;
pub use storage::column::{Column, ValueKind, Values};
pub use storage::interner::StringInterner;
pub use suite::{BASE_ATTACK, Suite};
pub use system::{Repeat, System};
pub use tag::Tag;
pub use transcript::{AnswerDigests, CheckResult, Transcript, Transcripts, Turn};
pub use value::{MissingReason, ReplyStatus, Value, combine_verdicts};

/// Everything that was read from the files of one run.
#[derive(Debug, Default)]
pub struct Run {
    pub suites: Vec<Suite>,
    pub inputs: Vec<InputFile>,
    /// Targeted attempts (`--retries`), one run for each invocation or pattern, in order.
    pub retries: Vec<Run>,
}

/// A file that a run was read from.
#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: String,
    pub format: Format,
    /// Of the bytes on disk, in hexadecimal.
    pub sha256: String,
}

impl Run {
    /// The suite that files of `format` are shards of.
    pub fn get_or_add_suite(&mut self, format: Format) -> &mut Suite {
        let index = match self.suites.iter().position(|suite| suite.format == format) {
            Some(index) => index,
            None => {
                self.suites.push(Suite::new(format));
                self.suites.len() - 1
            }
        };
        &mut self.suites[index]
    }
}
