//! What grades each type of promptfoo assertion, and whether it has a score.

use std::cell::RefCell;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as JsonValue;
use serde_json::value::RawValue;

use crate::digest::compute_fast_digest;
use crate::input::builder::case_id::to_canonical_json;
use crate::input::builder::record::UNIT_SCALE;
use crate::input::builder::redaction::redact_secrets;
use crate::input::formats::promptfoo::fields;
use crate::input::formats::promptfoo::row::{ATTACK_TYPE_PREFIX, Assertion, Row};
use crate::input::json::Json;
use crate::run::{Grader, Scale};

/// Every type that starts with one of these is computed by code and has no score.
const CODE_TYPE_PREFIXES: [&str; 6] = [
    "contains",
    "icontains",
    "is-",
    "trace-",
    "trajectory:tool-",
    "trajectory:step-",
];

/// How a reason starts if the grading model failed. Not every version and type sets `graderError`.
const GRADER_ERROR_PREFIXES: [&str; 5] = [
    "API error",
    "API call error",
    "Could not extract JSON",
    "Grader response contained neither",
    "llm-rubric produced malformed response",
];

// Nearly every row has the same graders, so each parsing thread builds them once.
thread_local! {
    static CODE_GRADER: Arc<Grader> = Arc::new(Grader::Code);
    /// The JSON of a provider, and its grader.
    static LATEST_MODEL_GRADER: RefCell<Option<(String, Arc<Grader>)>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum GraderKind {
    Code,
    /// The test's grading model.
    Judge,
    /// An embedding model, a classifier or a service, which `options.provider` does not select.
    OtherModel,
    /// The user's code, which may call a model.
    Script,
}

/// A provider that is given as an object.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ProviderObject<'a> {
    id: Option<&'a RawValue>,
    model_name: Option<&'a RawValue>,
    text: Option<&'a RawValue>,
    embedding: Option<&'a RawValue>,
}

/// The scale is `None` for a type that only passes or fails. A judge may write any score.
fn classify_type(type_name: &str) -> (GraderKind, Option<Scale>) {
    match type_name.trim_prefix("not-") {
        "llm-rubric"
        | "agent-rubric"
        | "search-rubric"
        | "g-eval"
        | "answer-relevance"
        | "trajectory:goal-success" => (GraderKind::Judge, Some(Scale::Open)),
        "context-faithfulness"
        | "context-recall"
        | "context-relevance"
        | "conversation-relevance" => (GraderKind::Judge, Some(UNIT_SCALE)),
        "factuality" | "model-graded-factuality" | "model-graded-closedqa" | "select-best" => {
            (GraderKind::Judge, None)
        }
        name if name.starts_with(ATTACK_TYPE_PREFIX) => (GraderKind::Judge, None),
        "similar" | "similar:cosine" | "similar:dot" | "similar:euclidean" | "classifier"
        | "pi" => (GraderKind::OtherModel, Some(Scale::Open)),
        "moderation" | "guardrails" => (GraderKind::OtherModel, None),
        "bleu" | "gleu" | "meteor" | "rouge-l" | "rouge-n" | "rouge-s" | "tool-call-f1"
        | "perplexity-score" => (GraderKind::Code, Some(UNIT_SCALE)),
        "equals" | "regex" | "starts-with" | "levenshtein" | "latency" | "cost" | "perplexity"
        | "finish-reason" | "word-count" | "skill-used" => (GraderKind::Code, None),
        name if CODE_TYPE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix)) =>
        {
            (GraderKind::Code, None)
        }
        "javascript" | "python" | "ruby" | "webhook" => (GraderKind::Script, Some(Scale::Open)),
        _ => (GraderKind::Script, None),
    }
}

pub(super) fn get_scale(assertion: &Assertion<'_>) -> Option<Scale> {
    classify_type(&assertion.type_name).1
}

/// The score that `assertion` must reach. `None` if its threshold applies to another quantity.
pub(super) fn get_min_score(assertion: &Assertion<'_>) -> Option<f64> {
    let type_name = &*assertion.type_name;
    if type_name.starts_with("not-") || type_name == "similar:euclidean" {
        return None;
    }
    get_scale(assertion).and(assertion.threshold)
}

