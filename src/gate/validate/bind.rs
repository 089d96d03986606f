//! Binds each rule to its metric in the candidate and in the baseline.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;

use super::compatibility::find_incompatibility;
use super::polarity::{Polarities, infer_polarities};
use super::requirement::build_requirement;
use crate::decision::{Incompatibility, Notice, Requirement, RuleKind};
use crate::diagnostic::Diagnostic;
use crate::gate::data::metric::Metric;
use crate::gate::data::overrides::resolve_overridden_metric;
use crate::gate::data::pairing::Candidate;
use crate::gate::data::replies::{void_cached_replies, void_passes_without_reply};
use crate::gate::data::retries::{Retries, RetryValues, fill_missing_values};
use crate::gate::data::system_data::SystemData;
use crate::labels::Labels;
use crate::policy::{Inference, Rule};
use crate::run::Polarity;
use crate::run::names::FILE_TAG;

/// The tags that a report breaks rates down by, whether or not a rule names them.
pub const BREAKDOWN_TAGS: [&str; 8] = [
    "plugin",
    "category",
    "topic",
    "risk",
    "probe",
    "strategy",
    "technique",
    "metadata_file",
];

/// A rule on one system.
pub(crate) struct BoundRule<'a> {
    pub(crate) rule: &'a Rule,
    /// The values that the rule's test reads.
    pub(crate) metric: Rc<Metric>,
    /// The metric as the run has it, before labels and retries apply.
    pub(crate) original_metric: Rc<Metric>,
    /// The baseline's metric of the same name, if it has one with the same unit.
    pub(crate) baseline_metric: Option<Rc<Metric>>,
    /// For a rule that needs a baseline, why it cannot be compared with this one.
    pub(crate) incompatibility: Option<Incompatibility>,
    /// Under `confirm`, the retries, which then fill nothing in `metric`.
    pub(crate) retry_values: RetryValues,
    pub(crate) requirement: Requirement,
}

/// The rules whose metric one system has.
pub(crate) struct BoundRuleSet<'a> {
    pub(crate) candidate: &'a Candidate<'a>,
    pub(crate) polarities: Polarities,
    pub(crate) rules: Vec<BoundRule<'a>>,
    /// What labels and retries changed in the rules' metrics.
    pub(crate) notices: Vec<Notice>,
    /// The metrics that rules share.
    prepared_metrics: HashMap<(String, Preparation), Rc<Metric>>,
}

/// The changes that a rule needs in the values of its metric.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Preparation {
    is_baseline: bool,
    applies_labels: bool,
    voids_cached_replies: bool,
    fills_missing_values: bool,
}

/// Binds every rule to `candidate`, and adds to `errors` each that does not fit.
pub(crate) fn bind_rules<'a>(
    candidate: &'a Candidate<'a>,
    labels: &Labels,
    errors: &mut Vec<Diagnostic>,
) -> BoundRuleSet<'a> {
    let polarities = infer_polarities(&candidate.data, errors);
    let mut rule_set = BoundRuleSet {
        candidate,
        polarities,
        rules: Vec::new(),
        notices: Vec::new(),
        prepared_metrics: HashMap::new(),
    };
    for rule in &candidate.data.policy.rules {
        if let Some(name) = candidate.data.metrics.names.find_rule_metric(rule)
            && let Err(error) = rule_set.bind_rule(rule, &name, labels)
        {
            errors.push(error);
        }
    }
    rule_set
}

