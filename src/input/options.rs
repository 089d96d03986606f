//! Options for reading a run.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use crate::run::Format;

/// What to read, beyond every case's values.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The format of every file; otherwise each is recognised by its content.
    pub format: Option<Format>,
    /// The tags whose values are needed. `None` keeps them all.
    pub tags: Option<BTreeSet<String>>,
    /// Whether to keep prompts and answers.
    pub keeps_transcripts: bool,
    /// Whether files that share cases are full repeats of one another (`--repeats`).
    pub allows_repeats: bool,
    /// Whether to fill [`Suite::case_selectors`](crate::run::Suite::case_selectors).
    pub keeps_selectors: bool,
    /// The disambiguated case ids of a full run, so that a file with a subset of its cases gets the same ids.
    pub known_case_ids: Arc<HashSet<String>>,
    /// The model that judged, for judged metrics whose file names none.
    pub judge: Option<String>,
    /// The range of scores whose file gives none.
    pub scale: Option<(f64, f64)>,
    /// The metrics that the policy says code computed, which `judge` leaves alone.
    pub deterministic: BTreeSet<String>,
    /// The metrics that the policy reads as numbers. In a wide table, their 1 and 0 are not verdicts.
    pub numbers: BTreeSet<String>,
}

impl Options {
    pub(crate) fn needs_tag(&self, name: &str) -> bool {
        self.tags.as_ref().is_none_or(|names| names.contains(name))
    }

    /// Whether a tag is asked for by name, and so must be one even if its values look like results.
    pub(crate) fn is_named_tag(&self, name: &str) -> bool {
        self.tags.as_ref().is_some_and(|names| names.contains(name))
    }
}
