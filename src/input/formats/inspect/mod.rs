//! Inspect's logs, as `.eval` or `.json`.

mod archive;
mod sample;
mod score;
mod scorers;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::{Value as JsonValue, json};

use self::sample::{Sample, SampleKey, parse_sample};
use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::builder::case_id::CaseId;
use crate::input::builder::json_value;
use crate::input::builder::records::{RecordLocation, make_format_error};
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::spec::{FileHead, FormatSpec};
use crate::input::formats::variables::separate_cases;
use crate::input::io::source::Source;
use crate::input::json::{self, Json, Part};
use crate::input::options::Options;
use crate::run::{FileDefect, Format};

pub(crate) const SPEC: FormatSpec = FormatSpec {
    format: Format::Inspect,
    detect: is_inspect_log,
    read: read_log,
    aggregates: &[],
    reserved_names: &[],
};

/// The limit on planned attempts without a sample, each of which takes memory.
const MAX_ABSENT_ATTEMPTS: u64 = 1_000_000;

const FINAL_HEADER: &str = "header.json";
/// The only header of a run that was killed.
const INITIAL_HEADER: &str = "_journal/start.json";

type Samples = IndexMap<SampleKey, Sample, RandomState>;

struct Log {
    header: JsonValue,
    /// A sample that is written twice has its later content.
    samples: Samples,
}

enum LogPart {
    Header(JsonValue),
    Sample(Box<Sample>),
    Ignored,
}

fn is_inspect_log(head: &FileHead<'_>) -> bool {
    archive::is_log_archive(head.bytes) || head.has_all_keys("/eval", &["task", "run_id"])
}

/// The header of the log at `path`: everything but its samples and their reductions.
pub fn read_inspect_header(path: &str) -> Result<JsonValue, Diagnostic> {
    let mut source = Source::from_path(path)?;
    let log = parse_log(&mut source, None).map_err(|error| error.in_file(path))?;
    Ok(log.header)
}

fn read_log(source: &mut Source, mut builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    let options = builder.options;
    let Log {
        header,
        mut samples,
    } = parse_log(source, Some(options))?;
    let eval = &header["eval"];
    assign_case_ids(&mut samples);
    let absent_count = add_absent_samples(&mut samples, eval, builder.path)?;
    if let Some(defect) = find_defect(&header, absent_count) {
        builder.add_file_defect(defect);
    }

    let mut scorers = scorers::parse_scorers(eval);
    for (name, score) in samples.values().flat_map(|sample| &sample.scores) {
        scorers.entry(name.clone()).or_default().has_keys |= score.has_keys();
    }
    let cluster_keys = scorers::find_cluster_keys(eval);
    // Logs of different tasks are one suite, and their sample ids may be equal.
    let task = json_value::as_text(&eval["task"]).unwrap_or("task");
    for mut sample in samples.into_values() {
        for (name, scorer) in &scorers {
            scorer.add_measurements(name, &mut sample);
        }
        let mut attempt = sample.attempt;
        attempt.case.name = attempt.case.name.map(|name| format!("{task}/{name}"));
        attempt.tags.retain(|(name, _)| name != "task");
        attempt.add_tag(options, "task", || [task.to_owned()]);
        for (key, value) in sample.scalar_metadata {
            if cluster_keys.contains(key.as_str()) {
                attempt.tags.retain(|(name, _)| *name != key);
                attempt.add_dependence_tag(key, value);
            }
        }
        attempt.set_selector(options, || json!({"task": task, "sample_id": sample.id}));
        let location = RecordLocation::Named(format!("sample {}", sample.id));
        builder.add_attempt(0, location, attempt)?;
    }
    builder.finish_file(&[json_value::as_text(&eval["model"]).map(str::to_owned)])
}

/// Without `options`, the samples are skipped.
fn parse_log(source: &mut Source, options: Option<&Options>) -> Result<Log, Diagnostic> {
    let log = if source.get_head().starts_with(b"PK") {
        parse_archive(source, options)?
    } else {
        parse_document(source, options)?
    };
    if !log.header["eval"].is_object() {
        return Err(make_format_error(Format::Inspect));
    }
    Ok(log)
}

fn parse_archive(source: &mut Source, options: Option<&Options>) -> Result<Log, Diagnostic> {
    let mut header = JsonValue::Null;
    let mut samples = Samples::default();
    archive::for_each_member(
        source,
        |name| is_header_member(name) || options.is_some() && is_sample_member(name),
        |name, content| {
            let json = Json::from_bytes(content, 1, false).map_err(convert_member_error)?;
            if let Some(options) = options.filter(|_| !is_header_member(name)) {
                let sample = parse_sample(&json, options).map_err(convert_member_error)?;
                samples.insert(sample.get_key(), sample);
            } else if name == FINAL_HEADER || header.is_null() {
                header = json.parse_value().map_err(convert_member_error)?;
            }
            Ok(())
        },
    )?;
    Ok(Log { header, samples })
}