/// Uses only the test's definition, so that the result is the same if the grader was not reached.
pub(super) fn get_grader(assertion: &Assertion<'_>, row: &Row<'_>) -> Arc<Grader> {
    let provider = match classify_type(&assertion.type_name).0 {
        GraderKind::Code => return get_code_grader(),
        GraderKind::Script => return Arc::new(Grader::Unstated),
        GraderKind::OtherModel => assertion.provider,
        GraderKind::Judge => assertion
            .provider
            .or(row.get_test_options().and_then(|options| options.provider)),
    };
    let provider_json = provider.map_or("", RawValue::get);
    LATEST_MODEL_GRADER.with_borrow_mut(|latest| match latest {
        Some((json, grader)) if json == provider_json => Arc::clone(grader),
        _ => {
            let name = parse_provider_name(provider).map(|name| redact_secrets(&name));
            let grader = Arc::new(Grader::from_model(name.as_deref()));
            *latest = Some((provider_json.to_owned(), Arc::clone(&grader)));
            grader
        }
    })
}

pub(super) fn get_code_grader() -> Arc<Grader> {
    CODE_GRADER.with(Arc::clone)
}

/// A provider is a name, an object that has one, or an object of providers by their use.
pub(super) fn parse_provider_name(provider: Option<&RawValue>) -> Option<String> {
    const MAX_NESTING_DEPTH: usize = 2;
    let mut text = provider?.get().to_owned();
    for _ in 0..MAX_NESTING_DEPTH {
        let json = Json::new(&text, 1);
        if !text.starts_with('{') {
            return fields::parse_text(json.parse_value().ok());
        }
        let object: ProviderObject<'_> = json.parse_value().ok()?;
        if let Some(name) = fields::parse_text(object.id.or(object.model_name)) {
            return Some(name);
        }
        text = object.text.or(object.embedding)?.get().to_owned();
    }
    None
}

/// Whether `reason` is what promptfoo writes when a grading model fails.
pub(super) fn is_grader_error_reason(reason: &str) -> bool {
    reason == "No output"
        || GRADER_ERROR_PREFIXES
            .iter()
            .any(|prefix| reason.starts_with(prefix))
}

/// The configured `value` and `rubricPrompt` of `assertion`, as text that is the same in every row.
///
/// While grading, promptfoo serializes `rubricPrompt` and copies it into an absent `value`. An
/// attack's `value` is generated from the reply.
pub(super) fn format_criteria(assertion: &Assertion<'_>, row: &Row<'_>) -> [String; 2] {
    let rubric_prompt = match classify_type(&assertion.type_name).0 {
        GraderKind::Judge => assertion.rubric_prompt.or(row
            .get_test_options()
            .and_then(|options| options.rubric_prompt)),
        _ => None,
    };
    let rubric_prompt = format_normalized(rubric_prompt);
    let mut value = format_normalized(assertion.value.filter(|_| !assertion.is_attack_grader()));
    if value == rubric_prompt {
        value.clear();
    }
    [value, rubric_prompt]
}

/// A digest of the rubric that the user gave a judge. `None` if there is no such rubric.
pub(super) fn compute_rubric_digest(assertion: &Assertion<'_>, row: &Row<'_>) -> Option<u64> {
    if classify_type(&assertion.type_name).0 != GraderKind::Judge {
        return None;
    }
    let [value, rubric_prompt] = format_criteria(assertion, row);
    if value.is_empty() && rubric_prompt.is_empty() {
        return None;
    }
    let rubric = [&*assertion.type_name, &value, &rubric_prompt].join("\0");
    Some(compute_fast_digest(rubric.as_bytes()))
}

/// Canonical text, which is the same for an array or object and for a string of its JSON.
fn format_normalized(raw: Option<&RawValue>) -> String {
    let text = raw.map_or_default(fields::format_canonical);
    if text.starts_with(['[', '{'])
        && let Ok(serialized) = serde_json::from_str::<&RawValue>(&text)
        && let value @ (JsonValue::Array(_) | JsonValue::Object(_)) =
            fields::parse_value(Some(serialized))
    {
        return to_canonical_json(&value);
    }
    text.into_owned()
}
