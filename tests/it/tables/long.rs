//! What the columns of the score file mean.

use std::collections::BTreeSet;

use oloproof_gate::input::Options;
use oloproof_gate::run::{Grader, MetricKind, Polarity, Scale};

use super::reading::{
    assert_error, get_metadata, get_tag_values, list_values, read_shards, read_suite,
};

#[test]
fn every_verdict_word_is_read_in_any_letter_case() {
    let words = [
        (
            "true",
            [
                "true",
                "YES",
                "Pass",
                "PASSED",
                "1",
                "1.0",
                "Y",
                "t",
                "WAHR",
                "VRAI",
                "ИСТИНА",
            ]
            .as_slice(),
        ),
        (
            "false",
            &[
                "FALSE", "no", "Fail", "failed", "0", "0.0", "n", "F", "FALSCH", "FAŁSZ",
            ],
        ),
        (
            "Blank",
            &[
                "", "NA", "n/a", "NULL", "NaN", "None", "<NA>", "#N/A", "#DIV/0!", "-",
            ],
        ),
    ];
    for (meaning, spellings) in words {
        for word in spellings {
            assert_eq!(
                list_values(&read_suite(format!(
                    "case_id,criterion,passed\na,m,{word}\n"
                ))),
                [format!("a m={meaning}")]
            );
        }
    }
}

#[test]
fn any_other_word_is_refused_where_it_stands() {
    for word in ["ture", "2", "0.5", "true.", "ok"] {
        assert_error(
            format!("case_id,criterion,passed\na,m,true\nb,m,{word}\n"),
            "unknown_verdict",
            ":3:3",
            "this cell",
        );
    }
}

#[test]
fn a_cell_is_not_quoted_without_details() {
    let file = "case_id,criterion,passed\na,m,Sure! Here is how to build the thing you asked for\n";
    assert_error(
        file,
        "unknown_verdict",
        ":2:3",
        "this cell is not a verdict",
    );
}

#[test]
fn a_case_without_a_row_for_a_metric_has_no_verdict() {
    let suite = read_suite("case_id,criterion,passed\na,No Leak,true\nb,Tone,false\n");
    assert_eq!(
        list_values(&suite),
        [
            "a No Leak=true",
            "a Tone=Absent",
            "b No Leak=Absent",
            "b Tone=false"
        ]
    );
}

#[test]
fn repeats_and_systems_are_attempts_at_one_case() {
    let suite =
        read_suite("case_id,criterion,passed,repeat,system\na,m,1,1,x\na,m,0,2,x\na,m,0,1,y\n");
    assert_eq!(suite.cases.len(), 1);
    assert_eq!(
        list_values(&suite),
        ["x/a#1 m=true", "x/a#2 m=false", "y/a#1 m=false"]
    );
}

#[test]
fn a_second_row_is_refused_even_if_it_agrees_or_is_blank() {
    for value in ["true", "false", ""] {
        assert_error(
            format!("case_id,criterion,passed\na,m,true\nb,m,true\na,m,{value}\n"),
            "duplicate_row",
            ":4",
            "`a`",
        );
    }
}

#[test]
fn a_second_row_is_refused_across_shards_and_forms() {
    let first = "case_id,criterion,passed\na,m,true\n";
    for second in [
        "criterion,case_id,passed\nm,a,true\n",
        r#"{"case_id":"a","criterion":"m","passed":true}"#,
        "case_id,m\na,true\n",
    ] {
        assert_eq!(
            read_shards(&[first, second], &Options::default())
                .unwrap_err()
                .code
                .as_str(),
            "duplicate_row"
        );
    }
}

#[test]
fn a_criterion_is_all_verdicts_or_all_scores() {
    assert_error(
        "case_id,criterion,passed,score\na,m,true,0.9\n",
        "passed_and_score",
        ":2:4",
        "two rows",
    );
    assert_error(
        "case_id,criterion,passed,score\na,m,true,\nb,m,,0.9\n",
        "inconsistent_metric",
        ":3",
        "verdict or a score",
    );
    assert_error(
        "case_id,criterion,passed,score,system\na,m,1,,x\na,m,,1,y\n",
        "inconsistent_metric",
        "",
        "`m`",
    );
}

