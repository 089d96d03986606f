//! What readers observe about a run's files, apart from their results.
//!
//! Converted score files store these types as JSON, so variant and field names are a file format.

use serde::{Deserialize, Serialize};

/// Evidence that a run did not finish.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartialRunCause {
    /// The result file at `path` is incomplete.
    IncompleteFile { path: String, defect: FileDefect },
    /// An invocation of `oloproof run` left its results in `directory` and did not finish.
    UnfinishedInvocation { directory: String },
    /// A sentence that an earlier version stored in a score file.
    #[serde(untagged)]
    Recorded(String),
}

/// How one result file shows that it is incomplete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileDefect {
    /// The tool's row indexes skip `row_count` values.
    RowIndexGap { row_count: u64 },
    /// promptfoo has results for fewer tests than it planned.
    PromptfooMissingTests { test_count: u64, planned_count: u64 },
    /// The target returned an HTTP status at which promptfoo aborts.
    PromptfooFatalStatus { status: u64 },
    /// promptfoo appended a run to an existing file.
    PromptfooAppendedRun,
    /// The garak report has no `completion` line.
    GarakNoCompletion,
    /// Selected garak probes have no attempts.
    GarakProbesNotRun { probes: Vec<String> },
    /// The garak report has fewer attempts than its `eval` lines count.
    GarakMissingAttempts,
    /// The `eval` lines of the garak report count more hits than any threshold gives for its scores.
    GarakUnexplainedHits,
    /// The last page of output items has `has_more: true`.
    ItemsMissingPages,
    /// There are fewer output items than the run's `result_counts.total`.
    ItemsBelowTotal { item_count: u64, total_count: u64 },
    /// The positions of the output items skip `item_count` values.
    ItemsPositionGap { item_count: u64 },
    /// The status of the run that holds the output items is not `completed`.
    ItemsRunStatus { status: String },
    /// A Foundry scan has fewer attacks for some risks and techniques than for others.
    ScanMissingAttacks { attack_count: u64 },
    /// The Inspect log was written with `--no-log-samples`.
    InspectNoSamples,
    /// The Inspect log lacks planned attempts.
    InspectMissingAttempts { attempt_count: u64 },
    /// The status of the Inspect log is not `success`.
    InspectStatus { status: String },
    /// DeepEval omitted cases whose metrics were all skipped.
    DeepevalSkippedCases { case_count: u64 },
    /// The last page of Braintrust events has a `cursor`.
    BraintrustMissingPages,
    /// Braintrust traces have no root span.
    BraintrustRootlessTraces { trace_count: u64 },
    /// The test runner reports an error outside any test.
    JunitCollectionError,
    /// A test suite counts failures or errors that none of its tests has.
    JunitUnlistedFailures,
    /// pytest was interrupted during a test.
    JunitInterrupted,
}

/// A fact about a run's files that the report states, and that does not affect the decision.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputNotice {
    /// The promptfoo export at `path` has no grading results.
    PromptfooStrippedGrading { path: String },
    /// The totals of the garak report at `path` imply a threshold other than the default.
    GarakInferredThreshold {
        path: String,
        threshold_thousandths: u32,
    },
    /// The risks that `safety_passed` covers in the output of Foundry's `evaluate()`.
    FoundrySafetyCoverage { risks: Vec<String> },
    /// lm-evaluation-harness metrics that have no value for a single document, and are not read.
    LmEvalCorpusMetrics { metrics: Vec<String> },
    /// A table has neither ids nor inputs, so each row is a case.
    PositionalCases,
    /// The JSON document at `path` has further arrays of rows under `keys`.
    UnreadArrays { path: String, keys: Vec<String> },
    /// Two values of `tag` look alike and are different.
    ConfusableTagValues { tag: String, values: [String; 2] },
    /// A sentence that an earlier version stored in a score file.
    #[serde(untagged)]
    Recorded(String),
}

#[cfg(test)]
mod tests {
    use super::{FileDefect, PartialRunCause};

    #[test]
    fn stored_sentences_and_typed_causes_both_deserialize() {
        let stored = r#"["It was cancelled.",
            {"incomplete_file": {"path": "a.xml", "defect": "junit_interrupted"}}]"#;
        let expected = [
            PartialRunCause::Recorded("It was cancelled.".to_owned()),
            PartialRunCause::IncompleteFile {
                path: "a.xml".to_owned(),
                defect: FileDefect::JunitInterrupted,
            },
        ];
        let causes: Vec<PartialRunCause> = serde_json::from_str(stored).unwrap();
        assert_eq!(causes, expected);
    }
}
