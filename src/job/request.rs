//! The arguments of the main job.

use jiff::civil::Date;

use crate::decision::ReviewItem;
use crate::run::Format;

#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The paths or globs of the run's files.
    pub scores: Vec<String>,
    pub baseline: Vec<String>,
    /// The paths or globs of targeted attempts.
    pub retries: Vec<String>,
    /// Whether files that share cases are full repeats of one another.
    pub allows_repeats: bool,
    /// Whether to keep what a retry command needs to select each case.
    pub keeps_selectors: bool,
    /// The path of the policy. Without one, the run is only described.
    pub policy: Option<String>,
    /// The path of the labels file, if it is not the one that the policy names.
    pub labels: Option<String>,
    pub from: Option<Format>,
    pub judge: Option<String>,
    pub scale: Option<(f64, f64)>,
    pub system: Option<String>,
    pub baseline_system: Option<String>,
    pub base: Option<Base>,
    /// Whether the base branch has no policy yet, and so no baseline.
    pub is_first_policy: bool,
    /// The date that waivers are checked against. The default is today in UTC.
    pub as_of: Option<Date>,
    pub approved_by: Vec<String>,
    /// What needs approval for a reason that the files cannot show.
    pub review_items: Vec<ReviewItem>,
    /// Why a requested baseline is unavailable, as a sentence.
    pub baseline_unavailable: Option<String>,
    /// Sentences for the report's notes.
    pub notes: Vec<String>,
    /// Sentences for the report's blocking steps.
    pub blocking_steps: Vec<String>,
}

/// The contents of the policy that a job's policy replaces, and of its labels file.
#[derive(Clone, Debug)]
pub struct Base {
    pub name: String,
    pub policy: Vec<u8>,
    pub labels: Option<Vec<u8>>,
}
