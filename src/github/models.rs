//! The API objects that several modules read, where octocrab's model does not fit.
//!
//! octocrab's models of users, runs, comments and artifacts require fields that the API may send as
//! null, its `CheckRun` lacks `external_id`, and its event enum rejects kinds added later.
//! `PullRequest` is also read from event payloads, which have fewer fields than API responses.

use jiff::Timestamp;
use octocrab::models::{CheckRunId, RepositoryId, RunId, WorkflowId};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
pub(super) struct PullRequest {
    pub(super) number: u64,
    #[serde(rename = "user")]
    pub(super) author: Option<User>,
    pub(super) head: BranchRef,
    pub(super) base: BranchRef,
    pub(super) merged_at: Option<Timestamp>,
}

impl PullRequest {
    pub(super) fn is_authored_by(&self, user: &User) -> bool {
        self.author
            .as_ref()
            .is_some_and(|author| author.login.eq_ignore_ascii_case(&user.login))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct BranchRef {
    #[serde(rename = "ref")]
    pub(super) branch: String,
    pub(super) sha: String,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct User {
    pub(super) login: String,
    #[serde(rename = "type")]
    account_type: Option<String>,
}

impl User {
    pub(super) fn is_bot(&self) -> bool {
        self.account_type.as_deref() == Some("Bot")
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Repository {
    pub(super) id: Option<RepositoryId>,
    pub(super) default_branch: Option<String>,
    pub(super) owner: Option<User>,
    /// True for an internal repository too.
    #[serde(default, rename = "private")]
    pub(super) is_private: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct WorkflowRun {
    pub(super) id: RunId,
    pub(super) workflow_id: WorkflowId,
    pub(super) event: String,
    pub(super) head_branch: Option<String>,
    pub(super) head_sha: String,
    pub(super) head_commit: Option<HeadCommit>,
    pub(super) conclusion: Option<String>,
    pub(super) run_attempt: Option<u64>,
    pub(super) created_at: Timestamp,
    repository: Repository,
    head_repository: Option<Repository>,
}

impl WorkflowRun {
    /// A run whose head repository is unknown counts as a fork's.
    pub(super) fn is_from_fork(&self) -> bool {
        let head_id = self
            .head_repository
            .as_ref()
            .and_then(|repository| repository.id);
        head_id.is_none() || head_id != self.repository.id
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct HeadCommit {
    pub(super) tree_id: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct CheckRun {
    pub(super) id: CheckRunId,
    pub(super) html_url: Option<String>,
    pub(super) external_id: Option<String>,
    pub(super) app: Option<App>,
    pub(super) output: CheckRunSummary,
}

#[derive(Debug, Deserialize)]
pub(super) struct App {
    pub(super) slug: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct CheckRunSummary {
    pub(super) annotations_count: usize,
}

#[derive(Debug, Deserialize)]
pub(super) struct IssueEvent {
    #[serde(rename = "event")]
    pub(super) kind: IssueEventKind,
    pub(super) created_at: Timestamp,
    pub(super) actor: Option<User>,
    pub(super) commit_id: Option<String>,
    pub(super) label: Option<EventLabel>,
}

#[derive(Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(super) enum IssueEventKind {
    HeadRefForcePushed,
    Labeled,
    Merged,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub(super) struct EventLabel {
    pub(super) name: String,
}

/// The first seven digits of a commit id, as GitHub shows it.
pub(super) fn abbreviate_commit(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
