//! Summarises each metric, its change since the baseline, and the safety risks.

use crate::decision::{
    Attempts, Change, Difference, Interval, MetricSummary, Notice, Risk, RunSummary,
};
use crate::diagnostic::Diagnostic;
use crate::gate::data::case_set::CaseSet;
use crate::gate::data::metric::Metric;
use crate::gate::data::pairing::Baseline;
use crate::gate::data::replies::void_passes_without_reply;
use crate::gate::data::system_data::SystemData;
use crate::gate::evaluate::estimand::Estimand;
use crate::gate::evaluate::observations::Observations;
use crate::gate::evaluate::statistics::compute_statistics;
use crate::gate::evaluate::units::Grouping;
use crate::gate::validate::bind::BoundRuleSet;
use crate::gate::validate::compatibility::find_incompatibility;
use crate::run::{MetricRole, Polarity, Safety, ValueKind};

pub(crate) fn summarize_metrics(
    rule_set: &BoundRuleSet<'_>,
    summary: &mut RunSummary,
    notices: &mut Vec<Notice>,
) -> Result<(), Diagnostic> {
    let data = &rule_set.candidate.data;
    for name in data.metrics.names.iter() {
        let metric = rule_set.prepare_summary_metric(data.metrics.resolve_metric_uncached(name)?);
        let polarity = rule_set.get_polarity(&metric);
        let metric_summary = summarize_metric(data, &metric, polarity);
        summary
            .risks
            .extend(summarize_risk(data, &metric, &metric_summary));
        summary.metrics.push(metric_summary);
        if let Some(baseline) = &rule_set.candidate.baseline
            && data.policy.rules.is_empty()
            && baseline.data.metrics.names.has_metric(name)
        {
            let baseline_metric = baseline.data.metrics.resolve_metric_uncached(name)?;
            let baseline_metric =
                void_passes_without_reply(baseline.data.view.system, baseline_metric, polarity);
            match find_incompatibility(&metric, &baseline_metric) {
                Some(cause) => notices.push(Notice::NotCompared {
                    metric: name.to_owned(),
                    cause,
                }),
                None => summary.differences.push(compute_difference(
                    data,
                    &metric,
                    baseline,
                    &baseline_metric,
                    polarity,
                )),
            }
        }
    }
    Ok(())
}

fn summarize_metric(
    data: &SystemData<'_>,
    metric: &Metric,
    polarity: Option<Polarity>,
) -> MetricSummary {
    let (cases, absent_count) = data.select_all_cases(metric, 0);
    let observations = Observations {
        unknown_count: data.count_unknown_cases() + absent_count,
        ..Observations::new(data, metric, &cases)
    };
    let statistics = compute_statistics(&observations);
    let interval =
        if metric.is_verdict() || (data.policy.rules.is_empty() && metric.get_range().is_some()) {
            Estimand::from_mean(&observations, Grouping::AllClusters, &statistics)
                .compute_interval(data.policy.get_alpha())
        } else {
            Interval {
                estimate: statistics.candidate_mean,
                ..Interval::default()
            }
        };
    MetricSummary {
        name: metric.name.clone(),
        subject: data.view.get_subject(),
        unit: metric.get_unit(),
        polarity,
        judged: metric.is_judged(),
        attempts: metric.is_verdict().then(|| count_attempts(&observations)),
        counts: statistics.counts,
        interval,
    }
}

/// Counts the attempts at `observations.cases`. A case with no attempt counts as one missing attempt.
fn count_attempts(observations: &Observations<'_>) -> Attempts {
    let (view, kinds) = (
        &observations.data.view,
        observations.metric.values.as_kinds(),
    );
    let listed_kinds: Vec<ValueKind>;
    let (kinds, unattempted_count) = match observations.cases {
        CaseSet::All(case_count) => (
            kinds,
            u64::from(*case_count) - view.system.count_cases() as u64,
        ),
        CaseSet::Listed(cases) => {
            let attempts = cases.iter().flat_map(|&case| view.iter_attempts(case));
            listed_kinds = attempts.map(|attempt| kinds[attempt]).collect();
            (&listed_kinds[..], 0)
        }
    };
    Attempts {
        passed: count_kinds(kinds, |kind| matches!(kind, ValueKind::Yes)),
        failed: count_kinds(kinds, |kind| matches!(kind, ValueKind::No)),
        missing: count_kinds(kinds, |kind| matches!(kind, ValueKind::Missing(_)))
            + unattempted_count
            + view.sum_omitted_attempts(observations.cases.iter())
            + observations.unknown_count,
    }
}

fn count_kinds(kinds: &[ValueKind], is_match: impl Fn(&ValueKind) -> bool) -> u64 {
    kinds.iter().filter(|kind| is_match(kind)).count() as u64
}

/// Returns `None` unless `verdict` is that of a risk evaluator.
fn summarize_risk(
    data: &SystemData<'_>,
    verdict: &Metric,
    metric_summary: &MetricSummary,
) -> Option<Risk> {
    let columns = &data.view.system.metrics;
    let column = columns
        .get(&verdict.name)
        .filter(|column| column.metadata.safety == Some(Safety::Risk))?;
    let name = match &column.metadata.role {
        Some(MetricRole::VerdictOf(check)) => check,
        _ => &verdict.name,
    };
    let mut bands = None;
    if let Some(severities) = columns.get(name)
        && severities.metadata.safety == Some(Safety::Severity)
    {
        let counts = bands.insert([0; 4]);
        for severity in severities
            .iter_rows()
            .filter_map(|(_, value)| value.to_number())
        {
            counts[(severity as usize / 2).min(3)] += 1;
        }
    }
    Some(Risk {
        name: name.clone(),
        subject: metric_summary.subject.clone(),
        thresholds: verdict.metadata.thresholds.clone(),
        attempts: metric_summary.attempts?,
        defect_rate: metric_summary.interval.to_mirrored(),
        bands,
        findings: column.findings.clone(),
    })
}

fn compute_difference(
    data: &SystemData<'_>,
    metric: &Metric,
    baseline: &Baseline<'_>,
    baseline_metric: &Metric,
    polarity: Option<Polarity>,
) -> Difference {
    let cases = CaseSet::All(data.view.count_cases());
    let observations = Observations {
        baseline: Some(baseline),
        baseline_metric: Some(baseline_metric),
        is_paired: true,
        ..Observations::new(data, metric, &cases)
    };
    let statistics = compute_statistics(&observations);
    let is_median = metric.get_range().is_none();
    let estimand = if is_median {
        Estimand::from_quantile(&observations, Grouping::AllClusters, 0.5)
    } else {
        Estimand::from_mean(&observations, Grouping::AllClusters, &statistics)
    };
    let interval = estimand.compute_interval(data.policy.get_alpha());
    let is_higher = interval.lower.is_some_and(|lower| lower > 0.0);
    let is_lower = interval.upper.is_some_and(|upper| upper < 0.0);
    let change = match polarity {
        _ if !is_higher && !is_lower => Change::Unclear,
        None if is_higher => Change::Higher,
        None => Change::Lower,
        Some(polarity) if is_higher == (polarity == Polarity::Higher) => Change::Better,
        Some(_) => Change::Worse,
    };
    Difference {
        metric: metric.name.clone(),
        subject: data.view.get_subject(),
        unit: metric.get_unit(),
        pairs: statistics.counts.cases,
        missing: statistics.counts.missing,
        median: is_median,
        baseline_estimate: statistics.baseline_mean,
        candidate_estimate: statistics.candidate_mean,
        interval,
        change,
    }
}
