//! The step without the token: runs the evaluation loop, and exports its results.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::export::export_results;
use super::outcome::EvaluationOutcome;
use super::plan::EvaluationPlan;
use crate::decision::{Decision, ExitStatus};
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::github::draws::{Evidence, classify_evidence};
use crate::github::fetch::baseline::BaselineLookup;
use crate::github::state::StateDirectory;
use crate::github::workflow_commands::{disable_workflow_commands, print_log, set_outputs};
use crate::job::{self, Job};
use crate::runner::{CommandOutput, RunFailure, RunOptions, RunOutcome, run_evaluation};
use crate::text::set_details_enabled;

/// The loop decides as if every pending item were approved. It then draws all the rounds that the
/// approved decision needs, so that an approval costs no model call. No report has this name.
const ASSUMED_APPROVER: &str = "maintainer";

/// Stores the outcome for the decision, and sets the outputs that select the cache and upload steps.
pub fn evaluate_candidate(
    mut job: Job,
    state: &StateDirectory,
    log: &mut dyn Write,
) -> io::Result<()> {
    let plan: EvaluationPlan = state.read_state().ok_or(io::ErrorKind::NotFound)?;
    set_details_enabled(plan.has_details);
    job.approved_by = vec![ASSUMED_APPROVER.to_owned()];
    if let Some(BaselineLookup::Found(baseline)) = &plan.baseline {
        job.baseline.clone_from(&baseline.paths);
    }

    // The tool's own files stay in a directory that is never cached or uploaded.
    let raw_directory = state.0.join("results");
    let has_restored_results = plan.results_directory.exists();
    if has_restored_results {
        fs::rename(&plan.results_directory, &raw_directory)?;
    }
    let options = RunOptions {
        results_directory: Some(raw_directory.to_string_lossy().into_owned()),
        all_rounds: plan.upload_name.is_some(),
        fresh: plan.is_scheduled && !has_restored_results,
        command_output: if plan.has_details {
            CommandOutput::Stderr
        } else {
            CommandOutput::Discard
        },
        ..RunOptions::default()
    };
    let run = disable_workflow_commands(log, |log| run_loop(&mut job, &plan, options, log));

    let mut outcome = EvaluationOutcome::default();
    outcome.invocation_count = run.invocation_count;
    let exported = export_results(
        &job,
        &raw_directory,
        &plan.results_directory,
        plan.has_details,
    );
    let is_exported = exported.is_ok();
    let evidence = match (run.failure, exported) {
        (Some(failure), _) => Err(add_log_help(failure, &plan)),
        (None, Err(error)) => Err(error.into()),
        (None, Ok(())) => verify_export(&job, &raw_directory, &plan),
    };

    // Cached results are resumed and never drawn again. That must apply to the rounds before a
    // failure, and must not apply to a run whose missing verdicts a re-run could supply.
    let mut outputs = Vec::new();
    let is_incomplete = matches!(evidence, Ok(Evidence::Incomplete));
    if is_exported && run.invocation_count > 0 && !is_incomplete {
        outputs.push(("save-cache", "true".to_owned()));
    }
    match evidence {
        Err(failure) => outcome.set_failure(failure),
        Ok(Evidence::Incomplete) => {}
        Ok(_) => outputs.extend(plan.upload_name.map(|name| ("baseline-artifact", name))),
    }
    state.write_state(&outcome)?;
    set_outputs(&outputs)
}

/// Clears `job.baseline` if the downloaded artifact is unusable, as the decision does.
fn run_loop(
    job: &mut Job,
    plan: &EvaluationPlan,
    mut options: RunOptions,
    log: &mut dyn Write,
) -> RunOutcome {
    if !plan.has_details {
        print_log(
            log,
            "The command's output is hidden, because `details` is off.\n",
        );
    }
    let mut report_progress = |message: &str| print_log(log, &format!("{message}\n"));
    let first_run = run_evaluation(job, &options, &mut report_progress);
    let is_bad_input = first_run
        .failure
        .as_ref()
        .is_some_and(|failure| failure.exit_status == ExitStatus::BadInput);
    if !is_bad_input || !matches!(plan.baseline, Some(BaselineLookup::Found(_))) {
        return first_run;
    }
    job.baseline.clear();
    options.fresh &= first_run.invocation_count == 0;
    let mut second_run = run_evaluation(job, &options, &mut report_progress);
    second_run.invocation_count += first_run.invocation_count;
    second_run
}

fn add_log_help(mut failure: RunFailure, plan: &EvaluationPlan) -> RunFailure {
    if !plan.has_details
        && failure.exit_status == ExitStatus::Incomplete
        && let Some(diagnostic) = failure.diagnostics.first_mut()
    {
        let help = diagnostic.help.get_or_insert_default();
        if !help.is_empty() {
            help.push_str("; ");
        }
        help.push_str(
            "to see the command's output, run `oloproof run` locally or set `details: true`",
        );
    }
    failure
}

/// The gate decides on the export, which therefore must give the same decision as the tool's files.
fn verify_export(
    job: &Job,
    raw_directory: &Path,
    plan: &EvaluationPlan,
) -> Result<Evidence, RunFailure> {
    let decision = decide_directory(job, &plan.results_directory)?;
    if !plan.has_details && !has_same_states(&decision, &decide_directory(job, raw_directory)?) {
        let message = "the results give another decision once their free text is removed";
        let diagnostic = Diagnostic::new(GithubCode::EvaluationIncomplete, message)
            .with_help("set `details: true`, and report this as a bug in oloproof");
        return Err(RunFailure {
            diagnostics: vec![diagnostic],
            exit_status: ExitStatus::Incomplete,
        });
    }
    Ok(classify_evidence(&decision))
}

fn decide_directory(job: &Job, directory: &Path) -> Result<Decision, Vec<Diagnostic>> {
    let job = Job {
        scores: vec![directory.to_string_lossy().into_owned()],
        ..job.clone()
    };
    job::decide_job(&job, &job::load_inputs(&job)?)
}

fn has_same_states(left: &Decision, right: &Decision) -> bool {
    let left_states = left.rules.iter().map(|rule| rule.result.state);
    left.exit_status == right.exit_status
        && left_states.eq(right.rules.iter().map(|rule| rule.result.state))
}
