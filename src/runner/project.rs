//! What an evaluation needs before it starts: the policy, the directories and the fingerprint.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::options::RunOptions;
use crate::diagnostic::{Diagnostic, RunnerCode};
use crate::job::{self, Job};
use crate::labels::is_sheet_content;
use crate::policy::{DEFAULT_POLICY_PATH, Evaluation, Policy};
use crate::render::is_report;
use crate::results::{TreeSnapshot, WorkingTree};

/// Relative to the policy.
const DEFAULT_RESULTS_DIRECTORY: &str = ".oloproof/results";

/// A variable whose name has one of these words is a credential, a location or a property of the
/// CI job, so its value does not identify the system.
const INCIDENTAL_VARIABLE_WORDS: &str = "CI CREDENTIALS DIR GITHUB HOME KEY OLOPROOF PASSWORD PATH \
    PWD PYTHONPATH RUNNER SECRET TEMP TMP TMPDIR TOKEN";

pub(super) struct Project {
    pub(super) policy: Policy,
    pub(super) evaluation: Evaluation,
    /// The policy's directory, in which the commands run.
    pub(super) command_directory: PathBuf,
    pub(super) tree: WorkingTree,
    pub(super) snapshot: TreeSnapshot,
    pub(super) fingerprint: String,
}

impl Project {
    pub(super) fn load_for_job(job: &Job, options: &RunOptions) -> Result<Self, Vec<Diagnostic>> {
        let policy_path = get_policy_path(job);
        let policy = job::load_valid_policy(policy_path)?;
        let Some(evaluation) = policy.evaluation.clone() else {
            return Err(Diagnostic::new(
                RunnerCode::NoEvaluation,
                "the policy has no `evaluation`",
            )
            .in_file(policy_path)
            .with_help(
                "add `evaluation: {command: ...}`, or decide existing results with \
                         `oloproof gate FILE`",
            )
            .into());
        };

        let mut excluded_paths = options.excluded_paths.clone();
        excluded_paths.push(policy_path.into());
        excluded_paths
            .push(job::resolve_sibling_path(policy_path, policy.get_labels_path()).into());
        excluded_paths.extend(job.labels.iter().chain(&job.baseline).map(PathBuf::from));

        let command_directory = Path::new(".").join(policy_path).with_file_name("");
        let ignore_paths: Vec<&str> = evaluation.ignore_paths.iter().map(String::as_str).collect();
        let tree = WorkingTree::new(
            &command_directory,
            &ignore_paths,
            &excluded_paths,
            is_own_output,
        )?;
        let snapshot = tree.take_snapshot()?;
        // `timeout` and `success_exit_codes` change no result. They are what a failed invocation
        // is corrected with, and that must not discard the finished rounds.
        let mut settings = vec![
            evaluation.command.as_str(),
            evaluation.retry_command.as_deref().unwrap_or_default(),
        ];
        let variables = list_referenced_variables(&settings.join("\n"));
        settings.extend(ignore_paths);
        settings.extend(variables.iter().map(String::as_str));
        let fingerprint = tree.compute_fingerprint(&snapshot, &settings);
        Ok(Self {
            policy,
            evaluation,
            command_directory,
            tree,
            snapshot,
            fingerprint,
        })
    }
}

pub fn resolve_results_directory(job: &Job, options: &RunOptions) -> String {
    match &options.results_directory {
        Some(directory) => directory.clone(),
        None => job::resolve_sibling_path(get_policy_path(job), DEFAULT_RESULTS_DIRECTORY),
    }
}

fn get_policy_path(job: &Job) -> &str {
    job.policy.as_deref().unwrap_or(DEFAULT_POLICY_PATH)
}

/// `NAME=value` for each environment variable that `script` expands, such as `$MODEL`.
fn list_referenced_variables(script: &str) -> BTreeSet<String> {
    let mut assignments = BTreeSet::new();
    for reference in script.split('$').skip(1) {
        let mut parts = reference
            .trim_prefix('{')
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = parts.next().unwrap_or_default();
        let mut words = INCIDENTAL_VARIABLE_WORDS.split(' ');
        let is_incidental = words.any(|word| name.split('_').any(|part| part == word));
        if !is_incidental && let Some(value) = std::env::var_os(name) {
            assignments.insert(format!("{name}={}", value.to_string_lossy()));
        }
    }
    assignments
}

/// Reports and labelling sheets: writing one must not cause a new draw.
fn is_own_output(path: &Path, head: &[u8]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == "sheet.xlsx"
        || name.ends_with(".oloproof-lock")
        || is_report(head)
        || is_sheet_content(head)
}
