//! Whether the values of one metric in two runs can be compared.

use crate::decision::Incompatibility;
use crate::gate::data::metric::Metric;
use crate::run::Grader;

pub(crate) fn find_incompatibility(
    candidate_metric: &Metric,
    baseline_metric: &Metric,
) -> Option<Incompatibility> {
    let (candidate, baseline) = (&candidate_metric.metadata, &baseline_metric.metadata);
    if let (Some(candidate), Some(baseline)) = (&candidate.grader, &baseline.grader)
        && (candidate_metric.is_model_graded() || baseline_metric.is_model_graded())
        && !is_same_grader(candidate, baseline)
    {
        return Some(Incompatibility::Grader {
            baseline: baseline.clone(),
            candidate: candidate.clone(),
        });
    }
    let has_known_kinds = candidate.kind.is_some() && baseline.kind.is_some();
    if (has_known_kinds || candidate_metric.get_range() != baseline_metric.get_range())
        && candidate_metric.get_domain() != baseline_metric.get_domain()
    {
        return Some(Incompatibility::Scale {
            baseline: baseline_metric.get_domain(),
            candidate: candidate_metric.get_domain(),
        });
    }
    if let (Some(candidate), Some(baseline)) = (candidate.polarity, baseline.polarity)
        && candidate != baseline
    {
        return Some(Incompatibility::Polarity {
            baseline,
            candidate,
        });
    }
    if !candidate.thresholds.is_empty()
        && !baseline.thresholds.is_empty()
        && candidate.thresholds != baseline.thresholds
    {
        return Some(Incompatibility::Thresholds {
            baseline: baseline.thresholds.clone(),
            candidate: candidate.thresholds.clone(),
        });
    }
    None
}

/// Two graders that are neither code nor named count as the same.
fn is_same_grader(first: &Grader, second: &Grader) -> bool {
    first.get_judge() == second.get_judge() && (*first == Grader::Code) == (*second == Grader::Code)
}
