//! The names of a table's columns.

use foldhash::HashMap;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::cell::{looks_like_verdict, unescape_from_spreadsheet};
use crate::input::csv::number::looks_numeric;
use crate::input::csv::split::make_quote_error;
use crate::text::{format_result_names, quote_name, quote_result_name};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    names: Vec<String>,
    written_names: Vec<String>,
    delimiter: u8,
    /// Counting from 1.
    pub line: u64,
}

/// A column's name in lower case, with `_` for spaces: `Case ID` is `case_id`.
pub fn normalize_name(name: &str) -> String {
    crate::run::names::normalize_name(unescape_from_spreadsheet(name))
}

/// Whether `cell` is a verdict or a number, other than a verdict that is also a usual column name.
pub(crate) fn looks_like_result(cell: &str) -> bool {
    (looks_like_verdict(cell) && !cell.eq_ignore_ascii_case("passed")) || looks_numeric(cell)
}

fn iter_letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !matches!(byte, b'_' | b'-'))
}

impl Header {
    pub fn new(written_names: Vec<String>, delimiter: u8, line: u64) -> Self {
        Self {
            names: written_names
                .iter()
                .map(|name| normalize_name(name))
                .collect(),
            written_names,
            delimiter,
            line,
        }
    }

    /// Each column's normalised name. A column without a name has an empty one.
    #[inline]
    pub fn get_names(&self) -> &[String] {
        &self.names
    }

    /// A column's name as the file has it.
    #[inline]
    pub fn get_written_name(&self, column: usize) -> &str {
        &self.written_names[column]
    }

    /// The column whose name is `name` in snake case. `case_id` also finds `caseId` and `case-id`.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        let exact_match = self.names.iter().position(|own_name| own_name == name);
        exact_match.or_else(|| self.iter_spellings(name).next())
    }

    /// The column with the first of `names` that the header has.
    pub fn find_first_column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.find_column(name))
    }

    /// Every column whose name differs from `name` only in how its words are joined.
    pub fn iter_spellings(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.names.len())
            .filter(move |&column| iter_letters(&self.names[column]).eq(iter_letters(name)))
    }

    /// The number of columns that have a name.
    pub fn count_names(&self) -> usize {
        self.names.iter().filter(|name| !name.is_empty()).count()
    }

    pub fn get_delimiter(&self) -> u8 {
        self.delimiter
    }

    pub(crate) fn describe_delimiter(&self) -> String {
        match self.delimiter {
            b'\t' => "a tab".to_owned(),
            delimiter => quote_name(&char::from(delimiter).to_string()),
        }
    }

    /// The end of a sentence about a header that was not accepted. It is empty unless the cells look
    /// like names, because the row may be data and hold a prompt.
    pub fn format_summary(&self) -> String {
        let has_data = self.names.iter().any(|name| {
            name.len() > 32 || name.matches('_').count() > 3 || looks_like_result(name)
        });
        if self.names.len() < 2 || has_data {
            return String::new();
        }
        format!(
            " (line {} has {})",
            self.line,
            format_result_names(&self.written_names, 8)
        )
    }

    /// Refuses a name that two columns have, or whose quotes enclose rows.
    pub(crate) fn check_names(&self) -> Result<(), Diagnostic> {
        for (column, name) in self.written_names.iter().enumerate() {
            if name.contains(['\n', '\r']) && name.contains(char::from(self.delimiter)) {
                return Err(make_quote_error(column, 1).on_line(self.line));
            }
        }
        let mut columns_by_name = HashMap::default();
        for (column, name) in self.names.iter().enumerate() {
            if !name.is_empty()
                && let Some(first_column) = columns_by_name.insert(name, column)
            {
                return Err(self.make_repetition_error(first_column, column));
            }
        }
        Ok(())
    }

    pub(crate) fn make_repetition_error(
        &self,
        first_column: usize,
        second_column: usize,
    ) -> Diagnostic {
        let message = format!(
            "columns {} and {} are both named {}",
            first_column + 1,
            second_column + 1,
            quote_result_name(&self.names[first_column])
        );
        Diagnostic::new(TableCode::RepeatedColumn, message)
            .on_line(self.line)
            .in_column(second_column as u64 + 1)
            .with_help("rename or delete one of them")
    }
}
