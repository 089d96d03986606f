//! Root finding and integer search on monotone functions.

use super::kernel::Accuracy;

/// The parameters of [`find_root`].
#[derive(Clone, Copy)]
pub(super) struct RootSearch {
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) initial_guess: f64,
    /// The first bracketing step. Each later step is twice the previous one.
    pub(super) step: f64,
    /// The accepted error, approximately in standard deviations.
    pub(super) tolerance: f64,
}

/// Maps a probability to a scale on which a tail probability is nearly linear, so that the secant
/// method converges in a few iterations.
fn linearize_probability(probability: f64) -> f64 {
    let probability = probability.clamp(1e-300, 1.0 - 1e-16);
    (-(-probability).ln_1p()).sqrt() - (-probability.ln()).sqrt()
}

/// The `x` in `[low, high]` at which the decreasing function `compute_probability` equals `level`.
///
/// Returns `low` if the function is never above `level`, and `high` if it always is.
pub(super) fn find_root(
    compute_probability: impl Fn(f64) -> f64,
    level: f64,
    search: RootSearch,
) -> f64 {
    let RootSearch {
        low,
        high,
        initial_guess,
        mut step,
        tolerance,
    } = search;
    let target = linearize_probability(level);
    let compute_residual = |x: f64| linearize_probability(compute_probability(x)) - target;
    let mut a = initial_guess.clamp(low, high);
    let mut residual_a = compute_residual(a);
    let (mut b, mut residual_b) = (a, residual_a);
    while (residual_b > 0.0) == (residual_a > 0.0) {
        let (boundary, signed_step) = if residual_b > 0.0 {
            (high, step)
        } else {
            (low, -step)
        };
        if b == boundary {
            return b;
        }
        (a, residual_a) = (b, residual_b);
        b = (a + signed_step).clamp(low, high);
        residual_b = compute_residual(b);
        step *= 2.0;
    }
    // Regula falsi with the Anderson-Björck weight, so that both endpoints converge.
    for _ in 0..200 {
        if residual_b.abs() <= tolerance {
            return b;
        }
        let secant = b - residual_b * (b - a) / (residual_b - residual_a);
        let x = if a.min(b) < secant && secant < a.max(b) {
            secant
        } else {
            f64::midpoint(a, b)
        };
        if x == a || x == b {
            break;
        }
        let residual = compute_residual(x);
        if (residual > 0.0) == (residual_b > 0.0) {
            let weight = 1.0 - residual / residual_b;
            residual_a *= if weight > 0.1 { weight } else { 0.5 };
        } else {
            (a, residual_a) = (b, residual_b);
        }
        (b, residual_b) = (x, residual);
    }
    a.max(b)
}

/// [`find_root`] on the exact `compute_probability`, started from the root of its approximation.
pub(super) fn find_root_from_approximation(
    compute_probability: impl Fn(f64, Accuracy) -> f64,
    level: f64,
    search: RootSearch,
) -> f64 {
    /// The assumed relative error of the approximation's slope.
    const SLOPE_ERROR: f64 = 0.1;
    let target = linearize_probability(level);
    let compute_residual =
        |x: f64, accuracy| linearize_probability(compute_probability(x, accuracy)) - target;
    let mut x = find_root(
        |x| compute_probability(x, Accuracy::Approximate),
        level,
        RootSearch {
            tolerance: 1e-4,
            ..search
        },
    );
    let step = search.step / 100.0;
    if search.low < x - step && x + step < search.high {
        let [left, right] =
            [x - step, x + step].map(|x| compute_residual(x, Accuracy::Approximate));
        let mut slope = (right - left) / (2.0 * step);
        let mut previous = None;
        // The error after a step of the secant method is the product of the two errors before it.
        for _ in 0..5 {
            let residual = compute_residual(x, Accuracy::Exact);
            let mut previous_error = SLOPE_ERROR;
            if let Some((previous_x, previous_residual)) = previous.replace((x, residual)) {
                slope = (residual - previous_residual) / (x - previous_x);
                previous_error = previous_residual;
            }
            x -= residual / slope;
            if !(slope < 0.0 && search.low < x && x < search.high) {
                break;
            }
            if (residual * previous_error).abs() <= search.tolerance {
                return x;
            }
        }
    }
    find_root(|x| compute_probability(x, Accuracy::Exact), level, search)
}

/// The least integer in `min..=max` for which the monotone `predicate` is true.
pub fn search_exponential(min: u64, max: u64, predicate: impl Fn(u64) -> bool) -> Option<u64> {
    let (mut low, mut high, mut step) = (min, min, 1);
    while !predicate(high) {
        if high >= max {
            return None;
        }
        (low, high, step) = (high + 1, (high + step).min(max), step * 2);
    }
    while low < high {
        let middle = u64::midpoint(low, high);
        if predicate(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    Some(high)
}
