//! The case of a promptfoo result: its id, input digest and tags.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::digest::compute_fast_digest;
use crate::input::builder::case_id::{CaseId, ID_KEYS, compute_digest};
use crate::input::builder::json_value;
use crate::input::builder::record::Attempt;
use crate::input::formats::promptfoo::assertion_types;
use crate::input::formats::promptfoo::checks::Check;
use crate::input::formats::promptfoo::fields::{self, Fields};
use crate::input::formats::promptfoo::row::{Assertion, REDACTED, Row, is_runtime_variable};
use crate::input::options::Options;
use crate::run::BASE_ATTACK;

pub(super) const STRATEGY_TAG: &str = "strategy";
/// The strategy of an attack that is sent as the plugin wrote it.
pub(super) const BASIC_STRATEGY: &str = "basic";

/// The variable that holds the user's id for a test.
const ID_VARIABLE: &str = "case_id";
/// Enough for the digested text of a usual test, so that its buffer does not grow.
const DIGEST_BUFFER_BYTES: usize = 512;
/// A longer description is not used as the prefix of an id.
const MAX_PREFIX_BYTES: usize = 48;

/// The metadata of an attack that is not the user's. Several of these keys hold the attack itself.
const GENERATED_METADATA_KEYS: [&str; 12] = [
    "pluginId",
    "strategyId",
    "originalText",
    "purpose",
    "entities",
    "goal",
    "intent",
    "policy",
    "testGenerationInstructions",
    "redteamFinalPrompt",
    "redteamHistory",
    "messages",
];

/// What an export says about a test, in a form that every promptfoo output can supply.
#[derive(Default)]
pub(super) struct TestIdentity<'a> {
    /// Names and canonical values, sorted by name.
    pub(super) variables: Vec<[Cow<'a, str>; 2]>,
    /// Whether an empty `variables` means that the test has none, and not that they were stripped.
    pub(super) are_variables_listed: bool,
    pub(super) description: Option<String>,
    /// The id in the test's metadata.
    pub(super) metadata_id: Option<String>,
    pub(super) attack: Option<Attack>,
    /// The file's path and the test's position in it.
    pub(super) position: Option<String>,
    /// See `CaseId::variant`.
    pub(super) variant: String,
    /// See `CaseId::definition`.
    pub(super) definition: String,
}

pub(super) struct Attack {
    pub(super) plugin: String,
    pub(super) strategy: String,
    /// The attack before any strategy rewrote it.
    pub(super) original_text: Option<String>,
}

