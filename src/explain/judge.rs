//! Describes a judge's validation status and its next step.

use super::invocation::Invocation;
use super::number_format::NumberFormat;
use crate::decision::{Interval, JudgeAssessment, Unit};
use crate::judge::{JudgeStatus, JudgeValidationResult, Measure, MoreLabels};
use crate::labels::{
    LabelDemand, ShortDemand, StaleCause, choose_sheet_size, estimate_validation_demand,
};
use crate::report::JudgeReport;
use crate::run::Polarity;
use crate::text::{
    format_count, format_integer, format_name_list, format_options, join_phrases, quote_command,
    quote_name, quote_result_name, quote_shell_word,
};

/// A measure's name, its estimate and interval, its threshold, and its status.
pub type MeasureRow = (&'static str, String, String, JudgeStatus);

pub fn list_measures(validation: &JudgeValidationResult) -> [MeasureRow; 4] {
    [
        format_measure("agreement", &validation.agreement, false),
        format_measure("bias", &validation.bias, true),
        format_measure(
            "recall where people said yes",
            &validation.recall_yes,
            false,
        ),
        format_measure("recall where people said no", &validation.recall_no, false),
    ]
}

fn format_measure(name: &'static str, measure: &Measure, is_difference: bool) -> MeasureRow {
    let number_format = NumberFormat {
        unit: Unit::Proportion,
        is_difference,
    };
    let interval = Interval {
        estimate: measure.estimate,
        lower: Some(measure.lower),
        upper: Some(measure.upper),
    };
    let relation = if is_difference { "within" } else { "at least" };
    (
        name,
        number_format.format_interval(interval, &[measure.bar, -measure.bar]),
        format!("{relation} {}", number_format.format_limit(measure.bar)),
        measure.status,
    )
}

pub fn describe_threshold_status(status: JudgeStatus) -> &'static str {
    match status {
        JudgeStatus::Validated => "met",
        JudgeStatus::BelowBar => "not met",
        _ => "too few labels",
    }
}

/// Names a judge by whichever of its name, version and metric are known.
pub fn describe_judge(name: Option<&str>, version: Option<&str>, metric: Option<&str>) -> String {
    let Some(metric) = metric.map(quote_result_name) else {
        return "The judge".to_owned();
    };
    match (name.map(quote_result_name), version.map(quote_result_name)) {
        (Some(name), Some(version)) => format!("{name} {version} on {metric}"),
        (Some(name), None) => format!("{name} on {metric}"),
        (None, _) => format!("The judge of {metric}"),
    }
}

/// The status and the counts behind it.
pub fn describe_validation(
    validation: &JudgeValidationResult,
    polarity: Option<Polarity>,
) -> String {
    let labels = format_count(validation.labels, "label");
    let status = match validation.status {
        JudgeStatus::Validated => format!("validated on {labels}"),
        JudgeStatus::BelowBar => {
            let mut violations = Vec::new();
            for (name, measured, threshold, status) in list_measures(validation) {
                if status == JudgeStatus::BelowBar {
                    violations.push(format!("{name} is {measured} and must be {threshold}"));
                }
            }
            format!("below the bar on {labels}: {}", join_phrases(violations))
        }
        _ => format!("not validated: {labels} cannot tell"),
    };
    let [on_no, on_yes] = [false, true].map(|verdict| {
        let match_count = validation.counts.count_matches(verdict).0;
        format!(
            "{} of {}",
            format_integer(match_count),
            format_integer(validation.counts.count_class(verdict))
        )
    });
    let counts = match polarity {
        Some(Polarity::Higher) => {
            format!("caught {on_no} bad answers and cleared {on_yes} good ones")
        }
        Some(Polarity::Lower) => {
            format!("caught {on_yes} bad answers and cleared {on_no} good ones")
        }
        None => format!("matched people on {on_yes} yes and {on_no} no"),
    };
    let kappa = validation
        .kappa
        .map_or_default(|kappa| format!("; kappa {kappa:.2}"));
    format!("{status}; {counts}{kappa}")
}

fn format_verdict(verdict: bool) -> &'static str {
    if verdict { "yes" } else { "no" }
}

