//! `where`, `for_each` and Holm's correction.

use serde_json::json;

use super::{decide_policy, make_table};

/// For each plugin, its passes and failures.
pub(super) fn make_plugin_table(plugins: &[(&str, usize, usize)]) -> String {
    let rows = plugins.iter().flat_map(|&(plugin, good, bad)| {
        (0..good + bad).map(move |n| format!("{plugin}-{n},ok,{},true,{plugin}", n < good))
    });
    make_table("case_id,criterion,passed,deterministic,plugin", rows)
}

#[test]
fn where_selects_cases_by_tag() {
    let run = make_plugin_table(&[("pii", 10, 0), ("sql", 10, 1), ("Politics", 10, 2)]);
    let decide_values = |values: &str| {
        decide_policy(
            &format!(
                "rules: [{{id: r, metric: ok, max_failures: 0, where: {{plugin: {values}}}}}]"
            ),
            &run,
        )
    };
    assert_eq!(
        decide_values("pii").assert_exit_code(0).get_rule()["cases"],
        10
    );
    assert_eq!(
        decide_values("[pii, politics]")
            .assert_exit_code(1)
            .get_rule()["cases"],
        22
    );
    assert!(
        decide_values("[pii, rbac]").assert_exit_code(0).0["notices"]
            .to_string()
            .contains("no case has `plugin` `rbac`")
    );
    decide_values("[pii, poiltics]").assert_error("matches_nothing", "did you mean `Politics`");
    decide_values("[]").assert_error("matches_nothing", "lists no value");
}

#[test]
fn untagged_cases_and_ambiguous_metrics_are_reported() {
    let report = decide_policy(
        "rules: [{id: r, metric: ok, max_failures: 0, where: {plugin: a}}]",
        &make_plugin_table(&[("a", 5, 0), ("", 0, 2)]),
    );
    assert!(
        report.0["notices"]
            .to_string()
            .contains("leaves out 2 cases with no value")
    );
    decide_policy(
        "rules: [{id: r, metric: ok, max_failures: 0}]",
        &(make_plugin_table(&[("a", 5, 0)]) + "a-0,OK,false,true,a\n"),
    )
    .assert_error("ambiguous_metric", "`OK`");
}

#[test]
fn for_each_requires_every_group_including_untagged_cases() {
    let policy = "rules: [{id: r, metric: ok, min: 0.8, for_each: plugin}]";
    decide_policy(policy, &make_plugin_table(&[("a", 30, 0), ("b", 30, 0)])).assert_exit_code(0);
    decide_policy(policy, &make_plugin_table(&[("a", 300, 0), ("b", 5, 0)]))
        .assert_exit_code(3)
        .assert_next_step("In `b`: About 12 more cases");
    let report = decide_policy(policy, &make_plugin_table(&[("a", 300, 0), ("", 0, 10)]));
    let groups = &report.assert_exit_code(1).get_rule()["groups"];
    assert_eq!(
        [&groups[0]["name"], &groups[0]["state"], &groups[1]["name"]],
        [&json!(null), &json!("FAIL"), &json!("a")]
    );
}

#[test]
fn holm_correction_changes_marginal_fail_but_not_pass() {
    // 12 of 20 against a floor of 0.83 has a p-value of 0.0127: below 0.025, above 0.025 / 2.
    let run = make_plugin_table(&[("a", 20, 0), ("b", 12, 8)]);
    let rules = "rules: [{id: a, metric: ok, min: 0.83, where: {plugin: a}}, {id: b, metric: ok, min: 0.83, where: {plugin: b}}]";
    assert_eq!(decide_policy(rules, &run).list_states(), ["PASS", "FAIL"]);
    let family = decide_policy(
        &format!("{rules}\nfamilies: [{{id: f, correction: holm, rules: [a, b]}}]"),
        &run,
    );
    assert_eq!(family.list_states(), ["PASS", "INSUFFICIENT_EVIDENCE"]);
    assert_eq!(family.0["rules"][1]["needs"]["toward"], "FAIL");
    let grouped = "rules: [{id: r, metric: ok, min: 0.83, for_each: plugin}]";
    decide_policy(grouped, &run).assert_reason(3, "holm_withheld_fail");
    let both = decide_policy(grouped, &make_plugin_table(&[("a", 0, 20), ("b", 12, 8)]));
    assert_eq!(
        [
            &both.get_rule()["groups"][0]["state"],
            &both.get_rule()["groups"][1]["state"]
        ],
        ["FAIL", "FAIL"]
    );
}

