//! Floating-point arithmetic whose result does not depend on the order of the cases.

/// A sum that carries the rounding error of each addition (Knuth's two-sum).
#[derive(Clone, Copy, Default)]
pub(crate) struct CompensatedSum {
    sum: f64,
    error: f64,
}

impl CompensatedSum {
    #[inline]
    pub(crate) fn add_term(&mut self, term: f64) {
        let sum = self.sum + term;
        let added = sum - self.sum;
        self.error = self.error + (self.sum - (sum - added)) + (term - added);
        self.sum = sum;
    }

    pub(crate) fn get_total(self) -> f64 {
        if self.sum.is_finite() {
            self.sum + self.error
        } else {
            self.sum
        }
    }
}

/// Rounds to 14 significant digits, so that 0.1 + 0.2 is within a limit of 0.3.
pub(crate) fn round_to_significant_digits(value: f64) -> f64 {
    // Adding 0.0 turns -0.0 into 0.0.
    format!("{value:.13e}").parse::<f64>().unwrap_or(value) + 0.0
}

/// Rounds `difference` to 12 digits of `magnitude`, so that 0.9 - 0.8 equals 0.8 - 0.7.
pub(crate) fn round_difference(difference: f64, magnitude: f64) -> f64 {
    let scale = 10_f64.powi(12 - magnitude.log10().ceil().clamp(-200.0, 200.0) as i32);
    (difference * scale).round() / scale
}
