//! The programs that the tests run.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::{CommandOutput, Sandbox};

pub(crate) const PROJECT_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");

/// The binary under test: the static one if it has been built.
pub(crate) fn get_binary_path() -> String {
    env::var("ACTION_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_oloproof").to_owned())
}

/// Asserts that `command` succeeds, and returns its standard output.
#[track_caller]
pub(crate) fn run_checked(command: &mut Command) -> String {
    let output = CommandOutput::from_command(command);
    assert_eq!(output.exit_code, 0, "{command:?}: {output:?}");
    output.stdout
}

#[track_caller]
pub(crate) fn run_git(directory: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    for setting in [
        "user.name=author",
        "user.email=author@example.com",
        "commit.gpgsign=false",
    ] {
        git.args(["-c", setting]);
    }
    run_checked(git.current_dir(directory).args(arguments))
}

/// Returns the script's absolute path.
pub(crate) fn write_script(sandbox: &Sandbox, name: &str, body: &str) -> String {
    sandbox.write_file(name, format!("#!/bin/bash\n{body}\n"));
    fs::set_permissions(sandbox.get_path(name), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.get_path(name).display().to_string()
}

/// `PATH` with `directory` first.
pub(crate) fn prepend_to_path(directory: &Path) -> String {
    format!("{}:{}", directory.display(), env::var("PATH").unwrap())
}

/// Each file under `root`, as its relative path and content.
pub(crate) fn read_files(root: &Path) -> Vec<(String, Vec<u8>)> {
    let pattern = format!("{}/**/*", glob::Pattern::escape(root.to_str().unwrap()));
    let paths = glob::glob(&pattern).unwrap().map(Result::unwrap);
    let read_file = |path: PathBuf| {
        (
            path.strip_prefix(root).unwrap().display().to_string(),
            fs::read(&path).unwrap(),
        )
    };
    paths.filter(|path| path.is_file()).map(read_file).collect()
}
