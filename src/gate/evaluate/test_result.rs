//! The result of one rule's test on one slice, before reviews and the policy's lists apply.

use super::estimand::Hypothesis;
use crate::decision::{Reason, SliceResult};
use crate::policy::State;

#[derive(Default)]
pub(crate) struct TestResult {
    /// Complete except for `state` and `reasons`.
    pub(crate) result: SliceResult,
    /// The reasons for `result.evidence_state`.
    pub(crate) evidence_reasons: Vec<Reason>,
    /// The reasons why the numbers must not decide.
    pub(crate) unmet_preconditions: Vec<Reason>,
    pub(crate) failure_evidence: Option<FailureEvidence>,
    pub(crate) drop_p_values: Option<DropPValues>,
    /// Under `confirm`, each possible regression with the number of further failures that confirms it.
    pub(crate) unconfirmed_cases: Vec<(u32, u32)>,
    /// The number of rounds at the next analysis, if one is scheduled.
    pub(crate) next_round_count: Option<u32>,
    /// A change since the baseline that needs approval.
    pub(crate) review_reason: Option<Reason>,
    /// Whether an approval keeps an undecided state from blocking.
    pub(crate) is_excused: bool,
}

/// What the FAIL of an interval rests on, for Holm's correction.
pub(crate) struct FailureEvidence {
    pub(crate) hypothesis: Hypothesis,
    pub(crate) alpha_fraction: f64,
    pub(crate) group_count: Option<u32>,
}

/// The p-values of a drop test, divided by the fraction of alpha that its analysis spends.
#[derive(Clone, Copy)]
pub(crate) struct DropPValues {
    pub(crate) observed: f64,
    /// With the candidate's missing verdicts counted as failures.
    pub(crate) worst_case: f64,
}

impl TestResult {
    pub(crate) fn from_unmet_precondition(reason: Reason) -> Self {
        Self {
            unmet_preconditions: vec![reason],
            ..Self::default()
        }
    }

    /// The result for `case_count` baseline cases of which the candidate has none.
    pub(crate) fn from_removed_cases(case_count: u64) -> Self {
        let mut test = Self {
            review_reason: Some(Reason::CasesRemoved),
            ..Self::default()
        };
        test.result.counts.removed = case_count;
        test
    }

    pub(crate) fn is_decided_as(&self, state: State) -> bool {
        self.unmet_preconditions.is_empty() && self.result.evidence_state == state
    }

    pub(crate) fn set_evidence(&mut self, state: State, reason: Reason) {
        self.result.evidence_state = state;
        self.evidence_reasons = vec![reason];
    }
}
