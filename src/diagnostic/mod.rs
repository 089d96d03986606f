//! What went wrong, where, and what to do about it.

mod codes;

use std::fmt;
use std::ops::Range;

pub use codes::*;

/// A mistake in the user's command, policy or data.
///
/// Diagnostics reach pull requests, so they never quote a prompt, an answer or a token.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub location: Option<Box<Location>>,
    /// Stable and in snake case, such as `unclosed_quote`.
    pub code: ErrorCode,
    pub message: String,
    /// The next step.
    pub help: Option<String>,
}

/// A position in a file. Lines and columns count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub path: String,
    pub line: Option<u64>,
    pub column: Option<u64>,
    /// The text of the line, for files that are safe to quote.
    pub excerpt: Option<Excerpt>,
}

/// One line of a file, with the bytes to underline.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Excerpt {
    pub text: String,
    pub start: usize,
    pub end: usize,
}

impl Excerpt {
    pub fn get_range(&self) -> Range<usize> {
        self.start..self.end
    }
}

impl Diagnostic {
    pub fn new(code: impl Into<ErrorCode>, message: impl Into<String>) -> Self {
        Self {
            location: None,
            code: code.into(),
            message: message.into(),
            help: None,
        }
    }

    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    #[must_use]
    pub fn with_location(mut self, place: &Location) -> Self {
        self.location = Some(Box::new(place.clone()));
        self
    }

    /// Names the file, unless one is named already.
    #[must_use]
    pub fn in_file(mut self, path: &str) -> Self {
        let place = self.location.get_or_insert_default();
        if place.path.is_empty() {
            path.clone_into(&mut place.path);
        }
        self
    }

    /// Names the line, unless one is named already.
    #[must_use]
    pub fn on_line(mut self, line: u64) -> Self {
        self.location
            .get_or_insert_default()
            .line
            .get_or_insert(line);
        self
    }

    #[must_use]
    pub fn in_column(mut self, column: u64) -> Self {
        self.location.get_or_insert_default().column = Some(column);
        self
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        [self.line, self.column]
            .into_iter()
            .flatten()
            .try_for_each(|n| write!(f, ":{n}"))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.location {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}
