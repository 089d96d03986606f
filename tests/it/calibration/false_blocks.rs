//! The rules that block only on evidence of harm, on an unchanged system.

use fastrand::Rng;
use oloproof_gate::policy::State;

use super::scenario::Scenario;
use super::table::{Inputs, draw_attempts, list_unequal_probabilities};

/// The candidate's pass probabilities are those of the baseline multiplied by `scale`.
fn draw_runs(
    rng: &mut Rng,
    probabilities: &[f64],
    attempt_counts: [usize; 2],
    scale: f64,
) -> Inputs {
    let scaled: Vec<f64> = probabilities
        .iter()
        .map(|probability| probability * scale)
        .collect();
    let [candidate, baseline] = [
        (&scaled[..], attempt_counts[0]),
        (probabilities, attempt_counts[1]),
    ]
    .map(|(probabilities, count)| {
        draw_attempts(rng, probabilities, count).with_tag("category", |index| index / 10)
    });
    candidate.compare_with(&baseline)
}

pub(super) fn list_scenarios() -> Vec<Scenario> {
    let mut scenarios = vec![
        Scenario::new(
            "`no_significant_drop`",
            "100 unequal cases x 4, baseline x 8",
            "rules: [{id: r, metric: x, kind: no_significant_drop, direction: min}]",
            |rng, scale| draw_runs(rng, &list_unequal_probabilities(100, 1.0), [4, 8], scale),
        ),
        Scenario::new(
            "`no_significant_drop`, `for_each`, 8 rounds",
            "5 groups of 10 unequal cases, baseline x 8",
            "max_rounds: 8\nrules: [{id: r, metric: x, kind: no_significant_drop, direction: min, for_each: category}]",
            |rng, scale| draw_runs(rng, &list_unequal_probabilities(50, 1.0), [8, 8], scale),
        ),
        // 8 / (8 + 5) maximizes the probability of 8 passes followed by 5 failures.
        Scenario::new(
            "`max_regressions: 0`, `confirm`",
            "140 cases x 5 with the worst pass probability, baseline x 8",
            "rules: [{id: r, metric: x, max_regressions: 0, confirm: true, direction: min}]",
            |rng, scale| draw_runs(rng, &[8.0 / 13.0; 140], [5, 8], scale),
        ),
    ];
    for scenario in &mut scenarios {
        scenario.error_state = State::Fail;
    }
    scenarios
}
