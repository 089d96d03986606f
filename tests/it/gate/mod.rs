//! End-to-end tests of the gate.

mod approvals;
mod bad_policies;
mod baselines;
mod defaults;
mod drops;
mod judges;
mod maintenance;
mod means;
mod omitted_attempts;
mod rates;
mod relaxations;
mod retries;
mod rounds;
mod slices;

use std::fmt::Write;

use serde_json::Value;

use crate::support::{CommandOutput, Sandbox};

/// A score file of one verdict that code computed: true cases, then false cases, then missing ones.
pub(crate) fn make_verdicts(
    criterion: &str,
    true_count: usize,
    false_count: usize,
    missing_count: usize,
) -> String {
    make_rows(
        criterion,
        &[
            ("true", true_count),
            ("false", false_count),
            ("", missing_count),
        ],
    )
}

/// A score file with a run-length encoded list of verdicts. Cases are numbered from `c0`.
pub(crate) fn make_rows(criterion: &str, runs: &[(&str, usize)]) -> String {
    let all = runs
        .iter()
        .flat_map(|&(verdict, count)| std::iter::repeat_n(verdict, count));
    make_table(
        "case_id,criterion,passed,deterministic",
        all.enumerate()
            .map(|(index, verdict)| format!("c{index},{criterion},{verdict},true")),
    )
}

pub(crate) fn make_table(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    rows.into_iter()
        .fold(format!("{header}\n"), |mut text, row| {
            writeln!(text, "{row}").unwrap();
            text
        })
}

/// A directory with `release.yaml` and `run.csv`.
pub(crate) fn create_project(policy: &str, scores: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("release.yaml", policy)
        .write_file("run.csv", scores);
    sandbox
}

/// A JSON report, whose exit code is known to be the process's.
#[derive(Debug)]
pub(crate) struct GateReport(pub(crate) Value);

impl Sandbox {
    /// `oloproof gate run.csv ARGS`.
    pub(crate) fn run_gate(&self, args: &[&str]) -> GateReport {
        GateReport::from_output(
            &self.run_command(&[&["gate", "run.csv", "--format", "json"], args].concat()),
        )
    }
}

pub(crate) fn decide_policy(policy: &str, scores: &str) -> GateReport {
    create_project(policy, scores).run_gate(&[])
}

pub(crate) fn compare_runs(policy: &str, baseline: &str, candidate: &str) -> GateReport {
    create_project(policy, candidate)
        .write_file("before.csv", baseline)
        .run_gate(&["--baseline", "before.csv"])
}

impl GateReport {
    pub(crate) fn from_output(output: &CommandOutput) -> Self {
        let report = output.parse_json();
        assert_eq!(report["exit_code"], output.exit_code, "{output:?}");
        Self(report)
    }

    pub(crate) fn get_rule(&self) -> &Value {
        &self.0["rules"][0]
    }

    pub(crate) fn list_states(&self) -> Vec<&str> {
        self.0["rules"]
            .as_array()
            .unwrap()
            .iter()
            .map(|rule| rule["state"].as_str().unwrap())
            .collect()
    }

    #[track_caller]
    pub(crate) fn assert_exit_code(&self, code: i32) -> &Self {
        assert_eq!(self.0["exit_code"], code, "{:#}", self.0);
        self
    }

    /// Checks the exit code, and that the first rule has just this reason.
    #[track_caller]
    pub(crate) fn assert_reason(&self, code: i32, reason: &str) -> &Self {
        assert_eq!(
            self.assert_exit_code(code).get_rule()["reasons"],
            serde_json::json!([reason]),
            "{:#}",
            self.get_rule()
        );
        self
    }

    #[track_caller]
    pub(crate) fn assert_next_step(&self, expected_text: &str) -> &Self {
        assert!(
            self.0["next_steps"].to_string().contains(expected_text),
            "{:#}",
            self.0["next_steps"]
        );
        self
    }

    /// Checks that nothing was decided because of one error, whose message or help has `expected_text`.
    #[track_caller]
    pub(crate) fn assert_error(&self, code: &str, expected_text: &str) -> &Self {
        let errors = self.assert_exit_code(2).0["errors"].as_array().unwrap();
        assert!(
            errors.len() == 1
                && errors[0]["code"] == code
                && errors[0].to_string().contains(expected_text),
            "{errors:#?}"
        );
        assert_eq!(self.0["action"], "BLOCK");
        self
    }
}

/// The ids in one of a rule's lists of cases.
pub(crate) fn list_case_ids<'a>(rule: &'a Value, list: &str) -> Vec<&'a str> {
    rule["listed"][list]["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["id"].as_str().unwrap())
        .collect()
}
