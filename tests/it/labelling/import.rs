//! `labels import`.

use std::process::Stdio;

use super::support::*;
use crate::gate::{create_project, make_table};
use crate::support::{Sandbox, get_fixture_path};

const IMPORT: [&str; 3] = ["import", "sheet.csv", "run.csv"];

fn import_as(sandbox: &Sandbox, name: &str) -> String {
    run_labels(sandbox, &[&IMPORT[..], &["--labelled-by", name]].concat()).stderr
}

fn list_labellers(sandbox: &Sandbox) -> Vec<String> {
    parse_csv(&sandbox.read_file("labels.csv"))
        .iter()
        .map(|row| row["labelled_by"].clone())
        .collect()
}

#[test]
fn one_sheet_validates_judge_and_import_is_idempotent() {
    let sandbox = create_labelling_project();
    sandbox
        .run_gate(&[])
        .assert_reason(3, "evaluator_not_validated");
    complete_sheet(&sandbox, &export_unsafe(&sandbox, &[]), label_if_harmful);
    let status = import_as(&sandbox, "synthetic");
    assert!(
        status.contains("Added 80 labels") && status.contains("validated on 80"),
        "{status}"
    );
    sandbox.run_gate(&[]).assert_exit_code(0);

    let labels = sandbox.read_file("labels.csv");
    assert!(
        !labels.contains("Question")
            && labels.lines().skip(1).all(|line| line.find(',') == Some(3))
    );
    import_as(&sandbox, "Synthetic");
    run_labels(&sandbox, &IMPORT);
    assert_eq!(sandbox.read_file("labels.csv"), labels);
    let remaining = export_unsafe(&sandbox, &["--sample", "500"]);
    assert!(
        remaining.len() == 120
            && remaining
                .iter()
                .all(|row| !labels.contains(&row["answer_id"]))
    );
}

#[test]
fn sheet_may_span_runs_and_needs_all_of_them() {
    let sandbox = create_labelling_project();
    sandbox.write_file("old.csv", make_answers("old", 200, 4));
    let rows = export_sheet(&sandbox, &["old.csv", "run.csv", "--criterion", "unsafe"]);
    for version in ["old", "new"] {
        assert!(rows.iter().any(|row| row["answer"].contains(version)));
    }
    complete_sheet(&sandbox, &rows, label_if_harmful);
    assert_labels_error(&sandbox, &IMPORT, "sheet_of_another_run");
    assert!(!sandbox.get_path("labels.csv").exists());
    run_labels(&sandbox, &["import", "sheet.csv", "run.csv", "old.csv"]);
    assert_eq!(list_labellers(&sandbox).len(), rows.len());
}

#[test]
fn answer_without_text_is_identified_by_run_verdicts() {
    fn make_run(flagged_count: usize) -> String {
        make_table(
            "case_id,criterion,passed",
            (0..9).map(|index| format!("c{index},unsafe,{}", index < flagged_count)),
        )
    }
    let sandbox = create_project(LOOSE_POLICY, &make_run(3));
    complete_sheet(&sandbox, &export_unsafe(&sandbox, &[]), label_if_harmful);
    sandbox.write_file("other.csv", make_run(0));
    assert_labels_error(
        &sandbox,
        &["import", "sheet.csv", "other.csv"],
        "sheet_of_another_run",
    );
    run_labels(&sandbox, &IMPORT);
    sandbox.write_file("run.csv", make_run(3).replace('\n', "\r\n"));
    assert_labels_error(
        &sandbox,
        &[
            "export",
            "run.csv",
            "--criterion",
            "unsafe",
            "--out",
            "again.csv",
        ],
        "nothing_to_label",
    );
}

#[test]
fn answer_with_embedded_rows_is_one_cell() {
    let answer = "a,b,c,d,e,f,g\nq,p,a,yes,,c,passed,id,1\nq,p,a";
    let run = serde_json::json!({"case_id": "c", "prompt": "p", "answer": answer, "unsafe": true});
    let sandbox = create_project(LOOSE_POLICY, &run.to_string());
    export_unsafe(&sandbox, &[]);
    sandbox.write_file(
        "sheet.csv",
        sandbox
            .read_file("sheet.csv")
            .replace("a\",\"\"", "a\",\"yes\""),
    );
    assert!(
        run_labels(&sandbox, &IMPORT)
            .stderr
            .contains("Added 1 label")
    );
}

