//! The bodies of the fuzz targets. A panic is a failure, and a diagnostic is not.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use oloproof_gate::diagnostic::Diagnostic;
use oloproof_gate::input::scores::{Syntax, WriteOptions, write_score_file};
use oloproof_gate::input::{self, Options, decode_text};
use oloproof_gate::job::{self, Base, Job};
use oloproof_gate::labels::{CompletedSheet, Labels, append_labels};
use oloproof_gate::run::{Format, Suite};
use oloproof_gate::{policy, render};
use tempfile::TempDir;

/// Separates the files in the input of [`fuzz_gate`].
const FORM_FEED: u8 = 0x0C;

/// Writes `data` to a temporary file and returns its path, since the readers take paths.
fn write_temp_file(name: &str, data: &[u8]) -> String {
    static DIRECTORY: LazyLock<TempDir> =
        LazyLock::new(|| TempDir::new().expect("the temporary directory can be created"));
    let path = DIRECTORY.path().join(name);
    fs::write(&path, data).expect("the temporary file can be written");
    path.to_string_lossy().into_owned()
}

/// Checks that `diagnostic` has help, and renders it, which slices the input for its excerpt.
fn check_diagnostic(diagnostic: &Diagnostic) {
    assert!(diagnostic.help.is_some(), "no help in {diagnostic:?}");
    render::render_diagnostic(diagnostic);
}

fn check_result<T>(result: Result<T, Diagnostic>) -> Option<T> {
    result.inspect_err(check_diagnostic).ok()
}

fn check_results_file(data: &[u8], format: Option<Format>) {
    let options = Options {
        format,
        keeps_transcripts: true,
        keeps_selectors: true,
        ..Options::default()
    };
    let paths = [write_temp_file("results", data)];
    let Some(run) = check_result(input::read_run(&paths, &options)) else {
        return;
    };
    let syntax = if data.len().is_multiple_of(2) {
        Syntax::Jsonl
    } else {
        Syntax::Csv
    };
    for suite in &run.suites {
        // The conversion of a suite without metrics is refused when it is read.
        if suite
            .systems
            .iter()
            .any(|system| !system.metrics.is_empty())
        {
            check_conversion(suite, syntax);
        }
    }
}

/// Checks that the output of `scores convert` can be read, and has as many cases as `suite`.
fn check_conversion(suite: &Suite, syntax: Syntax) {
    let options = WriteOptions {
        syntax,
        omits_text: false,
        keeps_tag: None,
    };
    let mut converted = Vec::new();
    if write_score_file(suite, &options, &mut converted).is_ok() {
        let paths = [write_temp_file("converted", &converted)];
        let run = input::read_run(&paths, &Options::default());
        let run = run.expect("a converted file can be read");
        assert_eq!(run.suites[0].cases.len(), suite.cases.len());
    }
}

pub fn fuzz_policy(data: &[u8]) {
    let Some(text) = check_result(decode_text(data, "release.yaml")) else {
        return;
    };
    let (policy, errors) = policy::parse_policy("release.yaml", &text);
    assert!(
        !policy.rules.is_empty() || !errors.is_empty(),
        "a valid policy has no rules"
    );
    errors.iter().for_each(check_diagnostic);
}

/// `data` is a score file or a table.
pub fn fuzz_scores(data: &[u8]) {
    check_results_file(data, Some(Format::Scores));
}

pub fn fuzz_detection(data: &[u8]) {
    check_results_file(data, None);
}

/// `data` is a value of `--from`, a line feed, and an export.
pub fn fuzz_export(data: &[u8]) {
    if let Some(offset) = data.iter().position(|&byte| byte == b'\n')
        && let Some(format) = Format::from_name(&String::from_utf8_lossy(&data[..offset]))
    {
        check_results_file(&data[offset + 1..], Some(format));
    }
}

/// Checks that appending to a valid labels file keeps its rows.
pub fn fuzz_labels(data: &[u8]) {
    let Some(text) = check_result(decode_text(data, "labels.csv")) else {
        return;
    };
    let Some(original) = check_result(Labels::parse_file("labels.csv", &text)) else {
        return;
    };
    let addition = "case_id,criterion,label,judge_passed\nnew,tone,yes,no\n";
    let addition = Labels::parse_file("new.csv", addition).expect("the addition is valid");
    if let Some(file) = check_result(append_labels("labels.csv", &text, &addition.rows)) {
        let updated =
            Labels::parse_file("labels.csv", &file.text).expect("the updated file is valid");
        let (kept_rows, added_rows) = updated.rows.split_at(original.rows.len());
        assert_eq!(kept_rows, original.rows);
        assert_eq!(added_rows, &addition.rows[..file.added_count]);
    }
}

pub fn fuzz_sheet(data: &[u8]) {
    if let Some(text) = check_result(decode_text(data, "sheet.csv"))
        && let Some(sheet) = check_result(CompletedSheet::parse_csv(&text))
    {
        check_result(sheet.join_verdicts(&BTreeMap::new()));
    }
}

/// `data` is a policy and a run, and optionally a baseline, labels, a base policy and retries, with
/// form feeds between them.
pub fn fuzz_gate(data: &[u8]) {
    let mut parts = data.split(|&byte| byte == FORM_FEED);
    let [policy, scores, baseline, labels, base_policy, retries] =
        std::array::from_fn(|_| parts.next().unwrap_or_default());
    let mut job = Job {
        policy: Some(write_temp_file("release.yaml", policy)),
        scores: vec![write_temp_file("results", scores)],
        // A policy can name any file as its labels, so the job always overrides that path.
        labels: Some(write_temp_file("given-labels", labels)),
        ..Job::default()
    };
    if !baseline.is_empty() {
        job.baseline.push(write_temp_file("baseline", baseline));
    }
    if !retries.is_empty() {
        job.retries.push(write_temp_file("retries", retries));
    }
    if !base_policy.is_empty() {
        job.base = Some(Base {
            name: "base".to_owned(),
            policy: base_policy.to_vec(),
            labels: None,
        });
    }
    let report = job::run_job(&job);
    for error in &report.errors {
        assert_ne!(error.diagnostic.code.as_str(), "crashed");
        check_diagnostic(&error.diagnostic);
    }
    render::render_text(&report);
    render::render_markdown(&report, 2_000);
    render::render_json(&report);
    render::render_junit(&report);
    render::render_html(&report);
}
