//! Groups of cases that are not independent of one another.

use foldhash::HashMap;

use super::system_view::SystemView;
use crate::policy::Policy;
use crate::run::Tag;
use crate::run::names::CLUSTER_TAG;

/// The name of clusters that consist only of cases with identical inputs.
const INPUT_CLUSTERS: &str = "input";

pub(crate) struct Clusters {
    /// The first tag that defines the clusters, or [`INPUT_CLUSTERS`].
    pub(crate) name: String,
    /// By case, the lowest case of its cluster. While clusters are merged, this is a union-find forest.
    root_by_case: Vec<u32>,
}

impl Clusters {
    /// The clusters of `cluster_by`, or else of the `cluster` tag, merged with those that the reader found.
    pub(crate) fn from_tags(policy: &Policy, view: &SystemView<'_>) -> Option<Self> {
        if policy.is_clustering_disabled {
            return None;
        }
        let mut clusters = None;
        for name in policy
            .cluster_by
            .iter()
            .map(|tag| tag.value.as_str())
            .chain([CLUSTER_TAG])
        {
            if let Some(tag) = view.find_tag(name)
                && !tag.values.is_empty()
            {
                clusters.insert(Self::new(name, view)).merge_by_tag(tag);
                break;
            }
        }
        for name in &view.suite.dependence_tags {
            if let Some(tag) = view.find_tag(name)
                && has_shared_value(tag, view)
            {
                clusters
                    .get_or_insert_with(|| Self::new(name, view))
                    .merge_by_tag(tag);
            }
        }
        clusters.map(Self::into_flattened)
    }

    /// `tag_clusters`, merged wherever cases have identical inputs. Returns `None` if that merges nothing.
    pub(crate) fn from_inputs(
        policy: &Policy,
        view: &SystemView<'_>,
        tag_clusters: Option<&Self>,
    ) -> Option<Self> {
        if policy.is_clustering_disabled || !view.suite.has_input_digests() {
            return None;
        }
        let mut clusters = match tag_clusters {
            Some(clusters) => Self {
                name: clusters.name.clone(),
                root_by_case: clusters.root_by_case.clone(),
            },
            None => Self::new(INPUT_CLUSTERS, view),
        };
        let mut first_case_by_digest = HashMap::default();
        let mut has_merged = false;
        for case in 0..view.count_cases() {
            if let Some(digest) = view.suite.get_input_digest(case) {
                has_merged |=
                    clusters.merge_cases(*first_case_by_digest.entry(digest).or_insert(case), case);
            }
        }
        has_merged.then(|| clusters.into_flattened())
    }

    fn new(name: &str, view: &SystemView<'_>) -> Self {
        Self {
            name: name.to_owned(),
            root_by_case: (0..view.count_cases()).collect(),
        }
    }

    fn merge_by_tag(&mut self, tag: &Tag) {
        let mut first_case_by_value = vec![None; tag.values.len()];
        for case in 0..self.root_by_case.len() as u32 {
            for value in tag.get_values(case) {
                self.merge_cases(
                    *first_case_by_value[value as usize].get_or_insert(case),
                    case,
                );
            }
        }
    }

    /// Returns whether the two cases were in different clusters.
    fn merge_cases(&mut self, first: u32, second: u32) -> bool {
        let (first, second) = (self.find_root(first), self.find_root(second));
        self.root_by_case[first.max(second) as usize] = first.min(second);
        first != second
    }

    fn find_root(&mut self, mut case: u32) -> u32 {
        while self.root_by_case[case as usize] != case {
            let grandparent = self.root_by_case[self.root_by_case[case as usize] as usize];
            self.root_by_case[case as usize] = grandparent;
            case = grandparent;
        }
        case
    }

    /// Points every case at its root. A parent is never above its child, so one pass is enough.
    fn into_flattened(mut self) -> Self {
        for case in 0..self.root_by_case.len() {
            self.root_by_case[case] = self.root_by_case[self.root_by_case[case] as usize];
        }
        self
    }

    /// A number that is equal for exactly the cases of one cluster.
    #[inline]
    pub(crate) fn get_cluster(&self, case: u32) -> Option<u32> {
        self.root_by_case.get(case as usize).copied()
    }
}

fn has_shared_value(tag: &Tag, view: &SystemView<'_>) -> bool {
    (0..view.count_cases())
        .flat_map(|case| tag.get_values(case))
        .count()
        > tag.values.len()
}
