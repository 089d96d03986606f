//! The sentences for drops, rounds, missing results, sample sizes, waivers and judges.

use super::support_suite::{create_regression, run_comparison};
use crate::gate::{
    GateReport, compare_runs, create_project, decide_policy, make_rows, make_table, make_verdicts,
};

fn list_steps(report: &GateReport) -> String {
    report.0["next_steps"].to_string()
}

/// 150 cases, of which the first 15 have the topic `refunds`.
fn make_topics(is_pass: impl Fn(usize) -> bool) -> String {
    let rows = (0..150).map(|case| {
        let topic = if case < 15 { "refunds" } else { "other" };
        format!("c{case},ok,{},true,{topic}", is_pass(case))
    });
    make_table("case_id,criterion,passed,deterministic,topic", rows)
}

#[test]
fn drop_in_a_tag_that_no_rule_names_replaces_the_advice_to_add_cases() {
    // 10 refund cases break and 9 others are fixed, so the overall rate barely moves.
    let baseline = make_topics(|case| case < 141);
    let candidate = make_topics(|case| case >= 10);
    let policy = "metrics: {ok: {better: higher}}\nrules: [{id: r, metric: ok, kind: non_inferiority, margin: 5%}]";
    let report = compare_runs(policy, &baseline, &candidate);
    let headline =
        "Blocked: worse than the baseline in `refunds` (100.0% → 33.3%); 1 rule is undecided";
    assert_eq!(report.assert_exit_code(3).0["headline"], headline);
    assert!(!list_steps(&report).contains("would pass"));
}

#[test]
fn drop_that_no_rule_blocks_is_still_reported() {
    let policy = "rules: [{id: r, metric: ok, min: 50%}]";
    let report = compare_runs(
        policy,
        &make_topics(|_| true),
        &make_topics(|case| case >= 10),
    );
    assert!(
        report.0["headline"]
            .as_str()
            .unwrap()
            .starts_with("Allowed: worse than the baseline")
    );
    report.assert_next_step("No rule blocks the drop");
}

#[test]
fn results_missing_in_the_baseline_are_not_the_authors_to_rerun() {
    let policy = "metrics: {ok: {better: higher}}\nrules: [{id: r, metric: ok, kind: non_inferiority, margin: 5%}]";
    let baseline = make_rows("ok", &[("true", 170), ("", 30)]);
    let report = compare_runs(policy, &baseline, &make_verdicts("ok", 185, 15, 0));
    report
        .assert_exit_code(3)
        .assert_next_step("The baseline lacks results on 30 cases");
    assert!(!list_steps(&report).contains("missing cases again"));
}

#[test]
fn impractical_sample_size_is_only_in_the_json() {
    let report = decide_policy(
        "rules: [{id: r, metric: ok, min: 90%}]",
        &make_verdicts("ok", 181, 19, 0),
    );
    assert!(report.get_rule()["needs"]["more_cases"].as_u64().unwrap() > 10_000);
    report.assert_next_step("too close to the limit");
    assert!(!list_steps(&report).contains("more cases like"));
}

#[test]
fn failure_rate_is_a_failure_rate_in_every_table() {
    let report = decide_policy(
        "rules: [{id: r, metric: ok, max_failure_rate: 20%}]",
        &make_topics(|case| case >= 3),
    );
    assert!(
        report.get_rule()["measured"]
            .as_str()
            .unwrap()
            .starts_with("2.0% ")
    );
    assert!(
        report.0["metrics"][0]["measured"]
            .as_str()
            .unwrap()
            .starts_with("2.0% ")
    );
    let row = &report.0["breakdowns"][0]["rows"][0];
    assert!(row["measured"].as_str().unwrap().starts_with("20.0% "));
    assert_eq!(row["estimate"], 0.8);
}

#[test]
fn group_that_holm_withholds_says_so() {
    // 4 failures in 10 have p = 0.013 against a floor of 90%, which is above 0.025 / 15.
    let rows = (0..150).map(|case| format!("c{case},ok,{},true,t{}", case >= 4, case / 10));
    let scores = make_table("case_id,criterion,passed,deterministic,team", rows);
    let sandbox = create_project(
        "rules: [{id: r, metric: ok, min: 90%, for_each: team}]",
        &scores,
    );
    for format in ["text", "markdown", "html"] {
        let text = sandbox
            .run_command(&["gate", "run.csv", "--format", format])
            .stdout;
        assert!(
            text.contains("would fail alone, but not after Holm"),
            "{format}"
        );
    }
}

