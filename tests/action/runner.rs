//! Runs a workflow under act, without Docker and with stubs for GitHub's own actions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use crate::commands::{PROJECT_DIRECTORY, get_binary_path, read_files, run_checked, run_git};
use crate::fixtures::{MERGE_COMMIT, RUN_ID, build_event};
use crate::mock::{Artifact, MockGitHub, REPOSITORY, TOKEN};
use crate::support::{CommandOutput, Sandbox};

pub(crate) struct Runner {
    pub(crate) github: MockGitHub,
    /// Has the repository in `repo`, a copy of the action in `gate`, `cache` and `artifacts`.
    pub(crate) sandbox: Sandbox,
    pub(crate) variables: BTreeMap<&'static str, String>,
    pub(crate) secrets: BTreeMap<&'static str, &'static str>,
}

#[derive(Debug)]
pub(crate) struct WorkflowResult {
    pub(crate) is_success: bool,
    pub(crate) summary: String,
    /// Each as `LEVEL: MESSAGE`.
    pub(crate) annotations: Vec<String>,
    pub(crate) log: String,
}

impl Runner {
    pub(crate) fn new(github: MockGitHub) -> Self {
        // act opens a socket as it starts, and these tests must never reach the real GitHub.
        let routes = fs::read_to_string("/proc/self/net/route").unwrap();
        assert!(
            routes
                .lines()
                .skip(1)
                .all(|route| route.starts_with("lo\t")),
            "run these through .ci/action"
        );

        let sandbox = Sandbox::new();
        let mut variables = BTreeMap::from([
            ("GITHUB_API_URL", github.api_url.clone()),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_RUN_ID", RUN_ID.to_string()),
            // act takes `GITHUB_SHA` from this.
            ("SHA_REF", MERGE_COMMIT.to_owned()),
        ]);
        for (variable, name) in [("STUB_CACHE", "cache"), ("STUB_ARTIFACTS", "artifacts")] {
            fs::create_dir(sandbox.get_path(name)).unwrap();
            variables.insert(variable, sandbox.get_path(name).display().to_string());
        }
        run_git(
            sandbox.get_root(),
            &["init", "--quiet", "--initial-branch=main", "repo"],
        );
        run_git(
            &sandbox.get_path("repo"),
            &["commit", "--quiet", "--allow-empty", "--message=Start"],
        );
        let runner = Self {
            github,
            sandbox,
            variables,
            secrets: BTreeMap::from([("GITHUB_TOKEN", TOKEN)]),
        };
        runner.copy_to_action(&["action.yml", "action", "rerun"]);
        runner.sandbox.write_file("gate/action/release.txt", "");
        runner
    }

    /// Copies the project's tracked files under `paths`.
    pub(crate) fn copy_to_action(&self, paths: &[&str]) {
        let project = Path::new(PROJECT_DIRECTORY);
        for name in
            run_git(project, &[&["ls-files", "-z", "--"], paths].concat()).split_terminator('\0')
        {
            self.sandbox.write_file(
                &format!("gate/{name}"),
                fs::read(project.join(name)).unwrap(),
            );
        }
    }

    /// Pins the binary under test as the release workflow does, and returns its name on the storage host.
    pub(crate) fn pin_release(&self) -> String {
        let name = format!(
            "oloproof-Linux-{}",
            if cfg!(target_arch = "aarch64") {
                "ARM64"
            } else {
                "X64"
            }
        );
        let bytes = fs::read(get_binary_path()).unwrap();
        self.sandbox
            .write_file(&format!("dist/{name}"), &bytes)
            .write_file("dist/oloproof-Windows-X64.exe", "another platform's");
        let mut state = self.github.lock_state();
        state.downloads.insert(name.clone(), bytes);
        let mut script = Command::new("bash");
        script.arg(format!(
            "{PROJECT_DIRECTORY}/.github/scripts/pin-release.sh"
        ));
        let pins = run_checked(
            script
                .arg(self.sandbox.get_path("dist"))
                .arg(&state.storage_url),
        );
        // A checkout on Windows can have these line endings.
        self.sandbox
            .write_file("gate/action/release.txt", pins.replace('\n', "\r\n"));
        name
    }

    pub(crate) fn set_variable(&mut self, name: &'static str, value: &str) -> &mut Self {
        self.variables.insert(name, value.to_owned());
        self
    }

