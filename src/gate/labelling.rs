//! A run's answers as the `labels` commands see them, and the labels that the policy's rules need.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::data::case_set::CaseSet;
use super::data::metric::Metric;
use super::data::rubrics::{RubricIndex, collect_source_metrics};
use super::data::selection::select_cases;
use super::data::slices::split_cases;
use super::data::system_data::SystemData;
use super::data::system_view::AttemptRange;
use super::evaluate::judges::JudgeValidator;
use super::validate::polarity::infer_polarities;
use crate::decision::JudgeAssessment;
use crate::diagnostic::{Diagnostic, GateCode};
use crate::labels::{
    AnswerSet, AttemptVerdict, LabelDemand, Labels, Population, estimate_validation_demand,
    find_required_bad_count, identify_answers,
};
use crate::policy::{Check, Inference, Rule, Statistic};
use crate::run::{MetricRole, Polarity, Value};
use crate::stats::{Sample, compute_analysis_schedule};
use crate::text::quote_name;

/// The labelled bad answers that a slice is given when its rule is not a limit on the verdict's rate.
const DEFAULT_SLICE_BAD_COUNT: u64 = 10;

/// One system's verdicts on the criterion that is being labelled.
pub struct LabellingSource<'s, 'a> {
    data: &'s SystemData<'a>,
    metric: Rc<Metric>,
    polarity: Option<Polarity>,
}

impl<'s, 'a> LabellingSource<'s, 'a> {
    /// Resolves the verdict that `criterion` names. `None` if the system does not have it.
    pub fn from_criterion(
        data: &'s SystemData<'a>,
        criterion: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(name) = data.metrics.names.find_metric(criterion, true) else {
            return Ok(None);
        };
        let metric = data.metrics.resolve_metric(&name)?;
        if !metric.is_verdict() {
            let message = format!(
                "{} is a score, and people label verdicts",
                quote_name(&name)
            );
            let example = format!("metrics: {{{name}_ok: {{from: {name}, pass_min: …}}}}");
            let help = format!(
                "add one to the policy, like {}, and label that",
                quote_name(&example)
            );
            return Err(Diagnostic::new(GateCode::WrongMetricKind, message).with_help(help));
        }
        let polarity = infer_polarities(data, &mut Vec::new())
            .get(&name)
            .copied()
            .or(metric.metadata.polarity);
        Ok(Some(Self {
            data,
            metric,
            polarity,
        }))
    }

    pub fn get_criterion(&self) -> &str {
        &self.metric.name
    }

