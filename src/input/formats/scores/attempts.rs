//! Records what a row says about its case and attempt, in every shape of table.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::{
    NumberParser, Row, is_blank, parse_list, parse_verdict_word, unescape_from_spreadsheet,
};
use crate::input::formats::scores::cell_text::parse_name;
use crate::input::formats::scores::columns::CONFIGURATION_NAMES;
use crate::input::formats::scores::errors::{make_duplicate_error, make_empty_cell_error};
use crate::input::formats::scores::identity::{RepeatCounter, SystemCase};
use crate::input::formats::scores::layout::{CaseKey, Layout};
use crate::input::formats::scores::replies::{ReplyRow, ReplyTracker};
use crate::input::io::limits;
use crate::input::options::Options;
use crate::run::{CheckResult, MetricMetadata, Repeat, Suite, Value};
use crate::text::quote_result_name;

/// What the rows under one header are read with, and into.
pub(super) struct RowContext<'a> {
    pub(super) path: &'a str,
    pub(super) layout: &'a Layout,
    pub(super) options: &'a Options,
    pub(super) suite: &'a mut Suite,
    pub(super) numbers: &'a mut NumberParser,
    pub(super) repeats: &'a mut RepeatCounter,
    pub(super) replies: &'a mut ReplyTracker,
}

/// What is computed for a block of rows at once: a row's case, and its `MetadataInterner` index.
#[derive(Clone, Copy)]
pub(super) struct RowKey {
    pub(super) case: u32,
    pub(super) metadata_index: usize,
}

/// The attempt that a row belongs to.
#[derive(Clone, Copy)]
pub(super) struct AttemptRef {
    pub(super) system: usize,
    pub(super) attempt: u32,
}

