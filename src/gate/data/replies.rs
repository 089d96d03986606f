//! Voids the values that are no evidence: passes without a reply, and replies from a cache.

use std::rc::Rc;

use super::metric::Metric;
use crate::run::names::{is_measurement_name, is_negative_name};
use crate::run::{MissingReason, Polarity, ReplyStatus, System, Value};

/// Makes every value of `metric` missing that is on an attempt without a reply, unless it is a failure.
///
/// Readers do this where the export gives the polarity. Here it covers tables and derived verdicts,
/// whose `polarity` comes from the policy.
pub(crate) fn void_passes_without_reply(
    system: &System,
    metric: Rc<Metric>,
    polarity: Option<Polarity>,
) -> Rc<Metric> {
    if !system.has_missing_replies() {
        return metric;
    }
    let is_lower_better = polarity.map_or_else(
        || is_negative_name(&metric.name),
        |polarity| polarity == Polarity::Lower,
    );
    let worst_value = metric
        .get_range()
        .map(|(low, high)| if is_lower_better { high } else { low });
    let is_empty_reply_valid = metric.allows_empty_reply || is_measurement_name(&metric.name);
    let values = metric.values.iter().enumerate().map(|(attempt, value)| {
        let reason = match system.get_reply_status(attempt) {
            ReplyStatus::Failed => MissingReason::TargetError,
            ReplyStatus::Empty if !is_empty_reply_valid => MissingReason::EmptyReply,
            _ => return value,
        };
        // A blank cell on such an attempt is explained by the missing reply.
        let is_blank =
            value == Value::Missing(MissingReason::Blank) && reason == MissingReason::TargetError;
        if is_blank
            || value
                .to_number()
                .is_some_and(|number| Some(number) != worst_value)
        {
            Value::Missing(reason)
        } else {
            value
        }
    });
    Rc::new(metric.with_values(values.collect()))
}

/// Makes every value of `metric` missing whose reply came from a cache, and so is no new sample.
pub(crate) fn void_cached_replies(system: &System, metric: Rc<Metric>) -> Rc<Metric> {
    if system.cached_attempts.is_empty() {
        return metric;
    }
    let mut values = metric.values.clone();
    for &attempt in &system.cached_attempts {
        if values.get(attempt as usize) != Value::NotApplicable {
            values.set(attempt as usize, Value::Missing(MissingReason::Cached));
        }
    }
    Rc::new(metric.with_values(values))
}
