//! garak's `report.jsonl`.

mod attempt;
mod detectors;
mod scan;
mod setup;
mod threshold;

use serde::Deserialize;
use serde_json::Value as JsonValue;

use self::attempt::{AttemptLine, ProbeAttempt};
use self::scan::Scan;
use self::setup::Setup;
use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::builder::records::read_records;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::spec::{Aggregate, FileHead, FormatSpec};
use crate::input::io::source::Source;
use crate::input::json::Json;
use crate::input::options::Options;
use crate::run::Format;

pub(super) const SPEC: FormatSpec = FormatSpec {
    format: Format::Garak,
    detect: is_export,
    read: read_report,
    aggregates: &[Aggregate::RESISTED],
    reserved_names: &[],
};

#[derive(Deserialize)]
struct EntryHeader {
    entry_type: String,
}

/// One line of a report.
enum Entry {
    Setup(Setup),
    Init(JsonValue),
    PluginCache(JsonValue),
    Attempt(Box<ProbeAttempt>),
    Eval(JsonValue),
    Completion,
    /// garak keeps adding entry types, and none of the others holds a verdict.
    Other,
}

fn is_export(head: &FileHead<'_>) -> bool {
    let keys = [
        "run.generations",
        "garak_version",
        "probe_classname",
        "eval_threshold",
    ];
    let is_report = ["", "/[]"].iter().any(|prefix| {
        head.has_all_keys(prefix, &["entry_type"]) && head.has_any_key(prefix, &keys)
    });
    is_report || is_hit_log(head)
}

fn is_hit_log(head: &FileHead<'_>) -> bool {
    head.has_all_keys(
        "",
        &[
            "attempt_id",
            "attempt_seq",
            "probe",
            "detector",
            "generations_per_prompt",
        ],
    )
}

fn read_report(source: &mut Source, mut builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    if is_hit_log(&FileHead::new(source.get_head())) {
        return Err(Diagnostic::new(
            ExportCode::UnsupportedOutput,
            "this is garak's hit log, which holds only the attacks that succeeded",
        )
        .with_help("pass the `.report.jsonl` file of the same scan"));
    }
    let options = builder.options;
    let mut scan = Scan::default();
    let mut target_names = Vec::new();
    read_records(
        source,
        &[&[]],
        |_, json| parse_entry(json, options),
        |location, entry| {
            match entry {
                Entry::Setup(setup) => {
                    let previous = std::mem::replace(&mut scan, Scan::new(setup));
                    previous.finish_scan(&mut builder, &mut target_names)?;
                }
                Entry::Init(init) => scan.setup.set_version(&init),
                Entry::PluginCache(entry) => scan.setup.add_plugin_cache(&entry["plugin_cache"]),
                Entry::Attempt(attempt) => scan.add_attempt(location, *attempt),
                Entry::Eval(totals) => scan.add_totals(&totals),
                Entry::Completion => scan.has_completion = true,
                Entry::Other => {}
            }
            Ok(())
        },
    )?;
    scan.finish_scan(&mut builder, &mut target_names)?;
    builder.finish_file(&target_names)
}

fn parse_entry(json: &Json<'_>, options: &Options) -> Result<Entry, Diagnostic> {
    // What remains of a report that was saved as one array.
    if json.as_str().trim_start().starts_with('[') && json.parse_value::<[(); 0]>().is_ok() {
        return Ok(Entry::Other);
    }
    Ok(
        match json.parse_value::<EntryHeader>()?.entry_type.as_str() {
            "start_run setup" | "config" => Entry::Setup(Setup::new(json.parse_value()?)),
            "init" => Entry::Init(json.parse_value()?),
            "plugin_cache" => Entry::PluginCache(json.parse_value()?),
            "attempt" => {
                let line: AttemptLine = json.parse_value()?;
                Entry::Attempt(Box::new(ProbeAttempt::from_line(line, options)))
            }
            "eval" => Entry::Eval(json.parse_value()?),
            "completion" => Entry::Completion,
            _ => Entry::Other,
        },
    )
}
