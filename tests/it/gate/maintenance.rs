//! Ordinary changes to a suite, each of which must have a way through.

use serde_json::json;

use super::{GateReport, create_project, make_table, make_verdicts};
use crate::support::{Sandbox, get_fixture_path};

const APPROVAL: [&str; 2] = ["--approved-by", "reviewer"];

fn create_comparison(policy: &str, baseline: &str, candidate: &str) -> Sandbox {
    let sandbox = create_project(policy, candidate);
    sandbox.write_file("before.csv", baseline);
    sandbox
}

fn run_comparison(sandbox: &Sandbox, arguments: &[&str]) -> GateReport {
    sandbox.run_gate(&[&["--baseline", "before.csv"], arguments].concat())
}

#[track_caller]
fn assert_review_then_warning(sandbox: &Sandbox, reason: &str) -> GateReport {
    let pending = run_comparison(sandbox, &[]);
    pending.assert_reason(4, reason);
    assert_eq!(
        run_comparison(sandbox, &APPROVAL)
            .assert_reason(0, reason)
            .0["action"],
        "WARN"
    );
    pending
}

#[test]
fn changed_judge_or_scale_needs_review_and_then_warns() {
    let policy = "require_validated_evaluators: false\nrules: [{id: r, metric: x, kind: superiority, direction: min}]";
    let make_run = |judge: &str, score_max: u32| {
        make_table(
            "case_id,criterion,score,score_min,score_max,judge",
            (0..9).map(|n| format!("c{n},x,1,0,{score_max},{judge}")),
        )
    };
    for (candidate, description) in [
        (make_run("lenient", 5), "`lenient`"),
        (make_run("", 5), "not named"),
        (make_run("strict", 10), "from 0 to 5"),
    ] {
        assert_review_then_warning(
            &create_comparison(policy, &make_run("strict", 5), &candidate),
            "measurement_changed",
        )
        .assert_next_step(description);
    }
}

#[test]
fn changed_threshold_needs_review_and_then_warns() {
    let export =
        std::fs::read_to_string(get_fixture_path("foundry/sdk-conversations.json")).unwrap();
    let policy = "require_validated_evaluators: false\nrules: [{id: r, metric: violence, max_regressions: 0}]";
    let sandbox = create_comparison(
        policy,
        &export,
        &export.replace("violence_threshold\": 3", "violence_threshold\": 5"),
    );
    assert_review_then_warning(&sandbox, "measurement_changed").assert_next_step("threshold");
}

const NO_REGRESSIONS: &str = "metrics: {ok: {deterministic: true, better: higher}}\nrules: [{id: r, metric: ok, max_regressions: 0}]";

#[test]
fn cases_whose_ids_changed_pair_by_input() {
    let baseline = make_table(
        "id,ok,prompt",
        (0..10).map(|n| format!("old{n},true,question {n}")),
    );
    let renamed = baseline.replace("old", "new");
    run_comparison(&create_comparison(NO_REGRESSIONS, &baseline, &renamed), &[])
        .assert_exit_code(0);
    let broken = run_comparison(
        &create_comparison(
            NO_REGRESSIONS,
            &baseline,
            &renamed.replace("new3,true", "new3,false"),
        ),
        &[],
    );
    assert_eq!(
        broken.assert_exit_code(1).get_rule()["listed"]["regressed"]["cases"][0]["id"],
        "new3"
    );
}

#[test]
fn comparison_with_few_pairs_needs_review() {
    let make_run = |case_count| make_table("id,ok", (0..case_count).map(|n| format!("c{n},true")));
    run_comparison(
        &create_comparison(NO_REGRESSIONS, &make_run(5), &make_run(10)),
        &[],
    )
    .assert_exit_code(0);
    let sandbox = create_comparison(NO_REGRESSIONS, &make_run(5), &make_run(11));
    run_comparison(&sandbox, &[]).assert_reason(4, "few_cases_pair");
    assert_eq!(
        run_comparison(&sandbox, &APPROVAL)
            .assert_exit_code(0)
            .list_states(),
        ["PASS"]
    );
}

#[test]
fn replaced_suite_needs_review_and_then_warns() {
    let baseline = make_table("id,ok", (0..10).map(|n| format!("old{n},true")));
    assert_review_then_warning(
        &create_comparison(NO_REGRESSIONS, &baseline, &baseline.replace("old", "new")),
        "few_cases_pair",
    );
}

#[test]
fn new_group_does_not_block_a_comparison() {
    let policy = NO_REGRESSIONS.replace(
        "max_regressions: 0",
        "kind: no_significant_drop, for_each: category",
    );
    let baseline = make_table(
        "id,ok,category",
        (0..10).map(|n| format!("c{n},true,refunds")),
    );
    let sandbox = create_comparison(
        &policy,
        &baseline,
        &format!("{baseline}new,true,shipping\n"),
    );
    assert_eq!(
        run_comparison(&sandbox, &[]).assert_exit_code(0).get_rule()["groups"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn shortfall_that_the_baseline_explains_names_the_line() {
    let policy = "rules: [{id: r, metric: ok, max_failures: 1}]\nmin_cases: 10";
    let sandbox = create_comparison(
        policy,
        &make_verdicts("ok", 10, 0, 0),
        &make_verdicts("ok", 9, 0, 0),
    );
    let report = run_comparison(&sandbox, &APPROVAL);
    assert!(
        !report.assert_exit_code(5).assert_next_step("line 2").0["next_steps"]
            .to_string()
            .contains("lost shard")
    );
}

#[test]
fn any_change_to_the_keys_of_rounds_needs_approval() {
    let base = "max_rounds: 2\nevaluation: {command: evaluate}\nprotected_paths: [a, b]\nrules: [{id: r, metric: ok, max_failures: 0}]\n";
    for new in [
        base.replace("max_rounds: 2", "max_rounds: 3"),
        base.replace("evaluate", "other"),
        base.replace("[a, b]", "[a]"),
        format!("{base}inference: suite"),
        format!("{base}cluster_by: none"),
    ] {
        let sandbox = create_project(&new, &make_verdicts("ok", 10, 0, 0));
        sandbox.write_file("base.yaml", base);
        assert_eq!(
            sandbox
                .run_gate(&["--base-policy", "base.yaml"])
                .assert_exit_code(4)
                .0["reasons"],
            json!(["policy_relaxed"]),
            "{new}"
        );
    }
}
