//! A policy's source text, and positions in it.

use std::sync::Arc;

use super::key::PolicyKey;
use crate::diagnostic::{Diagnostic, ErrorCode, Excerpt, Location};

/// The maximum length of an excerpt on each side of its span's start.
const MAX_CONTEXT_BYTES: usize = 200;

/// A byte range of a policy's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// 1-based.
    pub line: u64,
    /// 1-based, in characters. It is stored because counting it is slow on a one-line policy.
    pub(super) column: u64,
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Span {
    /// The empty span at the start of `line`, which is at `byte_offset`.
    pub(super) fn from_line_start(line: u64, byte_offset: usize) -> Self {
        Self {
            line,
            column: 1,
            start: byte_offset,
            end: byte_offset,
        }
    }

    /// The empty span after `prefix`, which must start at this span and contain no line break.
    pub(super) fn skip_prefix(self, prefix: &str) -> Self {
        let start = self.start + prefix.len();
        Self {
            line: self.line,
            column: self.column + prefix.chars().count() as u64,
            start,
            end: start,
        }
    }

    /// The span from this one's start to the end of `last`.
    pub(super) fn extend_to(self, last: Self) -> Self {
        Self {
            end: self.end.max(last.end),
            ..self
        }
    }
}

/// A value and its span. Equality ignores the span.
#[derive(Clone, Copy, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// The span of each key of a mapping.
#[derive(Clone, Debug, Default)]
pub struct KeySpans {
    /// The span of the mapping's first key.
    pub mapping: Span,
    pub(super) keys: Vec<(PolicyKey, Span)>,
}

impl KeySpans {
    /// The span of `key`, or of the mapping if the key is absent.
    pub fn get_span(&self, key: PolicyKey) -> Span {
        match self.keys.iter().find(|(present, _)| *present == key) {
            Some((_, span)) => *span,
            None => self.mapping,
        }
    }
}

/// A policy's path and text.
#[derive(Clone, Debug)]
pub struct Document {
    pub path: String,
    text: Arc<str>,
}

impl Document {
    pub(super) fn new(path: &str, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            text: text.into(),
        }
    }

    pub(super) fn get_text(&self) -> &str {
        &self.text
    }

    /// The source text from the start of `span` to the end of the document.
    pub(super) fn get_text_from(&self, span: Span) -> &str {
        self.text.get(span.start..).unwrap_or_default()
    }

    /// Each line with its terminator, which is LF, CRLF or CR as in YAML, and the span of its start.
    pub(super) fn iter_lines(&self) -> impl Iterator<Item = (Span, &str)> {
        let (mut line_number, mut byte_offset) = (0, 0);
        std::iter::from_fn(move || {
            let rest = &self.text[byte_offset..];
            let length = match rest.find(['\n', '\r']) {
                Some(index) if rest[index..].starts_with("\r\n") => index + 2,
                Some(index) => index + 1,
                None if rest.is_empty() => return None,
                None => rest.len(),
            };
            line_number += 1;
            let span = Span::from_line_start(line_number, byte_offset);
            byte_offset += length;
            Some((span, &rest[..length]))
        })
    }

    /// The empty span at a 1-based `line` and `column`, or at the end of the text if that is earlier.
    pub(super) fn find_span(&self, line: u64, column: u64) -> Span {
        let Some((start, text)) = self.iter_lines().take(line.max(1) as usize).last() else {
            return Span::default();
        };
        let text = text.trim_end_matches(['\n', '\r']);
        match text.char_indices().nth(column.saturating_sub(1) as usize) {
            Some((index, _)) if start.line >= line => start.skip_prefix(&text[..index]),
            _ => start.skip_prefix(text),
        }
    }

    /// A diagnostic at `span`, with an excerpt of its line.
    pub fn make_error(
        &self,
        span: Span,
        code: impl Into<ErrorCode>,
        message: impl Into<String>,
    ) -> Diagnostic {
        let text = &*self.text;
        let start = text.floor_char_boundary(span.start);
        let mut excerpt_start = text.floor_char_boundary(start.saturating_sub(MAX_CONTEXT_BYTES));
        if let Some(index) = text[excerpt_start..start].rfind(['\n', '\r']) {
            excerpt_start += index + 1;
        }
        let following = &text[start..text.floor_char_boundary(start + MAX_CONTEXT_BYTES)];
        let excerpt_end = start + following.find(['\n', '\r']).unwrap_or(following.len());
        let end = text.floor_char_boundary(span.end.clamp(start, excerpt_end));
        Diagnostic::new(code, message).with_location(&Location {
            path: self.path.clone(),
            line: Some(span.line.max(1)),
            column: Some(span.column.max(1)),
            excerpt: Some(Excerpt {
                text: text[excerpt_start..excerpt_end].to_owned(),
                start: start - excerpt_start,
                end: end - excerpt_start,
            }),
        })
    }
}
