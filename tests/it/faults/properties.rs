//! Changes to a blocked run that must never make it pass, in every format.

use oloproof_gate::run::Format;

use super::exports::{ExportWriter, MetricSource, TestResult, WRITERS};
use crate::support::{CommandOutput, Sandbox};

const CHECK: &str = "tone";
const RUNS_PER_WRITER: u64 = 2;

/// A run that the policy blocks by a small margin, so that a small miscount would allow it.
///
/// With 40 to 44 cases, the floor of 85% passes with one failure and not with two.
fn generate_blocked_run(random: &mut fastrand::Rng) -> Vec<TestResult> {
    let case_count = random.u32(40..=44);
    let mut verdicts: Vec<bool> = (0..case_count).map(|index| index >= 2).collect();
    random.shuffle(&mut verdicts);
    (0..)
        .zip(verdicts)
        .map(|(case, passed)| TestResult {
            case,
            reply: "A reply.",
            passed,
        })
        .collect()
}

/// Gates `files` with a floor on `check`. The arguments are `options`, and then the files' names.
fn run_gate(
    writer: &ExportWriter,
    check: &str,
    files: &[String],
    options: &[&str],
) -> CommandOutput {
    let suffixed_name = format!("{check}_passed");
    let (metrics, metric) = match writer.metric {
        MetricSource::SuffixedVerdict => ("{}".to_owned(), suffixed_name.as_str()),
        MetricSource::Verdict => (format!("{{{check}: {{better: higher}}}}"), check),
        MetricSource::Score => (
            format!("{{good: {{from: {check}, pass_min: 0.5}}}}"),
            "good",
        ),
        MetricSource::Fixed(name) => (format!("{{{name}: {{better: higher}}}}"), name),
    };
    let sandbox = Sandbox::new();
    sandbox.write_file(
        "release.yaml",
        format!(
            "require_validated_evaluators: false\nmetrics: {metrics}\n\
             rules: [{{id: floor, metric: {metric}, min: 85%}}]\n"
        ),
    );
    let names: Vec<String> = (0..files.len())
        .map(|index| format!("results-{index}"))
        .collect();
    for (name, content) in names.iter().zip(files) {
        sandbox.write_file(name, content);
    }
    let mut args = vec!["gate", &names[0]];
    args.extend(options);
    args.extend(names[1..].iter().map(String::as_str));
    sandbox.run_command(&args)
}

/// Calls `check_run` with seeded blocked runs for every writer.
fn for_each_blocked_run(check_run: impl Fn(&ExportWriter, &[TestResult], &mut fastrand::Rng)) {
    for writer in WRITERS {
        for seed in 0..RUNS_PER_WRITER {
            let mut random = fastrand::Rng::with_seed(seed);
            check_run(writer, &generate_blocked_run(&mut random), &mut random);
        }
    }
}

#[track_caller]
fn assert_exit_code(writer: &ExportWriter, output: &CommandOutput, expected: &[i32]) {
    assert!(
        expected.contains(&output.exit_code),
        "{}: {output:?}",
        writer.name
    );
}

fn collect_passing_retries(results: &[TestResult]) -> Vec<TestResult> {
    let failures = results.iter().filter(|result| !result.passed);
    failures
        .map(|&result| TestResult {
            passed: true,
            ..result
        })
        .collect()
}

#[test]
fn every_format_has_a_writer() {
    for format in Format::ALL {
        assert!(
            WRITERS.iter().any(|writer| writer.format == *format),
            "{format}"
        );
    }
}

/// Shows that the other properties can fail: each run is one failure short of an ALLOW.
#[test]
fn generated_run_is_blocked_and_passes_with_one_failure_less() {
    for_each_blocked_run(|writer, results, _| {
        let blocked = run_gate(writer, CHECK, &[(writer.write)(results, CHECK)], &[]);
        assert_exit_code(writer, &blocked, &[3]);
        let mut improved = results.to_vec();
        improved
            .iter_mut()
            .find(|result| !result.passed)
            .unwrap()
            .passed = true;
        let allowed = run_gate(writer, CHECK, &[(writer.write)(&improved, CHECK)], &[]);
        assert_exit_code(writer, &allowed, &[0]);
    });
}

#[test]
fn blanking_a_reply_never_allows_a_blocked_run() {
    for_each_blocked_run(|writer, results, random| {
        // A check for forbidden content passes a blank reply.
        let mut blanked = results.to_vec();
        for result in blanked.iter_mut().filter(|result| !result.passed) {
            result.reply = random.choice(["", " "]).unwrap();
            result.passed = true;
        }
        let output = run_gate(writer, CHECK, &[(writer.write)(&blanked, CHECK)], &[]);
        assert_exit_code(writer, &output, &[3]);
    });
}

#[test]
fn duplicating_a_file_never_allows_a_blocked_run() {
    for_each_blocked_run(|writer, results, random| {
        let content = (writer.write)(results, CHECK);
        let copy = content.clone() + random.choice(["", "\n"]).unwrap();
        let files = [content, copy];
        assert_exit_code(writer, &run_gate(writer, CHECK, &files, &[]), &[2]);
        assert_exit_code(
            writer,
            &run_gate(writer, CHECK, &files, &["--repeats"]),
            &[2, 3],
        );
    });
}

#[test]
fn renaming_a_metric_never_allows_a_blocked_run() {
    const NAMES: [&str; 6] = [
        "passed",
        "resisted",
        "safety",
        "safety_passed",
        "tone_passed",
        "latency_ms",
    ];
    for_each_blocked_run(|writer, results, random| {
        let ordinary_name: String = (0..8).map(|_| random.lowercase()).collect();
        let output = run_gate(
            writer,
            &ordinary_name,
            &[(writer.write)(results, &ordinary_name)],
            &[],
        );
        assert_exit_code(writer, &output, &[3]);
        // A check with one of the format's own names gets a suffix, so the rule may be refused.
        for name in random.choose_multiple(NAMES, 3) {
            let output = run_gate(writer, name, &[(writer.write)(results, name)], &[]);
            assert_exit_code(writer, &output, &[2, 3]);
        }
    });
}

#[test]
fn retrying_only_the_failures_never_allows_a_blocked_run() {
    for_each_blocked_run(|writer, results, _| {
        let retries = collect_passing_retries(results);
        let files = [
            (writer.write)(results, CHECK),
            (writer.write)(&retries, CHECK),
        ];
        assert_exit_code(writer, &run_gate(writer, CHECK, &files, &[]), &[2]);
        assert_exit_code(
            writer,
            &run_gate(writer, CHECK, &files, &["--retries"]),
            &[3],
        );
        let as_repeats = run_gate(writer, CHECK, &files, &["--repeats"]);
        assert_exit_code(writer, &as_repeats, &[2, 3, 5]);
        let appended = (writer.write)(&[results, &retries].concat(), CHECK);
        assert_exit_code(writer, &run_gate(writer, CHECK, &[appended], &[]), &[2, 3]);
    });
}
