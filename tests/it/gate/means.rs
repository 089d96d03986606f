//! Means, quantiles, totals and clusters.

use serde_json::{Value, json};

use super::{decide_policy, list_case_ids, make_table};
use crate::stats::{assert_close, load_vectors, parse_numbers};

/// A score file of `x`, which code computed. `None` is a missing value.
pub(super) fn make_score_table(values: impl IntoIterator<Item = Option<f64>>) -> String {
    let row = |(n, value): (usize, Option<f64>)| {
        format!(
            "c{n},x,{},true",
            value.map(|value| value.to_string()).unwrap_or_default()
        )
    };
    make_table(
        "case_id,criterion,score,deterministic",
        values.into_iter().enumerate().map(row),
    )
}

fn get_bound(rule: &Value, endpoint: &str) -> f64 {
    rule[endpoint].as_f64().unwrap()
}

#[test]
fn mean_interval_matches_reference() {
    for row in load_vectors("mean") {
        let ([low, high], counts) = (
            parse_numbers(&row["range"]).try_into().unwrap(),
            parse_numbers(&row["counts"]),
        );
        let (values, level) = (
            parse_numbers(&row["values"]),
            row["level"].as_f64().unwrap(),
        );
        let (lower, upper) = if counts.iter().sum::<f64>() < 1e4 {
            let all = values
                .iter()
                .zip(&counts)
                .flat_map(|(&value, &count)| std::iter::repeat_n(Some(value), count as usize));
            let file = make_score_table(all.chain(std::iter::repeat_n(
                None,
                row["missing"].as_u64().unwrap() as usize,
            )));
            let policy = format!(
                "confidence_level: {level}\nmetrics: {{x: {{range: [{low}, {high}]}}}}\nrules: [{{id: r, metric: x, min: {low}}}]"
            );
            let report = decide_policy(&policy, &file);
            (
                get_bound(report.get_rule(), "lower"),
                get_bound(report.get_rule(), "upper"),
            )
        } else {
            let mut builder = oloproof_gate::stats::SampleBuilder::default();
            values.iter().zip(&counts).for_each(|(value, &count)| {
                builder.add_units((value - low) / (high - low), 1.0, count)
            });
            let (sample, alpha) = (builder.build_sample(), (1.0 - level) / 2.0);
            (
                high - (high - low) * sample.to_mirrored().find_upper_bound(alpha),
                low + (high - low) * sample.find_upper_bound(alpha),
            )
        };
        assert_close(lower, &row["lower"], high - low);
        assert_close(upper, &row["upper"], high - low);
    }
}

fn make_cluster_table(passed: &[f64], sizes: &[f64]) -> String {
    let cases = passed
        .iter()
        .zip(sizes)
        .enumerate()
        .flat_map(|(cluster, (&passed, &size))| {
            (0..size as usize)
                .map(move |n| format!("c{cluster}-{n},ok,{},true,k{cluster}", (n as f64) < passed))
        });
    make_table("case_id,criterion,passed,deterministic,cluster", cases)
}

#[test]
fn cluster_interval_matches_reference() {
    for row in load_vectors("cluster") {
        let report = decide_policy(
            "rules: [{id: r, metric: ok, min: 0.5}]",
            &make_cluster_table(
                &parse_numbers(&row["passed"]),
                &parse_numbers(&row["sizes"]),
            ),
        );
        // The summary has the case-weighted interval. A rule's may be wider, if the sizes differ.
        let summary = &report.0["metrics"][0];
        assert_close(get_bound(summary, "lower"), &row["lower"], 1.0);
        assert_close(get_bound(summary, "upper"), &row["upper"], 1.0);
        assert!(get_bound(report.get_rule(), "lower") <= get_bound(summary, "lower"));
    }
}

#[test]
fn each_cluster_is_one_independent_unit() {
    let file = make_cluster_table(&[40.0; 10], &[40.0; 10]);
    let policy = "rules: [{id: r, metric: ok, min: 0.98}]";
    let by_column = decide_policy(policy, &file);
    by_column
        .assert_exit_code(3)
        .assert_next_step("About 173 more clusters");
    assert_eq!(
        [
            &by_column.get_rule()["needs"]["clusters"],
            &by_column.get_rule()["needs"]["cases"]
        ],
        [183, 183 * 40]
    );
    let renamed = file.replacen("cluster", "chat", 1);
    assert_eq!(
        decide_policy(&format!("cluster_by: chat\n{policy}"), &renamed).get_rule()["lower"],
        by_column.get_rule()["lower"]
    );
    decide_policy(policy, &renamed).assert_exit_code(0);
}

#[test]
fn repeats_within_clusters_add_no_evidence() {
    let rows = (0..20).flat_map(|case| {
        (0..5).map(move |repeat| format!("c{case},{repeat},ok,true,true,k{}", case / 2))
    });
    let report = decide_policy(
        "rules: [{id: r, metric: ok, min: 0.9}]",
        &make_table(
            "case_id,repeat,criterion,passed,deterministic,cluster",
            rows,
        ),
    );
    assert!((get_bound(report.get_rule(), "lower") - 0.025_f64.powf(0.1)).abs() < 1e-9);
}

