//! The runs and the policy that a `labels` command reads.

use std::collections::BTreeSet;
use std::path::Path;

use clap::Args;

use crate::cli::gate::ReadArgs;
use crate::cli::output::{DetailsArgs, is_interactive};
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::{LabellingSource, SystemData};
use crate::policy::{DEFAULT_POLICY_PATH, Policy};
use crate::run::Run;
use crate::text::{
    format_options, matches_name, quote_name, quote_shell_word, suggest_result_name,
};
use crate::{input, job, results};

#[derive(Args, Debug)]
pub(super) struct SourceArgs {
    /// The runs' files or result directories. Each is one run; quote a glob for the shards of one
    #[arg(required = true)]
    scores: Vec<String>,
    /// The policy, for its metrics, rules and labels file [default: release.yaml, if it exists]
    #[arg(long, value_name = "FILE")]
    policy: Option<String>,
    /// Only this system's answers
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    details: DetailsArgs,
}

pub(super) struct LoadedSources {
    pub(super) policy: Policy,
    /// The path of the policy's labels file, which may not exist.
    pub(super) labels_path: String,
    runs: Vec<Run>,
    system_name: Option<String>,
}

impl SourceArgs {
    pub(super) fn load_sources(&self) -> Result<LoadedSources, Vec<Diagnostic>> {
        self.details.apply_setting(is_interactive());
        let policy_path = self.policy.as_deref().unwrap_or(DEFAULT_POLICY_PATH);
        let policy = if self.policy.is_some() || Path::new(policy_path).exists() {
            job::load_valid_policy(policy_path)?
        } else {
            Policy::default()
        };
        let options = input::Options {
            keeps_transcripts: true,
            ..job::build_read_options(&policy, self.read.build_options()?)
        };
        let mut runs = Vec::new();
        for pattern in &self.scores {
            runs.push(results::read_run(std::slice::from_ref(pattern), &options)?);
        }
        Ok(LoadedSources {
            labels_path: job::resolve_sibling_path(policy_path, policy.get_labels_path()),
            policy,
            runs,
            system_name: self.system.clone(),
        })
    }

    /// These arguments as they are written on a command line.
    pub(super) fn format_arguments(&self) -> String {
        let paths: Vec<String> = self
            .scores
            .iter()
            .map(|path| quote_shell_word(path))
            .collect();
        let format = self.read.from.map(|format| format.to_string());
        let mut arguments = paths.join(" ");
        arguments += &format_options([
            ("--policy", &self.policy),
            ("--system", &self.system),
            ("--from", &format),
            ("--judge", &self.read.judge),
        ]);
        if self.read.repeats {
            arguments += " --repeats";
        }
        if let [low, high] = self.read.scale[..] {
            arguments += &format!(" --scale {low} {high}");
        }
        arguments
    }
}

impl LoadedSources {
    /// Every selected system of every run, in the order of the arguments.
    pub(super) fn index_systems(&self) -> Result<Vec<SystemData<'_>>, Diagnostic> {
        let mut systems = Vec::new();
        for suite in self.runs.iter().flat_map(|run| &run.suites) {
            for system in &suite.systems {
                let is_selected = match (&self.system_name, &system.name) {
                    (None, _) => true,
                    (Some(selected), Some(name)) => matches_name(name, selected),
                    (Some(_), None) => false,
                };
                if is_selected {
                    systems.push(SystemData::new(&self.policy, suite, system));
                }
            }
        }
        if let Some(name) = &self.system_name
            && systems.is_empty()
        {
            let message = format!("no run has a system {}", quote_name(name));
            return Err(
                Diagnostic::new(GateCode::UnknownSystem, message).with_help("omit `--system`")
            );
        }
        Ok(systems)
    }
}

/// The systems that have the verdict `criterion`. The first of them determines which metric that is.
pub(super) fn select_sources<'s, 'a>(
    systems: &'s [SystemData<'a>],
    criterion: &str,
) -> Result<Vec<LabellingSource<'s, 'a>>, Diagnostic> {
    let mut sources: Vec<LabellingSource<'_, '_>> = Vec::new();
    for data in systems {
        if let Some(source) = LabellingSource::from_criterion(data, criterion)?
            && sources
                .first()
                .is_none_or(|first| first.get_criterion() == source.get_criterion())
        {
            sources.push(source);
        }
    }
    Ok(sources)
}

pub(super) fn make_unknown_metric_error(systems: &[SystemData<'_>], criterion: &str) -> Diagnostic {
    let names: BTreeSet<&str> = systems
        .iter()
        .flat_map(|data| data.metrics.names.iter())
        .collect();
    let message = format!("no run has a metric {}", quote_name(criterion));
    Diagnostic::new(GateCode::UnknownMetric, message).with_help(suggest_result_name(
        criterion,
        names.iter().copied(),
        "they have",
    ))
}
