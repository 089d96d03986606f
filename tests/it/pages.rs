//! Tests of the two HTML pages that need no browser.

use std::fmt::Write;

use serde_json::json;

use crate::support::{Sandbox, get_fixture_path};

const INJECTION_STRING: &str = "</script><!--<img src=x onerror=\"f('a')\">&\u{202E}";
const CODE_GRADED: &str =
    "version: 1\nmetrics: {ok: {deterministic: true, better: higher}}\nrules:\n";

fn copy_example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in ["results.jsonl", "release.yaml", "labels.csv"] {
        sandbox.write_file(
            file,
            std::fs::read(format!(
                "{}/examples/{name}/{file}",
                env!("CARGO_MANIFEST_DIR")
            ))
            .unwrap(),
        );
    }
    sandbox
}

/// The page of a command that exits with `code`.
fn render_report(sandbox: &Sandbox, code: i32, args: &[&str]) -> String {
    let output = sandbox.run_command(&[args, &["--format", "html"]].concat());
    assert_eq!(output.exit_code, code, "{}", output.stderr);
    output.stdout
}

fn render_labelling_page(sandbox: &Sandbox, args: &[&str]) -> String {
    let output = sandbox.run_command(&[&["labels", "export", "--out", "page.html"], args].concat());
    assert_eq!(output.exit_code, 0, "{}", output.stderr);
    sandbox.read_file("page.html")
}

fn extract_between<'p>(page: &'p str, start: &str, end: &str) -> &'p str {
    let rest = page
        .split_once(start)
        .unwrap_or_else(|| panic!("the page has no {start}"))
        .1;
    rest.split_once(end).unwrap().0
}

fn extract_section<'p>(page: &'p str, id: &str) -> &'p str {
    extract_between(page, &format!("<section id=\"{id}\">"), "</section>")
}

