//! promptfoo's JSONL, its JSON in versions 2 and 3, and the table JSON of its web viewer.

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as JsonValue;
use serde_json::value::RawValue;

use crate::diagnostic::Diagnostic;
use crate::input::builder::records::{RecordLocation, make_format_error, read_records};
use crate::input::builder::row_indexes::CellIndex;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::promptfoo::fields::{List, ObjectOrText};
use crate::input::formats::promptfoo::result::{ParsedResult, parse_result};
use crate::input::formats::promptfoo::row::{Prompt, Row};
use crate::input::formats::promptfoo::systems::{ColumnKey, Columns, Template};
use crate::input::formats::spec::FileHead;
use crate::input::io::source::Source;
use crate::input::json::{Json, Part};
use crate::input::options::Options;
use crate::run::{FileDefect, Format, InputNotice};

/// What the elements of an array are.
#[derive(Clone, Copy)]
enum ElementKind {
    Result,
    PlannedTest,
    TableRow,
    TablePrompt,
    /// A column of version 2, whose results have no `promptIdx`.
    ColumnPrompt,
    Unused,
}

const ARRAYS: [(&[&str], ElementKind); 8] = [
    (&[], ElementKind::Result),
    (&["results"], ElementKind::Result),
    (&["results", "results"], ElementKind::Result),
    (&["results", "table", "body"], ElementKind::Unused),
    (
        &["results", "table", "head", "prompts"],
        ElementKind::ColumnPrompt,
    ),
    (&["config", "tests"], ElementKind::PlannedTest),
    (&["body"], ElementKind::TableRow),
    (&["head", "prompts"], ElementKind::TablePrompt),
];

enum Record {
    Result(Box<ParsedResult>),
    TableRow(Vec<ParsedResult>),
    TablePrompt {
        template: Template,
        result_count: u64,
    },
    ColumnPrompt(Template),
    PlannedTest,
    Envelope {
        repeat_count: u64,
    },
    Unused,
}

/// A JSON export without the elements of [`ARRAYS`].
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    #[serde(alias = "body")]
    results: Option<IgnoredAny>,
    #[serde(default)]
    runtime_options: JsonValue,
}

/// An element of a table's `head.prompts`. Its totals cover the rows that the viewer filtered out.
#[derive(Deserialize)]
struct PromptTotals {
    #[serde(default)]
    metrics: JsonValue,
}

/// One test's results, by `promptIdx`.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct TableRow<'a> {
    outputs: List<Option<Box<Row<'a>>>>,
    test: Option<&'a RawValue>,
}

pub(super) fn is_json_export(head: &FileHead<'_>) -> bool {
    let has_result = ["", "/[]", "/results/[]", "/results/results/[]"]
        .iter()
        .any(|prefix| {
            head.has_all_keys(prefix, &["promptIdx", "provider/id"])
                || head.has_all_keys(
                    prefix,
                    &["gradingResult/pass", "gradingResult/componentResults/[]"],
                )
                || head.has_all_keys(prefix, &["promptIdx", "testIdx", "testCase"])
                || head.has_all_keys(prefix, &["success", "prompt/raw", "provider/id", "vars"])
        });
    has_result
        || head.has_all_keys("/results", &["version", "timestamp"])
        || head.has_all_keys("/results", &["version", "results/[]/prompt"])
        || head.has_all_keys("", &["head/prompts/[]", "head/vars"])
        || head.has_all_keys("/body/[]", &["outputs/[]/gradingResult", "vars"])
}

pub(super) fn read_json(source: &mut Source, builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    let head = FileHead::new(source.get_head());
    let parser = RecordParser {
        path: builder.path,
        options: builder.options,
        is_array: head.has_any_key("", &["[]"]),
        is_document: head.has_any_key("", &["results", "body", "head"]),
    };
    let mut collector = ResultCollector::new(builder);
    read_records(
        source,
        &ARRAYS.map(|(path, _)| path),
        |part, json| parser.parse_record(part, json),
        |location, record| collector.add_record(location, record),
    )?;
    collector.finish_file()
}

struct RecordParser<'a> {
    path: &'a str,
    options: &'a Options,
    is_array: bool,
    is_document: bool,
}

