//! DeepEval's test runs.

mod metrics;
mod test_case;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashSet;
use serde_json::Value as JsonValue;

use self::metrics::infer_polarities;
use self::test_case::{TestCase, parse_test_case};
use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::builder::case_id::sanitize_test_name;
use crate::input::builder::records::{make_format_error, read_records};
use crate::input::builder::row_indexes::count_index_gaps;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::formats::pytest_repeat::{ScopedName, find_repeats};
use crate::input::formats::spec::{Aggregate, FileHead, FormatSpec};
use crate::input::formats::variables::separate_cases;
use crate::input::io::source::Source;
use crate::input::json::{Json, Part};
use crate::input::options::Options;
use crate::run::{FileDefect, Format};

pub(crate) const SPEC: FormatSpec = FormatSpec {
    format: Format::Deepeval,
    detect: is_test_run,
    read: read_test_run,
    aggregates: &[Aggregate::PASSED],
    reserved_names: &[],
};

const TEST_CASE_PATHS: [&[&str]; 4] = [
    &["testCases"],
    &["conversationalTestCases"],
    &["testRunData", "testCases"],
    &["testRunData", "conversationalTestCases"],
];

fn is_test_run(head: &FileHead<'_>) -> bool {
    let keys = [
        "testCases/[]",
        "conversationalTestCases/[]",
        "testRunData/testCases",
        "testRunLink",
    ];
    head.has_any_key("", &keys)
}

fn read_test_run(source: &mut Source, mut builder: SuiteBuilder<'_>) -> Result<(), Diagnostic> {
    let options = builder.options;
    let mut locations = Vec::new();
    let mut tests = Vec::new();
    read_records(
        source,
        &TEST_CASE_PATHS,
        |part, json| parse_record(part, json, options),
        |location, test| {
            if let Some(test) = test {
                locations.push(location);
                tests.push(test);
            }
            Ok(())
        },
    )?;

    let case_count = count_omitted_cases(&tests);
    if case_count > 0 {
        builder.suite.absent_case_count += case_count;
        builder.add_file_defect(FileDefect::DeepevalSkippedCases { case_count });
    }
    merge_pytest_repeats(&mut tests);
    separate_cases(
        tests
            .iter_mut()
            .map(|test| (&mut test.attempt.case, test.variables_digest)),
    );
    mark_reruns(&mut tests);

    let polarities = infer_polarities(tests.iter().flat_map(|test| &test.metrics));
    let metric_sets: BTreeSet<_> = tests.iter().map(TestCase::collect_metric_names).collect();
    let mut metric_sets = Vec::from_iter(metric_sets);
    metric_sets.sort_by_key(|names| Reverse(names.len()));
    for (location, test) in locations.into_iter().zip(tests) {
        // A skipped metric is omitted, so the only evidence is a strict subset of another case's.
        let names = test.collect_metric_names();
        let has_skipped_metric = metric_sets
            .iter()
            .take_while(|other| other.len() > names.len())
            .any(|other| names.is_subset(other));
        let attempt = test.into_attempt(has_skipped_metric, &polarities);
        builder.add_attempt(0, location, attempt)?;
    }
    builder.finish_file(&[])
}

/// `None` for the document that contains the test cases.
fn parse_record(
    part: Part,
    json: &Json<'_>,
    options: &Options,
) -> Result<Option<TestCase>, Diagnostic> {
    let record: JsonValue = json.parse_value()?;
    if let Part::Element(_) = part {
        parse_test_case(&record, options).map(Some)
    } else if TEST_CASE_PATHS
        .iter()
        .any(|path| record.get(path[0]).is_some())
    {
        Ok(None)
    } else if record.get("testRunLink").is_some() {
        Err(Diagnostic::new(
            TableCode::NoRows,
            "this file holds only a link to the run on Confident AI",
        )
        .with_help(
            "set `DEEPEVAL_RESULTS_FOLDER`, and pass the test run that DeepEval saves there",
        ))
    } else {
        Err(make_format_error(Format::Deepeval))
    }
}

/// DeepEval omits a case whose metrics were all skipped, which leaves a gap in `order`.
fn count_omitted_cases(tests: &[TestCase]) -> u64 {
    // `evals_iterator`, whose cases have traces, counts from 1 when it runs synchronously.
    let first_order = u64::from(tests.iter().all(|test| test.has_trace));
    let orders = tests.iter().filter_map(|test| test.order);
    count_index_gaps(orders, Some(first_order)).min(u64::from(u32::MAX))
}

/// `deepeval test run --repeat` uses pytest-repeat, which gives each repeat its own name.
fn merge_pytest_repeats(tests: &mut [TestCase]) {
    let mut names = Vec::with_capacity(tests.len());
    for test in tests.iter() {
        let name = test.name.as_deref().unwrap_or_default();
        names.push(ScopedName { scope: "", name });
    }
    let repeats = find_repeats(&names);
    for (test, repeat) in tests.iter_mut().zip(repeats) {
        let Some(repeat) = repeat else {
            continue;
        };
        let attempt = &mut test.attempt;
        attempt.repeat_index = Some(repeat.repeat_index);
        if !test.has_metadata_id {
            attempt.case.name = Some(sanitize_test_name(&repeat.base_name));
        }
        if let Some(selector) = &mut attempt.selector {
            selector.insert("name".to_owned(), repeat.base_name.into());
        }
    }
}

/// Under pytest-repeat, a second result for one repeat of a test is from pytest-rerunfailures. The
/// builder detects reruns in runs without repeats.
fn mark_reruns(tests: &mut [TestCase]) {
    let mut seen_repeats = HashSet::default();
    for test in tests {
        let attempt = &mut test.attempt;
        if let Some(repeat_index) = attempt.repeat_index {
            let case = attempt.case.clone();
            let key = (case.name, case.variant, case.definition, repeat_index);
            attempt.is_retry = !seen_repeats.insert(key);
        }
    }
}
