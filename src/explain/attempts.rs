//! Gathers the values and text of the attempts at selected cases.

use foldhash::HashMap;

use crate::report::FailedCheck;
use crate::run::{MetricMetadata, MetricRole, MissingReason, System, Transcript, Turn, Value};

/// Everything that a system recorded for one attempt.
pub(super) struct AttemptRecord<'a> {
    pub transcript: Option<&'a Transcript>,
    pub values: Vec<MetricValue<'a>>,
}

pub(super) struct MetricValue<'a> {
    pub name: &'a str,
    pub metadata: &'a MetricMetadata,
    pub value: Value,
}

/// Returns the attempts of `system` at each of `cases`, in order. It reads each column once.
pub(super) fn collect_attempts(
    system: &System,
    cases: impl IntoIterator<Item = u32>,
) -> HashMap<u32, Vec<AttemptRecord<'_>>> {
    let mut records: HashMap<u32, Vec<AttemptRecord<'_>>> =
        cases.into_iter().map(|case| (case, Vec::new())).collect();
    let mut record_indexes = HashMap::default();
    for attempt in 0..system.count_attempts() {
        if let Some(case_records) = records.get_mut(&system.get_case(attempt)) {
            record_indexes.insert(attempt as u32, case_records.len());
            case_records.push(AttemptRecord {
                transcript: system.transcripts.get(attempt),
                values: Vec::new(),
            });
        }
    }
    for (name, column) in &system.metrics {
        for (attempt, value) in column.iter_rows() {
            if let Some(&index) = record_indexes.get(&attempt)
                && let Some(case_records) = records.get_mut(&system.get_case(attempt as usize))
            {
                let metadata = &column.metadata;
                case_records[index].values.push(MetricValue {
                    name,
                    metadata,
                    value,
                });
            }
        }
    }
    records
}

impl AttemptRecord<'_> {
    pub(super) fn find_value(&self, metric: &str) -> Option<Value> {
        let entry = self.values.iter().find(|entry| entry.name == metric)?;
        Some(entry.value)
    }

    /// Returns the failed checks of the transcript or, if it records no checks, of the metrics.
    pub(super) fn list_failed_checks(&self) -> Vec<FailedCheck> {
        let checks = self
            .transcript
            .map_or_default(|transcript| transcript.checks.as_slice());
        let mut failed_checks = Vec::new();
        for check in checks.iter().filter(|check| check.passed == Some(false)) {
            let name = if check.name.is_empty() {
                &check.metric
            } else {
                &check.name
            };
            failed_checks.push(FailedCheck {
                name: name.clone(),
                reason: to_nonempty(&check.reason),
            });
        }
        if !checks.is_empty() {
            return failed_checks;
        }
        for entry in &self.values {
            if let Some(MetricRole::VerdictOf(name)) = &entry.metadata.role
                && entry.value == Value::Verdict(false)
            {
                failed_checks.push(FailedCheck {
                    name: name.clone(),
                    reason: None,
                });
            }
        }
        failed_checks
    }

    /// Returns everything before the answer. In a conversation, each turn starts with its role.
    pub(super) fn format_prompt(&self) -> Option<String> {
        let transcript = self.transcript?;
        let (turns, _) = split_answer_turn(transcript);
        match turns {
            [] => to_nonempty(&transcript.prompt),
            [turn] => to_nonempty(&format_turn(turn)),
            _ => {
                let texts: Vec<String> = turns
                    .iter()
                    .map(|turn| format!("[{}] {}", turn.role, format_turn(turn)))
                    .collect();
                Some(texts.join("\n\n"))
            }
        }
    }

    /// Returns the answer with its tool calls, or `None` if the results hold no text.
    pub(super) fn format_answer(&self) -> Option<String> {
        let transcript = self.transcript?;
        match split_answer_turn(transcript) {
            (_, Some(turn)) => Some(format_turn(turn)),
            _ if !transcript.error.is_empty() => to_nonempty(&transcript.answer),
            ([], None) if transcript.prompt.is_empty() => to_nonempty(&transcript.answer),
            _ => Some(transcript.answer.clone()),
        }
    }
}

/// Splits a conversation into the turns before its answer, and the answer if it ends with one.
fn split_answer_turn(transcript: &Transcript) -> (&[Turn], Option<&Turn>) {
    match transcript.turns.split_last() {
        Some((last, earlier)) if last.role == "assistant" => (earlier, Some(last)),
        _ => (&transcript.turns, None),
    }
}

fn format_turn(turn: &Turn) -> String {
    let mut lines = Vec::from_iter(to_nonempty(&turn.text));
    for call in &turn.tool_calls {
        lines.push(format!("Tool call: {call}"));
    }
    lines.join("\n")
}

pub(super) fn to_nonempty(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.to_owned())
}

pub(super) fn describe_missing_reason(reason: MissingReason) -> &'static str {
    match reason {
        MissingReason::Blank => "the value is blank",
        MissingReason::Absent => "the results have no row for it",
        MissingReason::TargetError => "the system under test failed",
        MissingReason::GraderError => "the grader failed",
        MissingReason::Skipped => "the check was skipped",
        MissingReason::Unchecked => "nothing checked it",
        MissingReason::EmptyReply => "the reply is empty",
        MissingReason::Cached => "the reply came from a cache",
    }
}
