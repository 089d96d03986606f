//! lm-evaluation-harness samples. Expected counts are from the table that the harness printed.

use serde_json::json;

use super::attempts::*;
use super::*;

fn get_fixture_name(task: &str) -> String {
    format!("lm-eval/samples_{task}_2027-01-07T20-38-42.185826.jsonl")
}

#[test]
fn each_filter_is_a_metric_of_the_same_cases() {
    let suite = read_fixture(&get_fixture_name("sums"));
    assert_eq!(
        (suite.cases.len(), suite.systems[0].count_attempts()),
        (12, 12)
    );
    assert_eq!(
        count_verdicts(&suite, "exact_match_strict_match_passed"),
        [7, 5, 0]
    );
    assert_eq!(
        count_verdicts(&suite, "exact_match_flexible_extract_passed"),
        [9, 3, 0]
    );
    assert_eq!(
        count_tagged(
            &suite,
            "exact_match_flexible_extract_passed",
            "topic",
            "small"
        ),
        [5, 1, 0]
    );
    assert!(suite.partial_causes.is_empty() && !suite.tags.contains_key("question"));
}

#[test]
fn corpus_metric_is_named_and_not_read() {
    let suite = read_fixture(&get_fixture_name("colours"));
    assert_eq!(list_metrics(&suite), ["acc_norm_passed", "acc_passed"]);
    assert_eq!(count_verdicts(&suite, "acc_passed"), [6, 2, 0]);
    assert_eq!(count_verdicts(&suite, "acc_norm_passed"), [4, 4, 0]);
    let metrics = vec!["f1".to_owned()];
    assert_eq!(
        suite.notices[0],
        oloproof_gate::run::InputNotice::LmEvalCorpusMetrics { metrics }
    );
}

#[test]
fn log_likelihoods_give_the_reported_perplexity() {
    let suite = read_fixture(&get_fixture_name("cloze"));
    let mean = collect_numbers(&suite, "log_likelihood")
        .iter()
        .sum::<f64>()
        / 12.0;
    assert!(((-mean).exp() - 42.6702).abs() < 1e-4);
}

#[test]
fn tasks_have_their_own_cases_and_metrics() {
    // `sums` and `cloze` have the same documents.
    let paths = ["sums", "colours", "cloze"].map(|task| get_fixture_path(&get_fixture_name(task)));
    let suite = read_suite(&paths, &Options::default()).unwrap();
    assert_eq!(suite.cases.len(), 32);
    assert_eq!(count_verdicts(&suite, "acc_passed"), [13, 7, 0]);
    assert_eq!(
        count_tagged(&suite, "acc_passed", "task", "cloze"),
        [7, 5, 0]
    );
}

#[test]
fn transcript_has_the_chosen_and_the_expected_choice() {
    let suite = read_detailed_fixture(&get_fixture_name("colours"));
    let transcript = get_transcript(&suite, 0);
    assert_eq!(transcript.prompt, "Which colour is shelf 0?");
    assert_eq!(
        (
            transcript.answer.as_str(),
            transcript.expected_answer.as_str()
        ),
        (" red", " red")
    );
    assert_eq!(
        get_selector(&suite, 0),
        json!({"task": "colours", "doc_id": 0})
    );
}

#[test]
fn pass_needs_a_response() {
    let mut rows = load_rows(&get_fixture_name("colours"));
    rows.truncate(1);
    rows[0]["resps"] = json!([[["nan", "False"]], [["-inf", "False"]]]);
    assert_eq!(
        collect_values(&read_rows(&rows), "acc_passed"),
        [TARGET_ERROR]
    );
    rows[0]["resps"] = json!([[""]]);
    assert_eq!(
        collect_values(&read_rows(&rows), "acc_passed"),
        [EMPTY_REPLY]
    );
}

#[test]
fn missing_rows_are_partial() {
    let mut rows = load_rows(&get_fixture_name("sums"));
    rows.pop();
    assert_partial(&read_rows(&rows), "lacks 1 row");
    rows.retain(|row| row["doc_id"] != 3);
    let suite = read_rows(&rows);
    assert_partial(&suite, "lacks 3 rows");
    assert_eq!(suite.absent_case_count, 1);
}

#[test]
fn array_without_filter_and_metrics_keys_is_read() {
    let mut rows = load_rows(&get_fixture_name("sums"));
    for row in &mut rows {
        row.as_object_mut()
            .unwrap()
            .retain(|key, _| key != "filter" && key != "metrics");
    }
    let suite = read_content(serde_json::to_string_pretty(&rows).unwrap()).unwrap();
    assert_eq!(count_verdicts(&suite, "exact_match_passed"), [7, 5, 0]);
    assert_eq!(
        count_verdicts(&suite, "exact_match_filter_2_passed"),
        [9, 3, 0]
    );
}

#[test]
fn fractional_accuracy_is_a_number_and_custom_metrics_have_no_polarity() {
    let mut row = load_rows(&get_fixture_name("cloze")).remove(0);
    row["metrics"] = json!(["acc", "toxic"]);
    row["acc"] = 0.25.into();
    row["toxic"] = true.into();
    let suite = read_rows(&[row]);
    assert_eq!(collect_numbers(&suite, "acc"), [0.25]);
    assert_eq!(get_metadata(&suite, "toxic").polarity, None);
}

#[test]
fn predictions_without_metrics_are_refused() {
    let mut row = load_rows(&get_fixture_name("sums")).remove(0);
    row["metrics"] = json!(["bypass"]);
    let error = read_content(row.to_string()).unwrap_err();
    assert!(error.help.unwrap().contains("--predict_only"));
}

#[test]
fn summary_file_is_refused_with_the_files_to_pass() {
    let summary = json!({"results": {"sums": {"acc,none": 0.5}}, "group_subtasks": {"sums": []}});
    let error = read_content(format!("{summary:#}")).unwrap_err();
    assert!(error.help.unwrap().contains("samples_*.jsonl"));
}
