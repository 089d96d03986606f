//! Runs the binary on a fixture directory.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::{CommandOutput, Sandbox, get_fixture_path};

pub(super) struct FixtureRun {
    source_directory: String,
    sandbox: Sandbox,
    output: CommandOutput,
}

/// Runs `oloproof ARGS` in a copy of `tests/fixtures/faults/NAME`.
pub(super) fn run_fixture(name: &str, args: &[&str]) -> FixtureRun {
    let source_directory = get_fixture_path(&format!("faults/{name}"));
    let sandbox = Sandbox::new();
    for entry in WalkDir::new(&source_directory) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let relative_path = path.strip_prefix(&source_directory).unwrap();
            sandbox.write_file(relative_path.to_str().unwrap(), fs::read(&path).unwrap());
        }
    }
    let output = sandbox.run_command(args);
    FixtureRun {
        source_directory,
        sandbox,
        output,
    }
}

impl FixtureRun {
    fn has_output(&self, text: &str) -> bool {
        self.output.stdout.contains(text) || self.output.stderr.contains(text)
    }

    #[track_caller]
    pub(super) fn assert_exit_code(&self, expected: i32) -> &Self {
        assert_eq!(self.output.exit_code, expected, "{:?}", self.output);
        self
    }

    #[track_caller]
    pub(super) fn assert_output_contains(&self, text: &str) -> &Self {
        assert!(self.has_output(text), "no {text:?} in {:?}", self.output);
        self
    }

    #[track_caller]
    pub(super) fn assert_output_omits(&self, text: &str) -> &Self {
        assert!(!self.has_output(text), "{text:?} in {:?}", self.output);
        self
    }

    #[track_caller]
    pub(super) fn assert_file_unchanged(&self, name: &str) -> &Self {
        let original = fs::read_to_string(Path::new(&self.source_directory).join(name)).unwrap();
        assert_eq!(self.sandbox.read_file(name), original);
        self
    }

    /// Asserts that one metric of the JSON report has `expected` passed, failed and missing attempts.
    #[track_caller]
    pub(super) fn assert_attempt_counts(&self, expected: [u64; 3]) -> &Self {
        let report = self.output.parse_json();
        let mut counts = Vec::new();
        for metric in report["metrics"].as_array().unwrap() {
            counts
                .push(["passed", "failed", "missing"].map(|key| metric["attempts"][key].as_u64()));
        }
        assert!(counts.contains(&expected.map(Some)), "{counts:?}");
        self
    }
}