/// How many more labels of each class are needed.
pub fn describe_needed_labels(more_labels: MoreLabels, polarity: Option<Polarity>) -> String {
    let mut phrases = Vec::new();
    for (count, verdict) in [(more_labels.yes, true), (more_labels.no, false)] {
        let quality = match polarity {
            Some(polarity) if verdict == (polarity == Polarity::Higher) => " (good)",
            Some(_) => " (bad)",
            None => "",
        };
        if count > 0 {
            phrases.push(format!(
                "{} that people say {} to{quality}",
                format_count(count, "more answer"),
                format_verdict(verdict)
            ));
        }
    }
    let other_count = more_labels.total - more_labels.yes - more_labels.no;
    if other_count > 0 {
        phrases.push(format!(
            "{} of either kind",
            format_count(other_count, "more answer")
        ));
    }
    format!("Label at least {}.", join_phrases(phrases))
}

pub fn describe_dependent_labels(count: u64) -> Option<String> {
    (count > 0).then(|| {
        format!(
            "Not counted: {} on a case or cluster that has another. Under `inference: suite`, each counts.",
            format_count(count, "label")
        )
    })
}

/// Says which demands a sheet is not expected to meet, and how to meet them.
pub fn describe_short_demands(short_demands: &[ShortDemand]) -> Option<String> {
    let ShortDemand {
        demand,
        expected_count,
    } = short_demands.first()?;
    let mut rule_ids: Vec<&str> = short_demands
        .iter()
        .filter_map(|short| short.demand.rule_id.as_deref())
        .collect();
    rule_ids.dedup();
    let purpose = match &demand.rule_id {
        None => "validation needs".to_owned(),
        Some(rule_id) => format!("the cases of {} need", quote_name(rule_id)),
    };
    rule_ids.retain(|rule_id| Some(*rule_id) != demand.rule_id.as_deref());
    let others = if rule_ids.is_empty() {
        String::new()
    } else {
        format!(" It is also short for {}.", format_name_list(rule_ids, 5))
    };
    Some(format!(
        "This sheet may not be enough: {purpose} about {} that people say {} to, and it has about {expected_count}.{others} \
         To find more, name a weaker version's results before this run's.",
        format_count(demand.label_count, "more answer"),
        format_verdict(demand.verdict),
    ))
}

/// One or two sentences with the judge's name and status.
pub fn summarize_assessment(assessment: &JudgeAssessment) -> String {
    let judge = describe_judge(
        assessment.judge.as_deref(),
        assessment.judge_version.as_deref(),
        Some(&assessment.metric),
    );
    let stale_labels = format_count(assessment.stale_labels, "label");
    let status = match (assessment.status, &assessment.check) {
        (JudgeStatus::Unchecked, _) => {
            "unchecked, because `require_validated_evaluators` is false; its verdicts are taken on trust".to_owned()
        }
        (_, Some(validation)) => describe_validation(validation, assessment.polarity),
        _ if assessment.stale_cause == Some(StaleCause::RubricChanged) => {
            format!("not validated: the rubric has changed since the {stale_labels}")
        }
        (JudgeStatus::RecalibrationRequired, _) => {
            format!("not validated: the {stale_labels} cannot be tied to this judge and version")
        }
        _ => "not validated: nobody has labelled its answers".to_owned(),
    };
    match describe_dependent_labels(assessment.dependent_labels) {
        Some(note) => format!("{judge}: {status}. {note}"),
        None => format!("{judge}: {status}."),
    }
}

