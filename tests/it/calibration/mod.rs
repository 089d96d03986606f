//! Measures error rates by simulation. Each run is written to a file, read and decided by the gate.
//!
//! The slow tests are ignored by default:
//!
//! ```sh
//! cargo test --release --test it calibration::verify -- --ignored
//! cargo test --release --test it calibration::print -- --ignored --nocapture --test-threads 1
//! ```

mod dependence;
mod false_blocks;
mod judged;
mod rounds;
mod scenario;
mod single_analysis;
mod table;

use self::scenario::{ALPHA, Scenario, Simulator};
use self::table::{Inputs, ScoreTable, draw_verdict_changes};
use crate::stats::load_vectors;

fn list_all_scenarios() -> Vec<Scenario> {
    let groups = [
        single_analysis::list_scenarios(),
        dependence::list_scenarios(),
        rounds::list_scenarios(),
        judged::list_scenarios(),
        false_blocks::list_scenarios(),
    ];
    groups.into_iter().flatten().collect()
}

/// A rule that can never reach its error state would pass calibration vacuously.
#[test]
fn every_scenario_can_reach_its_error_state() {
    for scenario in list_all_scenarios() {
        let mut simulator = Simulator::new(&scenario);
        assert!((0..40).any(|_| simulator.simulate_run(0.0)), "{scenario}");
    }
}

/// At 90% confidence, 149 cases without a failure pass, which has probability 0.98^149 = 4.9%.
#[test]
fn sequential_test_rejects_false_pass_rate_of_5_percent() {
    let policy = "confidence_level: 0.9\nrules: [{id: r, metric: x, min: 0.98}]";
    let scenario = Scenario::new("rate", "149 cases", policy, |rng, scale| {
        ScoreTable::from_verdicts((0..149).map(|_| rng.f64() >= 0.02 * scale)).into()
    });
    assert!(!Simulator::new(&scenario).is_calibrated());
}

fn assert_calibrated(scenarios: &[Scenario]) {
    let failures: Vec<String> = scenarios
        .iter()
        .filter(|scenario| !Simulator::new(scenario).is_calibrated())
        .map(Scenario::to_string)
        .collect();
    assert!(
        failures.is_empty(),
        "error rate above {ALPHA}: {failures:#?}"
    );
}

fn print_error_rates(scenarios: &[Scenario], run_count: u32) {
    println!("\n| Rule | Population | Error rate |\n|---|---|---|");
    let mut max_rate: f64 = 0.0;
    for scenario in scenarios {
        let rate = Simulator::new(scenario).estimate_rate(run_count);
        println!("| {scenario} | {:.1}% |", rate * 100.0);
        max_rate = max_rate.max(rate);
    }
    assert!(max_rate <= ALPHA + 3.0 * (ALPHA * (1.0 - ALPHA) / f64::from(run_count)).sqrt());
}

macro_rules! define_slow_tests {
    ($($group:ident: $verify:ident, $print:ident, $run_count:literal;)+) => {$(
        #[test]
        #[ignore = "needs a release build"]
        fn $verify() {
            assert_calibrated(&$group::list_scenarios());
        }

        #[test]
        #[ignore = "takes minutes"]
        fn $print() {
            print_error_rates(&$group::list_scenarios(), $run_count);
        }
    )+};
}

define_slow_tests! {
    single_analysis: verify_single_analysis, print_single_analysis, 2000;
    dependence: verify_dependence, print_dependence, 2000;
    rounds: verify_rounds, print_rounds, 2000;
    judged: verify_judged_rules, print_judged_rules, 1000;
    false_blocks: verify_false_blocks, print_false_blocks, 2000;
}

/// The reference sizes are from an exact enumeration of the paired outcomes.
#[test]
#[ignore = "needs a release build"]
fn verify_comparison_power_at_reference_sizes() {
    for row in load_vectors("comparison_size") {
        let [margin, improved, regressed] =
            ["margin", "improved", "regressed"].map(|key| row[key].as_f64().unwrap());
        let case_count = row["cases"].as_u64().unwrap() as usize;
        let kind = if margin == 0.0 {
            "superiority".to_owned()
        } else {
            format!("non_inferiority, margin: {margin}")
        };
        let policy = format!("rules: [{{id: r, metric: x, direction: min, kind: {kind}}}]");
        let scenario = Scenario::new("power", "", &policy, move |rng, _| -> Inputs {
            draw_verdict_changes(rng, case_count, improved, regressed)
        });
        // The standard error is 0.018.
        let power = Simulator::new(&scenario).estimate_rate(500);
        assert!((power - 0.8).abs() < 0.06, "{row}: {power}");
    }
}
