//! Replaces a judge's verdict with people's label on the identical answer.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::metric::Metric;
use super::rubrics::RubricIndex;
use super::system_data::SystemData;
use crate::labels::{AnswerId, Labels, OverrideIndex, compute_text_id};
use crate::run::{Grader, MetricRole, Polarity, Value, combine_verdicts};

pub(crate) struct OverriddenMetric {
    pub(crate) metric: Rc<Metric>,
    /// The number of the judge's failures that people overruled.
    pub(crate) cleared_count: u64,
    /// The number of attempts that people failed and the judge did not.
    pub(crate) failed_count: u64,
}

/// The verdict that means failure. Without a polarity, that is `false`.
fn get_bad_verdict(polarity: Option<Polarity>) -> bool {
    polarity == Some(Polarity::Lower)
}

/// `metric` with people's labels in place of the judge's verdicts. It is the same `Rc` if no label applies.
pub(crate) fn resolve_overridden_metric(
    data: &SystemData<'_>,
    labels: &Labels,
    metric: &Rc<Metric>,
    polarity: Option<Polarity>,
) -> OverriddenMetric {
    let mut overridden = OverriddenMetric {
        metric: Rc::clone(metric),
        cleared_count: 0,
        failed_count: 0,
    };
    let bad_verdict = get_bad_verdict(polarity);
    let replacements = find_replacements(data, labels, metric, bad_verdict, &mut BTreeMap::new());
    if replacements.is_empty() {
        return overridden;
    }
    let mut replaced = Metric::clone(metric);
    for (&attempt, &value) in &replacements {
        if value == Value::Verdict(bad_verdict) {
            overridden.failed_count += 1;
        } else {
            overridden.cleared_count += 1;
        }
        replaced.values.set(attempt, value);
    }
    overridden.metric = Rc::new(replaced);
    overridden
}

/// By attempt, the values that differ from the judge's.
type Replacements = BTreeMap<usize, Value>;

/// Applies the labels on the components of `metric`, and then those on `metric` itself.
fn find_replacements(
    data: &SystemData<'_>,
    labels: &Labels,
    metric: &Metric,
    bad_verdict: bool,
    cache: &mut BTreeMap<String, Replacements>,
) -> Replacements {
    if !metric.is_verdict() || !metric.is_judged() || labels.rows.is_empty() {
        return Replacements::new();
    }
    if let Some(replacements) = cache.get(&metric.name) {
        return replacements.clone();
    }
    let mut components = Vec::new();
    for name in &metric.components {
        if let Ok(component) = data.metrics.resolve_metric(name) {
            let replacements = find_replacements(data, labels, &component, false, cache);
            components.push((component, replacements));
        }
    }
    let mut replacements = Replacements::new();
    for &attempt in components
        .iter()
        .flat_map(|(_, replacements)| replacements.keys())
    {
        let values = components.iter().map(|(component, replacements)| {
            replacements
                .get(&attempt)
                .copied()
                .unwrap_or_else(|| component.values.get(attempt))
        });
        replacements.extend(combine_verdicts(values).map(|value| (attempt, value)));
    }
    let index = build_index(data, labels, metric);
    let answers = find_labelled_answers(data, metric, &index);
    let code_checks = if answers.is_empty() {
        Vec::new()
    } else {
        collect_code_checks(data, metric)
    };
    for answer in answers {
        let Some(verdict) = index.find_verdict(answer.id, answer.rubric_digest, bad_verdict) else {
            continue;
        };
        // A label overrules a judge, and not a check that code computed.
        let fails_code_check = code_checks
            .iter()
            .any(|check| check.values.get(answer.attempt) == Value::Verdict(false));
        // Where labels on a component and on the whole disagree, the failure holds.
        let fails_component_label =
            replacements.get(&answer.attempt) == Some(&Value::Verdict(bad_verdict));
        if verdict == bad_verdict || !(fails_code_check || fails_component_label) {
            replacements.insert(answer.attempt, Value::Verdict(verdict));
        }
    }
    replacements.retain(|&attempt, value| *value != metric.values.get(attempt));
    cache.insert(metric.name.clone(), replacements.clone());
    replacements
}

fn build_index<'l>(
    data: &SystemData<'_>,
    labels: &'l Labels,
    metric: &Metric,
) -> OverrideIndex<'l> {
    labels.build_override_index(&list_label_criteria(data, &metric.name))
}

/// An attempt with a verdict, whose answer's text is known.
struct IdentifiedAttempt<'a> {
    attempt: usize,
    case_id: &'a str,
    id: AnswerId,
    rubric_digest: Option<u64>,
    judge_verdict: bool,
}

