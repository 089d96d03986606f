//! Invalid policies.

use std::time::Duration;

use oloproof_gate::policy::{Check, Evaluation, Inference, parse_policy};

use super::{GateReport, create_project, decide_policy, make_table, make_verdicts};
use crate::support::{Sandbox, get_fixture_path};

#[test]
fn each_error_has_code_line_and_help() {
    let rule = "rules: [{id: r, metric: unsafe, max: 0.02}]";
    let make_policy = |keys: &str| format!("rules:\n  - {{id: r, metric: unsafe, {keys}}}");
    let policies = [
        (make_policy("max: 2"), 2, "limit_out_of_range", "write `2%`"),
        (make_policy("max: 1"), 2, "limit_out_of_range", "write `1%`"),
        (
            make_policy("max: -0.1"),
            2,
            "limit_out_of_range",
            "from 0 to 1",
        ),
        (
            make_policy("max: 0.02, max: 0.5"),
            2,
            "repeated_key",
            "already on line 2",
        ),
        (
            format!("{rule}\n{rule}"),
            2,
            "repeated_key",
            "already on line 1",
        ),
        (
            format!("confidence_level: 0.05\n{rule}"),
            1,
            "out_of_range",
            "write `0.95`",
        ),
        (
            format!("confidence_level: 95\n{rule}"),
            1,
            "out_of_range",
            "write `95%`",
        ),
        (format!("version: 2\n{rule}"), 1, "unknown_version", "newer"),
        (make_policy("max: "), 2, "blank_value", "give it a number"),
        (
            make_policy("max: .nan"),
            2,
            "wrong_type",
            "must be a number",
        ),
        (make_policy("max: NaN"), 2, "wrong_type", "must be a number"),
        (
            make_policy("max: .inf"),
            2,
            "wrong_type",
            "must be a number",
        ),
        (make_policy("max: 0,02"), 2, "unknown_key", "with a point"),
        (make_policy("max: '0,02'"), 2, "wrong_type", "with a point"),
        (make_policy("max:0.02"), 2, "unknown_key", "space after"),
        (
            make_policy("mxa: 0.02"),
            2,
            "unknown_key",
            "did you mean `max`",
        ),
        (
            make_policy("severity: block"),
            2,
            "missing_key",
            "requires nothing",
        ),
        (
            make_policy("max: 0.02, max_passes: 0"),
            2,
            "conflicting_keys",
            "rule of its own",
        ),
        (
            make_policy("min: 0.5, max: 0.2"),
            2,
            "conflicting_keys",
            "swap",
        ),
        (
            make_policy("max_passes: 0.5"),
            2,
            "wrong_type",
            "whole number",
        ),
        (
            make_policy("max_passes: -1"),
            2,
            "wrong_type",
            "whole number",
        ),
        (
            make_policy("max: 0.02, severity: warning"),
            2,
            "unknown_value",
            "`warn`",
        ),
        (
            make_policy("max: 0.02, scope: slice"),
            2,
            "unknown_value",
            "`global`",
        ),
        (
            make_policy("max: 0.02, kind: observed_count"),
            2,
            "conflicting_keys",
            "not compatible",
        ),
        (
            make_policy("max: 0.02, margin: 0.1"),
            2,
            "conflicting_keys",
            "non_inferiority",
        ),
        (
            make_policy("max: 0.02, direction: min"),
            2,
            "contradictory_polarity",
            "`direction` on line 2",
        ),
        (
            make_policy("max: 0.02, judge_bias_bar: 0.1"),
            2,
            "unsupported_key",
            "Python tool",
        ),
        (
            make_policy("max: 0.02, where: {plugin: pii}"),
            2,
            "unknown_tag",
            "`file`",
        ),
        (
            make_policy("max: 0.02, for_each: plugin"),
            2,
            "unknown_tag",
            "`file`",
        ),
        (
            make_policy("max: 0.02, where: {file: other.csv}"),
            2,
            "matches_nothing",
            "`run.csv`",
        ),
        (
            make_policy("max: 0.02, quantile: 0.9"),
            2,
            "wrong_metric_kind",
            "is a verdict",
        ),
        (
            make_policy("kind: non_inferiority"),
            2,
            "missing_key",
            "margin",
        ),
        (
            make_policy("kind: non_inferiority, margin: 3, direction: max"),
            2,
            "limit_out_of_range",
            "write `3%`",
        ),
        (
            make_policy("kind: non_inferiority, margin: 0.03"),
            2,
            "unknown_polarity",
            "`unsafe: {better: lower}`",
        ),
        (
            make_policy("max_regressions: 0"),
            2,
            "unknown_polarity",
            "better: higher",
        ),
        (
            make_policy("kind: superiority, quantile: 0.95"),
            2,
            "conflicting_keys",
            "must be 0.5",
        ),
        (
            format!(
                "{}\n  - {{id: r, metric: unsafe, max: 0.5}}",
                make_policy("max: 0.02")
            ),
            3,
            "repeated_id",
            "line 2",
        ),
        (
            format!(
                "{}\n  - {{id: s, metric: unsafe, max_failures: 0}}",
                make_policy("max: 0.02")
            ),
            3,
            "contradictory_polarity",
            "use `max_passes`",
        ),
        (
            format!(
                "metrics: {{unsafe: {{better: lower}}}}\n{}",
                make_policy("max_failures: 0")
            ),
            3,
            "contradictory_polarity",
            "`better` on line 1",
        ),
        (
            format!("metrics: {{safe: {{all: [unsafe]}}}}\n{rule}"),
            1,
            "contradictory_polarity",
            "true when the answer is bad",
        ),
        (
            format!("metrics: {{a: {{all: [b]}}, b: {{all: [a]}}}}\n{rule}"),
            1,
            "invalid_metric",
            "no cycle",
        ),
        (
            format!("metrics: {{unsafe: {{pass_max: 1}}}}\n{rule}"),
            1,
            "invalid_metric",
            "needs `from`",
        ),
        (
            format!("metrics: {{unsave: {{deterministic: true}}}}\n{rule}"),
            1,
            "unknown_metric",
            "did you mean `unsafe`",
        ),
        (
            format!("block_on: [FAIL]\nwarn_on: [FAIL]\n{rule}"),
            2,
            "state_in_both_lists",
            "one list",
        ),
        (
            format!("block_on: [FAILED]\n{rule}"),
            1,
            "unknown_value",
            "did you mean `FAIL`",
        ),
        (
            format!("cluster_by: chat\n{rule}"),
            1,
            "unknown_tag",
            "no tag `chat`",
        ),
        (
            format!("proofs: []\n{rule}"),
            1,
            "unsupported_key",
            "`proofs`",
        ),
        (
            format!("{rule}\nfamilies: [{{id: f, rules: [q]}}]"),
            2,
            "unknown_rule",
            "`r`",
        ),
        (
            "rules: [{id: r, metric: unsave, max: 0.02}]".to_owned(),
            1,
            "unknown_metric",
            "did you mean `unsafe`",
        ),
        ("rules: []".to_owned(), 1, "no_rules", "add a rule"),
        ("version: 1".to_owned(), 1, "missing_key", "no `rules`"),
        ("# nothing".to_owned(), 1, "no_rules", "is empty"),
        (format!("{rule}\n---\n{rule}"), 2, "invalid_yaml", "YAML"),
        (
            "rules:\n\t- id: r".to_owned(),
            2,
            "invalid_yaml",
            "indent with spaces",
        ),
    ];
    // Every answer is unsafe, so any of these that were read as something would be a wrong ALLOW.
    let sandbox = create_project("", &make_verdicts("unsafe", 50, 0, 0));
    for (policy, line, code, expected_text) in policies {
        println!("{policy}");
        let report = sandbox.write_file("release.yaml", &policy).run_gate(&[]);
        let actual_line = report.assert_error(code, expected_text).0["errors"][0]["line"]
            .as_u64()
            .unwrap();
        assert!(
            actual_line == line || code == "invalid_yaml" && actual_line == line + 1,
            "line {actual_line}"
        );
    }
}

