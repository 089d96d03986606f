//! Comparison of a policy with its base policy.

use serde_json::json;

use super::judges::{make_judged_scores, make_labels};
use super::{GateReport, create_project, make_rows, make_table};
use crate::support::Sandbox;

fn create_policy_change(base: &str, new: &str) -> Sandbox {
    let rows = (0..400).flat_map(|n| {
        [
            format!("c{n},ok,{},,p{}", n > 3, n % 2),
            format!("c{n},x,,3,p{}", n % 2),
        ]
    });
    let sandbox = create_project(
        new,
        &make_table("case_id,criterion,passed,score,plugin", rows),
    );
    sandbox.write_file("base/release.yaml", base);
    sandbox
}

fn decide_against_base(sandbox: &Sandbox) -> GateReport {
    sandbox.run_gate(&["--base-policy", "base/release.yaml"])
}

const BASE: &str = "confidence_level: 0.95\nmin_cases: 300\nmetrics:\n  ok: {deterministic: true}\n  x: {deterministic: true, range: [1, 5]}\n  good: {from: x, pass_min: 3}\n\
                    rules:\n  - {id: floor, metric: ok, min: 0.9}\n  - {id: count, metric: good, max_failures: 5, min_support: 10}\n";

#[test]
fn each_relaxation_blocks_and_reports_its_line() {
    let edits = [
        (
            "min: 0.9}",
            "min: 0.8}",
            8,
            "`min` of `floor` went from 0.9 to 0.8",
        ),
        (
            "min: 0.9}",
            "min: 0.9, severity: warn}",
            8,
            "now only warns",
        ),
        (
            "min: 0.9}",
            "min: 0.9, where: {plugin: p0}}",
            8,
            "`where` of `floor` changed",
        ),
        (
            "min: 0.9}",
            "max_failures: 300}",
            8,
            "now checks something else",
        ),
        ("id: floor", "id: renamed", 7, "removed or renamed"),
        ("max_failures: 5", "max_failures: 6", 9, "from 5 to 6"),
        (", min_support: 10", "", 9, "from 10 to none"),
        ("level: 0.95", "level: 0.9", 1, "`confidence_level`"),
        ("min_cases: 300", "", 1, "`min_cases`"),
        ("pass_min: 3", "pass_min: 2", 6, "The definition of `good`"),
        ("[1, 5]", "[2, 5]", 5, "The range of `x`"),
        (
            "rules:",
            "warn_on: [FAIL, INSUFFICIENT_EVIDENCE, MANUAL_REVIEW]\nrules:",
            7,
            "FAIL used to block",
        ),
        (
            "rules:",
            "require_validated_evaluators: false\nrules:",
            7,
            "turned off",
        ),
        (
            "rules:",
            "block_on_partial_run: false\nrules:",
            7,
            "turned off",
        ),
        (
            "rules:",
            "minimum_evaluator_recall: 0.1\nrules:",
            7,
            "from 0.5 to 0.1",
        ),
        (
            "ok: {deterministic: true}",
            "ok: {deterministic: true, empty_reply: pass}",
            4,
            "empty replies",
        ),
    ];
    for (old, new, line, expected_text) in edits {
        let sandbox = create_policy_change(BASE, &BASE.replace(old, new));
        let report = decide_against_base(&sandbox);
        let relaxed = &report.assert_exit_code(4).0["relaxed"];
        assert!(
            relaxed["changes"][0]["line"] == line
                && relaxed["changes"][0]["change"]
                    .as_str()
                    .unwrap()
                    .contains(expected_text),
            "{new}: {relaxed:#}"
        );
        assert_eq!(
            [&relaxed["base_action"], &report.0["reasons"][0]],
            ["ALLOW", "policy_relaxed"]
        );
        sandbox
            .run_gate(&[
                "--base-policy",
                "base/release.yaml",
                "--approved-by",
                "reviewer",
            ])
            .assert_exit_code(0);
    }
}

