//! The loop: invoke, store, decide.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::invoke::{
    CASES_FILE_NAME, OutputReader, check_termination, list_omitted_cases, write_cases_file,
};
use super::options::{RunFailure, RunOptions};
use super::process::ShellCommand;
use super::progress::{describe_analysis, describe_origin, describe_step, format_changed_files};
use super::project::Project;
use super::resume::{ResultOrigin, open_store};
use super::schedule::{Scheduler, Step};
use crate::decision::Decision;
use crate::diagnostic::{Diagnostic, RunnerCode};
use crate::input;
use crate::job::{self, Job};
use crate::results::{self, InvocationKind, InvocationStatus, ResultStore};
use crate::run::Run;

pub(super) struct Session<'a> {
    /// Its `scores` is the result directory.
    job: Job,
    options: &'a RunOptions,
    input_options: input::Options,
    project: Project,
    store: ResultStore,
    scheduler: Scheduler,
    report_progress: &'a mut dyn FnMut(&str),
    pub(super) invocation_count: u32,
}

/// The stored results and the decision on them.
struct Analysis {
    run: Run,
    decision: Decision,
}

impl<'a> Session<'a> {
    pub(super) fn open_directory(
        job: &Job,
        directory: &str,
        options: &'a RunOptions,
        report_progress: &'a mut dyn FnMut(&str),
    ) -> Result<Self, Vec<Diagnostic>> {
        let project = Project::load_for_job(job, options)?;
        let job = Job {
            scores: vec![directory.to_owned()],
            keeps_selectors: project.evaluation.retry_command.is_some(),
            ..job.clone()
        };
        let input_options = job::build_input_options(&job, &project.policy);
        if !job.baseline.is_empty() {
            // An unreadable baseline is reported before any result is deleted or paid for.
            results::read_run(&job.baseline, &input_options)?;
        }
        let (store, origin) = open_store(
            Path::new(directory),
            &project.fingerprint,
            &job.baseline,
            options,
        )?;
        report_progress(&describe_origin(origin, directory));
        let is_resumed = origin == ResultOrigin::Resumed;
        Ok(Self {
            scheduler: Scheduler::new(&project.policy, options.all_rounds, is_resumed),
            job,
            options,
            input_options,
            project,
            store,
            report_progress,
            invocation_count: 0,
        })
    }

    pub(super) fn run_until_decided(&mut self) -> Result<(), RunFailure> {
        if let Some(directory) = self.store.find_running_invocation() {
            self.record_interruption(&directory)?;
        }
        let mut analysis = self.analyze_results()?;
        while let Some(step) = self.choose_next_step(analysis.as_ref()) {
            let round_count = get_round_count(analysis.as_ref());
            let max_rounds = self.project.policy.max_rounds;
            (self.report_progress)(&describe_step(&step, round_count, max_rounds));
            let previous_run = analysis.take().map(|analysis| analysis.run);
            self.run_step(&step, previous_run)
                .map_err(RunFailure::from_invocation_error)?;
            analysis = self.analyze_results()?;
            if let (Step::Retry { cases, .. }, Some(analysis)) = (step, &analysis) {
                for case in list_omitted_cases(self.find_last_retry(&analysis.run), cases) {
                    self.scheduler.mark_unselectable(case);
                }
            }
        }
        Ok(())
    }

