//! One simulated pull request: the real gate and scheduler on generated results.

use fastrand::Rng;

use super::model::MetricModel;
use crate::decision::Action;
use crate::diagnostic::Diagnostic;
use crate::gate::{self, Request};
use crate::labels::Labels;
use crate::policy::Policy;
use crate::run::{Format, Repeat, Run, Suite};
use crate::runner::{CaseKey, Scheduler, Step, measure_usage};

/// How the candidate differs from the baseline.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    Unchanged,
    /// Every case, or those with one random value of `group_tag`, loses this fraction of its good
    /// verdicts.
    Loss {
        fraction: f64,
        group_tag: Option<&'a str>,
    },
    /// This many cases that always passed now always fail.
    BrokenCases(usize),
}

pub(super) struct TrialOutcome {
    /// Whether a rule blocks or warns.
    pub(super) is_flagged: bool,
    pub(super) is_blocked: bool,
    pub(super) attempt_count: u64,
}

pub(super) struct Trial<'a> {
    /// Its rules read only the metrics of `models`.
    pub(super) policy: &'a Policy,
    pub(super) labels: &'a Labels,
    /// The source of the cases and their tags.
    pub(super) source: &'a Run,
    pub(super) models: Vec<&'a MetricModel>,
}

/// By model and then by case, the probability of a good verdict.
type Probabilities = Vec<Vec<f64>>;

