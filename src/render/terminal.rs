//! Formats a report for a terminal or a log.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::markup::{Segment, split_segments, to_plain_text};
use super::view::{DISCLAIMER, Limits, List, ReportView, RuleRow, Table, get_state_label};
use crate::decision::Action;
use crate::policy::State;
use crate::report::Report;
use crate::text::escape_controls;

const LIMITS: Limits = Limits {
    max_cases: 8,
    max_case_details: 3,
    max_rows: 60,
};
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
const CODE: Style = AnsiColor::Cyan.on_default();

/// The result has ANSI colours, which `anstream` strips where the stream does not support them.
pub fn render_styled_text(report: &Report) -> String {
    let view = ReportView::new(report, LIMITS);
    let style = match report.action {
        _ if report.is_description_only() => BOLD,
        Action::Allow => AnsiColor::Green.on_default().bold(),
        Action::Warn => AnsiColor::Yellow.on_default().bold(),
        Action::Block => AnsiColor::Red.on_default().bold(),
    };
    let mut output = format!("{style}{}{style:#}\n", escape_controls(&report.headline));
    write_list(&mut output, &view.errors);
    for list in &view.drops {
        write_list(&mut output, list);
    }
    let title = format!("Rules that must pass, with {} intervals", view.level);
    write_rules(&mut output, &title, &view.blocking_rules);
    let title = format!("Warnings, with {} intervals", view.level);
    write_rules(&mut output, &title, &view.warning_rules);
    write_omitted_count(&mut output, view.omitted_rule_count);
    for list in view.next_steps.iter().chain(&view.notes) {
        write_list(&mut output, list);
    }
    for table in &view.tables {
        write_table(&mut output, table);
    }
    for table in &view.case_tables {
        write_case_table(&mut output, table);
    }
    write_list(&mut output, &view.cases);
    // A terminal cannot collapse a section, so `view.metrics` and `view.method` are omitted.
    for table in &view.group_tables {
        write_table(&mut output, table);
    }
    if report.errors.is_empty() {
        _ = writeln!(output, "\n{DIM}{DISCLAIMER}{DIM:#}");
    }
    output
}

/// Formats `report` without colours.
pub fn render_text(report: &Report) -> String {
    anstream::adapter::strip_str(&render_styled_text(report)).to_string()
}

/// Colours the names in `sentence`. They keep their backticks, for output without colours.
pub fn render_sentence(sentence: &str) -> String {
    let mut output = String::new();
    for segment in split_segments(&escape_controls(sentence)) {
        match segment {
            Segment::Code(code) => _ = write!(output, "`{CODE}{code}{CODE:#}`"),
            Segment::Text(text) => output += text,
        }
    }
    output
}

pub(super) fn write_heading(output: &mut String, title: &str) {
    _ = writeln!(output, "\n{BOLD}{}{BOLD:#}", escape_controls(title));
}

fn write_omitted_count(output: &mut String, count: usize) {
    if count > 0 {
        _ = writeln!(
            output,
            "  {DIM}and {count} more; `--format json` has them all{DIM:#}"
        );
    }
}

fn write_list(output: &mut String, list: &List) {
    if list.entries.is_empty() {
        return;
    }
    write_heading(output, &list.title);
    for entry in &list.entries {
        _ = writeln!(output, "  - {}", render_sentence(entry));
    }
    write_omitted_count(output, list.omitted_count);
}

fn write_rules(output: &mut String, title: &str, rules: &[RuleRow]) {
    if !rules.is_empty() {
        write_heading(output, title);
    }
    for rule in rules {
        let colour = match rule.state {
            State::Pass => AnsiColor::Green,
            State::Fail => AnsiColor::Red,
            State::InsufficientEvidence | State::ManualReview => AnsiColor::Yellow,
        };
        let style = colour.on_default().bold();
        let state = get_state_label(rule.state).to_uppercase();
        let title = render_sentence(&rule.title);
        let requires = render_sentence(&rule.requires);
        let bar = rule.bar.as_ref().map_or_default(|bar| format!("{bar}  "));
        _ = writeln!(output, "  {style}{state:<9}{style:#}  {title}: {requires}");
        _ = writeln!(output, "{:13}{bar}{}", "", render_sentence(&rule.measured));
        if let Some(text) = &rule.unadjusted_text {
            let indent = " ".repeat(13 + bar.width());
            _ = writeln!(output, "{indent}{DIM}{text}{DIM:#}");
        }
    }
}

fn write_table(output: &mut String, table: &Table) {
    write_heading(output, &table.title);
    *output += &render_columns(&table.header, &table.rows);
    write_omitted_count(output, table.omitted_count);
}

/// Writes each row as a label and a value, because aligned columns of excerpts would wrap.
fn write_case_table(output: &mut String, table: &Table) {
    write_heading(output, &table.title);
    for row in &table.rows {
        if let [label, value] = row.as_slice() {
            _ = writeln!(output, "  {DIM}{label:<16}{DIM:#}{}", to_plain_text(value));
        }
    }
}

/// Aligns `rows` of sentences in columns under `header`.
pub fn render_columns(header: &[String], rows: &[Vec<String>]) -> String {
    let mut lines: Vec<Vec<String>> = Vec::new();
    let mut widths = vec![0; header.len()];
    for row in std::iter::once(header).chain(rows.iter().map(Vec::as_slice)) {
        let cells: Vec<String> = row.iter().map(|cell| to_plain_text(cell)).collect();
        for (width, cell) in widths.iter_mut().zip(&cells) {
            *width = cell.width().max(*width);
        }
        lines.push(cells);
    }
    let mut output = String::new();
    for (index, cells) in lines.iter().enumerate() {
        let mut line = String::new();
        for (cell, width) in cells.iter().zip(&widths) {
            _ = write!(line, "  {cell}{}", " ".repeat(width - cell.width()));
        }
        // GitHub's runner executes a line that starts with `::`, at any indentation.
        if line.trim_start().starts_with("::") {
            line = line.replacen("::", ":\u{200B}:", 1);
        }
        let style = if index == 0 { DIM } else { Style::new() };
        _ = writeln!(output, "{style}{}{style:#}", line.trim_end());
    }
    output
}
