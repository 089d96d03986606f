//! `kind: no_significant_drop`, and the drops that a report leads with.

use serde_json::json;

use super::compare_runs;
use super::rounds::make_rounds;

const POLICY: &str = "rules: [{id: r, metric: ok, kind: no_significant_drop}]";
const BY_CATEGORY: &str =
    "rules: [{id: r, metric: ok, kind: no_significant_drop, for_each: category}]";

#[test]
fn p_value_is_that_of_the_exact_stratified_test() {
    let report = compare_runs(
        POLICY,
        &make_rounds(8, 8, |_, _| true),
        &make_rounds(8, 1, |case, _| case >= 5),
    );
    let p_value = report.assert_reason(1, "significant_drop").get_rule()["drop_test"]["p_value"]
        .as_f64()
        .unwrap();
    assert!((p_value / 9_f64.powi(-5) - 1.0).abs() < 1e-8);
}

#[test]
fn pass_reports_the_drop_that_it_could_detect() {
    let report = compare_runs(
        POLICY,
        &make_rounds(40, 8, |_, _| true),
        &make_rounds(40, 1, |case, _| case > 0),
    );
    let detectable_drop =
        report.assert_reason(0, "no_significant_drop").get_rule()["drop_test"]["detectable_drop"]
            .as_f64()
            .unwrap();
    // Two failures are significant, and 7.3% of 40 cases give at least two 80% of the time.
    assert!((0.04..0.12).contains(&detectable_drop), "{detectable_drop}");
}

#[test]
fn holm_correction_applies_over_groups() {
    // Two new failures in one group have a p-value of 1/81, which is above 0.025 / 5.
    let baseline = make_rounds(40, 8, |_, _| true);
    compare_runs(POLICY, &baseline, &make_rounds(40, 1, |case, _| case >= 2)).assert_exit_code(1);
    compare_runs(
        BY_CATEGORY,
        &baseline,
        &make_rounds(40, 1, |case, _| case >= 2),
    )
    .assert_exit_code(0);
    let report = compare_runs(
        BY_CATEGORY,
        &baseline,
        &make_rounds(40, 1, |case, _| case >= 3),
    );
    assert_eq!(
        report.assert_exit_code(1).get_rule()["groups"][0]["name"],
        "g0"
    );
}

#[test]
fn missing_verdicts_that_could_be_a_drop_leave_it_undecided() {
    let baseline = make_rounds(40, 8, |_, _| true);
    let make_candidate =
        |missing_count| make_rounds(40, 1, |case, _| case >= missing_count).replace("false", "");
    compare_runs(POLICY, &baseline, &make_candidate(1)).assert_exit_code(0);
    compare_runs(POLICY, &baseline, &make_candidate(2))
        .assert_reason(3, "missing_could_change_outcome");
}

#[test]
fn cluster_that_fails_together_is_one_trial() {
    let (baseline, candidate) = (
        make_rounds(40, 8, |_, _| true),
        make_rounds(40, 1, |case, _| case >= 8),
    );
    let report = compare_runs(
        &format!("cluster_by: category\n{POLICY}"),
        &baseline,
        &candidate,
    );
    let p_value = report.assert_exit_code(0).get_rule()["drop_test"]["p_value"]
        .as_f64()
        .unwrap();
    assert!((p_value - 1.0 / 9.0).abs() < 1e-9);
}

#[test]
fn report_lists_drops_by_a_tag_that_no_rule_names() {
    let policy = "rules: [{id: r, metric: ok, min: 10%}]";
    let baseline = make_rounds(40, 8, |_, _| true);
    let report = compare_runs(
        policy,
        &baseline,
        &make_rounds(40, 1, |case, _| case >= 6 && case != 39),
    );
    let drops: Vec<_> = report.0["drops"]
        .as_array()
        .unwrap()
        .iter()
        .map(|drop| {
            json!([
                drop["group"],
                drop["baseline_estimate"],
                drop["candidate_estimate"]
            ])
        })
        .collect();
    assert_eq!(drops, [json!([null, 1.0, 0.825]), json!(["g0", 1.0, 0.25])]);
    assert_eq!(
        compare_runs(policy, &baseline, &make_rounds(40, 1, |case, _| case > 0)).0["drops"],
        json!([])
    );
}
