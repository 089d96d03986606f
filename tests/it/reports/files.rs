//! Where reports are written, and which files they may replace.

use std::process::Stdio;
use std::time::Duration;

use oloproof_gate::atomic_write::{Overwrite, write_file};

use super::FORMATS;
use crate::gate::{GateReport, create_project, make_verdicts};
use crate::support::{CommandOutput, Sandbox};

const POLICY: &str = "rules: [{id: r, metric: ok, min: 0.5}]";

#[test]
fn every_requested_report_is_written_on_any_error() {
    let outputs = FORMATS.map(|format| format!("--output={format}=out/{format}"));
    let errors: [(&[&str], &str); 4] = [
        (&["absent.csv"], "absent.csv"),
        (&["run.csv", "--policy", "absent.yaml"], "absent.yaml"),
        (&["run.csv", "--nonsense"], "nonsense"),
        (&[], "required"),
    ];
    for (args, expected_text) in errors {
        let sandbox = create_project(POLICY, &make_verdicts("ok", 50, 0, 0));
        FORMATS.iter().for_each(|format| {
            _ = sandbox.write_file(&format!("out/{format}"), "Allowed: 1 rule passed\n\n")
        });
        let output = sandbox.run_command(
            &[
                &["gate", "--format", "json"],
                args,
                &outputs.each_ref().map(String::as_str),
            ]
            .concat(),
        );
        assert!(
            GateReport::from_output(&output).assert_exit_code(2).0["errors"]
                .to_string()
                .contains(expected_text)
                && output.stderr.contains(expected_text)
        );
        for format in FORMATS {
            let text = sandbox.read_file(&format!("out/{format}"));
            assert!(
                text.contains(expected_text) && text.contains("Blocked"),
                "{format}: {text}"
            );
        }
    }
}

#[test]
fn unwritable_output_is_an_error_and_changes_no_input() {
    let scores = make_verdicts("ok", 50, 0, 0);
    let sandbox = create_project(POLICY, &scores);
    sandbox
        .run_gate(&[
            "--output",
            "json=report.json",
            "--output",
            "html=run.csv/page.html",
        ])
        .assert_error("cannot_write", "page.html");
    assert!(sandbox.read_file("report.json").contains("cannot_write"));
    sandbox
        .run_gate(&["--output", "json=./run.csv"])
        .assert_error("output_is_input", "another path");
    sandbox
        .run_gate(&["--output", "json=release.yaml"])
        .assert_error("output_is_input", "another path");
    assert_eq!(
        sandbox
            .run_command(&["scores", "convert", "run.csv", "run.csv"])
            .exit_code,
        2
    );
    assert_eq!(sandbox.read_file("run.csv"), scores);
    assert_eq!(std::fs::read_dir(sandbox.get_root()).unwrap().count(), 3);
}