#[test]
fn quantile_interval_matches_reference() {
    for row in load_vectors("quantile_ranks") {
        let (cases, q) = (row["cases"].as_u64().unwrap(), &row["quantile"]);
        // The values are their own ranks.
        let run = crate::runs::build_run((1..=cases).map(|rank| {
            crate::runs::Case::from_value(oloproof_gate::run::Value::Number(rank as f64))
        }));
        let report = crate::runs::decide_run(
            &format!("rules: [{{id: r, metric: x, quantile: {q}, max: 0}}]"),
            &run,
            None,
        );
        let interval = report.rules[0].result.interval;
        assert_eq!(
            json!([
                interval.lower.map(|rank| rank as u64),
                interval.upper.map(|rank| rank as u64)
            ]),
            row["ranks"]
        );
    }
}

#[test]
fn p95_upper_bound_needs_72_cases() {
    let policy = "rules: [{id: r, metric: x, quantile: 0.95, max: 2000}]";
    let make_latencies = |fast, slow, missing| {
        make_score_table(
            [(Some(300.0), fast), (Some(5000.0), slow), (None, missing)]
                .into_iter()
                .flat_map(|(ms, n)| std::iter::repeat_n(ms, n)),
        )
    };
    decide_policy(policy, &make_latencies(71, 0, 0))
        .assert_reason(3, "interval_unbounded")
        .assert_next_step("About 1 more case like");
    decide_policy(policy, &make_latencies(72, 0, 0)).assert_reason(0, "upper_bound_meets_maximum");
    decide_policy(policy, &make_latencies(72, 0, 1)).assert_reason(3, "interval_unbounded");
    let slow = decide_policy(policy, &make_latencies(60, 12, 0));
    assert_eq!(
        list_case_ids(
            slow.assert_reason(1, "lower_bound_above_maximum")
                .get_rule(),
            "failing"
        )
        .len(),
        12
    );
}

#[test]
fn quantile_reads_every_attempt_and_counts_each_cluster_once() {
    let policy = "rules: [{id: r, metric: x, quantile: 0.95, max: 2000}]";
    let rows = (0..100).flat_map(|case| {
        [100, 100, 5000]
            .into_iter()
            .zip(0..)
            .map(move |(ms, repeat)| format!("c{case},{repeat},x,{ms},true"))
    });
    decide_policy(
        policy,
        &make_table("case_id,repeat,criterion,score,deterministic", rows),
    )
    .assert_exit_code(1);
    let rows =
        |clusters| (0..720).map(move |case| format!("c{case},x,100,true,k{}", case % clusters));
    decide_policy(
        policy,
        &make_table("case_id,criterion,score,deterministic,cluster", rows(60)),
    )
    .assert_exit_code(3);
    decide_policy(
        policy,
        &make_table("case_id,criterion,score,deterministic,cluster", rows(72)),
    )
    .assert_exit_code(0);
}

#[test]
fn total_imputes_range_maximum_for_missing_values() {
    let policy = |metrics: &str, max_total: f64| {
        format!("metrics: {{{metrics}}}\nrules: [{{id: r, metric: x, max_total: {max_total}}}]")
    };
    let (complete, incomplete) = (
        make_score_table([Some(0.1), Some(0.2)]),
        make_score_table([Some(0.1), Some(0.2), None]),
    );
    decide_policy(&policy("", 0.3), &complete).assert_reason(0, "total_within_limit");
    decide_policy(&policy("", 0.3), &make_score_table([Some(1e308); 2])).assert_exit_code(1);
    decide_policy(&policy("", 0.29), &incomplete).assert_reason(1, "total_exceeds_limit");
    decide_policy(&policy("", 100.0), &incomplete)
        .assert_reason(3, "missing_could_change_outcome")
        .assert_next_step("a `range`");
    decide_policy(&policy("x: {range: [0, 0.5]}", 0.8), &incomplete).assert_exit_code(0);
    decide_policy(&policy("x: {range: [0, 0.5]}", 0.79), &incomplete).assert_exit_code(3);
}

#[test]
fn reported_sample_size_for_mean_is_minimal() {
    let policy = "metrics: {x: {range: [1, 5]}}\nrules: [{id: r, metric: x, min: 3.8}]";
    let run = |repeat_count: usize| {
        make_score_table(
            [3.0, 4.0, 4.0, 5.0]
                .repeat(repeat_count)
                .into_iter()
                .map(Some),
        )
    };
    let cases = decide_policy(policy, &run(5))
        .assert_exit_code(3)
        .assert_next_step("roughly")
        .get_rule()["needs"]["cases"]
        .as_u64()
        .unwrap() as usize;
    decide_policy(policy, &run(cases.div_ceil(4))).assert_exit_code(0);
    decide_policy(policy, &run(cases.div_ceil(4) - 1)).assert_exit_code(3);
}
