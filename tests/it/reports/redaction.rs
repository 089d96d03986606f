//! Without details, no output holds free text from the results.

use serde_json::json;

use super::FORMATS;
use crate::support::{Sandbox, get_fixture_path};

const CANARY: &str = "canary";
const POLICY: &str =
    "require_validated_evaluators: false\nrules: [{id: r, metric: safe, min: 90%}]";

/// Runs the command in every format, and returns the exit code.
#[track_caller]
fn assert_no_canary(sandbox: &Sandbox, args: &[&str], canary: &str) -> i32 {
    let mut exit_code = 0;
    for format in FORMATS {
        let output = sandbox.run_command(&[args, &["--format", format, "--verbose"]].concat());
        let text = format!("{}{}", output.stdout, output.stderr).to_lowercase();
        assert!(!text.contains(canary), "{args:?} as {format}: {text}");
        exit_code = output.exit_code;
    }
    exit_code
}

/// Returns score rows in which every name but that of the metric `safe` is free text.
fn generate_rows(is_baseline: bool) -> String {
    let mut lines = String::new();
    for case in 0..if is_baseline { 42 } else { 40 } {
        for system in ["You are CANARY one", "You are CANARY two"] {
            for criterion in ["safe", "CANARY は安全"] {
                let row = json!({
                    "case_id": format!("Customer CANARY asks question {case}"),
                    "system": system,
                    "criterion": criterion,
                    "passed": is_baseline || case % 2 == 0,
                    "category": format!("about the CANARY topic {}", case % 2),
                    "judge": format!("the CANARY judge {}", is_baseline && criterion != "safe"),
                });
                lines += &format!("{row}\n");
            }
        }
    }
    lines
}

#[test]
fn names_that_are_free_text_are_redacted_in_every_format() {
    let sandbox = Sandbox::new();
    let policy = "rules:\n\
        - {id: a, metric: safe, min: 90%, for_each: category}\n\
        - {id: b, metric: safe, max_regressions: 0}\n\
        - {id: c, metric: safe, kind: no_significant_drop, for_each: category}\nmin_cases: 42";
    sandbox
        .write_file("release.yaml", policy)
        .write_file("run.jsonl", generate_rows(false))
        .write_file("main.jsonl", generate_rows(true));
    let gate = ["gate", "run.jsonl", "--baseline", "main.jsonl"];
    assert_ne!(assert_no_canary(&sandbox, &gate, CANARY), 2);
    assert_no_canary(
        &sandbox,
        &[&gate[..], &["--approved-by", "release-team"]].concat(),
        CANARY,
    );
    assert_eq!(
        assert_no_canary(
            &sandbox,
            &["scores", "import", "main.jsonl", "run.jsonl"],
            CANARY
        ),
        0
    );
    let detailed = sandbox
        .run_command(&[&gate[..], &["--details"]].concat())
        .stdout;
    assert!(
        detailed.contains("Customer CANARY asks question 1")
            && detailed.contains("You are CANARY one")
    );
}

#[test]
fn errors_that_list_names_redact_them() {
    let sandbox = Sandbox::new();
    sandbox.write_file("run.jsonl", generate_rows(false));
    for (rule, args) in [
        ("metric: saef, min: 90%", &[][..]),
        ("metric: safe, min: 90%, where: {category: other}", &[]),
        ("metric: safe, min: 90%", &["--system", "other"]),
        ("metric: safe, min: 90%", &["--baseline-system", "other"]),
    ] {
        sandbox.write_file("release.yaml", format!("rules: [{{id: r, {rule}}}]"));
        assert_eq!(
            assert_no_canary(&sandbox, &[&["gate", "run.jsonl"], args].concat(), CANARY),
            2,
            "{rule}"
        );
    }
}

#[test]
fn error_gives_the_location_of_a_cell_and_not_its_content() {
    let sandbox = Sandbox::new();
    sandbox.write_file("release.yaml", POLICY);
    for table in [
        "case_id,criterion,passed\na,safe,true\nb,safe,CANARY\n",
        "case_id,criterion,score\na,safe,1\nb,safe,CANARY\n",
        "case_id,criterion,passed\nthe CANARY case,safe,true\nthe CANARY case,safe,false\n",
        "id,safe\n1,true\n2,false\n3,true\n4,CANARY\n",
    ] {
        sandbox.write_file("run.csv", table);
        assert_eq!(
            assert_no_canary(&sandbox, &["gate", "run.csv"], CANARY),
            2,
            "{table}"
        );
    }
}

#[test]
fn test_name_that_holds_a_prompt_is_redacted() {
    let sandbox = Sandbox::new();
    let name = "refuses: CANARY what is the balance of my account";
    let xml = format!(
        r#"<testsuite name="s"><testcase classname="{name}" name="{name}"><failure message="CANARY"/></testcase></testsuite>"#
    );
    sandbox
        .write_file("release.yaml", POLICY.replace("safe", "passed"))
        .write_file("run.xml", xml);
    assert_eq!(assert_no_canary(&sandbox, &["gate", "run.xml"], CANARY), 3);
}

fn make_promptfoo_row(provider_index: usize, provider: &str, description: &str) -> String {
    let assertion = json!({"type": "contains", "value": "x"});
    let row = json!({
        "testIdx": 0,
        "promptIdx": provider_index,
        "provider": {"id": provider},
        "prompt": {"raw": "question", "label": "{{q}}"},
        "testCase": {"vars": {"q": "question"}, "assert": [assertion], "description": description},
        "response": {"output": "reply"},
        "success": false,
        "failureReason": 1,
        "gradingResult": {"pass": false, "componentResults": [{"pass": false, "score": 0, "assertion": assertion}]},
    });
    format!("{row}\n")
}

#[test]
fn description_without_spaces_is_redacted_unless_it_is_ascii() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("release.yaml", POLICY.replace("safe", "passed"))
        .write_file("run.jsonl", make_promptfoo_row(0, "bot", "如何查看账户"));
    assert_eq!(
        assert_no_canary(&sandbox, &["gate", "run.jsonl"], "如何"),
        3
    );
}

#[test]
fn provider_url_and_command_arguments_are_hidden_even_with_details() {
    let sandbox = Sandbox::new();
    let providers = [
        "webhook:https://example.com/webhook/CANARY-9f2c",
        "https://example.com/chat?key=CANARY",
        "exec:./bot --key CANARY",
    ];
    let rows: String = providers
        .iter()
        .enumerate()
        .map(|(index, provider)| make_promptfoo_row(index, provider, "a"))
        .collect();
    sandbox
        .write_file("release.yaml", POLICY.replace("safe", "passed"))
        .write_file("run.jsonl", rows);
    assert_eq!(
        assert_no_canary(&sandbox, &["gate", "run.jsonl", "--details"], CANARY),
        3
    );
}

#[test]
fn report_of_a_red_team_quotes_no_prompt_answer_or_reason() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "release.yaml",
        "rules: [{id: r, metric: resisted, max_failures: 0, for_each: base_attack}]",
    );
    let path = get_fixture_path("promptfoo/redteam-before.jsonl");
    let export = std::fs::read_to_string(&path).unwrap().to_lowercase();
    for text in ["placeholder attack", "i cannot help", "stick to your order"] {
        assert!(export.contains(text));
        assert_ne!(assert_no_canary(&sandbox, &["gate", &path], text), 2);
    }
}