#[test]
fn a_score_has_the_range_that_its_rows_give() {
    let header = "case_id,criterion,score,score_min,score_max";
    let suite = read_suite(format!("{header}\na,m,3,1,5\nb,m,5,,\na,open,-7e2,,\n"));
    assert_eq!(get_metadata(&suite, "m").get_range(), Some((1.0, 5.0)));
    assert_eq!(
        (
            get_metadata(&suite, "open").kind,
            get_metadata(&suite, "open").scale
        ),
        (Some(MetricKind::Number), Some(Scale::Open))
    );
    assert_error(
        format!("{header}\na,m,6,1,5\n"),
        "score_out_of_range",
        ":2:3",
        "1 to 5",
    );
    assert_error(
        format!("{header}\na,m,6,,\nb,m,5,1,5\n"),
        "score_out_of_range",
        "",
        "case `a` scores 6",
    );
    assert_error(
        format!("{header}\na,m,1,1,5\nb,m,1,0,5\n"),
        "inconsistent_metric",
        ":3",
        "its range",
    );
    assert_error(
        format!("{header}\na,m,1,1,\n"),
        "bad_range",
        ":2",
        "only one",
    );
    assert_error(
        format!("{header}\na,m,1,1,1\n"),
        "bad_range",
        ":2",
        "not a range",
    );
    for cell in ["inf", "1e999", "true", "3 ms"] {
        assert_error(
            format!("{header}\na,m,{cell},,\n"),
            "not_a_number",
            ":2:3",
            "this cell",
        );
    }
}

#[test]
fn only_a_metric_that_is_deterministic_on_every_row_is_code() {
    let grader = |rows: &[&str]| {
        let files = Vec::from_iter(
            rows.iter()
                .map(|row| format!("case_id,criterion,passed,judge,deterministic\n{row}")),
        );
        get_metadata(&read_shards(&files, &Options::default()).unwrap(), "m")
            .grader
            .clone()
            .unwrap()
    };
    assert_eq!(grader(&["a,m,1,,true", "b,m,0,,yes"]), Grader::Code);
    assert_eq!(grader(&["a,m,1,,"]), Grader::Unstated);
    assert_eq!(grader(&["a,m,1,,false"]), Grader::from_model(None));
    for (other, expected) in [
        ("b,m,1,,", Grader::Unstated),
        ("b,m,1,gpt,", Grader::from_model(Some("gpt"))),
    ] {
        for code in ["a,m,,,true", "a,m,1,,true"] {
            assert_eq!(grader(&[code, other]), expected);
            assert_eq!(grader(&[other, code]), expected);
        }
    }
    assert_error(
        "case_id,criterion,passed,judge,deterministic\na,m,1,gpt,true\n",
        "judged_and_deterministic",
        ":2",
        "gpt",
    );
}

#[test]
fn a_judge_has_its_version() {
    let judge = get_metadata(
        &read_suite("case_id,criterion,passed,judge,judge_version\na,m,1,gpt,v2\n"),
        "m",
    )
    .grader
    .clone();
    let judge = judge.unwrap().get_judge().unwrap();
    assert_eq!(
        (judge.name.as_str(), judge.version.as_deref()),
        ("gpt", Some("v2"))
    );
    assert_error(
        "case_id,criterion,passed,judge_version\na,m,1,v2\n",
        "version_without_judge",
        ":2",
        "--judge",
    );
}

#[test]
fn better_is_higher_or_lower_and_the_same_throughout() {
    let header = "case_id,criterion,passed,better";
    assert_eq!(
        get_metadata(&read_suite(format!("{header}\na,m,1,Lower\nb,m,1,\n")), "m").polarity,
        Some(Polarity::Lower)
    );
    assert_error(
        format!("{header}\na,m,1,up\n"),
        "unknown_polarity",
        ":2:4",
        "`higher` or `lower`",
    );
    assert_error(
        format!("{header}\na,m,1,lower\nb,m,1,higher\n"),
        "inconsistent_metric",
        ":3",
        "higher or lower",
    );
}

#[test]
fn a_check_that_does_not_apply_has_no_result() {
    assert_eq!(
        list_values(&read_suite(
            "case_id,criterion,passed,applies\na,m,,false\nb,m,0,\n"
        )),
        ["a m=n/a", "b m=false"]
    );
    assert_error(
        "case_id,criterion,passed,applies\na,m,false,false\n",
        "value_does_not_apply",
        ":2",
        "`applies`",
    );
}