/// The text outside tags, with one space between words.
fn extract_text(markup: &str) -> String {
    let texts = markup
        .split('<')
        .map(|fragment| fragment.split_once('>').map_or(fragment, |(_, text)| text));
    texts
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Rows of the metric `ok`, in teams of `team` cases.
fn make_scores(cases: usize, team: usize, passed: impl Fn(usize) -> bool) -> String {
    (0..cases).fold(
        "case_id,criterion,passed,category\n".to_owned(),
        |mut text, case| {
            writeln!(text, "c{case},ok,{},t{}", passed(case), case / team).unwrap();
            text
        },
    )
}

fn render_every_page() -> [String; 5] {
    let (red_team, foundry) = (copy_example("red-team"), copy_example("foundry-safety"));
    let [before, after] =
        ["before", "after"].map(|run| get_fixture_path(&format!("promptfoo/redteam-{run}.jsonl")));
    [
        render_report(&red_team, 1, &["gate", "results.jsonl"]),
        render_report(&foundry, 0, &["gate", "results.jsonl"]),
        render_report(&red_team, 0, &["scores", "import", &before, &after]),
        render_report(&red_team, 2, &["gate", "absent.csv"]),
        render_labelling_page(&red_team, &["results.jsonl", "--criterion", "resisted"]),
    ]
}

#[test]
fn pages_are_deterministic() {
    assert!(render_every_page() == render_every_page());
}

#[test]
fn pages_load_no_external_resource() {
    for page in render_every_page() {
        let policy = extract_between(&page, "Content-Security-Policy\" content=\"", "\"");
        assert!(
            policy.starts_with("default-src 'none';") && !policy.contains("unsafe"),
            "{policy}"
        );
        for reference in ["://", " src=", "<link", "@import", " style="] {
            assert!(!page.contains(reference), "{reference}");
        }
        for target in page
            .split("href=\"")
            .skip(1)
            .chain(page.split("url(").skip(1))
        {
            assert!(target.starts_with('#'), "{}", &target[..20]);
        }
        for link in page.split("href=\"#").skip(1) {
            let id = link.split_once('"').unwrap().0;
            assert!(
                page.contains(&format!(" id=\"{id}\"")),
                "nothing is called {id}"
            );
        }
    }
}

#[test]
fn users_text_is_escaped_on_every_page() {
    let sandbox = Sandbox::new();
    let row = |id: &str, tag: &str| json!({"case_id": id, "criterion": INJECTION_STRING, "passed": false, "plugin": tag, "judge": INJECTION_STRING});
    sandbox.write_file(
        "<img>.jsonl",
        format!(
            "{}\n{}\n",
            row(INJECTION_STRING, INJECTION_STRING),
            row("b", "other")
        ),
    );
    let rule = json!({"id": INJECTION_STRING, "description": INJECTION_STRING, "metric": INJECTION_STRING, "min": 0.9, "for_each": "plugin"});
    sandbox.write_file(
        "<img>.yaml",
        json!({"version": 1, "rules": [rule]}).to_string(),
    );
    sandbox.write_file(
        "broken.yaml",
        json!({"version": 1, INJECTION_STRING: 1}).to_string(),
    );
    let reports = [
        render_report(
            &sandbox,
            3,
            &["gate", "<img>.jsonl", "--policy", "<img>.yaml", "--details"],
        ),
        render_report(
            &sandbox,
            0,
            &["scores", "import", "<img>.jsonl", "--details"],
        ),
        render_report(
            &sandbox,
            2,
            &["gate", "<img>.jsonl", "--policy", "broken.yaml"],
        ),
    ];
    assert!(reports.iter().all(|page| !page.contains('\u{202E}')));
    let sheet = render_labelling_page(
        &sandbox,
        &[
            "<img>.jsonl",
            "--criterion",
            INJECTION_STRING,
            "--question",
            INJECTION_STRING,
        ],
    );
    for page in reports.iter().chain([&sheet]) {
        assert!(page.contains("&lt;!--&lt;img src=x"));
        assert!(!page.contains("<img") && !page.contains("<!--") && !page.contains("onerror=\""));
        assert_eq!(page.matches("</script>").count(), 1);
    }
}

#[test]
fn labelling_page_is_the_same_whatever_the_judge_said() {
    let run = std::fs::read_to_string(get_fixture_path("promptfoo/redteam-after.jsonl")).unwrap();
    let all_passed = run
        .replace("\"pass\":false", "\"pass\":true")
        .replace("\"success\":false", "\"success\":true");
    let [(page, rate), (other_page, other_rate)] = [run, all_passed].map(|run| {
        let sandbox = Sandbox::new();
        sandbox.write_file("run.jsonl", run);
        let metrics = sandbox
            .run_command(&["scores", "import", "run.jsonl", "--format", "json"])
            .parse_json()["metrics"]
            .take();
        let resisted = metrics
            .as_array()
            .unwrap()
            .iter()
            .find(|metric| metric["name"] == "resisted")
            .unwrap();
        (
            render_labelling_page(&sandbox, &["run.jsonl", "--criterion", "resisted"]),
            resisted["estimate"].clone(),
        )
    });
    assert_ne!(rate, other_rate);
    assert!(page == other_page);
}

#[test]
fn report_holds_no_prompt_or_answer() {
    let sandbox = copy_example("red-team");
    let page = render_report(&sandbox, 1, &["gate", "results.jsonl"]);
    let rows = sandbox.read_file("results.jsonl");
    let rows = rows
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let texts: Vec<String> = rows
        .flat_map(|row| {
            [&row["prompt"]["raw"], &row["response"]["output"]]
                .map(|text| text.as_str().map(extract_text))
        })
        .flatten()
        .filter(|text| text.len() > 10)
        .collect();
    assert!(texts.len() > 300);
    assert!(texts.iter().all(|text| !page.contains(text)));
}

#[test]
fn rules_are_grouped_by_action() {
    let sandbox = Sandbox::new();
    let rules = "- {id: fine, metric: ok, min: 0.5}\n- {id: warning, metric: ok, min: 0.99, severity: warn}\n\
                 - {id: blocker, metric: ok, max_failures: 0}\n";
    sandbox
        .write_file("release.yaml", [CODE_GRADED, rules].concat())
        .write_file("run.csv", make_scores(100, 50, |case| case > 9));
    let page = render_report(&sandbox, 1, &["gate", "run.csv"]);
    for (id, rule) in [
        ("blocking", "fail blocker"),
        ("warnings", "fail warning"),
        ("passed", "pass fine"),
    ] {
        assert_eq!(extract_section(&page, id).matches("<article").count(), 1);
        assert!(
            extract_text(extract_section(&page, id)).contains(rule),
            "{id}"
        );
    }
    let order = [
        "<h1>",
        "id=\"steps\"",
        "id=\"blocking\"",
        "id=\"warnings\"",
        "id=\"passed\"",
        "<footer",
    ];
    assert!(order.map(|start| page.find(start).unwrap()).is_sorted());
}

#[test]
fn comparison_shows_both_sides_and_what_changed() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("before.csv", make_scores(101, 50, |_| true))
        .write_file("after.csv", make_scores(100, 50, |case| case >= 25));
    sandbox.write_file(
        "release.yaml",
        [
            CODE_GRADED,
            "- {id: same, metric: ok, max_regressions: 0}\n",
        ]
        .concat(),
    );
    let page = render_report(
        &sandbox,
        1,
        &["gate", "after.csv", "--baseline", "before.csv"],
    );
    assert!(extract_text(extract_section(&page, "groups")).contains("t0 50 cases: 100.0% → 50.0%"));
    assert!(extract_text(extract_section(&page, "cases")).contains("c24 t0 regressed same"));

    sandbox.write_file("fewer.csv", make_scores(100, 50, |_| true));
    let page = render_report(
        &sandbox,
        4,
        &["gate", "fewer.csv", "--baseline", "before.csv"],
    );
    assert!(extract_text(extract_section(&page, "cases")).contains("c100 removed same"));

    let page = render_report(
        &sandbox,
        0,
        &["scores", "import", "before.csv", "after.csv"],
    );
    assert!(extract_text(extract_section(&page, "differences")).contains("no change"));
    assert!(
        !extract_between(&page, "<header", "</header>").contains("ALLOW"),
        "nothing was decided"
    );
}

