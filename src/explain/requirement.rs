//! What a rule requires, as text.

use super::number_format::NumberFormat;
use crate::decision::{Requirement, RuleKind};
use crate::run::Polarity;
use crate::stats::compute_complement;
use crate::text::{format_count, format_integer, join_alternatives, quote_name};

const MAX_FILTER_VALUES: usize = 4;

/// Returns `median`, or a name like `p95`.
pub fn format_quantile_name(quantile: f64) -> String {
    if quantile == 0.5 {
        "median".to_owned()
    } else {
        format!(
            "p{}",
            NumberFormat::PROPORTION.format_exact_number(quantile)
        )
    }
}

pub(super) fn describe_requirement(requirement: &Requirement) -> String {
    let mut text = describe_check(requirement);
    for (tag, values) in &requirement.filter {
        text += &format!(", for {} {}", quote_name(tag), format_alternatives(values));
    }
    if let Some(tag) = &requirement.for_each {
        text += &format!(", in each {}", quote_name(tag));
    }
    text
}

fn format_alternatives(values: &[String]) -> String {
    let (shown, omitted) = values.split_at(values.len().min(MAX_FILTER_VALUES));
    let mut phrases: Vec<String> = shown.iter().map(|value| quote_name(value)).collect();
    if !omitted.is_empty() {
        phrases.push(format!("{} more", format_integer(omitted.len() as u64)));
    }
    join_alternatives(phrases)
}

fn describe_check(requirement: &Requirement) -> String {
    let metric = quote_name(&requirement.metric);
    let format = NumberFormat::from_requirement(requirement);
    let floor = requirement.floor.map(|threshold| threshold.value);
    let ceiling = requirement.ceiling.map(|threshold| threshold.value);
    let range = describe_range(format, floor, ceiling);
    let max_count = ceiling.unwrap_or_default() as u64;
    let margin = format.format_limit(floor.or(ceiling).unwrap_or_default().abs());
    let (better, worse) = match requirement.polarity {
        Some(Polarity::Lower) => ("lower", "higher"),
        _ => ("higher", "lower"),
    };
    let compared = match requirement.quantile {
        Some(_) => format!("{metric}, at the median,"),
        None => metric.clone(),
    };
    match requirement.kind {
        RuleKind::Rate => format!("{metric} {range}"),
        RuleKind::FailureRate => {
            let max_rate = format.format_limit(compute_complement(floor.unwrap_or_default()));
            format!("at most {max_rate} failing {metric}")
        }
        RuleKind::Mean => format!("mean {metric} {range}"),
        RuleKind::Quantile => {
            let quantile = format_quantile_name(requirement.quantile.unwrap_or_default());
            format!("{quantile} of {metric} {range}")
        }
        RuleKind::Total if requirement.max_rounds > 1 => format!("total {metric} {range} a round"),
        RuleKind::Total => format!("total {metric} {range}"),
        RuleKind::Failures => {
            format!(
                "{} where {metric} is false",
                describe_max_count(max_count, "case")
            )
        }
        RuleKind::Passes => {
            format!(
                "{} where {metric} is true",
                describe_max_count(max_count, "case")
            )
        }
        RuleKind::Regressions => {
            let noun = if requirement.confirm {
                "confirmed regression"
            } else {
                "regression"
            };
            format!("{} on {metric}", describe_max_count(max_count, noun))
        }
        RuleKind::Superiority => format!("{compared} {better} than before"),
        RuleKind::NonInferiority => format!("{compared} at most {margin} {worse} than before"),
        RuleKind::Equivalence => format!("{compared} within {margin} of before"),
        RuleKind::NoSignificantDrop => format!("{metric} not significantly {worse} than before"),
    }
}

fn describe_range(format: NumberFormat, floor: Option<f64>, ceiling: Option<f64>) -> String {
    match (floor, ceiling) {
        (Some(floor), Some(ceiling)) => {
            format!(
                "from {} to {}",
                format.format_limit(floor),
                format.format_limit(ceiling)
            )
        }
        (Some(floor), None) => format!("at least {}", format.format_limit(floor)),
        (None, _) => format!(
            "at most {}",
            format.format_limit(ceiling.unwrap_or_default())
        ),
    }
}

fn describe_max_count(max_count: u64, noun: &str) -> String {
    match max_count {
        0 => format!("no {noun}"),
        _ => format!("at most {}", format_count(max_count, noun)),
    }
}