impl RecordParser<'_> {
    fn parse_record(&self, part: Part, json: &Json<'_>) -> Result<Record, Diagnostic> {
        let kind = match part {
            Part::Element(array_index) => ARRAYS[array_index].1,
            Part::Rest if self.is_array => {
                return json.parse_value::<[(); 0]>().map(|_| Record::Unused);
            }
            Part::Rest if self.is_document => return parse_envelope(json),
            Part::Rest => ElementKind::Result,
        };
        Ok(match kind {
            ElementKind::Result => {
                let result = parse_result(&json.parse_value()?, self.path, self.options)?;
                Record::Result(Box::new(result))
            }
            ElementKind::TableRow => Record::TableRow(self.parse_table_row(json)?),
            ElementKind::TablePrompt => {
                let totals = json.parse_value::<PromptTotals>()?.metrics;
                let counts = ["testPassCount", "testFailCount", "testErrorCount"].map(|key| {
                    totals[key]
                        .as_u64()
                        .map_or(0, |count| u64::from(count as u32))
                });
                Record::TablePrompt {
                    template: Template::from_prompt(&json.parse_value::<Prompt<'_>>()?),
                    result_count: counts.iter().sum(),
                }
            }
            ElementKind::ColumnPrompt => match json.parse_value()? {
                ObjectOrText::Object(prompt) => {
                    Record::ColumnPrompt(Template::from_prompt(&prompt))
                }
                _ => Record::Unused,
            },
            ElementKind::PlannedTest => json
                .parse_value::<IgnoredAny>()
                .map(|_| Record::PlannedTest)?,
            ElementKind::Unused => json.parse_value::<IgnoredAny>().map(|_| Record::Unused)?,
        })
    }

    fn parse_table_row(&self, json: &Json<'_>) -> Result<Vec<ParsedResult>, Diagnostic> {
        let table_row: TableRow<'_> = json.parse_value()?;
        let test = Json::new(
            table_row.test.map_or("null", RawValue::get),
            json.get_line(),
        );
        let mut results = Vec::new();
        for (prompt_index, cell) in (0..).zip(table_row.outputs.into_vec()) {
            let Some(mut row) = cell else {
                continue;
            };
            row.prompt_idx = Some(prompt_index);
            if row.test_case.is_none() {
                row.test_case = test.parse_value()?;
            }
            results.push(parse_result(&row, self.path, self.options)?);
        }
        Ok(results)
    }
}

fn parse_envelope(json: &Json<'_>) -> Result<Record, Diagnostic> {
    let envelope: Envelope = json.parse_value()?;
    if envelope.results.is_none() {
        return Err(make_format_error(Format::Promptfoo));
    }
    let repeat_count = envelope.runtime_options["repeat"]
        .as_u64()
        .unwrap_or(1)
        .max(1);
    Ok(Record::Envelope { repeat_count })
}

/// Passes results to the builder, and finds the evidence that the run did not finish.
struct ResultCollector<'a> {
    builder: SuiteBuilder<'a>,
    columns: Columns,
    table_templates: Vec<Template>,
    /// By template digest, the position of its first column in version 2.
    column_indexes: HashMap<u64, u64>,
    /// The first result that depends on later ones, and every result after it.
    deferred_results: Vec<(RecordLocation, ParsedResult)>,
    columns_with_guardrail_data: HashSet<ColumnKey>,
    /// Each cell with its case and system. Shards that were concatenated repeat only the cells.
    cell_cases: HashSet<(CellIndex, u32, usize)>,
    unindexed_result_count: u64,
    planned_test_count: u64,
    repeat_count: u64,
    fatal_status: Option<u64>,
    has_appended_run: bool,
    is_grading_stripped: bool,
}

impl<'a> ResultCollector<'a> {
    fn new(builder: SuiteBuilder<'a>) -> Self {
        Self {
            builder,
            columns: Columns::default(),
            table_templates: Vec::new(),
            column_indexes: HashMap::default(),
            deferred_results: Vec::new(),
            columns_with_guardrail_data: HashSet::default(),
            cell_cases: HashSet::default(),
            unindexed_result_count: 0,
            planned_test_count: 0,
            repeat_count: 1,
            fatal_status: None,
            has_appended_run: false,
            is_grading_stripped: false,
        }
    }

    fn add_record(&mut self, location: RecordLocation, record: Record) -> Result<(), Diagnostic> {
        match record {
            Record::Result(result) => self.add_or_defer_result(location, *result)?,
            Record::TableRow(results) => {
                for result in results {
                    self.add_or_defer_result(location.clone(), result)?;
                }
            }
            Record::TablePrompt {
                template,
                result_count,
            } => {
                self.table_templates.push(template);
                self.planned_test_count = self.planned_test_count.max(result_count);
            }
            Record::ColumnPrompt(template) => {
                let index = self.column_indexes.len() as u64;
                self.column_indexes.entry(template.digest).or_insert(index);
            }
            Record::PlannedTest => self.planned_test_count += 1,
            Record::Envelope { repeat_count } => self.repeat_count = repeat_count,
            Record::Unused => {}
        }
        Ok(())
    }