#[test]
fn all_errors_are_reported_together() {
    let policy = "confidence_level: 0.05\nblok_on: [FAIL]\nrules:\n  - {id: é, metric: unsave, max: 0.02}\n  - id: b\n    metric: unsafe\n    max: 2\n";
    let output =
        create_project(policy, &make_verdicts("unsafe", 0, 5, 0)).run_command(&["gate", "run.csv"]);
    insta::assert_snapshot!(output.stderr);
}

#[test]
fn policy_is_validated_against_export() {
    let scenarios = [
        (
            "promptfoo/redteam-before.jsonl",
            "",
            "metric: resisted, max: 0.02",
            "contradictory_polarity",
            "cap the good answers",
        ),
        (
            "promptfoo/redteam-before.jsonl",
            "resisted: {deterministic: true}",
            "metric: resisted, min: 0.5",
            "not_deterministic",
            "openai:chat:judge",
        ),
        (
            "promptfoo/redteam-before.jsonl",
            "resisted: {better: lower}",
            "metric: resisted, min: 0.5",
            "contradictory_polarity",
            "the run says",
        ),
        (
            "promptfoo/redteam-before.jsonl",
            "",
            "metric: resisted, min: 0.5, where: {plugin: politics, severity: high}",
            "matches_nothing",
            "all of these",
        ),
        (
            "promptfoo/plain.jsonl",
            "",
            "metric: latency_ms, max: 500",
            "mean_without_range",
            "`quantile` or `max_total`",
        ),
        (
            "promptfoo/plain.jsonl",
            "",
            "metric: latency_ms, max_failures: 0",
            "wrong_metric_kind",
            "from: latency_ms",
        ),
        (
            "promptfoo/plain.jsonl",
            "latency_ms: {range: [0, 100]}",
            "metric: latency_ms, max: 50",
            "score_out_of_range",
            "widen",
        ),
        (
            "foundry/items-content-safety.jsonl",
            "",
            "metric: violence, max: 3",
            "mean_of_severity",
            "max_failure_rate",
        ),
        (
            "foundry/items-content-safety.jsonl",
            "violence: {range: [0, 3]}",
            "metric: violence, max_failures: 0",
            "invalid_range",
            "from 0 to 7",
        ),
        (
            "foundry/sdk-dead-evaluator.json",
            "",
            "metric: self_harm, max_failure_rate: 5%",
            "unknown_metric",
            "`violence`",
        ),
    ];
    for (export, metrics, rule, code, expected_text) in scenarios {
        let policy = format!("metrics: {{{metrics}}}\nrules: [{{id: r, {rule}}}]");
        GateReport::from_output(
            &Sandbox::new()
                .write_file("release.yaml", policy)
                .run_command(&["gate", &get_fixture_path(export), "--format=json"]),
        )
        .assert_error(code, expected_text);
    }
}

