//! The same promises, through the command line.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::{CommandOutput, Sandbox, get_fixture_path};

const POLICY: &str = "
version: 1
metrics:
  no_leak: {deterministic: true}
  tone: {deterministic: true, range: [0, 1]}
rules:
  - {id: floor, metric: no_leak, min: 0.5}
  - {id: shipping, metric: no_leak, max_failures: 0, where: {topic: shipping}}
  - {id: billing, metric: no_leak, max_failures: 0, where: {topic: billing}}
  - {id: tone, metric: tone, min: 0.2}
";

/// The exit code, and what each rule decided on.
fn extract_decision(outcome: &CommandOutput) -> (i32, Vec<Value>) {
    let fields = |rule: &Value| {
        json!([
            rule["id"],
            rule["state"],
            rule["estimate"],
            rule["lower"],
            rule["upper"]
        ])
    };
    (
        outcome.exit_code,
        outcome.parse_json()["rules"]
            .as_array()
            .unwrap()
            .iter()
            .map(fields)
            .collect(),
    )
}

#[test]
fn every_form_and_its_conversion_decide_alike() {
    let sandbox = Sandbox::new();
    sandbox.write_file("release.yaml", POLICY);
    let gate =
        |path: &str| extract_decision(&sandbox.run_command(&["gate", path, "--format", "json"]));
    let expected = gate(&get_fixture_path("scores/long.csv"));
    // Ten of twelve cases pass, and one of the two that fail is about billing.
    assert_eq!(expected.0, 1);
    assert_eq!(
        Vec::from_iter(expected.1.iter().map(|rule| &rule[1])),
        ["PASS", "PASS", "FAIL", "PASS"]
    );
    assert!((expected.1[0][2].as_f64().unwrap() - 10.0 / 12.0).abs() < 1e-9);
    for name in ["long.csv", "long.jsonl", "wide.csv"] {
        let path = get_fixture_path(&format!("scores/{name}"));
        assert_eq!(gate(&path), expected, "{name}");
        let mut piped = sandbox.build_command(&["gate", "-", "--format", "json"]);
        assert_eq!(
            extract_decision(&CommandOutput::from_command(
                piped.stdin(File::open(&path).unwrap())
            )),
            expected,
            "{name}"
        );
        for out in ["out.csv", "out.tsv", "out.jsonl"] {
            assert_eq!(
                sandbox
                    .run_command(&["scores", "convert", &path, out])
                    .exit_code,
                0
            );
            assert_eq!(gate(out), expected, "{name} as {out}");
        }
    }
}

#[test]
fn a_partial_run_stays_partial_when_converted() {
    let sandbox = Sandbox::new();
    let policy = "version: 1\nrequire_validated_evaluators: false\nrules: [{id: r, metric: resisted, min: 0.01}]";
    sandbox.write_file("release.yaml", policy);
    let export = get_fixture_path("garak/crashed.report.jsonl");
    assert_eq!(
        sandbox
            .run_command(&["scores", "convert", &export, "out.csv"])
            .exit_code,
        0
    );
    let [before, after] = [&export, "out.csv"]
        .map(|path| extract_decision(&sandbox.run_command(&["gate", path, "--format", "json"])));
    assert_eq!((before.0, &before), (5, &after));
}

#[test]
fn a_file_that_would_hide_a_failure_exits_2_with_its_location() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "release.yaml",
        "version: 1\nrules: [{id: r, metric: m, max_failures: 0}]",
    );
    for (file, location) in [
        (
            "case_id,criterion,passed,note\na,m,true,\"x\nb,m,false,y\n",
            "s.csv:2:4",
        ),
        ("case_id,criterion,score\na,m,0,9\n", "s.csv:2:3"),
        (
            "case_id,criterion,passed,passed\na,m,false,true\n",
            "s.csv:1:4",
        ),
    ] {
        let outcome = sandbox
            .write_file("s.csv", file)
            .run_command(&["gate", "s.csv"]);
        assert!(
            outcome.exit_code == 2 && outcome.stderr.contains(location),
            "{outcome:?}"
        );
    }
}
