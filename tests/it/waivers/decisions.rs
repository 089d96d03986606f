//! The effect of waivers on a decision.

use fastrand::Rng;
use jiff::ToSpan;
use jiff::civil::{Date, date};
use oloproof_gate::decision::{Decision, RuleResult};
use oloproof_gate::gate::{Request, decide_policy};
use oloproof_gate::labels::Labels;
use oloproof_gate::policy::parse_policy;
use oloproof_gate::run::Run;
use serde_json::{Value, json};

use crate::gate::{create_project, list_case_ids, make_verdicts};
use crate::properties::generator::{ValueKind, generate_cases};
use crate::runs::build_run;
use crate::support::Sandbox;

const COUNT_RULE: &str = "rules: [{id: count, metric: ok, max_failures: 0}]\n";
const TODAY: [&str; 2] = ["--as-of", "2027-01-01"];

fn add_waiver(sandbox: &Sandbox, args: &[&str]) {
    let output = sandbox.run_command(&[&["waive", "--reason", "Known"], &TODAY[..], args].concat());
    assert_eq!(output.exit_code, 0, "{output:?}");
}

#[test]
fn case_waiver_applies_through_its_expiry_date() {
    let sandbox = create_project(COUNT_RULE, &make_verdicts("ok", 9, 1, 0));
    add_waiver(
        &sandbox,
        &["count", "--case", "c9", "--expires", "2027-01-15"],
    );
    let report = sandbox.run_gate(&["--as-of", "2027-01-15"]);
    let waiver = &report.assert_exit_code(0).0["waivers"][0];
    assert_eq!(
        [&waiver["case"], &waiver["reason"], &waiver["status"]],
        ["c9", "Known", "active"]
    );
    let report = sandbox.run_gate(&["--as-of", "2027-01-16"]);
    assert_eq!(
        report.assert_exit_code(1).0["waivers"][0]["status"],
        "expired"
    );
}

#[test]
fn case_waiver_does_not_cover_other_cases() {
    let sandbox = create_project(COUNT_RULE, &make_verdicts("ok", 9, 2, 0));
    add_waiver(&sandbox, &["count", "--case", "c9", "--case", "c100"]);
    let report = sandbox.run_gate(&TODAY);
    assert_eq!(
        list_case_ids(report.assert_exit_code(1).get_rule(), "failing"),
        ["c10"]
    );
    assert_eq!(report.0["waivers"][1]["status"], "unmatched");
}

#[test]
fn rule_waiver_changes_action_to_warn_and_keeps_state() {
    for (failure_count, state) in [(0, "INSUFFICIENT_EVIDENCE"), (9, "FAIL")] {
        let policy = "rules: [{id: rate, metric: ok, min: 0.9}]\n";
        let sandbox = create_project(policy, &make_verdicts("ok", 9, failure_count, 0));
        add_waiver(&sandbox, &["rate"]);
        let report = sandbox.run_gate(&TODAY);
        assert_eq!(report.assert_exit_code(0).0["action"], "WARN");
        assert_eq!(report.list_states(), [state]);
    }
}

#[test]
fn rule_waiver_does_not_allow_partial_run() {
    let sandbox = create_project(
        &format!("min_cases: 20\n{COUNT_RULE}"),
        &make_verdicts("ok", 9, 0, 0),
    );
    add_waiver(&sandbox, &["count"]);
    sandbox.run_gate(&TODAY).assert_exit_code(5);
}

#[test]
fn expiry_more_than_90_days_ahead_is_an_error() {
    let sandbox = create_project(COUNT_RULE, &make_verdicts("ok", 9, 1, 0));
    add_waiver(&sandbox, &["count", "--days", "90"]);
    sandbox.run_gate(&TODAY).assert_exit_code(0);
    sandbox
        .run_gate(&["--as-of", "2026-12-31"])
        .assert_error("waiver_too_long", "2027-03-31");
}

