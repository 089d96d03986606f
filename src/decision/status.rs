//! The overall result of a decision.

use schemars::JsonSchema;
use serde::Serialize;

use crate::policy::State;

/// What to do with the release, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Action {
    Allow,
    Warn,
    #[default]
    Block,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "ALLOW",
            Self::Warn => "WARN",
            Self::Block => "BLOCK",
        }
    }
}

/// The process's exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Allowed = 0,
    Failed = 1,
    BadInput = 2,
    InsufficientEvidence = 3,
    ManualReview = 4,
    /// The run is partial, or the gate crashed.
    Incomplete = 5,
    ApprovalPending = 6,
}

impl ExitStatus {
    /// The code for a rule that blocks in `state`.
    pub fn from_state(state: State) -> Self {
        match state {
            State::Pass => Self::Allowed,
            State::InsufficientEvidence => Self::InsufficientEvidence,
            State::ManualReview => Self::ManualReview,
            State::Fail => Self::Failed,
        }
    }
}

/// Why the gate as a whole blocks or warns, apart from its rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateReason {
    PartialRun,
    PolicyRelaxed,
    /// A baseline was asked for and could not be had, so removed cases cannot be ruled out.
    BaselineMissing,
    ApprovalRequired,
    /// A file under `protected_paths`, or the gate's workflow, changed.
    ProtectedPathsChanged,
    /// The evaluation was run again after its results had been blocked on their evidence.
    ResultsRedrawn,
}
