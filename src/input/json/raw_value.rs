//! One JSON value, and errors about it that never quote it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Deref;

use serde::Deserialize;
use serde_json::error::Category;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::io::errors::make_encoding_error;
use crate::input::json::errors::make_truncation_error;
use crate::input::json::repair::repair_json;

/// The text of one JSON value, not yet parsed.
pub struct Json<'a> {
    text: &'a str,
    line: u64,
    is_at_end_of_file: bool,
    repaired: OnceCell<Option<String>>,
}

/// A JSON string that is borrowed unless it has escapes. A bare `Cow` inside an `Option` or a list never borrows.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'a> Json<'a> {
    /// A value that starts on `line` of its file.
    pub fn new(text: &'a str, line: u64) -> Self {
        Self {
            text,
            line,
            is_at_end_of_file: false,
            repaired: OnceCell::new(),
        }
    }

    /// The same from bytes. `is_at_end_of_file` says that nothing follows them, not even a newline.
    pub fn from_bytes(
        bytes: &'a [u8],
        line: u64,
        is_at_end_of_file: bool,
    ) -> Result<Self, Diagnostic> {
        match str::from_utf8(bytes) {
            Ok(text) => Ok(Self {
                is_at_end_of_file,
                ..Self::new(text, line)
            }),
            Err(error) if is_at_end_of_file && error.error_len().is_none() => {
                Err(make_truncation_error().on_line(line))
            }
            Err(error) => {
                let lines_before =
                    memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count();
                Err(make_encoding_error(bytes).on_line(line + lines_before as u64))
            }
        }
    }

    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// The line that the value starts on.
    pub fn get_line(&self) -> u64 {
        self.line
    }

    /// Parses the value. Bare `NaN` and `Infinity` read as null, and half a surrogate pair as U+FFFD.
    pub fn parse_value<'s, T: Deserialize<'s>>(&'s self) -> Result<T, Diagnostic> {
        // Nearly all JSON is valid, so the repair is paid for only after a failure.
        serde_json::from_str(self.text).or_else(|error| {
            match self.repaired.get_or_init(|| repair_json(self.text)) {
                Some(repaired) => {
                    serde_json::from_str(repaired).map_err(|error| self.convert_error(&error))
                }
                None => Err(self.convert_error(&error)),
            }
        })
    }

    fn convert_error(&self, error: &serde_json::Error) -> Diagnostic {
        let description = error.to_string();
        let cause = description
            .rsplit_once(" at line ")
            .map_or(description.as_str(), |(cause, _)| cause);
        let line = self.line + error.line().saturating_sub(1) as u64;
        let diagnostic = match error.classify() {
            Category::Data => make_type_error(cause),
            // UTF-16 without a byte order mark is valid UTF-8, with a zero in every other byte.
            _ if self.text.contains('\0') => make_encoding_error(self.text.as_bytes()),
            Category::Eof if self.is_at_end_of_file => make_truncation_error(),
            Category::Eof => {
                Diagnostic::new(TableCode::InvalidJson, "this record is not complete JSON")
                    .with_help(
                        "JSONL has one whole object on each line; export it again, or rewrite it \
                         with `jq -c`",
                    )
            }
            _ if cause.starts_with("recursion limit") => Diagnostic::new(
                TableCode::NestedTooDeep,
                "this JSON is nested more than 127 levels deep",
            )
            .with_help("flatten the value, or leave it out of the export"),
            // Syntax errors are fixed phrases, which hold nothing from the file.
            _ => Diagnostic::new(
                TableCode::InvalidJson,
                format!("this is not valid JSON: {cause}"),
            )
            .with_help("correct this line, or export the file again"),
        };
        let diagnostic = diagnostic.on_line(line);
        if error.column() == 0 {
            diagnostic
        } else {
            diagnostic.in_column(error.column() as u64)
        }
    }
}

/// Serde's message quotes the value that it met, which may be a prompt, so only what it expected is kept.
fn make_type_error(cause: &str) -> Diagnostic {
    let message = if cause.starts_with("missing field") || cause.starts_with("duplicate field") {
        format!("this record has a {cause}")
    } else {
        let expected = match cause
            .rsplit_once(", expected ")
            .map(|(_, expected)| expected)
        {
            Some("f64") => "a number",
            Some("u32" | "u64" | "usize" | "i64") => "a whole number",
            Some("a sequence") => "a list",
            Some(expected) if expected == "a map" || expected.starts_with("struct ") => "an object",
            Some(expected) if cause.starts_with("invalid ") => expected,
            _ => "another kind of value",
        };
        format!("expected {expected} here")
    };
    Diagnostic::new(TableCode::UnexpectedJson, message).with_help(
        "check that the file is as its tool wrote it, and that `--from`, if given, names that tool",
    )
}