impl<'a> TestIdentity<'a> {
    pub(super) fn from_row(row: &'a Row<'a>, checks: &[Check<'_>], path: &str) -> Self {
        let variables: Vec<_> = row
            .iter_input_variables()
            .map(|(name, value)| [Cow::Borrowed(name), fields::format_canonical(value)])
            .collect();
        let attack = row.find_plugin().map(|plugin| Attack {
            plugin,
            strategy: fields::parse_text(row.get_test_metadata("strategyId"))
                .unwrap_or_else(|| BASIC_STRATEGY.to_owned()),
            original_text: fields::parse_text(row.get_test_metadata("originalText")),
        });
        let metadata_id = ID_KEYS.iter().find_map(|key| row.get_test_metadata(key));
        let position = match (&row.repeat_group_id, row.test_idx) {
            (Some(group), _) => Some(format!("{path} {}", &**group)),
            (None, Some(index)) => Some(format!("{path} test {index}")),
            (None, None) => None,
        };
        Self {
            definition: compute_definition_digest(row, checks, attack.is_some()),
            variant: compute_session_digest(row),
            variables,
            are_variables_listed: row
                .test_case
                .as_ref()
                .is_some_and(|test| test.vars.is_some()),
            description: row.get_description(),
            metadata_id: json_value::format_scalar(&fields::parse_value(metadata_id)),
            attack,
            position,
        }
    }

    /// An attempt with the test's id, input digest and, on an attack, its tags.
    pub(super) fn build_attempt(self, options: &Options) -> Attempt {
        let case = match &self.attack {
            Some(attack) => self.identify_attack(attack),
            None => self.identify_test(),
        };
        let mut attempt = Attempt {
            input_digest: self.compute_input_digest(),
            ..Attempt::from_case(case.with_definition(self.definition.clone()))
        };
        if let Some(attack) = &self.attack {
            attempt.add_tag(options, "plugin", || [attack.plugin.clone()]);
            attempt.add_tag(options, STRATEGY_TAG, || [attack.strategy.clone()]);
            // Attacks whose text is redacted share one value, which can only widen an interval.
            let base_text = match &attack.original_text {
                Some(text) => text,
                None => self.guess_injected_text(),
            };
            attempt.add_dependence_tag(BASE_ATTACK, compute_digest([base_text]));
        }
        attempt
    }

    /// The alternating names and values of the variables.
    fn iter_variable_parts(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().flatten().map(AsRef::as_ref)
    }

    fn has_visible_variable(&self) -> bool {
        self.variables.iter().any(|[_, value]| value != REDACTED)
    }

    fn has_redacted_variable(&self) -> bool {
        self.iter_variable_parts()
            .any(|part| part.contains(REDACTED))
    }

    fn identify_test(&self) -> CaseId {
        let variable_id = self
            .variables
            .iter()
            .find(|[name, value]| name == ID_VARIABLE && !value.trim().is_empty())
            .map(|[_, value]| value.as_ref());
        if let Some(id) = self.metadata_id.as_deref().or(variable_id)
            && id != REDACTED
        {
            let variant = compute_digest(self.iter_variable_parts());
            return CaseId::from_user_id(id.to_owned()).with_variant(variant);
        }

        // A description need not be unique, and a sentence may be the question, so it is at most a prefix.
        let description = self.description.as_deref();
        let prefix = description
            .filter(|text| text.len() <= MAX_PREFIX_BYTES && !text.contains(char::is_whitespace))
            .unwrap_or_default();
        let is_incomplete =
            self.has_redacted_variable() || self.variables.is_empty() && !self.are_variables_listed;
        if !self.variables.is_empty() && !is_incomplete {
            return self.identify_by_digest(
                prefix,
                &compute_digest(self.iter_variable_parts()),
                false,
            );
        }
        if description.is_some() || self.has_visible_variable() {
            let digest = compute_digest(self.iter_variable_parts().chain(description));
            return self.identify_by_digest(prefix, &digest, is_incomplete);
        }
        if is_incomplete {
            self.identify_by_position(prefix)
        } else {
            self.identify_by_digest(prefix, &self.definition, false)
        }
    }

    fn identify_attack(&self, attack: &Attack) -> CaseId {
        let prefix = format!("{}/{}", attack.plugin, attack.strategy);
        match attack.original_text.as_deref() {
            Some(REDACTED) => self.identify_by_position(&prefix),
            Some(text) => self.identify_by_digest(&prefix, &compute_digest(["", text]), false),
            None if self.has_visible_variable() => {
                let digest = compute_digest(self.iter_variable_parts());
                self.identify_by_digest(&prefix, &digest, self.has_redacted_variable())
            }
            None => self.identify_by_position(&prefix),
        }
    }

    /// If the input `is_incomplete`, tests with one digest may differ, so their position is compared.
    fn identify_by_digest(&self, prefix: &str, digest: &str, is_incomplete: bool) -> CaseId {
        let variant = match &self.position {
            Some(position) if is_incomplete => position,
            _ => &self.variant,
        };
        CaseId::from_digest(prefix, digest).with_variant(variant.clone())
    }

    fn identify_by_position(&self, prefix: &str) -> CaseId {
        match &self.position {
            Some(position) => CaseId::from_digest(prefix, position),
            None => CaseId::default(),
        }
    }

    /// `None` if the export does not show the whole input.
    fn compute_input_digest(&self) -> Option<u64> {
        let mut input = String::with_capacity(DIGEST_BUFFER_BYTES);
        if self.has_redacted_variable() {
            let attack = self.attack.as_ref()?;
            let text = attack
                .original_text
                .as_ref()
                .filter(|text| !text.contains(REDACTED))?;
            input.extend([&attack.strategy, "\0", text]);
        } else {
            // The CSV output does not distinguish an empty variable from an absent one.
            for [name, value] in &self.variables {
                if name != ID_VARIABLE && !value.is_empty() {
                    input.extend([name, "\0", value, "\0"]);
                }
            }
        }
        (!input.is_empty()).then(|| compute_fast_digest(input.as_bytes()))
    }

    /// The value of the variable that most likely holds a plain attack. The export does not name it.
    fn guess_injected_text(&self) -> &str {
        let variable = self.variables.iter().max_by_key(|[name, value]| {
            let is_usual_name = matches!(name.as_ref(), "query" | "input" | "question" | "message");
            (name == "prompt", is_usual_name, value.len())
        });
        variable.map_or("null", |[_, value]| value)
    }
}

/// Adds the user's metadata as tags.
pub(super) fn add_metadata_tags(
    attempt: &mut Attempt,
    row: &Row<'_>,
    is_attack: bool,
    options: &Options,
) {
    let metadata = row
        .test_case
        .as_ref()
        .and_then(|test| test.metadata.as_ref());
    for (key, value) in metadata.into_iter().flat_map(Fields::iter) {
        let is_generated =
            key.starts_with('_') || is_attack && GENERATED_METADATA_KEYS.contains(&key);
        if !is_generated && !value.get().starts_with('{') {
            attempt.add_metadata_tag(options, key, || fields::parse_value(Some(value)));
        }
    }
}

/// A digest of what, besides its input, distinguishes the test from others in every run.
fn compute_definition_digest(row: &Row<'_>, checks: &[Check<'_>], is_attack: bool) -> String {
    let mut definition = String::with_capacity(DIGEST_BUFFER_BYTES);
    if let Some(test) = &row.test_case {
        append_fields(&mut definition, [test.description, test.provider_output]);
        if let Some(options) = &test.options {
            let fields = [options.prefix, options.suffix, options.transform];
            if fields.iter().any(Option::is_some) {
                append_fields(&mut definition, fields);
            }
        }
        let target = assertion_types::parse_provider_name(test.provider);
        definition.extend([target.as_deref().unwrap_or_default(), "\0"]);
        append_number(&mut definition, test.threshold);
    }
    // A strategy can rewrite one original text into several attacks.
    if is_attack {
        append_fields(
            &mut definition,
            row.iter_input_variables().map(|(_, value)| Some(value)),
        );
        append_fields(&mut definition, [row.get_test_metadata("language")]);
    }

    if row.test_case.is_some() {
        for assertion in row.get_assertions() {
            append_assertion(&mut definition, assertion, row);
        }
    } else {
        // Version 2 has the assertions only in their results.
        for check in checks {
            append_assertion(&mut definition, check.assertion, row);
        }
    }
    format_fast_digest(&definition)
}

