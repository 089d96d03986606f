//! Numbers with a decimal point or a decimal comma, and percentages.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::cell::{describe_cell, is_blank};
use crate::input::csv::rows::Row;

/// Parses the numbers of one file.
///
/// `1,234` is about one or over a thousand, depending on the locale. It is parsed as a decimal, and
/// [`Self::check_separators`] refuses it unless the file's other numbers confirm that.
#[derive(Debug)]
pub(crate) struct NumberParser {
    /// A file that is not comma-delimited may come from a locale in which a point groups thousands.
    point_may_group: bool,
    point: SeparatorUsage,
    comma: SeparatorUsage,
}

#[derive(Debug, Default)]
struct SeparatorUsage {
    is_used_as_decimal: bool,
    first_ambiguous: Option<Diagnostic>,
}

#[inline]
fn parse_number(cell: &str) -> Option<f64> {
    if !cell.starts_with(|first| matches!(first, '0'..='9' | '-' | '+' | '.' | '−')) {
        return None;
    }
    let number = cell.parse().ok().or_else(|| parse_formatted_number(cell))?;
    number.is_finite().then_some(number)
}

fn parse_formatted_number(cell: &str) -> Option<f64> {
    let text = cell.replacen(',', ".", 1).replacen('−', "-", 1);
    match text.strip_suffix('%') {
        // An exponent gives the nearest double to the decimal value, and dividing by 100 may not.
        Some(percentage) => format!("{}e-2", percentage.trim_end()).parse().ok(),
        None => text.parse().ok(),
    }
}

pub(crate) fn looks_numeric(cell: &str) -> bool {
    cell.len() <= 400 && parse_number(cell).is_some()
}

/// Whether a separator between `whole` and `fraction` could be a thousands separator.
pub(crate) fn is_possible_grouping(whole: &str, fraction: &str) -> bool {
    let has_three_digits =
        fraction.len() == 3 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    has_three_digits && (1..=3).contains(&whole.len()) && !whole.starts_with('0')
}

impl NumberParser {
    pub(crate) fn new(delimiter: u8) -> Self {
        Self {
            point_may_group: delimiter != b',',
            point: SeparatorUsage::default(),
            comma: SeparatorUsage::default(),
        }
    }

    /// The finite number in a cell, or `None` if the cell is blank. Any other text is an error.
    pub(crate) fn parse_cell(
        &mut self,
        row: &Row<'_>,
        column: usize,
    ) -> Result<Option<f64>, Diagnostic> {
        match (self.try_parse_cell(row, column), row.get_cell(column)) {
            (None, cell) if !is_blank(cell) => {
                Err(row.locate_error(column, make_number_error(cell)))
            }
            (number, _) => Ok(number),
        }
    }

    /// The finite number in a cell, or `None` if the cell holds anything else.
    pub(crate) fn try_parse_cell(&mut self, row: &Row<'_>, column: usize) -> Option<f64> {
        let cell = row.get_cell(column);
        let number = parse_number(cell)?;
        if let Some(offset) = cell.bytes().position(|byte| byte == b'.' || byte == b',') {
            let usage = match cell.as_bytes()[offset] {
                b'.' => &mut self.point,
                _ => &mut self.comma,
            };
            let whole = cell[..offset].trim_start_matches(['-', '+', '−']);
            if !is_possible_grouping(whole, &cell[offset + 1..]) {
                usage.is_used_as_decimal = true;
            } else if usage.first_ambiguous.is_none() {
                usage.first_ambiguous = Some(row.locate_error(column, make_ambiguity_error(cell)));
            }
        }
        Some(number)
    }

    /// Refuses a number whose separator the rest of the file has not shown to be a decimal one.
    pub(crate) fn check_separators(self) -> Result<(), Diagnostic> {
        let has_points = self.point.is_used_as_decimal;
        let has_commas = self.comma.is_used_as_decimal;
        if let Some(error) = self.comma.first_ambiguous
            && (has_points || !has_commas)
        {
            return Err(error);
        }
        if let Some(error) = self.point.first_ambiguous
            && (has_commas || (self.point_may_group && !has_points))
        {
            return Err(error);
        }
        Ok(())
    }
}

#[cold]
fn make_number_error(cell: &str) -> Diagnostic {
    let message = format!("{} is not a number", describe_cell(cell));
    Diagnostic::new(TableCode::NotANumber, message).with_help(
        "write a finite number such as 0.85, 85% or 1200, with no unit or thousands separator, or \
         leave the cell empty",
    )
}

fn make_ambiguity_error(cell: &str) -> Diagnostic {
    let message = format!(
        "{} could be a decimal or a number of thousands",
        describe_cell(cell)
    );
    Diagnostic::new(TableCode::AmbiguousNumber, message).with_help(
        "write it in the form `1234` or `1.2340`, and use one decimal separator throughout the file",
    )
}
