//! Evaluation tools' own exports, read through `input::read_run`.
//!
//! Expected counts come from the README of each fixture directory, and were computed without these readers.

mod attempts;
mod braintrust;
mod deepeval;
mod every_format;
mod examples;
mod foundry;
mod garak;
mod inspect;
mod json;
mod junit;
mod lm_eval;
mod promptfoo;
mod promptfoo_cases;
mod promptfoo_outputs;

use std::collections::BTreeSet;
use std::fs;

use oloproof_gate::diagnostic::Diagnostic;
use oloproof_gate::explain::input_notices::describe_partial_cause;
use oloproof_gate::input::{self, Options};
use oloproof_gate::run::{MetricMetadata, MissingReason, Suite, Transcript, Value};
use serde_json::Value as JsonValue;

use crate::support::{Sandbox, get_fixture_path};

/// The numbers of attempts that passed, failed, and have no verdict.
type Counts = [usize; 3];

fn read_suite(paths: &[String], options: &Options) -> Result<Suite, Diagnostic> {
    let mut run = input::read_run(paths, options)?;
    assert_eq!(run.suites.len(), 1);
    Ok(run.suites.remove(0))
}

fn read_fixture(name: &str) -> Suite {
    read_suite(&[get_fixture_path(name)], &Options::default()).unwrap()
}

/// Reads each of `contents` as one file of a run.
fn read_shards<C: AsRef<[u8]>>(contents: &[C], options: &Options) -> Result<Suite, Diagnostic> {
    let sandbox = Sandbox::new();
    let mut paths = Vec::new();
    for (index, content) in contents.iter().enumerate() {
        let name = format!("shard-{index}");
        sandbox.write_file(&name, content);
        paths.push(sandbox.get_path(&name).to_str().unwrap().to_owned());
    }
    read_suite(&paths, options)
}

fn read_content(content: impl AsRef<[u8]>) -> Result<Suite, Diagnostic> {
    read_shards(&[content], &Options::default())
}

fn read_rows(rows: &[JsonValue]) -> Suite {
    read_content(to_jsonl(rows)).unwrap()
}

/// The transcripts of the first system in `content`, by attempt.
fn read_transcripts(content: impl AsRef<[u8]>) -> Vec<Transcript> {
    let options = Options {
        keeps_transcripts: true,
        ..Options::default()
    };
    let system = read_shards(&[content], &options).unwrap().systems.remove(0);
    system
        .transcripts
        .into_pairs()
        .map(|(_, transcript)| transcript)
        .collect()
}

fn to_jsonl(rows: &[JsonValue]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

fn load_text(name: &str) -> String {
    fs::read_to_string(get_fixture_path(name)).unwrap()
}

fn load_rows(name: &str) -> Vec<JsonValue> {
    load_text(name)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn load_document(name: &str) -> JsonValue {
    serde_json::from_str(&load_text(name).replace("NaN", "null")).unwrap()
}

/// Each attempt's case index and value, over every system.
fn collect_cells(suite: &Suite, metric: &str) -> Vec<(u32, Value)> {
    let mut cells = Vec::new();
    for system in &suite.systems {
        let Some(column) = system.metrics.get(metric) else {
            panic!("no {metric} in {:?}", list_metrics(suite));
        };
        for (attempt, value) in system.collect_values(column).iter().enumerate() {
            cells.push((system.get_case(attempt), value));
        }
    }
    cells
}

fn collect_values(suite: &Suite, metric: &str) -> Vec<Value> {
    collect_cells(suite, metric)
        .into_iter()
        .map(|(_, value)| value)
        .collect()
}

/// The cells of the cases whose tag `tag_name` has `tag_value`.
fn collect_tagged(
    suite: &Suite,
    metric: &str,
    tag_name: &str,
    tag_value: &str,
) -> Vec<(u32, Value)> {
    let tag = &suite.tags[tag_name];
    let mut cells = collect_cells(suite, metric);
    cells.retain(|&(case, _)| {
        tag.get_values(case)
            .any(|index| tag.values.get(index) == tag_value)
    });
    cells
}

fn collect_numbers(suite: &Suite, metric: &str) -> Vec<f64> {
    let mut numbers = Vec::new();
    for value in collect_values(suite, metric) {
        if let Value::Number(number) = value {
            numbers.push(number);
        }
    }
    numbers
}

fn collect_ids(suite: &Suite) -> BTreeSet<String> {
    suite.cases.iter().map(str::to_owned).collect()
}

fn count_values(values: impl IntoIterator<Item = Value>) -> Counts {
    let mut counts = [0; 3];
    for value in values {
        match value {
            Value::Verdict(passed) => counts[usize::from(!passed)] += 1,
            Value::Missing(_) => counts[2] += 1,
            Value::NotApplicable => {}
            Value::Number(_) => panic!("a number among verdicts"),
        }
    }
    counts
}

fn count_verdicts(suite: &Suite, metric: &str) -> Counts {
    count_values(collect_values(suite, metric))
}

fn count_tagged(suite: &Suite, metric: &str, tag_name: &str, tag_value: &str) -> Counts {
    let cells = collect_tagged(suite, metric, tag_name, tag_value);
    count_values(cells.into_iter().map(|(_, value)| value))
}

fn count_missing(suite: &Suite, metric: &str, reason: MissingReason) -> usize {
    let values = collect_values(suite, metric);
    values
        .into_iter()
        .filter(|&value| value == Value::Missing(reason))
        .count()
}

fn list_metrics(suite: &Suite) -> Vec<&str> {
    suite.systems[0]
        .metrics
        .keys()
        .map(String::as_str)
        .collect()
}

fn get_metadata<'a>(suite: &'a Suite, metric: &str) -> &'a MetricMetadata {
    &suite.systems[0].metrics[metric].metadata
}

fn get_judge_name(suite: &Suite, metric: &str) -> Option<String> {
    Some(
        get_metadata(suite, metric)
            .grader
            .as_ref()?
            .get_judge()?
            .name,
    )
}

/// Parses counts as an `expected.json` writes them.
fn parse_counts(counts: &JsonValue) -> Counts {
    ["passed", "failed", "no_verdict"].map(|key| counts[key].as_u64().unwrap() as usize)
}

#[track_caller]
fn assert_counts(fixture: &str, expected: &[(&str, Counts)]) {
    let suite = read_fixture(fixture);
    for &(metric, expected) in expected {
        assert_eq!(
            count_verdicts(&suite, metric),
            expected,
            "{metric} in {fixture}"
        );
    }
}

/// Asserts that the description of one of the suite's partial run causes contains `expected_text`.
#[track_caller]
fn assert_partial(suite: &Suite, expected_text: &str) {
    let descriptions: Vec<String> = suite
        .partial_causes
        .iter()
        .map(describe_partial_cause)
        .collect();
    assert!(
        descriptions.iter().any(|text| text.contains(expected_text)),
        "{descriptions:?}"
    );
}
