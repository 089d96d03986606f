//! Names cases and groups in sentences.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use crate::decision::{CaseList, CaseName};
use crate::report::CaseDetails;
use crate::run::Format;
use crate::text::{
    collapse_whitespace, format_integer, format_name_list, join_phrases, quote_name,
};

const MAX_FAILED_CHECKS: usize = 2;

pub fn format_group_name(name: Option<&str>) -> String {
    name.map_or("untagged".to_owned(), quote_name)
}

/// Names a case by its description and failed checks if the report has them, and otherwise by its id.
pub struct CaseNamer<'a> {
    details: HashMap<(Format, Option<&'a str>, &'a str), &'a CaseDetails>,
    /// The descriptions that cases with different ids share, and that so name none of them.
    ambiguous_descriptions: HashSet<&'a str>,
}

impl<'a> CaseNamer<'a> {
    pub fn new(details: &'a [CaseDetails]) -> Self {
        let mut ids_by_description = HashMap::default();
        let mut ambiguous_descriptions = HashSet::default();
        for case in details {
            if let Some(description) = case.description.as_deref()
                && *ids_by_description.entry(description).or_insert(&case.id) != &case.id
            {
                ambiguous_descriptions.insert(description);
            }
        }
        let details = details
            .iter()
            .map(|case| ((case.suite, case.system.as_deref(), case.id.as_str()), case))
            .collect();
        Self {
            details,
            ambiguous_descriptions,
        }
    }

    pub fn find_details(
        &self,
        suite: Format,
        system: Option<&'a str>,
        id: &'a str,
    ) -> Option<&'a CaseDetails> {
        self.details.get(&(suite, system, id)).copied()
    }

    /// Names the first `max_count` cases of `list`, and counts the others.
    pub fn format_names(
        &self,
        suite: Format,
        system: Option<&str>,
        list: &CaseList,
        max_count: usize,
    ) -> String {
        let mut names = Vec::new();
        for case in list.cases.iter().take(max_count) {
            let details = self.details.get(&(suite, system, &case.id)).copied();
            names.push(self.format_case_name(case, details));
        }
        let omitted_count = list.total.saturating_sub(names.len() as u64);
        if omitted_count > 0 {
            names.push(format!("{} more", format_integer(omitted_count)));
        }
        join_phrases(names)
    }

    fn format_case_name(&self, case: &CaseName, details: Option<&CaseDetails>) -> String {
        let Some(details) = details else {
            return quote_name(&case.id);
        };
        let mut name = match &details.description {
            Some(description) if !self.ambiguous_descriptions.contains(description.as_str()) => {
                quote_name(&collapse_whitespace(description))
            }
            _ => quote_name(&case.id),
        };
        let checks: IndexSet<&str> = details
            .candidate
            .iter()
            .flat_map(|attempt| &attempt.failed_checks)
            .map(|check| check.name.as_str())
            .collect();
        let mut remarks = Vec::new();
        if !checks.is_empty() {
            remarks.push(format!(
                "fails {}",
                format_name_list(checks, MAX_FAILED_CHECKS)
            ));
        }
        if details.flaky {
            remarks.push("flaky".to_owned());
        }
        if !remarks.is_empty() {
            name += &format!(" ({})", remarks.join("; "));
        }
        name
    }
}
