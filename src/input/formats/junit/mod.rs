//! JUnit XML, as pytest and most other test runners write it.

mod duplicates;
mod xml;

use serde_json::{Value as JsonValue, json};

use self::duplicates::{Occurrence, classify_tests};
use self::xml::TestCase;
use crate::diagnostic::Diagnostic;
use crate::input::builder::case_id::{CaseId, compute_digest, sanitize_test_name};
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::{Attempt, Measurement};
use crate::input::builder::records::RecordLocation;
use crate::input::builder::reply::classify_reply_text;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::pytest_repeat::{
    RepeatedTest, ScopedName, find_repeats, get_function_name,
};
use crate::input::formats::spec::{Aggregate, FileHead, FormatSpec};
use crate::input::formats::transcripts::get_passed;
use crate::input::io::source::Source;
use crate::input::options::Options;
use crate::run::{CheckResult, Format, Grader, ReplyStatus, Value};

pub(crate) const SPEC: FormatSpec = FormatSpec {
    format: Format::Junit,
    detect: is_junit_report,
    read: read_report,
    aggregates: &[Aggregate::PASSED],
    reserved_names: &[],
};

const PROMPT_PROPERTIES: [&str; 2] = ["prompt", "input"];
const ANSWER_PROPERTIES: [&str; 2] = ["answer", "output"];
/// The values of the property `error` that report no error.
const NO_ERROR_VALUES: [&str; 6] = ["", "0", "False", "None", "false", "null"];

fn is_junit_report(head: &FileHead<'_>) -> bool {
    xml::has_suite_root(head.bytes)
}

fn read_report(source: &mut Source, mut builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    let report = xml::parse_report(source)?;
    let occurrences = classify_tests(&report);
    let mut names = Vec::with_capacity(report.tests.len());
    for test in &report.tests {
        names.push(ScopedName {
            scope: test.class_name.as_deref().unwrap_or_default(),
            name: &test.name,
        });
    }
    let repeats = find_repeats(&names);

    builder.suite.absent_case_count += report.interrupted_count;
    for defect in report.defects {
        builder.add_file_defect(defect);
    }
    for ((mut test, occurrence), repeat) in report.tests.into_iter().zip(occurrences).zip(repeats) {
        match occurrence {
            Occurrence::Retry => continue,
            Occurrence::UnmarkedFailure => test.verdict = Value::Verdict(false),
            Occurrence::Attempt | Occurrence::SharedName(_) => {}
        }
        let location = RecordLocation::Named(format!("test {}", test.position));
        let suite_name = report.suites[test.suite_index].name.as_deref();
        let attempt = build_attempt(test, suite_name, occurrence, repeat, builder.options);
        builder.add_attempt(0, location, attempt)?;
    }
    builder.finish_file(&[])
}

fn build_attempt(
    mut test: TestCase,
    suite_name: Option<&str>,
    occurrence: Occurrence,
    repeat: Option<RepeatedTest>,
    options: &Options,
) -> Attempt {
    let repeat_index = repeat.as_ref().map(|repeat| repeat.repeat_index);
    if let Some(repeat) = repeat {
        test.name = repeat.base_name;
    }
    let mut attempt = Attempt::from_case(build_case_id(&test, suite_name, occurrence));
    attempt.repeat_index = repeat_index;
    if let Occurrence::SharedName(_) = occurrence {
        // They may be repeats after all, so they must not count as independent.
        let scope = test.class_name.as_deref().or(suite_name);
        let digest = compute_digest([scope.unwrap_or_default(), &test.name]);
        attempt.add_dependence_tag("shared_name", digest);
    }
    attempt.set_selector(
        options,
        || json!({"classname": test.class_name, "name": test.name}),
    );
    // A test is arbitrary code, and may call a model.
    attempt.measurements.push(Measurement::from_verdict(
        MetricName::Fixed("passed"),
        test.verdict,
        Grader::Unstated,
    ));
    add_text(&mut attempt, &test, options);

    attempt.add_tag(options, "suite", || suite_name.map(str::to_owned));
    attempt.add_tag(options, "class", || test.class_name);
    attempt.add_tag(options, "test", || {
        [get_function_name(&test.name).to_owned()]
    });
    for (key, values) in test.properties {
        if !PROMPT_PROPERTIES.contains(&key.as_str()) && !ANSWER_PROPERTIES.contains(&key.as_str())
        {
            attempt.add_metadata_tag(options, &key, || values.into());
        }
    }
    attempt
}

fn build_case_id(test: &TestCase, suite_name: Option<&str>, occurrence: Occurrence) -> CaseId {
    let short_name = sanitize_test_name(&test.name);
    let is_user_defined = short_name == test.name;
    let id = match test.class_name.as_deref().or(suite_name) {
        Some(scope) => format!("{scope}::{short_name}"),
        None => short_name,
    };
    let ordinal = match occurrence {
        Occurrence::SharedName(ordinal) => ordinal,
        _ => 0,
    };
    let definition = compute_digest([
        suite_name.unwrap_or_default(),
        test.file.as_deref().unwrap_or_default(),
        &ordinal.to_string(),
    ]);
    CaseId {
        is_user_defined,
        ..CaseId::from_user_id(id).with_definition(definition)
    }
}

fn find_property<'a>(test: &'a TestCase, keys: &[&str]) -> Option<&'a [String]> {
    let values = keys.iter().find_map(|key| test.properties.get(*key))?;
    Some(values)
}

/// Sets the input digest, reply status and transcript from the test's properties.
fn add_text(attempt: &mut Attempt, test: &TestCase, options: &Options) {
    let prompts = find_property(test, &PROMPT_PROPERTIES);
    let answers = find_property(test, &ANSWER_PROPERTIES);
    if let Some(prompts) = prompts {
        attempt.set_input(&prompts.into());
    }
    for answer in answers.unwrap_or_default() {
        attempt.reply = attempt.reply.max(classify_reply_text(answer));
    }
    let errors = find_property(test, &["error"]).unwrap_or_default();
    if errors
        .iter()
        .any(|error| !NO_ERROR_VALUES.contains(&error.as_str()))
    {
        attempt.reply = ReplyStatus::Failed;
    }

    match (prompts, answers) {
        (Some(prompts), Some(answers)) => {
            attempt.set_transcript(options, &prompts.into(), &answers.into());
        }
        _ if test.message.is_some() => {
            attempt.set_transcript(options, &JsonValue::Null, &JsonValue::Null);
        }
        _ => {}
    }
    if let Some(transcript) = &mut attempt.transcript {
        transcript.description.clone_from(&test.name);
        transcript.checks.push(CheckResult {
            name: get_function_name(&test.name).to_owned(),
            passed: get_passed(test.verdict),
            reason: test.message.clone().unwrap_or_default(),
            ..CheckResult::default()
        });
    }
}
