//! Which case, and which attempt at it, each row of a file belongs to.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::digest::{compute_fast_digest, compute_stable_digest};
use crate::input::csv::{Row, Rows, unescape_from_spreadsheet};
use crate::input::formats::scores::cell_text::parse_name;
use crate::input::formats::scores::columns::{CONFIGURATION_NAMES, find_item_id_column};
use crate::input::formats::scores::layout::{CaseKey, Layout};
use crate::input::formats::scores::text_columns::canonicalize_text;
use crate::run::{CaseMap, StringInterner, Suite};

/// Columns that tell apart two rows with the same input, apart from the context and description.
const VARIANT_NAMES: [&str; 8] = [
    "name",
    "test_name",
    "category",
    "conversation_id",
    "session_id",
    "thread_id",
    "turn",
    "history",
];

/// Identifies the cases of one file.
#[derive(Default)]
pub(super) struct CaseIdentifier {
    /// Whether a line number locates a row. A JSON document may have all its rows on one line.
    pub(super) has_line_numbers: bool,
    /// The number of rows before the current block.
    pub(super) row_count: u64,
    /// By content digest, the variant of the first row that had it.
    first_variants: HashMap<u64, u64>,
    /// By system, its number of rows that are identified by position.
    system_row_counts: HashMap<Option<String>, u64>,
}

impl CaseIdentifier {
    /// Replaces `cases` with the index of each row's case.
    pub(super) fn identify_cases(
        &mut self,
        layout: &Layout,
        rows: &Rows,
        path: &str,
        position: &mut ReadPosition,
        suite: &mut Suite,
        cases: &mut Vec<u32>,
    ) {
        cases.clear();
        if let CaseKey::Column(column) = layout.case_key {
            return intern_case_ids(rows, column, position, &mut suite.cases, cases);
        }
        let mut variant_columns = layout.text.contexts.clone();
        variant_columns.extend(layout.text.description);
        variant_columns.extend(find_item_id_column(&layout.header));
        variant_columns.extend(
            VARIANT_NAMES
                .iter()
                .filter_map(|name| layout.header.find_column(name)),
        );
        let mut key_columns = layout.text.inputs.clone();
        key_columns.extend(&layout.text.expected);
        key_columns.extend(
            CONFIGURATION_NAMES
                .iter()
                .filter_map(|name| layout.header.find_column(name)),
        );
        for (row, row_number) in rows.iter().zip(self.row_count + 1..) {
            let id = match layout.case_key {
                CaseKey::Content => self.compute_content_id(&row, &key_columns, &variant_columns),
                _ => format!("{path} row {}", self.count_system_row(layout, &row)),
            };
            let case = suite.cases.intern_name(&id);
            suite
                .case_locations
                .entry(case)
                .or_insert_with(|| self.format_location(&row, row_number));
            cases.push(case);
        }
    }

    /// The position of `row` among those of its system, so that no system lacks another's rows.
    fn count_system_row(&mut self, layout: &Layout, row: &Row<'_>) -> u64 {
        let system = layout.metadata.parse_system_name(row);
        let row_count = self.system_row_counts.entry(system).or_default();
        *row_count += 1;
        *row_count
    }

    /// The context may be the system's own retrieval, which changes between runs, so it joins the id
    /// only where an earlier row has the same input and another context.
    fn compute_content_id(
        &mut self,
        row: &Row<'_>,
        key_columns: &[usize],
        variant_columns: &[usize],
    ) -> String {
        let digest = compute_stable_digest(iter_texts(row, key_columns.iter()));
        let mut variant = 0_u64;
        for text in iter_texts(row, variant_columns.iter()) {
            variant = variant.rotate_left(1) ^ compute_fast_digest(text.as_bytes());
        }
        if *self.first_variants.entry(digest).or_insert(variant) == variant {
            format!("{digest:016x}")
        } else {
            format!("{digest:016x}#{variant:016x}")
        }
    }

    fn format_location(&self, row: &Row<'_>, row_number: u64) -> String {
        if self.has_line_numbers {
            format!("line {}", row.line)
        } else {
            format!("record {row_number}")
        }
    }
}

/// How much of a run's text has been read, from which its number of cases is projected.
#[derive(Clone, Copy, Default)]
pub(super) struct ReadPosition {
    pub(super) byte_offset: usize,
    /// The size of the run's files. 0 if it is unknown.
    pub(super) total_bytes: usize,
}

/// Appends to `cases` the index in `case_ids` of each row's cell in `column`, and advances `position`.
pub(super) fn intern_case_ids(
    rows: &Rows,
    column: usize,
    position: &mut ReadPosition,
    case_ids: &mut StringInterner,
    cases: &mut Vec<u32>,
) {
    let ids = rows.iter().map(|row| row.get_cell(column));
    if rows.contains_either(b'[', b'\'') {
        case_ids.intern_all(ids.map(parse_name), cases);
    } else {
        case_ids.intern_all(ids, cases);
    }
    position.byte_offset += rows.count_source_bytes();
    if position.byte_offset > 0 {
        let factor = position.total_bytes as f64 / position.byte_offset as f64;
        case_ids.set_expected_growth(factor, position.total_bytes);
    }
}

/// The canonical text of each of `columns` that is not empty. A JSON row may lack an empty one.
fn iter_texts<'a>(
    row: &Row<'a>,
    columns: impl Iterator<Item = &'a usize>,
) -> impl Iterator<Item = Cow<'a, str>> {
    columns
        .map(|&column| canonicalize_text(unescape_from_spreadsheet(row.get_cell(column))))
        .filter(|text| !text.is_empty())
}

/// One system's case.
#[derive(Clone, Copy)]
pub(super) struct SystemCase {
    pub(super) system: usize,
    pub(super) case: u32,
}

/// Labels the attempts that no `repeat` column tells apart.
#[derive(Default)]
pub(super) struct RepeatCounter {
    file_number: u32,
    /// By system and metric, each case's number of rows in the current file.
    row_counts: HashMap<(usize, usize), CaseMap>,
    /// By system, the number of the latest file that has each case, and the number of files that do.
    file_counts: HashMap<usize, (CaseMap, CaseMap)>,
}

impl RepeatCounter {
    pub(super) fn start_file(&mut self) {
        self.file_number += 1;
        self.row_counts = HashMap::default();
    }

    /// The label of a further row for `metric`: empty for the first, and then 2, 3 and so on.
    pub(super) fn label_row(&mut self, case: SystemCase, metric: usize) -> Cow<'static, str> {
        let row_counts = self.row_counts.entry((case.system, metric)).or_default();
        match row_counts.increment_count(case.case) {
            1 => "".into(),
            count => count.to_string().into(),
        }
    }

    /// `label` prefixed with the number of files that have had `case`, for `--repeats`.
    pub(super) fn qualify_label(&mut self, case: SystemCase, label: &str) -> String {
        let (latest_files, file_counts) = self.file_counts.entry(case.system).or_default();
        let file_count = match file_counts.get(case.case) {
            Some(count) if latest_files.get(case.case) == Some(self.file_number) => count,
            _ => {
                latest_files.set_value(case.case, self.file_number);
                file_counts.increment_count(case.case)
            }
        };
        if label.is_empty() {
            file_count.to_string()
        } else {
            format!("{file_count}.{label}")
        }
    }
}
