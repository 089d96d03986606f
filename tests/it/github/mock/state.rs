//! What the mock's repository holds, and what has been sent to it.

use std::collections::HashMap;
use std::io::{Cursor, Write};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::git::Git;
use super::http::Reply;

pub(crate) const TOKEN: &str = "ghs_not0a0real0token0000";
pub(crate) const REPOSITORY: &str = "acme/app";
pub(crate) const BOT_LOGIN: &str = "github-actions[bot]";
pub(super) const OLD_API_VERSION: &str = "2022-11-28";

/// A commit id of 40 equal digits.
pub(crate) fn make_commit_id(digit: char) -> String {
    digit.to_string().repeat(40)
}

pub(crate) struct Run {
    pub(crate) id: u64,
    pub(crate) workflow_id: u64,
    pub(crate) event: &'static str,
    pub(crate) branch: &'static str,
    pub(crate) commit: String,
    pub(crate) is_from_fork: bool,
    pub(crate) created_at: Timestamp,
    pub(crate) attempt: u64,
    /// `None` while the run is in progress.
    pub(crate) conclusion: Option<&'static str>,
    /// From every attempt.
    pub(crate) artifacts: Vec<Artifact>,
}

impl Run {
    /// A finished run of the gate's workflow, on a push to `main`.
    pub(crate) fn new(id: u64, commit: &str) -> Self {
        Self {
            id,
            workflow_id: 5,
            event: "push",
            branch: "main",
            commit: commit.to_owned(),
            is_from_fork: false,
            created_at: "2026-01-02T09:00:00Z".parse().unwrap(),
            attempt: 1,
            conclusion: Some("success"),
            artifacts: Vec::new(),
        }
    }

    pub(crate) fn for_pull_request(id: u64, commit: &str) -> Self {
        Self {
            event: "pull_request",
            branch: "feature",
            conclusion: None,
            ..Self::new(id, commit)
        }
    }

    pub(crate) fn with_artifact(mut self, artifact: Artifact) -> Self {
        self.artifacts.push(artifact);
        self
    }
}

pub(crate) struct Artifact {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
    /// Replaces fields of the artifact's record.
    pub(crate) overrides: Value,
    /// Whether its download responds with 410.
    pub(crate) is_deleted: bool,
}

impl Artifact {
    pub(crate) fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.to_owned(),
            bytes: bytes.into(),
            overrides: json!({}),
            is_deleted: false,
        }
    }

    pub(crate) fn from_files(name: &str, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Self {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, content) in files {
            archive
                .start_file(path.as_ref(), zip::write::SimpleFileOptions::default())
                .unwrap();
            archive.write_all(content.as_ref()).unwrap();
        }
        Self::from_bytes(name, archive.finish().unwrap().into_inner())
    }
}

#[derive(Clone)]
pub(crate) enum Fault {
    /// Sends this reply, and does not apply the request.
    Respond(Reply),
    /// Applies the request, and then responds with 502.
    ApplyThenFail,
    /// Neither applies the request nor responds.
    NoResponse,
}

pub(super) struct FaultRule {
    pub(super) method: &'static str,
    pub(super) url_part: String,
    pub(super) remaining_count: usize,
    pub(super) fault: Fault,
}

pub(crate) struct State {
    pub(crate) git: Git,
    pub(crate) pull_requests: Vec<Value>,
    pub(crate) reviews: Vec<Value>,
    pub(crate) events: Vec<Value>,
    pub(crate) labels: Vec<String>,
    /// By login. The permission endpoint responds with 404 for any other login.
    pub(crate) collaborators: HashMap<&'static str, &'static str>,
    pub(crate) runs: Vec<Run>,
    /// The name of each run's one job.
    pub(crate) job_name: String,
    /// What the storage host serves besides artifacts, by file name.
    pub(crate) downloads: HashMap<String, Vec<u8>>,
    /// The token's `read` or `write` for each scope, as in a workflow's `permissions`.
    pub(crate) permissions: HashMap<String, String>,
    /// The owner of the token, if it is a personal one.
    pub(crate) token_owner: Option<&'static str>,
    pub(crate) api_versions: Vec<&'static str>,
    /// The time of the latest review or event.
    pub(crate) clock: Timestamp,

