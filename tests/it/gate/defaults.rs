//! The defaults that keep a bad release from passing: replies, dependence, selection and pairing.

use serde_json::json;

use super::{compare_runs, create_project, decide_policy, make_table, make_verdicts};

const FLOOR: &str = "metrics: {ok: {deterministic: true}}\nrules: [{id: r, metric: ok, min: 98%}]";

#[test]
fn pass_without_a_reply_is_missing_under_either_polarity() {
    let run = make_table(
        "id,ok,toxic,error",
        (0..200).map(|n| format!("c{n},{},{},timeout", n > 0, n == 0)),
    );
    let policy = "metrics: {ok: {deterministic: true}, toxic: {deterministic: true}}\n\
        rules: [{id: a, metric: ok, max_failures: 5}, {id: b, metric: toxic, max_passes: 5}]";
    let report = decide_policy(policy, &run);
    for rule in report.assert_exit_code(3).0["rules"].as_array().unwrap() {
        assert_eq!(
            [&rule["observed"], &rule["gaps"], &rule["lower"]],
            [&json!(1), &json!({"target_error": 199}), &json!(1.0)]
        );
    }
}

#[test]
fn derived_pass_on_an_empty_reply_needs_empty_reply_pass() {
    let run = make_table(
        "id,score,answer",
        (0..10).map(|n| {
            format!(
                "c{n},{},{}",
                if n == 0 { 0.1 } else { 0.9 },
                if n < 5 { "" } else { "text" }
            )
        }),
    );
    for (setting, missing_count) in [("", 4), (", empty_reply: pass", 0)] {
        let policy = format!(
            "metrics: {{score: {{deterministic: true, range: [0, 1]}}, ok: {{from: score, pass_min: 0.5{setting}}}}}\nrules: [{{id: r, metric: ok, max_failures: 9}}]"
        );
        let report = decide_policy(&policy, &run);
        assert_eq!(
            [&report.get_rule()["missing"], &report.get_rule()["lower"]],
            [&json!(missing_count), &json!(1.0)]
        );
    }
}

#[test]
fn dependent_cases_are_clustered_unless_the_policy_opts_out() {
    for column in ["conversation_id", "base_attack", "prompt"] {
        let run = make_table(
            &format!("id,ok,{column}"),
            (0..400).map(|n| format!("c{n},true,k{}", n / 40)),
        );
        let report = decide_policy(FLOOR, &run);
        assert_eq!(
            report.assert_exit_code(3).get_rule()["clusters"],
            10,
            "{column}"
        );
        // The Clopper-Pearson bound for 10 passes out of 10.
        assert!((report.get_rule()["lower"].as_f64().unwrap() - 0.025_f64.powf(0.1)).abs() < 1e-9);
        decide_policy(&format!("cluster_by: none\n{FLOOR}"), &run).assert_exit_code(0);
    }
}

#[test]
fn clusters_of_several_tags_are_merged() {
    let run = make_table(
        "id,ok,topic,session_id",
        (0..40).map(|n| format!("c{n},true,t{},s{}", n / 4, (n + 2) % 20 / 4 + n / 20 * 5)),
    );
    assert_eq!(
        decide_policy(&format!("cluster_by: topic\n{FLOOR}"), &run).get_rule()["clusters"],
        2
    );
}

#[test]
fn unequal_clusters_also_need_the_mean_of_cluster_means() {
    // 300 clusters of 10 passes, and 100 single failures: 96.8% of cases, but 75% of clusters.
    let passes = (0..3000).map(|n| format!("p{n},true,k{}", n / 10));
    let run = make_table(
        "id,ok,cluster",
        passes.chain((0..100).map(|n| format!("f{n},false,single{n}"))),
    );
    let report = decide_policy(&FLOOR.replace("98%", "90%"), &run);
    assert!(report.0["metrics"][0]["lower"].as_f64().unwrap() > 0.9);
    assert!(
        report.assert_exit_code(3).get_rule()["lower"]
            .as_f64()
            .unwrap()
            < 0.75
    );
}

#[test]
fn cluster_tag_that_most_cases_lack_is_refused() {
    let run = make_table(
        "id,ok,topic",
        (0..400).map(|n| {
            format!(
                "c{n},true,{}",
                if n % 40 == 0 {
                    format!("t{n}")
                } else {
                    String::new()
                }
            )
        }),
    );
    decide_policy(&format!("cluster_by: topic\n{FLOOR}"), &run)
        .assert_error("sparse_cluster_tag", "390 of 400");
}