    /// Every answer that has a verdict, with the judge's own verdict.
    pub fn collect_answers(&self) -> AnswerSet<'a> {
        let (suite, system) = (self.data.view.suite, self.data.view.system);
        let name = &self.metric.name;
        let rubrics = RubricIndex::new(self.data, name);
        let units = self.list_units();
        let mut verdicts = Vec::new();
        for (attempt_index, value) in self.metric.values.iter().enumerate() {
            if let Value::Verdict(judge_passed) = value {
                let case_index = system.get_case(attempt_index);
                verdicts.push(AttemptVerdict {
                    attempt_index,
                    case_index,
                    case_id: suite.cases.get(case_index),
                    unit: units[case_index as usize],
                    rubric_digest: rubrics.get_attempt_digest(attempt_index),
                    judge_passed,
                });
            }
        }
        AnswerSet {
            criterion: name.clone(),
            check_name: self.data.metrics.names.find_check(name).map(str::to_owned),
            judge: self.metric.get_judge(),
            bad_verdict: self.polarity.map(|polarity| polarity == Polarity::Lower),
            source_metrics: self.list_source_metrics(),
            answers: identify_answers(system, &verdicts),
        }
    }

    /// The judge's status on `labels`, under the policy's inference.
    pub fn assess_judge(&self, labels: &Labels) -> JudgeAssessment {
        let validator = JudgeValidator::new(self.data, None, labels);
        let assessment = validator.assess_judge(&self.metric, self.get_inference());
        JudgeAssessment {
            polarity: self.polarity,
            ..assessment
        }
    }

    /// `suite` if every rule on the criterion has it, and otherwise `population`, which is stricter.
    pub fn get_inference(&self) -> Inference {
        let policy = self.data.policy;
        let rules = self.list_rules();
        if rules.is_empty() {
            policy.inference
        } else if rules
            .iter()
            .all(|(rule, _)| rule.inference.unwrap_or(policy.inference) == Inference::Suite)
        {
            Inference::Suite
        } else {
            Inference::Population
        }
    }

    /// By case, the least case id in its cluster.
    fn list_units(&self) -> Vec<&'a str> {
        let mut units: Vec<&str> = self.data.view.suite.cases.iter().collect();
        let Some(clusters) = &self.data.clusters else {
            return units;
        };
        let mut least_ids: HashMap<u32, &str> = HashMap::new();
        for (case, &case_id) in (0..).zip(&units) {
            if let Some(cluster) = clusters.get_cluster(case) {
                let least_id = least_ids.entry(cluster).or_insert(case_id);
                *least_id = case_id.min(least_id);
            }
        }
        for (case, unit) in (0..).zip(&mut units) {
            if let Some(cluster) = clusters.get_cluster(case) {
                *unit = least_ids[&cluster];
            }
        }
        units
    }

    /// The verdict's source metrics under both of their names, or `None` if one is an aggregate.
    fn list_source_metrics(&self) -> Option<Vec<String>> {
        let names = &self.data.metrics.names;
        let mut sources = Vec::new();
        for source in collect_source_metrics(self.data, &self.metric.name) {
            if matches!(
                self.data.view.system.metrics[&source].metadata.role,
                Some(MetricRole::Aggregate(_))
            ) {
                return None;
            }
            sources.extend(names.find_verdict(&source));
            sources.extend(names.find_check(&source).map(str::to_owned));
            sources.push(source);
        }
        Some(sources)
    }

    /// The rules whose metric may be validated by labels on the criterion, each with that metric's name.
    fn list_rules(&self) -> Vec<(&'a Rule, String)> {
        let own_sources = self.list_source_metrics().unwrap_or_default();
        let mut rules = Vec::new();
        for rule in &self.data.policy.rules {
            if let Some(name) = self.data.metrics.names.find_rule_metric(rule)
                && (name == self.metric.name
                    || collect_source_metrics(self.data, &name)
                        .iter()
                        .any(|source| own_sources.contains(source)))
            {
                rules.push((rule, name));
            }
        }
        rules
    }

    fn split_rule_cases(&self, rule: &Rule) -> BTreeMap<Option<&'a str>, CaseSet> {
        let cases = select_cases(&self.data.view, &rule.filter);
        let for_each = rule.for_each.as_ref().map(|tag| tag.value.as_str());
        let slices = split_cases(&self.data.view, &self.metric, cases, for_each);
        slices
            .into_iter()
            .map(|(name, slice)| (name, slice.cases))
            .collect()
    }

    /// The class of answers that `rule` limits, and how many labels of it the slice `cases` needs in all.
    fn estimate_slice_demand(
        &self,
        rule: &Rule,
        reads_criterion: bool,
        cases: &CaseSet,
    ) -> Option<(bool, u64)> {
        let (bad_verdict, limit) = match rule.check {
            Check::FailureRate(limit) if reads_criterion => (false, limit.value),
            Check::Interval {
                statistic: Statistic::Mean { .. },
                min: Some(min),
                ..
            } if reads_criterion => (false, 1.0 - min.value),
            Check::Interval {
                statistic: Statistic::Mean { .. },
                max: Some(max),
                ..
            } if reads_criterion => (true, max.value),
            _ if cases.len() == self.data.view.count_cases() as usize => return None,
            _ => {
                return Some((
                    self.polarity == Some(Polarity::Lower),
                    DEFAULT_SLICE_BAD_COUNT,
                ));
            }
        };
        let (mut case_count, mut attempt_count, mut bad_count) = (0.0, 0.0, 0.0);
        for case in cases.iter() {
            let previous_count = attempt_count;
            self.data
                .view
                .for_each_value(&self.metric, case, AttemptRange::ALL, |value| {
                    if let Value::Verdict(verdict) = value {
                        attempt_count += 1.0;
                        bad_count += f64::from(verdict == bad_verdict);
                    }
                });
            case_count += f64::from(attempt_count > previous_count);
        }
        if attempt_count == 0.0 {
            return None;
        }
        let policy = self.data.policy;
        let unit_count: f64 = match rule.inference.unwrap_or(policy.inference) {
            Inference::Population => case_count,
            Inference::Suite => f64::max(attempt_count, case_count * f64::from(policy.max_rounds)),
        };
        let bad_units = unit_count * bad_count / attempt_count;
        let sample = Sample::from_binary_counts(bad_units, unit_count - bad_units);
        let alpha = policy.get_alpha()
            * compute_analysis_schedule(policy.max_rounds)
                .last()?
                .alpha_fraction;
        Some((bad_verdict, find_required_bad_count(&sample, limit, alpha)?))
    }
}

