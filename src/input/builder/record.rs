//! The format-independent form of one record of an export.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value as JsonValue;

use crate::digest::compute_fast_digest;
use crate::input::builder::case_id::{self, CaseId};
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::{conversation, json_value};
use crate::input::options::Options;
use crate::run::names::FILE_TAG;
use crate::run::{
    Coverage, Grader, MetricKind, MetricMetadata, MissingReason, Polarity, ReplyStatus, Scale,
    Transcript, Value,
};

pub(crate) const UNIT_SCALE: Scale = Scale::Bounded {
    low: 0.0,
    high: 1.0,
};

/// A longer tag value may be a prompt, so it is replaced by its digest.
const MAX_TAG_VALUE_BYTES: usize = 100;

/// A score this far outside its scale is a rounding error, and is clamped.
const SCALE_TOLERANCE: f64 = 1e-6;

/// One attempt at one case.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attempt {
    pub(crate) case: CaseId,
    /// The tool's label for this repeat. A second attempt with the same label is refused.
    pub(crate) repeat: Option<String>,
    /// Orders the attempts of one case. Without it, they are in file order.
    pub(crate) repeat_index: Option<u32>,
    /// Whether the attempt exists only because an earlier one failed. If that one is in the file,
    /// this one is dropped.
    pub(crate) is_retry: bool,
    /// Whether the test sets its own number of repeats, so that extra attempts are not retries.
    pub(crate) has_own_repeat_count: bool,
    /// The builder invalidates the passes of an attempt that has no reply.
    pub(crate) reply: ReplyStatus,
    pub(crate) is_cached: bool,
    /// See `Suite::set_input_digest`.
    pub(crate) input_digest: Option<u64>,
    pub(crate) tags: Vec<(Cow<'static, str>, Vec<String>)>,
    /// Tags whose equal values mark dependent cases. A case keeps the first value that it gets.
    pub(crate) dependence_tags: Vec<(Cow<'static, str>, String)>,
    pub(crate) measurements: Vec<Measurement>,
    /// Why the attempt has no measurement of a metric that other attempts have.
    pub(crate) default_missing_reason: Option<MissingReason>,
    /// Whether the export does not say which checks the case has. Every check is then missing.
    pub(crate) has_unknown_checks: bool,
    /// What the tool needs to run this case alone.
    pub(crate) selector: Option<serde_json::Map<String, JsonValue>>,
    /// A check's `metric` is given as the tool's name for the check, which the builder converts.
    pub(crate) transcript: Option<Transcript>,
}

impl Attempt {
    pub(crate) fn from_case(case: CaseId) -> Self {
        Self {
            case,
            ..Self::default()
        }
    }

    /// Sets `input_digest` from what the target was given. A null or blank `input` sets none.
    pub(crate) fn set_input(&mut self, input: &JsonValue) {
        let text = case_id::to_canonical_json(input);
        self.input_digest = if input.is_null() || text.trim().is_empty() {
            None
        } else {
            Some(compute_fast_digest(text.as_bytes()))
        };
    }

    /// Sets `selector` to the object that `build_selector` returns, if selectors are needed.
    pub(crate) fn set_selector(
        &mut self,
        options: &Options,
        build_selector: impl FnOnce() -> JsonValue,
    ) {
        if options.keeps_selectors
            && let JsonValue::Object(selector) = build_selector()
        {
            self.selector = Some(selector);
        }
    }

    /// Adds a tag. `get_values` is called only if the tag's values are needed.
    pub(crate) fn add_tag<I: IntoIterator<Item = String>>(
        &mut self,
        options: &Options,
        name: impl Into<Cow<'static, str>>,
        get_values: impl FnOnce() -> I,
    ) {
        let name = name.into();
        let values = if options.needs_tag(&name) {
            get_values().into_iter().collect()
        } else {
            Vec::new()
        };
        self.tags.push((name, values));
    }

    /// Marks the case as dependent on every case that has the same `value` of the tag `name`.
    pub(crate) fn add_dependence_tag(&mut self, name: impl Into<Cow<'static, str>>, value: String) {
        self.dependence_tags.push((name.into(), value));
    }

    /// Adds one field of the user's metadata as a tag. An array gives the tag several values.
    pub(crate) fn add_metadata_tag(
        &mut self,
        options: &Options,
        key: &str,
        get_value: impl FnOnce() -> JsonValue,
    ) {
        if is_dependence_key(key) {
            if let Some(value) = format_tag_values(&get_value()).into_iter().next() {
                self.add_dependence_tag(key.to_owned(), value);
            }
            return;
        }
        let name = if key == FILE_TAG {
            "metadata_file"
        } else {
            key
        };
        self.add_tag(options, name.to_owned(), || format_tag_values(&get_value()));
    }

    /// Adds every field of the user's metadata that is not an object.
    pub(crate) fn add_metadata_tags<'a>(
        &mut self,
        options: &Options,
        fields: impl Iterator<Item = (&'a str, &'a JsonValue)>,
    ) {
        for (key, value) in fields {
            if !value.is_object() {
                self.add_metadata_tag(options, key, || value.clone());
            }
        }
    }

    /// Sets the prompt, answer and turns of `transcript`, if transcripts are needed.
    pub(crate) fn set_transcript(
        &mut self,
        options: &Options,
        prompt: &JsonValue,
        answer: &JsonValue,
    ) {
        if options.keeps_transcripts {
            self.transcript = Some(Transcript {
                prompt: json_value::format_readable(prompt),
                answer: json_value::format_readable(answer),
                turns: conversation::build_conversation(prompt, answer),
                ..Transcript::default()
            });
        }
    }
}

