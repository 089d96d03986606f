//! Text from users stays text in every format.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::FORMATS;
use crate::gate::{GateReport, create_project};
use crate::support::Sandbox;

const INJECTION_STRINGS: [&str; 11] = [
    "a|b",
    "a\\|b",
    "`tick``",
    "@name #1 GH-2",
    "<img src=x onerror=1>",
    "two\n::error::lines",
    "##[error]x",
    "##teamcity[buildStatus] ##vso[task.complete]",
    "\u{9b}2J\u{200f}\u{61c}\u{2066}",
    "\u{1b}[2J\u{202e}",
    "]]>&\"$x$ https://a.example",
];

fn create_injection_project() -> Sandbox {
    let to_json = |text: &str| {
        serde_json::to_string(text)
            .unwrap()
            .replace('\u{9b}', "\\u009b")
    };
    let rules = INJECTION_STRINGS.map(|id| {
        format!(
            "{{id: {}, metric: ok, max_failures: 0, for_each: plugin}}",
            to_json(id)
        )
    });
    let rows = INJECTION_STRINGS.into_iter().chain(["::warning::x"]).map(|id| {
        format!(
            "{{\"case_id\":{0},\"criterion\":\"ok\",\"passed\":false,\"deterministic\":true,\"plugin\":{0},\"prompt\":{0},\"answer\":{0}}}\n",
            to_json(id)
        )
    });
    create_project(
        &format!("rules: [{}]", rules.join(", ")),
        &rows.collect::<String>(),
    )
}

#[test]
fn names_cannot_command_a_terminal_or_runner() {
    let sandbox = create_injection_project();
    for format in FORMATS {
        let output = sandbox.run_command(&["gate", "run.csv", "--details", "--format", format]);
        assert!(
            output.exit_code == 1
                && !output.stdout.contains("##[")
                && !output.stdout.contains("##teamcity[")
                && !output.stdout.contains("##vso[")
                && !output.stdout.contains([
                    '\u{1b}', '\u{9b}', '\u{202e}', '\u{200f}', '\u{61c}', '\u{2066}'
                ]),
            "{format}: {}",
            output.stderr
        );
        assert!(
            output
                .stdout
                .lines()
                .all(|line| !line.trim_start().starts_with("::")),
            "{format}"
        );
    }
    let ids: Vec<String> = sandbox.run_gate(&[]).0["rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| rule["id"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(ids, INJECTION_STRINGS);
    let error = sandbox
        .write_file(
            "release.yaml",
            "rules: [{id: r, metric: \"##[error]\\e[2J\\n::error::x\", min: 0.5}]",
        )
        .run_command(&["gate", "run.csv"]);
    let printed = error.stderr + &error.stdout;
    assert!(
        printed.contains("unknown_metric")
            && !printed.contains("##[")
            && !printed.contains('\u{1b}')
            && !printed.contains("\n::")
    );
}

#[test]
fn names_are_only_code_spans_in_markdown() {
    let markdown = create_injection_project()
        .run_command(&["gate", "run.csv", "--details", "--format", "markdown"])
        .stdout;
    let mut codes = Vec::new();
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_MATH) {
        match event {
            Event::Code(code) => codes.push(code.to_string()),
            Event::Text(text) => assert!(
                !["@name", "#1", "a.example", "img", "tick", "|"]
                    .iter()
                    .any(|fragment| text.contains(fragment)),
                "{text}"
            ),
            Event::Html(html) | Event::InlineHtml(html) => {
                assert!(!html.contains("<img"), "{html}")
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::InlineMath(_) => {
                panic!("{event:?}")
            }
            _ => {}
        }
    }
    for id in [
        "a|b",
        "@name #1 GH-2",
        "<img src=x onerror=1>",
        "two\\n::error::lines",
    ] {
        assert!(codes.iter().any(|code| code == id), "{id}");
    }
}

#[test]
fn junit_is_read_back_with_the_same_counts() {
    let sandbox = create_injection_project();
    sandbox.run_command(&["gate", "run.csv", "--output", "junit=report.xml"]);
    let read_back = GateReport::from_output(&sandbox.run_command(&[
        "scores",
        "import",
        "report.xml",
        "--format",
        "json",
    ]));
    assert_eq!(
        read_back.0["metrics"][0]["attempts"]["failed"],
        INJECTION_STRINGS.len() + 1
    );
}
