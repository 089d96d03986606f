//! One system's attempts in the file that is being read.

use foldhash::{HashMap, HashSet};

use crate::diagnostic::{Diagnostic, ExportCode, TableCode};
use crate::input::builder::record::{Attempt, Measurement};
use crate::input::builder::reply::invalidate_unanswered_pass;
use crate::run::{
    Column, Coverage, Grader, MetricMetadata, MissingReason, Polarity, Repeat, ReplyStatus,
    StringInterner, System, Transcript, Value,
};
use crate::text::quote_result_name;

/// The fields of an [`Attempt`] that are needed once the file has ended.
struct PendingAttempt {
    /// The index of the case in the file.
    case: u32,
    repeat: Option<String>,
    repeat_index: Option<u32>,
    is_retry: bool,
    has_own_repeat_count: bool,
    /// Whether a measurement is a failure or an error.
    has_failure: bool,
    has_verdict: bool,
    /// Whether a score is not at the best end of its scale.
    has_imperfect_score: bool,
    reply: ReplyStatus,
    is_cached: bool,
    default_missing_reason: MissingReason,
    has_unknown_checks: bool,
    transcript: Option<Box<Transcript>>,
}

impl PendingAttempt {
    fn record_outcome(&mut self, value: Value, metadata: &MetricMetadata) {
        let is_lower_better = metadata.polarity == Some(Polarity::Lower);
        match (value, metadata.get_range()) {
            (Value::Verdict(verdict), _) => {
                self.has_verdict = true;
                self.has_failure |= verdict == is_lower_better;
            }
            (Value::Number(score), Some((low, high))) => {
                self.has_imperfect_score |= score != if is_lower_better { low } else { high };
            }
            (
                Value::Missing(
                    MissingReason::TargetError
                    | MissingReason::GraderError
                    | MissingReason::EmptyReply,
                ),
                _,
            ) => {
                self.has_failure = true;
            }
            _ => {}
        }
    }

    /// Whether a tool or a user may have run the case again because of this attempt.
    fn is_retry_cause(&self) -> bool {
        self.has_failure || self.has_imperfect_score && !self.has_verdict
    }
}

#[derive(Default)]
pub(super) struct PendingSystem {
    attempts: Vec<PendingAttempt>,
    /// Holds only the columns, whose rows are indexes into `attempts`.
    columns: System,
    /// Distinguishes prompt templates where the system's name may not.
    pub(super) template_digest: Option<u64>,
}

impl PendingSystem {
    pub(super) fn is_empty(&self) -> bool {
        self.attempts.is_empty()
    }

    /// The file's case index for each attempt.
    pub(super) fn iter_cases(&self) -> impl Iterator<Item = u32> {
        self.attempts.iter().map(|attempt| attempt.case)
    }

    /// Adds `attempt` without its measurements, which [`Self::add_measurement`] adds next.
    pub(super) fn add_attempt(&mut self, case: u32, attempt: Attempt) {
        let default_missing_reason = match attempt.default_missing_reason {
            Some(reason) => reason,
            None if attempt.reply == ReplyStatus::Failed => MissingReason::TargetError,
            None => MissingReason::Absent,
        };
        self.attempts.push(PendingAttempt {
            case,
            // A labelled repeat was planned.
            has_own_repeat_count: attempt.has_own_repeat_count || attempt.repeat.is_some(),
            repeat: attempt.repeat,
            repeat_index: attempt.repeat_index,
            is_retry: attempt.is_retry,
            has_failure: attempt.reply == ReplyStatus::Failed,
            has_verdict: false,
            has_imperfect_score: false,
            reply: attempt.reply,
            is_cached: attempt.is_cached,
            default_missing_reason,
            has_unknown_checks: attempt.has_unknown_checks,
            transcript: attempt.transcript.map(Box::new),
        });
    }

