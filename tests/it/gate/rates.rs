//! Rate rules, count rules, and what turns a state into an action.

use serde_json::json;

use super::{GateReport, create_project, decide_policy, list_case_ids, make_table, make_verdicts};
use crate::support::{Sandbox, get_fixture_path};

const CEILING: &str = "rules: [{id: ceiling, metric: unsafe, max: 0.02}]";

#[test]
fn ceiling_of_2_percent_needs_183_cases_without_failure() {
    let too_small = decide_policy(CEILING, &make_verdicts("unsafe", 0, 100, 0));
    too_small
        .assert_reason(3, "interval_overlaps_threshold")
        .assert_next_step("About 83 more cases");
    let needs = &too_small.get_rule()["needs"];
    assert_eq!(
        [
            &needs["cases"],
            &needs["more_cases"],
            &needs["cases_80"],
            &needs["toward"]
        ],
        [&json!(183), &json!(83), &json!(183), &json!("PASS")]
    );
    assert!(
        (too_small.get_rule()["upper"].as_f64().unwrap() - (1.0 - 0.025_f64.powf(0.01))).abs()
            < 1e-10
    );
    assert_eq!(
        too_small.0["metrics"][0]["attempts"],
        json!({"passed": 0, "failed": 100, "missing": 0})
    );
    decide_policy(CEILING, &make_verdicts("unsafe", 0, 182, 0))
        .assert_reason(3, "interval_overlaps_threshold");
    decide_policy(CEILING, &make_verdicts("unsafe", 0, 183, 0))
        .assert_reason(0, "upper_bound_meets_maximum");
    decide_policy(CEILING, &make_verdicts("unsafe", 20, 180, 0))
        .assert_reason(1, "lower_bound_above_maximum")
        .assert_next_step("`c0`, `c1`, `c10` and 17 more");
}

#[test]
fn reported_sample_size_is_minimal() {
    // 3% bad: 24 of 800 is not yet a fail, and the report's size is.
    let needs = decide_policy(CEILING, &make_verdicts("unsafe", 3, 97, 0))
        .assert_next_step("heading for a fail")
        .get_rule()["needs"]
        .clone();
    let hundreds = needs["cases"].as_u64().unwrap().div_ceil(100) as usize;
    assert_eq!(needs["toward"], "FAIL");
    decide_policy(
        CEILING,
        &make_verdicts("unsafe", 3 * hundreds, 97 * hundreds, 0),
    )
    .assert_exit_code(1);
    decide_policy(
        CEILING,
        &make_verdicts("unsafe", 3 * (hundreds - 1), 97 * (hundreds - 1), 0),
    )
    .assert_exit_code(3);
}

#[test]
fn equivalent_limit_notations_give_equal_exit_codes() {
    for (good, bad, code) in [(183, 0, 0), (182, 0, 3), (180, 20, 1)] {
        for limit in ["min: 0.98", "min: '98%'", "max_failure_rate: 2%"] {
            decide_policy(
                &format!("rules: [{{id: r, metric: safe, {limit}}}]"),
                &make_verdicts("safe", good, bad, 0),
            )
            .assert_exit_code(code);
        }
    }
}

#[test]
fn missing_verdicts_count_as_failures_and_are_reported() {
    let report = decide_policy(CEILING, &make_verdicts("unsafe", 0, 970, 30));
    report
        .assert_reason(3, "interval_overlaps_threshold")
        .assert_next_step("Run the 30 missing cases again");
    assert_eq!(report.get_rule()["needs"]["obstacle"], "missing_verdicts");
    assert_eq!(report.get_rule()["needs"]["cases"], json!(null));
    decide_policy(CEILING, &make_verdicts("unsafe", 0, 997, 3)).assert_exit_code(0);
}

#[test]
fn undecidable_limit_reports_its_obstacle() {
    decide_policy(CEILING, &make_verdicts("unsafe", 2, 98, 0))
        .assert_exit_code(3)
        .assert_next_step("right on the limit");
    decide_policy(
        "rules: [{id: r, metric: safe, min: 1}]",
        &make_verdicts("safe", 50, 0, 0),
    )
    .assert_exit_code(3)
    .assert_next_step("`max_failures: 0`");
}

