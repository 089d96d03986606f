//! The targeted attempts that a system's rules could use.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use crate::decision::RetryRequest;
use crate::gate::data::retries::count_fillable_attempts;
use crate::gate::review::rule_review::RuleEvaluation;
use crate::gate::validate::bind::BoundRuleSet;

pub(crate) fn list_retry_requests(
    rule_set: &BoundRuleSet<'_>,
    evaluations: &[RuleEvaluation<'_>],
) -> Vec<RetryRequest> {
    let data = &rule_set.candidate.data;
    // By case, the number of attempts to fill and to confirm.
    let mut counts: BTreeMap<u32, (u32, u32)> = BTreeMap::new();
    let mut metric_names = HashSet::new();
    for bound_rule in &rule_set.rules {
        if metric_names.insert(&bound_rule.metric.name) {
            let filled_metric =
                rule_set.prepare_summary_metric(Rc::clone(&bound_rule.original_metric));
            for (case, count) in count_fillable_attempts(data, &filled_metric) {
                let (fillable_count, _) = counts.entry(case).or_default();
                *fillable_count = count.max(*fillable_count);
            }
        }
    }
    for (_, test) in evaluations.iter().flat_map(|evaluation| &evaluation.tests) {
        for &(case, count) in &test.unconfirmed_cases {
            let (_, confirmation_count) = counts.entry(case).or_default();
            *confirmation_count = count.max(*confirmation_count);
        }
    }
    let requests =
        counts.into_iter().map(
            |(case_index, (fillable_count, confirmation_count))| RetryRequest {
                subject: data.view.get_subject(),
                case_id: data.view.suite.cases.get(case_index).to_owned(),
                case_index,
                fillable_count,
                confirmation_count,
            },
        );
    requests.collect()
}
