//! The fields of a promptfoo result that are read. The others, which are most of it, are skipped.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::input::builder::json_value;
use crate::input::formats::promptfoo::fields::{self, Fields, List, ObjectOrText};
use crate::input::json::Text;

/// What promptfoo writes in place of a value that looks like a secret, as an encoded attack does.
pub(super) const REDACTED: &str = "[REDACTED]";

/// The prefix of the assertion types that grade an attack.
pub(super) const ATTACK_TYPE_PREFIX: &str = "promptfoo:redteam:";

const FAILURE_REASON_ASSERTION: u64 = 1;
const FAILURE_REASON_ERROR: u64 = 2;

/// One test on one provider and prompt. Version 2 has no indexes and no `testCase`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Row<'a> {
    pub(super) success: Option<bool>,
    /// A table cell's name for `success`.
    pub(super) pass: Option<bool>,
    /// A table cell's name for `response.output`.
    pub(super) text: Option<&'a RawValue>,
    pub(super) test_idx: Option<u64>,
    pub(super) prompt_idx: Option<u64>,
    pub(super) repeat_group_id: Option<Text<'a>>,
    pub(super) failure_reason: Option<u64>,
    /// Also set on an ordinary failure.
    pub(super) error: Option<&'a RawValue>,
    pub(super) grading_result: Option<GradingResult<'a>>,
    pub(super) named_scores: Option<Fields<'a>>,
    pub(super) latency_ms: Option<f64>,
    pub(super) cost: Option<f64>,
    pub(super) vars: Option<Fields<'a>>,
    pub(super) test_case: Option<TestCase<'a>>,
    #[serde(default)]
    pub(super) provider: ObjectOrText<'a, Provider<'a>>,
    #[serde(default)]
    pub(super) prompt: ObjectOrText<'a, Prompt<'a>>,
    pub(super) response: Option<Response<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct TestCase<'a> {
    pub(super) description: Option<&'a RawValue>,
    /// An empty object if the test has no variables, and absent if they were stripped.
    pub(super) vars: Option<Fields<'a>>,
    pub(super) assert: Option<List<Assertion<'a>>>,
    pub(super) threshold: Option<f64>,
    pub(super) metadata: Option<Fields<'a>>,
    pub(super) options: Option<TestOptions<'a>>,
    /// Overrides the target.
    pub(super) provider: Option<&'a RawValue>,
    pub(super) provider_output: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct TestOptions<'a> {
    /// The grader.
    pub(super) provider: Option<&'a RawValue>,
    pub(super) rubric_prompt: Option<&'a RawValue>,
    pub(super) repeat: Option<&'a RawValue>,
    pub(super) prefix: Option<&'a RawValue>,
    pub(super) suffix: Option<&'a RawValue>,
    pub(super) transform: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Assertion<'a> {
    #[serde(rename = "type", default)]
    pub(super) type_name: Text<'a>,
    pub(super) metric: Option<Text<'a>>,
    pub(super) value: Option<&'a RawValue>,
    pub(super) threshold: Option<f64>,
    pub(super) weight: Option<f64>,
    pub(super) provider: Option<&'a RawValue>,
    pub(super) rubric_prompt: Option<&'a RawValue>,
    pub(super) transform: Option<&'a RawValue>,
    /// The members of an `assert-set`.
    pub(super) assert: Option<List<Assertion<'a>>>,
}

