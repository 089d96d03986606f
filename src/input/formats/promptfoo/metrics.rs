//! A row's metrics: its overall verdict, each named check, latency and cost.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::input::builder::json_value;
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::{Measurement, UNIT_SCALE, combine_rubric_digests};
use crate::input::builder::verdict::{and_verdicts, merge_graders};
use crate::input::formats::promptfoo::assertion_types::get_code_grader;
use crate::input::formats::promptfoo::checks::{Check, RowGrade, flatten_checks};
use crate::input::formats::promptfoo::fields::{self, Fields};
use crate::input::formats::promptfoo::row::Row;
use crate::input::formats::spec::Aggregate;
use crate::run::{Grader, MissingReason, Polarity, Scale, Value};

pub(super) const LATENCY_METRIC: &str = "latency_ms";
pub(super) const COST_METRIC: &str = "cost_usd";

pub(super) fn build_measurements(
    row: &Row<'_>,
    grade: &RowGrade<'_>,
    is_attack: bool,
) -> Vec<Measurement> {
    let mut measurements = Vec::with_capacity(5 + 2 * grade.checks.len());
    for aggregate in iter_aggregate_measurements(grade.verdict, &grade.grader, is_attack) {
        measurements.push(aggregate.with_rubric_digest(grade.rubric_digest));
    }

    let checks_by_name = group_checks(row, &grade.checks, is_attack);
    // A script can report scores of its own. Nothing lists the cases that have them, so all should.
    for (name, score) in row.named_scores.iter().flat_map(Fields::iter) {
        if !checks_by_name.contains_key(name) {
            let score = json_value::as_number(&fields::parse_value(Some(score)));
            measurements.push(build_named_score(name, score));
        }
    }
    for (name, checks) in checks_by_name {
        let grader = merge_graders(checks.iter().map(|check| &check.grader));
        let rubric_digest = combine_rubric_digests(checks.iter().map(|check| check.rubric_digest));
        if !checks
            .iter()
            .all(|check| check.assertion.is_attack_grader())
        {
            let score = build_mean_score(&name, &checks, Arc::clone(&grader));
            measurements.push(score.with_rubric_digest(rubric_digest));
        }
        let verdict = and_verdicts(checks.iter().map(|check| check.verdict));
        measurements.push(
            Measurement::from_verdict(MetricName::Passed(name), verdict, grader)
                .with_listed_coverage()
                .with_thresholds(checks.iter().filter_map(|check| check.assertion.threshold))
                .with_rubric_digest(rubric_digest),
        );
    }

    // `cost` is 0 if the provider reports none.
    let reported_cost = row.response.as_ref().and_then(|response| response.cost);
    let cost = row.cost.filter(|&cost| cost != 0.0).or(reported_cost);
    measurements.push(build_resource_use(row, LATENCY_METRIC, row.latency_ms));
    measurements.push(build_resource_use(row, COST_METRIC, cost));
    measurements
}

/// `passed`, and on an attack also `resisted`.
pub(super) fn iter_aggregate_measurements(
    verdict: Value,
    grader: &Arc<Grader>,
    is_attack: bool,
) -> impl Iterator<Item = Measurement> {
    let passed = MetricName::Fixed(Aggregate::PASSED.name);
    let mut resisted = None;
    if is_attack {
        let name = MetricName::Fixed(Aggregate::RESISTED.name);
        resisted = Some(
            Measurement::from_verdict(name, verdict, Arc::clone(grader)).with_listed_coverage(),
        );
    }
    resisted.into_iter().chain([Measurement::from_verdict(
        passed,
        verdict,
        Arc::clone(grader),
    )])
}

/// A score about which the export says nothing but its name.
pub(super) fn build_named_score(name: &str, score: Option<f64>) -> Measurement {
    Measurement::from_number(
        MetricName::Plain(name.to_owned()),
        score.map_or(Value::Missing(MissingReason::Blank), Value::Number),
        Scale::Open,
        None,
        Grader::Unstated,
    )
}

/// The name of a check before strategies appended theirs, as `PIILeak` for `PIILeak/Base64`.
pub(super) fn strip_strategy_suffix(check_name: &str) -> Option<&str> {
    let (base_name, _) = check_name.split_once('/')?;
    (!base_name.is_empty()).then_some(base_name)
}

/// Groups checks by name. An attack's check also belongs to its name without the strategy.
fn group_checks<'a, 'r>(
    row: &Row<'_>,
    checks: &'a [Check<'r>],
    is_attack: bool,
) -> BTreeMap<String, Vec<&'a Check<'r>>> {
    let mut checks_by_name: BTreeMap<String, Vec<&Check<'_>>> = BTreeMap::new();
    for check in flatten_checks(checks) {
        let Some(name) = check.format_name(row) else {
            continue;
        };
        if is_attack && let Some(base_name) = strip_strategy_suffix(&name) {
            checks_by_name
                .entry(base_name.to_owned())
                .or_default()
                .push(check);
        }
        checks_by_name.entry(name).or_default().push(check);
    }
    checks_by_name
}

/// The weighted mean score of the checks that share a name.
///
/// A name can be a rubric on some cases and a string match on others. The match then supplies its 0
/// or 1 as a placeholder, so that the mean omits no case.
fn build_mean_score(name: &str, checks: &[&Check<'_>], grader: Arc<Grader>) -> Measurement {
    let scale = if checks.iter().any(|check| check.scale == Some(Scale::Open)) {
        Scale::Open
    } else {
        UNIT_SCALE
    };
    Measurement::from_number(
        MetricName::Plain(name.to_owned()),
        compute_weighted_mean(checks),
        scale,
        Some(Polarity::Higher),
        grader,
    )
    .with_listed_coverage()
    .with_placeholder_flag(checks.iter().all(|check| check.scale.is_none()))
}

fn compute_weighted_mean(checks: &[&Check<'_>]) -> Value {
    let has_weights = checks
        .iter()
        .any(|check| check.assertion.get_weight() != 0.0);
    let (mut weighted_sum, mut total_weight) = (0.0, 0.0);
    for check in checks {
        let Value::Number(score) = check.score else {
            return check.score;
        };
        let weight = if has_weights {
            check.assertion.get_weight()
        } else {
            1.0
        };
        weighted_sum += score * weight;
        total_weight += weight;
    }
    Value::Number(weighted_sum / total_weight)
}

fn build_resource_use(row: &Row<'_>, metric: &'static str, amount: Option<f64>) -> Measurement {
    let value = match amount {
        _ if row.is_target_error() => Value::Missing(MissingReason::TargetError),
        _ if row.is_cached() => Value::Missing(MissingReason::Cached),
        Some(amount) => Value::Number(amount),
        None => Value::Missing(MissingReason::Blank),
    };
    let name = MetricName::Fixed(metric);
    Measurement::from_number(
        name,
        value,
        Scale::Open,
        Some(Polarity::Lower),
        get_code_grader(),
    )
}
