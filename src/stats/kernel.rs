//! The probability from which every interval is computed: P(Σ aₖ Gₖ > 0), for independent Gₖ ~ Gamma(cₖ).
//!
//! The sum's moment generating function is M(z) = Π (1 − aₖ z)^(−cₖ). With
//! K(z) = ln M(z) − ln z, inverting it gives
//!
//! ```text
//! P = 1/(2πi) ∫ exp K(z) dz
//! ```
//!
//! along any upward contour that crosses the real axis between 0 and 1/max aₖ. K has one saddle
//! point s in that interval. K′ maps the upper half-plane into itself, so there is no other saddle
//! off the axis, and the path of steepest descent from s, on which K(z(τ)) = K(s) − τ²/2, is
//! continuous and unbounded. On that path the integrand does not oscillate:
//!
//! ```text
//! P = exp K(s) / π · ∫₀^∞ exp(−τ²/2) · Im z′(τ) dτ,    z′(τ) = −τ / K′(z)
//! ```
//!
//! The integrand is analytic and even, so the trapezoid rule converges geometrically. Each z(τ)
//! is found by Newton's method from the previous node. This is an identity evaluated numerically, to
//! about 1e-10, and not the saddle-point approximation.

use std::f64::consts::{PI, SQRT_2};

use num_complex::Complex64;
use statrs::function::beta::beta_reg;
use statrs::function::erf::erfc;

use super::cumulant::CumulantFunction;
pub use super::cumulant::Term;

/// The trapezoid rule's step in τ.
const STEP: f64 = 0.25;
/// Above this total count, the incomplete beta function is less accurate than the integral.
pub(super) const MAX_BETA_COUNT: f64 = 1e5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accuracy {
    Exact,
    /// The saddle-point approximation, for the start of a search and the limits of an integral.
    Approximate,
}

/// P(Σ aₖ Gₖ > 0). The largest coefficient must have a count of at least 1.
pub fn compute_positive_probability(
    terms: impl IntoIterator<Item = Term>,
    accuracy: Accuracy,
) -> f64 {
    let mut terms: Vec<Term> = terms
        .into_iter()
        .filter(|term| term.coefficient != 0.0 && term.count > 0.0)
        .collect();
    let (mut min_coefficient, mut max_coefficient) = (0.0_f64, 0.0_f64);
    for term in &terms {
        min_coefficient = min_coefficient.min(term.coefficient);
        max_coefficient = max_coefficient.max(term.coefficient);
    }
    if max_coefficient == 0.0 {
        return 0.0;
    }
    if min_coefficient == 0.0 {
        return 1.0;
    }
    let (mut positive_count, mut negative_count, mut has_other_terms) = (0.0, 0.0, false);
    for term in &terms {
        if term.coefficient == max_coefficient {
            positive_count += term.count;
        } else if term.coefficient == min_coefficient {
            negative_count += term.count;
        } else {
            has_other_terms = true;
        }
    }
    if !has_other_terms && positive_count + negative_count <= MAX_BETA_COUNT {
        // G₁ / (G₁ + G₂) has a beta distribution, so the interval of a rate is Clopper-Pearson's.
        let threshold = max_coefficient / (max_coefficient - min_coefficient);
        return beta_reg(negative_count, positive_count, threshold);
    }
    for term in &mut terms {
        term.coefficient /= max_coefficient;
    }
    match accuracy {
        Accuracy::Exact => integrate_steepest_descent(&terms).clamp(0.0, 1.0),
        Accuracy::Approximate => approximate_probability(&terms, max_coefficient / min_coefficient),
    }
}

/// Barndorff-Nielsen's approximation. M is finite between `min_point` and 1.
fn approximate_probability(terms: &[Term], min_point: f64) -> f64 {
    let s = find_saddle_point(terms, min_point, 0.0);
    let (mut curvature, mut third_cumulant) = (0.0, 0.0);
    for term in terms {
        let tilted = term.coefficient / (1.0 - s * term.coefficient);
        curvature += term.count * tilted.powi(2);
        third_cumulant += 2.0 * term.count * tilted.powi(3);
    }
    let standardized_point = s * curvature.sqrt();
    let z_score = if standardized_point.abs() < 1e-3 {
        standardized_point + third_cumulant / (6.0 * curvature.powf(1.5))
    } else {
        let signed_root = (-2.0 * compute_log_mgf(terms, s)).sqrt().copysign(s);
        signed_root + (standardized_point / signed_root).ln() / signed_root
    };
    erfc(z_score / SQRT_2) / 2.0
}

