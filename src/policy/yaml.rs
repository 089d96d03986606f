//! A YAML tree with a span on every key and value.
//!
//! A derived `Deserialize` stops at the first error. With a tree, the parser reports all of them.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{DuplicateKeyPolicy, Location, NonFiniteFloatPolicy, Spanned};

use super::document::{Document, Span};
use crate::diagnostic::{Diagnostic, PolicyCode};

/// Equality ignores spans, and white space around a scalar, which the policy parser trims.
#[derive(Debug)]
pub(super) struct Node {
    pub(super) value: YamlValue,
    pub(super) span: Span,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (YamlValue::Scalar(text), YamlValue::Scalar(other)) => text.trim() == other.trim(),
            (value, other) => value == other,
        }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum YamlValue {
    Null,
    /// A number or boolean keeps its source text, so that the id `007` and the value `1.10` are unchanged.
    Scalar(String),
    List(Vec<Node>),
    /// In source order, including duplicate keys.
    Mapping(Vec<(Node, Node)>),
}

pub(super) fn parse_yaml(document: &Document) -> Result<Node, Diagnostic> {
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        // The tag value `no` is a language code, not a boolean.
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: 16,
            max_aliases: 10_000,
            max_nodes: 250_000,
            enforce_alias_anchor_ratio: false,
        },
    };
    match serde_saphyr::from_str_with_options(document.get_text(), options) {
        Ok(root) => Ok(build_node(document, root)),
        Err(error) => Err(make_syntax_error(document, &error)),
    }
}

fn convert_location(location: Location) -> Span {
    let span = location.span();
    let start = span.byte_offset().unwrap_or(0) as usize;
    Span {
        line: location.line(),
        column: location.column(),
        start,
        end: start + span.byte_len().unwrap_or(0) as usize,
    }
}

fn make_syntax_error(document: &Document, error: &serde_saphyr::Error) -> Diagnostic {
    // A scanner error has a line and a column, but no byte offset.
    let span = error
        .location()
        .map_or_default(|location| document.find_span(location.line(), location.column()));
    let rendered = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let cause = rendered.split(" at line ").next().unwrap_or_default();
    // A budget error inside an alias is wrapped in another variant, so only its text identifies it.
    if cause.contains("too large or too complex") || cause.contains("recursion limit") {
        let message = "this YAML has over 16 levels, 10,000 aliases, or 250,000 values or 64 MiB \
                       with its aliases expanded";
        let help = "check that its brackets close, write out the aliases, or split it into several policies";
        return document
            .make_error(span, PolicyCode::InvalidYaml, message)
            .with_help(help);
    }
    let help = if matches!(error, serde_saphyr::Error::MultipleDocuments { .. }) {
        "remove the `---` or `...` line, and merge the parts"
    } else if document.get_text().contains('\0') {
        "save it as UTF-8"
    } else if cause.contains("unclosed") {
        "close it, or copy the policy again if it was cut short"
    } else if document.get_text_from(span).starts_with('*') {
        "quote a value that starts with `*`, like `\"**/*.md\"`; unquoted, it is a YAML alias"
    } else {
        "indent with spaces, align the keys of one mapping, put a space after each `:`, and quote \
         text that contains `:`, `#` or brackets"
    };
    let message = format!("cannot read the policy as YAML: {cause}");
    document
        .make_error(span, PolicyCode::InvalidYaml, message)
        .with_help(help)
}

fn build_node(document: &Document, raw: Spanned<RawValue>) -> Node {
    let value = match raw.value {
        RawValue::Null => YamlValue::Null,
        RawValue::String(text) => YamlValue::Scalar(text),
        RawValue::NonString => {
            let definition = convert_location(raw.defined);
            let source = document.get_text().get(definition.start..definition.end);
            YamlValue::Scalar(source.unwrap_or_default().to_owned())
        }
        RawValue::List(items) => YamlValue::List(
            items
                .into_iter()
                .map(|item| build_node(document, item))
                .collect(),
        ),
        RawValue::Mapping(entries) => YamlValue::Mapping(
            entries
                .into_iter()
                .map(|(key, value)| (build_node(document, key), build_node(document, value)))
                .collect(),
        ),
    };
    Node {
        value,
        span: convert_location(raw.referenced),
    }
}

enum RawValue {
    Null,
    String(String),
    /// A number or a boolean.
    NonString,
    List(Vec<Spanned<RawValue>>),
    Mapping(Vec<(Spanned<RawValue>, Spanned<RawValue>)>),
}

impl<'de> Deserialize<'de> for RawValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawValueVisitor)
    }
}

struct RawValueVisitor;

impl<'de> Visitor<'de> for RawValueVisitor {
    type Value = RawValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a mapping")
    }

    fn visit_unit<E>(self) -> Result<RawValue, E> {
        Ok(RawValue::Null)
    }

    fn visit_none<E>(self) -> Result<RawValue, E> {
        Ok(RawValue::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<RawValue, E> {
        Ok(RawValue::NonString)
    }

    fn visit_i64<E>(self, _: i64) -> Result<RawValue, E> {
        Ok(RawValue::NonString)
    }

    fn visit_u64<E>(self, _: u64) -> Result<RawValue, E> {
        Ok(RawValue::NonString)
    }

    fn visit_f64<E>(self, _: f64) -> Result<RawValue, E> {
        Ok(RawValue::NonString)
    }

    fn visit_str<E>(self, text: &str) -> Result<RawValue, E> {
        Ok(RawValue::String(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<RawValue, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(RawValue::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<RawValue, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(RawValue::Mapping)
    }
}
