//! Targeted attempts (`--retries`), and the missing values that they fill.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::case_map::CaseMap;
use super::metric::Metric;
use super::replies::{void_cached_replies, void_passes_without_reply};
use super::system_data::SystemData;
use crate::run::{MissingReason, Polarity, ReplyStatus, Run, Suite, System, Value, ValueKind};

/// The retries of one system.
#[derive(Default)]
pub(crate) struct Retries<'a> {
    /// In the order they were made. Each map takes a retry's case to the run's.
    sources: Vec<(SystemData<'a>, CaseMap)>,
}

/// One attempt's value, with what is known about its answer.
#[derive(Clone, Copy)]
pub(crate) struct AttemptValue {
    pub(crate) value: Value,
    /// The digest of the answer's text, if it was read and is not empty.
    answer: Option<u64>,
    /// Whether the value is missing because the system gave no answer.
    is_unanswered: bool,
}

impl AttemptValue {
    fn new(system: &System, metric: &Metric, attempt: usize) -> Self {
        let value = metric.values.get(attempt);
        let transcript = system.transcripts.get(attempt);
        let answer = transcript.and_then(|transcript| transcript.compute_answer_digest());
        let is_unanswered = matches!(
            (value, system.get_reply_status(attempt)),
            (
                Value::Missing(MissingReason::TargetError | MissingReason::EmptyReply),
                _
            ) | (Value::Missing(_), ReplyStatus::Empty | ReplyStatus::Failed)
        );
        Self {
            value,
            answer,
            is_unanswered,
        }
    }
}

/// By the run's case, the values of its retries in order.
pub(crate) type RetryValues = BTreeMap<u32, Vec<AttemptValue>>;

/// The system of `retry_suite` that retries `system` of `suite`.
fn find_retry_system<'a>(
    retry_suite: &'a Suite,
    suite: &Suite,
    system: &System,
) -> Option<&'a System> {
    match &retry_suite.systems[..] {
        _ if retry_suite.format != suite.format => None,
        [only] if suite.systems.len() == 1 && (only.name.is_none() || system.name.is_none()) => {
            Some(only)
        }
        systems => systems.iter().find(|other| other.name == system.name),
    }
}

/// The number of attempts in the retries of `run` whose format, system or case `run` does not have.
pub(crate) fn count_unmatched_retries(run: &Run) -> u64 {
    let mut unmatched_count = 0;
    for retry_suite in run.retries.iter().flat_map(|retry| &retry.suites) {
        unmatched_count += retry_suite
            .systems
            .iter()
            .map(System::count_attempts)
            .sum::<usize>();
        let Some(suite) = run
            .suites
            .iter()
            .find(|suite| suite.format == retry_suite.format)
        else {
            continue;
        };
        let case_map = CaseMap::new(retry_suite, suite);
        for system in &suite.systems {
            if let Some(retry_system) = find_retry_system(retry_suite, suite, system) {
                unmatched_count -= (0..retry_system.count_attempts())
                    .filter_map(|attempt| {
                        case_map.get_baseline_case(retry_system.get_case(attempt))
                    })
                    .count();
            }
        }
    }
    unmatched_count as u64
}

impl<'a> Retries<'a> {
    /// The attempts in the retries of `run` that belong to the system of `data`.
    pub(crate) fn new(run: &'a Run, data: &SystemData<'a>) -> Self {
        let (suite, system) = (data.view.suite, data.view.system);
        let mut sources = Vec::new();
        for retry_suite in run.retries.iter().flat_map(|retry| &retry.suites) {
            if let Some(retry_system) = find_retry_system(retry_suite, suite, system) {
                sources.push((
                    SystemData::new(data.policy, retry_suite, retry_system),
                    CaseMap::new(retry_suite, suite),
                ));
            }
        }
        Self { sources }
    }

    /// The retries' values of `metric`, from those that measure it in the same way. A cached reply has none.
    pub(crate) fn collect_values(
        &self,
        metric: &Metric,
        polarity: Option<Polarity>,
    ) -> RetryValues {
        let mut values = RetryValues::new();
        for (data, case_map) in &self.sources {
            let system = data.view.system;
            if !data.metrics.names.has_metric(&metric.name) {
                continue;
            }
            let Ok(retry_metric) = data.metrics.resolve_metric(&metric.name) else {
                continue;
            };
            if !retry_metric.is_measured_like(metric) {
                continue;
            }
            let retry_metric = void_cached_replies(
                system,
                void_passes_without_reply(system, retry_metric, polarity),
            );
            for attempt in 0..system.count_attempts() {
                if let Some(case) = case_map.get_baseline_case(system.get_case(attempt)) {
                    values.entry(case).or_default().push(AttemptValue::new(
                        system,
                        &retry_metric,
                        attempt,
                    ));
                }
            }
        }
        values
    }
}

/// Fills the missing values of `metric` from `retry_values`, and returns how many were filled.
///
/// A retry fills an attempt that has the same answer or none. It never replaces a value, and a new
/// answer never fills a grader error, because graders tend to fail on the bad answers.
pub(crate) fn fill_missing_values(
    data: &SystemData<'_>,
    metric: &mut Rc<Metric>,
    retry_values: &RetryValues,
) -> u64 {
    if retry_values.is_empty() {
        return 0;
    }
    let mut values = metric.values.clone();
    let mut filled_count = 0;
    for (&case, retries) in retry_values {
        let mut slots: Vec<(usize, AttemptValue)> = data
            .view
            .iter_attempts(case)
            .map(|attempt| {
                (
                    attempt,
                    AttemptValue::new(data.view.system, metric, attempt),
                )
            })
            .collect();
        slots.retain(|(_, slot)| matches!(slot.value, Value::Missing(_)));
        for retry in retries {
            if retry.is_unanswered
                || matches!(
                    retry.value,
                    Value::NotApplicable | Value::Missing(MissingReason::Cached)
                )
            {
                continue;
            }
            let same_answer = slots.iter().position(|(_, slot)| {
                !slot.is_unanswered && slot.answer.is_some() && slot.answer == retry.answer
            });
            let Some(index) =
                same_answer.or_else(|| slots.iter().position(|(_, slot)| slot.is_unanswered))
            else {
                continue;
            };
            values.set(slots[index].0, retry.value);
            if let Value::Missing(_) = retry.value {
                slots[index].1 = *retry;
            } else {
                slots.remove(index);
                filled_count += 1;
            }
        }
    }
    *metric = Rc::new(metric.with_values(values));
    filled_count
}

/// By case, the number of values of `filled_metric` that a new answer can still fill.
pub(crate) fn count_fillable_attempts(
    data: &SystemData<'_>,
    filled_metric: &Metric,
) -> BTreeMap<u32, u32> {
    let system = data.view.system;
    let mut counts = BTreeMap::new();
    for (attempt, kind) in filled_metric.values.as_kinds().iter().enumerate() {
        if let ValueKind::Missing(reason) = kind
            && *reason != MissingReason::GraderError
            && AttemptValue::new(system, filled_metric, attempt).is_unanswered
        {
            *counts.entry(system.get_case(attempt)).or_default() += 1;
        }
    }
    counts
}
