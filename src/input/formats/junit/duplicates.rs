//! Classifies the test cases of one report that have the same name.
//!
//! JUnit has no field for this: runners write retries, repeats and different tests alike.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::xml::{Report, TestCase, TestSuite};
use crate::run::Value;

/// A longer series of failures under one name is read as different tests.
const MAX_ATTEMPTS_WITH_RETRIES: usize = 6;

/// What a `testcase` element is, given the others with its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Occurrence {
    /// An attempt at the only test with its name.
    Attempt,
    /// A failed attempt that pytest-rerunfailures wrote without a `failure` element.
    UnmarkedFailure,
    /// An attempt that exists only because an earlier one failed.
    Retry,
    /// One of several different tests with one name, with its index among them.
    SharedName(usize),
}

/// The occurrence of each of `report.tests`.
pub(super) fn classify_tests(report: &Report) -> Vec<Occurrence> {
    let mut groups: IndexMap<_, Vec<usize>, RandomState> = IndexMap::default();
    for (index, test) in report.tests.iter().enumerate() {
        let suite_name = &report.suites[test.suite_index].name;
        let key = (suite_name, &test.file, &test.class_name, &test.name);
        groups.entry(key).or_default().push(index);
    }
    let groups: Vec<Vec<usize>> = groups.into_values().collect();
    let is_full_repeat = groups.iter().all(|group| group.len() == groups[0].len())
        && groups
            .iter()
            .any(|group| continues_after_pass(group, &report.tests));

    let mut occurrences = vec![Occurrence::Attempt; report.tests.len()];
    for group in groups.iter().filter(|group| group.len() > 1) {
        let first = &report.tests[group[0]];
        let is_pytest_rerun = has_unmarked_reruns(&report.suites[first.suite_index])
            && report.tests[group[1]].suite_index == first.suite_index;
        let is_retried =
            group.len() <= MAX_ATTEMPTS_WITH_RETRIES && !continues_after_pass(group, &report.tests);
        if is_pytest_rerun || is_retried && !is_full_repeat {
            if first.verdict == Value::Verdict(true) {
                occurrences[group[0]] = Occurrence::UnmarkedFailure;
            }
            for &index in &group[1..] {
                occurrences[index] = Occurrence::Retry;
            }
        } else if !is_full_repeat {
            for (ordinal, &index) in group.iter().enumerate() {
                occurrences[index] = Occurrence::SharedName(ordinal);
            }
        }
    }
    occurrences
}

/// Whether a test in `group` passed and is not the last, which a retry never does.
fn continues_after_pass(group: &[usize], tests: &[TestCase]) -> bool {
    group[..group.len() - 1]
        .iter()
        .any(|&index| tests[index].verdict == Value::Verdict(true))
}

/// pytest leaves reruns out of its `tests` attribute, and adds subtests to it.
fn has_unmarked_reruns(suite: &TestSuite) -> bool {
    suite.is_pytest && suite.declared_test_count != Some(suite.element_count)
}
