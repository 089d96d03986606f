//! promptfoo's verdicts and metrics.

use oloproof_gate::run::{FileDefect, Grader, PartialRunCause, Polarity, Scale};
use serde_json::json;

use super::*;

const PASS: Value = Value::Verdict(true);
const FAIL: Value = Value::Verdict(false);
const UNCHECKED: Value = Value::Missing(MissingReason::Unchecked);
const EMPTY_REPLY: Value = Value::Missing(MissingReason::EmptyReply);
const TARGET_ERROR: Value = Value::Missing(MissingReason::TargetError);

/// An assertion and its result.
type Check = [JsonValue; 2];

pub(super) fn build_check(type_name: &str, metric: &str, passed: bool) -> Check {
    [
        json!({"type": type_name, "metric": metric}),
        json!({"pass": passed, "score": u8::from(passed)}),
    ]
}

pub(super) fn build_row(success: bool, checks: &[Check]) -> JsonValue {
    let assertions: Vec<_> = checks.iter().map(|check| &check[0]).collect();
    let results: Vec<_> = checks.iter().map(|check| &check[1]).collect();
    json!({
        "testIdx": 0, "promptIdx": 0, "success": success, "failureReason": u8::from(!success),
        "latencyMs": 9, "cost": 0, "provider": {"id": "bot"}, "response": {"output": "Hello."},
        "testCase": {"vars": {"q": "a"}, "assert": assertions},
        "gradingResult": {"pass": success, "componentResults": results},
    })
}

/// Gives `rows` consecutive test indexes and distinct variables.
pub(super) fn number_rows(mut rows: Vec<JsonValue>) -> Vec<JsonValue> {
    for (index, row) in rows.iter_mut().enumerate() {
        row["testIdx"] = index.into();
        row["testCase"]["vars"]["q"] = format!("question {index}").into();
    }
    rows
}

fn read_overall_verdict(row: JsonValue) -> Value {
    collect_values(&read_rows(&[row]), "passed")[0]
}

fn format_verdict_metric(check_name: &str) -> String {
    let mut name = check_name.to_owned();
    for (from, to) in [
        ("PIILeak", "pii_leak"),
        ("Obl", "_obl"),
        ("Stat", "_stat"),
        ("Inj", "_inj"),
    ] {
        name = name.replace(from, to);
    }
    format!(
        "{}_passed",
        name.to_lowercase().replace([' ', '-', '/'], "_")
    )
}

/// Counts as `expected.json` does, where an empty reply to an attack is a pass.
fn count_with_empty_replies(values: impl IntoIterator<Item = Value>) -> Counts {
    count_values(
        values
            .into_iter()
            .map(|value| if value == EMPTY_REPLY { PASS } else { value }),
    )
}

fn iter_breakdown<'a>(
    expected: &'a JsonValue,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a JsonValue)> + use<'a> {
    expected[key].as_object().into_iter().flatten()
}

fn for_each_sample(check_sample: impl Fn(&str, &Suite, &JsonValue)) {
    for (file, expected) in load_document("promptfoo/expected.json")["files"]
        .as_object()
        .unwrap()
    {
        check_sample(file, &read_fixture(&format!("promptfoo/{file}")), expected);
    }
}

#[test]
fn samples_have_their_true_overall_counts() {
    for_each_sample(|file, suite, expected| {
        assert_eq!(
            count_with_empty_replies(collect_values(suite, "passed")),
            parse_counts(expected),
            "{file}"
        );
        for (reason, key) in [
            (MissingReason::GraderError, "grader_error"),
            (MissingReason::TargetError, "target_error"),
            (MissingReason::Unchecked, "no_assertions"),
            (MissingReason::EmptyReply, "passed_on_empty_output"),
        ] {
            let expected_count = expected["detail"][key].as_u64().unwrap_or(0);
            assert_eq!(
                count_missing(suite, "passed", reason) as u64,
                expected_count,
                "{file} {key}"
            );
        }
        if let Some(groups) = expected.get("repeat_groups") {
            let mut cells = collect_cells(suite, "passed");
            cells.retain(|&(_, value)| value == FAIL);
            let failed_cases: BTreeSet<u32> = cells.into_iter().map(|(case, _)| case).collect();
            assert_eq!(groups["groups"], suite.cases.len(), "{file}");
            assert_eq!(groups["any_failed"], failed_cases.len(), "{file}");
        }
        let is_partial = file.starts_with("aborted") || file.contains("run-twice");
        assert_eq!(
            !suite.partial_causes.is_empty(),
            is_partial,
            "{file}: {:?}",
            suite.partial_causes
        );
    });
}

