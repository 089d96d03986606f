//! A sheet of answers to label. It has no verdict, and does not name the judge, the system or the run.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde::Serialize;

use super::blocks::{Block, BlockKind, build_blocks};
use super::question::build_question;
use super::sampling::Population;
use crate::input::csv::escape_for_spreadsheet;

/// Excel holds 32,767 UTF-16 code units in a cell, and moves the rest into new rows.
const MAX_CELL_UTF16_UNITS: usize = 32_000;

/// The columns that hold an answer's text. `rubric`, `context` and `expected_answer` are omitted if empty.
const TEXT_COLUMNS: [(&str, &[BlockKind]); 5] = [
    ("rubric", &[BlockKind::Rubric]),
    ("context", &[BlockKind::Context]),
    ("expected_answer", &[BlockKind::ExpectedAnswer]),
    ("prompt", &[BlockKind::Turn, BlockKind::EarlierToolCall]),
    ("answer", &[BlockKind::Answer, BlockKind::ToolCall]),
];
const OPTIONAL_TEXT_COLUMN_COUNT: usize = 3;

#[derive(Debug, Serialize)]
pub struct Sheet {
    pub criterion: String,
    pub question: String,
    pub seed: u32,
    pub rows: Vec<SheetRow>,
}

#[derive(Debug, Serialize)]
pub struct SheetRow {
    pub answer_id: String,
    pub case_id: String,
    /// Empty if the export has no text.
    pub blocks: Vec<Block>,
    pub has_answer_text: bool,
}

impl Sheet {
    /// The first `row_count` answers of `population`. `question` replaces the default one.
    pub fn new(
        population: &Population<'_>,
        row_count: usize,
        criterion: &str,
        question: Option<String>,
        seed: u32,
    ) -> Self {
        let mut rows = Vec::new();
        for drawn in population.answers.iter().take(row_count) {
            let source_metrics = drawn.set.source_metrics.as_deref();
            rows.push(SheetRow {
                answer_id: drawn.answer.id.format_sheet_cell(population.selection),
                case_id: drawn.answer.case_id.to_owned(),
                blocks: drawn
                    .answer
                    .transcript
                    .map_or_default(|transcript| build_blocks(transcript, source_metrics)),
                has_answer_text: drawn.answer.has_text,
            });
        }
        Self {
            criterion: criterion.to_owned(),
            question: question.unwrap_or_else(|| build_question(criterion)),
            seed,
            rows,
        }
    }

    /// Each row's cells by column name, in column order, and not yet escaped.
    pub fn build_records(&self) -> Vec<IndexMap<&'static str, String>> {
        let mut text_columns = Vec::new();
        for (index, (name, kinds)) in TEXT_COLUMNS.into_iter().enumerate() {
            let mut blocks = self.rows.iter().flat_map(|row| &row.blocks);
            if index >= OPTIONAL_TEXT_COLUMN_COUNT
                || blocks.any(|block| kinds.contains(&block.kind))
            {
                text_columns.push((name, kinds));
            }
        }
        let mut records = Vec::new();
        for row in &self.rows {
            let mut record = IndexMap::from([("question", format!("{} yes / no", self.question))]);
            for (name, kinds) in &text_columns {
                record.insert(name, join_blocks(&row.blocks, kinds));
            }
            record.extend([
                ("label", String::new()),
                ("labelled_by", String::new()),
                ("case_id", row.case_id.clone()),
                ("criterion", self.criterion.clone()),
                ("answer_id", row.answer_id.clone()),
                ("seed", self.seed.to_string()),
            ]);
            records.push(record);
        }
        records
    }

    /// Writes CSV that a spreadsheet decodes as UTF-8 and finds no formula in.
    pub fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        output.write_all("\u{FEFF}".as_bytes())?;
        // Every cell is quoted, so that a spreadsheet that splits on `;` does not split within one.
        let mut writer = csv::WriterBuilder::new()
            .quote_style(csv::QuoteStyle::Always)
            .from_writer(output);
        for (index, record) in self.build_records().iter().enumerate() {
            if index == 0 {
                writer.write_record(record.keys())?;
            }
            writer.write_record(record.values().map(|text| format_cell(text)))?;
        }
        writer.flush()
    }
}

/// The text of the blocks of these `kinds`. Each has its heading, unless it is one plain block.
fn join_blocks(blocks: &[Block], kinds: &[BlockKind]) -> String {
    let selected: Vec<&Block> = blocks
        .iter()
        .filter(|block| kinds.contains(&block.kind))
        .collect();
    if let [block] = selected[..]
        && block.kind == kinds[0]
        && block.kind != BlockKind::Rubric
    {
        return block.text.clone();
    }
    let sections: Vec<String> = selected
        .iter()
        .map(|block| format!("[{}]\n{}", block.heading, block.text))
        .collect();
    sections.join("\n\n")
}

fn format_cell(text: &str) -> String {
    let mut unit_count = 0;
    for (offset, character) in text.char_indices() {
        unit_count += character.len_utf16();
        if unit_count > MAX_CELL_UTF16_UNITS {
            let truncated = format!(
                "{} [truncated; --format html shows all of it]",
                &text[..offset]
            );
            return escape_for_spreadsheet(&truncated).into_owned();
        }
    }
    escape_for_spreadsheet(text).into_owned()
}

/// Whether `prefix`, the start of a file, is that of a sheet or a labelling page, labelled or not.
pub fn is_sheet_content(prefix: &[u8]) -> bool {
    let text = String::from_utf8_lossy(prefix);
    let header = text.lines().next().unwrap_or_default();
    let is_csv = ["question", "labelled_by", "answer_id", "seed"]
        .iter()
        .all(|column| header.contains(column));
    is_csv
        || (header.starts_with("<!doctype html")
            && text.contains("<title>Label answers · oloproof</title>"))
}
