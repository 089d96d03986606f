//! Decides whether the removal of cases since the baseline affects a result.

use crate::decision::Reason;
use crate::gate::data::slices::Slice;
use crate::gate::evaluate::evaluator::RuleEvaluator;
use crate::gate::evaluate::observations::RemovedCaseHandling;
use crate::gate::evaluate::test_result::TestResult;
use crate::policy::State;

/// The result on `slice` with its removed cases counted as missing, if an approval cannot change it.
pub(crate) enum RemovalEffect {
    /// Nothing was removed, or the slice passes even with the removed cases at their worst.
    Irrelevant(TestResult),
    Relevant(TestResult),
}

pub(crate) fn assess_removal(evaluator: &RuleEvaluator<'_, '_>, slice: &Slice) -> RemovalEffect {
    let test = evaluator.run_test(slice, RemovedCaseHandling::TreatAsMissing);
    if slice.count_losses() == 0 || test.is_decided_as(State::Pass) {
        RemovalEffect::Irrelevant(test)
    } else {
        RemovalEffect::Relevant(test)
    }
}

fn is_removed_group(evaluator: &RuleEvaluator<'_, '_>, slice: &Slice) -> bool {
    slice.cases.is_empty() && evaluator.bound_rule.rule.for_each.is_some()
}

/// The result on `slice` once its removals are approved. A group with no case left has none.
pub(crate) fn evaluate_approved_removal(
    evaluator: &RuleEvaluator<'_, '_>,
    slice: &Slice,
) -> Option<TestResult> {
    (!is_removed_group(evaluator, slice))
        .then(|| evaluator.run_test(slice, RemovedCaseHandling::Exclude))
}

/// The result on `slice` while its removals are not approved. `as_missing` counts them as missing.
pub(crate) fn evaluate_pending_removal(
    evaluator: &RuleEvaluator<'_, '_>,
    slice: &Slice,
    mut as_missing: TestResult,
) -> TestResult {
    if is_removed_group(evaluator, slice) {
        let mut test = TestResult::from_removed_cases(slice.removed_cases.len() as u64);
        test.result.case_lists = as_missing.result.case_lists;
        return test;
    }
    let mut excluded = evaluator.run_test(slice, RemovedCaseHandling::Exclude);
    if excluded.is_decided_as(State::Fail) {
        // If Holm's correction withdraws this FAIL, the removed cases must still count against a PASS.
        if let (Some(p_values), Some(as_missing)) =
            (&mut excluded.drop_p_values, as_missing.drop_p_values)
        {
            p_values.worst_case = as_missing.worst_case;
        }
        return excluded;
    }
    // If `block_on` omits `INSUFFICIENT_EVIDENCE`, removing cases can change a blocking FAIL to a warning.
    let is_undecided_allowed = !evaluator
        .candidate
        .data
        .policy
        .is_blocking(State::InsufficientEvidence)
        && excluded.result.counts.observed > 0;
    if excluded.is_decided_as(State::Pass)
        || (is_undecided_allowed
            && evaluator
                .run_test(slice, RemovedCaseHandling::CarryForward)
                .is_decided_as(State::Fail))
    {
        as_missing.review_reason = Some(Reason::CasesRemoved);
        as_missing.unmet_preconditions = excluded.unmet_preconditions;
    }
    as_missing
}
