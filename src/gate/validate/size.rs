//! Refuses a policy and a run whose product is too large to decide, though each is within its own limits.

use std::collections::HashSet;

use super::bind::BoundRuleSet;
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::data::metric_names::MetricNames;
use crate::gate::request::Request;
use crate::policy::{Policy, PolicyKey};
use crate::text::format_integer;

/// The maximum number of tests: one for each rule, system and `for_each` group.
const MAX_TESTS: u64 = 100_000;
/// The maximum number of attempts without a row, summed over the metrics that the policy reads.
const MAX_ABSENT_VALUES: u64 = 100_000_000;

/// A metric that a rule reads is held in memory for every attempt, including those that have no row.
/// A derived metric has no rows.
pub(crate) fn check_sparse_size(request: &Request<'_>) -> Result<(), Diagnostic> {
    let policy = request.policy;
    let mut absent_count = 0;
    for system in [request.run]
        .into_iter()
        .chain(request.baseline)
        .flat_map(|run| &run.suites)
        .flat_map(|suite| &suite.systems)
    {
        let names = MetricNames::new(policy, system);
        let mut read_names: HashSet<String> = policy
            .rules
            .iter()
            .filter_map(|rule| names.find_rule_metric(rule))
            .collect();
        read_names.extend(
            policy
                .metrics
                .keys()
                .filter(|name| names.is_derived(name))
                .cloned(),
        );
        for name in read_names {
            let row_count = system
                .metrics
                .get(&name)
                .map_or(0, |column| column.count_rows());
            absent_count += (system.count_attempts() - row_count) as u64;
        }
    }
    if absent_count <= MAX_ABSENT_VALUES {
        return Ok(());
    }
    let message = format!(
        "the metrics that these rules read lack {} values in all; the limit is {}",
        format_integer(absent_count),
        format_integer(MAX_ABSENT_VALUES)
    );
    let error = policy.document.make_error(
        policy.spans.get_span(PolicyKey::Rules),
        GateCode::TooSparse,
        message,
    );
    Err(error.with_help("gate cases that have different metrics separately, or record one metric with a tag and use `for_each`"))
}

pub(crate) fn check_test_count(
    policy: &Policy,
    rule_sets: &[BoundRuleSet<'_>],
) -> Result<(), Diagnostic> {
    let mut test_count = 0;
    for rule_set in rule_sets {
        for bound_rule in &rule_set.rules {
            let tag = bound_rule
                .rule
                .for_each
                .as_ref()
                .and_then(|name| rule_set.candidate.data.view.find_tag(&name.value));
            test_count += tag.map_or(1, |tag| tag.values.len() as u64);
        }
    }
    if test_count <= MAX_TESTS {
        return Ok(());
    }
    let message = format!(
        "these rules make {} tests over all systems and groups; the limit is {}",
        format_integer(test_count),
        format_integer(MAX_TESTS)
    );
    let error = policy.document.make_error(
        policy.spans.get_span(PolicyKey::Rules),
        GateCode::TooManyTests,
        message,
    );
    Err(error
        .with_help("use fewer `for_each` rules or a coarser tag, or combine verdicts with `all`"))
}
