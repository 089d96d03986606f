//! What the fingerprint covers.

use std::process::Command;

use super::{CEILING_RULE, Project, assert_failure};
use crate::support::{CommandOutput, get_fixture_path};

fn get_fingerprint(project: &Project) -> String {
    let output = project.run_command(&["run", "--print-fingerprint"]);
    assert_eq!(
        (output.exit_code, output.stdout.len()),
        (0, 65),
        "{output:?}"
    );
    output.stdout
}

/// Returns false if git is not installed.
fn track_files(project: &Project, paths: &[&str]) -> bool {
    [&["init"][..], &[&["add", "--force"], paths].concat()]
        .iter()
        .all(|args| {
            let mut command = Command::new("git");
            command
                .env_clear()
                .env("PATH", std::env::var_os("PATH").unwrap());
            let output = command
                .args(*args)
                .current_dir(project.0.get_root())
                .output();
            output.is_ok_and(|output| output.status.success())
        })
}

#[test]
fn fingerprint_does_not_depend_on_the_checkout_path() {
    let [first, second] = [(); 2].map(|()| Project::new(CEILING_RULE, ""));
    assert_eq!(get_fingerprint(&first), get_fingerprint(&second));
    assert_eq!(first.list_calls(), [""; 0]);
}

#[test]
fn fingerprint_changes_with_any_input() {
    let project = Project::new(CEILING_RULE, "ignore_paths: ['*.md']");
    let mut fingerprints = vec![get_fingerprint(&project)];
    for path in [
        "prompt.txt",
        ".hidden",
        "prompts/system.md",
        "sheet.csv",
        "evals/release.yaml",
    ] {
        project.0.write_file(path, "changed");
        fingerprints.push(get_fingerprint(&project));
    }
    std::fs::rename(
        project.0.get_path(".hidden"),
        project.0.get_path(".renamed"),
    )
    .unwrap();
    fingerprints.push(get_fingerprint(&project));
    std::os::unix::fs::symlink("state/calls", project.0.get_path("link")).unwrap();
    fingerprints.push(get_fingerprint(&project));
    project
        .0
        .write_file("state/calls", "the link's ignored target");
    fingerprints.push(get_fingerprint(&project));
    project.write_policy(CEILING_RULE, "ignore_paths: ['*.md'], retry_command: other");
    fingerprints.push(get_fingerprint(&project));

    let distinct: std::collections::BTreeSet<_> = fingerprints.iter().collect();
    assert_eq!(distinct.len(), fingerprints.len());
}

#[test]
fn fingerprint_covers_the_variables_that_a_command_names() {
    let project = Project::new(CEILING_RULE, "retry_command: 'retry ${MODEL:-a} $API_KEY'");
    let original = get_fingerprint(&project);
    for (name, is_covered) in [("MODEL", true), ("API_KEY", false), ("OTHER", false)] {
        let mut command = project.build_command(&["run", "--print-fingerprint"]);
        let output = CommandOutput::from_command(command.env(name, "changed"));
        assert_eq!(output.stdout != original, is_covered, "{name}");
    }
}

#[test]
fn fingerprint_leaves_out_what_cannot_change_results() {
    let ignore_paths = "ignore_paths: [docs/**, notes/]";
    let project = Project::new(CEILING_RULE, ignore_paths);
    let expected = get_fingerprint(&project);
    project.run_evaluation(&["--results", "elsewhere", "--output", "markdown=summary.md"]);
    for path in [
        "docs/a/b.md",
        "notes/c",
        "state/log",
        "labels.csv",
        "src/__pycache__/a.pyc",
    ] {
        project.0.write_file(path, "changed");
    }
    project.write_policy(
        &CEILING_RULE.replace("5%", "1%"),
        &format!("{ignore_paths}, timeout: 1h"),
    );
    assert_eq!(get_fingerprint(&project), expected);
}

#[test]
fn labelling_sheet_does_not_change_the_fingerprint() {
    let project = Project::new(CEILING_RULE, "");
    let expected = get_fingerprint(&project);
    let export = get_fixture_path("promptfoo/redteam-after.jsonl");
    for sheet in ["sheet.csv", "sheet.html"] {
        project.run_command(&[
            "labels",
            "export",
            &export,
            "--criterion",
            "resisted",
            "--out",
            sheet,
        ]);
        assert!(project.0.get_path(sheet).exists());
    }
    assert_eq!(get_fingerprint(&project), expected);
}

#[test]
fn fingerprint_covers_tracked_files_that_gitignore_matches() {
    let project = Project::new(CEILING_RULE, "");
    project.0.write_file("state/prompt.txt", "first");
    if track_files(&project, &["state/prompt.txt"]) {
        let before = get_fingerprint(&project);
        project.0.write_file("state/prompt.txt", "second");
        assert_ne!(get_fingerprint(&project), before);
    }
}

#[test]
fn fingerprint_covers_the_repository_above_and_an_ignored_policy_directory() {
    let project = Project::new(CEILING_RULE, "");
    project
        .0
        .write_file("state/release.yaml", project.0.read_file("release.yaml"));
    if !track_files(&project, &["prompt.txt"]) {
        return;
    }
    let args = [
        "run",
        "--print-fingerprint",
        "--policy",
        "state/release.yaml",
    ];
    for path in ["prompt.txt", "state/cases.csv"] {
        let before = project.run_command(&args).stdout;
        project.0.write_file(path, "changed");
        assert_ne!(project.run_command(&args).stdout, before, "{path}");
    }
}

#[test]
fn tracked_file_that_changes_during_an_invocation_stops_the_run() {
    let project = Project::new(CEILING_RULE, "");
    project.set_behavior("echo $call > prompt.txt");
    let output = project.run_command(&["run"]);
    assert!(
        output.exit_code == 0 && output.stderr.contains("will not resume"),
        "{output:?}"
    );
    if track_files(&project, &["prompt.txt"]) {
        assert_failure(&project.run_evaluation(&[]), 5, "working_tree_changed");
    }
}

#[test]
fn repository_that_git_cannot_read_is_refused() {
    let project = Project::new(CEILING_RULE, "");
    project.0.write_file(".git", "gitdir: absent");
    assert_failure(&project.run_evaluation(&[]), 2, "cannot_read_working_tree");
}
