//! `gate`, and `scores import`, which is the Python tool's spelling of it.

use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::output::{self, DetailsArgs, Output, ReportFormat};
use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic};
use crate::input::{self, read_text};
use crate::job::{self, Base, Job};
use crate::labels::MAX_LABELS_BYTES;
use crate::policy::{DEFAULT_POLICY_PATH, MAX_POLICY_BYTES};
use crate::report::Report;
use crate::run::Format;

/// How to read result files.
#[derive(Args, Clone, Debug, Default)]
pub struct ReadArgs {
    /// The files' format [default: detected from their content]
    #[arg(long, value_name = "FORMAT", value_parser = make_format_parser())]
    pub from: Option<Format>,
    /// The model that judged, where the files do not name it
    #[arg(long, value_name = "NAME")]
    pub judge: Option<String>,
    /// The range of scores whose files give none
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"], allow_negative_numbers = true, action = clap::ArgAction::Set)]
    pub scale: Vec<f64>,
    /// Read files that have the same cases as full repeats of one run
    #[arg(long)]
    pub repeats: bool,
}

fn make_format_parser() -> impl TypedValueParser<Value = Format> {
    let values = Format::ALL
        .iter()
        .map(|format| PossibleValue::new(format.as_str()).help(format.get_description()));
    PossibleValuesParser::new(values)
        .map(|name| Format::from_name(&name).expect("only the names of formats are possible"))
}

fn make_usage_error(message: &str, help: &str) -> Diagnostic {
    Diagnostic::new(CommandCode::Usage, message).with_help(help)
}

impl ReadArgs {
    pub(super) fn build_options(&self) -> Result<input::Options, Diagnostic> {
        let scale = match self.scale[..] {
            [] => None,
            [low, high] if low < high && (high - low).is_finite() => Some((low, high)),
            _ => {
                return Err(make_usage_error(
                    "`--scale` takes the lowest score and then the highest",
                    "write it like `--scale 1 5`",
                ));
            }
        };
        Ok(input::Options {
            format: self.from,
            judge: self.judge.clone(),
            scale,
            allows_repeats: self.repeats,
            ..input::Options::default()
        })
    }
}

/// The options of every command that decides a policy.
#[derive(Args, Clone, Debug, Default)]
pub struct DecideArgs {
    /// The earlier run's file or glob, for comparisons and removed cases; repeat it for shards
    #[arg(long, value_name = "FILE")]
    pub baseline: Vec<String>,
    /// Targeted attempts at some cases, which fill missing verdicts and confirm or clear regressions
    #[arg(long, value_name = "FILE")]
    pub retries: Vec<String>,
    /// The policy [default for gate, run and github: release.yaml]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<String>,
    /// People's labels [default: the policy's `labels`, or labels.csv beside it]
    #[arg(long, value_name = "FILE")]
    pub labels: Option<String>,
    /// The policy that this one replaces; any relaxation of it needs approval
    #[arg(long, value_name = "FILE")]
    pub base_policy: Option<String>,
    /// The reviewer who approved what needs approval
    #[arg(long, value_name = "NAME")]
    pub approved_by: Vec<String>,
    /// The date to check waivers against, like 2027-02-01 [default: today, in UTC]
    #[arg(long, value_name = "DATE")]
    pub as_of: Option<jiff::civil::Date>,
    #[command(flatten)]
    pub read: ReadArgs,
    /// Decide only this system [default: each]
    #[arg(long, value_name = "NAME")]
    pub system: Option<String>,
    /// The system to compare with, in the baseline or else in the run itself
    #[arg(long, value_name = "NAME")]
    pub baseline_system: Option<String>,
    /// The format of the report on standard output
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
    /// Also write a report to a file; repeatable
    #[arg(long, value_name = "FORMAT=PATH", value_parser = Output::parse_argument)]
    pub output: Vec<Output>,
    #[command(flatten)]
    pub details: DetailsArgs,
}

#[derive(Args, Clone, Debug, Default)]
pub struct GateArgs {
    /// The run's files or globs; - is standard input
    #[arg(required = true)]
    pub scores: Vec<String>,
    #[command(flatten)]
    pub options: DecideArgs,
}

