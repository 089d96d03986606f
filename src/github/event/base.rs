//! The branch that a change is compared with, and which of its commits serves each comparison.

use std::cell::OnceCell;

use globset::GlobMatcher;
use octocrab::models::commits::GitCommitObject;
use octocrab::models::repos::{Object, Ref};
use serde::Deserialize;

use super::context::{Context, Subject};
use crate::github::client::{ApiClient, ApiError, encode_component};

#[derive(Debug)]
pub(in crate::github) struct Base {
    pub(in crate::github) branch: String,
    /// Whether the change has yet to be merged into `branch`, so that its policy must be compared.
    pub(in crate::github) is_unmerged: bool,
    /// The commit that the event fixes, or else the branch's tip once it has been fetched.
    tip: OnceCell<String>,
    range: OnceCell<CommitRange>,
}

/// Two commits whose difference is the change, and nothing that the base branch gained since.
#[derive(Clone, Debug)]
pub(in crate::github) struct CommitRange {
    pub(in crate::github) base: String,
    pub(in crate::github) head: String,
}

impl Base {
    pub(in crate::github) fn from_context(
        context: &Context,
        release_branches: &[GlobMatcher],
    ) -> Option<Self> {
        let default_branch = context.default_branch.as_ref();
        let (branch, tip, is_unmerged) = match &context.subject {
            // The payload's `base.sha` can be many commits old, so it is not used.
            Subject::PullRequest(pull_request) => (&pull_request.base.branch, None, true),
            Subject::UnresolvedPullRequest(_) => return None,
            Subject::MergeGroup {
                base_branch,
                base_commit,
                ..
            } => (base_branch, base_commit.clone(), true),
            // A job on a working branch reports on the head of its pull request, so it makes the same
            // comparison. `GITHUB_REF_PROTECTED` is no sign of review: any ruleset sets it.
            Subject::Commit {
                branch: Some(branch),
                ..
            } if default_branch != Some(branch)
                && !release_branches.iter().any(|glob| glob.is_match(branch)) =>
            {
                (default_branch?, None, true)
            }
            Subject::Commit { branch, .. } => (
                branch.as_ref().or(default_branch)?,
                Some(context.head_commit.clone()),
                false,
            ),
        };
        Some(Self {
            branch: branch.clone(),
            is_unmerged,
            tip: tip.map_or_default(OnceCell::from),
            range: OnceCell::new(),
        })
    }

    /// The commit whose policy applies to the change.
    pub(in crate::github) fn fetch_tip(&self, client: &ApiClient) -> Result<&str, ApiError> {
        if let Some(tip) = self.tip.get() {
            return Ok(tip);
        }
        let segments: Vec<String> = self.branch.split('/').map(encode_component).collect();
        let reference: Ref = client.get_json(&format!("git/ref/heads/{}", segments.join("/")))?;
        let Object::Commit { sha, .. } = reference.object else {
            return Err(ApiError::Protocol(
                "the base branch does not point to a commit".to_owned(),
            ));
        };
        Ok(self.tip.get_or_init(|| sha))
    }

    pub(in crate::github) fn fetch_change_range(
        &self,
        client: &ApiClient,
        context: &Context,
    ) -> Result<&CommitRange, ApiError> {
        if let Some(range) = self.range.get() {
            return Ok(range);
        }
        let range = match fetch_merge_range(client, context)? {
            Some(range) => range,
            None => CommitRange {
                base: fetch_merge_base(client, self.fetch_tip(client)?, &context.head_commit)?,
                head: context.head_commit.clone(),
            },
        };
        Ok(self.range.get_or_init(|| range))
    }

    /// The commit of the base branch that the evaluated tree contains. The tip may be newer, and
    /// would then show the branch's own changes as the candidate's.
    pub(in crate::github) fn fetch_baseline_commit(
        &self,
        client: &ApiClient,
        context: &Context,
    ) -> Result<&str, ApiError> {
        // These two events do not say which commit was evaluated.
        let is_indirect = matches!(
            context.event_name.as_str(),
            "pull_request_target" | "workflow_run"
        );
        if !self.is_unmerged || is_indirect {
            return self.fetch_tip(client);
        }
        Ok(&self.fetch_change_range(client, context)?.base)
    }
}

/// From the commit that the change was merged with to the result, if the event checks out a merge.
fn fetch_merge_range(
    client: &ApiClient,
    context: &Context,
) -> Result<Option<CommitRange>, ApiError> {
    if let Subject::MergeGroup {
        base_commit: Some(base_commit),
        ..
    } = &context.subject
    {
        return Ok(Some(CommitRange {
            base: base_commit.clone(),
            head: context.head_commit.clone(),
        }));
    }
    let Some(merge_commit) = &context.merge_commit else {
        return Ok(None);
    };
    let commit: GitCommitObject =
        client.get_json(&format!("git/commits/{}", encode_component(merge_commit)))?;
    if let [first_parent, second_parent] = &commit.parents[..]
        && second_parent.sha.as_ref() == Some(&context.head_commit)
        && let Some(base) = &first_parent.sha
    {
        return Ok(Some(CommitRange {
            base: base.clone(),
            head: merge_commit.clone(),
        }));
    }
    Ok(None)
}

fn fetch_merge_base(client: &ApiClient, tip: &str, head_commit: &str) -> Result<String, ApiError> {
    #[derive(Deserialize)]
    struct Comparison {
        merge_base_commit: CommitId,
    }
    #[derive(Deserialize)]
    struct CommitId {
        sha: String,
    }
    let comparison: Comparison = client.get_json(&format!(
        "compare/{}...{}?per_page=1",
        encode_component(tip),
        encode_component(head_commit)
    ))?;
    Ok(comparison.merge_base_commit.sha)
}
