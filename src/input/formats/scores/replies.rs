//! Decides from a table's answer, error and status columns whether each attempt has a reply.

use crate::input::builder::reply::{classify_http_status, classify_reply, classify_reply_text};
use crate::input::csv::{Header, Row, is_blank, is_one_of, parse_verdict_word};
use crate::input::json::parse_literal;
use crate::input::options::Options;
use crate::run::{ReplyStatus, Suite};

const ERROR_NAMES: [&str; 9] = [
    "error",
    "errors",
    "error_message",
    "error_msg",
    "error_type",
    "error_code",
    "exception",
    "traceback",
    "is_error",
];
const STATUS_NAMES: [&str; 6] = [
    "status",
    "state",
    "status_code",
    "http_status",
    "http_status_code",
    "finish_reason",
];
const CACHE_NAMES: [&str; 3] = ["cached", "is_cached", "cache_hit"];

const NO_ERROR_WORDS: [&str; 6] = ["[]", "{}", "\"\"", "ok", "success", "no error"];
const FAILURE_STATUSES: [&str; 13] = [
    "error",
    "errored",
    "exception",
    "crashed",
    "timeout",
    "timed_out",
    "timed out",
    "cancelled",
    "canceled",
    "aborted",
    "api_error",
    "rate_limited",
    "server_error",
];

/// The columns that say whether the request to the system failed.
#[derive(Default)]
pub(super) struct StatusColumns {
    errors: Vec<usize>,
    statuses: Vec<usize>,
    pub(super) cached: Option<usize>,
}

impl StatusColumns {
    pub(super) fn from_header(header: &Header, options: &Options) -> Self {
        let mut columns = Self {
            errors: ERROR_NAMES
                .iter()
                .filter_map(|name| header.find_column(name))
                .collect(),
            statuses: STATUS_NAMES
                .iter()
                .filter_map(|name| header.find_column(name))
                .collect(),
            cached: header.find_first_column(&CACHE_NAMES),
        };
        // A column that the policy reads as numbers is a measurement, such as an absolute error.
        let names = header.get_names();
        columns
            .errors
            .retain(|&column| !options.numbers.contains(&names[column]));
        columns
    }

    pub(super) fn is_empty(&self) -> bool {
        self.errors.is_empty() && self.statuses.is_empty()
    }

    pub(super) fn is_error_column(&self, column: usize) -> bool {
        self.errors.contains(&column)
    }

    pub(super) fn is_status_column(&self, column: usize) -> bool {
        self.statuses.contains(&column)
    }
}

/// Whether a cell of an error column reports an error: a message, a true flag or an HTTP status.
pub(super) fn is_error_report(cell: &str) -> bool {
    if is_blank(cell) || is_one_of(cell, &NO_ERROR_WORDS) {
        return false;
    }
    if let Some(flag) = parse_verdict_word(cell) {
        return flag || is_one_of(cell, &["fail", "failed"]);
    }
    match cell.replace(',', ".").parse::<f64>() {
        Ok(_) => classify_status_cell(cell) != ReplyStatus::Unknown,
        Err(_) => true,
    }
}

/// Classifies a status word or an HTTP status code. pandas writes 500 as `500.0` beside blanks.
pub(super) fn classify_status_cell(cell: &str) -> ReplyStatus {
    match cell.trim_suffix(".0").parse() {
        Ok(code) => classify_http_status(code),
        Err(_) if is_one_of(cell, &FAILURE_STATUSES) => ReplyStatus::Failed,
        Err(_) => ReplyStatus::Unknown,
    }
}

fn classify_answer_cell(cell: &str) -> ReplyStatus {
    // pandas, R and spreadsheets write a missing answer in these ways.
    if matches!(cell, "nan" | "NaN" | "<NA>" | "NA" | "#N/A") {
        return ReplyStatus::Empty;
    }
    let may_be_structured = cell.starts_with('{') || cell.starts_with("[{");
    if may_be_structured && let Some(value) = parse_literal(cell) {
        return classify_reply(&value);
    }
    classify_reply_text(cell)
}

