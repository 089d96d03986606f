//! The precedence between a slice's evidence and its pending reviews.

use crate::decision::Reason;
use crate::policy::State;

/// What is known about one slice when its state is resolved.
#[derive(Clone, Debug, Default)]
pub(crate) struct StateInputs {
    pub(crate) evidence_state: State,
    pub(crate) evidence_reasons: Vec<Reason>,
    pub(crate) unmet_preconditions: Vec<Reason>,
    /// A change since the baseline that is not approved.
    pub(crate) baseline_review: Option<Reason>,
    /// Whether the rule has `requires_manual_review` and no approval.
    pub(crate) needs_manual_review: bool,
    /// Whether an approval keeps an undecided state from blocking.
    pub(crate) is_excused: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct ResolvedState {
    pub(crate) state: State,
    pub(crate) reasons: Vec<Reason>,
    /// Whether the state blocks, if the rule's severity does.
    pub(crate) is_blocking: bool,
}

/// Which of the two applicable states a slice takes.
enum Source {
    Evidence,
    Review,
}

/// What competes with the evidence.
#[derive(Clone, Copy)]
enum Conflict {
    NoReview,
    /// A review is pending, and a precondition of the test is unmet.
    UnmetPrecondition,
    /// Removed cases await review. They count as missing, which is why the evidence is undecided.
    RemovedCases,
    /// Any other review is pending.
    OtherReview,
}

/// The precedence table. A state that only warns never hides one that blocks, unless only the
/// removed cases make the evidence block.
fn select_source(
    conflict: Conflict,
    is_evidence_blocking: bool,
    is_review_blocking: bool,
) -> Source {
    match (conflict, is_evidence_blocking, is_review_blocking) {
        (Conflict::NoReview, _, _) => Source::Evidence,
        (Conflict::UnmetPrecondition, false, true) => Source::Review,
        (Conflict::UnmetPrecondition, _, _) => Source::Evidence,
        (Conflict::RemovedCases, _, _) => Source::Review,
        (Conflict::OtherReview, true, false) => Source::Evidence,
        (Conflict::OtherReview, _, _) => Source::Review,
    }
}

/// Resolves one slice under a policy that blocks on the states `block_on`.
pub(crate) fn resolve_state(inputs: StateInputs, block_on: &[State]) -> ResolvedState {
    let is_withheld = !inputs.unmet_preconditions.is_empty();
    let lacks_results = inputs.unmet_preconditions.iter().any(|reason| {
        matches!(
            reason,
            Reason::NoObservations | Reason::MissingnessExceedsPolicy
        )
    });
    // A judge that is not validated, or too few rounds, must not turn a FAIL that blocks into a warning.
    let hides_failure = inputs.evidence_state == State::Fail
        && block_on.contains(&State::Fail)
        && inputs
            .unmet_preconditions
            .iter()
            .all(|&reason| reason.is_judge_reason() || reason == Reason::TooFewRounds);
    let (state, reasons) = if is_withheld {
        (State::InsufficientEvidence, inputs.unmet_preconditions)
    } else {
        (inputs.evidence_state, inputs.evidence_reasons)
    };
    let is_evidence_blocking =
        lacks_results || hides_failure || (block_on.contains(&state) && !inputs.is_excused);
    let is_review_blocking = block_on.contains(&State::ManualReview);

    let mut review_reasons = Vec::new();
    if inputs.needs_manual_review && state != State::Fail {
        review_reasons.push(Reason::PolicyRequiresReview);
    }
    review_reasons.extend(inputs.baseline_review);
    let conflict = if review_reasons.is_empty() {
        Conflict::NoReview
    } else if is_withheld {
        Conflict::UnmetPrecondition
    } else if inputs.baseline_review == Some(Reason::CasesRemoved) {
        Conflict::RemovedCases
    } else {
        Conflict::OtherReview
    };

    match select_source(conflict, is_evidence_blocking, is_review_blocking) {
        Source::Evidence => ResolvedState {
            state,
            reasons: [reasons, review_reasons].concat(),
            is_blocking: is_evidence_blocking,
        },
        Source::Review => {
            if is_withheld {
                review_reasons.extend(reasons);
            }
            ResolvedState {
                state: State::ManualReview,
                reasons: review_reasons,
                is_blocking: is_review_blocking,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use Reason::*;
    use State::*;

    use super::*;

    const ALL: &[State] = &[Fail, InsufficientEvidence, ManualReview];

    fn make_inputs(evidence_state: State, unmet_preconditions: &[Reason]) -> StateInputs {
        StateInputs {
            evidence_state,
            evidence_reasons: vec![IntervalOverlapsThreshold],
            unmet_preconditions: unmet_preconditions.to_vec(),
            ..StateInputs::default()
        }
    }

    #[track_caller]
    fn assert_resolves(
        inputs: &StateInputs,
        block_on: &[State],
        state: State,
        reasons: &[Reason],
        is_blocking: bool,
    ) {
        assert_eq!(
            resolve_state(inputs.clone(), block_on),
            ResolvedState {
                state,
                reasons: reasons.to_vec(),
                is_blocking
            }
        );
    }

    #[test]
    fn evidence_decides_without_a_review() {
        assert_resolves(
            &make_inputs(Fail, &[]),
            ALL,
            Fail,
            &[IntervalOverlapsThreshold],
            true,
        );
        assert_resolves(
            &make_inputs(InsufficientEvidence, &[]),
            &[Fail],
            InsufficientEvidence,
            &[IntervalOverlapsThreshold],
            false,
        );
    }

    #[test]
    fn unmet_precondition_withholds_a_pass() {
        assert_resolves(
            &make_inputs(Pass, &[InsufficientSupport]),
            ALL,
            InsufficientEvidence,
            &[InsufficientSupport],
            true,
        );
    }

    #[test]
    fn missing_results_block_under_any_block_on() {
        for reason in [NoObservations, MissingnessExceedsPolicy] {
            assert_resolves(
                &make_inputs(Pass, &[reason]),
                &[],
                InsufficientEvidence,
                &[reason],
                true,
            );
        }
    }

    #[test]
    fn unvalidated_judge_does_not_hide_a_blocking_fail() {
        assert_resolves(
            &make_inputs(Fail, &[EvaluatorNotValidated]),
            &[Fail],
            InsufficientEvidence,
            &[EvaluatorNotValidated],
            true,
        );
        assert_resolves(
            &make_inputs(Pass, &[EvaluatorNotValidated]),
            &[Fail],
            InsufficientEvidence,
            &[EvaluatorNotValidated],
            false,
        );
        assert_resolves(
            &make_inputs(Fail, &[InsufficientSupport]),
            &[Fail],
            InsufficientEvidence,
            &[InsufficientSupport],
            false,
        );
    }

    #[test]
    fn excused_baseline_only_warns() {
        let inputs = StateInputs {
            is_excused: true,
            ..make_inputs(InsufficientEvidence, &[BaselineMissing])
        };
        assert_resolves(
            &inputs,
            ALL,
            InsufficientEvidence,
            &[BaselineMissing],
            false,
        );
    }

    #[test]
    fn manual_review_yields_to_a_fail_and_to_the_only_blocking_state() {
        let [passed, undecided, failed] =
            [Pass, InsufficientEvidence, Fail].map(|state| StateInputs {
                needs_manual_review: true,
                ..make_inputs(state, &[])
            });
        assert_resolves(&passed, ALL, ManualReview, &[PolicyRequiresReview], true);
        assert_resolves(&undecided, ALL, ManualReview, &[PolicyRequiresReview], true);
        assert_resolves(
            &undecided,
            &[InsufficientEvidence],
            InsufficientEvidence,
            &[IntervalOverlapsThreshold, PolicyRequiresReview],
            true,
        );
        assert_resolves(&failed, ALL, Fail, &[IntervalOverlapsThreshold], true);
    }

    #[test]
    fn removed_cases_replace_the_evidence() {
        let inputs = StateInputs {
            baseline_review: Some(CasesRemoved),
            ..make_inputs(InsufficientEvidence, &[])
        };
        assert_resolves(&inputs, ALL, ManualReview, &[CasesRemoved], true);
        assert_resolves(
            &inputs,
            &[InsufficientEvidence],
            ManualReview,
            &[CasesRemoved],
            false,
        );
    }

    #[test]
    fn changed_measurement_that_only_warns_does_not_hide_blocking_evidence() {
        let inputs = StateInputs {
            baseline_review: Some(MeasurementChanged),
            ..make_inputs(Fail, &[])
        };
        assert_resolves(&inputs, ALL, ManualReview, &[MeasurementChanged], true);
        assert_resolves(
            &inputs,
            &[Fail],
            Fail,
            &[IntervalOverlapsThreshold, MeasurementChanged],
            true,
        );
    }

    #[test]
    fn unmet_precondition_yields_to_a_review_only_if_that_alone_blocks() {
        let inputs = StateInputs {
            baseline_review: Some(CasesRemoved),
            ..make_inputs(Pass, &[EvaluatorNotValidated])
        };
        assert_resolves(
            &inputs,
            ALL,
            InsufficientEvidence,
            &[EvaluatorNotValidated, CasesRemoved],
            true,
        );
        assert_resolves(
            &inputs,
            &[ManualReview],
            ManualReview,
            &[CasesRemoved, EvaluatorNotValidated],
            true,
        );
        assert_resolves(
            &inputs,
            &[Fail],
            InsufficientEvidence,
            &[EvaluatorNotValidated, CasesRemoved],
            false,
        );
    }
}