#[test]
fn percentage_limit_on_score_is_an_error() {
    let scores = make_table(
        "case_id,criterion,score,score_min,score_max,deterministic",
        (0..50).map(|n| format!("c{n},quality,10,0,100,true")),
    );
    decide_policy("rules: [{id: r, metric: quality, min: 80%}]", &scores)
        .assert_error("limit_out_of_range", "own units");
}

#[test]
fn python_tool_tuning_keys_are_ignored_with_notice() {
    let policy = "early_stopping: true\nmin_clusters: 20\nrules: [{id: r, metric: ok, kind: interval_threshold, scope: global, min: 0.5}]";
    let report = decide_policy(policy, &make_verdicts("ok", 50, 0, 0));
    assert!(
        report.assert_exit_code(0).0["notices"][0]
            .as_str()
            .unwrap()
            .contains("`early_stopping` and `min_clusters`")
    );
}

#[test]
fn numeric_names_keep_source_text_and_anchors_resolve() {
    let scores = make_table(
        "case_id,criterion,passed,deterministic,Lang,release",
        (0..9).map(|n| format!("c{n},ok,true,true,NO,1.10")),
    );
    let policy = "rules:\n  - &base {id: 007, metric: ok, max_failures: &none 0, where: {Lang: no, release: 1.10}}\n  - {<<: *base, id: 1e3}\n  - {id: c, metric: ok, max_failures: *none}";
    let report = decide_policy(policy, &scores);
    assert_eq!(
        [
            &report.assert_exit_code(0).0["rules"][0]["id"],
            &report.0["rules"][1]["id"]
        ],
        ["007", "1e3"]
    );
}