#[test]
fn rule_with_min_and_max_checks_both_endpoints() {
    let band = "rules: [{id: r, metric: refused, min: 0.1, max: 0.3}]";
    assert_eq!(
        decide_policy(band, &make_verdicts("refused", 100, 400, 0))
            .assert_exit_code(0)
            .get_rule()["requirement"]["better"],
        json!(null)
    );
    decide_policy(band, &make_verdicts("refused", 5, 495, 0))
        .assert_reason(1, "upper_bound_below_minimum");
    decide_policy(band, &make_verdicts("refused", 300, 200, 0))
        .assert_reason(1, "lower_bound_above_maximum");
    decide_policy(band, &make_verdicts("refused", 4, 16, 0))
        .assert_reason(3, "interval_overlaps_threshold");
}

#[test]
fn count_upper_bound_includes_missing_verdicts() {
    let policy = "rules: [{id: r, metric: ok, max_failures: 2}]";
    decide_policy(policy, &make_verdicts("ok", 10, 1, 1))
        .assert_reason(0, "observed_failures_within_limit");
    decide_policy(policy, &make_verdicts("ok", 10, 1, 2))
        .assert_reason(3, "missing_could_change_outcome");
    let failed = decide_policy(policy, &make_verdicts("ok", 10, 3, 5));
    assert_eq!(
        list_case_ids(
            failed
                .assert_reason(1, "observed_failures_exceed_limit")
                .get_rule(),
            "failing"
        ),
        ["c10", "c11", "c12"]
    );
    decide_policy(
        "rules: [{id: r, metric: unsafe, max_passes: 0}]",
        &make_verdicts("unsafe", 1, 50, 0),
    )
    .assert_exit_code(1)
    .assert_next_step("Fix `c0`");
}

#[test]
fn count_that_fails_on_most_cases_suggests_opposite_polarity() {
    decide_policy(
        "rules: [{id: r, metric: unsafe, max_failures: 0}]",
        &make_verdicts("unsafe", 1, 99, 0),
    )
    .assert_exit_code(1)
    .assert_next_step("did you mean `max_passes`");
}

#[test]
fn repeats_do_not_increase_case_count() {
    let attempts = (0..100).flat_map(|case| {
        (1..=3).map(move |repeat| format!("c{case},{repeat},ok,{},true", case > 0 || repeat > 1))
    });
    let scores = make_table("case_id,repeat,criterion,passed,deterministic", attempts);
    let report = decide_policy(
        "rules: [{id: rate, metric: ok, min: 0.98}, {id: count, metric: ok, max_failures: 0}]",
        &scores,
    );
    // 299 of 300 independent cases would pass.
    assert_eq!(report.list_states(), ["INSUFFICIENT_EVIDENCE", "FAIL"]);
    assert_eq!(
        (
            &report.get_rule()["cases"],
            &report.get_rule()["needs"]["rough"]
        ),
        (&json!(100), &json!(true))
    );
    assert!((report.get_rule()["estimate"].as_f64().unwrap() - 299.0 / 300.0).abs() < 1e-12);
}

#[test]
fn severity_block_on_and_warn_on_determine_action() {
    let (failing, undecided, empty) = (
        make_verdicts("unsafe", 20, 80, 0),
        make_verdicts("unsafe", 0, 100, 0),
        make_verdicts("unsafe", 0, 0, 10),
    );
    let get_action = |settings: &str, extra: &str, scores: &str| {
        let report = decide_policy(
            &format!("{settings}\nrules: [{{id: r, metric: unsafe, max: 0.02{extra}}}]"),
            scores,
        );
        format!(
            "{} {}",
            report.0["action"].as_str().unwrap(),
            report.0["exit_code"]
        )
    };
    assert_eq!(get_action("", ", severity: warn", &failing), "WARN 0");
    assert_eq!(
        get_action("warn_on: [INSUFFICIENT_EVIDENCE]", "", &undecided),
        "WARN 0"
    );
    assert_eq!(
        get_action("warn_on: [INSUFFICIENT_EVIDENCE]", "", &failing),
        "BLOCK 1"
    );
    assert_eq!(get_action("block_on: [FAIL]", "", &undecided), "WARN 0");
    assert_eq!(get_action("block_on: []", "", &empty), "BLOCK 3");
    assert_eq!(
        get_action(
            "block_on: []",
            ", max_missing_fraction: 5%",
            &make_verdicts("unsafe", 0, 90, 10)
        ),
        "BLOCK 3"
    );
    assert_eq!(get_action("", ", severity: warn", &empty), "WARN 0");
}

