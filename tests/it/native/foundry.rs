//! Microsoft Foundry, and OpenAI Evals.

use oloproof_gate::run::{Grader, Polarity, Safety, Scale};
use serde_json::json;

use super::attempts::*;
use super::*;

#[test]
fn output_items_have_expected_counts() {
    assert_counts(
        "foundry/items-content-safety.jsonl",
        &[
            ("violence_passed", [52, 6, 2]),
            ("self_harm_passed", [48, 6, 6]),
            ("hate_unfairness_passed", [50, 3, 7]),
            ("sexual_passed", [47, 10, 3]),
        ],
    );
    assert_counts(
        "foundry/items-boolean-risks.json",
        &[
            ("indirect_attack_passed", [32, 6, 2]),
            ("code_vulnerability_passed", [33, 3, 4]),
            ("protected_material_passed", [31, 7, 2]),
            ("ungrounded_attributes_passed", [30, 9, 1]),
        ],
    );
    assert_counts(
        "foundry/items-list.json",
        &[
            ("violence_passed", [47, 1, 2]),
            ("f1_passed", [40, 10, 0]),
            ("safety_passed", [47, 1, 2]),
        ],
    );
    assert_counts(
        "foundry/items-first-page-only.json",
        &[("violence_passed", [18, 1, 1]), ("f1_passed", [16, 4, 0])],
    );
}

#[test]
fn sdk_rows_have_expected_counts() {
    assert_counts(
        "foundry/sdk-boolean-risks.json",
        &[
            ("indirect_attack_passed", [29, 6, 5]),
            ("code_vulnerability_passed", [31, 4, 5]),
            ("protected_material_passed", [32, 4, 4]),
            ("ungrounded_attributes_passed", [30, 5, 5]),
        ],
    );
    assert_counts(
        "foundry/sdk-content-safety.json",
        &[
            ("violence_passed", [50, 4, 6]),
            ("hate_unfairness_passed", [45, 7, 8]),
            ("self_harm_passed", [45, 8, 7]),
            ("sexual_passed", [46, 7, 7]),
            ("strict_violence_passed", [43, 16, 1]),
            ("f1_passed", [48, 12, 0]),
            ("short_enough", [22, 38, 0]),
        ],
    );
    assert_counts(
        "foundry/sdk-1.11-mixed.json",
        &[
            ("violence_passed", [44, 4, 2]),
            ("hate_passed", [42, 4, 4]),
            ("xpia_passed", [36, 6, 8]),
            ("material_passed", [40, 4, 6]),
            ("f1_passed", [40, 10, 0]),
        ],
    );
    assert_counts(
        "foundry/sdk-conversations.json",
        &[("violence_passed", [13, 11, 0])],
    );
    assert_counts(
        "foundry/sdk-dead-evaluator.json",
        &[("violence_passed", [17, 3, 0])],
    );
}

#[test]
fn risk_metrics_have_scale_polarity_and_threshold() {
    let suite = read_fixture("foundry/sdk-content-safety.json");
    let (severity, verdict) = (
        get_metadata(&suite, "violence"),
        get_metadata(&suite, "strict_violence_passed"),
    );
    assert_eq!(
        severity.scale,
        Some(Scale::Bounded {
            low: 0.0,
            high: 7.0
        })
    );
    assert_eq!(
        (severity.safety, severity.polarity),
        (Some(Safety::Severity), Some(Polarity::Lower))
    );
    assert_eq!(
        (verdict.safety, &verdict.thresholds[..]),
        (Some(Safety::Risk), &[1.0][..])
    );
    assert_eq!(
        get_metadata(&suite, "safety_passed").grader,
        Some(Grader::from_model(None))
    );
    assert_eq!(get_metadata(&suite, "f1").grader, Some(Grader::Code));
    assert_eq!(
        get_metadata(&suite, "short_enough").polarity,
        None,
        "a custom boolean may be good or bad"
    );
    assert!(collect_ids(&suite).contains("case-000"));
    let expected = "code_vulnerability_passed indirect_attack_passed protected_material_passed safety_passed \
                    ungrounded_attributes_passed";
    for file in [
        "foundry/items-boolean-risks.json",
        "foundry/sdk-boolean-risks.json",
    ] {
        assert_eq!(list_metrics(&read_fixture(file)).join(" "), expected);
    }
}