#[test]
fn policy_over_size_limits_is_an_error() {
    let nested_aliases: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let sandbox = create_project(
        &format!("a0: &a0 [x]\n{nested_aliases}"),
        &make_verdicts("ok", 1, 0, 0),
    );
    sandbox.run_gate(&[]).assert_error("invalid_yaml", "YAML");
    sandbox
        .write_file("release.yaml", format!("rules: {}", "[".repeat(100_000)))
        .run_gate(&[])
        .assert_error("invalid_yaml", "YAML");
    sandbox
        .write_file("release.yaml", "# padding\n".repeat(200_000))
        .run_gate(&[])
        .assert_error("file_too_large", "1 MiB");
}

/// Asserts that `text` has exactly one error, with `code` and `expected_text` in its message or help.
#[track_caller]
fn assert_parse_error(text: &str, code: &str, expected_text: &str) {
    let (_, errors) = parse_policy("release.yaml", text);
    assert!(
        errors.len() == 1
            && errors[0].code.as_str() == code
            && errors[0].to_string().contains(expected_text),
        "{text}: {errors:#?}"
    );
}

const COUNT_AND_RATE: &str =
    "rules: [{id: count, metric: ok, max_failures: 0}, {id: rate, metric: ok, min: 0.9}]";

#[test]
fn invalid_top_level_values_are_errors() {
    let scenarios = [
        ("inference: suit", "unknown_value", "did you mean `suite`"),
        ("max_rounds: 0", "out_of_range", "from 1 to 10,000"),
        ("max_rounds: 10001", "out_of_range", "not 10001"),
        ("max_rounds: 2.5", "wrong_type", "whole number"),
        ("labels: “a.csv”", "curly_quotes", "straight"),
        (
            "metrics: {ok: {range: [5, 0]}}",
            "invalid_range",
            "`[0, 5]`",
        ),
        ("protected_paths: ['a[']", "invalid_glob", "`a[`"),
        ("protected_paths: ['!a']", "invalid_glob", "negation"),
        ("protected_paths: ['a\\b']", "invalid_glob", "`/`"),
        ("protected_paths: [**/a]", "invalid_yaml", "starts with `*`"),
        ("evaluation: ./run.sh", "wrong_type", "mapping"),
        ("evaluation: {timeout: 5m}", "missing_key", "`command`"),
        (
            "evaluation: {command: [a, b]}",
            "wrong_type",
            "shell command",
        ),
        (
            "evaluation: {command: a, timeout: 30}",
            "wrong_type",
            "`30m`",
        ),
        (
            "evaluation: {command: a, timeout: 0s}",
            "out_of_range",
            "above 0",
        ),
        (
            "evaluation: {command: a, timeout: 25h}",
            "out_of_range",
            "24h",
        ),
        (
            "evaluation: {command: a, success_exit_codes: []}",
            "blank_value",
            "every invocation",
        ),
        (
            "evaluation: {command: a, success_exit_codes: [256]}",
            "wrong_type",
            "0 to 255",
        ),
        ("waivers: {rule: count}", "wrong_type", "start each waiver"),
    ];
    for (setting, code, expected_text) in scenarios {
        assert_parse_error(&format!("{setting}\n{COUNT_AND_RATE}"), code, expected_text);
    }
}

