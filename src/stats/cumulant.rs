//! Evaluates F(δ) = −Σ count · ln(1 − δ · coefficient) at complex δ, four terms at a time.

use num_complex::Complex64;
use wide::f64x4;

const LANE_COUNT: usize = 4;

/// One gamma variable of the kernel's sum. `count` is its shape parameter, and may be fractional.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub coefficient: f64,
    pub count: f64,
}

/// The terms of F. The last vector is padded with terms that are 0.
pub(super) struct CumulantFunction {
    /// Coefficients and counts.
    vectors: Vec<(f64x4, f64x4)>,
}

/// F's Taylor polynomial at one point.
pub(super) struct Expansion {
    value: Complex64,
    /// Σ count · rᵏ for k from 1 to 3, where r = coefficient / (1 − δ · coefficient).
    power_sums: [Complex64; 3],
    /// Σ count · |r|⁴, which bounds the next term.
    remainder_bound: f64,
}

impl CumulantFunction {
    pub(super) fn new(terms: &[Term]) -> Self {
        let mut vectors = Vec::with_capacity(terms.len().div_ceil(LANE_COUNT));
        for chunk in terms.chunks(LANE_COUNT) {
            let (mut coefficients, mut counts) = ([0.0; LANE_COUNT], [0.0; LANE_COUNT]);
            for (lane, term) in chunk.iter().enumerate() {
                (coefficients[lane], counts[lane]) = (term.coefficient, term.count);
            }
            vectors.push((coefficients.into(), counts.into()));
        }
        Self { vectors }
    }

    /// `delta` must be in the upper half-plane.
    pub(super) fn expand_at(&self, delta: Complex64) -> Expansion {
        // The real and imaginary parts of the value, and of each power sum.
        let mut sums = [(f64x4::ZERO, f64x4::ZERO); 4];
        let mut remainder_bound = f64x4::ZERO;
        for &(coefficient, count) in &self.vectors {
            let (x_re, x_im) = (coefficient * delta.re, coefficient * delta.im);
            let complement_re = 1.0 - x_re;
            let squared_modulus = complement_re * complement_re + x_im * x_im;
            let inverse = 1.0 / squared_modulus;
            // Where x is tiny and the count is in the millions, the rounding of |1 − x|² matters.
            let squared_x = x_re * x_re + x_im * x_im;
            let rounding_error = (squared_x - 2.0 * x_re) - (squared_modulus - 1.0);
            let correction = (rounding_error * inverse) & squared_x.simd_lt(f64x4::splat(0.25));
            sums[0].0 -= count * 0.5 * (squared_modulus.ln() + correction);
            sums[0].1 += count * x_im.atan2(complement_re);

            let scale = coefficient * inverse;
            let (ratio_re, ratio_im) = (scale * complement_re, scale * x_im);
            let (mut power_re, mut power_im) = (count, f64x4::ZERO);
            for sum in &mut sums[1..] {
                (power_re, power_im) = (
                    power_re * ratio_re - power_im * ratio_im,
                    power_re * ratio_im + power_im * ratio_re,
                );
                *sum = (sum.0 + power_re, sum.1 + power_im);
            }
            let squared_ratio = scale * coefficient;
            remainder_bound += count * squared_ratio * squared_ratio;
        }
        let sum_lanes = |vector: f64x4| vector.to_array().iter().sum();
        let [value, power_sums @ ..] =
            sums.map(|(re, im)| Complex64::new(sum_lanes(re), sum_lanes(im)));
        Expansion {
            value,
            power_sums,
            remainder_bound: sum_lanes(remainder_bound),
        }
    }
}

impl Expansion {
    /// The polynomial's derivative at `offset` from its point.
    pub(super) fn compute_slope(&self, offset: Complex64) -> Complex64 {
        let [first, second, third] = self.power_sums;
        first + offset * (second + offset * third)
    }

    /// One step of Newton's method from `offset`, toward where the polynomial equals `level`.
    pub(super) fn refine_offset(&self, offset: Complex64, level: f64) -> Complex64 {
        let [first, second, third] = self.power_sums;
        let value = self.value + offset * (first + offset * (second / 2.0 + offset * third / 3.0));
        offset + (level - value) / self.compute_slope(offset)
    }

    /// Whether the slope at `offset` has a relative error of about `tolerance` or less.
    pub(super) fn is_accurate_at(&self, offset: Complex64, tolerance: f64) -> bool {
        let [first, second, _] = self.power_sums;
        let (squared_offset, squared_slope) = (offset.norm_sqr(), first.norm_sqr());
        // The first condition makes two more steps of `refine_offset` enough.
        squared_offset * second.norm_sqr() <= 1e-4 * squared_slope
            && squared_offset.powi(3) * self.remainder_bound.powi(2)
                <= tolerance.powi(2) * squared_slope
    }
}
