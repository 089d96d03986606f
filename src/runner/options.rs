//! The inputs and the outcome of the evaluation loop.

use std::path::PathBuf;

use super::process::CommandOutput;
use crate::decision::ExitStatus;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// `None` is `.oloproof/results` beside the policy.
    pub results_directory: Option<String>,
    /// Whether to make all `max_rounds` rounds, whatever the rules' states.
    pub all_rounds: bool,
    /// Whether to evaluate even if stored results or the baseline have an equal fingerprint.
    pub fresh: bool,
    pub command_output: CommandOutput,
    /// Paths that the fingerprint leaves out, such as those of the reports.
    pub excluded_paths: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct RunOutcome {
    pub results_directory: String,
    /// The invocations that this call started.
    pub invocation_count: u32,
    /// `None` if the results are ready to be decided.
    pub failure: Option<RunFailure>,
}

#[derive(Debug)]
pub struct RunFailure {
    pub diagnostics: Vec<Diagnostic>,
    pub exit_status: ExitStatus,
}

impl RunFailure {
    pub(super) fn from_invocation_error(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostics: vec![diagnostic],
            exit_status: ExitStatus::Incomplete,
        }
    }
}

impl From<Vec<Diagnostic>> for RunFailure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            diagnostics,
            exit_status: ExitStatus::BadInput,
        }
    }
}

impl From<Diagnostic> for RunFailure {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic].into()
    }
}
