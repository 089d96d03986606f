//! The role of each column of a header.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::builder::record::is_dependence_key;
use crate::input::csv::Header;
use crate::input::formats::scores::columns::{
    CONFIGURATION_NAMES, ColumnResolver, EXTENSION_PREFIX, FALLBACK_ID_NAMES, ID_NAMES,
    SECONDARY_ID_NAMES, ScoreColumn, find_item_id_column,
};
use crate::input::formats::scores::dialect::{ColumnRole, Dialect, MetricDefaults};
use crate::input::formats::scores::extension::ExtensionColumns;
use crate::input::formats::scores::metadata::MetadataColumns;
use crate::input::formats::scores::replies::StatusColumns;
use crate::input::formats::scores::text_columns::TextColumns;
use crate::input::options::Options;
use crate::run::names::{CLUSTER_TAG, FILE_TAG};
use crate::run::{BASE_ATTACK, Suite};
use crate::text::{format_result_names, quote_result_name};

/// Names that say that a column holds metric names, whatever the other columns are.
const METRIC_NAME_COLUMNS: [&str; 5] = [
    "metric",
    "metric_name",
    "score_name",
    "annotation_name",
    "feedback_key",
];
/// In a table with a row per score, `id` is the score's own id, so these come first.
const SCORED_ITEM_NAMES: [&str; 6] = [
    "case_id",
    "example_id",
    "reference_example_id",
    "dataset_item_id",
    "test_id",
    "sample_id",
];
const TRACE_NAMES: [&str; 3] = ["trace_id", "run_id", "span_id"];
/// Beside one of these, a second row for a case may be a retry of a failure and is not a repeat.
const RETRY_NAMES: [&str; 5] = ["attempt", "retry", "retries", "is_retry", "retry_count"];

/// Other names of a wide table's `repeat` column.
const TRIAL_NAMES: [&str; 4] = ["trial", "rep", "repetition", "repeat_index"];
/// These may hold a category, and so identify the case only in a table that repeats its cases.
const TASK_NAMES: [&str; 4] = ["task", "eval", "scenario", "problem"];

/// How a table's rows map to metrics.
#[derive(Clone, Copy)]
pub(super) enum TableShape {
    /// The score file: a row per case and criterion, with separate columns for verdicts and scores.
    Long(LongColumns),
    /// A row per case and metric, under other headers. The cells decide each metric's kind.
    NamedValues(NamedValueColumns),
    /// A row per case, and a column per metric.
    Wide,
}

#[derive(Clone, Copy)]
pub(super) struct LongColumns {
    pub(super) criterion: usize,
    pub(super) passed: Option<usize>,
    pub(super) score: Option<usize>,
    pub(super) rubric: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct NamedValueColumns {
    pub(super) name: usize,
    pub(super) value: usize,
    /// LangSmith's `value` beside `score`, or Langfuse's `stringValue`.
    pub(super) text_value: Option<usize>,
    /// Langfuse's `dataType`.
    pub(super) data_type: Option<usize>,
    /// A verdict beside a score.
    pub(super) verdict: Option<usize>,
}

/// What identifies a row's case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CaseKey {
    Column(usize),
    /// A digest of the inputs and the expected answer.
    Content,
    /// The file's path and the row's position.
    Position,
}

pub(super) struct TagColumn {
    pub(super) column: usize,
    /// In the suite's tags.
    pub(super) tag_index: usize,
    /// Whether a missing-value marker is no value, rather than a value that cases share.
    pub(super) marks_dependence: bool,
}

/// A column of a wide table that may be a metric.
pub(super) struct ValueColumn {
    pub(super) column: usize,
    pub(super) defaults: MetricDefaults,
}

