//! Several invocations of one evaluation, read as one run.

use oloproof_gate::input::scores::write_scores;
use oloproof_gate::input::{Invocation, InvocationKind, Options, read_invocations};
use oloproof_gate::run::{Format, Run};

use super::reading::{collect_metric, get_path, get_tag_values, list_missing_replies, list_values};
use crate::support::Sandbox;

use InvocationKind::{Interrupted, Retry, Round};

fn read_rounds(files: &[(InvocationKind, &str)]) -> Run {
    let sandbox = Sandbox::new();
    let mut invocations = Vec::new();
    for (index, &(kind, content)) in files.iter().enumerate() {
        let name = format!("{index}/r.txt");
        sandbox.write_file(&name, content);
        invocations.push(Invocation {
            directory: get_path(&sandbox, &index.to_string()),
            paths: vec![get_path(&sandbox, &name)],
            kind,
        });
    }
    read_invocations(&invocations, &Options::default()).unwrap()
}

#[test]
fn identical_rounds_are_repeats_and_retries_are_kept_apart() {
    let file = "id,m,error\na,0,timeout\n";
    let run = read_rounds(&[(Round, file), (Retry, "id,m\na,1\n"), (Round, file)]);
    assert_eq!(list_values(&run.suites[0]), ["a#1 m=false", "a#2 m=false"]);
    assert_eq!(
        list_missing_replies(&run.suites[0]),
        ["a#1 Failed", "a#2 Failed"]
    );
    assert_eq!(get_tag_values(&run.suites[0], "file", "a"), ["r.txt"]);
    assert_eq!(list_values(&run.retries[0].suites[0]), ["a m=true"]);
}

#[test]
fn a_case_or_metric_that_a_round_lacks_is_missing_there() {
    let run = read_rounds(&[(Round, "id,m\na,1\n"), (Round, "id,m,n\na,1,1\nb,1,1\n")]);
    assert_eq!(list_missing_replies(&run.suites[0]), ["b#1 Failed"]);
    assert_eq!(
        list_values(&run.suites[0]),
        [
            "a#1 m=true",
            "a#1 n=Absent",
            "a#2 m=true",
            "a#2 n=true",
            "b#1 m=Absent",
            "b#1 n=Absent",
            "b#2 m=true",
            "b#2 n=true",
        ]
    );
}

#[test]
fn an_attempt_that_a_round_omits_is_not_replaced_by_the_next_round() {
    let run = read_rounds(&[
        (Round, "id,repeat,m\na,2,0\na,1,1\nb,2,1\n"),
        (Round, "id,m\na,1\nb,0\n"),
    ]);
    assert_eq!(list_missing_replies(&run.suites[0]), ["b#1 Failed"]);
    assert_eq!(
        list_values(&run.suites[0]),
        [
            "a#1 m=true",
            "a#2 m=false",
            "a#3 m=true",
            "b#1 m=Absent",
            "b#2 m=true",
            "b#3 m=false",
        ]
    );
}

#[test]
fn an_interruption_does_not_redraw_an_answered_attempt() {
    let run = read_rounds(&[
        (Interrupted, "id,m,error\na,0,\nb,0,killed\n"),
        (Interrupted, "id,m\n\"a"),
        (Round, "id,m\na,1\nb,1\nc,1\n"),
    ]);
    assert_eq!(
        list_values(&run.suites[0]),
        ["a#1 m=false", "b#1 m=true", "c#1 m=true"]
    );
}

#[test]
fn a_column_has_one_kind_in_all_rounds() {
    let run = read_rounds(&[(Round, "id,m\na,1\n"), (Round, "id,m\na,0.5\n")]);
    assert_eq!(list_values(&run.suites[0]), ["a#1 m=1.0", "a#2 m=0.5"]);
}

#[test]
fn positions_identify_the_same_case_in_each_round() {
    let file = "safe,tone\ntrue,0.5\nfalse,0.5\n";
    let run = read_rounds(&[(Round, file), (Round, file)]);
    assert_eq!(run.suites[0].cases.len(), 2);
}

#[test]
fn a_converted_round_joins_the_suite_of_its_export() {
    let report = r#"<testsuite name="s" tests="1"><testcase classname="c" name="t"/></testsuite>"#;
    let mut converted = Vec::new();
    write_scores(
        &read_rounds(&[(Round, report)]).suites[0],
        true,
        &mut converted,
    )
    .unwrap();
    let run = read_rounds(&[
        (Round, str::from_utf8(&converted).unwrap()),
        (Round, report),
    ]);
    assert_eq!(
        Vec::from_iter(run.suites.iter().map(|suite| suite.format)),
        [Format::Junit]
    );
    assert_eq!(collect_metric(&run.suites[0], "passed"), [Some(1.0); 2]);
}
