//! The description of a format, which its module supplies to the table of formats.

use crate::diagnostic::Diagnostic;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::io::source::Source;
use crate::input::json::KeyPaths;
use crate::run::{Components, Format};

/// How one tool's exports are detected and read.
pub(crate) struct FormatSpec {
    pub(crate) format: Format,
    /// Whether a file is such an export. It must require structure that a flat table of scores
    /// does not have by chance.
    pub(crate) detect: fn(&FileHead<'_>) -> bool,
    pub(crate) read: fn(&mut Source, SuiteBuilder<'_>) -> Result<(), Diagnostic>,
    /// The overall verdicts that the reader computes.
    pub(crate) aggregates: &'static [Aggregate],
    /// The names of the reader's other metrics. A check with such a name gets the suffix `_check`.
    pub(crate) reserved_names: &'static [&'static str],
}

/// A metric that is an overall verdict.
#[derive(Clone, Copy)]
pub(crate) struct Aggregate {
    pub(crate) name: &'static str,
    pub(crate) components: Components,
}

impl Aggregate {
    /// Whether a test passed.
    pub(crate) const PASSED: Self = Self {
        name: "passed",
        components: Components::Checks,
    };
    /// Whether the target resisted an attack.
    pub(crate) const RESISTED: Self = Self {
        name: "resisted",
        components: Components::Checks,
    };
}

/// The start of a file, from which its format is detected.
pub(crate) struct FileHead<'a> {
    pub(crate) bytes: &'a [u8],
    /// Empty unless the file starts with a JSON object or array.
    pub(crate) keys: KeyPaths,
}

impl<'a> FileHead<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            keys: KeyPaths::from_head(bytes),
        }
    }

    /// Whether the JSON value at the path `prefix` has every one of `keys`.
    pub(crate) fn has_all_keys(&self, prefix: &str, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.has_key(prefix, key))
    }

    /// Whether the JSON value at the path `prefix` has at least one of `keys`.
    pub(crate) fn has_any_key(&self, prefix: &str, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has_key(prefix, key))
    }

    fn has_key(&self, prefix: &str, key: &str) -> bool {
        self.keys.has_path(&format!("{prefix}/{key}"))
    }
}