    /// The results of the last invocation, which is a retry. `None` if it has no file.
    fn find_last_retry<'r>(&self, run: &'r Run) -> Option<&'r Run> {
        let (last, earlier) = self.store.get_manifest().invocations.split_last()?;
        let index = earlier
            .iter()
            .filter(|record| record.kind == InvocationKind::Retry && !record.files.is_empty())
            .count();
        run.retries.get(index).filter(|_| !last.files.is_empty())
    }

    fn choose_next_step(&mut self, analysis: Option<&Analysis>) -> Option<Step> {
        let manifest = self.store.get_manifest();
        let (Some(analysis), None) = (analysis, manifest.find_unfinished_round()) else {
            return Some(self.scheduler.schedule_rounds(get_round_count(analysis)));
        };
        // This bounds the loop even if the invocations do not add rounds.
        let has_rounds_left =
            manifest.count_complete_round_invocations() < self.project.policy.max_rounds as usize;
        self.scheduler
            .choose_next_step(&analysis.decision)
            .filter(|step| has_rounds_left || !matches!(step, Step::Rounds { .. }))
    }

    /// Returns `None` before the first complete round.
    fn analyze_results(&mut self) -> Result<Option<Analysis>, Vec<Diagnostic>> {
        if self.store.get_manifest().count_complete_round_invocations() == 0 {
            return Ok(None);
        }
        let inputs = job::load_inputs(&self.job)?;
        let decision = job::decide_job(&self.job, &inputs)?;
        (self.report_progress)(&describe_analysis(&decision, &inputs.run));
        Ok(Some(Analysis {
            run: inputs.run,
            decision,
        }))
    }

    fn run_step(&mut self, step: &Step, previous_run: Option<Run>) -> Result<(), Diagnostic> {
        let evaluation = self.project.evaluation.clone();
        let (kind, repeat_count) = match *step {
            Step::Rounds { repeat_count } => (InvocationKind::Round, repeat_count),
            Step::Retry { repeat_count, .. } => (InvocationKind::Retry, repeat_count),
            Step::FullRetry => (InvocationKind::Retry, 1),
        };
        let (mut key, mut script) = ("command", &evaluation.command);
        let (mut cases_directory, mut previous_directory) = (None, None);
        if let (Step::Retry { cases, .. }, Some(retry_command), Some(run)) =
            (step, &evaluation.retry_command, previous_run)
        {
            (key, script) = ("retry_command", retry_command);
            cases_directory = Some(write_cases_file(&run, cases)?);
            previous_directory = self.find_previous_directory();
        }
        let cases_path = cases_directory
            .as_ref()
            .map(|directory| directory.path().join(CASES_FILE_NAME));

        let directory = self.store.begin_invocation(kind)?;
        self.invocation_count += 1;
        let termination = ShellCommand {
            script,
            working_directory: &self.project.command_directory,
            variables: &[
                ("OLOPROOF_OUTPUT_DIR", Some(to_absolute(&directory))),
                ("OLOPROOF_REPEATS", Some(repeat_count.to_string().into())),
                ("OLOPROOF_CASES", cases_path.as_deref().map(to_absolute)),
                (
                    "OLOPROOF_PREVIOUS_DIR",
                    previous_directory.as_deref().map(to_absolute),
                ),
            ],
            timeout: evaluation.timeout,
            output: self.options.command_output,
        }
        .run_to_completion();

        self.check_working_tree()?;
        let files = check_termination(termination, &evaluation, key)
            .and_then(|()| self.validate_output(kind, &directory));
        match files {
            Ok(files) => self
                .store
                .finish_invocation(InvocationStatus::Complete, files),
            Err(error) => {
                self.record_interruption(&directory)?;
                Err(error)
            }
        }
    }

    fn validate_output(
        &self,
        kind: InvocationKind,
        directory: &Path,
    ) -> Result<Vec<String>, Diagnostic> {
        let reader = OutputReader {
            directory,
            options: &self.input_options,
        };
        match kind {
            InvocationKind::Round => {
                reader.validate_round(!self.project.policy.block_on_partial_run)
            }
            InvocationKind::Retry => reader.validate_retry(),
        }
    }

    fn record_interruption(&mut self, directory: &Path) -> Result<(), Diagnostic> {
        let reader = OutputReader {
            directory,
            options: &self.input_options,
        };
        let files = reader.salvage_files()?;
        self.store
            .finish_invocation(InvocationStatus::Interrupted, files)
    }

    /// The output directory of the last invocation that has results.
    fn find_previous_directory(&self) -> Option<PathBuf> {
        let mut records = self.store.get_manifest().invocations.iter();
        let record = records.rfind(|record| !record.files.is_empty())?;
        Some(self.store.get_path().join(&record.directory))
    }

    /// Discards the last invocation if a tracked file changed: its results may be another system's.
    fn check_working_tree(&mut self) -> Result<(), Diagnostic> {
        let snapshot = self.project.tree.take_snapshot()?;
        let changed_files = self.project.snapshot.list_changed_files(&snapshot);
        self.project.snapshot = snapshot;
        if changed_files.iter().any(|file| file.is_tracked) {
            self.store
                .finish_invocation(InvocationStatus::Interrupted, Vec::new())?;
            let paths = format_changed_files(changed_files.iter().filter(|file| file.is_tracked));
            return Err(Diagnostic::new(
                RunnerCode::WorkingTreeChanged,
                format!("{paths} changed during the evaluation"),
            )
            .with_help(
                "run again without editing files or, if the command writes them, add them to \
                 `ignore_paths`",
            ));
        }
        if !changed_files.is_empty() {
            (self.report_progress)(&format!(
                "{} changed during the evaluation, so the next run will not resume. Add generated \
                 files to `.gitignore`.",
                format_changed_files(changed_files.iter())
            ));
        }
        Ok(())
    }
}

fn get_round_count(analysis: Option<&Analysis>) -> u32 {
    analysis.map_or(0, |analysis| analysis.decision.round_count)
}

/// The command has another working directory.
fn to_absolute(path: &Path) -> OsString {
    std::path::absolute(path)
        .unwrap_or_else(|_| path.to_owned())
        .into()
}
