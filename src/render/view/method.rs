//! How the figures were computed, and from which files.

use indexmap::IndexSet;

use crate::decision::{Requirement, RuleKind};
use crate::policy::Inference;
use crate::report::Report;
use crate::run::Polarity;
use crate::text::{format_name_list, join_phrases, quote_name};

/// The last line of a report.
pub(in crate::render) const DISCLAIMER: &str =
    "This is evidence about the cases that ran, not a certificate of safety.";

pub(in crate::render) fn describe_method(report: &Report, level: &str) -> Vec<String> {
    if !report.errors.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![
        format!(
            "Intervals are exact, two-sided and at {level}: {}. \
             A missing result takes its worst value at each end.",
            list_interval_methods(report)
        ),
        "A rule passes when its whole interval `[─●─]` is inside its limit `┃`, \
         and fails when it is wholly outside."
            .to_owned(),
    ];
    if has_requirement(report, |requirement| requirement.as_judged) {
        lines.push(
            "A figure \"as judged\" takes the judge's verdicts as they are, \
             with no allowance for what it misses."
                .to_owned(),
        );
    }
    lines.extend(describe_sequential_methods(report));
    lines.extend(describe_polarity(report, Polarity::Higher, "Higher"));
    lines.extend(describe_polarity(report, Polarity::Lower, "Lower"));
    lines.extend(list_files(report));
    lines
}

fn has_requirement(report: &Report, predicate: fn(&Requirement) -> bool) -> bool {
    report.rules.iter().any(|rule| predicate(&rule.requirement))
}

/// Describes suite inference, rounds, drop tests and confirmation, if the report uses them.
fn describe_sequential_methods(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if has_requirement(report, |requirement| {
        requirement.inference == Inference::Suite && requirement.kind.has_interval()
    }) {
        lines.push(
            "An interval on \"these\" cases (`inference: suite`) bounds the expected result on \
             exactly these cases, and says nothing about other cases like them.",
        );
    }
    if has_requirement(report, |requirement| requirement.max_rounds > 1) {
        lines.push(
            "A round is one attempt at every case. The confidence level holds across all the \
             analyses of `max_rounds`, so each interval is wider than that of a single analysis.",
        );
    }
    if !report.drops.is_empty()
        || has_requirement(report, |requirement| {
            requirement.kind == RuleKind::NoSignificantDrop
        })
    {
        lines.push(
            "A drop is significant by the exact test stratified by case, with Holm's correction \
             over the groups. A p-value is one-sided and uncorrected. \
             No significant drop does not prove that there is none.",
        );
    }
    if has_requirement(report, |requirement| requirement.confirm) {
        lines.push(
            "A confirmed regression is a case that passed every attempt in the baseline, and now \
             fails more attempts in a row than flakiness explains.",
        );
    }
    lines.into_iter().map(str::to_owned).collect()
}

fn list_interval_methods(report: &Report) -> String {
    let mut methods = vec!["Clopper-Pearson for a rate".to_owned()];
    if report.policy.is_none()
        || has_requirement(report, |requirement| {
            requirement.kind.has_interval() && requirement.kind != RuleKind::Quantile
        })
    {
        methods.push("Gaffke's for a mean, a difference, repeats or clusters".to_owned());
    }
    if has_requirement(report, |requirement| requirement.quantile.is_some()) {
        methods.push("order statistics for a quantile".to_owned());
    }
    join_phrases(methods)
}

fn describe_polarity(report: &Report, polarity: Polarity, label: &str) -> Option<String> {
    let metrics: IndexSet<&String> = report
        .rules
        .iter()
        .filter(|rule| rule.requirement.polarity == Some(polarity))
        .map(|rule| &rule.requirement.metric)
        .collect();
    if metrics.is_empty() {
        return None;
    }
    Some(format!(
        "{label} is better on {}.",
        format_name_list(metrics, 20)
    ))
}

fn list_files(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for (role, file) in [("Policy", &report.policy), ("Labels", &report.labels)] {
        if let Some(file) = file {
            lines.push(format_file(role, &file.path, &file.sha256));
        }
    }
    for input in &report.inputs {
        let side = if input.baseline { "Baseline" } else { "Run" };
        let role = format!("{side} ({})", input.format);
        lines.push(format_file(&role, &input.path, &input.sha256));
    }
    lines
}

fn format_file(role: &str, path: &str, sha256: &str) -> String {
    format!(
        "{role} {}, SHA-256 {}",
        quote_name(path),
        quote_name(sha256)
    )
}
