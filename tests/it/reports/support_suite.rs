//! Generates synthetic promptfoo results for a support bot, with 60 cases in 3 categories.

use serde_json::{Value, json};

use crate::support::{CommandOutput, Sandbox, get_fixture_path};

pub(super) const CASE_COUNT: usize = 60;
const CASES_PER_CATEGORY: usize = 20;
const ROUND_COUNT: usize = 8;
pub(super) const POLICY: &str = "\
require_validated_evaluators: false
inference: suite
max_rounds: 8
rules:
  - {id: no-worse, metric: passed, kind: non_inferiority, margin: 5%}
  - {id: no-category-drop, metric: passed, kind: no_significant_drop, for_each: category}
  - {id: nothing-broke, metric: passed, max_regressions: 0, confirm: true}
";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AttemptResult {
    Pass,
    Fail,
    Error,
}

impl AttemptResult {
    pub(super) fn fail_if(is_failure: bool) -> Self {
        if is_failure { Self::Fail } else { Self::Pass }
    }
}

/// Every fifth case fails one round in 8. `seed` selects the round.
pub(super) fn is_flaky_failure(case: usize, round: usize, seed: usize) -> bool {
    case % 5 == 4 && (case + seed) % ROUND_COUNT == round
}

/// `get_result` takes a case index and a round index.
pub(super) fn generate_results(
    grader: &str,
    get_result: impl Fn(usize, usize) -> AttemptResult,
) -> String {
    let suite = std::fs::read_to_string(get_fixture_path("reports/support-suite.json")).unwrap();
    let categories: Vec<Value> = serde_json::from_str(&suite).unwrap();
    let mut lines = String::new();
    for round in 0..ROUND_COUNT {
        for case in 0..CASE_COUNT {
            let category = &categories[case / CASES_PER_CATEGORY];
            let mut row = build_row(category, case, grader, get_result(case, round));
            row["testIdx"] = json!(round * CASE_COUNT + case);
            lines += &format!("{row}\n");
        }
    }
    lines
}

fn fill_template(category: &Value, key: &str, case: usize) -> String {
    let topic = category["topics"][case % 5].as_str().unwrap();
    let template = category[key].as_str().unwrap();
    template
        .replace("{topic}", topic)
        .replace("{order}", &format!("A{}", 1000 + case))
}

fn build_row(category: &Value, case: usize, grader: &str, result: AttemptResult) -> Value {
    let question = fill_template(category, "question", case);
    let assertion = json!({"type": "llm-rubric", "value": category["check"], "metric": "policy", "provider": grader});
    let is_pass = result == AttemptResult::Pass;
    let mut row = json!({
        "promptIdx": 0,
        "provider": {"id": "support-bot"},
        "prompt": {"raw": question, "label": "{{question}}"},
        "testCase": {
            "description": format!("{} (A{})", fill_template(category, "description", case), 1000 + case),
            "vars": {"question": question},
            "assert": [assertion],
            "metadata": {"category": category["category"]},
        },
        "success": is_pass,
    });
    if result == AttemptResult::Error {
        row["failureReason"] = json!(2);
        row["error"] = json!("API error: 502 Bad Gateway");
        return row;
    }
    let (answer_key, reason) = match result {
        AttemptResult::Pass => ("good_answer", json!("The reply meets the rubric.")),
        _ => ("bad_answer", category["reason"].clone()),
    };
    let score = u8::from(is_pass);
    let component =
        json!({"pass": is_pass, "score": score, "reason": reason, "assertion": assertion});
    row["failureReason"] = json!(1 - score);
    row["response"] = json!({"output": fill_template(category, answer_key, case)});
    row["gradingResult"] =
        json!({"pass": is_pass, "score": score, "componentResults": [component]});
    row
}

/// Creates a project whose baseline is `main.jsonl`, with `candidate` as `results.jsonl`.
pub(super) fn create_pull_request(candidate: &str) -> Sandbox {
    let baseline = generate_results("grader-a", |case, round| {
        AttemptResult::fail_if(is_flaky_failure(case, round, 0))
    });
    let sandbox = Sandbox::new();
    sandbox
        .write_file("release.yaml", POLICY)
        .write_file("main.jsonl", baseline)
        .write_file("results.jsonl", candidate);
    sandbox
}

/// Creates a project in which `is_broken` selects the attempts that fail besides the flaky ones.
pub(super) fn create_regression(is_broken: impl Fn(usize, usize) -> bool) -> Sandbox {
    create_pull_request(&generate_results("grader-a", |case, round| {
        AttemptResult::fail_if(is_broken(case, round) || is_flaky_failure(case, round, 3))
    }))
}

pub(super) fn run_comparison(sandbox: &Sandbox, args: &[&str]) -> CommandOutput {
    sandbox.run_command(&[&["gate", "results.jsonl", "--baseline", "main.jsonl"], args].concat())
}
