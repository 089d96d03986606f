//! JUnit XML.

use super::attempts::*;
use super::*;

#[test]
fn errors_and_skips_are_no_verdict() {
    // pytest printed: 2 failed, 10 passed, 1 skipped, 1 xfailed, 1 error.
    let suite = read_fixture("junit/pytest.xml");
    assert_eq!(count_verdicts(&suite, "passed"), [10, 2, 3]);
    assert_eq!(
        [
            count_missing(&suite, "passed", MissingReason::Skipped),
            count_missing(&suite, "passed", MissingReason::TargetError)
        ],
        [2, 1]
    );
    assert_eq!(
        count_tagged(&suite, "passed", "topic", "billing"),
        [3, 1, 0]
    );
    assert!(
        collect_ids(&suite).contains("test_answers::test_order_status[3]")
            && suite.partial_causes.is_empty()
    );
}

#[test]
fn interruption_and_collection_error_are_partial() {
    let interrupted = read_fixture("junit/interrupted.xml");
    assert_partial(&interrupted, "interrupted");
    assert_eq!(count_verdicts(&interrupted, "passed"), [3, 1, 0]);
    assert_partial(
        &read_fixture("junit/collection-error.xml"),
        "kept some tests from running",
    );
}

#[test]
fn flaky_failure_is_one_failed_attempt() {
    let report = r#"<testsuite name="s"><testcase name="a"><flakyFailure/></testcase><testcase name="b" status="notrun"/></testsuite>"#;
    let suite = read_content(report).unwrap();
    assert_eq!(
        collect_values(&suite, "passed"),
        [
            Value::Verdict(false),
            Value::Missing(MissingReason::Skipped)
        ]
    );
    assert_eq!(suite.cases.iter().collect::<Vec<_>>(), ["s::a", "s::b"]);
}

#[test]
fn invalid_reports_are_refused() {
    for (report, code) in [
        ("<testsuite><testcase name='a'/>".to_owned(), "half_written"),
        ("<testsuite><testcase name='a'></testsuite>".to_owned(), "invalid_xml"),
        ("<testsuite>".repeat(200), "nested_too_deep"),
        (
            "<!DOCTYPE t [<!ENTITY f '<failure/>'>]><testsuite><testcase name='a'>&f;</testcase></testsuite>"
                .to_owned(),
            "xml_entities",
        ),
        (
            format!(
                "<testsuite><testcase name='a'>{}</testcase></testsuite>",
                "<property name='k' value='v'/>".repeat(1_001)
            ),
            "too_many_tag_values",
        ),
        ("<testsuites><testsuite/></testsuites>".to_owned(), "no_rows"),
    ] {
        assert_eq!(read_content(report).unwrap_err().code.as_str(), code);
    }
}

/// Reads a suite of `(name, passed)` tests.
fn read_tests(tests: &[(&str, bool)]) -> Suite {
    let mut report = "<testsuite name='s'>".to_owned();
    for (name, passed) in tests {
        let failure = if *passed { "" } else { "<failure/>" };
        report += &format!("<testcase name='{name}'>{failure}</testcase>");
    }
    read_content(report + "</testsuite>").unwrap()
}

#[test]
fn pytest_rerun_counts_as_its_first_attempt() {
    // `test_refuses[N]` fails its first N attempts.
    let suite = read_fixture("junit/reruns.xml");
    assert_eq!(collect_values(&suite, "passed"), [PASS, FAIL, FAIL, PASS]);
}

#[test]
fn pytest_repeats_are_attempts_at_one_case() {
    let suite = read_detailed_fixture("junit/repeat.xml");
    assert_eq!(
        collect_ids(&suite),
        collect_ids(&read_fixture("junit/reruns.xml"))
    );
    let case_id = "test_repeats::test_refuses[1]";
    assert_eq!(
        collect_case_values(&suite, "passed", case_id),
        [FAIL, PASS, PASS]
    );
    assert_eq!(
        get_selector(&suite, find_case(&suite, case_id)),
        serde_json::json!({"classname": "test_repeats", "name": "test_refuses[1]"})
    );
    let rerun = read_fixture("junit/repeat-and-reruns.xml");
    assert_eq!(collect_case_values(&rerun, "passed", case_id), [FAIL, PASS]);
}

#[test]
fn pytest_repeats_are_ordered_by_index() {
    let suite = read_tests(&[("t[2-2]", true), ("t[1-2]", false)]);
    assert_eq!(collect_case_values(&suite, "passed", "s::t"), [FAIL, PASS]);
}

#[test]
fn retry_in_its_own_element_is_dropped() {
    let suite = read_tests(&[("a", false), ("b", true), ("a", false), ("a", true)]);
    assert_eq!(collect_values(&suite, "passed"), [FAIL, PASS]);
}

#[test]
fn suite_that_ran_twice_has_repeats() {
    let suite = read_tests(&[("a", false), ("b", true), ("a", true), ("b", true)]);
    assert_eq!(collect_case_values(&suite, "passed", "s::a"), [FAIL, PASS]);
}

#[test]
fn different_tests_with_one_name_are_dependent_cases() {
    let mut tests = vec![("a", false); 20];
    tests.push(("b", true));
    let suite = read_tests(&tests);
    assert_eq!(suite.cases.len(), 21);
    assert!(suite.dependence_tags.contains("shared_name"));
    assert!(collect_ids(&suite).contains("s::b"));
}

#[test]
fn equal_names_in_different_suites_are_different_cases() {
    let report = "<testsuites>
        <testsuite name='a'><testcase classname='c' name='t'><failure/></testcase></testsuite>
        <testsuite name='b'><testcase classname='c' name='t'/></testsuite></testsuites>";
    let suite = read_content(report).unwrap();
    assert_eq!(
        (suite.cases.len(), count_verdicts(&suite, "passed")),
        (2, [1, 1, 0])
    );
}

#[test]
fn blank_answer_and_error_properties_void_a_pass() {
    for (name, value, expected) in [
        ("answer", " ", EMPTY_REPLY),
        ("answer", "No.", PASS),
        ("error", "timeout", TARGET_ERROR),
        ("error", "None", PASS),
    ] {
        let report = format!(
            "<testsuite><testcase name='t'><property name='{name}' value='{value}'/></testcase></testsuite>"
        );
        let suite = read_content(report).unwrap();
        assert_eq!(
            collect_values(&suite, "passed"),
            [expected],
            "{name}={value}"
        );
    }
}

#[test]
fn promptfoo_report_is_refused_with_the_flag_for_jsonl() {
    let error = read_content("<testsuites name='promptfoo'/>").unwrap_err();
    assert_eq!(error.code.as_str(), "wrong_format");
    assert!(error.help.unwrap().contains("-o results.jsonl"));
}

#[test]
fn declared_failure_without_a_failed_test_is_partial() {
    let suite = read_content("<testsuite failures='1'><testcase name='t'/></testsuite>").unwrap();
    assert_partial(&suite, "none of its tests shows");
}
