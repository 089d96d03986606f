//! A first policy for a run.

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::commands::{Commands, build_commands};
use super::rules::{
    MeasuredVerdict, ProposedRule, RuleSettings, choose_max_rounds, find_group_tag,
    propose_resource_rules, propose_verdict_rules,
};
use super::verdicts::{GatedVerdict, VerdictSelection, is_safety_name};
use super::yaml::{format_scalar, format_script};
use crate::decision::MetricSummary;
use crate::diagnostic::{Diagnostic, RunnerCode};
use crate::gate::{self, Request};
use crate::labels::Labels;
use crate::policy::{self, DEFAULT_POLICY_PATH};
use crate::render::create_environment;
use crate::run::names::is_negative_name;
use crate::run::{Grader, Polarity, Run, System};
use crate::runner::measure_usage;
use crate::stats::compute_analysis_schedule;
use crate::text::escape_controls;

/// `min_cases` as a percentage of the run's cases, so that removing a few needs no policy change.
const MIN_CASES_PERCENT: usize = 90;

pub struct ProposalOptions<'a> {
    pub command: Option<&'a str>,
    pub retry_command: Option<&'a str>,
    pub margin: f64,
    /// The value of `--scale`.
    pub scale: Option<(f64, f64)>,
}

pub struct Proposal {
    pub policy_text: String,
    pub command: String,
    pub has_retry_command: bool,
    /// The script that `command` calls and the user must write.
    pub placeholder_script: Option<&'static str>,
    pub rules: Vec<ProposedRule>,
    pub max_rounds: u32,
    /// The rounds at the first analysis.
    pub min_rounds: u32,
    pub attempts_per_round: u64,
    /// In US dollars. Zero if the run reports no cost.
    pub cost_per_round: f64,
    /// The verdicts whose judge must be validated.
    pub judged_names: Vec<String>,
    /// The verdicts whose polarity comes from their names.
    pub inferred_polarity_names: Vec<String>,
    /// The metrics that have no rule because their polarity is unknown.
    pub unknown_polarity_names: Vec<String>,
    /// The other metrics, and the text columns of a table, that no rule reads.
    pub unused_names: Vec<String>,
}

/// An entry of `metrics:`.
#[derive(Serialize)]
struct Declaration<'a> {
    name: &'a str,
    keys: String,
    is_polarity_inferred: bool,
    /// Whether it counts as judged although the run names no model.
    is_possibly_deterministic: bool,
}

pub fn propose_policy(
    run: &Run,
    options: &ProposalOptions<'_>,
) -> Result<Proposal, Vec<Diagnostic>> {
    let selection = VerdictSelection::from_run(run, options.scale);
    let verdicts = measure_verdicts(run, &selection)?;
    let commands = choose_commands(run, &selection, options);
    let max_rounds = choose_max_rounds(&verdicts, options.margin);
    let settings = RuleSettings {
        margin: options.margin,
        max_rounds,
        group_tag: find_group_tag(run),
        can_confirm: commands.retry_command.is_some(),
    };
    let mut rules = propose_verdict_rules(&verdicts, &settings);
    rules.extend(propose_resource_rules(run, !rules.is_empty()));
    let unknown_polarity_names = selection.list_unknown_polarity_names();
    if rules.is_empty() && unknown_polarity_names.is_empty() {
        return Err(Diagnostic::new(
            RunnerCode::NothingToGate,
            "the run has no verdict, and no score with a range, to write a rule on",
        )
        .with_help("give the range of the scores, like `--scale 1 5`")
        .into());
    }

    let mut unused_names: Vec<String> = Vec::new();
    let text_columns = run.suites.iter().flat_map(|suite| {
        // A column such as `error` is read: it marks the attempts that have no reply.
        let has_errors = suite.systems.iter().any(System::has_missing_replies);
        let names = suite.text_columns.keys();
        names.filter(move |name| !(has_errors && is_negative_name(name)))
    });
    for name in selection
        .metadata
        .keys()
        .copied()
        .chain(text_columns.map(String::as_str))
    {
        let is_used = selection.covered_names.contains(name)
            || settings.group_tag == Some(name)
            || rules.iter().any(|rule| rule.metric == name)
            || unknown_polarity_names.iter().any(|other| other == name);
        if !is_used {
            unused_names.push(name.to_owned());
        }
    }

    let systems = run.suites.iter().flat_map(|suite| &suite.systems);
    let case_counts: Vec<usize> = systems.map(|system| system.count_cases()).collect();
    let min_case_count = case_counts.iter().copied().min().unwrap_or(0);
    let attempts_per_round = case_counts.iter().sum::<usize>() as u64;
    let usage = measure_usage(run);
    let unknown_polarity_metrics: Vec<_> = unknown_polarity_names
        .iter()
        .map(|name| context! { name, is_safety => is_safety_name(name) })
        .collect();
    let policy_text = render_policy(context! {
        repository => env!("CARGO_PKG_REPOSITORY"),
        max_rounds,
        min_cases => (min_case_count * MIN_CASES_PERCENT).div_ceil(100).max(1),
        commands => Serde(&commands),
        declarations => Serde(list_declarations(&selection, &verdicts)),
        rules => Serde(&rules),
        unknown_polarity_metrics,
    });
    Ok(Proposal {
        policy_text,
        command: commands.command,
        has_retry_command: settings.can_confirm,
        placeholder_script: commands.placeholder_script,
        rules,
        max_rounds,
        min_rounds: compute_analysis_schedule(max_rounds)[0].round_count,
        attempts_per_round,
        cost_per_round: usage.cost * attempts_per_round as f64 / usage.attempt_count.max(1) as f64,
        judged_names: list_names(&verdicts, |measured| measured.is_judged),
        inferred_polarity_names: list_names(&verdicts, |measured| {
            measured.verdict.is_polarity_inferred
        }),
        unknown_polarity_names,
        unused_names,
    })
}

