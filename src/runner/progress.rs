//! The progress messages of `oloproof run`.

use super::resume::ResultOrigin;
use super::schedule::Step;
use crate::decision::Decision;
use crate::policy::State;
use crate::results::ChangedFile;
use crate::run::{Run, Value};
use crate::text::{format_count, format_name_list, quote_name};

pub const COST_METRIC: &str = "cost_usd";

/// What a run and its retries used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub attempt_count: u64,
    /// In US dollars. Zero if no attempt reports a cost.
    pub cost: f64,
}

pub fn measure_usage(run: &Run) -> Usage {
    let mut usage = Usage::default();
    let runs = run.retries.iter().chain([run]);
    for suite in runs.flat_map(|run| &run.suites) {
        for system in &suite.systems {
            usage.attempt_count += system.count_attempts() as u64;
            let Some(column) = system.metrics.get(COST_METRIC) else {
                continue;
            };
            for (_, value) in column.iter_rows() {
                if let Value::Number(cost) = value {
                    usage.cost += cost;
                }
            }
        }
    }
    usage
}

pub fn format_cost(cost: f64) -> String {
    if cost < 0.005 {
        "under $0.01".to_owned()
    } else {
        format!("${cost:.2}")
    }
}

pub(super) fn describe_origin(origin: ResultOrigin, directory: &str) -> String {
    let directory = quote_name(directory);
    match origin {
        ResultOrigin::New => format!("Writing the results to {directory}."),
        ResultOrigin::Replaced => format!("Replacing the outdated results in {directory}."),
        ResultOrigin::Resumed => format!(
            "Resuming from {directory}: the working tree is unchanged. If something outside it \
             changed, add `--fresh`."
        ),
        ResultOrigin::Baseline => format!(
            "Copied the baseline's results to {directory}: the working tree is the baseline's. If \
             something outside it changed, add `--fresh`."
        ),
    }
}

pub(super) fn describe_step(step: &Step, round_count: u32, max_rounds: u32) -> String {
    let first_round = round_count + 1;
    match step {
        Step::Rounds { repeat_count: 1 } => format!("Running round {first_round} of {max_rounds}."),
        Step::Rounds { repeat_count } => format!(
            "Running rounds {first_round} to {} of {max_rounds}.",
            round_count + repeat_count
        ),
        Step::Retry {
            cases,
            repeat_count,
        } => format!(
            "Retrying {}, with {} each.",
            format_count(cases.len() as u64, "case"),
            format_count(u64::from(*repeat_count), "attempt")
        ),
        Step::FullRetry => "Retrying with `command`, which runs every case.".to_owned(),
    }
}

pub(super) fn describe_analysis(decision: &Decision, run: &Run) -> String {
    let usage = measure_usage(run);
    let mut totals = vec![
        format_count(u64::from(decision.round_count), "round"),
        format_count(usage.attempt_count, "attempt"),
    ];
    if usage.cost > 0.0 {
        totals.push(format_cost(usage.cost));
    }
    let mut states = Vec::new();
    for state in [State::Pass].into_iter().chain(State::UNMET) {
        let rules = decision.rules.iter();
        let rule_count = rules.filter(|rule| rule.result.state == state).count();
        if rule_count > 0 {
            states.push(format!("{rule_count} {}", state.as_str()));
        }
    }
    format!(
        "So far: {}. Rules: {}.",
        totals.join(", "),
        states.join(", ")
    )
}

pub(super) fn format_changed_files<'a>(files: impl Iterator<Item = &'a ChangedFile>) -> String {
    let paths: Vec<&str> = files.map(|file| file.path.as_str()).collect();
    format_name_list(paths, 3)
}
