//! The rubrics that a judge applied to each attempt on one metric.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::system_data::SystemData;
use crate::digest::compute_stable_digest;
use crate::policy::Derivation;

/// The rubric digests of one metric. It is empty if the export has no rubrics.
#[derive(Default)]
pub(crate) struct RubricIndex {
    by_attempt: HashMap<u32, u64>,
    /// Usually one digest for each case.
    by_case: HashMap<u32, BTreeSet<u64>>,
    all_digests: HashSet<u64>,
}

/// The run's own metrics that `name` is derived from, or `name` itself if it is one of them.
pub(crate) fn collect_source_metrics(data: &SystemData<'_>, name: &str) -> BTreeSet<String> {
    let names = &data.metrics.names;
    let mut visited = BTreeSet::new();
    let mut pending = vec![name.to_owned()];
    while let Some(name) = pending.pop() {
        if names.is_derived(&name)
            && !visited.contains(&name)
            && let Some(derivation) = &data.policy.metrics[&name].value.derivation
        {
            let needs_verdict = matches!(derivation, Derivation::All(_));
            for source in derivation.get_sources() {
                pending.extend(names.find_metric(&source.value, needs_verdict));
            }
        }
        visited.insert(name);
    }
    visited.retain(|name| !names.is_derived(name));
    visited
}

impl RubricIndex {
    pub(crate) fn new(data: &SystemData<'_>, metric_name: &str) -> Self {
        let system = data.view.system;
        let mut index = Self::default();
        for source in collect_source_metrics(data, metric_name) {
            let Some(column) = system.metrics.get(&source) else {
                continue;
            };
            for (&attempt, &digest) in &column.rubric_digests {
                index
                    .by_attempt
                    .entry(attempt)
                    .and_modify(|combined| {
                        *combined =
                            compute_stable_digest([combined.to_string(), digest.to_string()])
                    })
                    .or_insert(digest);
            }
        }
        for (&attempt, &digest) in &index.by_attempt {
            index
                .by_case
                .entry(system.get_case(attempt as usize))
                .or_default()
                .insert(digest);
            index.all_digests.insert(digest);
        }
        index
    }

    pub(crate) fn get_attempt_digest(&self, attempt: usize) -> Option<u64> {
        self.by_attempt.get(&(attempt as u32)).copied()
    }

    pub(crate) fn get_case_digest(&self, case: u32) -> Option<u64> {
        self.by_case.get(&case)?.first().copied()
    }

    /// Whether `case` has the rubric `digest`. If its rubric is unknown, whether any case does.
    pub(crate) fn is_in_use(&self, case: Option<u32>, digest: u64) -> bool {
        match case.and_then(|case| self.by_case.get(&case)) {
            Some(digests) => digests.contains(&digest),
            None => self.all_digests.is_empty() || self.all_digests.contains(&digest),
        }
    }

    /// Whether both indexes have rubrics, and have none in common.
    pub(crate) fn is_disjoint_from(&self, other: &Self) -> bool {
        !self.all_digests.is_empty()
            && !other.all_digests.is_empty()
            && self.all_digests.is_disjoint(&other.all_digests)
    }

    /// Each case that has a rubric.
    pub(crate) fn iter_cases(&self) -> impl Iterator<Item = u32> {
        self.by_case.keys().copied()
    }
}
