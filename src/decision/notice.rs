//! Facts about a run that no single rule reports.

use super::review::Incompatibility;
use super::subject::Subject;
use crate::run::{InputNotice, PartialRunCause};

/// A sign that a run is incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PartialRun {
    /// A reader found it in the files.
    Input(PartialRunCause),
    /// The export counts planned cases that have no result.
    AbsentCases { case_count: u64 },
    /// A system has fewer cases than `min_cases`, which is on `line` of the policy.
    BelowMinCases {
        subject: Subject,
        case_count: u64,
        min_cases: u64,
        line: u64,
        /// The baseline cases that this run lacks, if they account for the whole shortfall.
        removed_count: Option<u64>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    Input(InputNotice),
    /// No case has these `values` of a `where` condition, though some have its other values.
    UnmatchedValues {
        rule: String,
        tag: String,
        values: Vec<String>,
    },
    /// A `where` on `tag` excludes the cases that have no value for it.
    UntaggedCases {
        tag: String,
        case_count: u64,
    },

    /// Attempts that have no row, where each case should have `planned_count`.
    OmittedAttempts {
        attempt_count: u64,
        planned_count: u32,
    },
    PartialBaseline,
    /// The largest number of attempts at a case is lower than in the baseline.
    FewerAttempts {
        baseline: u32,
        candidate: u32,
    },
    CasesChanged {
        added_count: u64,
        removed_count: u64,
    },
    /// Cases whose ids changed, and that were paired by their inputs.
    PairedByInput {
        case_count: u64,
    },
    /// Cases that have the same id as in the baseline but another input, and so do not pair.
    InputsChanged {
        case_count: u64,
    },
    /// Missing values that `--retries` filled.
    FilledByRetries {
        attempt_count: u64,
    },
    /// Attempts in `--retries` that belong to no case and system of the run.
    UnmatchedRetries {
        attempt_count: u64,
    },
    /// Verdicts of `metric` that people's labels replaced in rates and counts.
    OverruledVerdicts {
        metric: String,
        attempt_count: u64,
    },
    /// Without a policy, a metric that cannot be compared with the baseline.
    NotCompared {
        metric: String,
        cause: Incompatibility,
    },
    /// Without a policy, the columns of wide tables that are tags because they mostly hold text.
    TextColumns(Vec<String>),
    /// Without a policy, the attempts whose target failed or whose reply is empty.
    MissingReplies {
        attempt_count: u64,
    },
    IgnoredKeys(Vec<&'static str>),
}
