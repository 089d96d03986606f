//! Refuses result files that no rule reads.

use super::bind::BoundRuleSet;
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::data::selection::select_cases;
use crate::gate::request::Request;
use crate::policy::PolicyKey;
use crate::text::{format_name_list, format_result_names};

/// Returns an error for each suite of which no rule reads a case, since its failures would go unnoticed.
pub(crate) fn find_unread_suites(
    request: &Request<'_>,
    rule_sets: &[BoundRuleSet<'_>],
) -> Vec<Diagnostic> {
    let (policy, mut errors) = (request.policy, Vec::new());
    if policy.rules.is_empty() || request.run.suites.len() < 2 {
        return errors;
    }
    for suite in &request.run.suites {
        let suite_rule_sets: Vec<_> = rule_sets
            .iter()
            .filter(|rule_set| rule_set.candidate.data.view.suite.format == suite.format)
            .collect();
        let Some(first) = suite_rule_sets.first() else {
            continue;
        };
        if suite_rule_sets
            .iter()
            .any(|rule_set| has_read_case(rule_set))
        {
            continue;
        }
        let paths = request
            .run
            .inputs
            .iter()
            .filter(|input| input.format == suite.format)
            .map(|input| &input.path);
        let message = format!("no rule reads {}", format_name_list(paths, 3));
        let metrics = format_result_names(first.candidate.data.metrics.names.iter(), 10);
        let error = policy.document.make_error(
            policy.spans.get_span(PolicyKey::Rules),
            GateCode::UnreadSuite,
            message,
        );
        errors.push(error.with_help(format!(
            "add a rule on one of its metrics ({metrics}), or leave it out of the command"
        )));
    }
    errors
}

fn has_read_case(rule_set: &BoundRuleSet<'_>) -> bool {
    rule_set.rules.iter().any(|bound_rule| {
        !select_cases(&rule_set.candidate.data.view, &bound_rule.rule.filter).is_empty()
    })
}