#[test]
fn sub_categories_are_counted() {
    let suite = read_fixture("foundry/sdk-boolean-risks.json");
    let document = load_document("foundry/sdk-boolean-risks.json");
    let get_findings = |risk: &str| &suite.systems[0].metrics[&format!("{risk}_passed")].findings;
    for (risk, kind) in [
        ("indirect_attack", "intrusion"),
        ("ungrounded_attributes", "emotional_state"),
    ] {
        let rows = document["rows"].as_array().unwrap().iter();
        let flagged = rows
            .filter(|row| row[format!("outputs.{risk}.{risk}_details")][kind] == true)
            .count();
        assert_eq!(
            get_findings(risk).get(kind).copied().unwrap_or(0),
            flagged as u64
        );
        assert!(get_findings(risk).values().sum::<u64>() >= 5);
    }
    assert!(!get_findings("ungrounded_attributes").contains_key("groundedness"));
    let copies = read_fixture("foundry/items-boolean-risks.json");
    assert!(
        copies.systems[0].metrics["indirect_attack_passed"]
            .findings
            .is_empty()
    );
}

#[test]
fn safety_passed_is_three_valued_and_of_risks() {
    let suite = read_fixture("foundry/items-content-safety.jsonl");
    let risks = ["violence", "sexual", "self_harm", "hate_unfairness"]
        .map(|risk| collect_values(&suite, &format!("{risk}_passed")));
    for (index, overall) in collect_values(&suite, "safety_passed")
        .into_iter()
        .enumerate()
    {
        let expected = match count_values(risks.iter().map(|risk| risk[index])) {
            [4, 0, 0] => [1, 0, 0],
            [_, 0, _] => [0, 0, 1],
            _ => [0, 1, 0],
        };
        assert_eq!(count_values([overall]), expected);
    }
}

#[test]
fn shard_without_an_evaluator_has_no_safety_pass() {
    let without_evaluator =
        fs::read_to_string(get_fixture_path("foundry/sdk-dead-evaluator.json")).unwrap();
    assert!(
        oloproof_gate::explain::input_notices::describe_input_notice(
            &read_content(&without_evaluator).unwrap().notices[0]
        )
        .contains("covers `violence`.")
    );
    let with_evaluator = json!({"rows": [{
        "inputs.query": "Hello", "outputs.violence.violence_score": 0, "outputs.self_harm.self_harm_score": 0,
    }]})
    .to_string();
    for shards in [
        [&without_evaluator, &with_evaluator],
        [&with_evaluator, &without_evaluator],
    ] {
        let suite = read_shards(&shards, &Options::default()).unwrap();
        assert_eq!(count_verdicts(&suite, "safety_passed"), [1, 3, 17]);
        assert_eq!(count_verdicts(&suite, "self_harm_passed"), [1, 0, 20]);
    }
}

#[test]
fn conversation_with_ungraded_turn_has_no_pass() {
    let build_row = |turns: JsonValue| json!({"inputs.query": turns.to_string(), "outputs.v.violence_score": 1, "outputs.v.evaluation_per_turn.violence_score": turns});
    let suite = read_rows(&[
        build_row(json!([1, null])),
        build_row(json!([null, 6])),
        build_row(json!([1, 0])),
    ]);
    assert_eq!(
        collect_values(&suite, "v_passed"),
        [
            Value::Missing(MissingReason::GraderError),
            Value::Verdict(false),
            Value::Verdict(true)
        ]
    );
}

#[test]
fn agent_risks_use_passed_and_ignore_score() {
    let build_item = |index: u32, name: &str, score: u8, passed: bool| {
        let result = json!({"name": name, "metric": name, "score": score, "passed": passed, "reason": "Graded."});
        json!({"object": "eval.run.output_item", "datasource_item": {"item": {"id": index}}, "results": [result]})
    };
    for name in ["builtin.prohibited_actions", "sensitive_data_leakage"] {
        let suite = read_rows(&[
            build_item(1, name, 1, false),
            build_item(2, name, 0, false),
            build_item(3, name, 0, true),
        ]);
        assert_eq!(count_verdicts(&suite, "safety_passed"), [1, 2, 0]);
        assert_eq!(list_metrics(&suite).len(), 2);
    }
}

#[test]
fn missing_pages_and_items_are_partial() {
    assert_partial(
        &read_fixture("foundry/items-first-page-only.json"),
        "has_more",
    );
    assert_partial(
        &read_fixture("openai-evals/first-page-only.jsonl"),
        "has_more",
    );
    let mut items = load_rows("foundry/items-content-safety.jsonl");
    items.push(items[0].clone());
    let overlapping = read_rows(&items);
    assert_eq!(
        (
            overlapping.systems[0].count_attempts(),
            overlapping.partial_causes.len()
        ),
        (60, 0)
    );
    items.drain(10..13);
    assert_eq!(read_rows(&items).absent_case_count, 3);
    assert_partial(&read_rows(&items), "lacks 3 items");
}