pub(super) struct Layout {
    pub(super) header: Header,
    pub(super) shape: TableShape,
    pub(super) case_key: CaseKey,
    pub(super) repeat: Option<usize>,
    /// Whether a further row for a case is a repeat, although no column labels it.
    pub(super) has_implicit_repeats: bool,
    pub(super) applies: Option<usize>,
    pub(super) metadata: MetadataColumns,
    pub(super) extension: Option<ExtensionColumns>,
    pub(super) text: TextColumns,
    pub(super) status: StatusColumns,
    /// The tags whose values are kept.
    pub(super) tags: Vec<TagColumn>,
    pub(super) values: Vec<ValueColumn>,
    /// The columns after the first that have no name, and so must be empty.
    pub(super) unnamed: Vec<usize>,
}

impl Layout {
    /// Interprets `header`, and adds its tags to `suite`.
    pub(super) fn from_header(
        header: &Header,
        dialect: Dialect,
        options: &Options,
        suite: &mut Suite,
    ) -> Result<Self, Diagnostic> {
        let mut resolver = ColumnResolver::new(header);
        let text = TextColumns::from_header(header, dialect);
        let shape = claim_shape(&mut resolver, dialect, options)?;
        let case_key = find_case_key(header, shape, dialect, &text)?;
        if let CaseKey::Column(column) = case_key {
            resolver.claim_name(&header.get_names()[column])?;
        }
        let (criterion, extension) = match shape {
            TableShape::Long(columns) => (
                Some(columns.criterion),
                ExtensionColumns::claim_columns(&mut resolver)?,
            ),
            _ => (None, None),
        };
        let mut repeat = resolver.claim_column(ScoreColumn::Repeat)?;
        if repeat.is_none()
            && matches!(shape, TableShape::Wide)
            && let Some(column) = header.find_first_column(&TRIAL_NAMES)
            && !options.is_named_tag(&header.get_names()[column])
        {
            resolver.claim_index(column);
            repeat = Some(column);
        }
        let allows_implicit_repeats = case_key == CaseKey::Content
            || dialect == Dialect::LangsmithExperiment
            || matches!(shape, TableShape::NamedValues(_))
                && header.find_first_column(&TRACE_NAMES).is_some();
        let mut layout = Self {
            header: header.clone(),
            shape,
            case_key,
            repeat,
            has_implicit_repeats: allows_implicit_repeats
                && repeat.is_none()
                && header.find_first_column(&RETRY_NAMES).is_none(),
            applies: resolver.claim_column(ScoreColumn::Applies)?,
            metadata: MetadataColumns::claim_columns(&mut resolver, criterion, dialect, options)?,
            extension,
            text,
            status: match dialect {
                Dialect::Converted => StatusColumns::default(),
                _ => StatusColumns::from_header(header, options),
            },
            tags: Vec::new(),
            values: Vec::new(),
            unnamed: Vec::new(),
        };
        for column in 0..header.get_names().len() {
            if !resolver.is_claimed(column) {
                layout.assign_column(column, dialect, options, suite)?;
            }
        }
        Ok(layout)
    }