/// The result of a test, a set or one assertion.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct GradingResult<'a> {
    pub(super) pass: Option<bool>,
    pub(super) score: Option<f64>,
    pub(super) reason: Option<&'a RawValue>,
    pub(super) assertion: Option<Assertion<'a>>,
    pub(super) metadata: Option<GradingMetadata<'a>>,
    pub(super) component_results: Option<List<Option<Box<GradingResult<'a>>>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct GradingMetadata<'a> {
    pub(super) grader_error: Option<&'a RawValue>,
    pub(super) grading_incomplete: Option<&'a RawValue>,
    /// What a `context-*` assertion was given.
    pub(super) context: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Provider<'a> {
    id: Option<Text<'a>>,
    label: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Prompt<'a> {
    pub(super) raw: Option<&'a RawValue>,
    label: Option<Text<'a>>,
    /// The earlier name of `label`.
    display: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Response<'a> {
    pub(super) output: Option<&'a RawValue>,
    pub(super) error: Option<&'a RawValue>,
    /// The prompt that the provider reports having sent.
    pub(super) prompt: Option<&'a RawValue>,
    pub(super) cached: Option<bool>,
    pub(super) cost: Option<f64>,
    pub(super) latency_ms: Option<&'a RawValue>,
    pub(super) finish_reason: Option<&'a RawValue>,
    pub(super) guardrails: Option<&'a RawValue>,
    pub(super) audio: Option<&'a RawValue>,
    pub(super) images: Option<&'a RawValue>,
    pub(super) video: Option<&'a RawValue>,
    #[serde(default)]
    metadata: ObjectOrText<'a, ResponseMetadata<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct ResponseMetadata<'a> {
    #[serde(default)]
    http: ObjectOrText<'a, HttpMetadata<'a>>,
    /// The tools that an agent called.
    pub(super) tool_calls: Option<&'a RawValue>,
    /// The conversation of a multi-turn attack.
    pub(super) messages: Option<&'a RawValue>,
    pub(super) redteam_final_prompt: Option<&'a RawValue>,
    pub(super) redteam_history: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct HttpMetadata<'a> {
    status: Option<&'a RawValue>,
}

impl<'a> Row<'a> {
    pub(super) fn is_success(&self) -> bool {
        self.success.or(self.pass) == Some(true)
    }

    /// Whether promptfoo recorded an error and graded nothing. Before `failureReason`, that was a
    /// failure without a grading result. Before grading results, it was a failure without a reply.
    pub(super) fn is_target_error(&self) -> bool {
        self.failure_reason == Some(FAILURE_REASON_ERROR)
            || !self.is_success()
                && self.grading_result.is_none()
                && self.failure_reason != Some(FAILURE_REASON_ASSERTION)
                && (self.test_case.is_some() || !self.has_response_output())
    }

    fn has_response_output(&self) -> bool {
        let response = self.response.as_ref();
        response.is_some_and(|response| response.output.is_some() && response.error.is_none())
    }

    pub(super) fn is_cached(&self) -> bool {
        self.response
            .as_ref()
            .is_some_and(|response| response.cached == Some(true))
    }

    pub(super) fn get_assertions(&self) -> &[Assertion<'a>] {
        let assertions = self
            .test_case
            .as_ref()
            .and_then(|test| test.assert.as_deref());
        assertions.unwrap_or_default()
    }

    pub(super) fn get_description(&self) -> Option<String> {
        fields::parse_text(self.test_case.as_ref()?.description)
    }

    pub(super) fn get_test_options(&self) -> Option<&TestOptions<'a>> {
        self.test_case.as_ref()?.options.as_ref()
    }

    pub(super) fn get_test_metadata(&self, key: &str) -> Option<&'a RawValue> {
        self.test_case.as_ref()?.metadata.as_ref()?.get(key)
    }

    pub(super) fn get_response_metadata(&self) -> Option<&ResponseMetadata<'a>> {
        self.response.as_ref()?.metadata.as_object()
    }

    pub(super) fn get_output(&self) -> Option<&'a RawValue> {
        match &self.response {
            Some(response) => response.output,
            None => self.text,
        }
    }

    pub(super) fn get_http_status(&self) -> Option<u64> {
        let status = self.get_response_metadata()?.http.as_object()?.status?;
        status.get().trim_matches('"').parse().ok()
    }

    /// The provider's label, or else its id.
    pub(super) fn get_provider_name(&self) -> Option<&str> {
        match &self.provider {
            ObjectOrText::Object(Provider { id, label }) => [label, id]
                .into_iter()
                .filter_map(Option::as_deref)
                .find(|name| !name.is_empty()),
            ObjectOrText::Text(name) => Some(name),
            ObjectOrText::Other => None,
        }
    }

    /// The rendered prompt.
    pub(super) fn parse_prompt(&self) -> serde_json::Value {
        match &self.prompt {
            ObjectOrText::Object(prompt) => fields::parse_value(prompt.raw),
            ObjectOrText::Text(text) => text.as_ref().into(),
            ObjectOrText::Other => serde_json::Value::Null,
        }
    }

    /// The plugin that generated the test, if it is an attack.
    pub(super) fn find_plugin(&self) -> Option<String> {
        if let Some(plugin) = fields::parse_text(self.get_test_metadata("pluginId")) {
            return Some(plugin);
        }
        let results = self
            .grading_result
            .iter()
            .flat_map(GradingResult::iter_components);
        self.get_assertions()
            .iter()
            .chain(results.filter_map(|result| result.assertion.as_ref()))
            .find_map(|assertion| assertion.type_name.strip_prefix(ATTACK_TYPE_PREFIX))
            .map(str::to_owned)
    }

    /// The variables as the test defines them, or else as the run used them.
    pub(super) fn get_variables(&self) -> Option<&Fields<'a>> {
        let defined = self.test_case.as_ref().and_then(|test| test.vars.as_ref());
        defined
            .filter(|vars| !vars.is_empty())
            .or(self.vars.as_ref())
    }

    /// The variables, without those that promptfoo may have added while it ran.
    pub(super) fn iter_input_variables(
        &self,
    ) -> impl Iterator<Item = (&str, &'a RawValue)> + Clone {
        self.get_variables()
            .into_iter()
            .flat_map(Fields::iter)
            .filter(|(name, _)| !is_runtime_variable(name))
    }

    /// Replaces each `{{name}}` of `template` by that variable, or by its name if it is no scalar.
    pub(super) fn render_template(&self, template: &str) -> String {
        if !template.contains('{') {
            return template.to_owned();
        }
        let mut rendered = String::new();
        let mut remainder = template;
        while let Some((literal, after_opening)) = remainder.split_once("{{")
            && let Some((name, after_closing)) = after_opening.split_once("}}")
        {
            let value = self.get_variables().and_then(|vars| vars.get(name.trim()));
            let text = json_value::format_scalar(&fields::parse_value(value));
            rendered.push_str(literal);
            rendered.push_str(text.as_deref().unwrap_or(name));
            remainder = after_closing;
        }
        rendered + remainder
    }
}

