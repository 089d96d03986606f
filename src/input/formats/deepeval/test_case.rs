//! One single-turn or conversational test case.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value as JsonValue, json};

use super::metrics::{MetricResult, PolarityCounts, parse_results};
use crate::diagnostic::Diagnostic;
use crate::digest::compute_stable_digest;
use crate::input::builder::case_id::{CaseId, find_user_id, sanitize_test_name};
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::{Attempt, Measurement, UNIT_SCALE, combine_rubric_digests};
use crate::input::builder::records::make_format_error;
use crate::input::builder::reply::classify_reply;
use crate::input::builder::verdict::{and_verdicts, merge_graders};
use crate::input::builder::{conversation, json_value};
use crate::input::formats::transcripts::{classify_conversation, format_passages, get_passed};
use crate::input::formats::variables::compute_variables_digest;
use crate::input::options::Options;
use crate::run::{CheckResult, Format, Grader, MissingReason, ReplyStatus, Scale, Value};

/// The fields of a test case that its data set gives, apart from the input.
const REFERENCE_KEYS: [&str; 3] = ["context", "expectedOutput", "scenario"];

pub(super) struct TestCase {
    pub(super) attempt: Attempt,
    pub(super) metrics: Vec<MetricResult>,
    /// The user's or pytest's name. `None` if DeepEval numbered the case.
    pub(super) name: Option<String>,
    pub(super) has_metadata_id: bool,
    pub(super) has_trace: bool,
    pub(super) order: Option<u64>,
    pub(super) variables_digest: u64,
    success: Option<bool>,
}

pub(super) fn parse_test_case(
    record: &JsonValue,
    options: &Options,
) -> Result<TestCase, Diagnostic> {
    if !record.is_object() {
        return Err(make_format_error(Format::Deepeval));
    }
    let metrics = parse_results(record, options.keeps_transcripts)?;
    let metadata = record
        .get("metadata")
        .unwrap_or(&record["additionalMetadata"]);
    let metadata_id = find_user_id(metadata);
    let has_metadata_id = metadata_id.is_some();
    let name = json_value::as_text(&record["name"]).filter(|name| !is_generated_name(name));
    let input = record.get("input").unwrap_or(&record["turns"]);
    let question = json_value::extract_message_contents(input, |role| role == "user");
    let reference = REFERENCE_KEYS
        .iter()
        .map(|key| record[key].clone())
        .collect();
    let user_id = metadata_id.or(name.map(sanitize_test_name));

    let mut attempt = Attempt::from_case(CaseId::from_input(user_id, &question, &reference));
    // A simulated conversation has different user turns on each run, and one scenario.
    let stable_input = record
        .get("scenario")
        .filter(|scenario| !scenario.is_null());
    match (stable_input.unwrap_or(&question), &record["context"]) {
        (input, JsonValue::Null) => attempt.set_input(input),
        (input, context) => attempt.set_input(&json!([input, context])),
    }
    attempt.default_missing_reason = Some(MissingReason::Skipped);
    attempt.reply = classify_output(record);
    attempt.set_selector(options, || json!({"name": record["name"]}));
    let tags = record.get("tags").map(|tags| ("tags", tags));
    attempt.add_metadata_tags(options, json_value::iter_fields(metadata).chain(tags));
    add_transcript(&mut attempt, record, name, options);

    let metric_names: BTreeSet<&str> = metrics.iter().map(|result| result.name.as_str()).collect();
    let definition = [("reference", &reference), ("metrics", &json!(metric_names))];
    let variables_digest =
        compute_variables_digest(json_value::iter_fields(metadata).chain(definition));
    Ok(TestCase {
        attempt,
        name: name.map(str::to_owned),
        has_metadata_id,
        has_trace: record["trace"].is_object(),
        order: record["order"].as_u64(),
        variables_digest,
        success: record["success"].as_bool(),
        metrics,
    })
}

/// Matches `test_case_N` and `conversational_test_case_N`.
fn is_generated_name(name: &str) -> bool {
    name.trim_prefix("conversational_")
        .strip_prefix("test_case_")
        .is_some_and(|number| number.parse::<u64>().is_ok())
}

fn classify_output(record: &JsonValue) -> ReplyStatus {
    if record["trace"]["status"] == "ERRORED" {
        return ReplyStatus::Failed;
    }
    // A test of a retriever has no output.
    let Some(output) = record
        .get("actualOutput")
        .filter(|output| !output.is_null())
    else {
        return classify_conversation(&record["turns"]);
    };
    let has_tool_call = !json_value::as_list(&record["toolsCalled"]).is_empty();
    match classify_reply(output) {
        ReplyStatus::Empty if has_tool_call => ReplyStatus::Present,
        status => status,
    }
}

