//! Which reviews and labels count as an approval.

use serde_json::json;

use super::fixtures::{
    HEAD_COMMIT, RUN_ID, build_floor_policy, build_merge_group_event, build_scores,
};
use super::job::TestJob;
use super::mock::{Fault, Reply, make_commit_id};

const APPROVED: (&str, &str) = ("reviewer", "APPROVED");
const LABEL_OPTION: &[&str] = &["--approval-label=gate-approved"];

/// Every rule passes and the policy requires approval. Each review is a login and a state.
fn create_reviewed_job(reviews: &[(&str, &str)]) -> TestJob {
    let job = TestJob::new(
        &(build_floor_policy(0.5) + "require_approval: true\n"),
        &build_scores(0),
    );
    for (login, state) in reviews {
        job.github
            .lock_state()
            .add_review(login, state, HEAD_COMMIT);
    }
    job
}

fn create_labeled_job(login: &str) -> TestJob {
    let job = create_reviewed_job(&[]);
    job.github.lock_state().add_label(login, "gate-approved");
    job
}

fn add_force_push(job: &TestJob) {
    job.github
        .lock_state()
        .add_event("author", json!({ "event": "head_ref_force_pushed" }));
}

#[test]
fn latest_approving_review_counts() {
    for reviews in [
        &[APPROVED][..],
        &[APPROVED, ("reviewer", "COMMENTED")],
        &[("reviewer", "CHANGES_REQUESTED"), APPROVED],
        &[("maintainer", "CHANGES_REQUESTED"), APPROVED],
        &[APPROVED, ("visitor", "CHANGES_REQUESTED")],
        &[
            APPROVED,
            ("maintainer", "CHANGES_REQUESTED"),
            ("maintainer", "APPROVED"),
        ],
    ] {
        create_reviewed_job(reviews)
            .run_gate(&[])
            .assert_outcome(0, &["`reviewer`"]);
    }
}

#[test]
fn other_reviews_are_rejected_with_their_reason() {
    for (reviews, expected) in [
        (&[][..], ""),
        (&[("reviewer", "COMMENTED")], ""),
        (&[("reviewer", "DISMISSED")], ""),
        (&[APPROVED, ("reviewer", "CHANGES_REQUESTED")], ""),
        (
            &[APPROVED, ("maintainer", "CHANGES_REQUESTED")],
            "`maintainer` has since requested changes",
        ),
        (&[("author", "APPROVED")], "the author's own"),
        (&[("visitor", "APPROVED")], "no write access"),
        (&[("unknown", "APPROVED")], "no write access"),
        (&[("helper[bot]", "APPROVED")], "needs a person"),
    ] {
        create_reviewed_job(reviews)
            .run_gate(&[])
            .assert_outcome(6, &[expected, "re-run the failed job"]);
    }
}

#[test]
fn login_whose_permission_is_404_does_not_void_other_approvals() {
    let job = create_reviewed_job(&[APPROVED, ("unknown[bot]", "CHANGES_REQUESTED")]);
    job.run_gate(&[]).assert_outcome(0, &["`reviewer`"]);
}

#[test]
fn approval_of_an_earlier_commit_is_rejected() {
    let job = create_reviewed_job(&[]);
    job.github
        .lock_state()
        .add_review("reviewer", "APPROVED", &make_commit_id('9'));
    job.run_gate(&[])
        .assert_outcome(6, &["not of commit `aaaaaaa`"]);
}

#[test]
fn approval_before_a_force_push_is_rejected() {
    let job = create_reviewed_job(&[]);
    add_force_push(&job);
    job.github
        .lock_state()
        .add_review("reviewer", "APPROVED", HEAD_COMMIT);
    job.run_gate(&[]).assert_outcome(0, &[]);
    add_force_push(&job);
    job.run_gate(&[]).assert_outcome(6, &["force-pushed"]);
}

#[test]
fn request_for_changes_on_a_later_page_is_read() {
    let mut reviews = vec![APPROVED];
    reviews.extend([("author", "COMMENTED"); 150]);
    reviews.push(("reviewer", "CHANGES_REQUESTED"));
    let job = create_reviewed_job(&reviews);
    job.run_gate(&[]).assert_outcome(6, &[]);
    let fault = Fault::Respond(Reply::from_error(502, ""));
    job.github
        .lock_state()
        .inject_fault("GET", "reviews?per_page=100&page=2", usize::MAX, fault);
    job.run_gate(&[]).assert_outcome(6, &["could not be read"]);
}

