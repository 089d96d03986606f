//! The loop, resuming, and reading the result directory.

use jiff::{SignedDuration, Timestamp};

use super::{CEILING_RULE, MANIFEST, Project, RESULTS, assert_failure, count_attempts};

const NO_WORSE_RULE: &str = "{id: no-worse, metric: correct, kind: non_inferiority, margin: 5%, \
                             direction: min}";

fn format_days_ago(day_count: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * day_count)).to_string()
}

#[test]
fn run_stops_at_the_first_analysis_that_passes() {
    let project = Project::new(CEILING_RULE, "");
    let output = project.run_command(&["run", "--format", "json"]);
    assert_eq!(output.exit_code, 0, "{output:?}");
    assert_eq!(project.list_calls(), ["round 1", "round 1", "round 2"]);
    assert!(
        output.stderr.contains("4 rounds, 160 attempts, $1.60"),
        "{output:?}"
    );
    assert_eq!(project.gate_results(&[RESULTS]).0, output.parse_json());
}

#[test]
fn run_stops_at_the_first_blocking_failure() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("set_verdict() { verdict=false; }");
    project.run_evaluation(&[]).assert_exit_code(1);
    assert_eq!(project.list_calls(), ["round 1"]);
}

#[test]
fn undecided_rule_stops_at_max_rounds() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("set_verdict() { [ $case -gt 2 ] || verdict=false; }");
    project.run_evaluation(&[]).assert_exit_code(3);
    assert_eq!(
        project.list_calls(),
        ["round 1", "round 1", "round 2", "round 4"]
    );
}

#[test]
fn comparison_without_a_baseline_makes_no_further_round() {
    let project = Project::new(NO_WORSE_RULE, "");
    project
        .run_evaluation(&[])
        .assert_reason(3, "baseline_missing");
    assert_eq!(project.list_calls(), ["round 1"]);
}

#[test]
fn all_rounds_continues_after_a_decision() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("set_verdict() { verdict=false; }");
    let report = project.run_evaluation(&["--all-rounds"]);
    assert_eq!(count_attempts(&report), [0, 320, 0]);
}

#[test]
fn command_that_makes_fewer_repeats_is_invoked_again() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("repeat_count=1");
    project.run_evaluation(&[]).assert_exit_code(0);
    assert_eq!(
        project.list_calls(),
        ["round 1", "round 1", "round 2", "round 1"]
    );
}

#[test]
fn lock_file_in_the_output_directory_is_not_a_result() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior(": > \"$OLOPROOF_OUTPUT_DIR/.test_run.lock\"");
    project.run_evaluation(&[]).assert_exit_code(0);
}

#[test]
fn command_output_stays_out_of_the_report() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("echo from-the-command");
    let output = project.run_command(&["run"]);
    assert!(output.stderr.contains("from-the-command"));
    assert!(!output.stdout.contains("from-the-command"));
}

#[test]
fn rerun_draws_nothing_until_the_tree_changes() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("set_verdict() { verdict=false; }");
    project
        .run_evaluation(&["--output", "html=report.html"])
        .assert_exit_code(1);

    project.set_behavior("");
    project.run_evaluation(&[]).assert_exit_code(1);
    assert_eq!(project.list_calls(), [""; 0]);

    project.0.write_file("prompt.txt", "second");
    let report = project.run_evaluation(&[]);
    assert_eq!(count_attempts(report.assert_exit_code(0)), [160, 0, 0]);
}

#[test]
fn stricter_policy_adds_rounds_to_the_stored_ones() {
    let project = Project::new(CEILING_RULE, "");
    project.run_evaluation(&[]).assert_exit_code(0);
    project
        .write_policy(&CEILING_RULE.replace("5%", "2%"), "")
        .set_behavior("");
    project.run_evaluation(&[]).assert_exit_code(0);
    assert_eq!(project.list_calls(), ["round 4"]);
}

#[test]
fn results_expire_after_seven_days_or_with_fresh() {
    let project = Project::new(CEILING_RULE, "");
    project.run_evaluation(&[]);
    for (day_count, args, call_count) in [(6, &[][..], 0), (8, &[], 3), (0, &["--fresh"], 3)] {
        project.update_manifest(MANIFEST, "created_at", format_days_ago(day_count));
        project
            .set_behavior("")
            .run_evaluation(args)
            .assert_exit_code(0);
        assert_eq!(project.list_calls().len(), call_count, "{day_count} days");
    }
}

