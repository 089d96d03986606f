//! The base branch's policy and labels.

use super::tree::TreeReader;
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::github::client::ApiError;
use crate::github::event::{Base, Subject};
use crate::github::session::Session;
use crate::job;
use crate::labels::MAX_LABELS_BYTES;
use crate::policy::MAX_POLICY_BYTES;
use crate::text::quote_name;

pub(in crate::github) enum BasePolicy {
    Found(job::Base),
    /// The base branch has no file at this repository path.
    Absent(String),
    OutsideRepository,
}

/// `policy_path` and `labels_path` are spelled as the job was given them.
pub(in crate::github) fn fetch_base_policy(
    session: Session,
    base: &Base,
    policy_path: &str,
    labels_path: Option<&str>,
) -> Result<BasePolicy, Diagnostic> {
    let policy_paths = session.checkout.list_repository_paths(policy_path);
    let Some(spelled_path) = policy_paths.first() else {
        return Ok(BasePolicy::OutsideRepository);
    };
    let mut source = BaseFiles {
        reader: TreeReader::new(session.client),
        branch: &base.branch,
        commit: base
            .fetch_tip(session.client)
            .map_err(|error| make_read_error(spelled_path, &base.branch, &error))?,
    };
    let Some(policy) = source.read_first_file(&policy_paths, MAX_POLICY_BYTES)? else {
        return Ok(BasePolicy::Absent(spelled_path.clone()));
    };
    let default_labels_path =
        job::resolve_sibling_path(policy_path, &job::find_labels_path(&policy));
    let labels_paths = session
        .checkout
        .list_repository_paths(labels_path.unwrap_or(&default_labels_path));
    Ok(BasePolicy::Found(job::Base {
        name: base.branch.clone(),
        policy,
        labels: source.read_first_file(&labels_paths, MAX_LABELS_BYTES)?,
    }))
}

/// Whether this push is known to add the policy to its branch.
pub(in crate::github) fn is_policy_added_by_push(session: Session, policy_path: &str) -> bool {
    let Subject::Commit {
        previous_commit: Some(previous_commit),
        ..
    } = &session.context.subject
    else {
        return false;
    };
    if previous_commit.bytes().all(|digit| digit == b'0') {
        // A new tag or release branch starts from existing history, which may have had the policy.
        return matches!(
            &session.context.subject,
            Subject::Commit { branch, .. } if branch.is_some() && *branch == session.context.default_branch
        );
    }
    let paths = session.checkout.list_repository_paths(policy_path);
    let mut reader = TreeReader::new(session.client);
    !paths.is_empty()
        && paths
            .iter()
            .all(|path| reader.find_entry(previous_commit, path) == Ok(None))
}

struct BaseFiles<'a> {
    reader: TreeReader<'a>,
    branch: &'a str,
    commit: &'a str,
}

impl BaseFiles<'_> {
    fn read_first_file(
        &mut self,
        paths: &[String],
        max_bytes: u64,
    ) -> Result<Option<Vec<u8>>, Diagnostic> {
        for path in paths {
            match self.reader.read_file(self.commit, path, max_bytes) {
                Ok(None) => {}
                Ok(content) => return Ok(content),
                Err(error) => return Err(make_read_error(path, self.branch, &error)),
            }
        }
        Ok(None)
    }
}

fn make_read_error(path: &str, branch: &str, error: &ApiError) -> Diagnostic {
    let branch = quote_name(branch);
    let help = match error {
        ApiError::InvalidContent(_) => {
            format!("make it a regular file on {branch}, or name another in the workflow")
        }
        _ => error.get_help("contents: read"),
    };
    let message = format!(
        "cannot read {} on {branch}, so a relaxed policy could go undetected: {error}",
        quote_name(path)
    );
    Diagnostic::new(GithubCode::BasePolicyUnreadable, message).with_help(help)
}