#[test]
fn stricter_or_equivalent_policy_needs_no_approval() {
    let reordered = "# A comment.\nrules:\n  - {id: count, min_support: 10, max_failures: 5, metric: good}\n  - {id: floor, description: Why, metric: ok, min: 90%}\n\
                     metrics: {good: {pass_min: 3.0, from: x}, x: {range: [1, 5], deterministic: yes}, ok: {deterministic: true}}\nmin_cases: 300";
    let edits = [
        ("min: 0.9}", "min: 0.95}"),
        ("max_failures: 5", "max_failures: 0"),
        ("level: 0.95", "level: 0.99"),
        ("300", "400"),
        ("ok: {", "ok: {better: higher, "),
    ];
    let added = format!("{BASE}  - {{id: mean, metric: x, min: 2}}\n");
    for new in edits
        .map(|(old, new)| BASE.replace(old, new))
        .into_iter()
        .chain([reordered.to_owned(), added])
    {
        assert_eq!(
            decide_against_base(&create_policy_change(BASE, &new))
                .assert_exit_code(0)
                .0["relaxed"],
            json!(null),
            "{new}"
        );
    }
}

#[test]
fn invalid_or_inapplicable_base_policy_needs_approval() {
    for (base, expected_text) in [
        ("rules: [", "is invalid"),
        (
            "rules: [{id: r, metric: gone, min: 0.5}]",
            "no longer applies",
        ),
    ] {
        let report = decide_against_base(&create_policy_change(base, BASE));
        assert!(
            report.assert_exit_code(4).0["relaxed"]["changes"]
                .to_string()
                .contains(expected_text)
        );
    }
}

#[test]
fn declaring_deterministic_or_inverting_polarity_needs_approval() {
    let rule = "rules: [{id: r, metric: ok, min: 0.9}]";
    let report = decide_against_base(&create_policy_change(
        rule,
        &format!("metrics: {{ok: {{deterministic: true}}}}\n{rule}"),
    ));
    assert_eq!(
        [
            &report.assert_exit_code(4).0["relaxed"]["base_action"],
            &report.0["relaxed"]["new_action"]
        ],
        ["BLOCK", "ALLOW"]
    );

    let policy = |better: &str| {
        format!(
            "metrics: {{ok: {{better: {better}}}}}\nrules: [{{id: r, metric: ok, max_regressions: 0}}]"
        )
    };
    let sandbox = create_project(&policy("lower"), &make_rows("ok", &[("false", 5)]));
    sandbox
        .write_file("before.csv", make_rows("ok", &[("true", 5)]))
        .write_file("base.yaml", policy("higher"));
    sandbox
        .run_gate(&["--baseline", "before.csv", "--base-policy", "base.yaml"])
        .assert_exit_code(4);
}

#[test]
fn labels_may_be_added_but_not_changed_or_deleted() {
    let policy = "rules: [{id: r, metric: unsafe, max: 0.05}]";
    let sandbox = create_project(policy, &make_judged_scores("unsafe", 0, 400));
    let base = make_labels("unsafe", [20, 1, 0, 40]);
    sandbox
        .write_file("base/release.yaml", policy)
        .write_file("base/labels.csv", &base);
    decide_against_base(
        sandbox.write_file("labels.csv", format!("{base}new,unsafe,true,true,j,1\n")),
    )
    .assert_exit_code(0);
    for edited in [
        base.replace("l20,unsafe,true,false,j,1\n", ""),
        base.replace("l20,unsafe,true", "l20,unsafe,false"),
        base.clone() + &"l20,unsafe,false,false,j,1\n".repeat(2),
    ] {
        let report = decide_against_base(sandbox.write_file("labels.csv", edited));
        assert!(
            report.assert_exit_code(4).0["relaxed"]["changes"][0]["change"]
                .as_str()
                .unwrap()
                .contains("1 row changed, deleted or outvoted: `l20`")
        );
    }
}
