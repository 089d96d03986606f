//! A job's checkout, variables and runner files.

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};

use super::fixtures::{
    HEAD_COMMIT, MERGE_COMMIT, RUN_ID, build_event, build_pull_request_event, start_github,
};
use super::mock::{MockGitHub, REPOSITORY, TOKEN};
use crate::support::{CommandOutput, Sandbox};

/// A job on the pull request.
pub(super) struct TestJob {
    pub(super) github: MockGitHub,
    pub(super) workspace: Sandbox,
    pub(super) runner_temp: Sandbox,
    pub(super) variables: HashMap<&'static str, String>,
}

#[derive(Debug)]
pub(super) struct StepResult {
    pub(super) exit_code: i32,
    pub(super) log: String,
    pub(super) summary: String,
    pub(super) outputs: HashMap<String, String>,
}

impl TestJob {
    /// The pull request leaves `policy` as `main` has it.
    pub(super) fn new(policy: &str, scores: &str) -> Self {
        Self::with_base_files(&[("release.yaml", policy)], policy, scores)
    }

    pub(super) fn with_base_files(base_files: &[(&str, &str)], policy: &str, scores: &str) -> Self {
        let (github, workspace, runner_temp) =
            (start_github(base_files), Sandbox::new(), Sandbox::new());
        workspace
            .write_file("release.yaml", policy)
            .write_file("scores.csv", scores);
        let mut variables = HashMap::from([
            ("GITHUB_API_URL", github.api_url.clone()),
            ("GITHUB_SERVER_URL", "https://github.example".to_owned()),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_TOKEN", TOKEN.to_owned()),
            (
                "GITHUB_WORKSPACE",
                workspace.get_root().display().to_string(),
            ),
            ("GITHUB_SHA", MERGE_COMMIT.to_owned()),
            ("GITHUB_REF", "refs/pull/7/merge".to_owned()),
            ("GITHUB_RUN_ID", RUN_ID.to_string()),
            ("RUNNER_TEMP", runner_temp.get_root().display().to_string()),
            ("OLOPROOF_RETRY_WAIT", "0".to_owned()),
        ]);
        for name in ["GITHUB_EVENT_PATH", "GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"] {
            variables.insert(name, runner_temp.get_path(name).display().to_string());
        }
        // Windows cannot open a socket without `SystemRoot`.
        for name in ["PATH", "SystemRoot"] {
            variables.extend(std::env::var(name).map(|value| (name, value)));
        }
        let mut job = Self {
            github,
            workspace,
            runner_temp,
            variables,
        };
        job.set_event("pull_request", build_pull_request_event(HEAD_COMMIT));
        job
    }

    pub(super) fn set_variable(&mut self, name: &'static str, value: &str) -> &mut Self {
        self.variables.insert(name, value.to_owned());
        self
    }

    pub(super) fn set_event(&mut self, name: &str, fields: Value) -> &mut Self {
        self.runner_temp
            .write_file("GITHUB_EVENT_PATH", build_event(fields));
        self.set_variable("GITHUB_EVENT_NAME", name)
    }

    pub(super) fn set_push_event(&mut self, branch: &str, commit: &str) -> &mut Self {
        self.set_event("push", json!({}))
            .set_variable("GITHUB_REF", &format!("refs/heads/{branch}"))
            .set_variable("GITHUB_SHA", commit)
    }

    /// Runs `oloproof github scores.csv OPTIONS`.
    pub(super) fn run_gate(&self, options: &[&str]) -> StepResult {
        self.run_step(&[&["scores.csv"], options].concat())
    }

    /// Runs `oloproof github ARGUMENTS`, and asserts that the token appears in none of its output.
    pub(super) fn run_step(&self, arguments: &[&str]) -> StepResult {
        self.runner_temp
            .write_file("GITHUB_STEP_SUMMARY", "")
            .write_file("GITHUB_OUTPUT", "");
        let mut command = self.workspace.build_command(&["github"]);
        let output = CommandOutput::from_command(command.args(arguments).envs(&self.variables));
        let mut outputs = HashMap::new();
        for line in self.runner_temp.read_file("GITHUB_OUTPUT").lines() {
            let (name, value) = line.split_once('=').unwrap();
            outputs.insert(name.to_owned(), value.to_owned());
        }
        let result = StepResult {
            exit_code: output.exit_code,
            log: output.stdout + &output.stderr,
            summary: self.runner_temp.read_file("GITHUB_STEP_SUMMARY"),
            outputs,
        };

        let state = self.github.lock_state();
        let published = format!(
            "{result:?} {:?} {:?} {:?} {:?}",
            state.check_runs, state.comments, state.statuses, state.storage_log
        );
        assert!(!published.contains(TOKEN), "{published}");
        result
    }

    #[track_caller]
    pub(super) fn get_only_check_run(&self) -> Value {
        let check_runs = self.github.lock_state().check_runs.clone();
        assert_eq!(check_runs.len(), 1, "{check_runs:?}");
        check_runs[0].clone()
    }
}

impl StepResult {
    /// Asserts the exit code, and that the summary contains each of `phrases`.
    #[track_caller]
    pub(super) fn assert_outcome(&self, exit_code: i32, phrases: &[&str]) -> &Self {
        assert_eq!(self.exit_code, exit_code, "{}", self.log);
        assert_eq!(self.outputs["exit-code"], exit_code.to_string());
        for phrase in phrases {
            assert!(
                self.summary.contains(phrase),
                "no {phrase:?} in:\n{}",
                self.summary
            );
        }
        self
    }

    #[track_caller]
    pub(super) fn assert_error(&self, exit_code: i32, error_code: &str, phrases: &[&str]) {
        assert_eq!(
            self.assert_outcome(exit_code, phrases).read_report()["errors"][0]["code"],
            error_code
        );
    }

    pub(super) fn read_report(&self) -> Value {
        serde_json::from_str(&fs::read_to_string(&self.outputs["report-json"]).unwrap()).unwrap()
    }

    /// The lines of the log that the runner would execute as workflow commands.
    pub(super) fn list_commands(&self) -> Vec<&str> {
        let mut resume_line: Option<String> = None;
        let mut commands = Vec::new();
        for line in self.log.split(['\r', '\n']) {
            if resume_line.is_some() {
                resume_line.take_if(|resume_line| resume_line == line);
            } else if let Some(token) = line.strip_prefix("::stop-commands::") {
                resume_line = Some(format!("::{token}::"));
            } else if line.trim_start().starts_with("::") || line.contains("##[") {
                commands.push(line);
            }
        }
        assert_eq!(resume_line, None, "workflow commands were left disabled");
        commands
    }
}
