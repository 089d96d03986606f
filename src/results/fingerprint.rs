//! The fingerprint: a digest of an evaluation and of the working tree that it runs in.
//!
//! Equal fingerprints skip the evaluation, so a file is left out only for a stated reason.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use sha2::{Digest, Sha256};

use super::manifest::MANIFEST_FILE_NAME;
use crate::diagnostic::{Diagnostic, RunnerCode};

/// Caches and installed packages. They are left out unless git tracks them.
const GENERATED_NAMES: [&str; 10] = [
    ".git",
    ".DS_Store",
    ".deepeval",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".venv",
    "__pycache__",
    "node_modules",
    "promptfoo-errors.log",
];

const READ_BUFFER_BYTES: usize = 64 * 1024;

/// The files that can affect an evaluation.
pub struct WorkingTree {
    /// The repository's root or, outside a repository, `command_directory`.
    root: PathBuf,
    command_directory: PathBuf,
    is_repository: bool,
    ignore_patterns: GlobSet,
    excluded_paths: Vec<PathBuf>,
    is_own_output: OutputPredicate,
}

/// Whether a file with this path and these first bytes was written by this program.
pub type OutputPredicate = fn(&Path, &[u8]) -> bool;

/// The digest of each file, by its path relative to the root.
#[derive(PartialEq, Eq)]
pub struct TreeSnapshot {
    files: BTreeMap<PathBuf, FileState>,
}

#[derive(PartialEq, Eq)]
struct FileState {
    digest: [u8; 32],
    is_tracked: bool,
}

/// A file that differs between two snapshots.
pub struct ChangedFile {
    pub path: String,
    pub is_tracked: bool,
}

impl WorkingTree {
    /// `ignore_patterns` are globs relative to the root. `excluded_paths` are files, and need not exist.
    /// Untracked files that satisfy `is_own_output` are left out.
    pub fn new(
        command_directory: &Path,
        ignore_patterns: &[&str],
        excluded_paths: &[PathBuf],
        is_own_output: OutputPredicate,
    ) -> Result<Self, Diagnostic> {
        let command_directory = resolve_path(command_directory);
        let repository = command_directory
            .ancestors()
            .find(|directory| is_repository_root(directory));
        Ok(Self {
            root: repository.unwrap_or(&command_directory).to_owned(),
            is_repository: repository.is_some(),
            ignore_patterns: compile_patterns(ignore_patterns)?,
            excluded_paths: excluded_paths
                .iter()
                .map(|path| resolve_path(path))
                .collect(),
            is_own_output,
            command_directory,
        })
    }

    pub fn take_snapshot(&self) -> Result<TreeSnapshot, Diagnostic> {
        let tracked_paths = self.list_tracked_files()?;
        let mut paths = self.list_unignored_entries(&self.root)?;
        // Below an ignored directory, the repository's rules would hide every input.
        if !paths.contains(&self.command_directory) {
            paths.extend(self.list_unignored_entries(&self.command_directory)?);
        }
        paths.extend(tracked_paths.iter().cloned());

        let mut files = BTreeMap::new();
        for path in paths {
            let relative_path = path.strip_prefix(&self.root).unwrap_or(&path);
            if self.is_excluded(&path) || self.is_ignored_by_policy(relative_path) {
                continue;
            }
            let is_tracked = tracked_paths.contains(&path);
            let is_skipped = |head: &[u8]| !is_tracked && (self.is_own_output)(&path, head);
            let digest = compute_file_digest(&path, is_skipped).map_err(|error| {
                make_tree_error(&format!("cannot read this file: {error}"))
                    .in_file(&path.to_string_lossy())
            })?;
            if let Some(digest) = digest {
                files.insert(relative_path.to_owned(), FileState { digest, is_tracked });
            }
        }
        log::debug!("the fingerprint covers {} files", files.len());
        Ok(TreeSnapshot { files })
    }

    /// `settings` are the parts of the evaluation that can change its results.
    pub fn compute_fingerprint(&self, snapshot: &TreeSnapshot, settings: &[&str]) -> String {
        let mut hasher = Sha256::new();
        let command_directory = self.command_directory.strip_prefix(&self.root);
        let command_directory = format_path(command_directory.unwrap_or(Path::new("")));
        // A JSON array is self-delimiting, and a path holds no NUL.
        hasher.update(serde_json::json!([command_directory, settings]).to_string());
        for (path, state) in &snapshot.files {
            hasher.update(format_path(path));
            hasher.update([0]);
            hasher.update(state.digest);
        }
        hex::encode(hasher.finalize())
    }

    fn is_excluded(&self, path: &Path) -> bool {
        self.excluded_paths.iter().any(|excluded| path == excluded)
    }

    /// A pattern that matches a directory covers everything below it.
    fn is_ignored_by_policy(&self, relative_path: &Path) -> bool {
        relative_path
            .ancestors()
            .any(|path| !path.as_os_str().is_empty() && self.ignore_patterns.is_match(path))
    }

