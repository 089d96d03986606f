//! Reason codes.

use schemars::JsonSchema;
use serde::Serialize;

/// Why a rule is in its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    UpperBoundMeetsMaximum,
    LowerBoundAboveMaximum,
    LowerBoundMeetsMinimum,
    UpperBoundBelowMinimum,
    IntervalOverlapsThreshold,
    IntervalUnbounded,
    ObservedFailuresWithinLimit,
    ObservedFailuresExceedLimit,
    TotalWithinLimit,
    TotalExceedsLimit,
    MissingCouldChangeOutcome,
    DifferenceAboveZero,
    DifferenceBelowZero,
    IntervalOverlapsZero,
    LowerBoundAboveMargin,
    UpperBoundBelowMargin,
    IntervalOverlapsMargin,
    IntervalWithinMargins,
    IntervalOutsideMargins,
    IntervalOverlapsMargins,
    HolmWithheldFail,
    NoObservations,
    MissingnessExceedsPolicy,
    InsufficientSupport,
    BaselineMissing,
    EvaluatorNotValidated,
    EvaluatorBelowPolicyBar,
    EvaluatorRecalibrationRequired,
    PolicyRequiresReview,
    CasesRemoved,
    MeasurementChanged,
    NoSignificantDrop,
    SignificantDrop,
    TooFewRounds,
    RegressionsUnconfirmed,
    TooFewBaselineAttempts,
    FewCasesPair,
}

impl Reason {
    pub fn is_judge_reason(self) -> bool {
        matches!(
            self,
            Self::EvaluatorNotValidated
                | Self::EvaluatorBelowPolicyBar
                | Self::EvaluatorRecalibrationRequired
        )
    }
}
