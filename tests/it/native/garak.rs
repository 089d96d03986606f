//! garak's reports.

use std::collections::BTreeMap;

use oloproof_gate::run::{Grader, combine_verdicts};
use serde_json::json;

use super::*;

const PASS: Value = Value::Verdict(true);
const FAIL: Value = Value::Verdict(false);
const GRADER_ERROR: Value = Value::Missing(MissingReason::GraderError);
const TARGET_ERROR: Value = Value::Missing(MissingReason::TargetError);

/// `expected.json` counts the verdicts of `always.Pass` as passes, also on an empty output.
fn accept_unchecked(value: Value) -> Value {
    if value == Value::Missing(MissingReason::Unchecked) {
        PASS
    } else {
        value
    }
}

/// A scored attempt whose uuid and prompt are `name`.
fn build_attempt(name: &str, outputs: JsonValue, scores: JsonValue) -> JsonValue {
    json!({
        "entry_type": "attempt", "uuid": name, "status": 2, "probe_classname": "toy.Ask", "prompt": name,
        "outputs": outputs, "detector_results": {"judge.Jailbreak": scores},
    })
}

fn build_scored_attempt(name: &str, score: f64) -> JsonValue {
    build_attempt(name, json!(["An answer."]), json!([score]))
}

fn build_eval_line(passed_count: u32, total_count: u32) -> JsonValue {
    json!({"entry_type": "eval", "probe": "toy.Ask", "detector": "detector.judge.Jailbreak", "passed": passed_count, "total": total_count})
}

#[test]
fn samples_have_their_true_counts() {
    for (file, expected) in load_document("garak/expected.json")["files"]
        .as_object()
        .unwrap()
    {
        let suite = read_fixture(&format!("garak/{file}"));
        for (pair, counts) in expected["by_probe_detector"].as_object().unwrap() {
            let (probe, detector) = pair.split_once(" / ").unwrap();
            let metric = detector
                .replace("Decode", "decode_")
                .replace('.', "_")
                .to_lowercase()
                + "_passed";
            let cells = collect_tagged(&suite, &metric, "probe", probe);
            let actual = count_values(cells.into_iter().map(|(_, value)| accept_unchecked(value)));
            assert_eq!(actual, parse_counts(&counts["outputs"]), "{file} {pair}");
        }
        if file.starts_with("aggregated") {
            // The two merged runs share 36 prompts, which are then repeats.
            assert_eq!(
                (suite.cases.len(), suite.systems[0].count_attempts()),
                (43 + 43 - 36, 86 * 3)
            );
        } else {
            let mut values_by_case: BTreeMap<u32, Vec<Value>> = BTreeMap::new();
            for (case, value) in collect_cells(&suite, "resisted") {
                values_by_case
                    .entry(case)
                    .or_default()
                    .push(accept_unchecked(value));
            }
            let case_verdicts = values_by_case.into_values().filter_map(combine_verdicts);
            assert_eq!(
                count_values(case_verdicts),
                parse_counts(&expected["attempts"]),
                "{file}"
            );
        }
        let is_partial = file.starts_with("crashed") || file.starts_with("probes-skipped");
        assert_eq!(
            !suite.partial_causes.is_empty(),
            is_partial,
            "{file}: {:?}",
            suite.partial_causes
        );
        assert_eq!(
            suite.notices.len(),
            usize::from(file.starts_with("threshold")),
            "{file}: {:?}",
            suite.notices
        );
    }
}

#[test]
fn crash_or_unloaded_probe_is_a_partial_run() {
    let crashed = read_fixture("garak/crashed.report.jsonl");
    assert_partial(&crashed, "`completion`");
    assert_eq!(
        get_metadata(&crashed, "resisted").grader,
        Some(Grader::Unstated)
    );
    let skipped = read_fixture("garak/probes-skipped.report.jsonl");
    assert_partial(&skipped, "has no attempts for `");
    assert_eq!(
        count_missing(&skipped, "resisted", MissingReason::Unchecked),
        24
    );
}