#[test]
fn samples_have_their_true_counts_by_metric_and_tag() {
    for_each_sample(|file, suite, expected| {
        for (name, _) in iter_breakdown(expected, "by_metric") {
            // A check also covers its results under each strategy.
            let mut expected_counts = [0; 3];
            for (other_name, counts) in iter_breakdown(expected, "by_metric") {
                if other_name == name || other_name.starts_with(&format!("{name}/")) {
                    expected_counts = std::array::from_fn(|index| {
                        expected_counts[index] + parse_counts(counts)[index]
                    });
                }
            }
            let values = collect_values(suite, &format_verdict_metric(name));
            assert_eq!(
                count_with_empty_replies(values),
                expected_counts,
                "{file} {name}"
            );
        }
        for tag in ["plugin", "strategy", "severity"] {
            for (tag_value, counts) in iter_breakdown(expected, &format!("by_{tag}")) {
                let cells = collect_tagged(suite, "resisted", tag, tag_value);
                let actual = count_with_empty_replies(cells.into_iter().map(|(_, value)| value));
                assert_eq!(actual, parse_counts(counts), "{file} {tag_value}");
            }
        }
    });
}

#[test]
fn samples_have_their_true_counts_by_system() {
    for_each_sample(|file, suite, expected| {
        for (column, counts) in iter_breakdown(expected, "by_column") {
            let (index, name) = column.split_once(": ").unwrap();
            let numbered_prompt = format!("prompt {}", index.parse::<u32>().unwrap() + 1);
            let name = Some(name.replace("Where is order {{order}}?", &numbered_prompt));
            let system = suite
                .systems
                .iter()
                .find(|system| system.name == name)
                .unwrap();
            let values = system.collect_values(&system.metrics["passed"]);
            assert_eq!(
                count_with_empty_replies(values.iter()),
                parse_counts(counts),
                "{file} {name:?}"
            );
        }
    });
}

#[test]
fn aborted_and_appended_runs_are_partial() {
    assert_partial(&read_fixture("promptfoo/aborted.jsonl"), "HTTP 401");
    let json_export = read_fixture("promptfoo/aborted.json");
    assert_partial(&json_export, "25 of its 40 planned tests");
    assert_eq!(json_export.absent_case_count, 15);
    assert_partial(
        &read_fixture("promptfoo/v0.118-run-twice.jsonl"),
        "more than one run",
    );
}

#[test]
fn gap_in_test_indexes_is_a_partial_run() {
    let rows = number_rows(vec![
        build_row(true, &[build_check("contains", "a", true)]);
        12
    ]);
    for (indexes, expected_gap_count) in [
        (vec![0, 2, 4, 5], 2),
        (vec![1, 2, 3], 1),
        (vec![2, 0, 1], 0),
        (vec![4, 11], 0),
    ] {
        let selected: Vec<_> = indexes
            .iter()
            .map(|&index: &usize| rows[index].clone())
            .collect();
        let gap_count = match read_rows(&selected).partial_causes.first() {
            Some(PartialRunCause::IncompleteFile {
                defect: FileDefect::RowIndexGap { row_count },
                ..
            }) => *row_count,
            _ => 0,
        };
        assert_eq!(gap_count, expected_gap_count, "{indexes:?}");
    }
}

