//! Counts the regressions that repeated failures confirm (`confirm: true`).

use std::collections::HashMap;

use super::case_lists::TopKCases;
use super::count_test::decide_count;
use super::observations::{CaseRef, Observations};
use super::test_result::TestResult;
use crate::decision::Reason;
use crate::gate::data::retries::RetryValues;
use crate::policy::State;
use crate::stats::compute_confirmation_attempts;

pub(crate) struct ConfirmationTest<'t> {
    pub(crate) bad_verdict: bool,
    pub(crate) max_count: f64,
    /// The number of cases in all slices of the rule. The bound on false confirmations holds over all of them.
    pub(crate) case_count: u64,
    pub(crate) alpha: f64,
    pub(crate) retry_values: &'t RetryValues,
}

impl ConfirmationTest<'_> {
    /// A case that passed every baseline attempt is a regression once it has failed enough attempts
    /// with no pass. One pass clears it, and until either happens it is missing.
    pub(crate) fn count_regressions(&self, observations: &Observations<'_>, test: &mut TestResult) {
        let suite = observations.data.view.suite;
        let (mut confirmed, mut unconfirmed) = (TopKCases::new(suite), TopKCases::new(suite));
        let (mut confirmed_count, mut possible_count) = (0, 0);
        let mut required_by_baseline_count = HashMap::new();
        let mut lacks_baseline_attempts = false;
        observations.for_each_case(|observation| {
            let (mut candidate, baseline) = (
                observation.candidate,
                observation.baseline.unwrap_or_default(),
            );
            if let CaseRef::Candidate(case) = observation.case {
                for retry in self.retry_values.get(&case).into_iter().flatten() {
                    candidate.add_value(retry.value);
                }
            }
            if baseline.has_verdict(self.bad_verdict) || candidate.has_verdict(!self.bad_verdict) {
                return;
            }
            possible_count += observation.case_count;
            let CaseRef::Candidate(case) = observation.case else {
                return;
            };
            let required_count = *required_by_baseline_count
                .entry(baseline.observed_count)
                .or_insert_with(|| {
                    compute_confirmation_attempts(
                        self.case_count,
                        baseline.observed_count,
                        self.alpha,
                    )
                });
            match required_count {
                Some(required_count) if candidate.observed_count >= required_count => {
                    confirmed_count += 1;
                    confirmed.add_case(case, 0.0);
                    return;
                }
                Some(required_count) => test
                    .unconfirmed_cases
                    .push((case, required_count - candidate.observed_count)),
                None => lacks_baseline_attempts = true,
            }
            // A case with no verdict yet is only missing.
            if candidate.observed_count > 0 {
                unconfirmed.add_case(case, 0.0);
            }
        });

        let baseline_round_count = observations
            .baseline
            .map_or(0, |baseline| baseline.data.view.round_count);
        test.result.confirmation_attempts =
            compute_confirmation_attempts(self.case_count, baseline_round_count, self.alpha);
        test.result.case_lists.regressed = confirmed.into_list(observations);
        test.result.case_lists.unconfirmed = unconfirmed.into_list(observations);
        decide_count(confirmed_count, possible_count, self.max_count, test);
        if test.result.evidence_state != State::InsufficientEvidence {
            return;
        }
        if test.unconfirmed_cases.is_empty() && lacks_baseline_attempts {
            test.unmet_preconditions
                .push(Reason::TooFewBaselineAttempts);
        } else if test.result.case_lists.unconfirmed.total > 0 {
            test.evidence_reasons = vec![Reason::RegressionsUnconfirmed];
        }
    }
}
