//! `scores convert`: any export as a score file.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::slice;

use super::common::Outcome;
use super::gate::ReadArgs;
use super::output::{check_stdout_result, print_status};
use crate::atomic_write::{Overwrite, check_destination, is_same_file, write_file};
use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic, OutputCode, TableCode};
use crate::explain::input_notices::describe_partial_cause;
use crate::input::Options;
use crate::input::scores::{Syntax, WriteOptions, is_converted_file, write_score_file};
use crate::run::{Run, Suite};
use crate::text::{format_count, quote_name};
use crate::{job, results};

#[derive(clap::Args, Debug)]
pub(super) struct Args {
    /// An export, a directory, or a quoted glob of shards; - is standard input
    #[arg(value_name = "IN")]
    input: String,
    /// The score file: .csv, .tsv or .jsonl; - is CSV on standard output
    #[arg(value_name = "OUT")]
    output: String,
    /// A policy that says which of a wide table's columns of 0 and 1 are scores
    #[arg(long, value_name = "FILE")]
    policy: Option<String>,
    /// Replace OUT even if this command did not write it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(super) fn run_command(&self) -> Outcome {
        let options = WriteOptions {
            syntax: self.select_syntax()?,
            ..WriteOptions::default()
        };
        let run = self.read_input()?;
        let suite = self.get_only_suite(&run)?;
        if self.output == "-" {
            let mut output = BufWriter::new(io::stdout().lock());
            let result = write_score_file(suite, &options, &mut output);
            check_stdout_result(result.and_then(|()| output.flush()))?;
        } else {
            let path = Path::new(&self.output);
            let overwrite = self.check_output(&run)?;
            write_file(path, overwrite, |output| {
                write_score_file(suite, &options, output)
            })?;
            print_status(&format!(
                "Wrote {} and {} to {}.",
                format_count(suite.cases.len() as u64, "case"),
                format_count(count_metrics(suite) as u64, "metric"),
                quote_name(&self.output)
            ));
        }
        for cause in &suite.partial_causes {
            let description = describe_partial_cause(cause);
            print_status(&format!("The run is partial, and stays so. {description}"));
        }
        Ok(ExitStatus::Allowed)
    }

    fn select_syntax(&self) -> Result<Syntax, Diagnostic> {
        let extension = Path::new(&self.output).extension().unwrap_or_default();
        match extension.to_string_lossy().to_lowercase().as_str() {
            "" | "csv" => Ok(Syntax::Csv),
            "tsv" => Ok(Syntax::Tsv),
            "jsonl" | "ndjson" => Ok(Syntax::Jsonl),
            _ => Err(
                Diagnostic::new(CommandCode::Usage, "a score file is CSV, TSV or JSONL")
                    .in_file(&self.output)
                    .with_help("end its name in .csv, .tsv or .jsonl"),
            ),
        }
    }

    fn read_input(&self) -> Result<Run, Vec<Diagnostic>> {
        let policy = self
            .policy
            .as_deref()
            .map(job::load_valid_policy)
            .transpose()?;
        let options = Options {
            tags: None,
            keeps_transcripts: false,
            ..job::build_read_options(&policy.unwrap_or_default(), self.read.build_options()?)
        };
        Ok(results::read_run(slice::from_ref(&self.input), &options)?)
    }

    fn get_only_suite<'a>(&self, run: &'a Run) -> Result<&'a Suite, Diagnostic> {
        if run.suites.len() > 1 {
            let message = "these files are of several formats, and a score file holds one suite";
            return Err(Diagnostic::new(TableCode::MixedFormats, message)
                .with_help("convert each format to a file of its own"));
        }
        if !run.retries.is_empty() {
            let message = "these results have retries, which a score file cannot hold";
            return Err(Diagnostic::new(CommandCode::Usage, message)
                .in_file(&self.input)
                .with_help("pass the directory itself to `gate`, or convert each subdirectory"));
        }
        match run.suites.first() {
            Some(suite) if count_metrics(suite) > 0 => Ok(suite),
            _ => Err(
                Diagnostic::new(TableCode::NoRows, "this export has no results to convert")
                    .in_file(&self.input)
                    .with_help("check that the evaluation scored its cases"),
            ),
        }
    }

    /// Refuses an output that is an input, or that this command did not write.
    fn check_output(&self, run: &Run) -> Result<Overwrite, Diagnostic> {
        if run
            .inputs
            .iter()
            .any(|input| is_same_file(&input.path, &self.output))
        {
            let message = "the score file would overwrite its own input";
            return Err(Diagnostic::new(OutputCode::OutputIsInput, message)
                .in_file(&self.output)
                .with_help("give it another name"));
        }
        if self.force {
            return Ok(Overwrite::Update);
        }
        let overwrite = Overwrite::IfGenerated(is_converted_file);
        check_destination(Path::new(&self.output), overwrite).map_err(|error| {
            error.with_help(
                "to convert several files, quote the glob and name a new output, as in \
                 `scores convert '*.jsonl' scores.csv`; to replace this file, add `--force`",
            )
        })?;
        Ok(overwrite)
    }
}

fn count_metrics(suite: &Suite) -> usize {
    suite
        .systems
        .first()
        .map_or(0, |system| system.metrics.len())
}
