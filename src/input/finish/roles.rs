//! Records the role of each metric.

use crate::input::formats::iter_aggregates;
use crate::run::{MetricRole, Suite, VERDICT_SUFFIX};

/// Marks the aggregates that the suite's format declares, and the verdict of each check.
pub(crate) fn assign_roles(suite: &mut Suite) {
    let aggregates: Vec<_> = iter_aggregates(suite.format).collect();
    for system in &mut suite.systems {
        for (name, column) in &mut system.metrics {
            if column.metadata.role.is_some() {
                continue;
            }
            if let Some(aggregate) = aggregates.iter().find(|aggregate| aggregate.name == name) {
                column.metadata.role = Some(MetricRole::Aggregate(aggregate.components));
            } else if let Some(check) = name.strip_suffix(VERDICT_SUFFIX) {
                column.metadata.role = Some(MetricRole::VerdictOf(check.to_owned()));
            }
        }
    }
}