    /// Runs `.github/workflows/FILE_NAME`. The mock's token gets the permissions of the job `job_id`, if given.
    pub(crate) fn run_workflow(
        &self,
        file_name: &str,
        job_id: Option<&str>,
        event: &str,
        payload: Value,
    ) -> WorkflowResult {
        let workflow_path = format!(".github/workflows/{file_name}");
        let workflow = self.sandbox.read_file(&format!("repo/{workflow_path}"));
        if let Some(job_id) = job_id {
            let workflow: Value = serde_saphyr::from_str(&workflow).unwrap();
            self.github.lock_state().permissions =
                serde_json::from_value(workflow["jobs"][job_id]["permissions"].clone()).unwrap();
        }
        self.sandbox.write_file("event.json", build_event(payload));
        // A new home directory, so that nothing but the cache and the artifacts is left of an earlier job.
        let home = Sandbox::new();
        let mut act = Command::new("act");
        act.current_dir(self.sandbox.get_path("repo"))
            .env_clear()
            .env("HOME", home.get_root())
            .env(
                "PATH",
                self.variables
                    .get("PATH")
                    .cloned()
                    .unwrap_or_else(|| env::var("PATH").unwrap()),
            )
            .env("ACT_DISABLE_VERSION_CHECK", "1")
            .args([
                event,
                "--json",
                "--workflows",
                &workflow_path,
                "--platform=ubuntu-latest=-self-hosted",
            ])
            .args([
                "--action-offline-mode",
                "--no-cache-server",
                "--container-daemon-socket=-",
            ])
            .args([
                "--cache-server-addr=127.0.0.1",
                "--artifact-server-addr=127.0.0.1",
            ])
            .arg(format!(
                "--env=GITHUB_WORKFLOW_REF={REPOSITORY}/{workflow_path}@refs/pull/7/merge"
            ))
            .arg("--eventpath")
            .arg(self.sandbox.get_path("event.json"));
        for (reference, directory) in self.list_local_actions(&workflow) {
            act.arg(format!(
                "--local-repository={reference}={}",
                directory.display()
            ));
        }
        act.args(
            self.variables
                .iter()
                .map(|(name, value)| format!("--env={name}={value}")),
        );
        act.args(
            self.secrets
                .iter()
                .map(|(name, value)| format!("--secret={name}={value}")),
        );
        WorkflowResult::parse_output(&CommandOutput::from_command(&mut act))
    }

    /// Each `OWNER/NAME@REF` that `workflow` or the action uses, and its directory. act has its own checkout.
    fn list_local_actions(&self, workflow: &str) -> BTreeSet<(String, PathBuf)> {
        let text = workflow.to_owned() + &self.sandbox.read_file("gate/action.yml");
        let mut actions = BTreeSet::new();
        for reference in text
            .split("uses: ")
            .skip(1)
            .filter_map(|rest| rest.split_whitespace().next())
        {
            let (path, version) = reference.split_once('@').unwrap();
            let segments: Vec<&str> = path.split('/').collect();
            let directory = match segments[1] {
                "checkout" => continue,
                "gate" => self.sandbox.get_path("gate"),
                name => Path::new(PROJECT_DIRECTORY)
                    .join("tests/action/stubs")
                    .join(name),
            };
            actions.insert((
                format!("{}/{}@{version}", segments[0], segments[1]),
                directory,
            ));
        }
        actions
    }

    /// Moves the uploaded artifacts to the mock's run `run_id`, and returns their files.
    pub(crate) fn collect_artifacts(&self, run_id: u64) -> Vec<(String, Vec<u8>)> {
        let root = self.sandbox.get_path("artifacts");
        let files = read_files(&root);
        for entry in fs::read_dir(&root).unwrap().map(Result::unwrap) {
            let artifact = Artifact::from_files(
                entry.file_name().to_str().unwrap(),
                &read_files(&entry.path()),
            );
            self.github
                .lock_state()
                .find_run(run_id)
                .unwrap()
                .artifacts
                .push(artifact);
            fs::remove_dir_all(entry.path()).unwrap();
        }
        files
    }
}

impl WorkflowResult {
    fn parse_output(output: &CommandOutput) -> Self {
        let mut result = Self {
            is_success: output.exit_code == 0,
            summary: String::new(),
            annotations: Vec::new(),
            log: output.stderr.clone(),
        };
        for record in output
            .stdout
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        {
            result.log += record["msg"].as_str().unwrap_or_default().trim_end();
            result.log.push('\n');
            match record["command"].as_str() {
                Some("summary") => result.summary = record["content"].as_str().unwrap().to_owned(),
                Some(level @ ("error" | "warning")) => {
                    result
                        .annotations
                        .push(format!("{level}: {}", record["arg"].as_str().unwrap()));
                }
                _ => {}
            }
        }
        result
    }

    /// Asserts the workflow's result, and that the job summary contains each of `phrases`.
    #[track_caller]
    pub(crate) fn assert_result(&self, is_success: bool, phrases: &[&str]) -> &Self {
        assert_eq!(self.is_success, is_success, "{}", self.log);
        for phrase in phrases {
            assert!(
                self.summary.contains(phrase),
                "no {phrase:?} in:\n{}\n{}",
                self.summary,
                self.log
            );
        }
        self
    }
}
