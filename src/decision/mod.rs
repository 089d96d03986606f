//! The result of deciding a policy on a run, as typed values with no prose.
//!
//! The types that derive `Serialize` are embedded in the JSON report, whose schema test fixes their field names.

mod cases;
mod interval;
mod judge;
mod needs;
mod notice;
mod reason;
mod review;
mod rule;
mod status;
mod subject;
mod summary;

pub use cases::*;
pub use interval::*;
pub use judge::*;
pub use needs::*;
pub use notice::*;
pub use reason::*;
pub use review::*;
pub use rule::*;
pub use status::*;
pub use subject::*;
pub use summary::*;

#[derive(Clone, Debug)]
pub struct Decision {
    pub action: Action,
    pub exit_status: ExitStatus,
    pub reasons: Vec<GateReason>,
    pub confidence_level: f64,
    /// False if the run was only described.
    pub has_rules: bool,
    /// Whether a baseline run was given.
    pub has_baseline: bool,
    /// Every system that was decided, then every baseline system that this run lacks.
    pub subjects: Vec<Subject>,
    /// The number of completed rounds, which is the lowest over the decided systems.
    pub round_count: u32,
    /// One entry for each rule and subject, in the order of the policy.
    pub rules: Vec<RuleResult>,
    pub judges: Vec<JudgeAssessment>,
    pub summary: RunSummary,
    pub waivers: Vec<WaiverResult>,
    pub partial_causes: Vec<PartialRun>,
    pub notices: Vec<Notice>,
    /// Present if the policy is not known to be as strict as the base policy.
    pub policy_review: Option<PolicyReview>,
    pub approved_by: Vec<String>,
    /// The items that `approved_by` approved.
    pub approved_items: Vec<ReviewItem>,
    /// The items whose approval could change the outcome.
    pub pending_items: Vec<ReviewItem>,
    /// The targeted attempts that the rules could use, in the order of the cases.
    pub retry_requests: Vec<RetryRequest>,
}

/// A description of the run that no rule depends on.
#[derive(Clone, Debug, Default)]
pub struct RunSummary {
    pub metrics: Vec<MetricSummary>,
    /// Without a policy, each metric against the baseline.
    pub differences: Vec<Difference>,
    pub risks: Vec<Risk>,
    pub breakdowns: Vec<Breakdown>,
    /// The whole suite first, then the groups by the size of their drop.
    pub drops: Vec<SignificantDrop>,
}

impl Decision {
    /// Whether an approval could change the outcome.
    pub fn needs_approval(&self) -> bool {
        !self.pending_items.is_empty()
    }
}
