//! Which case and attempt a row is: tables without ids, dependence, and files that overlap.

use std::collections::BTreeSet;

use oloproof_gate::input::Options;

use super::reading::{
    assert_error, collect_metric, get_tag_values, list_metric_names, list_values, read_shards,
    read_suite,
};

fn collect_ids(file: &str) -> BTreeSet<String> {
    read_suite(file).cases.iter().map(str::to_owned).collect()
}

#[test]
fn without_an_id_the_case_is_its_question() {
    let ids = collect_ids("question,answer,m\nWhy?,a,1\n\"How,\r\nexactly?\",b,0\n");
    assert_eq!(ids.len(), 2);
    let jsonl = r#"{"m":1,"answer":"c","question":"How,\nexactly?"}
{"m":1,"answer":"d","question":"Why?"}"#;
    assert_eq!(collect_ids(jsonl), ids);
    assert_error(
        "question,m\nWhy?,1\n,0.5\n",
        "empty_cell",
        ":3:1",
        "`question`",
    );
}

#[test]
fn an_equal_question_is_a_repeat_unless_the_tests_differ() {
    let suite = read_suite("question,m\nWhy?,1\nWhy?,0\n");
    assert_eq!(
        (suite.cases.len(), collect_metric(&suite, "m")),
        (1, vec![Some(1.0), Some(0.0)])
    );
    for column in ["expected", "context", "document", "conversation_id"] {
        assert_eq!(
            collect_ids(&format!("question,{column},m\nWhy?,x,1\nWhy?,z,0\n")).len(),
            2,
            "{column}"
        );
    }
    assert_error(
        "question,retry,m\nWhy?,0,0\nWhy?,1,1\n",
        "duplicate_row",
        ":3:2",
        "--retries",
    );
}

#[test]
fn retrieved_context_does_not_change_an_id() {
    assert_eq!(
        collect_ids("question,contexts,m\nWhy?,x,1\n"),
        collect_ids("question,contexts,m\nWhy?,z,1\n")
    );
}

#[test]
fn without_a_question_the_case_is_its_position_and_never_pairs() {
    let file = "Nightly run\n\nsafe;tone\ntrue;0,5\ntrue;0,5\n";
    let suite = read_suite(file);
    assert_eq!(collect_metric(&suite, "tone"), [Some(0.5); 2]);
    assert_eq!(suite.case_locations[&1], "line 5");
    assert!(collect_ids(file).is_disjoint(&collect_ids(file)));
}

#[test]
fn a_row_of_data_is_not_taken_for_a_header() {
    assert_eq!(
        read_suite("question,language,m\nWhy?,en,1\nKenapa?,id,1\n")
            .cases
            .len(),
        2
    );
    assert_error(
        "a,m,true\nb,m,\nc,m,false\n",
        "unknown_format",
        "",
        "header",
    );
    let suite = read_suite("Prompt,v3\ncase_id,m\na,1\n");
    assert_eq!(list_values(&suite), ["a m=true"]);
}

#[test]
fn numeric_answers_of_a_table_without_ids_are_not_metrics() {
    let suite = read_suite("query,prediction,target,correct\n2+2,4,4,1\n3+3,six,6,0\n");
    assert_eq!(list_metric_names(&suite), ["correct"]);
}

#[test]
fn equal_prompts_have_equal_input_digests() {
    let suite =
        read_suite("id,prompt,question,m\na,v1,Why?,1\nb,v2,Why?,1\nc,v1,How?,1\nd,v1,,1\n");
    let digests = [0, 1, 2, 3].map(|case| suite.get_input_digest(case));
    assert!(digests[0] == digests[1] && digests[0] != digests[2] && digests[3].is_none());
}

#[test]
fn conversation_ids_are_kept_although_no_rule_names_them() {
    let options = Options {
        tags: Some(BTreeSet::new()),
        ..Options::default()
    };
    let suite = read_shards(&["id,m,sessionId\na,1,7\nb,1,NA\n"], &options).unwrap();
    assert_eq!(Vec::from_iter(&suite.dependence_tags), ["sessionid"]);
    assert_eq!(get_tag_values(&suite, "sessionid", "a"), ["7"]);
    assert!(get_tag_values(&suite, "sessionid", "b").is_empty());
    assert_eq!(list_metric_names(&suite), ["m"]);
}

#[test]
fn a_case_in_two_files_needs_the_repeats_option() {
    let options = Options {
        allows_repeats: true,
        ..Options::default()
    };
    for (files, code, expected) in [
        (
            ["id,m\na,1\n", "id,m\na,0\n"],
            "duplicate_row",
            ["a#1 m=true", "a#2 m=false"],
        ),
        (
            ["id,repeat,m\na,1,1\n", "id,repeat,m\na,2,0\n"],
            "case_in_two_files",
            ["a#1.1 m=true", "a#2.2 m=false"],
        ),
    ] {
        let error = read_shards(&files, &Options::default()).unwrap_err();
        assert!(
            error.code.as_str() == code && error.to_string().contains("--repeats"),
            "{error}"
        );
        assert_eq!(
            list_values(&read_shards(&files, &options).unwrap()),
            expected
        );
    }
}

#[test]
fn a_copy_of_a_file_is_refused_even_as_a_repeat() {
    for file in ["id,m\na,1\n", "safe,tone\ntrue,0.5\n"] {
        for allows_repeats in [false, true] {
            let options = Options {
                allows_repeats,
                ..Options::default()
            };
            assert_eq!(
                read_shards(&[file, file], &options)
                    .unwrap_err()
                    .code
                    .as_str(),
                "identical_files"
            );
        }
    }
}