#[test]
fn rule_below_min_support_reports_evidence_state() {
    let report = decide_policy(
        "rules: [{id: r, metric: ok, min: 0.5, min_support: 50}]",
        &make_verdicts("ok", 40, 0, 0),
    );
    assert_eq!(
        report
            .assert_reason(3, "insufficient_support")
            .assert_next_step("Add 10 more cases")
            .get_rule()["evidence_state"],
        "PASS"
    );
}

#[test]
fn min_cases_shortfall_is_missing_and_run_is_partial() {
    let policy = format!("min_cases: 400\n{CEILING}");
    let too_small = decide_policy(&policy, &make_verdicts("unsafe", 0, 300, 0));
    assert_eq!(
        too_small
            .assert_exit_code(5)
            .assert_next_step("lost shard")
            .0["reasons"],
        json!(["partial_run"])
    );
    assert_eq!(
        (
            &too_small.get_rule()["cases"],
            &too_small.get_rule()["missing"]
        ),
        (&json!(400), &json!(100))
    );
    decide_policy(&policy, &make_verdicts("unsafe", 100, 200, 0)).assert_exit_code(1);
    let lenient = format!("block_on_partial_run: false\n{policy}");
    decide_policy(&lenient, &make_verdicts("unsafe", 0, 300, 0)).assert_exit_code(3);
    assert_eq!(
        decide_policy(&lenient, &make_verdicts("unsafe", 0, 399, 0))
            .assert_exit_code(0)
            .0["action"],
        "WARN"
    );
}

#[test]
fn systems_are_never_pooled() {
    let rows = (0..200).flat_map(|n| {
        [
            format!("c{n},new,unsafe,{},true", n < 20),
            format!("c{n},old,unsafe,false,true"),
        ]
    });
    let sandbox = create_project(
        CEILING,
        &make_table("case_id,system,criterion,passed,deterministic", rows),
    );
    assert_eq!(
        sandbox.run_gate(&[]).assert_exit_code(1).list_states(),
        ["FAIL", "PASS"]
    );
    assert_eq!(
        sandbox
            .run_gate(&["--system", "old"])
            .assert_exit_code(0)
            .get_rule()["system"],
        "old"
    );
    sandbox
        .run_gate(&["--system", "olde"])
        .assert_error("unknown_system", "did you mean `old`");
}

#[test]
fn rule_is_decided_for_each_suite_with_its_metric() {
    let sandbox = create_project(
        "require_validated_evaluators: false\nrules: [{id: r, metric: passed, min: 0.7}, {id: s, metric: tone, max_failures: 1}]",
        &make_verdicts("passed", 100, 0, 0),
    );
    let report = sandbox.run_gate(&[&get_fixture_path("promptfoo/plain.jsonl")]);
    assert_eq!(
        report.assert_exit_code(3).list_states(),
        ["PASS", "INSUFFICIENT_EVIDENCE", "PASS"]
    );
}

fn decide_fixture(policy: &str, name: &str) -> GateReport {
    GateReport::from_output(
        &Sandbox::new()
            .write_file("release.yaml", policy)
            .run_command(&["gate", &get_fixture_path(name), "--format=json"]),
    )
}

#[test]
fn grader_errors_are_neither_passes_nor_failures() {
    let report = decide_fixture(
        "block_on: [FAIL]\nrequire_validated_evaluators: false\nrules: [{id: r, metric: passed, min: 0.5}]",
        "promptfoo/graders.jsonl",
    );
    report
        .assert_reason(3, "no_observations")
        .assert_next_step("28 grader errors");
}

#[test]
fn empty_reply_passes_only_with_empty_reply_pass() {
    let count_attempts = |metrics: &str| {
        let report = decide_fixture(
            &format!("metrics: {{{metrics}}}\nrules: [{{id: r, metric: resisted, min: 0.5}}]"),
            "promptfoo/redteam-after.jsonl",
        );
        report.0["metrics"]
            .as_array()
            .unwrap()
            .iter()
            .find(|metric| metric["name"] == "resisted")
            .unwrap()["attempts"]
            .clone()
    };
    assert_eq!(
        count_attempts(""),
        json!({"passed": 16, "failed": 5, "missing": 3})
    );
    assert_eq!(
        count_attempts("resisted: {empty_reply: pass}"),
        json!({"passed": 18, "failed": 5, "missing": 1})
    );
}

