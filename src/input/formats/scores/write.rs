//! Writes a suite as a score file that gives the same decisions. Transcripts are never written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::mem;

use serde::Serialize;

use crate::digest::compute_stable_digest;
use crate::input::csv::{Header, is_blank, normalize_name};
use crate::input::formats::scores::cell_text::{format_list, format_name, is_round_trip_safe};
use crate::input::formats::scores::columns::{
    ANSWER_NAMES, EXTENSION_PREFIX, PROMPT_NAMES, ScoreColumn,
};
use crate::input::formats::scores::extension::{
    Findings, MetricExtension, RunExtension, format_digest,
};
use crate::input::formats::scores::output::{Cell, RowWriter, Syntax};
use crate::run::names::CLUSTER_TAG;
use crate::run::{
    Column, Grader, InputNotice, MetricKind, MissingReason, ReplyStatus, Scale, Suite, System, Tag,
    Value, Values,
};

const FIXED_COLUMN_COUNT: usize = ScoreColumn::NAMES.len();

/// Decides from a tag's name and one of its values whether that value may be written.
pub type TagFilter<'a> = &'a dyn Fn(&str, &str) -> bool;

#[derive(Clone, Copy, Default)]
pub struct WriteOptions<'a> {
    pub syntax: Syntax,
    /// Whether to leave out the notices that quote tag values.
    pub omits_text: bool,
    /// A value that this rejects is left out, or is written as a digest if it marks dependence.
    pub keeps_tag: Option<TagFilter<'a>>,
}

/// Writes `suite` as JSONL, or else as CSV.
pub fn write_scores(suite: &Suite, is_jsonl: bool, output: &mut dyn Write) -> io::Result<()> {
    let syntax = if is_jsonl { Syntax::Jsonl } else { Syntax::Csv };
    write_score_file(
        suite,
        &WriteOptions {
            syntax,
            ..WriteOptions::default()
        },
        output,
    )
}

pub fn write_score_file(
    suite: &Suite,
    options: &WriteOptions<'_>,
    output: &mut dyn Write,
) -> io::Result<()> {
    if suite.cases.is_empty() {
        let message = "a run without cases has no rows to write";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let generator = RowGenerator::new(suite, options)?;
    let mut names = ScoreColumn::NAMES.to_vec();
    names.extend(generator.tag_columns.iter().map(|&(name, _)| name));
    let mut is_used = vec![true; names.len()];
    // A header needs a first pass, to find the columns that some row uses.
    if options.syntax != Syntax::Jsonl {
        is_used[..FIXED_COLUMN_COUNT].fill(false);
        generator.emit_rows(&mut |cells| {
            for (is_used, cell) in is_used.iter_mut().zip(cells) {
                *is_used |= !cell.is_empty();
            }
            Ok(())
        })?;
        is_used[ScoreColumn::Criterion as usize] = true;
        is_used[ScoreColumn::Passed as usize] |= !is_used[ScoreColumn::Score as usize];
    }
    let first_extension = ScoreColumn::MissingReason as usize;
    let order = (0..first_extension)
        .chain(FIXED_COLUMN_COUNT..names.len())
        .chain(first_extension..FIXED_COLUMN_COUNT);
    let columns = order
        .filter(|&index| is_used[index])
        .map(|index| (index, names[index]));
    let mut writer = RowWriter::new(columns.collect(), options.syntax, output)?;
    generator.emit_rows(&mut |cells| writer.write_row(cells))?;
    writer.flush_rows()
}

/// Whether a column of this name reads back as a tag of the same name.
fn is_valid_tag_column(name: &str) -> bool {
    let header = Header::new(vec![name.to_owned()], b',', 1);
    let reserved_lists = [ScoreColumn::NAMES, &PROMPT_NAMES, &ANSWER_NAMES];
    name.starts_with(char::is_alphanumeric)
        && normalize_name(name) == name
        && !name.starts_with(EXTENSION_PREFIX)
        && reserved_lists
            .iter()
            .all(|names| header.find_first_column(names).is_none())
}

type EmitRow<'a> = dyn FnMut(&[Cell<'_>]) -> io::Result<()> + 'a;

/// The cells of one row: the fixed columns, and then the tags.
struct RowCells<'a>(Vec<Cell<'a>>);

