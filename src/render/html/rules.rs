//! Each rule with its plot.

use serde::Serialize;

use super::badge::Badge;
use super::chart::{Caption, Chart, ReferenceLines, RowValues};
use crate::decision::{Action, Requirement, RuleKind};
use crate::explain::{NumberFormat, format_group_name, format_quantile_name};
use crate::policy::Severity;
use crate::render::view::{get_state_label, iter_case_lists};
use crate::report::{Outcome, RuleReport};
use crate::text::{collapse_whitespace, quote_name};

/// The groups of all rules together. A browser is slow to open a page with more.
const MAX_GROUPS: usize = 10_000;

#[derive(Serialize)]
pub(super) struct RuleView<'a> {
    /// The key by which the table of cases refers to the rule.
    index: usize,
    action: Action,
    only_warns: bool,
    badge: Badge,
    /// The state that the plot implies, if it is not the rule's state.
    evidence_label: Option<&'static str>,
    title: String,
    description: Option<String>,
    requires: &'a str,
    measured: String,
    /// One row for each group, or one row if there are no groups.
    chart: Chart,
    has_groups: bool,
    omitted_group_count: usize,
    has_cases: bool,
}

pub(super) fn build_rule_views<'a>(rules: &[&'a RuleReport]) -> Vec<RuleView<'a>> {
    let grouped_rule_count = rules.iter().filter(|rule| !rule.groups.is_empty()).count();
    let max_groups = MAX_GROUPS / grouped_rule_count.max(1);
    let mut views = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let outcome = &rule.outcome;
        let plot_differs = outcome.plot.is_some() && outcome.evidence_state != outcome.state;
        views.push(RuleView {
            index,
            action: rule.action,
            only_warns: rule.severity != Severity::Block,
            badge: outcome.state.into(),
            evidence_label: plot_differs.then(|| get_state_label(outcome.evidence_state)),
            title: rule.format_title(),
            description: rule.description.as_deref().map(collapse_whitespace),
            requires: &rule.requires,
            measured: outcome.format_figures(),
            chart: build_chart(rule, max_groups),
            has_groups: !rule.groups.is_empty(),
            omitted_group_count: rule.groups.len().saturating_sub(max_groups),
            has_cases: iter_case_lists(rule).next().is_some(),
        });
    }
    views
}

fn build_chart(rule: &RuleReport, max_groups: usize) -> Chart {
    let mut outcomes = Vec::new();
    if rule.groups.is_empty() {
        outcomes.push((rule.format_title(), &rule.outcome));
    }
    for group in rule.groups.iter().take(max_groups) {
        outcomes.push((format_group_name(group.name.as_deref()), &group.outcome));
    }
    let plot = outcomes.iter().find_map(|(_, outcome)| outcome.plot);
    let lines = plot.map_or_default(|plot| ReferenceLines {
        floor: plot.floor,
        ceiling: plot.ceiling,
        has_zero_line: false,
    });
    let rows = outcomes
        .into_iter()
        .map(|(name, outcome)| build_row(name, outcome))
        .collect();
    let requirement = &rule.requirement;
    let format = NumberFormat::from_requirement(requirement);
    Chart::new(&describe_quantity(requirement), format, lines, rows)
}

fn build_row(name: String, outcome: &Outcome) -> (Caption, RowValues) {
    let caption = Caption {
        name,
        badge: Some(outcome.state.into()),
        measured: outcome.format_figures(),
    };
    let values = outcome.plot.map_or_default(|plot| RowValues {
        interval: plot.interval,
        unadjusted: plot.unadjusted,
        baseline: None,
    });
    (caption, values)
}

fn describe_quantity(requirement: &Requirement) -> String {
    let metric = quote_name(&requirement.metric);
    match (requirement.kind, requirement.quantile) {
        (RuleKind::Rate, _) => format!("rate of {metric}"),
        (RuleKind::FailureRate, _) => format!("failure rate of {metric}"),
        (RuleKind::Mean, _) => format!("mean {metric}"),
        (RuleKind::Quantile, Some(quantile)) => {
            format!("{} of {metric}", format_quantile_name(quantile))
        }
        (_, Some(_)) => format!("{metric} at the median"),
        _ => metric,
    }
}
