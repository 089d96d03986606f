//! Parses a completed sheet, and joins its labels to the judge's verdicts.

use std::collections::{BTreeMap, BTreeSet};

use super::answers::{AnswerId, AnswerSet, index_answers};
use super::label::{Label, Selection};
use super::rows::{check_row_count, read_next_row, read_text_cell};
use crate::diagnostic::{Diagnostic, LabelsCode};
use crate::input::csv::Table;
use crate::text::format_count;

pub struct CompletedSheet {
    rows: Vec<CompletedRow>,
}

struct CompletedRow {
    line: u64,
    criterion: String,
    answer_id: AnswerId,
    selection: Selection,
    label: Option<bool>,
    labelled_by: String,
}

impl CompletedSheet {
    pub fn parse_csv(text: &str) -> Result<Self, Diagnostic> {
        if is_html(text) {
            return Err(Diagnostic::new(LabelsCode::SheetIsPage, "this is the labelling page, which holds no labels")
                .with_help("open it in a browser, press `Save the sheet`, and import the CSV file that it downloads"));
        }
        let mut table = Table::from_reader(text.as_bytes(), &["label", "criterion", "answer_id"])?
            .with_free_text();
        let [label, labelled_by, criterion, answer_id] =
            ["label", "labelled_by", "criterion", "answer_id"]
                .map(|name| table.get_header().find_column(name));
        let mut rows = Vec::new();
        while let Some(row) = read_next_row(&mut table)? {
            check_row_count(rows.len(), row.line)?;
            let id = AnswerId::parse_sheet_cell(read_text_cell(&row, answer_id));
            let Some((answer_id, selection)) = id else {
                // Notes and totals under the table are not answers.
                if matches!(row.parse_verdict(label), Ok(None)) {
                    continue;
                }
                let message = "this row has a label, and its `answer_id` is not one that `labels export` wrote";
                return Err(Diagnostic::new(LabelsCode::InvalidLabelCell, message)
                    .on_line(row.line)
                    .with_help("restore the cell, or delete the row if it is not an answer"));
            };
            rows.push(CompletedRow {
                line: row.line,
                criterion: read_text_cell(&row, criterion).to_owned(),
                answer_id,
                selection,
                label: row.parse_verdict(label)?,
                labelled_by: read_text_cell(&row, labelled_by).to_owned(),
            });
        }
        if rows.iter().all(|row| row.label.is_none()) {
            return Err(
                Diagnostic::new(LabelsCode::NoLabels, "the sheet has no labels").with_help(
                    "write yes or no in its `label` column, and save it as CSV or .xlsx",
                ),
            );
        }
        Ok(Self { rows })
    }

    /// Attributes the labels to `name`.
    ///
    /// If every label has the same name, as in a sheet that the page saved, `name` replaces it.
    /// Otherwise several people share the sheet, and `name` applies only to the unnamed rows.
    pub fn set_labeller(&mut self, name: &str) {
        let labelled_rows = self.rows.iter().filter(|row| row.label.is_some());
        let names: BTreeSet<&str> = labelled_rows.map(|row| row.labelled_by.as_str()).collect();
        let has_one_labeller = names.len() == 1;
        for row in &mut self.rows {
            if has_one_labeller || row.labelled_by.is_empty() {
                name.clone_into(&mut row.labelled_by);
            }
        }
    }

    pub fn collect_criteria(&self) -> BTreeSet<&str> {
        self.rows.iter().map(|row| row.criterion.as_str()).collect()
    }

    pub fn count_unlabelled_rows(&self) -> u64 {
        self.rows.iter().filter(|row| row.label.is_none()).count() as u64
    }

    /// The labels in sheet order, one for each judge and rubric that graded the answer.
    ///
    /// A row whose answer is not in `sets_by_criterion` is an error.
    pub fn join_verdicts(
        &self,
        sets_by_criterion: &BTreeMap<&str, Vec<AnswerSet<'_>>>,
    ) -> Result<Vec<Label>, Diagnostic> {
        let indexes: BTreeMap<&str, _> = sets_by_criterion
            .iter()
            .map(|(criterion, sets)| (*criterion, index_answers(sets)))
            .collect();
        let mut labels = Vec::new();
        let mut unknown_lines = Vec::new();
        for row in &self.rows {
            if let Some(index) = indexes.get(row.criterion.as_str())
                && index.has_answer(row.answer_id)
            {
                if let Some(people) = row.label {
                    labels.extend(index.build_labels(
                        row.answer_id,
                        row.selection,
                        people,
                        &row.labelled_by,
                    ));
                }
            } else {
                unknown_lines.push(row.line);
            }
        }
        if let Some(&first_line) = unknown_lines.first() {
            let message = format!(
                "the sheet belongs to another run: these files lack {}, starting with this row's",
                format_count(unknown_lines.len() as u64, "answer")
            );
            return Err(Diagnostic::new(LabelsCode::SheetOfAnotherRun, message)
                .on_line(first_line)
                .with_help("give the files and options that the sheet was exported with, and leave `criterion` and `answer_id` unchanged"));
        }
        Ok(labels)
    }
}

fn is_html(text: &str) -> bool {
    const DOCTYPE: &str = "<!doctype html";
    text.trim_start()
        .get(..DOCTYPE.len())
        .is_some_and(|prefix| prefix.eq_ignore_ascii_case(DOCTYPE))
}
