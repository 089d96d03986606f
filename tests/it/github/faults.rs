//! API errors while the report is published. The decision is unchanged, and nothing is written twice.

use super::fixtures::{TIP_COMMIT, build_floor_policy, build_scores};
use super::job::TestJob;
use super::mock::{Fault, Reply, TOKEN};
use super::publishing::{build_failing_policy, list_annotated_lines};

fn make_error_fault(status: u16, message: &str) -> Fault {
    Fault::Respond(Reply::from_error(status, message))
}

fn make_rate_limit_fault(seconds: &str) -> Fault {
    Fault::Respond(Reply::from_error(429, "Slow down").with_header("retry-after", seconds))
}

fn count_lines(lines: &[&str], prefix: &str) -> usize {
    lines.iter().filter(|line| line.starts_with(prefix)).count()
}

#[test]
fn write_error_does_not_change_the_exit_code() {
    // With the number of attempts at the check run, which carries no annotation when the run is allowed.
    for (fault, attempts) in [
        (
            make_error_fault(403, "Resource not accessible by integration"),
            1,
        ),
        (
            make_error_fault(403, "You have exceeded a secondary rate limit"),
            1,
        ),
        (make_error_fault(422, "Validation Failed"), 1),
        (make_rate_limit_fault("0"), 3),
        (make_rate_limit_fault("3600"), 1),
        (
            make_error_fault(502, &format!("No upstream for Bearer {TOKEN}")),
            3,
        ),
    ] {
        for (min, exit_code) in [(0.5, 0), (0.9, 1)] {
            let job = TestJob::new(&build_floor_policy(min), &build_scores(20));
            job.github
                .lock_state()
                .inject_fault("POST", "", usize::MAX, fault.clone());
            let step = job.run_gate(&["--commit-status=true"]);
            let commands = step.assert_outcome(exit_code, &["`floor`"]).list_commands();
            assert_eq!(
                (
                    count_lines(&commands, "::warning::Could not"),
                    count_lines(&commands, "::error file=")
                ),
                (3, exit_code as usize),
                "{commands:#?}"
            );
            if exit_code == 0 {
                assert_eq!(
                    job.github.lock_state().count_requests("POST", "check-runs"),
                    attempts,
                    "{commands:#?}"
                );
            }
        }
    }
}

#[test]
fn post_is_not_retried_after_an_unparsable_201() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.github.lock_state().inject_fault(
        "POST",
        "",
        usize::MAX,
        Fault::Respond(Reply::from_bytes(201, "<html>")),
    );
    assert_eq!(
        job.run_gate(&[])
            .assert_outcome(0, &[])
            .list_commands()
            .len(),
        2
    );
    assert_eq!(job.github.lock_state().count_requests("POST", ""), 2);
}

#[test]
fn write_without_a_response_times_out() {
    let mut job = TestJob::new(&build_floor_policy(0.5), &build_scores(20));
    job.github
        .lock_state()
        .inject_fault("POST", "", usize::MAX, Fault::NoResponse);
    // A push to the default branch reads nothing first, so a short timeout cannot affect the decision.
    let step = job
        .set_push_event("main", TIP_COMMIT)
        .set_variable("OLOPROOF_TIMEOUT", "0.2")
        .run_gate(&[]);
    assert!(
        step.assert_outcome(0, &[])
            .log
            .contains("::warning::Could not create the check run"),
        "{}",
        step.log
    );
}

#[test]
fn applied_write_is_not_retried_after_502() {
    let job = TestJob::new(&build_failing_policy(120), &build_scores(1));
    job.github
        .lock_state()
        .inject_fault("POST", "", usize::MAX, Fault::ApplyThenFail);
    job.github
        .lock_state()
        .inject_fault("PATCH", "", usize::MAX, Fault::ApplyThenFail);
    let step = job.run_gate(&[]);
    assert_eq!(step.assert_outcome(1, &[]).list_commands(), [""; 0]);
    assert_eq!(
        list_annotated_lines(&job.get_only_check_run()),
        (5..125).collect::<Vec<_>>()
    );
    assert_eq!(job.github.lock_state().comments.len(), 1);
}

