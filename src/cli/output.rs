//! Writes reports and messages to files and to the standard streams.

use std::io::{self, IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::atomic_write::{self, Destination, Overwrite, is_same_file};
use crate::decision::ExitStatus;
use crate::diagnostic::{Diagnostic, OutputCode};
use crate::report::Report;
use crate::{job, render, text};

/// A step summary holds 1 MiB, which other output of the same step shares.
const MAX_MARKDOWN_BYTES: usize = 1_000_000;
const REPORT_OVERWRITE: Overwrite = Overwrite::IfGenerated(render::is_report);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Markdown,
    Json,
    Junit,
    Html,
}

impl ReportFormat {
    pub(super) fn render_report(self, report: &Report) -> String {
        match self {
            Self::Text => render::render_text(report),
            Self::Markdown => render::render_markdown(report, MAX_MARKDOWN_BYTES),
            Self::Json => render::render_json(report),
            Self::Junit => render::render_junit(report),
            Self::Html => render::render_html(report),
        }
    }
}

/// Whether output may hold free text from the results.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct DetailsArgs {
    /// Show descriptions, prompts, answers and graders' reasons [default: on a terminal outside CI]
    #[arg(long, overrides_with = "no_details")]
    pub details: bool,
    /// Show no free text from the results, even on a terminal
    #[arg(long, overrides_with = "details")]
    pub no_details: bool,
}

impl DetailsArgs {
    /// Sets the process-wide setting from the flags, or to `default` if neither is given.
    pub fn apply_setting(self, default: bool) {
        text::set_details_enabled(self.details || (default && !self.no_details));
    }
}

