//! The manifest of a result directory: which invocations were made, and for which working tree.

use std::path::{Component, Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::atomic_write::{Overwrite, write_file};
use crate::diagnostic::{Diagnostic, RunnerCode};
use crate::input::read_text;

pub const MANIFEST_FILE_NAME: &str = "oloproof-results.json";

const MANIFEST_VERSION: u32 = 1;
const MAX_MANIFEST_BYTES: u64 = 16_000_000;

/// Every path in a manifest is relative, so a result directory can be moved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The digest of the evaluation and the working tree that produced the results.
    pub fingerprint: String,
    /// Random. Resuming and copying keep it, so it distinguishes them from a new draw.
    pub draw_id: String,
    /// When the first invocation started.
    pub created_at: Timestamp,
    /// In the order of execution.
    pub invocations: Vec<InvocationRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InvocationRecord {
    /// The output directory, relative to the result directory.
    pub directory: String,
    pub kind: InvocationKind,
    pub status: InvocationStatus,
    /// The result files, relative to `directory` and separated by `/`.
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InvocationKind {
    /// One or more attempts at every case.
    Round,
    /// Attempts that only fill missing verdicts, or confirm or clear regressions.
    Retry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InvocationStatus {
    /// Recorded before the command starts. `files` is empty.
    Running,
    /// The command failed, timed out or was killed. `files` lists the readable files that it left.
    Interrupted,
    Complete,
}

impl Manifest {
    pub fn new(fingerprint: String, created_at: Timestamp) -> Self {
        Self {
            version: MANIFEST_VERSION,
            fingerprint,
            draw_id: format!("{:032x}", fastrand::u128(..)),
            created_at,
            invocations: Vec::new(),
        }
    }

    pub fn count_complete_round_invocations(&self) -> usize {
        self.iter_round_invocations()
            .filter(|record| record.status == InvocationStatus::Complete)
            .count()
    }

    /// The last round invocation, if it did not complete.
    pub fn find_unfinished_round(&self) -> Option<&InvocationRecord> {
        self.iter_round_invocations()
            .next_back()
            .filter(|record| record.status != InvocationStatus::Complete)
    }

    fn iter_round_invocations(&self) -> impl DoubleEndedIterator<Item = &InvocationRecord> {
        self.invocations
            .iter()
            .filter(|record| record.kind == InvocationKind::Round)
    }
}

/// Returns `None` if `directory` is not a result directory.
pub fn read_manifest(directory: &Path) -> Result<Option<Manifest>, Diagnostic> {
    let path = directory.join(MANIFEST_FILE_NAME);
    if !path.is_file() {
        return Ok(None);
    }
    let path = path.to_string_lossy();
    let (text, _) = read_text(&path, MAX_MANIFEST_BYTES)?;
    match parse_manifest(&text) {
        Ok(manifest) => Ok(Some(manifest)),
        Err(error) => Err(error.in_file(&path)),
    }
}

/// Replaces the manifest atomically and syncs it.
pub fn write_manifest(directory: &Path, manifest: &Manifest) -> Result<(), Diagnostic> {
    let path = directory.join(MANIFEST_FILE_NAME);
    write_file(&path, Overwrite::Update, |writer| {
        serde_json::to_writer_pretty(&mut *writer, manifest)?;
        writer.write_all(b"\n")
    })
}

fn parse_manifest(text: &str) -> Result<Manifest, Diagnostic> {
    #[derive(Deserialize)]
    struct VersionField {
        version: u32,
    }

    let VersionField { version } = serde_json::from_str(text).map_err(make_syntax_error)?;
    if version != MANIFEST_VERSION {
        return Err(Diagnostic::new(
            RunnerCode::UnsupportedManifestVersion,
            format!("manifest version {version} is not supported; expected {MANIFEST_VERSION}"),
        )
        .with_help("use the version of oloproof that wrote this directory, or a later one"));
    }
    let manifest: Manifest = serde_json::from_str(text).map_err(make_syntax_error)?;
    for record in &manifest.invocations {
        let mut paths = record.files.iter().chain([&record.directory]);
        if !paths.all(|path| is_contained_path(path)) {
            return Err(make_manifest_error(
                "the manifest names a path outside the result directory",
            ));
        }
    }
    Ok(manifest)
}

fn is_contained_path(path: &str) -> bool {
    !path.is_empty()
        && Path::new(path)
            .components()
            .all(|component| matches!(component, Component::Normal(_)))
}

fn make_syntax_error(error: serde_json::Error) -> Diagnostic {
    make_manifest_error("the manifest is not valid").on_line(error.line() as u64)
}

fn make_manifest_error(message: &str) -> Diagnostic {
    Diagnostic::new(RunnerCode::InvalidManifest, message)
        .with_help("restore the directory, or delete it and run `oloproof run` again")
}
