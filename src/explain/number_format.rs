//! Formats numbers for a report. A bound rounds outward, and never onto or across a threshold.

use crate::decision::{Interval, Requirement, Unit};

const MAX_DECIMALS: i32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberFormat {
    /// A proportion is shown in percent, and a difference of proportions in points.
    pub unit: Unit,
    pub is_difference: bool,
}

impl NumberFormat {
    pub const PROPORTION: Self = Self {
        unit: Unit::Proportion,
        is_difference: false,
    };
    pub const POINTS: Self = Self {
        unit: Unit::Proportion,
        is_difference: true,
    };

    /// Returns the format of a rule's interval and thresholds.
    pub fn from_requirement(requirement: &Requirement) -> Self {
        Self {
            unit: requirement.unit,
            is_difference: requirement.kind.is_comparison(),
        }
    }

    /// Converts `value` to the displayed unit, and removes the rounding error of the conversion.
    fn scale_value(self, value: f64) -> f64 {
        let scaled = match self.unit {
            Unit::Proportion => value * 100.0,
            Unit::Number => value,
        };
        format!("{scaled:.12e}").parse().unwrap_or(scaled)
    }

    fn get_suffix(self) -> &'static str {
        match (self.unit, self.is_difference) {
            (Unit::Number, _) => "",
            (Unit::Proportion, false) => "%",
            (Unit::Proportion, true) => " points",
        }
    }

    fn format_digits(self, scaled: f64, decimals: i32) -> String {
        let digits = format!("{:.*}", decimals as usize, scaled.abs());
        if digits.bytes().all(|digit| matches!(digit, b'0' | b'.')) {
            digits
        } else if scaled < 0.0 {
            format!("−{digits}")
        } else if self.is_difference {
            format!("+{digits}")
        } else {
            digits
        }
    }

    /// Formats `value` with all its significant digits and no unit.
    pub fn format_exact_number(self, value: f64) -> String {
        // Adding zero turns −0 into +0.
        (self.scale_value(value) + 0.0)
            .to_string()
            .replace('-', "−")
    }

    /// Formats a threshold with all its significant digits.
    pub fn format_limit(self, value: f64) -> String {
        if self == Self::POINTS && self.scale_value(value) == 1.0 {
            return "1 point".to_owned();
        }
        self.format_exact_number(value) + self.get_suffix()
    }

    /// Returns the decimals that show `magnitude` to one decimal of a percent, or to three
    /// significant digits of a number.
    fn choose_decimals(self, magnitude: f64) -> i32 {
        let first_digit = if magnitude > 0.0 {
            -magnitude.log10().floor() as i32
        } else {
            0
        };
        match self.unit {
            Unit::Proportion => first_digit.clamp(1, MAX_DECIMALS),
            Unit::Number => (first_digit + 2).clamp(0, MAX_DECIMALS),
        }
    }

    /// Formats one value. A proportion below 100% is never shown as 100%.
    pub fn format_value(self, value: f64) -> String {
        let scaled = self.scale_value(value);
        let magnitude = if self.unit == Unit::Proportion && scaled < 100.0 {
            scaled.abs().min(100.0 - scaled)
        } else {
            scaled.abs()
        };
        self.format_digits(scaled, self.choose_decimals(magnitude)) + self.get_suffix()
    }

    /// Formats an estimate and its bounds: `0.8% (0.1 to 2.5)`.
    pub fn format_interval(self, interval: Interval, limits: &[f64]) -> String {
        let decimals = self.choose_interval_decimals(interval, limits);
        let estimate = match interval.estimate {
            None => "unknown".to_owned(),
            Some(value)
                if self == Self::PROPORTION && value > 0.0 && value < 1.0 && decimals == 1 =>
            {
                self.format_value(value)
            }
            Some(value) => {
                self.format_digits(self.scale_value(value), decimals) + self.get_suffix()
            }
        };
        match self.format_bounds(interval, limits) {
            Some(bounds) => format!("{estimate} ({bounds})"),
            None => estimate,
        }
    }

    /// Formats the bounds alone: `0.1 to 2.5`. Returns `None` if both ends are unbounded.
    pub fn format_bounds(self, interval: Interval, limits: &[f64]) -> Option<String> {
        let decimals = self.choose_interval_decimals(interval, limits);
        let bounds = round_outward(self.scale_bounds(interval), decimals);
        match bounds.map(|bound| Some(self.format_digits(bound?, decimals))) {
            [Some(lower), Some(upper)] => Some(format!("{lower} to {upper}")),
            [Some(lower), None] => Some(format!("{lower} or more")),
            [None, Some(upper)] => Some(format!("{upper} or less")),
            [None, None] => None,
        }
    }

    fn scale_bounds(self, interval: Interval) -> [Option<f64>; 2] {
        [interval.lower, interval.upper].map(|bound| Some(self.scale_value(bound?)))
    }

    /// Returns the fewest decimals at which each rounded bound is on the same side of every limit
    /// as the exact bound.
    fn choose_interval_decimals(self, interval: Interval, limits: &[f64]) -> i32 {
        let bounds = self.scale_bounds(interval);
        let magnitude = match (self.unit, bounds) {
            (Unit::Proportion, [Some(lower), Some(upper)]) => upper - lower,
            _ => [interval.estimate, interval.lower, interval.upper]
                .into_iter()
                .flatten()
                .map(|value| self.scale_value(value).abs())
                .fold(0.0, f64::max),
        };
        for decimals in self.choose_decimals(magnitude)..MAX_DECIMALS {
            let rounded = round_outward(bounds, decimals);
            let keeps_order = limits.iter().all(|&limit| {
                let limit = Some(self.scale_value(limit));
                bounds.map(|bound| bound.partial_cmp(&limit))
                    == rounded.map(|bound| bound.partial_cmp(&limit))
            });
            if keeps_order {
                return decimals;
            }
        }
        MAX_DECIMALS
    }
}