impl<'a> RowCells<'a> {
    fn set_cell(&mut self, column: ScoreColumn, cell: Cell<'a>) {
        self.0[column as usize] = cell;
    }

    /// Emits the row. Only the first has the run's cell.
    fn emit_row(&mut self, emit: &mut EmitRow<'_>) -> io::Result<()> {
        emit(&self.0)?;
        self.set_cell(ScoreColumn::Run, Cell::Empty);
        Ok(())
    }

    /// Starts a row that is no attempt.
    fn start_declaration(&mut self) {
        self.0[..ScoreColumn::Run as usize].fill(Cell::Empty);
        self.set_cell(ScoreColumn::Declares, Cell::Bool(true));
    }

    fn set_system(&mut self, system: &'a System) {
        self.set_cell(
            ScoreColumn::System,
            system.name.as_deref().map_or(Cell::Empty, make_name_cell),
        );
    }

    fn set_attempt(&mut self, system: &'a System, attempt: usize) {
        let repeat = match system.get_repeat_label(attempt) {
            "" => Cell::Empty,
            label => make_name_cell(label),
        };
        let status = match system.get_reply_status(attempt) {
            ReplyStatus::Empty => "empty",
            ReplyStatus::Failed => "failed",
            ReplyStatus::Unknown | ReplyStatus::Present => "",
        };
        let is_cached = system.cached_attempts.contains(&(attempt as u32));
        self.set_cell(ScoreColumn::Repeat, repeat);
        self.set_cell(ScoreColumn::ReplyStatus, Cell::from_text(status));
        self.set_cell(
            ScoreColumn::Cached,
            if is_cached {
                Cell::Bool(true)
            } else {
                Cell::Empty
            },
        );
        let digests = system
            .transcripts
            .get(attempt)
            .and_then(|transcript| transcript.digests);
        self.set_cell(
            ScoreColumn::AnswerId,
            make_digest_cell(digests.map(|digests| digests.id)),
        );
        self.set_cell(
            ScoreColumn::AnswerDigest,
            make_digest_cell(digests.and_then(|digests| digests.text)),
        );
        self.set_cell(ScoreColumn::Declares, Cell::Empty);
    }

    fn set_metric(&mut self, metric: &'a MetricRows<'a>) {
        for (column, cell) in &metric.shared_cells {
            self.set_cell(*column, cell.as_borrowed());
        }
    }

    fn set_value(&mut self, metric: &MetricRows<'_>, attempt: usize) -> io::Result<()> {
        for column in [
            ScoreColumn::Passed,
            ScoreColumn::Score,
            ScoreColumn::Applies,
            ScoreColumn::MissingReason,
        ] {
            self.set_cell(column, Cell::Empty);
        }
        match metric.values.get(attempt) {
            Value::Verdict(verdict) => self.set_cell(ScoreColumn::Passed, Cell::Bool(verdict)),
            Value::Number(number) => self.set_cell(ScoreColumn::Score, Cell::Number(number)),
            Value::NotApplicable => self.set_cell(ScoreColumn::Applies, Cell::Bool(false)),
            Value::Missing(MissingReason::Blank) => {}
            Value::Missing(reason) => {
                let name = serde_json::to_string(&reason)?.replace('"', "");
                self.set_cell(ScoreColumn::MissingReason, Cell::from_text(name));
            }
        }
        let digest = metric.column.rubric_digests.get(&(attempt as u32));
        self.set_cell(ScoreColumn::RubricDigest, make_digest_cell(digest.copied()));
        Ok(())
    }
}

/// Generates a suite's rows: one for each attempt and metric.
struct RowGenerator<'a> {
    suite: &'a Suite,
    options: &'a WriteOptions<'a>,
    tag_columns: Vec<(&'a str, &'a Tag)>,
    other_tags: Vec<(&'a str, &'a Tag)>,
    /// By system.
    metrics: Vec<Vec<MetricRows<'a>>>,
}

impl<'a> RowGenerator<'a> {
    fn new(suite: &'a Suite, options: &'a WriteOptions<'a>) -> io::Result<Self> {
        let tags = suite.tags.iter().map(|(name, tag)| (name.as_str(), tag));
        let (tag_columns, other_tags) = tags.partition(|(name, _)| is_valid_tag_column(name));
        let mut metrics = Vec::new();
        for system in &suite.systems {
            let columns = system.metrics.iter();
            let rows = columns.map(|(name, column)| MetricRows::new(system, name, column));
            metrics.push(rows.collect::<io::Result<_>>()?);
        }
        Ok(Self {
            suite,
            options,
            tag_columns,
            other_tags,
            metrics,
        })
    }

