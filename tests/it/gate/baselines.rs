//! Comparisons with a baseline.

use serde_json::json;

use super::means::make_score_table;
use super::{
    GateReport, compare_runs, create_project, decide_policy, list_case_ids, make_rows, make_table,
    make_verdicts,
};
use crate::stats::{assert_close, load_vectors};
use crate::support::{Sandbox, get_fixture_path};

/// Two runs of `ok` in which `worse` cases regressed, `better` were fixed and `same` stayed good.
fn make_run_pair(worse: usize, same: usize, better: usize) -> (String, String) {
    (
        make_rows("ok", &[("true", worse), ("true", same), ("false", better)]),
        make_rows("ok", &[("false", worse), ("true", same), ("true", better)]),
    )
}

fn compare_with_rule(
    keys: &str,
    better: &str,
    (baseline, candidate): &(String, String),
) -> GateReport {
    compare_runs(
        &format!("metrics: {{ok: {{better: {better}}}}}\nrules: [{{id: r, metric: ok, {keys}}}]"),
        baseline,
        candidate,
    )
}

#[test]
fn difference_interval_matches_reference() {
    let reference = load_vectors("mean")
        .into_iter()
        .find(|row| row["counts"] == json!([18, 360, 22]) && row["level"] == 0.95)
        .unwrap();
    let report = compare_with_rule(
        "kind: non_inferiority, margin: 0.03",
        "higher",
        &make_run_pair(18, 360, 22),
    );
    let rule = report
        .assert_reason(0, "lower_bound_above_margin")
        .get_rule();
    assert_close(rule["lower"].as_f64().unwrap(), &reference["lower"], 2.0);
    assert_close(rule["upper"].as_f64().unwrap(), &reference["upper"], 2.0);
    assert_eq!(
        [
            &rule["baseline_estimate"],
            &rule["candidate_estimate"],
            &rule["estimate"]
        ],
        [0.945, 0.955, 0.01]
    );
    assert_eq!(
        [
            &rule["listed"]["regressed"]["total"],
            &rule["listed"]["fixed"]["total"]
        ],
        [18, 22]
    );
}

#[test]
fn each_comparison_has_three_states_for_each_polarity() {
    let (gain, loss, unchanged, small) = (
        make_run_pair(2, 360, 38),
        make_run_pair(38, 360, 2),
        make_run_pair(2, 396, 2),
        make_run_pair(2, 16, 2),
    );
    for (better, up, down) in [("higher", &gain, &loss), ("lower", &loss, &gain)] {
        compare_with_rule("kind: superiority", better, up)
            .assert_reason(0, "difference_above_zero");
        compare_with_rule("kind: superiority", better, down)
            .assert_reason(1, "difference_below_zero");
        compare_with_rule("kind: superiority", better, &unchanged)
            .assert_reason(3, "interval_overlaps_zero")
            .assert_next_step("non_inferiority");
        compare_with_rule("kind: non_inferiority, margin: 3%", better, up)
            .assert_reason(0, "lower_bound_above_margin");
        compare_with_rule("kind: non_inferiority, margin: 3%", better, down)
            .assert_reason(1, "upper_bound_below_margin");
        compare_with_rule("kind: non_inferiority, margin: 3%", better, &small)
            .assert_reason(3, "interval_overlaps_margin")
            .assert_next_step("more cases");
        compare_with_rule("kind: equivalence, margin: 3%", better, &unchanged)
            .assert_reason(0, "interval_within_margins");
        compare_with_rule("kind: equivalence, margin: 3%", better, up)
            .assert_reason(1, "interval_outside_margins");
        compare_with_rule("kind: equivalence, margin: 3%", better, &small)
            .assert_reason(3, "interval_overlaps_margins");
    }
}

#[test]
fn regression_is_good_in_baseline_and_bad_in_candidate() {
    let regressed = compare_with_rule("max_regressions: 0", "higher", &make_run_pair(1, 5, 3));
    assert_eq!(
        list_case_ids(
            regressed
                .assert_exit_code(1)
                .assert_next_step("Fix `c0`, which did better in the baseline")
                .get_rule(),
            "regressed"
        ),
        ["c0"]
    );
    assert_eq!(
        compare_with_rule("max_regressions: 3", "lower", &make_run_pair(1, 5, 3))
            .assert_exit_code(0)
            .get_rule()["estimate"],
        3.0
    );
    let compare_last_case = |baseline, candidate| {
        compare_with_rule(
            "max_regressions: 0",
            "higher",
            &(
                make_rows("ok", &[("true", 5), (baseline, 1)]),
                make_rows("ok", &[("true", 5), (candidate, 1)]),
            ),
        )
    };
    compare_last_case("true", "").assert_exit_code(3);
    compare_last_case("", "false").assert_exit_code(3);
    compare_last_case("false", "").assert_exit_code(0);
    compare_last_case("", "true").assert_exit_code(0);
}

