//! The main job, from paths to a report. Inputs are loaded once, however often they are decided.

mod approvers;
mod decide;
mod load;
mod read_options;
mod request;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use decide::{build_report, decide_job};
pub use load::{
    LoadedInputs, find_labels_path, load_inputs, load_valid_policy, read_labels,
    resolve_sibling_path,
};
pub use read_options::{build_input_options, build_read_options};
pub use request::{Base, Job};

use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic};
use crate::report::Report;

/// Loads, decides and explains `job`. An error or a panic gives a report that blocks.
pub fn run_job(job: &Job) -> Report {
    catch_panic(|| {
        try_run_job(job).unwrap_or_else(|errors| Report::from_errors(errors, ExitStatus::BadInput))
    })
}

fn try_run_job(job: &Job) -> Result<Report, Vec<Diagnostic>> {
    let inputs = load_inputs(job)?;
    let decision = decide_job(job, &inputs)?;
    Ok(build_report(job, &inputs, &decision))
}

/// Returns the result of `build_report` or, if it panics, a report that says so.
pub fn catch_panic(build_report: impl FnOnce() -> Report) -> Report {
    catch_unwind(AssertUnwindSafe(build_report)).unwrap_or_else(|_| make_crash_report())
}

pub fn make_crash_report() -> Report {
    let help = format!(
        "this is a fault in oloproof, not in your files: report it at {}/issues with the log",
        env!("CARGO_PKG_REPOSITORY")
    );
    let error = Diagnostic::new(
        CommandCode::Crashed,
        "oloproof crashed before it could finish",
    );
    Report::from_errors(vec![error.with_help(help)], ExitStatus::Incomplete)
}
