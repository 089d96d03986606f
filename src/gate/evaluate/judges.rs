//! Whether a metric may decide a release: code computed it, or labels validate its judge.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::decision::{JudgeAssessment, Reason};
use crate::gate::data::case_set::CaseSet;
use crate::gate::data::metric::Metric;
use crate::gate::data::overrides::list_label_criteria;
use crate::gate::data::rubrics::RubricIndex;
use crate::gate::data::system_data::SystemData;
use crate::judge::{ConfusionMatrix, JudgeStatus};
use crate::labels::{JudgeQuery, LabelledAnswer, Labels, count_labels};
use crate::policy::{Derivation, Inference};

/// The judges behind one metric: none if code computed it, several if its components are validated separately.
#[derive(Clone, Debug, Default)]
pub(crate) struct JudgeValidation {
    pub(crate) assessments: Vec<JudgeAssessment>,
}

impl JudgeValidation {
    fn get_status(&self) -> JudgeStatus {
        let statuses = self.assessments.iter().map(|assessment| assessment.status);
        statuses.max().unwrap_or(JudgeStatus::Validated)
    }

    fn has_labels(&self) -> bool {
        self.assessments
            .iter()
            .any(|assessment| assessment.check.is_some() || assessment.stale_labels > 0)
    }

    /// Why the metric cannot decide a rule, if it cannot.
    pub(crate) fn find_unmet_reason(&self) -> Option<Reason> {
        match self.get_status() {
            JudgeStatus::Validated | JudgeStatus::Unchecked => None,
            JudgeStatus::NotValidated => Some(Reason::EvaluatorNotValidated),
            JudgeStatus::RecalibrationRequired => Some(Reason::EvaluatorRecalibrationRequired),
            JudgeStatus::BelowBar => Some(Reason::EvaluatorBelowPolicyBar),
        }
    }
}

/// The labels that apply to one metric's judge, each with its case's index if the run has that case.
type IndexedLabels<'a> = Vec<(Option<u32>, LabelledAnswer<'a>)>;

/// What a label counts once for, under population inference.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum IndependentUnit<'a> {
    Cluster(u32),
    Case(&'a str),
}

/// Validates each of one system's metrics once.
pub(crate) struct JudgeValidator<'s, 'a> {
    data: &'s SystemData<'a>,
    baseline: Option<&'s SystemData<'a>>,
    labels: &'s Labels,
    /// By metric, and by whether the inference is `suite`.
    validations: RefCell<HashMap<(String, bool), JudgeValidation>>,
    labels_by_metric: RefCell<HashMap<String, Rc<IndexedLabels<'s>>>>,
}

impl<'s, 'a> JudgeValidator<'s, 'a> {
    pub(crate) fn new(
        data: &'s SystemData<'a>,
        baseline: Option<&'s SystemData<'a>>,
        labels: &'s Labels,
    ) -> Self {
        Self {
            data,
            baseline,
            labels,
            validations: RefCell::default(),
            labels_by_metric: RefCell::default(),
        }
    }

    pub(crate) fn validate_metric(&self, metric: &Metric, inference: Inference) -> JudgeValidation {
        let key = (metric.name.clone(), inference == Inference::Suite);
        if let Some(validation) = self.validations.borrow().get(&key) {
            return validation.clone();
        }
        let validation = self.validate_metric_uncached(metric, inference);
        self.validations
            .borrow_mut()
            .insert(key, validation.clone());
        validation
    }

    /// For each judge of a validated metric, its labels on `cases`. Empty if there is no judge to allow for.
    pub(crate) fn count_slice_labels(
        &self,
        validation: &JudgeValidation,
        cases: &CaseSet,
        inference: Inference,
    ) -> Vec<ConfusionMatrix> {
        if validation.get_status() != JudgeStatus::Validated {
            return Vec::new();
        }
        let assessments = validation.assessments.iter();
        assessments
            .map(|assessment| self.count_assessed_labels(assessment, cases, inference))
            .collect()
    }

