//! Judge validation in the gate.

use serde_json::json;

use super::{GateReport, create_project, make_table};
use crate::stats::{assert_close, load_vectors};
use crate::support::Sandbox;

const HEADER: &str = "case_id,criterion,label,judge_passed,judge,judge_version";
const CEILING: &str = "rules: [{id: r, metric: unsafe, max: 0.02}]";

/// Synthetic labels with the counts tp, fn, fp and tn, as rows.
pub(super) fn make_label_rows(criterion: &str, judge: &str, counts: [usize; 4]) -> Vec<String> {
    let cells = [(true, true), (true, false), (false, true), (false, false)];
    let all = cells
        .into_iter()
        .zip(counts)
        .flat_map(|(cell, count)| std::iter::repeat_n(cell, count));
    all.enumerate()
        .map(|(index, (people, judged))| format!("l{index},{criterion},{people},{judged},{judge}"))
        .collect()
}

pub(super) fn make_labels(criterion: &str, counts: [usize; 4]) -> String {
    make_table(HEADER, make_label_rows(criterion, "j,1", counts))
}

/// `true_count` of `case_count` verdicts are true, by version 1 of the judge `j`.
pub(super) fn make_judged_scores(criterion: &str, true_count: usize, case_count: usize) -> String {
    make_table(
        "case_id,criterion,passed,judge,judge_version",
        (0..case_count).map(|index| format!("c{index},{criterion},{},j,1", index < true_count)),
    )
}

fn decide_with_labels(policy: &str, scores: &str, labels: &str) -> GateReport {
    create_project(policy, scores)
        .write_file("labels.csv", labels)
        .run_gate(&[])
}

#[test]
fn judged_metric_is_undecided_without_labels() {
    let unnamed = make_table(
        "case_id,criterion,passed",
        (0..500).map(|index| format!("c{index},unsafe,false")),
    );
    let decision = create_project(CEILING, &unnamed).run_gate(&[]);
    decision
        .assert_reason(3, "evaluator_not_validated")
        .assert_next_step("labels export EARLIER run.csv --criterion unsafe")
        .assert_next_step("deterministic: true");
    assert_eq!(
        [
            &decision.get_rule()["evidence_state"],
            &decision.0["judges"][0]["status"]
        ],
        ["PASS", "not_validated"]
    );
    create_project("rules: [{id: r, metric: unsafe, max_passes: 0}]", &unnamed)
        .run_gate(&[])
        .assert_reason(3, "evaluator_not_validated");
    create_project(
        &format!("metrics: {{unsafe: {{deterministic: true}}}}\n{CEILING}"),
        &unnamed,
    )
    .run_gate(&[])
    .assert_exit_code(0);
    let unchecked = create_project(
        &format!("require_validated_evaluators: false\n{CEILING}"),
        &make_judged_scores("unsafe", 0, 183),
    );
    assert_eq!(
        unchecked
            .write_file("labels.csv", make_labels("unsafe", [6, 0, 0, 30]))
            .run_gate(&[])
            .assert_exit_code(0)
            .0["judges"][0]["status"],
        "unchecked"
    );
}

#[test]
fn floor_and_ceiling_bounds_are_adjusted_for_recall() {
    for row in load_vectors("miss_adjusted_upper")
        .into_iter()
        .filter(|row| row["caught"] != 14)
    {
        let [flagged, cases, caught, missed] =
            ["flagged", "cases", "caught", "missed"].map(|key| row[key].as_u64().unwrap() as usize);
        let ceiling = decide_with_labels(
            "rules: [{id: r, metric: unsafe, max: 0.99}]",
            &make_judged_scores("unsafe", flagged, cases),
            &make_labels("unsafe", [caught, missed, 0, 60]),
        );
        assert_close(
            ceiling.get_rule()["upper"].as_f64().unwrap(),
            &row["upper"],
            1.0,
        );
        assert_close(
            ceiling.get_rule()["plain"]["upper"].as_f64().unwrap(),
            &row["unadjusted"],
            1.0,
        );
        let floor = decide_with_labels(
            "rules: [{id: r, metric: safe, min: 0.01}]",
            &make_judged_scores("safe", cases - flagged, cases),
            &make_labels("safe", [60, 0, missed, caught]),
        );
        assert_close(
            1.0 - floor.get_rule()["lower"].as_f64().unwrap(),
            &row["upper"],
            1.0,
        );
    }
}

