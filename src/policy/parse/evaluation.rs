//! Parses `evaluation`.

use std::time::Duration;

use jiff::SignedDuration;

use super::entry::Entry;
use super::mapping::Mapping;
use crate::diagnostic::PolicyCode;
use crate::policy::key::PolicyKey;
use crate::policy::model::Evaluation;
use crate::policy::schema;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);
const MAX_TIMEOUT: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn parse_evaluation(entry: Entry<'_>) -> Option<Evaluation> {
    let mapping = Mapping::from_entry(entry, &schema::EVALUATION)?;
    let retry_command = mapping.parse_value(PolicyKey::RetryCommand, parse_command);
    let success_exit_codes = mapping.parse_value(PolicyKey::SuccessExitCodes, parse_exit_codes);
    let timeout = mapping.parse_value(PolicyKey::Timeout, parse_timeout);
    let ignore_paths = mapping
        .get_entry(PolicyKey::IgnorePaths)
        .map_or_default(Entry::parse_globs);
    Some(Evaluation {
        command: mapping.parse_value(PolicyKey::Command, parse_command)?,
        retry_command,
        success_exit_codes: success_exit_codes.unwrap_or_else(|| vec![0]),
        timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
        ignore_paths,
    })
}

fn parse_command(entry: Entry<'_>) -> Option<String> {
    entry.parse_literal("a shell command", "./evaluate.sh")
}

fn parse_exit_codes(entry: Entry<'_>) -> Option<Vec<i32>> {
    let error_count = entry.errors.count_errors();
    let mut exit_codes = Vec::new();
    for item in entry.parse_list() {
        let exit_code = item.parse_scalar("an exit code from 0 to 255", "[0, 100]", |text| {
            text.parse::<u8>().ok()
        });
        exit_codes.extend(exit_code.map(i32::from));
    }
    if entry.errors.count_errors() > error_count {
        return None;
    }
    if exit_codes.is_empty() {
        let predicate = "is empty, so every invocation would fail";
        entry.report_error(
            PolicyCode::BlankValue,
            predicate,
            "write it like `[0, 100]`",
        );
        return None;
    }
    exit_codes.sort_unstable();
    exit_codes.dedup();
    Some(exit_codes)
}

fn parse_timeout(entry: Entry<'_>) -> Option<Duration> {
    let timeout: SignedDuration =
        entry.parse_scalar("a duration with the unit s, m or h", "30m", |text| {
            text.parse().ok()
        })?;
    if !timeout.is_positive() || timeout > MAX_TIMEOUT {
        let help = "it limits each invocation; write it like `30m`";
        entry.report_error(
            PolicyCode::OutOfRange,
            "must be above 0 and at most 24h",
            help,
        );
        return None;
    }
    Some(timeout.unsigned_abs())
}