#[test]
fn early_analysis_asks_for_the_next_round() {
    let policy = "inference: suite\nmax_rounds: 8\nrules: [{id: r, metric: ok, min: 95%}]";
    let report = decide_policy(policy, &make_verdicts("ok", 40, 0, 0));
    assert_eq!(
        report.0["headline"],
        "Blocked: 1 rule has too few attempts to tell"
    );
    assert!(
        report.get_rule()["measured"]
            .as_str()
            .unwrap()
            .ends_with("on these 40 cases × 1 round")
    );
    report.assert_next_step("The next analysis is after 2 rounds");
}

#[test]
fn suggested_waiver_command_unblocks_the_case() {
    let sandbox = create_project(
        "rules:\n  - {id: no-leak, metric: ok, max_failures: 0}\n",
        &make_verdicts("ok", 9, 1, 0),
    );
    let steps = list_steps(&sandbox.run_gate(&[]));
    let command = steps
        .split('`')
        .find(|span| span.starts_with("oloproof waive "))
        .unwrap();
    assert_eq!(command, "oloproof waive no-leak --case c9 --reason WHY");
    let args: Vec<&str> = command
        .split(' ')
        .skip(1)
        .chain(["--as-of", "2027-01-01"])
        .collect();
    assert_eq!(sandbox.run_command(&args).exit_code, 0);
    for (date, exit_code, sentence) in [
        ("2027-01-15", 0, "is waived until 2027-01-15"),
        ("2027-01-16", 1, "expired on 2027-01-15"),
    ] {
        for format in super::FORMATS {
            let output =
                sandbox.run_command(&["gate", "run.csv", "--as-of", date, "--format", format]);
            assert!(
                output.exit_code == exit_code && output.stdout.contains(sentence),
                "{output:?}"
            );
        }
    }
}

#[test]
fn pass_is_not_predicted_before_the_allowance_for_the_judge() {
    let scores = make_verdicts("ok", 200, 0, 0).replace(",true\n", ",false\n");
    let interval = decide_policy("rules: [{id: r, metric: ok, min: 98%}]", &scores);
    assert_eq!(interval.get_rule()["evidence_state"], "PASS");
    assert!(!list_steps(&interval).contains("would pass"));
    // A count has no allowance.
    decide_policy("rules: [{id: r, metric: ok, max_failures: 0}]", &scores)
        .assert_next_step("As judged, it would pass.");
}

#[test]
fn regressed_case_is_listed_once() {
    let policy = "rules: [{id: r, metric: ok, max_failures: 0}]";
    let sandbox = create_project(policy, &make_verdicts("ok", 8, 2, 0));
    sandbox.write_file("main.csv", make_verdicts("ok", 9, 1, 0));
    let text = sandbox
        .run_command(&["gate", "run.csv", "--baseline", "main.csv"])
        .stdout;
    assert!(
        text.contains("1 regressed: `c8`\n") && text.contains("1 more failing: `c9`\n"),
        "{text}"
    );
}

#[test]
fn passing_drop_test_states_what_it_detects() {
    let output = run_comparison(&create_regression(|_, _| false), &["--format=json"]);
    let rule = &output.parse_json()["rules"][1];
    let points = (rule["drop_test"]["detectable_drop"].as_f64().unwrap() * 100.0).ceil();
    let expected = format!("detects a change of {points} points 80% of the time");
    assert!(
        rule["measured"].as_str().unwrap().contains(&expected),
        "{rule}"
    );
}

/// 40 cases that pass in every round.
fn make_rounds(round_count: usize) -> String {
    let rows = (0..40 * round_count).map(|row| format!("c{},{},ok,true,true", row % 40, row / 40));
    make_table("case_id,repeat,criterion,passed,deterministic", rows)
}

const ROUNDS_POLICY: &str =
    "inference: suite\nmax_rounds: 16\nmetrics: {ok: {better: higher}}\nrules:";

#[test]
fn drop_test_before_the_first_analysis_asks_for_rounds() {
    let policy = format!("{ROUNDS_POLICY} [{{id: r, metric: ok, kind: no_significant_drop}}]");
    compare_runs(&policy, &make_rounds(16), &make_rounds(1))
        .assert_exit_code(3)
        .assert_next_step("The next analysis is after 2 rounds");
}

#[test]
fn short_baseline_is_named_as_the_limit_of_a_comparison() {
    let policy =
        format!("{ROUNDS_POLICY} [{{id: r, metric: ok, kind: non_inferiority, margin: 5%}}]");
    compare_runs(&policy, &make_rounds(1), &make_rounds(16))
        .assert_exit_code(3)
        .assert_next_step("The baseline has only 1 round");
}
