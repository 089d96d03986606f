//! Reads the records of earlier decisions on the same commit or tree.

use indexmap::IndexMap;

use super::record::DrawRecord;
use crate::github::client::{ApiError, encode_component};
use crate::github::fetch::runs::{fetch_current_run, list_check_runs, list_recent_runs};
use crate::github::models::WorkflowRun;
use crate::github::session::Session;

/// Each commit costs one request.
const MAX_COMMIT_COUNT: usize = 30;

/// Returns a commit on which another draw was blocked on its evidence: the head commit, or an earlier
/// head of the pull request with the same tree or the same fingerprint.
pub(in crate::github) fn find_blocked_draw(
    session: Session,
    current: &DrawRecord,
) -> Result<Option<String>, ApiError> {
    session.client.reset_deadline();
    for (commit, has_same_tree) in list_candidate_commits(session)? {
        for record in fetch_records(session, &commit)? {
            if record.is_blocked_on_evidence
                && record.draw_id != current.draw_id
                && (has_same_tree || record.fingerprint == current.fingerprint)
            {
                return Ok(Some(commit));
            }
        }
    }
    Ok(None)
}

/// Whether the head commit is known to have been decided before, and only on the results `current`.
pub(in crate::github) fn is_only_draw(session: Session, current: &DrawRecord) -> bool {
    session.client.reset_deadline();
    let records = fetch_records(session, &session.context.head_commit).unwrap_or_default();
    !records.is_empty()
        && records
            .iter()
            .all(|record| record.draw_id == current.draw_id)
}

fn fetch_records(session: Session, commit: &str) -> Result<Vec<DrawRecord>, ApiError> {
    let check_runs = list_check_runs(session.client, commit, &session.settings.targets.check_name)?;
    Ok(check_runs
        .iter()
        .filter_map(|check_run| DrawRecord::parse_external_id(check_run.external_id.as_ref()?))
        .collect())
}

/// Maps each commit, newest first, to whether it has the head commit's tree.
fn list_candidate_commits(session: Session) -> Result<IndexMap<String, bool>, ApiError> {
    let mut commits = IndexMap::from([(session.context.head_commit.clone(), true)]);
    let Some(pull_request) = session.context.get_pull_request() else {
        return Ok(commits);
    };
    let current_run = fetch_current_run(session.client, session.context)?;
    // The runs include the heads that a force push removed from the pull request.
    let path = format!(
        "actions/runs?event=pull_request&branch={}&per_page=100",
        encode_component(&pull_request.head.branch)
    );
    for run in list_recent_runs(session.client, &path)? {
        let was_never_blocked =
            run.conclusion.as_deref() == Some("success") && run.run_attempt == Some(1);
        if run.workflow_id == current_run.workflow_id
            && !was_never_blocked
            && commits.len() < MAX_COMMIT_COUNT
        {
            let has_same_tree =
                get_tree_id(&run).is_some() && get_tree_id(&run) == get_tree_id(&current_run);
            commits.entry(run.head_sha).or_insert(has_same_tree);
        }
    }
    Ok(commits)
}

fn get_tree_id(run: &WorkflowRun) -> Option<&str> {
    Some(&run.head_commit.as_ref()?.tree_id)
}
