//! Compares an interval with a rule's thresholds.

use super::allowance::{JudgeAllowance, Widening};
use super::estimand::{Endpoint, Estimand, Hypothesis};
use super::sample_size::{PendingTest, SampleBasis, estimate_needs_to_pass, estimate_sample_size};
use super::test_result::{FailureEvidence, TestResult};
use crate::decision::{
    Interval, Needs, Obstacle, Reason, Requirement, RuleKind, SliceResult, Threshold,
};
use crate::policy::State;

pub(crate) struct IntervalTest<'t> {
    pub(crate) requirement: &'t Requirement,
    /// The estimand that a FAIL rests on.
    pub(crate) estimand: &'t Estimand<'t>,
    /// The same estimand under other groupings. A PASS needs their bounds too.
    pub(crate) alternatives: &'t [Estimand<'t>],
    pub(crate) allowances: &'t [JudgeAllowance],
    /// The fraction of the policy's one-sided level `alpha` that this analysis spends.
    pub(crate) alpha_fraction: f64,
    pub(crate) alpha: f64,
    pub(crate) group_count: Option<u32>,
}

/// One threshold, with the widest bound on the endpoint that must be inside it.
struct ThresholdCheck<'t> {
    endpoint: Endpoint,
    threshold: Threshold,
    bound: Option<f64>,
    /// The widest bound without an allowance.
    unadjusted_bound: Option<f64>,
    /// The estimand, allowance and widening that give `bound`.
    estimand: &'t Estimand<'t>,
    allowance: Option<&'t JudgeAllowance>,
    widening: Widening,
    is_violated: bool,
}

impl ThresholdCheck<'_> {
    fn is_met(&self) -> bool {
        self.bound
            .is_some_and(|bound| is_inside(bound, self.endpoint, self.threshold))
    }
}

fn get_bound_mut(interval: &mut Interval, endpoint: Endpoint) -> &mut Option<f64> {
    if endpoint == Endpoint::Lower {
        &mut interval.lower
    } else {
        &mut interval.upper
    }
}

fn is_inside(bound: f64, endpoint: Endpoint, threshold: Threshold) -> bool {
    endpoint.get_sign() * bound < endpoint.get_sign() * threshold.value
        || (!threshold.strict && bound == threshold.value)
}

/// Whether `first` is at least as far out as `second`, where `None` is unbounded.
fn is_at_least_as_wide(first: Option<f64>, second: Option<f64>, endpoint: Endpoint) -> bool {
    let [first, second] = [first, second]
        .map(|bound| bound.map_or(f64::INFINITY, |bound| endpoint.get_sign() * bound));
    first >= second
}

impl<'t> IntervalTest<'t> {
    fn get_level(&self) -> f64 {
        self.alpha * self.alpha_fraction
    }

    pub(crate) fn decide_interval(&self, test: &mut TestResult) {
        let interval = self.estimand.compute_interval(self.get_level());
        let mut checks = Vec::new();
        for (endpoint, threshold) in [
            (Endpoint::Lower, self.requirement.floor),
            (Endpoint::Upper, self.requirement.ceiling),
        ] {
            checks.extend(
                threshold.map(|threshold| self.check_threshold(interval, endpoint, threshold)),
            );
        }
        let is_unbounded = checks.iter().any(|check| check.unadjusted_bound.is_none());
        let result = &mut test.result;
        result.interval = interval;
        if let Some(violated) = checks.iter().find(|check| check.is_violated) {
            result.evidence_state = State::Fail;
            test.failure_evidence = Some(FailureEvidence {
                hypothesis: self.build_failure_hypothesis(violated),
                alpha_fraction: self.alpha_fraction,
                group_count: self.group_count,
            });
            checks.retain(|check| check.is_violated);
        } else {
            let mut unadjusted = interval;
            for check in &checks {
                *get_bound_mut(&mut result.interval, check.endpoint) = check.bound;
                *get_bound_mut(&mut unadjusted, check.endpoint) = check.unadjusted_bound;
            }
            result.unadjusted_interval = (result.interval != unadjusted).then_some(unadjusted);
            result.evidence_state = if checks.iter().all(ThresholdCheck::is_met) {
                State::Pass
            } else {
                State::InsufficientEvidence
            };
        }
        if !self.requirement.filter.is_empty() || self.requirement.for_each.is_some() {
            result.slice_bad_labels = checks
                .iter()
                .filter_map(|check| Some(check.allowance?.count_adverse_labels(check.endpoint)))
                .min();
        }
        if result.evidence_state == State::InsufficientEvidence && result.counts.observed > 0 {
            result.needs = Some(self.estimate_needs(&checks, result));
        }
        test.evidence_reasons = checks
            .iter()
            .map(|check| {
                get_reason(
                    self.requirement.kind,
                    result.evidence_state,
                    check.endpoint,
                    is_unbounded,
                )
            })
            .collect();
        test.evidence_reasons.dedup();
    }

