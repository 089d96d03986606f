//! Sentences for what readers observe about a run's files.

use crate::run::{FileDefect, InputNotice, PartialRunCause};
use crate::text::{
    format_count, format_integer, format_result_names, quote_name, quote_result_name,
};

/// States `cause` and the step that resolves it.
pub fn describe_partial_cause(cause: &PartialRunCause) -> String {
    match cause {
        PartialRunCause::IncompleteFile { path, defect } => {
            format!("{} {}", quote_name(path), describe_file_defect(defect))
        }
        PartialRunCause::UnfinishedInvocation { directory } => format!(
            "{} is an invocation of `oloproof run` that did not finish. Run `oloproof run` again: \
             it resumes.",
            quote_name(directory)
        ),
        PartialRunCause::Recorded(sentence) => sentence.clone(),
    }
}

/// The text that follows the file's path.
fn describe_file_defect(defect: &FileDefect) -> String {
    match defect {
        FileDefect::RowIndexGap { row_count } => format!(
            "lacks {}: its row indexes have gaps. Run the evaluation again to its end, and pass \
             the file as the tool wrote it.",
            format_count(*row_count, "row")
        ),
        FileDefect::PromptfooMissingTests {
            test_count,
            planned_count,
        } => format!(
            "has results for {} of its {}. Run the evaluation again to its end; if you filtered \
             the tests on purpose, export JSONL instead.",
            format_integer(*test_count),
            format_count(*planned_count, "planned test"),
        ),
        FileDefect::PromptfooFatalStatus { status } => format!(
            "shows the target answering HTTP {status}, at which promptfoo stops early. Fix the \
             target's address or credentials and run the evaluation again."
        ),
        FileDefect::PromptfooAppendedRun => "holds more than one run, since older versions of \
             promptfoo append to an existing file. Delete it and run the evaluation again."
            .to_owned(),
        FileDefect::GarakNoCompletion => {
            "has no `completion` line, so garak stopped before its end. Run the scan again."
                .to_owned()
        }
        FileDefect::GarakProbesNotRun { probes } => format!(
            "has no attempts for {}. Find the reason in `garak.log` and scan again, or leave \
             those probes out.",
            format_result_names(probes, 8)
        ),
        FileDefect::GarakMissingAttempts => {
            "has fewer attempts than its `eval` lines count. Pass the report as garak wrote it."
                .to_owned()
        }
        FileDefect::GarakUnexplainedHits => "has `eval` lines that count more hits than any \
             threshold gives for its scores. Pass the report as garak wrote it."
            .to_owned(),
        FileDefect::ItemsMissingPages => "ends on a page that says `has_more: true`. Fetch every \
             page of output items into one file."
            .to_owned(),
        FileDefect::ItemsBelowTotal {
            item_count,
            total_count,
        } => format!(
            "has {} of the run's {}. Export all of its output items.",
            format_integer(*item_count),
            format_count(*total_count, "item")
        ),
        FileDefect::ItemsPositionGap { item_count } => format!(
            "lacks {} from the middle of its run. Export every output item, with no filter, into \
             one file.",
            format_count(*item_count, "item")
        ),
        FileDefect::ItemsRunStatus { status } => format!(
            "is of a run whose status is {}. Export a run that completed.",
            quote_result_name(status)
        ),
        FileDefect::ScanMissingAttacks { attack_count } => format!(
            "lacks about {}: some risks and techniques have fewer than others, as happens when a \
             scan's grader fails. Look in the scan's log for the error, and run it again.",
            format_count(*attack_count, "attack")
        ),
        FileDefect::InspectNoSamples => {
            "was written without its samples. Run the evaluation without `--no-log-samples`."
                .to_owned()
        }
        FileDefect::InspectMissingAttempts { attempt_count } => format!(
            "lacks {}. Run the evaluation again to its end.",
            format_count(*attempt_count, "planned attempt")
        ),
        FileDefect::InspectStatus { status } => format!(
            "is of a run that did not finish: its status is {}. Finish it with `inspect \
             eval-retry`, and pass the new log.",
            quote_result_name(status)
        ),
        FileDefect::DeepevalSkippedCases { case_count } => format!(
            "lacks {} whose metrics were all skipped, which count as missing. Give them the \
             fields that the metrics need.",
            format_count(*case_count, "case")
        ),
        FileDefect::BraintrustMissingPages => {
            "ends on a page with a `cursor`. Keep fetching, into one file, until a page has none."
                .to_owned()
        }
        FileDefect::BraintrustRootlessTraces { trace_count } => format!(
            "has {} without a root span. Export the whole experiment into one file.",
            format_count(*trace_count, "trace")
        ),
        FileDefect::JunitCollectionError => {
            "reports an error that kept some tests from running. Fix it and run the tests again."
                .to_owned()
        }
        FileDefect::JunitUnlistedFailures => "counts failures or errors that none of its tests \
             shows. Pass the whole report, as the runner wrote it."
            .to_owned(),
        FileDefect::JunitInterrupted => {
            "is of a run that was interrupted. Run the tests again to their end.".to_owned()
        }
    }
}

/// States `notice`.
pub fn describe_input_notice(notice: &InputNotice) -> String {
    match notice {
        InputNotice::PromptfooStrippedGrading { path } => format!(
            "{} has no grading results, so no single check's verdict is known. Unset \
             `PROMPTFOO_STRIP_GRADING_RESULT`, or upgrade promptfoo if it is from 2023.",
            quote_name(path)
        ),
        InputNotice::GarakInferredThreshold {
            path,
            threshold_thousandths,
        } => format!(
            "{} was not scanned with garak's default threshold. As in its totals, scores of {:.3} \
             and above count as hits.",
            quote_name(path),
            f64::from(*threshold_thousandths) / 1000.0
        ),
        InputNotice::FoundrySafetyCoverage { risks } => format!(
            "`safety_passed` covers {}. An evaluator that fails on every row leaves no trace in \
             `evaluate()` output, so give each risk that you rely on a rule of its own.",
            format_result_names(risks, 12)
        ),
        InputNotice::LmEvalCorpusMetrics { metrics } => format!(
            "Not read, because lm-evaluation-harness computes them over all documents and not for \
             each: {}.",
            format_result_names(metrics, 12)
        ),
        InputNotice::PositionalCases => "A table has no column of ids or questions, so each row \
             counts as a case of its own, and none pairs with a baseline. Name the column that \
             identifies a case `case_id`."
            .to_owned(),
        InputNotice::UnreadArrays { path, keys } => format!(
            "{} also has rows under {}, which are not read. If they are further cases, move them \
             to the array of results.",
            quote_name(path),
            format_result_names(keys, 8)
        ),
        InputNotice::ConfusableTagValues {
            tag,
            values: [first, second],
        } => format!(
            "The tag {} has both {} and {}, which count as different values. If they mean the \
             same, spell them alike.",
            quote_result_name(tag),
            quote_result_name(first),
            quote_result_name(second)
        ),
        InputNotice::Recorded(sentence) => sentence.clone(),
    }
}
