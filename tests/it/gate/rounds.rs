//! `inference: suite` and `max_rounds`.

use serde_json::json;

use super::{compare_runs, decide_policy, make_table};

/// A run of `case_count` cases and `round_count` rounds, whose cell is `get_verdict(case, round)`.
pub(super) fn make_rounds(
    case_count: u32,
    round_count: u32,
    get_verdict: impl Fn(u32, u32) -> bool,
) -> String {
    let mut rows = Vec::new();
    for round in 0..round_count {
        rows.extend((0..case_count).map(|case| {
            format!(
                "c{case},{round},ok,{},true,higher,g{}",
                get_verdict(case, round),
                case / 8
            )
        }));
    }
    make_table(
        "case_id,repeat,criterion,passed,deterministic,better,category",
        rows,
    )
}

#[track_caller]
fn assert_close(actual: &serde_json::Value, expected: f64) {
    assert!(
        (actual.as_f64().unwrap() - expected).abs() < 1e-8,
        "{actual} is not {expected}"
    );
}

/// The Clopper-Pearson lower bound when all of `trial_count` trials pass.
fn compute_clean_bound(trial_count: u32, alpha: f64) -> f64 {
    alpha.powf(1.0 / f64::from(trial_count))
}

#[test]
fn suite_inference_counts_each_case_in_each_round() {
    let run = make_rounds(40, 5, |_, _| true);
    let population = decide_policy("rules: [{id: r, metric: ok, min: 98%}]", &run);
    assert_close(
        &population.assert_exit_code(3).get_rule()["lower"],
        compute_clean_bound(40, 0.025),
    );
    for policy in [
        "inference: suite\nrules: [{id: r, metric: ok, min: 98%}]",
        "rules: [{id: r, metric: ok, min: 98%, inference: suite}]",
    ] {
        assert_close(
            &decide_policy(policy, &run).assert_exit_code(0).get_rule()["lower"],
            compute_clean_bound(200, 0.025),
        );
    }
}

#[test]
fn suite_inference_counts_a_cluster_once_in_each_round() {
    let report = decide_policy(
        "inference: suite\ncluster_by: category\nrules: [{id: r, metric: ok, min: 98%}]",
        &make_rounds(40, 4, |_, _| true),
    );
    assert_close(&report.get_rule()["lower"], compute_clean_bound(20, 0.025));
    // 183 units are needed, and each round has 5.
    assert_eq!(report.get_rule()["needs"]["estimated_rounds"], 37);
}

#[test]
fn extra_attempts_at_some_cases_do_not_outweigh_the_others() {
    let mut run = make_rounds(10, 1, |case, _| case < 4);
    for round in 1..500 {
        run += &format!("c0,{round},ok,true,true,higher,g0\n");
    }
    let report = decide_policy(
        "inference: suite\nrules: [{id: r, metric: ok, min: 50%}]",
        &run,
    );
    assert_close(&report.assert_exit_code(3).get_rule()["estimate"], 0.4);
}

#[test]
fn each_analysis_reads_the_first_attempts_and_spends_its_fraction_of_alpha() {
    let policy = "inference: suite\nmax_rounds: 8\nrules: [{id: r, metric: ok, min: 99.9%}]";
    for (round_count, analysed_count, alpha_fraction, next_count) in [
        (1, 1, 0.2, json!(2)),
        (3, 2, 0.2, json!(4)),
        (4, 4, 0.2, json!(8)),
        (9, 8, 0.4, json!(null)),
    ] {
        // Only the rounds after the analysis have failures.
        let report = decide_policy(
            policy,
            &make_rounds(50, round_count, |_, round| round < analysed_count),
        );
        let rule = report.assert_exit_code(3).get_rule();
        assert_close(
            &rule["lower"],
            compute_clean_bound(50 * analysed_count, 0.025 * alpha_fraction),
        );
        assert_eq!(
            [&rule["rounds"], &rule["needs"]["rounds"]],
            [&json!(analysed_count), &next_count]
        );
    }
}

#[test]
fn rule_takes_the_state_of_its_latest_decisive_analysis() {
    let policy = "inference: suite\nmax_rounds: 2\nrules: [{id: r, metric: ok, min: 90%}]";
    let undecided_later = decide_policy(
        policy,
        &make_rounds(100, 2, |case, round| round == 0 || case >= 20),
    );
    assert_eq!(undecided_later.assert_exit_code(0).get_rule()["rounds"], 1);
    let failed_later = decide_policy(policy, &make_rounds(100, 2, |_, round| round == 0));
    assert_eq!(failed_later.assert_exit_code(1).get_rule()["rounds"], 2);
}

#[test]
fn nothing_passes_before_the_first_analysis() {
    let policy = "max_rounds: 30\nrules: [{id: r, metric: ok, min: 10%}]";
    let report = decide_policy(policy, &make_rounds(40, 3, |_, _| true));
    assert_eq!(
        report.assert_reason(3, "too_few_rounds").get_rule()["needs"]["rounds"],
        4
    );
    decide_policy(
        &format!("block_on: [FAIL]\n{}", policy.replace("10%", "90%")),
        &make_rounds(40, 3, |_, _| false),
    )
    .assert_reason(3, "too_few_rounds");
}

#[test]
fn comparison_has_as_many_units_per_case_as_the_shorter_run() {
    let policy =
        "inference: suite\nrules: [{id: r, metric: ok, kind: non_inferiority, margin: 5%}]";
    for (baseline_count, candidate_count) in [(30, 4), (4, 30)] {
        let report = compare_runs(
            policy,
            &make_rounds(40, baseline_count, |_, _| true),
            &make_rounds(40, candidate_count, |_, _| true),
        );
        // With no differences, the bound is that of no failure in 160 trials.
        assert_close(
            &report.assert_exit_code(0).get_rule()["lower"],
            compute_clean_bound(160, 0.025) - 1.0,
        );
    }
}

#[test]
fn counts_read_every_attempt_and_totals_are_per_round() {
    let policy = "max_rounds: 8\nrules: [{id: r, metric: ok, max_failures: 0}]";
    decide_policy(
        policy,
        &make_rounds(10, 3, |case, round| (case, round) != (0, 2)),
    )
    .assert_exit_code(1);
    let costs = make_table(
        "case_id,repeat,criterion,score,deterministic",
        (0..30).map(|n| format!("c{},{},cost_usd,0.1,true", n % 10, n / 10)),
    );
    let policy = "max_rounds: 8\nrules: [{id: r, metric: cost_usd, max_total: 1}]";
    assert_close(
        &decide_policy(policy, &costs).assert_exit_code(0).get_rule()["estimate"],
        1.0,
    );
}

#[test]
fn fewer_rounds_than_the_baseline_are_no_measurement_change() {
    let policy = "max_rounds: 8\nrules: [{id: r, metric: ok, max_failures: 0}]";
    compare_runs(
        policy,
        &make_rounds(10, 8, |_, _| true),
        &make_rounds(10, 1, |_, _| true),
    )
    .assert_exit_code(0);
}