fn round_outward([lower, upper]: [Option<f64>; 2], decimals: i32) -> [Option<f64>; 2] {
    let factor = 10_f64.powi(decimals);
    // The tolerance keeps 0.3 × 10 from rounding up to 4.
    [
        lower.map(|value| (value * factor + 1e-9).floor() / factor),
        upper.map(|value| (value * factor - 1e-9).ceil() / factor),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_figures(
        format: NumberFormat,
        [estimate, lower, upper]: [f64; 3],
        limit: f64,
    ) -> String {
        format.format_interval(
            Interval {
                estimate: Some(estimate),
                lower: Some(lower),
                upper: Some(upper),
            },
            &[limit],
        )
    }

    #[test]
    fn bounds_round_outward_and_keep_their_side_of_the_limit() {
        assert_eq!(
            format_figures(NumberFormat::PROPORTION, [0.0075, 0.00155, 0.02176], 0.02),
            "0.8% (0.1 to 2.2)"
        );
        assert_eq!(
            format_figures(NumberFormat::PROPORTION, [0.0, 0.0, 0.019_956], 0.02),
            "0.000% (0.000 to 1.996)"
        );
        assert_eq!(
            format_figures(NumberFormat::PROPORTION, [0.0, 0.0, 0.020_064], 0.02),
            "0.0% (0.0 to 2.1)"
        );
        assert_eq!(
            format_figures(NumberFormat::PROPORTION, [0.9999, 0.95, 1.0], 0.9),
            "99.99% (95.0 to 100.0)"
        );
        let points = NumberFormat {
            unit: Unit::Proportion,
            is_difference: true,
        };
        assert_eq!(
            format_figures(points, [0.01, -0.02378, 0.04403], -0.03),
            "+1.0 points (−2.4 to +4.5)"
        );
        let number = NumberFormat {
            unit: Unit::Number,
            is_difference: false,
        };
        assert_eq!(
            format_figures(number, [1800.0, 1500.2, 1999.6], 2000.0),
            "1800.0 (1500.2 to 1999.6)"
        );
        assert_eq!(
            format_figures(number, [0.0033, 0.002_871, 0.003_998], 0.005),
            "0.00330 (0.00287 to 0.00400)"
        );
    }

    #[test]
    fn limits_keep_their_digits() {
        assert_eq!(NumberFormat::PROPORTION.format_limit(0.007), "0.7%");
        assert_eq!(
            NumberFormat {
                unit: Unit::Proportion,
                is_difference: true
            }
            .format_limit(0.03),
            "3 points"
        );
    }
}
