//! Properties of every export among the fixtures, under the policy that `init` writes for it.

use std::fs;

use serde_json::{Value, json};

use crate::gate::GateReport;
use crate::support::{Sandbox, get_fixture_path};

const TOOLS: [&str; 8] = [
    "promptfoo",
    "foundry",
    "garak",
    "inspect",
    "deepeval",
    "braintrust",
    "openai-evals",
    "junit",
];

/// Each readable export, with a directory that holds its policy. The policy trusts the judges.
fn create_projects() -> Vec<(String, Sandbox)> {
    let mut paths = Vec::new();
    for tool in TOOLS {
        for entry in fs::read_dir(get_fixture_path(tool)).unwrap() {
            let path = entry.unwrap().path().to_string_lossy().into_owned();
            let extensions = [".json", ".jsonl", ".eval", ".xml"];
            if extensions.iter().any(|end| path.ends_with(end)) && !path.ends_with("expected.json")
            {
                paths.push(path);
            }
        }
    }
    paths.sort();
    let mut projects = Vec::new();
    for path in &paths {
        let sandbox = Sandbox::new();
        let output = sandbox.run_command(&["init", "--scores", path]);
        if output.exit_code != 0 {
            let description = sandbox.run_command(&["scores", "import", path]);
            assert_eq!(description.exit_code, 2, "{path}: {output:?}");
            continue;
        }
        let policy = sandbox.read_file("release.yaml");
        if !policy.contains("\n  - {id:") {
            assert!(output.stdout.contains("Uncomment the rule"), "{path}");
            continue;
        }
        sandbox.write_file(
            "release.yaml",
            policy + "\nrequire_validated_evaluators: false\n",
        );
        projects.push((path.clone(), sandbox));
    }
    assert!(
        paths.len() > 60 && projects.len() * 10 > paths.len() * 8,
        "{}",
        projects.len()
    );
    projects
}

fn gate_file(sandbox: &Sandbox, scores: &str) -> GateReport {
    GateReport::from_output(&sandbox.run_command(&["gate", scores, "--format", "json"]))
}

/// The decision, without the name of the format.
fn extract_decision(GateReport(mut report): GateReport) -> Value {
    for list in ["rules", "metrics"] {
        for entry in report[list].as_array_mut().unwrap() {
            entry["suite"] = Value::Null;
        }
    }
    let keys = [
        "exit_code",
        "reasons",
        "rules",
        "metrics",
        "judges",
        "breakdowns",
        "partial",
    ];
    json!(keys.map(|key| report[key].take()))
}

#[test]
fn proposed_policy_fits_the_export_and_its_conversion_decides_the_same() {
    for (export, sandbox) in create_projects() {
        let original = gate_file(&sandbox, &export);
        assert!(!original.list_states().is_empty(), "{export}: {original:?}");
        let conversion = sandbox.run_command(&["scores", "convert", &export, "scores.csv"]);
        assert_eq!(conversion.exit_code, 0, "{export}: {conversion:?}");
        assert_eq!(
            extract_decision(gate_file(&sandbox, "scores.csv")),
            extract_decision(original),
            "{export}"
        );
    }
}

#[test]
fn truncated_export_is_never_allowed_where_the_whole_is_blocked() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut checked_count = 0;
    for (export, sandbox) in create_projects() {
        let whole = gate_file(&sandbox, &export).0;
        let (rule, metrics) = (&whole["rules"][0], whole["metrics"].as_array().unwrap());
        let metric = metrics
            .iter()
            .find(|metric| metric["name"] == rule["metric"])
            .unwrap();
        let [passed, failed, missing] = ["passed", "failed", "missing"]
            .map(|key| metric["attempts"][key].as_u64().unwrap_or(0));
        let case_count = passed + failed + missing;
        let has_one_system = metrics
            .iter()
            .all(|metric| metric["system"] == rule["system"]);
        if !has_one_system || metric["cases"] != case_count || failed + missing == 0 {
            continue;
        }
        // The whole file is one bad case over the limit, so losing any could let it through.
        let policy = sandbox.read_file("release.yaml");
        let declarations =
            &policy[policy.find("\nmetrics:").unwrap()..policy.find("\nrules:").unwrap()];
        sandbox.write_file(
            "release.yaml",
            format!(
                "min_cases: {case_count}\nrequire_validated_evaluators: false{declarations}\n\
                 rules: [{{id: r, metric: {}, max_failures: {}}}]",
                rule["metric"],
                failed + missing - 1
            ),
        );
        let bytes = fs::read(&export).unwrap();
        let line_ends = (1..=bytes.len()).filter(|&length| bytes[length - 1] == b'\n');
        let mut lengths = rng.choose_multiple(line_ends, 4);
        lengths.extend([rng.usize(..bytes.len()), bytes.len()]);
        for length in lengths {
            let report = gate_file(
                sandbox.write_file("truncated", &bytes[..length]),
                "truncated",
            )
            .0;
            assert!(
                report["action"] == "BLOCK" && report["errors"][0]["code"] != "crashed",
                "{export} truncated to {length} bytes"
            );
        }
        checked_count += 1;
    }
    assert!(checked_count > 25, "{checked_count}");
}
