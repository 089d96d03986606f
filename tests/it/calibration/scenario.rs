//! A simulated population, and the tests of its error rate.

use std::fmt;

use fastrand::Rng;
use oloproof_gate::gate::{Request, decide_policy};
use oloproof_gate::input::{Options, read_run};
use oloproof_gate::labels::Labels;
use oloproof_gate::policy::{Policy, State, parse_policy};
use oloproof_gate::run::Run;

use super::table::Inputs;
use crate::support::Sandbox;

/// The guaranteed error rate at 95% confidence.
pub(super) const ALPHA: f64 = 0.025;
/// The error rate that the sequential test must reject.
const EXCESSIVE_ERROR_RATE: f64 = 0.05;

type DrawFunction = dyn Fn(&mut Rng, f64) -> Inputs;

pub(super) struct Scenario {
    rule: String,
    population: String,
    /// A policy with one rule.
    policy: Policy,
    /// The state that is wrong at scale 1.
    pub(super) error_state: State,
    /// Draws inputs at a scale. At 1, the true value is exactly on the rule's limit. At 0, it is
    /// far enough from the limit that `error_state` is the correct state.
    draw_inputs: Box<DrawFunction>,
}

impl Scenario {
    /// A scenario that measures false passes.
    pub(super) fn new(
        rule: &str,
        population: &str,
        policy_text: &str,
        draw_inputs: impl Fn(&mut Rng, f64) -> Inputs + 'static,
    ) -> Self {
        let (policy, errors) = parse_policy("release.yaml", policy_text);
        assert_eq!(errors, []);
        Self {
            rule: rule.to_owned(),
            population: population.to_owned(),
            policy,
            error_state: State::Pass,
            draw_inputs: Box::new(draw_inputs),
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} | {}", self.rule, self.population)
    }
}

pub(super) struct Simulator<'a> {
    scenario: &'a Scenario,
    sandbox: Sandbox,
    rng: Rng,
}

impl<'a> Simulator<'a> {
    pub(super) fn new(scenario: &'a Scenario) -> Self {
        Self {
            scenario,
            sandbox: Sandbox::new(),
            rng: Rng::with_seed(2027),
        }
    }

    fn parse_run(&self, text: &str) -> Run {
        // A new file avoids the flush that some file systems do when a file is truncated.
        let path = self.sandbox.write_file("results", text).get_path("results");
        let run = read_run(&[path.to_string_lossy().into_owned()], &Options::default()).unwrap();
        std::fs::remove_file(path).unwrap();
        run
    }

    /// Decides one run, and returns whether the rule has the scenario's error state.
    pub(super) fn simulate_run(&mut self, scale: f64) -> bool {
        let inputs = (self.scenario.draw_inputs)(&mut self.rng, scale);
        let run = self.parse_run(&inputs.candidate);
        let baseline = inputs.baseline.map(|text| self.parse_run(&text));
        let labels = inputs
            .labels
            .map_or_default(|text| Labels::parse_file("labels.csv", &text).unwrap());
        let request = Request {
            baseline: baseline.as_ref(),
            ..Request::new(&self.scenario.policy, &labels, &run)
        };
        decide_policy(&request).unwrap().rules[0].result.state == self.scenario.error_state
    }

    pub(super) fn estimate_rate(&mut self, run_count: u32) -> f64 {
        let error_count = (0..run_count).filter(|_| self.simulate_run(1.0)).count();
        error_count as f64 / f64::from(run_count)
    }

    /// Wald's sequential probability ratio test. It accepts an error rate of 5% with probability at
    /// most 1%, and rejects one of 2.5% with probability at most 0.1%.
    pub(super) fn is_calibrated(&mut self) -> bool {
        let mut likelihood_ratio = 1.0;
        while (0.01..1000.0).contains(&likelihood_ratio) {
            likelihood_ratio *= if self.simulate_run(1.0) {
                EXCESSIVE_ERROR_RATE / ALPHA
            } else {
                (1.0 - EXCESSIVE_ERROR_RATE) / (1.0 - ALPHA)
            };
        }
        likelihood_ratio < 1.0
    }
}
