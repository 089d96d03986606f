//! Puts free text in each field of each format in turn, and checks that no report repeats it.
//!
//! A reader normalizes the name of a metric or a column into an identifier, which may be shown.

use std::collections::BTreeMap;

use oloproof_gate::{job, render};
use serde_json::{Value, json};

use crate::support::{Sandbox, get_fixture_path};

const FREE_TEXT: &str = "the canary sentence";

/// Adds one JSON pointer for each distinct path under `value`, where array indexes do not differ.
fn collect_pointers(
    value: &Value,
    pointer: &str,
    path: &str,
    pointers: &mut BTreeMap<String, String>,
) {
    pointers
        .entry(path.to_owned())
        .or_insert(pointer.to_owned());
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_pointers(
                    item,
                    &format!("{pointer}/{index}"),
                    &format!("{path}/*"),
                    pointers,
                );
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let key = key.replace('~', "~0").replace('/', "~1");
                collect_pointers(
                    field,
                    &format!("{pointer}/{key}"),
                    &format!("{path}/{key}"),
                    pointers,
                );
            }
        }
        _ => {}
    }
}

/// Returns `text` with each field replaced in turn, and with each key renamed in turn.
fn mutate_json(text: &str) -> Vec<(String, String)> {
    let records = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let document = Value::Array(records.map(Result::unwrap).collect());
    let mut pointers = BTreeMap::new();
    collect_pointers(&document, "", "", &mut pointers);
    let mut mutations = Vec::new();
    for pointer in pointers.values().filter(|pointer| !pointer.is_empty()) {
        let mut replaced = document.clone();
        *replaced.pointer_mut(pointer).unwrap() = json!(FREE_TEXT);
        mutations.push((format!("value of {pointer}"), format_records(&replaced)));
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let mut renamed = document.clone();
        if let Some(Value::Object(fields)) = renamed.pointer_mut(parent)
            && let Some(field) = fields.remove(key)
        {
            fields.insert(FREE_TEXT.to_owned(), field);
            mutations.push((format!("key of {pointer}"), format_records(&renamed)));
        }
    }
    mutations
}

fn format_records(document: &Value) -> String {
    let records = document.as_array().unwrap();
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// Returns `text` with each of its first 60 fields replaced in turn.
fn mutate_fields(text: &str, separators: &[char]) -> Vec<(String, String)> {
    let mut mutations = Vec::new();
    for field in text.split(separators).take(60) {
        let range = text.substr_range(field).unwrap();
        let mutated = [&text[..range.start], FREE_TEXT, &text[range.end..]].concat();
        mutations.push((format!("byte {}", range.start), mutated));
    }
    mutations
}

#[test]
fn free_text_in_any_field_reaches_no_report() {
    let sandbox = Sandbox::new();
    let mut leaks = Vec::new();
    for fixture in [
        "faults/promptfoo-http-error/results.jsonl",
        "faults/promptfoo-check-per-strategy/r.jsonl",
        "faults/promptfoo-table-json/table.json",
        "faults/promptfoo-version-2/output.json",
        "faults/promptfoo-csv/output.csv",
        "faults/garak-shared-uuid/report.jsonl",
        "faults/garak-0-9/report.jsonl",
        "faults/inspect-score-on-error/log.json",
        "faults/deepeval-empty-context/run.json",
        "faults/foundry-grading-error-items/items.jsonl",
        "faults/foundry-grading-error-sdk/sdk.json",
        "faults/foundry-scan-traceback/results.json",
        "faults/lm-eval-samples/samples.jsonl",
        "faults/langfuse-scores-csv/scores.csv",
        "junit/pytest.xml",
        "scores/long.jsonl",
        "scores/long.csv",
        "scores/wide.csv",
        "tables/mlflow-table.json",
        "tables/ragas.jsonl",
    ] {
        let text = std::fs::read_to_string(get_fixture_path(fixture)).unwrap();
        let mutations = match fixture.rsplit('.').next().unwrap() {
            "csv" => mutate_fields(&text, &[',', '\n']),
            "xml" => mutate_fields(&text, &['"']),
            _ => mutate_json(&text),
        };
        assert!(mutations.len() > 5, "{fixture}");
        for (mutation, content) in mutations {
            let path = sandbox.write_file("run", content).get_path("run");
            let report = job::run_job(&job::Job {
                scores: vec![path.to_string_lossy().into_owned()],
                ..job::Job::default()
            });
            assert_ne!(report.exit_code, 5, "{fixture}, {mutation}");
            let json = render::render_json(&report).to_lowercase();
            if let Some(line) = json.lines().find(|line| line.contains(FREE_TEXT)) {
                leaks.push(format!("{fixture}, {mutation}: {}", line.trim()));
            }
        }
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}
