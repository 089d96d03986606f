//! The mean or quantile that an interval is about, and the bounds on it.

use super::float::{round_difference, round_to_significant_digits};
use super::observations::{CaseRef, Observation, Observations};
use super::statistics::SummaryStatistics;
use super::units::Grouping;
use crate::decision::{Interval, Threshold};
use crate::stats::{JudgeAdjustment, Sample, compute_complement, search_exponential};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endpoint {
    Lower,
    Upper,
}

impl Endpoint {
    const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    pub(crate) fn to_opposite(self) -> Self {
        if self == Self::Lower {
            Self::Upper
        } else {
            Self::Lower
        }
    }

    /// The factor that turns this endpoint into an upper one.
    pub(crate) fn get_sign(self) -> f64 {
        if self == Self::Lower { -1.0 } else { 1.0 }
    }
}

/// The hypothesis that the mean behind `sample` is below `limit`.
pub(crate) struct Hypothesis {
    pub(crate) sample: Sample,
    pub(crate) limit: f64,
}

pub(crate) struct Estimand<'e> {
    observations: &'e Observations<'e>,
    grouping: Grouping,
    estimate: Option<f64>,
    method: Method,
}

/// Each array is indexed by [`Endpoint`]. The lower endpoint's values are mirrored, so that both
/// bounds are upper bounds.
enum Method {
    Mean {
        samples: [Sample; 2],
        range: (f64, f64),
    },
    Quantile {
        quantile: f64,
        sorted_points: [Vec<f64>; 2],
    },
}

impl<'e> Estimand<'e> {
    /// The metric must have a range.
    pub(crate) fn from_mean(
        observations: &'e Observations<'e>,
        grouping: Grouping,
        statistics: &SummaryStatistics,
    ) -> Self {
        let range =
            get_value_range(observations).expect("validation refuses a mean without a range");
        let upper = build_scaled_sample(observations, grouping, Endpoint::Upper, range);
        let lower = if statistics.counts.missing == 0 {
            upper.to_mirrored()
        } else {
            build_scaled_sample(observations, grouping, Endpoint::Lower, range).to_mirrored()
        };
        let estimate = statistics.candidate_mean.map(|mean| {
            round_to_significant_digits(mean - statistics.baseline_mean.unwrap_or(0.0))
        });
        Self {
            observations,
            grouping,
            estimate,
            method: Method::Mean {
                samples: [lower, upper],
                range,
            },
        }
    }

    pub(crate) fn from_quantile(
        observations: &'e Observations<'e>,
        grouping: Grouping,
        quantile: f64,
    ) -> Self {
        let mut observed_points = Vec::new();
        let sorted_points = Endpoint::BOTH.map(|endpoint| {
            let mut points = Vec::new();
            for group in observations.iter_attempt_groups() {
                observations.for_each_case_in(group, |observation| {
                    for_each_point(
                        observations,
                        &observation,
                        endpoint,
                        |point, is_observed| {
                            points.push(point);
                            if is_observed && endpoint == Endpoint::Upper {
                                observed_points.push(point);
                            }
                        },
                    );
                });
            }
            points.sort_unstable_by(f64::total_cmp);
            points
        });
        let rank = (round_to_significant_digits(quantile * observed_points.len() as f64).ceil()
            as usize)
            .saturating_sub(1);
        let estimate = (rank < observed_points.len()).then(|| {
            *observed_points
                .select_nth_unstable_by(rank, f64::total_cmp)
                .1
                + 0.0
        });
        Self {
            observations,
            grouping,
            estimate,
            method: Method::Quantile {
                quantile,
                sorted_points,
            },
        }
    }

    /// The hypothesis that `endpoint` is inside `threshold`.
    ///
    /// A quantile is inside a threshold if few enough points are beyond it, so its test is of a rate.
    pub(crate) fn build_hypothesis(&self, endpoint: Endpoint, threshold: Threshold) -> Hypothesis {
        match &self.method {
            Method::Mean {
                samples,
                range: (low, high),
            } => {
                let proportion = (threshold.value - low) / (high - low);
                let limit = if endpoint == Endpoint::Upper {
                    proportion
                } else {
                    compute_complement(proportion)
                };
                Hypothesis {
                    sample: samples[endpoint as usize].clone(),
                    limit,
                }
            }
            Method::Quantile {
                quantile,
                sorted_points,
            } => {
                let cutoff = endpoint.get_sign() * threshold.value;
                let sample = self.build_exceedance_sample(
                    endpoint,
                    &sorted_points[endpoint as usize],
                    |point| point > cutoff || (threshold.strict && point == cutoff),
                );
                Hypothesis {
                    sample,
                    limit: if endpoint == Endpoint::Upper {
                        compute_complement(*quantile)
                    } else {
                        *quantile
                    },
                }
            }
        }
    }