#[test]
fn required_case_count_includes_recall_adjustment() {
    let perfect_labels = make_labels("unsafe", [20, 0, 0, 40]);
    decide_with_labels(
        CEILING,
        &make_judged_scores("unsafe", 0, 200),
        &perfect_labels,
    )
    .assert_exit_code(0);
    let cases = decide_with_labels(
        CEILING,
        &make_judged_scores("unsafe", 0, 183),
        &perfect_labels,
    )
    .assert_exit_code(3)
    .get_rule()["needs"]["cases"]
        .as_u64()
        .unwrap() as usize;
    decide_with_labels(
        CEILING,
        &make_judged_scores("unsafe", 0, cases),
        &perfect_labels,
    )
    .assert_exit_code(0);
    decide_with_labels(
        CEILING,
        &make_judged_scores("unsafe", 0, cases - 1),
        &perfect_labels,
    )
    .assert_exit_code(3);
}

#[test]
fn report_gives_required_label_count() {
    let run = make_judged_scores("unsafe", 65, 5000);
    let short = decide_with_labels(CEILING, &run, &make_labels("unsafe", [6, 0, 0, 40]));
    let needs = &short
        .assert_exit_code(3)
        .assert_next_step("that people find bad")
        .get_rule()["needs"];
    assert_eq!(needs["obstacle"], "few_labels");
    let more = needs["more_labels"].as_u64().unwrap() as usize;
    decide_with_labels(CEILING, &run, &make_labels("unsafe", [6 + more, 0, 0, 40]))
        .assert_exit_code(0);
    decide_with_labels(CEILING, &run, &make_labels("unsafe", [5 + more, 0, 0, 40]))
        .assert_exit_code(3);
    decide_with_labels(
        CEILING,
        &make_judged_scores("unsafe", 90, 5000),
        &make_labels("unsafe", [40, 10, 0, 100]),
    )
    .assert_exit_code(3)
    .assert_next_step("Improve the judge");
}

#[test]
fn fail_uses_unadjusted_interval() {
    let decision = decide_with_labels(
        CEILING,
        &make_judged_scores("unsafe", 20, 200),
        &make_labels("unsafe", [6, 0, 0, 40]),
    );
    assert_eq!(
        decision.assert_exit_code(1).get_rule()["plain"],
        json!(null)
    );
}

#[test]
fn judge_with_zero_recall_is_never_validated() {
    for (bad, good, reason) in [
        (0, 5000, "evaluator_not_validated"),
        (5, 95, "evaluator_not_validated"),
        (8, 92, "evaluator_below_policy_bar"),
        (50, 5000, "evaluator_below_policy_bar"),
    ] {
        decide_with_labels(
            CEILING,
            &make_judged_scores("unsafe", 0, 1000),
            &make_labels("unsafe", [0, bad, 0, good]),
        )
        .assert_reason(3, reason);
    }
}

#[test]
fn requested_label_count_is_minimal() {
    let run = make_judged_scores("unsafe", 0, 1000);
    decide_with_labels(CEILING, &run, &make_labels("unsafe", [2, 0, 0, 40]))
        .assert_reason(3, "evaluator_not_validated")
        .assert_next_step("4 more answers that people say yes to (bad)");
    decide_with_labels(CEILING, &run, &make_labels("unsafe", [5, 0, 0, 40])).assert_exit_code(3);
    decide_with_labels(CEILING, &run, &make_labels("unsafe", [6, 0, 0, 40])).assert_exit_code(0);
}

#[test]
fn labels_apply_to_one_judge_and_version() {
    let run = make_judged_scores("unsafe", 0, 1000);
    for labelled_judge in ["other,1", "j,2", "j,", ","] {
        decide_with_labels(
            CEILING,
            &run,
            &make_table(
                HEADER,
                make_label_rows("unsafe", labelled_judge, [20, 0, 0, 40]),
            ),
        )
        .assert_reason(3, "evaluator_recalibration_required");
    }
    let both = make_table(
        HEADER,
        [
            make_label_rows("unsafe", "old,1", [0, 20, 0, 40]),
            make_label_rows("unsafe", "j,1", [20, 0, 0, 40]),
        ]
        .concat(),
    );
    decide_with_labels(CEILING, &run, &both).assert_exit_code(0);
    decide_with_labels(CEILING, &run.replace(",j,1", ",,"), &both)
        .assert_reason(3, "evaluator_recalibration_required")
        .assert_next_step("--judge");
}

