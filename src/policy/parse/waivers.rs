//! Parses `waivers`. The gate checks `expires` against the date of the decision.

use super::entry::Entry;
use super::mapping::Mapping;
use super::rules::RuleList;
use crate::diagnostic::PolicyCode;
use crate::policy::key::PolicyKey;
use crate::policy::model::Waiver;
use crate::policy::rule::Check;
use crate::policy::schema;
use crate::policy::yaml::YamlValue;
use crate::text::quote_name;

pub(super) fn parse_waivers(entry: Entry<'_>, rule_list: &RuleList) -> Vec<Waiver> {
    match entry.node.value {
        // Deleting the last item of a block list leaves a null.
        YamlValue::Null => Vec::new(),
        YamlValue::List(_) => {
            let items = entry.parse_list().into_iter();
            items
                .filter_map(|item| parse_waiver(item, rule_list))
                .collect()
        }
        YamlValue::Scalar(_) | YamlValue::Mapping(_) => {
            entry.report_error(
                PolicyCode::WrongType,
                "must be a list",
                "start each waiver with `- `",
            );
            Vec::new()
        }
    }
}

fn parse_waiver(item: Entry<'_>, rule_list: &RuleList) -> Option<Waiver> {
    let error_count = item.errors.count_errors();
    let mapping = Mapping::from_entry(item, &schema::WAIVER)?;
    let rule = mapping.parse_value(PolicyKey::Rule, |entry| rule_list.parse_reference(entry));
    let case = mapping.parse_value(PolicyKey::Case, |entry| {
        entry.parse_literal("a case id", "refund-017")
    });
    let reason = mapping.parse_value(PolicyKey::Reason, Entry::parse_free_text);
    let expires = mapping.parse_value(PolicyKey::Expires, |entry| {
        entry.parse_scalar("a date in the format YYYY-MM-DD", "2027-02-01", |text| {
            text.parse().ok()
        })
    });
    let rule = rule?;
    if let Some(entry) = mapping.get_entry(PolicyKey::Case)
        && let Some(check) = rule_list.get_check(&rule)
        && !matches!(check, Check::Count { .. })
    {
        entry.report_error(
            PolicyCode::ConflictingKeys,
            &format!("applies only to a count rule, and {} is not one", quote_name(&rule)),
            "remove `case` to waive the whole rule; removing a chosen case would bias its statistic",
        );
    }
    // Without this check, an invalid `case` would waive the whole rule.
    if item.errors.count_errors() > error_count {
        return None;
    }
    Some(Waiver {
        rule,
        case,
        reason: reason?,
        expires: expires?,
        spans: mapping.spans,
    })
}