/// The attempts at the cases that `index` has labels on. Only those answers are digested.
fn find_labelled_answers<'a>(
    data: &SystemData<'a>,
    metric: &Metric,
    index: &OverrideIndex<'_>,
) -> Vec<IdentifiedAttempt<'a>> {
    let (suite, system) = (data.view.suite, data.view.system);
    let cases: BTreeSet<u32> = index
        .iter_rows()
        .filter_map(|(_, row)| suite.cases.find_id(&row.key.case_id))
        .collect();
    if cases.is_empty() {
        return Vec::new();
    }
    let rubrics = RubricIndex::new(data, &metric.name);
    let mut answers = Vec::new();
    for (attempt, value) in metric.values.iter().enumerate() {
        let case = system.get_case(attempt);
        if let Value::Verdict(judge_verdict) = value
            && cases.contains(&case)
            && let case_id = suite.cases.get(case)
            && let Some(id) = compute_text_id(system, attempt, case_id)
        {
            let rubric_digest = rubrics.get_attempt_digest(attempt);
            answers.push(IdentifiedAttempt {
                attempt,
                case_id,
                id,
                rubric_digest,
                judge_verdict,
            });
        }
    }
    answers
}

/// The verdicts that code computed and that `metric` combines.
fn collect_code_checks(data: &SystemData<'_>, metric: &Metric) -> Vec<Rc<Metric>> {
    let mut names: Vec<&str> = metric.components.iter().map(String::as_str).collect();
    if names.is_empty() && matches!(metric.metadata.role, Some(MetricRole::Aggregate(_))) {
        for (name, column) in &data.view.system.metrics {
            if matches!(column.metadata.role, Some(MetricRole::VerdictOf(_))) {
                names.push(name);
            }
        }
    }
    names
        .into_iter()
        .filter_map(|name| data.metrics.resolve_metric(name).ok())
        .filter(|check| check.metadata.grader == Some(Grader::Code))
        .collect()
}

/// The ids of the cases on which `labels` clears a failure that `base_labels` does not.
///
/// The failure may be this run's or one that the labels file records, because the same answer can
/// recur in a later run, when the label is no longer new.
pub(crate) fn find_cleared_cases(
    data: &SystemData<'_>,
    polarities: &BTreeMap<String, Polarity>,
    labels: &Labels,
    base_labels: &Labels,
) -> BTreeSet<String> {
    let criteria: BTreeSet<&str> = labels
        .rows
        .iter()
        .map(|row| row.key.criterion.as_str())
        .collect();
    let mut case_ids = BTreeSet::new();
    for criterion in criteria {
        let Some(Ok(metric)) = data
            .metrics
            .names
            .find_metric(criterion, true)
            .map(|name| data.metrics.resolve_metric(&name))
        else {
            continue;
        };
        let index = build_index(data, labels, &metric);
        let answers = find_labelled_answers(data, &metric, &index);
        // No label can override a verdict in a run without answer text.
        if answers.is_empty() || !metric.is_judged() {
            continue;
        }
        let base_index = build_index(data, base_labels, &metric);
        let polarity = polarities
            .get(&metric.name)
            .copied()
            .or(metric.metadata.polarity);
        let bad_verdict = get_bad_verdict(polarity);
        let in_run = answers.iter().map(|answer| {
            (
                answer.case_id,
                answer.id,
                answer.rubric_digest,
                answer.judge_verdict,
            )
        });
        let in_file = index.iter_rows().map(|(id, row)| {
            (
                row.key.case_id.as_str(),
                id,
                row.key.rubric_digest,
                row.verdicts.judge,
            )
        });
        for (case_id, id, rubric_digest, judge_verdict) in in_run.chain(in_file) {
            let [verdict, base_verdict] = [&index, &base_index].map(|index| {
                index
                    .find_verdict(id, rubric_digest, bad_verdict)
                    .unwrap_or(judge_verdict)
            });
            if verdict != base_verdict && (polarity.is_none() || base_verdict == bad_verdict) {
                case_ids.insert(case_id.to_owned());
            }
        }
    }
    case_ids
}

/// The names that the verdict `name` may have in a labels file: its own, and its check's.
pub(crate) fn list_label_criteria<'n>(data: &SystemData<'_>, name: &'n str) -> Vec<&'n str> {
    [name]
        .into_iter()
        .chain(data.metrics.names.find_check(name))
        .collect()
}
