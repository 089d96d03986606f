//! Finds changes in how a metric is measured that can pass a rule with no change in the system.

use std::cell::LazyCell;

use crate::decision::{MeasurementChange, RuleKind};
use crate::gate::data::metric::Metric;
use crate::gate::data::pairing::{Baseline, Candidate};
use crate::gate::data::rubrics::RubricIndex;
use crate::gate::data::system_data::SystemData;
use crate::gate::data::system_view::SystemView;
use crate::gate::validate::bind::BoundRule;
use crate::run::{Column, Components, Coverage, MetricRole, System, Value};

/// A new judge that is named is not listed, because it has to be validated again.
pub(crate) fn find_measurement_changes(
    candidate: &Candidate<'_>,
    bound_rule: &BoundRule<'_>,
) -> Vec<MeasurementChange> {
    if let Some(incompatibility) = &bound_rule.incompatibility {
        return vec![MeasurementChange::Incompatible(incompatibility.clone())];
    }
    let (Some(baseline), Some(baseline_metric)) =
        (&candidate.baseline, &bound_rule.baseline_metric)
    else {
        return Vec::new();
    };
    let (data, metric) = (&candidate.data, &bound_rule.metric);
    let mut changes = find_check_changes(data, baseline, baseline_metric);
    if baseline_metric.is_model_graded() && !metric.is_judged() {
        changes.push(MeasurementChange::JudgeReplacedByCode);
    }
    // Labels match whatever a run leaves unstated about its judge.
    let [has_version, baseline_has_version] =
        [metric, baseline_metric].map(|metric| Some(metric.get_judge()?.version.is_some()));
    if has_version < baseline_has_version && metric.is_judged() {
        changes.push(MeasurementChange::JudgeUnnamed);
    }
    if metric.is_judged()
        && let case_count @ 1.. = count_changed_rubrics(data, baseline, &metric.name)
    {
        changes.push(MeasurementChange::RubricChanged { case_count });
    }
    let requirement = &bound_rule.requirement;
    if requirement.kind.has_interval() {
        if baseline.data.tag_clusters.is_some() && !has_declared_clusters(data) {
            changes.push(MeasurementChange::ClustersRemoved);
        }
    } else if baseline.data.view.has_repeats()
        && requirement.max_rounds == 1
        && !requirement.confirm
        && requirement.kind != RuleKind::NoSignificantDrop
    {
        // Fewer attempts are a fair sample for a rate, but they lower a count or a total.
        let (candidate, baseline) = (
            count_max_attempts(&data.view, metric),
            count_max_attempts(&baseline.data.view, baseline_metric),
        );
        if candidate < baseline {
            changes.push(MeasurementChange::FewerAttempts {
                baseline,
                candidate,
            });
        }
    }
    changes
}

/// The changes to the checks that `baseline_metric` combines, and to its own threshold.
fn find_check_changes(
    data: &SystemData<'_>,
    baseline: &Baseline<'_>,
    baseline_metric: &Metric,
) -> Vec<MeasurementChange> {
    let (system, baseline_system) = (data.view.system, baseline.data.view.system);
    let mut checks = baseline_metric.components.clone();
    if baseline_metric.metadata.role == Some(MetricRole::Aggregate(Components::Checks)) {
        for (name, column) in &baseline_system.metrics {
            if matches!(
                column.metadata.role,
                Some(MetricRole::VerdictOf(_) | MetricRole::Aggregate(Components::Risks))
            ) {
                checks.push(name.clone());
            }
        }
    }
    let (mut removed, mut removed_from_failing_cases) = (Vec::new(), Vec::new());
    for check in &checks {
        if !data.metrics.names.has_metric(check) {
            if !is_removed_with_its_cases(check, baseline) {
                removed.push(check.clone());
            }
        } else if is_removed_from_failing_case(check, data, baseline) {
            removed_from_failing_cases.push(check.clone());
        }
    }
    let has_unstated_threshold_moved =
        LazyCell::new(|| is_failed_score_passing(system, baseline_system));
    checks.push(baseline_metric.name.clone());
    checks.retain(|name| {
        let (Some(column), Some(baseline_column)) =
            (system.metrics.get(name), baseline_system.metrics.get(name))
        else {
            return false;
        };
        let thresholds = &column.metadata.thresholds;
        (!thresholds.is_empty()
            && baseline_column
                .metadata
                .thresholds
                .iter()
                .any(|threshold| !thresholds.contains(threshold)))
            || (column.metadata.has_unstated_threshold && *has_unstated_threshold_moved)
    });

    let mut changes = Vec::new();
    if !removed.is_empty() {
        changes.push(MeasurementChange::ChecksRemoved(removed));
    }
    if !removed_from_failing_cases.is_empty() {
        changes.push(MeasurementChange::ChecksRemovedFromFailingCases(
            removed_from_failing_cases,
        ));
    }
    if !checks.is_empty() {
        changes.push(MeasurementChange::ThresholdsMoved(checks));
    }
    changes
}

