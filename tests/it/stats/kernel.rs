//! The kernel's numerical integral, against an exact recurrence.

use std::iter::repeat_n;

use oloproof_gate::stats::SampleBuilder;
use oloproof_gate::stats::kernel::{Accuracy, Term, compute_positive_probability};

use super::ALPHA;

/// P(Σ aᵢEᵢ > 0) for unit exponentials Eᵢ, by the recurrence that memorylessness gives.
fn compute_by_recurrence(coefficients: &[f64]) -> f64 {
    let negatives: Vec<f64> = coefficients
        .iter()
        .filter(|&&a| a < 0.0)
        .map(|a| -a)
        .collect();
    let mut previous_row = vec![0.0; negatives.len()];
    let mut probability = 0.0;
    for positive in coefficients.iter().filter(|&&a| a > 0.0) {
        probability = 1.0;
        for (cell, negative) in previous_row.iter_mut().zip(&negatives) {
            probability = (positive * probability + negative * *cell) / (positive + negative);
            *cell = probability;
        }
    }
    probability
}

fn assert_kernel_is_exact(terms: &[(f64, usize)]) {
    let coefficients: Vec<f64> = terms
        .iter()
        .flat_map(|&(a, count)| repeat_n(a, count))
        .collect();
    let expected = compute_by_recurrence(&coefficients);
    let actual = compute_positive_probability(
        terms.iter().map(|&(coefficient, count)| Term {
            coefficient,
            count: count as f64,
        }),
        Accuracy::Exact,
    );
    assert!(
        (actual - expected).abs() < 2e-9,
        "expected {expected}, got {actual} for {terms:?}"
    );
}

#[test]
fn kernel_matches_recurrence() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let max_count = [1, 4, 60][rng.usize(..3)];
        let mut terms = Vec::new();
        for _ in 0..rng.usize(1..=8) {
            let coefficient = (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-4..2));
            terms.push((coefficient, rng.usize(1..=max_count)));
        }
        assert_kernel_is_exact(&terms);
    }
    assert_kernel_is_exact(&[(1.0, 1), (-3.7e-6, 1_000_000)]);
    assert_kernel_is_exact(&[(1.0, 1), (0.5, 2), (-1e-6, 2_000_000), (-3e-6, 1_000_000)]);
    assert_kernel_is_exact(&[(1.0, 1), (2e-6, 1_500_000), (-0.9, 3)]);
}

/// The limits of the judge's integrals rest on this.
#[test]
fn approximation_is_within_a_factor_of_two_in_both_tails() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let mut coefficients = Vec::new();
        let mut terms = Vec::new();
        for _ in 0..rng.usize(2..=8) {
            let coefficient = (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-6..2));
            let count = rng.usize(1..=30);
            coefficients.extend(repeat_n(coefficient, count));
            let count = count as f64;
            terms.push(Term { coefficient, count });
        }
        let expected = compute_by_recurrence(&coefficients);
        let actual = compute_positive_probability(terms.clone(), Accuracy::Approximate);
        for (actual, expected) in [(actual, expected), (1.0 - actual, 1.0 - expected)] {
            let ratio = (actual + 1e-12) / (expected + 1e-12);
            assert!((0.5..2.0).contains(&ratio), "{ratio} for {terms:?}");
        }
    }
}

#[test]
fn compressed_sample_matches_recurrence() {
    let mut rng = fastrand::Rng::with_seed(2);
    let transforms: [fn(f64) -> f64; 7] = [
        |u| u,
        |u| u.powi(12),
        |u| 1.0 - u.powi(30),
        |u| 0.3 + u * 1e-6,
        |u| if u < 0.01 { 1.0 } else { u * 0.01 },
        |u| (u * 3.0).floor() / 2.0 * (1.0 - u * 1e-15),
        |_| 0.4,
    ];
    for transform in transforms {
        for size in [1, 7, 40, 400, 1500] {
            let values: Vec<f64> = (0..size).map(|_| transform(rng.f64())).collect();
            let mut builder = SampleBuilder::default();
            for &value in &values {
                builder.add_units(value, 1.0, 1.0);
            }
            let upper = builder.build_sample().find_upper_bound(ALPHA);
            let coefficients: Vec<f64> = values
                .iter()
                .chain(&[1.0])
                .map(|value| value - upper)
                .collect();
            let p_value = compute_by_recurrence(&coefficients);
            assert!(
                upper > 1.0 - 1e-6 || (p_value - ALPHA).abs() < 1e-8,
                "{size} values: the p-value at {upper} is {p_value}"
            );
        }
    }
}
