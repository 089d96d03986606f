//! What the current job decides on.

use octocrab::models::{RunId, WorkflowId};

use crate::github::models::{BranchRef, PullRequest};

#[derive(Clone, Debug)]
pub(in crate::github) struct Context {
    pub(in crate::github) api_url: String,
    /// `owner/name`.
    pub(in crate::github) repository: String,
    pub(in crate::github) is_private: bool,
    pub(in crate::github) default_branch: Option<String>,
    pub(in crate::github) event_name: String,
    pub(in crate::github) subject: Subject,
    /// The commit that receives the check run and the status.
    pub(in crate::github) head_commit: String,
    /// The test merge commit, for the events that check one out.
    pub(in crate::github) merge_commit: Option<String>,
    pub(in crate::github) run_id: Option<RunId>,
    pub(in crate::github) run_url: Option<String>,
    pub(in crate::github) run_attempt: u64,
    /// The repository path of the running workflow, unless another repository holds it.
    pub(in crate::github) workflow_path: Option<String>,
    /// Under `workflow_run`, the workflow that produced the results.
    pub(in crate::github) upstream_workflow_id: Option<WorkflowId>,
}

#[derive(Clone, Debug)]
pub(in crate::github) enum Subject {
    PullRequest(PullRequest),
    /// A pull request that `workflow_run` identifies only by its head, as `owner:branch`.
    UnresolvedPullRequest(String),
    MergeGroup {
        pull_number: Option<u64>,
        base_branch: String,
        base_commit: Option<String>,
    },
    /// A commit that was pushed, scheduled or dispatched.
    Commit {
        /// `None` for a tag.
        branch: Option<String>,
        is_push: bool,
        /// For a push, the previous tip of the branch. It is all zeros for a new branch.
        previous_commit: Option<String>,
    },
}

impl Context {
    /// A pull request with placeholder values, for a dry run outside Actions.
    pub(in crate::github) fn create_placeholder() -> Self {
        let head = BranchRef {
            branch: String::new(),
            sha: "COMMIT".to_owned(),
        };
        Self {
            api_url: String::new(),
            repository: "OWNER/REPOSITORY".to_owned(),
            is_private: false,
            default_branch: None,
            event_name: "pull_request".to_owned(),
            head_commit: head.sha.clone(),
            subject: Subject::PullRequest(PullRequest {
                number: 1,
                author: None,
                base: head.clone(),
                head,
                merged_at: None,
            }),
            merge_commit: None,
            run_id: None,
            run_url: None,
            run_attempt: 1,
            workflow_path: None,
            upstream_workflow_id: None,
        }
    }

    pub(in crate::github) fn get_pull_request(&self) -> Option<&PullRequest> {
        match &self.subject {
            Subject::PullRequest(pull_request) => Some(pull_request),
            _ => None,
        }
    }

    pub(in crate::github) fn is_push(&self) -> bool {
        matches!(self.subject, Subject::Commit { is_push: true, .. })
    }

    pub(in crate::github) fn is_scheduled(&self) -> bool {
        self.event_name == "schedule"
    }
}
