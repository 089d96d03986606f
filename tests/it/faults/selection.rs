//! `where` selects every case that it describes.

use super::fixture::run_fixture;

/// 100 crashed cases have neither a verdict nor the tag.
#[test]
fn untagged_crashed_cases_are_missing_in_slice() {
    run_fixture("where-skips-crashed", &["gate", "r.jsonl"]).assert_exit_code(3);
}

/// The failures are tagged `self harm`, the rule says `self_harm`.
#[test]
fn where_normalises_separators() {
    run_fixture("where-other-spelling", &["gate", "r.csv"]).assert_exit_code(1);
}

/// The failures are tagged with a list as pandas writes it.
#[test]
fn where_reads_python_list() {
    run_fixture("where-python-list", &["gate", "r3.csv"]).assert_exit_code(1);
}