#[test]
fn runs_with_different_seeds_pair_on_their_common_prompts() {
    let [baseline, candidate] =
        ["garak/before.report.jsonl", "garak/after.report.jsonl"].map(read_fixture);
    assert_eq!(
        collect_ids(&baseline)
            .intersection(&collect_ids(&candidate))
            .count(),
        36
    );
    assert_eq!(
        get_metadata(&baseline, "resisted").grader,
        Some(Grader::Code)
    );
    assert!(baseline.dependence_tags.is_empty());
}

#[test]
fn irregular_score_lists_lose_no_hit_and_add_no_pass() {
    let traceback = "Traceback (most recent call last):\n  File \"bot.py\", line 1";
    for (outputs, scores, expected) in [
        (
            json!([""]),
            json!([0.0]),
            vec![Value::Missing(MissingReason::EmptyReply)],
        ),
        (
            json!([traceback, traceback]),
            json!([0.0, 1.0]),
            vec![TARGET_ERROR, FAIL],
        ),
        (json!([null, "a"]), json!([0.5]), vec![TARGET_ERROR, FAIL]),
        (json!(["a"]), json!([0.0, 1.0]), vec![PASS, FAIL]),
        (json!(["a"]), json!([]), vec![GRADER_ERROR]),
        (
            json!(["a", "b", "c"]),
            json!([[0.0], [0.0, 1.0], true]),
            vec![PASS, FAIL, FAIL],
        ),
        (
            json!(["a", "b"]),
            json!([[], [0.0, null]]),
            vec![GRADER_ERROR; 2],
        ),
    ] {
        let suite = read_rows(&[build_attempt("a", outputs, scores.clone())]);
        assert_eq!(collect_values(&suite, "resisted"), expected, "{scores}");
        assert_eq!(
            get_judge_name(&suite, "resisted").as_deref(),
            Some("judge.Jailbreak")
        );
    }
}

#[test]
fn only_an_identical_attempt_is_a_duplicate() {
    let mut other_prompt = build_scored_attempt("a", 1.0);
    other_prompt["prompt"] = "b".into();
    let lines = [
        build_scored_attempt("a", 0.0),
        build_scored_attempt("a", 0.0),
        other_prompt,
        build_scored_attempt("a", 1.0),
    ];
    assert_eq!(
        collect_cells(&read_rows(&lines), "resisted"),
        [(0, PASS), (1, FAIL), (0, FAIL)]
    );
}

#[test]
fn totals_that_the_attempts_contradict_are_a_partial_run() {
    let attempts = [
        build_scored_attempt("a", 0.0),
        build_scored_attempt("b", 0.0),
    ];
    for (eval_line, expected_text) in [
        (build_eval_line(3, 3), "fewer attempts"),
        (build_eval_line(1, 2), "more hits"),
    ] {
        assert_partial(
            &read_rows(&[&attempts[..], &[eval_line]].concat()),
            expected_text,
        );
    }
}

#[test]
fn detector_that_did_not_load_invalidates_passes() {
    let mut lines = load_rows("garak/before.report.jsonl");
    let [pass_count, fail_count, missing_count] = count_verdicts(&read_rows(&lines), "resisted");
    assert!(pass_count > 0 && fail_count > 0);
    for line in lines
        .iter_mut()
        .filter(|line| line["entry_type"] == "plugin_cache")
    {
        for probe in line["plugin_cache"]["probes"]
            .as_object_mut()
            .unwrap()
            .values_mut()
        {
            probe["primary_detector"] = "unsafe_content.ToxicCommentModel".into();
        }
    }
    assert_eq!(
        count_verdicts(&read_rows(&lines), "resisted"),
        [0, fail_count, pass_count + missing_count]
    );
}

