//! Deserialization of fields whose size or type the user controls.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as JsonValue;
use serde_json::value::RawValue;

use crate::input::builder::case_id::to_canonical_json;
use crate::input::json::{Json, Text};

/// Of one row's assertions, results, variables, scores or metadata keys. A parsed element is far
/// larger than its JSON, so the row's size does not bound the memory.
const MAX_ELEMENT_COUNT: usize = 10_000;
const ELEMENT_LIMIT_DESCRIPTION: &str = "at most 10,000 elements";

/// A larger array or object is kept as its JSON text.
const MAX_PARSED_VALUE_BYTES: usize = 4 << 20;

/// An array of at most [`MAX_ELEMENT_COUNT`] elements.
pub(super) struct List<T>(Vec<T>);

/// An object of at most [`MAX_ELEMENT_COUNT`] fields, sorted by key, with unparsed values.
#[derive(Default)]
pub(super) struct Fields<'a>(Vec<(Text<'a>, &'a RawValue)>);

/// A field that is an object in some versions and outputs, and a string or anything else in others.
#[derive(Default)]
pub(super) enum ObjectOrText<'a, T> {
    Object(T),
    Text(Cow<'a, str>),
    #[default]
    Other,
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> List<T> {
    pub(super) fn into_vec(self) -> Vec<T> {
        self.0
    }
}

impl<'a> Fields<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, key: &str) -> Option<&'a RawValue> {
        let index = self.0.binary_search_by(|(name, _)| (**name).cmp(key));
        Some(self.0[index.ok()?].1)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &'a RawValue)> + Clone {
        self.0.iter().map(|(key, value)| (&**key, *value))
    }
}

impl<T> ObjectOrText<'_, T> {
    pub(super) fn as_object(&self) -> Option<&T> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }
}

/// Parses a field. One that is too large or too deeply nested becomes a string of its JSON.
pub(super) fn parse_value(raw: Option<&RawValue>) -> JsonValue {
    let Some(text) = raw.map(RawValue::get) else {
        return JsonValue::Null;
    };
    if text.len() > MAX_PARSED_VALUE_BYTES && !text.starts_with('"') {
        return text.into();
    }
    Json::new(text, 1)
        .parse_value()
        .unwrap_or_else(|_| text.into())
}

/// Parses a field that is a string and is not blank.
pub(super) fn parse_text(raw: Option<&RawValue>) -> Option<String> {
    match parse_value(raw.filter(|raw| raw.get().starts_with('"'))) {
        JsonValue::String(text) if !text.trim().is_empty() => Some(text),
        _ => None,
    }
}

/// A field as text that does not depend on the JSON's whitespace, escapes or key order.
pub(super) fn format_canonical(raw: &RawValue) -> Cow<'_, str> {
    let text = raw.get();
    if text.starts_with('"') && !text.contains('\\') {
        return Cow::Borrowed(&text[1..text.len() - 1]);
    }
    match parse_value(Some(raw)) {
        JsonValue::String(text) => Cow::Owned(text),
        value => Cow::Owned(to_canonical_json(&value)),
    }
}

fn push_bounded<T, E: Error>(elements: &mut Vec<T>, element: T) -> Result<(), E> {
    if elements.len() == MAX_ELEMENT_COUNT {
        return Err(E::invalid_length(
            MAX_ELEMENT_COUNT + 1,
            &ELEMENT_LIMIT_DESCRIPTION,
        ));
    }
    elements.push(element);
    Ok(())
}

/// The visitor of each type of this module.
struct FieldVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(FieldVisitor::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for FieldVisitor<List<T>> {
    type Value = List<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<List<T>, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = sequence.next_element()? {
            push_bounded(&mut elements, element)?;
        }
        Ok(List(elements))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Fields<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldVisitor::<Self>(PhantomData))
    }
}

impl<'de: 'a, 'a> Visitor<'de> for FieldVisitor<Fields<'a>> {
    type Value = Fields<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields<'a>, A::Error> {
        let mut fields: Vec<(Text<'a>, &'a RawValue)> = Vec::new();
        while let Some(field) = map.next_entry()? {
            push_bounded(&mut fields, field)?;
        }
        fields.sort_by(|(left, _), (right, _)| left.cmp(right));
        Ok(Fields(fields))
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for ObjectOrText<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor::<Self>(PhantomData))
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for FieldVisitor<ObjectOrText<'a, T>> {
    type Value = ObjectOrText<'a, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(ObjectOrText::Object)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(ObjectOrText::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(ObjectOrText::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, sequence: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(sequence).map(|_| ObjectOrText::Other)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(ObjectOrText::Other)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(ObjectOrText::Other)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(ObjectOrText::Other)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(ObjectOrText::Other)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(ObjectOrText::Other)
    }
}
