//! The evaluation loop of `oloproof run`. No other module executes a policy's commands.

mod invoke;
mod options;
mod process;
mod progress;
mod project;
mod resume;
mod schedule;
mod session;

pub use options::{RunFailure, RunOptions, RunOutcome};
pub use process::CommandOutput;
pub use progress::{COST_METRIC, format_cost, measure_usage};
pub use project::resolve_results_directory;
pub use schedule::{CaseKey, Scheduler, Step};

use self::project::Project;
use self::session::Session;
use crate::diagnostic::Diagnostic;
use crate::job::Job;

/// The fingerprint of the job's evaluation, as 64 hexadecimal digits.
pub fn compute_fingerprint(job: &Job, options: &RunOptions) -> Result<String, Vec<Diagnostic>> {
    Ok(Project::load_for_job(job, options)?.fingerprint)
}

/// Fills the result directory until the job's policy is decided. `job.scores` is ignored.
///
/// Deciding the job on that directory then gives the loop's last decision.
pub fn run_evaluation(
    job: &Job,
    options: &RunOptions,
    report_progress: &mut dyn FnMut(&str),
) -> RunOutcome {
    let results_directory = resolve_results_directory(job, options);
    let (failure, invocation_count) =
        match Session::open_directory(job, &results_directory, options, report_progress) {
            Ok(mut session) => (session.run_until_decided().err(), session.invocation_count),
            Err(diagnostics) => (Some(diagnostics.into()), 0),
        };
    RunOutcome {
        results_directory,
        invocation_count,
        failure,
    }
}
