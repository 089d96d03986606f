//! `oloproof waive`.

use std::process::Stdio;

use oloproof_gate::policy::parse_policy;

use crate::support::{CommandOutput, Sandbox};

const RULES: &str =
    "rules:\n  - {id: leak, metric: ok, max_failures: 0}\n  - {id: rate, metric: ok, min: 0.9}\n";
const NEW_ITEM: &str = "{rule: leak, case: c1, reason: \"Known\", expires: 2027-01-15}";
const OLD_ITEM: &str = "{rule: rate, reason: 'a } # b', expires: 2027-01-02}";

fn run_waive(sandbox: &Sandbox, args: &[&str]) -> CommandOutput {
    sandbox.run_command(&[&["waive", "--as-of", "2027-01-01"], args].concat())
}

/// Waives the case `c1` and compares the file. Both texts can have the placeholders `RULES`, `OLD`
/// and `NEW`. The edit is also checked with CRLF line terminators and a byte order mark.
#[track_caller]
fn assert_edit(original: &str, expected: &str) {
    let [original, expected] = [original, expected].map(|text| {
        text.replace("RULES", RULES)
            .replace("OLD", OLD_ITEM)
            .replace("NEW", NEW_ITEM)
    });
    for (prefix, line_terminator) in [("", "\n"), ("\u{FEFF}", "\r\n")] {
        let [original, expected] = [&original, &expected]
            .map(|text| prefix.to_owned() + &text.replace('\n', line_terminator));
        let sandbox = Sandbox::new();
        sandbox.write_file("release.yaml", original);
        let output = run_waive(&sandbox, &["leak", "--case", "c1", "--reason", "Known"]);
        assert_eq!(output.exit_code, 0, "{output:?}");
        assert_eq!(sandbox.read_file("release.yaml"), expected);
    }
}

#[test]
fn waive_adds_list_to_block_mapping() {
    assert_edit(
        "# é\nRULES\n# end\n",
        "# é\nRULES\n# end\nwaivers:\n  - NEW\n",
    );
    assert_edit("---\nRULES...\n", "---\nRULESwaivers:\n  - NEW\n...\n");
    assert_edit(
        "RULESevaluation:\n  command: |\n    run",
        "RULESevaluation:\n  command: |\n    run\nwaivers:\n  - NEW\n",
    );
}

#[test]
fn waive_adds_list_to_flow_mapping() {
    let rules = "\"rules\": [{\"id\": \"leak\", \"metric\": \"ok\", \"max_failures\": 0}]";
    assert_edit(
        &format!("{{{rules}}}\n"),
        &format!("{{waivers: [NEW], {rules}}}\n"),
    );
    assert_edit(
        &format!("{{\n  {rules}\n}}\n"),
        &format!("{{\n  waivers: [NEW],\n  {rules}\n}}\n"),
    );
}

#[test]
fn waive_fills_empty_list() {
    assert_edit("waivers: [] # none\nRULES", "waivers: [NEW] # none\nRULES");
    assert_edit("waivers: null\nRULES", "waivers: [NEW]\nRULES");
    assert_edit(
        "waivers: # none\n\n# Rules\nRULES",
        "waivers: # none\n  - NEW\n\n# Rules\nRULES",
    );
    assert_edit("RULESwaivers:", "RULESwaivers:\n  - NEW\n");
}

#[test]
fn waive_appends_to_block_list_in_style_of_last_item() {
    assert_edit(
        "waivers:\n    # first\n    - OLD # é\n\n# Rules\nRULES",
        "waivers:\n    # first\n    - OLD # é\n    - NEW\n\n# Rules\nRULES",
    );
    let block_list =
        "waivers:\n- rule: rate\n  expires: 2027-01-02\n  reason: >\n    a\n\n    # b\n";
    assert_edit(
        &format!("{block_list}RULES"),
        &format!(
            "{block_list}- rule: leak\n  case: c1\n  reason: \"Known\"\n  expires: 2027-01-15\nRULES"
        ),
    );
}

#[test]
fn waive_appends_to_flow_list() {
    assert_edit(
        "waivers: [OLD] # é\nRULES",
        "waivers: [OLD, NEW] # é\nRULES",
    );
    assert_edit(
        "RULESwaivers: [\n  OLD # é\n  ]\n",
        "RULESwaivers: [\n  OLD, # é\n  NEW\n  ]\n",
    );
    assert_edit(
        "RULESwaivers: [\n  OLD, # é\n  ]\n",
        "RULESwaivers: [\n  OLD, # é\n  NEW,\n  ]\n",
    );
    let quoted_last = "{rule: rate, expires: 2027-01-02, reason: \"}\" }";
    assert_edit(
        &format!("RULESwaivers: [{quoted_last}]"),
        &format!("RULESwaivers: [{quoted_last}, NEW]"),
    );
}

