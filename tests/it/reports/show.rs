//! `oloproof show`.

use super::support_suite::{create_regression, run_comparison};
use crate::support::Sandbox;

const TABLE: &str = "case_id,prompt,answer,ok\n\
    refund-1,Where is my refund?,\"First line\n::error::second\u{1b}[2J\",false\n\
    refund-2,Can I return it?,Yes,true\n\
    a question as an id,Is it open?,No,false\n";

fn create_table() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("run.csv", TABLE);
    sandbox
}

#[test]
fn suggested_command_prints_every_attempt_of_both_runs() {
    let sandbox = create_regression(|case, _| case == 21);
    let report = run_comparison(&sandbox, &[]).stdout;
    let command = report
        .split('`')
        .find(|span| span.starts_with("oloproof show "))
        .unwrap();
    let args: Vec<&str> = command.split(' ').skip(1).collect();
    let output = sandbox.run_command(&args);
    assert_eq!(output.exit_code, 0, "{output:?}");
    for (text, expected_count) in [
        ("Where is order A1021?", 1),
        ("will certainly arrive tomorrow", 8),
        ("The reply promises a delivery date.", 8),
        ("is with the carrier", 8),
        ("category: shipping", 1),
    ] {
        assert_eq!(
            output.stdout.matches(text).count(),
            expected_count,
            "{text}"
        );
    }
    let description = "Tracking for a lost parcel (A1021)";
    let by_description = sandbox.run_command(&[&["show", description], &args[2..]].concat());
    assert_eq!(by_description.stdout, output.stdout);
    let by_prefix = sandbox.run_command(&[&["show", &args[1][..8]], &args[2..]].concat());
    assert_eq!(by_prefix.stdout, output.stdout);
}

#[test]
fn text_keeps_its_lines_and_cannot_command_a_runner() {
    let output = create_table().run_command(&["show", "refund-1", "run.csv"]);
    assert!(
        output
            .stdout
            .contains("  │ First line\n  │ ::error::second\\u{1b}[2J\n"),
        "{output:?}"
    );
}

#[test]
fn redacted_id_selects_its_case() {
    let sandbox = create_table();
    sandbox.write_file(
        "release.yaml",
        "require_validated_evaluators: false\nrules: [{id: r, metric: ok, max_failures: 0}]",
    );
    let report = sandbox.run_gate(&[]);
    let alias = report.get_rule()["listed"]["failing"]["cases"][0]["id"]
        .as_str()
        .unwrap();
    assert!(alias.starts_with("redacted-"));
    assert!(
        sandbox
            .run_command(&["show", alias, "run.csv"])
            .stdout
            .contains("Is it open?")
    );
}

#[test]
fn removed_case_is_found_in_the_baseline() {
    let sandbox = create_table();
    sandbox.write_file("new.csv", "case_id,prompt,answer,ok\nother,Hello,Hi,true\n");
    let output = sandbox.run_command(&["show", "refund-2", "new.csv", "--baseline", "run.csv"]);
    assert!(output.stdout.contains("Baseline") && output.stdout.contains("Can I return it?"));
    assert!(!output.stdout.contains("This run"));
}

#[test]
fn unknown_or_ambiguous_name_is_an_error_with_the_candidates() {
    let sandbox = create_table();
    for (args, code, help) in [
        (
            &["refnud-2"][..],
            "case_not_found",
            "did you mean `refund-2`?",
        ),
        (&["refund"], "ambiguous_case", "`refund-1` and `refund-2`"),
        (&["refund-1", "--system", "bot"], "unknown_system", "`bot`"),
    ] {
        let output = sandbox.run_command(&[&["show"], args, &["run.csv"]].concat());
        assert_eq!(output.exit_code, 2);
        assert!(
            output.stderr.contains(code) && output.stderr.contains(help),
            "{output:?}"
        );
    }
}