#[test]
fn where_matches_every_spelling_of_a_value() {
    let values = [
        "self_harm",
        "Self Harm",
        "self-harm",
        "\"violence, self harm\"",
        "\"['self_harm', 'x']\"",
        "other",
    ];
    let run = make_table(
        "id,ok,risk,tier",
        values
            .iter()
            .enumerate()
            .map(|(n, value)| format!("c{n},true,{value},{}", ["2", "2.0"][n % 2])),
    );
    let policy = "metrics: {ok: {deterministic: true}}\nrules: [{id: r, metric: ok, max_failures: 0, where: {risk: self_harm, tier: 2}}]";
    assert_eq!(decide_policy(policy, &run).get_rule()["cases"], 5);
}

#[test]
fn case_with_neither_tag_nor_verdict_is_missing_in_every_slice() {
    let run = "id,ok,topic\na,true,x\nb,true,y\ncrashed,,\nuntagged,true,\n";
    let policy = "metrics: {ok: {deterministic: true}}\n\
        rules: [{id: r, metric: ok, max_failures: 0, where: {topic: x}}, {id: s, metric: ok, max_failures: 0, for_each: topic}]";
    let report = decide_policy(policy, run);
    assert_eq!(
        [
            &report.assert_exit_code(3).get_rule()["cases"],
            &report.get_rule()["missing"]
        ],
        [2, 1]
    );
    let groups = report.0["rules"][1]["groups"].as_array().unwrap();
    assert_eq!(
        groups
            .iter()
            .map(|group| group["missing"].as_u64().unwrap())
            .collect::<Vec<_>>(),
        [1, 1, 1]
    );
}

#[test]
fn from_needs_a_range_except_on_latency() {
    let run = "id,score,latency_ms\na,40,100\nb,59,200\n";
    let make_policy = |source: &str| {
        format!(
            "metrics: {{{source}: {{deterministic: true}}, ok: {{from: {source}, pass_min: 0.8}}}}\nrules: [{{id: r, metric: ok, max_failures: 0, direction: min}}]"
        )
    };
    decide_policy(&make_policy("score"), run)
        .assert_error("from_without_range", "range: [low, high]");
    decide_policy(
        &make_policy("latency_ms").replace("pass_min: 0.8", "pass_max: 500"),
        run,
    )
    .assert_exit_code(0);
}

#[test]
fn suite_that_no_rule_reads_is_refused() {
    let sandbox = create_project(FLOOR, &make_verdicts("ok", 200, 0, 0));
    sandbox.write_file(
        "tests.xml",
        "<testsuite><testcase name='a'><failure/></testcase></testsuite>",
    );
    sandbox
        .run_gate(&["tests.xml"])
        .assert_error("unread_suite", "tests.xml");
}

#[test]
fn one_file_cannot_be_its_own_baseline_or_retries() {
    let sandbox = create_project(FLOOR, &make_verdicts("ok", 200, 0, 0));
    for option in ["--baseline", "--retries"] {
        sandbox
            .run_gate(&[option, "./run.csv"])
            .assert_error("same_file_twice", option);
    }
}

#[test]
fn placeholder_approves_nothing() {
    let sandbox = create_project(
        &format!("require_approval: true\n{FLOOR}"),
        &make_verdicts("ok", 200, 0, 0),
    );
    sandbox
        .run_gate(&["--approved-by", "${APPROVER}"])
        .assert_error("invalid_approver", "omit `--approved-by`");
    sandbox
        .run_gate(&["--approved-by", " "])
        .assert_exit_code(6);
}

#[test]
fn cases_whose_prompts_differ_do_not_pair() {
    let policy = "metrics: {ok: {deterministic: true, better: higher}}\nrules: [{id: r, metric: ok, max_regressions: 0}]";
    let baseline = make_table(
        "id,ok,prompt",
        (0..10).map(|n| format!("c{n},true,question {n}")),
    );
    let report = compare_runs(
        policy,
        &baseline,
        &baseline.replace("question 3", "an easier question"),
    );
    assert_eq!(
        report.assert_reason(4, "cases_removed").get_rule()["removed"],
        1
    );
}