    /// Makes an unclaimed column a tag, a possible metric, both or neither.
    fn assign_column(
        &mut self,
        column: usize,
        dialect: Dialect,
        options: &Options,
        suite: &mut Suite,
    ) -> Result<(), Diagnostic> {
        let name = &self.header.get_names()[column];
        if name.is_empty() {
            // pandas and R write their row numbers in a first column without a name.
            if column > 0 {
                self.unnamed.push(column);
            }
            return Ok(());
        }
        if name.starts_with(EXTENSION_PREFIX) {
            return Err(make_unknown_column_error(&self.header, column));
        }
        let is_text = self.text.is_in_primary_pair(column)
            || !matches!(self.case_key, CaseKey::Column(_))
                && (self.text.is_case_text(column) || self.text.replies.contains(&column));
        let is_experiment_id = self.is_langsmith_table(dialect) && is_dependence_key(name);
        if (is_text || is_experiment_id) && !options.is_named_tag(name) {
            return Ok(());
        }
        let is_dependence = !is_experiment_id && (is_dependence_key(name) || name == BASE_ATTACK);
        if is_dependence {
            suite.dependence_tags.insert(name.clone());
        }
        let is_always_tag = !matches!(self.shape, TableShape::Wide)
            || is_text
            || is_dependence
            || [CLUSTER_TAG, FILE_TAG].contains(&name.as_str())
            || name.starts_with("tag_")
            // What pandas calls its own row numbers after reading them back.
            || name.starts_with("unnamed:_");
        match dialect.classify_column(name, &self.header) {
            _ if is_always_tag => _ = suite.get_or_add_tag(name),
            ColumnRole::Tag => _ = suite.get_or_add_tag(name),
            ColumnRole::Metric(defaults) => {
                let is_renamed = defaults.name != *name;
                self.values.push(ValueColumn { column, defaults });
                if is_renamed && !options.is_named_tag(name) {
                    return Ok(());
                }
            }
            ColumnRole::Untyped => {
                let defaults = MetricDefaults {
                    name: name.clone(),
                    ..MetricDefaults::default()
                };
                self.values.push(ValueColumn { column, defaults });
            }
        }
        // Only a converted file's first row says which of its tags mark dependence.
        let may_mark_dependence = dialect == Dialect::Converted && name != FILE_TAG;
        // Otherwise `scores convert` would copy prompts and answers.
        let is_withheld = dialect != Dialect::Converted
            && self.text.is_prose(column, name)
            && !options.is_named_tag(name);
        if options.needs_tag(name) && !is_withheld || is_dependence || may_mark_dependence {
            let entry = suite.tags.entry(name.clone());
            let tag_index = entry.index();
            entry.or_default();
            self.tags.push(TagColumn {
                column,
                tag_index,
                marks_dependence: is_dependence,
            });
        }
        Ok(())
    }

    /// In LangSmith, `session_id` is the id of the experiment and not of a conversation.
    fn is_langsmith_table(&self, dialect: Dialect) -> bool {
        match self.shape {
            TableShape::NamedValues(columns) => {
                self.header.get_names()[columns.name] == "key"
                    && self.header.find_column("run_id").is_some()
            }
            _ => dialect == Dialect::LangsmithExperiment,
        }
    }

    /// The id column, or else the first input.
    pub(super) fn get_key_column(&self) -> Option<usize> {
        match self.case_key {
            CaseKey::Column(column) => Some(column),
            CaseKey::Content => self.text.inputs.first().copied(),
            CaseKey::Position => None,
        }
    }
}

fn claim_shape(
    resolver: &mut ColumnResolver<'_>,
    dialect: Dialect,
    options: &Options,
) -> Result<TableShape, Diagnostic> {
    let header = resolver.header;
    if let Some(criterion) = resolver.claim_column(ScoreColumn::Criterion)? {
        return Ok(TableShape::Long(LongColumns {
            criterion,
            passed: resolver.claim_column(ScoreColumn::Passed)?,
            score: resolver.claim_column(ScoreColumn::Score)?,
            rubric: header
                .find_column("rubric")
                .filter(|_| dialect != Dialect::Converted),
        }));
    }
    let Some((name, value)) = find_name_and_value(header) else {
        return Ok(TableShape::Wide);
    };
    // A policy that slices by the name column reads the table as wide.
    if options.is_named_tag(&header.get_names()[name]) {
        return Ok(TableShape::Wide);
    }
    let columns = NamedValueColumns {
        name,
        value,
        text_value: header
            .find_first_column(&["string_value", "value"])
            .filter(|&column| column != value),
        data_type: header.find_column("data_type"),
        verdict: header
            .find_first_column(&["passed", "success"])
            .filter(|&column| column != value),
    };
    let optional_columns = [columns.text_value, columns.data_type, columns.verdict];
    for column in optional_columns.into_iter().flatten().chain([name, value]) {
        resolver.claim_index(column);
    }
    Ok(TableShape::NamedValues(columns))
}

