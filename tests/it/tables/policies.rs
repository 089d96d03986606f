//! Policies as people type and paste them, and ones past a limit.

use oloproof_gate::policy::parse_policy;

/// Asserts that one of the errors in `text` is at `location`, and contains `expected_text`.
#[track_caller]
fn assert_error(text: &str, location: &str, expected_text: &str) {
    let (_, errors) = parse_policy("p", text);
    let mut there = errors.iter().filter(|error| {
        error
            .location
            .as_ref()
            .unwrap()
            .to_string()
            .starts_with(location)
    });
    assert!(
        there.any(|error| error.to_string().contains(expected_text)),
        "{errors:#?}"
    );
}

#[test]
fn curly_quotes_are_refused_except_in_prose_and_inside_straight_ones() {
    assert_error(
        "rules: [{id: é, metric: m, min: 1, where: {t: [a, “pii”]}}]",
        "p:1:51",
        "straight",
    );
    for pair in ["min: “2%”", "min: 1, severity: ‘warn’", "“min”: 1"] {
        assert_error(
            &format!("rules: [{{id: r, metric: m, {pair}}}]"),
            "p:1",
            "straight",
        );
    }
    let (policy, errors) = parse_policy(
        "p",
        "rules: [{id: r, description: “so”, metric: m, min: 1, where: {t: '“a”'}}]",
    );
    assert_eq!(errors, []);
    assert_eq!(policy.rules[0].filter[0].values, ["“a”"]);
}

#[test]
fn a_non_breaking_space_never_moves_a_key() {
    // Read as YAML has it, this would turn a condition into a rule that only warns.
    let moved = "rules:\n- id: r\n  metric: m\n  min: 1\n  where:\n    t: a\n  \u{a0}\u{a0}severity: warn\n";
    assert_error(moved, "p:7:3", "U+00A0");
    assert_error(
        "version: 1\nrules:\u{a0}[{id: r, metric: m, min: 1}]\n",
        "p:2:7",
        "ordinary space",
    );
    assert_error(
        "rules: [{id: r, metric: m, min:\u{a0}1}]\n",
        "p:1:32",
        "ordinary space",
    );
    assert_eq!(
        parse_policy(
            "p",
            "rules: [{id: r, metric: m, min: 1, description: 'a:\u{a0}b'}]"
        )
        .1,
        []
    );
}

#[test]
fn text_that_is_not_one_yaml_document_names_its_cause() {
    assert_error("```yaml\nrules: []\n```\n", "p:1", "code fence");
    assert_error("version: 1\n---\nrules: []\n", "p", "merge the parts");
    assert_error("r\0u\0l\0e\0s\0:\0", "p", "save it as UTF-8");
    assert_error("rules: [{id: r, met", "p:1", "cut short");
}

#[test]
fn nesting_and_aliases_are_limited() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    for text in [
        format!("a: {}{}", "[".repeat(16), "]".repeat(16)),
        "[".repeat(100_000),
        format!("a: &a x\nb: [{}]", "*a,".repeat(10_001)),
        format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>()),
    ] {
        assert_error(&text, "p", "write out the aliases");
    }
}
