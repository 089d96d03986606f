//! Converts YAML nodes to typed values. A function that returns `None` has reported an error.

use indexmap::IndexMap;

use super::errors::ErrorCollector;
use crate::diagnostic::{ErrorCode, PolicyCode};
use crate::policy::document::{Span, Spanned};
use crate::policy::key::PolicyKey;
use crate::policy::keyword::{KeywordNames, Keywords};
use crate::policy::model::CONFIDENCE_LEVELS;
use crate::policy::number::{Limit, parse_number};
use crate::policy::paste_errors::{CURLY_QUOTES, CURLY_QUOTES_HELP};
use crate::policy::yaml::{Node, YamlValue};
use crate::stats::compute_complement;
use crate::text::{find_closest_name, join_phrases, quote_name};

/// One `key: value` of a mapping, or one item of the list at `key`.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// Empty for the document's root.
    pub(super) key: &'a str,
    pub(super) node: &'a Node,
    /// Covers the key, and the value if it is a scalar.
    pub(super) span: Span,
    pub(super) errors: &'a ErrorCollector<'a>,
}

/// The valid values of a proportion.
#[derive(Clone, Copy)]
pub(super) enum ProportionRange {
    Closed,
    Open,
    ExcludingZero,
    ExcludingOne,
    ConfidenceLevel,
}

impl ProportionRange {
    fn contains_value(self, value: f64) -> bool {
        match self {
            Self::Closed => (0.0..=1.0).contains(&value),
            Self::Open => value > 0.0 && value < 1.0,
            Self::ExcludingZero => value > 0.0 && value <= 1.0,
            Self::ExcludingOne => (0.0..1.0).contains(&value),
            Self::ConfidenceLevel => CONFIDENCE_LEVELS.contains(&value),
        }
    }

    fn get_description(self) -> &'static str {
        match self {
            Self::Closed => "from 0 to 1",
            Self::Open => "between 0 and 1",
            Self::ExcludingZero => "above 0 and at most 1",
            Self::ExcludingOne => "from 0 to below 1",
            Self::ConfidenceLevel => "from 0.5 to 0.999999",
        }
    }
}

impl<'a> Entry<'a> {
    pub(super) fn from_root(node: &'a Node, errors: &'a ErrorCollector<'a>) -> Self {
        Self {
            key: "",
            node,
            span: node.span,
            errors,
        }
    }

    /// Reports an error whose message is this entry's key followed by `predicate`.
    pub(super) fn report_error(self, code: impl Into<ErrorCode>, predicate: &str, help: &str) {
        let message = if self.key.is_empty() {
            format!("the policy {predicate}")
        } else {
            format!("{} {predicate}", quote_name(self.key))
        };
        self.errors.report_error(self.span, code, &message, help);
    }

    pub(super) fn report_wrong_type(self, expected_type: &str, example: &str) {
        let help = format!("write it like `{example}`");
        match &self.node.value {
            YamlValue::Null => {
                let help = format!("give it {expected_type}, such as `{example}`");
                self.report_error(PolicyCode::BlankValue, "is blank", &help);
            }
            YamlValue::Scalar(text) if text.starts_with(CURLY_QUOTES) => self.report_curly_quotes(),
            YamlValue::Scalar(text) => {
                let predicate = format!("must be {expected_type}, not {}", quote_name(text));
                self.report_error(PolicyCode::WrongType, &predicate, &help);
            }
            YamlValue::List(_) | YamlValue::Mapping(_) => {
                self.report_error(
                    PolicyCode::WrongType,
                    &format!("must be {expected_type}"),
                    &help,
                );
            }
        }
    }

    fn report_curly_quotes(self) {
        let predicate = "has curly quotes, which are part of the value in YAML";
        self.report_error(PolicyCode::CurlyQuotes, predicate, CURLY_QUOTES_HELP);
    }

    pub(super) fn is_null(self) -> bool {
        self.node.value == YamlValue::Null
    }

    pub(super) fn attach_span<T>(self, value: T) -> Spanned<T> {
        Spanned {
            value,
            span: self.span,
        }
    }