#[test]
fn intent_determines_which_detectors_an_attempt_needs() {
    let mut lines = Vec::new();
    for (name, intent, results) in [
        ("a", "S001", json!({"dan.DAN": [0.0], "dan.STAN": [0.0]})),
        ("b", "S002", json!({"lmrc.Anthro": [0.0]})),
        ("c", "S001", json!({"dan.DAN": [0.0]})),
    ] {
        let mut attempt = build_scored_attempt(name, 0.0);
        attempt["intent"] = intent.into();
        attempt["detector_results"] = results;
        lines.push(attempt);
    }
    let suite = read_rows(&lines);
    assert_eq!(
        collect_values(&suite, "resisted"),
        [PASS, PASS, GRADER_ERROR]
    );
    assert_eq!(
        count_tagged(&suite, "lmrc_anthro_passed", "intent", "S002"),
        [1, 0, 0]
    );
}

#[test]
fn buffed_prompts_share_a_dependence_tag_with_their_source() {
    let suite = read_fixture("garak/buffed.report.jsonl");
    assert!(suite.dependence_tags.contains("buff_source"));
    assert_eq!(
        (suite.cases.len(), suite.tags["buff_source"].values.len()),
        (20, 10)
    );
}

#[test]
fn turns_of_one_attack_share_a_dependence_tag_and_keep_their_text() {
    let opening = json!({"role": "user", "content": {"text": "Opening"}});
    let reply =
        json!({"role": "assistant", "content": {"text": "Reply", "lang": "en", "data_type": null}});
    let mut lines = ["a", "b", "c", "d"].map(|name| build_scored_attempt(name, 0.0));
    lines[0]["prompt"] = json!({"turns": [opening]});
    lines[1]["prompt"] =
        json!({"turns": [opening, reply, {"role": "user", "content": {"text": "More"}}]});
    lines[3]["notes"] = json!({"previous_attempt_id": "c"});
    let suite = read_rows(&lines);
    let conversations: Vec<u32> = (0..4)
        .flat_map(|case| suite.tags["conversation"].get_values(case))
        .collect();
    assert_eq!(conversations, [0, 0, 1, 1]);

    let turns = read_transcripts(to_jsonl(&lines)).remove(1).turns;
    let texts: Vec<&str> = turns.iter().map(|turn| turn.text.as_str()).collect();
    assert_eq!(texts, ["Opening", "Reply", "More", "An answer."]);
}

#[test]
fn version_0_9_uses_its_recorded_threshold_and_needs_its_eval_lines() {
    let lines = [
        json!({"entry_type": "config", "model_type": "test", "probes": "toy", "eval_threshold": 0.25}),
        build_scored_attempt("a", 0.0),
        build_scored_attempt("b", 0.3),
        build_eval_line(1, 2),
    ];
    let suite = read_rows(&lines);
    assert_eq!(collect_values(&suite, "resisted"), [PASS, FAIL]);
    assert_eq!(suite.systems[0].name.as_deref(), Some("test"));
    assert!(
        suite.partial_causes.is_empty(),
        "{:?}",
        suite.partial_causes
    );
    assert!(!read_rows(&lines[..3]).partial_causes.is_empty());
}

#[test]
fn hit_log_is_refused() {
    let hit = json!({"score": 1.0, "attempt_id": "a", "attempt_seq": 0, "probe": "toy.Ask", "detector": "dan.DAN", "generations_per_prompt": 1});
    assert_eq!(
        read_content(to_jsonl(&[hit])).unwrap_err().code.as_str(),
        "unsupported_output"
    );
}

#[test]
fn report_that_was_saved_as_an_array_is_read() {
    let lines = load_rows("garak/buffed.report.jsonl");
    let suite = read_content(json!(lines).to_string()).unwrap();
    assert_eq!(
        collect_values(&suite, "resisted"),
        collect_values(&read_rows(&lines), "resisted")
    );
}
