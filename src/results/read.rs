//! Reads a result directory as one run.

use std::path::Path;

use super::manifest::{InvocationKind, InvocationStatus, Manifest, read_manifest};
use crate::diagnostic::{Diagnostic, RunnerCode};
use crate::input::{self, Invocation, Options};
use crate::run::{PartialRunCause, Run};

/// Reads a result directory, or else files, globs or `-`, as one run.
pub fn read_run(patterns: &[String], options: &Options) -> Result<Run, Diagnostic> {
    for pattern in patterns {
        let directory = Path::new(pattern);
        let Some(manifest) = read_manifest(directory)? else {
            continue;
        };
        if patterns.len() > 1 {
            return Err(Diagnostic::new(
                RunnerCode::ResultsDirectoryNotAlone,
                "a result directory is a whole run, and cannot be combined with other paths",
            )
            .in_file(pattern)
            .with_help("pass only this directory"));
        }
        return read_directory(directory, &manifest, options);
    }
    input::read_run(patterns, options)
}

/// The invocations of `manifest` that have files, with their paths below `directory`.
pub fn list_invocations(directory: &Path, manifest: &Manifest) -> Vec<Invocation> {
    let mut invocations = Vec::new();
    for record in &manifest.invocations {
        if record.files.is_empty() {
            continue;
        }
        let output_directory = directory.join(&record.directory);
        let paths = record.files.iter().map(|file| output_directory.join(file));
        invocations.push(Invocation {
            directory: output_directory.to_string_lossy().into_owned(),
            paths: paths
                .map(|path| path.to_string_lossy().into_owned())
                .collect(),
            kind: match (record.kind, record.status) {
                (InvocationKind::Retry, _) => input::InvocationKind::Retry,
                (_, InvocationStatus::Complete) => input::InvocationKind::Round,
                _ => input::InvocationKind::Interrupted,
            },
        });
    }
    invocations
}

fn read_directory(
    directory: &Path,
    manifest: &Manifest,
    options: &Options,
) -> Result<Run, Diagnostic> {
    if manifest.count_complete_round_invocations() == 0 {
        return Err(Diagnostic::new(
            RunnerCode::NoResults,
            "this result directory has no complete round",
        )
        .in_file(&directory.to_string_lossy())
        .with_help("run `oloproof run` again"));
    }
    let mut run = input::read_invocations(&list_invocations(directory, manifest), options)?;
    if let (Some(record), Some(suite)) = (manifest.find_unfinished_round(), run.suites.first_mut())
    {
        let directory = directory.join(&record.directory);
        suite
            .partial_causes
            .insert(PartialRunCause::UnfinishedInvocation {
                directory: directory.to_string_lossy().into_owned(),
            });
    }
    Ok(run)
}
