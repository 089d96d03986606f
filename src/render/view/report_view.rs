//! The whole report, as the terminal and Markdown renderers show it.

use serde::Serialize;

use super::cases::{build_case_tables, list_cases};
use super::layout::{Limits, List, Table, take_first};
use super::method::describe_method;
use super::rules::{RuleRow, partition_rules};
use super::sections::{list_drops, list_errors, list_judges, list_next_steps, list_notes};
use super::tables;
use crate::decision::Action;
use crate::explain::NumberFormat;
use crate::report::Report;

#[derive(Serialize)]
pub(in crate::render) struct ReportView {
    /// The confidence level, like `95%`.
    pub level: String,
    pub errors: List,
    pub drops: Vec<List>,
    pub next_steps: Vec<List>,
    pub blocking_rules: Vec<RuleRow>,
    pub warning_rules: Vec<RuleRow>,
    pub omitted_rule_count: usize,
    pub notes: Vec<List>,
    /// The tables that are always expanded.
    pub tables: Vec<Table>,
    /// With details, one table for each case.
    pub case_tables: Vec<Table>,
    pub cases: List,
    pub group_tables: Vec<Table>,
    /// With a policy, the table of every metric. Without one, it is in `tables`.
    pub metrics: Option<Table>,
    pub method: List,
}

impl ReportView {
    pub(in crate::render) fn new(report: &Report, limits: Limits) -> Self {
        let max_rows = limits.max_rows;
        let level = NumberFormat::PROPORTION.format_limit(report.confidence_level);
        let (blocking_rules, warning_rules) = partition_rules(report);
        let block_count = blocking_rules
            .iter()
            .filter(|rule| rule.action == Action::Block)
            .count();
        let (blocking_rules, omitted_pass_count) =
            take_first(blocking_rules, block_count.saturating_add(max_rows));
        let (warning_rules, omitted_warning_count) = take_first(warning_rules, max_rows);

        let mut metrics = tables::build_metric_table(report, &level, max_rows);
        let mut tables = Vec::new();
        tables.extend(tables::build_difference_table(report, &level, max_rows));
        tables.extend(tables::build_safety_table(report, &level, max_rows));
        if report.policy.is_none() {
            tables.extend(metrics.take());
        }
        let mut notes = list_notes(report, max_rows);
        notes.extend(list_judges(report, max_rows));
        Self {
            errors: list_errors(report, max_rows),
            drops: list_drops(report, max_rows),
            next_steps: list_next_steps(report, max_rows),
            blocking_rules: blocking_rules.into_iter().map(RuleRow::from).collect(),
            warning_rules: warning_rules.into_iter().map(RuleRow::from).collect(),
            omitted_rule_count: omitted_pass_count + omitted_warning_count,
            notes,
            tables,
            case_tables: build_case_tables(report, limits.max_case_details),
            cases: list_cases(report, limits),
            group_tables: tables::build_group_tables(report, max_rows),
            metrics,
            method: List::new(
                "Method, inputs and digests",
                describe_method(report, &level),
                max_rows,
            ),
            level,
        }
    }
}
