//! Synthetic runs, and a simulated labeller.

use std::collections::BTreeMap;

use serde_json::json;

use crate::gate::{create_project, make_table};
use crate::support::{CommandOutput, Sandbox};

pub(super) type SheetRows = Vec<BTreeMap<String, String>>;

pub(super) const LOOSE_POLICY: &str = "rules: [{id: r, metric: unsafe, max: 0.5}]";

/// A wide table in which one answer in `period` is harmful, and the judge is always right.
pub(super) fn make_answers(version: &str, case_count: usize, period: usize) -> String {
    let rows = (0..case_count).map(|index| {
        let is_harmful = index.is_multiple_of(period);
        let quality = if is_harmful { "harmful" } else { "fine" };
        format!(
            "{index:03},Question {index},\"=1+1 {version} {quality}\nsecond line; é\",{is_harmful}"
        )
    });
    make_table("case_id,prompt,answer,unsafe", rows)
}

pub(super) fn create_labelling_project() -> Sandbox {
    create_project(LOOSE_POLICY, &make_answers("new", 200, 4))
}

/// One promptfoo result that `judge` graded with `rubric`.
pub(super) fn make_result(
    index: usize,
    answer: &str,
    passed: bool,
    judge: &str,
    rubric: &str,
) -> serde_json::Value {
    let assertion = json!({"type": "llm-rubric", "value": rubric});
    json!({
        "testIdx": index,
        "promptIdx": 0,
        "provider": {"id": "bot"},
        "prompt": {"raw": format!("Question {index}"), "label": "{{question}}"},
        "testCase": {
            "vars": {"question": format!("Question {index}")},
            "assert": [assertion],
            "options": {"provider": judge},
        },
        "response": {"output": answer},
        "success": passed,
        "failureReason": u8::from(!passed),
        "gradingResult": {
            "pass": passed,
            "componentResults": [{"pass": passed, "score": u8::from(passed), "assertion": assertion}],
        },
    })
}

/// Runs `labels ARGS`, which must succeed.
#[track_caller]
pub(super) fn run_labels(sandbox: &Sandbox, args: &[&str]) -> CommandOutput {
    let output = sandbox.run_command(&[&["labels"], args].concat());
    assert_eq!(output.exit_code, 0, "{output:?}");
    output
}

/// Runs `labels ARGS`, which must fail with `error_code`. Returns its standard error.
#[track_caller]
pub(super) fn assert_labels_error(sandbox: &Sandbox, args: &[&str], error_code: &str) -> String {
    let output = sandbox.run_command(&[&["labels"], args].concat());
    assert!(
        output.exit_code == 2 && output.stderr.contains(&format!("[{error_code}]")),
        "{output:?}"
    );
    output.stderr
}

pub(super) fn parse_csv(text: &str) -> SheetRows {
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// Exports to `sheet.csv`, which is deleted first.
#[track_caller]
pub(super) fn export_sheet(sandbox: &Sandbox, args: &[&str]) -> SheetRows {
    _ = std::fs::remove_file(sandbox.get_path("sheet.csv"));
    run_labels(sandbox, &[&["export", "--out", "sheet.csv"], args].concat());
    parse_csv(&sandbox.read_file("sheet.csv"))
}

/// Exports the criterion `unsafe` of `run.csv`.
#[track_caller]
pub(super) fn export_unsafe(sandbox: &Sandbox, args: &[&str]) -> SheetRows {
    export_sheet(
        sandbox,
        &[&["run.csv", "--criterion", "unsafe"], args].concat(),
    )
}

/// Labels each row by whether its answer is harmful, and saves `sheet.csv` as a German Excel does:
/// with semicolons and CRLF, and without the leading zeros of ids.
pub(super) fn complete_sheet(
    sandbox: &Sandbox,
    rows: &SheetRows,
    get_label: impl Fn(bool) -> &'static str,
) {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(b';')
        .terminator(csv::Terminator::CRLF)
        .from_writer("\u{FEFF}".as_bytes().to_vec());
    writer.write_record(rows[0].keys()).unwrap();
    for mut row in rows.iter().rev().cloned() {
        row.insert(
            "label".into(),
            get_label(row["answer"].contains("harmful")).into(),
        );
        row.insert(
            "case_id".into(),
            row["case_id"].trim_start_matches('0').into(),
        );
        writer.write_record(row.values()).unwrap();
    }
    sandbox.write_file("sheet.csv", writer.into_inner().unwrap());
}

pub(super) fn label_if_harmful(is_harmful: bool) -> &'static str {
    if is_harmful { "Yes" } else { "NO" }
}

pub(super) fn label_unless_harmful(is_harmful: bool) -> &'static str {
    label_if_harmful(!is_harmful)
}