#[test]
fn relaxed_policy_shows_the_change_and_who_approved_it() {
    let sandbox = Sandbox::new();
    let policy = |min| format!("{CODE_GRADED}- {{id: floor, metric: ok, min: {min}}}\n");
    sandbox
        .write_file("base.yaml", policy(0.9))
        .write_file("release.yaml", policy(0.5));
    sandbox.write_file("run.csv", make_scores(100, 50, |_| true));
    let args = ["gate", "run.csv", "--base-policy", "base.yaml"];
    assert!(
        extract_text(extract_between(
            &render_report(&sandbox, 4, &args),
            "id=\"steps-2\"",
            "</section>"
        ))
        .contains("floor")
    );
    assert!(
        render_report(
            &sandbox,
            0,
            &[&args[..], &["--approved-by", "release-team"]].concat()
        )
        .contains("release-team")
    );
}

#[test]
fn judges_and_severity_bands_show_the_reports_counts() {
    let sandbox = copy_example("foundry-safety");
    let page = render_report(&sandbox, 0, &["gate", "results.jsonl"]);
    let json = sandbox
        .run_command(&["gate", "results.jsonl", "--format", "json"])
        .parse_json();
    let judges = json["judges"].as_array().unwrap();
    assert_eq!(
        page.matches("<table class=\"confusion-matrix\"").count(),
        judges.len()
    );
    assert_eq!(page.matches("<h2>Judges</h2>").count(), 1);
    for judge in judges {
        let [tp, r#fn, fp, tn] =
            ["tp", "fn", "fp", "tn"].map(|cell| &judge["check"]["counts"][cell]);
        let table = format!("People: yes {tp} agree {fn} differ People: no {fp} differ {tn} agree");
        assert!(
            extract_text(extract_section(&page, "judges")).contains(&table),
            "{table}"
        );
    }
    let violence = json["safety"]
        .as_array()
        .unwrap()
        .iter()
        .find(|risk| risk["name"] == "violence")
        .unwrap();
    let [very_low, low, medium, high] = [0, 1, 2, 3].map(|band| &violence["bands"][band]);
    let bands = format!("0–1 {very_low} Low, 2–3 {low} Medium, 4–5 {medium} High, 6–7 {high}");
    let safety = extract_text(extract_section(&page, "safety"));
    assert!(
        safety.contains(&bands) && safety.contains("manipulated_content"),
        "{safety}"
    );
}

#[test]
fn truncation_is_stated_above_the_table() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "release.yaml",
        [CODE_GRADED, "- {id: none, metric: ok, max_failures: 0}\n"].concat(),
    );
    sandbox.write_file("run.csv", make_scores(1200, 600, |_| false));
    let page = render_report(&sandbox, 1, &["gate", "run.csv"]);
    let listed = page.matches("<tbody class=\"case\"").count();
    assert!(
        extract_text(extract_section(&page, "cases"))
            .contains(&format!("{listed} of 1,200 failing"))
    );
    assert!(page.find("of 1,200 failing") < page.find("<tbody class="));
}
