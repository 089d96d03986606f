//! The base branch's results, from an artifact that one of its own runs uploaded.

mod archive;
mod download;
mod error;
mod search;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::error::ArtifactError;
use self::search::{Artifact, ArtifactQuery};
use crate::diagnostic::Diagnostic;
use crate::github::client::ApiClient;
use crate::github::models::abbreviate_commit;
use crate::github::session::Session;
use crate::github::workflow_commands::get_temp_directory;
use crate::results::MANIFEST_FILE_NAME;
use crate::text::{format_integer, quote_name};

const MAX_EXTRACTED_BYTES: u64 = 4 << 30;
/// A workflow's own upload step is trusted on a push only.
pub(in crate::github) const PUSH_EVENT: &[&str] = &["push"];
/// The events on which the action uploads the results of its own evaluation.
pub(in crate::github) const BASELINE_EVENTS: &[&str] = &["push", "schedule"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::github) enum BaselineLookup {
    Found(Baseline),
    /// Holds the report's explanation, which ends with the user's next step.
    Unavailable(String),
}

/// An extracted artifact. Its directory is in `RUNNER_TEMP`, which the runner empties after the job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::github) struct Baseline {
    directory: String,
    /// The result files, or `directory` if that is a result directory.
    pub(in crate::github) paths: Vec<String>,
    origin: Origin,
    /// The base commit, if it has no artifact and an ancestor's is used.
    skipped_commit: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Origin {
    artifact_name: String,
    branch: String,
    commit: String,
}

impl Origin {
    fn describe_artifact(&self) -> String {
        format!(
            "artifact {} of commit {} on {}",
            quote_name(&self.artifact_name),
            quote_name(abbreviate_commit(&self.commit)),
            quote_name(&self.branch)
        )
    }

    fn describe_error(&self, error: &ArtifactError) -> String {
        let predicate = match error {
            ArtifactError::Api(error) => {
                format!(
                    "could not be fetched: {error}; {}",
                    error.get_help("actions: read")
                )
            }
            ArtifactError::Expired => {
                format!(
                    "has expired; push to {} to make a new one",
                    quote_name(&self.branch)
                )
            }
            ArtifactError::TooLarge { max_bytes } => format!(
                "is too large, at over {} MiB; upload only the score files",
                format_integer(max_bytes >> 20)
            ),
            ArtifactError::Corrupt(corruption) => format!(
                "is corrupt: {}; re-run that commit's workflow",
                corruption.get_description()
            ),
            ArtifactError::Storage(kind) => {
                format!("could not be stored on the runner: {kind}; free some disk space")
            }
        };
        format!("The {} {predicate}.", self.describe_artifact())
    }
}

impl Baseline {
    /// The report's note on what was compared with.
    pub(in crate::github) fn describe_origin(&self) -> String {
        let mut note = format!("The baseline is the {}", self.origin.describe_artifact());
        if let Some(commit) = &self.skipped_commit {
            let commit = quote_name(abbreviate_commit(commit));
            note += &format!(", since the base commit {commit} has none");
        }
        note + "."
    }

    /// The report's explanation of an artifact whose files the gate rejects with `error`.
    pub(in crate::github) fn describe_read_error(&self, error: &Diagnostic) -> String {
        let location = error.location.as_ref().map_or_default(|location| {
            format!(
                " at {}",
                quote_name(&self.shorten_paths(&location.to_string()))
            )
        });
        format!(
            "The {} cannot be read{location}: {}; upload only complete score files.",
            self.origin.describe_artifact(),
            self.shorten_paths(&error.message)
        )
    }

    /// Replaces the temporary directory in `text`, which means nothing to a reader.
    pub(in crate::github) fn shorten_paths(&self, text: &str) -> String {
        text.replace(&self.directory, "artifact")
    }
}

/// `events` are the events whose runs may supply the artifact `artifact_name`.
pub(in crate::github) fn fetch_baseline(
    session: Session,
    artifact_name: &str,
    events: &[&str],
) -> BaselineLookup {
    session.client.reset_deadline();
    match find_and_extract(session, artifact_name, events) {
        Ok(baseline) => BaselineLookup::Found(baseline),
        Err(explanation) => {
            log::debug!("no baseline: {explanation}");
            BaselineLookup::Unavailable(explanation)
        }
    }
}

fn find_and_extract(
    session: Session,
    artifact_name: &str,
    events: &[&str],
) -> Result<Baseline, String> {
    let Some(base) = session.base else {
        return Err(
            "This event names no branch to take a baseline from; use the input `baseline`."
                .to_owned(),
        );
    };
    let quoted_name = quote_name(artifact_name);
    let base_commit = base
        .fetch_baseline_commit(session.client, session.context)
        .map_err(|error| {
            let help = error.get_help("contents: read");
            format!("The artifact {quoted_name} could not be fetched: {error}; {help}.")
        })?;
    let query = ArtifactQuery {
        name: artifact_name,
        events,
        branch: &base.branch,
        base_commit,
    };
    let found = search::find_artifact(session, &query).map_err(|error| {
        let mut help = error.get_help("actions: read");
        if error.is_access_denied() && session.settings.baseline_workflow.is_some() {
            help += ", and check the input `baseline-workflow`";
        }
        format!("The artifact {quoted_name} could not be fetched: {error}; {help}.")
    })?;
    let Some(found) = found else {
        let branch = quote_name(&base.branch);
        let workflow = match &session.settings.baseline_workflow {
            Some(file_name) => quote_name(file_name),
            None => "this workflow".to_owned(),
        };
        return Err(format!(
            "No recent push run of {workflow} on {branch} has an artifact named {quoted_name}; \
             a push to {branch} must upload it."
        ));
    };

    let is_exact = found.commit == base_commit || base_commit == session.context.head_commit;
    let origin = Origin {
        artifact_name: artifact_name.to_owned(),
        branch: base.branch.clone(),
        commit: found.commit,
    };
    let (directory, paths) = store_artifact(session.client, &found.artifact, artifact_name)
        .map_err(|error| origin.describe_error(&error))?;
    Ok(Baseline {
        directory: format_path(&directory),
        paths: paths.iter().map(|path| format_path(path)).collect(),
        origin,
        skipped_commit: (!is_exact).then(|| base_commit.to_owned()),
    })
}

/// Returns the new directory, and the paths to read as the baseline.
fn store_artifact(
    client: &ApiClient,
    artifact: &Artifact,
    artifact_name: &str,
) -> Result<(PathBuf, Vec<PathBuf>), ArtifactError> {
    let temp_directory = get_temp_directory();
    let file = download::download_artifact(client, artifact, &temp_directory)?;
    let directory = tempfile::Builder::new()
        .prefix("baseline-")
        .tempdir_in(temp_directory)?;
    let paths =
        archive::extract_artifact(file, artifact_name, directory.path(), MAX_EXTRACTED_BYTES)?;
    let directory = directory.keep();
    if paths.contains(&directory.join(MANIFEST_FILE_NAME)) {
        return Ok((directory.clone(), vec![directory]));
    }
    Ok((directory, paths))
}

fn format_path(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
