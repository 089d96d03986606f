//! `show`: prints one case in full.

use std::collections::BTreeSet;

use super::common::Outcome;
use super::gate::ReadArgs;
use super::output::print_styled;
use crate::decision::ExitStatus;
use crate::diagnostic::{Diagnostic, GateCode, OutputCode};
use crate::explain::{CaseSource, list_case};
use crate::render::render_case;
use crate::run::{Run, Suite};
use crate::text::{
    find_closest_name, format_name_list, matches_name, quote_name, set_details_enabled,
    suggest_name,
};
use crate::{input, results};

/// The minimum length of a prefix that selects a case.
const MIN_PREFIX_BYTES: usize = 4;

#[derive(clap::Args, Debug)]
#[command(after_help = include_str!("help/show.txt"))]
pub(super) struct Args {
    /// The case's id or description
    case: String,
    /// The run's files or globs, or a result directory
    #[arg(required = true)]
    results: Vec<String>,
    /// The earlier run's file, glob or result directory, to print its attempts too
    #[arg(long, value_name = "FILE")]
    baseline: Vec<String>,
    /// Print only this system [default: each]
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
}

/// The ways to name a case, from the most specific.
#[derive(Clone, Copy)]
enum Selector {
    Id,
    Description,
    Prefix,
}

impl Args {
    pub(super) fn run_command(&self) -> Outcome {
        set_details_enabled(true);
        let options = input::Options {
            keeps_transcripts: true,
            allows_repeats: true,
            ..self.read.build_options()?
        };
        let run = results::read_run(&self.results, &options)?;
        let baseline = if self.baseline.is_empty() {
            Run::default()
        } else {
            results::read_run(&self.baseline, &options)?
        };
        self.check_system([&run, &baseline])?;

        let (suite, case) = find_case(&self.case, [&run, &baseline])?;
        let mut sources = Vec::new();
        add_sources(&mut sources, "This run", &run, (suite, case));
        for retry in &run.retries {
            add_sources(&mut sources, "Retry", retry, (suite, case));
        }
        add_sources(&mut sources, "Baseline", &baseline, (suite, case));
        let sections = list_case(&sources, |system| match (&self.system, &system.name) {
            (Some(typed), Some(name)) => matches_name(name, typed),
            _ => true,
        });
        print_styled(&render_case(&sections))?;
        Ok(ExitStatus::Allowed)
    }

    fn check_system(&self, runs: [&Run; 2]) -> Result<(), Diagnostic> {
        let Some(typed) = &self.system else {
            return Ok(());
        };
        let names: BTreeSet<&str> = iter_suites(runs)
            .flat_map(|suite| &suite.systems)
            .filter_map(|system| system.name.as_deref())
            .collect();
        if names.iter().any(|name| matches_name(name, typed)) {
            return Ok(());
        }
        let message = format!("the results have no system {}", quote_name(typed));
        Err(
            Diagnostic::new(GateCode::UnknownSystem, message).with_help(suggest_name(
                typed,
                names.iter().copied(),
                "the systems are",
            )),
        )
    }
}

fn iter_suites(runs: [&Run; 2]) -> impl Iterator<Item = &Suite> + Clone {
    runs.into_iter().flat_map(|run| &run.suites)
}

/// Returns the one case that `typed` names, in the run or else in the baseline.
fn find_case<'a>(typed: &str, runs: [&'a Run; 2]) -> Result<(&'a Suite, u32), Diagnostic> {
    for selector in [Selector::Id, Selector::Description, Selector::Prefix] {
        for run in runs {
            let mut matches = Vec::new();
            for suite in &run.suites {
                matches.extend(
                    select_cases(suite, typed, selector)
                        .into_iter()
                        .map(|case| (suite, case)),
                );
            }
            let ids: BTreeSet<&str> = matches
                .iter()
                .map(|(suite, case)| suite.cases.get(*case))
                .collect();
            if ids.len() > 1 {
                let message = format!("{} matches {} cases", quote_name(typed), ids.len());
                return Err(Diagnostic::new(OutputCode::AmbiguousCase, message)
                    .with_help(format!("give one id: {}", format_name_list(ids, 10))));
            }
            if let Some(&found) = matches.first() {
                return Ok(found);
            }
        }
    }
    let ids = iter_suites(runs).flat_map(|suite| suite.cases.iter());
    let help = match find_closest_name(typed, ids.take(100_000)) {
        Some(id) => format!("did you mean {}?", quote_name(id)),
        None => "give an id from the report on these files, or a test's description".to_owned(),
    };
    let message = format!("the results have no case {}", quote_name(typed));
    Err(Diagnostic::new(OutputCode::CaseNotFound, message).with_help(help))
}

fn select_cases(suite: &Suite, typed: &str, selector: Selector) -> BTreeSet<u32> {
    match selector {
        Selector::Id => select_by_id(suite, |id| matches_name(id, typed)),
        Selector::Prefix => select_by_id(suite, |id| {
            let last_segment = id.rsplit('/').next().unwrap_or(id);
            typed.len() >= MIN_PREFIX_BYTES
                && (id.starts_with(typed) || last_segment.starts_with(typed))
        }),
        Selector::Description => {
            let mut cases = BTreeSet::new();
            for system in &suite.systems {
                for attempt in 0..system.count_attempts() {
                    if let Some(transcript) = system.transcripts.get(attempt)
                        && !typed.is_empty()
                        && transcript.description == typed
                    {
                        cases.insert(system.get_case(attempt));
                    }
                }
            }
            cases
        }
    }
}

fn select_by_id(suite: &Suite, predicate: impl Fn(&str) -> bool) -> BTreeSet<u32> {
    (0..suite.cases.len() as u32)
        .filter(|&case| predicate(suite.cases.get(case)))
        .collect()
}

/// Adds the case of each suite of `run` that has the id of `case`, or else is alone in having its input.
fn add_sources<'a>(
    sources: &mut Vec<CaseSource<'a>>,
    side: &'static str,
    run: &'a Run,
    (found_suite, found_case): (&Suite, u32),
) {
    let id = found_suite.cases.get(found_case);
    let digest = found_suite.get_input_digest(found_case);
    for suite in &run.suites {
        let mut cases = Vec::from_iter(suite.cases.find_id(id));
        if cases.is_empty() && digest.is_some() {
            cases.extend(
                (0..suite.cases.len() as u32)
                    .filter(|&case| suite.get_input_digest(case) == digest),
            );
        }
        if let [case] = cases[..] {
            sources.push(CaseSource { side, suite, case });
        }
    }
}
