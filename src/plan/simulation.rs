//! Simulates a policy on a run with repeats: false blocks, the drop that is caught, and the cost.

use fastrand::Rng;
use serde::Serialize;

use super::model::MetricModel;
use super::trial::{Change, Trial};
use crate::decision::{Decision, RuleKind};
use crate::diagnostic::{Diagnostic, RunnerCode};
use crate::gate::{self, Request, SystemData};
use crate::labels::Labels;
use crate::policy::{Check, Policy, Rule};
use crate::run::{Coverage, Run};
use crate::runner::measure_usage;

/// Trials of an unchanged system, for each rule and for the whole policy.
pub const TRIAL_COUNT: u32 = 200;
/// A change is caught if the rule blocks or warns with at least this probability.
pub const DETECTION_PROBABILITY: f64 = 0.8;

const DETECTION_TRIAL_COUNT: u32 = 40;
/// The fractions of good verdicts whose loss is simulated, in ascending order.
const LOSS_FRACTIONS: [f64; 15] = [
    0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0,
];
const SEED: u64 = 1;

#[derive(Debug, Serialize)]
pub struct Simulation {
    pub rules: Vec<Forecast>,
    /// All rules together, with their metrics drawn independently.
    pub policy: Forecast,
    /// Whether a judge is not validated, so that the figures do not allow for its errors.
    pub has_unvalidated_judge: bool,
}

#[derive(Debug, Serialize)]
pub struct Forecast {
    /// `None` for the whole policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The proportion of trials in which an unchanged system is blocked.
    pub unchanged_blocked: f64,
    /// The proportion of trials in which it only gets a warning.
    pub unchanged_warned: f64,
    /// `None` for a score, for the whole policy, and if no simulated change is caught.
    pub caught: Option<CaughtDrop>,
    /// For an unchanged system.
    pub mean_attempts: f64,
    pub mean_cost_usd: Option<f64>,
}

/// The smallest simulated change that a rule catches.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CaughtDrop {
    /// A drop in the rate of good verdicts over the whole suite.
    Rate {
        drop: f64,
    },
    /// The loss of a fraction of the good verdicts in the slice, or in one group.
    GroupLoss {
        fraction: f64,
    },
    BrokenCases {
        case_count: usize,
    },
}

struct Simulator<'a> {
    policy: &'a Policy,
    labels: &'a Labels,
    run: &'a Run,
    /// The policy's decision with the run as its own baseline, which resolves each rule's metric.
    decision: Decision,
    /// Sorted by subject.
    models: Vec<MetricModel>,
}

pub fn simulate_policy(
    policy: &Policy,
    labels: &Labels,
    run: &Run,
) -> Result<Simulation, Vec<Diagnostic>> {
    let mut systems = run.suites.iter().flat_map(|suite| &suite.systems);
    if systems.any(|system| system.count_attempts() == system.count_cases()) {
        return Err(Diagnostic::new(
            RunnerCode::NoRepeats,
            "the run has one attempt at each case, which does not show how much results vary",
        )
        .with_help("pass the result directory of `oloproof run --all-rounds`")
        .into());
    }
    let decision = gate::decide_policy(&Request {
        baseline: Some(run),
        ..Request::new(policy, labels, run)
    })?;
    let simulator = Simulator {
        policy,
        labels,
        run,
        models: fit_models(policy, run, &decision)?,
        decision,
    };
    let mut rules = Vec::new();
    for rule in &policy.rules {
        rules.push(simulator.simulate_rules(std::slice::from_ref(rule), true)?);
    }
    let results = simulator.decision.rules.iter();
    let mut reasons = results.flat_map(|rule| &rule.result.reasons);
    Ok(Simulation {
        rules,
        policy: simulator.simulate_rules(&policy.rules, false)?,
        has_unvalidated_judge: reasons.any(|reason| reason.is_judge_reason()),
    })
}

fn fit_models(
    policy: &Policy,
    run: &Run,
    decision: &Decision,
) -> Result<Vec<MetricModel>, Diagnostic> {
    let mut models: Vec<MetricModel> = Vec::new();
    for suite in &run.suites {
        for system in &suite.systems {
            for rule in &decision.rules {
                let (subject, name) = (&rule.subject, &rule.requirement.metric);
                let is_fitted =
                    |model: &MetricModel| model.subject == *subject && model.name == *name;
                if subject.suite != suite.format
                    || subject.system != system.name
                    || models.iter().any(is_fitted)
                {
                    continue;
                }
                let data = SystemData::new(policy, suite, system);
                let metric = data.metrics.resolve_metric(name)?;
                let mut metadata = metric.metadata.clone();
                metadata.polarity = metadata.polarity.or(rule.requirement.polarity);
                metadata.coverage = Coverage::Listed;
                // The simulated run has neither the components nor the score behind this metric.
                (metadata.role, metadata.safety) = (None, None);
                metadata.has_unstated_threshold = false;
                let (subject, name) = (subject.clone(), name.clone());
                models.push(MetricModel::from_values(
                    subject,
                    name,
                    metadata,
                    system,
                    &metric.values,
                ));
            }
        }
    }
    Ok(models)
}