    /// The sample of each case's proportion of points that satisfy `is_beyond`.
    fn build_exceedance_sample(
        &self,
        endpoint: Endpoint,
        sorted_points: &[f64],
        is_beyond: impl Fn(f64) -> bool,
    ) -> Sample {
        let observations = self.observations;
        if observations.has_single_attempt_units() {
            let inside_count = sorted_points.partition_point(|&point| !is_beyond(point));
            return Sample::from_binary_counts(
                (sorted_points.len() - inside_count) as f64,
                inside_count as f64,
            );
        }
        observations.build_sample(self.grouping, |observation| {
            let (mut beyond_count, mut point_count) = (0.0, 0.0);
            for_each_point(observations, observation, endpoint, |point, _| {
                beyond_count += f64::from(is_beyond(point));
                point_count += 1.0;
            });
            beyond_count / point_count
        })
    }

    /// Returns `None` if the values have no range, and are too few or too often missing to bound.
    pub(crate) fn compute_bound(
        &self,
        endpoint: Endpoint,
        alpha: f64,
        adjustment: JudgeAdjustment,
    ) -> Option<f64> {
        match &self.method {
            Method::Mean {
                samples,
                range: (low, high),
            } => {
                let bound = adjustment.find_upper_bound(&samples[endpoint as usize], alpha);
                let proportion = if endpoint == Endpoint::Upper {
                    bound
                } else {
                    compute_complement(bound)
                };
                Some(low + (high - low) * proportion)
            }
            Method::Quantile { sorted_points, .. } => {
                let (points, sign) = (&sorted_points[endpoint as usize], endpoint.get_sign());
                let rank = (points.len() as u64).checked_sub(1).and_then(|last_rank| {
                    search_exponential(0, last_rank, |rank| {
                        let hypothesis = self.build_hypothesis(
                            endpoint,
                            Threshold {
                                value: sign * points[rank as usize],
                                strict: false,
                            },
                        );
                        adjustment.compute_p_value(&hypothesis.sample, hypothesis.limit) <= alpha
                    })
                });
                if let Some(rank) = rank
                    && points[rank as usize].is_finite()
                {
                    return Some(sign * points[rank as usize] + 0.0);
                }
                let (low, high) = get_value_range(self.observations)?;
                Some(if endpoint == Endpoint::Upper {
                    high
                } else {
                    low
                })
            }
        }
    }

    /// The range of the estimand, if it has one.
    pub(crate) fn get_range(&self) -> Option<(f64, f64)> {
        get_value_range(self.observations)
    }

    pub(crate) fn compute_interval(&self, alpha: f64) -> Interval {
        let [lower, upper] = Endpoint::BOTH
            .map(|endpoint| self.compute_bound(endpoint, alpha, JudgeAdjustment::Unadjusted));
        Interval {
            estimate: self.estimate,
            lower,
            upper,
        }
    }
}

/// The values that missing attempts of the candidate and of the baseline take for `endpoint`.
fn get_imputation_values(observations: &Observations<'_>, endpoint: Endpoint) -> (f64, f64) {
    let (low, high) = observations
        .metric
        .get_range()
        .unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
    if endpoint == Endpoint::Upper {
        (high, low)
    } else {
        (low, high)
    }
}

/// The range of a case's value, or of a pair's difference.
fn get_value_range(observations: &Observations<'_>) -> Option<(f64, f64)> {
    let (low, high) = observations.metric.get_range()?;
    Some(if observations.is_paired {
        (low - high, high - low)
    } else {
        (low, high)
    })
}

/// The sample of the values for `endpoint`, scaled from `range` to `[0, 1]`.
fn build_scaled_sample(
    observations: &Observations<'_>,
    grouping: Grouping,
    endpoint: Endpoint,
    (low, high): (f64, f64),
) -> Sample {
    let (candidate_value, baseline_value) = get_imputation_values(observations, endpoint);
    observations.build_sample(grouping, |observation| {
        (observation.impute_missing(candidate_value, baseline_value) - low) / (high - low)
    })
}

/// Visits the points that a quantile is over, times the sign of `endpoint`, with whether each was observed.
///
/// A point is one attempt, or the difference of a pair. The mean of a case's attempts would hide
/// the slow replies that a high quantile of latency is meant to show.
fn for_each_point(
    observations: &Observations<'_>,
    observation: &Observation,
    endpoint: Endpoint,
    mut visit: impl FnMut(f64, bool),
) {
    let (candidate_value, baseline_value) = get_imputation_values(observations, endpoint);
    let sign = endpoint.get_sign();
    let (CaseRef::Candidate(case), None) = (observation.case, observation.baseline) else {
        let magnitude = observation
            .baseline
            .map_or(0.0, |baseline| baseline.sum.abs())
            .max(observation.candidate.sum.abs());
        let point = round_difference(
            observation.impute_missing(candidate_value, baseline_value),
            magnitude,
        );
        return visit(sign * point, !observation.is_incomplete());
    };
    observations.for_each_candidate_value(case, observation, |value| {
        if let Some(number) = value.to_number() {
            visit(sign * number, true);
        }
    });
    for _ in 0..observation.candidate.missing_count {
        visit(sign * candidate_value, false);
    }
}
