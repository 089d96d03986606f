//! The counts and means of a set of observations.

use super::float::{CompensatedSum, round_to_significant_digits};
use super::observations::{Observation, Observations};
use crate::decision::CaseCounts;
use crate::gate::data::aggregate::CaseAggregate;

/// The case counts, and the means over the cases that have a value.
pub(crate) struct SummaryStatistics {
    pub(crate) counts: CaseCounts,
    pub(crate) candidate_mean: Option<f64>,
    pub(crate) baseline_mean: Option<f64>,
    pub(crate) has_unequal_clusters: bool,
}

pub(crate) fn compute_statistics(observations: &Observations<'_>) -> SummaryStatistics {
    let mut counts = CaseCounts::default();
    let [mut candidate_sum, mut baseline_sum, mut missing_weight] = [CompensatedSum::default(); 3];
    observations.for_each_class(|observation| {
        let Observation {
            case_count,
            candidate,
            baseline,
            ..
        } = observation;
        counts.cases += case_count;
        if let Some(candidate_mean) = candidate.compute_mean()
            && let Some(baseline_mean) = baseline.map_or(Some(0.0), CaseAggregate::compute_mean)
        {
            counts.observed += case_count;
            candidate_sum.add_term(candidate_mean * case_count as f64);
            baseline_sum.add_term(baseline_mean * case_count as f64);
        }
        if observation.is_incomplete() {
            counts.missing += case_count;
            let fraction = candidate
                .compute_missing_fraction()
                .max(baseline.map_or(0.0, CaseAggregate::compute_missing_fraction));
            missing_weight.add_term(fraction * case_count as f64);
            match candidate.missing_reason {
                Some(reason) => *counts.missing_by_reason.entry(reason).or_default() += case_count,
                None => counts.missing_in_baseline += case_count,
            }
        }
    });
    counts.missing_fraction =
        round_to_significant_digits(missing_weight.get_total() / counts.cases.max(1) as f64);
    let cluster_sizes = observations.count_cluster_sizes();
    counts.clusters = cluster_sizes.as_ref().map(|sizes| sizes.cluster_count);
    let [candidate_mean, baseline_mean] = [candidate_sum, baseline_sum].map(|sum| {
        (counts.observed > 0)
            .then(|| round_to_significant_digits(sum.get_total() / counts.observed as f64))
    });
    SummaryStatistics {
        counts,
        candidate_mean,
        baseline_mean: baseline_mean.filter(|_| observations.is_paired),
        has_unequal_clusters: cluster_sizes.is_some_and(|sizes| !sizes.are_equal),
    }
}
