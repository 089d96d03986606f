//! Parses the keys of a rule that select its [`Check`].

use super::entry::{Entry, ProportionRange};
use super::mapping::Mapping;
use crate::diagnostic::PolicyCode;
use crate::policy::key::PolicyKey;
use crate::policy::keyword::{KINDS, Kind};
use crate::policy::number::Limit;
use crate::policy::rule::{Check, Comparison, Counted, Statistic};

#[derive(Clone, Copy, PartialEq, Eq)]
enum LimitKind {
    Interval,
    FailureRate,
    Count(Counted),
    Total,
}

const LIMIT_KEYS: [(PolicyKey, LimitKind); 7] = [
    (PolicyKey::Min, LimitKind::Interval),
    (PolicyKey::Max, LimitKind::Interval),
    (PolicyKey::MaxFailureRate, LimitKind::FailureRate),
    (PolicyKey::MaxFailures, LimitKind::Count(Counted::Failures)),
    (PolicyKey::MaxPasses, LimitKind::Count(Counted::Passes)),
    (
        PolicyKey::MaxRegressions,
        LimitKind::Count(Counted::Regressions),
    ),
    (PolicyKey::MaxTotal, LimitKind::Total),
];
const SEPARATE_RULE_HELP: &str = "put it in a rule of its own";

/// The limit keys that a rule has, in the order of [`LIMIT_KEYS`].
type LimitEntries<'a> = [(Entry<'a>, LimitKind)];

pub(super) fn parse_check(mapping: &Mapping<'_>) -> Option<Check> {
    let kind = match mapping.get_entry(PolicyKey::Kind) {
        Some(entry) => Some(entry.parse_keyword(KINDS)?),
        None => None,
    };
    let mut limits = Vec::new();
    for (key, limit_kind) in LIMIT_KEYS {
        if let Some(entry) = mapping.get_entry(key) {
            limits.push((entry, limit_kind));
        }
    }
    let quantile = mapping.parse_value(PolicyKey::Quantile, |entry| {
        entry.parse_proportion(ProportionRange::Open)
    });
    match kind {
        Some(Kind::Comparison(test)) => parse_comparison(mapping, &limits, test, quantile),
        Some(Kind::NoSignificantDrop) => parse_drop_test(mapping, &limits),
        None | Some(Kind::IntervalThreshold | Kind::ObservedCount | Kind::Mean) => {
            let check = parse_limits(mapping, &limits, kind, quantile)?;
            validate_kind(mapping, check, kind)
        }
    }
}

fn report_conflict(entry: Entry<'_>, other_key: &str, help: &str) {
    let predicate = format!("cannot be combined with `{other_key}`");
    entry.report_error(PolicyCode::ConflictingKeys, &predicate, help);
}

fn parse_limits(
    mapping: &Mapping<'_>,
    limits: &LimitEntries<'_>,
    kind: Option<Kind>,
    quantile: Option<f64>,
) -> Option<Check> {
    if let Some(margin) = mapping.get_entry(PolicyKey::Margin) {
        let help = "add `kind: non_inferiority` or `kind: equivalence`";
        margin.report_error(
            PolicyCode::ConflictingKeys,
            "applies only to a comparison",
            help,
        );
        return None;
    }
    let (Some(&(first, first_kind)), Some(&(last, last_kind))) = (limits.first(), limits.last())
    else {
        let help = "add `min`, `max`, `max_failure_rate`, `max_failures`, `max_total` or a comparison's `kind`";
        mapping.report_missing_key("this rule requires nothing", help);
        return None;
    };
    if first_kind != last_kind {
        report_conflict(last, first.key, SEPARATE_RULE_HELP);
        return None;
    }
    Some(match first_kind {
        LimitKind::Interval => parse_interval(mapping, kind, quantile)?,
        LimitKind::FailureRate => Check::FailureRate(first.parse_limit()?),
        LimitKind::Count(counted) => Check::Count {
            counted,
            max_count: first.parse_count()?,
        },
        LimitKind::Total => Check::Total(first.parse_limit()?),
    })
}

