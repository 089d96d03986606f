//! A public repository with a promptfoo suite, whose commits and runs are mirrored in the mock.

use std::process::Command;
use std::{env, fs};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::commands::{
    get_binary_path, prepend_to_path, read_files, run_checked, run_git, write_script,
};
use crate::fixtures::{build_pull_request_event, start_github};
use crate::mock::{Node, Run, TOKEN, build_pull_request};
use crate::model::{ANSWER_MARKER, API_KEY, Model};
use crate::runner::{Runner, WorkflowResult};

pub(crate) const CASE_COUNT: usize = 200;
/// Every prompt contains this text.
const PROMPT_MARKER: &str = "Where is my order number";

pub(crate) struct Pipeline {
    pub(crate) runner: Runner,
    pub(crate) model: Model,
    /// The last number used for a commit or a run.
    serial_number: u64,
    pub(crate) head_commit: String,
    /// The event of the latest run of the gate, and its payload.
    event: (&'static str, Value),
}

pub(crate) struct GateRun {
    pub(crate) result: WorkflowResult,
    pub(crate) call_count: usize,
    /// The uploaded files, each as `ARTIFACT/PATH`.
    pub(crate) uploaded_paths: Vec<String>,
}

impl Pipeline {
    pub(crate) fn new() -> Self {
        let (mut runner, model) = (Runner::new(start_github(&[])), Model::new());
        runner.pin_release();
        runner.secrets.insert("OPENAI_API_KEY", API_KEY);
        // `npx` would ask the registry. This runs the installed promptfoo if it has the requested version.
        let promptfoo = env::var("PROMPTFOO_PACKAGE").expect("run this through .ci/action");
        let package: Value =
            serde_json::from_slice(&fs::read(format!("{promptfoo}/package.json")).unwrap())
                .unwrap();
        let npx = format!(
            r#"set -e
            [[ $1 == --yes && $2 == promptfoo@{version} ]]
            env >>{directory}/environment
            export PROMPTFOO_CONFIG_DIR={directory}/promptfoo PROMPTFOO_DISABLE_TELEMETRY=1 PROMPTFOO_DISABLE_UPDATE=1
            exec {promptfoo}/../.bin/promptfoo "${{@:3}}""#,
            version = package["version"],
            directory = runner.sandbox.get_root().display()
        );
        write_script(&runner.sandbox, "bin/npx", &npx);
        let path = prepend_to_path(&runner.sandbox.get_path("bin"));
        runner.set_variable("PATH", &path);

        let cases: Vec<Value> = (0..CASE_COUNT)
            .map(|order| json!({ "description": format!("order-{order}"), "vars": { "question": format!("{PROMPT_MARKER} {order}?") } }))
            .collect();
        let config = json!({
            "prompts": ["file://prompt.txt"],
            "providers": [{ "id": "openai:chat:support", "config": { "apiBaseUrl": model.base_url } }],
            "defaultTest": { "assert": [{ "type": "contains", "value": "dispatched" }] },
            "tests": cases,
        });
        let mut pipeline = Self {
            runner,
            model,
            serial_number: 1000,
            head_commit: String::new(),
            event: ("", Value::Null),
        };
        pipeline.write_file("promptfooconfig.json", &config.to_string());
        pipeline.write_file("prompt.txt", "Help the customer. {{question}}");
        pipeline.write_file("README.md", "# Support bot\n");
        let commit = pipeline.commit_files(&[&pipeline.get_main_tip()]);
        pipeline.runner.github.lock_state().git.main_tip = Some(commit);
        pipeline
    }

    pub(crate) fn write_file(&self, path: &str, content: &str) {
        self.runner
            .sandbox
            .write_file(&format!("repo/{path}"), content);
    }

    /// Runs `script` in the repository as a developer would, with the binary as `$OLOPROOF`.
    pub(crate) fn run_locally(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        shell
            .args(["-ec", script])
            .current_dir(self.runner.sandbox.get_path("repo"));
        shell
            .env("PATH", &self.runner.variables["PATH"])
            .env("OPENAI_API_KEY", API_KEY)
            .env_remove("GITHUB_TOKEN");
        run_checked(shell.env("OLOPROOF", get_binary_path()))
    }

    fn get_main_tip(&self) -> String {
        self.runner
            .github
            .lock_state()
            .git
            .main_tip
            .clone()
            .unwrap()
    }

    /// Commits the working tree, and adds it to the mock as a child of `parents`.
    fn commit_files(&mut self, parents: &[&str]) -> String {
        let directory = self.runner.sandbox.get_path("repo");
        run_git(&directory, &["add", "--all"]);
        run_git(
            &directory,
            &["commit", "--quiet", "--allow-empty", "--message=Change"],
        );
        let id = run_git(&directory, &["rev-parse", "HEAD"])
            .trim()
            .to_owned();
        let mut state = self.runner.github.lock_state();
        state.git.add_commit(&id, parents, &[]);
        for path in run_git(&directory, &["ls-files"]).lines() {
            state.git.get_files_mut(&id).insert(
                path.to_owned(),
                Node::File(fs::read(directory.join(path)).unwrap()),
            );
        }
        id
    }