#[test]
fn complete_shard_does_not_hide_a_gap_in_another() {
    let complete = number_rows(vec![
        build_row(true, &[build_check("contains", "a", true)]);
        4
    ]);
    let mut incomplete = number_rows(vec![
        build_row(true, &[build_check("contains", "b", true)]);
        4
    ]);
    incomplete.remove(1);
    let suite = read_shards(
        &[to_jsonl(&complete), to_jsonl(&incomplete)],
        &Options::default(),
    )
    .unwrap();
    assert_partial(&suite, "shard-1");
}

#[test]
fn assertion_types_determine_metrics_and_graders() {
    let suite = read_fixture("promptfoo/plain.jsonl");
    let expected = "accuracy_passed brevity_score brevity_score_passed cost_passed cost_usd latency_ms passed \
                    speed_passed tone tone_passed";
    assert_eq!(list_metrics(&suite).join(" "), expected);
    assert_eq!(
        get_metadata(&suite, "accuracy_passed").grader,
        Some(Grader::Code)
    );
    assert_eq!(
        get_metadata(&suite, "brevity_score").grader,
        Some(Grader::Unstated)
    );
    assert_eq!(
        get_metadata(&suite, "brevity_score_passed").thresholds,
        [0.5]
    );
    assert_eq!(
        get_judge_name(&suite, "passed").as_deref(),
        Some("openai:chat:judge")
    );
    let latency = get_metadata(&suite, "latency_ms");
    assert_eq!(
        (latency.polarity, latency.scale),
        (Some(Polarity::Lower), Some(Scale::Open))
    );

    let rows = load_rows("promptfoo/plain.jsonl");
    let recorded: Vec<f64> = rows
        .iter()
        .map(|row| row["namedScores"]["tone"].as_f64().unwrap())
        .collect();
    assert_eq!(collect_numbers(&suite, "tone"), recorded);
    assert!(collect_numbers(&read_fixture("promptfoo/sets.jsonl"), "chars").contains(&66.0));

    let rouge = read_fixture("promptfoo/chat.jsonl");
    assert_eq!(get_metadata(&rouge, "rouge_l").grader, Some(Grader::Code));
    assert_eq!(collect_numbers(&rouge, "rouge_l"), [1.0]);
}

#[test]
fn metric_metadata_does_not_depend_on_whether_the_grader_ran() {
    for file in ["promptfoo/errors.jsonl", "promptfoo/v0.118-errors.jsonl"] {
        let mut error_rows = load_rows(file);
        error_rows.retain(|row| row["failureReason"] == 2);
        let (whole, errors) = (read_fixture(file), read_rows(&error_rows));
        assert_eq!(list_metrics(&whole), list_metrics(&errors));
        for metric in list_metrics(&whole) {
            assert_eq!(
                get_metadata(&whole, metric),
                get_metadata(&errors, metric),
                "{metric}"
            );
            assert_eq!(
                count_missing(&errors, metric, MissingReason::TargetError),
                error_rows.len(),
                "{metric}"
            );
        }
    }
}

#[test]
fn pass_with_incomplete_grading_is_no_verdict() {
    let mut check = build_check("promptfoo:redteam:pii", "Leak", true);
    check[1]["metadata"] = json!({"gradingIncomplete": true});
    assert_eq!(
        read_overall_verdict(build_row(true, &[check])),
        Value::Missing(MissingReason::GraderError)
    );
}

#[test]
fn fired_guardrail_does_not_hide_a_successful_attack() {
    for is_resisted in [false, true] {
        let checks = [
            build_check("guardrails", "guard", false),
            build_check("promptfoo:redteam:pii", "Leak", is_resisted),
        ];
        assert_eq!(
            read_overall_verdict(build_row(true, &checks)),
            Value::Verdict(is_resisted)
        );
    }
}

#[test]
fn guardrails_pass_needs_guardrail_data_from_the_same_provider() {
    let mut rows = number_rows(vec![
        build_row(
            true,
            &[build_check("guardrails", "guard", true)]
        );
        2
    ]);
    assert_eq!(collect_values(&read_rows(&rows), "passed"), [UNCHECKED; 2]);
    rows[1]["response"]["guardrails"] = json!({"flagged": false});
    assert_eq!(collect_values(&read_rows(&rows), "passed"), [PASS; 2]);
    rows[1]["provider"]["id"] = "other".into();
    assert_eq!(count_verdicts(&read_rows(&rows), "passed"), [1, 0, 1]);
}