/// Returns whether a person reads the output. Some CI services give jobs a terminal, and publish
/// what is written to it.
pub fn is_interactive() -> bool {
    let is_ci = [
        "CI",
        "TF_BUILD",
        "JENKINS_URL",
        "TEAMCITY_VERSION",
        "CODEBUILD_BUILD_ID",
    ]
    .iter()
    .any(|name| std::env::var_os(name).is_some());
    !is_ci && io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// One `--output FORMAT=PATH`.
#[derive(Clone, Debug)]
pub struct Output {
    format: ReportFormat,
    path: PathBuf,
}

impl Output {
    pub(super) fn parse_argument(argument: &str) -> Result<Self, String> {
        let usage = "write FORMAT=PATH, like json=report.json; \
                     FORMAT is text, markdown, json, junit or html";
        match argument.split_once('=') {
            Some((format, path)) if !path.is_empty() => Ok(Self {
                format: ReportFormat::from_str(format, true).map_err(|_| usage)?,
                path: path.into(),
            }),
            _ => Err(usage.to_owned()),
        }
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    /// Returns what exists at the path, or an error if a report may not replace it.
    fn check_path(&self, inputs: &[&str]) -> Result<Destination, Diagnostic> {
        if inputs.iter().any(|input| is_match(input, &self.path)) {
            let message = "a report would overwrite this input";
            return Err(Diagnostic::new(OutputCode::OutputIsInput, message)
                .in_file(&self.path.to_string_lossy())
                .with_help("give `--output` another path"));
        }
        atomic_write::check_destination(&self.path, REPORT_OVERWRITE)
    }

    fn write_report(&self, report: &Report) -> Result<(), Diagnostic> {
        let content = self.format.render_report(report);
        atomic_write::write_file(&self.path, REPORT_OVERWRITE, |writer| {
            writer.write_all(content.as_bytes())
        })
    }
}

/// Returns whether `pattern`, a path or a glob, names the existing file `path`.
fn is_match(pattern: &str, path: &Path) -> bool {
    if !path.exists() {
        return false;
    }
    is_same_file(pattern, path)
        || glob::glob(pattern)
            .is_ok_and(|matches| matches.flatten().any(|matched| is_same_file(matched, path)))
}

/// Replaces each earlier report among `outputs` with one that blocks, so that an abort cannot leave
/// an earlier decision in place. `inputs` are paths or globs that must not be replaced.
pub fn invalidate_reports(outputs: &[Output], inputs: &[&str]) {
    for output in outputs {
        if output.check_path(inputs) == Ok(Destination::File) {
            let error = Diagnostic::new(
                OutputCode::ReportUnfinished,
                "the command that writes this report is still running, or was stopped",
            )
            .with_help("run it again, and read its log if this report does not change");
            let report = Report::from_errors(vec![error], ExitStatus::Incomplete);
            // Truncation needs no free space. `write_files` reports a path that stays unwritable.
            if output.write_report(&report).is_err() {
                _ = std::fs::File::create(&output.path);
            }
        }
    }
}

/// Writes `report` to each of `outputs`, but never over one of `inputs`, which are paths or globs.
///
/// If one output fails, the returned report and the other outputs hold that error.
pub(super) fn write_files(report: Report, outputs: &[Output], inputs: &[&str]) -> Report {
    let mut inputs = inputs.to_vec();
    inputs.extend(report.labels.iter().map(|labels| labels.path.as_str()));
    let mut writable_outputs = Vec::new();
    let mut errors = Vec::new();
    for output in outputs {
        match output.check_path(&inputs) {
            Ok(_) => writable_outputs.push(output),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() {
        match catch_unwind(AssertUnwindSafe(|| write_all(&report, &writable_outputs))) {
            Ok(write_errors) if write_errors.is_empty() => return report,
            Ok(write_errors) => errors = write_errors,
            Err(_) => {
                let crash_report = job::make_crash_report();
                write_all(&crash_report, &writable_outputs);
                return crash_report;
            }
        }
    }
    let earlier_errors = report.errors.into_iter().map(|error| error.diagnostic);
    let error_report =
        Report::from_errors(earlier_errors.chain(errors).collect(), ExitStatus::BadInput);
    write_all(&error_report, &writable_outputs);
    error_report
}

fn write_all(report: &Report, outputs: &[&Output]) -> Vec<Diagnostic> {
    outputs
        .iter()
        .filter_map(|output| output.write_report(report).err())
        .collect()
}

/// Prints `report`, with its errors on standard error, and returns the exit code.
pub(super) fn print_report(report: &Report, format: ReportFormat) -> u8 {
    for error in &report.errors {
        print_diagnostic(&error.diagnostic);
    }
    let result = match format {
        // Both streams are on one screen, which already shows the errors.
        ReportFormat::Text if !report.errors.is_empty() && io::stdout().is_terminal() => {
            print_styled(&format!("{}\n", report.headline))
        }
        ReportFormat::Text => print_styled(&render::render_styled_text(report)),
        _ => print_verbatim(&format.render_report(report)),
    };
    match result {
        Ok(()) => report.exit_code,
        Err(error) => {
            print_diagnostic(&error);
            ExitStatus::BadInput as u8
        }
    }
}

/// Prints `text`, without its colours if standard output does not support them.
pub fn print_styled(text: &str) -> Result<(), Diagnostic> {
    write_stdout(anstream::stdout().lock(), text)
}

pub(super) fn print_verbatim(text: &str) -> Result<(), Diagnostic> {
    write_stdout(io::stdout().lock(), text)
}

fn write_stdout(mut stdout: impl Write, text: &str) -> Result<(), Diagnostic> {
    check_stdout_result(
        stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush()),
    )
}

/// A broken pipe does not change the exit code. Any other write error does.
pub(super) fn check_stdout_result(result: io::Result<()>) -> Result<(), Diagnostic> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Diagnostic::new(
            OutputCode::CannotWrite,
            format!("cannot write to standard output: {error}"),
        )),
        _ => Ok(()),
    }
}

pub fn print_diagnostic(diagnostic: &Diagnostic) {
    // A failure to write to standard error cannot be reported.
    _ = anstream::stderr().write_all(render::render_diagnostic(diagnostic).as_bytes());
}

/// Prints a sentence that is not the command's result on standard error.
pub(super) fn print_status(sentence: &str) {
    _ = writeln!(anstream::stderr(), "{}", render::render_sentence(sentence));
}