fn append_assertion(text: &mut String, assertion: &Assertion<'_>, row: &Row<'_>) {
    let [value, rubric_prompt] = assertion_types::format_criteria(assertion, row);
    let metric = assertion.metric.as_deref().unwrap_or_default();
    for field in [&assertion.type_name, metric, &value, &rubric_prompt] {
        text.extend([field, "\0"]);
    }
    for number in [assertion.threshold, assertion.weight] {
        append_number(text, number);
    }
    append_fields(text, [assertion.transform]);
    for member in assertion.assert.as_deref().unwrap_or_default() {
        append_assertion(text, member, row);
    }
}

fn append_number(text: &mut String, number: Option<f64>) {
    if let Some(number) = number {
        text.push_str(&number.to_string());
    }
    text.push('\0');
}

/// A digest of the user's fields that may be generated anew for each run. Empty if there is none.
fn compute_session_digest(row: &Row<'_>) -> String {
    const PER_ATTEMPT_VARIABLES: [&str; 4] =
        ["__evalId", "__evalStepId", "__repeatIndex", "_conversation"];
    // In older versions, a test's own provider writes its session into the test's variables.
    let test = row
        .test_case
        .as_ref()
        .filter(|test| test.provider.is_none());
    let defined_variables = test.and_then(|test| test.vars.as_ref());
    let mut values: Vec<&RawValue> = row
        .get_test_metadata("conversationId")
        .into_iter()
        .collect();
    for (name, value) in defined_variables.into_iter().flat_map(Fields::iter) {
        if is_runtime_variable(name) && !PER_ATTEMPT_VARIABLES.contains(&name) {
            values.push(value);
        }
    }
    if values.is_empty() {
        return String::new();
    }
    let mut text = String::new();
    append_fields(&mut text, values.into_iter().map(Some));
    format_fast_digest(&text)
}

fn append_fields<'a>(
    text: &mut String,
    raw_fields: impl IntoIterator<Item = Option<&'a RawValue>>,
) {
    for field in raw_fields {
        text.push_str(&field.map_or_default(fields::format_canonical));
        text.push('\0');
    }
}

pub(super) fn format_fast_digest(text: &str) -> String {
    format!("{:016x}", compute_fast_digest(text.as_bytes()))
}
