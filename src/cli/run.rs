//! `run`: evaluates in rounds until the policy is decided.

use std::path::PathBuf;

use super::gate::DecideArgs;
use super::output::{print_diagnostic, print_status, print_verbatim};
use crate::decision::ExitStatus;
use crate::diagnostic::Diagnostic;
use crate::job::{self, Job};
use crate::policy::DEFAULT_POLICY_PATH;
use crate::report::Report;
use crate::runner::{self, RunOptions};
use crate::text::{quote_command, quote_shell_word};

#[derive(clap::Args, Debug)]
pub(super) struct Args {
    /// The result directory [default: .oloproof/results beside the policy]
    #[arg(long, value_name = "DIR")]
    results: Option<String>,
    /// Run all of `max_rounds`, to make a baseline
    #[arg(long)]
    all_rounds: bool,
    /// Evaluate even if the stored results or the baseline have the same fingerprint
    #[arg(long)]
    fresh: bool,
    /// Print the fingerprint, for a cache key, and run nothing
    #[arg(long, conflicts_with = "fresh")]
    print_fingerprint: bool,
    #[command(flatten)]
    options: DecideArgs,
}

impl Args {
    pub(super) fn run_command(&self) -> u8 {
        if self.print_fingerprint {
            let Err(errors) = self.print_fingerprint() else {
                return ExitStatus::Allowed as u8;
            };
            errors.iter().for_each(print_diagnostic);
            return ExitStatus::BadInput as u8;
        }
        let mut baseline_directory = None;
        let exit_code = self.options.publish_report(&[], || {
            job::catch_panic(|| self.evaluate_and_decide(&mut baseline_directory))
        });
        if let Some(directory) = baseline_directory {
            let option = format!("--baseline {}", quote_shell_word(&directory));
            print_status(&format!(
                "All rounds are stored. To compare a change with them, add {}.",
                quote_command(&option)
            ));
        }
        exit_code
    }

    fn print_fingerprint(&self) -> Result<(), Vec<Diagnostic>> {
        let fingerprint = runner::compute_fingerprint(&self.build_job()?, &self.build_options())?;
        Ok(print_verbatim(&(fingerprint + "\n"))?)
    }

    /// Sets `baseline_directory` if the results are complete enough to be a baseline.
    fn evaluate_and_decide(&self, baseline_directory: &mut Option<String>) -> Report {
        let mut job = match self.build_job() {
            Ok(job) => job,
            Err(error) => return Report::from_errors(vec![error], ExitStatus::BadInput),
        };
        let outcome = runner::run_evaluation(&job, &self.build_options(), &mut print_status);
        if let Some(failure) = outcome.failure {
            return Report::from_errors(failure.diagnostics, failure.exit_status);
        }
        if self.all_rounds {
            *baseline_directory = Some(outcome.results_directory.clone());
        }
        job.scores = vec![outcome.results_directory];
        job::run_job(&job)
    }

    fn build_job(&self) -> Result<Job, Diagnostic> {
        let mut job = self.options.build_job(Vec::new())?;
        job.policy
            .get_or_insert_with(|| DEFAULT_POLICY_PATH.to_owned());
        Ok(job)
    }

    fn build_options(&self) -> RunOptions {
        let reports = self.options.output.iter();
        let mut excluded_paths: Vec<PathBuf> =
            reports.map(|output| output.get_path().to_owned()).collect();
        excluded_paths.extend(self.options.base_policy.iter().map(PathBuf::from));
        RunOptions {
            results_directory: self.results.clone(),
            all_rounds: self.all_rounds,
            fresh: self.fresh,
            excluded_paths,
            ..RunOptions::default()
        }
    }
}
