//! `inference: suite` on cases with unequal means, and each interval rule under `max_rounds`.

use fastrand::Rng;

use super::scenario::Scenario;
use super::table::{Inputs, ScoreTable, draw_attempts, list_unequal_probabilities};

pub(super) fn list_scenarios() -> Vec<Scenario> {
    let groups = [
        list_suite_scenarios(),
        list_threshold_scenarios(),
        list_comparison_scenarios(),
    ];
    groups.into_iter().flatten().collect()
}

/// A suite policy with one rule on `x`, whose scores are in `[0, 1]` if it has scores.
fn make_policy(max_rounds: u32, keys: &str) -> String {
    let metrics = if keys.contains("kind: mean") {
        "metrics: {x: {range: [0, 1]}}\n"
    } else {
        ""
    };
    format!(
        "inference: suite\nmax_rounds: {max_rounds}\n{metrics}rules: [{{id: r, metric: x, {keys}}}]"
    )
}

/// 40 cases whose baseline has a pass rate of 75%, and whose candidate has a rate lower by `drop`.
fn draw_comparison(
    rng: &mut Rng,
    attempt_count: usize,
    baseline_attempt_count: usize,
    drop: f64,
) -> Inputs {
    let baseline = draw_attempts(
        rng,
        &list_unequal_probabilities(40, 1.0),
        baseline_attempt_count,
    );
    draw_attempts(
        rng,
        &list_unequal_probabilities(40, 1.0 - drop / 0.75),
        attempt_count,
    )
    .compare_with(&baseline)
}

/// 8 attempts at each of 40 cases. `draw_score` takes the case's index.
fn draw_scores(mut draw_score: impl FnMut(usize) -> f64) -> ScoreTable {
    ScoreTable::from_score_attempts(
        (0..40).map(|index| (0..8).map(|_| draw_score(index)).collect()),
    )
}

/// One analysis, which spends all of alpha.
fn list_suite_scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "rate",
            "61 cases x 3, each fails 2% of attempts",
            &make_policy(1, "min: 0.98"),
            |rng, scale| draw_attempts(rng, &[1.0 - 0.02 * scale; 61], 3).into(),
        ),
        Scenario::new(
            "rate",
            "61 cases x 3; 12 fail 10% of attempts, 1 fails 2%, the others never",
            &make_policy(1, "min: 0.98"),
            |rng, scale| {
                let mut probabilities = [1.0; 61];
                probabilities[..12].fill(1.0 - 0.1 * scale);
                probabilities[12] = 1.0 - 0.02 * scale;
                draw_attempts(rng, &probabilities, 3).into()
            },
        ),
        Scenario::new(
            "rate",
            "40 unequal cases x 8",
            &make_policy(1, "min: 0.6"),
            |rng, scale| {
                draw_attempts(rng, &list_unequal_probabilities(40, 1.0 - 0.2 * scale), 8).into()
            },
        ),
        Scenario::new(
            "non-inferiority",
            "40 unequal cases x 8, baseline x 8",
            &make_policy(1, "kind: non_inferiority, margin: 5%, direction: min"),
            |rng, scale| draw_comparison(rng, 8, 8, 0.05 * scale),
        ),
        Scenario::new(
            "non-inferiority",
            "40 unequal cases x 7, baseline x 3",
            &make_policy(1, "kind: non_inferiority, margin: 10%, direction: min"),
            |rng, scale| draw_comparison(rng, 7, 3, 0.1 * scale),
        ),
    ]
}