#[test]
fn pair_imputes_only_its_missing_value() {
    let get_lower_bound = |baseline, candidate| {
        let runs = (
            make_rows("ok", &[("true", 99), (baseline, 1)]),
            make_rows("ok", &[("true", 99), (candidate, 1)]),
        );
        compare_with_rule("kind: superiority", "higher", &runs).get_rule()["lower"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(
        get_lower_bound("false", ""),
        get_lower_bound("false", "false")
    );
    assert_eq!(get_lower_bound("", "true"), get_lower_bound("true", "true"));
    assert_eq!(get_lower_bound("", ""), get_lower_bound("true", "false"));
}

#[test]
fn median_difference_needs_no_range() {
    let policy = "rules: [{id: r, metric: x, kind: non_inferiority, quantile: 0.5, margin: 20, direction: max}]";
    let make_shifted_scores = |offset: f64| {
        make_score_table((0..40).map(|n| Some(f64::from(n * 100) + offset + f64::from(n % 3))))
    };
    let baseline = make_score_table((0..40).map(|n| Some(f64::from(n * 100))));
    assert_eq!(
        compare_runs(policy, &baseline, &make_shifted_scores(10.0))
            .assert_exit_code(0)
            .get_rule()["estimate"],
        11.0
    );
    compare_runs(policy, &baseline, &make_shifted_scores(30.0)).assert_exit_code(1);
    let make_constant_scores = |size: f64| make_score_table([Some(size); 40]);
    compare_runs(
        &policy.replace("20", "1e-15"),
        &make_constant_scores(1e-14),
        &make_constant_scores(4e-14),
    )
    .assert_exit_code(1);
}

#[test]
fn every_rule_is_decided_with_or_without_baseline() {
    let policy = "rules: [{id: floor, metric: ok, min: 0.99}, {id: no-worse, metric: ok, kind: non_inferiority, margin: 0.1}]";
    let run = make_verdicts("ok", 80, 20, 0);
    assert_eq!(
        compare_runs(policy, &run, &run)
            .assert_exit_code(1)
            .list_states(),
        ["FAIL", "PASS"]
    );
    let without_baseline = decide_policy(&policy.replace("0.99", "0.5"), &run);
    assert_eq!(
        without_baseline
            .assert_exit_code(3)
            .assert_next_step("--baseline")
            .0["rules"][1]["reasons"],
        json!(["baseline_missing"])
    );
    let approved = create_project(&policy.replace("0.99", "0.5"), &run)
        .run_gate(&["--approved-by", "reviewer"]);
    assert_eq!(approved.assert_exit_code(0).0["action"], "WARN");
}

#[test]
fn systems_pair_by_name_or_baseline_system_flag() {
    let policy = "rules: [{id: r, metric: ok, max_regressions: 0, direction: min}]";
    let make_run = |systems: &[(&str, bool)]| {
        let rows = systems
            .iter()
            .flat_map(|(system, ok)| (0..5).map(move |n| format!("c{n},{system},ok,{ok},true")));
        make_table("case_id,system,criterion,passed,deterministic", rows)
    };
    compare_runs(
        policy,
        &make_run(&[("v1", true)]),
        &make_run(&[("v2", false)]),
    )
    .assert_exit_code(1);
    assert_eq!(
        compare_runs(
            policy,
            &make_run(&[("a", false), ("b", true)]),
            &make_run(&[("a", false), ("b", false)])
        )
        .list_states(),
        ["PASS", "FAIL"]
    );
    let within_run = create_project(policy, &make_run(&[("a", true), ("b", false), ("c", true)]))
        .run_gate(&["--baseline-system", "a"]);
    assert_eq!(within_run.list_states(), ["FAIL", "PASS"]);
}

#[test]
fn shuffled_attacks_pair_by_case_id() {
    let sandbox = Sandbox::new();
    sandbox.write_file("release.yaml", "require_validated_evaluators: false\nmetrics: {resisted: {empty_reply: pass}}\nrules: [{id: r, metric: resisted, max_regressions: 2}]");
    let [baseline, candidate] = ["before", "after"]
        .map(|name| get_fixture_path(&format!("promptfoo/redteam-{name}.jsonl")));
    let report = GateReport::from_output(&sandbox.run_command(&[
        "scores",
        "import",
        &baseline,
        &candidate,
        "--policy",
        "release.yaml",
        "--format",
        "json",
    ]));
    let rule = report.assert_exit_code(0).get_rule();
    // Five went from failed to passed, none the other way, and four lack a verdict on one side.
    assert_eq!(
        [
            &rule["cases"],
            &rule["removed"],
            &rule["missing"],
            &rule["listed"]["fixed"]["total"]
        ],
        [24, 0, 4, 5]
    );
    assert_eq!([&rule["lower"], &rule["upper"]], [0.0, 2.0]);
}

#[test]
fn import_without_policy_compares_each_metric_and_exits_0() {
    let (baseline, candidate) = make_run_pair(38, 360, 2);
    let sandbox = Sandbox::new();
    sandbox
        .write_file("before.csv", baseline)
        .write_file("after.csv", candidate);
    let report = GateReport::from_output(&sandbox.run_command(&[
        "scores",
        "import",
        "--baseline",
        "before.csv",
        "--candidate",
        "after.csv",
        "--format",
        "json",
    ]));
    let difference = &report.assert_exit_code(0).0["differences"][0];
    assert_eq!(
        (&difference["change"], &difference["estimate"]),
        (&json!("lower"), &json!(-0.09))
    );
    assert!(
        sandbox
            .run_command(&[
                "scores",
                "import",
                "before.csv",
                "after.csv",
                "--summary",
                "markdown"
            ])
            .stdout
            .contains("| `ok` | yes, lower |")
    );
}