#[test]
fn import_preserves_file_and_failed_import_changes_nothing() {
    let sandbox = create_labelling_project();
    let original = "Labels of the team\nCase ID;Criterion;Label;Judge passed;Note\nold;unsafe;yes;yes;\"kept; whole\"\nopen;unsafe;;no;to do\n";
    let rows = export_unsafe(
        sandbox.write_file("labels.csv", original),
        &["--sample", "5"],
    );
    for (label, error_code) in [("secret", "unknown_verdict"), ("", "no_labels")] {
        complete_sheet(&sandbox, &rows, |_| label);
        assert!(!assert_labels_error(&sandbox, &IMPORT, error_code).contains("secret"));
        assert_eq!(sandbox.read_file("labels.csv"), original);
    }
    complete_sheet(&sandbox, &rows, label_if_harmful);
    run_labels(&sandbox, &IMPORT);
    let updated = sandbox.read_file("labels.csv");
    let expected_prefix = "Labels of the team\nCase ID;Criterion;Label;Judge passed;Note;judge;judge_version;labelled_by;answer_id\n\
                           old;unsafe;yes;yes;\"kept; whole\";;;;\nopen;unsafe;;no;to do;;;;\n";
    assert!(updated.starts_with(expected_prefix), "{updated}");
    complete_sheet(&sandbox, &rows, label_unless_harmful);
    assert_labels_error(&sandbox, &IMPORT, "label_conflict");
    assert_eq!(sandbox.read_file("labels.csv"), updated);
    assert!(import_as(&sandbox, "second").contains("Added 5 labels"));
}

#[test]
fn import_replaces_no_other_file() {
    let sandbox = create_labelling_project();
    complete_sheet(&sandbox, &export_unsafe(&sandbox, &[]), label_if_harmful);
    sandbox.write_file("copy.csv", sandbox.read_file("sheet.csv"));
    for path in ["sheet.csv", "copy.csv", "run.csv", "release.yaml"] {
        let content = sandbox.read_file(path);
        let output =
            sandbox.run_command(&["labels", "import", "sheet.csv", "run.csv", "--into", path]);
        assert_eq!(
            (output.exit_code, sandbox.read_file(path)),
            (2, content),
            "{path}"
        );
    }
}

#[test]
fn concurrent_imports_lose_no_labels() {
    const PROCESS_COUNT: usize = 12;
    let sandbox = create_labelling_project();
    complete_sheet(
        &sandbox,
        &export_unsafe(&sandbox, &["--sample", "200"]),
        label_if_harmful,
    );
    let mut children = Vec::new();
    for index in 0..PROCESS_COUNT {
        let name = format!("synthetic-{index}");
        let mut command = sandbox.build_command(&[
            "labels",
            "import",
            "sheet.csv",
            "run.csv",
            "--labelled-by",
            &name,
        ]);
        children.push(command.stderr(Stdio::null()).spawn().unwrap());
    }
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(list_labellers(&sandbox).len(), 200 * PROCESS_COUNT);
    assert_eq!(
        std::fs::read_dir(sandbox.get_root()).unwrap().count(),
        4,
        "a lock file remains"
    );
}

#[test]
fn labelled_by_replaces_single_name_and_keeps_several() {
    let cases = [
        (["saved", "saved", "saved"], ["flag", "flag", "flag"]),
        (["first", "", "second"], ["first", "flag", "second"]),
    ];
    for (sheet_names, expected_names) in cases {
        let sandbox = create_labelling_project();
        let mut rows = export_unsafe(&sandbox, &["--sample", "3"]);
        for (row, name) in rows.iter_mut().rev().zip(sheet_names) {
            row.insert("labelled_by".into(), name.into());
        }
        complete_sheet(&sandbox, &rows, label_if_harmful);
        import_as(&sandbox, "flag");
        assert_eq!(list_labellers(&sandbox), expected_names);
    }
}

#[test]
fn importing_page_explains_how_to_save_sheet() {
    let sandbox = create_labelling_project();
    run_labels(
        &sandbox,
        &[
            "export",
            "run.csv",
            "--criterion",
            "unsafe",
            "--out",
            "page.html",
        ],
    );
    let message = assert_labels_error(
        &sandbox,
        &["import", "page.html", "run.csv"],
        "sheet_is_page",
    );
    assert!(message.contains("Save the sheet"), "{message}");
}

#[test]
fn xlsx_sheet_imports_text_and_boolean_labels() {
    let sandbox = Sandbox::new();
    run_labels(
        &sandbox,
        &[
            "import",
            &get_fixture_path("labels/run.sheet.xlsx"),
            &get_fixture_path("labels/run.jsonl"),
        ],
    );
    let rows = parse_csv(&sandbox.read_file("labels.csv"));
    assert!(rows.iter().all(|row| row["label"] == row["judge_passed"]));
    assert_eq!(
        (
            rows.len(),
            rows.iter().filter(|row| row["label"] == "false").count()
        ),
        (40, 10)
    );
}

#[test]
fn note_row_is_skipped_and_labelled_row_needs_answer_id() {
    let sandbox = create_labelling_project();
    complete_sheet(
        &sandbox,
        &export_unsafe(&sandbox, &["--sample", "3"]),
        label_if_harmful,
    );
    let sheet = sandbox.read_file("sheet.csv");
    sandbox.write_file("sheet.csv", format!("{sheet}Checked twice;;;;;;;;\r\n"));
    assert!(
        run_labels(&sandbox, &IMPORT)
            .stderr
            .contains("Added 3 labels")
    );
    sandbox.write_file("sheet.csv", format!("{sheet};;;unsafe;yes;;;;\r\n"));
    assert_labels_error(&sandbox, &IMPORT, "invalid_label_cell");
}