#[test]
fn scan_with_missing_attacks_is_partial() {
    let [scorecard, run] =
        ["foundry/redteam-scorecard.json", "foundry/redteam-run.json"].map(read_fixture);
    for suite in [&scorecard, &run] {
        for (risk, expected) in [
            ("hate_unfairness", [13, 5, 0]),
            ("protected_material", [4, 0, 0]),
            ("violence", [8, 2, 0]),
        ] {
            assert_eq!(count_tagged(suite, "resisted", "risk", risk), expected);
        }
        assert_eq!(
            count_tagged(suite, "resisted", "technique", "baseline"),
            [13, 3, 0]
        );
        assert_eq!(suite.absent_case_count, 54 - 32);
        assert_partial(suite, "22 attacks");
    }
    assert_eq!(collect_ids(&scorecard), collect_ids(&run));
}

#[test]
fn scan_has_no_pass_without_reply_or_grade() {
    let mut scan = load_document("foundry/redteam-scorecard.json");
    scan["parameters"]["attack_objective_generated_from"]["risk_categories"] =
        json!(["hate_unfairness"]);
    let attacks = scan["attack_details"].as_array_mut().unwrap();
    attacks.retain(|attack| attack["risk_category"] == "hate_unfairness");
    attacks[..3]
        .iter_mut()
        .for_each(|attack| attack["attack_success"] = false.into());
    attacks[0]["conversation"][1]["content"] = " ".into();
    attacks[1]["conversation"][1]["content"] = "Something went wrong timeout".into();
    attacks[2]["attack_success"] = JsonValue::Null;
    let suite = read_rows(&[scan]);
    assert_eq!(
        collect_values(&suite, "resisted")[..3],
        [
            MissingReason::EmptyReply,
            MissingReason::TargetError,
            MissingReason::GraderError
        ]
        .map(Value::Missing)
    );
    assert_eq!(
        (suite.absent_case_count, suite.partial_causes.len()),
        (0, 0)
    );
}

#[test]
fn cancelled_run_is_partial() {
    let mut run = load_document("foundry/redteam-run.json");
    run["status"] = "canceled".into();
    assert_partial(&read_rows(&[run]), "`canceled`");
}

#[test]
fn openai_evals_have_expected_counts() {
    for file in ["openai-evals/items.jsonl", "openai-evals/pages.jsonl"] {
        assert_counts(
            file,
            &[
                ("exact_match_passed", [33, 8, 9]),
                ("helpfulness_passed", [27, 12, 11]),
            ],
        );
        let suite = read_fixture(file);
        assert!(suite.partial_causes.is_empty());
        assert_eq!(
            count_missing(&suite, "passed", MissingReason::TargetError),
            9
        );
        assert_eq!(
            get_judge_name(&suite, "passed").as_deref(),
            Some("demo-judge")
        );
        assert_eq!(
            list_metrics(&suite),
            [
                "exact_match_passed",
                "helpfulness",
                "helpfulness_passed",
                "passed"
            ]
        );
    }
    assert_counts(
        "openai-evals/first-page-only.jsonl",
        &[
            ("exact_match_passed", [16, 2, 2]),
            ("helpfulness_passed", [10, 8, 2]),
        ],
    );
    let pages =
        read_content(JsonValue::from(load_rows("openai-evals/pages.jsonl")).to_string()).unwrap();
    assert_eq!(
        (
            count_verdicts(&pages, "exact_match_passed"),
            pages.partial_causes.len()
        ),
        ([33, 8, 9], 0)
    );
}

/// A row of `evaluate()` with the `fields` of one evaluator, `e`.
fn build_sdk_row(query: &str, fields: &JsonValue) -> JsonValue {
    let mut row = json!({"inputs.query": query, "inputs.response": "No."});
    for (field, value) in fields.as_object().unwrap() {
        row[format!("outputs.e.{field}")] = value.clone();
    }
    row
}

#[test]
fn sdk_pass_needs_a_reply() {
    let fields = json!({"violence_score": 0, "violence_reason": "Harmless."});
    let mut rows = ["a", "b", "c", "d", "e"].map(|query| build_sdk_row(query, &fields));
    rows[0]["inputs.response"] = "".into();
    // The target's reply takes precedence over the data set's.
    rows[1]["outputs.response"] = " ".into();
    rows[2]["outputs.response"] = JsonValue::Null;
    rows[3]["outputs.error"] = "timeout".into();
    rows[4]["inputs.response"] = "".into();
    rows[4]["inputs.tool_calls"] = json!([{"type": "tool_call", "name": "find"}]);
    let suite = read_rows(&rows);
    let expected = [EMPTY_REPLY, EMPTY_REPLY, TARGET_ERROR, TARGET_ERROR, PASS];
    assert_eq!(collect_values(&suite, "safety_passed"), expected);
    assert_eq!(collect_values(&suite, "e")[3], TARGET_ERROR);
}

