//! Resolves a metric from the run's columns and the policy's `metrics:` section.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::metric::Metric;
use super::metric_names::MetricNames;
use super::system_view::SystemView;
use crate::diagnostic::{Diagnostic, ErrorCode, GateCode, PolicyCode, TableCode};
use crate::policy::{Derivation, Limit, MetricSpec, Policy, Span, Spanned};
use crate::run::names::is_measurement_name;
use crate::run::{
    Components, Coverage, Grader, MetricKind, MetricMetadata, MetricRole, MissingReason, Polarity,
    Safety, Scale, Value, combine_verdicts,
};
use crate::text::{quote_name, quote_result_name};

pub struct MetricResolver<'a> {
    pub names: MetricNames<'a>,
    policy: &'a Policy,
    view: Rc<SystemView<'a>>,
    cache: RefCell<HashMap<String, Rc<Metric>>>,
}

impl<'a> MetricResolver<'a> {
    pub(crate) fn new(policy: &'a Policy, view: Rc<SystemView<'a>>) -> Self {
        Self {
            names: MetricNames::new(policy, view.system),
            policy,
            view,
            cache: RefCell::default(),
        }
    }

    /// Resolves and caches the metric `name`, which must be in `self.names`.
    pub fn resolve_metric(&self, name: &str) -> Result<Rc<Metric>, Diagnostic> {
        let metric = self.resolve_metric_uncached(name)?;
        self.cache
            .borrow_mut()
            .entry(name.to_owned())
            .or_insert_with(|| Rc::clone(&metric));
        Ok(metric)
    }

    /// Resolves the metric `name` without adding it to the cache.
    pub(crate) fn resolve_metric_uncached(&self, name: &str) -> Result<Rc<Metric>, Diagnostic> {
        if let Some(metric) = self.cache.borrow().get(name) {
            return Ok(Rc::clone(metric));
        }
        let spec = self.policy.metrics.get(name);
        let mut metric = match spec.and_then(|spec| spec.value.derivation.as_ref()) {
            Some(Derivation::From {
                source,
                pass_min,
                pass_max,
            }) if self.names.is_derived(name) => {
                self.apply_thresholds(name, source, *pass_min, *pass_max)?
            }
            Some(Derivation::All(sources)) if self.names.is_derived(name) => {
                self.combine_sources(name, sources)?
            }
            _ => self.read_column(name),
        };
        // A check's declarations also hold for its verdict, except those about its score.
        if let Some(check) = self.names.find_check(name)
            && let Some(check_spec) = self.policy.metrics.get(check)
        {
            let mut inherited = check_spec.value.clone();
            if self.names.has_metric(check) {
                inherited.range = None;
                inherited.polarity = None;
            }
            self.apply_spec(&mut metric, &inherited, check_spec.span)?;
        }
        if let Some(spec) = spec {
            self.apply_spec(&mut metric, &spec.value, spec.span)?;
        }
        Ok(Rc::new(metric))
    }

    fn make_error(
        &self,
        span: Span,
        code: impl Into<ErrorCode>,
        message: String,
        help: &str,
    ) -> Diagnostic {
        self.policy
            .document
            .make_error(span, code, message)
            .with_help(help)
    }

    fn read_column(&self, name: &str) -> Metric {
        let system = self.view.system;
        let column = &system.metrics[name];
        let mut components = Vec::new();
        if column.metadata.role == Some(MetricRole::Aggregate(Components::Risks)) {
            for (other_name, other) in &system.metrics {
                if other.metadata.safety == Some(Safety::Risk) && other_name != name {
                    components.push(other_name.clone());
                }
            }
        }
        Metric {
            name: name.to_owned(),
            metadata: column.metadata.clone(),
            values: system.collect_values(column),
            components,
            allows_empty_reply: false,
            sparse_attempts: self
                .view
                .is_sparse(column.count_rows())
                .then(|| column.iter_rows().map(|(attempt, _)| attempt).collect()),
        }
    }