impl Simulator<'_> {
    fn simulate_rules(&self, rules: &[Rule], is_single: bool) -> Result<Forecast, Vec<Diagnostic>> {
        let policy = self.isolate_rules(rules);
        let is_read = |model: &&MetricModel| {
            let mut rules = policy.rules.iter();
            rules.any(|rule| rule.metric.value == model.name)
        };
        let trial = Trial {
            policy: &policy,
            labels: self.labels,
            source: self.run,
            models: self.models.iter().filter(is_read).collect(),
        };
        let mut rng = Rng::with_seed(SEED);
        let (mut blocked_count, mut flagged_count, mut attempt_count) = (0, 0, 0);
        for _ in 0..TRIAL_COUNT {
            let outcome = trial.simulate_change(Change::Unchanged, &mut rng)?;
            blocked_count += u32::from(outcome.is_blocked);
            flagged_count += u32::from(outcome.is_flagged);
            attempt_count += outcome.attempt_count;
        }
        let mean_attempts = attempt_count as f64 / f64::from(TRIAL_COUNT);
        let usage = measure_usage(self.run);
        let rule = rules.first().filter(|_| is_single);
        Ok(Forecast {
            id: rule.map(|rule| rule.id.clone()),
            unchanged_blocked: f64::from(blocked_count) / f64::from(TRIAL_COUNT),
            unchanged_warned: f64::from(flagged_count - blocked_count) / f64::from(TRIAL_COUNT),
            caught: match rule {
                Some(rule) => self.find_caught_drop(rule, &trial, &mut rng)?,
                None => None,
            },
            mean_attempts,
            mean_cost_usd: (usage.cost > 0.0)
                .then(|| usage.cost * mean_attempts / usage.attempt_count as f64),
        })
    }

    /// A policy with only `rules`, which read their metrics as plain columns and need no person.
    fn isolate_rules(&self, rules: &[Rule]) -> Policy {
        let mut policy = self.policy.clone();
        policy.rules = rules.to_vec();
        for rule in &mut policy.rules {
            if let Some(result) = self
                .decision
                .rules
                .iter()
                .find(|result| result.id == rule.id)
            {
                rule.metric.value.clone_from(&result.requirement.metric);
            }
            rule.requires_manual_review = false;
        }
        if rules.len() < self.policy.rules.len() {
            policy.families.clear();
        }
        policy
            .waivers
            .retain(|waiver| rules.iter().any(|rule| rule.id == waiver.rule));
        // The models' metadata already has what `metrics:` declares.
        policy.metrics.clear();
        policy.require_validated_evaluators = false;
        policy
    }

    fn find_caught_drop(
        &self,
        rule: &Rule,
        trial: &Trial<'_>,
        rng: &mut Rng,
    ) -> Result<Option<CaughtDrop>, Vec<Diagnostic>> {
        let Some(good_rate) = trial
            .models
            .first()
            .and_then(|model| model.compute_good_rate())
        else {
            return Ok(None);
        };
        let result = self
            .decision
            .rules
            .iter()
            .find(|result| result.id == rule.id);
        if let (Check::Count { .. }, Some(result)) = (rule.check, result)
            && result.requirement.kind == RuleKind::Regressions
            && rule.filter.is_empty()
        {
            let max_count = result
                .requirement
                .ceiling
                .map_or(0.0, |ceiling| ceiling.value);
            let case_count = (max_count as usize).saturating_add(1);
            let is_caught = is_change_caught(trial, Change::BrokenCases(case_count), rng)?;
            return Ok(is_caught.then_some(CaughtDrop::BrokenCases { case_count }));
        }

        let group_tag = rule.for_each.as_ref().map(|tag| tag.value.as_str());
        let (mut low, mut high) = (0, LOSS_FRACTIONS.len());
        while low < high {
            let middle = low.midpoint(high);
            let change = Change::Loss {
                fraction: LOSS_FRACTIONS[middle],
                group_tag,
            };
            if is_change_caught(trial, change, rng)? {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        let is_whole_suite = group_tag.is_none() && rule.filter.is_empty();
        Ok(LOSS_FRACTIONS.get(low).map(|&fraction| {
            if is_whole_suite {
                CaughtDrop::Rate {
                    drop: fraction * good_rate,
                }
            } else {
                CaughtDrop::GroupLoss { fraction }
            }
        }))
    }
}

fn is_change_caught(
    trial: &Trial<'_>,
    change: Change<'_>,
    rng: &mut Rng,
) -> Result<bool, Vec<Diagnostic>> {
    let required_count = (f64::from(DETECTION_TRIAL_COUNT) * DETECTION_PROBABILITY).round() as u32;
    let mut miss_count = 0;
    for _ in 0..DETECTION_TRIAL_COUNT {
        miss_count += u32::from(!trial.simulate_change(change, rng)?.is_flagged);
        if miss_count > DETECTION_TRIAL_COUNT - required_count {
            return Ok(false);
        }
    }
    Ok(true)
}
