//! One row of a samples file: one document under one filter.

use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::builder::case_id::{CaseId, compute_value_digest};
use crate::input::builder::json_value;
use crate::input::builder::record::Attempt;
use crate::input::builder::records::make_format_error;
use crate::input::builder::reply::classify_reply;
use crate::input::json::Json;
use crate::input::options::Options;
use crate::run::{Format, MissingReason, ReplyStatus, Value};
use serde_json::{Value as JsonValue, json};

/// The keys of a row that are not metrics. Rows of older versions do not list their metrics.
const ROW_KEYS: &str = "arguments doc doc_hash doc_id filter filtered_resps metrics prompt_hash \
    resps target target_hash";

pub(super) struct Row {
    pub(super) document_index: u64,
    /// `None` in older versions.
    pub(super) filter: Option<String>,
    pub(super) attempt: Attempt,
    /// A boolean is a `Value::Verdict`. `None` is an input to a metric of the whole corpus.
    pub(super) values: Vec<(String, Option<Value>)>,
}

/// `None` for the array that contains the rows.
pub(super) fn parse_row(
    json: &Json<'_>,
    task: Option<&str>,
    options: &Options,
) -> Result<Option<Row>, Diagnostic> {
    let record: JsonValue = json.parse_value()?;
    if record.as_array().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    if record.get("group_subtasks").is_some() {
        return Err(Diagnostic::new(
            ExportCode::WrongFormat,
            "this is lm-evaluation-harness's summary, which has no per-document results",
        )
        .with_help(
            "run `lm_eval` with `--log_samples`, and pass only its `samples_*.jsonl` files",
        ));
    }
    let document_index = json_value::as_number(&record["doc_id"])
        .filter(|index| *index >= 0.0 && index.fract() == 0.0)
        .map(|index| index as u64);
    let (Some(document_index), Some(document)) = (document_index, record.get("doc")) else {
        return Err(make_format_error(Format::LmEval));
    };
    let digest = compute_value_digest(document);
    let mut attempt = Attempt::from_case(CaseId::from_digest(task.unwrap_or_default(), &digest));
    attempt.set_input(document);
    attempt.set_selector(options, || json!({"task": task, "doc_id": document_index}));
    let fields = json_value::iter_fields(document);
    attempt.add_metadata_tags(
        options,
        fields.filter(|&(key, value)| is_tag_field(key, value)),
    );
    if let Some(task) = task {
        attempt.add_tag(options, "task", || [task.to_owned()]);
    }
    add_responses(&mut attempt, &record, options);

    let metric_names: Vec<&str> = match record["metrics"].as_array() {
        Some(names) => names.iter().filter_map(JsonValue::as_str).collect(),
        None => json_value::iter_fields(&record)
            .map(|(key, _)| key)
            .filter(|&key| !is_listed(ROW_KEYS, key))
            .collect(),
    };
    // `--predict_only` replaces every metric by `bypass`.
    let values = metric_names
        .into_iter()
        .filter(|&name| name != "bypass")
        .map(|name| (name.to_owned(), parse_value(&record[name])))
        .collect();
    Ok(Some(Row {
        document_index,
        filter: record["filter"].as_str().map(str::to_owned),
        attempt,
        values,
    }))
}

pub(super) fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

/// A document holds the question and the answer as well as its categories.
fn is_tag_field(key: &str, value: &JsonValue) -> bool {
    const TAG_KEYS: &str = "category conversation_id difficulty domain lang language level \
        session_id source subcategory subdomain subject subset topic type";
    is_listed(TAG_KEYS, &key.to_ascii_lowercase()) && !value.is_null()
}

fn parse_value(value: &JsonValue) -> Option<Value> {
    match value {
        JsonValue::Bool(flag) => Some(Value::Verdict(*flag)),
        JsonValue::Array(_) | JsonValue::Object(_) => None,
        _ => match json_value::as_number(value) {
            Some(number) => Some(Value::Number(number)),
            None => Some(Value::Missing(MissingReason::GraderError)),
        },
    }
}

/// Sets the reply status and the transcript. `resps` has a list of responses for each request:
/// generated texts, or pairs of a log-likelihood and whether the continuation is the greedy one.
fn add_responses(attempt: &mut Attempt, record: &JsonValue, options: &Options) {
    let requests = json_value::as_list(&record["resps"]);
    let responses: Vec<&JsonValue> = requests.iter().flat_map(json_value::as_list).collect();
    let mut answer = responses.first().copied().unwrap_or(&JsonValue::Null);
    if answer.is_array() {
        let likelihoods: Vec<Option<f64>> = responses
            .iter()
            .map(|response| json_value::as_number(&response[0]))
            .collect();
        // Without a finite log-likelihood, the harness selects the first choice.
        if likelihoods.iter().all(Option::is_none) {
            attempt.reply = ReplyStatus::Failed;
        }
        answer = match find_best_choice(&likelihoods) {
            Some(index) => get_argument(record, index, 1),
            None => &JsonValue::Null,
        };
    } else {
        let statuses = responses.iter().map(|response| classify_reply(response));
        attempt.reply = statuses.min().unwrap_or_default();
    }
    attempt.set_transcript(options, get_argument(record, 0, 0), answer);
    if let Some(transcript) = &mut attempt.transcript {
        // The target of a multiple-choice task is the index of a choice.
        let target = &record["target"];
        let choice = match json_value::as_number(target) {
            Some(index) if requests.len() > 1 => get_argument(record, index as usize, 1),
            _ => target,
        };
        let expected = if choice.is_string() { choice } else { target };
        transcript.expected_answer = json_value::format_readable(expected);
    }
}

/// The index of the highest of `likelihoods`, if there are several.
fn find_best_choice(likelihoods: &[Option<f64>]) -> Option<usize> {
    if likelihoods.len() < 2 {
        return None;
    }
    (0..likelihoods.len())
        .filter_map(|index| Some((index, likelihoods[index]?)))
        .min_by(|(_, first), (_, second)| second.total_cmp(first))
        .map(|(index, _)| index)
}

/// Argument 0 of a request is its prompt. Argument 1 of a log-likelihood request is its continuation.
fn get_argument(record: &JsonValue, request_index: usize, argument_index: usize) -> &JsonValue {
    let arguments = &record["arguments"];
    if arguments.is_array() {
        &arguments[request_index][argument_index]
    } else {
        &arguments[format!("gen_args_{request_index}")][format!("arg_{argument_index}")]
    }
}