    fn emit_rows(&self, emit: &mut EmitRow<'_>) -> io::Result<()> {
        let mut cells = RowCells(vec![
            Cell::Empty;
            FIXED_COLUMN_COUNT + self.tag_columns.len()
        ]);
        cells.set_cell(
            ScoreColumn::Run,
            make_json_cell(&self.build_run_extension())?,
        );
        let mut is_written = vec![false; self.suite.cases.len()];
        for (system, metrics) in self.suite.systems.iter().zip(&self.metrics) {
            cells.set_system(system);
            for attempt in 0..system.count_attempts() {
                let case = system.get_case(attempt);
                cells.set_attempt(system, attempt);
                for (index, metric) in metrics.iter().enumerate() {
                    let is_first_row = !mem::replace(&mut is_written[case as usize], true);
                    // Only a case's first row can differ from its second.
                    if index < 2 {
                        self.set_case(case, is_first_row, &mut cells)?;
                    }
                    cells.set_metric(metric);
                    cells.set_value(metric, attempt)?;
                    cells.emit_row(emit)?;
                }
            }
            if system.count_attempts() == 0 {
                for metric in metrics {
                    cells.start_declaration();
                    cells.set_system(system);
                    self.set_case(0, false, &mut cells)?;
                    cells.set_metric(metric);
                    cells.emit_row(emit)?;
                }
            }
        }
        for (case, is_written) in (0..).zip(is_written) {
            if !is_written {
                cells.start_declaration();
                self.set_case(case, true, &mut cells)?;
                cells.emit_row(emit)?;
            }
        }
        Ok(())
    }

    fn set_case<'b>(
        &'b self,
        case: u32,
        is_first_row: bool,
        cells: &mut RowCells<'b>,
    ) -> io::Result<()> {
        let suite = self.suite;
        let location = suite.case_locations.get(&case).map(String::as_str);
        cells.set_cell(ScoreColumn::CaseId, make_name_cell(suite.cases.get(case)));
        cells.set_cell(
            ScoreColumn::Location,
            location.map_or(Cell::Empty, make_name_cell),
        );
        cells.set_cell(
            ScoreColumn::InputDigest,
            make_digest_cell(suite.get_input_digest(case)),
        );
        for (cell, &(name, tag)) in cells.0[FIXED_COLUMN_COUNT..]
            .iter_mut()
            .zip(&self.tag_columns)
        {
            *cell = Cell::from_text(format_list(self.collect_tag_values(
                name,
                tag,
                case,
                is_first_row,
            )));
        }
        let mut other_values = BTreeMap::new();
        for &(name, tag) in &self.other_tags {
            let values = self.collect_tag_values(name, tag, case, is_first_row);
            if !values.is_empty() {
                other_values.insert(name, values);
            }
        }
        cells.set_cell(ScoreColumn::Tags, make_json_cell(&other_values)?);
        Ok(())
    }

    fn collect_tag_values(
        &self,
        name: &str,
        tag: &'a Tag,
        case: u32,
        is_first_row: bool,
    ) -> Vec<Cow<'a, str>> {
        let mut values = Vec::new();
        // A conflicting tag has the values of all the case's rows, which on every row is quadratic.
        if !is_first_row && tag.conflicting_case.is_some() {
            return values;
        }
        for index in tag.get_values(case) {
            let value = tag.values.get(index);
            if self
                .options
                .keeps_tag
                .is_none_or(|keeps_tag| keeps_tag(name, value))
            {
                values.push(value.into());
            } else if self.suite.dependence_tags.contains(name)
                || self.suite.unlinked_variant_tag.as_deref() == Some(name)
                || name == CLUSTER_TAG
            {
                values.push(format_digest(compute_stable_digest([value])).into());
            }
        }
        values
    }

    fn build_run_extension(&self) -> RunExtension {
        let suite = self.suite;
        let mut extension = RunExtension {
            format: Some(suite.format.to_string()),
            absent_case_count: (suite.absent_case_count > 0).then_some(suite.absent_case_count),
            partial_causes: suite.partial_causes.iter().cloned().collect(),
            notices: suite.notices.iter().cloned().collect(),
            dependence_tags: suite.dependence_tags.iter().cloned().collect(),
            unlinked_variant_tag: suite.unlinked_variant_tag.clone(),
            ..RunExtension::default()
        };
        if self.options.omits_text {
            extension.notices.retain(|notice| {
                !matches!(
                    notice,
                    InputNotice::ConfusableTagValues { .. } | InputNotice::Recorded(_)
                )
            });
        }
        for (name, tag) in &suite.tags {
            if let Some(case) = tag.conflicting_case {
                extension
                    .conflicts
                    .insert(name.clone(), suite.cases.get(case).to_owned());
            }
            if tag.values.is_empty() || self.options.keeps_tag.is_some() {
                extension.tags.push(name.clone());
            }
        }
        for system in &suite.systems {
            for (name, column) in &system.metrics {
                if !column.findings.is_empty() {
                    extension.findings.push(Findings {
                        system: system.name.clone(),
                        metric: name.clone(),
                        counts: column.findings.clone(),
                    });
                }
            }
        }
        extension
    }
}