#[test]
fn unapplied_write_is_retried_after_502() {
    let job = TestJob::new(&build_failing_policy(120), &build_scores(1));
    job.run_gate(&["--comment=false"]).assert_outcome(1, &[]);
    for (method, url_part) in [
        ("POST", "check-runs"),
        ("PATCH", "check-runs"),
        ("POST", "comments"),
    ] {
        job.github
            .lock_state()
            .inject_fault(method, url_part, 2, make_error_fault(502, ""));
    }
    assert_eq!(
        job.run_gate(&[]).assert_outcome(1, &[]).list_commands(),
        [""; 0]
    );
    let state = job.github.lock_state();
    assert_eq!(
        (state.check_runs.len(), state.comments.len()),
        (2, 1),
        "the earlier job's check run is not this one's"
    );
    assert_eq!(
        list_annotated_lines(&state.check_runs[1]),
        (5..125).collect::<Vec<_>>()
    );
}

#[test]
fn post_is_not_retried_when_verification_returns_502() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.github
        .lock_state()
        .inject_fault("POST", "check-runs", usize::MAX, Fault::ApplyThenFail);
    job.github.lock_state().inject_fault(
        "GET",
        "check-runs",
        usize::MAX,
        make_error_fault(502, ""),
    );
    assert_eq!(
        job.run_gate(&[])
            .assert_outcome(0, &[])
            .list_commands()
            .len(),
        1
    );
    assert_eq!(job.get_only_check_run()["conclusion"], "success");
}

#[test]
fn request_is_retried_after_a_short_rate_limit() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.github
        .lock_state()
        .inject_fault("POST", "check-runs", 1, make_rate_limit_fault("1"));
    assert_eq!(
        job.run_gate(&[]).assert_outcome(0, &[]).list_commands(),
        [""; 0]
    );
    assert_eq!(job.get_only_check_run()["conclusion"], "success");
}

#[test]
fn long_rate_limit_cancels_later_requests() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.github
        .lock_state()
        .inject_fault("POST", "check-runs", 1, make_rate_limit_fault("3600"));
    job.run_gate(&["--commit-status=true"])
        .assert_outcome(0, &[]);
    assert!(
        job.github
            .lock_state()
            .request_log
            .last()
            .unwrap()
            .ends_with("check-runs")
    );
}

#[test]
fn rejected_annotations_move_to_the_log() {
    for (method, on_check, first_in_log) in [("POST", 0, 5), ("PATCH", 50, 55)] {
        let job = TestJob::new(&build_failing_policy(52), &build_scores(1));
        job.github.lock_state().inject_fault(
            method,
            "check-runs",
            1,
            make_error_fault(422, "Validation Failed"),
        );
        let step = job.run_gate(&[]);
        assert_eq!(
            list_annotated_lines(&job.get_only_check_run()).len(),
            on_check
        );
        let first = format!("::error file=release.yaml,line={first_in_log},");
        assert!(
            step.assert_outcome(1, &[]).list_commands()[1].starts_with(&first),
            "{}",
            step.log
        );
    }
}

#[test]
fn token_is_trimmed_and_validated() {
    let mut job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.set_variable("GITHUB_TOKEN", &format!("{TOKEN}\n"))
        .run_gate(&[])
        .assert_outcome(0, &[]);
    job.set_variable("GITHUB_TOKEN", &format!("{TOKEN}\nmore"))
        .run_gate(&[])
        .assert_outcome(5, &["the token contains"]);
}

#[test]
fn unwritable_summary_is_a_warning() {
    let mut job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    let directory = job.runner_temp.get_root().display().to_string();
    let step = job
        .set_variable("GITHUB_STEP_SUMMARY", &directory)
        .run_gate(&[]);
    assert!(
        step.assert_outcome(0, &[]).list_commands()[0]
            .starts_with("::warning::Could not write the job summary"),
        "{}",
        step.log
    );
}

#[test]
fn current_api_version_is_sent_and_an_old_server_gets_the_previous_one() {
    for (version, rejected_count) in [("2026-03-10", 0), ("2022-11-28", 1)] {
        let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
        job.github.lock_state().api_versions = vec![version];
        assert_eq!(
            job.run_gate(&[]).assert_outcome(0, &[]).list_commands(),
            [""; 0]
        );
        assert_eq!(
            job.github.lock_state().request_log.len(),
            6 + rejected_count
        );
    }
}

#[test]
fn retired_api_version_advises_an_update() {
    let job = TestJob::new(&build_floor_policy(0.5), &build_scores(0));
    job.github
        .lock_state()
        .inject_fault("GET", "", usize::MAX, make_error_fault(410, "Gone"));
    job.run_gate(&[]).assert_outcome(5, &["update the action"]);
}