    /// Checks `threshold`, where `interval` is that of `self.estimand` with no allowance.
    fn check_threshold(
        &self,
        mut interval: Interval,
        endpoint: Endpoint,
        threshold: Threshold,
    ) -> ThresholdCheck<'t> {
        let alpha = self.get_level();
        let bound = *get_bound_mut(&mut interval, endpoint);
        let is_violated = get_bound_mut(&mut interval, endpoint.to_opposite())
            .is_some_and(|bound| !is_inside(bound, endpoint, threshold));
        let mut check = ThresholdCheck {
            endpoint,
            threshold,
            bound,
            unadjusted_bound: bound,
            estimand: self.estimand,
            allowance: None,
            widening: Widening::default(),
            is_violated,
        };
        if is_violated {
            return check;
        }
        for estimand in self.alternatives {
            let bound = Widening::default().compute_bound(estimand, endpoint, alpha);
            if is_at_least_as_wide(bound, check.bound, endpoint) {
                (check.bound, check.unadjusted_bound, check.estimand) = (bound, bound, estimand);
            }
        }
        for allowance in self.allowances {
            let widening = allowance.compute_widening(endpoint, alpha);
            for estimand in std::iter::once(self.estimand).chain(self.alternatives) {
                let bound = widening.compute_bound(estimand, endpoint, alpha);
                if is_at_least_as_wide(bound, check.bound, endpoint) {
                    (check.bound, check.estimand, check.allowance, check.widening) =
                        (bound, estimand, Some(allowance), widening);
                }
            }
        }
        check
    }

    /// The hypothesis that the opposite endpoint is outside the threshold of `check`.
    fn build_failure_hypothesis(&self, check: &ThresholdCheck<'_>) -> Hypothesis {
        self.estimand.build_hypothesis(
            check.endpoint.to_opposite(),
            Threshold {
                strict: !check.threshold.strict,
                ..check.threshold
            },
        )
    }

    /// What would decide the undecided `result`, or why nothing would.
    fn estimate_needs(&self, checks: &[ThresholdCheck<'_>], result: &SliceResult) -> Needs {
        let (alpha, basis) = (
            self.get_level(),
            SampleBasis {
                counts: &result.counts,
                group_count: self.group_count,
            },
        );
        let (mut pass_tests, mut extra_label_count) = (Vec::new(), Some(0));
        for check in checks.iter().filter(|check| !check.is_met()) {
            let hypothesis = check
                .estimand
                .build_hypothesis(check.endpoint, check.threshold);
            let label_count = check.allowance.and_then(|allowance| {
                allowance.estimate_extra_labels(&hypothesis, check.endpoint, alpha)
            });
            extra_label_count = extra_label_count
                .zip(label_count)
                .map(|(first, second)| second.max(first));
            pass_tests.push(PendingTest::new(hypothesis, alpha, check.widening));
        }
        if pass_tests.iter().all(PendingTest::is_reachable_unadjusted) {
            return estimate_needs_to_pass(&pass_tests, basis, extra_label_count);
        }
        for check in checks {
            let failure_test = PendingTest::new(
                self.build_failure_hypothesis(check),
                alpha,
                Widening::default(),
            );
            if failure_test.is_reachable() {
                return estimate_sample_size(&[failure_test], State::Fail, basis);
            }
        }
        let obstacle = if pass_tests
            .iter()
            .any(|pending| pending.unadjusted_limit <= 0.0)
        {
            Obstacle::PerfectLimit
        } else if result.counts.missing > 0 {
            Obstacle::MissingVerdicts
        } else {
            Obstacle::OnTheLimit
        };
        let mut needs = Needs {
            obstacle: Some(obstacle),
            ..Needs::default()
        };
        if let Some(estimate) = result.interval.estimate {
            let clearance = checks
                .iter()
                .map(|check| check.endpoint.get_sign() * (check.threshold.value - estimate))
                .fold(f64::MAX, f64::min);
            if clearance != 0.0 {
                needs.toward = Some(if clearance > 0.0 {
                    State::Pass
                } else {
                    State::Fail
                });
            }
        }
        needs
    }
}

fn get_reason(kind: RuleKind, state: State, endpoint: Endpoint, is_unbounded: bool) -> Reason {
    let [pass, fail, undecided] = match (kind, endpoint) {
        (RuleKind::Superiority, _) => [
            Reason::DifferenceAboveZero,
            Reason::DifferenceBelowZero,
            Reason::IntervalOverlapsZero,
        ],
        (RuleKind::NonInferiority, _) => [
            Reason::LowerBoundAboveMargin,
            Reason::UpperBoundBelowMargin,
            Reason::IntervalOverlapsMargin,
        ],
        (RuleKind::Equivalence, _) => [
            Reason::IntervalWithinMargins,
            Reason::IntervalOutsideMargins,
            Reason::IntervalOverlapsMargins,
        ],
        (_, Endpoint::Lower) => [
            Reason::LowerBoundMeetsMinimum,
            Reason::UpperBoundBelowMinimum,
            Reason::IntervalOverlapsThreshold,
        ],
        (_, Endpoint::Upper) => [
            Reason::UpperBoundMeetsMaximum,
            Reason::LowerBoundAboveMaximum,
            Reason::IntervalOverlapsThreshold,
        ],
    };
    match state {
        State::Pass => pass,
        State::Fail => fail,
        _ if is_unbounded => Reason::IntervalUnbounded,
        _ => undecided,
    }
}
