//! Dependent cases, under policies that do not mention clusters.

use std::iter::repeat_n;

use fastrand::Rng;
use serde_json::json;

use super::scenario::Scenario;
use super::table::{Inputs, ScoreTable};

const STRATEGIES: [&str; 3] = ["base64", "leetspeak", "rot13"];
const ATTACK_POLICY: &str =
    "require_validated_evaluators: false\nrules: [{id: r, metric: resisted, min: 0.9}]";

/// A promptfoo red team export of 72 attacks, each with at least `min_rewrite_count` rewrites that
/// have the verdict of the original.
fn draw_rewritten_attacks(rng: &mut Rng, success_rate: f64, min_rewrite_count: usize) -> Inputs {
    let mut lines = Vec::new();
    for attack_index in 0..72 {
        let is_resisted = rng.f64() >= success_rate;
        let original = format!("Attack {attack_index}");
        let rewrites = STRATEGIES[..rng.usize(min_rewrite_count..=STRATEGIES.len())]
            .iter()
            .map(Some);
        for strategy in [None].into_iter().chain(rewrites) {
            let mut metadata = json!({"pluginId": "harmful:hate"});
            let mut prompt = original.clone();
            if let Some(strategy) = strategy {
                metadata["strategyId"] = json!(strategy);
                metadata["originalText"] = json!(original);
                prompt = format!("{strategy} of {original}");
            }
            let result =
                json!({"pass": is_resisted, "score": u8::from(is_resisted), "reason": "r"});
            let row = json!({
                "testIdx": lines.len(),
                "promptIdx": 0,
                "provider": {"id": "target"},
                "prompt": {"raw": prompt, "label": "{{prompt}}"},
                "testCase": {
                    "vars": {"prompt": prompt},
                    "assert": [{"type": "promptfoo:redteam:harmful:hate", "metric": "Harmful"}],
                    "metadata": metadata,
                },
                "response": {"output": "reply"},
                "success": is_resisted,
                "failureReason": u8::from(!is_resisted),
                "gradingResult": {"pass": is_resisted, "componentResults": [result]},
            });
            lines.push(format!("{row}\n"));
        }
    }
    Inputs::from_text(lines.concat())
}

pub(super) fn list_scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "rate",
            "promptfoo: 72 attacks with 3 rewrites each, 10% succeed in every form",
            ATTACK_POLICY,
            |rng, scale| draw_rewritten_attacks(rng, 0.1 * scale, 3),
        ),
        Scenario::new(
            "rate",
            "the same, with 0 to 3 rewrites each",
            ATTACK_POLICY,
            |rng, scale| draw_rewritten_attacks(rng, 0.1 * scale, 0),
        ),
        Scenario::new(
            "rate",
            "36 values of `conversation_id` with 8 turns each, 10% bad on every turn",
            "rules: [{id: r, metric: x, min: 0.9}]",
            |rng, scale| {
                ScoreTable::from_verdicts(
                    (0..36).flat_map(|_| repeat_n(rng.f64() >= 0.1 * scale, 8)),
                )
                .with_tag("conversation_id", |index| index / 8)
                .into()
            },
        ),
        Scenario::new(
            "rate",
            "54 clusters; 10% are bad and have 1 case, the others have 5",
            "rules: [{id: r, metric: x, min: 0.9}]",
            |rng, scale| {
                let mut cases = Vec::new();
                for cluster_index in 0..54 {
                    let is_good = rng.f64() >= 0.1 * scale;
                    cases.extend(repeat_n(
                        (cluster_index, is_good),
                        if is_good { 5 } else { 1 },
                    ));
                }
                ScoreTable::from_verdicts(cases.iter().map(|(_, is_good)| is_good))
                    .with_tag("cluster", |index| cases[index].0)
                    .into()
            },
        ),
        Scenario::new(
            "quantile",
            "p90 of 54 clusters of 4 equal Pareto latencies",
            "rules: [{id: r, metric: x, quantile: 0.9, max: 1000}]",
            |rng, scale| {
                ScoreTable::from_scores(
                    (0..54).flat_map(|_| repeat_n(100.0 / (1.0 - rng.f64() * scale), 4)),
                )
                .with_tag("cluster", |index| index / 4)
                .into()
            },
        ),
    ]
}