/// One system's metric, with the cells that all its rows share.
struct MetricRows<'a> {
    column: &'a Column,
    values: Values,
    shared_cells: [(ScoreColumn, Cell<'a>); 8],
}

impl<'a> MetricRows<'a> {
    fn new(system: &System, name: &'a str, column: &'a Column) -> io::Result<Self> {
        let metadata = &column.metadata;
        let values = system.collect_values(column);
        let shows_kind = values.iter().any(|value| value.to_number().is_some());
        let mut extension = MetricExtension {
            kind: if shows_kind { None } else { metadata.kind },
            thresholds: metadata.thresholds.clone(),
            has_unstated_threshold: metadata.has_unstated_threshold,
            safety: metadata.safety,
            judges: Vec::new(),
            role: metadata.role.clone(),
        };
        let (mut judge, mut version, mut deterministic) = (Cell::Empty, Cell::Empty, Cell::Empty);
        match &metadata.grader {
            Some(Grader::Code) => deterministic = Cell::Bool(true),
            Some(Grader::Model(judges)) => match Vec::from_iter(judges)[..] {
                [only]
                    if fits_in_cell(&only.name)
                        && only.version.as_deref().is_none_or(fits_in_cell) =>
                {
                    judge = Cell::from_text(&only.name);
                    version = Cell::from_text(only.version.as_deref().unwrap_or(""));
                }
                _ => {
                    deterministic = Cell::Bool(false);
                    for judge in judges {
                        extension
                            .judges
                            .push((judge.name.clone(), judge.version.clone()));
                    }
                }
            },
            Some(Grader::Unstated) | None => {}
        }
        let (low, high) = match metadata.scale {
            Some(Scale::Bounded { low, high }) if metadata.kind != Some(MetricKind::Verdict) => {
                (Cell::Number(low), Cell::Number(high))
            }
            _ => (Cell::Empty, Cell::Empty),
        };
        let polarity = metadata
            .polarity
            .map_or_default(|polarity| polarity.to_string());
        let shared_cells = [
            (ScoreColumn::Criterion, make_name_cell(name)),
            (ScoreColumn::ScoreMin, low),
            (ScoreColumn::ScoreMax, high),
            (ScoreColumn::Judge, judge),
            (ScoreColumn::JudgeVersion, version),
            (ScoreColumn::Deterministic, deterministic),
            (ScoreColumn::Better, Cell::from_text(polarity)),
            (ScoreColumn::Metric, make_json_cell(&extension)?),
        ];
        Ok(Self {
            column,
            values,
            shared_cells,
        })
    }
}

fn fits_in_cell(text: &str) -> bool {
    is_round_trip_safe(text) && !is_blank(text)
}

fn make_name_cell(name: &str) -> Cell<'_> {
    Cell::Text(format_name(name))
}

fn make_digest_cell(digest: Option<u64>) -> Cell<'static> {
    digest.map_or(Cell::Empty, |digest| Cell::from_text(format_digest(digest)))
}

/// The cell for `object`, which is empty if `object` is its type's default.
fn make_json_cell<T: Serialize + Default + PartialEq>(object: &T) -> io::Result<Cell<'static>> {
    if *object == T::default() {
        return Ok(Cell::Empty);
    }
    Ok(Cell::Json(serde_json::to_string(object)?.into()))
}
