//! Errors that several kinds of table share.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::csv::Header;
use crate::run::Format;
use crate::text::{format_name_list, quote_result_name};

/// The error for a file in no known format. `header` is the row that is most like a header.
pub(super) fn make_unknown_format_error(header: &Header) -> Diagnostic {
    let message = format!(
        "this is neither a table of results nor a known export{}",
        header.format_summary()
    );
    Diagnostic::new(TableCode::UnknownFormat, message).with_help(format!(
        "a score file has `case_id`, `criterion`, and `passed` or `score`; a wide table has a header, \
         a row per case and a column per metric; a JSON document has an object per case \
         under `results`; the exports that are detected, or named with \
         `--from`, are {}",
        format_name_list(Format::iter_tools().map(|format| format.to_string()), 20)
    ))
}

#[cold]
pub(super) fn make_empty_cell_error(column_name: &str) -> Diagnostic {
    let message = format!("this row has no {}", quote_result_name(column_name));
    Diagnostic::new(TableCode::EmptyCell, message)
        .with_help("fill it in on every row, or delete the row if it is a note or a total")
}

/// The error for a second value for one case, metric and repeat.
#[cold]
pub(super) fn make_duplicate_error(case_id: &str, metric: &str, repeat_label: &str) -> Diagnostic {
    let mut message = format!(
        "case {} has a second row for {}",
        quote_result_name(case_id),
        quote_result_name(metric)
    );
    if !repeat_label.is_empty() {
        message += &format!(" in repeat {}", quote_result_name(repeat_label));
    }
    Diagnostic::new(TableCode::DuplicateRow, message).with_help(
        "within a file, tell them apart with a `repeat`, `system` or `criterion` column; across \
         files, add `--repeats` if each is a full run, or pass a rerun of selected cases with \
         `--retries`",
    )
}

/// Skipping the result instead could hide a failure.
#[cold]
pub(super) fn make_inapplicable_value_error() -> Diagnostic {
    let message = "this row has a result, but `applies` is false";
    Diagnostic::new(TableCode::ValueDoesNotApply, message).with_help(
        "empty the result if the check is not for this case; otherwise set `applies` to true",
    )
}
