//! Every attempt at one case in full, for `oloproof show`.

use super::attempts::{AttemptRecord, collect_attempts, describe_missing_reason, to_nonempty};
use crate::run::{CheckResult, Suite, System, Value};
use crate::text::quote_command;

/// A titled group of labelled texts.
pub struct CaseSection {
    pub title: String,
    pub fields: Vec<CaseField>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct CaseField {
    pub label: String,
    /// Any number of lines.
    pub text: String,
}

/// One case of one suite, in the run that `side` names.
pub struct CaseSource<'a> {
    /// Like `This run` or `Baseline`.
    pub side: &'static str,
    pub suite: &'a Suite,
    pub case: u32,
}

/// Lists the case's identity, then each attempt of each selected system of each source.
///
/// The input of an attempt is listed only if it differs from that of the attempt before.
pub fn list_case(
    sources: &[CaseSource<'_>],
    is_selected: impl Fn(&System) -> bool,
) -> Vec<CaseSection> {
    let Some(first_source) = sources.first() else {
        return Vec::new();
    };
    let mut sections = vec![describe_identity(first_source)];
    let mut previous_input = Vec::new();
    for source in sources {
        for system in source
            .suite
            .systems
            .iter()
            .filter(|system| is_selected(system))
        {
            let records = collect_attempts(system, [source.case]);
            let records = &records[&source.case];
            for (index, record) in records.iter().enumerate() {
                let mut fields = Vec::new();
                let input = list_input(record);
                if input != previous_input {
                    fields.clone_from(&input);
                    previous_input = input;
                }
                fields.extend(list_output(record));
                let mut title = source.side.to_owned();
                if let Some(name) = &system.name {
                    title += &format!(", {}", quote_command(name));
                }
                if records.len() > 1 {
                    title += &format!(", attempt {} of {}", index + 1, records.len());
                }
                sections.push(CaseSection { title, fields });
            }
        }
    }
    sections
}

fn push_field(fields: &mut Vec<CaseField>, label: impl Into<String>, text: Option<String>) {
    if let Some(text) = text {
        let label = label.into();
        fields.push(CaseField { label, text });
    }
}

fn describe_identity(source: &CaseSource<'_>) -> CaseSection {
    let CaseSource { suite, case, .. } = *source;
    let mut fields = Vec::new();
    push_field(
        &mut fields,
        "Location",
        suite.case_locations.get(&case).cloned(),
    );
    let mut tags = Vec::new();
    for (name, tag) in &suite.tags {
        for value in tag.get_values(case) {
            tags.push(format!("{name}: {}", tag.values.get(value)));
        }
    }
    push_field(&mut fields, "Tags", to_nonempty(&tags.join("\n")));
    CaseSection {
        title: format!("Case {}", quote_command(suite.cases.get(case))),
        fields,
    }
}

fn list_input(record: &AttemptRecord<'_>) -> Vec<CaseField> {
    let mut fields = Vec::new();
    if let Some(transcript) = record.transcript {
        push_field(
            &mut fields,
            "Description",
            to_nonempty(&transcript.description),
        );
        push_field(&mut fields, "Prompt", record.format_prompt());
        for document in &transcript.context {
            push_field(&mut fields, "Context", to_nonempty(document));
        }
        push_field(
            &mut fields,
            "Expected answer",
            to_nonempty(&transcript.expected_answer),
        );
    }
    fields
}

fn list_output(record: &AttemptRecord<'_>) -> Vec<CaseField> {
    let mut fields = Vec::new();
    push_field(&mut fields, "Answer", record.format_answer());
    let error = record
        .transcript
        .and_then(|transcript| to_nonempty(&transcript.error));
    push_field(&mut fields, "Error", error);
    for check in record
        .transcript
        .iter()
        .flat_map(|transcript| &transcript.checks)
    {
        fields.push(describe_check(check));
    }
    let mut lines = Vec::new();
    for entry in &record.values {
        let value = match entry.value {
            Value::Verdict(verdict) => verdict.to_string(),
            Value::Number(number) => number.to_string(),
            Value::Missing(reason) => format!("missing ({})", describe_missing_reason(reason)),
            Value::NotApplicable => continue,
        };
        lines.push(format!("{}: {value}", entry.name));
    }
    push_field(&mut fields, "Metrics", to_nonempty(&lines.join("\n")));
    fields
}

fn describe_check(check: &CheckResult) -> CaseField {
    let outcome = match check.passed {
        Some(true) => "passed",
        Some(false) => "failed",
        None => "has no verdict",
    };
    let mut lines = Vec::new();
    for (label, text) in [
        ("Requirement", &check.requirement),
        ("Reason", &check.reason),
    ] {
        if let Some(text) = to_nonempty(text) {
            lines.push(format!("{label}: {text}"));
        }
    }
    CaseField {
        label: format!("Check {} {outcome}", quote_command(&check.name)),
        text: lines.join("\n"),
    }
}
