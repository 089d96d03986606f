//! The responses to GET. `None` is a 404.

use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::objects::{
    build_object, describe_artifact, describe_check_run, describe_pull_request, describe_run,
};
use super::state::State;

const WORKFLOW_FILES: [(&str, u64); 2] = [("release-gate.yml", 5), ("nightly.yml", 6)];

pub(super) fn respond_to_read(state: &mut State, path: &[&str], call: &Call) -> Option<Reply> {
    match *path {
        [] => build_reply(
            "full-repository",
            &json!({ "default_branch": "main", "private": true }),
        ),
        ["git" | "compare", ..] => read_git(state, path, call),
        ["actions", ref rest @ ..] => read_actions(state, rest, call),
        ["collaborators", login, "permission"] => {
            let permission = state.collaborators.get(login)?;
            build_reply(
                "repository-collaborator-permission",
                &json!({ "permission": permission }),
            )
        }
        ["check-runs", id] => {
            let check_run = state
                .check_runs
                .get(id.parse::<usize>().ok()?.checked_sub(1)?)?;
            Some(Reply::from_json(200, &describe_check_run(check_run)))
        }
        ["commits", commit, "check-runs"] => {
            let mut check_runs: Vec<Value> = state
                .check_runs
                .iter()
                .rev()
                .filter(|check_run| check_run["head_sha"] == commit)
                .filter(|check_run| {
                    call.matches_filter("check_name", check_run["name"].as_str().unwrap())
                })
                .map(describe_check_run)
                .collect();
            if call.get_parameter("filter") != Some("all") {
                check_runs.truncate(1);
            }
            Some(call.build_page(Some("check_runs"), &check_runs))
        }
        _ => read_pull_request(state, path, call),
    }
}

fn build_reply(schema_name: &str, fields: &Value) -> Option<Reply> {
    Some(Reply::from_json(200, &build_object(schema_name, fields)))
}

fn read_git(state: &mut State, path: &[&str], call: &Call) -> Option<Reply> {
    let git = &mut state.git;
    match *path {
        ["git", "ref", "heads", "main"] => build_reply(
            "git-ref",
            &json!({ "object": { "type": "commit", "sha": git.main_tip.as_ref()? } }),
        ),
        ["git", "commits", id] => {
            let url = "https://github.example/";
            let parent_ids = git.commits.get(id)?.parents.iter();
            let parents: Vec<Value> = parent_ids
                .map(|id| json!({ "sha": id, "url": url, "html_url": url }))
                .collect();
            build_reply("git-commit", &json!({ "sha": id, "parents": parents }))
        }
        ["git", "trees", id] => {
            let entries = git.list_tree(id, call.get_parameter("recursive").is_some())?;
            Some(Reply::from_json(
                200,
                &json!({ "sha": id, "truncated": false, "tree": entries }),
            ))
        }
        ["git", "blobs", id] if call.get_header("accept")?.contains(".raw") => {
            Some(Reply::from_bytes(200, git.get_blob(id)?.clone()))
        }
        ["compare", range] => {
            let (base, head) = range.split_once("...")?;
            let merge_base = git.find_merge_base(base, head)?;
            let status = match (merge_base == base, merge_base == head) {
                (true, true) => "identical",
                (true, false) => "ahead",
                (false, true) => "behind",
                (false, false) => "diverged",
            };
            build_reply(
                "commit-comparison",
                &json!({ "status": status, "merge_base_commit": { "sha": merge_base } }),
            )
        }
        _ => None,
    }
}

fn read_pull_request(state: &State, path: &[&str], call: &Call) -> Option<Reply> {
    let mut pull_requests = state
        .pull_requests
        .iter()
        .map(|pull_request| describe_pull_request(pull_request, call.get_api_version()));
    let items: Vec<Value> = match *path {
        ["pulls", "7"] => return Some(Reply::from_json(200, &pull_requests.next()?)),
        ["pulls"] => pull_requests
            .filter(|pull_request| pull_request["merged_at"].is_null())
            .filter(|pull_request| {
                call.matches_filter("head", pull_request["head"]["label"].as_str().unwrap())
            })
            .collect(),
        ["commits", _, "pulls"] => pull_requests.collect(),
        ["pulls", "7", "reviews"] => build_objects("pull-request-review", &state.reviews),
        // This schema has only the fields that all events share.
        ["issues", "7", "events"] => {
            build_objects("removed-from-project-issue-event", &state.events)
        }
        ["issues", "7", "comments"] => build_objects("issue-comment", &state.comments),
        ["issues", "7", "labels"] => state
            .labels
            .iter()
            .map(|name| build_object("label", &json!({ "name": name })))
            .collect(),
        _ => return None,
    };
    Some(call.build_page(None, &items))
}

fn build_objects(schema_name: &str, items: &[Value]) -> Vec<Value> {
    items
        .iter()
        .map(|fields| build_object(schema_name, fields))
        .collect()
}

fn read_actions(state: &State, path: &[&str], call: &Call) -> Option<Reply> {
    match *path {
        ["runs"] => Some(list_runs(state, None, call)),
        ["workflows", workflow, "runs"] => {
            let file = WORKFLOW_FILES.iter().find(|(name, _)| *name == workflow);
            let workflow_id = file.map(|(_, id)| *id).or(workflow.parse().ok())?;
            Some(list_runs(state, Some(workflow_id), call))
        }
        ["runs", id, ref rest @ ..] => {
            let run = state.runs.iter().find(|run| run.id.to_string() == id)?;
            match rest {
                [] => Some(Reply::from_json(200, &describe_run(run, &state.git))),
                ["artifacts"] => {
                    let artifacts: Vec<Value> = (0..run.artifacts.len())
                        .filter(|index| call.matches_filter("name", &run.artifacts[*index].name))
                        .map(|index| describe_artifact(run, index))
                        .collect();
                    Some(call.build_page(Some("artifacts"), &artifacts))
                }
                // A job's id is its run's id times 100, plus the attempt.
                ["jobs"] => {
                    let id = run.id * 100 + run.attempt;
                    let job =
                        json!({ "id": id, "name": state.job_name, "conclusion": run.conclusion });
                    Some(call.build_page(Some("jobs"), &[build_object("job", &job)]))
                }
                _ => None,
            }
        }
        ["artifacts", id, "zip"] if state.find_artifact(id)?.is_deleted => {
            Some(Reply::from_error(410, "Artifact has expired"))
        }
        ["artifacts", id, "zip"] => {
            let url = format!("{}/{id}?sig=secret", state.storage_url);
            Some(Reply::from_bytes(302, "").with_header("location", &url))
        }
        _ => None,
    }
}

fn list_runs(state: &State, workflow_id: Option<u64>, call: &Call) -> Reply {
    let mut runs: Vec<_> = state.runs.iter().collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.id));
    runs.retain(|run| {
        workflow_id.is_none_or(|id| run.workflow_id == id)
            && call.matches_filter("event", run.event)
            && call.matches_filter("branch", run.branch)
            && call.matches_filter("head_sha", &run.commit)
    });
    let runs: Vec<Value> = runs
        .into_iter()
        .map(|run| describe_run(run, &state.git))
        .collect();
    call.build_page(Some("workflow_runs"), &runs)
}
