//! A workflow of one job, which runs the action on a score file and keeps its outputs.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use crate::commands::get_binary_path;
use crate::fixtures::{HEAD_COMMIT, build_pull_request_event, start_github};
use crate::runner::{Runner, WorkflowResult};

pub(crate) struct SingleJob {
    pub(crate) runner: Runner,
    pub(crate) inputs: BTreeMap<&'static str, String>,
    pub(crate) event_name: &'static str,
    pub(crate) payload: Value,
    /// The YAML of the steps before the gate.
    pub(crate) earlier_steps: &'static str,
}

impl SingleJob {
    /// A pull request that leaves `policy` as `main` has it.
    pub(crate) fn new(policy: &str, scores: &str) -> Self {
        let runner = Runner::new(start_github(&[("release.yaml", policy)]));
        runner
            .sandbox
            .write_file("repo/release.yaml", policy)
            .write_file("repo/scores.csv", scores);
        Self {
            runner,
            inputs: BTreeMap::from([
                ("scores", "scores.csv".to_owned()),
                ("binary", get_binary_path()),
            ]),
            event_name: "pull_request",
            payload: build_pull_request_event(HEAD_COMMIT),
            earlier_steps: "",
        }
    }

    pub(crate) fn set_input(&mut self, name: &'static str, value: &str) -> &mut Self {
        self.inputs.insert(name, value.to_owned());
        self
    }

    /// Runs the job, and asserts its result, its outputs, and that the summary contains each of `phrases`.
    #[track_caller]
    pub(crate) fn assert_run(
        &self,
        action: &str,
        exit_code: u8,
        phrases: &[&str],
    ) -> WorkflowResult {
        let sandbox = &self.runner.sandbox;
        sandbox
            .write_file("outputs.json", "{}")
            .write_file("repo/.github/workflows/gate.yml", self.build_workflow());
        let result =
            self.runner
                .run_workflow("gate.yml", None, self.event_name, self.payload.clone());
        result.assert_result(exit_code == 0, phrases);
        let outputs = self.read_outputs();
        assert_eq!(
            (&*outputs["action"], &outputs["exit-code"]),
            (action, &exit_code.to_string()),
            "{}",
            result.log
        );
        result
    }

    pub(crate) fn read_outputs(&self) -> HashMap<String, String> {
        serde_json::from_str(&self.runner.sandbox.read_file("outputs.json")).unwrap()
    }

    fn build_workflow(&self) -> String {
        let (event_name, inputs, earlier_steps) =
            (self.event_name, json!(self.inputs), self.earlier_steps);
        let directory = self.runner.sandbox.get_root().display();
        format!(
            r#"
on: {event_name}
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
{earlier_steps}
      - id: gate
        if: always()
        uses: oloproof/gate@main
        with: {inputs}
      - if: always()
        env:
          OUTPUTS: ${{{{ toJSON(steps.gate.outputs) }}}}
          REPORT: ${{{{ steps.gate.outputs.report-json }}}}
        run: |
          echo "$OUTPUTS" >"{directory}/outputs.json"
          test -z "$REPORT" || cp "$REPORT" "{directory}/report.json"
"#
        )
    }
}
