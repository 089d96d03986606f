//! `plan`: the cases that a policy needs, or its simulated behaviour on a run.

use serde_json::json;

use super::common::{Outcome, TextOrJson};
use super::gate::ReadArgs;
use super::output::{print_styled, print_verbatim};
use crate::decision::ExitStatus;
use crate::diagnostic::Diagnostic;
use crate::explain::NumberFormat;
use crate::job::{self, Job};
use crate::plan::{
    CaughtDrop, DETECTION_PROBABILITY, FAILURE_COUNTS, Forecast, RulePlan, Simulation, TRIAL_COUNT,
    plan_ceiling, plan_rule, simulate_policy,
};
use crate::policy::{CONFIDENCE_LEVELS, DEFAULT_POLICY_PATH, Policy, parse_number};
use crate::render::{render_columns, render_json};
use crate::runner::format_cost;
use crate::stats::{compute_alpha, compute_complement};
use crate::text::{format_count, format_integer};

#[derive(clap::Args, Debug)]
#[command(group = clap::ArgGroup::new("subject"))]
pub(super) struct Args {
    /// Plan every rule of this policy [default: release.yaml]
    #[arg(long, value_name = "FILE", group = "subject")]
    policy: Option<String>,
    /// Plan one ceiling on a rate, like 2% or 0.02
    #[arg(long, value_name = "RATE", group = "subject", value_parser = parse_proportion)]
    max: Option<f64>,
    /// Plan one floor on a rate, like 98%
    #[arg(long, value_name = "RATE", group = "subject", value_parser = parse_proportion)]
    min: Option<f64>,
    /// Simulate the policy on this run with repeats: a result directory, a file or a quoted glob
    #[arg(long, value_name = "RUN", conflicts_with_all = ["max", "min"])]
    scores: Vec<String>,
    /// With --scores, the labels file [default: the policy's `labels`, or labels.csv beside it]
    #[arg(long, value_name = "FILE", requires = "scores")]
    labels: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
    /// Two-sided [default: the policy's, or 95%]
    #[arg(long, value_name = "LEVEL", value_parser = parse_confidence_level)]
    confidence_level: Option<f64>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

pub(super) fn parse_proportion(text: &str) -> Result<f64, &'static str> {
    match parse_number(text) {
        Some((value, _)) if value > 0.0 && value < 1.0 => Ok(value),
        _ => Err("expected a proportion between 0 and 1, like 0.02, or a percentage, like 2%"),
    }
}

fn parse_confidence_level(text: &str) -> Result<f64, &'static str> {
    match parse_proportion(text) {
        Ok(level) if CONFIDENCE_LEVELS.contains(&level) => Ok(level),
        _ => Err("expected a level from 0.5 to 0.999999, like 95%"),
    }
}

impl Args {
    pub(super) fn run_command(&self) -> Outcome {
        if self.scores.is_empty() {
            self.print_plans()?;
        } else {
            self.print_simulation()?;
        }
        Ok(ExitStatus::Allowed)
    }

    fn get_policy_path(&self) -> &str {
        self.policy.as_deref().unwrap_or(DEFAULT_POLICY_PATH)
    }

    fn print_plans(&self) -> Result<(), Vec<Diagnostic>> {
        let limit = match (self.max, self.min) {
            (Some(max), _) => Some((format!("at most {}", format_limit(max)), max)),
            (_, Some(min)) => Some((
                format!("at least {}", format_limit(min)),
                compute_complement(min),
            )),
            _ => None,
        };
        let (plans, level) = if let Some((id, ceiling)) = limit {
            let level = self
                .confidence_level
                .unwrap_or(Policy::default().confidence_level);
            (
                vec![plan_ceiling(&id, ceiling, compute_alpha(level))],
                level,
            )
        } else {
            let mut policy = job::load_valid_policy(self.get_policy_path())?;
            policy.confidence_level = self.confidence_level.unwrap_or(policy.confidence_level);
            (plan_rules(&policy)?, policy.confidence_level)
        };
        match self.format {
            TextOrJson::Text => print_styled(&format_plans(&plans, level))?,
            TextOrJson::Json => print_verbatim(&render_json(
                &json!({"schema": 1, "confidence_level": level, "rules": plans}),
            ))?,
        }
        Ok(())
    }

