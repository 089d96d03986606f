//! Chooses the next invocation from the latest decision. It does no I/O, so `plan` simulates with it.

use std::collections::BTreeMap;

use crate::decision::{Action, Decision, RetryRequest, RuleResult, SliceResult};
use crate::policy::{Policy, State};
use crate::run::Format;
use crate::stats::compute_analysis_schedule;

/// A case is not retried again after this many retries in a row that changed nothing.
const MAX_STALLED_RETRIES: u32 = 3;
/// Retry invocations between two round invocations.
const MAX_CONSECUTIVE_RETRIES: u32 = 64;
/// Retries that run every case, in one process.
const MAX_FULL_RETRIES: u32 = 3;

/// A case of the candidate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CaseKey {
    pub format: Format,
    pub id: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `command`, as further rounds.
    Rounds { repeat_count: u32 },
    /// `retry_command`.
    Retry {
        cases: Vec<CaseKey>,
        repeat_count: u32,
    },
    /// `command`, once, as a retry of the cases that `retry_command` cannot run.
    FullRetry,
}

/// The attempts that one case could use, over all systems.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Demand {
    fillable_count: u32,
    confirmation_count: u32,
}

#[derive(Default)]
struct RetryHistory {
    /// The demand when the case was last retried.
    demand: Demand,
    attempt_count: u32,
    stalled_count: u32,
    /// Whether `retry_command` left the case out of its results.
    is_unselectable: bool,
}

pub struct Scheduler {
    max_rounds: u32,
    all_rounds: bool,
    has_retry_command: bool,
    histories: BTreeMap<CaseKey, RetryHistory>,
    consecutive_retry_count: u32,
    remaining_full_retries: u32,
}

impl Scheduler {
    /// Without `retry_command`, only a resumed run retries, and once. Missing verdicts can then be
    /// filled by running again, and a first run never exceeds `max_rounds`.
    pub fn new(policy: &Policy, all_rounds: bool, is_resumed: bool) -> Self {
        let has_retry_command = policy
            .evaluation
            .as_ref()
            .is_some_and(|evaluation| evaluation.retry_command.is_some());
        Self {
            max_rounds: policy.max_rounds,
            all_rounds,
            has_retry_command,
            histories: BTreeMap::new(),
            consecutive_retry_count: 0,
            remaining_full_retries: if has_retry_command {
                MAX_FULL_RETRIES
            } else {
                u32::from(is_resumed)
            },
        }
    }

    /// The rounds from `round_count` to the next analysis, or one round after the last.
    pub fn schedule_rounds(&mut self, round_count: u32) -> Step {
        self.consecutive_retry_count = 0;
        let repeat_count = compute_analysis_schedule(self.max_rounds)
            .iter()
            .find(|analysis| analysis.round_count > round_count)
            .map_or(1, |analysis| analysis.round_count - round_count);
        Step::Rounds { repeat_count }
    }

    /// Returns `None` when the evaluation is over.
    pub fn choose_next_step(&mut self, decision: &Decision) -> Option<Step> {
        let round_count = decision.round_count;
        let has_rounds_left = round_count < self.max_rounds;
        if self.all_rounds {
            if has_rounds_left {
                return Some(self.schedule_rounds(round_count));
            }
        } else if decision.rules.iter().any(is_blocking_failure) {
            return None;
        } else if round_count == 1
            && has_rounds_left
            && iter_results(decision).any(|result| result.counts.removed > 0)
        {
            // A tool can leave out a case that crashed. A second round tells that from a removal.
            return Some(self.schedule_rounds(round_count));
        } else if !iter_results(decision).any(is_undecided) {
            return None;
        }

        // A targeted retry is cheaper than a round, and a round is more useful than a full retry.
        let demands = collect_demands(&decision.retry_requests);
        if let Some(step) = self.schedule_retry(&demands) {
            return Some(step);
        }
        let needs_rounds = iter_results(decision)
            .filter_map(|result| result.needs.as_ref())
            .any(|needs| needs.rounds.is_some());
        if needs_rounds && has_rounds_left {
            return Some(self.schedule_rounds(round_count));
        }
        self.schedule_full_retry(&demands)
    }

    /// Records that `retry_command` cannot run `case`.
    pub fn mark_unselectable(&mut self, case: CaseKey) {
        self.histories.entry(case).or_default().is_unselectable = true;
    }

    fn schedule_retry(&mut self, demands: &BTreeMap<CaseKey, Demand>) -> Option<Step> {
        if !self.has_retry_command || self.consecutive_retry_count == MAX_CONSECUTIVE_RETRIES {
            return None;
        }
        self.histories
            .retain(|case, history| history.is_unselectable || demands.contains_key(case));
        let mut repeat_counts = BTreeMap::new();
        for (case, &demand) in demands {
            let history = self.histories.entry(case.clone()).or_default();
            if history.demand != demand {
                history.stalled_count = 0;
            }
            if !history.is_unselectable && history.stalled_count < MAX_STALLED_RETRIES {
                // One pass clears a case, so the attempts at most double with each retry.
                let confirming_count = demand.confirmation_count.min(history.attempt_count + 1);
                repeat_counts.insert(case.clone(), confirming_count.max(demand.fillable_count));
            }
        }
        let repeat_count = *repeat_counts.values().min()?;
        for case in repeat_counts.keys() {
            let history = self.histories.entry(case.clone()).or_default();
            history.demand = demands[case];
            history.attempt_count += repeat_count;
            history.stalled_count += 1;
        }
        self.consecutive_retry_count += 1;
        Some(Step::Retry {
            cases: repeat_counts.into_keys().collect(),
            repeat_count,
        })
    }

    fn schedule_full_retry(&mut self, demands: &BTreeMap<CaseKey, Demand>) -> Option<Step> {
        let is_useful = demands.iter().any(|(case, demand)| {
            if self.has_retry_command {
                self.histories
                    .get(case)
                    .is_some_and(|history| history.is_unselectable)
            } else {
                demand.fillable_count > 0
            }
        });
        if !is_useful || self.remaining_full_retries == 0 {
            return None;
        }
        self.remaining_full_retries -= 1;
        Some(Step::FullRetry)
    }
}

fn is_blocking_failure(rule: &RuleResult) -> bool {
    rule.action == Action::Block && rule.result.evidence_state == State::Fail
}

fn is_undecided(result: &SliceResult) -> bool {
    [result.state, result.evidence_state].contains(&State::InsufficientEvidence)
}

fn iter_results(decision: &Decision) -> impl Iterator<Item = &SliceResult> {
    decision.rules.iter().flat_map(|rule| {
        let groups = rule.groups.iter().map(|group| &group.result);
        groups.chain([&rule.result])
    })
}

fn collect_demands(requests: &[RetryRequest]) -> BTreeMap<CaseKey, Demand> {
    let mut demands: BTreeMap<CaseKey, Demand> = BTreeMap::new();
    for request in requests {
        let case = CaseKey {
            format: request.subject.suite,
            id: request.case_id.clone(),
        };
        let demand = demands.entry(case).or_default();
        demand.fillable_count = demand.fillable_count.max(request.fillable_count);
        demand.confirmation_count = demand.confirmation_count.max(request.confirmation_count);
    }
    demands.retain(|_, demand| *demand != Demand::default());
    demands
}