fn choose_commands(
    run: &Run,
    selection: &VerdictSelection<'_>,
    options: &ProposalOptions<'_>,
) -> Commands {
    let mut commands = build_commands(run, selection.is_red_team());
    if let Some(command) = options.command {
        command.clone_into(&mut commands.command);
        commands.placeholder_script = None;
        // The tool's retry command could evaluate another configuration than `command`.
        commands.retry_command = None;
    }
    if let Some(retry_command) = options.retry_command {
        commands.retry_command = Some(retry_command.to_owned());
    }
    commands
}

/// Lets the gate describe the run, so that derived verdicts and clusters are as it will see them.
fn measure_verdicts(
    run: &Run,
    selection: &VerdictSelection<'_>,
) -> Result<Vec<MeasuredVerdict>, Vec<Diagnostic>> {
    let entries: Vec<String> = selection
        .declarations
        .iter()
        .map(|(name, pairs)| format!("{}: {{{}}}", format_scalar(name), pairs.join(", ")))
        .collect();
    // The only error is the lack of rules, which is what makes the gate describe the run.
    let text = format!("metrics: {{{}}}\nrules: []", entries.join(", "));
    let (policy, _) = policy::parse_policy(DEFAULT_POLICY_PATH, &text);
    let decision = gate::decide_policy(&Request::new(&policy, &Labels::default(), run))?;
    let verdicts = selection.verdicts.iter();
    Ok(verdicts
        .filter_map(|verdict| measure_verdict(verdict, &decision.summary.metrics))
        .collect())
}

fn measure_verdict(verdict: &GatedVerdict, summaries: &[MetricSummary]) -> Option<MeasuredVerdict> {
    let summaries: Vec<&MetricSummary> = summaries
        .iter()
        .filter(|summary| summary.name == verdict.name)
        .collect();
    let mut bad_rates = Vec::new();
    for attempts in summaries.iter().filter_map(|summary| summary.attempts) {
        let bad_count = match verdict.polarity {
            Polarity::Higher => attempts.failed,
            Polarity::Lower => attempts.passed,
        };
        let verdict_count = attempts.passed + attempts.failed;
        if verdict_count > 0 {
            bad_rates.push(bad_count as f64 / verdict_count as f64);
        }
    }
    let counts = summaries.iter().map(|summary| &summary.counts);
    Some(MeasuredVerdict {
        verdict: verdict.clone(),
        is_judged: summaries.iter().any(|summary| summary.judged),
        case_count: counts.clone().map(|counts| counts.cases).min()?,
        unit_count: counts
            .map(|counts| counts.clusters.unwrap_or(counts.cases))
            .min()?,
        bad_rate: bad_rates.into_iter().reduce(f64::max),
    })
}

fn list_declarations<'a>(
    selection: &'a VerdictSelection<'_>,
    verdicts: &[MeasuredVerdict],
) -> Vec<Declaration<'a>> {
    let mut declarations = Vec::new();
    for (name, pairs) in &selection.declarations {
        let measured = verdicts
            .iter()
            .find(|measured| measured.verdict.name == *name);
        // Any of the run's metrics can be the source of a derived one.
        let is_derived = !selection.metadata.contains_key(name.as_str());
        let is_model_graded = selection.metadata.iter().any(|(other, metadata)| {
            (is_derived || other == name) && matches!(metadata.grader, Some(Grader::Model(_)))
        });
        declarations.push(Declaration {
            name,
            keys: pairs.join(", "),
            is_polarity_inferred: measured
                .is_some_and(|measured| measured.verdict.is_polarity_inferred),
            is_possibly_deterministic: !is_model_graded
                && measured.is_some_and(|measured| measured.is_judged),
        });
    }
    declarations
}

fn list_names(
    verdicts: &[MeasuredVerdict],
    predicate: fn(&MeasuredVerdict) -> bool,
) -> Vec<String> {
    verdicts
        .iter()
        .filter(|measured| predicate(measured))
        .map(|measured| measured.verdict.name.clone())
        .collect()
}

fn render_policy(values: minijinja::Value) -> String {
    let mut environment = create_environment();
    environment.add_filter("yaml", format_scalar);
    environment.add_filter("script", format_script);
    environment.add_filter("comment", escape_controls);
    environment
        .render_str(include_str!("../../templates/init/release.yaml"), values)
        .expect("the tests render every branch of the template")
}
