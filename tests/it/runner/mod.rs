//! `oloproof run` and the result directory, with a scripted evaluation.
#![cfg(unix)]

mod failures;
mod fingerprint;
mod retries;
mod rounds;

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::gate::GateReport;
use crate::support::{CommandOutput, Sandbox, get_fixture_path};

const RESULTS: &str = ".oloproof/results";
const MANIFEST: &str = ".oloproof/results/oloproof-results.json";

/// With no failure this needs 104 attempts at the early analyses, since 0.95^104 < 0.005. The
/// analyses have 40, 80, 160 and 320.
const CEILING_RULE: &str = "{id: ceiling, metric: correct, max_failure_rate: 5%}";
const RETRY_COMMAND: &str = "retry_command: sh evaluate.sh retry";

struct Project(Sandbox);

impl Project {
    /// `evaluation_keys` are added to the flow mapping of `evaluation`.
    fn new(rules: &str, evaluation_keys: &str) -> Self {
        let project = Self(Sandbox::new());
        let script = fs::read(get_fixture_path("runner/evaluate.sh")).unwrap();
        project
            .0
            .write_file("evaluate.sh", script)
            .write_file("prompt.txt", "first")
            .write_file(".gitignore", "state/\n");
        project
            .write_policy(rules, evaluation_keys)
            .set_behavior("");
        project
    }

    fn write_policy(&self, rules: &str, evaluation_keys: &str) -> &Self {
        let policy = format!(
            "inference: suite\nmax_rounds: 8\nrules: [{rules}]\n\
             evaluation: {{command: sh evaluate.sh round, {evaluation_keys}}}\n"
        );
        self.0.write_file("release.yaml", policy);
        self
    }

    /// Changes the evaluation without changing the fingerprint, and clears the calls.
    fn set_behavior(&self, script: &str) -> &Self {
        self.0
            .write_file("state/behavior.sh", script)
            .write_file("state/calls", "");
        self
    }

    fn build_command(&self, args: &[&str]) -> Command {
        let mut command = self.0.build_command(args);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    fn run_command(&self, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(&mut self.build_command(args))
    }

    fn run_evaluation(&self, args: &[&str]) -> GateReport {
        GateReport::from_output(&self.run_command(&[&["run", "--format", "json"], args].concat()))
    }

    fn gate_results(&self, args: &[&str]) -> GateReport {
        GateReport::from_output(&self.run_command(&[&["gate", "--format", "json"], args].concat()))
    }

    /// Makes the baseline `baseline`, then changes the working tree.
    fn make_baseline(&self) -> &Self {
        self.run_evaluation(&["--all-rounds", "--results", "baseline"]);
        self.0.write_file("prompt.txt", "second");
        self.set_behavior("")
    }

    /// Each invocation's kind and `OLOPROOF_REPEATS`.
    fn list_calls(&self) -> Vec<String> {
        let calls = self.0.read_file("state/calls");
        calls.lines().map(str::to_owned).collect()
    }

    fn update_manifest(&self, path: &str, key: &str, value: impl Into<Value>) {
        let mut manifest: Value = serde_json::from_str(&self.0.read_file(path)).unwrap();
        manifest[key] = value.into();
        self.0.write_file(path, manifest.to_string());
    }
}

/// The passed, failed and missing attempts on `correct`.
fn count_attempts(report: &GateReport) -> [u64; 3] {
    let metrics = report.0["metrics"].as_array().unwrap();
    let metric = metrics.iter().find(|metric| metric["name"] == "correct");
    ["passed", "failed", "missing"].map(|key| metric.unwrap()["attempts"][key].as_u64().unwrap())
}

#[track_caller]
fn assert_failure(report: &GateReport, exit_code: i32, error_code: &str) {
    report.assert_exit_code(exit_code);
    assert_eq!(report.0["errors"][0]["code"], error_code, "{report:?}");
}
