//! `--details`.

use super::FORMATS;
use super::support_suite::{create_regression, run_comparison};
use crate::gate::{create_project, list_case_ids};

const TEXTS: [&str; 5] = [
    "Tracking for a lost parcel (A1021)",
    "Where is order A1021? It is a lost parcel.",
    "Order A1021 will certainly arrive tomorrow.",
    "Order A1021 is with the carrier.",
    "The reply promises a delivery date.",
];

#[test]
fn details_show_the_description_prompt_both_answers_and_reason() {
    let sandbox = create_regression(|case, _| case == 21);
    for format in FORMATS {
        let detailed = run_comparison(&sandbox, &["--format", format, "--details"]).stdout;
        let default = run_comparison(&sandbox, &["--format", format]).stdout;
        // A JUnit report names cases, and quotes no excerpt.
        let expected_count = if format == "junit" { 1 } else { TEXTS.len() };
        for (index, text) in TEXTS.iter().enumerate() {
            assert_eq!(
                detailed.contains(text),
                index < expected_count,
                "{format}: {text}"
            );
            assert!(!default.contains(text), "{format}: {text}");
        }
    }
}

#[test]
fn last_details_flag_wins() {
    let sandbox = create_regression(|case, _| case == 21);
    let output = run_comparison(&sandbox, &["--details", "--no-details"]);
    assert_eq!(output.exit_code, 1);
    assert!(!output.stdout.contains(TEXTS[0]));
}

#[test]
fn details_select_the_failing_attempt_and_the_passing_baseline_attempt() {
    let header = "case_id,repeat,prompt,answer,ok";
    let policy =
        "metrics: {ok: {deterministic: true}}\nrules: [{id: r, metric: ok, max_failures: 0}]";
    let sandbox = create_project(
        policy,
        &format!("{header}\na,1,q,fine,true\na,2,q,wrong,false\na,3,q,good,true\n"),
    );
    sandbox.write_file(
        "main.csv",
        format!("{header}\na,1,q,poor,false\na,2,q,right,true\na,3,q,poor,false\n"),
    );
    let report = sandbox.run_gate(&["--baseline", "main.csv", "--details"]);
    let case = &report.0["case_details"][0];
    assert_eq!(case["candidate"]["answer"], "wrong");
    assert_eq!(case["baseline"]["answer"], "right");
    assert_eq!(case["flaky"], true);
}

#[test]
fn long_text_keeps_its_start_and_end() {
    let prompt = format!("start {} end", "x".repeat(50_000));
    let policy =
        "metrics: {ok: {deterministic: true}}\nrules: [{id: r, metric: ok, max_failures: 0}]";
    let sandbox = create_project(
        policy,
        &format!("case_id,prompt,answer,ok\na,{prompt},no,false\n"),
    );
    for (format, max_bytes) in [("markdown", 3000), ("json", 9000)] {
        let text = sandbox
            .run_command(&["gate", "run.csv", "--details", "--format", format])
            .stdout;
        assert!(
            text.contains("start xx") && text.contains("xx end") && text.len() < max_bytes,
            "{text}"
        );
    }
}

#[test]
fn description_that_cases_share_is_replaced_by_their_ids() {
    let sandbox = create_regression(|case, _| case == 0 || case == 5);
    let results = sandbox
        .read_file("results.jsonl")
        .replace(" (A1000)", "")
        .replace(" (A1005)", "");
    sandbox.write_file("results.jsonl", results);
    let report = run_comparison(&sandbox, &["--details", "--format=json"]).parse_json();
    let rule = &report["rules"][2];
    assert_eq!(
        report["case_details"][0]["description"],
        "Refund for a damaged item"
    );
    for id in list_case_ids(rule, "regressed") {
        assert!(rule["advice"].to_string().contains(id), "{rule}");
    }
    assert_eq!(rule["listed"]["regressed"]["total"], 2);
}

#[test]
fn failure_message_of_a_unit_test_is_shown() {
    let xml = r#"<testsuite><testcase name="test_refund"><failure message="expected 30 days"/></testcase></testsuite>"#;
    let policy =
        "require_validated_evaluators: false\nrules: [{id: r, metric: passed, max_failures: 0}]";
    let sandbox = create_project(policy, xml);
    for format in ["text", "markdown", "html"] {
        let output = sandbox.run_command(&["gate", "run.csv", "--details", "--format", format]);
        assert!(output.stdout.contains("expected 30 days"), "{format}");
    }
}

/// util-linux's `script` runs a command on a pseudo-terminal. Debian and Ubuntu always have it.
#[cfg(target_os = "linux")]
#[test]
fn details_are_on_for_a_terminal_outside_ci() {
    if !std::path::Path::new("/usr/bin/script").exists() {
        return;
    }
    let policy =
        "require_validated_evaluators: false\nrules: [{id: r, metric: ok, max_failures: 0}]";
    let sandbox = create_project(
        policy,
        "case_id,prompt,answer,ok\na,the question,no,false\n",
    );
    let gate = format!("'{}' gate run.csv", env!("CARGO_BIN_EXE_oloproof"));
    for (command, expects_details) in [
        (gate.clone(), true),
        (format!("{gate} --no-details"), false),
        (format!("CI=true {gate}"), false),
        (format!("{gate} | cat"), false),
    ] {
        let mut script = std::process::Command::new("script");
        script
            .args(["-qc", &command, "/dev/null"])
            .current_dir(sandbox.get_root());
        let stdout = crate::support::CommandOutput::from_command(
            script.env_clear().env("PATH", "/usr/bin:/bin"),
        )
        .stdout;
        assert!(stdout.contains("1 rule failed"), "{stdout}");
        assert_eq!(
            stdout.contains("the question"),
            expects_details,
            "{command}"
        );
    }
}