    /// The labels on `cases` of a judge that this validator has assessed.
    ///
    /// A label on a case that the run lacks has no tags, so it counts only for the whole suite.
    pub(crate) fn count_assessed_labels(
        &self,
        assessment: &JudgeAssessment,
        cases: &CaseSet,
        inference: Inference,
    ) -> ConfusionMatrix {
        let labels = Rc::clone(&self.labels_by_metric.borrow()[&assessment.metric]);
        self.count_indexed_labels(&labels, cases, inference)
    }

    fn count_indexed_labels(
        &self,
        labels: &IndexedLabels<'s>,
        cases: &CaseSet,
        inference: Inference,
    ) -> ConfusionMatrix {
        let is_whole_suite = cases.len() == self.data.view.count_cases() as usize;
        let answers = labels
            .iter()
            .filter(|(case, _)| is_whole_suite || case.is_some_and(|case| cases.contains(case)))
            .map(|(_, answer)| *answer);
        count_labels(answers, inference, |case_id| self.find_unit(case_id))
    }

    fn find_unit(&self, case_id: &'s str) -> IndependentUnit<'s> {
        if let Some(clusters) = &self.data.clusters
            && let Some(case) = self.data.view.suite.cases.find_id(case_id)
            && let Some(cluster) = clusters.get_cluster(case)
        {
            IndependentUnit::Cluster(cluster)
        } else {
            IndependentUnit::Case(case_id)
        }
    }

    fn validate_metric_uncached(&self, metric: &Metric, inference: Inference) -> JudgeValidation {
        if !metric.is_judged() {
            return JudgeValidation::default();
        }
        let own = JudgeValidation {
            assessments: vec![self.assess_judge(metric, inference)],
        };
        if !matches!(
            own.get_status(),
            JudgeStatus::NotValidated | JudgeStatus::RecalibrationRequired
        ) {
            return own;
        }
        let indirect = if metric.is_verdict() {
            self.validate_components(metric, inference)
        } else {
            self.validate_score(metric, inference)
        };
        match indirect {
            Some(indirect)
                if indirect.get_status() == JudgeStatus::Validated || !own.has_labels() =>
            {
                indirect
            }
            _ => own,
        }
    }

    /// A combined verdict is validated if each of its judged components is.
    fn validate_components(
        &self,
        metric: &Metric,
        inference: Inference,
    ) -> Option<JudgeValidation> {
        let mut validation = JudgeValidation::default();
        for name in &metric.components {
            let component = self.data.metrics.resolve_metric(name).ok()?;
            for assessment in self.validate_metric(&component, inference).assessments {
                if !validation.assessments.contains(&assessment) {
                    validation.assessments.push(assessment);
                }
            }
        }
        // While no component has labels, one sheet on the combination is less work than several.
        (validation.assessments.len() == 1 || validation.has_labels()).then_some(validation)
    }

    /// A score has the best validation among the verdicts that are derived from it.
    fn validate_score(&self, metric: &Metric, inference: Inference) -> Option<JudgeValidation> {
        let names = &self.data.metrics.names;
        let mut verdict_names: Vec<String> = names.find_verdict(&metric.name).into_iter().collect();
        verdict_names.retain(|name| names.is_verdict(name));
        for (name, spec) in &self.data.policy.metrics {
            if let Some(Derivation::From { source, .. }) = &spec.value.derivation
                && source.value == metric.name
                && names.is_derived(name)
            {
                verdict_names.push(name.clone());
            }
        }
        let mut validations = Vec::new();
        for name in verdict_names {
            // A verdict that is only declared deterministic is no evidence about the score's judge.
            if let Ok(verdict) = self.data.metrics.resolve_metric(&name)
                && verdict.is_judged()
            {
                validations.push(self.validate_metric(&verdict, inference));
            }
        }
        validations
            .into_iter()
            .min_by_key(JudgeValidation::get_status)
    }

    /// Assesses the judge of `metric` on the labels of `metric` itself.
    pub(crate) fn assess_judge(&self, metric: &Metric, inference: Inference) -> JudgeAssessment {
        let (policy, suite) = (self.data.policy, self.data.view.suite);
        let judge = metric.get_judge();
        let history =
            std::cell::LazyCell::new(|| RubricHistory::new(self.data, self.baseline, &metric.name));
        let matched = self.labels.match_judge(&JudgeQuery {
            criteria: &list_label_criteria(self.data, &metric.name),
            judge: judge.as_ref(),
            is_rubric_current: &|case_id, digest| history.is_current(case_id, digest),
        });
        let labels: IndexedLabels<'s> = matched
            .answers
            .iter()
            .map(|answer| (suite.cases.find_id(answer.case_id), *answer))
            .collect();
        let counts = self.count_indexed_labels(
            &labels,
            &CaseSet::All(self.data.view.count_cases()),
            inference,
        );
        self.labels_by_metric
            .borrow_mut()
            .insert(metric.name.clone(), Rc::new(labels));
        let check = (counts.count_labels() > 0)
            .then(|| counts.validate_judge(policy.judge_thresholds, policy.get_alpha()));
        let status = match &check {
            _ if !policy.require_validated_evaluators => JudgeStatus::Unchecked,
            Some(check) => check.status,
            None if matched.stale_count > 0 => JudgeStatus::RecalibrationRequired,
            None => JudgeStatus::NotValidated,
        };
        JudgeAssessment {
            metric: metric.name.clone(),
            status,
            judge_version: judge.as_ref().and_then(|judge| judge.version.clone()),
            judge: judge.map(|judge| judge.name),
            polarity: metric.metadata.polarity,
            model_graded: metric.is_model_graded(),
            needs_verdict: !metric.is_verdict(),
            stale_labels: matched.stale_count,
            stale_cause: matched.stale_cause,
            dependent_labels: matched.answers.len() as u64 - counts.count_labels(),
            check,
        }
    }
}

/// One metric's rubrics in the candidate and in the baseline.
struct RubricHistory<'s, 'a> {
    data: &'s SystemData<'a>,
    rubrics: RubricIndex,
    baseline: Option<(&'s SystemData<'a>, RubricIndex)>,
    /// Whether the baseline shows that some case's rubric has changed.
    has_changed: bool,
}

impl<'s, 'a> RubricHistory<'s, 'a> {
    fn new(
        data: &'s SystemData<'a>,
        baseline: Option<&'s SystemData<'a>>,
        metric_name: &str,
    ) -> Self {
        let rubrics = RubricIndex::new(data, metric_name);
        let baseline = baseline.map(|baseline| (baseline, RubricIndex::new(baseline, metric_name)));
        let mut history = Self {
            data,
            rubrics,
            baseline,
            has_changed: false,
        };
        if let Some((_, baseline_rubrics)) = &history.baseline {
            history.has_changed = history.rubrics.is_disjoint_from(baseline_rubrics)
                || history.rubrics.iter_cases().any(|case| {
                    let digest = history.find_baseline_digest(data.view.suite.cases.get(case));
                    digest.is_some_and(|digest| !history.rubrics.is_in_use(Some(case), digest))
                });
        }
        history
    }

    fn find_baseline_digest(&self, case_id: &str) -> Option<u64> {
        let (baseline, rubrics) = self.baseline.as_ref()?;
        rubrics.get_case_digest(baseline.view.suite.cases.find_id(case_id)?)
    }

    /// Whether a label's rubric is still in use. A label without a digest is assumed to have the baseline's.
    fn is_current(&self, case_id: &str, digest: Option<u64>) -> bool {
        match digest.or_else(|| self.find_baseline_digest(case_id)) {
            Some(digest) => self
                .rubrics
                .is_in_use(self.data.view.suite.cases.find_id(case_id), digest),
            None => !self.has_changed,
        }
    }
}