fn parse_interval(
    mapping: &Mapping<'_>,
    kind: Option<Kind>,
    quantile: Option<f64>,
) -> Option<Check> {
    let min = mapping.parse_value(PolicyKey::Min, Entry::parse_limit);
    let max = mapping.parse_value(PolicyKey::Max, Entry::parse_limit);
    if let (Some(min), Some(max)) = (min, max)
        && min.value > max.value
    {
        let message = "`min` is above `max`, so nothing can pass";
        mapping
            .errors
            .report_error(min.span, PolicyCode::ConflictingKeys, message, "swap them");
        return None;
    }
    let statistic = match quantile {
        Some(quantile) => Statistic::Quantile(quantile),
        None => Statistic::Mean {
            is_explicit: kind == Some(Kind::Mean),
        },
    };
    Some(Check::Interval {
        statistic,
        min,
        max,
    })
}

/// Returns `check` if the rule's `kind` and `quantile` are compatible with it.
fn validate_kind(mapping: &Mapping<'_>, check: Check, kind: Option<Kind>) -> Option<Check> {
    let is_interval = matches!(check, Check::Interval { .. });
    let key = check.to_key();
    if let Some(quantile) = mapping.get_entry(PolicyKey::Quantile)
        && (!is_interval || kind == Some(Kind::Mean))
    {
        let other_key = if is_interval {
            "kind: mean"
        } else {
            key.as_str()
        };
        report_conflict(quantile, other_key, "remove one of them");
        return None;
    }
    let is_compatible = match kind {
        None => true,
        Some(Kind::Mean) => is_interval,
        Some(Kind::ObservedCount) => matches!(check, Check::Count { .. }),
        Some(Kind::IntervalThreshold) => check.has_interval(),
        Some(Kind::Comparison(_) | Kind::NoSignificantDrop) => false,
    };
    if !is_compatible {
        let predicate = format!("is not compatible with `{key}`");
        mapping.get_entry(PolicyKey::Kind)?.report_error(
            PolicyCode::ConflictingKeys,
            &predicate,
            "remove `kind`",
        );
        return None;
    }
    Some(check)
}

fn parse_drop_test(mapping: &Mapping<'_>, limits: &LimitEntries<'_>) -> Option<Check> {
    let (entry, help) = if let Some(&(limit, _)) = limits.first() {
        (limit, SEPARATE_RULE_HELP)
    } else if let Some(margin) = mapping.get_entry(PolicyKey::Margin) {
        (margin, "remove it, or use `kind: non_inferiority`")
    } else if let Some(quantile) = mapping.get_entry(PolicyKey::Quantile) {
        (quantile, "remove it: this rule compares verdicts")
    } else {
        return Some(Check::NoSignificantDrop);
    };
    report_conflict(entry, "kind: no_significant_drop", help);
    None
}

fn parse_comparison(
    mapping: &Mapping<'_>,
    limits: &LimitEntries<'_>,
    test: Comparison,
    quantile: Option<f64>,
) -> Option<Check> {
    if let Some(&(limit, _)) = limits.first() {
        report_conflict(limit, &format!("kind: {test}"), SEPARATE_RULE_HELP);
        return None;
    }
    if quantile.is_some_and(|quantile| quantile != 0.5) {
        let help = "a high quantile of the per-case differences is not the change in that quantile; \
                    use `quantile: 0.5`, or limit the quantile itself with `max`";
        let entry = mapping.get_entry(PolicyKey::Quantile)?;
        entry.report_error(
            PolicyCode::ConflictingKeys,
            "must be 0.5 in a comparison",
            help,
        );
    }
    let margin = match (test, mapping.get_entry(PolicyKey::Margin)) {
        (Comparison::Superiority, None) => None,
        (Comparison::Superiority, Some(margin)) => {
            report_conflict(
                margin,
                "kind: superiority",
                "remove it, or use `kind: non_inferiority`",
            );
            return None;
        }
        (Comparison::NonInferiority | Comparison::Equivalence, Some(margin)) => {
            Some(parse_margin(margin)?)
        }
        (Comparison::NonInferiority | Comparison::Equivalence, None) => {
            if !mapping.has_unknown_keys {
                let help = "add the difference that you accept, like `margin: 0.03`";
                mapping.get_entry(PolicyKey::Kind)?.report_error(
                    PolicyCode::MissingKey,
                    "needs a `margin`",
                    help,
                );
            }
            return None;
        }
    };
    Some(Check::Comparison {
        test,
        margin,
        is_median: quantile.is_some(),
    })
}

fn parse_margin(entry: Entry<'_>) -> Option<Limit> {
    let margin = entry.parse_limit()?;
    if margin.value <= 0.0 {
        let help = "give the size of the loss that you accept, like `0.03`";
        entry.report_error(PolicyCode::OutOfRange, "must be above 0", help);
        return None;
    }
    Some(margin)
}