impl<'a> BoundRuleSet<'a> {
    fn bind_rule(&mut self, rule: &'a Rule, name: &str, labels: &Labels) -> Result<(), Diagnostic> {
        let Candidate {
            data,
            baseline,
            retries,
        } = self.candidate;
        let original_metric = data.metrics.resolve_metric(name)?;
        let requirement = build_requirement(
            rule,
            data,
            &original_metric,
            self.polarities.get(name).copied(),
        )?;
        let kind = requirement.kind;
        let preparation = Preparation {
            is_baseline: false,
            applies_labels: matches!(
                kind,
                RuleKind::Rate | RuleKind::FailureRate | RuleKind::Failures | RuleKind::Passes
            ),
            voids_cached_replies: requirement.inference == Inference::Suite
                && (kind.has_interval()
                    || kind == RuleKind::NoSignificantDrop
                    || requirement.confirm),
            fills_missing_values: !requirement.confirm,
        };
        let metric = self.prepare_metric(data, retries, &original_metric, labels, preparation);

        let (mut baseline_metric, mut incompatibility) = (None, None);
        if let Some(baseline) = baseline
            && baseline.data.metrics.names.has_metric(name)
        {
            let resolved = match baseline.data.metrics.resolve_metric(name) {
                Err(error) if rule.check.needs_baseline() => return Err(error),
                result => result.ok(),
            };
            if let Some(resolved) = resolved {
                if rule.check.needs_baseline() {
                    incompatibility = find_incompatibility(&original_metric, &resolved);
                }
                if resolved.get_unit() == metric.get_unit() {
                    let preparation = Preparation {
                        is_baseline: true,
                        applies_labels: false,
                        fills_missing_values: true,
                        ..preparation
                    };
                    baseline_metric = Some(self.prepare_metric(
                        &baseline.data,
                        &baseline.retries,
                        &resolved,
                        labels,
                        preparation,
                    ));
                }
            }
        }
        let retry_values = if requirement.confirm {
            retries.collect_values(&metric, requirement.polarity)
        } else {
            RetryValues::new()
        };
        self.rules.push(BoundRule {
            rule,
            metric,
            original_metric,
            baseline_metric,
            incompatibility,
            retry_values,
            requirement,
        });
        Ok(())
    }

    fn prepare_metric(
        &mut self,
        data: &SystemData<'_>,
        retries: &Retries<'_>,
        original: &Rc<Metric>,
        labels: &Labels,
        preparation: Preparation,
    ) -> Rc<Metric> {
        let key = (original.name.clone(), preparation);
        if let Some(metric) = self.prepared_metrics.get(&key) {
            return Rc::clone(metric);
        }
        let polarity = self.get_polarity(original);
        let mut metric = Rc::clone(original);
        if preparation.applies_labels {
            let overridden = resolve_overridden_metric(data, labels, original, polarity);
            if let attempt_count @ 1.. = overridden.cleared_count + overridden.failed_count {
                self.notices.push(Notice::OverruledVerdicts {
                    metric: metric.name.clone(),
                    attempt_count,
                });
            }
            metric = overridden.metric;
        }
        metric = void_passes_without_reply(data.view.system, metric, polarity);
        if preparation.voids_cached_replies {
            metric = void_cached_replies(data.view.system, metric);
        }
        if preparation.fills_missing_values {
            let retry_values = retries.collect_values(&metric, polarity);
            let attempt_count = fill_missing_values(data, &mut metric, &retry_values);
            if attempt_count > 0
                && !preparation.is_baseline
                && !self
                    .notices
                    .iter()
                    .any(|notice| matches!(notice, Notice::FilledByRetries { .. }))
            {
                self.notices.push(Notice::FilledByRetries { attempt_count });
            }
        }
        self.prepared_metrics.insert(key, Rc::clone(&metric));
        metric
    }

    /// The candidate's `metric` as a summary reports it: as judged, with its retries.
    pub(crate) fn prepare_summary_metric(&self, metric: Rc<Metric>) -> Rc<Metric> {
        let Candidate { data, retries, .. } = self.candidate;
        let polarity = self.get_polarity(&metric);
        let mut metric = void_passes_without_reply(data.view.system, metric, polarity);
        let retry_values = retries.collect_values(&metric, polarity);
        fill_missing_values(data, &mut metric, &retry_values);
        metric
    }

    pub(crate) fn get_polarity(&self, metric: &Metric) -> Option<Polarity> {
        self.polarities
            .get(&metric.name)
            .copied()
            .or(metric.metadata.polarity)
    }

    /// The standard tags, and those that rules group by.
    pub(crate) fn list_breakdown_tags(&self) -> IndexSet<&'a str> {
        let group_tags = self
            .candidate
            .data
            .policy
            .rules
            .iter()
            .filter_map(|rule| Some(rule.for_each.as_ref()?.value.as_str()));
        BREAKDOWN_TAGS
            .into_iter()
            .chain([FILE_TAG])
            .chain(group_tags)
            .collect()
    }
}
