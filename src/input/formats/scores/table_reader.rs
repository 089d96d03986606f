//! Reads blocks of rows into a suite.

use std::mem;

use foldhash::HashMap;

use crate::diagnostic::{Diagnostic, ExportCode, TableCode};
use crate::input::csv::{Header, NumberParser, Rows};
use crate::input::formats::scores::attempts::{RowContext, RowKey};
use crate::input::formats::scores::dialect::Dialect;
use crate::input::formats::scores::errors::make_empty_cell_error;
use crate::input::formats::scores::identity::{
    CaseIdentifier, ReadPosition, RepeatCounter, intern_case_ids,
};
use crate::input::formats::scores::layout::{CaseKey, Layout, TableShape};
use crate::input::formats::scores::long::LongReader;
use crate::input::formats::scores::metadata::MetadataInterner;
use crate::input::formats::scores::replies::ReplyTracker;
use crate::input::formats::scores::untyped::UntypedColumns;
use crate::input::formats::scores::wide::{NamedValueReader, WideReader};
use crate::input::io::limits::{self, CaseIdSize};
use crate::input::options::Options;
use crate::input::score_range::check_metric_range;
use crate::run::{
    AttemptIndex, InputNotice, MetricKind, MetricMetadata, Scale, StringInterner, Suite, System,
};
use crate::text::{format_integer, quote_result_name};

/// What is kept between the tables of one suite.
#[derive(Default)]
pub(crate) struct TableSuite {
    untyped: UntypedColumns,
    repeats: RepeatCounter,
    replies: ReplyTracker,
    position: ReadPosition,
    /// The name of a column other than `repeat` that labels repeats.
    trial_column: Option<String>,
    /// The rows in the pages of a paginated export, and the total that the pages state.
    paginated_row_count: u64,
    stated_row_count: u64,
}

/// Reads one file.
pub(super) struct TableReader<'a> {
    path: &'a str,
    options: &'a Options,
    suite: &'a mut Suite,
    state: &'a mut TableSuite,
    pub(super) numbers: NumberParser,
    pub(super) identifier: CaseIdentifier,
    /// For the latest header. Only in JSON does the header change within a file.
    current: Option<(Layout, RowReader)>,
    /// From the first header.
    signature: Option<TableSignature>,
    /// For the latest header of [`Self::read_rows`].
    interner: Option<MetadataInterner>,
    has_answer_column: bool,
    /// By system, its number of attempts before this file.
    earlier_attempt_counts: Vec<usize>,
    indexes: RowIndexes,
}

/// What is computed for a block of rows before its values are read.
#[derive(Default)]
pub(super) struct RowIndexes {
    /// By row, the index from the table's [`MetadataInterner`].
    pub(super) metadata: Vec<usize>,
    /// By row.
    cases: Vec<u32>,
    /// Set if [`DetachedCaseIds`] filled `cases`.
    detached_size: Option<CaseIdSize>,
}

/// A suite's case ids, while another thread adds those of a table.
pub(super) struct DetachedCaseIds {
    ids: StringInterner,
    column: usize,
    position: ReadPosition,
}

impl DetachedCaseIds {
    pub(super) fn identify_cases(&mut self, rows: &Rows, indexes: &mut RowIndexes) {
        indexes.cases.clear();
        intern_case_ids(
            rows,
            self.column,
            &mut self.position,
            &mut self.ids,
            &mut indexes.cases,
        );
        indexes.detached_size = Some(CaseIdSize::from_ids(&self.ids));
    }
}

enum RowReader {
    Long(LongReader),
    NamedValues(NamedValueReader),
    Wide(WideReader),
}

/// What all the rows of one file must agree on.
struct TableSignature {
    dialect: Dialect,
    line: u64,
    /// The names of the columns that identify the case and the metric.
    key_names: [Option<String>; 2],
}

impl TableSignature {
    fn from_layout(layout: &Layout, dialect: Dialect) -> Self {
        let metric_column = match layout.shape {
            TableShape::Long(columns) => Some(columns.criterion),
            TableShape::NamedValues(columns) => Some(columns.name),
            TableShape::Wide => None,
        };
        let names = layout.header.get_names();
        Self {
            dialect,
            line: layout.header.line,
            key_names: [layout.get_key_column(), metric_column]
                .map(|column| Some(names[column?].clone())),
        }
    }

    /// Refuses `header` if it lacks a key column of the first header.
    fn check_header(&self, header: &Header) -> Result<(), Diagnostic> {
        for name in self.key_names.iter().flatten() {
            if header.find_column(name).is_none() {
                return Err(make_empty_cell_error(name).on_line(header.line));
            }
        }
        Ok(())
    }

