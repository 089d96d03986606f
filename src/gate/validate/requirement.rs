//! Turns a rule into thresholds on its metric, and refuses a rule that would measure the wrong thing.

use crate::decision::{Requirement, RuleKind, Threshold, Unit};
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::data::metric::Metric;
use crate::gate::data::system_data::SystemData;
use crate::policy::{Check, Comparison, Counted, NumberNotation, Policy, Rule, Statistic};
use crate::run::{Polarity, Safety};
use crate::stats::compute_complement;
use crate::text::quote_name;

/// What a [`Check`] holds its statistic to.
#[derive(Clone, Copy, Debug)]
pub struct RuleLimits {
    pub kind: RuleKind,
    pub floor: Option<Threshold>,
    pub ceiling: Option<Threshold>,
    pub quantile: Option<f64>,
}

impl RuleLimits {
    /// The limits of `check` on a metric with `polarity`, which is a verdict if `is_verdict`.
    pub fn from_check(check: Check, is_verdict: bool, polarity: Option<Polarity>) -> Self {
        let mut limits = Self {
            kind: RuleKind::Rate,
            floor: None,
            ceiling: None,
            quantile: None,
        };
        match check {
            Check::Interval {
                statistic,
                min,
                max,
            } => {
                limits.floor = min.map(|min| make_inclusive(min.value));
                limits.ceiling = max.map(|max| make_inclusive(max.value));
                if let Statistic::Quantile(quantile) = statistic {
                    limits.kind = RuleKind::Quantile;
                    limits.quantile = Some(quantile);
                } else if !is_verdict {
                    limits.kind = RuleKind::Mean;
                }
            }
            Check::FailureRate(max) => {
                limits.kind = RuleKind::FailureRate;
                limits.floor = Some(make_inclusive(compute_complement(max.value)));
            }
            Check::Total(max) => {
                limits.kind = RuleKind::Total;
                limits.ceiling = Some(make_inclusive(max.value));
            }
            Check::Count { counted, max_count } => {
                limits.kind = match counted {
                    Counted::Failures => RuleKind::Failures,
                    Counted::Passes => RuleKind::Passes,
                    Counted::Regressions => RuleKind::Regressions,
                };
                limits.ceiling = Some(make_inclusive(max_count as f64));
            }
            Check::NoSignificantDrop => limits.kind = RuleKind::NoSignificantDrop,
            Check::Comparison {
                test,
                margin,
                is_median: median,
            } => {
                let margin = margin.map_or(0.0, |margin| margin.value);
                let (kind, floor, ceiling) = match test {
                    Comparison::Superiority => {
                        (RuleKind::Superiority, make_strict(0.0), make_strict(0.0))
                    }
                    Comparison::NonInferiority => (
                        RuleKind::NonInferiority,
                        make_inclusive(-margin),
                        make_inclusive(margin),
                    ),
                    Comparison::Equivalence => (
                        RuleKind::Equivalence,
                        make_strict(-margin),
                        make_strict(margin),
                    ),
                };
                let is_two_sided = test == Comparison::Equivalence;
                limits.kind = kind;
                limits.floor =
                    (is_two_sided || polarity == Some(Polarity::Higher)).then_some(floor);
                limits.ceiling =
                    (is_two_sided || polarity == Some(Polarity::Lower)).then_some(ceiling);
                limits.quantile = median.then_some(0.5);
            }
        }
        limits
    }
}

fn make_inclusive(value: f64) -> Threshold {
    Threshold {
        value,
        strict: false,
    }
}

fn make_strict(value: f64) -> Threshold {
    Threshold {
        value,
        strict: true,
    }
}

pub(crate) fn build_requirement(
    rule: &Rule,
    data: &SystemData<'_>,
    metric: &Metric,
    polarity: Option<Polarity>,
) -> Result<Requirement, Diagnostic> {
    check_metric_kind(rule, data, metric, polarity)?;
    check_limits(rule, data.policy, metric)?;
    let RuleLimits {
        kind,
        floor,
        ceiling,
        quantile,
    } = RuleLimits::from_check(rule.check, metric.is_verdict(), polarity);
    let has_allowance = kind.has_interval() && data.policy.require_validated_evaluators;
    Ok(Requirement {
        kind,
        metric: metric.name.clone(),
        unit: if quantile.is_some() || kind == RuleKind::Total {
            Unit::Number
        } else {
            metric.get_unit()
        },
        polarity,
        floor,
        ceiling,
        quantile,
        filter: rule
            .filter
            .iter()
            .map(|condition| (condition.tag.value.clone(), condition.values.clone()))
            .collect(),
        for_each: rule.for_each.as_ref().map(|tag| tag.value.clone()),
        min_support: rule.min_support,
        max_missing_fraction: rule.max_missing_fraction,
        measurement_changes: Vec::new(),
        cluster_by: data.clusters.as_ref().map(|clusters| clusters.name.clone()),
        as_judged: metric.is_judged() && !has_allowance,
        inference: rule.inference.unwrap_or(data.policy.inference),
        max_rounds: data.policy.max_rounds,
        confirm: rule.confirms_regressions,
    })
}

