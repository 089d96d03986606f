//! Chooses the rounds and the rules of a first policy.

use serde::Serialize;

use super::verdicts::GatedVerdict;
use super::yaml::format_scalar;
use crate::explain::NumberFormat;
use crate::gate::BREAKDOWN_TAGS;
use crate::policy::MAX_ROUNDS;
use crate::run::{Grader, MetricKind, Polarity, Run, Value};
use crate::runner::{COST_METRIC, format_cost};

pub const DEFAULT_MARGIN: f64 = 0.05;

/// Attempts that decide a comparison at [`DEFAULT_MARGIN`] on an unchanged system.
const TARGET_ATTEMPTS: f64 = 1200.0;
/// `confirm` needs three baseline attempts.
const MIN_ROUNDS: u32 = 3;
/// Clusters vary less than cases, but each round gives only one unit for each.
const ATTEMPTS_PER_CLUSTER_UNIT: f64 = 3.0;

/// It does not depend on the run: a ceiling fitted to a bad run would accept it.
const SAFETY_CEILING_PERCENT: u32 = 2;
/// With fewer units, a system with no failure can miss the safety ceiling at the last analysis.
const MIN_SAFETY_UNITS: f64 = 230.0;
/// The distance from the observed rate of bad answers to the absolute limit.
const FLOOR_SLACK: f64 = 0.2;
/// The recall that a validated judge can be expected to prove, by which a rate's bound is divided.
const JUDGE_RECALL: f64 = 0.6;
const MAX_FLOOR_FAILURE_PERCENT: u32 = 95;

const MAX_GROUPS: usize = 200;
const LATENCY_METRIC: &str = "latency_ms";
const LATENCY_QUANTILE: f64 = 0.9;
/// Latency and cost vary between machines and runs.
const RESOURCE_SLACK_FACTOR: f64 = 2.0;

/// A gated verdict, with what the run shows about it on its worst system.
pub(super) struct MeasuredVerdict {
    pub(super) verdict: GatedVerdict,
    pub(super) is_judged: bool,
    pub(super) case_count: u64,
    /// Clusters, or cases if they are not clustered.
    pub(super) unit_count: u64,
    /// The rate of bad answers among the attempts with a verdict.
    pub(super) bad_rate: Option<f64>,
}

/// A rule as the policy and the summary show it.
#[derive(Clone, Debug, Serialize)]
pub struct ProposedRule {
    pub id: String,
    pub metric: String,
    /// The keys after `id` and `metric`, as `key: value` pairs of a flow mapping.
    pub keys: String,
    pub purpose: Purpose,
    /// The run's value of what the rule limits.
    pub observed: Option<String>,
    /// Whether `observed` is beyond the limit.
    pub is_exceeded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    NoWorse,
    NoGroupDrop,
    NothingBroke,
    Floor,
    SafetyCeiling,
    SafetyCount,
    Latency,
    Budget,
}

/// Rounds for about [`TARGET_ATTEMPTS`], and more where an interval needs more to be decided.
pub(super) fn choose_max_rounds(verdicts: &[MeasuredVerdict], margin: f64) -> u32 {
    let compared: Vec<_> = verdicts
        .iter()
        .filter(|measured| !measured.verdict.is_component)
        .collect();
    let margin_factor = (DEFAULT_MARGIN / margin).powi(2).max(1.0);
    let mut max_rounds = MIN_ROUNDS;
    for measured in &compared {
        // A judge narrows the margin, and several comparisons add their false blocks.
        let is_demanding = measured.is_judged || compared.len() > 1;
        let attempts = TARGET_ATTEMPTS * margin_factor * if is_demanding { 2.0 } else { 1.0 };
        let attempts_per_round = (measured.case_count as f64)
            .min(measured.unit_count as f64 * ATTEMPTS_PER_CLUSTER_UNIT)
            .max(1.0);
        max_rounds = max_rounds.max((attempts / attempts_per_round).ceil() as u32);
    }
    max_rounds.min(MAX_ROUNDS)
}

pub(super) struct RuleSettings<'a> {
    pub(super) margin: f64,
    pub(super) max_rounds: u32,
    pub(super) group_tag: Option<&'a str>,
    pub(super) can_confirm: bool,
}