    /// Resets the working tree to `main`. The next pull request has no access to an earlier one's cache.
    pub(crate) fn start_branch(&mut self) {
        run_git(
            &self.runner.sandbox.get_path("repo"),
            &["reset", "--quiet", "--hard", &self.get_main_tip()],
        );
        self.clear_cache();
    }

    pub(crate) fn clear_cache(&self) {
        fs::remove_dir_all(self.runner.sandbox.get_path("cache")).unwrap();
        fs::create_dir(self.runner.sandbox.get_path("cache")).unwrap();
    }

    /// Pushes the working tree to the pull request, and runs the gate's workflow.
    pub(crate) fn push_to_pull_request(&mut self) -> GateRun {
        let tip = self.get_main_tip();
        let head_commit = self.commit_files(&[&tip]);
        let merge_commit = self.commit_files(&[&tip, &head_commit]);
        self.runner.github.lock_state().pull_requests = vec![build_pull_request(&head_commit)];
        self.event = ("pull_request", build_pull_request_event(&head_commit));
        self.head_commit = head_commit;
        self.start_run(
            Run::for_pull_request(self.serial_number + 1, &self.head_commit),
            &merge_commit,
        )
    }

    pub(crate) fn merge_to_main(&mut self) -> GateRun {
        let tip = self.get_main_tip();
        let commit = self.commit_files(&[&tip]);
        self.runner.github.lock_state().git.main_tip = Some(commit.clone());
        self.event = ("push", json!({ "ref": "refs/heads/main", "before": tip }));
        self.clear_cache();
        self.start_run(Run::new(self.serial_number + 1, &commit), &commit)
    }

    fn start_run(&mut self, run: Run, checkout_commit: &str) -> GateRun {
        self.serial_number = run.id;
        self.runner
            .set_variable("GITHUB_RUN_ID", &run.id.to_string())
            .set_variable("SHA_REF", checkout_commit);
        let mut state = self.runner.github.lock_state();
        state.clock = state.clock.max(Timestamp::now());
        let created_at = state.advance_clock();
        state.runs.push(Run { created_at, ..run });
        drop(state);
        self.run_attempt()
    }

    /// As the button in GitHub's interface does.
    pub(crate) fn rerun_gate(&mut self) -> GateRun {
        self.runner
            .github
            .lock_state()
            .find_run(self.serial_number)
            .unwrap()
            .attempt += 1;
        self.run_attempt()
    }

    /// Runs the approval workflow, and then the attempt that it must have started.
    pub(crate) fn deliver_approval_event(&mut self, event_name: &str, payload: Value) -> GateRun {
        let result = self.runner.run_workflow(
            "release-gate-approval.yml",
            Some("rerun"),
            event_name,
            payload,
        );
        result.assert_result(true, &[]);
        let rerun_ids = std::mem::take(&mut self.runner.github.lock_state().rerun_run_ids);
        assert_eq!(rerun_ids, [self.serial_number], "{}", result.log);
        self.run_attempt()
    }

    /// Asserts that the evaluation had no token, and that nothing public has a prompt or an answer.
    fn run_attempt(&mut self) -> GateRun {
        let run_id = self.serial_number;
        let attempt = self
            .runner
            .github
            .lock_state()
            .find_run(run_id)
            .unwrap()
            .attempt;
        self.runner
            .set_variable("GITHUB_RUN_ATTEMPT", &attempt.to_string());
        self.runner.sandbox.write_file("environment", "");
        self.model.take_call_count();

        let result = self.runner.run_workflow(
            "release-gate.yml",
            Some("gate"),
            self.event.0,
            self.event.1.clone(),
        );
        let call_count = self.model.take_call_count();
        let uploads = self.runner.collect_artifacts(run_id);
        let mut state = self.runner.github.lock_state();
        state.find_run(run_id).unwrap().conclusion = Some(if result.is_success {
            "success"
        } else {
            "failure"
        });

        let environment = self.runner.sandbox.read_file("environment");
        assert_eq!(
            environment.contains(API_KEY),
            call_count > 0,
            "{}",
            result.log
        );
        assert!(!environment.contains(TOKEN), "{environment}");
        let mut public_texts = vec![format!(
            "{result:?} {:?} {:?}",
            state.comments, state.check_runs
        )];
        for (_, content) in uploads
            .iter()
            .chain(&read_files(&self.runner.sandbox.get_path("cache")))
        {
            public_texts.push(String::from_utf8_lossy(content).into_owned());
        }
        for text in public_texts {
            assert!(
                !text.contains(ANSWER_MARKER) && !text.contains(PROMPT_MARKER),
                "{text}"
            );
        }
        GateRun {
            result,
            call_count,
            uploaded_paths: uploads.into_iter().map(|(path, _)| path).collect(),
        }
    }
}