/// Refuses `rule` if `metric` lacks the kind, range or polarity that it needs.
fn check_metric_kind(
    rule: &Rule,
    data: &SystemData<'_>,
    metric: &Metric,
    polarity: Option<Polarity>,
) -> Result<(), Diagnostic> {
    let (check, name, key) = (rule.check, quote_name(&metric.name), rule.check.to_key());
    let is_mean =
        !check.is_quantile() && matches!(check, Check::Interval { .. } | Check::Comparison { .. });
    let is_implicit_mean = matches!(
        check,
        Check::Interval {
            statistic: Statistic::Mean { is_explicit: false },
            ..
        }
    );
    let (code, message, help) = if check.needs_verdict() && !metric.is_verdict() {
        let example = quote_name(&format!("{0}_ok: {{from: {0}, pass_min: …}}", metric.name));
        (
            GateCode::WrongMetricKind,
            format!("`{key}` needs a verdict, and {name} is a score"),
            format!("make one under `metrics:`, like {example}"),
        )
    } else if (check.is_quantile() || matches!(check, Check::Total(_))) && !metric.is_numeric() {
        let help = "use `min`, `max` or `max_failure_rate` without `quantile` for its rate, or `max_failures` to count";
        (
            GateCode::WrongMetricKind,
            format!("this rule needs a score, and {name} is a verdict"),
            help.to_owned(),
        )
    } else if metric.metadata.safety == Some(Safety::Severity) && is_implicit_mean {
        let help = "a mean of 3 allows 30% of answers at 7; use `max_failure_rate`, like `max_failure_rate: 1%`, or add `quantile` or `kind: mean`";
        (
            GateCode::MeanOfSeverity,
            format!("`{key}` on {name} would limit the mean severity, not each answer's"),
            help.to_owned(),
        )
    } else if is_mean && metric.get_range().is_none() {
        let alternative = if check.needs_baseline() {
            "`quantile: 0.5`"
        } else {
            "`quantile` or `max_total`"
        };
        let mut help = format!(
            "use {alternative}, or add {} under `metrics:`",
            format_declaration(metric, "range: [low, high]")
        );
        if let Some(verdict) = data.metrics.names.find_verdict(&metric.name) {
            help += &format!("; for its pass rate, use {}", quote_name(&verdict));
        }
        (
            GateCode::MeanWithoutRange,
            format!("{name} has no range, so one unseen value could move its mean anywhere"),
            help,
        )
    } else if check.needs_baseline() && polarity.is_none() {
        let help = format!(
            "add {} or {} under `metrics:`",
            format_declaration(metric, "better: higher"),
            format_declaration(metric, "better: lower")
        );
        (
            GateCode::UnknownPolarity,
            format!("nothing says whether higher or lower is better on {name}"),
            help,
        )
    } else {
        return Ok(());
    };
    Err(data
        .policy
        .document
        .make_error(rule.spans.get_span(key), code, message)
        .with_help(help))
}

/// The quoted line that declares `setting` on `metric` under `metrics:`.
pub(crate) fn format_declaration(metric: &Metric, setting: &str) -> String {
    quote_name(&format!("{}: {{{setting}}}", metric.name))
}

/// Refuses the limits of `rule` that are not on the scale of `metric`.
fn check_limits(rule: &Rule, policy: &Policy, metric: &Metric) -> Result<(), Diagnostic> {
    let is_quantile = rule.check.is_quantile();
    let range = if is_quantile && metric.is_verdict() {
        None
    } else {
        metric.get_range()
    };
    let (floor, ceiling, range) = match rule.check {
        Check::Interval { min, max, .. } => (min, max, range),
        Check::FailureRate(max) => (None, Some(max), range),
        Check::Comparison { margin, .. } => {
            (None, margin, range.map(|(low, high)| (0.0, high - low)))
        }
        Check::Total(max) => return metric.check_limit(policy, max, None),
        Check::Count { .. } | Check::NoSignificantDrop => return Ok(()),
    };
    for limit in floor.into_iter().chain(ceiling) {
        metric.check_limit(policy, limit, range)?;
    }
    if let Some(limit) = ceiling
        && metric.is_verdict()
        && !is_quantile
        && limit.notation == NumberNotation::Integer
        && limit.value == 1.0
    {
        return Err(policy
            .document
            .make_error(
                limit.span,
                GateCode::LimitOutOfRange,
                "1 is 100% on a rate, so every run would pass",
            )
            .with_help("for 1 percent, write `1%`; if you do mean no limit, write `100%`"));
    }
    Ok(())
}