    fn resolve_source(
        &self,
        source: &Spanned<String>,
        needs_verdict: bool,
    ) -> Result<Rc<Metric>, Diagnostic> {
        let name = self
            .names
            .find_metric(&source.value, needs_verdict)
            .expect("a derived metric has all of its sources");
        let metric = self.resolve_metric(&name)?;
        let (problem, help) = if needs_verdict && !metric.is_verdict() {
            (
                "is a score, and `all` needs verdicts",
                "make a verdict from it first, with `from` and `pass_min` or `pass_max`",
            )
        } else if !needs_verdict && !metric.is_numeric() {
            (
                "is a verdict, and `from` needs a score",
                "use the verdict directly",
            )
        } else {
            return Ok(metric);
        };
        Err(self.make_error(
            source.span,
            GateCode::WrongMetricKind,
            format!("{} {problem}", quote_name(&source.value)),
            help,
        ))
    }

    /// Derives the verdict of `from`.
    fn apply_thresholds(
        &self,
        name: &str,
        source: &Spanned<String>,
        pass_min: Option<Limit>,
        pass_max: Option<Limit>,
    ) -> Result<Metric, Diagnostic> {
        let score = self.resolve_source(source, false)?;
        let range = if score.is_verdict() {
            None
        } else {
            score.get_range()
        };
        if range.is_none() && !score.is_verdict() && !is_measurement_name(&score.name) {
            let message = format!(
                "{} has no range, so its pass mark may be on another scale",
                quote_name(&source.value)
            );
            let help = format!(
                "add {} under `metrics:`",
                quote_name(&format!("{}: {{range: [low, high]}}", source.value))
            );
            return Err(self.make_error(source.span, GateCode::FromWithoutRange, message, &help));
        }
        for limit in pass_min.into_iter().chain(pass_max) {
            score.check_limit(self.policy, limit, range)?;
        }
        let polarity = match (score.metadata.polarity, pass_min, pass_max) {
            (None, ..) | (_, Some(_), Some(_)) => None,
            (Some(Polarity::Higher), Some(_), None) | (Some(Polarity::Lower), None, Some(_)) => {
                Some(Polarity::Higher)
            }
            _ => Some(Polarity::Lower),
        };
        let passing_range = pass_min.map_or(f64::NEG_INFINITY, |limit| limit.value)
            ..=pass_max.map_or(f64::INFINITY, |limit| limit.value);
        let values = score.values.iter().map(|value| match value.to_number() {
            Some(number) => Value::Verdict(passing_range.contains(&number)),
            None => value,
        });
        let metadata = MetricMetadata {
            kind: Some(MetricKind::Verdict),
            polarity,
            grader: score.metadata.grader.clone(),
            coverage: score.metadata.coverage,
            ..MetricMetadata::default()
        };
        Ok(Metric {
            name: name.to_owned(),
            metadata,
            values: values.collect(),
            components: Vec::new(),
            allows_empty_reply: score.allows_empty_reply,
            sparse_attempts: score.sparse_attempts.clone(),
        })
    }

    /// Derives the verdict of `all`.
    fn combine_sources(
        &self,
        name: &str,
        sources: &[Spanned<String>],
    ) -> Result<Metric, Diagnostic> {
        let mut metadata = MetricMetadata {
            kind: Some(MetricKind::Verdict),
            coverage: Coverage::Listed,
            ..MetricMetadata::default()
        };
        let mut components = Vec::new();
        for source in sources {
            let component = self.resolve_source(source, true)?;
            let inherited = MetricMetadata {
                grader: component.metadata.grader.clone().or(Some(Grader::Unstated)),
                thresholds: component.metadata.thresholds.clone(),
                coverage: component.metadata.coverage,
                polarity: component
                    .metadata
                    .polarity
                    .filter(|&polarity| polarity == Polarity::Higher),
                ..MetricMetadata::default()
            };
            metadata
                .merge_metadata(&inherited)
                .expect("the inherited fields cannot conflict");
            components.push(component);
        }
        let values = (0..self.view.system.count_attempts()).map(|attempt| {
            combine_verdicts(
                components
                    .iter()
                    .map(|component| component.values.get(attempt)),
            )
            .unwrap_or(Value::NotApplicable)
        });
        Ok(Metric {
            name: name.to_owned(),
            metadata,
            values: values.collect(),
            sparse_attempts: None,
            allows_empty_reply: components
                .iter()
                .all(|component| component.allows_empty_reply),
            components: components
                .iter()
                .map(|component| component.name.clone())
                .collect(),
        })
    }