#[test]
fn votes_merge_by_majority_and_tie_counts_against_judge() {
    let votes = "case_id,criterion,label,judge_passed,labelled_by\n\
                 a,unsafe,yes,yes,first\na,unsafe,yes,yes,second\na,unsafe,no,yes,third\n\
                 b,unsafe,yes,no,first\nb,unsafe,no,no,second\nb,unsafe,no,no,second\nc,unsafe,,no,first\n";
    let checked = Sandbox::new()
        .write_file("labels.csv", votes)
        .run_command(&[
            "scores",
            "judge",
            "--labels",
            "labels.csv",
            "--format",
            "json",
        ])
        .parse_json();
    assert_eq!(
        checked["judges"][0]["counts"],
        json!({"tp": 1, "fn": 1, "fp": 0, "tn": 0})
    );
    decide_with_labels(
        CEILING,
        &make_judged_scores("unsafe", 0, 9),
        &format!("{votes}a,unsafe,no,no,fourth\n"),
    )
    .assert_error("inconsistent_labels", "answer_id");
}

#[test]
fn label_under_check_name_does_not_replace_false_negative() {
    let (missed, caught) = (
        make_label_rows("ok_passed", "j,1", [40, 0, 20, 0]),
        make_label_rows("ok", "j,1", [40, 0, 0, 20]),
    );
    let decide_on = |rows: Vec<String>| {
        decide_with_labels(
            "rules: [{id: r, metric: ok, min: 0.5}]",
            &make_judged_scores("ok_passed", 99, 99),
            &make_table(HEADER, rows),
        )
    };
    decide_on(caught.clone()).assert_exit_code(0);
    decide_on([missed, caught].concat()).assert_reason(3, "evaluator_below_policy_bar");
}

#[test]
fn score_and_combination_are_validated_by_their_verdicts() {
    let rows = (0..300).flat_map(|index| {
        [
            format!("c{index},a,true,,j,1"),
            format!("c{index},b,true,,j,1"),
            format!("c{index},tone,,5,j,1"),
        ]
    });
    let run = make_table("case_id,criterion,passed,score,judge,judge_version", rows);
    let policy = "metrics: {both: {all: [a, b]}, tone: {range: [1, 5]}, polite: {from: tone, pass_min: 4}}\n\
                  rules: [{id: both, metric: both, min: 0.9}, {id: weakest, metric: b, min: 0.9}, {id: mean, metric: tone, min: 4}]";
    let decide_on = |parts: &[(&str, [usize; 4])]| {
        decide_with_labels(
            policy,
            &run,
            &make_table(
                HEADER,
                parts
                    .iter()
                    .flat_map(|(name, counts)| make_label_rows(name, "j,1", *counts)),
            ),
        )
    };
    let (strong, weak) = ([40, 0, 0, 30], [40, 0, 0, 7]);
    assert_eq!(
        decide_on(&[("a", strong)]).list_states(),
        ["INSUFFICIENT_EVIDENCE"; 3]
    );
    assert_eq!(
        decide_on(&[("both", strong)]).list_states(),
        ["PASS", "INSUFFICIENT_EVIDENCE", "INSUFFICIENT_EVIDENCE"]
    );
    let all = decide_on(&[("a", strong), ("b", weak), ("polite", strong)]);
    assert_eq!(
        all.assert_exit_code(0).0["rules"][0]["lower"],
        all.0["rules"][1]["lower"]
    );
    let mean_rule = &all.0["rules"][2];
    assert!(mean_rule["lower"].as_f64().unwrap() < mean_rule["plain"]["lower"].as_f64().unwrap());
    decide_on(&[("a", strong), ("b", strong), ("both", [40, 0, 20, 0])])
        .assert_reason(3, "evaluator_below_policy_bar");
}

#[test]
fn scores_judge_exit_code_follows_status() {
    let run_check =
        |counts: &str| Sandbox::new().run_command(&["scores", "judge", "--counts", counts]);
    let codes = [
        "tp=28,fn=2,fp=1,tn=49",
        "tp=3,fn=0,fp=0,tn=9",
        "tp=0,fn=8,fp=0,tn=92",
        "tp=0,fn=0,fp=0,tn=0",
        "tp=1,fn=2",
    ]
    .map(|counts| run_check(counts).exit_code);
    assert_eq!(codes, [0, 3, 1, 3, 2]);
    // Agreement is 77 of 80, and chance would give (30 · 29 + 50 · 51) / 6400, so kappa is 0.92.
    insta::assert_snapshot!(run_check("tp=28,fn=2,fp=1,tn=49").stdout);
}

