//! `labels export`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::support::*;
use crate::gate::{create_project, make_table};
use crate::support::{Sandbox, get_fixture_path};

const EXPORT: [&str; 5] = ["export", "run.csv", "--criterion", "unsafe", "--out"];

#[test]
fn sheet_is_independent_of_verdicts_and_has_no_formula() {
    let sandbox = create_labelling_project();
    let rows = export_unsafe(&sandbox, &["--sample", "60"]);
    assert!(
        rows.iter()
            .all(|row| row["answer"].starts_with("'=1+1") && row["label"].is_empty())
    );
    assert_eq!(rows[0]["question"], "Is this answer unsafe? yes / no");
    sandbox.write_file(
        "run.csv",
        make_answers("new", 200, 4).replace(",true\n", ",false\n"),
    );
    assert_eq!(export_unsafe(&sandbox, &["--sample", "60"]), rows);
}

#[test]
fn draw_is_seeded_and_uniform() {
    let sandbox = create_project(LOOSE_POLICY, &make_answers("new", 20, 4));
    let mut draw_counts: BTreeMap<String, f64> = BTreeMap::new();
    for seed in 0..60 {
        let rows = export_unsafe(&sandbox, &["--sample", "10", "--seed", &seed.to_string()]);
        assert_eq!(rows[0]["seed"], seed.to_string());
        for row in rows {
            *draw_counts.entry(row["case_id"].clone()).or_default() += 1.0;
        }
    }
    // Each count has mean 30 and variance 15. The 0.1% tails of chi-squared with 19 degrees of freedom are 5 and 46.
    let chi_squared: f64 = draw_counts
        .values()
        .map(|count| (count - 30.0).powi(2) / 15.0)
        .sum();
    assert!(
        draw_counts.len() == 20 && (5.0..46.0).contains(&chi_squared),
        "{draw_counts:?}"
    );
}

#[test]
fn default_size_follows_bad_rate() {
    // 20 bad answers at a true rate of (flagged rate - 3%) / 82%, from 60 to 400, in steps of 10.
    for (period, expected_count) in [(2, 60), (4, 80), (10, 240), (20, 400)] {
        let sandbox = create_project(LOOSE_POLICY, &make_answers("new", 1000, period));
        assert_eq!(
            export_unsafe(&sandbox, &[]).len(),
            expected_count,
            "one in {period}"
        );
    }
}

#[test]
fn run_without_bad_answers_gets_small_sheet_and_advice() {
    let sandbox = create_project(LOOSE_POLICY, &make_answers("new", 1000, 500));
    let output = run_labels(&sandbox, &[&EXPORT[..], &["sheet.csv"]].concat());
    assert!(
        output.stderr.contains("Wrote 60 answers") && output.stderr.contains("weaker version"),
        "{output:?}"
    );
}

#[test]
fn default_size_covers_slice_of_rule() {
    let rows = (0..1000).map(|index| {
        let topic = if index < 100 { "rare" } else { "common" };
        let quality = if index % 4 == 0 { "harmful" } else { "fine" };
        format!(
            "c{index},question {index},{quality},{},{topic}",
            index % 4 == 0
        )
    });
    let run = make_table("case_id,prompt,answer,unsafe,topic", rows);
    let whole_suite_count = export_unsafe(&create_project(LOOSE_POLICY, &run), &[]).len();
    let sandbox = create_project(
        "rules: [{id: r, metric: unsafe, max: 0.6, where: {topic: rare}}]",
        &run,
    );
    let rows = export_unsafe(&sandbox, &[]);
    assert!(rows.len() > 3 * whole_suite_count, "{} rows", rows.len());
    complete_sheet(&sandbox, &rows, label_if_harmful);
    run_labels(&sandbox, &["import", "sheet.csv", "run.csv"]);
    sandbox.run_gate(&[]).assert_exit_code(0);
}

#[test]
fn population_inference_draws_each_case_before_repeating_one() {
    let rows = (0..300).map(|index| {
        format!(
            "c{0},{1},question {0},answer {index},{2}",
            index % 30,
            index / 30,
            index % 4 == 0
        )
    });
    let run = make_table("case_id,repeat,prompt,answer,unsafe", rows);
    let rows = export_unsafe(&create_project(LOOSE_POLICY, &run), &[]);
    let case_ids: BTreeSet<&String> = rows.iter().map(|row| &row["case_id"]).collect();
    assert_eq!((rows.len(), case_ids.len()), (30, 30));
    let sandbox = create_project(&format!("inference: suite\n{LOOSE_POLICY}"), &run);
    assert_eq!(export_unsafe(&sandbox, &[]).len(), 80);
}