#[test]
fn invalid_waivers_are_errors() {
    let scenarios = [
        ("rule: count, reason: a", "missing_key", "`expires`"),
        (
            "rule: count, expires: 2027-02-01",
            "missing_key",
            "`reason`",
        ),
        (
            "rule: count, reason: , expires: 2027-02-01",
            "blank_value",
            "`reason`",
        ),
        (
            "rule: count, reason: a, expires: 01/02/2027",
            "wrong_type",
            "YYYY-MM-DD",
        ),
        (
            "rule: count, reason: a, expires: 2027-02-30",
            "wrong_type",
            "YYYY-MM-DD",
        ),
        (
            "rule: count, reason: a, but not b, expires: 2027-02-01",
            "unknown_key",
            "contains a comma",
        ),
        (
            "rule: cuont, reason: a, expires: 2027-02-01",
            "unknown_rule",
            "did you mean `count`",
        ),
        (
            "rule: count, case: , reason: a, expires: 2027-02-01",
            "blank_value",
            "a case id",
        ),
        (
            "rule: rate, case: c, reason: a, expires: 2027-02-01",
            "conflicting_keys",
            "count rule",
        ),
    ];
    for (keys, code, expected_text) in scenarios {
        assert_parse_error(
            &format!("waivers: [{{{keys}}}]\n{COUNT_AND_RATE}"),
            code,
            expected_text,
        );
    }
}

#[test]
fn rule_keys_without_effect_are_errors() {
    let scenarios = [
        ("max_failures: 0, confirm: true", "`max_regressions`"),
        ("max_failures: 0, inference: suite", "interval rule"),
        (
            "kind: no_significant_drop, inference: suite",
            "interval rule",
        ),
        ("kind: no_significant_drop, margin: 5%", "non_inferiority"),
        ("kind: no_significant_drop, min: 0.5", "rule of its own"),
        (
            "kind: no_significant_drop, quantile: 0.5",
            "compares verdicts",
        ),
        ("max_failures: 0, max_passes: 0", "rule of its own"),
    ];
    for (keys, expected_text) in scenarios {
        assert_parse_error(
            &format!("rules: [{{id: r, metric: ok, {keys}}}]"),
            "conflicting_keys",
            expected_text,
        );
    }
}

#[test]
fn round_and_evaluation_keys_are_parsed() {
    let text = "
inference: suite
max_rounds: 8
cluster_by: None
protected_paths: prompts/**
waivers:
evaluation:
  command: eval --repeat \"$OLOPROOF_REPEATS\" # comment
  success_exit_codes: [100, 0]
  timeout: 1h 30m
  ignore_paths: [docs/**, '*.md']
rules:
  - {id: a, metric: ok, min: 0.5, inference: population}
  - {id: b, metric: ok, kind: no_significant_drop}
  - {id: c, metric: ok, max_regressions: 0, confirm: true}";
    let (policy, errors) = parse_policy("release.yaml", text);
    assert_eq!(errors, []);
    assert_eq!((policy.inference, policy.max_rounds), (Inference::Suite, 8));
    assert!(policy.is_clustering_disabled && policy.cluster_by.is_none());
    assert_eq!(policy.protected_paths, ["prompts/**"]);
    let expected = Evaluation {
        command: "eval --repeat \"$OLOPROOF_REPEATS\"".to_owned(),
        retry_command: None,
        success_exit_codes: vec![0, 100],
        timeout: Duration::from_secs(5400),
        ignore_paths: vec!["docs/**".to_owned(), "*.md".to_owned()],
    };
    assert_eq!(policy.evaluation, Some(expected));
    assert_eq!(policy.rules[0].inference, Some(Inference::Population));
    assert_eq!(policy.rules[1].check, Check::NoSignificantDrop);
    assert!(policy.rules[2].confirms_regressions && !policy.rules[1].confirms_regressions);
}

#[test]
fn syntax_error_quotes_the_line_that_it_names() {
    for line_terminator in ["\n", "\r\n", "\r"] {
        let text =
            "# é\nrules:\n  - id: r\n    metric: ok\n   min: 0.9\n".replace('\n', line_terminator);
        let (_, errors) = parse_policy("release.yaml", &text);
        let location = errors[0].location.as_ref().unwrap();
        assert_eq!(location.line, Some(5));
        assert_eq!(location.excerpt.as_ref().unwrap().text, "   min: 0.9");
    }
}

#[test]
fn for_each_over_too_many_values_is_an_error() {
    let rows = (0..10_001).map(|index| format!("c{index},ok,true,true,u{index}"));
    let scores = make_table("case_id,criterion,passed,deterministic,user", rows);
    decide_policy(
        "rules: [{id: r, metric: ok, max_failures: 0, for_each: user}]",
        &scores,
    )
    .assert_error("too_many_groups", "10,000");
}