#[test]
fn baseline_with_an_equal_fingerprint_calls_no_model() {
    let project = Project::new(NO_WORSE_RULE, "ignore_paths: [docs/**]");
    project.set_behavior("set_verdict() { [ $((case % 3)) != $((call % 3)) ] || verdict=false; }");
    project.run_evaluation(&["--all-rounds", "--results", "baseline"]);
    project.update_manifest(
        "baseline/oloproof-results.json",
        "created_at",
        format_days_ago(30),
    );
    project.0.write_file("docs/guide.md", "new");

    project.set_behavior("");
    project
        .run_evaluation(&["--baseline", "baseline"])
        .assert_exit_code(0);
    assert_eq!(project.list_calls(), [""; 0]);
    project
        .gate_results(&[RESULTS, "--baseline", "baseline"])
        .assert_exit_code(0);

    // Results this old cannot become the next baseline.
    project.run_evaluation(&["--baseline", "baseline", "--all-rounds"]);
    assert_eq!(project.list_calls().len(), 4);
}

#[test]
fn changed_system_is_compared_with_the_baseline() {
    let project = Project::new(NO_WORSE_RULE, "");
    project
        .make_baseline()
        .set_behavior("set_verdict() { [ $case -gt 20 ] || verdict=false; }");
    project
        .run_evaluation(&["--baseline", "baseline"])
        .assert_exit_code(1);
}

#[test]
fn bad_baseline_is_refused_before_any_result_is_lost() {
    let project = Project::new(CEILING_RULE, "");
    project.run_evaluation(&[]);
    let manifest = project.0.read_file(MANIFEST);
    project.0.write_file("prompt.txt", "second");
    for baseline in [RESULTS, ".oloproof/results/001-round/*.csv"] {
        assert_failure(
            &project.run_evaluation(&["--baseline", baseline]),
            2,
            "baseline_in_results",
        );
    }
    project
        .run_evaluation(&["--baseline", "absent"])
        .assert_exit_code(2);
    assert_eq!(project.0.read_file(MANIFEST), manifest);
}

#[test]
fn unusable_results_directory_is_refused() {
    let project = Project::new(CEILING_RULE, "");
    project.0.write_file("notes/001-round/a.txt", "mine");
    let report = project.run_evaluation(&["--results", "notes"]);
    assert_failure(&report, 2, "results_directory_not_empty");
    assert_eq!(project.0.read_file("notes/001-round/a.txt"), "mine");
    let report = project.run_evaluation(&["--results", "prompt.txt"]);
    assert_failure(&report, 2, "cannot_store_results");
}

#[test]
fn policy_without_evaluation_is_refused() {
    let project = Project::new(CEILING_RULE, "");
    project
        .0
        .write_file("release.yaml", format!("rules: [{CEILING_RULE}]"));
    assert_failure(&project.run_evaluation(&[]), 2, "no_evaluation");
}

#[test]
fn commands_run_in_the_policy_directory() {
    let project = Project::new(CEILING_RULE, "");
    let mut command = project.build_command(&["run", "--policy", "../release.yaml"]);
    let status = command
        .current_dir(project.0.get_path("state"))
        .output()
        .unwrap()
        .status;
    assert_eq!(status.code(), Some(0));
    assert!(project.0.get_path(MANIFEST).exists());
}

#[test]
fn result_directory_can_be_moved_but_not_mixed() {
    let project = Project::new(CEILING_RULE, "");
    project.run_evaluation(&[]);
    std::fs::rename(project.0.get_path(RESULTS), project.0.get_path("moved [1]")).unwrap();
    project.gate_results(&["moved [1]"]).assert_exit_code(0);
    let report = project.gate_results(&["moved [1]", "prompt.txt"]);
    assert_failure(&report, 2, "results_directory_not_alone");
}

#[test]
fn damaged_manifest_is_refused() {
    let project = Project::new(CEILING_RULE, "");
    project.run_evaluation(&[]);
    let manifest = project.0.read_file(MANIFEST);
    for (text, code) in [
        (
            manifest.replace("\"version\": 1", "\"version\": 2"),
            "unsupported_manifest_version",
        ),
        (
            manifest.replace("001-round", "../state"),
            "invalid_manifest",
        ),
        (manifest[..60].to_owned(), "invalid_manifest"),
    ] {
        project.0.write_file(MANIFEST, text);
        assert_failure(&project.gate_results(&[RESULTS]), 2, code);
        assert_failure(&project.run_evaluation(&["--fresh"]), 2, code);
    }
}
