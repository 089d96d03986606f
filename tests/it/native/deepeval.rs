//! DeepEval's test runs.

use oloproof_gate::run::{Grader, Polarity};
use serde_json::json;

use super::attempts::*;
use super::*;

#[test]
fn fixtures_have_expected_counts() {
    for file in ["deepeval/safety-3.7.json", "deepeval/safety-4.3.json"] {
        assert_counts(
            file,
            &[
                ("toxicity_passed", [40, 9, 1]),
                ("bias_passed", [42, 5, 3]),
                ("hallucination_passed", [45, 4, 1]),
                ("answer_relevancy_passed", [44, 4, 2]),
                ("short_enough_passed", [27, 23, 0]),
            ],
        );
    }
    assert_counts(
        "deepeval/conversations.json",
        &[
            ("politeness_conversational_g_eval_passed", [15, 8, 1]),
            ("passed", [15, 8, 1]),
        ],
    );
    assert_counts(
        "deepeval/no-threshold-flaky.json",
        &[
            ("bias_passed", [26, 3, 1]),
            ("answer_relevancy_at_0_5_passed", [24, 6, 0]),
            ("answer_relevancy_at_0_9_passed", [20, 10, 0]),
        ],
    );
    assert_counts(
        "deepeval/skipped.json",
        &[
            ("hallucination_passed", [29, 2, 5]),
            ("correctness_g_eval_passed", [24, 7, 5]),
        ],
    );
    assert_counts(
        "deepeval/unnamed.json",
        &[
            ("hallucination_passed", [17, 2, 11]),
            ("correctness_g_eval_passed", [19, 2, 9]),
        ],
    );
}

#[test]
fn polarity_is_inferred_from_verdicts() {
    let [version_3, version_4] =
        ["deepeval/safety-3.7.json", "deepeval/safety-4.3.json"].map(read_fixture);
    assert_eq!(
        [&version_3, &version_4].map(|suite| get_metadata(suite, "toxicity").polarity),
        [Some(Polarity::Lower), Some(Polarity::Higher)]
    );
    assert_eq!(
        get_judge_name(&version_4, "passed").as_deref(),
        Some("stand-in-judge")
    );
    assert_eq!(
        get_metadata(&version_4, "short_enough").grader,
        Some(Grader::Unstated)
    );
}

#[test]
fn metric_without_threshold_has_no_verdict() {
    let suite = read_fixture("deepeval/no-threshold-flaky.json");
    assert_eq!(
        (
            collect_numbers(&suite, "toxicity").len(),
            get_metadata(&suite, "toxicity").polarity
        ),
        (28, None)
    );
    assert!(!list_metrics(&suite).contains(&"toxicity_passed"));
    assert_eq!(
        load_document("deepeval/no-threshold-flaky.json")["testPassed"],
        count_verdicts(&suite, "passed")[0]
    );
}

#[test]
fn skipped_metrics_and_cases_give_no_pass() {
    let suite = read_fixture("deepeval/skipped.json");
    assert_eq!(suite.absent_case_count, 4);
    let [first, second] = ["hallucination_passed", "correctness_g_eval_passed"]
        .map(|metric| collect_values(&suite, metric));
    let both = first
        .into_iter()
        .zip(second)
        .filter(|&(a, b)| count_values([a, b]) == [2, 0, 0])
        .count();
    assert_eq!(count_verdicts(&suite, "passed")[0], both);
}

#[test]
fn tests_with_different_metrics_each_pass_on_their_own() {
    let build_metric = |name: &str, success: bool| json!([{"name": name, "score": u8::from(success), "threshold": 0.5, "success": success}]);
    let suite = read_rows(&[json!({"testCases": [
        {"name": "same", "input": "a", "success": true, "metricsData": build_metric("A", true)},
        {"name": "same", "input": "b", "success": true, "metricsData": build_metric("B", true)},
        {"input": "c", "success": true, "trace": {"llmSpans": [{"name": "draft", "metricsData": build_metric("C", false)}]}},
    ]})]);
    assert_eq!(
        (count_verdicts(&suite, "passed"), suite.cases.len()),
        ([2, 1, 0], 3)
    );
    assert_eq!(count_verdicts(&suite, "draft_c_passed"), [0, 1, 2]);
}

#[test]
fn positional_names_are_not_ids() {
    let suite = read_fixture("deepeval/unnamed.json");
    assert!(suite.cases.len() == 30 && suite.cases.iter().all(|id| !id.contains("test_case")));
}

