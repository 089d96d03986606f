//! promptfoo's exports of evaluations and red teams.

mod assertion_types;
mod case;
mod checks;
mod csv;
mod csv_cell;
mod fields;
mod json;
mod metrics;
mod result;
mod row;
mod systems;
mod transcript;

use memchr::memmem;

use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::builder::records::make_format_error;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::spec::{Aggregate, FileHead, FormatSpec};
use crate::input::io::source::Source;
use crate::run::Format;

pub(super) const SPEC: FormatSpec = FormatSpec {
    format: Format::Promptfoo,
    detect: is_export,
    read: read_export,
    aggregates: &[Aggregate::PASSED, Aggregate::RESISTED],
    reserved_names: &[metrics::LATENCY_METRIC, metrics::COST_METRIC],
};

fn is_export(head: &FileHead<'_>) -> bool {
    json::is_json_export(head)
        || detect_unsupported_output(head.bytes).is_some()
        || csv::detect_delimiter(head.bytes).is_some()
}

fn read_export(source: &mut Source, builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    if let Some(output_name) = detect_unsupported_output(source.get_head()) {
        return Err(Diagnostic::new(
            ExportCode::UnsupportedOutput,
            format!("this is promptfoo's {output_name} output, which is not read"),
        )
        .with_help(
            "run `promptfoo eval -o results.jsonl`, or write the last evaluation again with \
             `promptfoo export eval latest -o results.json`",
        ));
    }
    match csv::detect_delimiter(source.get_head()) {
        Some(delimiter) => csv::read_csv(source, delimiter, builder),
        None if matches!(source.get_head().trim_ascii_start(), [] | [b'{' | b'[', ..]) => {
            json::read_json(source, builder)
        }
        None => Err(make_format_error(Format::Promptfoo).with_help(
            "no known layout of promptfoo's CSV fits it: run `promptfoo eval -o results.jsonl`",
        )),
    }
}

/// The name of the promptfoo output that starts with `head`, if it is one that is not read.
fn detect_unsupported_output(head: &[u8]) -> Option<&'static str> {
    let head = head.trim_ascii_start();
    if head.starts_with(b"<promptfoo>") {
        Some("XML")
    } else if head.starts_with(b"<!") && memmem::find(head, b"<title>Eval Output</title>").is_some()
    {
        Some("HTML")
    } else if [
        &b"evalId: "[..],
        b"results:\n  version: ",
        b"results:\r\n  version: ",
    ]
    .iter()
    .any(|start| head.starts_with(start))
    {
        Some("YAML")
    } else {
        None
    }
}
