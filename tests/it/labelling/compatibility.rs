//! Sheets and labels files that commit `ca0dea5` wrote.

use super::support::{parse_csv, run_labels};
use crate::gate::create_project;
use crate::support::{Sandbox, get_fixture_path};

fn read_fixture(name: &str) -> String {
    std::fs::read_to_string(get_fixture_path(name)).unwrap()
}

#[test]
fn released_sheets_import_to_released_rows() {
    let fixtures = [
        ("deepeval-conversations", "deepeval/conversations.json"),
        ("deepeval-safety-4.3", "deepeval/safety-4.3.json"),
        (
            "foundry-items-content-safety",
            "foundry/items-content-safety.jsonl",
        ),
        (
            "foundry-sdk-conversations",
            "foundry/sdk-conversations.json",
        ),
        ("garak-before", "garak/before.report.jsonl"),
        ("inspect-graded", "inspect/graded.eval"),
        ("junit-pytest", "junit/pytest.xml"),
        ("promptfoo-redteam-before", "promptfoo/redteam-before.jsonl"),
    ];
    for (stem, export) in fixtures {
        let sandbox = Sandbox::new();
        let sheet = get_fixture_path(&format!("labels/{stem}.sheet.csv"));
        run_labels(
            &sandbox,
            &[
                "import",
                &sheet,
                &get_fixture_path(export),
                "--labelled-by",
                "synthetic",
            ],
        );
        let mut rows = parse_csv(&sandbox.read_file("labels.csv"));
        for row in &mut rows {
            row.remove("rubric_digest");
        }
        assert_eq!(
            rows,
            parse_csv(&read_fixture(&format!("labels/{stem}.labels.csv"))),
            "{stem}"
        );
    }
}

#[test]
fn released_labels_validate_until_baseline_shows_changed_rubric() {
    let run = read_fixture("labels/run.jsonl");
    let sandbox = create_project("rules: [{id: r, metric: passed, min: 0.3}]", &run);
    sandbox
        .write_file("labels.csv", read_fixture("labels/run.labels.csv"))
        .write_file("baseline.jsonl", &run);
    let report = sandbox.run_gate(&["--baseline", "baseline.jsonl"]);
    assert_eq!(
        report.assert_exit_code(0).0["judges"][0]["check"]["labels"],
        40
    );

    sandbox.write_file("run.csv", run.replace("Is polite", "Is a reply"));
    sandbox.run_gate(&[]).assert_exit_code(0);
    let report = sandbox.run_gate(&["--baseline", "baseline.jsonl"]);
    assert_eq!(report.0["judges"][0]["status"], "recalibration_required");
    assert_eq!(report.0["judges"][0]["stale_cause"], "rubric_changed");
    assert_eq!(report.0["action"], "BLOCK");
}