    /// Refuses the first header if `later` has a key column that it lacks.
    fn check_signature(&self, later: &Self) -> Result<(), Diagnostic> {
        for (name, later_name) in self.key_names.iter().zip(&later.key_names) {
            if let Some(later_name) = later_name
                && name
                    .as_ref()
                    .is_none_or(|name| !is_same_name(name, later_name))
            {
                return Err(make_empty_cell_error(later_name).on_line(self.line));
            }
        }
        Ok(())
    }
}

fn is_same_name(first: &str, second: &str) -> bool {
    first.replace(['_', '-'], "") == second.replace(['_', '-'], "")
}

impl<'a> TableReader<'a> {
    pub(super) fn new(
        path: &'a str,
        options: &'a Options,
        suite: &'a mut Suite,
        state: &'a mut TableSuite,
    ) -> Self {
        state.repeats.start_file();
        Self {
            path,
            options,
            earlier_attempt_counts: suite.systems.iter().map(System::count_attempts).collect(),
            suite,
            state,
            numbers: NumberParser::new(b','),
            identifier: CaseIdentifier::default(),
            current: None,
            signature: None,
            interner: None,
            has_answer_column: false,
            indexes: RowIndexes::default(),
        }
    }

    pub(super) fn read_rows(&mut self, header: &Header, rows: &Rows) -> Result<(), Diagnostic> {
        let is_current = self
            .current
            .as_ref()
            .is_some_and(|(layout, _)| layout.header.get_names() == header.get_names());
        let mut interner = match self.interner.take() {
            Some(interner) if is_current => interner,
            _ => self.start_table(header)?,
        };
        let mut indexes = mem::take(&mut self.indexes);
        interner.intern_rows(rows, &mut indexes.metadata);
        self.read_indexed_rows(rows, &mut indexes)?;
        (self.interner, self.indexes) = (Some(interner), indexes);
        Ok(())
    }

    /// Makes `header` the current header. Its rows must go through the interner that is returned, in order.
    pub(super) fn start_table(&mut self, header: &Header) -> Result<MetadataInterner, Diagnostic> {
        let current = self.interpret_header(header)?;
        let (layout, _) = self.current.insert(current);
        Ok(MetadataInterner::new(&layout.metadata))
    }

    /// Takes the case ids out of the suite, if reading the current table's rows does not need them.
    pub(super) fn detach_case_ids(&mut self) -> Option<DetachedCaseIds> {
        let (layout, _) = self.current.as_ref()?;
        let (CaseKey::Column(column), None) = (layout.case_key, &layout.extension) else {
            return None;
        };
        let ids = mem::take(&mut self.suite.cases);
        Some(DetachedCaseIds {
            ids,
            column,
            position: self.state.position,
        })
    }

    pub(super) fn attach_case_ids(&mut self, case_ids: DetachedCaseIds) {
        self.suite.cases = case_ids.ids;
        self.state.position = case_ids.position;
    }

    /// Reads rows under the current header.
    pub(super) fn read_indexed_rows(
        &mut self,
        rows: &Rows,
        indexes: &mut RowIndexes,
    ) -> Result<(), Diagnostic> {
        let (layout, reader) = self.current.as_mut().expect("a header was interpreted");
        if let Some(size) = indexes.detached_size {
            limits::check_suite_size(self.suite, size)?;
        } else {
            limits::check_suite(self.suite)?;
            self.identifier.identify_cases(
                layout,
                rows,
                self.path,
                &mut self.state.position,
                self.suite,
                &mut indexes.cases,
            );
        }
        self.identifier.row_count += rows.len() as u64;
        let untyped = &mut self.state.untyped;
        let context = &mut RowContext {
            path: self.path,
            layout,
            options: self.options,
            suite: self.suite,
            numbers: &mut self.numbers,
            repeats: &mut self.state.repeats,
            replies: &mut self.state.replies,
        };
        let keys = indexes.cases.iter().zip(&indexes.metadata);
        for (row, (&case, &metadata_index)) in rows.iter().zip(keys) {
            let key = RowKey {
                case,
                metadata_index,
            };
            let outcome = match reader {
                RowReader::Long(reader) => reader.read_row(context, &row, key),
                RowReader::NamedValues(reader) => reader.read_row(context, untyped, &row, key),
                RowReader::Wide(reader) => reader.read_row(context, untyped, &row, key),
            };
            outcome.map_err(|error| error.on_line(row.line))?;
        }
        Ok(())
    }