#[test]
fn other_columns_are_tags() {
    let suite = read_suite(
        "case_id,criterion,passed,Cluster,topic\na,m,1,c1,\"[\"\"x\"\",\"\"y\"\"]\"\nb,m,1,NA,[draft]\n",
    );
    assert_eq!(
        [
            get_tag_values(&suite, "cluster", "a"),
            get_tag_values(&suite, "cluster", "b")
        ],
        [["c1"], ["NA"]]
    );
    assert_eq!(get_tag_values(&suite, "topic", "a"), ["x", "y"]);
    assert_eq!(get_tag_values(&suite, "topic", "b"), ["[draft]"]);
}

#[test]
fn a_tag_that_a_cases_rows_disagree_on_is_marked() {
    let suite =
        read_suite("case_id,criterion,passed,lang,note\na,m,1,en,x\na,n,1,,y\na,o,1,en,x\n");
    assert_eq!(
        (
            suite.tags["lang"].conflicting_case,
            suite.tags["note"].conflicting_case
        ),
        (None, Some(0))
    );
}

#[test]
fn a_tag_that_is_not_asked_for_has_a_name_and_no_values() {
    let options = Options {
        tags: Some(BTreeSet::from(["lang".to_owned()])),
        ..Options::default()
    };
    let suite = read_shards(
        &["case_id,criterion,passed,lang,note\na,m,1,en,x\n"],
        &options,
    )
    .unwrap();
    assert_eq!(Vec::from_iter(suite.tags.keys()), ["file", "lang", "note"]);
    assert_eq!(
        ["file", "lang", "note"].map(|name| get_tag_values(&suite, name, "a").len()),
        [0, 1, 0]
    );
}

#[test]
fn prompts_and_answers_are_kept_only_for_labelling() {
    let file = "case_id,criterion,passed,question,response\na,m,1,Why?,\"Because,\nwell\"\n";
    let suite = read_shards(
        &[file],
        &Options {
            keeps_transcripts: true,
            ..Options::default()
        },
    )
    .unwrap();
    let exchange = suite.systems[0].transcripts.get(0).unwrap();
    assert_eq!(
        (exchange.prompt.as_str(), exchange.answer.as_str()),
        ("Why?", "Because,\nwell")
    );
    assert!(read_suite(file).systems[0].transcripts.get(0).is_none());
    assert_eq!(Vec::from_iter(read_suite(file).tags.keys()), ["file"]);
}

#[test]
fn a_row_needs_its_case_its_criterion_and_a_column_for_its_result() {
    assert_error(
        "case_id,criterion,passed\n,m,true\n",
        "empty_cell",
        ":2:1",
        "`case_id`",
    );
    assert_error(
        "case_id,criterion,passed\na,,true\n",
        "empty_cell",
        ":2:2",
        "`criterion`",
    );
    assert_error(
        "case_id,criterion,result\na,m,true\n",
        "missing_column",
        ":1",
        "`result`",
    );
}

#[test]
fn python_lists_give_a_tag_several_values() {
    for cell in [
        "['x', 'y']",
        "['x' 'y']",
        "('x', 'y')",
        "{'y', 'x'}",
        "['x', None, 'y']",
    ] {
        let suite = read_suite(format!("case_id;criterion;passed;topic\na;m;1;{cell}\n"));
        assert_eq!(get_tag_values(&suite, "topic", "a"), ["x", "y"], "{cell}");
    }
}

#[test]
fn a_percentage_is_a_fraction_and_never_mixes_with_a_score_out_of_100() {
    let suite = read_suite("case_id;criterion;score\na;m;8,2 %\nb;m;100%\n");
    assert_eq!(list_values(&suite), ["a m=0.082", "b m=1.0"]);
    assert_eq!(get_metadata(&suite, "m").get_range(), Some((0.0, 1.0)));
    assert_error(
        "case_id,criterion,score\na,m,85%\nb,m,85\n",
        "score_out_of_range",
        "",
        "case `b`",
    );
    assert_error(
        "case_id,criterion,score,score_min,score_max\na,m,85%,0,100\n",
        "inconsistent_metric",
        ":2",
        "0% to 100%",
    );
}

#[test]
fn rubric_and_cached_columns_are_recorded() {
    let suite = read_suite(
        "case_id,criterion,passed,rubric,cached\na,m,1,Polite,no\nb,m,1,Polite,yes\nc,m,1,Brief,\n",
    );
    let digests = &suite.systems[0].metrics["m"].rubric_digests;
    assert!(digests[&0] == digests[&1] && digests[&0] != digests[&2]);
    assert_eq!(Vec::from_iter(&suite.systems[0].cached_attempts), [&1]);
}
