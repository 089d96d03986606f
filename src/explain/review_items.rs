//! The phrases for what an approval covers, and for changes in how a metric is measured.

use super::subjects::SubjectNamer;
use crate::decision::{Incompatibility, MeasurementChange, ReviewItem, ValueDomain};
use crate::run::Grader;
use crate::text::{format_count, format_name_list, quote_name};

const MAX_NAMES: usize = 10;

/// How to approve, as a noun phrase.
pub(super) const APPROVAL: &str =
    "an approving review of this commit (outside the action, `--approved-by NAME`)";

/// Returns the object of "NAME approved".
pub(super) fn describe_review_item(item: &ReviewItem, namer: SubjectNamer) -> String {
    match item {
        ReviewItem::RemovedCases { rule, case_count } => {
            let cases = format_count(*case_count, "case");
            format!("the removal of {cases} from {}", quote_name(rule))
        }
        ReviewItem::RemovedResults(subject) => {
            let subject = namer.format_subject(subject);
            format!(
                "the removal of results from {}",
                subject.as_deref().unwrap_or("a system")
            )
        }
        ReviewItem::MeasurementChange { metric } => {
            format!("the change in how {} is measured", quote_name(metric))
        }
        ReviewItem::FewCasesPair { rule } => {
            format!("deciding {} on under half of the cases", quote_name(rule))
        }
        ReviewItem::ManualReviewRule { rule } => format!("the rule {}", quote_name(rule)),
        ReviewItem::MissingBaseline => "going without a baseline".to_owned(),
        ReviewItem::PolicyChanges => "the changes to the policy".to_owned(),
        ReviewItem::Release => "this release".to_owned(),
        ReviewItem::ProtectedPaths(paths) => {
            format!("the changes to {}", format_name_list(paths, MAX_NAMES))
        }
        ReviewItem::RedrawnResults => {
            "new results for a change that was already blocked".to_owned()
        }
    }
}

/// Returns a clause whose "it" is the metric.
pub(super) fn describe_measurement_change(change: &MeasurementChange) -> String {
    match change {
        MeasurementChange::Incompatible(cause) => describe_incompatibility(cause),
        MeasurementChange::ChecksRemoved(checks) => {
            format!(
                "it no longer includes {}",
                format_name_list(checks, MAX_NAMES)
            )
        }
        MeasurementChange::ChecksRemovedFromFailingCases(checks) => {
            let checks = format_name_list(checks, MAX_NAMES);
            format!("{checks} no longer checks cases that failed it")
        }
        MeasurementChange::ThresholdsMoved(checks) => {
            format!(
                "the tool's pass mark moved on {}",
                format_name_list(checks, MAX_NAMES)
            )
        }
        MeasurementChange::RubricChanged { case_count } => {
            format!(
                "its rubric changed on {}",
                format_count(*case_count, "case")
            )
        }
        MeasurementChange::JudgeReplacedByCode => {
            "a model graded it, and now it is said to be code".to_owned()
        }
        MeasurementChange::JudgeUnnamed => {
            "its judge, or its version, is no longer named, so it may be another".to_owned()
        }
        MeasurementChange::ClustersRemoved => "its cases are no longer in clusters".to_owned(),
        MeasurementChange::FewerAttempts {
            baseline,
            candidate,
        } => {
            format!("a case had up to {baseline} attempts, and now has {candidate}")
        }
    }
}

/// Returns a clause whose "it" is the metric.
pub(super) fn describe_incompatibility(cause: &Incompatibility) -> String {
    match cause {
        Incompatibility::Grader {
            baseline,
            candidate,
        } => format!(
            "it was graded by {} and now by {}",
            describe_grader(baseline),
            describe_grader(candidate)
        ),
        Incompatibility::Scale {
            baseline,
            candidate,
        } => format!(
            "it was {} and is now {}",
            describe_domain(*baseline),
            describe_domain(*candidate)
        ),
        Incompatibility::Polarity {
            baseline,
            candidate,
        } => {
            format!("{baseline} was better and now {candidate} is")
        }
        Incompatibility::Thresholds {
            baseline,
            candidate,
        } => {
            format!("its threshold was {baseline:?} and is now {candidate:?}")
        }
    }
}

fn describe_grader(grader: &Grader) -> String {
    match grader.get_judge() {
        Some(judge) => match judge.version {
            Some(version) => quote_name(&format!("{} {version}", judge.name)),
            None => quote_name(&judge.name),
        },
        None if *grader == Grader::Code => "code".to_owned(),
        None => "a judge that is not named".to_owned(),
    }
}

fn describe_domain(domain: ValueDomain) -> String {
    match domain {
        ValueDomain::Verdict => "a verdict".to_owned(),
        ValueDomain::BoundedScore { low, high } => format!("a score from {low} to {high}"),
        ValueDomain::UnboundedScore => "a score with no range".to_owned(),
    }
}
