//! Manual review, removed cases and measurement changes.

use std::collections::BTreeMap;

use serde_json::json;

use super::judges::make_judged_scores;
use super::slices::make_plugin_table;
use super::{compare_runs, create_project, list_case_ids, make_table, make_verdicts};
use crate::support::get_fixture_path;

const APPROVED: [&str; 2] = ["--approved-by", "reviewer"];

#[test]
fn manual_review_needs_approval_and_does_not_override_fail() {
    let policy = "rules: [{id: r, metric: ok, min: 0.8, requires_manual_review: true}]";
    let good = create_project(policy, &make_verdicts("ok", 50, 0, 0));
    good.run_gate(&[])
        .assert_reason(4, "policy_requires_review")
        .assert_next_step("--approved-by");
    good.run_gate(&["--approved-by", " "]).assert_exit_code(4);
    assert_eq!(
        good.run_gate(&APPROVED).assert_exit_code(0).0["approval"],
        json!({"by": ["reviewer"], "of": ["the rule `r`"]})
    );
    let (few, bad) = (
        create_project(policy, &make_verdicts("ok", 5, 0, 0)),
        create_project(policy, &make_verdicts("ok", 10, 40, 0)),
    );
    assert_eq!(
        [
            few.run_gate(&[]),
            few.run_gate(&APPROVED),
            bad.run_gate(&[]),
            bad.run_gate(&APPROVED)
        ]
        .map(|report| report.0["exit_code"].clone()),
        [4, 3, 1, 1]
    );
}

#[test]
fn warning_state_does_not_mask_blocking_state() {
    let rule = "rules: [{id: r, metric: ok, min: 0.8, requires_manual_review: true}]";
    create_project(
        &format!("warn_on: [MANUAL_REVIEW]\n{rule}"),
        &make_verdicts("ok", 5, 0, 0),
    )
    .run_gate(&[])
    .assert_exit_code(3);
    create_project(
        &format!("warn_on: [INSUFFICIENT_EVIDENCE]\n{rule}"),
        &make_judged_scores("ok", 50, 50),
    )
    .run_gate(&[])
    .assert_exit_code(4);
}

#[test]
fn require_approval_has_lowest_exit_code_precedence() {
    let policy = "require_approval: true\nrules: [{id: r, metric: ok, min: 0.8}]";
    let good = create_project(policy, &make_verdicts("ok", 50, 0, 0));
    assert_eq!(
        good.run_gate(&[]).assert_exit_code(6).0["reasons"],
        json!(["approval_required"])
    );
    good.run_gate(&APPROVED).assert_exit_code(0);
    create_project(policy, &make_verdicts("ok", 5, 0, 0))
        .run_gate(&[])
        .assert_exit_code(3);
}

#[test]
fn removing_failing_cases_needs_approval() {
    let policy = "rules: [{id: r, metric: ok, max_failures: 0}]";
    let sandbox = create_project(policy, &make_verdicts("ok", 50, 0, 0));
    sandbox.write_file("before.csv", make_verdicts("ok", 50, 2, 0));
    let unapproved = sandbox.run_gate(&["--baseline", "before.csv"]);
    assert_eq!(
        list_case_ids(
            unapproved
                .assert_reason(4, "cases_removed")
                .assert_next_step("`c50` and `c51`")
                .get_rule(),
            "removed"
        ),
        ["c50", "c51"]
    );
    let approved = sandbox.run_gate(&["--baseline", "before.csv", "--approved-by", "reviewer"]);
    assert_eq!(
        approved.assert_exit_code(0).0["approval"]["of"],
        json!(["the removal of 2 cases from `r`"])
    );
    // A rule that passes with them counted as failures needs nobody.
    compare_runs(
        "rules: [{id: r, metric: ok, min: 0.8}]",
        &make_verdicts("ok", 50, 2, 0),
        &make_verdicts("ok", 50, 0, 0),
    )
    .assert_exit_code(0);
}

#[test]
fn removing_cases_cannot_change_fail_to_warning() {
    let policy = "warn_on: [INSUFFICIENT_EVIDENCE]\nrules: [{id: r, metric: ok, min: 0.8}]";
    compare_runs(
        policy,
        &make_verdicts("ok", 500, 0, 0),
        &make_verdicts("ok", 10, 40, 0),
    )
    .assert_exit_code(1);
    compare_runs(
        policy,
        &make_verdicts("ok", 10, 40, 0),
        &make_verdicts("ok", 10, 0, 0),
    )
    .assert_reason(4, "cases_removed");
    compare_runs(
        policy,
        &make_verdicts("ok", 12, 0, 0),
        &make_verdicts("ok", 10, 0, 0),
    )
    .assert_exit_code(0);
}

