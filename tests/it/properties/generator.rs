//! Random cases.

use fastrand::Rng;
use oloproof_gate::run::Value;

use crate::runs::{BLANK, Case};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Verdict,
    /// An integer from 0 to 10, where lower is better.
    Score,
}

/// Cases with a random failure rate, missing rate, attempt count and clustering.
pub(crate) fn generate_cases(rng: &mut Rng, case_count: usize, kind: ValueKind) -> Vec<Case> {
    let failure_rate = rng.f64().powi(2) * 0.6;
    let missing_rate = rng.f64().powi(3) * 0.2;
    let (attempt_count, is_clustered) = (rng.usize(1..=2), rng.bool());
    let mut cases = Vec::new();
    for index in 0..case_count {
        let mut case = Case {
            attempts: Vec::new(),
            tags: vec![("plugin", index % 2)],
        };
        for _ in 0..attempt_count {
            case.attempts.push(match kind {
                _ if index > 0 && rng.f64() < missing_rate => BLANK,
                ValueKind::Score => Value::Number((rng.f64() * failure_rate * 16.0).round()),
                ValueKind::Verdict => Value::Verdict(rng.f64() >= failure_rate),
            });
        }
        if is_clustered {
            case.tags.push(("cluster", index / 2));
        }
        cases.push(case);
    }
    cases
}