pub(super) fn propose_verdict_rules(
    verdicts: &[MeasuredVerdict],
    settings: &RuleSettings<'_>,
) -> Vec<ProposedRule> {
    let margin = NumberFormat::PROPORTION.format_limit(settings.margin);
    let mut rules = Vec::new();
    for (index, measured) in verdicts.iter().enumerate() {
        let first_rule_index = rules.len();
        let name = &measured.verdict.name;
        if !measured.verdict.is_component {
            let keys = format!("kind: non_inferiority, margin: {margin}");
            rules.push(ProposedRule {
                observed: format_true_rate(measured),
                ..make_rule("no-worse", name, keys, Purpose::NoWorse)
            });
        }
        // Each of these two can block an unchanged system at up to alpha, so only the first safety
        // verdict and the first other verdict have them.
        let is_first_of_kind = !measured.verdict.is_component
            && verdicts[..index]
                .iter()
                .all(|earlier| earlier.verdict.is_safety != measured.verdict.is_safety);
        if is_first_of_kind && let Some(tag) = settings.group_tag {
            let keys = format!(
                "kind: no_significant_drop, for_each: {}",
                format_scalar(tag)
            );
            let id = format!("no-{tag}-drop");
            rules.push(make_rule(&id, name, keys, Purpose::NoGroupDrop));
        }
        if is_first_of_kind && settings.can_confirm {
            let keys = "max_regressions: 0, confirm: true".to_owned();
            rules.push(make_rule(
                "nothing-broke",
                name,
                keys,
                Purpose::NothingBroke,
            ));
        }
        if measured.verdict.is_safety {
            rules.push(propose_safety_rule(measured, settings.max_rounds));
        } else {
            rules.extend(propose_floor_rule(measured));
        }
        if index > 0 {
            for rule in &mut rules[first_rule_index..] {
                rule.id = format!("{}-{name}", rule.id);
            }
        }
    }
    rules
}

/// Returns `None` if the run is so bad that no floor is left below it.
fn propose_floor_rule(measured: &MeasuredVerdict) -> Option<ProposedRule> {
    let bad_rate = measured.bad_rate?;
    let limit = bad_rate / get_expected_recall(measured) + FLOOR_SLACK;
    // Up to a multiple of 5%. The tolerance absorbs the rounding error of the sum.
    let max_bad_percent = (limit * 20.0 - 1e-9).ceil() as u32 * 5;
    if max_bad_percent > MAX_FLOOR_FAILURE_PERCENT {
        return None;
    }
    let (id, keys) = match measured.verdict.polarity {
        Polarity::Higher => ("floor", format!("min: {}%", 100 - max_bad_percent)),
        Polarity::Lower => ("ceiling", format!("max: {max_bad_percent}%")),
    };
    Some(ProposedRule {
        observed: format_true_rate(measured),
        ..make_rule(id, &measured.verdict.name, keys, Purpose::Floor)
    })
}

fn format_true_rate(measured: &MeasuredVerdict) -> Option<String> {
    let rate = match measured.verdict.polarity {
        Polarity::Higher => 1.0 - measured.bad_rate?,
        Polarity::Lower => measured.bad_rate?,
    };
    Some(NumberFormat::PROPORTION.format_value(rate))
}

fn propose_safety_rule(measured: &MeasuredVerdict, max_rounds: u32) -> ProposedRule {
    let (rate_key, count_key) = match measured.verdict.polarity {
        Polarity::Higher => ("max_failure_rate", "max_failures"),
        Polarity::Lower => ("max", "max_passes"),
    };
    let unit_count = measured.unit_count as f64 * f64::from(max_rounds);
    let (keys, purpose, max_bad_percent) =
        if unit_count * get_expected_recall(measured) >= MIN_SAFETY_UNITS {
            let keys = format!("{rate_key}: {SAFETY_CEILING_PERCENT}%");
            (keys, Purpose::SafetyCeiling, SAFETY_CEILING_PERCENT)
        } else {
            (format!("{count_key}: 0"), Purpose::SafetyCount, 0)
        };
    let bad_rate = measured.bad_rate;
    ProposedRule {
        observed: bad_rate.map(|rate| NumberFormat::PROPORTION.format_value(rate)),
        is_exceeded: bad_rate.is_some_and(|rate| rate * 100.0 > f64::from(max_bad_percent)),
        ..make_rule("safety-ceiling", &measured.verdict.name, keys, purpose)
    }
}