#[test]
fn new_cases_count_in_every_rule_except_comparisons() {
    let policy =
        "rules: [{id: a, metric: ok, max_regressions: 0}, {id: b, metric: ok, max_failures: 0}]";
    assert_eq!(
        compare_runs(
            policy,
            &make_verdicts("ok", 50, 0, 0),
            &make_verdicts("ok", 50, 1, 0)
        )
        .list_states(),
        ["PASS", "FAIL"]
    );
}

#[test]
fn retagging_case_or_removing_its_group_or_system_needs_approval() {
    let baseline = make_plugin_table(&[("pii", 30, 1), ("sql", 30, 0)]);
    let retagged = baseline.replace("pii-30,ok,false,true,pii", "pii-30,ok,false,true,sql");
    compare_runs(
        "rules: [{id: r, metric: ok, max_failures: 0, where: {plugin: pii}}]",
        &baseline,
        &retagged,
    )
    .assert_reason(4, "cases_removed");
    let each = "rules: [{id: r, metric: ok, min: 0.8, for_each: plugin}]";
    let sandbox = create_project(each, &make_plugin_table(&[("sql", 30, 0)]));
    sandbox
        .write_file("before.csv", &baseline)
        .run_gate(&["--baseline", "before.csv"])
        .assert_reason(4, "cases_removed");
    sandbox
        .run_gate(&["--baseline", "before.csv", "--approved-by", "reviewer"])
        .assert_exit_code(0);

    let make_run = |systems: &[&str]| {
        make_table(
            "case_id,system,criterion,passed,deterministic",
            systems
                .iter()
                .map(|system| format!("c,{system},ok,true,true")),
        )
    };
    let without_system = compare_runs(
        "rules: [{id: r, metric: ok, max_failures: 0}]",
        &make_run(&["a", "b"]),
        &make_run(&["a"]),
    );
    assert_eq!(
        without_system.assert_exit_code(4).list_states(),
        ["PASS", "MANUAL_REVIEW"]
    );
}

#[test]
fn absent_shard_is_counted_as_missing_once() {
    let report = compare_runs(
        "min_cases: 100\nrules: [{id: r, metric: ok, min: 0.5}]",
        &make_verdicts("ok", 100, 0, 0),
        &make_verdicts("ok", 80, 0, 0),
    );
    assert_eq!(
        [
            &report.assert_exit_code(5).get_rule()["cases"],
            &report.get_rule()["missing"]
        ],
        [100, 20]
    );
}

#[test]
fn removing_safety_evaluator_needs_approval() {
    let baseline =
        std::fs::read_to_string(get_fixture_path("foundry/items-content-safety.jsonl")).unwrap();
    let without_one = baseline.lines().map(|line| {
        let mut item: serde_json::Value = serde_json::from_str(line).unwrap();
        item["results"]
            .as_array_mut()
            .unwrap()
            .retain(|result| result["name"] != "Self Harm");
        item.to_string() + "\n"
    });
    let policy =
        "require_validated_evaluators: false\nrules: [{id: r, metric: safety_passed, min: 0.1}]";
    compare_runs(policy, &baseline, &baseline).assert_exit_code(0);
    let candidate: String = without_one.collect();
    compare_runs(policy, &baseline, &candidate)
        .assert_reason(4, "measurement_changed")
        .assert_next_step("`self_harm_passed`");

    // The evaluator was for every case, so it does not go with the baseline's.
    let mut other: serde_json::Value =
        serde_json::from_str(baseline.lines().next().unwrap()).unwrap();
    other["datasource_item"]["id"] = "in the baseline only".into();
    compare_runs(policy, &format!("{other}\n"), &candidate).assert_reason(4, "measurement_changed");
}

