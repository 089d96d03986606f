//! A generative model of one metric on one system, fitted to a run with repeats.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::decision::Subject;
use crate::run::{MetricKind, MetricMetadata, MissingReason, Polarity, System, Value, Values};

/// Pass probabilities are multiples of 1/40, so that 0 and 1 are among them.
const GRID_SIZE: usize = 41;
const EM_ITERATION_COUNT: usize = 500;

type GridWeights = [f64; GRID_SIZE];

pub(super) struct MetricModel {
    pub(super) subject: Subject,
    pub(super) name: String,
    pub(super) metadata: MetricMetadata,
    /// By case. `None` if the metric does not apply to it.
    cases: Vec<Option<CaseModel>>,
    /// The cause of each attempt without a value, among `attempt_count` attempts.
    missing_reasons: Vec<MissingReason>,
    attempt_count: usize,
    posteriors: BTreeMap<VerdictCounts, GridWeights>,
}

#[derive(Default)]
struct CaseModel {
    counts: VerdictCounts,
    numbers: Vec<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct VerdictCounts {
    good_count: u32,
    bad_count: u32,
}

impl MetricModel {
    /// `values` has one value for each attempt of `system`.
    pub(super) fn from_values(
        subject: Subject,
        name: String,
        metadata: MetricMetadata,
        system: &System,
        values: &Values,
    ) -> Self {
        let good_verdict = metadata.polarity != Some(Polarity::Lower);
        let mut cases: Vec<Option<CaseModel>> = Vec::new();
        let (mut missing_reasons, mut attempt_count) = (Vec::new(), 0);
        for (attempt, value) in values.iter().enumerate() {
            if value == Value::NotApplicable {
                continue;
            }
            attempt_count += 1;
            let case = system.get_case(attempt) as usize;
            cases.resize_with(cases.len().max(case + 1), || None);
            let case = cases[case].get_or_insert_default();
            match value {
                Value::Verdict(verdict) if verdict == good_verdict => case.counts.good_count += 1,
                Value::Verdict(_) => case.counts.bad_count += 1,
                Value::Number(number) => case.numbers.push(number),
                Value::Missing(reason) => missing_reasons.push(reason),
                Value::NotApplicable => {}
            }
        }
        Self {
            posteriors: fit_posteriors(cases.iter().flatten().map(|case| case.counts)),
            subject,
            name,
            metadata,
            cases,
            missing_reasons,
            attempt_count,
        }
    }

    pub(super) fn has_missing_values(&self) -> bool {
        !self.missing_reasons.is_empty()
    }

    /// The proportion of good verdicts. `None` for a score.
    pub(super) fn compute_good_rate(&self) -> Option<f64> {
        let (mut good_count, mut verdict_count) = (0.0, 0.0);
        for CaseModel { counts, .. } in self.cases.iter().flatten() {
            good_count += f64::from(counts.good_count);
            verdict_count += f64::from(counts.good_count + counts.bad_count);
        }
        (verdict_count > 0.0).then(|| good_count / verdict_count)
    }

    /// Draws each case's probability of a good verdict from its posterior.
    pub(super) fn draw_probabilities(&self, rng: &mut Rng) -> Vec<f64> {
        let mut probabilities = vec![0.0; self.cases.len()];
        for (probability, case) in probabilities.iter_mut().zip(&self.cases) {
            let Some(case) = case else {
                continue;
            };
            let mut remainder = rng.f64();
            let index = self.posteriors[&case.counts].iter().position(|weight| {
                remainder -= weight;
                remainder < 0.0
            });
            *probability = get_grid_point(index.unwrap_or(GRID_SIZE - 1));
        }
        probabilities
    }

    /// A score is resampled from the case's own values.
    pub(super) fn draw_value(&self, case: u32, probabilities: &[f64], rng: &mut Rng) -> Value {
        let Some(Some(model)) = self.cases.get(case as usize) else {
            return Value::NotApplicable;
        };
        if let Some(&reason) = self.missing_reasons.get(rng.usize(..self.attempt_count)) {
            return Value::Missing(reason);
        }
        if self.metadata.kind == Some(MetricKind::Number) {
            let number = rng.choice(&model.numbers);
            return number.map_or(Value::Missing(MissingReason::Blank), |&n| Value::Number(n));
        }
        let is_good = rng.f64() < probabilities[case as usize];
        Value::Verdict(is_good == (self.metadata.polarity != Some(Polarity::Lower)))
    }
}

fn get_grid_point(index: usize) -> f64 {
    index as f64 / (GRID_SIZE - 1) as f64
}

/// Fits the distribution of the cases' probabilities by expectation-maximization, and returns the
/// posterior for each pair of counts. A case's own rate would understate its variance: with two
/// attempts, most flaky cases look stable.
fn fit_posteriors(
    cases: impl Iterator<Item = VerdictCounts>,
) -> BTreeMap<VerdictCounts, GridWeights> {
    let mut frequencies: BTreeMap<VerdictCounts, f64> = BTreeMap::new();
    for counts in cases {
        *frequencies.entry(counts).or_default() += 1.0;
    }
    let likelihoods: Vec<GridWeights> = frequencies.keys().map(compute_likelihoods).collect();
    let mut prior = [1.0; GRID_SIZE];
    for _ in 0..EM_ITERATION_COUNT {
        let mut next_prior = [0.0; GRID_SIZE];
        for (likelihood, frequency) in likelihoods.iter().zip(frequencies.values()) {
            let posterior = compute_posterior(&prior, likelihood);
            for (total, weight) in next_prior.iter_mut().zip(posterior) {
                *total += frequency * weight;
            }
        }
        prior = next_prior;
    }
    let posteriors = likelihoods
        .iter()
        .map(|likelihood| compute_posterior(&prior, likelihood));
    frequencies.into_keys().zip(posteriors).collect()
}

/// Scaled so that the largest is 1, which avoids underflow with many attempts.
fn compute_likelihoods(counts: &VerdictCounts) -> GridWeights {
    let compute_term = |count: u32, probability: f64| match count {
        0 => 0.0,
        _ => f64::from(count) * probability.ln(),
    };
    let logarithms: GridWeights = std::array::from_fn(|index| {
        let probability = get_grid_point(index);
        compute_term(counts.good_count, probability)
            + compute_term(counts.bad_count, 1.0 - probability)
    });
    let max_logarithm = logarithms.into_iter().fold(f64::NEG_INFINITY, f64::max);
    logarithms.map(|logarithm| (logarithm - max_logarithm).exp())
}

fn compute_posterior(prior: &GridWeights, likelihood: &GridWeights) -> GridWeights {
    let weights: GridWeights = std::array::from_fn(|index| prior[index] * likelihood[index]);
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}