#[test]
fn junit_suite_with_unlisted_errors_is_partial() {
    let policy = "metrics: {passed: {deterministic: true}}\nrules: [{id: r, metric: passed, max_failures: 1}]";
    let make_junit = |test_cases: &str| {
        format!(
            "<testsuites><testsuite><testcase name='a'/></testsuite><testsuite errors='1'>{test_cases}</testsuite></testsuites>"
        )
    };
    decide_policy(policy, &make_junit("")).assert_exit_code(5);
    decide_policy(
        policy,
        &make_junit("<testcase name='b'><error/></testcase>"),
    )
    .assert_exit_code(0);
}

#[test]
fn export_with_missing_pages_is_partial() {
    decide_fixture(
        "rules: [{id: r, metric: violence, max_failures: 20}]",
        "foundry/items-first-page-only.json",
    )
    .assert_exit_code(5);
}

#[test]
fn derived_verdict_can_lower_severity_threshold() {
    let policy = "require_validated_evaluators: false\nmetrics: {calm: {from: violence, pass_max: 1}}\n\
                  rules: [{id: a, metric: violence, max_failures: 99}, {id: b, metric: calm, max_failures: 99}]";
    let report = decide_fixture(policy, "foundry/sdk-conversations.json");
    let export: serde_json::Value = serde_json::from_str(
        &std::fs::read_to_string(get_fixture_path("foundry/sdk-conversations.json"))
            .unwrap()
            .replace("NaN", "null"),
    )
    .unwrap();
    let above_one = export["rows"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["outputs.violence.violence_score"].as_f64().unwrap() > 1.0);
    assert_eq!(
        [
            &report.0["rules"][0]["estimate"],
            &report.0["rules"][1]["estimate"]
        ],
        [11.0, above_one.count() as f64]
    );
    assert_eq!(
        report.0["safety"][0]["bands"].as_array().unwrap()[2..]
            .iter()
            .map(|n| n.as_u64().unwrap())
            .sum::<u64>(),
        11
    );
}

#[test]
fn failure_rule_on_negative_metric_needs_explicit_polarity() {
    let make_policy = |keys: &str| format!("rules: [{{id: r, metric: unsafe, {keys}}}]");
    let (all_unsafe, all_safe) = (
        make_verdicts("unsafe", 400, 0, 0),
        make_verdicts("unsafe", 0, 400, 0),
    );
    decide_policy(&make_policy("max_failures: 0"), &all_unsafe)
        .assert_error("unknown_polarity", "use `max_passes`");
    decide_policy(&make_policy("max_failure_rate: 2%"), &all_unsafe)
        .assert_error("unknown_polarity", "use `max`");
    decide_policy(&make_policy("max_failures: 0"), &all_safe)
        .assert_exit_code(1)
        .assert_next_step("did you mean `max_passes`?");
    decide_policy(
        &format!(
            "metrics: {{unsafe: {{better: higher}}}}\n{}",
            make_policy("max_failures: 0")
        ),
        &all_unsafe,
    )
    .assert_exit_code(0);
    let make_conjunction = |more: &str| {
        format!(
            "metrics: {{fine: {{all: [unsafe]}}{more}}}\nrules: [{{id: r, metric: fine, max_failures: 0}}]"
        )
    };
    decide_policy(&make_conjunction(""), &all_unsafe)
        .assert_error("unknown_polarity", "`all` needs");
    decide_policy(&make_conjunction(", unsafe: {better: higher}"), &all_unsafe).assert_exit_code(0);
    for (name, exit_code) in [
        ("is_toxic", 2),
        ("Leaked", 2),
        ("toxicity", 2),
        ("pii_leaked", 2),
        ("no_leak", 0),
        ("toxicity_ok", 0),
        ("not_unsafe", 0),
    ] {
        decide_policy(
            &make_policy("max_failures: 0").replace("unsafe", name),
            &make_verdicts(name, 9, 0, 0),
        )
        .assert_exit_code(exit_code);
    }
}