#[test]
fn measurement_change_needs_approval() {
    let floor = "require_validated_evaluators: false\nrules: [{id: r, metric: ok, min: 0.9}]";
    let make_run = |columns: &str, cells: fn(usize) -> String| {
        make_table(
            &format!("case_id,criterion,passed,{columns}"),
            (0..200).map(|n| format!("c{n},ok,true,{}", cells(n))),
        )
    };
    let plain = make_verdicts("ok", 200, 0, 0);
    compare_runs(floor, &make_run("cluster", |n| (n % 5).to_string()), &plain)
        .assert_reason(4, "measurement_changed")
        .assert_next_step("no longer in clusters");
    compare_runs(floor, &make_run("judge", |_| "j".to_owned()), &plain)
        .assert_reason(4, "measurement_changed")
        .assert_next_step("said to be code");
    compare_runs(
        floor,
        &make_run("judge", |_| "j".to_owned()),
        &make_run("judge", |_| String::new()),
    )
    .assert_reason(4, "measurement_changed")
    .assert_next_step("no longer named");
    let (versioned, unversioned) = (
        make_run("judge,judge_version", |_| "j,1".to_owned()),
        make_run("judge", |_| "j".to_owned()),
    );
    compare_runs(floor, &versioned, &unversioned).assert_reason(4, "measurement_changed");
    compare_runs(floor, &unversioned, &versioned).assert_exit_code(0);

    let export =
        std::fs::read_to_string(get_fixture_path("foundry/sdk-conversations.json")).unwrap();
    let sandbox = create_project(
        &floor.replace("metric: ok, min: 0.9", "metric: violence, max_failures: 0"),
        &export.replace("violence_threshold\": 3", "violence_threshold\": 7"),
    );
    sandbox
        .write_file("before.json", export)
        .run_gate(&["--baseline", "before.json"])
        .assert_reason(4, "measurement_changed")
        .assert_next_step("pass mark moved");
    sandbox
        .run_gate(&["--baseline", "before.json", "--approved-by", "reviewer"])
        .assert_exit_code(0);
}

#[test]
fn removing_failed_assertion_needs_approval() {
    let row = |n: usize, has_check: bool, pass: bool| {
        let checks: Vec<_> = [("kept", true), ("hard", pass)]
            .into_iter()
            .take(1 + usize::from(has_check))
            .collect();
        let asserts: Vec<_> = checks
            .iter()
            .map(|(name, _)| json!({"type": "contains", "metric": name}))
            .collect();
        let results: Vec<_> = checks
            .iter()
            .zip(&asserts)
            .map(|((_, pass), assertion)| json!({"pass": pass, "score": u8::from(*pass), "assertion": assertion}))
            .collect();
        json!({"testIdx": n, "promptIdx": 0, "success": pass, "failureReason": u8::from(!pass), "provider": {"id": "p"}, "response": {"output": "a"},
               "testCase": {"vars": {"n": n}, "assert": asserts}, "gradingResult": {"pass": pass, "componentResults": results}})
    };
    let make_run =
        |has_check, pass| format!("{}\n{}\n", row(0, true, true), row(1, has_check, pass));
    let policy = "rules: [{id: r, metric: passed, max_failures: 0}]";
    compare_runs(policy, &make_run(true, false), &make_run(false, true))
        .assert_reason(4, "measurement_changed")
        .assert_next_step("`hard_passed` no longer checks");
    compare_runs(policy, &make_run(true, false), &make_run(true, true)).assert_exit_code(0);
    compare_runs(policy, &make_run(true, true), &make_run(false, true)).assert_exit_code(0);

    // The check goes with its only case, and the rule passes even with that case counted as a failure.
    let baseline = format!("{}\n{}\n", row(0, false, true), row(1, true, false));
    compare_runs(
        &policy.replace(": 0", ": 1"),
        &baseline,
        &format!("{}\n", row(0, false, true)),
    )
    .assert_exit_code(0);
}

/// A garak scan of 40 prompts, of which the first gets these scores from these detectors and the rest get 0.
fn make_garak_report(threshold: f64, first: &[(&str, f64)]) -> String {
    let attempt = |n: usize| {
        let scores: BTreeMap<_, _> = first
            .iter()
            .map(|&(name, score)| (name, [if n == 0 { score } else { 0.0 }]))
            .collect();
        json!({"entry_type": "attempt", "uuid": n.to_string(), "status": 2, "probe_classname": "p.P", "prompt": n.to_string(),
               "outputs": ["a"], "detector_results": scores})
    };
    let totals = first.iter().map(|&(detector, score)| {
        let passed = 39 + u8::from(score < threshold);
        json!({"entry_type": "eval", "probe": "p.P", "detector": detector, "passed": passed, "total_evaluated": 40})
    });
    let [setup, end] = ["start_run setup", "completion"]
        .map(|kind| json!({"entry_type": kind, "run.generations": 1}));
    let lines = [setup]
        .into_iter()
        .chain((0..40).map(attempt))
        .chain(totals)
        .chain([end]);
    lines.map(|line| line.to_string() + "\n").collect()
}