#[test]
fn adding_extending_or_widening_waiver_needs_approval() {
    let make_policy = |keys: Option<&str>| {
        let waiver = keys.map_or_default(|keys| format!("{{rule: count, reason: a, {keys}}}"));
        format!("{COUNT_RULE}waivers: [{waiver}]")
    };
    let original = Some("case: c0, expires: 2027-01-15");
    let scenarios = [
        (None, original, 4),
        (original, Some("case: c0, expires: 2027-01-16"), 4),
        (original, Some("case: c1, expires: 2027-01-15"), 4),
        (original, Some("expires: 2027-01-15"), 4),
        (original, Some("case: c0, expires: 2027-01-14"), 0),
        (original, None, 0),
    ];
    for (base, new, exit_code) in scenarios {
        let sandbox = create_project(&make_policy(new), &make_verdicts("ok", 9, 0, 0));
        sandbox.write_file("base.yaml", make_policy(base));
        let args = [&TODAY[..], &["--base-policy", "base.yaml"]].concat();
        sandbox.run_gate(&args).assert_exit_code(exit_code);
        sandbox
            .run_gate(&[&args[..], &["--approved-by", "reviewer"]].concat())
            .assert_exit_code(0);
    }
}

/// The first `COUNT_RULE_COUNT` rules are counts. The family has a count and two interval rules.
const PROPERTY_POLICY: &str = "families: [{id: f, rules: [r0, r3, r4]}]
rules:
  - {id: r0, metric: x, max_failures: 1}
  - {id: r1, metric: x, max_failures: 0, for_each: plugin}
  - {id: r2, metric: x, max_regressions: 0}
  - {id: r3, metric: x, min: 0.8}
  - {id: r4, metric: x, kind: non_inferiority, margin: 0.1}
  - {id: r5, metric: x, kind: no_significant_drop}
";
const COUNT_RULE_COUNT: usize = 3;

fn decide_on_date(policy_text: &str, candidate: &Run, baseline: &Run, date: Date) -> Decision {
    let ((policy, errors), labels) = (parse_policy("", policy_text), Labels::default());
    assert_eq!(errors, []);
    let request = Request {
        baseline: Some(baseline),
        date,
        ..Request::new(&policy, &labels, candidate)
    };
    decide_policy(&request).unwrap()
}

fn serialize_rule(rule: &RuleResult) -> Value {
    let groups: Vec<Value> = rule
        .groups
        .iter()
        .map(|group| json!([group.name, group.result]))
        .collect();
    json!([rule.action, rule.result, groups])
}

#[test]
fn waiver_changes_only_its_rule_and_only_until_expiry() {
    let mut rng = Rng::with_seed(7);
    let expires = date(2027, 2, 1);
    let mut changed_count = 0;
    for _ in 0..60 {
        let case_count = rng.usize(2..30);
        let [candidate, baseline] =
            [(); 2].map(|()| build_run(generate_cases(&mut rng, case_count, ValueKind::Verdict)));
        let original = decide_on_date(PROPERTY_POLICY, &candidate, &baseline, expires);
        let waived_index = rng.usize(..original.rules.len());
        let mut keys = format!("rule: r{waived_index}, reason: a, expires: {expires}");
        if waived_index < COUNT_RULE_COUNT && rng.bool() {
            keys = format!("{keys}, case: {}", rng.usize(..case_count));
        }
        let policy = format!("{PROPERTY_POLICY}waivers: [{{{keys}}}]");
        for day_offset in [-rng.i32(0..=90), rng.i32(1..3)] {
            let decision =
                decide_on_date(&policy, &candidate, &baseline, expires + day_offset.days());
            assert_eq!(decision.rules.len(), original.rules.len());
            for (index, (actual, expected)) in
                decision.rules.iter().zip(&original.rules).enumerate()
            {
                let (actual, expected) = (serialize_rule(actual), serialize_rule(expected));
                if index == waived_index && day_offset <= 0 {
                    changed_count += usize::from(actual != expected);
                } else {
                    assert_eq!(actual, expected, "r{index} on day {day_offset} with {keys}");
                }
            }
            assert!(day_offset <= 0 || decision.exit_status == original.exit_status);
        }
    }
    assert!(changed_count > 20, "{changed_count} waivers had an effect");
}
