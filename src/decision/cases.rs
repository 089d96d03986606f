//! Counts and lists of the cases behind a result.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::run::MissingReason;

/// The number of cases that a result rests on.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct CaseCounts {
    /// Cases, or pairs in a comparison, including the missing ones.
    pub cases: u64,
    /// Cases with at least one verdict or number.
    pub observed: u64,
    /// Cases with at least one attempt that has no value.
    pub missing: u64,
    /// The proportion of the evidence that is missing. A case's attempts divide its weight.
    pub missing_fraction: f64,
    /// The missing cases by reason.
    #[serde(rename = "gaps")]
    pub missing_by_reason: BTreeMap<MissingReason, u64>,
    /// The missing cases that lack a value only in the baseline.
    pub missing_in_baseline: u64,
    /// Baseline cases that the rule no longer reads in this run.
    pub removed: u64,
    /// Cases that have fewer attempts than in the baseline, and than other cases.
    pub shortened: u64,
    /// The number of clusters, where cases are clustered.
    pub clusters: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "Cases")]
pub struct CaseLists {
    pub failing: CaseList,
    /// Better in the baseline than in this run. Under `confirm`, only the confirmed regressions.
    pub regressed: CaseList,
    pub fixed: CaseList,
    pub missing: CaseList,
    pub removed: CaseList,
    /// Cases with both a true and a false verdict in this run.
    pub flaky: CaseList,
    /// Under `confirm`, possible regressions that need more attempts.
    pub unconfirmed: CaseList,
}

impl CaseLists {
    pub fn get_lists_mut(&mut self) -> [&mut CaseList; 7] {
        [
            &mut self.failing,
            &mut self.regressed,
            &mut self.fixed,
            &mut self.missing,
            &mut self.removed,
            &mut self.flaky,
            &mut self.unconfirmed,
        ]
    }
}

/// At most 500 of `total` cases: the worst first, then in the order of their ids.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct CaseList {
    pub total: u64,
    pub cases: Vec<CaseName>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CaseName {
    pub id: String,
    /// The position in its file of a case whose id is a digest.
    #[serde(rename = "place", skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The case's group in a `for_each` rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The case's index in the candidate's suite. `None` for a removed case.
    #[serde(skip)]
    pub candidate_index: Option<u32>,
    /// The case's index in the baseline's suite. `None` if it has no pair.
    #[serde(skip)]
    pub baseline_index: Option<u32>,
}
