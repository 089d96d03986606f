//! The tables of differences, risks, metrics and groups.

use super::layout::Table;
use super::rules::get_state_label;
use crate::decision::Change;
use crate::explain::{NumberFormat, format_group_name};
use crate::render::bar::draw_bar;
use crate::report::{BreakdownReport, Plot, Report, RiskReport, RuleReport, format_title};
use crate::text::{format_integer, quote_name};

pub(in crate::render) fn get_change_label(change: Change) -> &'static str {
    match change {
        Change::Better => "yes, better",
        Change::Worse => "yes, worse",
        Change::Higher => "yes, higher",
        Change::Lower => "yes, lower",
        Change::Unclear => "cannot tell",
    }
}

fn format_bar_cell(plot: Option<&Plot>) -> String {
    plot.map_or_default(|plot| format!("`{}`", draw_bar(plot)))
}

pub(super) fn build_difference_table(
    report: &Report,
    level: &str,
    max_rows: usize,
) -> Option<Table> {
    let rows = report.differences.iter().map(|difference| {
        [
            format_title(&difference.metric, difference.subject_text.as_deref()),
            get_change_label(difference.change).to_owned(),
            difference.measured.clone(),
            format_bar_cell(difference.plot.as_ref()),
        ]
    });
    let measured = format!("Before → after, {level} interval");
    let header = ["Metric", "Real", &measured, ""];
    Table::new("Is the change real?", header, rows, max_rows)
}

pub(super) fn build_safety_table(report: &Report, level: &str, max_rows: usize) -> Option<Table> {
    let measured = format!("Defect rate, {level} interval");
    let bands = "Very low / low / medium / high";
    let header = ["Risk", "Passes at", &measured, bands, "Found"];
    let rows = report.safety.iter().map(format_risk_row);
    Table::new("Safety", header, rows, max_rows)
}

fn format_risk_row(risk: &RiskReport) -> [String; 5] {
    let thresholds: Vec<String> = risk.thresholds.iter().map(f64::to_string).collect();
    let pass_condition = if thresholds.is_empty() {
        "none found".to_owned()
    } else {
        format!("{} or less", thresholds.join(" or "))
    };
    let mut findings = Vec::new();
    for (name, &count) in &risk.findings {
        findings.push(format!("{} {}", quote_name(name), format_integer(count)));
    }
    [
        format_title(&risk.name, risk.subject_text.as_deref()),
        pass_condition,
        risk.measured.clone(),
        risk.bands
            .map_or_default(|bands| bands.map(format_integer).join(" / ")),
        findings.join(", "),
    ]
}

pub(super) fn build_metric_table(report: &Report, level: &str, max_rows: usize) -> Option<Table> {
    let rows = report.metrics.iter().map(|metric| {
        [
            format_title(&metric.name, metric.subject_text.as_deref()),
            metric.measured.clone(),
            metric
                .polarity
                .map_or("not stated".to_owned(), |polarity| polarity.to_string()),
            if metric.judged { "a judge" } else { "code" }.to_owned(),
        ]
    });
    let measured = format!("Measured, {level} interval");
    let header = ["Metric", &measured, "Better", "Graded by"];
    Table::new("Metrics", header, rows, max_rows)
}

/// Returns the groups of each `for_each` rule, then the breakdowns.
pub(super) fn build_group_tables(report: &Report, max_rows: usize) -> Vec<Table> {
    let rule_tables = report
        .rules
        .iter()
        .filter_map(|rule| build_rule_group_table(rule, max_rows));
    let breakdown_tables = report
        .breakdowns
        .iter()
        .filter(|breakdown| !is_redundant(breakdown, &report.rules))
        .filter_map(|breakdown| build_breakdown_table(breakdown, max_rows));
    rule_tables.chain(breakdown_tables).take(max_rows).collect()
}

fn build_rule_group_table(rule: &RuleReport, max_rows: usize) -> Option<Table> {
    let tag = rule.requirement.for_each.as_ref()?;
    let rows = rule.groups.iter().map(|group| {
        [
            format_group_name(group.name.as_deref()),
            get_state_label(group.outcome.state).to_owned(),
            group.outcome.format_figures(),
            format_bar_cell(group.outcome.plot.as_ref()),
        ]
    });
    let title = format!("{} by {}", rule.format_title(), quote_name(tag));
    Table::new(title, ["Group", "State", "Measured", ""], rows, max_rows)
}

/// Without a baseline column, a breakdown repeats the table of a `for_each` rule on its tag.
fn is_redundant(breakdown: &BreakdownReport, rules: &[RuleReport]) -> bool {
    !breakdown.has_baseline()
        && rules.iter().any(|rule| {
            rule.requirement.metric == breakdown.metric
                && rule.requirement.for_each.as_ref() == Some(&breakdown.tag)
        })
}

fn build_breakdown_table(breakdown: &BreakdownReport, max_rows: usize) -> Option<Table> {
    let rows = breakdown.rows.iter().map(|row| {
        [
            format_group_name(row.name.as_deref()),
            format_integer(row.cases),
            row.displayed_baseline
                .map_or_default(|rate| NumberFormat::PROPORTION.format_value(rate)),
            row.measured.clone(),
            if row.significant_drop {
                "significantly worse"
            } else {
                ""
            }
            .to_owned(),
        ]
    });
    let rate = if breakdown.shows_failure_rate {
        "Failure rate"
    } else {
        "Rate"
    };
    let header = ["Group", "Cases", "Baseline", rate, "Change"];
    Table::new(breakdown.format_title(), header, rows, max_rows)
}
