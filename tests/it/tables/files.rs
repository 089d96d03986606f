//! What holds for the files of a run in any format: globs, digests, the `file` tag and options.

use std::collections::BTreeSet;

use oloproof_gate::diagnostic::Diagnostic;
use oloproof_gate::input::{self, Options};
use oloproof_gate::run::{Grader, Run};
use sha2::{Digest, Sha256};

use super::reading::{get_metadata, get_path, get_tag_values, read_shards};
use crate::support::Sandbox;

fn read_patterns(sandbox: &Sandbox, patterns: &[&str]) -> Result<Run, Diagnostic> {
    input::read_run(
        &Vec::from_iter(patterns.iter().map(|name| get_path(sandbox, name))),
        &Options::default(),
    )
}

fn format_row(case: &str, metric: &str) -> String {
    format!("case_id,criterion,passed\n{case},{metric},true\n")
}

#[test]
fn a_glob_is_sorted_and_a_file_is_read_once() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("b.csv", format_row("b", "m"))
        .write_file("a.csv", format_row("a", "m"))
        .write_file("sub.csv/c.txt", "");
    let run = read_patterns(&sandbox, &["*.csv", "sub.csv/../a.csv"]).unwrap();
    let paths = Vec::from_iter(run.inputs.into_iter().map(|input| input.path));
    assert_eq!(
        paths,
        [get_path(&sandbox, "a.csv"), get_path(&sandbox, "b.csv")]
    );
}

#[test]
fn an_existing_path_is_not_a_glob() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("run[1].csv", format_row("literal", "m"))
        .write_file("run1.csv", format_row("matched", "m"));
    assert_eq!(
        Vec::from_iter(
            read_patterns(&sandbox, &["run[1].csv"]).unwrap().suites[0]
                .cases
                .iter()
        ),
        ["literal"]
    );
}

#[test]
fn a_pattern_that_names_no_file_is_refused_beside_one_that_does() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("out/a.csv", format_row("a", "m"))
        .write_file("empty/notes.md", "");
    for (pattern, code) in [
        ("*.tsv", "no_match"),
        ("empty", "no_match"),
        ("b.csv", "cannot_read"),
        ("[", "bad_glob"),
    ] {
        let error = read_patterns(&sandbox, &["out/a.csv", pattern]).unwrap_err();
        assert_eq!((error.code.as_str(), error.help.is_some()), (code, true));
    }
}

#[test]
fn the_digest_is_of_the_bytes_on_disk() {
    let sandbox = Sandbox::new();
    for cases in [1, 90_000] {
        let rows: String = (0..cases).map(|n| format!("case-{n},m,true\r\n")).collect();
        let file = format!("\u{feff}case_id,criterion,passed\r\n{rows}");
        let expected: String = Sha256::digest(&file)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        assert_eq!(
            read_patterns(sandbox.write_file("a.csv", &file), &["a.csv"])
                .unwrap()
                .inputs[0]
                .sha256,
            expected
        );
    }
}

#[test]
fn a_case_has_every_file_that_it_is_in_unless_it_names_its_own() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("1.csv", format_row("a", "m") + "b,m,true\n")
        .write_file("2.csv", format_row("a", "n"));
    sandbox.write_file(
        "3.csv",
        "case_id,criterion,passed,file\nc,m,true,test_c.py\n",
    );
    let suite = &read_patterns(&sandbox, &["*.csv"]).unwrap().suites[0];
    assert_eq!(
        get_tag_values(suite, "file", "a"),
        [get_path(&sandbox, "1.csv"), get_path(&sandbox, "2.csv")]
    );
    assert_eq!(
        get_tag_values(suite, "file", "b"),
        [get_path(&sandbox, "1.csv")]
    );
    assert_eq!(get_tag_values(suite, "file", "c"), ["test_c.py"]);
    assert_eq!(suite.tags["file"].conflicting_case, None);
}

#[test]
fn the_judge_option_names_only_unnamed_judges() {
    let file = "case_id,criterion,passed,deterministic\na,code,1,true\na,model,1,false\na,silent,1,\na,declared,1,\n";
    let deterministic = BTreeSet::from(["declared".to_owned()]);
    let options = Options {
        judge: Some("gpt".to_owned()),
        deterministic,
        ..Options::default()
    };
    let suite = read_shards(&[file], &options).unwrap();
    let graders = ["code", "model", "silent", "declared"]
        .map(|name| get_metadata(&suite, name).grader.clone().unwrap());
    assert_eq!(
        graders,
        [
            Grader::Code,
            Grader::from_model(Some("gpt")),
            Grader::from_model(Some("gpt")),
            Grader::Unstated
        ]
    );
    assert!(read_shards(&["case_id,criterion,passed,judge\na,m,1,gpt\n"], &options).is_ok());
    let other = read_shards(&["case_id,criterion,passed,judge\na,m,1,other\n"], &options);
    assert_eq!(other.unwrap_err().code.as_str(), "judge_mismatch");
}

