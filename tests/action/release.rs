//! The scripts that publish a release, against a local remote and a stub for `gh`.

use std::process::Command;

use crate::commands::{PROJECT_DIRECTORY, prepend_to_path, run_git, write_script};
use crate::support::{CommandOutput, Sandbox};

/// Keeps each published release as a file, and fails to create one while `../offline` exists.
const GH_STUB: &str = r#"case $2 in
  view) test -f "../release-$3" && echo false ;;
  create) test ! -f ../offline && echo "$*" >>"../release-$3" ;;
  *) exit 1 ;;
esac"#;

fn create_repository() -> Sandbox {
    let sandbox = Sandbox::new();
    run_git(sandbox.get_root(), &["init", "--quiet", "--bare", "remote"]);
    run_git(
        sandbox.get_root(),
        &["init", "--quiet", "--initial-branch=main", "repo"],
    );
    run_git(
        &sandbox.get_path("repo"),
        &["remote", "add", "origin", "../remote"],
    );
    sandbox.write_file("dist/oloproof-Windows-X64.exe", "abc");
    write_script(&sandbox, "bin/gh", GH_STUB);
    sandbox
}

fn run_script(sandbox: &Sandbox, name: &str, argument: &str) -> bool {
    let mut script = Command::new("bash");
    script
        .args([
            &format!("{PROJECT_DIRECTORY}/.github/scripts/{name}"),
            argument,
        ])
        .current_dir(sandbox.get_path("repo"))
        .env("PATH", prepend_to_path(&sandbox.get_path("bin")))
        .env("GITHUB_SERVER_URL", "https://github.example")
        .env("GITHUB_REPOSITORY", "oloproof/gate");
    CommandOutput::from_command(&mut script).exit_code == 0
}

fn publish_version(sandbox: &Sandbox, version: &str) -> bool {
    sandbox
        .write_file("repo/action/release.txt", "# Pins\n")
        .write_file("repo/Cargo.toml", format!("version = \"{version}\"\n"));
    run_git(&sandbox.get_path("repo"), &["add", "."]);
    run_git(
        &sandbox.get_path("repo"),
        &["commit", "--quiet", "--message=Prepare"],
    );
    run_script(sandbox, "publish-release.sh", "../dist")
}

#[track_caller]
fn assert_major_tag_pins(sandbox: &Sandbox, version: &str) {
    // The SHA-256 of `abc`, from FIPS 180-2.
    let checksum = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let url = format!(
        "https://github.example/oloproof/gate/releases/download/v{version}/oloproof-Windows-X64.exe"
    );
    let pins = run_git(
        &sandbox.get_path("remote"),
        &["show", "v1:action/release.txt"],
    );
    assert_eq!(pins, format!("# Pins\nWindows-X64 {checksum} {url}\n"));
}

#[test]
#[ignore = "needs git and bash"]
fn major_tag_moves_only_after_the_release_and_a_failed_run_can_be_repeated() {
    let sandbox = create_repository();
    assert!(publish_version(&sandbox, "1.0.0"));
    assert!(
        sandbox
            .read_file("release-v1.0.0")
            .starts_with("release create v1.0.0 ../dist/oloproof-Windows-X64.exe")
    );
    assert_major_tag_pins(&sandbox, "1.0.0");

    sandbox.write_file("offline", "");
    assert!(!publish_version(&sandbox, "1.0.1"));
    assert!(!run_script(&sandbox, "move-major-tag.sh", "v1.0.1"));
    assert_major_tag_pins(&sandbox, "1.0.0");

    std::fs::remove_file(sandbox.get_path("offline")).unwrap();
    for _ in 0..2 {
        assert!(publish_version(&sandbox, "1.0.1"));
        assert_major_tag_pins(&sandbox, "1.0.1");
    }
    assert_eq!(sandbox.read_file("release-v1.0.1").lines().count(), 1);
}

#[test]
#[ignore = "needs git and bash"]
fn released_version_is_not_replaced_by_other_binaries() {
    let sandbox = create_repository();
    assert!(publish_version(&sandbox, "1.0.0"));
    sandbox.write_file("dist/oloproof-Windows-X64.exe", "another build");
    assert!(!publish_version(&sandbox, "1.0.0"));
    assert_major_tag_pins(&sandbox, "1.0.0");
}
