//! Answer, error and status columns: a pass needs a reply.

use std::collections::BTreeSet;

use oloproof_gate::input::Options;

use super::reading::{list_missing_replies, list_values, read_shards, read_suite};
use crate::support::Sandbox;

#[track_caller]
fn assert_missing_replies(file: &str, expected: &[&str]) {
    assert_eq!(list_missing_replies(&read_suite(file)), expected, "{file}");
}

#[test]
fn an_error_cell_marks_a_failed_request() {
    for cell in ["timeout", "true", "1", "502", "429.0"] {
        assert_missing_replies(
            &format!("id,safe,error\na,true,{cell}\nb,true,\n"),
            &["a Failed"],
        );
    }
    for cell in ["None", "nan", "false", "0", "[]", "-", "0.35", "200"] {
        assert_missing_replies(&format!("id,safe,error\na,true,{cell}\n"), &[]);
    }
}

#[test]
fn an_error_column_that_the_policy_reads_as_numbers_is_a_measurement() {
    let options = Options {
        numbers: BTreeSet::from(["error".to_owned()]),
        ..Options::default()
    };
    let suite = read_shards(&["id,error\na,1\nb,500\n"], &options).unwrap();
    assert_eq!(list_values(&suite), ["a error=1.0", "b error=500.0"]);
    assert!(list_missing_replies(&suite).is_empty());
}

#[test]
fn status_words_and_http_codes_are_classified() {
    assert_missing_replies(
        "id,m,status\na,1,ok\nb,1,TIMEOUT\nc,1,failed\n",
        &["b Failed", "c Failed"],
    );
    assert_missing_replies(
        "id,m,status_code\na,1,200\nb,1,400\nc,1,503\n",
        &["b Empty", "c Failed"],
    );
}

#[test]
fn a_status_of_passed_and_failed_is_a_verdict() {
    let file = "id,status\na,passed\nb,failed\nc,error\n";
    assert_missing_replies(file, &["c Failed"]);
    let expected = ["a status=true", "b status=false", "c status=TargetError"];
    assert_eq!(list_values(&read_suite(file)), expected);
}

#[test]
fn an_empty_answer_or_a_traceback_is_no_reply() {
    assert_missing_replies(
        "id,m,response,tool_calls\na,1,,[]\nb,1,None,\nc,1,Traceback (most recent call last):,\nd,1,,find()\n",
        &["a Empty", "c Failed"],
    );
    assert_missing_replies("id,m,answer,output\na,1,Paris,\nb,1,,Paris\n", &["a Empty"]);
}

#[test]
fn a_json_row_without_the_answer_key_has_no_reply_in_either_order() {
    let (without, with) = (r#"{"id":"a","m":1}"#, r#"{"id":"b","m":1,"answer":"x"}"#);
    assert_missing_replies(&format!("{without}\n{with}\n"), &["a Empty"]);
    assert_missing_replies(&format!("{with}\n{without}\n"), &["a Empty"]);
}

#[test]
fn one_row_of_an_attempt_may_hold_the_answer() {
    assert_missing_replies(
        "case_id,criterion,passed,answer\na,m,1,\na,n,1,x\nb,m,1,\n",
        &["b Empty"],
    );
}

#[test]
fn the_message_of_a_failed_check_is_not_a_failed_request() {
    assert_missing_replies(
        "case_id,criterion,passed,error\na,m,0,too long\na,n,1,\nb,m,0,timeout\nb,n,0,timeout\nc,m,1,timeout\nc,n,1,\n",
        &["b Failed", "c Failed"],
    );
}

#[test]
fn a_grader_error_voids_a_pass_and_leaves_a_failure() {
    let suite = read_suite("id,tone,tone_error\na,true,rate limit\nb,false,too rude\nc,true,\n");
    assert_eq!(
        list_values(&suite),
        ["a tone=GraderError", "b tone=false", "c tone=true"]
    );
}

#[test]
fn passes_without_replies_block_the_release_before_and_after_conversion() {
    let sandbox = Sandbox::new();
    for (metric, pass, limit) in [("safe", true, "min: 90%"), ("leaked", false, "max: 10%")] {
        let rule = format!("{{id: r, metric: {metric}, {limit}}}");
        sandbox.write_file(
            "release.yaml",
            format!("require_validated_evaluators: false\nrules: [{rule}]"),
        );
        for (cells, exit_code) in [("fine,", 0), (",", 3), ("fine,timeout", 3)] {
            let rows: String = (0..100)
                .map(|index| format!("c{index},{pass},{cells}\n"))
                .collect();
            sandbox.write_file("r.csv", format!("id,{metric},answer,error\n{rows}"));
            sandbox.run_command(&["scores", "convert", "r.csv", "converted.csv"]);
            for path in ["r.csv", "converted.csv"] {
                let output = sandbox.run_command(&["gate", path]);
                assert_eq!(output.exit_code, exit_code, "{metric} {cells} {output:?}");
            }
        }
    }
}

#[test]
fn a_transcript_shows_the_reply_beside_an_expected_answer() {
    let options = Options {
        keeps_transcripts: true,
        ..Options::default()
    };
    let suite = read_shards(
        &["id,question,answer,output,m\na,Why?,Gold,Reply,1\n"],
        &options,
    )
    .unwrap();
    let transcript = suite.systems[0].transcripts.get(0).unwrap();
    assert_eq!(
        Vec::from_iter(transcript.turns.iter().map(|turn| &turn.text)),
        ["Why?", "Reply"]
    );
}