    fn print_simulation(&self) -> Result<(), Vec<Diagnostic>> {
        let options = self.read.build_options()?;
        let mut inputs = job::load_inputs(&Job {
            scores: self.scores.clone(),
            policy: Some(self.get_policy_path().to_owned()),
            labels: self.labels.clone(),
            from: options.format,
            judge: options.judge,
            scale: options.scale,
            allows_repeats: options.allows_repeats,
            ..Job::default()
        })?;
        // `load_inputs` leaves a policy's errors to the decision.
        job::load_valid_policy(self.get_policy_path())?;
        let level = self
            .confidence_level
            .unwrap_or(inputs.policy.confidence_level);
        inputs.policy.confidence_level = level;
        let simulation = simulate_policy(&inputs.policy, &inputs.labels, &inputs.run)?;
        match self.format {
            TextOrJson::Text => print_styled(&format_simulation(&simulation))?,
            TextOrJson::Json => print_verbatim(&render_json(&json!({
                "schema": 1,
                "confidence_level": level,
                "trials": TRIAL_COUNT,
                "simulation": simulation,
            })))?,
        }
        Ok(())
    }
}

fn plan_rules(policy: &Policy) -> Result<Vec<RulePlan>, Vec<Diagnostic>> {
    let (mut plans, mut errors) = (Vec::new(), Vec::new());
    for rule in &policy.rules {
        match plan_rule(rule, policy) {
            Ok(plan) => plans.push(plan),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() {
        Ok(plans)
    } else {
        Err(errors)
    }
}

fn format_plans(plans: &[RulePlan], confidence_level: f64) -> String {
    let mut header = vec!["Rule".to_owned()];
    header.extend(FAILURE_COUNTS.map(|count| format_count(count, "failure")));
    header.push(String::new());
    let mut rows = Vec::new();
    for plan in plans {
        let mut row = vec![plan.id.clone()];
        row.extend(
            plan.needs
                .iter()
                .map(|need| format_integer(need.case_count)),
        );
        row.resize(FAILURE_COUNTS.len() + 1, "-".to_owned());
        row.push(plan.note.clone());
        rows.push(row);
    }
    format!(
        "Cases needed to pass, at {} confidence\n\n{}\n\
         A judged rate needs more, because a pass allows for what the judge misses.\n",
        format_limit(confidence_level),
        render_columns(&header, &rows),
    )
}

fn format_simulation(simulation: &Simulation) -> String {
    let mut header = ["Rule", "Unchanged: blocked", "Catches", "Attempts"]
        .map(str::to_owned)
        .to_vec();
    if simulation.policy.mean_cost_usd.is_some() {
        header.push("Cost".to_owned());
    }
    let forecasts = simulation.rules.iter().chain([&simulation.policy]);
    let rows: Vec<Vec<String>> = forecasts.map(format_forecast).collect();
    let mut text = format!(
        "{TRIAL_COUNT} simulated pull requests for each row\n\n{}\n\
         Attempts are the mean for an unchanged system. A rule catches the change shown in {} of \
         pull requests.\n",
        render_columns(&header, &rows),
        format_limit(DETECTION_PROBABILITY)
    );
    if simulation.has_unvalidated_judge {
        text += "A judge is not validated. Until it is, its rules block; after that, they need more \
                 attempts than shown.\n";
    }
    text
}

fn format_forecast(forecast: &Forecast) -> Vec<String> {
    let mut blocked = format_limit(forecast.unchanged_blocked);
    if forecast.unchanged_warned > 0.0 {
        blocked += &format!(" (warned: {})", format_limit(forecast.unchanged_warned));
    }
    let caught = match forecast.caught {
        Some(CaughtDrop::Rate { drop }) => format!("a drop of {:.1} points", drop * 100.0),
        Some(CaughtDrop::GroupLoss { fraction }) => {
            format!(
                "a group that loses {} of its passes",
                format_limit(fraction)
            )
        }
        Some(CaughtDrop::BrokenCases { case_count }) => {
            format_count(case_count as u64, "broken case")
        }
        None => "-".to_owned(),
    };
    let mut row = vec![
        forecast.id.as_deref().unwrap_or("(all rules)").to_owned(),
        blocked,
        caught,
        format_integer(forecast.mean_attempts.round() as u64),
    ];
    row.extend(forecast.mean_cost_usd.map(format_cost));
    row
}

fn format_limit(proportion: f64) -> String {
    NumberFormat::PROPORTION.format_limit(proportion)
}
