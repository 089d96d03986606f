//! Lists and tables that are truncated to a size limit.

use serde::Serialize;

/// How much of a report to show. The headline and the rules that block are always shown.
#[derive(Clone, Copy)]
pub(in crate::render) struct Limits {
    /// Of each list of case names.
    pub max_cases: usize,
    /// Of the cases that are shown with their prompt and answers.
    pub max_case_details: usize,
    /// Of every other list or table.
    pub max_rows: usize,
}

#[derive(Serialize)]
pub(in crate::render) struct List {
    pub title: String,
    pub entries: Vec<String>,
    pub omitted_count: usize,
}

impl List {
    pub(super) fn new(
        title: impl Into<String>,
        entries: impl IntoIterator<Item = String>,
        max_count: usize,
    ) -> Self {
        let (entries, omitted_count) = take_first(entries, max_count);
        Self {
            title: title.into(),
            entries,
            omitted_count,
        }
    }
}

#[derive(Serialize)]
pub(in crate::render) struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub omitted_count: usize,
}

impl Table {
    /// Omits each column that is empty in every row. Returns `None` if no row is shown.
    pub(super) fn new<const N: usize>(
        title: impl Into<String>,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
        max_count: usize,
    ) -> Option<Self> {
        let (rows, omitted_count) = take_first(rows, max_count);
        if rows.is_empty() {
            return None;
        }
        let is_used: [bool; N] =
            std::array::from_fn(|column| rows.iter().any(|row| !row[column].is_empty()));
        Some(Self {
            title: title.into(),
            header: select_columns(header.map(str::to_owned), is_used),
            rows: rows
                .into_iter()
                .map(|row| select_columns(row, is_used))
                .collect(),
            omitted_count,
        })
    }
}

fn select_columns<const N: usize>(row: [String; N], is_selected: [bool; N]) -> Vec<String> {
    let mut cells = Vec::new();
    for (cell, is_selected) in row.into_iter().zip(is_selected) {
        if is_selected {
            cells.push(cell);
        }
    }
    cells
}

/// Returns the first `max_count` items, and the number of the others.
pub(super) fn take_first<T>(
    items: impl IntoIterator<Item = T>,
    max_count: usize,
) -> (Vec<T>, usize) {
    let mut items = items.into_iter();
    let first_items = items.by_ref().take(max_count).collect();
    (first_items, items.count())
}