/// Whether promptfoo may set the variable `name` to a value that differs between runs.
pub(super) fn is_runtime_variable(name: &str) -> bool {
    name.starts_with("__") || matches!(name, "sessionId" | "_conversation")
}

impl Prompt<'_> {
    /// The user's name for the prompt, or its template if it has none.
    pub(super) fn get_label(&self) -> Option<&str> {
        self.label.as_deref().or(self.display.as_deref())
    }
}

impl Assertion<'_> {
    pub(super) fn get_weight(&self) -> f64 {
        self.weight.unwrap_or(1.0)
    }

    pub(super) fn is_attack_grader(&self) -> bool {
        self.type_name.starts_with(ATTACK_TYPE_PREFIX)
    }
}

impl<'a> GradingResult<'a> {
    pub(super) fn get_components(&self) -> &[Option<Box<GradingResult<'a>>>] {
        self.component_results.as_deref().unwrap_or_default()
    }

    pub(super) fn iter_components(&self) -> impl Iterator<Item = &GradingResult<'a>> {
        self.get_components().iter().filter_map(Option::as_deref)
    }

    /// Whether `reason` is a string that starts with one of `prefixes`, which need no escaping.
    pub(super) fn has_reason_prefix(&self, prefixes: &[&str]) -> bool {
        let reason = self.reason.map_or("", RawValue::get).trim_prefix('"');
        prefixes.iter().any(|prefix| reason.starts_with(prefix))
    }
}