    fn interpret_header(&mut self, header: &Header) -> Result<(Layout, RowReader), Diagnostic> {
        let dialect = match (&self.signature, Dialect::from_header(header)) {
            (Some(first), _) if first.dialect != Dialect::Generic => first.dialect,
            (_, dialect) => dialect,
        };
        if let Some(first) = &self.signature {
            first.check_header(header)?;
        }
        let layout = Layout::from_header(header, dialect, self.options, self.suite)?;
        let signature = TableSignature::from_layout(&layout, dialect);
        match &self.signature {
            Some(first) => first.check_signature(&signature)?,
            None => {
                log::debug!(
                    "{}: {dialect:?} table, cases by {:?}",
                    self.path,
                    layout.case_key
                );
                self.signature = Some(signature);
            }
        }
        if let Some(column) = layout.repeat
            && header.find_column("repeat").is_none()
        {
            self.state.trial_column = Some(header.get_names()[column].clone());
        }
        self.has_answer_column |= !layout.text.replies.is_empty();
        let reader = match layout.shape {
            TableShape::Long(columns) => RowReader::Long(LongReader::new(columns)),
            TableShape::NamedValues(columns) => {
                RowReader::NamedValues(NamedValueReader::new(columns))
            }
            TableShape::Wide => RowReader::Wide(WideReader::new(&layout, &mut self.state.untyped)?),
        };
        Ok((layout, reader))
    }

    /// Whether nothing but its position identifies a row.
    pub(super) fn is_positional(&self) -> bool {
        self.current
            .as_ref()
            .is_some_and(|(layout, _)| layout.case_key == CaseKey::Position)
    }

    pub(super) fn get_suite(&self) -> &Suite {
        self.suite
    }

    pub(super) fn add_notice(&mut self, notice: InputNotice) {
        self.suite.notices.insert(notice);
    }

    /// Records that this file is a page of an export with `total_row_count` rows.
    pub(super) fn record_page(&mut self, total_row_count: u64) {
        self.state.paginated_row_count += self.identifier.row_count;
        self.state.stated_row_count = self.state.stated_row_count.max(total_row_count);
    }

    pub(super) fn finish_file(mut self) -> Result<(), Diagnostic> {
        if self.is_positional() {
            self.add_notice(InputNotice::PositionalCases);
        }
        if self.has_answer_column {
            self.state
                .replies
                .expect_answers(self.suite, &self.earlier_attempt_counts);
        }
        self.numbers.check_separators()
    }
}

/// Refuses cases with unequal numbers of trials, of which the later may be retries of failures.
fn check_trial_counts(suite: &Suite, column_name: &str) -> Result<(), Diagnostic> {
    for system in &suite.systems {
        let counts = AttemptIndex::new(suite.cases.len(), system, true).compute_counts(system);
        if counts.max as usize * system.count_cases() != system.count_attempts() {
            let name = quote_result_name(column_name);
            let message = format!("some cases have more values of {name} than others");
            return Err(Diagnostic::new(ExportCode::IncompleteRepeats, message).with_help(
                "pass reruns of failures with `--retries`; if every trial was planned, rename the \
                 column `repeat`",
            ));
        }
    }
    Ok(())
}

impl TableSuite {
    /// `total_bytes` is the size of the run's files, or 0 if it is unknown.
    pub(crate) fn new(total_bytes: usize) -> Self {
        let mut suite = Self::default();
        suite.position.total_bytes = total_bytes;
        suite
    }

    /// Resolves what only all the rows together determine.
    pub(crate) fn finish_suite(
        self,
        options: &Options,
        suite: &mut Suite,
    ) -> Result<(), Diagnostic> {
        if self.paginated_row_count < self.stated_row_count {
            let message = format!(
                "the export has {} of the {} rows that its `totalItems` states",
                format_integer(self.paginated_row_count),
                format_integer(self.stated_row_count)
            );
            return Err(Diagnostic::new(TableCode::HalfWritten, message)
                .with_help("download every page, and pass all of them"));
        }
        if let Some(name) = &self.trial_column {
            check_trial_counts(suite, name)?;
        }
        self.untyped.resolve_types(options, suite)?;
        self.replies.set_reply_statuses(suite);
        let mut across_systems: HashMap<String, MetricMetadata> = HashMap::default();
        for system in &mut suite.systems {
            for (name, column) in &mut system.metrics {
                let metadata = &mut column.metadata;
                if metadata.kind.is_none() && metadata.scale.is_some() {
                    metadata.kind = Some(MetricKind::Number);
                }
                if metadata.kind != Some(MetricKind::Number) {
                    metadata.scale = None;
                }
                let kind_and_scale = MetricMetadata {
                    kind: metadata.kind,
                    scale: metadata.scale,
                    ..MetricMetadata::default()
                };
                let shared = across_systems.entry(name.clone()).or_default();
                shared
                    .merge_metadata(&kind_and_scale)
                    .map_err(|conflict| conflict.to_diagnostic(name))?;
                if metadata.kind == Some(MetricKind::Number) {
                    metadata.scale.get_or_insert(Scale::Open);
                }
            }
            // A range on some rows also holds for the rows that give none.
            for name in system.metrics.keys() {
                check_metric_range(&suite.cases, system, name)?;
            }
        }
        Ok(())
    }
}
