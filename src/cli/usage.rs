//! Help and usage errors.

use std::ffi::OsString;

use clap::ValueEnum;

use super::output::{self, Output, ReportFormat};
use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic};
use crate::report::Report;

/// Prints help or a usage error. Requested reports are still written, so that none from an earlier
/// run can be mistaken for this one's.
pub(super) fn report_parse_error(error: &clap::Error, arguments: &[OsString]) -> ExitStatus {
    _ = error.print();
    if !error.use_stderr() {
        return ExitStatus::Allowed;
    }
    let arguments: Vec<&str> = arguments
        .iter()
        .filter_map(|argument| argument.to_str())
        .collect();
    let words: Vec<&str> = arguments
        .iter()
        .copied()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let command = match words[..] {
        [command @ ("gate" | "github" | "run"), ..] => command,
        ["scores", "import", ..] => "scores import",
        _ => return ExitStatus::BadInput,
    };
    let text = error.to_string();
    let first_paragraph = text
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .trim_prefix("error: ");
    let message = first_paragraph
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let diagnostic = Diagnostic::new(CommandCode::Usage, message)
        .with_help(format!("see `oloproof {command} --help`"));
    let outputs: Vec<Output> = iter_option_values(&arguments, "--output")
        .filter_map(|value| Output::parse_argument(value).ok())
        .collect();
    let report = output::write_files(
        Report::from_errors(vec![diagnostic], ExitStatus::BadInput),
        &outputs,
        &arguments,
    );
    let mut format_names = iter_option_values(&arguments, "--format")
        .chain(iter_option_values(&arguments, "--summary"));
    if let Some(format) = format_names.find_map(|name| ReportFormat::from_str(name, true).ok())
        && format != ReportFormat::Text
    {
        _ = output::print_verbatim(&format.render_report(&report));
    }
    ExitStatus::BadInput
}

/// The values of `option`, written as `OPTION VALUE` or as `OPTION=VALUE`.
fn iter_option_values<'a>(arguments: &[&'a str], option: &str) -> impl Iterator<Item = &'a str> {
    let separate = arguments
        .array_windows()
        .filter(move |[name, _]| *name == option)
        .map(|[_, value]| *value);
    separate.chain(
        arguments
            .iter()
            .filter_map(move |argument| argument.strip_prefix(option)?.strip_prefix('=')),
    )
}