#[test]
fn waive_renews_existing_waiver() {
    assert_edit(
        "RULESwaivers:\n  - {expires: '2026-01-01', rule: leak, case: c1, reason: Old} # é\n  - OLD\n",
        "RULESwaivers:\n  - {expires: 2027-01-15, rule: leak, case: c1, reason: \"Known\"} # é\n  - OLD\n",
    );
}

#[test]
fn renewal_does_not_change_aliases_of_old_value() {
    let waivers = "waivers:\n  - {rule: leak, case: c1, reason: a, expires: &date 2027-01-02}\n  \
                   - {rule: rate, reason: b, expires: *date}\n";
    assert_edit(
        &format!("RULES{waivers}"),
        &format!("RULES{waivers}  - NEW\n"),
    );
}

#[test]
fn case_ids_and_reason_round_trip() {
    let cases = [
        "007",
        "null",
        "a: b, c} #d",
        "tests/a.py::b[\"x\"]",
        "“é”",
        "a\\b\u{202E}\u{85}c",
    ];
    let reason = "line 1\nrules: []\t\"quoted\":\u{A0}x";
    let mut args = vec!["leak", "--reason", reason, "--days", "90"];
    for case in cases {
        args.extend(["--case", case]);
    }
    let sandbox = Sandbox::new();
    assert_eq!(
        run_waive(sandbox.write_file("release.yaml", RULES), &args).exit_code,
        0
    );
    let (policy, errors) = parse_policy("", &sandbox.read_file("release.yaml"));
    assert_eq!(errors, []);
    let actual: Vec<&str> = policy
        .waivers
        .iter()
        .filter_map(|waiver| waiver.case.as_deref())
        .collect();
    assert_eq!(actual, cases);
    assert_eq!(policy.waivers[0].reason, reason);
    assert_eq!(policy.waivers[0].expires.to_string(), "2027-04-01");
}

#[test]
fn invalid_arguments_leave_policy_unchanged() {
    let scenarios: [(&[&str], &str); 7] = [
        (&["leek", "--reason", "x"], "did you mean `leak`"),
        (&["rate", "--case", "c1", "--reason", "x"], "omit `--case`"),
        (&["leak", "--reason", " "], "must not be blank"),
        (
            &["leak", "--case", "", "--reason", "x"],
            "must not be blank",
        ),
        (&["leak", "--reason", "x", "--days", "91"], "0..=90"),
        (
            &["leak", "--reason", "x", "--expires", "2027-04-02"],
            "to 2027-04-01",
        ),
        (
            &["leak", "--reason", "x", "--expires", "2026-12-31"],
            "from 2027-01-01",
        ),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_file("release.yaml", RULES);
    for (args, expected_text) in scenarios {
        let output = run_waive(&sandbox, args);
        assert!(
            output.exit_code == 2 && output.stderr.contains(expected_text),
            "{output:?}"
        );
        assert_eq!(sandbox.read_file("release.yaml"), RULES);
    }
}

#[test]
fn uneditable_policy_is_an_error_and_is_unchanged() {
    let utf16: Vec<u8> = format!("\u{FEFF}{RULES}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let merged_key = format!("{RULES}<<: {{waivers: [&old {OLD_ITEM}, *old]}}\n").into_bytes();
    for content in [utf16, merged_key] {
        let sandbox = Sandbox::new();
        let output = run_waive(
            sandbox.write_file("release.yaml", &content),
            &["leak", "--reason", "x"],
        );
        assert!(
            output.exit_code == 2 && output.stderr.contains("policy_not_editable"),
            "{output:?}"
        );
        assert_eq!(
            std::fs::read(sandbox.get_path("release.yaml")).unwrap(),
            content
        );
    }
}

#[cfg(unix)]
#[test]
fn concurrent_commands_lose_no_waiver() {
    let sandbox = Sandbox::new();
    sandbox.write_file("release.yaml", RULES);
    let mut children = Vec::new();
    for index in 0..8 {
        let mut command = sandbox.build_command(&[
            "waive",
            "leak",
            "--reason",
            "x",
            "--case",
            &index.to_string(),
        ]);
        children.push(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
    }
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(
        parse_policy("", &sandbox.read_file("release.yaml"))
            .0
            .waivers
            .len(),
        8
    );
}