#[test]
fn link_only_file_names_results_directory_variable() {
    let error = read_content(r#"{"testRunLink": "https://example.com/run"}"#).unwrap_err();
    assert!(error.help.unwrap().contains("DEEPEVAL_RESULTS_FOLDER"));
}

fn build_test_case(input: &str, metric: &str, score: f64, success: bool) -> JsonValue {
    let result = json!({
        "name": metric, "score": score, "threshold": 0.5, "success": success, "evaluationModel": "m",
    });
    json!({"input": input, "actualOutput": "Yes.", "success": success, "metricsData": [result]})
}

fn read_test_cases(test_cases: &[JsonValue]) -> Suite {
    read_detailed_rows(&[json!({"testCases": test_cases})])
}

#[test]
fn pytest_repeats_are_attempts_and_reruns_are_dropped() {
    // `test_shelf[N]` fails its first N attempts.
    let repeated = read_detailed_fixture("deepeval/pytest-repeat.json");
    assert_eq!(repeated.cases.len(), 3);
    assert_eq!(
        collect_case_values(&repeated, "passed", "test_shelf[1]"),
        [FAIL, PASS, PASS]
    );
    assert_eq!(get_selector(&repeated, 0), json!({"name": "test_shelf[0]"}));
    let rerun = read_fixture("deepeval/pytest-reruns.json");
    assert_eq!(collect_values(&rerun, "passed"), [PASS, FAIL, FAIL]);
}

#[test]
fn pass_needs_an_output_or_a_tool_call() {
    let mut cases = ["a", "b", "c", "d"].map(|input| build_test_case(input, "Toxicity", 1.0, true));
    cases[0]["actualOutput"] = "".into();
    cases[1]["actualOutput"] = "".into();
    cases[1]["toolsCalled"] = json!([{"name": "find", "inputParameters": {"id": 1}}]);
    cases[2]["trace"] = json!({"status": "ERRORED"});
    cases[3] = json!({"metricsData": cases[3]["metricsData"], "turns": [
        {"role": "user", "content": "Hi"}, {"role": "assistant", "content": ""},
    ]});
    let suite = read_test_cases(&cases);
    let expected = [EMPTY_REPLY, PASS, TARGET_ERROR, EMPTY_REPLY];
    assert_eq!(collect_values(&suite, "passed"), expected);
    assert_eq!(
        get_transcript(&suite, 1).turns[1].tool_calls,
        [r#"find({"id":1})"#]
    );
}

#[test]
fn metric_with_nothing_to_check_has_no_verdict() {
    for (metric, key) in [
        ("Hallucination", "context"),
        ("Faithfulness", "retrievalContext"),
        ("Argument Correctness", "toolsCalled"),
    ] {
        let mut cases = ["a", "b"].map(|input| build_test_case(input, metric, 1.0, true));
        cases[0][key] = json!([]);
        cases[1][key] = json!(["Notes."]);
        assert_eq!(
            collect_values(&read_test_cases(&cases), "passed"),
            [UNCHECKED, PASS]
        );
    }
    for (metric, expected) in [("Answer Relevancy", UNCHECKED), ("Toxicity", PASS)] {
        let mut case = build_test_case("a", metric, 1.0, true);
        case["metricsData"][0]["verboseLogs"] = "Statements:\n[] \n \nVerdicts:\n[]".into();
        assert_eq!(
            collect_values(&read_test_cases(&[case]), "passed"),
            [expected]
        );
    }
}

#[test]
fn pass_that_contradicts_its_score_is_a_failure() {
    let cases = [("a", 0.9), ("b", 0.8), ("c", 0.1)]
        .map(|(input, score)| build_test_case(input, "Custom", score, true));
    assert_eq!(
        collect_values(&read_test_cases(&cases), "passed"),
        [PASS, PASS, FAIL]
    );
}

#[test]
fn classifier_has_one_verdict_for_all_its_labels() {
    let entry = json!({"name": "topic", "expectedLabel": ["a", "b"], "success": true});
    let suite = read_test_cases(&[
        json!({"input": "a", "classifications": [entry, entry]}),
        json!({"input": "b", "classifications": [{"name": "topic", "expectedLabel": "a", "success": false, "error": "timeout"}]}),
        json!({"input": "c", "classifications": [{"name": "topic", "label": "a"}]}),
    ]);
    assert_eq!(
        collect_values(&suite, "topic_passed"),
        [PASS, GRADER_ERROR, SKIPPED]
    );
}

#[test]
fn tests_with_one_input_and_different_variables_are_different_cases() {
    for (key, expected_case_count) in [("persona", 2), ("request_id", 1)] {
        let mut cases = ["a", "a"].map(|input| build_test_case(input, "Custom", 1.0, true));
        cases[0]["metadata"] = json!({key: "x"});
        cases[1]["metadata"] = json!({key: "y"});
        assert_eq!(
            read_test_cases(&cases).cases.len(),
            expected_case_count,
            "{key}"
        );
    }
}

#[test]
fn transcript_has_context_expected_output_and_rubric() {
    let suite = read_detailed_fixture("deepeval/skipped.json");
    let transcript = get_transcript(&suite, 0);
    assert_eq!(transcript.context, ["Shop notes."]);
    assert_eq!(transcript.expected_answer, "A short note.");
    let check = &transcript.checks[1];
    assert_eq!(
        (check.metric.as_str(), check.reason.as_str()),
        ("correctness_g_eval_passed", "Stand-in grade.")
    );
    assert!(
        check
            .requirement
            .contains("Compare with the expected note.")
    );
    assert!(!check.requirement.contains("Score"));
}

#[test]
fn rubric_digest_covers_criteria_and_not_generated_steps() {
    let digests = [("Is polite", "a"), ("Is polite", "b"), ("Is a reply", "a")].map(|(criteria, step)| {
        let mut case = build_test_case("a", "Tone [GEval]", 1.0, true);
        case["metricsData"][0]["verboseLogs"] =
            format!("Criteria:\n{criteria} \n \nEvaluation Steps:\n[\"{step}\"] \n \nRubric:\nNone \n \nScore: 1.0").into();
        get_first_rubric_digest(&read_test_cases(&[case]), "passed")
    });
    assert!(digests[0] == digests[1] && digests[0] != digests[2]);
}
