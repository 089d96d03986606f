//! What the evaluation tells the decision.

use serde::{Deserialize, Serialize};

use super::plan::EvaluationPlan;
use crate::decision::ExitStatus;
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::github::fetch::baseline::BaselineLookup;
use crate::github::state::{StateDirectory, StateFile};
use crate::results::{Manifest, read_manifest};
use crate::runner::RunFailure;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct EvaluationOutcome {
    pub(super) invocation_count: u32,
    /// Empty if the results are ready to be decided.
    errors: Vec<StoredError>,
    is_bad_input: bool,
}

impl StateFile for EvaluationOutcome {
    const FILE_NAME: &str = "outcome.json";
}

#[derive(Serialize, Deserialize)]
struct StoredError {
    message: String,
    help: Option<String>,
    path: Option<String>,
    line: Option<u64>,
}

impl EvaluationOutcome {
    pub(super) fn set_failure(&mut self, failure: RunFailure) {
        self.is_bad_input = failure.exit_status == ExitStatus::BadInput;
        for diagnostic in failure.diagnostics {
            self.errors.push(StoredError {
                message: format!("{} ({})", diagnostic.message, diagnostic.code.as_str()),
                help: diagnostic.help,
                line: diagnostic
                    .location
                    .as_ref()
                    .and_then(|location| location.line),
                path: diagnostic.location.map(|location| location.path),
            });
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.errors.is_empty()
    }
}

impl StoredError {
    fn into_diagnostic(self) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(GithubCode::EvaluationIncomplete, self.message);
        diagnostic.help = self.help;
        if let Some(path) = &self.path {
            diagnostic = diagnostic.in_file(path);
        }
        if let Some(line) = self.line {
            diagnostic = diagnostic.on_line(line);
        }
        diagnostic
    }
}

pub(in crate::github) struct EvaluatedResults {
    pub(in crate::github) directory: String,
    pub(in crate::github) manifest: Manifest,
    pub(in crate::github) baseline: Option<BaselineLookup>,
    /// The invocations of this job. Zero means that earlier results were reused.
    pub(in crate::github) invocation_count: u32,
}

pub(in crate::github) fn load_evaluated_results(
    state: &StateDirectory,
) -> Result<EvaluatedResults, RunFailure> {
    let outcome: EvaluationOutcome = state.read_state().ok_or_else(make_missing_results_error)?;
    if outcome.has_failed() {
        return Err(RunFailure {
            exit_status: if outcome.is_bad_input {
                ExitStatus::BadInput
            } else {
                ExitStatus::Incomplete
            },
            diagnostics: outcome
                .errors
                .into_iter()
                .map(StoredError::into_diagnostic)
                .collect(),
        });
    }
    let plan: EvaluationPlan = state.read_state().ok_or_else(make_missing_results_error)?;
    Ok(EvaluatedResults {
        manifest: read_manifest(&plan.results_directory)?.ok_or_else(make_missing_results_error)?,
        directory: plan.results_directory.to_string_lossy().into_owned(),
        baseline: plan.baseline,
        invocation_count: outcome.invocation_count,
    })
}

fn make_missing_results_error() -> RunFailure {
    let diagnostic = Diagnostic::new(
        GithubCode::EvaluationIncomplete,
        "the evaluation step ended without results",
    )
    .with_help("read that step's log, and re-run the job");
    RunFailure {
        diagnostics: vec![diagnostic],
        exit_status: ExitStatus::Incomplete,
    }
}
