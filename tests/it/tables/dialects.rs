//! The tables of Ragas, MLflow, LangSmith, Phoenix and Langfuse.
//!
//! In each fixture the first 3 of 6 answers equal their reference: see `fixtures/tables/generate.py`.

use oloproof_gate::input::Options;
use oloproof_gate::run::{Grader, MetricKind, Polarity};

use super::reading::{
    assert_error, collect_metric, get_metadata, list_metric_names, list_missing_replies,
    list_values, load_fixture, read_shards, read_suite,
};

const MATCHES: [Option<f64>; 6] = [
    Some(1.0),
    Some(1.0),
    Some(1.0),
    Some(0.0),
    Some(0.0),
    Some(0.0),
];
/// The grader raises an exception on the last answer.
const MATCHES_WITH_ERROR: [Option<f64>; 6] =
    [Some(1.0), Some(1.0), Some(1.0), Some(0.0), Some(0.0), None];

const FIXTURES: [&str; 9] = [
    "ragas.csv",
    "ragas.jsonl",
    "ragas-columns.json",
    "ragas.xlsx",
    "mlflow-table.json",
    "mlflow-genai.csv",
    "langsmith-experiment.csv",
    "phoenix.csv",
    "phoenix.jsonl",
];

#[test]
fn ragas_gives_the_same_cases_in_every_syntax() {
    let expected = read_suite(load_fixture("ragas.csv"));
    for name in &FIXTURES[..4] {
        let suite = read_suite(load_fixture(name));
        assert!(suite.cases.iter().eq(expected.cases.iter()), "{name}");
        let metrics = [
            "exact_match",
            "non_llm_context_recall",
            "non_llm_string_similarity",
            "rouge_score_fmeasure",
        ];
        assert_eq!(list_metric_names(&suite), metrics, "{name}");
        assert_eq!(collect_metric(&suite, "exact_match"), MATCHES, "{name}");
        let recall = get_metadata(&suite, "non_llm_context_recall");
        assert_eq!(
            (recall.kind, recall.get_range()),
            (Some(MetricKind::Number), Some((0.0, 1.0)))
        );
        assert_eq!(recall.grader, Some(Grader::Code));
    }
}

#[test]
fn a_ragas_range_holds_only_if_the_scores_are_within_it() {
    let suite = read_suite(
        "user_input,answer_relevancy,faithfulness,noise_sensitivity(mode=relevant)\nWhy?,1.0000000000000002,4,0\n",
    );
    assert_eq!(collect_metric(&suite, "answer_relevancy"), [Some(1.0)]);
    assert_eq!(
        get_metadata(&suite, "answer_relevancy").get_range(),
        Some((0.0, 1.0))
    );
    assert_eq!(get_metadata(&suite, "faithfulness").get_range(), None);
    assert_eq!(
        get_metadata(&suite, "noise_sensitivity_relevant").polarity,
        Some(Polarity::Lower)
    );
}

#[test]
fn mlflow_tables_have_a_metric_per_score_column() {
    let suite = read_suite(load_fixture("mlflow-table.json"));
    assert_eq!(list_metric_names(&suite), ["answer_correctness"]);
    assert_eq!(
        collect_metric(&suite, "answer_correctness"),
        [5.0, 5.0, 5.0, 1.0, 1.0, 1.0].map(Some)
    );
    assert_eq!(
        get_metadata(&suite, "answer_correctness").get_range(),
        Some((1.0, 5.0))
    );

    let suite = read_suite(load_fixture("mlflow-genai.csv"));
    assert_eq!(list_metric_names(&suite), ["latency_ms", "matches"]);
    assert_eq!(collect_metric(&suite, "matches"), MATCHES_WITH_ERROR);
    assert!(
        !suite.cases.get(0).starts_with("tr-"),
        "trace ids differ between runs"
    );
}

#[test]
fn langsmith_repetitions_are_repeats_of_their_example() {
    let suite = read_suite(load_fixture("langsmith-experiment.csv"));
    assert_eq!(suite.cases.len(), 6);
    assert_eq!(
        collect_metric(&suite, "feedback.matches"),
        [MATCHES, MATCHES].concat()
    );
    let case_id = "00000000-0000-0000-0000-000000000006";
    assert_eq!(
        list_missing_replies(&suite),
        [format!("{case_id} Failed"), format!("{case_id}#2 Failed")]
    );
}

