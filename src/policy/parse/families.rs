//! Parses `families`.

use std::collections::{HashMap, HashSet};

use super::entry::Entry;
use super::mapping::Mapping;
use super::rules::RuleList;
use crate::diagnostic::PolicyCode;
use crate::policy::key::PolicyKey;
use crate::policy::keyword::CORRECTIONS;
use crate::policy::model::Family;
use crate::policy::schema;
use crate::text::quote_name;

pub(super) fn parse_families(entry: Entry<'_>, rule_list: &RuleList) -> Vec<Family> {
    let mut families = Vec::new();
    let mut family_ids = HashSet::new();
    let mut family_by_rule = HashMap::new();
    for item in entry.parse_list() {
        let Some(mapping) = Mapping::from_entry(item, &schema::FAMILY) else {
            continue;
        };
        mapping.parse_keyword(PolicyKey::Correction, CORRECTIONS);
        let Some(id) = mapping.parse_value(PolicyKey::Id, Entry::parse_name) else {
            continue;
        };
        let quoted_id = quote_name(&id.value);
        if !family_ids.insert(id.value.clone()) {
            let message = format!("the id {quoted_id} is already used");
            entry.errors.report_error(
                id.span,
                PolicyCode::RepeatedId,
                &message,
                "give each family its own id",
            );
        }
        let mut rules = Vec::new();
        for member in mapping
            .get_entry(PolicyKey::Rules)
            .map_or_default(Entry::parse_list)
        {
            let Some(rule_id) = rule_list.parse_reference(member) else {
                continue;
            };
            if let Some(other_family) = family_by_rule.insert(rule_id.clone(), quoted_id.clone()) {
                let message = format!(
                    "{} is already in the family {other_family}",
                    quote_name(&rule_id)
                );
                let help = "list each rule once, in one family";
                entry
                    .errors
                    .report_error(member.span, PolicyCode::RepeatedId, &message, help);
            } else {
                rules.push(rule_id);
            }
        }
        families.push(Family {
            id: id.value,
            rules,
        });
    }
    families
}
