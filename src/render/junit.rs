//! Formats a report as JUnit XML, for CI systems that show test results.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::environment::create_environment;
use super::markup::to_plain_text;
use super::view::{DISCLAIMER, list_drops, list_judges, list_next_steps, list_notes};
use crate::decision::Action;
use crate::report::{Report, RuleReport};
use crate::text::escape_controls;

#[derive(Serialize)]
struct TestCase {
    name: String,
    /// The child element that holds the result. A test that passed has none.
    result_element: Option<&'static str>,
    result_type: &'static str,
    message: String,
    lines: Vec<String>,
}

/// Writes one test for the gate and one for each rule. A block is a failure, a warning is a
/// skipped test, and an error is an error.
pub fn render_junit(report: &Report) -> String {
    let mut tests = vec![build_gate_test(report)];
    tests.extend(report.rules.iter().map(build_rule_test));
    let mut environment = create_environment();
    environment.add_filter("xml", |text: &str| {
        quick_xml::escape::escape(escape_controls(text)).into_owned()
    });
    let values = context! {
        tests => Serde(&tests),
        exit_code => report.exit_code,
        level => report.confidence_level,
    };
    environment
        .render_str(include_str!("../../templates/junit.xml"), values)
        .expect("the template is tested")
}

fn get_result_element(action: Action) -> Option<&'static str> {
    match action {
        Action::Allow => None,
        Action::Warn => Some("skipped"),
        Action::Block => Some("failure"),
    }
}

fn build_gate_test(report: &Report) -> TestCase {
    let mut lines = Vec::new();
    for error in &report.errors {
        lines.push(error.diagnostic.to_string());
    }
    for build_lists in [list_drops, list_next_steps, list_notes, list_judges] {
        for list in build_lists(report, usize::MAX) {
            lines.extend(list.entries);
        }
    }
    lines.push(DISCLAIMER.to_owned());
    TestCase {
        name: "gate".to_owned(),
        result_element: if report.errors.is_empty() {
            get_result_element(report.action)
        } else {
            Some("error")
        },
        result_type: report.action.as_str(),
        message: report.headline.clone(),
        lines,
    }
}

fn build_rule_test(rule: &RuleReport) -> TestCase {
    TestCase {
        name: match &rule.subject {
            Some(subject) => format!("{} on {}", rule.id, to_plain_text(subject)),
            None => rule.id.clone(),
        },
        result_element: get_result_element(rule.action),
        result_type: rule.outcome.state.as_str(),
        message: rule.format_statement(),
        lines: rule.advice.clone(),
    }
}
