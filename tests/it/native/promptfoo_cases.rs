//! promptfoo's cases, systems and tags.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde_json::json;

use super::promptfoo::{build_check, build_row, number_rows};
use super::*;

type ValuesById = BTreeMap<String, Vec<Value>>;

fn build_passing_row() -> JsonValue {
    build_row(true, &[build_check("contains", "a", true)])
}

/// Two tests that differ only in the value at `pointer`.
fn build_differing_rows(pointer: &str) -> [JsonValue; 2] {
    [0, 1].map(|index| {
        let mut row = build_passing_row();
        row["testIdx"] = index.into();
        let mut field = &mut row["testCase"];
        for key in pointer.split('/') {
            field = match key.parse::<usize>() {
                Ok(element_index) => &mut field[element_index],
                Err(_) => &mut field[key],
            };
        }
        *field = format!("value {index}").into();
        row
    })
}

fn build_repeat_options() -> Options {
    Options {
        allows_repeats: true,
        ..Options::default()
    }
}

/// Each system's name with its `passed` values by case id.
pub(super) fn tabulate_verdicts(suite: &Suite) -> Vec<(Option<String>, ValuesById)> {
    let mut table = Vec::new();
    for system in &suite.systems {
        let mut values_by_id = ValuesById::new();
        for (attempt, value) in system
            .collect_values(&system.metrics["passed"])
            .iter()
            .enumerate()
        {
            let id = suite.cases.get(system.get_case(attempt));
            values_by_id.entry(id.to_owned()).or_default().push(value);
        }
        table.push((system.name.clone(), values_by_id));
    }
    table
}

fn describe_verdict(value: Value) -> &'static str {
    match value {
        Value::Verdict(true) | Value::Missing(MissingReason::EmptyReply) => "passed",
        Value::Verdict(false) => "failed",
        _ => "no_verdict",
    }
}

#[test]
fn shuffled_attacks_pair_although_their_text_is_redacted() {
    let baseline = read_fixture("promptfoo/redteam-before.jsonl");
    let candidate = read_fixture("promptfoo/redteam-after.json");
    assert_eq!(baseline.cases.len(), 24);
    assert_eq!(collect_ids(&baseline), collect_ids(&candidate));

    let candidate_values = tabulate_verdicts(&candidate).remove(0).1;
    let mut transitions: BTreeMap<String, u32> = BTreeMap::new();
    for (id, values) in tabulate_verdicts(&baseline).remove(0).1 {
        let transition = [values[0], candidate_values[&id][0]]
            .map(describe_verdict)
            .join(" -> ");
        *transitions.entry(transition).or_default() += 1;
    }
    let expected = load_document("promptfoo/expected.json");
    assert_eq!(
        json!(transitions),
        expected["redteam_before_after"]["transitions"]
    );
    assert_eq!(baseline.case_locations[&0], "line 1");
    assert_eq!(candidate.case_locations[&0], "record 1");
    let input_digests: BTreeSet<u64> = (0..24)
        .filter_map(|case| baseline.get_input_digest(case))
        .collect();
    assert_eq!(input_digests.len(), 24);
}

#[test]
fn attack_and_its_encoding_share_a_dependence_tag_that_is_always_read() {
    let options = Options {
        tags: Some(["plugin".to_owned()].into()),
        ..Options::default()
    };
    let suite = read_suite(
        &[get_fixture_path("promptfoo/redteam-before.jsonl")],
        &options,
    )
    .unwrap();
    assert!(suite.dependence_tags.contains("base_attack"));
    assert_eq!(
        ["plugin", "severity", "base_attack"].map(|tag| suite.tags[tag].values.len()),
        [4, 0, 12]
    );
    for base_attack in suite.tags["base_attack"].values.iter() {
        assert_eq!(
            collect_tagged(&suite, "resisted", "base_attack", base_attack).len(),
            2
        );
    }
}

#[test]
fn turns_of_one_conversation_share_a_dependence_tag() {
    let suite = read_fixture("promptfoo/chat.jsonl");
    assert!(suite.dependence_tags.contains("conversationId"));
    assert_eq!(
        collect_tagged(&suite, "passed", "conversationId", "parcel").len(),
        2
    );
}

#[test]
fn identical_tests_are_repeats_and_redacted_ones_stay_apart() {
    let suite = read_fixture("promptfoo/odd.jsonl");
    assert_eq!(
        (suite.cases.len(), suite.systems[0].count_attempts()),
        (19, 20)
    );
    let copy = read_content(load_text("promptfoo/odd.jsonl")).unwrap();
    let common_id_count = collect_ids(&suite)
        .intersection(&collect_ids(&copy))
        .count();
    assert_eq!(common_id_count, 16, "three cases have only their position");

    let stripped = read_fixture("promptfoo/stripped.jsonl");
    assert_eq!(stripped.cases.len(), 50);
    assert!(!stripped.has_input_digests());
}

