//! Expands path arguments to the files of a run.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use glob::{Pattern, PatternError};
use walkdir::WalkDir;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::io::errors::make_read_error;
use crate::text::quote_name;

const GLOB_CHARACTERS: [char; 3] = ['*', '?', '['];
/// Parquet has no reader, and is listed so that it is refused rather than skipped.
const RESULT_EXTENSIONS: [&str; 9] = [
    "csv", "tsv", "json", "jsonl", "ndjson", "xml", "eval", "xlsx", "parquet",
];

/// The files that paths, directories and globs name: each once, and each argument's in sorted order.
pub fn expand_patterns(patterns: &[String]) -> Result<Vec<String>, Diagnostic> {
    let mut paths = Vec::new();
    for pattern in patterns {
        let path = Path::new(pattern);
        let matches = if pattern != "-" && path.is_dir() {
            list_result_files(path)?
        } else if pattern.contains(GLOB_CHARACTERS) && !path.exists() {
            expand_glob(pattern)?
        } else {
            vec![path.to_owned()]
        };
        let mut matches = Vec::from_iter(
            matches
                .iter()
                .map(|path| path.to_string_lossy().into_owned()),
        );
        matches.sort();
        paths.extend(matches);
    }
    if paths.is_empty() {
        return Err(
            Diagnostic::new(TableCode::NoFiles, "no score file was named")
                .with_help("name the files that the run wrote"),
        );
    }
    if paths.len() > 1 {
        let mut canonical_paths = HashSet::new();
        paths.retain(|path| {
            canonical_paths.insert(fs::canonicalize(path).unwrap_or_else(|_| path.into()))
        });
    }
    Ok(paths)
}

/// The files under `directory` that are not hidden and have the extension of a result file.
fn list_result_files(directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut paths = Vec::new();
    for subdirectory in list_directories(directory, false)? {
        for path in list_entries(&subdirectory)? {
            if !is_hidden(&path) && has_result_extension(&path) && !path.is_dir() {
                paths.push(path);
            }
        }
    }
    if paths.is_empty() {
        return Err(Diagnostic::new(TableCode::NoMatch, "this directory has no result files")
            .in_file(&directory.to_string_lossy())
            .with_help(format!(
                "check that the evaluation wrote its files, or name them if they do not end in .{}",
                RESULT_EXTENSIONS[..RESULT_EXTENSIONS.len() - 1].join(", .")
            )));
    }
    Ok(paths)
}

/// Dot files, and the lock files of an open workbook.
fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.') || name.starts_with("~$") || name == "__MACOSX"
}

fn has_result_extension(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name
        .trim_suffix(".gz")
        .trim_suffix(".zst")
        .trim_suffix(".zstd");
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| RESULT_EXTENSIONS.contains(&extension))
}

/// Matches one component at a time, so that a component that exists is taken literally.
fn expand_glob(pattern: &str) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut components: Vec<Component<'_>> = Path::new(pattern).components().collect();
    if components
        .last()
        .is_some_and(|last| last.as_os_str() == "**")
    {
        components.push(Component::Normal("*".as_ref()));
    }
    let mut paths = BTreeSet::from([PathBuf::new()]);
    for (index, component) in components.iter().enumerate() {
        let text = component.as_os_str().to_string_lossy();
        let mut matches = Vec::new();
        for parent in &paths {
            let literal_path = parent.join(component);
            if literal_path.symlink_metadata().is_ok() || matches!(component, Component::Prefix(_))
            {
                matches.push(literal_path);
            } else if text == "**" {
                matches.extend(list_directories(parent, true)?);
            } else if text.contains(GLOB_CHARACTERS) {
                let matcher =
                    Pattern::new(&text).map_err(|error| make_glob_error(pattern, &error))?;
                for path in list_entries(parent)? {
                    if matcher.matches(&path.file_name().unwrap_or_default().to_string_lossy()) {
                        matches.push(path);
                    }
                }
            } else if !parent.as_os_str().is_empty() {
                // Distinguishes a missing entry from a directory that may not be searched.
                literal_path
                    .try_exists()
                    .map_err(|error| make_listing_error(&error, parent))?;
            }
        }
        let needs_directory = index + 1 < components.len();
        matches.retain(|path| resolve_empty_path(path).is_dir() == needs_directory);
        paths = matches.into_iter().collect();
    }
    if paths.is_empty() {
        let message = format!("no file matches {}", quote_name(pattern));
        return Err(Diagnostic::new(TableCode::NoMatch, message).with_help(
            "check the pattern and the working directory, and that the evaluation wrote its files",
        ));
    }
    Ok(paths.into_iter().collect())
}

fn resolve_empty_path(path: &Path) -> &Path {
    if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    }
}

/// A directory that cannot be listed is an error, because it may hold a shard with failures.
fn list_entries(directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let entries = fs::read_dir(resolve_empty_path(directory));
    let paths = entries.and_then(|entries| {
        entries
            .map(|entry| Ok(directory.join(entry?.file_name())))
            .collect()
    });
    paths.map_err(|error| make_listing_error(&error, directory))
}

/// `root` and the directories under it. Links are followed, and each directory is visited once.
fn list_directories(root: &Path, includes_hidden: bool) -> Result<Vec<PathBuf>, Diagnostic> {
    let (mut directories, mut visited) = (Vec::new(), HashSet::new());
    let start = resolve_empty_path(root);
    let mut entries = WalkDir::new(start)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => match (error.io_error(), error.path()) {
                (Some(cause), Some(path)) if path.is_dir() => {
                    return Err(make_listing_error(cause, path));
                }
                // A link loop, or a broken link.
                _ => continue,
            },
        };
        if !entry.file_type().is_dir() {
            continue;
        }
        let path = entry.path();
        let canonical_path =
            fs::canonicalize(path).map_err(|error| make_listing_error(&error, path))?;
        let is_included = includes_hidden || entry.depth() == 0 || !is_hidden(path);
        if is_included && visited.insert(canonical_path) {
            directories.push(root.join(path.strip_prefix(start).unwrap_or(path)));
        } else {
            entries.skip_current_dir();
        }
    }
    Ok(directories)
}

fn make_listing_error(error: &io::Error, path: &Path) -> Diagnostic {
    make_read_error(error).in_file(&path.to_string_lossy())
}

fn make_glob_error(pattern: &str, error: &PatternError) -> Diagnostic {
    let message = format!(
        "{} is neither a file nor a glob: {}",
        quote_name(pattern),
        error.msg
    );
    Diagnostic::new(TableCode::BadGlob, message)
        .with_help("`*` matches part of a name, and `**/` any number of directories")
}
