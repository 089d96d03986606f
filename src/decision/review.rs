//! Changes that need a reviewer's approval.

use jiff::civil::Date;

use super::status::Action;
use super::subject::Subject;
use crate::diagnostic::Diagnostic;
use crate::policy::State;
use crate::run::{Grader, Polarity};

/// One thing that an approval covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReviewItem {
    /// Baseline cases, or attempts at them, that `rule` no longer reads.
    RemovedCases {
        rule: String,
        case_count: u64,
    },
    /// A baseline system, or one of its metrics, that this run lacks.
    RemovedResults(Subject),
    MeasurementChange {
        metric: String,
    },
    /// A comparison in which under half of this run's cases have a pair.
    FewCasesPair {
        rule: String,
    },
    /// A rule with `requires_manual_review`.
    ManualReviewRule {
        rule: String,
    },
    /// A baseline that is unavailable, or has too few attempts to confirm a regression.
    MissingBaseline,
    PolicyChanges,
    /// The policy has `require_approval`.
    Release,
    /// Changed files under `protected_paths`, or the gate's workflow.
    ProtectedPaths(Vec<String>),
    /// New results for a commit or tree that was already blocked on its evidence.
    RedrawnResults,
}

/// A difference between two runs in how one metric is measured.
#[derive(Clone, Debug, PartialEq)]
pub enum MeasurementChange {
    /// The values of the two runs cannot be compared.
    Incompatible(Incompatibility),
    /// The aggregate no longer includes these checks.
    ChecksRemoved(Vec<String>),
    /// These checks no longer apply to cases that failed them.
    ChecksRemovedFromFailingCases(Vec<String>),
    /// The tool's threshold moved on these checks.
    ThresholdsMoved(Vec<String>),
    /// The model grader's rubric differs on this many paired cases.
    RubricChanged {
        case_count: u64,
    },
    /// A model graded the metric, and now code is said to.
    JudgeReplacedByCode,
    /// The judge, or its version, is no longer named.
    JudgeUnnamed,
    ClustersRemoved,
    /// The largest number of attempts at a case fell.
    FewerAttempts {
        baseline: u32,
        candidate: u32,
    },
}

/// Why two runs' metrics of one name measure different things.
#[derive(Clone, Debug, PartialEq)]
pub enum Incompatibility {
    Grader {
        baseline: Grader,
        candidate: Grader,
    },
    Scale {
        baseline: ValueDomain,
        candidate: ValueDomain,
    },
    Polarity {
        baseline: Polarity,
        candidate: Polarity,
    },
    Thresholds {
        baseline: Vec<f64>,
        candidate: Vec<f64>,
    },
}

/// The values that a metric can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueDomain {
    Verdict,
    BoundedScore { low: f64, high: f64 },
    UnboundedScore,
}

/// How a policy may be easier to meet than the base policy.
#[derive(Clone, Debug)]
pub struct PolicyReview {
    pub base_name: String,
    /// In the order of their lines.
    pub changes: Vec<LocatedChange>,
    /// The action on this run under the base policy. `None` if that policy cannot decide it.
    pub base_action: Option<Action>,
    /// The action under the new policy, apart from this review.
    pub new_action: Action,
}

#[derive(Clone, Debug)]
pub struct LocatedChange {
    /// The line in the new policy.
    pub line: u64,
    pub change: PolicyChange,
}

/// A change to a policy or its labels that is not known to be as strict or stricter.
///
/// A change with `warning_state` is stricter, but can move a rule from a state that blocks into
/// that state, which only warns.
#[derive(Clone, Debug)]
pub enum PolicyChange {
    NumberChanged {
        setting: Setting,
        base: Option<f64>,
        new: Option<f64>,
        warning_state: Option<State>,
    },
    Disabled(Setting),
    Enabled {
        setting: Setting,
        warning_state: State,
    },
    /// A setting that has no stricter direction has a new value.
    Changed(Setting),
    StateNoLongerBlocks(State),
    RuleNoLongerBlocks {
        rule: String,
    },
    RuleRemoved {
        rule: String,
    },
    RuleKindChanged {
        rule: String,
    },
    FamiliesChanged,
    PolarityChanged {
        metric: String,
        base: Polarity,
        new: Polarity,
    },
    /// A waiver is new, or expires later than before.
    WaiverAdded {
        rule: String,
        case: Option<String>,
        expires: Date,
    },
    /// Rows of the labels file were changed, deleted or outvoted.
    LabelsLost {
        row_count: u64,
        case_ids: Vec<String>,
    },
    /// New labels overrule a judge's failing verdicts.
    LabelsClearFailures {
        case_ids: Vec<String>,
    },
    BaseInvalid(Diagnostic),
    BaseNotApplicable(Diagnostic),
    /// No listed change explains it, but the base policy blocks this run and the new one does not.
    OnlyBaseBlocks,
}

/// A key of a policy.
#[derive(Clone, Debug)]
pub enum Setting {
    Policy { key: &'static str },
    Rule { rule: String, key: &'static str },
    Metric { metric: String, key: MetricSetting },
}

#[derive(Clone, Copy, Debug)]
pub enum MetricSetting {
    /// Enabled unless the metric is `deterministic`.
    JudgeValidation,
    /// Enabled unless the metric has `empty_reply: pass`.
    EmptyReplyIsMissing,
    Range,
    Polarity,
    Derivation,
}

/// A waiver of the policy, and its effect on the date of the decision.
#[derive(Clone, Debug)]
pub struct WaiverResult {
    pub rule: String,
    pub case: Option<String>,
    pub reason: String,
    pub expires: Date,
    pub line: u64,
    pub status: WaiverStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaiverStatus {
    Active,
    Expired,
    /// The run has no case with the waiver's id.
    Unmatched,
}
