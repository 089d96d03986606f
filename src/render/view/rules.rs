//! The rows of the tables of rules.

use std::cmp::Reverse;

use serde::Serialize;

use crate::decision::Action;
use crate::policy::{Severity, State};
use crate::render::bar::draw_bar;
use crate::report::{Report, RuleReport};

#[derive(Serialize)]
pub(in crate::render) struct RuleRow {
    pub state: State,
    pub title: String,
    pub requires: String,
    pub measured: String,
    pub unadjusted_text: Option<String>,
    pub bar: Option<String>,
}

impl From<&RuleReport> for RuleRow {
    fn from(rule: &RuleReport) -> Self {
        Self {
            state: rule.outcome.state,
            title: rule.format_title(),
            requires: rule.requires.clone(),
            measured: rule.outcome.measured.clone(),
            unadjusted_text: rule.outcome.unadjusted_text.clone(),
            bar: rule.outcome.plot.as_ref().map(draw_bar),
        }
    }
}

pub(in crate::render) fn get_state_label(state: State) -> &'static str {
    match state {
        State::Pass => "pass",
        State::Fail => "fail",
        State::InsufficientEvidence => "undecided",
        State::ManualReview => "review",
    }
}

/// Returns the rules that can block and those that only warn, each with the worst state first.
pub(in crate::render) fn partition_rules(report: &Report) -> (Vec<&RuleReport>, Vec<&RuleReport>) {
    let mut rules: Vec<&RuleReport> = report.rules.iter().collect();
    rules.sort_by_key(|rule| Reverse(rule.outcome.state));
    rules
        .into_iter()
        .partition(|rule| rule.severity == Severity::Block && rule.action != Action::Warn)
}
