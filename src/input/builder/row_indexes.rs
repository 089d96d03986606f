//! Finds rows that a tool numbered and did not write.

use std::collections::BTreeSet;

use foldhash::HashSet;

/// The position of a result in a tool's table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CellIndex {
    /// Counts from 0 without gaps in a complete run.
    pub(crate) row: u64,
    pub(crate) column: u64,
}

/// The row indexes of each file of a suite.
#[derive(Default)]
pub(super) struct RowIndexes {
    files: Vec<(String, BTreeSet<u64>)>,
    cells: HashSet<CellIndex>,
    /// Whether two files have the same cell, which shows that each file has its own numbering.
    has_shared_cells: bool,
}

impl RowIndexes {
    pub(super) fn add_file(&mut self, path: &str, cells: HashSet<CellIndex>) {
        let rows = cells.iter().map(|cell| cell.row).collect();
        self.files.push((path.to_owned(), rows));
        if self.cells.is_empty() {
            self.cells = cells;
            return;
        }
        for cell in cells {
            if self.has_shared_cells {
                break;
            }
            self.has_shared_cells = !self.cells.insert(cell);
        }
    }

    /// Each path that lacks rows, with their number.
    ///
    /// Files without a common cell are one export that was split, and are checked together.
    pub(super) fn find_gaps(mut self) -> Vec<(String, u64)> {
        if !self.has_shared_cells && self.files.len() > 1 {
            self.files.truncate(1);
            self.files[0].1 = self.cells.iter().map(|cell| cell.row).collect();
        }
        let mut gaps = Vec::new();
        for (path, rows) in self.files {
            let gap_count = count_index_gaps(rows.iter().copied(), Some(0));
            // An interrupted run loses the rows that were in flight. A file that lacks row 0 and
            // most other rows is a selection that was cut from an export.
            let is_selection = !rows.contains(&0) && gap_count > rows.len() as u64;
            if gap_count > 0 && !is_selection {
                gaps.push((path, gap_count));
            }
        }
        gaps
    }
}

/// How many integers from `first_index` to the greatest of `indexes` are not in `indexes`.
///
/// Without `first_index`, the range starts at the least of `indexes`.
pub(crate) fn count_index_gaps(
    indexes: impl IntoIterator<Item = u64>,
    first_index: Option<u64>,
) -> u64 {
    let indexes: BTreeSet<u64> = indexes.into_iter().collect();
    let (Some(&min), Some(&max)) = (indexes.first(), indexes.last()) else {
        return 0;
    };
    let start = first_index.unwrap_or(min).min(min);
    max - start - (indexes.len() as u64 - 1)
}
