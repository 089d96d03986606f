//! Delimited text as people and spreadsheets save it.
//!
//! A [`Table`] finds its header and delimiter, then gives rows that each have a cell per column.
//! Its diagnostics have a line and a column; the caller adds the file.

mod cell;
mod header;
mod header_search;
mod number;
mod rows;
mod shape;
mod split;
mod table;
mod unquoted;

pub(crate) use cell::{describe_cell, is_one_of, is_single_letter, parse_verdict_word};
pub use cell::{
    escape_for_spreadsheet, is_blank, parse_list, parse_verdict, unescape_from_spreadsheet,
};
pub(crate) use header::looks_like_result;
pub use header::{Header, normalize_name};
pub use header_search::HeaderMatcher;
pub(crate) use number::{NumberParser, is_possible_grouping};
pub use rows::{Row, Rows};
pub(crate) use table::BLOCK_BYTES;
pub use table::Table;