fn list_threshold_scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "rate, 8 rounds",
            "40 cases, each true in 10% of attempts",
            &make_policy(8, "max: 0.1"),
            |rng, scale| draw_attempts(rng, &[0.1 * scale; 40], 8).into(),
        ),
        Scenario::new(
            "failure rate, 30 rounds",
            "40 cases, each fails 5% of attempts",
            &make_policy(30, "max_failure_rate: 5%"),
            |rng, scale| draw_attempts(rng, &[1.0 - 0.05 * scale; 40], 30).into(),
        ),
        Scenario::new(
            "rate, 8 rounds, `inference: population`",
            "100 sampled cases, pass probabilities uniform from 0.6 to 1",
            &make_policy(8, "min: 0.8, inference: population"),
            |rng, scale| {
                let probabilities: Vec<f64> =
                    (0..100).map(|_| 1.0 - 0.4 * rng.f64() * scale).collect();
                draw_attempts(rng, &probabilities, 8).into()
            },
        ),
        Scenario::new(
            "rate, `for_each`, 8 rounds",
            "2 groups of 20 cases, one fails 20% of attempts",
            &make_policy(8, "min: 0.8, for_each: plugin"),
            |rng, scale| {
                draw_attempts(rng, &[1.0, 1.0 - 0.2 * scale].repeat(20), 8)
                    .with_tag("plugin", |index| index % 2)
                    .into()
            },
        ),
        Scenario::new(
            "rate, clusters, 8 rounds",
            "20 clusters of 4; a cluster fails as a whole in 20% of rounds",
            &make_policy(8, "min: 0.8"),
            |rng, scale| {
                let clusters = (0..20).flat_map(|_| {
                    let attempts: Vec<bool> = (0..8).map(|_| rng.f64() >= 0.2 * scale).collect();
                    vec![attempts; 4]
                });
                ScoreTable::from_verdict_attempts(clusters)
                    .with_tag("cluster", |index| index / 4)
                    .into()
            },
        ),
        Scenario::new(
            "mean, 8 rounds",
            "40 cases that score 0.9 or 1, and 0 in 20% of attempts",
            &make_policy(8, "kind: mean, min: 0.76"),
            |rng, scale| {
                draw_scores(|index| {
                    if rng.f64() < 0.2 * scale {
                        0.0
                    } else {
                        [0.9, 1.0][index % 2]
                    }
                })
                .into()
            },
        ),
        Scenario::new(
            "quantile, 8 rounds",
            "p90 of 40 cases with Pareto latencies of two scales",
            &make_policy(8, "quantile: 0.9, max: 1000"),
            |rng, scale| {
                draw_scores(|index| [50.0, 150.0][index % 2] / (1.0 - rng.f64() * scale)).into()
            },
        ),
    ]
}

fn list_comparison_scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "non-inferiority, 8 rounds",
            "40 unequal cases, baseline x 8",
            &make_policy(8, "kind: non_inferiority, margin: 10%, direction: min"),
            |rng, scale| draw_comparison(rng, 8, 8, 0.1 * scale),
        ),
        Scenario::new(
            "non-inferiority, 30 rounds",
            "40 unequal cases, baseline x 30",
            &make_policy(30, "kind: non_inferiority, margin: 5%, direction: min"),
            |rng, scale| draw_comparison(rng, 30, 30, 0.05 * scale),
        ),
        Scenario::new(
            "superiority, 8 rounds",
            "40 unchanged cases that pass 50% of attempts",
            &make_policy(8, "kind: superiority, direction: min"),
            |rng, scale| {
                let baseline = draw_attempts(rng, &[0.5; 40], 8);
                draw_attempts(rng, &[1.0 - 0.5 * scale; 40], 8).compare_with(&baseline)
            },
        ),
        Scenario::new(
            "equivalence, 8 rounds",
            "40 unequal cases, baseline x 8",
            &make_policy(8, "kind: equivalence, margin: 15%, direction: min"),
            |rng, scale| draw_comparison(rng, 8, 8, 0.15 * scale),
        ),
        Scenario::new(
            "median difference, 8 rounds",
            "40 unchanged cases with uniform latencies",
            &make_policy(8, "kind: superiority, quantile: 0.5, direction: max"),
            |rng, scale| {
                let baseline = draw_scores(|index| (index + 1) as f64 * rng.f64());
                draw_scores(|index| (index + 1) as f64 * rng.f64() * scale).compare_with(&baseline)
            },
        ),
        Scenario::new(
            "median difference, 8 rounds",
            "40 unchanged cases with exponential latencies, baseline x 1",
            &make_policy(8, "kind: superiority, quantile: 0.5, direction: min"),
            |rng, scale| {
                let baseline =
                    ScoreTable::from_scores((0..40).map(|_| -(1.0 - rng.f64()).ln() * scale));
                draw_scores(|_| -(1.0 - rng.f64()).ln()).compare_with(&baseline)
            },
        ),
    ]
}