fn compute_log_mgf(terms: &[Term], s: f64) -> f64 {
    let compute_log = |term: &Term| -term.count * (-s * term.coefficient).ln_1p();
    terms.iter().map(compute_log).sum()
}

/// The minimum of ln M(s) − `pole_order` · ln s between `low` and 1, by safeguarded Newton iteration.
/// The largest coefficient must be 1.
fn find_saddle_point(terms: &[Term], mut low: f64, pole_order: f64) -> f64 {
    let (mut high, mut s) = (1.0, pole_order / 2.0);
    for _ in 0..200 {
        let (mut slope, mut curvature) = if pole_order > 0.0 {
            (-pole_order / s, pole_order / (s * s))
        } else {
            (0.0, 0.0)
        };
        for term in terms {
            let tilted = term.coefficient / (1.0 - s * term.coefficient);
            slope += term.count * tilted;
            curvature += term.count * tilted * tilted;
        }
        if slope < 0.0 {
            low = s;
        } else {
            high = s;
        }
        let newton = s - slope / curvature;
        if slope.abs() <= 1e-7 * curvature.sqrt() || high - low <= 2.0 * f64::EPSILON * high.abs() {
            return newton.clamp(low, high);
        }
        s = if low < newton && newton < high {
            newton
        } else {
            f64::midpoint(low, high)
        };
    }
    s
}

fn integrate_steepest_descent(terms: &[Term]) -> f64 {
    let s = find_saddle_point(terms, 0.0, 1.0);
    let log_mgf = compute_log_mgf(terms, s);
    if log_mgf < -700.0 {
        // By Chernoff's bound, the probability is at most M(s).
        return 0.0;
    }
    // K(s + δ) − K(s) = −Σ c ln(1 − δ b), where the factor 1/z is one more term.
    let mut tilted_terms = Vec::with_capacity(terms.len() + 1);
    for term in terms {
        tilted_terms.push(Term {
            coefficient: term.coefficient / (1.0 - s * term.coefficient),
            count: term.count,
        });
    }
    tilted_terms.push(Term {
        coefficient: -1.0 / s,
        count: 1.0,
    });
    let curvature: f64 = tilted_terms
        .iter()
        .map(|term| term.count * term.coefficient.powi(2))
        .sum();
    let width = curvature.sqrt().recip();
    let function = CumulantFunction::new(&tilted_terms);

    // z′ and its first two backward differences, from which the next node is extrapolated.
    let mut differences = [Complex64::new(0.0, width), Complex64::ZERO, Complex64::ZERO];
    let (mut delta, mut sum) = (Complex64::ZERO, width / 2.0);
    for step_index in 1..60 {
        let tau = f64::from(step_index) * STEP;
        let (level, weight) = (-tau * tau / 2.0, (-tau * tau / 2.0).exp());
        let [velocity, first, second] = differences;
        let predicted = delta + (velocity + first / 2.0 + second * (5.0 / 12.0)) * STEP;
        let initial_guess = if predicted.im > 0.0 { predicted } else { delta };
        // A node's error matters in proportion to its weight, and does not carry to the next node.
        let tolerance = (1e-11 / weight).min(1e-5);
        let slope;
        (delta, slope) = find_path_point(&function, initial_guess, level, tolerance);
        let next_velocity = -tau / slope;
        let next_first = next_velocity - velocity;
        differences = [next_velocity, next_first, next_first - first];
        sum += weight * next_velocity.im;
        if weight.powi(2) * next_velocity.norm_sqr() < (1e-11 * sum).powi(2) {
            break;
        }
    }
    log_mgf.exp() / s * sum * STEP / PI
}

/// Solves K(s + δ) − K(s) = `level` in the upper half-plane by Newton's method, starting at `delta`.
/// Returns δ, and K′(s + δ) to a relative error of `tolerance`.
fn find_path_point(
    function: &CumulantFunction,
    mut delta: Complex64,
    level: f64,
    tolerance: f64,
) -> (Complex64, Complex64) {
    let mut last_slope = Complex64::ONE;
    for _ in 0..100 {
        let expansion = function.expand_at(delta);
        let mut offset = expansion.refine_offset(Complex64::ZERO, level);
        if expansion.is_accurate_at(offset, tolerance) {
            for _ in 0..2 {
                offset = expansion.refine_offset(offset, level);
            }
            return (delta + offset, expansion.compute_slope(offset));
        }
        while delta.im + offset.im <= 0.0 {
            offset /= 2.0;
        }
        (delta, last_slope) = (delta + offset, expansion.compute_slope(Complex64::ZERO));
    }
    (delta, last_slope)
}
