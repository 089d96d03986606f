//! Refuses scores outside their metric's range.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::run::{Scale, StringInterner, System, Value};
use crate::text::quote_result_name;

/// Refuses a metric that has a number outside its range.
pub(crate) fn check_metric_range(
    cases: &StringInterner,
    system: &System,
    metric: &str,
) -> Result<(), Diagnostic> {
    let column = &system.metrics[metric];
    let Some(scale @ Scale::Bounded { .. }) = column.metadata.scale else {
        return Ok(());
    };
    for (attempt, value) in column.iter_rows() {
        if let Value::Number(score) = value
            && let Some(range) = scale.find_violated_range(score)
        {
            let case_id = cases.get(system.get_case(attempt as usize));
            return Err(make_range_error(case_id, metric, score, range));
        }
    }
    Ok(())
}

#[cold]
pub(crate) fn make_range_error(
    case_id: &str,
    metric: &str,
    score: f64,
    (low, high): (f64, f64),
) -> Diagnostic {
    let message = format!(
        "case {} scores {score} on {}, outside its range of {low} to {high}",
        quote_result_name(case_id),
        quote_result_name(metric)
    );
    Diagnostic::new(TableCode::ScoreOutOfRange, message).with_help(
        "correct the score, or `score_min` and `score_max`; leave the cell empty if it marks an \
         error; a metric with percentages has the range 0 to 1",
    )
}
