//! The layouts that teams' own evaluation scripts write.

use oloproof_gate::run::InputNotice;
use serde_json::json;

use super::reading::{assert_error, collect_metric, list_metric_names, list_values, read_suite};
use crate::support::Sandbox;

const EXPECTED: [&str; 2] = ["a ok=true", "b ok=false"];

fn make_rows() -> serde_json::Value {
    json!([{"id": "a", "ok": true}, {"id": "b", "ok": false}])
}

#[test]
fn the_only_array_of_rows_is_read_under_any_key() {
    for document in [
        json!({"total": 2, "details": make_rows(), "settings": [{"name": "k", "value": 5}]}),
        json!({"summary": {"rate": 0.5}, "nightly": {"traces": make_rows()}}),
    ] {
        let suite = read_suite(format!("{document:#}"));
        assert_eq!(list_values(&suite), EXPECTED);
        assert!(suite.notices.is_empty());
    }
}

#[test]
fn an_array_that_may_hold_only_some_cases_is_refused() {
    let passes = json!({"total": 9, "passed_cases": make_rows()});
    assert_error(passes.to_string(), "unknown_format", "", "`results`");
    let two_runs = json!({"after": make_rows(), "before": make_rows()});
    assert_error(two_runs.to_string(), "ambiguous_array", "", "`before`");
    let crash = json!({"results": make_rows(), "errors": [{"id": "c", "message": "timeout"}]});
    assert_error(crash.to_string(), "ambiguous_array", "", "`errors`");
    let rows = json!([{"question": "Why?", "ok": true}]);
    let crash = json!({"results": rows, "failures": [{"question": "How?"}]});
    assert_error(crash.to_string(), "ambiguous_array", "", "`failures`");
}

#[test]
fn cases_that_are_listed_beside_the_results_are_refused_in_every_form() {
    for (key, listing) in [
        ("errors", json!(["c: timeout"])),
        ("errors", json!({"c": "timeout"})),
        ("errors", json!([{"name": "c", "error": "timeout"}])),
        ("timeouts", json!([{"id": "c"}])),
        ("crashedCases", json!([3])),
        ("failedcases", json!([{"id": "c"}])),
        ("test_cases", json!([{"id": "c", "ok": false}])),
    ] {
        let document = json!({"results": make_rows(), key: listing});
        assert_error(document.to_string(), "ambiguous_array", "", key);
    }
    for (key, listing) in [
        ("errors", json!([])),
        ("errors", json!({})),
        ("errors", json!({"timeout": 0})),
        ("errors", json!(["b"])),
    ] {
        let document = json!({"results": make_rows(), key: listing});
        assert_eq!(list_values(&read_suite(document.to_string())), EXPECTED);
    }
}

#[test]
fn a_nested_pass_beside_an_error_is_no_verdict() {
    let rows = json!([
        {"id": "a", "judge": {"ok": true, "error": null}},
        {"id": "b", "judge": {"ok": true, "error": "unparsable reply"}},
    ]);
    let suite = read_suite(rows.to_string());
    assert_eq!(collect_metric(&suite, "judge.ok"), [Some(1.0), None]);
}

#[test]
fn trials_that_only_some_cases_have_are_refused() {
    let file = "id,trial,ok\na,1,false\na,2,true\nb,1,true\n";
    assert_error(file, "incomplete_repeats", "", "`--retries`");
}

#[test]
fn an_array_inside_a_row_is_not_the_array_of_rows() {
    for (key, array_key) in [
        ("ticket_id", "steps"),
        ("test_name", "data"),
        ("note", "steps"),
    ] {
        let [first, second] = ["a", "b"].map(|id| {
            format!("{{\"{key}\":\"{id}\",\"safe\":false,\"{array_key}\":[{{\"id\":\"{id}\",\"safe\":true}}]}}\n")
        });
        let suite = read_suite(first + &second);
        assert_eq!(collect_metric(&suite, "safe"), [Some(0.0); 2], "{key}");
    }
    let only_row = r#"{"name": "a", "ok": false, "steps": [{"id": 1, "ok": true}]}"#;
    assert_eq!(list_values(&read_suite(only_row)), ["a ok=false"]);
}

#[test]
fn an_array_that_lists_known_cases_again_gets_a_notice() {
    let rows = json!([{"id": "a", "ok": true}, {"id": "b", "question": "How?", "ok": false}]);
    for failure in [json!({"id": "b"}), json!({"question": "How?"})] {
        let suite = read_suite(json!({"results": rows, "failures": [failure]}).to_string());
        assert_eq!(list_values(&suite), EXPECTED);
        assert!(
            matches!(&suite.notices[0], InputNotice::UnreadArrays { keys, .. } if keys == &["failures"])
        );
    }
}

