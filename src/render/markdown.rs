//! Formats a report for a pull request.

use minijinja::value::Serde;
use minijinja::{Template, context};

use super::environment::create_environment;
use super::markup::{to_html, to_markdown, to_markdown_cell};
use super::view::{DISCLAIMER, Limits, ReportView};
use crate::report::Report;

const fn make_limits(max_cases: usize, max_case_details: usize, max_rows: usize) -> Limits {
    Limits {
        max_cases,
        max_case_details,
        max_rows,
    }
}

const SMALLEST_LIMITS: Limits = make_limits(0, 0, 0);
/// In decreasing order of size.
const LIMITS: [Limits; 6] = [
    make_limits(10, 5, 2000),
    make_limits(10, 5, 200),
    make_limits(10, 3, 50),
    make_limits(3, 1, 15),
    make_limits(0, 0, 5),
    SMALLEST_LIMITS,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Truncation {
    None,
    Lists,
    /// Rules are reduced to their names.
    Rules,
}

/// Formats `report` in at most `max_bytes`, and says so if that omits anything.
///
/// The names of the rules that block are omitted last. The headline is never omitted.
pub fn render_markdown(report: &Report, max_bytes: usize) -> String {
    let mut environment = create_environment();
    environment.add_filter("text", to_markdown);
    environment.add_filter("cell", to_markdown_cell);
    environment.add_filter("html", to_html);
    let template = environment
        .template_from_str(include_str!("../../templates/report.md"))
        .expect("the template is tested");
    let mut truncation = Truncation::None;
    for limits in LIMITS {
        let text = render_view(
            &template,
            report,
            &ReportView::new(report, limits),
            truncation,
        );
        if text.len() <= max_bytes {
            return text;
        }
        truncation = Truncation::Lists;
    }
    let mut view = ReportView::new(report, SMALLEST_LIMITS);
    loop {
        let text = render_view(&template, report, &view, Truncation::Rules);
        let rule_count = view.blocking_rules.len();
        if text.len() <= max_bytes || rule_count == 0 {
            return text;
        }
        let kept_count = (rule_count - 1).min(rule_count * max_bytes / text.len());
        view.omitted_rule_count += rule_count - kept_count;
        view.blocking_rules.truncate(kept_count);
    }
}

fn render_view(
    template: &Template<'_, '_>,
    report: &Report,
    view: &ReportView,
    truncation: Truncation,
) -> String {
    let values = context! {
        view => Serde(view),
        headline => report.headline.as_str(),
        action => report.action.as_str(),
        is_description_only => report.is_description_only(),
        is_truncated => truncation != Truncation::None,
        has_only_rule_names => truncation == Truncation::Rules,
        disclaimer => DISCLAIMER,
    };
    template.render(values).expect("the template is tested")
}
