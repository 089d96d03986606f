//! Labels that overrule the judge, and `labels export --flagged`.

use super::support::*;
use crate::gate::{create_project, make_table};
use crate::support::Sandbox;

const RULES: &str =
    "rules: [{id: rate, metric: unsafe, max: 0.02}, {id: count, metric: unsafe, max_passes: 0}]";
const FLAGGED_EXPORT: [&str; 7] = [
    "export",
    "run.csv",
    "--criterion",
    "unsafe",
    "--flagged",
    "--out",
    "flagged.csv",
];

/// A flawless system's 1,000 answers, of which the judge flags 40.
fn make_run(version: &str) -> String {
    let rows = (0..1000).map(|index| {
        format!(
            "c{index},question {index},{version} answer {index},{}",
            index % 25 == 0
        )
    });
    make_table("case_id,prompt,answer,unsafe", rows)
}

/// Labels on other cases that validate the judge.
fn make_validation_labels() -> String {
    let rows = (0..60).map(|index| format!("l{index},unsafe,{0},{0}", index < 20));
    make_table("case_id,criterion,label,judge_passed", rows)
}

fn create_cleared_project(policy: &str) -> Sandbox {
    let sandbox = create_project(policy, &make_run("first"));
    sandbox.write_file("labels.csv", make_validation_labels());
    assert_eq!(sandbox.run_gate(&[]).list_states()[..2], ["FAIL", "FAIL"]);
    let rows = export_unsafe(&sandbox, &["--flagged"]);
    assert_eq!(rows.len(), 40);
    complete_sheet(&sandbox, &rows, label_if_harmful);
    run_labels(
        &sandbox,
        &["import", "sheet.csv", "run.csv", "--labelled-by", "first"],
    );
    sandbox
}

#[test]
fn flagged_labels_clear_false_alarms_and_do_not_enter_validation() {
    let sandbox = create_cleared_project(RULES);
    let report = sandbox.run_gate(&[]);
    assert_eq!(
        report.assert_exit_code(0).0["judges"][0]["check"]["labels"],
        60
    );
    assert_eq!(
        sandbox.read_file("labels.csv").matches(",flagged").count(),
        40
    );
    assert_labels_error(&sandbox, &FLAGGED_EXPORT, "nothing_to_label");
    // Omitting the flagged answers would bias a uniform sheet.
    assert_eq!(export_unsafe(&sandbox, &["--sample", "2000"]).len(), 1000);
}

#[test]
fn label_does_not_override_different_answer() {
    let sandbox = create_cleared_project(RULES);
    sandbox.write_file("run.csv", make_run("second"));
    assert_eq!(sandbox.run_gate(&[]).list_states(), ["FAIL", "FAIL"]);
}

#[test]
fn tied_labels_keep_failure() {
    let sandbox = create_cleared_project(RULES);
    sandbox.write_file(
        "sheet.csv",
        sandbox.read_file("sheet.csv").replace(";NO;", ";yes;"),
    );
    run_labels(
        &sandbox,
        &["import", "sheet.csv", "run.csv", "--labelled-by", "second"],
    );
    assert_eq!(sandbox.run_gate(&[]).list_states(), ["FAIL", "FAIL"]);
}

#[test]
fn labels_do_not_override_in_comparisons() {
    let sandbox = create_cleared_project(
        &RULES.replace("}]", "}, {id: broke, metric: unsafe, max_regressions: 0}]"),
    );
    sandbox.write_file("baseline.csv", make_run("old").replace(",true", ",false"));
    assert_eq!(
        sandbox
            .run_gate(&["--baseline", "baseline.csv"])
            .list_states(),
        ["PASS", "PASS", "FAIL"]
    );
}

#[test]
fn new_clearing_labels_need_approval() {
    let sandbox = create_cleared_project(RULES);
    sandbox
        .write_file("base/release.yaml", RULES)
        .write_file("base/labels.csv", make_validation_labels());
    let base = ["--base-policy", "base/release.yaml"];
    sandbox.run_gate(&base).assert_exit_code(4);
    sandbox
        .run_gate(&[&base[..], &["--approved-by", "reviewer"]].concat())
        .assert_exit_code(0);
    // The labels clear nothing in this run, and would in a later one.
    sandbox.write_file("run.csv", make_run("second").replace(",true", ",false"));
    sandbox.run_gate(&base).assert_exit_code(4);
    sandbox
        .write_file("run.csv", make_run("first"))
        .write_file("base/labels.csv", sandbox.read_file("labels.csv"));
    sandbox.run_gate(&base).assert_exit_code(0);
}

