//! Sizes past which input is refused. Each is far above real use.

use crate::diagnostic::{Diagnostic, TableCode};
use crate::run::{StringInterner, Suite};
use crate::text::{format_integer, quote_result_name};

/// Of one row of a table.
pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;
/// Of one table, or keys of one JSONL score file.
pub(crate) const MAX_COLUMNS: usize = 10_000;
/// In one cell of a tag.
pub(crate) const MAX_TAG_VALUES: usize = 1_000;
/// Names and versions on one metric.
pub(crate) const MAX_JUDGES: usize = 100;
/// Of cases times systems, and of one system's attempts.
const MAX_ATTEMPTS: usize = 100_000_000;
/// Of attempts times metrics. Each is a value, even if it is missing.
const MAX_VALUES: usize = 1_000_000_000;
/// Of a suite's case ids together, and of each tag's distinct values.
const MAX_NAME_BYTES: usize = 3 << 30;

fn format_limit(limit: usize) -> String {
    format_integer(limit as u64)
}

pub(crate) fn make_line_length_error(line: u64) -> Diagnostic {
    let message = format!("this row is longer than {} MiB", MAX_LINE_BYTES >> 20);
    Diagnostic::new(TableCode::LineTooLong, message)
        .on_line(line)
        .with_help(
            "check that the path names the right file, and that each row ends with a line break",
        )
}

pub(crate) fn make_column_count_error() -> Diagnostic {
    let message = format!(
        "this file has more than {} columns",
        format_limit(MAX_COLUMNS)
    );
    Diagnostic::new(TableCode::TooManyColumns, message).with_help(
        "give each case a row rather than a column, and leave out columns that no rule reads",
    )
}

/// The error for a case with more than [`MAX_TAG_VALUES`] values of `tag`.
pub(crate) fn make_metadata_limit_error(tag: &str) -> Diagnostic {
    let message = format!(
        "a case has more than {} values of {}",
        format_limit(MAX_TAG_VALUES),
        quote_result_name(tag)
    );
    Diagnostic::new(TableCode::TooManyTagValues, message).with_help(
        "a tag's values name the groups that a case is in; keep a list of anything else out of the \
         columns and metadata",
    )
}

pub(crate) fn make_judge_count_error(metric: &str) -> Diagnostic {
    let message = format!(
        "{} has more than {MAX_JUDGES} judges or versions",
        quote_result_name(metric)
    );
    Diagnostic::new(TableCode::TooManyJudges, message).with_help(
        "`judge` and `judge_version` name the grading model and its prompt, so they are the same on \
         most rows",
    )
}

#[derive(Clone, Copy)]
pub(crate) struct CaseIdSize {
    case_count: usize,
    byte_count: usize,
}

impl CaseIdSize {
    pub(crate) fn from_ids(case_ids: &StringInterner) -> Self {
        Self {
            case_count: case_ids.len(),
            byte_count: case_ids.count_bytes(),
        }
    }
}

/// Refuses a suite that has grown past a limit.
pub(crate) fn check_suite(suite: &Suite) -> Result<(), Diagnostic> {
    check_suite_size(suite, CaseIdSize::from_ids(&suite.cases))
}

/// [`check_suite`] with `case_ids` in place of the size of `suite.cases`.
pub(crate) fn check_suite_size(suite: &Suite, case_ids: CaseIdSize) -> Result<(), Diagnostic> {
    let mut attempt_count = case_ids.case_count * suite.systems.len();
    let mut value_count = 0;
    for system in &suite.systems {
        attempt_count = attempt_count.max(system.count_attempts());
        value_count += system.count_attempts() * system.metrics.len();
    }
    let tag_bytes = suite.tags.values().map(|tag| tag.values.count_bytes());
    let name_bytes = tag_bytes.fold(case_ids.byte_count, usize::max);
    let (limit, help) = if attempt_count > MAX_ATTEMPTS {
        (
            format!(
                "{} attempts, counting every case for every system",
                format_limit(MAX_ATTEMPTS)
            ),
            "gate it in parts, or rename a `system` or `model` column that is not the model under test",
        )
    } else if value_count > MAX_VALUES {
        (
            format!(
                "{} values, counting every metric for every attempt",
                format_limit(MAX_VALUES)
            ),
            "gate it in parts, or check that case ids are not being used as metric names",
        )
    } else if name_bytes > MAX_NAME_BYTES {
        (
            format!(
                "{} GiB of case ids, or of one tag's values",
                MAX_NAME_BYTES >> 30
            ),
            "shorten them, or gate it in parts",
        )
    } else if suite.tags.len() > MAX_COLUMNS {
        (
            format!("{} tags", format_limit(MAX_COLUMNS)),
            "leave out the columns or metadata that no rule reads",
        )
    } else {
        return Ok(());
    };
    let message = format!("the run has more than {limit}");
    Err(Diagnostic::new(TableCode::RunTooLarge, message).with_help(help))
}
