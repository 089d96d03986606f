//! The identity of a case, as one record of an export gives it.

use serde_json::Value as JsonValue;

use crate::digest::compute_stable_digest;
use crate::input::builder::json_value;

/// The keys under which users put their own id for a case, in order of precedence.
pub(crate) const ID_KEYS: [&str; 5] = ["case_id", "caseId", "test_id", "testCaseId", "id"];

/// Longer test parameters are replaced by their digest.
const MAX_PARAMETER_BYTES: usize = 64;

/// Identifies a case. Its id is `name`, with `#variant` and `#definition` only where they are needed
/// to make the id unique.
#[derive(Clone, Debug, Default)]
pub(crate) struct CaseId {
    /// `None` if only the record's position identifies the case.
    pub(crate) name: Option<String>,
    /// Distinguishes cases that share `name`. It may differ between two runs of one case, so it is
    /// compared within a file; if `is_user_defined`, also between the shards of one run.
    pub(crate) variant: String,
    /// Distinguishes cases that share `name` and `variant`, in any file: a digest of the test's
    /// description, assertions or suite. It must be the same in every run of the case.
    pub(crate) definition: String,
    /// Whether the user chose `name`.
    pub(crate) is_user_defined: bool,
}

impl CaseId {
    pub(crate) fn from_user_id(id: String) -> Self {
        Self {
            name: Some(id),
            is_user_defined: true,
            ..Self::default()
        }
    }

    /// The case `prefix/digest`, or `digest` if `prefix` is empty.
    pub(crate) fn from_digest(prefix: &str, digest: &str) -> Self {
        let name = if prefix.is_empty() {
            digest.to_owned()
        } else {
            format!("{prefix}/{digest}")
        };
        Self {
            name: Some(name),
            ..Self::default()
        }
    }

    /// The case named by `user_id`, else by the digest of `question`, else by its position.
    ///
    /// `context` may be the system's own retrieval, which changes between runs, so it only
    /// distinguishes cases that have the same `question`.
    pub(crate) fn from_input(
        user_id: Option<String>,
        question: &JsonValue,
        context: &JsonValue,
    ) -> Self {
        match user_id {
            Some(id) => Self::from_user_id(id).with_variant(compute_value_digest(question)),
            None if question.is_null() => Self::default(),
            None => Self::from_digest("", &compute_value_digest(question))
                .with_variant(compute_value_digest(context)),
        }
    }

    pub(crate) fn with_variant(self, variant: String) -> Self {
        Self { variant, ..self }
    }

    pub(crate) fn with_definition(self, definition: String) -> Self {
        Self { definition, ..self }
    }
}

/// The user's own id among the fields of `object`.
pub(crate) fn find_user_id(object: &JsonValue) -> Option<String> {
    ID_KEYS
        .iter()
        .find_map(|key| json_value::format_scalar(&object[key]))
}

/// The stable digest of `parts`, as 16 hexadecimal digits.
pub(crate) fn compute_digest<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    format!("{:016x}", compute_stable_digest(parts))
}

/// The digest of `value`, independent of the order of its keys.
pub(crate) fn compute_value_digest(value: &JsonValue) -> String {
    compute_digest([to_canonical_json(value)])
}

/// A string's content, or any other value as compact JSON with sorted keys.
pub(crate) fn to_canonical_json(value: &JsonValue) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    match value {
        JsonValue::String(text) => text,
        other => other.to_string(),
    }
}

/// Replaces pytest's bracketed parameters by their digest if they may be the prompt.
pub(crate) fn sanitize_test_name(name: &str) -> String {
    match name.split_once('[') {
        Some((function, parameters))
            if parameters.contains(char::is_whitespace)
                || parameters.len() > MAX_PARAMETER_BYTES =>
        {
            format!("{function}[{}]", compute_digest([parameters]))
        }
        _ => name.to_owned(),
    }
}