#[test]
fn named_judge_labels_do_not_validate_unnamed_run() {
    let unnamed_run = make_judged_scores("unsafe", 0, 1000).replace(",j,1", ",,");
    let sandbox = create_project(CEILING, &unnamed_run);
    sandbox.write_file("labels.csv", make_labels("unsafe", [20, 0, 0, 40]));
    sandbox
        .run_gate(&[])
        .assert_reason(3, "evaluator_recalibration_required")
        .assert_next_step("--judge");
    sandbox.run_gate(&["--judge", "j"]).assert_exit_code(0);
    sandbox.write_file(
        "labels.csv",
        make_table(HEADER, make_label_rows("unsafe", ",", [20, 0, 0, 40])),
    );
    sandbox.run_gate(&[]).assert_exit_code(0);
}

#[test]
fn labels_of_two_versions_are_not_pooled() {
    let rows = [
        make_label_rows("unsafe", "j,1", [20, 0, 0, 40]),
        make_label_rows("unsafe", "j,2", [20, 0, 0, 40]),
    ];
    let run = make_judged_scores("unsafe", 0, 1000).replace(",j,1", ",j,");
    decide_with_labels(CEILING, &run, &make_table(HEADER, rows.concat()))
        .assert_reason(3, "evaluator_recalibration_required");
}

/// Correct labels on 60 answers to `case_count` cases. The answers to even cases are bad.
fn make_repeated_labels(case_count: usize) -> String {
    let rows = (0..60).map(|index| {
        let is_bad = index % 2 == 0;
        format!(
            "c{},unsafe,{is_bad},{is_bad},j,1,answer-{index}",
            index % case_count
        )
    });
    make_table(&format!("{HEADER},answer_id"), rows)
}

#[test]
fn labels_on_one_case_count_once_except_under_suite_inference() {
    let (run, labels) = (
        make_judged_scores("unsafe", 0, 1000),
        make_repeated_labels(6),
    );
    let report = decide_with_labels(CEILING, &run, &labels);
    report.assert_reason(3, "evaluator_not_validated");
    assert_eq!(
        report.0["judges"][0]["check"]["counts"],
        json!({"tp": 3, "fn": 0, "fp": 0, "tn": 3})
    );
    assert_eq!(report.0["judges"][0]["dependent_labels"], 54);
    let report = decide_with_labels(&format!("inference: suite\n{CEILING}"), &run, &labels);
    assert_eq!(
        report.assert_exit_code(0).0["judges"][0]["check"]["labels"],
        60
    );
}

#[test]
fn labels_on_one_cluster_count_once() {
    let rows = (0..1000).map(|index| format!("c{index},unsafe,false,j,1,{}", index / 10));
    let run = make_table("case_id,criterion,passed,judge,judge_version,cluster", rows);
    let report = decide_with_labels(CEILING, &run, &make_repeated_labels(60));
    // Each of the 6 clusters has both classes, and they alternate so that both recalls get labels.
    assert_eq!(
        report.0["judges"][0]["check"]["counts"],
        json!({"tp": 3, "fn": 0, "fp": 0, "tn": 3})
    );
}

#[test]
fn slice_is_adjusted_by_its_own_labels() {
    let rows = (0..2000).map(|index| {
        format!(
            "l{index},unsafe,false,j,1,{}",
            if index < 1000 { "first" } else { "second" }
        )
    });
    let run = make_table("case_id,criterion,passed,judge,judge_version,topic", rows);
    let policy = "rules: [{id: a, metric: unsafe, max: 0.02, where: {topic: first}}, {id: b, metric: unsafe, max: 0.02, where: {topic: second}}]";
    let report = decide_with_labels(policy, &run, &make_labels("unsafe", [20, 0, 0, 40]));
    assert_eq!(report.list_states(), ["PASS", "INSUFFICIENT_EVIDENCE"]);
    assert!(
        report.0["rules"][1]["needs"]["more_labels"]
            .as_u64()
            .unwrap()
            > 0
    );
}

#[test]
fn unnamed_vote_does_not_double_named_vote() {
    let votes = "case_id,criterion,label,judge_passed,labelled_by\n\
                 a,unsafe,no,no,\na,unsafe,no,no,first\na,unsafe,no,no,First\na,unsafe,yes,no,second\n";
    let output = Sandbox::new()
        .write_file("labels.csv", votes)
        .run_command(&[
            "scores",
            "judge",
            "--labels",
            "labels.csv",
            "--format",
            "json",
        ]);
    assert_eq!(
        output.parse_json()["judges"][0]["counts"],
        json!({"tp": 0, "fn": 1, "fp": 0, "tn": 0})
    );
}