    /// Adds a measurement of `metric` to the latest attempt.
    pub(super) fn add_measurement(
        &mut self,
        metric: &str,
        measurement: Measurement,
    ) -> Result<(), Diagnostic> {
        let attempt_index = self.attempts.len() - 1;
        let attempt = &mut self.attempts[attempt_index];
        let polarity = measurement.metadata.polarity;
        let value = match (measurement.value, polarity) {
            (Value::Number(_), _) if attempt.reply == ReplyStatus::Failed => {
                Value::Missing(MissingReason::TargetError)
            }
            (value, Some(polarity)) => invalidate_unanswered_pass(value, polarity, attempt.reply),
            // The gate invalidates the pass once the policy has given the polarity.
            (value, None) => value,
        };
        attempt.record_outcome(value, &measurement.metadata);

        let column_index = self
            .columns
            .get_or_add_metric(metric, &measurement.metadata)?;
        let column = &mut self.columns.metrics[column_index];
        let grader = column.metadata.grader.get_or_insert(Grader::Code);
        grader.merge_grader(&measurement.grader);
        if !column.push(attempt_index as u32, value) {
            return Err(Diagnostic::new(
                ExportCode::MetricNameClash,
                format!(
                    "one case has two checks named {}",
                    quote_result_name(metric)
                ),
            )
            .with_help("give each check its own name in your evaluation"));
        }
        if let Some(digest) = measurement.rubric_digest {
            column.rubric_digests.insert(attempt_index as u32, digest);
        }
        for finding in measurement.findings {
            *column.findings.entry(finding).or_default() += 1;
        }
        Ok(())
    }

    /// Moves the attempts and the columns named in `metrics` to `system`.
    ///
    /// `suite_cases` maps the file's case indexes to indexes into `case_ids`.
    pub(super) fn move_into(
        mut self,
        system: &mut System,
        suite_cases: &[u32],
        case_ids: &StringInterner,
        metrics: &HashSet<String>,
    ) -> Result<(), Diagnostic> {
        // By pending index, the attempt's index in `system`, or `None` if it is dropped.
        let mut system_indexes = vec![None; self.attempts.len()];
        for pending_index in self.select_attempts() {
            let attempt = &mut self.attempts[pending_index];
            let case = suite_cases[attempt.case as usize];
            let repeat = match &attempt.repeat {
                Some(label) => Repeat::Labelled(label),
                None => Repeat::Next,
            };
            let earlier_count = system.count_attempts();
            let index = system.get_or_add_attempt(case, repeat);
            if system.count_attempts() == earlier_count {
                return Err(make_duplicate_error(case_ids.get(case)));
            }
            system.set_reply_status(index, attempt.reply);
            if attempt.is_cached {
                system.cached_attempts.insert(index);
            }
            if let Some(transcript) = attempt.transcript.take() {
                *system.transcripts.get_or_insert(index) = *transcript;
            }
            system_indexes[pending_index] = Some(index);
        }

        let unknown_check_attempts: Vec<usize> = (0..self.attempts.len())
            .filter(|&index| self.attempts[index].has_unknown_checks)
            .collect();
        for (name, pending) in &self.columns.metrics {
            if !metrics.contains(name) {
                continue;
            }
            let column_index = system.get_or_add_metric(name, &pending.metadata)?;
            let column = &mut system.metrics[column_index];
            let rows = match pending.metadata.coverage {
                Coverage::EveryCase => self.complete_rows(pending, 0..self.attempts.len()),
                Coverage::Listed => {
                    self.complete_rows(pending, unknown_check_attempts.iter().copied())
                }
            };
            copy_column(pending, rows, &system_indexes, column);
        }
        Ok(())
    }

    /// The rows of `column`, with a missing value for each of `expected_attempts` that has none.
    /// `expected_attempts` must be in ascending order.
    fn complete_rows(
        &self,
        column: &Column,
        expected_attempts: impl Iterator<Item = usize>,
    ) -> Vec<(u32, Value)> {
        let mut rows: Vec<(u32, Value)> = column.iter_rows().collect();
        let measured_count = rows.len();
        let mut row_index = 0;
        for attempt in expected_attempts {
            while row_index < measured_count && (rows[row_index].0 as usize) < attempt {
                row_index += 1;
            }
            if row_index == measured_count || rows[row_index].0 as usize != attempt {
                let reason = self.attempts[attempt].default_missing_reason;
                rows.push((attempt as u32, Value::Missing(reason)));
            }
        }
        rows
    }

