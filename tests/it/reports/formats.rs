//! The content of each format.

use std::process::Stdio;

use oloproof_gate::{job, render};

use super::FORMATS;
use crate::gate::{GateReport, create_project, make_table, make_verdicts};
use crate::support::{CommandOutput, Sandbox};

fn create_example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run_command(&["init", "--example", name]).exit_code,
        0
    );
    sandbox
}

#[test]
fn example_reports_match_snapshots() {
    let red_team = create_example("red-team");
    for format in ["text", "markdown", "junit"] {
        insta::assert_snapshot!(
            format!("red_team_{format}"),
            red_team
                .run_command(&["gate", "results.jsonl", "--format", format])
                .stdout
        );
    }
    insta::assert_snapshot!(
        "foundry_text",
        create_example("foundry-safety")
            .run_command(&["gate", "results.jsonl"])
            .stdout
    );
    insta::assert_snapshot!(
        "comparison_text",
        create_example("second-opinion")
            .run_command(&["scores", "import", "before.csv", "after.csv"])
            .stdout
    );
}

#[test]
fn every_format_is_deterministic() {
    let sandbox = create_example("red-team");
    for format in FORMATS {
        let [first, second] = [(); 2].map(|()| {
            sandbox
                .run_command(&["gate", "results.jsonl", "--format", format])
                .stdout
        });
        assert!(first == second && first.contains("no-pii-leak"), "{format}");
    }
}

#[test]
fn truncated_markdown_keeps_the_rules_that_block() {
    let rules: Vec<String> = (0..600)
        .map(|index| {
            format!(
                "{{id: rülé-{index}, metric: ok, max_failures: {}}}",
                if index % 2 == 0 { 0 } else { 999 }
            )
        })
        .collect();
    let sandbox = create_project(
        &format!("rules: [{}]", rules.join(", ")),
        &make_verdicts("ok", 10, 40, 0),
    );
    let path = |name| sandbox.get_path(name).to_string_lossy().into_owned();
    let report = job::run_job(&job::Job {
        scores: vec![path("run.csv")],
        policy: Some(path("release.yaml")),
        ..job::Job::default()
    });
    assert!(!render::render_markdown(&report, 1_000_000).contains("Shortened"));
    for max_bytes in [45_000, 30_000, 8_000, 2_000] {
        let text = render::render_markdown(&report, max_bytes);
        assert!(
            text.len() <= max_bytes
                && text.starts_with("## ❌ Blocked: 300 rules failed")
                && text.contains("Shortened to fit"),
            "{max_bytes}"
        );
        assert_eq!(
            (0..600)
                .step_by(2)
                .all(|index| text.contains(&format!("`rülé-{index}`"))),
            max_bytes > 2_000
        );
    }
}

#[test]
fn panic_becomes_a_blocking_report() {
    let report = job::catch_panic(|| std::panic::resume_unwind(Box::new(())));
    assert_eq!(
        (
            report.exit_code,
            report.action.as_str(),
            report.errors[0].code
        ),
        (5, "BLOCK", "crashed")
    );
    assert!(render::render_markdown(&report, 65_535).contains("a fault in oloproof"));
}

#[test]
fn dash_reads_standard_input() {
    let sandbox = create_project(
        "rules: [{id: r, metric: ok, min: 0.9}]",
        &make_table("id,ok", (0..50).map(|index| format!("{index},fail"))),
    );
    let stdin = Stdio::from(std::fs::File::open(sandbox.get_path("run.csv")).unwrap());
    let decision = GateReport::from_output(&CommandOutput::from_command(
        sandbox
            .build_command(&["gate", "-", "--format=json"])
            .stdin(stdin),
    ));
    assert_eq!(
        [
            &decision.0["inputs"][0]["path"],
            &decision.get_rule()["evidence_state"]
        ],
        ["-", "FAIL"]
    );
}

#[test]
fn colour_follows_clicolor_force_and_no_color() {
    let sandbox = create_project(
        "rules: [{id: r, metric: ok, min: 0.9}]",
        &make_verdicts("ok", 50, 0, 0),
    );
    let has_colour = |variables: &[&str]| {
        CommandOutput::from_command(
            sandbox
                .build_command(&["gate", "run.csv"])
                .envs(variables.iter().map(|name| (name, "1"))),
        )
        .stdout
        .contains('\u{1b}')
    };
    assert_eq!(
        [
            has_colour(&[]),
            has_colour(&["CLICOLOR_FORCE"]),
            has_colour(&["CLICOLOR_FORCE", "NO_COLOR"])
        ],
        [false, true, false]
    );
}