#[derive(Args, Debug)]
pub(super) struct ImportArgs {
    /// The run's file, after the baseline's if there is one
    #[arg(value_name = "[BEFORE] AFTER")]
    files: Vec<String>,
    /// The run's file, instead of naming it last
    #[arg(long, value_name = "FILE")]
    candidate: Option<String>,
    /// The same as --format markdown
    #[arg(long, value_name = "FORMAT", conflicts_with = "format")]
    summary: Option<SummaryFormat>,
    #[command(flatten)]
    options: DecideArgs,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum SummaryFormat {
    Markdown,
}

impl DecideArgs {
    pub(super) fn build_job(&self, scores: Vec<String>) -> Result<Job, Diagnostic> {
        let options = self.read.build_options()?;
        Ok(Job {
            scores,
            baseline: self.baseline.clone(),
            retries: self.retries.clone(),
            as_of: self.as_of,
            policy: self.policy.clone(),
            labels: self.labels.clone(),
            from: options.format,
            judge: options.judge,
            scale: options.scale,
            allows_repeats: options.allows_repeats,
            system: self.system.clone(),
            baseline_system: self.baseline_system.clone(),
            base: self.base_policy.as_deref().map(read_base).transpose()?,
            approved_by: self.approved_by.clone(),
            ..Job::default()
        })
    }

    /// The paths and globs that no report may overwrite.
    fn list_inputs<'a>(&'a self, scores: &'a [String]) -> Vec<&'a str> {
        let named_files = [&self.policy, &self.labels, &self.base_policy]
            .into_iter()
            .flatten();
        let paths = scores
            .iter()
            .chain(&self.baseline)
            .chain(&self.retries)
            .chain(named_files);
        paths
            .map(String::as_str)
            .chain([DEFAULT_POLICY_PATH])
            .collect()
    }

    /// Replaces each `--output` file by a report that blocks, so that an abort leaves no earlier ALLOW.
    pub(super) fn invalidate_reports(&self, scores: &[String]) {
        output::invalidate_reports(&self.output, &self.list_inputs(scores));
    }

    /// Writes the `--output` files. If one cannot be written, the returned report is that error.
    #[must_use]
    pub(super) fn write_reports(&self, report: Report, scores: &[String]) -> Report {
        output::write_files(report, &self.output, &self.list_inputs(scores))
    }

    /// Writes and prints the report of `build_report`, and returns the exit code.
    pub(super) fn publish_report(
        &self,
        scores: &[String],
        build_report: impl FnOnce() -> Report,
    ) -> u8 {
        self.details.apply_setting(output::is_interactive());
        self.invalidate_reports(scores);
        output::print_report(&self.write_reports(build_report(), scores), self.format)
    }
}

fn run_job(job: Result<Job, Diagnostic>) -> Report {
    match job {
        Ok(job) => job::run_job(&job),
        Err(error) => Report::from_errors(vec![error], ExitStatus::BadInput),
    }
}

/// Reads the base policy at `path`, and the labels file that it names if that exists.
fn read_base(path: &str) -> Result<Base, Diagnostic> {
    let policy = read_text(path, MAX_POLICY_BYTES)?.0.into_bytes();
    let labels_path = job::resolve_sibling_path(path, &job::find_labels_path(&policy));
    let mut labels = None;
    if Path::new(&labels_path).exists() {
        labels = Some(read_text(&labels_path, MAX_LABELS_BYTES)?.0.into_bytes());
    }
    Ok(Base {
        name: path.to_owned(),
        policy,
        labels,
    })
}

impl GateArgs {
    pub fn build_job(&self) -> Result<Job, Diagnostic> {
        let mut job = self.options.build_job(self.scores.clone())?;
        job.policy
            .get_or_insert_with(|| DEFAULT_POLICY_PATH.to_owned());
        Ok(job)
    }

    /// Writes the `--output` files. If one cannot be written, the returned report is that error.
    #[must_use]
    pub fn write_outputs(&self, report: Report) -> Report {
        self.options.write_reports(report, &self.scores)
    }

    pub(super) fn run_command(&self) -> u8 {
        self.options
            .publish_report(&self.scores, || run_job(self.build_job()))
    }
}

impl ImportArgs {
    pub(super) fn run_command(mut self) -> u8 {
        if self.summary.is_some() {
            self.options.format = ReportFormat::Markdown;
        }
        self.files.extend(self.candidate.take());
        self.options
            .publish_report(&self.files, || run_job(self.build_job()))
    }

    fn build_job(&self) -> Result<Job, Diagnostic> {
        if self.options.base_policy.is_some() && self.options.policy.is_none() {
            return Err(make_usage_error(
                "`--base-policy` has no policy to be compared with",
                "add `--policy`",
            ));
        }
        match &self.files[..] {
            [candidate] => self.options.build_job(vec![candidate.clone()]),
            [baseline, candidate] if self.options.baseline.is_empty() => Ok(Job {
                baseline: vec![baseline.clone()],
                ..self.options.build_job(vec![candidate.clone()])?
            }),
            _ => Err(make_usage_error(
                "`scores import` takes one run, and at most one baseline before it",
                "for the shards of one run, quote a glob or use `oloproof gate FILE...`",
            )),
        }
    }
}
