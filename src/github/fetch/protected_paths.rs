//! Finds the protected files that a change modifies, by comparing Git object ids.
//!
//! A pull request's list of files is not used: it stops at 3,000 files, and describes the newest head
//! and not the evaluated one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use globset::GlobBuilder;
use octocrab::models::git::GitTreeEntry;

use super::tree::TreeReader;
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::github::client::ApiError;
use crate::github::event::{Base, CommitRange};
use crate::github::session::Session;
use crate::input::decode_text;
use crate::{job, policy};

const GLOB_CHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];
const MAX_WORKFLOW_BYTES: u64 = 1 << 20;

/// Returns the changed paths among the base policy's `protected_paths` and the running workflow.
pub(in crate::github) fn find_protected_changes(
    session: Session,
    base: &Base,
    base_policy: Option<&job::Base>,
) -> Result<Vec<String>, Diagnostic> {
    list_changed_paths(session, base, base_policy).map_err(|error| {
        let help = match error {
            ApiError::InvalidContent(_) => {
                "start each pattern of `protected_paths` with a smaller directory".to_owned()
            }
            _ => error.get_help("contents: read"),
        };
        let message =
            format!("cannot check the workflow and `protected_paths` for changes: {error}");
        Diagnostic::new(GithubCode::ProtectedPathsUnreadable, message).with_help(help)
    })
}

fn list_changed_paths(
    session: Session,
    base: &Base,
    base_policy: Option<&job::Base>,
) -> Result<Vec<String>, ApiError> {
    let patterns = base_policy.map_or_default(parse_patterns);
    // Under these events the default branch's copy of the workflow runs, and that is already reviewed.
    let workflow_path = match session.context.event_name.as_str() {
        "pull_request_target" | "workflow_run" => None,
        _ => session.context.workflow_path.as_ref(),
    };
    if patterns.is_empty() && workflow_path.is_none() {
        return Ok(Vec::new());
    }
    let mut diff = TreeDiff {
        reader: TreeReader::new(session.client),
        range: base.fetch_change_range(session.client, session.context)?,
        changed_paths: BTreeSet::new(),
    };
    // With no base policy, a workflow that did not run the gate is being set up. One that did run it
    // may have been pointed at a new policy to avoid the comparison.
    if let Some(path) = workflow_path
        && diff.has_changed(path)?
        && (base_policy.is_some() || diff.has_gate_on_base(path)?)
    {
        diff.changed_paths.insert(path.clone());
    }
    for pattern in &patterns {
        diff.add_matching_changes(pattern)?;
    }
    Ok(diff.changed_paths.into_iter().collect())
}

/// An invalid base policy needs approval by itself, so its errors are not reported here.
fn parse_patterns(base_policy: &job::Base) -> Vec<String> {
    let text = decode_text(&base_policy.policy, &base_policy.name).unwrap_or_default();
    policy::parse_policy(&base_policy.name, &text)
        .0
        .protected_paths
}

struct TreeDiff<'a> {
    reader: TreeReader<'a>,
    range: &'a CommitRange,
    changed_paths: BTreeSet<String>,
}

impl TreeDiff<'_> {
    fn has_changed(&mut self, path: &str) -> Result<bool, ApiError> {
        let base_entry = self.reader.find_entry(&self.range.base, path)?;
        let head_entry = self.reader.find_entry(&self.range.head, path)?;
        Ok(base_entry.map(into_version) != head_entry.map(into_version))
    }

    fn has_gate_on_base(&mut self, workflow_path: &str) -> Result<bool, ApiError> {
        let content = self
            .reader
            .read_file(&self.range.base, workflow_path, MAX_WORKFLOW_BYTES)?;
        let text = String::from_utf8_lossy_owned(content.unwrap_or_default());
        Ok(text.to_lowercase().contains("oloproof"))
    }

    /// A pattern that matches a directory covers everything in it.
    fn add_matching_changes(&mut self, pattern: &str) -> Result<(), ApiError> {
        let segments: Vec<&str> = pattern
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."))
            .collect();
        let pattern = if segments.is_empty() {
            "**".to_owned()
        } else {
            segments.join("/")
        };
        let literal_count = segments
            .iter()
            .take_while(|segment| !segment.contains(GLOB_CHARACTERS))
            .count();
        let prefix = segments[..literal_count].join("/");
        if !prefix.is_empty() && !self.has_changed(&prefix)? {
            return Ok(());
        }
        let glob = GlobBuilder::new(&pattern)
            .literal_separator(true)
            .backslash_escape(true)
            .build();
        let matcher = glob.ok().map(|glob| glob.compile_matcher());

        let base_files = self.list_versions(&self.range.base, &prefix)?;
        let head_files = self.list_versions(&self.range.head, &prefix)?;
        for path in base_files.keys().chain(head_files.keys()) {
            let is_match = *path == prefix
                || matcher.as_ref().is_none_or(|matcher| {
                    Path::new(path).ancestors().any(|ancestor| {
                        !ancestor.as_os_str().is_empty() && matcher.is_match(ancestor)
                    })
                });
            if is_match && base_files.get(path) != head_files.get(path) {
                self.changed_paths.insert(path.clone());
            }
        }
        Ok(())
    }

    /// The version of each file at or under `prefix` in `commit`, by repository path.
    fn list_versions(
        &mut self,
        commit: &str,
        prefix: &str,
    ) -> Result<BTreeMap<String, FileVersion>, ApiError> {
        let (tree_id, directory) = if prefix.is_empty() {
            (commit.to_owned(), String::new())
        } else {
            match self.reader.find_entry(commit, prefix)? {
                None => return Ok(BTreeMap::new()),
                Some(entry) if entry.r#type == "tree" => (entry.sha, format!("{prefix}/")),
                Some(entry) => {
                    return Ok(BTreeMap::from([(prefix.to_owned(), into_version(entry))]));
                }
            }
        };
        let mut versions = BTreeMap::new();
        for entry in self.reader.list_files(&tree_id)? {
            versions.insert(format!("{directory}{}", entry.path), into_version(entry));
        }
        Ok(versions)
    }
}

#[derive(PartialEq, Eq)]
struct FileVersion {
    mode: String,
    object_id: String,
}

fn into_version(entry: GitTreeEntry) -> FileVersion {
    FileVersion {
        mode: entry.mode,
        object_id: entry.sha,
    }
}