#[test]
fn read_error_is_never_an_approval() {
    for url_part in ["reviews", "permission", "events"] {
        for reply in [
            Reply::from_error(403, "Forbidden"),
            Reply::from_error(502, ""),
            Reply::from_bytes(200, "{}"),
        ] {
            let job = create_reviewed_job(&[APPROVED]);
            job.github.lock_state().inject_fault(
                "GET",
                url_part,
                usize::MAX,
                Fault::Respond(reply),
            );
            job.run_gate(&[]).assert_outcome(6, &["could not be read"]);
        }
    }
    let job = create_reviewed_job(&[APPROVED]);
    job.github.lock_state().permissions.remove("pull-requests");
    job.run_gate(&[])
        .assert_outcome(6, &["`pull-requests: read`"]);
}

#[test]
fn approval_does_not_pass_a_failed_rule() {
    let base_policy = build_floor_policy(0.95);
    let job = TestJob::with_base_files(
        &[("release.yaml", &base_policy)],
        &build_floor_policy(0.9),
        &build_scores(20),
    );
    job.github
        .lock_state()
        .add_review("reviewer", "APPROVED", HEAD_COMMIT);
    job.run_gate(&[]).assert_outcome(1, &[]);
}

#[test]
fn reviews_are_read_only_when_an_approval_is_pending() {
    for (job, options, exit_code) in [
        (
            TestJob::new(&build_floor_policy(0.9), &build_scores(20)),
            &[][..],
            1,
        ),
        (create_reviewed_job(&[]), &["--approved-by=maintainer"], 0),
    ] {
        job.run_gate(options).assert_outcome(exit_code, &[]);
        assert_eq!(job.github.lock_state().count_requests("GET", "reviews"), 0);
    }
}

#[test]
fn falsy_expression_in_approved_by_is_no_approval() {
    for name in ["", " ", "false", "False", "null", "0"] {
        create_reviewed_job(&[])
            .run_gate(&["--approved-by", name])
            .assert_outcome(6, &[]);
    }
}

#[test]
fn push_that_merges_a_pull_request_has_its_approvals() {
    let mut job = create_reviewed_job(&[APPROVED]);
    let mut state = job.github.lock_state();
    state.pull_requests[0]["merged_at"] = json!("2026-01-02T12:00:00Z");
    state.add_event(
        "maintainer",
        json!({ "event": "merged", "commit_id": make_commit_id('3') }),
    );
    drop(state);
    job.set_push_event("main", &make_commit_id('3'))
        .run_gate(&[])
        .assert_outcome(0, &["`reviewer`"]);
    job.set_push_event("main", &make_commit_id('4'))
        .run_gate(&[])
        .assert_outcome(6, &["No pull request is behind this commit"]);
}

#[test]
fn label_counts_only_when_configured_and_present() {
    let mut job = create_labeled_job("reviewer");
    job.run_gate(&[]).assert_outcome(6, &[]);
    job.run_gate(LABEL_OPTION)
        .assert_outcome(0, &["`reviewer`"]);
    job.set_event("merge_group", build_merge_group_event())
        .run_gate(LABEL_OPTION)
        .assert_outcome(0, &[]);
    job.github.lock_state().labels = vec!["other".to_owned()];
    job.run_gate(LABEL_OPTION)
        .assert_outcome(6, &["adds the label `gate-approved`"]);
}

#[test]
fn author_label_counts_only_for_an_admin() {
    let job = create_labeled_job("author");
    job.run_gate(LABEL_OPTION)
        .assert_outcome(6, &["only if they are an admin"]);
    job.github
        .lock_state()
        .collaborators
        .insert("author", "admin");
    job.run_gate(LABEL_OPTION).assert_outcome(0, &["`author`"]);
}

#[test]
fn label_needs_a_person_with_write_access() {
    for (login, expected) in [
        ("visitor", "no write access"),
        ("helper[bot]", "needs a person"),
    ] {
        create_labeled_job(login)
            .run_gate(LABEL_OPTION)
            .assert_outcome(6, &[expected]);
    }
}

#[test]
fn label_does_not_outlive_a_push_or_a_request_for_changes() {
    let job = create_labeled_job("maintainer");
    let pushed_at = job.github.lock_state().advance_clock();
    job.github.lock_state().find_run(RUN_ID).unwrap().created_at = pushed_at;
    job.run_gate(LABEL_OPTION)
        .assert_outcome(6, &["added before commit `aaaaaaa`"]);

    job.github
        .lock_state()
        .add_label("maintainer", "gate-approved");
    job.run_gate(LABEL_OPTION).assert_outcome(0, &[]);
    add_force_push(&job);
    job.run_gate(LABEL_OPTION)
        .assert_outcome(6, &["force-pushed"]);

    job.github
        .lock_state()
        .add_label("maintainer", "gate-approved");
    job.github
        .lock_state()
        .add_review("reviewer", "CHANGES_REQUESTED", HEAD_COMMIT);
    job.run_gate(LABEL_OPTION)
        .assert_outcome(6, &["has since requested changes"]);
}
