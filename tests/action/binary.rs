//! How the action gets its binary, and what happens when that binary does not work.

use std::env;

use crate::commands::{get_binary_path, prepend_to_path, write_script};
use crate::fixtures::{build_floor_policy, build_scores};
use crate::single_job::SingleJob;

fn create_passing_job() -> SingleJob {
    SingleJob::new(&build_floor_policy(0.5), &build_scores(0))
}

fn create_job_without_binary() -> SingleJob {
    let mut job = create_passing_job();
    job.inputs.remove("binary");
    job
}

#[test]
#[ignore = "needs act"]
fn pinned_release_is_downloaded_without_the_token() {
    let job = create_job_without_binary();
    job.runner.pin_release();
    job.assert_run("ALLOW", 0, &[]);
    assert_eq!(job.runner.github.lock_state().storage_log, [None]);
}

#[test]
#[ignore = "needs act"]
fn altered_or_failed_download_is_neither_run_nor_replaced_by_a_build() {
    let job = create_job_without_binary();
    let name = job.runner.pin_release();
    let marker_path = job.runner.sandbox.get_path("was-run");
    let script = format!("#!/bin/sh\ntouch {}\n", marker_path.display());
    job.runner
        .github
        .lock_state()
        .downloads
        .insert(name, script.into_bytes());
    job.assert_run("BLOCK", 5, &["SHA-256"]);
    assert!(!marker_path.exists());

    job.runner.github.lock_state().downloads.clear();
    job.assert_run("BLOCK", 5, &["Could not download"]);
}

#[test]
#[ignore = "needs act, and takes minutes"]
fn source_is_built_once_and_cached_without_a_release() {
    let mut job = create_job_without_binary();
    let runner = &mut job.runner;
    runner.copy_to_action(&["."]);
    runner.sandbox.write_file("gate/action/release.txt", "");
    // Neither this file nor `RUSTFLAGS`, which belong to the repository under test, may affect the build.
    runner
        .sandbox
        .write_file("repo/.cargo/config.toml", "[build]\nrustc = \"false\"\n");
    runner
        .set_variable("RUSTFLAGS", "--no-such-flag")
        .set_variable("CARGO_NET_OFFLINE", "true");
    // Optimisation takes most of the time, and `.ci/action` has already built an optimised binary.
    runner
        .set_variable("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
        .set_variable("CARGO_PROFILE_RELEASE_LTO", "off");
    for (name, directory) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let default_path = format!("{}/{directory}", env::var("HOME").unwrap());
        runner.set_variable(name, &env::var(name).unwrap_or(default_path));
    }
    if let Ok(toolchain) = env::var("RUSTUP_TOOLCHAIN") {
        runner.set_variable("RUSTUP_TOOLCHAIN", &toolchain);
    }
    assert!(
        job.assert_run("ALLOW", 0, &["`floor`"])
            .log
            .contains("Compiling")
    );
    assert!(
        !job.assert_run("ALLOW", 0, &["`floor`"])
            .log
            .contains("Compiling")
    );

    job.runner
        .sandbox
        .write_file("gate/Cargo.toml", "not a manifest");
    job.assert_run("BLOCK", 5, &["could not be built"]);
}

#[test]
#[ignore = "needs act"]
fn rustup_installs_the_toolchain_only_if_the_runners_is_older() {
    for (cargo_version, expected_calls) in [
        (
            "1.97.1",
            "toolchain install 1.100 --profile minimal --no-self-update\nbuild with 1.100\n",
        ),
        ("1.100.0", "build with default\n"),
    ] {
        let mut job = create_job_without_binary();
        let sandbox = &job.runner.sandbox;
        sandbox.write_file("gate/Cargo.toml", "rust-version = \"1.100\"\n");
        let calls_path = sandbox.get_path("calls").display().to_string();
        write_script(
            sandbox,
            "bin/rustup",
            &format!(r#"echo "$*" >>{calls_path}"#),
        );
        let cargo = format!(
            r#"if [[ $1 == --version ]]; then exec echo "cargo {cargo_version} (0f3c 2026-08-01)"; fi
            echo "build with ${{RUSTUP_TOOLCHAIN:-default}}" >>{calls_path}
            install -D {} "${{@: -1}}/release/oloproof""#,
            get_binary_path()
        );
        write_script(sandbox, "bin/cargo", &cargo);
        let path = prepend_to_path(&sandbox.get_path("bin"));
        job.runner.set_variable("PATH", &path);
        job.assert_run("ALLOW", 0, &[]);
        assert_eq!(job.runner.sandbox.read_file("calls"), expected_calls);
    }
}

#[test]
#[ignore = "needs act"]
fn binary_that_decides_nothing_blocks() {
    let mut job = create_passing_job();
    job.set_input("binary", "true")
        .assert_run("BLOCK", 5, &["left no decision"]);
    job.set_input("binary", "./absent")
        .assert_run("BLOCK", 5, &["not an executable file"]);
}

#[test]
#[ignore = "needs act"]
fn killed_decision_blocks_even_if_it_had_written_its_outputs() {
    let mut job = create_passing_job();
    let script = format!(
        "{} \"$@\"\nstatus=$?\n[[ $* == *scores.csv ]] && kill -KILL $$\nexit $status",
        get_binary_path()
    );
    let script_path = write_script(&job.runner.sandbox, "killed", &script);
    let result =
        job.set_input("binary", &script_path)
            .assert_run("BLOCK", 5, &["killed by signal 9"]);
    assert!(!result.summary.contains("`floor`"), "{}", result.summary);
    let state = job.runner.github.lock_state();
    assert_eq!(
        (state.check_runs.len(), &state.check_runs[0]["conclusion"]),
        (1, &"failure".into())
    );
    assert!(
        state.comments[0]["body"]
            .as_str()
            .unwrap()
            .contains("signal 9")
    );
}

#[test]
#[ignore = "needs act"]
fn crash_while_publishing_keeps_the_decision_and_the_summary() {
    let mut job = create_passing_job();
    let script = format!(
        "[[ $2 == --phase=publish ]] && exit 101\nexec {} \"$@\"",
        get_binary_path()
    );
    let script_path = write_script(&job.runner.sandbox, "crashing", &script);
    let result = job
        .set_input("binary", &script_path)
        .assert_run("ALLOW", 0, &["`floor`"]);
    assert!(
        result.annotations[0].starts_with("warning: Could not publish"),
        "{result:#?}"
    );
}