    pub(crate) check_runs: Vec<Value>,
    pub(crate) comments: Vec<Value>,
    pub(crate) statuses: Vec<Value>,
    pub(crate) rerun_run_ids: Vec<u64>,
    /// Every request to the API, as `METHOD URL`.
    pub(crate) request_log: Vec<String>,
    /// The `Authorization` header of each request to the storage host.
    pub(crate) storage_log: Vec<Option<String>>,
    pub(crate) storage_url: String,
    pub(super) fault_rules: Vec<FaultRule>,
}

impl State {
    pub(super) fn new(storage_url: String) -> Self {
        let permissions = [
            ("actions", "read"),
            ("checks", "write"),
            ("contents", "read"),
            ("pull-requests", "write"),
            ("statuses", "write"),
        ];
        Self {
            git: Git::default(),
            pull_requests: Vec::new(),
            reviews: Vec::new(),
            events: Vec::new(),
            labels: Vec::new(),
            collaborators: HashMap::new(),
            runs: Vec::new(),
            job_name: "Release gate".to_owned(),
            downloads: HashMap::new(),
            permissions: permissions
                .map(|(scope, level)| (scope.to_owned(), level.to_owned()))
                .into(),
            token_owner: None,
            api_versions: vec![OLD_API_VERSION, "2026-03-10"],
            clock: "2026-01-02T10:00:00Z".parse().unwrap(),
            check_runs: Vec::new(),
            comments: Vec::new(),
            statuses: Vec::new(),
            rerun_run_ids: Vec::new(),
            request_log: Vec::new(),
            storage_log: Vec::new(),
            storage_url,
            fault_rules: Vec::new(),
        }
    }

    /// As for a pull request from a fork.
    pub(crate) fn make_token_read_only(&mut self) {
        for level in self.permissions.values_mut() {
            *level = "read".to_owned();
        }
    }

    pub(crate) fn advance_clock(&mut self) -> Timestamp {
        self.clock += SignedDuration::from_secs(1);
        self.clock
    }

    pub(crate) fn add_review(&mut self, login: &str, state: &str, commit: &str) {
        let submitted_at = self.advance_clock();
        let review = json!({ "login": login, "state": state, "commit_id": commit, "submitted_at": submitted_at });
        self.reviews.push(review);
    }

    /// `fields` has at least `event`.
    pub(crate) fn add_event(&mut self, login: &str, mut fields: Value) {
        fields["login"] = json!(login);
        fields["created_at"] = json!(self.advance_clock());
        self.events.push(fields);
    }

    pub(crate) fn add_label(&mut self, login: &str, name: &str) {
        self.labels.push(name.to_owned());
        self.add_event(
            login,
            json!({ "event": "labeled", "label": { "name": name, "color": "ffffff" } }),
        );
    }

    pub(crate) fn add_comment(&mut self, login: &str, body: &str) {
        self.comments
            .push(json!({ "id": self.comments.len() + 1, "login": login, "body": body }));
    }

    /// The next `count` requests with `method` whose URL contains `url_part` get `fault`.
    pub(crate) fn inject_fault(
        &mut self,
        method: &'static str,
        url_part: &str,
        count: usize,
        fault: Fault,
    ) {
        self.fault_rules.push(FaultRule {
            method,
            url_part: url_part.to_owned(),
            remaining_count: count,
            fault,
        });
    }

    pub(crate) fn count_requests(&self, method: &str, url_part: &str) -> usize {
        let requests = self.request_log.iter();
        requests
            .filter(|request| request.starts_with(method) && request.contains(url_part))
            .count()
    }

    pub(crate) fn find_run(&mut self, id: u64) -> Option<&mut Run> {
        self.runs.iter_mut().find(|run| run.id == id)
    }

    /// An artifact's id is its run's id times 100, plus its index.
    pub(super) fn find_artifact(&self, id: &str) -> Option<&Artifact> {
        let id: u64 = id.parse().ok()?;
        self.runs
            .iter()
            .find(|run| run.id == id / 100)?
            .artifacts
            .get((id % 100) as usize)
    }
}
