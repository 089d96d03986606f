//! Adds excerpts of prompts, answers and graders' reasons to the details of listed cases.

use foldhash::HashMap;

use super::attempts::{AttemptRecord, collect_attempts, describe_missing_reason, to_nonempty};
use crate::decision::{Requirement, RuleKind, Subject};
use crate::report::{AttemptDetails, CaseDetails};
use crate::run::{Polarity, Run, Value};
use crate::text::{truncate_middle, truncate_text};

const MAX_EXCERPT_CHARS: usize = 2000;
const MAX_DESCRIPTION_CHARS: usize = 300;
const MAX_FAILED_CHECKS: usize = 20;

/// The attempts at the selected cases of one run.
pub(super) struct AttemptIndex<'a> {
    records: HashMap<&'a Subject, HashMap<u32, Vec<AttemptRecord<'a>>>>,
}

impl<'a> AttemptIndex<'a> {
    /// `cases` are indexes into the suites of `run`.
    pub(super) fn new(run: &'a Run, cases: impl Iterator<Item = (&'a Subject, u32)>) -> Self {
        let mut cases_by_subject: HashMap<&Subject, Vec<u32>> = HashMap::default();
        for (subject, case) in cases {
            cases_by_subject.entry(subject).or_default().push(case);
        }
        let mut records = HashMap::default();
        for (subject, cases) in cases_by_subject {
            let system = run
                .suites
                .iter()
                .filter(|suite| suite.format == subject.suite)
                .flat_map(|suite| &suite.systems)
                .find(|system| system.name == subject.system);
            if let Some(system) = system {
                records.insert(subject, collect_attempts(system, cases));
            }
        }
        Self { records }
    }

    /// Returns the first of the worst attempts at `case`, or of the best.
    pub(super) fn select_attempt(
        &self,
        (subject, case): (&Subject, u32),
        requirement: &Requirement,
        selects_worst: bool,
    ) -> Option<&AttemptRecord<'a>> {
        let records = self.records.get(subject)?.get(&case)?;
        records.iter().min_by(|left, right| {
            let order =
                rank_attempt(left, requirement).total_cmp(&rank_attempt(right, requirement));
            if selects_worst {
                order.reverse()
            } else {
                order
            }
        })
    }
}

/// Returns a number that is higher for an attempt that counts more against the rule.
fn rank_attempt(record: &AttemptRecord<'_>, requirement: &Requirement) -> f64 {
    let is_high_bad = match (requirement.kind, requirement.polarity) {
        (RuleKind::Failures, _) => false,
        (RuleKind::Passes | RuleKind::Total, _) => true,
        (_, Some(polarity)) => polarity == Polarity::Lower,
        (_, None) => requirement.floor.is_none(),
    };
    match record.find_value(&requirement.metric) {
        Some(Value::Verdict(verdict)) => f64::from(verdict == is_high_bad),
        Some(Value::Number(number)) if is_high_bad => number,
        Some(Value::Number(number)) => -number,
        Some(_) => 0.5,
        // A metric that the policy derives has no column.
        None => record.list_failed_checks().len() as f64,
    }
}

pub(super) fn add_case_text(
    details: &mut CaseDetails,
    metric: &str,
    candidate: &AttemptRecord<'_>,
    baseline: Option<&AttemptRecord<'_>>,
) {
    if let Some(transcript) = candidate.transcript {
        let description = truncate_text(&transcript.description, MAX_DESCRIPTION_CHARS);
        details.description = to_nonempty(&description).filter(|text| *text != details.id);
    }
    details.prompt = candidate.format_prompt().map(make_excerpt);
    details.candidate = Some(build_attempt(candidate, metric));
    details.baseline = baseline.map(|record| build_attempt(record, metric));
}

fn build_attempt(record: &AttemptRecord<'_>, metric: &str) -> AttemptDetails {
    let mut failed_checks = record.list_failed_checks();
    failed_checks.truncate(MAX_FAILED_CHECKS);
    for check in &mut failed_checks {
        check.name = truncate_text(&check.name, MAX_DESCRIPTION_CHARS);
        check.reason = check.reason.take().map(make_excerpt);
    }
    AttemptDetails {
        answer: record.format_answer().map(make_excerpt),
        error: record
            .transcript
            .and_then(|transcript| to_nonempty(&transcript.error))
            .map(make_excerpt),
        missing_reason: match record.find_value(metric) {
            Some(Value::Missing(reason)) => Some(describe_missing_reason(reason).to_owned()),
            _ => None,
        },
        failed_checks,
    }
}

fn make_excerpt(text: String) -> String {
    truncate_middle(&text, MAX_EXCERPT_CHARS)
}
