//! The options of `oloproof github` that `oloproof gate` does not have.

use globset::GlobMatcher;

use super::client::{TimeoutConfig, Token};

pub struct Settings {
    pub targets: Targets,
    pub token: Token,
    pub timeouts: TimeoutConfig,
    pub baseline_artifact: Option<String>,
    /// The file name of the workflow that uploads the baseline, if it is not the current one.
    pub baseline_workflow: Option<String>,
    pub approval_label: Option<String>,
    /// The branches, besides the default one, whose commits are already reviewed.
    pub release_branches: Vec<GlobMatcher>,
    /// Read from GitHub, but write nothing there or to the runner.
    pub is_dry_run: bool,
}

/// Where the report is published.
#[derive(Clone, Debug)]
pub struct Targets {
    /// Names the check run, and distinguishes this gate's comment, cache and baseline from another's.
    pub check_name: String,
    pub posts_comment: bool,
    pub sets_commit_status: bool,
}

impl Targets {
    /// `check_name` in a form that is valid in cache keys and artifact names, and is unique to it.
    pub(super) fn get_slug(&self) -> String {
        let name = self.check_name.to_ascii_lowercase();
        let words: Vec<&str> = name
            .split(|character: char| !character.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let digest = crate::digest::compute_stable_digest([&self.check_name]) >> 40;
        format!("{}-{digest:06x}", words.join("-"))
    }
}
