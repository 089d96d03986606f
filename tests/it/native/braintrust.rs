//! Braintrust's experiment events.

use oloproof_gate::run::ReplyStatus;
use serde_json::json;

use super::attempts::*;
use super::*;

/// The expected counts take a score of 0.5 or more as a pass.
fn count_passes(suite: &Suite, metric: &str) -> Counts {
    let to_verdict = |value| {
        if let Value::Number(score) = value {
            Value::Verdict(score >= 0.5)
        } else {
            value
        }
    };
    count_values(collect_values(suite, metric).into_iter().map(to_verdict))
}

#[test]
fn fixtures_have_expected_counts() {
    for (file, cases, exact, politeness) in [
        ("dataset", 40, [33, 4, 3], [26, 6, 8]),
        ("stale-versions", 40, [33, 4, 3], [26, 6, 8]),
        ("inline-trials", 20, [30, 6, 4], [26, 4, 10]),
        ("errors-as-zero", 30, [27, 1, 2], [20, 4, 6]),
    ] {
        let suite = read_fixture(&format!("braintrust/{file}.jsonl"));
        assert_eq!(list_metrics(&suite), ["exact", "politeness"]);
        assert_eq!(
            (
                suite.cases.len(),
                count_passes(&suite, "exact"),
                count_passes(&suite, "politeness")
            ),
            (cases, exact, politeness),
            "{file}"
        );
        assert_eq!(
            (
                count_missing(&suite, "exact", MissingReason::TargetError),
                suite.partial_causes.len()
            ),
            (exact[2], 0)
        );
    }
}

#[test]
fn last_page_with_cursor_is_partial() {
    let first = json!({"events": load_rows("braintrust/dataset.jsonl"), "cursor": "next"});
    assert_partial(&read_rows(std::slice::from_ref(&first)), "`cursor`");
    let complete = read_rows(&[first, json!({"events": []})]);
    assert_eq!(
        (
            count_passes(&complete, "exact"),
            complete.partial_causes.len()
        ),
        ([33, 4, 3], 0)
    );
    assert!(collect_ids(&complete).contains("case-000"));
}

#[test]
fn trace_without_root_span_is_absent_case() {
    let suite = read_rows(&load_rows("braintrust/dataset.jsonl")[1..]);
    assert_eq!((suite.cases.len(), suite.absent_case_count), (39, 1));
    assert_partial(&suite, "without a root");
}

fn build_root_span(id: &str, output: &str) -> JsonValue {
    json!({
        "id": id, "span_id": id, "root_span_id": id, "span_attributes": {"type": "eval"},
        "input": id, "output": output, "expected": "Hello.", "scores": {"polite": 1},
    })
}

fn build_child_span(id: &str, trace_id: &str, parent_id: &str, span_type: &str) -> JsonValue {
    json!({
        "id": id, "span_id": id, "root_span_id": trace_id, "span_parents": [parent_id],
        "span_attributes": {"type": span_type}, "metrics": {"cached": u8::from(span_type == "llm")},
    })
}

#[test]
fn blank_output_and_traceback_are_recorded() {
    let traceback = "Traceback (most recent call last):\n  File \"task.py\"";
    let suite = read_rows(&[
        build_root_span("a", "Hi."),
        build_root_span("b", ""),
        build_root_span("c", traceback),
    ]);
    assert_eq!(suite.systems[0].get_reply_status(1), ReplyStatus::Empty);
    let values = collect_values(&suite, "polite");
    assert_eq!([values[0], values[2]], [Value::Number(1.0), TARGET_ERROR]);
}

#[test]
fn only_a_cached_call_of_the_task_is_a_cached_reply() {
    let suite = read_rows(&[
        build_root_span("a", "Hi."),
        build_child_span("a1", "a", "a", "score"),
        build_child_span("a2", "a", "a1", "llm"),
        build_root_span("b", "Hi."),
        build_child_span("b1", "b", "b", "task"),
        build_child_span("b2", "b", "b1", "llm"),
    ]);
    assert_eq!(Vec::from_iter(&suite.systems[0].cached_attempts), [&1]);
}

#[test]
fn metadata_separates_cases_and_trial_index_does_not() {
    for (key, expected_case_count) in [("persona", 2), ("trial_index", 1)] {
        let mut spans = [build_root_span("a", "Hi."), build_root_span("b", "Hi.")];
        for (index, span) in spans.iter_mut().enumerate() {
            span["input"] = "Greet me.".into();
            span["metadata"] = json!({key: index});
        }
        assert_eq!(read_rows(&spans).cases.len(), expected_case_count, "{key}");
    }
}

#[test]
fn transcript_has_expected_answer_and_rationale() {
    let mut scorer = build_child_span("a1", "a", "a", "score");
    scorer["scores"] = json!({"tone": 1});
    scorer["metadata"] = json!({"rationale": "It greets."});
    let suite = read_detailed_rows(&[build_root_span("a", "Hi."), scorer]);
    let transcript = get_transcript(&suite, 0);
    assert_eq!(transcript.expected_answer, "Hello.");
    assert_eq!(transcript.checks[1].reason, "It greets.");
}