    /// The indexes of the attempts that are samples, with each case's attempts in repeat order.
    fn select_attempts(&self) -> Vec<usize> {
        let mut attempts_by_case: HashMap<u32, Vec<usize>> = HashMap::default();
        for (index, attempt) in self.attempts.iter().enumerate() {
            attempts_by_case
                .entry(attempt.case)
                .or_default()
                .push(index);
        }
        for indexes in attempts_by_case.values_mut() {
            if indexes.iter().any(|&index| !self.attempts[index].is_retry) {
                indexes.retain(|&index| !self.attempts[index].is_retry);
            } else {
                indexes.truncate(1);
            }
        }
        self.drop_unmarked_retries(&mut attempts_by_case);
        for indexes in attempts_by_case.values_mut() {
            indexes.sort_by_key(|&index| self.attempts[index].repeat_index);
            indexes.reverse();
        }
        // Each case fills the positions that it has in the file, which keeps the order of the cases.
        self.attempts
            .iter()
            .filter_map(|attempt| attempts_by_case.get_mut(&attempt.case)?.pop())
            .collect()
    }

    /// Drops the attempts beyond the number that every case has, if failures explain them.
    ///
    /// They do if every case with extra attempts failed before them, as when a rerun of the failures
    /// is appended. In a tool that does not number its repeats, they also do for a single case whose
    /// extra attempts each follow a failure.
    fn drop_unmarked_retries(&self, attempts_by_case: &mut HashMap<u32, Vec<usize>>) {
        let planned_count = attempts_by_case.values().map(Vec::len).min().unwrap_or(1);
        let mut longer_cases: Vec<&mut Vec<usize>> = attempts_by_case
            .values_mut()
            .filter(|indexes| {
                indexes.len() > planned_count && !self.attempts[indexes[0]].has_own_repeat_count
            })
            .collect();
        let is_rerun_of_failures = longer_cases.iter().all(|indexes| {
            indexes[..planned_count]
                .iter()
                .any(|&index| self.attempts[index].is_retry_cause())
        });
        for indexes in &mut longer_cases {
            let is_retry_chain =
                indexes[planned_count - 1..indexes.len() - 1]
                    .iter()
                    .all(|&index| {
                        let attempt = &self.attempts[index];
                        attempt.repeat_index.is_none() && attempt.is_retry_cause()
                    });
            if is_rerun_of_failures || is_retry_chain {
                indexes.truncate(planned_count);
            }
        }
    }
}

/// Adds `rows`, and the findings and rubric digests of `pending`, to `column`.
fn copy_column(
    pending: &Column,
    mut rows: Vec<(u32, Value)>,
    system_indexes: &[Option<u32>],
    column: &mut Column,
) {
    rows.sort_by_key(|&(attempt, _)| system_indexes[attempt as usize]);
    for (attempt, value) in rows {
        let Some(index) = system_indexes[attempt as usize] else {
            continue;
        };
        let is_new = column.push(index, value);
        debug_assert!(is_new, "every attempt is new in the system");
        if let Some(&digest) = pending.rubric_digests.get(&attempt) {
            column.rubric_digests.insert(index, digest);
        }
    }
    for (finding, count) in &pending.findings {
        *column.findings.entry(finding.clone()).or_default() += count;
    }
}

fn make_duplicate_error(case_id: &str) -> Diagnostic {
    Diagnostic::new(
        TableCode::DuplicateRow,
        format!(
            "this attempt at {} is in an earlier file too",
            quote_result_name(case_id)
        ),
    )
    .with_help(
        "pass only the latest log of each task and model, since a retry's log replaces the one \
         before; add `--repeats` if each file is a full run of the suite",
    )
}