/// The columns of metric names and of their values, if the table has a row per score.
pub(super) fn find_name_and_value(header: &Header) -> Option<(usize, usize)> {
    if let Some(name) = header.find_first_column(&METRIC_NAME_COLUMNS) {
        let value_names = ["score", "value", "metric_value", "result.score", "passed"];
        return Some((name, header.find_first_column(&value_names)?));
    }
    // `name` beside `score` is more often the name of a test, unless the rows belong to traces.
    let has_traces = header.find_first_column(&TRACE_NAMES).is_some();
    let has_items = has_traces || header.find_first_column(&SCORED_ITEM_NAMES).is_some();
    let value = header.find_first_column(&["score", "value"]);
    if has_items && let Some(key) = header.find_column("key") {
        return Some((key, value?));
    }
    let name = header.find_column("name")?;
    if header.find_first_column(&["trace_id", "span_id"]).is_some() {
        Some((name, value?))
    } else {
        Some((name, header.find_column("value").filter(|_| has_items)?))
    }
}

fn find_case_key(
    header: &Header,
    shape: TableShape,
    dialect: Dialect,
    text: &TextColumns,
) -> Result<CaseKey, Diagnostic> {
    let is_named_values = matches!(shape, TableShape::NamedValues(_));
    let mut id = None;
    if is_named_values || dialect == Dialect::LangsmithExperiment {
        id = header.find_first_column(&SCORED_ITEM_NAMES);
    }
    if let TableShape::NamedValues(columns) = shape
        && id.is_none()
    {
        // Beside `metric`, `run_id` is as likely to name the whole run.
        let is_feedback = header.get_names()[columns.name].ends_with("key");
        let trace_names = if is_feedback {
            &TRACE_NAMES[..]
        } else {
            &["trace_id", "span_id"]
        };
        id = header.find_first_column(trace_names);
    }
    let id = id
        .or_else(|| header.find_first_column(&ID_NAMES))
        .or_else(|| header.find_first_column(&SECONDARY_ID_NAMES));
    if let Some(column) = id {
        return Ok(CaseKey::Column(column));
    }
    if !text.inputs.is_empty() {
        return Ok(CaseKey::Content);
    }
    let mut repeat_names = TRIAL_NAMES.iter().chain(&CONFIGURATION_NAMES).chain(&[
        "repeat",
        "run",
        "run_num",
        "run_number",
    ]);
    let repeats_cases = repeat_names.any(|name| header.find_column(name).is_some());
    let task = header
        .find_first_column(&TASK_NAMES)
        .filter(|_| repeats_cases);
    let fallback_id = header
        .find_first_column(&FALLBACK_ID_NAMES)
        .or_else(|| find_item_id_column(header))
        .or(task);
    match (fallback_id, shape) {
        (Some(column), _) => Ok(CaseKey::Column(column)),
        (None, TableShape::Wide) => Ok(CaseKey::Position),
        (None, _) => {
            let message = "this table has a row per metric, and no column that identifies the case";
            Err(Diagnostic::new(TableCode::MissingColumn, message)
                .on_line(header.line)
                .with_help(
                    "name the column of case ids `case_id`; a table of averages cannot be gated",
                ))
        }
    }
}

/// Whether `header` is a score file's, with no column for results.
pub(super) fn lacks_value_columns(header: &Header) -> bool {
    header.find_column("criterion").is_some()
        && header.find_first_column(&["passed", "score"]).is_none()
}

pub(super) fn make_value_column_error(header: &Header) -> Diagnostic {
    let message = "this score file has no `passed` or `score` column";
    Diagnostic::new(TableCode::MissingColumn, message)
        .on_line(header.line)
        .with_help(format!(
            "name the column of verdicts `passed`, or the column of numbers `score` (it has {})",
            format_result_names(header.get_names(), 12)
        ))
}

fn make_unknown_column_error(header: &Header, column: usize) -> Diagnostic {
    let name = quote_result_name(&header.get_names()[column]);
    Diagnostic::new(
        TableCode::UnknownColumn,
        format!("{name} is not a column of this kind of file"),
    )
    .on_line(header.line)
    .in_column(column as u64 + 1)
    .with_help(
        "names that start with `oloproof_` are reserved for `scores convert`: rename it, or \
             convert the export again",
    )
}
