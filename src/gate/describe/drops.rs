//! Finds the rates that are significantly worse than in the baseline, overall and by tag.

use super::breakdowns::{find_breakdown_tag, find_comparable_metric, select_metrics, split_by_tag};
use crate::decision::SignificantDrop;
use crate::gate::data::case_set::CaseSet;
use crate::gate::data::replies::void_passes_without_reply;
use crate::gate::evaluate::drop_test::{MissingVerdicts, build_strata};
use crate::gate::evaluate::observations::Observations;
use crate::gate::evaluate::statistics::compute_statistics;
use crate::gate::validate::bind::BoundRuleSet;
use crate::run::Polarity;
use crate::stats::{apply_holm_procedure, compute_drop_p_value};

pub(crate) fn list_significant_drops(rule_set: &BoundRuleSet<'_>) -> Vec<SignificantDrop> {
    let mut drops = Vec::new();
    for name in select_metrics(&rule_set.candidate.data) {
        drops.extend(find_drops(rule_set, &name).unwrap_or_default());
    }
    drops
}

/// The whole suite is one test. All groups of all tags are one family under Holm's correction.
fn find_drops(rule_set: &BoundRuleSet<'_>, metric_name: &str) -> Option<Vec<SignificantDrop>> {
    let (data, baseline) = (
        &rule_set.candidate.data,
        rule_set.candidate.baseline.as_ref()?,
    );
    let metric = rule_set.prepare_summary_metric(data.metrics.resolve_metric(metric_name).ok()?);
    let polarity = rule_set.get_polarity(&metric)?;
    let baseline_metric = void_passes_without_reply(
        baseline.data.view.system,
        find_comparable_metric(rule_set.candidate, &metric)?,
        Some(polarity),
    );
    let test_cases = |cases: &CaseSet, tag: Option<&str>, group: Option<&str>| {
        let observations = Observations {
            baseline: Some(baseline),
            baseline_metric: Some(&baseline_metric),
            is_paired: true,
            ..Observations::new(data, &metric, cases)
        };
        let statistics = compute_statistics(&observations);
        Some(SignificantDrop {
            metric: metric_name.to_owned(),
            subject: data.view.get_subject(),
            polarity,
            tag: tag.map(str::to_owned),
            group: group.map(str::to_owned),
            pairs: statistics.counts.observed,
            baseline_estimate: statistics.baseline_mean?,
            candidate_estimate: statistics.candidate_mean?,
            p_value: compute_drop_p_value(&build_strata(
                &observations,
                polarity == Polarity::Higher,
                MissingVerdicts::Excluded,
            )),
        })
    };
    let mut group_tests = Vec::new();
    for tag in rule_set
        .list_breakdown_tags()
        .into_iter()
        .filter(|tag| find_breakdown_tag(data, tag).is_some())
    {
        for (group, slice) in split_by_tag(data, &metric, tag) {
            if group.is_some() {
                group_tests.extend(test_cases(&slice.cases, Some(tag), group));
            }
        }
    }
    let alpha = data.policy.get_alpha();
    let p_values: Vec<f64> = group_tests.iter().map(|test| test.p_value).collect();
    let is_rejected = apply_holm_procedure(&p_values, p_values.len(), alpha);
    let mut drops: Vec<SignificantDrop> = group_tests
        .into_iter()
        .zip(is_rejected)
        .filter_map(|(test, is_rejected)| is_rejected.then_some(test))
        .collect();
    drops.sort_by(|first, second| compute_drop_size(second).total_cmp(&compute_drop_size(first)));
    drops.splice(
        ..0,
        test_cases(&CaseSet::All(data.view.count_cases()), None, None)
            .filter(|test| test.p_value <= alpha),
    );
    drops.retain(|drop| compute_drop_size(drop) > 0.0);
    Some(drops)
}

fn compute_drop_size(drop: &SignificantDrop) -> f64 {
    let increase = drop.candidate_estimate - drop.baseline_estimate;
    if drop.polarity == Polarity::Higher {
        -increase
    } else {
        increase
    }
}
