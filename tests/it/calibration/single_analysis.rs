//! Each interval rule, on cases that are sampled from a population.

use super::scenario::Scenario;
use super::table::{ScoreTable, draw_verdict_changes, format_optional};

pub(super) fn list_scenarios() -> Vec<Scenario> {
    let groups = [
        list_rate_scenarios(),
        list_score_scenarios(),
        list_comparison_scenarios(),
    ];
    groups.into_iter().flatten().collect()
}

fn list_rate_scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "rate",
            "183 cases, 2% bad",
            "rules: [{id: r, metric: x, max: 0.02}]",
            |rng, scale| {
                ScoreTable::from_verdicts((0..183).map(|_| rng.f64() < 0.02 * scale)).into()
            },
        ),
        Scenario::new(
            "rate",
            "400 cases, 5% bad, half of the bad verdicts missing",
            "rules: [{id: r, metric: x, min: 0.95}]",
            |rng, scale| {
                ScoreTable::from_verdicts((0..400).map(|_| {
                    let is_good = rng.f64() >= 0.05 * scale;
                    format_optional((is_good || rng.bool()).then_some(is_good))
                }))
                .into()
            },
        ),
        Scenario::new(
            "rate, repeats",
            "72 cases of 3 attempts, 5% bad on all three",
            "rules: [{id: r, metric: x, min: 0.95}]",
            |rng, scale| {
                ScoreTable::from_verdict_attempts(
                    (0..72).map(|_| vec![rng.f64() >= 0.05 * scale; 3]),
                )
                .into()
            },
        ),
        Scenario::new(
            "rate, `for_each`",
            "3 groups of 54, one of them 10% bad",
            "rules: [{id: r, metric: x, min: 0.9, for_each: plugin}]",
            |rng, scale| {
                ScoreTable::from_verdicts(
                    (0..162).map(|index| index % 3 > 0 || rng.f64() >= 0.1 * scale),
                )
                .with_tag("plugin", |index| index % 3)
                .into()
            },
        ),
    ]
}

fn list_score_scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "mean",
            "100 skewed scores (a uniform variable to the 9th power)",
            "metrics: {x: {range: [0, 1]}}\nrules: [{id: r, metric: x, max: 0.1}]",
            |rng, scale| {
                ScoreTable::from_scores((0..100).map(|_| rng.f64().powi(9) * scale)).into()
            },
        ),
        Scenario::new(
            "mean",
            "122 scores, 97% at 4.5 out of 5 and 3% at 1",
            "metrics: {x: {range: [1, 5]}}\nrules: [{id: r, metric: x, min: 4.395}]",
            |rng, scale| {
                ScoreTable::from_scores(
                    (0..122).map(|_| if rng.f64() < 0.03 * scale { 1.0 } else { 4.5 }),
                )
                .into()
            },
        ),
        Scenario::new(
            "quantile",
            "p95 of 110 Pareto latencies, the slowest 2% missing",
            "rules: [{id: r, metric: x, quantile: 0.95, max: 2000}]",
            |rng, scale| {
                ScoreTable::from_scores((0..110).map(|_| {
                    let tail_probability = 1.0 - rng.f64() * scale;
                    format_optional((tail_probability >= 0.02).then_some(100.0 / tail_probability))
                }))
                .into()
            },
        ),
    ]
}

fn list_comparison_scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "non-inferiority",
            "122 pairs, 3% worse, none better",
            "rules: [{id: r, metric: x, kind: non_inferiority, margin: 0.03, direction: min}]",
            |rng, scale| draw_verdict_changes(rng, 122, 0.0, 0.03 * scale),
        ),
        Scenario::new(
            "non-inferiority",
            "400 pairs, 15% worse, 10% better",
            "rules: [{id: r, metric: x, kind: non_inferiority, margin: 0.05, direction: min}]",
            |rng, scale| draw_verdict_changes(rng, 400, 0.1, 0.15 * scale),
        ),
        Scenario::new(
            "superiority",
            "150 pairs of scores, 95% gain 0.05 and 5% lose 0.95",
            "metrics: {x: {range: [0, 1], better: higher}}\nrules: [{id: r, metric: x, kind: superiority}]",
            |rng, scale| {
                ScoreTable::from_scores((0..150).map(|_| u8::from(rng.f64() >= 0.05 * scale)))
                    .compare_with(&ScoreTable::from_scores((0..150).map(|_| 0.95)))
            },
        ),
        Scenario::new(
            "equivalence",
            "300 pairs, 7% better, 2% worse",
            "rules: [{id: r, metric: x, kind: equivalence, margin: 0.05, direction: min}]",
            |rng, scale| draw_verdict_changes(rng, 300, 0.02 + 0.05 * scale, 0.02),
        ),
        Scenario::new(
            "median difference",
            "65 pairs of latencies, half of them slower",
            "rules: [{id: r, metric: x, kind: superiority, quantile: 0.5, direction: max}]",
            |rng, scale| {
                ScoreTable::from_scores((0..65).map(|_| 1000.0 * rng.f64() * scale))
                    .compare_with(&ScoreTable::from_scores((0..65).map(|_| 500)))
            },
        ),
    ]
}
