//! Parses `metrics`.

use indexmap::IndexMap;

use super::entry::Entry;
use super::mapping::Mapping;
use crate::diagnostic::{GateCode, PolicyCode};
use crate::policy::document::Spanned;
use crate::policy::key::PolicyKey;
use crate::policy::keyword::{EMPTY_REPLY_MODES, POLARITIES};
use crate::policy::metric::{Derivation, MetricSpec};
use crate::policy::schema;
use crate::text::quote_name;

/// The square of a wider range could overflow in a variance.
const MAX_RANGE_WIDTH: f64 = 1e100;

pub(super) fn parse_metrics(entry: Entry<'_>) -> IndexMap<String, Spanned<MetricSpec>> {
    let mut metrics = IndexMap::new();
    if entry.is_null() {
        return metrics;
    }
    for metric in entry.parse_entries().unwrap_or_default() {
        let Some(mapping) = Mapping::from_entry(metric, &schema::METRIC) else {
            continue;
        };
        let spec = MetricSpec {
            deterministic: mapping.parse_flag(PolicyKey::Deterministic),
            range: mapping.parse_value(PolicyKey::Range, parse_range),
            polarity: mapping.parse_value(PolicyKey::Better, |better| {
                Some(better.attach_span(better.parse_keyword(POLARITIES)?))
            }),
            empty_reply_passes: mapping.parse_keyword(PolicyKey::EmptyReply, EMPTY_REPLY_MODES)
                == Some(true),
            derivation: parse_derivation(metric.key, &mapping),
        };
        metrics.insert(metric.key.to_owned(), metric.attach_span(spec));
    }
    metrics
}

fn parse_range(entry: Entry<'_>) -> Option<Spanned<(f64, f64)>> {
    let mut endpoints = Vec::new();
    for item in entry.parse_list() {
        endpoints.push(item.parse_limit()?.value);
    }
    if let [low, high] = endpoints[..]
        && low < high
        && high - low < MAX_RANGE_WIDTH
    {
        return Some(entry.attach_span((low, high)));
    }
    let predicate = "must be the lowest and then the highest possible value";
    entry.report_error(
        PolicyCode::InvalidRange,
        predicate,
        "write it like `[0, 5]`",
    );
    None
}

fn parse_derivation(metric_name: &str, mapping: &Mapping<'_>) -> Option<Derivation> {
    let threshold = mapping
        .get_entry(PolicyKey::PassMin)
        .or(mapping.get_entry(PolicyKey::PassMax));
    let pass_min = mapping.parse_value(PolicyKey::PassMin, Entry::parse_limit);
    let pass_max = mapping.parse_value(PolicyKey::PassMax, Entry::parse_limit);
    let code = GateCode::InvalidMetric;
    match (
        mapping.get_entry(PolicyKey::From),
        mapping.get_entry(PolicyKey::All),
        threshold,
    ) {
        (None, None, None) => {}
        (None, Some(all), None) => return parse_conjunction(all),
        (Some(_), Some(all), _) => {
            let help = "define two metrics, and list the first in `all`";
            all.report_error(code, "cannot be combined with `from`", help);
        }
        (None, _, Some(threshold)) => {
            let example = format!(
                "{metric_name}_ok: {{from: {metric_name}, {}: …}}",
                threshold.key
            );
            let help = format!(
                "give the verdict its own name, like {}",
                quote_name(&example)
            );
            threshold.report_error(code, "needs `from`", &help);
        }
        (Some(from), None, None) => {
            from.report_error(code, "needs a threshold", "add `pass_min` or `pass_max`");
        }
        (Some(from), None, Some(_)) => match (pass_min, pass_max) {
            (Some(min), Some(max)) if min.value > max.value => {
                let message = "`pass_min` is above `pass_max`, so nothing passes";
                mapping
                    .errors
                    .report_error(min.span, code, message, "swap them");
            }
            _ => {
                return Some(Derivation::From {
                    source: from.parse_name()?,
                    pass_min,
                    pass_max,
                });
            }
        },
    }
    None
}

fn parse_conjunction(entry: Entry<'_>) -> Option<Derivation> {
    let mut components = Vec::new();
    for item in entry.parse_list() {
        components.push(item.parse_name()?);
    }
    if components.is_empty() {
        entry.report_error(
            GateCode::InvalidMetric,
            "is empty",
            "list the verdicts that must be true",
        );
        return None;
    }
    components.sort_by(|a, b| a.value.cmp(&b.value));
    Some(Derivation::All(components))
}