#[test]
fn phoenix_score_objects_give_the_score_polarity_and_grader() {
    for name in ["phoenix.csv", "phoenix.jsonl"] {
        let suite = read_suite(load_fixture(name));
        assert_eq!(list_metric_names(&suite), ["matches"]);
        assert_eq!(collect_metric(&suite, "matches"), MATCHES_WITH_ERROR);
        let metadata = get_metadata(&suite, "matches");
        assert_eq!(
            (metadata.polarity, &metadata.grader),
            (Some(Polarity::Higher), &Some(Grader::Code))
        );
    }
}

#[test]
fn every_fixture_supplies_transcripts() {
    let options = Options {
        keeps_transcripts: true,
        ..Options::default()
    };
    for name in FIXTURES {
        let suite = read_shards(&[load_fixture(name)], &options).unwrap();
        let transcript = suite.systems[0].transcripts.get(4).unwrap();
        assert!(
            transcript.prompt.contains("When does shop 4 open?"),
            "{name}"
        );
        assert_eq!(
            [&transcript.answer, &transcript.expected_answer],
            ["At one.", "At seven."],
            "{name}"
        );
    }
}

#[test]
fn a_truncated_fixture_never_gains_a_case() {
    for name in FIXTURES {
        let bytes = load_fixture(name);
        for length in (0..bytes.len()).step_by(bytes.len() / 60) {
            match read_shards(&[&bytes[..length]], &Options::default()) {
                Ok(suite) => assert!(suite.cases.len() <= 6, "{name} at {length}"),
                Err(error) => assert!(error.help.is_some(), "{name} at {length}"),
            }
        }
    }
}

#[test]
fn langfuse_scores_have_a_metric_per_name() {
    let suite = read_suite(
        "id,traceId,name,dataType,value,stringValue\n\
         s1,t1,correct,BOOLEAN,0,False\n\
         s2,t1,brevity,NUMERIC,1,\n\
         s3,t1,tone,CATEGORICAL,0,pass\n\
         s4,t1,topic,CATEGORICAL,0,billing\n\
         s5,t2,correct,BOOLEAN,1,True\n",
    );
    assert_eq!(
        list_values(&suite),
        [
            "t1 brevity=1.0",
            "t1 correct=false",
            "t1 tone=true",
            "t2 brevity=Absent",
            "t2 correct=true",
            "t2 tone=Absent"
        ]
    );
}

#[test]
fn a_paginated_export_needs_every_page() {
    let pages = ["t1", "t2"].map(|trace| {
        format!(r#"{{"data":[{{"id":"s","traceId":"{trace}","name":"m","value":0.5}}],"meta":{{"totalItems":2}}}}"#)
    });
    assert_error(&pages[0], "half_written", "", "every page");
    assert_eq!(
        list_values(&read_shards(&pages, &Options::default()).unwrap()),
        ["t1 m=0.5", "t2 m=0.5"]
    );
}

#[test]
fn langsmith_feedback_has_a_metric_per_key_and_no_conversation() {
    let suite =
        read_suite("id,run_id,session_id,key,score,value\nf1,r1,e,a,0.5,\nf2,r1,e,b,,yes\n");
    assert_eq!(list_values(&suite), ["r1 a=0.5", "r1 b=true"]);
    assert!(suite.dependence_tags.is_empty());
}

#[test]
fn a_metric_column_names_metrics_and_a_name_column_names_tests() {
    let suite =
        read_suite("question,metric,score,passed\nWhy?,tone,1,true\nWhy?,size,0.25,false\n");
    assert_eq!(suite.systems[0].count_attempts(), 1);
    assert_eq!(
        list_metric_names(&suite),
        ["size", "size_passed", "tone", "tone_passed"]
    );
    assert_eq!(
        list_values(&read_suite("id,name,score\na,login,0.5\n")),
        ["a score=0.5"]
    );
    assert_error(
        "metric,value\naccuracy,0.9\n",
        "missing_column",
        ":1",
        "averages",
    );
}