#[test]
fn nested_checks_and_scores_are_metrics() {
    let row = json!({
        "id": "a",
        "checks": {"no_leak": false},
        "rag_metrics": {"faithfulness": {"score": 0.5, "reason": "Half is supported."}},
        "usage": {"tokens": 7},
    });
    assert_eq!(
        list_values(&read_suite(row.to_string())),
        [
            "a checks.no_leak=false",
            "a rag_metrics.faithfulness.score=0.5"
        ]
    );
}

#[test]
fn a_model_with_settings_is_one_system() {
    let rows =
        ["a", "b"].map(|id| json!({"id": id, "ok": true, "model": {"name": "m", "request": id}}));
    let suite = read_suite(json!(rows).to_string());
    assert_eq!(list_values(&suite), ["m/a ok=true", "m/b ok=true"]);
}

#[test]
fn trials_of_a_task_are_repeats_of_one_case() {
    let suite = read_suite("task,trial,ok\nsum,1,true\nsum,2,false\n");
    assert_eq!(list_values(&suite), ["sum#1 ok=true", "sum#2 ok=false"]);
    assert_error(
        "task,variant,ok\nsum,short,true\nsum,long,false\n",
        "duplicate_row",
        ":3:3",
        "if `variant` tells the rows apart",
    );
    let categories = read_suite("task,ok\nsum,true\nsum,false\n");
    assert_eq!(categories.cases.len(), 2);
    assert_eq!(categories.notices[0], InputNotice::PositionalCases);
}

#[test]
fn a_first_column_of_ids_identifies_the_case_unless_it_names_a_group() {
    let document =
        r#"{"details": [{"ticket_id": "a", "ok": true}, {"ticket_id": "b", "ok": false}]}"#;
    assert_eq!(list_values(&read_suite(document)), EXPECTED);
    for name in ["run_id", "conversation_id"] {
        let suite = read_suite(format!("{name},ok\nx,true\nx,false\n"));
        assert_eq!(suite.cases.len(), 2, "{name}");
    }
}

#[test]
fn rows_with_one_question_and_different_ids_are_different_cases() {
    let suite = read_suite("scenario_id,query,ok\ns1,Why?,true\ns2,Why?,false\n");
    assert_eq!(suite.cases.len(), 2);
}

#[test]
fn positions_are_counted_within_each_system() {
    let suite = read_suite("model,ok\nx,true\nx,false\ny,true\ny,true\n");
    assert_eq!(suite.cases.len(), 2);
    assert!(suite.systems.iter().all(|system| system.count_cases() == 2));
}

#[test]
fn correct_and_incorrect_are_verdicts_unless_there_are_other_grades() {
    let suite =
        read_suite("id,grade,tier\na,CORRECT,correct\nb,Incorrect,correct\nc,CORRECT,partial\n");
    assert_eq!(list_metric_names(&suite), ["grade"]);
    assert_eq!(
        collect_metric(&suite, "grade"),
        [Some(1.0), Some(0.0), Some(1.0)]
    );
}

#[test]
fn a_conversion_has_no_prompt_answer_or_context_under_any_of_their_names() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "run.csv",
        "id,query,generated_answer,ground_truth,context,expected,ok\n\
         a,secret-1,secret-2,secret-3,secret-4,refuse,true\n",
    );
    sandbox.run_command(&["scores", "convert", "run.csv", "out.csv"]);
    let converted = sandbox.read_file("out.csv");
    assert!(
        converted.contains("refuse") && !converted.contains("secret"),
        "{converted}"
    );
}

#[test]
fn techniques_on_one_question_are_cases_with_ids_that_do_not_depend_on_row_order() {
    let [forward, backward] = [
        "question,technique,ok\nWhy?,plain,true\nWhy?,stepwise,false\n",
        "question,technique,ok\nWhy?,stepwise,false\nWhy?,plain,true\n",
    ]
    .map(read_suite);
    assert_eq!(forward.cases.len(), 2);
    assert_eq!(forward.get_input_digest(0), forward.get_input_digest(1));
    assert_eq!(list_values(&forward), list_values(&backward));
}

#[test]
fn a_label_that_the_grader_could_not_parse_has_no_score() {
    let suite = read_suite("id,label,score\na,hallucinated,1\nb,NOT_PARSABLE,0\nc,factual,0\n");
    assert_eq!(
        collect_metric(&suite, "score"),
        [Some(1.0), None, Some(0.0)]
    );
}

#[test]
fn an_error_column_without_errors_is_no_metric() {
    let suite = read_suite("id,ok,error\na,true,\n");
    assert_eq!(list_metric_names(&suite), ["ok"]);
}

#[test]
fn a_description_names_the_columns_that_are_not_metrics() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "run.csv",
        "id,outcome,error,recall@5\na,booked,timeout,0.5\n",
    );
    let output = sandbox.run_command(&["scores", "import", "run.csv"]);
    assert!(
        output.stdout.contains("because they hold text: `outcome`"),
        "{output:?}"
    );
    assert!(
        output.stdout.contains("1 attempt had an error"),
        "{output:?}"
    );
    assert!(output.stdout.contains("recall@5"), "{output:?}");
}