fn parse_document(source: &mut Source, options: Option<&Options>) -> Result<Log, Diagnostic> {
    let mut header = JsonValue::Null;
    let mut samples = Samples::default();
    json::split_document(
        source,
        &[&["samples"], &["reductions"]],
        |part, json: &Json<'_>| match (part, options) {
            (Part::Element(0), Some(options)) => {
                Ok(LogPart::Sample(Box::new(parse_sample(json, options)?)))
            }
            (Part::Element(_), _) => json.parse_value::<IgnoredAny>().map(|_| LogPart::Ignored),
            (Part::Rest, _) => json.parse_value().map(LogPart::Header),
        },
        |_, part| {
            // The header is a document's last part, so any later part is from a second document.
            if !header.is_null() {
                return Err(make_format_error(Format::Inspect));
            }
            match part {
                LogPart::Header(value) => header = value,
                LogPart::Sample(sample) => _ = samples.insert(sample.get_key(), *sample),
                LogPart::Ignored => {}
            }
            Ok(())
        },
    )?;
    Ok(Log { header, samples })
}

fn is_header_member(name: &str) -> bool {
    name == FINAL_HEADER || name == INITIAL_HEADER
}

/// Matches `samples/ID_epoch_N.json` and `samples/ID_epoch_N/sample.json`. An id may be any text.
fn is_sample_member(name: &str) -> bool {
    let Some(name) = name.strip_prefix("samples/") else {
        return false;
    };
    name.strip_suffix("/sample.json")
        .or(name.strip_suffix(".json"))
        .and_then(|stem| stem.rsplit_once("_epoch_"))
        .is_some_and(|(_, epoch)| epoch.parse::<u64>().is_ok())
}

/// Drops the location, because a line of a member is not a line of the file.
fn convert_member_error(error: Diagnostic) -> Diagnostic {
    Diagnostic {
        location: None,
        message: format!("in a member of this log, {}", error.message),
        ..error
    }
}

/// Gives every epoch of a sample the identity of its first, since a solver may change its metadata
/// or shuffle its choices, and then separates different samples with the same input.
fn assign_case_ids(samples: &mut Samples) {
    let mut first_indexes: HashMap<String, usize> = HashMap::default();
    for (index, key) in samples.keys().enumerate() {
        let first_index = first_indexes.entry(key.id.clone()).or_insert(index);
        if key.epoch < samples[*first_index].epoch {
            *first_index = index;
        }
    }
    for index in 0..samples.len() {
        let first = &samples[first_indexes[&samples[index].id.to_string()]];
        let (case, variables_digest) = (first.attempt.case.clone(), first.variables_digest);
        samples[index].attempt.case = case;
        samples[index].variables_digest = variables_digest;
    }
    let samples = samples.values_mut();
    separate_cases(samples.map(|sample| (&mut sample.attempt.case, sample.variables_digest)));
}

/// Adds a sample without scores for each planned attempt that has none, and returns their number.
fn add_absent_samples(
    samples: &mut Samples,
    eval: &JsonValue,
    path: &str,
) -> Result<u64, Diagnostic> {
    let epoch_count = eval["config"]["epochs"].as_u64().unwrap_or(1);
    let ids = json_value::as_list(&eval["dataset"]["sample_ids"]);
    let present_count = samples.len() as u64;
    if epoch_count.saturating_mul(ids.len() as u64) > present_count + MAX_ABSENT_ATTEMPTS {
        return Err(Diagnostic::new(
            ExportCode::TooManyAbsent,
            "more than 1,000,000 of this log's planned attempts are absent",
        )
        .with_help("run the evaluation to its end, with samples logged"));
    }
    for id in ids {
        let logged = (1..=epoch_count).find_map(|epoch| samples.get(&SampleKey::new(id, epoch)));
        let case = match (logged, id.as_str()) {
            (Some(sample), _) => sample.attempt.case.clone(),
            (None, Some(id)) => CaseId::from_user_id(id.to_owned()),
            (None, None) => CaseId::from_digest("", &format!("{path} sample {id}")),
        };
        for epoch in 1..=epoch_count {
            let entry = samples.entry(SampleKey::new(id, epoch));
            entry.or_insert_with(|| Sample::new(id.clone(), epoch, case.clone()));
        }
    }
    Ok(samples.len() as u64 - present_count)
}

fn find_defect(header: &JsonValue, absent_count: u64) -> Option<FileDefect> {
    let status = header["status"].as_str().unwrap_or("started");
    if status != "success" {
        let status = status.to_owned();
        Some(FileDefect::InspectStatus { status })
    } else if header["eval"]["config"]["log_samples"] == false {
        Some(FileDefect::InspectNoSamples)
    } else if absent_count > 0 {
        Some(FileDefect::InspectMissingAttempts {
            attempt_count: absent_count,
        })
    } else {
        None
    }
}
