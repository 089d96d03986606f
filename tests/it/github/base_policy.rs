//! The base branch's policy is found at any path, and an error is never treated as its absence.

use super::fixtures::{TIP_COMMIT, build_floor_policy, build_scores};
use super::job::TestJob;
use super::mock::{Fault, Node, Reply, compute_object_id};

/// Passes only because it lowers the floor of the policy that `main` has at `path`.
fn create_relaxing_job(path: &str) -> TestJob {
    TestJob::with_base_files(
        &[(path, &build_floor_policy(0.9))],
        &build_floor_policy(0.5),
        &build_scores(20),
    )
}

fn write_node_on_main(job: &TestJob, path: &str, node: Node) {
    job.github
        .lock_state()
        .git
        .get_files_mut(TIP_COMMIT)
        .insert(path.to_owned(), node);
}

#[test]
fn lowered_floor_blocks_and_is_annotated() {
    let job = create_relaxing_job("release.yaml");
    let step = job.run_gate(&[]);
    assert_eq!(
        step.assert_outcome(4, &["main"]).read_report()["reasons"][0],
        "policy_relaxed"
    );
    let annotation = job.get_only_check_run()["output"]["annotations"][0].clone();
    assert_eq!(
        (&annotation["path"], &annotation["start_line"]),
        (&"release.yaml".into(), &5.into())
    );
}

#[test]
fn first_policy_is_allowed_with_a_note() {
    create_relaxing_job("other/release.yaml")
        .run_gate(&[])
        .assert_outcome(0, &["`main` has no `release.yaml`"]);
}

#[test]
fn policy_outside_the_repository_is_allowed_with_a_note() {
    let job = create_relaxing_job("release.yaml");
    job.runner_temp
        .write_file("shared.yaml", build_floor_policy(0.5));
    job.run_gate(&[
        "--policy",
        job.runner_temp.get_path("shared.yaml").to_str().unwrap(),
    ])
    .assert_outcome(0, &["outside the repository"]);
}

#[test]
fn fetch_error_is_not_treated_as_an_absent_policy() {
    for url_part in ["git/ref", "git/trees", "git/blobs"] {
        for (reply, help) in [
            (Reply::from_error(404, "Not Found"), "contents: read"),
            (
                Reply::from_error(403, "Resource not accessible by integration"),
                "contents: read",
            ),
            (Reply::from_error(401, "Bad credentials"), "`token`"),
            (Reply::from_error(502, ""), "re-run"),
            (Reply::from_bytes(200, "version: 1\n"), "re-run"),
        ] {
            let job = create_relaxing_job("release.yaml");
            job.github.lock_state().inject_fault(
                "GET",
                url_part,
                usize::MAX,
                Fault::Respond(reply),
            );
            job.run_gate(&["--approved-by=reviewer"])
                .assert_outcome(5, &[help]);
            assert_eq!(job.get_only_check_run()["conclusion"], "failure");
        }
    }
    create_relaxing_job("release.yaml")
        .set_variable("GITHUB_TOKEN", "")
        .run_gate(&[])
        .assert_outcome(5, &["contents: read"]);
}