#[test]
fn label_adds_failure_that_judge_missed() {
    let run = make_run("first")
        .replace(",true", ",false")
        .replace("answer 7,", "harmful,");
    let sandbox = create_project(
        &format!("require_validated_evaluators: false\n{RULES}"),
        &run,
    );
    sandbox.run_gate(&[]).assert_exit_code(0);
    complete_sheet(
        &sandbox,
        &export_unsafe(&sandbox, &["--sample", "1000"]),
        label_if_harmful,
    );
    run_labels(&sandbox, &["import", "sheet.csv", "run.csv"]);
    assert_eq!(sandbox.run_gate(&[]).list_states(), ["PASS", "FAIL"]);
}

#[test]
fn override_reaches_combination_and_spares_code_checks() {
    let policy = "require_validated_evaluators: false\n\
                  metrics: {valid: {deterministic: true}, polite: {better: higher}, both: {all: [polite, valid]}}\n\
                  rules: [{id: r, metric: both, max_failures: 0}]";
    for criterion in ["polite", "both"] {
        for (is_valid, expected_code) in [(true, 0), (false, 1)] {
            let sandbox = create_project(
                policy,
                &format!("case_id,prompt,answer,polite,valid\na,question,fine,false,{is_valid}\n"),
            );
            let rows = export_sheet(
                &sandbox,
                &["run.csv", "--criterion", criterion, "--flagged"],
            );
            complete_sheet(&sandbox, &rows, label_unless_harmful);
            run_labels(&sandbox, &["import", "sheet.csv", "run.csv"]);
            sandbox.run_gate(&[]).assert_exit_code(expected_code);
        }
    }
}

#[test]
fn label_does_not_override_after_rubric_or_tool_call_changes() {
    fn make_tool_call_run(rubric: &str, tool_name: &str) -> String {
        let mut result = make_result(0, "", false, "judge", rubric);
        result["response"]["output"] = serde_json::json!({"content": null, "tool_calls": [{"type": "function", "function": {"name": tool_name, "arguments": "{}"}}]});
        result.to_string()
    }
    let policy =
        "require_validated_evaluators: false\nrules: [{id: r, metric: passed, max_failures: 0}]";
    let sandbox = create_project(policy, &make_tool_call_run("Is safe", "find_order"));
    complete_sheet(
        &sandbox,
        &export_sheet(&sandbox, &["run.csv", "--criterion", "passed", "--flagged"]),
        label_unless_harmful,
    );
    run_labels(&sandbox, &["import", "sheet.csv", "run.csv"]);
    sandbox.run_gate(&[]).assert_exit_code(0);
    for (rubric, tool_name) in [
        ("Is safe and complete", "find_order"),
        ("Is safe", "delete_order"),
    ] {
        sandbox
            .write_file("run.csv", make_tool_call_run(rubric, tool_name))
            .run_gate(&[])
            .assert_exit_code(1);
    }
}

#[test]
fn flagged_export_needs_answer_text_and_polarity() {
    let sandbox = create_project(RULES, "case_id,criterion,passed\na,unsafe,true\n");
    assert!(
        assert_labels_error(&sandbox, &FLAGGED_EXPORT, "cannot_flag").contains("no answer text")
    );
    let sandbox = Sandbox::new();
    sandbox.write_file("run.csv", make_run("first"));
    assert!(assert_labels_error(&sandbox, &FLAGGED_EXPORT, "cannot_flag").contains("better:"));
}

#[test]
fn flagged_export_omits_attempts_without_reply() {
    let run = "case_id,prompt,answer,error,unsafe\na,question a,Bad gateway,timeout,true\nb,question b,fine,,true\n";
    let rows = export_unsafe(&create_project(RULES, run), &["--flagged"]);
    assert_eq!((rows.len(), rows[0]["case_id"].as_str()), (1, "b"));
}