/// Whether a column or metadata key names a conversation, as `conversation_id` and `sessionId` do.
pub(crate) fn is_dependence_key(key: &str) -> bool {
    const DEPENDENCE_KEYS: [&str; 6] = [
        "chatid",
        "conversationid",
        "dialogid",
        "dialogueid",
        "sessionid",
        "threadid",
    ];
    DEPENDENCE_KEYS.iter().any(|known| {
        key.bytes()
            .filter(|byte| !matches!(byte, b'_' | b'-' | b'.' | b' '))
            .map(|byte| byte.to_ascii_lowercase())
            .eq(known.bytes())
    })
}

fn format_tag_values(value: &JsonValue) -> Vec<String> {
    let elements = match value {
        JsonValue::Array(elements) => elements.as_slice(),
        scalar => std::slice::from_ref(scalar),
    };
    let mut values = Vec::with_capacity(elements.len());
    for text in elements.iter().filter_map(json_value::format_scalar) {
        if text.len() > MAX_TAG_VALUE_BYTES {
            values.push(case_id::compute_digest([text]));
        } else {
            values.push(text);
        }
    }
    values
}

/// One attempt's value for one metric.
#[derive(Clone, Debug)]
pub(crate) struct Measurement {
    pub(crate) name: MetricName,
    pub(crate) value: Value,
    /// Has no grader. That is costly to clone, so an attempt's measurements share it.
    pub(crate) metadata: MetricMetadata,
    pub(crate) grader: Arc<Grader>,
    /// A digest of the rubric that a model grader applied, as the user configured it.
    pub(crate) rubric_digest: Option<u64>,
    /// The sub-categories that a safety evaluator found.
    pub(crate) findings: Vec<String>,
    /// Whether the metric is dropped unless the file has a measurement of it without this flag.
    pub(crate) is_placeholder: bool,
}

impl Measurement {
    /// A verdict that is true if the answer is good.
    pub(crate) fn from_verdict(
        name: MetricName,
        value: Value,
        grader: impl Into<Arc<Grader>>,
    ) -> Self {
        let metadata = MetricMetadata {
            kind: Some(MetricKind::Verdict),
            polarity: Some(Polarity::Higher),
            ..MetricMetadata::default()
        };
        Self::new(name, value, metadata, grader.into())
    }

    /// A number. One outside `scale` is a grader error.
    pub(crate) fn from_number(
        name: MetricName,
        value: Value,
        scale: Scale,
        polarity: Option<Polarity>,
        grader: impl Into<Arc<Grader>>,
    ) -> Self {
        let value = match (value, scale) {
            (Value::Number(number), Scale::Bounded { low, high })
                if (low - SCALE_TOLERANCE..=high + SCALE_TOLERANCE).contains(&number) =>
            {
                Value::Number(number.clamp(low, high))
            }
            (Value::Number(number), Scale::Open) if number.is_finite() => value,
            (Value::Number(_), _) => Value::Missing(MissingReason::GraderError),
            _ => value,
        };
        let metadata = MetricMetadata {
            kind: Some(MetricKind::Number),
            scale: Some(scale),
            polarity,
            ..MetricMetadata::default()
        };
        Self::new(name, value, metadata, grader.into())
    }

    fn new(name: MetricName, value: Value, metadata: MetricMetadata, grader: Arc<Grader>) -> Self {
        Self {
            name,
            value,
            metadata,
            grader,
            rubric_digest: None,
            findings: Vec::new(),
            is_placeholder: false,
        }
    }

    /// States that the export lists the cases that have this metric.
    pub(crate) fn with_listed_coverage(mut self) -> Self {
        self.metadata.coverage = Coverage::Listed;
        self
    }

    pub(crate) fn with_thresholds(mut self, thresholds: impl IntoIterator<Item = f64>) -> Self {
        self.metadata.thresholds.extend(thresholds);
        self.metadata.thresholds.sort_by(f64::total_cmp);
        self.metadata.thresholds.dedup();
        self
    }

    pub(crate) fn with_placeholder_flag(self, is_placeholder: bool) -> Self {
        Self {
            is_placeholder,
            ..self
        }
    }

    pub(crate) fn with_rubric_digest(self, rubric_digest: Option<u64>) -> Self {
        Self {
            rubric_digest,
            ..self
        }
    }
}

/// One digest for the rubrics of several checks, independent of their order. `None` if none has one.
pub(crate) fn combine_rubric_digests(
    digests: impl IntoIterator<Item = Option<u64>>,
) -> Option<u64> {
    digests.into_iter().flatten().reduce(u64::wrapping_add)
}