#[test]
fn truncated_listing_is_not_treated_as_an_absent_policy() {
    let job = create_relaxing_job("release.yaml");
    let listing = Reply::from_bytes(200, r#"{"truncated": true, "tree": []}"#);
    job.github
        .lock_state()
        .inject_fault("GET", "git/trees", 1, Fault::Respond(listing));
    job.run_gate(&[])
        .assert_outcome(5, &["more files than GitHub lists"]);
}

#[test]
fn paths_are_mapped_to_the_repository() {
    let job = create_relaxing_job("ci/a b#ü/gate.yaml");
    job.workspace
        .write_file("app/.git/HEAD", "")
        .write_file("app/ci/a b#ü/gate.yaml", build_floor_policy(0.5));
    job.workspace
        .write_file("app/evals/scores.csv", build_scores(20));
    job.run_gate(&[
        "--working-directory=./app/evals/",
        "--policy=../ci/a b#ü/gate.yaml",
    ])
    .assert_outcome(4, &[]);
    job.run_gate(&[
        "--policy",
        job.workspace
            .get_path("app/ci/a b#ü/gate.yaml")
            .to_str()
            .unwrap(),
    ])
    .assert_outcome(4, &[]);
    job.run_gate(&["--working-directory=absent"])
        .assert_error(2, "working_directory", &["absent"]);
}

#[cfg(unix)]
#[test]
fn policy_behind_a_new_link_is_still_compared() {
    use std::os::unix::fs::symlink;

    let job = create_relaxing_job("gate.yaml");
    symlink("release.yaml", job.workspace.get_path("gate.yaml")).unwrap();
    job.run_gate(&["--policy=gate.yaml"]).assert_outcome(4, &[]);

    let job = create_relaxing_job("evals/release.yaml");
    job.workspace
        .write_file("new/release.yaml", build_floor_policy(0.5))
        .write_file("new/scores.csv", build_scores(20));
    symlink("new", job.workspace.get_path("evals")).unwrap();
    job.run_gate(&["--working-directory=evals"])
        .assert_outcome(4, &[]);

    // The same, where a `run` step has already changed into the directory.
    let mut command = job.workspace.build_command(&["github", "scores.csv"]);
    command
        .envs(&job.variables)
        .current_dir(job.workspace.get_path("evals"))
        .env("PWD", job.workspace.get_path("evals"));
    assert_eq!(
        crate::support::CommandOutput::from_command(&mut command).exit_code,
        4
    );
}

#[test]
fn links_on_the_base_branch_are_followed() {
    let job = create_relaxing_job("policies/v2/strict.yaml");
    write_node_on_main(
        &job,
        "release.yaml",
        Node::Link("ci/current/strict.yaml".to_owned()),
    );
    write_node_on_main(&job, "ci/current", Node::Link("../policies/v2".to_owned()));
    job.run_gate(&[]).assert_outcome(4, &[]);
    job.workspace
        .write_file("release.yaml", build_floor_policy(0.9))
        .write_file("scores.csv", build_scores(0));
    job.run_gate(&[]).assert_outcome(0, &[]);
}

#[test]
fn unreadable_base_policy_exits_5() {
    for (node, expected) in [
        (
            Node::Link("../outside.yaml".to_owned()),
            "out of the repository",
        ),
        (
            Node::Link("/srv/release.yaml".to_owned()),
            "no file of the repository",
        ),
        (
            Node::Link("release.yaml".to_owned()),
            "no file of the repository",
        ),
        (Node::Submodule, "submodule"),
        (Node::File(vec![b'#'; (1 << 20) + 1]), "larger than"),
    ] {
        let job = create_relaxing_job("release.yaml");
        write_node_on_main(&job, "release.yaml", node);
        job.run_gate(&[])
            .assert_error(5, "base_policy_unreadable", &[expected]);
    }
}

#[test]
fn base_labels_are_compared() {
    let labels = "case_id,criterion,label,judge_passed\na,safe,false,true\nb,safe,true,true\n";
    for (key, path, options) in [
        ("", "ci/labels.csv", &[][..]),
        ("labels: ../people.csv\n", "people.csv", &[]),
        ("", "given.csv", &["--labels=given.csv"]),
    ] {
        let policy = build_floor_policy(0.5) + key;
        let job = TestJob::with_base_files(
            &[("ci/release.yaml", &policy), (path, labels)],
            "",
            &build_scores(0),
        );
        let options = [&["--policy=ci/release.yaml"], options].concat();
        job.workspace
            .write_file("ci/release.yaml", &policy)
            .write_file(path, labels);
        job.run_gate(&options).assert_outcome(0, &[]);
        job.workspace
            .write_file(path, labels.replace("a,safe,false,true\n", ""));
        job.run_gate(&options).assert_outcome(4, &[]);
        job.github.lock_state().inject_fault(
            "GET",
            &compute_object_id(labels.as_bytes()),
            usize::MAX,
            Fault::Respond(Reply::from_error(404, "Not Found")),
        );
        job.run_gate(&options).assert_outcome(5, &[path]);
    }
}
