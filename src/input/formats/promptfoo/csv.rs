//! promptfoo's CSV: a row for each test, and a group of columns for each provider and prompt.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

use csv::StringRecord;
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::json;

use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::builder::record::Attempt;
use crate::input::builder::records::RecordLocation;
use crate::input::builder::reply::classify_reply_text;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::promptfoo::assertion_types::is_grader_error_reason;
use crate::input::formats::promptfoo::case::{
    Attack, BASIC_STRATEGY, STRATEGY_TAG, TestIdentity, format_fast_digest,
};
use crate::input::formats::promptfoo::csv_cell::{ResultCell, Status, unescape_formula};
use crate::input::formats::promptfoo::metrics::{
    build_named_score, iter_aggregate_measurements, strip_strategy_suffix,
};
use crate::input::formats::promptfoo::row::is_runtime_variable;
use crate::input::formats::promptfoo::systems::{ColumnKey, Columns, STRIPPED_PROMPT, Template};
use crate::input::io::source::{Source, make_encoding_error, make_read_error};
use crate::input::options::Options;
use crate::run::{CheckResult, Grader, MissingReason, ReplyStatus, Value};

/// The last line on which the header is detected.
const MAX_HEADER_LINE: usize = 10;

/// The indexes of the columns that hold one provider's results for one prompt.
struct ColumnGroup {
    output: usize,
    /// `None` in older versions, which put the status at the start of the output.
    status: Option<usize>,
    named_scores: Option<usize>,
    reason: Option<usize>,
}

struct Layout {
    description: Option<usize>,
    /// Names and column indexes, sorted by name.
    variables: Vec<(String, usize)>,
    groups: Vec<ColumnGroup>,
    plugin: Option<usize>,
    strategy: Option<usize>,
}

/// The attempts of one row, each with the index of its group.
struct ParsedRow {
    line: u64,
    /// Equal for rows with the same description and variables.
    test_key: String,
    attempts: Vec<(usize, Attempt)>,
}

/// The delimiter with which the header has a `[provider] label` column that holds a result in the
/// first row. `None` if there is none, and so this is not promptfoo's CSV.
pub(super) fn detect_delimiter(head: &[u8]) -> Option<u8> {
    let mut first_lines = head.split(|&byte| byte == b'\n').take(MAX_HEADER_LINE);
    if head.starts_with(b"{") || first_lines.all(|line| memchr::memmem::find(line, b"] ").is_none())
    {
        return None;
    }
    // A spreadsheet may have saved the file with its locale's delimiter.
    b",;\t".iter().copied().find(|&delimiter| {
        let mut records = iter_records(head, delimiter);
        let (Some(Ok(header)), Some(Ok(row))) = (records.next(), records.next()) else {
            return false;
        };
        let groups = Layout::from_header(&header).groups;
        row.len() == header.len()
            && groups
                .iter()
                .any(|group| matches!(group.parse_cell(&row), Ok(Some(_))))
    })
}

pub(super) fn read_csv(
    source: &mut Source,
    delimiter: u8,
    mut builder: SuiteBuilder<'_>,
) -> Result<(), Diagnostic> {
    let mut records = iter_records(source, delimiter);
    let header = records
        .next()
        .unwrap_or_else(|| Ok(StringRecord::new()))
        .map_err(convert_csv_error)?;
    let layout = Layout::from_header(&header);
    let mut columns = Columns::default();
    for (index, group) in (0..).zip(&layout.groups) {
        let (provider, label) = split_group_name(&header[group.output]).unwrap_or_default();
        // The prompt's text is not in the file, so a label with spaces may be that text.
        let template = Template::from_label(&label, || Some(STRIPPED_PROMPT.to_owned()));
        columns.get_or_add_column(ColumnKey::new(index, provider.as_deref()), template)?;
    }

    // The file does not link an attack to its rewritings.
    let mut options = builder.options.clone();
    if layout.plugin.is_some() {
        builder.suite.unlinked_variant_tag = Some(STRATEGY_TAG.to_owned());
        if let Some(tags) = &mut options.tags {
            tags.insert(STRATEGY_TAG.to_owned());
        }
    }
    let mut rows = Vec::new();
    for row in records {
        let row = row.map_err(convert_csv_error)?;
        if row.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        if row.len() != header.len() {
            let error = make_row_error("this row does not have as many cells as the header");
            return Err(error.on_line(get_line(&row)));
        }
        rows.push(layout.parse_row(&row, builder.path, &options)?);
    }

    let test_ordinals = compute_test_ordinals(&rows);
    let templates: Vec<&Template> = columns.iter_templates().collect();
    for (row, ordinal) in rows.into_iter().zip(test_ordinals) {
        for (system_index, mut attempt) in row.attempts {
            attempt.case.definition =
                format_fast_digest(&format!("{}\0{ordinal}", attempt.case.definition));
            builder.add_attempt(system_index, RecordLocation::Line(row.line), attempt)?;
            builder.set_template_digest(system_index, templates[system_index].digest);
        }
    }
    builder.finish_file(&columns.format_system_names())
}

