//! `plan`.

use serde_json::{Value, json};

use crate::gate::{compare_runs, create_project, make_table, make_verdicts};
use crate::support::Sandbox;

fn list_case_counts(plan: &Value) -> Vec<u64> {
    let needs = plan["needs"].as_array().unwrap().iter();
    needs.map(|need| need["cases"].as_u64().unwrap()).collect()
}

fn plan_as_json(sandbox: &Sandbox, args: &[&str]) -> Value {
    sandbox
        .run_command(&[&["plan", "--format", "json"], args].concat())
        .parse_json()
}

/// Simulates `policy` on 40 cases with 4 attempts each.
fn simulate_policy(policy: &str, is_correct: impl Fn(usize, usize) -> bool) -> Value {
    let rows = (0..160).map(|n| {
        format!(
            "c{},{},{},0.01,true",
            n / 4,
            n % 4,
            is_correct(n / 4, n % 4)
        )
    });
    let sandbox = Sandbox::new();
    sandbox.write_file("release.yaml", policy).write_file(
        "run.csv",
        make_table("id,repeat,correct,cost_usd,deterministic", rows),
    );
    plan_as_json(&sandbox, &["--scores", "run.csv"])["simulation"].take()
}

#[test]
fn planned_cases_are_the_fewest_that_the_gate_accepts() {
    let comparison = "{id: c, metric: ok, kind: non_inferiority, margin: 0.05, direction: min}";
    let policy = format!(
        "rules:\n- {{id: a, metric: ok, min: 95%}}\n- {{id: b, metric: ms, quantile: 0.9, max: 900}}\n\
         - {comparison}\n- {{id: d, metric: ok, max_failures: 0}}"
    );
    let sandbox = create_project(&policy, "");
    let ceiling = plan_as_json(&sandbox, &["--max", "2%"]);
    assert_eq!(list_case_counts(&ceiling["rules"][0]), [183, 277, 359, 581]);
    let plans = plan_as_json(&sandbox, &[])["rules"].take();
    assert_eq!(
        [0, 1, 3].map(|index| list_case_counts(&plans[index])),
        [vec![72, 110, 142, 230], vec![36, 54, 70, 114], vec![]]
    );
    let needed_count = list_case_counts(&plans[2])[2] as usize;
    for (case_count, exit_code) in [(needed_count, 0), (needed_count - 1, 3)] {
        compare_runs(
            &format!("rules: [{comparison}]"),
            &make_verdicts("ok", case_count, 0, 0),
            &make_verdicts("ok", case_count - 2, 2, 0),
        )
        .assert_exit_code(exit_code);
    }
    assert_eq!(sandbox.run_command(&["plan", "--max", "2"]).exit_code, 2);
}

/// The last analysis has an alpha of 0.01, and 0.98^228 is the first power below it.
#[test]
fn plan_allows_for_rounds() {
    for (settings, expected) in [
        ("max_rounds: 8", 228),
        ("max_rounds: 8\ninference: suite", 29),
    ] {
        let policy = format!("{settings}\nrules: [{{id: a, metric: bad, max: 2%}}]");
        let plan = plan_as_json(&create_project(&policy, ""), &[]);
        assert_eq!(list_case_counts(&plan["rules"][0])[0], expected);
    }
}

#[test]
fn limit_outside_the_range_is_refused() {
    let output = create_project("rules: [{id: a, metric: ok, min: 95}]", "").run_command(&["plan"]);
    assert!(
        output.exit_code == 2 && output.stderr.contains("limit_out_of_range"),
        "{output:?}"
    );
}

/// A flawless system passes 5% at the third analysis, since 0.95^80 > 0.005 > 0.95^160.
#[test]
fn simulation_of_a_stable_system_has_the_exact_attempts() {
    let policy = "inference: suite\nmax_rounds: 8\nrules: [{id: a, metric: correct, min: 95%}]";
    let rule = simulate_policy(policy, |_, _| true)["rules"][0].take();
    assert_eq!(
        [&rule["unchanged_blocked"], &rule["mean_attempts"]],
        [&json!(0.0), &json!(160.0)]
    );
    assert!((rule["mean_cost_usd"].as_f64().unwrap() - 1.6).abs() < 1e-9);
    // By the binomial distribution, a loss of 1% is blocked in 10% of runs and one of 4% in 92%.
    assert!(
        (0.02..=0.04).contains(&rule["caught"]["drop"].as_f64().unwrap()),
        "{rule}"
    );
}

/// Each of ten coin-flip cases regresses between two single rounds with probability 1/4.
#[test]
fn simulation_shows_that_a_plain_regression_count_blocks_a_flaky_system() {
    let policy = "rules: [{id: a, metric: correct, max_regressions: 0, direction: min}]";
    let rule = simulate_policy(policy, |case, repeat| case >= 10 || repeat < 2)["rules"][0].take();
    let expected = 1.0 - 0.75_f64.powi(10);
    assert!(
        (rule["unchanged_blocked"].as_f64().unwrap() - expected).abs() < 0.05,
        "{rule}"
    );
    assert_eq!(
        rule["caught"],
        json!({"kind": "broken_cases", "case_count": 1})
    );
}

#[test]
fn simulation_needs_repeats() {
    let sandbox = create_project("rules: [{id: a, metric: ok, min: 95%}]", "");
    sandbox.write_file("run.csv", make_verdicts("ok", 40, 0, 0));
    let output = sandbox.run_command(&["plan", "--scores", "run.csv"]);
    assert!(
        output.exit_code == 2 && output.stderr.contains("no_repeats"),
        "{output:?}"
    );
}