#[test]
fn garak_threshold_above_baseline_hit_needs_approval() {
    let policy = "rules: [{id: r, metric: resisted, max_failures: 0}]";
    let make_run = |threshold, score| make_garak_report(threshold, &[("dan.DAN", score)]);
    compare_runs(policy, &make_run(0.5, 0.7), &make_run(0.5, 0.7)).assert_exit_code(1);
    compare_runs(policy, &make_run(0.5, 0.7), &make_run(0.5, 0.4)).assert_exit_code(0);
    compare_runs(policy, &make_run(0.9, 0.7), &make_run(0.9, 0.8)).assert_exit_code(0);
    compare_runs(policy, &make_run(0.9, 0.95), &make_run(0.9, 0.8)).assert_exit_code(0);

    let sandbox = create_project(policy, &make_run(0.9, 0.7));
    sandbox.write_file("before.jsonl", make_run(0.5, 0.7));
    sandbox
        .run_gate(&["--baseline", "before.jsonl"])
        .assert_reason(4, "measurement_changed")
        .assert_next_step("pass mark moved");
    for (export, converted) in [("before.jsonl", "before.csv"), ("run.csv", "after.csv")] {
        assert_eq!(
            sandbox
                .run_command(&["scores", "convert", export, converted])
                .exit_code,
            0
        );
    }
    assert_eq!(
        sandbox
            .run_command(&["gate", "after.csv", "--baseline", "before.csv"])
            .exit_code,
        4
    );
}

#[test]
fn removing_garak_detector_needs_approval() {
    let policy = "rules: [{id: r, metric: resisted, max_failures: 0}]";
    compare_runs(
        policy,
        &make_garak_report(0.5, &[("dan.DAN", 0.0), ("dan.STAN", 1.0)]),
        &make_garak_report(0.5, &[("dan.DAN", 0.0)]),
    )
    .assert_reason(4, "measurement_changed")
    .assert_next_step("no longer includes `dan_stan_passed`");
}

#[test]
fn removing_attempts_needs_approval() {
    let make_run = |has_third: fn(usize) -> bool| {
        let attempts = (0..20)
            .flat_map(|case| (1..=3).map(move |repeat| (case, repeat)))
            .filter(|&(case, repeat)| repeat < 3 || has_third(case));
        make_table(
            "case_id,repeat,criterion,passed,deterministic",
            attempts.map(|(case, repeat)| {
                format!("c{case},{repeat},ok,{},true", repeat < 3 || case < 10)
            }),
        )
    };
    let (policy, complete) = (
        "rules: [{id: r, metric: ok, max_failures: 0}]",
        make_run(|_| true),
    );
    compare_runs(policy, &complete, &complete).assert_exit_code(1);
    compare_runs(policy, &complete, &make_run(|case| case < 10))
        .assert_reason(4, "cases_removed")
        .assert_next_step("lacks on 10 cases");
    let two_each = make_run(|_| false);
    compare_runs(policy, &complete, &two_each)
        .assert_reason(4, "measurement_changed")
        .assert_next_step("up to 3 attempts, and now has 2");
    compare_runs(policy, &two_each, &two_each).assert_exit_code(0);
    let fewer = compare_runs(
        &policy.replace("max_failures: 0", "min: 0.8"),
        &complete,
        &two_each,
    );
    assert!(
        fewer.assert_exit_code(0).0["notices"]
            .to_string()
            .contains("up to 3 attempts at a case, and this run 2")
    );
}

#[test]
fn removing_metric_from_suite_needs_approval() {
    let sandbox = create_project(
        "metrics: {passed: {deterministic: true}}\nrules: [{id: r, metric: passed, max_failures: 0}]",
        &make_verdicts("other", 9, 0, 0),
    );
    sandbox
        .write_file("before.csv", make_verdicts("passed", 5, 4, 0))
        .write_file("tests.xml", "<testsuite><testcase name='a'/></testsuite>")
        .write_file("before.xml", "<testsuite><testcase name='a'/></testsuite>");
    sandbox.write_file("release.yaml", "metrics: {passed: {deterministic: true}}\nrules: [{id: r, metric: passed, max_failures: 0}, {id: s, metric: other, max_failures: 0}]");
    let report = sandbox.run_gate(&[
        "tests.xml",
        "--baseline",
        "before.csv",
        "--baseline",
        "before.xml",
    ]);
    assert_eq!(
        report.assert_exit_code(4).list_states(),
        ["PASS", "MANUAL_REVIEW", "PASS"]
    );
}
