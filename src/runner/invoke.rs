//! One invocation: its environment, its outcome, and which of its files are results.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Map, Value};
use tempfile::TempDir;

use super::process::Termination;
use super::schedule::CaseKey;
use crate::diagnostic::{Diagnostic, RunnerCode, TableCode};
use crate::explain::input_notices::describe_partial_cause;
use crate::input::{self, Options};
use crate::policy::Evaluation;
use crate::results::list_output_files;
use crate::run::Run;

pub(super) const CASES_FILE_NAME: &str = "cases.json";

const RESUME_HINT: &str = "`oloproof run` resumes after the finished rounds";

/// Writes the JSON array for `OLOPROOF_CASES` to a temporary directory.
pub(super) fn write_cases_file(run: &Run, cases: &[CaseKey]) -> Result<TempDir, Diagnostic> {
    let entries: Vec<Map<String, Value>> = cases
        .iter()
        .map(|case| {
            let mut entry = find_selector(run, case).cloned().unwrap_or_default();
            entry.insert("id".to_owned(), case.id.clone().into());
            entry
        })
        .collect();
    let write = || {
        let directory = TempDir::with_prefix("oloproof-")?;
        fs::write(
            directory.path().join(CASES_FILE_NAME),
            serde_json::to_vec(&entries)?,
        )?;
        Ok(directory)
    };
    write().map_err(|error: std::io::Error| {
        Diagnostic::new(
            RunnerCode::CannotStoreResults,
            format!("cannot write the file for `OLOPROOF_CASES`: {error}"),
        )
        .with_help("set `TMPDIR` to a writable directory")
    })
}

fn find_selector<'a>(run: &'a Run, case: &CaseKey) -> Option<&'a Map<String, Value>> {
    let suite = run
        .suites
        .iter()
        .find(|suite| suite.format == case.format)?;
    suite.case_selectors.get(&suite.cases.find_id(&case.id)?)
}

/// `key` is the policy key of the command.
pub(super) fn check_termination(
    termination: std::io::Result<Termination>,
    evaluation: &Evaluation,
    key: &str,
) -> Result<(), Diagnostic> {
    let (code, message, remedy) = match termination {
        Ok(Termination::Exited(status)) => match status.code() {
            Some(code) if evaluation.success_exit_codes.contains(&code) => return Ok(()),
            Some(code) => (
                RunnerCode::CommandFailed,
                format!("`{key}` exited with code {code}"),
                format!(
                    "fix the command or, if {code} only means that cases failed, add it to \
                     `success_exit_codes`"
                ),
            ),
            None => (
                RunnerCode::CommandFailed,
                format!("`{key}` was ended by {status}"),
                "check the command's memory use".to_owned(),
            ),
        },
        Ok(Termination::TimedOut) => (
            RunnerCode::CommandTimedOut,
            format!(
                "`{key}` exceeded its `timeout` of {:#}",
                jiff::SignedDuration::try_from(evaluation.timeout).unwrap_or_default()
            ),
            "raise `timeout` under `evaluation`".to_owned(),
        ),
        Ok(Termination::Interrupted) => (
            RunnerCode::CommandInterrupted,
            format!("`{key}` was interrupted by a signal"),
            "run again".to_owned(),
        ),
        Err(error) => (
            RunnerCode::CommandFailed,
            format!("cannot run `{key}` with `sh`: {error}"),
            "put a POSIX shell on `PATH` as `sh`".to_owned(),
        ),
    };
    Err(Diagnostic::new(code, message).with_help(format!("{remedy}; {RESUME_HINT}")))
}

/// Reads what one invocation left in its output directory.
pub(super) struct OutputReader<'a> {
    pub(super) directory: &'a Path,
    pub(super) options: &'a Options,
}

impl OutputReader<'_> {
    /// The files of a round invocation that exited successfully.
    pub(super) fn validate_round(&self, allows_partial: bool) -> Result<Vec<String>, Diagnostic> {
        let files = list_output_files(self.directory)?;
        if files.is_empty() {
            return Err(Diagnostic::new(
                RunnerCode::NoResults,
                "`command` left no file in `OLOPROOF_OUTPUT_DIR`",
            )
            .with_help("make it write its results to a file in \"$OLOPROOF_OUTPUT_DIR\""));
        }
        let run = self.read_files(&files)?;
        let mut causes = run.suites.iter().flat_map(|suite| &suite.partial_causes);
        match causes.next() {
            Some(cause) if !allows_partial => Err(Diagnostic::new(
                RunnerCode::PartialInvocation,
                format!(
                    "`command` did not finish: {}",
                    describe_partial_cause(cause)
                ),
            )
            .with_help(RESUME_HINT)),
            _ => Ok(files),
        }
    }

    /// The files of a retry that exited successfully. A filter that matches no case leaves no row.
    pub(super) fn validate_retry(&self) -> Result<Vec<String>, Diagnostic> {
        let mut files = Vec::new();
        for file in list_output_files(self.directory)? {
            if fs::metadata(self.directory.join(&file)).is_ok_and(|metadata| metadata.len() == 0) {
                continue;
            }
            match self.read_files(std::slice::from_ref(&file)) {
                Ok(_) => files.push(file),
                Err(error) if error.code == TableCode::NoRows.into() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(files)
    }

    /// The readable files of an invocation that did not complete. Their attempts stand, so that
    /// stopping an invocation does not discard its failures.
    pub(super) fn salvage_files(&self) -> Result<Vec<String>, Diagnostic> {
        let mut files: Vec<String> = Vec::new();
        for file in list_output_files(self.directory)? {
            let is_readable = || self.read_files(std::slice::from_ref(&file)).is_ok();
            if is_readable() || truncate_last_line(&self.directory.join(&file)) && is_readable() {
                files.push(file);
            }
        }
        if files.len() > 1 && self.read_files(&files).is_err() {
            files.truncate(1);
        }
        Ok(files)
    }

    fn read_files(&self, files: &[String]) -> Result<Run, Diagnostic> {
        let paths: Vec<String> = files
            .iter()
            .map(|file| self.directory.join(file).to_string_lossy().into_owned())
            .collect();
        input::read_run(&paths, self.options)
    }
}

/// Removes the incomplete last line of a line-oriented file. Returns whether there was one.
fn truncate_last_line(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    if !["csv", "tsv", "jsonl", "ndjson"]
        .iter()
        .any(|name| extension == *name)
    {
        return false;
    }
    let truncate = || {
        let content = fs::read(path).ok()?;
        let length = memchr::memrchr(b'\n', &content)? + 1;
        let file = fs::File::options().write(true).open(path).ok()?;
        (length < content.len()).then(|| file.set_len(length as u64).ok())?
    };
    !path.is_symlink() && truncate().is_some()
}

/// The members of `cases` that `retry` has no attempt at.
pub(super) fn list_omitted_cases(retry: Option<&Run>, cases: Vec<CaseKey>) -> Vec<CaseKey> {
    let suites = retry.iter().flat_map(|run| &run.suites);
    let ids: BTreeSet<&str> = suites.flat_map(|suite| suite.cases.iter()).collect();
    cases
        .into_iter()
        .filter(|case| !ids.contains(case.id.as_str()))
        .collect()
}