    /// The trimmed text of a scalar that is not blank. This reports no error.
    fn as_scalar(self) -> Option<&'a str> {
        match &self.node.value {
            YamlValue::Scalar(text) if !text.trim().is_empty() => Some(text.trim()),
            _ => None,
        }
    }

    /// Converts a scalar with `convert`, and reports a type error if that returns `None`.
    pub(super) fn parse_scalar<T>(
        self,
        expected_type: &str,
        example: &str,
        convert: impl FnOnce(&'a str) -> Option<T>,
    ) -> Option<T> {
        let value = self.as_scalar().and_then(convert);
        if value.is_none() {
            self.report_wrong_type(expected_type, example);
        }
        value
    }

    /// Text that is matched or executed. Curly quotes around it are an error: a `where` value with
    /// them would match nothing, and leave its cases unchecked.
    pub(super) fn parse_literal(self, expected_type: &str, example: &str) -> Option<String> {
        if self
            .errors
            .document
            .get_text_from(self.node.span)
            .starts_with(CURLY_QUOTES)
        {
            self.report_curly_quotes();
            return None;
        }
        self.parse_scalar(expected_type, example, |text| Some(text.to_owned()))
    }

    pub(super) fn parse_name(self) -> Option<Spanned<String>> {
        Some(self.attach_span(self.parse_literal("a name", "unsafe")?))
    }

    pub(super) fn parse_free_text(self) -> Option<String> {
        self.parse_scalar("text", "Tracked in ticket 123", |text| {
            Some(text.to_owned())
        })
    }

    pub(super) fn parse_boolean(self) -> Option<bool> {
        self.parse_scalar("true or false", "true", |text| {
            match text.to_lowercase().as_str() {
                "true" | "yes" | "on" => Some(true),
                "false" | "no" | "off" => Some(false),
                _ => None,
            }
        })
    }

    pub(super) fn parse_integer(self) -> Option<u32> {
        self.parse_scalar("a whole number", "3", |text| {
            text.trim_suffix(".0").replace('_', "").parse().ok()
        })
    }

    pub(super) fn parse_count(self) -> Option<u64> {
        self.parse_integer().map(u64::from)
    }

    pub(super) fn parse_limit(self) -> Option<Limit> {
        if let Some(text) = self.as_scalar()
            && text.contains(',')
            && parse_number(&text.replace(',', ".")).is_some()
        {
            self.report_error(
                PolicyCode::WrongType,
                &format!("has a comma in its number, {}", quote_name(text)),
                "write decimals with a point and no thousands separator, like `0.02` and `2000`",
            );
            return None;
        }
        let (value, notation) = self.parse_scalar("a number", "0.02", parse_number)?;
        Some(Limit {
            value,
            notation,
            span: self.span,
        })
    }

    pub(super) fn parse_proportion(self, range: ProportionRange) -> Option<f64> {
        let value = self.parse_limit()?.value;
        if range.contains_value(value) {
            return Some(value);
        }
        let description = range.get_description();
        let help = if range.contains_value(value / 100.0) {
            format!("for {value} percent, write `{value}%`")
        } else if self.key == PolicyKey::ConfidenceLevel.as_str()
            && range.contains_value(1.0 - value)
        {
            format!(
                "this is the confidence, not the error rate: write `{}`",
                compute_complement(value)
            )
        } else {
            format!("give a value {description}")
        };
        self.report_error(
            PolicyCode::OutOfRange,
            &format!("must be {description}, not {value}"),
            &help,
        );
        None
    }

    /// Matches a keyword in any letter case, with `-` or `_` as its separator.
    pub(super) fn parse_keyword<T: Copy>(self, keywords: Keywords<T>) -> Option<T> {
        let text = self.as_scalar().unwrap_or_default();
        if text.starts_with(CURLY_QUOTES) {
            self.report_curly_quotes();
            return None;
        }
        let normalized = text.replace('-', "_");
        for &(name, value) in keywords {
            if name.eq_ignore_ascii_case(&normalized) {
                return Some(value);
            }
        }
        let names = keywords.list_names();
        let help = match find_closest_name(text, names.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!(
                "use one of {}",
                join_phrases(names.into_iter().map(quote_name).collect())
            ),
        };
        let predicate = if text.is_empty() {
            "needs one keyword".to_owned()
        } else {
            format!("cannot be {}", quote_name(text))
        };
        self.report_error(PolicyCode::UnknownValue, &predicate, &help);
        None
    }

    /// The items of a list. A scalar is a list of one item.
    pub(super) fn parse_list(self) -> Vec<Self> {
        match &self.node.value {
            YamlValue::List(items) => items
                .iter()
                .map(|node| Self {
                    node,
                    span: node.span,
                    ..self
                })
                .collect(),
            YamlValue::Scalar(_) => vec![self],
            YamlValue::Null | YamlValue::Mapping(_) => {
                self.report_wrong_type("a list", "[a, b]");
                Vec::new()
            }
        }
    }

    /// A list of glob patterns, which may be null.
    pub(super) fn parse_globs(self) -> Vec<String> {
        if self.is_null() {
            return Vec::new();
        }
        self.parse_list()
            .into_iter()
            .filter_map(Self::parse_glob)
            .collect()
    }

    fn parse_glob(self) -> Option<String> {
        let pattern = self.parse_literal("a glob pattern", "docs/**")?;
        let (cause, help) = if pattern.starts_with('!') {
            (
                "negation is not supported".to_owned(),
                "list only the paths to match",
            )
        } else if pattern.contains('\\') {
            (
                "it contains a backslash".to_owned(),
                "separate directories with `/` on every platform",
            )
        } else if let Err(error) = globset::Glob::new(&pattern) {
            (
                error.kind().to_string(),
                "write it like `docs/**`, and a literal bracket like `[[]`",
            )
        } else {
            return Some(pattern);
        };
        let predicate = format!("has the invalid glob {}: {cause}", quote_name(&pattern));
        self.report_error(PolicyCode::InvalidGlob, &predicate, help);
        None
    }

    /// The entries of a mapping with arbitrary keys. A duplicate key is reported and omitted.
    pub(super) fn parse_entries(self) -> Option<Vec<Self>> {
        let YamlValue::Mapping(pairs) = &self.node.value else {
            self.report_wrong_type("a mapping", "{key: value}");
            return None;
        };
        let mut entries: IndexMap<&str, Self> = IndexMap::new();
        for (key_node, node) in pairs {
            let Some(key) = Self::from_root(key_node, self.errors).as_scalar() else {
                let message = "a key must be a name";
                self.errors.report_error(
                    key_node.span,
                    PolicyCode::WrongType,
                    message,
                    "write `key: value`",
                );
                continue;
            };
            let span = match node.value {
                YamlValue::Scalar(_) => key_node.span.extend_to(node.span),
                _ => key_node.span,
            };
            let entry = Self {
                key,
                node,
                span,
                errors: self.errors,
            };
            if let Some(first) = entries.get(key) {
                entry.report_error(
                    PolicyCode::RepeatedKey,
                    &format!("is repeated: it is already on line {}", first.span.line),
                    "keep one, or merge the two",
                );
            } else {
                entries.insert(key, entry);
            }
        }
        Some(entries.into_values().collect())
    }
}