#[test]
fn the_scale_option_bounds_only_open_scores() {
    let file = "case_id,criterion,score,score_min,score_max\na,open,4,,\na,own,9,0,10\na,latency_ms,900,,\n";
    let scale = |high| Options {
        scale: Some((1.0, high)),
        ..Options::default()
    };
    let suite = read_shards(&[file], &scale(5.0)).unwrap();
    let ranges = ["open", "own", "latency_ms"].map(|name| get_metadata(&suite, name).get_range());
    assert_eq!(ranges, [Some((1.0, 5.0)), Some((0.0, 10.0)), None]);
    let error = read_shards(&[file], &scale(3.0)).unwrap_err().to_string();
    assert!(
        error.contains("case `a` scores 4 on `open`") && error.contains("--scale"),
        "{error}"
    );
}

#[test]
fn tag_values_that_look_alike_get_a_notice() {
    let options = Options {
        tags: Some(BTreeSet::from(["topic".to_owned()])),
        ..Options::default()
    };
    for (other, notice_count) in [
        ("CAFÉ", 1),
        ("café.", 1),
        ("cafe\u{301}", 1),
        ("ｃａｆé", 1),
        ("café", 0),
        ("cafés", 0),
        ("cafè", 0),
    ] {
        let file = format!("case_id,criterion,passed,topic\na,m,1,café\nb,m,0,{other}\n");
        assert_eq!(
            read_shards(&[file], &options).unwrap().notices.len(),
            notice_count,
            "{other}"
        );
    }
}

fn list_cases(sandbox: &Sandbox, pattern: &str) -> Vec<String> {
    let run = read_patterns(sandbox, &[pattern]).unwrap();
    run.suites[0].cases.iter().map(str::to_owned).collect()
}

#[test]
fn an_existing_directory_in_a_glob_is_literal() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("x/run[1]/a.csv", format_row("literal", "m"))
        .write_file("x/run1/a.csv", format_row("matched", "m"));
    assert_eq!(list_cases(&sandbox, "x/run[1]/*.csv"), ["literal"]);
    assert_eq!(list_cases(&sandbox, "*/run[1]/*.csv"), ["literal"]);
    assert_eq!(list_cases(&sandbox, "x/run[0-9]/*.csv"), ["matched"]);
}

#[test]
fn a_directory_gives_its_result_files_at_any_depth() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("out/b.CSV", format_row("b", "m"))
        .write_file("out/a/x.tsv", format_row("a", "m"));
    for name in [
        "out/README.md",
        "out/run.log",
        "out/.cache/x.json",
        "out/~$b.xlsx",
    ] {
        sandbox.write_file(name, "not results");
    }
    assert_eq!(list_cases(&sandbox, "out"), ["a", "b"]);
    sandbox.write_file("out/c.parquet", b"PAR1\x15\x04");
    assert_eq!(
        read_patterns(&sandbox, &["out"]).unwrap_err().code.as_str(),
        "not_text"
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_in_loops() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("out/a.csv", format_row("a", "m"))
        .write_file("other/b.csv", format_row("b", "m"));
    for (target, link) in [
        (".", "out/loop1"),
        (".", "out/loop2"),
        ("../other", "out/link"),
        ("none", "out/broken"),
    ] {
        std::os::unix::fs::symlink(target, sandbox.get_path(link)).unwrap();
    }
    assert_eq!(list_cases(&sandbox, "out/**/*.csv"), ["a", "b"]);
    assert_eq!(list_cases(&sandbox, "out"), ["a", "b"]);
}

#[test]
fn no_path_and_an_oversized_text_file_are_refused() {
    let sandbox = Sandbox::new();
    assert_eq!(
        read_patterns(&sandbox, &[]).unwrap_err().code.as_str(),
        "no_files"
    );
    let path = get_path(sandbox.write_file("a.txt", "12345"), "a.txt");
    assert_eq!(input::read_text(&path, 5).unwrap().0, "12345");
    assert_eq!(
        input::read_text(&path, 4).unwrap_err().code.as_str(),
        "file_too_large"
    );
}
