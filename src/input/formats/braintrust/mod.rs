//! Braintrust's experiment events. Each event is a span, and each trace is one attempt.

mod scorers;
mod span;

use self::scorers::Scorers;
use self::span::{LocatedSpan, Span, parse_span};
use crate::diagnostic::Diagnostic;
use crate::input::builder::json_value;
use crate::input::builder::records::{make_format_error, read_records};
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::spec::{FileHead, FormatSpec};
use crate::input::formats::variables::separate_cases;
use crate::input::io::source::Source;
use crate::input::json::Json;
use crate::input::options::Options;
use crate::run::{FileDefect, Format};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value as JsonValue;

pub(crate) const SPEC: FormatSpec = FormatSpec {
    format: Format::Braintrust,
    detect: is_experiment,
    read: read_experiment,
    aggregates: &[],
    reserved_names: &[],
};

const EVENT_PATHS: [&[&str]; 3] = [&[], &["events"], &["data"]];

enum Record {
    Span(Box<Span>),
    /// The end of a page of the fetch API.
    PageEnd {
        has_cursor: bool,
    },
}

fn is_experiment(head: &FileHead<'_>) -> bool {
    ["", "/[]", "/events/[]", "/data/[]"].iter().any(|prefix| {
        head.has_all_keys(prefix, &["span_id", "root_span_id"])
            && head.has_any_key(prefix, &["span_attributes", "span_parents", "_xact_id"])
            || head.has_all_keys(prefix, &["span_attributes/type", "span_attributes/name"])
    })
}

fn read_experiment(source: &mut Source, mut builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    let spans = read_latest_spans(source, &mut builder)?;
    let scorers = Scorers::from_spans(&spans);
    let mut traces: IndexMap<String, Vec<LocatedSpan>, RandomState> = IndexMap::default();
    for (location, span) in spans {
        let trace = traces.entry(span.trace_id.clone()).or_default();
        trace.push((location, span));
    }

    let total_count = traces.len();
    let mut roots: Vec<_> = traces
        .into_values()
        .filter_map(|trace| scorers.build_root(trace))
        .collect();
    let trace_count = (total_count - roots.len()) as u64;
    if trace_count > 0 {
        builder.suite.absent_case_count += trace_count;
        builder.add_file_defect(FileDefect::BraintrustRootlessTraces { trace_count });
    }

    // Experiments may describe themselves in each trace's metadata, so each is separated alone.
    let mut experiments: IndexMap<String, Vec<_>, RandomState> = IndexMap::default();
    for (_, root) in &mut roots {
        let cases = experiments.entry(root.experiment_id.clone()).or_default();
        cases.push((&mut root.attempt.case, root.variables_digest));
    }
    let mut experiment_ids = IndexSet::new();
    for (experiment_id, cases) in experiments {
        separate_cases(cases.into_iter());
        experiment_ids.insert(experiment_id);
    }
    for (location, root) in roots {
        let (system_index, _) = experiment_ids.insert_full(root.experiment_id);
        builder.add_attempt(system_index, location, root.attempt)?;
    }
    // Each shard is an experiment, so only several experiments in one file are separate systems.
    if experiment_ids.len() > 1 {
        builder.finish_file(&experiment_ids.into_iter().map(Some).collect::<Vec<_>>())
    } else {
        builder.finish_file(&[])
    }
}

/// The latest version of each event. A later page can repeat an event in an older version.
fn read_latest_spans(
    source: &mut Source,
    builder: &mut SuiteBuilder<'_>,
) -> Result<Vec<LocatedSpan>, Diagnostic> {
    let options = builder.options;
    let mut spans: IndexMap<String, LocatedSpan, RandomState> = IndexMap::default();
    let mut has_next_page = false;
    read_records(
        source,
        &EVENT_PATHS,
        |_, json| parse_record(json, options),
        |location, record| {
            match record {
                Record::PageEnd { has_cursor } => has_next_page = has_cursor,
                Record::Span(span) => {
                    let known = spans.get(&span.event_id);
                    if known.is_none_or(|(_, known)| known.version <= span.version) {
                        spans.insert(span.event_id.clone(), (location, span));
                    }
                }
            }
            Ok(())
        },
    )?;
    if has_next_page {
        builder.add_file_defect(FileDefect::BraintrustMissingPages);
    }
    Ok(spans.into_values().collect())
}

fn parse_record(json: &Json<'_>, options: &Options) -> Result<Record, Diagnostic> {
    let record: JsonValue = json.parse_value()?;
    if record["root_span_id"].is_string() {
        return Ok(Record::Span(Box::new(parse_span(&record, options))));
    }
    // `read_records` removes a page's events. A page that still has events is nested in a record.
    let is_page = [&record, &record["events"], &record["data"]]
        .iter()
        .any(|events| events.as_array().is_some_and(Vec::is_empty));
    if !is_page {
        return Err(make_format_error(Format::Braintrust));
    }
    let has_cursor = json_value::as_text(&record["cursor"]).is_some();
    Ok(Record::PageEnd { has_cursor })
}