fn add_transcript(
    attempt: &mut Attempt,
    record: &JsonValue,
    name: Option<&str>,
    options: &Options,
) {
    if !options.keeps_transcripts {
        return;
    }
    let input = record.get("input").unwrap_or(&record["turns"]);
    let (prompt, last_turn) = json_value::split_answer(input);
    let output = record.get("actualOutput").unwrap_or(&last_turn);
    attempt.set_transcript(options, &prompt, output);
    let Some(transcript) = &mut attempt.transcript else {
        return;
    };
    if record.get("turns").is_some() {
        transcript.turns = conversation::parse_turns(input);
    } else if !json_value::as_list(&record["toolsCalled"]).is_empty() {
        let answer = json!({"content": output, "toolsCalled": record["toolsCalled"]});
        transcript.turns = conversation::build_conversation(input, &answer);
    }
    let scenario = json_value::as_text(&record["scenario"]);
    transcript.description = scenario.or(name).unwrap_or_default().to_owned();
    transcript.context = format_passages(&record["context"]);
    let turns = json_value::as_list(&record["turns"]);
    for parent in [record].into_iter().chain(turns) {
        let passages = format_passages(&parent["retrievalContext"]);
        transcript.context.extend(passages);
    }
    let expected = record
        .get("expectedOutput")
        .unwrap_or(&record["expectedOutcome"]);
    transcript.expected_answer = json_value::format_readable(expected);
}

impl TestCase {
    pub(super) fn collect_metric_names(&self) -> BTreeSet<String> {
        self.metrics
            .iter()
            .map(|result| result.name.clone())
            .collect()
    }

    pub(super) fn into_attempt(
        self,
        has_skipped_metric: bool,
        polarities: &BTreeMap<String, PolarityCounts>,
    ) -> Attempt {
        let mut attempt = self.attempt;
        let mut components = Vec::new();
        for result in self.metrics {
            let polarity_counts = polarities.get(&result.name).copied().unwrap_or_default();
            let is_flaky = result.is_flaky;
            if let Some(verdict) = add_result(&mut attempt, result, polarity_counts) {
                if !is_flaky {
                    components.push(verdict.clone());
                }
                attempt.measurements.push(verdict);
            }
        }
        let verdict = match and_verdicts(components.iter().map(|component| component.value)) {
            Value::Verdict(true) if self.success == Some(false) => Value::Verdict(false),
            Value::Verdict(true) if has_skipped_metric => Value::Missing(MissingReason::Skipped),
            verdict => verdict,
        };
        let grader = merge_graders(components.iter().map(|component| &component.grader));
        let rubric_digests = components.iter().map(|component| component.rubric_digest);
        attempt.measurements.push(
            Measurement::from_verdict(MetricName::Fixed("passed"), verdict, grader)
                .with_rubric_digest(combine_rubric_digests(rubric_digests)),
        );
        attempt
    }
}

/// Adds the score and the transcript's check to `attempt`, and returns the verdict if there is one.
fn add_result(
    attempt: &mut Attempt,
    result: MetricResult,
    polarity_counts: PolarityCounts,
) -> Option<Measurement> {
    let verdict = result.resolve_verdict(polarity_counts);
    let rubric_digest = result
        .rubric
        .as_ref()
        .map(|rubric| compute_stable_digest([rubric]));
    let is_model_graded = matches!(result.grader, Grader::Model(_));
    let grader = Arc::new(result.grader);
    // A deterministic metric's score only repeats its verdict.
    if let Some(score) = result.score
        && *grader != Grader::Code
    {
        let measurement = Measurement::from_number(
            MetricName::Plain(result.name.clone()),
            score,
            if is_model_graded {
                UNIT_SCALE
            } else {
                Scale::Open
            },
            polarity_counts.get_unanimous(),
            Arc::clone(&grader),
        );
        attempt
            .measurements
            .push(measurement.with_rubric_digest(rubric_digest));
    }
    if let Some(transcript) = &mut attempt.transcript {
        transcript.checks.push(CheckResult {
            name: result.name.clone(),
            metric: result.name.clone(),
            requirement: result.rubric.unwrap_or_default(),
            is_model_graded,
            passed: verdict.and_then(get_passed),
            reason: result.reason,
        });
    }
    let measurement = Measurement::from_verdict(MetricName::Passed(result.name), verdict?, grader);
    Some(
        measurement
            .with_thresholds(result.threshold)
            .with_rubric_digest(rubric_digest),
    )
}