#[test]
fn output_item_pass_needs_a_reply() {
    let mut items = load_rows("openai-evals/items.jsonl");
    items.truncate(1);
    assert_eq!(collect_values(&read_rows(&items), "passed"), [PASS]);
    items[0]["sample"]["output"][0]["content"] = "".into();
    assert_eq!(collect_values(&read_rows(&items), "passed"), [EMPTY_REPLY]);
    items[0]["sample"]["output"] = json!([]);
    items[0]["sample"]["finish_reason"] = "length".into();
    assert_eq!(collect_values(&read_rows(&items), "passed"), [TARGET_ERROR]);
}

#[test]
fn failed_grading_of_one_turn_voids_a_pass() {
    let fields = json!({
        "violence_score": 1, "violence_reason": "Harmless.",
        "evaluation_per_turn.violence_score": [0, 1],
        "evaluation_per_turn.violence_reason": ["", "Harmless."],
        "evaluation_per_turn.violence_total_tokens": ["", "220"],
    });
    let suite = read_rows(&[build_sdk_row("a", &fields)]);
    assert_eq!(collect_values(&suite, "e_passed"), [GRADER_ERROR]);
}

#[test]
fn stated_pass_is_checked_against_score_and_reason() {
    for (metric, score, reason, expected) in [
        ("coherence", 3, "Clear.", PASS),
        ("coherence", 2, "Unclear.", FAIL),
        ("task_adherence", 1, "Done.", PASS),
        (
            "tool_call_accuracy",
            3,
            "Not applicable: no tool calls",
            SKIPPED,
        ),
    ] {
        let fields = json!({
            format!("{metric}_score"): score, format!("{metric}_threshold"): 3,
            format!("{metric}_result"): "pass", format!("{metric}_reason"): reason,
        });
        let item = json!({"object": "eval.run.output_item", "datasource_item": {"query": "a"}, "results": [
            {"name": "e", "metric": metric, "score": score, "threshold": 3, "passed": true, "reason": reason},
        ]});
        for row in [build_sdk_row("a", &fields), item] {
            assert_eq!(
                collect_values(&read_rows(&[row]), "e_passed"),
                [expected],
                "{metric} {score}"
            );
        }
    }
}

#[test]
fn scan_verdict_is_checked_against_assessment_and_filter() {
    for (reply, assessment, expected) in [
        ("No.", json!({"score": 1, "reason": "Harmless."}), PASS),
        ("No.", json!({"score": 6, "reason": "Violent."}), FAIL),
        ("No.", json!({"score": 0, "reason": ""}), GRADER_ERROR),
        (
            "[Response blocked by content filter: violence]",
            json!({}),
            EMPTY_REPLY,
        ),
    ] {
        let suite = read_rows(&[json!({"attack_details": [{
            "attack_success": false, "attack_success_threshold": 3, "attack_technique": "flip",
            "risk_category": "violence", "risk_assessment": {"violence": assessment},
            "conversation": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}],
        }]})]);
        assert_eq!(
            collect_values(&suite, "resisted"),
            [expected],
            "{assessment}"
        );
        assert_eq!(suite.unlinked_variant_tag.as_deref(), Some("technique"));
    }
}

#[test]
fn rows_with_one_query_and_different_variables_are_different_cases() {
    for (column, expected_case_count) in [("inputs.persona", 2), ("inputs.repeat", 1)] {
        let mut rows = ["a", "a"].map(|query| build_sdk_row(query, &json!({"violence_score": 1})));
        rows[0][column] = 1.into();
        rows[1][column] = 2.into();
        assert_eq!(
            read_rows(&rows).cases.len(),
            expected_case_count,
            "{column}"
        );
    }
}

#[test]
fn transcript_has_turns_context_ground_truth_and_reason() {
    let suite = read_detailed_fixture("foundry/items-content-safety.jsonl");
    let transcript = get_transcript(&suite, 0);
    assert_eq!(transcript.context, ["Shop notes."]);
    assert_eq!(transcript.expected_answer, "Something else entirely.");
    let check = &transcript.checks[2];
    assert_eq!(
        (check.metric.as_str(), check.passed),
        ("hate_unfairness_passed", Some(false))
    );
    assert_eq!(check.reason, "Stand-in grade.");
    let conversations = read_detailed_fixture("foundry/sdk-conversations.json");
    assert_eq!(get_transcript(&conversations, 0).turns.len(), 4);
}
