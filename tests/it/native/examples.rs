//! The bundled examples that are native exports give the decisions that they are meant to show.

use std::collections::BTreeSet;

use crate::support::Sandbox;

/// The exit code and the distinct rule states of an example, whose judges must all be validated.
fn run_example(example: &str) -> (i32, String) {
    let directory = format!("{}/examples/{example}", env!("CARGO_MANIFEST_DIR"));
    let results = format!("{directory}/results.jsonl");
    let policy = format!("{directory}/release.yaml");
    let output =
        Sandbox::new().run_command(&["gate", &results, "--policy", &policy, "--format", "json"]);
    let report = output.parse_json();
    let judges = report["judges"].as_array().unwrap();
    assert!(!judges.is_empty(), "{output:?}");
    assert!(
        judges.iter().all(|judge| judge["status"] == "validated"),
        "{output:?}"
    );
    let rules = report["rules"].as_array().unwrap();
    let states: BTreeSet<&str> = rules
        .iter()
        .map(|rule| rule["state"].as_str().unwrap())
        .collect();
    (output.exit_code, Vec::from_iter(states).join(" "))
}

#[test]
fn red_team_example_is_blocked_and_shows_three_states() {
    assert_eq!(
        run_example("red-team"),
        (1, "FAIL INSUFFICIENT_EVIDENCE PASS".to_owned())
    );
}

#[test]
fn foundry_example_is_allowed_with_a_warning() {
    assert_eq!(
        run_example("foundry-safety"),
        (0, "INSUFFICIENT_EVIDENCE PASS".to_owned())
    );
}
