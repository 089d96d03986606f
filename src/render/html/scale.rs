//! A linear axis with round ticks.

/// The percentage of the width that is reserved at each end for the outermost labels.
const MARGIN_PERCENT: f64 = 7.0;
/// The most steps that the values span. More would not leave room for labels on a phone.
const MAX_STEPS: f64 = 4.0;

/// Ticks at each multiple of `mantissa`e`exponent`, from `first_step` to `last_step`.
pub(super) struct Scale {
    mantissa: i64,
    exponent: i32,
    first_step: i64,
    last_step: i64,
}

impl Scale {
    /// Returns the smallest scale that contains `values`, or `None` if their span is not finite.
    pub(super) fn fit_values(values: &[f64]) -> Option<Self> {
        let mut min = values.iter().copied().reduce(f64::min)?;
        let mut max = values.iter().copied().reduce(f64::max)?;
        // Values that cannot be told apart are shown against zero.
        if max - min <= 1e-9 * max.abs().max(min.abs()) {
            max = if min == 0.0 { 1.0 } else { max.max(0.0) };
            min = min.min(0.0);
        }
        let min_step = (max - min) / MAX_STEPS;
        if !min_step.is_normal() {
            return None;
        }
        let exponent = min_step.log10().floor() as i32;
        let mantissa = [1, 2, 5]
            .into_iter()
            .find(|&mantissa| parse_decimal(mantissa, exponent) >= min_step)
            .unwrap_or(10);
        let step = parse_decimal(mantissa, exponent);
        // The tolerance keeps a value that is on a tick from adding another tick.
        Some(Self {
            mantissa,
            exponent,
            first_step: (min / step + 1e-9).floor() as i64,
            last_step: (max / step - 1e-9).ceil() as i64,
        })
    }

    /// Returns the position of `value` as a percentage of the width.
    pub(super) fn compute_position(&self, value: f64) -> f64 {
        let steps = value / parse_decimal(self.mantissa, self.exponent) - self.first_step as f64;
        let step_count = (self.last_step - self.first_step) as f64;
        let position = MARGIN_PERCENT + (100.0 - 2.0 * MARGIN_PERCENT) * steps / step_count;
        (position * 100.0).round() / 100.0
    }

    pub(super) fn list_ticks(&self) -> Vec<f64> {
        (self.first_step..=self.last_step)
            .map(|step| parse_decimal(step * self.mantissa, self.exponent))
            .collect()
    }
}

/// Unlike `powi`, parsing gives the same result on every platform.
fn parse_decimal(mantissa: i64, exponent: i32) -> f64 {
    format!("{mantissa}e{exponent}").parse().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_ticks(values: &[f64]) -> Option<Vec<f64>> {
        Scale::fit_values(values).map(|scale| scale.list_ticks())
    }

    #[test]
    fn ticks_are_round_and_contain_the_values() {
        assert_eq!(compute_ticks(&[0.901, 1.0]).unwrap(), [0.9, 0.95, 1.0]);
        assert_eq!(
            compute_ticks(&[-0.024, 0.044]).unwrap(),
            [-0.04, -0.02, 0.0, 0.02, 0.04, 0.06]
        );
        assert_eq!(
            compute_ticks(&[1500.0, 2000.0]).unwrap(),
            [1400.0, 1600.0, 1800.0, 2000.0]
        );
    }

    #[test]
    fn single_value_is_shown_against_zero() {
        assert_eq!(compute_ticks(&[3.0, 3.0]).unwrap(), [0.0, 1.0, 2.0, 3.0]);
        assert_eq!(compute_ticks(&[0.0]).unwrap(), [0.0, 0.5, 1.0]);
    }

    #[test]
    fn infinite_or_empty_span_has_no_scale() {
        assert_eq!(compute_ticks(&[]), None);
        assert_eq!(compute_ticks(&[f64::MIN, f64::MAX]), None);
    }
}