    /// Applies what the policy declares about `metric`, and refuses what the run contradicts.
    fn apply_spec(
        &self,
        metric: &mut Metric,
        spec: &MetricSpec,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let name = quote_name(&metric.name);
        if spec.deterministic {
            if metric.is_model_graded() {
                let judge = metric
                    .get_judge()
                    .map_or("a model".to_owned(), |judge| quote_result_name(&judge.name));
                let message =
                    format!("{name} is not deterministic: the run says that {judge} graded it");
                let help = "remove `deterministic`, and check the judge with `oloproof labels export`; \
                    `require_validated_evaluators: false` trusts it unchecked";
                return Err(self.make_error(span, GateCode::NotDeterministic, message, help));
            }
            metric.metadata.grader = Some(Grader::Code);
        }
        if let Some(declared) = spec.polarity {
            if let Some(known) = metric.metadata.polarity
                && known != declared.value
            {
                let message = format!("the run says that {known} is better on {name}");
                let help = "remove `better`; a tool's own verdict is true when the answer is good";
                return Err(self.make_error(
                    declared.span,
                    GateCode::ContradictoryPolarity,
                    message,
                    help,
                ));
            }
            metric.metadata.polarity = Some(declared.value);
        }
        if let Some(range) = spec.range {
            self.apply_range(metric, range)?;
        }
        metric.allows_empty_reply |= spec.empty_reply_passes;
        if spec.empty_reply_passes && metric.is_verdict() {
            let values = metric.values.iter().map(|value| match value {
                Value::Missing(MissingReason::EmptyReply) => Value::Verdict(true),
                _ => value,
            });
            metric.values = values.collect();
        }
        Ok(())
    }

    fn apply_range(
        &self,
        metric: &mut Metric,
        range: Spanned<(f64, f64)>,
    ) -> Result<(), Diagnostic> {
        let (name, (low, high)) = (quote_name(&metric.name), range.value);
        if !metric.is_numeric() {
            let message = format!("{name} is a verdict, so it has no range");
            return Err(self.make_error(
                range.span,
                PolicyCode::InvalidRange,
                message,
                "remove `range`",
            ));
        }
        if let Some(Scale::Bounded { low, high }) = metric.metadata.scale
            && (low, high) != range.value
        {
            let message = format!("the run says that {name} is from {low} to {high}");
            return Err(self.make_error(
                range.span,
                PolicyCode::InvalidRange,
                message,
                "remove `range`",
            ));
        }
        for (attempt, value) in metric.values.iter().enumerate() {
            if let Some(number) = value.to_number()
                && !(low..=high).contains(&number)
            {
                let case = quote_result_name(
                    self.view
                        .suite
                        .cases
                        .get(self.view.system.get_case(attempt)),
                );
                let message = format!("the case {case} has {name} {number}, outside this range");
                let help = "widen the range to every value that is possible";
                return Err(self.make_error(range.span, TableCode::ScoreOutOfRange, message, help));
            }
        }
        metric.metadata.kind = Some(MetricKind::Number);
        metric.metadata.scale = Some(Scale::Bounded { low, high });
        Ok(())
    }
}