/// Whether the cases have a cluster tag, whether or not any two share a value.
fn has_declared_clusters(data: &SystemData<'_>) -> bool {
    data.tag_clusters.is_some()
        || (!data.policy.is_clustering_disabled && !data.view.suite.dependence_tags.is_empty())
}

/// The number of paired cases whose rubric for the metric `name` differs from the baseline's.
fn count_changed_rubrics(data: &SystemData<'_>, baseline: &Baseline<'_>, name: &str) -> u64 {
    let (rubrics, baseline_rubrics) = (
        RubricIndex::new(data, name),
        RubricIndex::new(&baseline.data, name),
    );
    let mut case_count = 0;
    for case in rubrics.iter_cases() {
        if let Some(baseline_digest) = baseline
            .case_map
            .get_baseline_case(case)
            .and_then(|baseline_case| baseline_rubrics.get_case_digest(baseline_case))
        {
            case_count += u64::from(rubrics.get_case_digest(case) != Some(baseline_digest));
        }
    }
    case_count
}

fn count_max_attempts(view: &SystemView<'_>, metric: &Metric) -> u32 {
    (0..view.count_cases())
        .map(|case| view.aggregate_case(metric, case).count_attempts())
        .fold(1, u32::max)
}

/// Whether, under a threshold that neither run states, a score passes that only failed in the baseline.
fn is_failed_score_passing(system: &System, baseline_system: &System) -> bool {
    let [highest_pass, baseline_highest_pass] = [system, baseline_system].map(|system| {
        list_scores(system, true)
            .into_iter()
            .fold(f64::NEG_INFINITY, f64::max)
    });
    highest_pass > baseline_highest_pass
        && list_scores(baseline_system, false)
            .into_iter()
            .any(|score| score <= highest_pass)
}

/// The scores to which an unstated threshold gave `verdict`.
fn list_scores(system: &System, verdict: bool) -> Vec<f64> {
    let mut scores = Vec::new();
    for verdicts in system
        .metrics
        .values()
        .filter(|column| column.metadata.has_unstated_threshold)
    {
        if let Some(MetricRole::VerdictOf(check)) = &verdicts.metadata.role
            && let Some(score_column) = system.metrics.get(check)
        {
            for ((attempt, score), verdict_row) in
                score_column.iter_rows().zip(verdicts.iter_rows())
            {
                if verdict_row == (attempt, Value::Verdict(verdict)) {
                    scores.extend(score.to_number());
                }
            }
        }
    }
    scores
}

/// The candidate's cases whose value for `check` in the baseline satisfies `predicate`.
fn iter_remaining_cases(
    check: &str,
    baseline: &Baseline<'_>,
    predicate: impl Fn(Value) -> bool,
) -> impl Iterator<Item = u32> {
    let system = baseline.data.view.system;
    let rows = system
        .metrics
        .get(check)
        .into_iter()
        .flat_map(Column::iter_rows)
        .filter(move |&(_, value)| predicate(value));
    rows.filter_map(|(attempt, _)| {
        baseline
            .case_map
            .get_candidate_case(system.get_case(attempt as usize))
    })
}

/// Whether `check` applied only to cases that were removed. Their removal is reviewed instead.
fn is_removed_with_its_cases(check: &str, baseline: &Baseline<'_>) -> bool {
    baseline
        .data
        .view
        .system
        .metrics
        .get(check)
        .is_some_and(|column| column.metadata.coverage == Coverage::Listed)
        && iter_remaining_cases(check, baseline, |value| value != Value::NotApplicable)
            .next()
            .is_none()
}

/// Whether a case that failed `check` in the baseline is still in the run, and no longer has it.
fn is_removed_from_failing_case(
    check: &str,
    data: &SystemData<'_>,
    baseline: &Baseline<'_>,
) -> bool {
    let mut cases =
        iter_remaining_cases(check, baseline, |value| value == Value::Verdict(false)).peekable();
    cases.peek().is_some()
        && data
            .metrics
            .resolve_metric_uncached(check)
            .is_ok_and(|metric| {
                cases.any(|case| !data.view.aggregate_case(&metric, case).is_applicable())
            })
}
