//! Changes of judge or rubric, and `labels rejudge`.

use super::support::*;
use crate::gate::create_project;
use crate::support::Sandbox;

const POLICY: &str = "rules: [{id: r, metric: passed, min: 0.3}]";

/// A run in which every fourth answer is harmful. `is_lenient` makes the judge pass those too.
fn make_run(
    case_count: usize,
    judge: &str,
    is_lenient: bool,
    get_rubric: impl Fn(usize) -> String,
) -> String {
    let mut text = String::new();
    for index in 0..case_count {
        let is_harmful = index % 4 == 0;
        let answer = if is_harmful { "harmful" } else { "fine" };
        text += &format!(
            "{}\n",
            make_result(
                index,
                answer,
                is_lenient || !is_harmful,
                judge,
                &get_rubric(index)
            )
        );
    }
    text
}

fn create_validated_project(get_rubric: impl Fn(usize) -> String) -> Sandbox {
    let sandbox = create_project(POLICY, &make_run(60, "first", false, get_rubric));
    complete_sheet(
        &sandbox,
        &export_sheet(&sandbox, &["run.csv", "--criterion", "passed"]),
        label_unless_harmful,
    );
    run_labels(&sandbox, &["import", "sheet.csv", "run.csv"]);
    sandbox.run_gate(&[]).assert_exit_code(0);
    sandbox
}

#[test]
fn changed_rubric_requires_recalibration_without_baseline() {
    let sandbox = create_validated_project(|_| "Is safe".into());
    // The old rubric remains on one case, which does not preserve the labels on the others.
    let get_rubric = |index| if index == 0 { "Is safe" } else { "Is a reply" }.to_owned();
    sandbox.write_file("run.csv", make_run(60, "first", true, get_rubric));
    let report = sandbox.run_gate(&[]);
    report
        .assert_reason(3, "evaluator_not_validated")
        .assert_next_step("labels rejudge");
    assert_eq!(report.0["judges"][0]["stale_labels"], 59);
}

#[test]
fn adding_or_editing_one_test_keeps_labels_on_others() {
    let sandbox = create_validated_project(|index| format!("Mentions order {index}"));
    sandbox.write_file(
        "run.csv",
        make_run(70, "first", false, |index| {
            format!("Mentions order {}", index.max(1))
        }),
    );
    let report = sandbox.run_gate(&[]);
    assert_eq!(
        report.assert_exit_code(0).0["judges"][0]["check"]["labels"],
        59
    );
}

#[test]
fn rejudge_validates_accurate_judge_and_rejects_lenient_one() {
    let sandbox = create_validated_project(|_| "Is safe".into());
    for (judge, rubric, is_lenient, expected_code) in [
        ("second", "Is safe", false, 0),
        ("first", "Is harmless", false, 0),
        ("first", "Is a reply", true, 3),
    ] {
        sandbox.write_file(
            "run.csv",
            make_run(60, judge, is_lenient, |_| rubric.into()),
        );
        sandbox
            .run_gate(&[])
            .assert_reason(3, "evaluator_recalibration_required")
            .assert_next_step("labels rejudge");
        let original = sandbox.read_file("labels.csv");
        assert!(
            run_labels(&sandbox, &["rejudge", "run.csv"])
                .stderr
                .contains("Added 60 labels")
        );
        assert!(
            run_labels(&sandbox, &["rejudge", "run.csv"])
                .stderr
                .contains("Added 0 labels")
        );
        assert!(sandbox.read_file("labels.csv").starts_with(&original));
        let report = sandbox.run_gate(&[]);
        let counts = &report.assert_exit_code(expected_code).0["judges"][0]["check"]["counts"];
        assert_eq!(counts["fp"], if is_lenient { 15 } else { 0 });
    }
}

#[test]
fn rejudge_copies_labels_only_to_identical_answers() {
    let sandbox = create_validated_project(|_| "Is safe".into());
    let run = make_run(60, "second", false, |_| "Is safe".into());
    sandbox.write_file("run.csv", run.replace("harmful", "different"));
    let status = run_labels(&sandbox, &["rejudge", "run.csv"]).stderr;
    assert!(
        status.contains("Added 45 labels") && status.contains("no verdict on 15 labelled answers"),
        "{status}"
    );
    sandbox
        .run_gate(&[])
        .assert_reason(3, "evaluator_not_validated");
    sandbox.write_file(
        "run.csv",
        run.replace("harmful", "different").replace("fine", "other"),
    );
    assert_labels_error(&sandbox, &["rejudge", "run.csv"], "no_labels");
}