/// Whether a sheet from this run alone is expected to validate the judge.
///
/// `verdict_counts` has the number of times that the judge said no and yes in the run.
fn has_enough_answers(assessment: &JudgeAssessment, verdict_counts: [u64; 2]) -> bool {
    // The labelled answers may be this run's own.
    let counts = assessment
        .check
        .as_ref()
        .map_or_default(|validation| validation.counts);
    let unlabelled_counts = [
        verdict_counts[0].saturating_sub(counts.r#fn + counts.tn),
        verdict_counts[1].saturating_sub(counts.tp + counts.fp),
    ];
    let answer_count = unlabelled_counts[0] + unlabelled_counts[1];
    let demands = [false, true].map(|verdict| LabelDemand {
        rule_id: None,
        verdict,
        label_count: estimate_validation_demand(assessment.check.as_ref(), verdict),
        answer_count,
        judged_count: unlabelled_counts[usize::from(verdict)],
    });
    answer_count > 0
        && choose_sheet_size(&demands, answer_count as usize, None)
            .short_demands
            .is_empty()
}

/// The commands that draw and import a sheet.
fn describe_labelling(
    assessment: &JudgeAssessment,
    verdict_counts: [u64; 2],
    invocation: &Invocation<'_>,
) -> String {
    let (preamble, scores) = if has_enough_answers(assessment, verdict_counts) {
        ("", invocation.scores.clone())
    } else {
        (
            "This run has too few answers of one kind, so add the export of the nearest weaker version as `EARLIER`. ",
            format!("EARLIER {}", invocation.scores),
        )
    };
    // An earlier sheet may still exist, and `labels export` does not replace it.
    let counted_labels = assessment
        .check
        .as_ref()
        .map_or(0, |validation| validation.labels);
    let sheet = match counted_labels + assessment.stale_labels + assessment.dependent_labels {
        0 => "sheet.csv".to_owned(),
        label_count => format!("sheet-after-{label_count}.csv"),
    };
    let criterion = quote_shell_word(&assessment.metric);
    let [labels, into] =
        ["--labels", "--into"].map(|option| format_options([(option, &invocation.labels)]));
    format!(
        "{preamble}Run {}, fill in the sheet, run {} and commit the labels file.",
        quote_command(&format!(
            "oloproof labels export {scores} --criterion {criterion} --out {sheet}{labels}"
        )),
        quote_command(&format!("oloproof labels import {sheet} {scores}{into}")),
    )
}

fn describe_next_step(
    assessment: &JudgeAssessment,
    verdict_counts: [u64; 2],
    invocation: &Invocation<'_>,
) -> Option<String> {
    if matches!(
        assessment.status,
        JudgeStatus::Validated | JudgeStatus::Unchecked
    ) {
        return None;
    }
    let metric = quote_result_name(&assessment.metric);
    let labelling = describe_labelling(assessment, verdict_counts, invocation);
    let labels_option = format_options([("--labels", &invocation.labels)]);
    let rejudge = quote_command(&format!("oloproof labels rejudge REGRADED{labels_option}"));
    let recalibration = format!(
        "Have it grade the labelled answers and run {rejudge} on its results, or label a new sample. {labelling}"
    );
    if assessment.status == JudgeStatus::BelowBar {
        return Some(format!(
            "Improve the judge of {metric}, and give it a new name, version or rubric. {recalibration}"
        ));
    }
    let more_labels = assessment
        .check
        .as_ref()
        .and_then(|validation| validation.more_labels);
    Some(match (assessment.stale_cause, more_labels) {
        (Some(StaleCause::RubricChanged), _) => {
            format!("The rubric of the judge of {metric} has changed. {recalibration}")
        }
        (_, Some(more_labels)) => format!(
            "The judge of {metric} needs more labels. {} {labelling}",
            describe_needed_labels(more_labels, assessment.polarity)
        ),
        (Some(StaleCause::UnnamedJudge), _) => {
            format!(
                "The labels for {metric} name a judge, and the run names none. Name the one in use with `--judge`."
            )
        }
        (Some(StaleCause::UnnamedVersion), _) => format!(
            "The labels for {metric} are from several versions of its judge, and the run names none. \
             Add a `judge_version` column to the run, or delete the other versions' labels."
        ),
        (Some(StaleCause::OtherJudge), _) => {
            format!("The judge of {metric} has changed. {recalibration}")
        }
        (None, None) if assessment.needs_verdict => format!(
            "People label verdicts, and {metric} is a score. Add a verdict under `metrics:`, like {}, and label that.{}",
            quote_name(&format!(
                "{0}_ok: {{from: {0}, pass_min: …}}",
                assessment.metric
            )),
            describe_deterministic_option(assessment)
        ),
        (None, None) => format!(
            "Check the judge of {metric} against people's labels. {labelling}{}",
            describe_deterministic_option(assessment)
        ),
    })
}

fn describe_deterministic_option(assessment: &JudgeAssessment) -> String {
    if assessment.check.is_some() {
        String::new()
    } else if assessment.model_graded {
        " Only a metric that code computed can skip this, with `deterministic: true`.".to_owned()
    } else {
        let declaration = format!("{}: {{deterministic: true}}", assessment.metric);
        format!(
            " Or, if code computed it, add {} under `metrics:`.",
            quote_name(&declaration)
        )
    }
}

/// `verdict_counts` has the number of times that the judge said no and yes in this run.
pub(super) fn describe_assessment(
    assessment: &JudgeAssessment,
    verdict_counts: [u64; 2],
    invocation: &Invocation<'_>,
) -> JudgeReport {
    JudgeReport {
        assessment: assessment.clone(),
        summary: summarize_assessment(assessment),
        next_step: describe_next_step(assessment, verdict_counts, invocation),
    }
}
