//! Writes a result directory. The manifest is updated last, so it is valid whenever the process dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::manifest::{
    InvocationKind, InvocationRecord, InvocationStatus, Manifest, read_manifest, write_manifest,
};
use crate::diagnostic::{Diagnostic, RunnerCode};

const LOCK_FILE_NAME: &str = ".lock";
const IGNORE_FILE_NAME: &str = ".gitignore";
const IGNORE_FILE_CONTENT: &str = "# Written by `oloproof run`.\n*\n";

/// A result directory under an exclusive lock.
pub struct ResultStore {
    path: PathBuf,
    manifest: Manifest,
    _lock: File,
}

impl ResultStore {
    /// Opens the result directory at `path`, or creates one with `initial_manifest`.
    pub fn open_or_create(path: &Path, initial_manifest: Manifest) -> Result<Self, Diagnostic> {
        let to_error = |error| make_io_error(path, &error);
        fs::create_dir_all(path).map_err(to_error)?;
        if read_manifest(path)?.is_none() && has_foreign_entries(path).map_err(to_error)? {
            return Err(Diagnostic::new(
                RunnerCode::ResultsDirectoryNotEmpty,
                "this directory is not empty, and `oloproof run` did not create it",
            )
            .in_file(&path.to_string_lossy())
            .with_help("give `--results` a new or empty directory"));
        }
        let lock = acquire_lock(path)?;
        let manifest = match read_manifest(path)? {
            Some(manifest) => manifest,
            None => {
                write_manifest(path, &initial_manifest)?;
                fs::write(path.join(IGNORE_FILE_NAME), IGNORE_FILE_CONTENT).map_err(to_error)?;
                initial_manifest
            }
        };
        Ok(Self {
            path: path.to_owned(),
            manifest,
            _lock: lock,
        })
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    pub fn get_manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Deletes the stored results and starts again from `manifest`, which has no invocations.
    pub fn reset_results(&mut self, manifest: Manifest) -> Result<(), Diagnostic> {
        let previous = std::mem::replace(&mut self.manifest, manifest);
        write_manifest(&self.path, &self.manifest)?;
        for record in &previous.invocations {
            remove_directory(&self.path.join(&record.directory))?;
        }
        Ok(())
    }

    /// Replaces the stored results by a copy of the result directory `source`.
    pub fn copy_results(&mut self, source: &Path, manifest: Manifest) -> Result<(), Diagnostic> {
        self.reset_results(Manifest {
            invocations: Vec::new(),
            ..manifest.clone()
        })?;
        for record in &manifest.invocations {
            let directory = self.path.join(&record.directory);
            remove_directory(&directory)?;
            for file in &record.files {
                let from = source.join(&record.directory).join(file);
                copy_file(&from, &directory.join(file))
                    .map_err(|error| make_io_error(&from, &error))?;
            }
        }
        self.manifest = manifest;
        write_manifest(&self.path, &self.manifest)
    }

    /// Records a running invocation, and returns its empty output directory.
    pub fn begin_invocation(&mut self, kind: InvocationKind) -> Result<PathBuf, Diagnostic> {
        let suffix = match kind {
            InvocationKind::Round => "round",
            InvocationKind::Retry => "retry",
        };
        let name = format!("{:03}-{suffix}", self.manifest.invocations.len() + 1);
        let directory = self.path.join(&name);
        // A process that died in `reset_results` can have left a directory of this name.
        remove_directory(&directory)?;
        fs::create_dir(&directory).map_err(|error| make_io_error(&directory, &error))?;
        self.manifest.invocations.push(InvocationRecord {
            directory: name,
            kind,
            status: InvocationStatus::Running,
            files: Vec::new(),
        });
        write_manifest(&self.path, &self.manifest)?;
        Ok(directory)
    }

    /// The output directory of the last invocation, if its status is `Running`.
    pub fn find_running_invocation(&self) -> Option<PathBuf> {
        let record = self.manifest.invocations.last()?;
        (record.status == InvocationStatus::Running).then(|| self.path.join(&record.directory))
    }

    /// Syncs `files` and records them as the output of the last invocation.
    pub fn finish_invocation(
        &mut self,
        status: InvocationStatus,
        files: Vec<String>,
    ) -> Result<(), Diagnostic> {
        if let Some(record) = self.manifest.invocations.last_mut() {
            for file in &files {
                // Best effort: Windows cannot sync a file that was opened for reading.
                let path = self.path.join(&record.directory).join(file);
                _ = File::open(path).and_then(|file| file.sync_all());
            }
            record.status = status;
            record.files = files;
        }
        write_manifest(&self.path, &self.manifest)
    }
}

/// The files below `directory`, as sorted relative paths. A directory that is absent has none.
///
/// An empty hidden file is a lock, such as DeepEval leaves, and is not listed.
pub fn list_output_files(directory: &Path) -> Result<Vec<String>, Diagnostic> {
    let mut files = Vec::new();
    if !directory.exists() {
        return Ok(files);
    }
    for entry in ignore::WalkBuilder::new(directory)
        .standard_filters(false)
        .build()
    {
        let entry = entry.map_err(|error| make_io_error(directory, &io::Error::other(error)))?;
        let is_lock = entry.file_name().to_string_lossy().starts_with('.')
            && entry.metadata().is_ok_and(|metadata| metadata.len() == 0);
        if entry.path().is_file()
            && !is_lock
            && let Ok(relative_path) = entry.path().strip_prefix(directory)
        {
            let name = relative_path.to_string_lossy();
            files.push(name.replace(std::path::MAIN_SEPARATOR, "/"));
        }
    }
    files.sort();
    Ok(files)
}

fn has_foreign_entries(directory: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name();
        // `.tmp` is the prefix of the manifest's temporary file.
        if name != LOCK_FILE_NAME && !name.to_string_lossy().starts_with(".tmp") {
            return Ok(true);
        }
    }
    Ok(false)
}

fn acquire_lock(directory: &Path) -> Result<File, Diagnostic> {
    let path = directory.join(LOCK_FILE_NAME);
    let file = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(&path)
        .map_err(|error| make_io_error(&path, &error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Diagnostic::new(
            RunnerCode::ResultsDirectoryLocked,
            "another `oloproof run` is writing to this directory",
        )
        .in_file(&directory.to_string_lossy())
        .with_help("wait for it to finish, or give `--results` another directory")),
        Err(TryLockError::Error(error)) => Err(make_io_error(&path, &error)),
    }
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    if let Some(parent) = to.parent() {
        fs::create_dir_all(parent)?;
    }
    fs::copy(from, to)?;
    Ok(())
}

fn remove_directory(path: &Path) -> Result<(), Diagnostic> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(make_io_error(path, &error)),
        _ => Ok(()),
    }
}

fn make_io_error(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(
        RunnerCode::CannotStoreResults,
        format!("cannot store the results: {error}"),
    )
    .in_file(&path.to_string_lossy())
    .with_help("check the path, its permissions and the free disk space, or change `--results`")
}
