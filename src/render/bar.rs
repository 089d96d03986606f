//! Draws an interval and its thresholds as text.

use crate::report::Plot;

const WIDTH: usize = 16;

/// Draws `plot` like `[──●─────┃─]··`. Marks are in the order of their values, so a threshold is
/// always on the correct side of each bound.
pub(super) fn draw_bar(plot: &Plot) -> String {
    let marks = sort_marks(plot);
    let min = marks.first().map_or(0.0, |mark| mark.value);
    let max = marks.last().map_or(0.0, |mark| mark.value);
    let fill_count = WIDTH - 2 - marks.len();
    let mut is_inside = plot.interval.lower.is_none();
    let mut output = get_fill(is_inside).to_owned();
    let mut filled_count = 0;
    for Mark { value, symbol } in marks {
        let offset = if max > min {
            ((value - min) / (max - min) * fill_count as f64).round() as usize
        } else {
            fill_count / 2
        };
        output += &get_fill(is_inside).repeat(offset - filled_count);
        output.push(symbol);
        filled_count = offset;
        is_inside = (is_inside || symbol == '[') && symbol != ']';
    }
    output + &get_fill(is_inside).repeat(fill_count - filled_count + 1)
}

struct Mark {
    value: f64,
    symbol: char,
}

/// The sort is stable, so a bound that equals its threshold is drawn inside it.
fn sort_marks(plot: &Plot) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (value, symbol) in [
        (plot.floor, '┃'),
        (plot.interval.lower, '['),
        (plot.interval.estimate, '●'),
        (plot.interval.upper, ']'),
        (plot.ceiling, '┃'),
    ] {
        if let Some(value) = value {
            // Adding zero turns −0 into +0, which `total_cmp` would order apart.
            let value = value + 0.0;
            marks.push(Mark { value, symbol });
        }
    }
    marks.sort_by(|left, right| left.value.total_cmp(&right.value));
    marks
}

fn get_fill(is_inside_interval: bool) -> &'static str {
    if is_inside_interval { "─" } else { "·" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decision::Interval;

    fn draw_with_ceiling(estimate: f64, lower: f64, upper: Option<f64>) -> String {
        draw_bar(&Plot {
            interval: Interval {
                estimate: Some(estimate),
                lower: Some(lower),
                upper,
            },
            unadjusted: None,
            floor: None,
            ceiling: Some(0.02),
        })
    }

    #[test]
    fn threshold_is_on_the_correct_side_of_each_bound() {
        assert_eq!(
            draw_with_ceiling(0.0, 0.0, Some(0.019_99)),
            "·[●──────────]┃·"
        );
        assert_eq!(
            draw_with_ceiling(0.0, 0.0, Some(0.020_01)),
            "·[●──────────┃]·"
        );
        assert_eq!(draw_with_ceiling(0.1, 0.06, Some(0.12)), "·┃····[────●──]·");
        assert_eq!(draw_with_ceiling(0.01, 0.0, None), "·[──────●─────┃─");
    }
}
