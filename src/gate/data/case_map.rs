//! The pairing of two suites' cases.

use foldhash::HashMap;

use crate::run::Suite;

const UNPAIRED: u32 = u32::MAX;

pub(crate) struct CaseMap {
    baseline_by_candidate: Vec<u32>,
    candidate_by_baseline: Vec<u32>,
    /// The number of baseline cases that have no pair.
    pub(crate) removed_count: u64,
    /// The number of candidate cases that have no pair.
    pub(crate) added_count: u64,
    /// The number of cases that have the id of a baseline case and another input.
    pub(crate) changed_input_count: u64,
    /// The number of pairs whose ids differ.
    pub(crate) renamed_count: u64,
}

impl CaseMap {
    /// Pairs cases by id unless their inputs differ, and then the remaining ones by input.
    pub(crate) fn new(candidate: &Suite, baseline: &Suite) -> Self {
        let mut map = Self {
            baseline_by_candidate: vec![UNPAIRED; candidate.cases.len()],
            candidate_by_baseline: vec![UNPAIRED; baseline.cases.len()],
            removed_count: baseline.cases.len() as u64,
            added_count: candidate.cases.len() as u64,
            changed_input_count: 0,
            renamed_count: 0,
        };
        let mut changed_cases = Vec::new();
        for (case, baseline_case) in (0..).zip(baseline.cases.find_all(&candidate.cases)) {
            let Some(baseline_case) = baseline_case else {
                continue;
            };
            match (
                candidate.get_input_digest(case),
                baseline.get_input_digest(baseline_case),
            ) {
                (Some(digest), Some(baseline_digest)) if digest != baseline_digest => {
                    changed_cases.push(case)
                }
                _ => map.add_pair(case, baseline_case),
            }
        }
        if map.added_count > 0 && map.removed_count > 0 {
            let baseline_cases = index_unpaired_cases(baseline, &map.candidate_by_baseline);
            for (digest, case) in index_unpaired_cases(candidate, &map.baseline_by_candidate) {
                if let (Some(case), Some(&Some(baseline_case))) =
                    (case, baseline_cases.get(&digest))
                {
                    map.add_pair(case, baseline_case);
                    map.renamed_count += 1;
                }
            }
        }
        map.changed_input_count = changed_cases
            .into_iter()
            .filter(|&case| map.get_baseline_case(case).is_none())
            .count() as u64;
        map
    }

    fn add_pair(&mut self, case: u32, baseline_case: u32) {
        self.baseline_by_candidate[case as usize] = baseline_case;
        self.candidate_by_baseline[baseline_case as usize] = case;
        self.removed_count -= 1;
        self.added_count -= 1;
    }

    #[inline]
    pub(crate) fn get_baseline_case(&self, case: u32) -> Option<u32> {
        Some(self.baseline_by_candidate[case as usize]).filter(|&pair| pair != UNPAIRED)
    }

    #[inline]
    pub(crate) fn get_candidate_case(&self, baseline_case: u32) -> Option<u32> {
        Some(self.candidate_by_baseline[baseline_case as usize]).filter(|&pair| pair != UNPAIRED)
    }
}

/// By input digest, the unpaired case of `suite` that has it, or `None` if several have it.
fn index_unpaired_cases(suite: &Suite, pair_by_case: &[u32]) -> HashMap<u64, Option<u32>> {
    let mut cases = HashMap::default();
    for (case, &pair) in (0..).zip(pair_by_case) {
        if pair == UNPAIRED
            && let Some(digest) = suite.get_input_digest(case)
        {
            cases
                .entry(digest)
                .and_modify(|unique_case| *unique_case = None)
                .or_insert(Some(case));
        }
    }
    cases
}