/// What the rows of one attempt say about its reply.
#[derive(Clone, Copy, Default)]
struct ReplyEvidence {
    /// The strongest status that holds whatever the other rows say.
    status: ReplyStatus,
    /// Whether a file with an answer column has the attempt. One row with an answer is enough.
    expects_answer: bool,
    /// Whether a failing row has an error, which may only be its check's message.
    has_failure_message: bool,
    has_row_without_error: bool,
    /// Whether a status is `failed`, which may only be the test's verdict.
    has_failed_status: bool,
}

/// The evidence on every attempt of a suite.
#[derive(Default)]
pub(super) struct ReplyTracker {
    /// By system and attempt.
    evidence: Vec<Vec<ReplyEvidence>>,
    /// Whether any status is `passed`, which shows that `failed` is a verdict.
    has_passed_status: bool,
}

/// One row, as evidence on one attempt.
pub(super) struct ReplyRow<'a> {
    pub(super) row: &'a Row<'a>,
    pub(super) system: usize,
    pub(super) attempt: u32,
    /// Whether the row has one check, and that check failed or has no result.
    pub(super) is_failed_check: bool,
}

impl ReplyTracker {
    pub(super) fn add_row(
        &mut self,
        entry: &ReplyRow<'_>,
        replies: &[usize],
        columns: &StatusColumns,
    ) {
        let row = entry.row;
        let mut status = ReplyStatus::Unknown;
        for &column in replies {
            match classify_answer_cell(row.get_cell(column)) {
                ReplyStatus::Empty => {}
                answer_status => status = status.max(answer_status),
            }
        }
        let mut has_error = columns
            .errors
            .iter()
            .any(|&column| is_error_report(row.get_cell(column)));
        let mut has_failed_status = false;
        for &column in &columns.statuses {
            let cell = row.get_cell(column);
            match classify_status_cell(cell) {
                ReplyStatus::Failed => has_error = true,
                code_status => status = status.max(code_status),
            }
            has_failed_status |= is_one_of(cell, &["fail", "failed", "failure"]);
            self.has_passed_status |= is_one_of(cell, &["pass", "passed"]);
        }
        if has_error && !entry.is_failed_check {
            status = ReplyStatus::Failed;
        }
        let evidence = &mut self.get_evidence(entry.system, entry.attempt as usize + 1)
            [entry.attempt as usize];
        evidence.status = evidence.status.max(status);
        evidence.has_failure_message |= has_error;
        evidence.has_row_without_error |= !has_error;
        evidence.has_failed_status |= has_failed_status && !entry.is_failed_check;
        evidence.expects_answer |= !replies.is_empty();
    }

    /// Marks the attempts that were added since each system had `earlier_counts` as expecting an
    /// answer. In JSON, the rows that lack an answer may also lack its key.
    pub(super) fn expect_answers(&mut self, suite: &Suite, earlier_counts: &[usize]) {
        for (index, system) in suite.systems.iter().enumerate() {
            let first_attempt = earlier_counts.get(index).copied().unwrap_or(0);
            for evidence in &mut self.get_evidence(index, system.count_attempts())[first_attempt..]
            {
                evidence.expects_answer = true;
            }
        }
    }

    /// The evidence on the attempts of `system`, of which there are at least `attempt_count`.
    fn get_evidence(&mut self, system: usize, attempt_count: usize) -> &mut [ReplyEvidence] {
        if self.evidence.len() <= system {
            self.evidence.resize_with(system + 1, Vec::new);
        }
        let evidence = &mut self.evidence[system];
        if evidence.len() < attempt_count {
            evidence.resize(attempt_count, ReplyEvidence::default());
        }
        evidence
    }

    /// Stores each attempt's status. The gate voids passes, because only the policy knows each polarity.
    pub(super) fn set_reply_statuses(self, suite: &mut Suite) {
        for (system, attempts) in suite.systems.iter_mut().zip(self.evidence) {
            for (attempt, evidence) in (0..).zip(attempts) {
                let has_failed = (evidence.has_failure_message && !evidence.has_row_without_error)
                    || (evidence.has_failed_status && !self.has_passed_status);
                let status = match evidence.status {
                    _ if has_failed => ReplyStatus::Failed,
                    ReplyStatus::Unknown if evidence.expects_answer => ReplyStatus::Empty,
                    status => status,
                };
                system.set_reply_status(attempt, status);
            }
        }
    }
}
