//! Determines whether higher or lower is better on each metric. All sources of that must agree.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::data::metric::Metric;
use crate::gate::data::system_data::SystemData;
use crate::policy::{Check, Counted, Derivation, PolicyKey, Rule, Spanned};
use crate::run::Polarity;
use crate::run::names::is_negative_name;
use crate::text::quote_name;

/// The known polarities of the metrics that rules read.
pub(crate) type Polarities = BTreeMap<String, Polarity>;

pub(crate) fn infer_polarities(data: &SystemData<'_>, errors: &mut Vec<Diagnostic>) -> Polarities {
    let mut rules_by_metric: BTreeMap<String, Vec<&Rule>> = BTreeMap::new();
    for rule in &data.policy.rules {
        if let Some(name) = data.metrics.names.find_rule_metric(rule) {
            rules_by_metric.entry(name).or_default().push(rule);
        }
    }
    let mut polarities = Polarities::new();
    for (name, rules) in rules_by_metric {
        if let Ok(metric) = data.metrics.resolve_metric(&name)
            && let Some(polarity) = infer_polarity(data, &metric, &rules, errors)
        {
            polarities.insert(name, polarity);
        }
    }
    for (name, spec) in &data.policy.metrics {
        if let Some(Derivation::All(sources)) = &spec.value.derivation
            && data.metrics.names.is_derived(name)
        {
            errors.extend(
                sources
                    .iter()
                    .filter_map(|source| find_component_error(data, &polarities, source)),
            );
        }
    }
    polarities
}

/// The polarity that the run, the `metrics:` section and the `rules` on `metric` agree on.
fn infer_polarity(
    data: &SystemData<'_>,
    metric: &Metric,
    rules: &[&Rule],
    errors: &mut Vec<Diagnostic>,
) -> Option<Polarity> {
    let has_floor = rules
        .iter()
        .any(|rule| matches!(rule.check, Check::Interval { min: Some(_), .. }));
    let has_ceiling = rules
        .iter()
        .any(|rule| matches!(rule.check, Check::Interval { max: Some(_), .. }));
    let origin = match data
        .policy
        .metrics
        .get(&metric.name)
        .and_then(|spec| spec.value.polarity)
    {
        Some(declared) => format!("`better` on line {}", declared.span.line),
        None => "the run".to_owned(),
    };
    let mut established = metric.metadata.polarity.map(|polarity| (polarity, origin));
    for rule in rules {
        // Binding refuses this rule, so it implies nothing.
        if rule.check.needs_verdict() && !metric.is_verdict() {
            continue;
        }
        let stated = rule
            .direction
            .map(|polarity| (PolicyKey::Direction, polarity));
        let implied = get_implied_polarity(rule.check, has_floor && has_ceiling)
            .map(|polarity| (rule.check.to_key(), polarity));
        for (key, polarity) in stated.into_iter().chain(implied) {
            let span = rule.spans.get_span(key);
            let (expected, origin) = established
                .get_or_insert_with(|| (polarity, format!("`{key}` on line {}", span.line)));
            if *expected != polarity {
                let message = format!(
                    "`{key}` means that {polarity} is better on {}, but {origin} says {expected}",
                    quote_name(&metric.name)
                );
                errors.push(
                    data.policy
                        .document
                        .make_error(span, GateCode::ContradictoryPolarity, message)
                        .with_help(suggest_correction(key, metric)),
                );
            }
        }
    }
    established.map(|(polarity, _)| polarity)
}

/// The polarity that `check` implies. A floor together with a ceiling is a band, which implies none.
fn get_implied_polarity(check: Check, is_band: bool) -> Option<Polarity> {
    match check {
        Check::Interval { .. } if is_band => None,
        Check::Interval { min: Some(_), .. }
        | Check::FailureRate(_)
        | Check::Count {
            counted: Counted::Failures,
            ..
        } => Some(Polarity::Higher),
        Check::Interval { .. }
        | Check::Count {
            counted: Counted::Passes,
            ..
        } => Some(Polarity::Lower),
        Check::Count {
            counted: Counted::Regressions,
            ..
        }
        | Check::Total(_)
        | Check::Comparison { .. }
        | Check::NoSignificantDrop => None,
    }
}

fn suggest_correction(key: PolicyKey, metric: &Metric) -> String {
    let name = quote_name(&metric.name);
    match key {
        PolicyKey::MaxFailures => format!("it counts the cases where {name} is false, which are the good ones: use `max_passes`"),
        PolicyKey::MaxPasses => format!("it counts the cases where {name} is true, which are the good ones: use `max_failures`"),
        PolicyKey::MaxFailureRate => format!("it limits the cases where {name} is false, which are the good ones: use `max`"),
        PolicyKey::Max if metric.is_verdict() => "this would cap the good answers: use `max_failure_rate` or `min`".to_owned(),
        PolicyKey::Max => "this would cap good scores: use `min`".to_owned(),
        PolicyKey::Min => "this would demand bad results: use `max`".to_owned(),
        _ => "`direction: max` means that lower is better, and `direction: min` that higher is; change or remove it".to_owned(),
    }
}

/// Refuses a `source` of `all` that is true when the answer is bad.
fn find_component_error(
    data: &SystemData<'_>,
    polarities: &Polarities,
    source: &Spanned<String>,
) -> Option<Diagnostic> {
    let metric = data
        .metrics
        .resolve_metric(&data.metrics.names.find_metric(&source.value, true)?)
        .ok()?;
    let (code, prefix, help) = match polarities
        .get(&metric.name)
        .copied()
        .or(metric.metadata.polarity)
    {
        Some(Polarity::Lower) => (
            GateCode::ContradictoryPolarity,
            "",
            "give it a rule of its own",
        ),
        None if is_negative_name(&metric.name) => (
            GateCode::UnknownPolarity,
            "by its name, ",
            "give it a rule of its own; if true is good, declare it `better: higher` under `metrics:`",
        ),
        _ => return None,
    };
    let message = format!(
        "{prefix}{} is true when the answer is bad, and `all` needs verdicts that are true when it is good",
        quote_name(&source.value)
    );
    Some(
        data.policy
            .document
            .make_error(source.span, code, message)
            .with_help(help),
    )
}
