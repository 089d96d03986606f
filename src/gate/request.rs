//! The inputs of a decision.

use jiff::civil::Date;

use crate::decision::ReviewItem;
use crate::diagnostic::Diagnostic;
use crate::labels::Labels;
use crate::policy::Policy;
use crate::run::Run;

/// Everything that a decision depends on.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// With no rules, the run is only described.
    pub policy: &'a Policy,
    pub labels: &'a Labels,
    pub run: &'a Run,
    pub baseline: Option<&'a Run>,
    /// Whether a baseline was requested and could not be obtained.
    pub is_baseline_unavailable: bool,
    pub system: Option<&'a str>,
    pub baseline_system: Option<&'a str>,
    pub base_policy: Option<&'a BasePolicy>,
    /// Whether the base branch has no policy yet, so that a missing baseline only warns.
    pub is_first_policy: bool,
    /// The date that waivers are checked against.
    pub date: Date,
    /// What needs approval for a reason that the files cannot show.
    pub review_items: &'a [ReviewItem],
    pub approvals: Approvals<'a>,
}

impl<'a> Request<'a> {
    /// A request with no baseline, base policy or approval, on a date when every waiver has expired.
    pub fn new(policy: &'a Policy, labels: &'a Labels, run: &'a Run) -> Self {
        Self {
            policy,
            labels,
            run,
            baseline: None,
            is_baseline_unavailable: false,
            system: None,
            baseline_system: None,
            base_policy: None,
            is_first_policy: false,
            date: Date::MAX,
            review_items: &[],
            approvals: Approvals::default(),
        }
    }
}

/// The policy and labels that those of a [`Request`] replace.
pub struct BasePolicy {
    pub name: String,
    /// The parsed files, or their first error.
    pub files: Result<(Policy, Labels), Diagnostic>,
}

/// The reviewers who approved the release.
#[derive(Clone, Copy, Default)]
pub struct Approvals<'a> {
    pub approved_by: &'a [String],
}

impl Approvals<'_> {
    /// Whether `item` is approved. An approval is of the whole release, so it covers every item.
    pub(super) fn is_covering(self, _item: &ReviewItem) -> bool {
        !self.approved_by.is_empty()
    }
}