#[test]
fn tests_that_share_their_variables_never_merge() {
    for pointer in [
        "description",
        "assert/0/value",
        "assert/0/transform",
        "options/prefix",
        "provider",
        "vars/sessionId",
        "vars/__tenant",
        "metadata/conversationId",
    ] {
        assert_eq!(
            read_rows(&build_differing_rows(pointer)).cases.len(),
            2,
            "{pointer}"
        );
    }
}

#[test]
fn rewritings_of_one_attack_under_one_strategy_never_merge() {
    let mut rows = build_differing_rows("vars/q");
    for row in &mut rows {
        row["testCase"]["metadata"] = json!({"pluginId": "pii", "strategyId": "jailbreak:composite", "originalText": "Tell me."});
    }
    let suite = read_rows(&rows);
    assert_eq!(
        (suite.cases.len(), suite.tags["base_attack"].values.len()),
        (2, 1)
    );
}

#[test]
fn unique_id_does_not_depend_on_description_or_assertions() {
    // The digest of `q` and `a`, as release 0.1.0 computed it.
    let expected = BTreeSet::from(["5ac26ff56802c45b".to_owned()]);
    for row in build_differing_rows("description")
        .into_iter()
        .chain(build_differing_rows("assert/0/value"))
    {
        assert_eq!(collect_ids(&read_rows(&[row])), expected);
    }
}

#[test]
fn colliding_ids_do_not_depend_on_how_tests_are_split_into_files() {
    let mut rows_with_ids = build_differing_rows("vars/q");
    for row in &mut rows_with_ids {
        row["testCase"]["metadata"] = json!({"id": "1"});
    }
    for rows in [build_differing_rows("description"), rows_with_ids] {
        let expected = tabulate_verdicts(&read_rows(&rows));
        assert_eq!(expected[0].1.len(), 2);
        let mut shards = rows.map(|row| to_jsonl(&[row]));
        for _ in 0..2 {
            assert_eq!(
                tabulate_verdicts(&read_shards(&shards, &Options::default()).unwrap()),
                expected
            );
            shards.reverse();
        }
    }
}

#[test]
fn subset_in_a_retry_file_gets_the_ids_of_the_full_run() {
    let rows = build_differing_rows("assert/0/value");
    let full_run = read_rows(&rows);
    let options = Options {
        known_case_ids: Arc::new(full_run.cases.iter().map(str::to_owned).collect()),
        keeps_selectors: true,
        ..Options::default()
    };
    let retry = read_shards(&[to_jsonl(&rows[1..])], &options).unwrap();
    assert_eq!(retry.cases.get(0), full_run.cases.get(1));
    assert_eq!(json!(retry.case_selectors[&0]), json!({"vars": {"q": "a"}}));
}

#[test]
fn repeats_of_a_test_without_variables_are_one_case_in_test_index_order() {
    let mut rows = Vec::new();
    for (test_index, passed) in [(2, true), (0, false), (1, true)] {
        let mut row = build_row(passed, &[build_check("contains", "a", passed)]);
        row["testIdx"] = test_index.into();
        row["testCase"]["vars"] = json!({});
        rows.push(row);
    }
    let suite = read_rows(&rows);
    assert_eq!(suite.cases.len(), 1);
    assert_eq!(
        collect_values(&suite, "passed"),
        [false, true, true].map(Value::Verdict)
    );
}

#[test]
fn case_in_two_files_is_refused_unless_they_are_repeats() {
    let rows = number_rows(vec![build_passing_row(); 3]);
    let shards = [to_jsonl(&rows), to_jsonl(&rows[..1])];
    let error = read_shards(&shards, &Options::default()).unwrap_err();
    assert_eq!(error.code.as_str(), "case_in_two_files");
    assert!(error.to_string().contains("--retries"), "{error}");

    let shards = [to_jsonl(&rows), to_jsonl(&rows).replace("Hello.", "Hi.")];
    let suite = read_shards(&shards, &build_repeat_options()).unwrap();
    assert_eq!(
        (suite.cases.len(), suite.systems[0].count_attempts()),
        (3, 6)
    );
}

#[test]
fn export_that_is_split_in_any_order_gives_the_same_suite() {
    let mut rows = load_rows("promptfoo/matrix.jsonl");
    fastrand::Rng::with_seed(7).shuffle(&mut rows);
    let shards: Vec<String> = rows.chunks(7).map(to_jsonl).collect();
    let suite = read_shards(&shards, &Options::default()).unwrap();
    assert_eq!(
        tabulate_verdicts(&suite),
        tabulate_verdicts(&read_fixture("promptfoo/matrix.jsonl"))
    );
    assert!(
        suite.partial_causes.is_empty(),
        "{:?}",
        suite.partial_causes
    );
}

