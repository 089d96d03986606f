//! Holm's correction.

use super::allowance::Widening;
use super::drop_test::set_drop_state;
use super::sample_size::{PendingTest, SampleBasis, estimate_sample_size};
use super::test_result::{FailureEvidence, TestResult};
use crate::decision::Reason;
use crate::policy::State;
use crate::stats::apply_holm_procedure;

/// Applies Holm's correction to one `family` of interval tests. A FAIL that is not significant
/// after correction becomes INSUFFICIENT_EVIDENCE.
pub(crate) fn correct_interval_tests(family: Vec<&mut TestResult>, alpha: f64) {
    let test_count = family.len();
    if test_count < 2 {
        return;
    }
    let (mut failures, mut p_values) = (Vec::new(), Vec::new());
    for test in family {
        if let Some(evidence) = test.failure_evidence.take() {
            p_values.push(
                evidence
                    .hypothesis
                    .sample
                    .compute_survival_probability(evidence.hypothesis.limit)
                    / evidence.alpha_fraction,
            );
            failures.push((test, evidence));
        }
    }
    let is_rejected = apply_holm_procedure(&p_values, test_count, alpha);
    let remaining_count = test_count
        - is_rejected
            .iter()
            .filter(|&&is_rejected| is_rejected)
            .count();
    for (
        (
            test,
            FailureEvidence {
                hypothesis,
                alpha_fraction,
                group_count,
            },
        ),
        is_rejected,
    ) in failures.into_iter().zip(is_rejected)
    {
        if !is_rejected {
            let pending = PendingTest::new(
                hypothesis,
                alpha * alpha_fraction / remaining_count as f64,
                Widening::default(),
            );
            test.result.needs = Some(estimate_sample_size(
                &[pending],
                State::Fail,
                SampleBasis {
                    counts: &test.result.counts,
                    group_count,
                },
            ));
            test.set_evidence(State::InsufficientEvidence, Reason::HolmWithheldFail);
        }
    }
}

/// Applies Holm's correction to the groups of one `no_significant_drop` rule.
pub(crate) fn correct_drop_tests(groups: Vec<&mut TestResult>, alpha: f64) {
    let (p_values, tests): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .filter_map(|test| Some((test.drop_p_values?, test)))
        .unzip();
    let [observed, worst_case] = [
        p_values
            .iter()
            .map(|p_values| p_values.observed)
            .collect::<Vec<_>>(),
        p_values
            .iter()
            .map(|p_values| p_values.worst_case)
            .collect(),
    ]
    .map(|p_values| apply_holm_procedure(&p_values, p_values.len(), alpha));
    for (index, test) in tests.into_iter().enumerate() {
        set_drop_state(test, observed[index], worst_case[index]);
    }
}
