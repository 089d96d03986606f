//! The cases that the rules list, and their details.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::layout::{Limits, List, Table};
use super::rules::partition_rules;
use crate::decision::{CaseList, Unit};
use crate::explain::CaseNamer;
use crate::policy::State;
use crate::report::{AttemptDetails, CaseDetails, Report, RuleReport};
use crate::text::{
    collapse_whitespace, format_integer, join_phrases, quote_command, quote_name, truncate_middle,
};

const MAX_EXCERPT_CHARS: usize = 300;
const MAX_CHECKS: usize = 3;
/// Of a list whose cases need no individual fix, such as those of a rule that passed.
const MAX_INCIDENTAL_CASES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::render) enum CaseListKind {
    Regressed,
    Unconfirmed,
    Failing,
    Flaky,
    Fixed,
    Missing,
    Removed,
}

impl CaseListKind {
    pub(in crate::render) fn get_label(self, unit: Unit) -> &'static str {
        match (self, unit) {
            (Self::Regressed, Unit::Proportion) => "regressed",
            (Self::Regressed, Unit::Number) => "worse",
            (Self::Failing, Unit::Proportion) => "failing",
            (Self::Failing, Unit::Number) => "past the limit",
            (Self::Fixed, Unit::Proportion) => "fixed",
            (Self::Fixed, Unit::Number) => "better",
            (Self::Unconfirmed, _) => "unconfirmed",
            (Self::Flaky, _) => "flaky",
            (Self::Missing, _) => "missing",
            (Self::Removed, _) => "removed",
        }
    }
}

/// Iterates over the non-empty case lists of `rule`, regressions first.
pub(in crate::render) fn iter_case_lists(
    rule: &RuleReport,
) -> impl Iterator<Item = (CaseListKind, &CaseList)> {
    let lists = &rule.outcome.case_lists;
    [
        (CaseListKind::Regressed, &lists.regressed),
        (CaseListKind::Unconfirmed, &lists.unconfirmed),
        (CaseListKind::Failing, &lists.failing),
        (CaseListKind::Flaky, &lists.flaky),
        (CaseListKind::Fixed, &lists.fixed),
        (CaseListKind::Missing, &lists.missing),
        (CaseListKind::Removed, &lists.removed),
    ]
    .into_iter()
    .filter(|(_, list)| list.total > 0)
}

/// Lists the cases of each rule. Rules whose lists have the same cases share one entry.
pub(super) fn list_cases(report: &Report, limits: Limits) -> List {
    let mut entries: IndexMap<_, (Vec<String>, String)> = IndexMap::new();
    let namer = CaseNamer::new(&report.case_details);
    let (blocking_rules, warning_rules) = partition_rules(report);
    let ungrouped_metrics: HashSet<_> = report
        .rules
        .iter()
        .filter(|rule| rule.groups.is_empty() && rule.requirement.filter.is_empty())
        .map(|rule| (&rule.requirement.metric, &rule.subject))
        .collect();
    for rule in blocking_rules.into_iter().chain(warning_rules) {
        for (kind, list) in iter_case_lists(rule) {
            // A rule on the whole suite already lists every flaky case of the metric.
            let is_redundant = kind == CaseListKind::Flaky
                && !rule.groups.is_empty()
                && ungrouped_metrics.contains(&(&rule.requirement.metric, &rule.subject));
            if limits.max_cases == 0 || is_redundant {
                continue;
            }
            let Some(text) = format_case_list(&namer, rule, kind, list, limits.max_cases) else {
                continue;
            };
            let mut ids: Vec<&str> = list.cases.iter().map(|case| case.id.as_str()).collect();
            ids.sort_unstable();
            let label = kind.get_label(rule.requirement.unit);
            // The text of a list of failing cases omits those that regressed.
            let excluded_count =
                (kind == CaseListKind::Failing).then_some(rule.outcome.case_lists.regressed.total);
            let key = (label, list.total, excluded_count, ids);
            let (titles, _) = entries.entry(key).or_insert((Vec::new(), text));
            titles.push(rule.format_title());
        }
    }
    let entries = entries
        .into_values()
        .map(|(titles, text)| format!("{}, {text}", join_phrases(titles)));
    List::new(
        "Failing, regressed and missing cases",
        entries,
        limits.max_rows,
    )
}