    /// Only `.gitignore` files apply, so that every checkout gives the same list.
    fn list_unignored_entries(&self, directory: &Path) -> Result<BTreeSet<PathBuf>, Diagnostic> {
        let walker = ignore::WalkBuilder::new(directory)
            .standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .filter_entry(|entry| {
                let is_directory = entry.file_type().is_some_and(|kind| kind.is_dir());
                let is_results = is_directory && entry.path().join(MANIFEST_FILE_NAME).is_file();
                !is_results
                    && !GENERATED_NAMES
                        .iter()
                        .any(|name| entry.file_name() == *name)
            })
            .build();
        let mut paths = BTreeSet::new();
        for entry in walker {
            match entry {
                Ok(entry) => _ = paths.insert(entry.into_path()),
                Err(error) => return Err(make_tree_error(&error.to_string())),
            }
        }
        Ok(paths)
    }

    /// `.gitignore` does not apply to tracked files, and only git knows which those are.
    fn list_tracked_files(&self) -> Result<BTreeSet<PathBuf>, Diagnostic> {
        if !self.is_repository {
            return Ok(BTreeSet::new());
        }
        let output = Command::new("git")
            .args(["ls-files", "-z", "--cached", "--recurse-submodules"])
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .output();
        let cause = match output {
            Ok(output) if output.status.success() => {
                return Ok(String::from_utf8_lossy(&output.stdout)
                    .split_terminator('\0')
                    .map(|path| self.root.join(path))
                    .collect());
            }
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => error.to_string(),
        };
        Err(Diagnostic::new(
            RunnerCode::CannotReadWorkingTree,
            format!("`git ls-files` failed: {cause}"),
        )
        .with_help("make `git ls-files` work in this repository"))
    }
}

impl TreeSnapshot {
    /// The files that `later` adds, removes or modifies.
    pub fn list_changed_files(&self, later: &Self) -> Vec<ChangedFile> {
        let paths: BTreeSet<&PathBuf> = self.files.keys().chain(later.files.keys()).collect();
        let mut changed_files = Vec::new();
        for path in paths {
            let states = [self.files.get(path), later.files.get(path)];
            let [before, after] = states.map(|state| state.map(|state| state.digest));
            if before != after {
                changed_files.push(ChangedFile {
                    path: format_path(path),
                    is_tracked: states.iter().flatten().any(|state| state.is_tracked),
                });
            }
        }
        changed_files
    }
}

/// `.git` is a directory with `HEAD` or, in a worktree or submodule, a file.
fn is_repository_root(directory: &Path) -> bool {
    directory.join(".git").is_file() || directory.join(".git/HEAD").is_file()
}

/// The absolute path, with symbolic links resolved in the part of it that exists.
fn resolve_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(Path::new(".").join(path)).unwrap_or(path.to_owned());
    for ancestor in absolute.ancestors() {
        if let (Ok(resolved), Ok(rest)) = (ancestor.canonicalize(), absolute.strip_prefix(ancestor))
        {
            return resolved.components().chain(rest.components()).collect();
        }
    }
    absolute
}

fn compile_patterns(patterns: &[&str]) -> Result<GlobSet, Diagnostic> {
    let to_error = |error: globset::Error| make_tree_error(&format!("`ignore_paths`: {error}"));
    let mut builder = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_prefix("./").trim_matches('/');
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        builder.add(glob.map_err(to_error)?);
    }
    builder.build().map_err(to_error)
}

/// Covers a symbolic link's target path and, if the target is a file, its content. Returns `None`
/// for a directory, a special file, a deleted file, and a file whose first bytes satisfy `is_skipped`.
fn compute_file_digest(
    path: &Path,
    is_skipped: impl Fn(&[u8]) -> bool,
) -> io::Result<Option<[u8; 32]>> {
    let link_target = fs::read_link(path).ok();
    let is_file = path.is_file();
    if link_target.is_none() && !is_file {
        return Ok(None);
    }
    let mut hasher = Sha256::new();
    hasher.update(format_path(&link_target.unwrap_or_default()));
    hasher.update([0]);
    if is_file {
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, File::open(path)?);
        if is_skipped(reader.fill_buf()?) {
            return Ok(None);
        }
        loop {
            let chunk = reader.fill_buf()?;
            if chunk.is_empty() {
                break;
            }
            hasher.update(chunk);
            let byte_count = chunk.len();
            reader.consume(byte_count);
        }
    }
    Ok(Some(hasher.finalize().into()))
}

fn format_path(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

fn make_tree_error(cause: &str) -> Diagnostic {
    Diagnostic::new(
        RunnerCode::CannotReadWorkingTree,
        format!("cannot compute the fingerprint: {cause}"),
    )
    .with_help("make the path readable, or add it to `.gitignore`")
}