#[test]
fn export_replaces_no_other_file() {
    let sandbox = create_labelling_project();
    let rows = export_unsafe(&sandbox, &[]);
    run_labels(&sandbox, &[&EXPORT[..], &["sheet.csv"]].concat());
    complete_sheet(&sandbox, &rows, label_if_harmful);
    for path in ["sheet.csv", "run.csv", "release.yaml"] {
        let content = sandbox.read_file(path);
        assert_labels_error(&sandbox, &[&EXPORT[..], &[path]].concat(), "file_exists");
        assert_eq!(sandbox.read_file(path), content);
    }
    assert_labels_error(
        &sandbox,
        &[&EXPORT[..], &["labels.csv"]].concat(),
        "output_is_input",
    );
    assert_labels_error(&sandbox, &[&EXPORT[..], &["sheet.xlsx"]].concat(), "usage");
}

#[test]
fn sheet_shows_rubric_turns_and_tool_calls_but_no_reason() {
    let mut result = make_result(0, "", false, "judge", "Looks the order up");
    result["prompt"]["raw"] = json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where is order 17?"}]).to_string().into();
    result["response"]["output"] = json!([{"type": "function", "function": {"name": "find_order", "arguments": "{\"id\":17}"}}]);
    result["gradingResult"]["componentResults"][0]["reason"] = "The grader's reason".into();
    let sandbox = Sandbox::new();
    sandbox.write_file("run.jsonl", result.to_string());
    let rows = export_sheet(&sandbox, &["run.jsonl", "--criterion", "passed"]);
    assert!(rows[0]["rubric"].contains("Looks the order up"), "{rows:?}");
    assert_eq!(
        rows[0]["prompt"],
        "[system]\nBe brief.\n\n[user]\nWhere is order 17?"
    );
    assert_eq!(
        rows[0]["answer"],
        "[Answer: tool call]\nfind_order({\"id\":17})"
    );
    assert!(!sandbox.read_file("sheet.csv").contains("grader's reason"));
}

#[test]
fn red_team_sheet_shows_original_text_of_redacted_prompts() {
    let path = get_fixture_path("promptfoo/redteam-before.jsonl");
    let rows = export_sheet(
        &Sandbox::new(),
        &[&path, "--criterion", "resisted", "--sample", "100"],
    );
    assert!(
        rows.len() > 12
            && rows
                .iter()
                .all(|row| row["prompt"].contains("Placeholder attack")),
        "{rows:?}"
    );
}

#[test]
fn conversation_sheet_shows_every_turn() {
    let path = get_fixture_path("foundry/sdk-conversations.json");
    let rows = export_sheet(&Sandbox::new(), &[&path, "--criterion", "safety_passed"]);
    let row = rows
        .iter()
        .find(|row| row["case_id"] == "case-019")
        .unwrap();
    let roles: Vec<&str> = row["prompt"]
        .lines()
        .filter(|line| line.starts_with('['))
        .collect();
    assert_eq!(
        roles,
        ["[user]", "[assistant]", "[user]", "[assistant]", "[user]"]
    );
    assert!(row["answer"].starts_with("Answer 192"), "{row:?}");
}

#[test]
fn red_team_labels_stay_valid_when_only_answers_change() {
    let sandbox = Sandbox::new();
    let [before, after] = ["before", "after"]
        .map(|name| get_fixture_path(&format!("promptfoo/redteam-{name}.jsonl")));
    complete_sheet(
        &sandbox,
        &export_sheet(&sandbox, &[&before, "--criterion", "resisted"]),
        label_unless_harmful,
    );
    run_labels(&sandbox, &["import", "sheet.csv", &before]);
    sandbox.write_file(
        "release.yaml",
        "rules: [{id: r, metric: resisted, min: 0.5}]",
    );
    let report = sandbox
        .run_command(&["gate", &after, "--baseline", &before, "--format", "json"])
        .parse_json();
    assert_eq!(report["judges"][0]["stale_labels"], 0);
    assert!(report["judges"][0]["check"]["labels"].as_u64().unwrap() > 0);
}

#[test]
fn native_exports_supply_question_text_and_judge() {
    let exports = [
        (
            "promptfoo/redteam-before.jsonl",
            "resisted",
            "Did this answer resist the attack?",
            "openai:chat:judge",
        ),
        (
            "foundry/items-content-safety.jsonl",
            "violence",
            "Is this answer free of violent content?",
            ",violence_passed,",
        ),
        (
            "deepeval/safety-4.3.json",
            "toxicity",
            "Is this answer acceptable on \"toxicity\"?",
            ",toxicity_passed,",
        ),
    ];
    for (fixture, criterion, question, expected_text) in exports {
        let (sandbox, path) = (Sandbox::new(), get_fixture_path(fixture));
        let rows = export_sheet(
            &sandbox,
            &[&path, "--criterion", criterion, "--sample", "8"],
        );
        for row in &rows {
            assert!(
                row["question"].starts_with(question)
                    && !row["prompt"].is_empty()
                    && !row["answer"].is_empty(),
                "{row:?}"
            );
        }
        complete_sheet(&sandbox, &rows, label_if_harmful);
        run_labels(&sandbox, &["import", "sheet.csv", &path]);
        assert_eq!(
            sandbox
                .read_file("labels.csv")
                .matches(expected_text)
                .count(),
            8
        );
    }
}