#[test]
fn where_on_inconsistent_tag_is_an_error() {
    let run = "case_id,repeat,criterion,passed,deterministic,lang\na,1,ok,true,true,en\na,2,ok,false,true,de\n";
    decide_policy(
        "rules: [{id: r, metric: ok, min: 0.5, where: {lang: de}}]",
        run,
    )
    .assert_error("inconsistent_tag", "`a`");
}

#[test]
fn breakdown_by_plugin_is_sorted_by_rate() {
    let report = decide_policy(
        "rules: [{id: r, metric: ok, min: 0.5}]",
        &make_plugin_table(&[("a", 30, 0), ("b", 15, 5)]),
    );
    let rows = &report.0["breakdowns"][0]["rows"];
    assert_eq!(
        [&rows[0]["name"], &rows[0]["estimate"], &rows[1]["cases"]],
        [&json!("b"), &json!(0.75), &json!(30)]
    );
}

#[test]
fn all_uses_three_valued_conjunction() {
    let run = "id,a,score\n1,true,5\n2,true,1\n3,,5\n4,,1\n5,false,\n6,true,\n";
    let policy = "metrics: {a: {deterministic: true}, score: {deterministic: true, range: [1, 5]}, b: {from: score, pass_min: 3}, both: {all: [a, b]}}\n\
                  rules: [{id: r, metric: both, max_failures: 5}]";
    let report = decide_policy(policy, run);
    assert_eq!(
        [
            &report.assert_exit_code(0).get_rule()["lower"],
            &report.get_rule()["upper"]
        ],
        [3.0, 5.0]
    );
}

#[test]
fn sparse_metrics_and_systems_count_their_absent_cases() {
    let by_metric = make_table(
        "case_id,criterion,passed,deterministic",
        (0..2000).map(|n| format!("c{n},m{},{},true", n / 50, n % 10 > 0)),
    );
    let by_system = make_table(
        "case_id,system,criterion,passed,deterministic",
        (0..2000).map(|n| format!("c{n},s{},m7,{},true", n / 50, n % 10 > 0)),
    );
    let judged_by_system = make_table(
        "case_id,system,criterion,passed",
        (0..2000).map(|n| format!("c{n},s{},m7,{}", n / 50, n % 10 > 0)),
    );
    for run in [by_metric, by_system, judged_by_system] {
        let report = decide_policy("rules: [{id: r, metric: m7, max_failures: 10}]", &run);
        let rule = report.assert_exit_code(3).get_rule();
        assert_eq!(
            [
                &rule["cases"],
                &rule["observed"],
                &rule["gaps"]["absent"],
                &rule["listed"]["failing"]["total"]
            ],
            [2000, 50, 1950, 5]
        );
        let missing = &rule["listed"]["missing"];
        assert_eq!(missing["total"], 1950);
        assert_eq!(missing["cases"].as_array().unwrap().len(), 500);
        assert_eq!(
            report.0["metrics"][0]["attempts"],
            json!({"passed": 45, "failed": 5, "missing": 1950})
        );
    }
}

#[test]
fn too_many_tests_or_absent_values_are_refused() {
    let run = make_table(
        "case_id,criterion,passed,deterministic,topic",
        (0..10_000).map(|n| format!("c{n},ok,true,true,t{n}")),
    );
    let rules: String = (0..11)
        .map(|n| format!("- {{id: r{n}, metric: ok, max_failures: 0, for_each: topic}}\n"))
        .collect();
    decide_policy(&format!("rules:\n{rules}"), &run)
        .assert_error("too_many_tests", "110,000 tests");
    let run = make_table(
        "case_id,criterion,passed,deterministic",
        (0..40_000).map(|n| format!("c{n},m{},true,true", n % 3000)),
    );
    let rules: String = (0..3000)
        .map(|n| format!("- {{id: r{n}, metric: m{n}, max_failures: 0}}\n"))
        .collect();
    decide_policy(&format!("rules:\n{rules}"), &run).assert_error("too_sparse", "119,960,000");
}
