//! Parses `rules`.

use indexmap::IndexMap;

use super::check::parse_check;
use super::entry::{Entry, ProportionRange};
use super::mapping::Mapping;
use crate::diagnostic::PolicyCode;
use crate::policy::key::PolicyKey;
use crate::policy::keyword::{DIRECTIONS, INFERENCES, SCOPES, SEVERITIES};
use crate::policy::rule::{Check, Condition, Counted, Rule, Severity};
use crate::policy::schema;
use crate::policy::yaml::YamlValue;
use crate::text::{quote_name, suggest_name};

/// With more rules, an unknown id gets no spelling suggestion, because the search is too slow.
const MAX_SUGGESTION_CANDIDATES: usize = 200;

#[derive(Default)]
pub(super) struct RuleList {
    pub(super) valid_rules: Vec<Rule>,
    /// Every rule that has an id, including invalid rules.
    declarations: IndexMap<String, RuleDeclaration>,
}

struct RuleDeclaration {
    line: u64,
    /// `None` if the rule is invalid.
    check: Option<Check>,
}

impl RuleList {
    /// Parses a reference to a rule, and reports an id that no rule has.
    pub(super) fn parse_reference(&self, entry: Entry<'_>) -> Option<String> {
        let id = entry.parse_name()?.value;
        if self.declarations.contains_key(&id) {
            return Some(id);
        }
        let help =
            if self.declarations.len() <= MAX_SUGGESTION_CANDIDATES && !entry.errors.is_full() {
                suggest_name(
                    &id,
                    self.declarations.keys().map(String::as_str),
                    "the rules are",
                )
            } else {
                "give the `id` of a rule in `rules`".to_owned()
            };
        let message = format!("there is no rule {}", quote_name(&id));
        entry
            .errors
            .report_error(entry.span, PolicyCode::UnknownRule, &message, &help);
        None
    }

    /// The check of the rule `id`, if that rule is valid.
    pub(super) fn get_check(&self, id: &str) -> Option<Check> {
        self.declarations.get(id)?.check
    }
}

pub(super) fn report_no_rules(entry: Entry<'_>, predicate: &str) {
    let help = "add a rule, such as `rules: [{id: safe-enough, metric: unsafe, max: 2%}]`, or run \
                `oloproof init`";
    entry.report_error(PolicyCode::NoRules, predicate, help);
}

pub(super) fn parse_rules(entry: Entry<'_>) -> RuleList {
    let mut list = RuleList::default();
    match &entry.node.value {
        YamlValue::List(items) if !items.is_empty() => {
            for item in entry.parse_list() {
                add_rule(item, &mut list);
            }
        }
        YamlValue::List(_) | YamlValue::Null => {
            report_no_rules(entry, "is empty, so the gate would check nothing");
        }
        YamlValue::Scalar(_) | YamlValue::Mapping(_) => {
            entry.report_error(
                PolicyCode::WrongType,
                "must be a list",
                "start each rule with `- `",
            );
        }
    }
    list
}

fn add_rule(item: Entry<'_>, list: &mut RuleList) {
    let error_count = item.errors.count_errors();
    let Some(mapping) = Mapping::from_entry(item, &schema::RULE) else {
        return;
    };
    let id = mapping.parse_value(PolicyKey::Id, Entry::parse_name);
    let rule = parse_rule(id.as_ref().map_or("", |id| &id.value), mapping);
    let Some(id) = id else {
        return;
    };
    if let Some(first) = list.declarations.get(&id.value) {
        let message = format!(
            "the id {} is already used on line {}",
            quote_name(&id.value),
            first.line
        );
        item.errors.report_error(
            id.span,
            PolicyCode::RepeatedId,
            &message,
            "give each rule its own id",
        );
        return;
    }
    let mut declaration = RuleDeclaration {
        line: id.span.line,
        check: None,
    };
    if let Some(rule) = rule
        && item.errors.count_errors() == error_count
    {
        declaration.check = Some(rule.check);
        list.valid_rules.push(rule);
    }
    list.declarations.insert(id.value, declaration);
}

/// Parses every key before it returns `None`, so that all errors are reported.
fn parse_rule(id: &str, mapping: Mapping<'_>) -> Option<Rule> {
    mapping.parse_keyword(PolicyKey::Scope, SCOPES);
    let metric = mapping.parse_value(PolicyKey::Metric, Entry::parse_name);
    let check = parse_check(&mapping);
    if let Some(check) = check {
        validate_check_options(&mapping, check);
    }
    Some(Rule {
        id: id.to_owned(),
        description: mapping.parse_value(PolicyKey::Description, Entry::parse_free_text),
        severity: mapping
            .parse_keyword(PolicyKey::Severity, SEVERITIES)
            .unwrap_or(Severity::Block),
        filter: mapping
            .get_entry(PolicyKey::Where)
            .map_or_default(parse_conditions),
        for_each: mapping.parse_value(PolicyKey::ForEach, Entry::parse_name),
        direction: mapping.parse_keyword(PolicyKey::Direction, DIRECTIONS),
        max_missing_fraction: mapping.parse_value(PolicyKey::MaxMissingFraction, |entry| {
            entry.parse_proportion(ProportionRange::Closed)
        }),
        min_support: mapping.parse_value(PolicyKey::MinSupport, Entry::parse_count),
        requires_manual_review: mapping.parse_flag(PolicyKey::RequiresManualReview),
        inference: mapping.parse_keyword(PolicyKey::Inference, INFERENCES),
        confirms_regressions: mapping.parse_flag(PolicyKey::Confirm),
        spans: mapping.spans,
        metric: metric?,
        check: check?,
    })
}

/// Reports the keys that would have no effect on `check`.
fn validate_check_options(mapping: &Mapping<'_>, check: Check) {
    if let Some(entry) = mapping.get_entry(PolicyKey::Confirm)
        && !matches!(
            check,
            Check::Count {
                counted: Counted::Regressions,
                ..
            }
        )
    {
        let help = "remove it, or use it in a rule with `max_regressions`";
        entry.report_error(
            PolicyCode::ConflictingKeys,
            "applies only to `max_regressions`",
            help,
        );
    }
    if let Some(entry) = mapping.get_entry(PolicyKey::Inference)
        && !check.has_interval()
    {
        let help =
            "remove it: counts, totals and `no_significant_drop` describe only the suite's cases";
        entry.report_error(
            PolicyCode::ConflictingKeys,
            "applies only to an interval rule",
            help,
        );
    }
}

fn parse_conditions(entry: Entry<'_>) -> Vec<Condition> {
    let mut conditions = Vec::new();
    for condition in entry.parse_entries().unwrap_or_default() {
        let names = condition
            .parse_list()
            .into_iter()
            .filter_map(Entry::parse_name);
        let mut values: Vec<String> = names.map(|name| name.value.to_lowercase()).collect();
        values.sort();
        values.dedup();
        conditions.push(Condition {
            tag: condition.attach_span(condition.key.to_owned()),
            values,
        });
    }
    conditions.sort_by(|a, b| a.tag.value.cmp(&b.tag.value));
    conditions
}