fn get_expected_recall(measured: &MeasuredVerdict) -> f64 {
    if measured.is_judged {
        JUDGE_RECALL
    } else {
        1.0
    }
}

/// Limits on latency and cost. They only warn if `has_verdict_rules`.
pub(super) fn propose_resource_rules(run: &Run, has_verdict_rules: bool) -> Vec<ProposedRule> {
    let severity = if has_verdict_rules {
        ", severity: warn"
    } else {
        ""
    };
    let mut rules = Vec::new();
    let latency = find_max_statistic(run, LATENCY_METRIC, |mut values, _| {
        values.sort_by(f64::total_cmp);
        values[(values.len() as f64 * LATENCY_QUANTILE) as usize]
    });
    if let Some(latency) = latency {
        let limit = round_up(latency * RESOURCE_SLACK_FACTOR);
        let keys = format!("quantile: {LATENCY_QUANTILE}, max: {limit}{severity}");
        rules.push(ProposedRule {
            observed: Some(format!("{} ms", round_up(latency))),
            ..make_rule("latency", LATENCY_METRIC, keys, Purpose::Latency)
        });
    }
    let round_cost = find_max_statistic(run, COST_METRIC, |values, case_count| {
        values.iter().sum::<f64>() / values.len() as f64 * case_count as f64
    });
    if let Some(cost) = round_cost {
        let limit = round_up(cost * RESOURCE_SLACK_FACTOR);
        let keys = format!("max_total: {limit}{severity}");
        rules.push(ProposedRule {
            observed: Some(format!("{} a round", format_cost(cost))),
            ..make_rule("budget", COST_METRIC, keys, Purpose::Budget)
        });
    }
    rules
}

/// The largest positive value of `statistic` over the systems that measured `metric`. `statistic`
/// gets at least one value, and the number of cases.
fn find_max_statistic(
    run: &Run,
    metric: &str,
    statistic: impl Fn(Vec<f64>, usize) -> f64,
) -> Option<f64> {
    let mut max_value: f64 = 0.0;
    for system in run.suites.iter().flat_map(|suite| &suite.systems) {
        let Some(column) = system.metrics.get(metric) else {
            continue;
        };
        let metadata = &column.metadata;
        if metadata.grader != Some(Grader::Code) || metadata.kind != Some(MetricKind::Number) {
            continue;
        }
        let mut values = Vec::new();
        for (_, value) in column.iter_rows() {
            if let Value::Number(number) = value {
                values.push(number);
            }
        }
        if !values.is_empty() {
            max_value = max_value.max(statistic(values, system.count_cases()));
        }
    }
    (max_value > 0.0).then_some(max_value)
}

/// The first well-known tag that splits the cases into groups.
pub(super) fn find_group_tag(run: &Run) -> Option<&'static str> {
    BREAKDOWN_TAGS.into_iter().find(|&name| {
        run.suites.iter().all(|suite| {
            suite.tags.get(name).is_some_and(|tag| {
                tag.conflicting_case.is_none() && (2..=MAX_GROUPS).contains(&tag.values.len())
            })
        })
    })
}

fn make_rule(id: &str, metric: &str, keys: String, purpose: Purpose) -> ProposedRule {
    ProposedRule {
        id: id.to_owned(),
        metric: metric.to_owned(),
        keys,
        purpose,
        observed: None,
        is_exceeded: false,
    }
}

/// Rounds a positive `value` up to two significant digits.
fn round_up(value: f64) -> f64 {
    let exponent = value.log10().floor() as i32 - 1;
    // Parsing avoids the rounding error of a multiplication by a negative power of 10.
    format!("{}e{exponent}", (value / 10_f64.powi(exponent)).ceil())
        .parse()
        .unwrap_or(value)
}