/// `Table` is not used, because this header repeats its names and may hold a multi-line prompt.
/// The records from the header on.
fn iter_records(
    reader: impl Read,
    delimiter: u8,
) -> impl Iterator<Item = csv::Result<StringRecord>> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(reader)
        .into_records()
        .skip_while(|record| record.as_ref().is_ok_and(is_preamble))
}

/// Whether `record` is a title, a blank row or Excel's `sep=` line.
fn is_preamble(record: &StringRecord) -> bool {
    record.iter().skip(1).all(str::is_empty) && Layout::from_header(record).groups.is_empty()
}

fn convert_csv_error(error: csv::Error) -> Diagnostic {
    let diagnostic = match error.kind() {
        csv::ErrorKind::Io(cause) => make_read_error(cause),
        _ => make_encoding_error(&[]),
    };
    match error.position() {
        Some(position) => diagnostic.on_line(position.line()),
        None => diagnostic,
    }
}

fn make_row_error(message: &str) -> Diagnostic {
    Diagnostic::new(ExportCode::WrongFormat, message).with_help(
        "pass the whole file as promptfoo wrote it, or run `promptfoo eval -o results.jsonl`",
    )
}

fn get_line(row: &StringRecord) -> u64 {
    row.position().map_or(1, csv::Position::line)
}

/// The trimmed cell of a column that the file may not have, in which case it is empty.
fn get_optional_cell(row: &StringRecord, column_index: Option<usize>) -> &str {
    column_index.map_or("", |index| row[index].trim())
}

/// The header of a column of results until early 2024.
#[derive(Deserialize)]
struct PromptHeader {
    raw: String,
    display: Option<String>,
    provider: Option<String>,
}

/// The provider and the label in `[provider] label`, or in a [`PromptHeader`].
fn split_group_name(name: &str) -> Option<(Option<String>, String)> {
    if let Ok(header) = serde_json::from_str::<PromptHeader>(name) {
        return Some((header.provider, header.display.unwrap_or(header.raw)));
    }
    let (provider, label) = name.trim_start().strip_prefix('[')?.split_once("] ")?;
    let is_status = Status::from_word(provider).is_some();
    (!is_status).then(|| (Some(provider.to_owned()), label.to_owned()))
}

/// For each row, which of the tests with its description and variables it belongs to.
///
/// The file has no assertions, so equal rows are either repeats or different tests. `--repeat N`
/// gives every test N rows, so N is taken to be the greatest common divisor of the row counts.
fn compute_test_ordinals(rows: &[ParsedRow]) -> Vec<usize> {
    let mut row_counts: HashMap<&str, usize> = HashMap::default();
    let mut occurrences = Vec::with_capacity(rows.len());
    for row in rows {
        let count = row_counts.entry(&row.test_key).or_default();
        occurrences.push(*count);
        *count += 1;
    }
    let repeat_count = row_counts.into_values().reduce(compute_gcd).unwrap_or(1);
    occurrences
        .into_iter()
        .map(|occurrence| occurrence / repeat_count)
        .collect()
}

fn compute_gcd(left: usize, right: usize) -> usize {
    if right == 0 {
        left
    } else {
        compute_gcd(right, left % right)
    }
}

impl Layout {
    fn from_header(header: &StringRecord) -> Self {
        let mut layout = Self {
            description: None,
            variables: Vec::new(),
            groups: Vec::new(),
            plugin: None,
            strategy: None,
        };
        let has_variables_last = header.get(0).is_some_and(|name| name.starts_with('{'));
        for (index, name) in header.iter().enumerate() {
            let is_description = index == 0 && name.trim() == "Description";
            if split_group_name(name).is_some() {
                layout.groups.push(ColumnGroup {
                    output: index,
                    status: None,
                    named_scores: None,
                    reason: None,
                });
                continue;
            }
            match (
                name.trim().to_ascii_lowercase().as_str(),
                layout.groups.last_mut().filter(|_| !has_variables_last),
            ) {
                // A variable may be named `description`.
                (_, None) if is_description => layout.description = Some(index),
                ("", None) => {}
                (_, None) if is_runtime_variable(name.trim()) => {}
                (_, None) => layout.variables.push((name.trim().to_owned(), index)),
                ("status", Some(group)) => group.status = Some(index),
                ("named scores", Some(group)) => group.named_scores = Some(index),
                ("grader reason", Some(group)) => group.reason = Some(index),
                ("pluginid", Some(_)) => layout.plugin = Some(index),
                ("strategyid", Some(_)) => layout.strategy = Some(index),
                (_, Some(_)) => {}
            }
        }
        layout.variables.sort();
        layout
    }