    fn add_or_defer_result(
        &mut self,
        location: RecordLocation,
        result: ParsedResult,
    ) -> Result<(), Diagnostic> {
        if result.has_guardrail_data && !self.columns_with_guardrail_data.contains(&result.column) {
            self.columns_with_guardrail_data
                .insert(result.column.clone());
        }
        // Only results without an index can have unknown checks, whose test the others identify.
        if self.deferred_results.is_empty()
            && result.guarded_measurements.is_none()
            && result.test_index.is_some()
        {
            return self.add_result(location, result);
        }
        self.deferred_results.push((location, result));
        Ok(())
    }

    fn add_deferred_results(&mut self) -> Result<(), Diagnostic> {
        let deferred_results = std::mem::take(&mut self.deferred_results);
        let mut definitions: HashMap<Option<String>, String> = HashMap::default();
        for (_, ParsedResult { attempt, .. }) in &deferred_results {
            if !attempt.has_unknown_checks {
                let entry = definitions.entry(attempt.case.name.clone());
                entry.or_insert_with(|| attempt.case.definition.clone());
            }
        }
        for (location, mut result) in deferred_results {
            if let Some(measurements) = result.guarded_measurements.take()
                && self.columns_with_guardrail_data.contains(&result.column)
            {
                result.attempt.measurements = measurements;
            }
            if result.attempt.has_unknown_checks
                && let Some(definition) = definitions.get(&result.attempt.case.name)
            {
                result.attempt.case.definition.clone_from(definition);
            }
            // Numbered by digest, two prompts could swap names when one is edited.
            if let Some(&index) = self.column_indexes.get(&result.column.index) {
                result.column.index = index;
            }
            self.add_result(location, result)?;
        }
        Ok(())
    }

    fn add_result(
        &mut self,
        location: RecordLocation,
        result: ParsedResult,
    ) -> Result<(), Diagnostic> {
        let column = result.column.index;
        let system_index = self
            .columns
            .get_or_add_column(result.column, result.template)?;
        let case = self
            .builder
            .add_attempt(system_index, location, result.attempt)?;
        match result.test_index {
            Some(row) => {
                let cell = CellIndex { row, column };
                self.has_appended_run |= !self.cell_cases.insert((cell, case, system_index));
            }
            None => self.unindexed_result_count += 1,
        }
        self.is_grading_stripped |= result.is_grading_stripped;
        self.fatal_status = self.fatal_status.max(result.fatal_status);
        Ok(())
    }

    fn finish_file(mut self) -> Result<(), Diagnostic> {
        self.add_deferred_results()?;
        self.columns.set_templates(&self.table_templates);
        for (system_index, template) in self.columns.iter_templates().enumerate() {
            self.builder
                .set_template_digest(system_index, template.digest);
        }

        // Each repeat has its own index, and one planned test can expand to many: a lower bound.
        let cells: HashSet<CellIndex> =
            self.cell_cases.into_iter().map(|(cell, ..)| cell).collect();
        let test_indexes: HashSet<u64> = cells.iter().map(|cell| cell.row).collect();
        let test_count =
            (test_indexes.len() as u64 + self.unindexed_result_count) / self.repeat_count;
        if test_count < self.planned_test_count {
            self.builder.suite.absent_case_count += self.planned_test_count - test_count;
            self.builder
                .add_file_defect(FileDefect::PromptfooMissingTests {
                    test_count,
                    planned_count: self.planned_test_count,
                });
        } else {
            self.builder.add_cell_indexes(cells);
        }
        if let Some(status) = self.fatal_status {
            self.builder
                .add_file_defect(FileDefect::PromptfooFatalStatus { status });
        }
        if self.has_appended_run {
            self.builder
                .add_file_defect(FileDefect::PromptfooAppendedRun);
        }
        if self.is_grading_stripped {
            let path = self.builder.path.to_owned();
            self.builder
                .add_input_notice(InputNotice::PromptfooStrippedGrading { path });
        }
        self.builder
            .finish_file(&self.columns.format_system_names())
    }
}