#[test]
fn failed_write_keeps_the_old_content() {
    let sandbox = Sandbox::new();
    let failed = write_file(
        &sandbox.write_file("kept", "old").get_path("kept"),
        Overwrite::Update,
        |writer| {
            writer.write_all(&[b'x'; 100_000])?;
            Err(std::io::ErrorKind::StorageFull.into())
        },
    );
    assert!(failed.unwrap_err().message.contains("no storage space"));
    assert_eq!(
        (
            sandbox.read_file("kept").as_str(),
            std::fs::read_dir(sandbox.get_root()).unwrap().count()
        ),
        ("old", 1)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn full_disk_is_an_error() {
    let sandbox = create_project(POLICY, &make_verdicts("ok", 50, 0, 0));
    sandbox
        .run_gate(&["--output", "json=/dev/full"])
        .assert_error("cannot_write", "no storage space");
    assert_eq!(
        CommandOutput::from_command(
            sandbox
                .build_command(&["gate", "run.csv"])
                .stdout(std::fs::File::create("/dev/full").unwrap())
        )
        .exit_code,
        2
    );
}

#[test]
fn broken_pipe_does_not_change_the_exit_code() {
    for (failures, code) in [(0, 0), (50, 1)] {
        let sandbox = create_project(
            "rules: [{id: r, metric: ok, min: 0.9}]",
            &make_verdicts("ok", 50, failures, 0),
        );
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            CommandOutput::from_command(sandbox.build_command(&["gate", "run.csv"]).stdout(writer))
                .exit_code,
            code
        );
    }
}

#[test]
fn report_replaces_any_report_and_an_empty_file() {
    let sandbox = create_project(POLICY, &make_verdicts("ok", 50, 0, 0));
    sandbox
        .write_file("failing.csv", make_verdicts("ok", 0, 50, 0))
        .write_file("report", "");
    for format in FORMATS {
        let output = format!("--output={format}=report");
        for (args, exit_code) in [
            (&["gate", "run.csv"][..], 0),
            (&["gate", "failing.csv"], 1),
            (&["scores", "import", "run.csv"], 0),
            (&["gate", "absent.csv"], 2),
            (&["gate", "run.csv"], 0),
        ] {
            let result = sandbox.run_command(&[args, &[&output]].concat());
            assert!(
                result.exit_code == exit_code && !result.stderr.contains("file_exists"),
                "{result:?}"
            );
        }
    }
}

#[test]
fn report_replaces_no_other_file_on_any_code_path() {
    let sandbox = create_project(POLICY, &make_verdicts("ok", 50, 0, 0));
    sandbox.write_file("invalid.yaml", "rules: [{id: r, metric: ko, min: 0.5}]");
    for (name, content) in [
        (
            "labels.csv",
            "case_id,criterion,label,judge_passed\nc0,ok,true,true\n",
        ),
        (
            "package.json",
            "{\n  \"schema\": 1,\n  \"name\": \"bot\"\n}\n",
        ),
        ("notes.md", "## Notes\n\nBlocked: on the vendor\n"),
        (
            "pytest.xml",
            "<?xml version=\"1.0\"?>\n<testsuites name=\"pytest tests\" />\n",
        ),
        (
            "index.html",
            "<!doctype html>\n<title>Labels · oloproof</title>\n",
        ),
    ] {
        sandbox.write_file(name, content);
        let output = format!("--output=text={name}");
        for args in [&[][..], &["--policy", "invalid.yaml"], &["--unknown-flag"]] {
            let result = sandbox.run_command(&[&["gate", "run.csv", &output], args].concat());
            assert_eq!(result.exit_code, 2, "{name} {args:?}");
            assert_eq!(sandbox.read_file(name), content);
        }
    }
    sandbox
        .run_gate(&["--output=json=package.json"])
        .assert_error("file_exists", "delete the file");
}

#[test]
fn killed_command_leaves_no_earlier_allow() {
    let sandbox = create_project(POLICY, &make_verdicts("ok", 50, 0, 0));
    sandbox
        .run_gate(&["--output=json=report.json"])
        .assert_exit_code(0);
    // The command blocks on standard input until it is killed.
    let mut child = sandbox
        .build_command(&["gate", "-", "--output=json=report.json"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    for _ in 0..3000 {
        if !sandbox.read_file("report.json").contains("ALLOW") {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let report: serde_json::Value =
        serde_json::from_str(&sandbox.read_file("report.json")).unwrap();
    assert_eq!(report["action"], "BLOCK");
    assert_eq!(report["errors"][0]["code"], "report_unfinished");
}

#[cfg(target_os = "linux")]
#[test]
fn report_is_appended_to_a_redirected_descriptor() {
    let sandbox = create_project(POLICY, &make_verdicts("ok", 50, 0, 0));
    sandbox.write_file("job.log", "earlier output\n");
    let log = std::fs::OpenOptions::new()
        .append(true)
        .open(sandbox.get_path("job.log"))
        .unwrap();
    let mut command = sandbox.build_command(&["gate", "run.csv", "--output=markdown=/dev/stderr"]);
    assert_eq!(
        CommandOutput::from_command(command.stderr(log)).exit_code,
        0
    );
    assert!(
        sandbox
            .read_file("job.log")
            .starts_with("earlier output\n## ✅ Allowed")
    );
}
