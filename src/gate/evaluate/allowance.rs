//! Widens the end of an interval that a PASS rests on, to allow for a judge's errors.

use super::estimand::{Endpoint, Estimand, Hypothesis};
use crate::judge::ConfusionMatrix;
use crate::stats::{JudgeAdjustment, OneSidedTest, Sample, YoudenIndex, find_min_label_count};

/// What labels show about one validated judge, on one slice.
pub(crate) struct JudgeAllowance {
    /// The labels on the slice's cases.
    pub(crate) slice_matrix: ConfusionMatrix,
    /// All of the judge's labels.
    pub(crate) overall_matrix: ConfusionMatrix,
    /// By [`Endpoint`], the verdict whose undetected instances would move that endpoint outward.
    pub(crate) adverse_verdicts: [bool; 2],
    pub(crate) method: AllowanceMethod,
}

pub(crate) enum AllowanceMethod {
    /// Divides a rate, or a quantile's exceedance rate, by the judge's recall.
    Rate,
    /// Divides a mean difference by Youden's J.
    Difference,
    /// Moves a mean by the widening of its verdict's adverse rate. The samples of that rate are by [`Endpoint`].
    Mean([Sample; 2]),
}

/// How one endpoint is widened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Widening {
    pub(crate) adjustment: JudgeAdjustment,
    /// An outward shift, as a proportion of the metric's range.
    pub(crate) shift: f64,
}

impl Widening {
    pub(crate) fn compute_bound(
        self,
        estimand: &Estimand<'_>,
        endpoint: Endpoint,
        alpha: f64,
    ) -> Option<f64> {
        let bound = estimand.compute_bound(endpoint, alpha, self.adjustment)?;
        match estimand.get_range() {
            Some((low, high)) if self.shift > 0.0 => {
                Some((bound + endpoint.get_sign() * self.shift * (high - low)).clamp(low, high))
            }
            _ => Some(bound),
        }
    }
}

impl JudgeAllowance {
    fn build_adjustment(&self, matrix: ConfusionMatrix, endpoint: Endpoint) -> JudgeAdjustment {
        match self.method {
            AllowanceMethod::Difference => JudgeAdjustment::Difference(YoudenIndex {
                recall_on_true: matrix.get_recall(true),
                recall_on_false: matrix.get_recall(false),
            }),
            AllowanceMethod::Rate | AllowanceMethod::Mean(_) => {
                JudgeAdjustment::Rate(matrix.get_recall(self.adverse_verdicts[endpoint as usize]))
            }
        }
    }

    fn convert_adjustment(
        &self,
        adjustment: JudgeAdjustment,
        endpoint: Endpoint,
        alpha: f64,
    ) -> Widening {
        let AllowanceMethod::Mean(samples) = &self.method else {
            return Widening {
                adjustment,
                shift: 0.0,
            };
        };
        let sample = &samples[endpoint as usize];
        Widening {
            adjustment: JudgeAdjustment::Unadjusted,
            shift: adjustment.find_upper_bound(sample, alpha) - sample.find_upper_bound(alpha),
        }
    }

    pub(crate) fn compute_widening(&self, endpoint: Endpoint, alpha: f64) -> Widening {
        self.convert_adjustment(
            self.build_adjustment(self.slice_matrix, endpoint),
            endpoint,
            alpha,
        )
    }

    /// The number of labels on the slice's answers whose true verdict is adverse for `endpoint`.
    pub(crate) fn count_adverse_labels(&self, endpoint: Endpoint) -> u64 {
        let (matched_count, missed_count) = self
            .slice_matrix
            .count_matches(self.adverse_verdicts[endpoint as usize]);
        matched_count + missed_count
    }

    /// The number of further labels on the slice that would establish `hypothesis`, at the judge's
    /// observed error rates. Those are the overall rates while the slice's own show no skill.
    pub(crate) fn estimate_extra_labels(
        &self,
        hypothesis: &Hypothesis,
        endpoint: Endpoint,
        alpha: f64,
    ) -> Option<u64> {
        let mut adjustment = self.build_adjustment(self.slice_matrix, endpoint);
        let mut first_count = 0;
        if self.count_adverse_labels(endpoint) == 0
            || (matches!(self.method, AllowanceMethod::Difference)
                && adjustment.compute_attenuation() == 0.0)
        {
            let overall = self.build_adjustment(self.overall_matrix, endpoint);
            first_count = if matches!(self.method, AllowanceMethod::Difference) {
                10
            } else {
                2
            };
            adjustment = overall.to_scaled(first_count as f64 / overall.count_labels());
        }
        let extra_count = match self.method {
            AllowanceMethod::Mean(_)
                if OneSidedTest::new(hypothesis.limit, alpha)
                    .is_significant(&hypothesis.sample) =>
            {
                find_min_label_count(|extra_count| {
                    let widening = self.convert_adjustment(
                        adjustment.to_scaled(1.0 + extra_count as f64 / adjustment.count_labels()),
                        endpoint,
                        alpha,
                    );
                    widening.shift < hypothesis.limit
                        && OneSidedTest::new(hypothesis.limit - widening.shift, alpha)
                            .is_significant(&hypothesis.sample)
                })
            }
            AllowanceMethod::Mean(_) => None,
            _ => OneSidedTest {
                limit: hypothesis.limit,
                alpha,
                adjustment,
            }
            .find_extra_label_count(&hypothesis.sample),
        };
        Some(first_count + extra_count?)
    }
}