/// The additional labels that validation and the policy's rules need, on the last of `sources`.
///
/// `population` is drawn from the answer sets of `sources`, in the same order.
pub fn list_label_demands(
    sources: &[LabellingSource<'_, '_>],
    population: &Population<'_>,
    labels: &Labels,
) -> Vec<LabelDemand> {
    let Some(current) = sources.last() else {
        return Vec::new();
    };
    // By source and case, the number of drawable answers with each verdict.
    let mut verdict_counts: Vec<Vec<[u64; 2]>> = sources
        .iter()
        .map(|source| vec![[0; 2]; source.data.view.count_cases() as usize])
        .collect();
    for drawn in &population.answers[..population.useful_count] {
        verdict_counts[drawn.set_index][drawn.answer.case_index as usize]
            [usize::from(drawn.answer.judge_passed)] += 1;
    }
    let validator = JudgeValidator::new(current.data, None, labels);
    let assessment = validator.assess_judge(&current.metric, current.get_inference());
    let mut demands = Vec::new();
    for verdict in [false, true] {
        demands.push(LabelDemand {
            rule_id: None,
            verdict,
            label_count: estimate_validation_demand(assessment.check.as_ref(), verdict),
            answer_count: population.useful_count as u64,
            judged_count: verdict_counts
                .iter()
                .flatten()
                .map(|counts| counts[usize::from(verdict)])
                .sum(),
        });
    }
    for (rule, metric_name) in current.list_rules() {
        if !rule.check.has_interval() {
            continue;
        }
        let inference = rule.inference.unwrap_or(current.data.policy.inference);
        let slices_by_source: Vec<_> = sources
            .iter()
            .map(|source| source.split_rule_cases(rule))
            .collect();
        for (group, cases) in &slices_by_source[sources.len() - 1] {
            let Some((verdict, required_count)) =
                current.estimate_slice_demand(rule, metric_name == current.metric.name, cases)
            else {
                continue;
            };
            let labelled_count = validator
                .count_assessed_labels(&assessment, cases, inference)
                .count_class(verdict);
            let mut demand = LabelDemand {
                rule_id: Some(rule.id.clone()),
                verdict,
                label_count: required_count.saturating_sub(labelled_count),
                answer_count: 0,
                judged_count: 0,
            };
            for (slices, counts_by_case) in slices_by_source.iter().zip(&verdict_counts) {
                for case in slices.get(group).into_iter().flat_map(CaseSet::iter) {
                    let counts = counts_by_case[case as usize];
                    demand.answer_count += counts[0] + counts[1];
                    demand.judged_count += counts[usize::from(verdict)];
                }
            }
            demands.push(demand);
        }
    }
    demands
}
