//! Attempts that have no row, and rows that are not in order of repeat.

use super::{compare_runs, decide_policy, make_table};

const HEADER: &str = "case_id,repeat,criterion,passed,deterministic,better";
const ROUNDS: &str = "inference: suite\nmax_rounds: 8\n";
const COMPARISON: &str = "rules: [{id: r, metric: ok, kind: non_inferiority, margin: 5%}]";
const FLOOR: &str = "rules: [{id: r, metric: ok, min: 95%}]";

/// How a harness records an attempt that crashed.
#[derive(Clone, Copy, Debug)]
enum CrashRecord {
    EmptyVerdict,
    /// No row, which leaves a gap in the repeat labels.
    Gap,
    /// No row, and the next attempt takes its label.
    Renumbered,
}

/// 150 cases in 8 rounds. Each attempt passes, or crashes with `crash_probability`.
fn make_run(seed: u64, crash_probability: f64, record: CrashRecord) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut rows = Vec::new();
    for case in 0..150 {
        let mut label = 0;
        for _ in 0..8 {
            let is_crash = rng.f64() < crash_probability;
            match (is_crash, record) {
                (false, _) => rows.push(format!("c{case},{label},ok,true,true,higher")),
                (true, CrashRecord::EmptyVerdict) => {
                    rows.push(format!("c{case},{label},ok,,true,higher"));
                }
                (true, CrashRecord::Gap) => {}
                (true, CrashRecord::Renumbered) => continue,
            }
            label += 1;
        }
    }
    make_table(HEADER, rows)
}

#[test]
fn omitted_attempts_give_the_bound_of_attempts_with_no_verdict() {
    let baseline = make_run(0, 0.0, CrashRecord::Gap);
    for (seed, crash_probability) in [(1, 0.05), (2, 0.1), (3, 0.2), (4, 0.3)] {
        for settings in [ROUNDS, "inference: suite\n"] {
            for rules in [COMPARISON, FLOOR] {
                let compute_lower_bound = |record| {
                    let run = make_run(seed, crash_probability, record);
                    let report = compare_runs(&format!("{settings}{rules}"), &baseline, &run);
                    let rule = report.assert_exit_code(3).get_rule();
                    rule["lower"].as_f64().unwrap()
                };
                let expected = compute_lower_bound(CrashRecord::EmptyVerdict);
                for record in [CrashRecord::Gap, CrashRecord::Renumbered] {
                    let actual = compute_lower_bound(record);
                    assert!(
                        (actual - expected).abs() < 1e-9,
                        "{actual} is not {expected}: {record:?}, {crash_probability}, {settings}{rules}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_few_omitted_attempts_do_not_block() {
    let baseline = make_run(0, 0.0, CrashRecord::Gap);
    for record in [CrashRecord::Gap, CrashRecord::Renumbered] {
        let run = make_run(5, 0.01, record);
        let omitted_count = 1_201 - run.lines().count();
        let report = compare_runs(&format!("{ROUNDS}{COMPARISON}"), &baseline, &run);
        let attempts = &report.assert_exit_code(0).0["metrics"][0]["attempts"];
        assert!(omitted_count > 0);
        assert_eq!(attempts["missing"], omitted_count);
        let notice = format!("no row for {omitted_count} attempts, of 8 per case");
        assert!(report.0.to_string().contains(&notice), "{report:?}");
    }
}

#[test]
fn without_rounds_only_a_gap_in_the_labels_is_an_omitted_attempt() {
    decide_policy(FLOOR, &make_run(6, 0.2, CrashRecord::Gap)).assert_exit_code(3);
    decide_policy(FLOOR, &make_run(6, 0.2, CrashRecord::Renumbered)).assert_exit_code(0);
}

#[test]
fn labels_show_the_planned_count_where_few_cases_have_every_attempt() {
    let rows = (0..400).map(|case| format!("c{case},{},ok,true,true,higher", case % 2));
    let rows = rows.chain(["c0,1,ok,true,true,higher".to_owned()]);
    let rows = rows.chain(["c1,0,ok,true,true,higher".to_owned()]);
    let report = decide_policy(&format!("{ROUNDS}{FLOOR}"), &make_table(HEADER, rows));
    let attempts = &report.assert_exit_code(3).0["metrics"][0]["attempts"];
    assert_eq!(attempts["missing"], 398);
}

#[test]
fn cases_with_equally_many_attempts_under_different_labels_are_complete() {
    for second_start in [1, 3] {
        let mut rows = Vec::new();
        for case in 0..150 {
            let start = second_start * (case % 2);
            rows.extend(
                (start..start + 3).map(|seed| format!("c{case},{seed},ok,true,true,higher")),
            );
        }
        let run = make_table(HEADER, rows);
        for settings in ["", ROUNDS] {
            decide_policy(&format!("{settings}{FLOOR}"), &run).assert_exit_code(0);
        }
    }
}

#[test]
fn a_test_that_is_listed_twice_makes_no_other_incomplete() {
    let mut run = make_run(7, 0.01, CrashRecord::Gap);
    let omitted_count = 1_201 - run.lines().count();
    for label in 0..16 {
        run += &format!("twice,{label},ok,true,true,higher\n");
    }
    let report = decide_policy(&format!("{ROUNDS}{FLOOR}"), &run);
    let attempts = &report.assert_exit_code(0).0["metrics"][0]["attempts"];
    assert_eq!(attempts["missing"], omitted_count);
}

#[test]
fn rows_sorted_by_verdict_are_read_in_order_of_repeat() {
    for format_label in [
        |round: u32| round.to_string(),
        |round: u32| format!("run-{}", round + 7),
    ] {
        // One attempt in 20 fails, so no analysis can show a pass rate above 95%.
        let mut rows = Vec::new();
        for (case, round) in (0..160).flat_map(|case| (0..8).map(move |round| (case, round))) {
            let (verdict, label) = ((case + round) % 20 != 0, format_label(round));
            rows.push(format!("c{case},{label},ok,{verdict},true,higher"));
        }
        rows.sort_by_key(|row| row.contains("false"));
        decide_policy(&format!("{ROUNDS}{FLOOR}"), &make_table(HEADER, rows)).assert_exit_code(3);
    }
}