impl RowContext<'_> {
    /// The index of the row's system, and what the row says about its metric.
    pub(super) fn read_metadata(
        &mut self,
        row: &Row<'_>,
    ) -> Result<(usize, MetricMetadata), Diagnostic> {
        let columns = &self.layout.metadata;
        let metadata = columns.parse_metadata(row, self.numbers, self.options)?;
        let system = self
            .suite
            .get_or_add_system(columns.parse_system_name(row).as_deref())?;
        Ok((system, metadata))
    }

    /// Checks the row's key, and records its tags and its input's digest.
    #[inline(always)]
    pub(super) fn read_case(&mut self, row: &Row<'_>, case: u32) -> Result<(), Diagnostic> {
        let layout = self.layout;
        if let CaseKey::Column(column) = layout.case_key
            && row.get_cell(column).is_empty()
        {
            return Err(self.make_missing_key_error(row));
        }
        for &column in &layout.unnamed {
            if !row.get_cell(column).is_empty() {
                return Err(row.locate_error(column, make_unnamed_column_error()));
            }
        }
        if !layout.tags.is_empty() {
            self.read_tags(row, case)?;
        }
        if !layout.text.inputs.is_empty() {
            self.read_input(row, case)?;
        }
        Ok(())
    }

    fn read_tags(&mut self, row: &Row<'_>, case: u32) -> Result<(), Diagnostic> {
        for tag_column in &self.layout.tags {
            let cell = row.get_cell(tag_column.column);
            let tag = &mut self.suite.tags[tag_column.tag_index];
            match parse_list(cell) {
                Some(values) if values.len() > limits::MAX_TAG_VALUES => {
                    let name = &self.layout.header.get_names()[tag_column.column];
                    let error = limits::make_metadata_limit_error(name);
                    return Err(row.locate_error(tag_column.column, error));
                }
                Some(values) => tag.set_values(case, &values),
                None if cell.is_empty() => {}
                None if tag_column.marks_dependence && is_blank(cell) => {}
                None => tag.set_values(case, &[unescape_from_spreadsheet(cell)]),
            }
        }
        Ok(())
    }

    fn read_input(&mut self, row: &Row<'_>, case: u32) -> Result<(), Diagnostic> {
        match self.layout.text.compute_input_digest(row) {
            // If a case's rows differ, the least digest makes the result independent of their order.
            Some(digest)
                if self
                    .suite
                    .get_input_digest(case)
                    .is_none_or(|known| digest < known) =>
            {
                self.suite.set_input_digest(case, digest);
            }
            None if self.layout.case_key == CaseKey::Content => {
                return Err(self.make_missing_key_error(row));
            }
            _ => {}
        }
        Ok(())
    }

    /// The attempt of `row`, which is added if it is new. `metric` is 0 in a wide table.
    #[inline(always)]
    pub(super) fn add_attempt(
        &mut self,
        row: &Row<'_>,
        case: SystemCase,
        metric: usize,
    ) -> AttemptRef {
        let layout = self.layout;
        let is_labelled =
            layout.repeat.is_some() || layout.has_implicit_repeats || self.options.allows_repeats;
        let attempt = if is_labelled {
            self.add_labelled_attempt(row, case, metric)
        } else {
            self.suite.systems[case.system].get_or_add_attempt(case.case, Repeat::Labelled(""))
        };
        AttemptRef {
            system: case.system,
            attempt,
        }
    }

    fn add_labelled_attempt(&mut self, row: &Row<'_>, case: SystemCase, metric: usize) -> u32 {
        let mut label = if self.layout.has_implicit_repeats {
            self.repeats.label_row(case, metric)
        } else {
            parse_name(row.get_optional_cell(self.layout.repeat))
        };
        if self.options.allows_repeats {
            label = self.repeats.qualify_label(case, &label).into();
        }
        self.suite.systems[case.system].get_or_add_attempt(case.case, Repeat::Labelled(&label))
    }

    /// Records the row's transcript, and its evidence on whether the attempt has a reply.
    #[inline(always)]
    pub(super) fn read_reply(&mut self, row: &Row<'_>, target: AttemptRef, is_failed_check: bool) {
        let layout = self.layout;
        let AttemptRef { system, attempt } = target;
        if !layout.text.replies.is_empty() || !layout.status.is_empty() {
            let entry = ReplyRow {
                row,
                system,
                attempt,
                is_failed_check,
            };
            self.replies
                .add_row(&entry, &layout.text.replies, &layout.status);
        }
        if let Some(column) = layout.status.cached
            && parse_verdict_word(row.get_cell(column)) == Some(true)
        {
            self.suite.systems[system].cached_attempts.insert(attempt);
        }
        if self.options.keeps_transcripts && layout.text.has_transcripts() {
            let transcript = self.suite.systems[system]
                .transcripts
                .get_or_insert(attempt);
            layout.text.fill_transcript(row, transcript);
        }
    }

    /// Adds a grader's `reason` for `value` to the attempt's transcript.
    pub(super) fn add_reason(
        &mut self,
        target: AttemptRef,
        metric: &str,
        value: Value,
        reason: &str,
    ) {
        if !self.options.keeps_transcripts
            || !self.layout.text.has_transcripts()
            || is_blank(reason)
        {
            return;
        }
        let transcripts = &mut self.suite.systems[target.system].transcripts;
        transcripts
            .get_or_insert(target.attempt)
            .checks
            .push(CheckResult {
                name: metric.to_owned(),
                metric: metric.to_owned(),
                passed: match value {
                    Value::Verdict(verdict) => Some(verdict),
                    _ => None,
                },
                reason: unescape_from_spreadsheet(reason).to_owned(),
                ..CheckResult::default()
            });
    }

    /// False if the row says that its check is not for its case.
    #[inline(always)]
    pub(super) fn is_applicable(&self, row: &Row<'_>) -> Result<bool, Diagnostic> {
        Ok(row.parse_verdict(self.layout.applies)?.unwrap_or(true))
    }

    /// The id of the case of `row`, whose attempt is `target`.
    pub(super) fn get_case_id(&self, row: &Row<'_>, target: AttemptRef) -> String {
        // The suite's ids may be detached while a table with an id column is read.
        if let CaseKey::Column(column) = self.layout.case_key {
            return parse_name(row.get_cell(column)).into_owned();
        }
        let case = self.suite.systems[target.system].get_case(target.attempt as usize);
        self.suite.cases.get(case).to_owned()
    }

    #[cold]
    pub(super) fn make_duplicate_error(
        &self,
        row: &Row<'_>,
        target: AttemptRef,
        metric: &str,
    ) -> Diagnostic {
        let label = self.suite.systems[target.system].get_repeat_label(target.attempt as usize);
        let error = make_duplicate_error(&self.get_case_id(row, target), metric, label);
        let header = &self.layout.header;
        match header.find_first_column(&CONFIGURATION_NAMES) {
            Some(column) => {
                let name = quote_result_name(&header.get_names()[column]);
                let help = error.help.clone().unwrap_or_default();
                error.with_help(format!(
                    "if {name} tells the rows apart, rename it `system`; otherwise, {help}"
                ))
            }
            None => error,
        }
    }

    #[cold]
    fn make_missing_key_error(&self, row: &Row<'_>) -> Diagnostic {
        let column = self.layout.get_key_column().unwrap_or(0);
        let mut error = make_empty_cell_error(&self.layout.header.get_names()[column]);
        if self.layout.case_key == CaseKey::Content {
            error = error.with_help(
                "it identifies the case: add a `case_id` column, or delete the row if it is a note \
                 or a total",
            );
        }
        row.locate_error(column, error)
    }
}

fn make_unnamed_column_error() -> Diagnostic {
    Diagnostic::new(TableCode::UnnamedColumn, "this cell is in a column that has no name").with_help(
        "name the column in the header or delete it; if a decimal comma split a number, write a point",
    )
}
