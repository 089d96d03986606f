//! Which attempts a test reads, and which share of alpha it spends.

use crate::decision::{Requirement, RuleKind};
use crate::gate::data::pairing::Candidate;
use crate::policy::Inference;
use crate::stats::{Analysis, compute_analysis_schedule};

/// The attempts that one analysis reads. The default is all of them, with each case as one unit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AttemptWindow {
    /// The number of the candidate's first attempts at each case.
    pub(crate) candidate_limit: Option<u32>,
    pub(crate) baseline_limit: Option<u32>,
    /// Under `inference: suite`, the number of units per case. Attempt `j` is in unit `j % group_count`.
    pub(crate) group_count: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PlannedAnalysis {
    pub(crate) window: AttemptWindow,
    pub(crate) alpha_fraction: f64,
    /// The number of rounds that the analysis reads, where a report states it.
    pub(crate) round_count: Option<u32>,
}

pub(crate) struct AnalysisPlan {
    /// The analyses that the completed rounds allow, latest first. Never empty.
    pub(crate) analyses: Vec<PlannedAnalysis>,
    /// The number of rounds at the next scheduled analysis.
    pub(crate) next_round_count: Option<u32>,
    /// Whether no scheduled analysis has been reached. The only one in `analyses` then must not decide.
    pub(crate) is_premature: bool,
}

impl AnalysisPlan {
    pub(crate) fn new(candidate: &Candidate<'_>, requirement: &Requirement) -> Self {
        let completed_count = candidate.data.view.round_count;
        let is_sequential = requirement.max_rounds > 1
            && (requirement.kind.has_interval() || requirement.kind == RuleKind::NoSignificantDrop);
        if !is_sequential {
            return Self {
                analyses: vec![plan_analysis(candidate, requirement, None, 1.0)],
                next_round_count: None,
                is_premature: false,
            };
        }
        let schedule = compute_analysis_schedule(requirement.max_rounds);
        let (reached, remaining) = schedule
            .split_at(schedule.partition_point(|analysis| analysis.round_count <= completed_count));
        let preview = [Analysis {
            round_count: completed_count,
            ..schedule[0]
        }];
        let analyses = if reached.is_empty() {
            &preview[..]
        } else {
            reached
        };
        Self {
            analyses: analyses
                .iter()
                .rev()
                .map(|analysis| {
                    plan_analysis(
                        candidate,
                        requirement,
                        Some(analysis.round_count),
                        analysis.alpha_fraction,
                    )
                })
                .collect(),
            next_round_count: remaining.first().map(|analysis| analysis.round_count),
            is_premature: reached.is_empty(),
        }
    }
}

fn plan_analysis(
    candidate: &Candidate<'_>,
    requirement: &Requirement,
    round_limit: Option<u32>,
    alpha_fraction: f64,
) -> PlannedAnalysis {
    let is_suite = requirement.inference == Inference::Suite && requirement.kind.has_interval();
    let round_count = round_limit.unwrap_or(candidate.data.view.round_count);
    let mut window = AttemptWindow {
        candidate_limit: round_limit,
        ..AttemptWindow::default()
    };
    if !is_suite && round_limit.is_none() {
        return PlannedAnalysis {
            window,
            alpha_fraction,
            round_count: None,
        };
    }
    let mut common_count = round_count;
    if let Some(baseline) = &candidate.baseline
        && requirement.kind.is_comparison()
    {
        common_count = round_count.min(baseline.data.view.round_count);
        // On skewed values, one attempt is usually below the mean of several. A median difference is
        // therefore centred on zero only if both runs contribute equally many attempts.
        if requirement.quantile.is_some() {
            window.candidate_limit = Some(common_count);
            window.baseline_limit = Some(common_count);
        }
    }
    window.group_count = is_suite.then_some(common_count);
    PlannedAnalysis {
        window,
        alpha_fraction,
        round_count: Some(round_count),
    }
}
