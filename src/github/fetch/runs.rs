//! Workflow runs and check runs.

use serde::Deserialize;

use crate::github::client::{ApiClient, ApiError, encode_component};
use crate::github::event::Context;
use crate::github::models::{CheckRun, WorkflowRun};

pub(in crate::github) fn fetch_current_run(
    client: &ApiClient,
    context: &Context,
) -> Result<WorkflowRun, ApiError> {
    let Some(run_id) = context.run_id else {
        return Err(ApiError::Protocol("`GITHUB_RUN_ID` is not set".to_owned()));
    };
    client.get_json(&format!("actions/runs/{run_id}"))
}

/// Returns the first page of the list at `path`, which holds the newest runs.
pub(in crate::github) fn list_recent_runs(
    client: &ApiClient,
    path: &str,
) -> Result<Vec<WorkflowRun>, ApiError> {
    #[derive(Deserialize)]
    struct RunPage {
        workflow_runs: Vec<WorkflowRun>,
    }
    let page: RunPage = client.get_json(&format!("{path}&exclude_pull_requests=true"))?;
    Ok(page.workflow_runs)
}

/// Returns the check runs named `check_name` on `commit`, from every attempt.
pub(in crate::github) fn list_check_runs(
    client: &ApiClient,
    commit: &str,
    check_name: &str,
) -> Result<Vec<CheckRun>, ApiError> {
    #[derive(Deserialize)]
    struct CheckRunPage {
        check_runs: Vec<CheckRun>,
    }
    let pages: Vec<CheckRunPage> = client.list_pages(&format!(
        "commits/{}/check-runs?check_name={}&filter=all",
        encode_component(commit),
        encode_component(check_name)
    ))?;
    Ok(pages.into_iter().flat_map(|page| page.check_runs).collect())
}
