//! What a report needs to know about the command, apart from its decision.

use crate::report::FileDigest;
use crate::run::Run;

pub struct Invocation<'a> {
    pub run: &'a Run,
    pub baseline: Option<&'a Run>,
    /// `None` if the run is only described.
    pub policy_digest: Option<FileDigest>,
    pub labels_digest: Option<FileDigest>,
    /// The run's files and read options, as shell arguments of a `labels` command.
    pub scores: String,
    /// The labels file, if it is not the policy's.
    pub labels: Option<String>,
    /// The run's files, baseline and read options, as shell arguments of `oloproof show`.
    pub show_arguments: String,
    /// Why a requested baseline is unavailable, as a sentence.
    pub baseline_unavailable: Option<String>,
    /// Sentences that go before the decision's notices.
    pub notes: Vec<String>,
    /// Sentences that go after the other steps that block.
    pub blocking_steps: Vec<String>,
}