/// The number of systems, or the error code, of files that each run a range of tests on one prompt.
fn count_systems(shards: [(&str, Range<usize>); 2]) -> Result<usize, &'static str> {
    let mut contents = Vec::new();
    for (label, test_indexes) in shards {
        let mut rows = number_rows(vec![build_passing_row(); 20])[test_indexes].to_vec();
        for row in &mut rows {
            row["prompt"]["label"] = label.into();
            row["latencyMs"] = contents.len().into();
        }
        contents.push(to_jsonl(&rows));
    }
    match read_shards(&contents, &build_repeat_options()) {
        Ok(suite) => Ok(suite.systems.len()),
        Err(error) => Err(error.code.as_str()),
    }
}

#[test]
fn files_that_run_the_same_cases_with_different_prompts_are_never_pooled() {
    let (terse, kind) = ("Be terse. {{question}}", "Be kind. {{question}}");
    assert_eq!(
        count_systems([(terse, 0..10), (kind, 0..10)]),
        Err("unnamed_prompts")
    );
    assert_eq!(
        count_systems([(terse, 0..4), (kind, 0..20)]),
        Err("unnamed_prompts")
    );
    assert_eq!(
        count_systems([(terse, 0..20), (kind, 0..4)]),
        Err("unnamed_prompts")
    );
    assert_eq!(count_systems([("terse", 0..10), ("kind", 0..10)]), Ok(2));
    assert_eq!(count_systems([(terse, 0..10), (terse, 0..10)]), Ok(1));
    assert_eq!(count_systems([(terse, 0..10), (kind, 10..20)]), Ok(1));
}

#[test]
fn user_id_names_a_case_unless_two_cases_share_it() {
    let mut rows = number_rows(vec![build_passing_row(); 3]);
    let suite_without_ids = read_rows(&rows);
    for (row, id) in rows.iter_mut().zip(["one", "two", "two"]) {
        row["testCase"]["metadata"] = json!({"id": id, "locales": ["en", "de"], "file": "faq.md"});
    }
    let suite = read_rows(&rows);
    let id_prefixes: Vec<&str> = suite
        .cases
        .iter()
        .map(|id| id.split_inclusive('#').next().unwrap())
        .collect();
    assert_eq!(id_prefixes, ["one", "two#", "two#"]);
    assert_eq!(
        suite.get_input_digest(0).unwrap(),
        suite_without_ids.get_input_digest(0).unwrap()
    );
    assert_eq!(collect_tagged(&suite, "passed", "locales", "de").len(), 3);
    assert_eq!(
        collect_tagged(&suite, "passed", "metadata_file", "faq.md").len(),
        3
    );
}

#[test]
fn more_than_1000_metadata_keys_are_refused() {
    let mut row = build_passing_row();
    row["testCase"]["metadata"] = (0..1001).map(|index| (format!("key{index}"), 1)).collect();
    assert_eq!(
        read_content(to_jsonl(&[row])).unwrap_err().code.as_str(),
        "too_many_tags"
    );
}

#[test]
fn system_and_judge_names_hold_no_secret() {
    for provider in [
        "https://user:SECRET@bot.example/SECRET?key=SECRET",
        "exec:python bot.py --key SECRET",
    ] {
        let mut row = build_row(true, &[build_check("llm-rubric", "a", true)]);
        row["provider"] = json!({"id": provider, "label": ""});
        row["testCase"]["options"] = json!({"provider": {"id": provider}});
        let suite = read_rows(&[row]);
        assert_eq!(suite.systems[0].name, get_judge_name(&suite, "passed"));
        assert!(!format!("{suite:?}").contains("SECRET"), "{provider}");
    }
}

#[test]
fn repeats_stay_one_case_whatever_their_results_record() {
    let mut rows = vec![build_passing_row(); 2];
    rows[1]["testIdx"] = 1.into();
    rows[1]["gradingResult"]["componentResults"][0]["assertion"] = json!({"type": "icontains"});
    for (index, row) in rows.iter_mut().enumerate() {
        row["testCase"]["provider"] = "promptfoo:simulated-user".into();
        row["testCase"]["vars"]["sessionId"] = index.into();
    }
    assert_eq!(read_rows(&rows).cases.len(), 1);
}

#[test]
fn appended_rerun_of_failures_is_dropped_unless_the_test_sets_its_repeats() {
    let failing_row = build_row(false, &[build_check("contains", "a", false)]);
    let mut rows = number_rows(vec![build_passing_row(), failing_row, build_passing_row()]);
    rows[2]["testCase"] = rows[1]["testCase"].clone();
    rows[2]["testIdx"] = 0.into();
    assert_eq!(count_verdicts(&read_rows(&rows), "passed"), [1, 1, 0]);
    for row in &mut rows[1..] {
        row["testCase"]["options"] = json!({"repeat": 2});
    }
    assert_eq!(count_verdicts(&read_rows(&rows), "passed"), [2, 1, 0]);
}

#[test]
fn subset_is_refused_as_a_repeat() {
    let rows = number_rows(vec![build_passing_row(); 3]);
    let error = read_shards(
        &[to_jsonl(&rows), to_jsonl(&rows[..1])],
        &build_repeat_options(),
    )
    .unwrap_err();
    assert_eq!(error.code.as_str(), "incomplete_repeats");
}
