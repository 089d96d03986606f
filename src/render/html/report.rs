//! The report page.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::cases::build_case_table;
use super::evidence;
use super::page::Page;
use super::rules::build_rule_views;
use crate::diagnostic::Excerpt;
use crate::explain::NumberFormat;
use crate::render::view::{
    DISCLAIMER, describe_method, list_drops, list_next_steps, list_notes, partition_rules,
};
use crate::report::{Error, MetricReport, Report, format_title};

const PAGE: Page = Page {
    templates: &[
        (
            "report.html",
            include_str!("../../../templates/html/report.html"),
        ),
        (
            "macros.html",
            include_str!("../../../templates/html/macros.html"),
        ),
        (
            "evidence.html",
            include_str!("../../../templates/html/evidence.html"),
        ),
        (
            "cases.html",
            include_str!("../../../templates/html/cases.html"),
        ),
    ],
    style: include_str!("../../../templates/html/report.css"),
    script: include_str!("../../../templates/html/report.js"),
};

/// Formats `report` as one page that loads no other resource.
pub fn render_html(report: &Report) -> String {
    let level = NumberFormat::PROPORTION.format_limit(report.confidence_level);
    let (blocking_rules, warning_rules) = partition_rules(report);
    let rules = [blocking_rules, warning_rules].concat();
    PAGE.render_page(context! {
        headline => report.headline.as_str(),
        action => report.action.as_str(),
        exit_code => report.exit_code,
        is_description_only => report.is_description_only(),
        policy => report.policy.as_ref().map(|policy| policy.path.as_str()),
        errors => Serde(map_to_views(&report.errors, build_error_view)),
        drops => Serde(list_drops(report, usize::MAX)),
        next_steps => Serde(list_next_steps(report, usize::MAX)),
        rules => Serde(build_rule_views(&rules)),
        has_unadjusted => rules.iter().any(|rule| rule.outcome.unadjusted_interval.is_some()),
        notes => Serde(list_notes(report, usize::MAX)),
        differences => Serde(evidence::build_difference_charts(&report.differences)),
        safety => Serde(map_to_views(&report.safety, evidence::build_risk_view)),
        breakdowns => Serde(map_to_views(&report.breakdowns, evidence::build_breakdown_view)),
        judges => Serde(map_to_views(&report.judges, evidence::build_judge_view)),
        cases => Serde(build_case_table(&rules, &report.case_details)),
        metrics => Serde(map_to_views(&report.metrics, build_metric_row)),
        method => Serde(describe_method(report, &level)),
        level => level.as_str(),
        disclaimer => DISCLAIMER,
    })
}

fn map_to_views<'a, T, V>(items: &'a [T], build_view: fn(&'a T) -> V) -> Vec<V> {
    items.iter().map(build_view).collect()
}

#[derive(Serialize)]
struct ErrorView<'a> {
    code: &'static str,
    message: &'a str,
    help: Option<&'a str>,
    location: Option<String>,
    /// The source line before, inside and after the span of the error.
    excerpt: Option<[String; 3]>,
}

fn build_error_view(error: &Error) -> ErrorView<'_> {
    let location = error.diagnostic.location.as_ref();
    ErrorView {
        code: error.code,
        message: &error.message,
        help: error.help.as_deref(),
        location: location.map(ToString::to_string),
        excerpt: location.and_then(|location| split_excerpt(location.excerpt.as_ref()?)),
    }
}

fn split_excerpt(excerpt: &Excerpt) -> Option<[String; 3]> {
    let parts = [
        excerpt.text.get(..excerpt.start)?,
        excerpt.text.get(excerpt.start..excerpt.end)?,
        excerpt.text.get(excerpt.end..)?,
    ];
    Some(parts.map(|part| part.replace('\t', " ")))
}

#[derive(Serialize)]
struct MetricRow<'a> {
    title: String,
    measured: &'a str,
    polarity: Option<String>,
    is_judged: bool,
}

fn build_metric_row(metric: &MetricReport) -> MetricRow<'_> {
    MetricRow {
        title: format_title(&metric.name, metric.subject_text.as_deref()),
        measured: &metric.measured,
        polarity: metric.polarity.map(|polarity| polarity.to_string()),
        is_judged: metric.judged,
    }
}
