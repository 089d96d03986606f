//! A YAML mapping whose keys are validated against a schema.

use super::entry::Entry;
use super::errors::ErrorCollector;
use crate::diagnostic::PolicyCode;
use crate::policy::document::KeySpans;
use crate::policy::key::PolicyKey;
use crate::policy::keyword::Keywords;
use crate::policy::number::parse_number;
use crate::policy::paste_errors::{CURLY_QUOTES, CURLY_QUOTES_HELP};
use crate::policy::schema::MappingSchema;
use crate::text::{find_closest_name, join_phrases, quote_name};

pub(super) struct Mapping<'a> {
    entries: Vec<(PolicyKey, Entry<'a>)>,
    pub(super) spans: KeySpans,
    /// In the order of the schema.
    pub(super) ignored_keys: Vec<&'static str>,
    /// An unknown key can be a misspelled required key, so it suppresses `missing_key`.
    pub(super) has_unknown_keys: bool,
    pub(super) errors: &'a ErrorCollector<'a>,
}

impl<'a> Mapping<'a> {
    /// Reports unknown and missing keys. Returns `None` if `parent` is not a mapping.
    pub(super) fn from_entry(parent: Entry<'a>, schema: &MappingSchema) -> Option<Self> {
        let entries = parent.parse_entries()?;
        let mut mapping = Self {
            entries: Vec::new(),
            spans: KeySpans {
                mapping: entries.first().map_or(parent.span, |first| first.span),
                keys: Vec::new(),
            },
            ignored_keys: schema.ignored_keys.to_vec(),
            has_unknown_keys: false,
            errors: parent.errors,
        };
        mapping
            .ignored_keys
            .retain(|key| entries.iter().any(|entry| entry.key == *key));
        for entry in entries {
            if let Some(key) = schema.iter_keys().find(|key| key.as_str() == entry.key) {
                mapping.spans.keys.push((key, entry.span));
                mapping.entries.push((key, entry));
            } else if !schema.ignored_keys.contains(&entry.key) {
                mapping.has_unknown_keys = true;
                report_unknown_key(entry, schema);
            }
        }
        for &key in schema.required_keys {
            if mapping.get_entry(key).is_none() {
                mapping.report_missing_key(
                    &format!("{} has no `{key}`", schema.noun),
                    &format!("add `{key}:`"),
                );
            }
        }
        Some(mapping)
    }

    pub(super) fn report_missing_key(&self, message: &str, help: &str) {
        if !self.has_unknown_keys {
            self.errors
                .report_error(self.spans.mapping, PolicyCode::MissingKey, message, help);
        }
    }

    pub(super) fn get_entry(&self, key: PolicyKey) -> Option<Entry<'a>> {
        let (_, entry) = self.entries.iter().find(|(present, _)| *present == key)?;
        Some(*entry)
    }

    /// The value of `key`. Returns `None` if it is absent, or if `parse` reported an error.
    pub(super) fn parse_value<T>(
        &self,
        key: PolicyKey,
        parse: impl FnOnce(Entry<'a>) -> Option<T>,
    ) -> Option<T> {
        parse(self.get_entry(key)?)
    }

    pub(super) fn parse_keyword<T: Copy>(
        &self,
        key: PolicyKey,
        keywords: Keywords<T>,
    ) -> Option<T> {
        self.get_entry(key)?.parse_keyword(keywords)
    }

    /// The value of a boolean key whose default is false.
    pub(super) fn parse_flag(&self, key: PolicyKey) -> bool {
        self.parse_value(key, Entry::parse_boolean) == Some(true)
    }
}

fn report_unknown_key(entry: Entry<'_>, schema: &MappingSchema) {
    if schema.unsupported_keys.contains(&entry.key) {
        entry.report_error(
            PolicyCode::UnsupportedKey,
            "is a key of the Python tool that this gate does not support",
            "remove it; the gate cannot enforce it",
        );
        return;
    }
    let known_keys = schema.iter_keys().map(PolicyKey::as_str);
    let help = if entry.key.starts_with(CURLY_QUOTES) {
        CURLY_QUOTES_HELP.to_owned()
    } else if entry.key.contains(':') {
        "put a space after the `:`".to_owned()
    } else if parse_number(entry.key).is_some() {
        "write decimals with a point: between braces, a comma ends the value".to_owned()
    } else if let Some(key) = find_closest_name(entry.key, known_keys.clone()) {
        format!("did you mean `{key}`?")
    } else if entry.is_null() && entry.key.contains(' ') {
        "quote text that contains a comma: between braces, a comma ends the value".to_owned()
    } else {
        format!(
            "its keys are {}",
            join_phrases(known_keys.map(quote_name).collect())
        )
    };
    entry.report_error(
        PolicyCode::UnknownKey,
        &format!("is not a key of {}", schema.noun),
        &help,
    );
}
