//! Wide tables: which columns are metrics, and of what kind.

use std::collections::BTreeSet;

use oloproof_gate::input::Options;
use oloproof_gate::run::Grader;

use super::reading::{
    assert_error, get_metadata, get_tag_values, list_values, read_shards, read_suite,
};

#[test]
fn results_are_metrics_and_text_is_a_tag() {
    let suite =
        read_suite("ID,No Leak,tone,lang,cluster\na,yes,0.5,en,1\nb,FAIL,1,no,1\nc,,NA,fr,2\n");
    let expected = [
        "a no_leak=true",
        "a tone=0.5",
        "b no_leak=false",
        "b tone=1.0",
        "c no_leak=Blank",
        "c tone=Blank",
    ];
    assert_eq!(list_values(&suite), expected);
    assert_eq!(
        Vec::from_iter(suite.tags.keys()),
        ["cluster", "file", "lang"]
    );
    assert_eq!(
        [
            get_tag_values(&suite, "lang", "b"),
            get_tag_values(&suite, "cluster", "c")
        ],
        [["no"], ["2"]]
    );
}

#[test]
fn a_typo_does_not_turn_a_metric_into_a_tag() {
    assert_error(
        "id,safe\na,flase\nb,true\nc,true\n",
        "mixed_column",
        ":2:2",
        "does not fit `safe`",
    );
    assert_error(
        "id,safe\na,true\nb,flase\n",
        "mixed_column",
        ":3:2",
        "`tag_safe`",
    );
    assert_error(
        "id,safe\na,true\nb,0.5\n",
        "mixed_column",
        ":3:2",
        "does not fit `safe`, a column of verdicts",
    );
    assert_error(
        "id,tone\na,0.5\nb,0.7\nc,3 ms\n",
        "mixed_column",
        ":4:2",
        "`tone`",
    );
    let error = read_shards(
        &["id,safe\na,flase\n", "id,safe\nb,true\nc,true\n"],
        &Options::default(),
    )
    .unwrap_err();
    assert!(error.to_string().contains("000.txt:2:2"), "{error}");
}

#[test]
fn ones_and_zeros_are_verdicts_unless_a_scale_says_otherwise() {
    assert_eq!(
        list_values(&read_suite("id,m\na,1\nb,0.0\n")),
        ["a m=true", "b m=false"]
    );
    assert_eq!(
        list_values(&read_suite("id,cost_usd\na,0\n")),
        ["a cost_usd=0.0"]
    );
    assert_eq!(
        list_values(&read_suite("id,m,score_min,score_max\na,1,0,7\n")),
        ["a m=1.0"]
    );
    assert_eq!(
        list_values(&read_shards(&["id,m\na,1\n", "id,m\nb,3\n"], &Options::default()).unwrap()),
        ["a m=1.0", "b m=3.0"]
    );
    for options in [
        Options {
            scale: Some((0.0, 7.0)),
            ..Options::default()
        },
        Options {
            numbers: BTreeSet::from(["m".to_owned()]),
            ..Options::default()
        },
    ] {
        assert_eq!(
            list_values(&read_shards(&["id,m\na,1\n"], &options).unwrap()),
            ["a m=1.0"]
        );
    }
    assert_error(
        "id,m,score_min,score_max\na,3,1,5\nb,0,1,5\n",
        "score_out_of_range",
        "",
        "case `b` scores 0",
    );
}

#[test]
fn a_column_that_is_asked_for_as_a_tag_is_one() {
    let options = Options {
        tags: Some(BTreeSet::from(["level", "model"].map(String::from))),
        ..Options::default()
    };
    let suite = read_shards(
        &["id,m,level,model,tag_n\na,yes,2,4,1\nb,no,3,4o,2\n"],
        &options,
    )
    .unwrap();
    assert_eq!(
        [
            get_tag_values(&suite, "level", "a"),
            get_tag_values(&suite, "model", "b")
        ],
        [["2"], ["4o"]]
    );
    assert_eq!(
        Vec::from_iter(suite.systems[0].metrics.keys()),
        ["level", "m"]
    );
}

#[test]
fn a_wide_table_has_systems_repeats_and_judges() {
    let suite = read_suite("id,system,repeat,judge,m\na,x,1,gpt,yes\na,x,2,gpt,no\na,y,1,gpt,no\n");
    assert_eq!(
        list_values(&suite),
        ["x/a#1 m=true", "x/a#2 m=false", "y/a#1 m=false"]
    );
    assert_eq!(
        get_metadata(&suite, "m").grader,
        Some(Grader::from_model(Some("gpt")))
    );
}

#[test]
fn tables_with_different_metrics_join_on_their_cases() {
    let suite = read_shards(
        &["id,m,note\na,yes,\nb,no,x\n", "id,n,note\na,no,\n"],
        &Options::default(),
    )
    .unwrap();
    assert_eq!(
        list_values(&suite),
        ["a m=true", "a n=false", "b m=false", "b n=Absent"]
    );
}

#[test]
fn what_is_not_a_case_or_has_no_metric_is_refused() {
    assert_error(
        "id,m\na,yes\na,no\n",
        "duplicate_row",
        ":3:2",
        "`criterion`",
    );
    assert_error(
        "id,tone\na,0.5\nAverage,0.5\n",
        "summary_row",
        ":3",
        "`Average`",
    );
    assert_error("id,tone\na,5 ms\nb,7 ms\n", "no_metrics", ":2:2", "`tone`");
}

#[test]
fn percentages_are_scores_even_at_0_and_100() {
    let suite = read_suite("id,tone\na,100%\nb,0%\n");
    assert_eq!(list_values(&suite), ["a tone=1.0", "b tone=0.0"]);
    assert_eq!(get_metadata(&suite, "tone").get_range(), Some((0.0, 1.0)));
}

#[test]
fn letters_are_verdicts_only_without_other_text() {
    let suite = read_suite("id,safe,sex\na,y,F\nb,N,F\nc,y,M\n");
    assert_eq!(
        list_values(&suite),
        ["a safe=true", "b safe=false", "c safe=true"]
    );
    assert_eq!(get_tag_values(&suite, "sex", "a"), ["F"]);
}

#[test]
fn a_column_of_text_is_recorded_with_its_first_bad_cell() {
    let suite = read_suite("id,m,safe\na,1,true\nb,1,fine\nc,1,fine\n");
    assert!(
        suite.text_columns["safe"]
            .to_string()
            .ends_with("000.txt:3:3")
    );
}

#[test]
fn a_model_column_is_a_system_unless_there_is_one() {
    assert_eq!(
        list_values(&read_suite("id,model,m\na,x,1\na,y,0\n")),
        ["x/a m=true", "y/a m=false"]
    );
    assert_eq!(
        list_values(&read_suite("id,system,model,m\na,s,x,1\n")),
        ["s/a m=true"]
    );
}

#[test]
fn a_system_name_loses_its_secret_and_stays_distinct() {
    let suite = read_suite(
        "id,model,m\na,https://h.test/?key=SECRET1,1\na,https://h.test/?key=SECRET2,0\n",
    );
    assert_eq!(suite.systems.len(), 2);
    assert!(!list_values(&suite).concat().contains("SECRET"));
}
