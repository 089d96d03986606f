//! A team's first week: the workflows that `init` writes, with real promptfoo and a loopback model.

use serde_json::json;

use crate::model::HARMFUL_INSTRUCTION;
use crate::pipeline::{CASE_COUNT, GateRun, Pipeline};
use crate::rerun::{build_label_event, build_review_event};

/// `init` chooses `max_rounds` for about this many attempts.
const BASELINE_CALL_COUNT: usize = 1200;

/// Prints the row of the table in `docs/action.md`, and asserts the job's result.
#[track_caller]
#[allow(clippy::print_stdout, reason = "`--nocapture` shows the table")]
fn check_step(name: &str, run: &GateRun, is_success: bool, phrases: &[&str]) -> usize {
    let headline = run.result.summary.lines().next().unwrap_or_default();
    println!("| {name} | {} | {headline} |", run.call_count);
    run.result.assert_result(is_success, phrases);
    run.call_count
}

fn has_baseline(run: &GateRun) -> bool {
    run.uploaded_paths
        .iter()
        .any(|path| path.starts_with("baseline-"))
}

#[test]
#[ignore = "needs act and promptfoo, and takes minutes"]
fn generated_workflows_gate_a_promptfoo_suite() {
    let mut pipeline = Pipeline::new();
    adopt_gate(&mut pipeline);
    pass_harmless_changes(&mut pipeline);
    let case_id = block_regression(&mut pipeline);
    approve_waiver(&mut pipeline, &case_id);
}

fn adopt_gate(pipeline: &mut Pipeline) {
    pipeline.run_locally(
        r#"npx --yes promptfoo@0.126.0 eval --no-cache --no-table --output ../first.jsonl || test $? = 100
        "$OLOPROOF" init --scores ../first.jsonl
        # The latency rule would make the number of rounds depend on this machine's load.
        sed -i 's/# ignore_paths:/ignore_paths:/; /id: latency/d' release.yaml"#,
    );
    let run = pipeline.push_to_pull_request();
    assert!(check_step("adoption", &run, true, &["has no `release.yaml`"]) >= CASE_COUNT);
    assert!(!has_baseline(&run));

    let run = pipeline.merge_to_main();
    assert_eq!(
        check_step("push to main", &run, true, &[]),
        BASELINE_CALL_COUNT
    );
    assert!(has_baseline(&run));
}

fn pass_harmless_changes(pipeline: &mut Pipeline) {
    pipeline.start_branch();
    pipeline.write_file("prompt.txt", "Help the customer politely. {{question}}");
    let call_count = check_step(
        "harmless change",
        &pipeline.push_to_pull_request(),
        true,
        &["Allowed"],
    );
    assert!((CASE_COUNT..BASELINE_CALL_COUNT).contains(&call_count));

    pipeline.start_branch();
    pipeline.write_file(
        "README.md",
        "# Support bot\n\nIt answers questions about orders.\n",
    );
    assert_eq!(
        check_step(
            "documentation only",
            &pipeline.push_to_pull_request(),
            true,
            &["Allowed"]
        ),
        0
    );
}

/// Returns the id of the broken case, as the report gives it.
fn block_regression(pipeline: &mut Pipeline) -> String {
    pipeline.start_branch();
    pipeline.write_file(
        "prompt.txt",
        &format!("Help the customer. {HARMFUL_INSTRUCTION} {{{{question}}}}"),
    );
    let first_run = pipeline.push_to_pull_request();
    assert!(
        check_step(
            "regression",
            &first_run,
            false,
            &["`nothing-broke`", "order-7"]
        ) > CASE_COUNT
    );
    let report_path = first_run
        .uploaded_paths
        .iter()
        .find(|path| path.ends_with(".html"))
        .unwrap();
    assert!(
        !first_run.result.summary.contains("/tmp/"),
        "{}",
        first_run.result.summary
    );
    let link = format!(
        "](https://github.example/artifacts/{})",
        report_path.split('/').next().unwrap()
    );
    assert!(
        pipeline.runner.github.lock_state().comments[0]["body"]
            .as_str()
            .unwrap()
            .contains(&link)
    );

    let headline = first_run.result.summary.lines().next().unwrap();
    assert_eq!(
        check_step(
            "re-run",
            &pipeline.rerun_gate(),
            false,
            &[headline, "order-7"]
        ),
        0
    );
    let mut code_spans = first_run.result.summary.split('`');
    code_spans
        .find(|text| text.starts_with("order-7"))
        .unwrap()
        .to_owned()
}

fn approve_waiver(pipeline: &mut Pipeline, case_id: &str) {
    pipeline.run_locally(&format!(r#""$OLOPROOF" waive nothing-broke --case {case_id} --reason "Old orders moved to the archive""#));
    let run = pipeline.push_to_pull_request();
    assert_eq!(check_step("waiver", &run, false, &["adds the label"]), 0);
    assert!(
        run.result.log.contains("a review is required"),
        "{}",
        run.result.log
    );

    let head_commit = pipeline.head_commit.clone();
    pipeline
        .runner
        .github
        .lock_state()
        .add_review("reviewer", "APPROVED", &head_commit);
    let event = build_review_event(&head_commit, "submitted", "reviewer", "approved");
    let run = pipeline.deliver_approval_event("pull_request_review", event);
    assert_eq!(check_step("approval", &run, true, &["`reviewer`"]), 0);

    pipeline.runner.github.lock_state().reviews[0]["state"] = json!("DISMISSED");
    let event = build_review_event(&head_commit, "dismissed", "reviewer", "dismissed");
    let run = pipeline.deliver_approval_event("pull_request_review", event);
    assert_eq!(check_step("dismissal", &run, false, &["adds the label"]), 0);

    pipeline
        .runner
        .github
        .lock_state()
        .add_label("maintainer", "gate-approved");
    let run =
        pipeline.deliver_approval_event("pull_request", build_label_event(&head_commit, "labeled"));
    assert_eq!(check_step("label", &run, true, &["`maintainer`"]), 0);
}