    fn parse_row(
        &self,
        row: &StringRecord,
        path: &str,
        options: &Options,
    ) -> Result<ParsedRow, Diagnostic> {
        // As in the JSON outputs, white space in a description is part of the test's identity.
        let description = unescape_formula(self.description.map_or("", |index| &row[index]));
        let mut variables = Vec::with_capacity(self.variables.len());
        for (name, index) in &self.variables {
            let value = unescape_formula(&row[*index]);
            if !value.is_empty() {
                variables.push([Cow::Borrowed(name.as_str()), Cow::Borrowed(value)]);
            }
        }
        let prompt = match variables.as_slice() {
            [[_, value]] => value.to_string(),
            _ => variables
                .iter()
                .map(|pair| pair.join(": "))
                .collect::<Vec<_>>()
                .join("\n"),
        };
        let selector_variables: serde_json::Map<_, _> = variables
            .iter()
            .map(|[name, value]| (name.to_string(), value.as_ref().into()))
            .collect();
        let attack = match (
            get_optional_cell(row, self.plugin),
            get_optional_cell(row, self.strategy),
        ) {
            ("", _) => None,
            (plugin, strategy) => Some(Attack {
                plugin: plugin.to_owned(),
                strategy: if strategy.is_empty() {
                    BASIC_STRATEGY
                } else {
                    strategy
                }
                .to_owned(),
                original_text: None,
            }),
        };
        let is_attack = attack.is_some();
        let identity = TestIdentity {
            variables,
            are_variables_listed: true,
            description: (!description.is_empty()).then(|| description.to_owned()),
            attack,
            position: Some(format!("{path} line {}", get_line(row))),
            definition: format_fast_digest(description),
            ..TestIdentity::default()
        };
        let mut test = identity.build_attempt(options);
        test.set_selector(options, || json!({"vars": selector_variables}));

        let mut attempts = Vec::with_capacity(self.groups.len());
        for (group_index, group) in self.groups.iter().enumerate() {
            let Some(cell) = group.parse_cell(row)? else {
                continue;
            };
            let mut attempt = test.clone();
            add_measurements(&mut attempt, &cell, is_attack);
            attempt.set_transcript(options, &prompt.as_str().into(), &cell.output.into());
            if let Some(transcript) = &mut attempt.transcript {
                description.clone_into(&mut transcript.description);
                transcript.checks.push(CheckResult {
                    name: "assertions".to_owned(),
                    passed: (cell.status != Status::Error).then_some(cell.status == Status::Pass),
                    reason: cell.reason.to_owned(),
                    ..CheckResult::default()
                });
            }
            attempts.push((group_index, attempt));
        }
        let case = &test.case;
        Ok(ParsedRow {
            line: get_line(row),
            test_key: format!("{:?}\0{}\0{}", case.name, case.variant, case.definition),
            attempts,
        })
    }
}

impl ColumnGroup {
    /// `None` if the test did not run on this provider and prompt.
    fn parse_cell<'a>(&self, row: &'a StringRecord) -> Result<Option<ResultCell<'a>>, Diagnostic> {
        let output = &row[self.output];
        let reason = unescape_formula(get_optional_cell(row, self.reason));
        let cell = match self.status.map(|index| row[index].trim()) {
            None | Some("") if output.trim().is_empty() => return Ok(None),
            Some(status) => {
                let named_scores = get_optional_cell(row, self.named_scores);
                ResultCell::from_columns(output, status, named_scores, reason)
            }
            None => ResultCell::from_combined_text(output, reason),
        };
        match cell {
            Some(cell) => Ok(Some(cell)),
            None => Err(make_row_error(
                "this result has no status `PASS`, `FAIL` or `ERROR`, or has invalid named scores",
            )
            .on_line(get_line(row))
            .in_column(self.status.unwrap_or(self.output) as u64 + 1)),
        }
    }
}

fn add_measurements(attempt: &mut Attempt, cell: &ResultCell<'_>, is_attack: bool) {
    let verdict = match cell.status {
        Status::Error => Value::Missing(MissingReason::TargetError),
        Status::Pass if cell.reason == "No assertions" => Value::Missing(MissingReason::Unchecked),
        Status::Fail if is_grader_error_reason(cell.reason) => {
            Value::Missing(MissingReason::GraderError)
        }
        status => Value::Verdict(status == Status::Pass),
    };
    attempt.reply = match cell.status {
        Status::Error => ReplyStatus::Failed,
        _ => classify_reply_text(cell.output),
    };
    attempt.has_unknown_checks = cell.status == Status::Error;
    attempt.measurements =
        iter_aggregate_measurements(verdict, &Arc::new(Grader::Unstated), is_attack).collect();

    // A failed grader's score is written as 0.
    let is_graded = matches!(verdict, Value::Verdict(_));
    let mut scores: Vec<(&str, f64)> = cell
        .named_scores
        .iter()
        .map(|(name, score)| (name.as_str(), *score))
        .collect();
    for (name, score) in cell.named_scores.iter().filter(|_| is_attack) {
        if let Some(base_name) = strip_strategy_suffix(name)
            && scores.iter().all(|(known, _)| *known != base_name)
        {
            scores.push((base_name, *score));
        }
    }
    for (name, score) in scores {
        let measurement = build_named_score(name, is_graded.then_some(score));
        attempt
            .measurements
            .push(measurement.with_listed_coverage());
    }
}
