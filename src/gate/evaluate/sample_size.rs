//! The sample size that would decide an undecided interval.

use super::allowance::Widening;
use super::estimand::Hypothesis;
use crate::decision::{CaseCounts, Needs, Obstacle};
use crate::policy::State;
use crate::stats::{OneSidedTest, Sample};

/// A test that is not yet significant on its sample.
pub(crate) struct PendingTest {
    sample: Sample,
    test: OneSidedTest,
    /// The limit before it was shifted for a judge's errors.
    pub(crate) unadjusted_limit: f64,
}

impl PendingTest {
    pub(crate) fn new(hypothesis: Hypothesis, alpha: f64, widening: Widening) -> Self {
        let test = OneSidedTest {
            limit: hypothesis.limit - widening.shift,
            alpha,
            adjustment: widening.adjustment,
        };
        Self {
            sample: hypothesis.sample,
            test,
            unadjusted_limit: hypothesis.limit,
        }
    }

    /// Whether enough units like the observed ones would make the test significant.
    pub(crate) fn is_reachable(&self) -> bool {
        self.test.is_reachable(&self.sample)
    }

    pub(crate) fn is_reachable_unadjusted(&self) -> bool {
        OneSidedTest::new(self.unadjusted_limit, self.test.alpha).is_reachable(&self.sample)
    }

    /// Whether the rate is beyond the limit at the judge's estimated error rates.
    fn is_beyond_limit(&self) -> bool {
        let adjustment = self.test.adjustment;
        adjustment.count_labels() > 0.0
            && self.sample.compute_mean() >= adjustment.attenuate_limit(self.test.limit)
    }
}

/// What a larger sample would consist of.
#[derive(Clone, Copy)]
pub(crate) struct SampleBasis<'a> {
    pub(crate) counts: &'a CaseCounts,
    /// Under `inference: suite`, the number of units per case. The sample then grows by rounds.
    pub(crate) group_count: Option<u32>,
}

/// What would make all `tests` significant, and so pass the rule.
pub(crate) fn estimate_needs_to_pass(
    tests: &[PendingTest],
    basis: SampleBasis<'_>,
    extra_label_count: Option<u64>,
) -> Needs {
    let mut needs = estimate_sample_size(tests, State::Pass, basis);
    needs.more_labels = extra_label_count;
    if !tests.iter().all(PendingTest::is_reachable) {
        let is_beyond_limit =
            extra_label_count.is_none() && tests.iter().any(PendingTest::is_beyond_limit);
        needs.obstacle = Some(if is_beyond_limit {
            Obstacle::JudgeRecall
        } else {
            Obstacle::FewLabels
        });
    }
    needs
}

/// The largest of `min_count` and the counts that `find_count` gives for `tests`.
fn find_max_count(
    tests: &[PendingTest],
    min_count: u64,
    find_count: fn(OneSidedTest, &Sample) -> Option<u64>,
) -> Option<u64> {
    let mut max_count = min_count;
    for pending in tests {
        max_count = max_count.max(find_count(pending.test, &pending.sample)?);
    }
    Some(max_count)
}

/// The sample size at which all `tests` are significant, which gives the state `toward`.
pub(crate) fn estimate_sample_size(
    tests: &[PendingTest],
    toward: State,
    basis: SampleBasis<'_>,
) -> Needs {
    let current_units = tests[0].sample.count_units().round().max(1.0);
    let mut needs = Needs {
        rough: tests.len() > 1 || tests.iter().any(|pending| !pending.sample.is_binary()),
        toward: Some(toward),
        ..Needs::default()
    };
    let Some(units) = find_max_count(
        tests,
        current_units as u64 + 1,
        OneSidedTest::find_unit_count,
    ) else {
        needs.obstacle = Some(Obstacle::OnTheLimit);
        return needs;
    };
    if let Some(group_count) = basis.group_count {
        needs.estimated_rounds = Some(scale_count(group_count.into(), units, current_units));
        return needs;
    }
    let units_for_power = find_max_count(tests, 1, OneSidedTest::find_unit_count_for_power);
    let case_count = basis.counts.cases;
    needs.cases = Some(scale_count(case_count, units, current_units));
    needs.more_cases = needs.cases.map(|cases| cases - case_count);
    needs.cases_80 = units_for_power.map(|units| scale_count(case_count, units, current_units));
    if let Some(cluster_count) = basis.counts.clusters {
        needs.clusters = Some(scale_count(cluster_count, units, current_units));
        needs.more_clusters = needs.clusters.map(|clusters| clusters - cluster_count);
        needs.clusters_80 =
            units_for_power.map(|units| scale_count(cluster_count, units, current_units));
    }
    needs
}

/// `count`, when a sample of `current_units` grows to `units`.
fn scale_count(count: u64, units: u64, current_units: f64) -> u64 {
    (units as f64 * count as f64 / current_units).ceil() as u64
}