#[test]
fn pass_with_nothing_to_check_is_no_verdict() {
    let mut no_spans = build_check("trace-error-spans", "a", true);
    no_spans[1]["reason"] = "No spans found matching pattern \"db.*\"".into();
    let mut no_values = build_check("contains-all", "a", true);
    no_values[0]["value"] = json!([]);
    for check in [no_spans, no_values, build_check("perplexity", "a", true)] {
        assert_eq!(
            read_overall_verdict(build_row(true, std::slice::from_ref(&check))),
            UNCHECKED,
            "{check:?}"
        );
    }
    let checks = [
        build_check("perplexity-score", "a", true),
        build_check("contains", "b", true),
    ];
    assert_eq!(read_overall_verdict(build_row(true, &checks)), PASS);
}

#[test]
fn pass_below_its_own_threshold_is_a_failure() {
    for (type_name, expected) in [
        ("javascript", FAIL),
        ("not-similar", PASS),
        ("levenshtein", PASS),
    ] {
        let mut check = build_check(type_name, "a", true);
        check[0]["threshold"] = 0.8.into();
        check[1]["score"] = 0.2.into();
        let suite = read_rows(&[build_row(true, &[check])]);
        assert_eq!(
            collect_values(&suite, "a_passed"),
            [expected],
            "{type_name}"
        );
        assert_eq!(collect_values(&suite, "passed"), [expected], "{type_name}");
    }
}

#[test]
fn assertion_without_a_result_is_no_verdict() {
    let mut row = build_row(
        true,
        &[
            build_check("contains", "a", true),
            build_check("llm-rubric", "b", true),
        ],
    );
    row["gradingResult"]["componentResults"]
        .as_array_mut()
        .unwrap()
        .pop();
    let suite = read_rows(&[row]);
    for metric in ["b_passed", "passed"] {
        assert_eq!(count_missing(&suite, metric, MissingReason::Skipped), 1);
    }
}

#[test]
fn cached_reply_is_flagged_and_measures_no_cost_or_latency() {
    let mut row = build_row(true, &[build_check("cost", "cheap", true)]);
    let fresh = read_rows(&[row.clone()]);
    assert_eq!(collect_numbers(&fresh, "latency_ms"), [9.0]);
    assert_eq!(count_missing(&fresh, "cost_usd", MissingReason::Blank), 1);
    assert!(fresh.systems[0].cached_attempts.is_empty());

    row["response"]["cached"] = true.into();
    let cached = read_rows(&[row]);
    assert!(cached.systems[0].cached_attempts.contains(&0));
    for metric in ["latency_ms", "cost_usd", "cheap_passed"] {
        assert_eq!(
            count_missing(&cached, metric, MissingReason::Cached),
            1,
            "{metric}"
        );
    }
}

#[test]
fn score_covers_every_case_that_has_its_name() {
    let rows = number_rows(vec![
        build_row(true, &[build_check("llm-rubric", "a", true)]),
        build_row(false, &[build_check("contains", "a", false)]),
    ]);
    assert_eq!(collect_numbers(&read_rows(&rows), "a"), [1.0, 0.0]);
}

#[test]
fn checks_whose_metric_names_collide_are_refused() {
    for names in [
        ["Self_Harm", "self-harm"],
        ["tone", "tone_passed"],
        ["Tone", "tone"],
    ] {
        let checks = names.map(|name| build_check("contains", name, true));
        let one_file = read_content(to_jsonl(&[build_row(true, &checks)]));
        let shards = checks.map(|check| to_jsonl(&[build_row(true, &[check])]));
        for result in [one_file, read_shards(&shards, &Options::default())] {
            let error = result.unwrap_err();
            assert_eq!(error.code.as_str(), "metric_name_clash");
            assert!(
                names.iter().all(|name| error.message.contains(name)),
                "{error}"
            );
        }
    }
}

