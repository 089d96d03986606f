//! The cases that a rule's `where` conditions select.

use std::collections::HashMap;

use super::case_set::CaseSet;
use super::metric::Metric;
use super::system_view::{SystemView, TagIndex};
use crate::policy::{Condition, Rule};
use crate::run::Tag;

/// The form in which `where` compares values: in lower case, without separators, and `1.0` as `1`.
fn normalize_tag_value(value: &str) -> String {
    let value = value.trim();
    if let Some((whole, fraction)) = value.split_once('.')
        && whole.parse::<i64>().is_ok()
        && fraction.bytes().all(|digit| digit == b'0')
    {
        return whole.to_owned();
    }
    let mut normalized = String::new();
    let mut follows_separator = false;
    for character in value.chars() {
        if character.is_whitespace() || matches!(character, '_' | '-') {
            follows_separator = true;
            continue;
        }
        // A separator in a number is significant: `1-10` is not `110`, and `-1` is not `1`.
        if follows_separator
            && character.is_ascii_digit()
            && !normalized.ends_with(char::is_alphabetic)
        {
            normalized.push('-');
        }
        follows_separator = false;
        normalized.extend(character.to_lowercase());
    }
    normalized
}

/// The normalized forms under which a tag's `value` matches: the whole, and each item of comma-separated text.
fn list_match_keys(value: &str) -> Vec<String> {
    let mut keys = vec![normalize_tag_value(value)];
    if value.contains([',', ';']) {
        keys.extend(value.split([',', ';']).map(normalize_tag_value));
    }
    keys
}

/// By normalized form, the indexes of the values of `tag` that match it. `index` must be that of `tag`.
fn index_match_keys<'i>(index: &'i TagIndex, tag: &Tag) -> &'i HashMap<String, Vec<u32>> {
    index.values_by_match_key.get_or_init(|| {
        let mut values_by_key: HashMap<String, Vec<u32>> = HashMap::new();
        for (value_index, value) in (0..).zip(tag.values.iter()) {
            for key in list_match_keys(value) {
                values_by_key.entry(key).or_default().push(value_index);
            }
        }
        values_by_key
    })
}

/// Whether a `where` condition on `tag_name` with `value` selects any case.
pub(crate) fn has_matching_case(view: &SystemView<'_>, tag_name: &str, value: &str) -> bool {
    view.find_tag(tag_name).is_some_and(|tag| {
        index_match_keys(&view.get_tag_index(tag_name, tag), tag)
            .contains_key(&normalize_tag_value(value))
    })
}

/// By the index of each value of `tag`, whether it meets `condition`.
fn match_values(view: &SystemView<'_>, tag: &Tag, condition: &Condition) -> Vec<bool> {
    let index = view.get_tag_index(&condition.tag.value, tag);
    let values_by_key = index_match_keys(&index, tag);
    let mut is_match = vec![false; tag.values.len()];
    for value in &condition.values {
        for &value_index in values_by_key
            .get(&normalize_tag_value(value))
            .into_iter()
            .flatten()
        {
            is_match[value_index as usize] = true;
        }
    }
    is_match
}

/// The cases that meet all of `conditions`.
pub(crate) fn select_cases<'c>(
    view: &SystemView<'_>,
    conditions: impl IntoIterator<Item = &'c Condition>,
) -> CaseSet {
    let mut selected = CaseSet::All(view.count_cases());
    for condition in conditions {
        let Some(tag) = view.find_tag(&condition.tag.value) else {
            return CaseSet::default();
        };
        let is_match = match_values(view, tag, condition);
        if let CaseSet::Listed(cases) = &mut selected {
            cases.retain(|&case| tag.get_values(case).any(|value| is_match[value as usize]));
            continue;
        }
        let mut cases = Vec::new();
        for (value_cases, is_match) in view
            .get_tag_index(&condition.tag.value, tag)
            .cases_by_value
            .iter()
            .zip(is_match)
        {
            if is_match {
                cases.extend(value_cases);
            }
        }
        cases.sort();
        cases.dedup();
        selected = CaseSet::Listed(cases);
    }
    selected
}

/// The cases that lack both a value of `metric` and a tag that `rule` slices by, in ascending order.
///
/// A case that crashed may have lost its tags too, so it could belong to any slice that its other tags allow.
pub(crate) fn list_unassigned_cases(
    view: &SystemView<'_>,
    metric: &Metric,
    rule: &Rule,
) -> Vec<u32> {
    let mut cases = Vec::new();
    for name in rule
        .filter
        .iter()
        .map(|condition| &condition.tag)
        .chain(&rule.for_each)
    {
        if let Some(tag) = view.find_tag(&name.value) {
            cases.extend(
                view.get_tag_index(&name.value, tag)
                    .untagged_cases
                    .iter()
                    .filter(|&&case| {
                        let aggregate = view.aggregate_case(metric, case);
                        aggregate.observed_count == 0 && aggregate.missing_count > 0
                    }),
            );
        }
    }
    cases.sort_unstable();
    cases.dedup();
    for condition in &rule.filter {
        if !cases.is_empty()
            && let Some(tag) = view.find_tag(&condition.tag.value)
        {
            let is_match = match_values(view, tag, condition);
            cases.retain(|&case| {
                tag.get_values(case).next().is_none()
                    || tag.get_values(case).any(|value| is_match[value as usize])
            });
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (first, second) in [
            ("Self Harm", "self_harm"),
            ("self-harm", "SelfHarm"),
            ("2.0", "2"),
            ("tier 1", "tier_1"),
        ] {
            assert_eq!(normalize_tag_value(first), normalize_tag_value(second));
        }
    }

    #[test]
    fn different_numbers_stay_different() {
        for (first, second) in [("-1", "1"), ("1-10", "110"), ("2.5", "25"), ("1.10", "1.1")] {
            assert_ne!(normalize_tag_value(first), normalize_tag_value(second));
        }
    }
}
