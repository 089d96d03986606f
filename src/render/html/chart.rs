//! Positions intervals and thresholds on one labelled axis.
//!
//! Positions are percentages of the width, so a plot fits any screen and its text keeps its size.

use serde::Serialize;

use super::badge::Badge;
use super::scale::Scale;
use crate::decision::{Interval, Unit};
use crate::explain::NumberFormat;

const MAX_DECIMAL_LABEL_CHARS: usize = 7;

/// The numbers of one row.
#[derive(Clone, Copy, Default)]
pub(super) struct RowValues {
    pub interval: Interval,
    /// The interval without the allowance for the judge.
    pub unadjusted: Option<Interval>,
    pub baseline: Option<f64>,
}

/// The vertical lines that every row is read against.
#[derive(Clone, Copy, Default)]
pub(super) struct ReferenceLines {
    pub floor: Option<f64>,
    pub ceiling: Option<f64>,
    /// A line at zero, with neither side shaded.
    pub has_zero_line: bool,
}

/// The text of one row.
#[derive(Serialize)]
pub(super) struct Caption {
    pub name: String,
    pub badge: Option<Badge>,
    pub measured: String,
}

/// Rows that share an axis.
#[derive(Serialize)]
pub(super) struct Chart {
    /// `None` if no row has a value.
    axis: Option<Axis>,
    rows: Vec<ChartRow>,
}

#[derive(Serialize)]
struct Axis {
    title: String,
    ticks: Vec<Tick>,
    floor: Option<Tick>,
    ceiling: Option<Tick>,
    zero: Option<f64>,
}

#[derive(Serialize)]
struct Tick {
    x: f64,
    label: String,
}

#[derive(Serialize)]
struct ChartRow {
    #[serde(flatten)]
    caption: Caption,
    marks: Option<Marks>,
}

/// Positions. An unbounded end has none.
#[derive(Serialize)]
struct Marks {
    estimate: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
    unadjusted: Option<[f64; 2]>,
    baseline: Option<f64>,
}

impl RowValues {
    fn iter_values(self) -> impl Iterator<Item = f64> {
        [self.interval, self.unadjusted.unwrap_or_default()]
            .into_iter()
            .flat_map(|interval| [interval.estimate, interval.lower, interval.upper])
            .chain([self.baseline])
            .flatten()
    }

    fn compute_marks(self, scale: &Scale) -> Option<Marks> {
        self.iter_values().next()?;
        let unadjusted = self.unadjusted.unwrap_or_default();
        let [
            estimate,
            lower,
            upper,
            unadjusted_lower,
            unadjusted_upper,
            baseline,
        ] = [
            self.interval.estimate,
            self.interval.lower,
            self.interval.upper,
            unadjusted.lower,
            unadjusted.upper,
            self.baseline,
        ]
        .map(|value| Some(scale.compute_position(value?)));
        Some(Marks {
            estimate,
            lower,
            upper,
            unadjusted: unadjusted_lower.zip(unadjusted_upper).map(Into::into),
            baseline,
        })
    }
}

impl Chart {
    /// `quantity` is what the axis measures or, for a difference, what it measures the change in.
    pub(super) fn new(
        quantity: &str,
        format: NumberFormat,
        lines: ReferenceLines,
        rows: Vec<(Caption, RowValues)>,
    ) -> Self {
        let mut values: Vec<f64> = rows.iter().flat_map(|(_, row)| row.iter_values()).collect();
        if !values.is_empty() {
            values.extend(lines.floor);
            values.extend(lines.ceiling);
            values.extend(lines.has_zero_line.then_some(0.0));
        }
        let scale = Scale::fit_values(&values);
        let mut chart_rows = Vec::new();
        for (caption, row) in rows {
            let marks = scale.as_ref().and_then(|scale| row.compute_marks(scale));
            chart_rows.push(ChartRow { caption, marks });
        }
        Self {
            axis: scale.map(|scale| Axis::new(quantity, format, lines, &scale)),
            rows: chart_rows,
        }
    }
}

impl Axis {
    fn new(quantity: &str, format: NumberFormat, lines: ReferenceLines, scale: &Scale) -> Self {
        let values = scale.list_ticks();
        let labeller = TickLabeller {
            scale,
            format,
            is_scientific: needs_scientific_notation(format, &values),
        };
        Self {
            title: match (format.is_difference, format.unit) {
                (true, Unit::Proportion) => format!("change in {quantity}, in percentage points"),
                (true, Unit::Number) => format!("change in {quantity}"),
                (false, _) => quantity.to_owned(),
            },
            ticks: values
                .into_iter()
                .map(|value| labeller.make_tick(value))
                .collect(),
            floor: lines.floor.map(|value| labeller.make_tick(value)),
            ceiling: lines.ceiling.map(|value| labeller.make_tick(value)),
            zero: lines.has_zero_line.then(|| scale.compute_position(0.0)),
        }
    }
}

/// One axis uses one notation, so this looks at the longest label in each.
fn needs_scientific_notation(format: NumberFormat, values: &[f64]) -> bool {
    let mut decimal_width = 0;
    let mut scientific_width = 0;
    for value in values {
        decimal_width = value.to_string().len().max(decimal_width);
        scientific_width = format!("{value:e}").len().max(scientific_width);
    }
    format.unit == Unit::Number && decimal_width > MAX_DECIMAL_LABEL_CHARS.max(scientific_width)
}

struct TickLabeller<'a> {
    scale: &'a Scale,
    format: NumberFormat,
    is_scientific: bool,
}

impl TickLabeller<'_> {
    fn make_tick(&self, value: f64) -> Tick {
        let sign = if self.format.is_difference && value > 0.0 {
            "+"
        } else {
            ""
        };
        let number = if self.is_scientific && value != 0.0 {
            format!("{value:e}").replace('-', "−")
        } else if self.format.is_difference {
            // The title of the axis has the unit.
            self.format.format_exact_number(value)
        } else {
            self.format.format_limit(value)
        };
        Tick {
            x: self.scale.compute_position(value),
            label: format!("{sign}{number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_labels(values: &[f64]) -> Vec<String> {
        let format = NumberFormat {
            unit: Unit::Number,
            is_difference: true,
        };
        let scale = Scale::fit_values(values).unwrap();
        let axis = Axis::new("cost", format, ReferenceLines::default(), &scale);
        axis.ticks.into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn axis_uses_one_notation() {
        assert_eq!(
            list_labels(&[-0.0001, 0.00005]),
            ["−1e−4", "−5e−5", "0", "+5e−5"]
        );
        assert_eq!(list_labels(&[-0.1, 0.05]), ["−0.1", "−0.05", "0", "+0.05"]);
    }
}
