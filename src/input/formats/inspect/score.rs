//! The value that one scorer gave one sample.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as JsonValue;

use crate::input::builder::json_value;
use crate::run::{MissingReason, Value};

#[derive(Deserialize)]
pub(super) struct RawScore {
    #[serde(default)]
    value: JsonValue,
    explanation: Option<String>,
    /// Why the score is abnormal.
    reason: Option<String>,
    metadata: Option<ScoreMetadata>,
}

#[derive(Deserialize)]
struct ScoreMetadata {
    grading: Option<IgnoredAny>,
}

pub(super) struct Score {
    /// One grade without a key, or one for each key of an object or position in a list.
    pub(super) grades: Vec<(Option<String>, Grade)>,
    pub(super) is_model_graded: bool,
    /// Empty unless transcripts are needed.
    pub(super) explanation: String,
}

#[derive(Clone, Copy)]
pub(super) enum Grade {
    /// The credit for `C` (correct), `P` (partial), `I` (incorrect) or `N` (no answer).
    Letter(f64),
    /// Its polarity is unknown.
    Boolean(bool),
    Number(f64),
    Missing(MissingReason),
}

impl Grade {
    fn from_json(value: &JsonValue) -> Self {
        if let Some(flag) = value.as_bool() {
            return Self::Boolean(flag);
        }
        let text = value.as_str().unwrap_or_default();
        match (text, text.to_ascii_lowercase().as_str()) {
            ("C", _) => Self::Letter(1.0),
            ("P", _) => Self::Letter(0.5),
            ("I" | "N", _) => Self::Letter(0.0),
            (_, "yes" | "true") => Self::Boolean(true),
            (_, "no" | "false") => Self::Boolean(false),
            _ => match json_value::as_number(value) {
                Some(number) => Self::Number(number),
                None => Self::Missing(MissingReason::GraderError),
            },
        }
    }

    pub(super) fn to_number(self) -> Value {
        match self {
            Self::Letter(number) | Self::Number(number) => Value::Number(number),
            Self::Boolean(flag) => Value::Number(f64::from(flag)),
            Self::Missing(reason) => Value::Missing(reason),
        }
    }

    /// Only full credit passes.
    pub(super) fn to_verdict(self) -> Value {
        match self.to_number() {
            Value::Number(number) if (0.0..=1.0).contains(&number) => Value::Verdict(number == 1.0),
            Value::Number(_) => Value::Missing(MissingReason::GraderError),
            missing => missing,
        }
    }
}

impl Score {
    pub(super) fn from_raw(raw: RawScore, keeps_explanation: bool) -> Self {
        let explanation = raw.explanation.unwrap_or_default();
        let missing_reason = match raw.reason.as_deref() {
            Some("grader_failed" | "scoring_failed") => Some(MissingReason::GraderError),
            Some("excluded") => Some(MissingReason::Skipped),
            // Older versions write a grade that they cannot parse as incorrect.
            _ if explanation.starts_with("Grade not found") => Some(MissingReason::GraderError),
            _ => None,
        };
        let mut grades: Vec<_> = match &raw.value {
            JsonValue::Object(values) => values
                .iter()
                .map(|(key, value)| (Some(key.clone()), Grade::from_json(value)))
                .collect(),
            JsonValue::Array(values) => (1..)
                .zip(values)
                .map(|(position, value)| (Some(position.to_string()), Grade::from_json(value)))
                .collect(),
            value => vec![(None, Grade::from_json(value))],
        };
        if let Some(reason) = missing_reason {
            for (_, grade) in &mut grades {
                *grade = Grade::Missing(reason);
            }
        }
        Self {
            grades,
            is_model_graded: raw
                .metadata
                .is_some_and(|metadata| metadata.grading.is_some()),
            explanation: if keeps_explanation {
                explanation
            } else {
                String::new()
            },
        }
    }

    pub(super) fn has_keys(&self) -> bool {
        self.grades.iter().any(|(key, _)| key.is_some())
    }
}
