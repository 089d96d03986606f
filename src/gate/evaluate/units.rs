//! Groups observations into independent units.

use foldhash::HashMap;

use super::float::CompensatedSum;
use super::observations::{CaseRef, Observation, Observations};
use crate::gate::data::clusters::Clusters;
use crate::stats::{Sample, SampleBuilder};

/// How dependent cases form units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grouping {
    /// Only the clusters that tags define. A FAIL rests on this, because different tests of one input
    /// that all fail are separate failures.
    TagClusters,
    /// All clusters, each weighted by its number of cases.
    AllClusters,
    /// All clusters, with equal weights. Only this bound is guaranteed if their sizes differ.
    ClusterMeans,
}

impl Observations<'_> {
    fn find_cluster(&self, clusters: &Clusters, case: CaseRef) -> Option<u32> {
        match case {
            CaseRef::Candidate(case) => clusters.get_cluster(case),
            CaseRef::Removed(baseline_case) => self
                .baseline?
                .find_removed_cluster(self.data, baseline_case),
            CaseRef::Unknown => None,
        }
    }

    /// The number of cases in each cluster. A case that is in none is a cluster of one.
    pub(crate) fn count_cluster_sizes(&self) -> Option<ClusterSizes> {
        let clusters = self.data.clusters.as_ref()?;
        let (mut sizes, mut single_count) = (HashMap::<u32, u64>::default(), 0);
        self.for_each_case(
            |observation| match self.find_cluster(clusters, observation.case) {
                Some(cluster) => *sizes.entry(cluster).or_default() += 1,
                None => single_count += observation.case_count,
            },
        );
        let reference_size = if single_count > 0 {
            1
        } else {
            sizes.values().next().copied().unwrap_or(1)
        };
        Some(ClusterSizes {
            cluster_count: sizes.len() as u64 + single_count,
            are_equal: sizes.values().all(|&size| size == reference_size),
        })
    }

    /// Whether every observation is one attempt and one unit.
    pub(crate) fn has_single_attempt_units(&self) -> bool {
        !self.data.view.has_repeats()
            && self.data.clusters.is_none()
            && self.unknown_count == 0
            && self.compute_effective_fraction().is_none()
    }

    /// The sample of independent units, where `get_value` maps each observation to a value from 0 to 1.
    #[inline]
    pub(crate) fn build_sample(
        &self,
        grouping: Grouping,
        get_value: impl Fn(&Observation) -> f64,
    ) -> Sample {
        let mut builder = SampleBuilder::default();
        let clusters = if grouping == Grouping::TagClusters {
            &self.data.tag_clusters
        } else {
            &self.data.clusters
        };
        for group in self.iter_attempt_groups() {
            let Some(clusters) = clusters else {
                self.for_each_class_in(group, |observation| {
                    builder.add_units(get_value(&observation), 1.0, observation.case_count as f64)
                });
                continue;
            };
            let mut sums: HashMap<u32, (CompensatedSum, f64)> = HashMap::default();
            self.for_each_case_in(group, |observation| {
                match self.find_cluster(clusters, observation.case) {
                    None => builder.add_units(
                        get_value(&observation),
                        1.0,
                        observation.case_count as f64,
                    ),
                    Some(cluster) => {
                        let (sum, size) = sums.entry(cluster).or_default();
                        sum.add_term(get_value(&observation));
                        *size += 1.0;
                    }
                }
            });
            for (sum, size) in sums.into_values() {
                match grouping {
                    Grouping::ClusterMeans => builder.add_units(sum.get_total() / size, 1.0, 1.0),
                    Grouping::TagClusters | Grouping::AllClusters => {
                        builder.add_units(sum.get_total(), size, 1.0)
                    }
                }
            }
        }
        let sample = builder.build_sample();
        match self.compute_effective_fraction() {
            Some(fraction) => sample.to_scaled(fraction),
            None => sample,
        }
    }

    /// Where cases are rewritings of seeds that the files do not link, the number of independent
    /// cases as a fraction of all: that of the most frequent variant.
    fn compute_effective_fraction(&self) -> Option<f64> {
        let (view, policy) = (&self.data.view, self.data.policy);
        let tag = view.find_tag(view.suite.unlinked_variant_tag.as_ref()?)?;
        if policy.is_clustering_disabled
            || policy
                .cluster_by
                .as_ref()
                .is_some_and(|name| view.find_tag(&name.value).is_some())
        {
            return None;
        }
        let mut counts = vec![0_u64; tag.values.len() + 1];
        for case in self.cases.iter() {
            counts[tag
                .get_values(case)
                .next()
                .map_or(0, |value| value as usize + 1)] += 1;
        }
        let max_count = counts.into_iter().max()?;
        (max_count < self.cases.len() as u64).then(|| max_count as f64 / self.cases.len() as f64)
    }
}

pub(crate) struct ClusterSizes {
    pub(crate) cluster_count: u64,
    pub(crate) are_equal: bool,
}