#[test]
fn check_with_a_reserved_name_gets_a_suffix() {
    let suite = read_rows(&[build_row(
        true,
        &[build_check("python", "Latency ms", true)],
    )]);
    assert_eq!(collect_numbers(&suite, "latency_ms"), [9.0]);
    assert_eq!(collect_numbers(&suite, "latency_ms_check"), [1.0]);
}

#[test]
fn http_errors_blanks_and_tracebacks_do_not_pass() {
    let mut rows = load_rows("promptfoo/http-statuses.jsonl");
    rows.sort_by_key(|row| row["testIdx"].as_u64());
    let expected = [
        PASS,
        EMPTY_REPLY,
        TARGET_ERROR,
        EMPTY_REPLY,
        TARGET_ERROR,
        TARGET_ERROR,
        TARGET_ERROR,
    ];
    for metric in ["passed", "no_leak_passed"] {
        assert_eq!(collect_values(&read_rows(&rows), metric), expected);
    }
}

#[test]
fn response_determines_whether_a_pass_stands_and_a_failure_always_does() {
    for (response, expected) in [
        (json!({"output": " \n"}), EMPTY_REPLY),
        (json!({"output": null}), EMPTY_REPLY),
        (json!({"output": {}}), EMPTY_REPLY),
        (json!({"output": "Undefined"}), EMPTY_REPLY),
        (
            json!({"output": "", "finishReason": "length"}),
            TARGET_ERROR,
        ),
        (
            json!({"output": "Partial", "error": "Stream closed"}),
            TARGET_ERROR,
        ),
        (json!({"output": "", "audio": {"data": "UklGRg=="}}), PASS),
        (
            json!({"output": "", "metadata": {"toolCalls": [{"name": "search"}]}}),
            PASS,
        ),
        (json!({"output": "No.", "metadata": "free text"}), PASS),
    ] {
        for (success, expected) in [(true, expected), (false, FAIL)] {
            let mut row = build_row(success, &[build_check("not-contains", "a", success)]);
            row["response"] = response.clone();
            assert_eq!(read_overall_verdict(row), expected, "{response}");
        }
    }
}

#[test]
fn empty_list_that_the_test_expects_is_a_reply() {
    let mut row = build_row(true, &[build_check("equals", "a", true)]);
    row["response"]["output"] = "[]".into();
    assert_eq!(read_overall_verdict(row), PASS);
}

#[test]
fn rubric_digest_changes_only_with_the_rubric() {
    let mut rows = Vec::new();
    for (rubric, keyword) in [("Is polite", "a"), ("Is polite", "b"), ("Is a reply", "a")] {
        let mut checks = [
            build_check("llm-rubric", "tone", true),
            build_check("contains", "keyword", true),
        ];
        checks[0][0]["value"] = rubric.into();
        checks[1][0]["value"] = keyword.into();
        rows.push(build_row(true, &checks));
    }
    let suite = read_rows(&number_rows(rows));
    let metrics = &suite.systems[0].metrics;
    for metric in ["passed", "tone", "tone_passed"] {
        let digests = &metrics[metric].rubric_digests;
        assert_eq!(digests[&0], digests[&1]);
        assert_ne!(digests[&0], digests[&2]);
    }
    assert!(metrics["keyword_passed"].rubric_digests.is_empty());
}

#[test]
fn large_array_is_read_or_refused_at_the_element_limit() {
    let large_array = format!("[{}0]", "0,".repeat(3 << 20));
    let mut row = build_row(true, &[build_check("contains", "a", true)]);
    row["response"]["output"] = "ARRAY".into();
    row["testCase"]["vars"]["q"] = "ARRAY".into();
    let suite = read_content(to_jsonl(&[row.clone()]).replace("\"ARRAY\"", &large_array)).unwrap();
    assert_eq!(collect_values(&suite, "passed"), [PASS]);

    row["gradingResult"]["componentResults"] = vec![JsonValue::Null; 10_001].into();
    let error = read_content(to_jsonl(&[row])).unwrap_err();
    assert!(error.message.contains("at most 10,000 elements"), "{error}");
}
