//! The sentences for notices and for the causes of a partial run.

use super::input_notices::{describe_input_notice, describe_partial_cause};
use super::review_items::describe_incompatibility;
use super::subjects::SubjectNamer;
use crate::decision::{Notice, PartialRun};
use crate::text::{
    format_count, format_integer, format_name_list, format_result_names, quote_name,
};

/// Returns the cause, and what to do about it.
pub(super) fn describe_partial_run(cause: &PartialRun, namer: SubjectNamer) -> String {
    match cause {
        PartialRun::Input(cause) => describe_partial_cause(cause),
        PartialRun::AbsentCases { case_count } => format!(
            "The export lacks {}. Run the evaluation again.",
            format_count(*case_count, "planned case")
        ),
        PartialRun::BelowMinCases {
            subject,
            case_count,
            min_cases,
            line,
            removed_count,
        } => {
            let advice = match removed_count {
                Some(removed_count) => format!(
                    "It lacks {} of the baseline. If that is intended, set `min_cases: {case_count}` \
                     on line {line} of the policy.",
                    format_count(*removed_count, "case")
                ),
                None => "Look for a lost shard or an evaluation that stopped early; \
                         if the suite is meant to be smaller, lower `min_cases`."
                    .to_owned(),
            };
            format!(
                "{} has {}, and `min_cases` is {}. {advice}",
                namer
                    .format_subject(subject)
                    .as_deref()
                    .unwrap_or("The run"),
                format_count(*case_count, "case"),
                format_integer(*min_cases)
            )
        }
    }
}

pub(super) fn describe_notice(notice: &Notice) -> String {
    match notice {
        Notice::Input(notice) => describe_input_notice(notice),
        Notice::UnmatchedValues { rule, tag, values } => format!(
            "{}: no case has {} {}.",
            quote_name(rule),
            quote_name(tag),
            format_name_list(values, 5)
        ),
        Notice::UntaggedCases { tag, case_count } => format!(
            "A `where` on {} leaves out {} with no value for it.",
            quote_name(tag),
            format_count(*case_count, "case")
        ),

        Notice::OmittedAttempts {
            attempt_count,
            planned_count,
        } => format!(
            "The run has no row for {}, of {planned_count} per case. Those count as missing.",
            format_count(*attempt_count, "attempt"),
        ),
        Notice::TextColumns(names) => format!(
            "Read as tags and not as metrics, because they hold text: {}.",
            format_result_names(names, 12)
        ),
        Notice::MissingReplies { attempt_count } => format!(
            "{} had an error or an empty reply, where a pass counts as missing. If an empty reply \
             is a valid answer, set `empty_reply: pass`.",
            format_count(*attempt_count, "attempt")
        ),
        Notice::PartialBaseline => "The baseline is a partial run, \
             so a case that it lacks counts as missing there, not as new."
            .to_owned(),
        Notice::FewerAttempts {
            baseline,
            candidate,
        } => format!(
            "The baseline made up to {} at a case, and this run {}.",
            format_count((*baseline).into(), "attempt"),
            format_count((*candidate).into(), "attempt")
        ),
        Notice::CasesChanged {
            added_count,
            removed_count,
        } => format!(
            "Against the baseline, this run has {} and lacks {}. Cases pair by id, or else by input.",
            format_count(*added_count, "new case"),
            format_count(*removed_count, "case")
        ),
        Notice::PairedByInput { case_count } => format!(
            "{} changed id since the baseline, and paired by input.",
            format_count(*case_count, "case")
        ),
        Notice::InputsChanged { case_count } => format!(
            "{} changed input since the baseline, and did not pair.",
            format_count(*case_count, "case")
        ),
        Notice::UnmatchedRetries { attempt_count } => format!(
            "Ignored {} in the retries, for a case, system or format that this run does not have.",
            format_count(*attempt_count, "attempt")
        ),
        Notice::FilledByRetries { attempt_count } => {
            format!(
                "Retries filled {}.",
                format_count(*attempt_count, "missing result")
            )
        }
        Notice::OverruledVerdicts {
            metric,
            attempt_count,
        } => format!(
            "Labels overrule the judge of {} on {}, in rates and counts but not in comparisons.",
            quote_name(metric),
            format_count(*attempt_count, "answer")
        ),
        Notice::NotCompared { metric, cause } => format!(
            "{} is not compared: {}.",
            quote_name(metric),
            describe_incompatibility(cause)
        ),
        Notice::IgnoredKeys(keys) => format!(
            "Ignored, because every interval here is exact and every case is read: {}.",
            format_name_list(keys, 10)
        ),
    }
}
