//! Parses a policy, and reports every error that does not depend on a run.

mod check;
mod entry;
mod errors;
mod evaluation;
mod families;
mod mapping;
mod metrics;
mod rules;
mod settings;
mod waivers;

use self::entry::Entry;
use self::errors::ErrorCollector;
use self::mapping::Mapping;
use super::document::Document;
use super::key::PolicyKey;
use super::model::Policy;
use super::{paste_errors, schema, yaml};
use crate::diagnostic::Diagnostic;

pub const MAX_POLICY_BYTES: u64 = 1 << 20;

/// Returns the policy and its errors, sorted by location.
///
/// If there are errors, the policy contains only the valid parts. It can be validated against a run
/// to find further errors, and must not be used for a decision.
pub fn parse_policy(path: &str, text: &str) -> (Policy, Vec<Diagnostic>) {
    let document = Document::new(path, text);
    let mut policy = Policy {
        document: document.clone(),
        ..Policy::default()
    };
    if let Some(error) = paste_errors::find_non_ascii_indent(&document) {
        return (policy, vec![error]);
    }
    let root = match yaml::parse_yaml(&document) {
        Ok(root) => root,
        Err(error) => {
            return (
                policy,
                vec![paste_errors::find_paste_error(&document).unwrap_or(error)],
            );
        }
    };
    let collector = ErrorCollector::new(&document);
    parse_root(Entry::from_root(&root, &collector), &mut policy);
    let mut errors = collector.into_errors();
    if !errors.is_empty() {
        errors.extend(paste_errors::find_paste_error(&document));
    }
    errors.sort();
    (policy, errors)
}

fn parse_root(root: Entry<'_>, policy: &mut Policy) {
    if root.is_null() {
        rules::report_no_rules(root, "is empty");
        return;
    }
    let Some(mapping) = Mapping::from_entry(root, &schema::POLICY) else {
        return;
    };
    settings::parse_settings(&mapping, policy);
    policy.evaluation = mapping.parse_value(PolicyKey::Evaluation, evaluation::parse_evaluation);
    policy.metrics = mapping
        .get_entry(PolicyKey::Metrics)
        .map_or_default(metrics::parse_metrics);
    let rule_list = mapping
        .get_entry(PolicyKey::Rules)
        .map_or_default(rules::parse_rules);
    if let Some(entry) = mapping.get_entry(PolicyKey::Families) {
        policy.families = families::parse_families(entry, &rule_list);
    }
    if let Some(entry) = mapping.get_entry(PolicyKey::Waivers) {
        policy.waivers = waivers::parse_waivers(entry, &rule_list);
    }
    policy.rules = rule_list.valid_rules;
    policy.ignored_keys = mapping.ignored_keys;
    policy.spans = mapping.spans;
}
