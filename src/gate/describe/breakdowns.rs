//! Rates by the values of a tag.

use std::rc::Rc;

use indexmap::IndexSet;

use crate::decision::{Breakdown, BreakdownRow};
use crate::diagnostic::Diagnostic;
use crate::gate::data::case_set::CaseSet;
use crate::gate::data::metric::Metric;
use crate::gate::data::pairing::Candidate;
use crate::gate::data::replies::void_passes_without_reply;
use crate::gate::data::slices::{Slices, split_cases};
use crate::gate::data::system_data::SystemData;
use crate::gate::evaluate::estimand::Estimand;
use crate::gate::evaluate::observations::Observations;
use crate::gate::evaluate::statistics::compute_statistics;
use crate::gate::evaluate::units::Grouping;
use crate::gate::validate::bind::BoundRuleSet;
use crate::gate::validate::compatibility::find_incompatibility;
use crate::run::names::FILE_TAG;
use crate::run::{MetricRole, Polarity, Tag};

const MAX_BREAKDOWN_ROWS: usize = 200;
/// The maximum number of the verdicts that rules read that are broken down.
const MAX_BREAKDOWN_METRICS: usize = 2;

pub(crate) fn list_breakdowns(rule_set: &BoundRuleSet<'_>) -> Result<Vec<Breakdown>, Diagnostic> {
    let data = &rule_set.candidate.data;
    let mut breakdowns = Vec::new();
    for name in select_metrics(data) {
        let metric = rule_set.prepare_summary_metric(data.metrics.resolve_metric(&name)?);
        for tag in rule_set.list_breakdown_tags() {
            breakdowns.extend(build_breakdown(
                rule_set.candidate,
                &metric,
                rule_set.get_polarity(&metric),
                tag,
            ));
        }
    }
    Ok(breakdowns)
}

/// The first verdicts that rules read. Without rules, the last aggregate or else the first verdict.
pub(super) fn select_metrics(data: &SystemData<'_>) -> Vec<String> {
    let names = &data.metrics.names;
    if data.policy.rules.is_empty() {
        let aggregates =
            data.view.system.metrics.iter().rev().filter(|(_, column)| {
                matches!(column.metadata.role, Some(MetricRole::Aggregate(_)))
            });
        let mut candidates = aggregates
            .map(|(name, _)| name.as_str())
            .chain(names.iter());
        return candidates
            .find(|name| names.is_verdict(name))
            .map(str::to_owned)
            .into_iter()
            .collect();
    }
    let verdicts: IndexSet<String> = data
        .policy
        .rules
        .iter()
        .filter_map(|rule| names.find_rule_metric(rule))
        .filter(|name| names.is_verdict(name))
        .collect();
    verdicts.into_iter().take(MAX_BREAKDOWN_METRICS).collect()
}

/// The baseline's metric of the same name, if it can be compared with `metric`.
pub(super) fn find_comparable_metric(
    candidate: &Candidate<'_>,
    metric: &Metric,
) -> Option<Rc<Metric>> {
    let metrics = &candidate.baseline.as_ref()?.data.metrics;
    if !metrics.names.has_metric(&metric.name) {
        return None;
    }
    metrics
        .resolve_metric(&metric.name)
        .ok()
        .filter(|baseline_metric| find_incompatibility(metric, baseline_metric).is_none())
}

pub(super) fn split_by_tag<'a>(data: &SystemData<'a>, metric: &Metric, tag: &str) -> Slices<'a> {
    split_cases(
        &data.view,
        metric,
        CaseSet::All(data.view.count_cases()),
        Some(tag),
    )
}

/// The tag `name`, if it divides the cases into a readable number of groups. Files that repeat one another do not.
pub(super) fn find_breakdown_tag<'a>(data: &SystemData<'a>, name: &str) -> Option<&'a Tag> {
    let tag = data.view.find_tag(name)?;
    let is_usable =
        tag.conflicting_case.is_none() && (2..=MAX_BREAKDOWN_ROWS).contains(&tag.values.len());
    (is_usable && !(name == FILE_TAG && tag.has_lists())).then_some(tag)
}

fn build_breakdown(
    candidate: &Candidate<'_>,
    metric: &Metric,
    polarity: Option<Polarity>,
    tag_name: &str,
) -> Option<Breakdown> {
    let data = &candidate.data;
    find_breakdown_tag(data, tag_name)?;
    let baseline = candidate
        .baseline
        .as_ref()
        .zip(find_comparable_metric(candidate, metric));
    let baseline = baseline.map(|(baseline, metric)| {
        (
            baseline,
            void_passes_without_reply(baseline.data.view.system, metric, polarity),
        )
    });
    let baseline_slices = baseline
        .as_ref()
        .map_or_default(|(baseline, metric)| split_by_tag(&baseline.data, metric, tag_name));
    let mut rows = Vec::new();
    for (name, slice) in split_by_tag(data, metric, tag_name) {
        let observations = Observations::new(data, metric, &slice.cases);
        let statistics = compute_statistics(&observations);
        let mut baseline_estimate = None;
        if let Some((baseline, baseline_metric)) = &baseline
            && let Some(baseline_slice) = baseline_slices.get(&name)
        {
            baseline_estimate = compute_statistics(&Observations::new(
                &baseline.data,
                baseline_metric,
                &baseline_slice.cases,
            ))
            .candidate_mean;
        }
        rows.push(BreakdownRow {
            name: name.map(str::to_owned),
            cases: statistics.counts.cases,
            missing: statistics.counts.missing,
            interval: Estimand::from_mean(&observations, Grouping::AllClusters, &statistics)
                .compute_interval(data.policy.get_alpha()),
            baseline_estimate,
        });
    }
    if let Some(polarity) = polarity {
        rows.sort_by(|first, second| {
            compute_good_rate(first, polarity).total_cmp(&compute_good_rate(second, polarity))
        });
    }
    (rows.len() > 1).then(|| Breakdown {
        metric: metric.name.clone(),
        subject: data.view.get_subject(),
        tag: tag_name.to_owned(),
        rows,
    })
}

/// A row without an estimate sorts below every other.
fn compute_good_rate(row: &BreakdownRow, polarity: Polarity) -> f64 {
    match (row.interval.estimate, polarity) {
        (None, _) => -1.0,
        (Some(rate), Polarity::Higher) => rate,
        (Some(rate), Polarity::Lower) => 1.0 - rate,
    }
}
