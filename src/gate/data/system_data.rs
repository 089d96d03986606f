//! One system of one suite, as a policy reads it.

use std::rc::Rc;

use super::case_set::CaseSet;
use super::clusters::Clusters;
use super::metric::Metric;
use super::metrics::MetricResolver;
use super::system_view::SystemView;
use crate::policy::Policy;
use crate::run::{Coverage, Suite, System};

pub struct SystemData<'a> {
    pub view: Rc<SystemView<'a>>,
    pub metrics: MetricResolver<'a>,
    pub(crate) policy: &'a Policy,
    /// The clusters that tags define.
    pub(crate) tag_clusters: Option<Rc<Clusters>>,
    /// The same clusters, merged wherever cases have identical inputs.
    pub(crate) clusters: Option<Rc<Clusters>>,
}

impl<'a> SystemData<'a> {
    pub fn new(policy: &'a Policy, suite: &'a Suite, system: &'a System) -> Self {
        let view = Rc::new(SystemView::new(suite, system, policy));
        let tag_clusters = Clusters::from_tags(policy, &view).map(Rc::new);
        let clusters = Clusters::from_inputs(policy, &view, tag_clusters.as_deref())
            .map(Rc::new)
            .or_else(|| tag_clusters.clone());
        Self {
            metrics: MetricResolver::new(policy, Rc::clone(&view)),
            view,
            policy,
            tag_clusters,
            clusters,
        }
    }

    /// Whether identical inputs join cases that no tag does.
    pub(crate) fn has_input_clusters(&self) -> bool {
        self.clusters.as_ref().map(Rc::as_ptr) != self.tag_clusters.as_ref().map(Rc::as_ptr)
    }

    /// The whole suite, as the cases to visit and a number of further cases that have no value of `metric`.
    ///
    /// If few cases have a row, only those are listed, so the cost of a test does not grow with the others.
    /// The first `named_count` of the others are listed too, so that a report can name them.
    pub(crate) fn select_all_cases(&self, metric: &Metric, named_count: usize) -> (CaseSet, u64) {
        let (view, case_count) = (&self.view, self.view.count_cases());
        let are_cases_independent =
            self.clusters.is_none() && view.suite.unlinked_variant_tag.is_none();
        let Some(attempts) = metric
            .sparse_attempts
            .as_ref()
            .filter(|_| are_cases_independent && !view.has_repeats())
        else {
            return (CaseSet::All(case_count), 0);
        };
        let mut cases: Vec<u32> = attempts
            .iter()
            .map(|&attempt| view.system.get_case(attempt as usize))
            .collect();
        cases.sort_unstable();
        let is_optional = metric.metadata.coverage == Coverage::Listed;
        let absent_count = case_count as usize
            - if is_optional {
                view.system.count_cases()
            } else {
                cases.len()
            };
        let named_cases: Vec<u32> = (0..case_count)
            .filter(|case| {
                if is_optional {
                    view.iter_attempts(*case).next().is_none()
                } else {
                    cases.binary_search(case).is_err()
                }
            })
            .take(named_count.min(absent_count))
            .collect();
        cases.extend(&named_cases);
        cases.sort_unstable();
        (
            CaseSet::Listed(cases),
            (absent_count - named_cases.len()) as u64,
        )
    }

    /// The number of planned cases of which nothing else is known.
    pub(crate) fn count_unknown_cases(&self) -> u64 {
        let shortfall = self
            .policy
            .min_cases
            .unwrap_or(0)
            .saturating_sub(self.view.count_cases().into());
        self.view.suite.absent_case_count.max(shortfall)
    }
}
