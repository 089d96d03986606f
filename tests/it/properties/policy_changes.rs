//! The comparison of a policy with its base policy.

use fastrand::Rng;
use oloproof_gate::decision::Action;
use oloproof_gate::gate::compare_policies;
use oloproof_gate::run::Grader;

use super::generator::{ValueKind, generate_cases};
use crate::runs::{build_graded_run, decide_run, parse_policy};

/// The alternatives for each fragment of a policy's text. The first is the most likely.
const POLICY_OPTIONS: &[&[&str]] = &[
    &["", "confidence_level: 0.8\n", "confidence_level: 0.999\n"],
    &[
        "",
        "block_on: [FAIL]\n",
        "warn_on: [INSUFFICIENT_EVIDENCE]\n",
        "warn_on: [FAIL]\n",
        "warn_on: [MANUAL_REVIEW]\n",
    ],
    &["", "min_cases: 30\n", "min_cases: 60\n"],
    &["", "block_on_partial_run: false\n"],
    &["require_validated_evaluators: false\n", ""],
    &["", "", "", "require_approval: true\n"],
    &["", "cluster_by: plugin\n", "cluster_by: none\n"],
    &["", "", "inference: suite\n", "max_rounds: 2\n"],
    &["", "families: [{id: f, rules: [a, b]}]\n"],
    &[
        "metrics: {x: {deterministic: true}}\n",
        "",
        "metrics: {x: {deterministic: true, better: higher}}\n",
    ],
    &["rules:\n- {id: a, metric: x, "],
    &[
        "min: 0.5",
        "min: 0.7",
        "min: 0.9",
        "max_failure_rate: 0.3",
        "max_failures: 2",
        "max_failures: 9",
    ],
    &["", ", severity: warn"],
    &["", ", where: {plugin: 0}", ", for_each: plugin"],
    &["", ", min_support: 20", ", min_support: 50"],
    &["", ", max_missing_fraction: 0.02"],
    &["", "", ", requires_manual_review: true"],
    &["}\n- {id: b, metric: x, "],
    &[
        "kind: non_inferiority, margin: 0.4",
        "kind: non_inferiority, margin: 0.2",
        "max_regressions: 9",
    ],
    &["}\n", "}\n- {id: c, metric: x, min: 0.3}\n"],
];

/// The gate also reports a run that only the base policy blocks. This tests the static comparison.
#[test]
fn policy_that_allows_what_base_blocks_is_reported_as_changed() {
    let mut rng = Rng::with_seed(5);
    let (mut relaxed_count, mut unreported_count) = (0, 0);
    for _ in 0..1500 {
        let case_count = rng.usize(10..70);
        let [baseline, candidate] = [(); 2].map(|()| {
            let cases = generate_cases(&mut rng, case_count, ValueKind::Verdict);
            build_graded_run(cases.into_iter().enumerate(), Grader::Unstated)
        });
        let mut fragments = Vec::new();
        for options in POLICY_OPTIONS {
            fragments.push(if rng.bool() {
                options[0]
            } else {
                options[rng.usize(..options.len())]
            });
        }
        let base_text = fragments.concat();
        for _ in 0..rng.usize(1..=3) {
            let index = rng.usize(..POLICY_OPTIONS.len());
            fragments[index] = rng.choice(POLICY_OPTIONS[index]).unwrap();
        }
        let new_text = fragments.concat();
        let [base_action, new_action] = [&base_text, &new_text]
            .map(|text| decide_run(text, &candidate, Some(&baseline)).action);
        let is_relaxed = base_action == Action::Block && new_action != Action::Block;
        let is_reported =
            !compare_policies(&parse_policy(&base_text), &parse_policy(&new_text)).is_empty();
        assert!(
            is_reported || !is_relaxed,
            "{base_text}\nbecame\n{new_text}"
        );
        relaxed_count += usize::from(is_relaxed);
        unreported_count += usize::from(!is_reported && base_text != new_text);
    }
    assert!(
        relaxed_count > 20 && unreported_count > 100,
        "{relaxed_count} relaxed, {unreported_count} unreported"
    );
}
