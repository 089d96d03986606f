//! Accessors for the per-attempt data that readers supply besides values.

use oloproof_gate::run::Transcript;

use super::*;

pub(super) const PASS: Value = Value::Verdict(true);
pub(super) const FAIL: Value = Value::Verdict(false);
pub(super) const EMPTY_REPLY: Value = Value::Missing(MissingReason::EmptyReply);
pub(super) const TARGET_ERROR: Value = Value::Missing(MissingReason::TargetError);
pub(super) const GRADER_ERROR: Value = Value::Missing(MissingReason::GraderError);
pub(super) const SKIPPED: Value = Value::Missing(MissingReason::Skipped);
pub(super) const UNCHECKED: Value = Value::Missing(MissingReason::Unchecked);

fn build_detailed_options() -> Options {
    Options {
        keeps_transcripts: true,
        keeps_selectors: true,
        ..Options::default()
    }
}

/// Reads a fixture with its transcripts and selectors.
pub(super) fn read_detailed_fixture(name: &str) -> Suite {
    read_suite(&[get_fixture_path(name)], &build_detailed_options()).unwrap()
}

/// Reads `rows` with their transcripts and selectors.
pub(super) fn read_detailed_rows(rows: &[JsonValue]) -> Suite {
    read_shards(&[to_jsonl(rows)], &build_detailed_options()).unwrap()
}

#[track_caller]
pub(super) fn find_case(suite: &Suite, case_id: &str) -> u32 {
    let index = suite.cases.iter().position(|id| id == case_id);
    index.unwrap_or_else(|| panic!("no {case_id} in {:?}", collect_ids(suite))) as u32
}

/// The values of one case's attempts, in order.
#[track_caller]
pub(super) fn collect_case_values(suite: &Suite, metric: &str, case_id: &str) -> Vec<Value> {
    let expected_case = find_case(suite, case_id);
    collect_cells(suite, metric)
        .into_iter()
        .filter_map(|(case, value)| (case == expected_case).then_some(value))
        .collect()
}

/// The transcript of the first attempt at `case`.
#[track_caller]
pub(super) fn get_transcript(suite: &Suite, case: u32) -> &Transcript {
    let system = &suite.systems[0];
    let attempt = system.get_first_attempt(case).unwrap();
    system.transcripts.get(attempt as usize).unwrap()
}

pub(super) fn get_selector(suite: &Suite, case: u32) -> JsonValue {
    suite.case_selectors[&case].clone().into()
}

pub(super) fn get_first_rubric_digest(suite: &Suite, metric: &str) -> u64 {
    suite.systems[0].metrics[metric].rubric_digests[&0]
}