/// Returns `None` for a list of failing cases that have all regressed.
fn format_case_list(
    namer: &CaseNamer<'_>,
    rule: &RuleReport,
    kind: CaseListKind,
    list: &CaseList,
    mut max_cases: usize,
) -> Option<String> {
    if rule.outcome.state == State::Pass
        || matches!(
            kind,
            CaseListKind::Fixed | CaseListKind::Flaky | CaseListKind::Missing
        )
    {
        max_cases = max_cases.min(MAX_INCIDENTAL_CASES);
    }
    let system = rule.system.as_deref();
    let label = kind.get_label(rule.requirement.unit);
    let regressed = &rule.outcome.case_lists.regressed;
    if kind != CaseListKind::Failing || regressed.total == 0 {
        let names = namer.format_names(rule.suite, system, list, max_cases);
        return Some(format!("{} {label}: {names}", format_integer(list.total)));
    }
    let others = subtract_cases(list, regressed);
    if others.total == 0 {
        return None;
    }
    let mut text = format!("{} more {label}", format_integer(others.total));
    // If `regressed` is truncated, a name in `others` may have regressed too.
    if regressed.cases.len() as u64 == regressed.total && !others.cases.is_empty() {
        text += &format!(
            ": {}",
            namer.format_names(rule.suite, system, &others, max_cases)
        );
    }
    Some(text)
}

/// Requires `subset` to be a subset of `list`.
fn subtract_cases(list: &CaseList, subset: &CaseList) -> CaseList {
    let excluded_ids: HashSet<&str> = subset.cases.iter().map(|case| case.id.as_str()).collect();
    let mut cases = list.cases.clone();
    cases.retain(|case| !excluded_ids.contains(case.id.as_str()));
    CaseList {
        total: list.total.saturating_sub(subset.total),
        cases,
    }
}

/// Builds a table of labels and excerpts for each of the first cases that need action.
pub(super) fn build_case_tables(report: &Report, max_count: usize) -> Vec<Table> {
    report
        .case_details
        .iter()
        .filter(|case| case.needs_action && case.has_text())
        .filter_map(build_case_table)
        .take(max_count)
        .collect()
}

fn build_case_table(case: &CaseDetails) -> Option<Table> {
    let candidate = case.candidate.as_ref()?;
    let mut rows = Vec::new();
    push_excerpt(&mut rows, "Prompt", case.prompt.as_deref());
    push_attempt(&mut rows, candidate);
    if let Some(baseline) = &case.baseline {
        push_excerpt(&mut rows, "Baseline answer", baseline.answer.as_deref());
    }
    push_failed_checks(&mut rows, candidate);
    let mut title = match &case.description {
        Some(description) => format!("{}, case {}", quote_name(description), quote_name(&case.id)),
        None => format!("Case {}", quote_name(&case.id)),
    };
    if let Some(subject) = &case.subject {
        title += &format!(" on {subject}");
    }
    Table::new(title, ["", ""], rows, usize::MAX)
}

fn push_attempt(rows: &mut Vec<[String; 2]>, attempt: &AttemptDetails) {
    push_excerpt(rows, "Answer", attempt.answer.as_deref());
    push_excerpt(rows, "Error", attempt.error.as_deref());
    if let Some(reason) = &attempt.missing_reason {
        rows.push(["No result".to_owned(), reason.clone()]);
    }
}

fn push_failed_checks(rows: &mut Vec<[String; 2]>, attempt: &AttemptDetails) {
    for check in attempt.failed_checks.iter().take(MAX_CHECKS) {
        let mut text = quote_name(&check.name);
        if let Some(reason) = &check.reason {
            text += &format!(": {}", format_excerpt(reason));
        }
        rows.push(["Failed check".to_owned(), text]);
    }
}

fn push_excerpt(rows: &mut Vec<[String; 2]>, label: &str, text: Option<&str>) {
    if let Some(text) = text {
        rows.push([label.to_owned(), format_excerpt(text)]);
    }
}

/// Quotes an excerpt of `text` on one line.
fn format_excerpt(text: &str) -> String {
    let line = collapse_whitespace(text);
    if line.is_empty() {
        return "(empty)".to_owned();
    }
    quote_command(&truncate_middle(&line, MAX_EXCERPT_CHARS))
}
