//! The table of the cases that the rules list, with one row for each case and system.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use crate::decision::CaseName;
use crate::explain::CaseNamer;
use crate::render::view::{CaseListKind, iter_case_lists};
use crate::report::{CaseDetails, RuleReport};

/// The entries of all lists together. A browser is slow to open a page with more.
const MAX_ENTRIES: usize = 10_000;

#[derive(Serialize)]
pub(super) struct CaseTable<'a> {
    rows: Vec<CaseRow<'a>>,
    /// The values of the outcome filter.
    outcomes: BTreeSet<&'static str>,
    has_groups: bool,
    truncated_lists: Vec<TruncatedList>,
}

#[derive(Serialize)]
struct CaseRow<'a> {
    id: &'a str,
    location: Option<&'a str>,
    description: Option<&'a str>,
    groups: BTreeSet<&'a str>,
    /// The outcomes that the filter matches.
    outcomes: BTreeSet<&'static str>,
    /// `outcomes`, without the failure that a regression implies.
    labels: BTreeSet<&'static str>,
    has_regressed: bool,
    rule_indexes: BTreeSet<usize>,
    details: Option<&'a CaseDetails>,
}

#[derive(Serialize)]
struct TruncatedList {
    rule_index: usize,
    outcome: &'static str,
    shown_count: usize,
    total: u64,
}

impl<'a> CaseRow<'a> {
    fn new(case: &'a CaseName, details: Option<&'a CaseDetails>) -> Self {
        let tags = details
            .iter()
            .flat_map(|details| details.tags.values().flatten());
        let groups = tags.chain(&case.group).map(String::as_str).collect();
        Self {
            id: &case.id,
            location: case.location.as_deref(),
            description: details.and_then(|details| details.description.as_deref()),
            groups,
            outcomes: BTreeSet::new(),
            labels: BTreeSet::new(),
            has_regressed: false,
            rule_indexes: BTreeSet::new(),
            details: details.filter(|details| details.has_text()),
        }
    }
}

pub(super) fn build_case_table<'a>(
    rules: &[&'a RuleReport],
    details: &'a [CaseDetails],
) -> CaseTable<'a> {
    let list_count: usize = rules.iter().map(|rule| iter_case_lists(rule).count()).sum();
    let max_cases = (MAX_ENTRIES / list_count.max(1)).max(1);
    let namer = CaseNamer::new(details);
    let mut rows = IndexMap::new();
    let mut outcomes = BTreeSet::new();
    let mut truncated_lists = Vec::new();
    for (rule_index, rule) in rules.iter().enumerate() {
        for (kind, list) in iter_case_lists(rule) {
            let outcome = kind.get_label(rule.requirement.unit);
            let shown_count = list.cases.len().min(max_cases);
            for case in &list.cases[..shown_count] {
                let system = rule.system.as_deref();
                let key = (rule.suite, system, &case.id);
                let row = rows.entry(key).or_insert_with(|| {
                    CaseRow::new(case, namer.find_details(rule.suite, system, &case.id))
                });
                row.has_regressed |= kind == CaseListKind::Regressed;
                row.outcomes.insert(outcome);
                if kind != CaseListKind::Failing || !row.has_regressed {
                    row.labels.insert(outcome);
                }
                row.rule_indexes.insert(rule_index);
            }
            outcomes.insert(outcome);
            if (shown_count as u64) < list.total {
                truncated_lists.push(TruncatedList {
                    rule_index,
                    outcome,
                    shown_count,
                    total: list.total,
                });
            }
        }
    }
    CaseTable {
        has_groups: rows.values().any(|row| !row.groups.is_empty()),
        rows: rows.into_values().collect(),
        outcomes,
        truncated_lists,
    }
}