impl Trial<'_> {
    pub(super) fn simulate_change(
        &self,
        change: Change<'_>,
        rng: &mut Rng,
    ) -> Result<TrialOutcome, Vec<Diagnostic>> {
        let mut probabilities: Probabilities = self
            .models
            .iter()
            .map(|model| model.draw_probabilities(rng))
            .collect();
        let mut baseline = None;
        if self
            .policy
            .rules
            .iter()
            .any(|rule| rule.check.needs_baseline())
        {
            baseline = Some(self.generate_baseline(&probabilities, rng)?);
        }
        self.apply_change(change, &mut probabilities, rng);
        let mut run = self.copy_cases();
        let mut scheduler = Scheduler::new(self.policy, false, false);
        self.apply_step(&mut run, &scheduler.schedule_rounds(0), &probabilities, rng)?;
        let action =
            self.complete_run(&mut run, baseline.as_ref(), scheduler, &probabilities, rng)?;
        Ok(TrialOutcome {
            is_flagged: action != Action::Allow,
            is_blocked: action == Action::Block,
            attempt_count: measure_usage(&run).attempt_count,
        })
    }

    /// The results of `run --all-rounds`.
    fn generate_baseline(
        &self,
        probabilities: &Probabilities,
        rng: &mut Rng,
    ) -> Result<Run, Vec<Diagnostic>> {
        let mut run = self.copy_cases();
        self.add_attempts(&mut run, None, self.policy.max_rounds, probabilities, rng)?;
        if self.models.iter().any(|model| model.has_missing_values()) {
            let scheduler = Scheduler::new(self.policy, true, false);
            self.complete_run(&mut run, None, scheduler, probabilities, rng)?;
        }
        Ok(run)
    }

    /// Takes the scheduler's steps to the end, and returns the worst action of a rule.
    fn complete_run(
        &self,
        run: &mut Run,
        baseline: Option<&Run>,
        mut scheduler: Scheduler,
        probabilities: &Probabilities,
        rng: &mut Rng,
    ) -> Result<Action, Vec<Diagnostic>> {
        loop {
            let decision = gate::decide_policy(&Request {
                baseline,
                ..Request::new(self.policy, self.labels, run)
            })?;
            let Some(step) = scheduler.choose_next_step(&decision) else {
                let action = decision.rules.iter().map(|rule| rule.action).max();
                return Ok(action.unwrap_or(Action::Allow));
            };
            self.apply_step(run, &step, probabilities, rng)?;
        }
    }

    fn apply_step(
        &self,
        run: &mut Run,
        step: &Step,
        probabilities: &Probabilities,
        rng: &mut Rng,
    ) -> Result<(), Diagnostic> {
        let (cases, repeat_count) = match step {
            Step::Rounds { repeat_count } => {
                return self.add_attempts(run, None, *repeat_count, probabilities, rng);
            }
            Step::Retry {
                cases,
                repeat_count,
            } => (Some(&cases[..]), *repeat_count),
            Step::FullRetry => (None, 1),
        };
        let retry = run.retries.push_mut(Run::default());
        self.add_attempts(retry, cases, repeat_count, probabilities, rng)
    }

    /// Adds `repeat_count` attempts at `cases`, or at every case, on every system.
    fn add_attempts(
        &self,
        run: &mut Run,
        cases: Option<&[CaseKey]>,
        repeat_count: u32,
        probabilities: &Probabilities,
        rng: &mut Rng,
    ) -> Result<(), Diagnostic> {
        let models = self.models.iter().zip(probabilities).collect::<Vec<_>>();
        for system_models in models.chunk_by(|a, b| a.0.subject == b.0.subject) {
            let subject = &system_models[0].0.subject;
            let source = self.get_source_suite(subject.suite);
            let source_cases: Vec<u32> = match cases {
                Some(cases) => cases
                    .iter()
                    .filter_map(|case| source.cases.find_id(&case.id))
                    .collect(),
                None => (0..source.cases.len() as u32).collect(),
            };
            let suite = run.get_or_add_suite(subject.suite);
            let system_index = suite.get_or_add_system(subject.system.as_deref())?;
            let system = &mut suite.systems[system_index];
            let mut columns = Vec::new();
            for (model, _) in system_models {
                columns.push(system.get_or_add_metric(&model.name, &model.metadata)?);
            }
            for source_case in source_cases {
                let case = suite.cases.intern_name(source.cases.get(source_case));
                for _ in 0..repeat_count {
                    let attempt = system.get_or_add_attempt(case, Repeat::Next);
                    for (&column, (model, probabilities)) in columns.iter().zip(system_models) {
                        let value = model.draw_value(source_case, probabilities, rng);
                        _ = system.metrics[column].push(attempt, value);
                    }
                }
            }
        }
        Ok(())
    }

    fn apply_change(&self, change: Change<'_>, probabilities: &mut Probabilities, rng: &mut Rng) {
        for (model, probabilities) in self.models.iter().zip(probabilities) {
            match change {
                Change::Unchanged => {}
                Change::Loss {
                    fraction,
                    group_tag,
                } => {
                    let suite = self.get_source_suite(model.subject.suite);
                    let tag = group_tag.and_then(|name| suite.tags.get(name));
                    let group = tag.and_then(|tag| rng.choice(0..tag.values.len() as u32));
                    for (case, probability) in (0..).zip(probabilities) {
                        if tag.is_none_or(|tag| tag.get_values(case).any(|v| Some(v) == group)) {
                            *probability *= 1.0 - fraction;
                        }
                    }
                }
                Change::BrokenCases(case_count) => {
                    let stable = probabilities
                        .iter_mut()
                        .filter(|probability| **probability == 1.0);
                    for probability in rng.choose_multiple(stable, case_count) {
                        *probability = 0.0;
                    }
                }
            }
        }
    }

    /// A run with the source's cases, tags and dependence, and no system.
    fn copy_cases(&self) -> Run {
        let mut run = Run::default();
        for source in &self.source.suites {
            if !self
                .models
                .iter()
                .any(|model| model.subject.suite == source.format)
            {
                continue;
            }
            let suite = run.get_or_add_suite(source.format);
            suite.dependence_tags = source.dependence_tags.clone();
            suite.unlinked_variant_tag = source.unlinked_variant_tag.clone();
            for id in source.cases.iter() {
                let case = suite.cases.intern_name(id);
                if let Some(digest) = source.get_input_digest(case) {
                    suite.set_input_digest(case, digest);
                }
            }
            for (name, source_tag) in &source.tags {
                let tag = suite.get_or_add_tag(name);
                for case in 0..source.cases.len() as u32 {
                    for value in source_tag.get_values(case) {
                        tag.add_value(case, source_tag.values.get(value));
                    }
                }
            }
        }
        run
    }

    fn get_source_suite(&self, format: Format) -> &Suite {
        let suite = self
            .source
            .suites
            .iter()
            .find(|suite| suite.format == format);
        suite.expect("each model was fitted to a suite of the source")
    }
}
