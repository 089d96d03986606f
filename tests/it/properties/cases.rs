//! Transformations of a run that must not improve its decision.

use fastrand::Rng;
use oloproof_gate::decision::{Decision, Reason};
use oloproof_gate::policy::State;
use oloproof_gate::run::{Grader, Value};
use serde_json::json;

use super::generator::{ValueKind, generate_cases};
use crate::runs::{BLANK, Case, build_graded_run, build_run, decide_run};

const VERDICT_RULES: &str = "rules:
  - {id: floor, metric: x, min: 0.7}
  - {id: count, metric: x, max_failures: 4}
  - {id: each, metric: x, min: 0.5, for_each: plugin}
  - {id: some, metric: x, max_failure_rate: 0.4, where: {plugin: 0}}
  - {id: no-worse, metric: x, kind: non_inferiority, margin: 0.25}
  - {id: same, metric: x, kind: equivalence, margin: 0.3}
  - {id: regressions, metric: x, max_regressions: 3}";

const SCORE_RULES: &str = "metrics: {x: {range: [0, 10]}}
rules:
  - {id: mean, metric: x, max: 4}
  - {id: tail, metric: x, quantile: 0.75, max: 7}
  - {id: total, metric: x, max_total: 150}
  - {id: no-worse, metric: x, kind: non_inferiority, margin: 3}
  - {id: median, metric: x, kind: non_inferiority, margin: 2, quantile: 0.5}";

struct Trial {
    policy: &'static str,
    baseline: Vec<Case>,
    candidate: Vec<Case>,
}

impl Trial {
    fn decide_rules(&self) -> Decision {
        decide_run(
            self.policy,
            &build_run(self.candidate.clone()),
            Some(&build_run(self.baseline.clone())),
        )
    }

    /// The state of each rule. A baseline with more attempts makes every count MANUAL_REVIEW, so
    /// that reason is replaced by the state of the evidence.
    fn list_states(&self) -> Vec<State> {
        let rules = self.decide_rules().rules;
        rules
            .iter()
            .map(|rule| match rule.result.reasons[..] {
                [Reason::MeasurementChanged] => rule.result.evidence_state,
                _ => rule.result.state,
            })
            .collect()
    }
}

/// Calls `check_trial` on random trials with their states, which must include three distinct ones.
fn check_property(seed: u64, check_trial: impl Fn(&mut Rng, Trial, &[State])) {
    let mut rng = Rng::with_seed(seed);
    let mut observed_states = Vec::new();
    for trial_index in 0..60 {
        let (policy, kind) = if trial_index % 3 == 0 {
            (SCORE_RULES, ValueKind::Score)
        } else {
            (VERDICT_RULES, ValueKind::Verdict)
        };
        let case_count = rng.usize(2..70);
        let trial = Trial {
            policy,
            baseline: generate_cases(&mut rng, case_count, kind),
            candidate: generate_cases(&mut rng, case_count, kind),
        };
        let states = trial.list_states();
        check_trial(&mut rng, trial, &states);
        observed_states.extend(states);
    }
    for state in [State::Pass, State::Fail, State::InsufficientEvidence] {
        assert!(observed_states.contains(&state), "no trial had {state:?}");
    }
}

/// The serialized form omits case indexes, which depend on the order of the cases.
fn serialize_results(decision: &Decision) -> Vec<serde_json::Value> {
    let mut results = Vec::new();
    for rule in &decision.rules {
        results.push(json!(rule.result));
        results.extend(
            rule.groups
                .iter()
                .map(|group| json!([group.name, group.result])),
        );
    }
    results
}

#[test]
fn case_order_does_not_change_decision() {
    check_property(1, |rng, trial, _| {
        let mut shuffled: Vec<(usize, Case)> =
            trial.candidate.iter().cloned().enumerate().collect();
        rng.shuffle(&mut shuffled);
        let baseline = build_run(trial.baseline.clone());
        let actual = decide_run(
            trial.policy,
            &build_graded_run(shuffled, Grader::Code),
            Some(&baseline),
        );
        let expected = trial.decide_rules();
        assert_eq!(serialize_results(&actual), serialize_results(&expected));
    });
}

#[test]
fn blanking_values_can_only_make_rule_undecided() {
    check_property(2, |rng, mut trial, original_states| {
        let cases = if rng.bool() {
            &mut trial.baseline
        } else {
            &mut trial.candidate
        };
        for _ in 0..3 {
            rng.choice(cases[1..].iter_mut()).unwrap().attempts[0] = BLANK;
        }
        for (original, actual) in original_states.iter().zip(trial.list_states()) {
            assert!(
                actual == *original || actual == State::InsufficientEvidence,
                "{original:?} became {actual:?}"
            );
        }
    });
}

#[test]
fn deleting_cases_never_changes_rule_to_pass() {
    check_property(3, |rng, mut trial, original_states| {
        trial
            .candidate
            .truncate(rng.usize(1..trial.candidate.len()));
        for (original, actual) in original_states.iter().zip(trial.list_states()) {
            assert!(
                actual != State::Pass || *original == State::Pass,
                "{original:?} became {actual:?}"
            );
        }
    });
}

#[test]
fn min_rule_equals_max_rule_on_negated_verdicts() {
    let mut rng = Rng::with_seed(4);
    let mut observed_states = Vec::new();
    for _ in 0..150 {
        let case_count = rng.usize(1..120);
        let cases = generate_cases(&mut rng, case_count, ValueKind::Verdict);
        let mut negated = cases.clone();
        for value in negated.iter_mut().flat_map(|case| &mut case.attempts) {
            if let Value::Verdict(verdict) = value {
                *verdict = !*verdict;
            }
        }
        let permille = rng.u32(1..500);
        let [ceiling, floor] = [
            (format!("max: {permille}"), negated),
            (format!("min: {}", 1000 - permille), cases),
        ]
        .map(|(limit, cases)| {
            let policy = format!("rules: [{{id: r, metric: x, {limit}e-3}}]");
            decide_run(&policy, &build_run(cases), None)
                .rules
                .remove(0)
                .result
        });
        assert_eq!(ceiling.state, floor.state);
        assert_eq!(
            ceiling.needs.map(|needs| needs.cases),
            floor.needs.map(|needs| needs.cases)
        );
        assert!(
            (ceiling.interval.upper.unwrap() + floor.interval.lower.unwrap() - 1.0).abs() < 1e-12
        );
        observed_states.push(floor.state);
    }
    assert!(observed_states.contains(&State::Pass) && observed_states.contains(&State::Fail));
}
