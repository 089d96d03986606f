//! A converted suite reads back as the same suite.

use std::collections::BTreeSet;

use oloproof_gate::input::formats::scores::{Syntax, WriteOptions, write_score_file};
use oloproof_gate::input::{self, Options};
use oloproof_gate::run::{
    Components, Coverage, Format, Grader, Judge, MetricKind, MetricMetadata, MetricRole,
    MissingReason, Polarity, Repeat, ReplyStatus, Safety, Scale, Suite, Value,
};

use oloproof_gate::run::PartialRunCause;

use super::reading::{
    assert_error, get_tag_values, list_facts, list_values, load_fixture, read_suite,
};
use crate::support::{Sandbox, get_fixture_path};

/// The suite as CSV, TSV and JSONL.
fn write_all_syntaxes(suite: &Suite) -> [String; 3] {
    [Syntax::Csv, Syntax::Tsv, Syntax::Jsonl].map(|syntax| {
        let mut bytes = Vec::new();
        let options = WriteOptions {
            syntax,
            ..WriteOptions::default()
        };
        write_score_file(suite, &options, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    })
}

#[track_caller]
fn assert_round_trip(original: &Suite, what: &str) {
    for file in write_all_syntaxes(original) {
        let suite = read_suite(&file);
        assert_eq!(list_facts(&suite), list_facts(original), "{what}");
        for (case, id) in original.cases.iter().zip(0..) {
            assert_eq!(
                get_tag_values(&suite, "file", case),
                get_tag_values(original, "file", case),
                "{what}"
            );
            assert_eq!(
                suite
                    .case_locations
                    .get(&suite.cases.find_id(case).unwrap()),
                original.case_locations.get(&id),
                "{what}"
            );
        }
    }
}

#[test]
fn only_the_columns_that_are_needed_are_written() {
    let [csv, _, jsonl] =
        write_all_syntaxes(&read_suite("id,safe,tone,file\na,yes,-0.5,x\nb,,2,x\n"));
    let expected_csv = [
        "case_id,criterion,passed,score,file,oloproof_run",
        r#"a,safe,true,,x,"{""format"":""scores""}""#,
        "a,tone,,-0.5,x,",
        "b,safe,,,x,",
        "b,tone,,2,x,",
    ];
    assert_eq!(Vec::from_iter(csv.lines()), expected_csv);
    assert_eq!(
        jsonl.lines().nth(2),
        Some(r#"{"case_id":"b","criterion":"safe","passed":null,"file":"x"}"#)
    );
}

#[test]
fn every_native_fixture_survives() {
    let mut formats = BTreeSet::new();
    for path in glob::glob(&get_fixture_path("**/*.*")).unwrap() {
        let path = path.unwrap().to_str().unwrap().to_owned();
        // Fixtures also hold policies, expected counts and exports that must be refused.
        let Ok(run) = input::read_run(std::slice::from_ref(&path), &Options::default()) else {
            continue;
        };
        for original in run.suites.iter().filter(|suite| !suite.cases.is_empty()) {
            assert_round_trip(original, &path);
            formats.insert(original.format);
        }
    }
    assert_eq!(Vec::from_iter(formats), Format::ALL);
}

const EDGE_CASE_NAMES: [&str; 23] = [
    "status",
    "error",
    "model",
    "question",
    "['a']",
    "plain",
    "=cmd()",
    "'=x",
    "-1",
    " padded ",
    "",
    "a,b\"c",
    "two\nlines,x,true",
    "[\"x\"]",
    "[\" x\"]",
    "NA",
    "score",
    "Judge",
    "prompt",
    "oloproof_gap",
    "camelCase",
    "case_id",
    "語\t語",
];

fn generate_metadata(random: &mut fastrand::Rng) -> MetricMetadata {
    let mut text = || EDGE_CASE_NAMES[random.usize(..EDGE_CASE_NAMES.len())].to_owned();
    let judges = [
        Judge {
            name: text(),
            version: None,
        },
        Judge {
            name: text(),
            version: Some(text()),
        },
    ];
    let panel = Grader::Model(judges.into_iter().filter(|_| random.bool()).collect());
    let kind = random.choice([MetricKind::Verdict, MetricKind::Number]);
    let scale = random.choice([
        Scale::Open,
        Scale::Bounded {
            low: -1.0,
            high: 1.234,
        },
    ]);
    MetricMetadata {
        role: random
            .choice([None, Some(MetricRole::Aggregate(Components::Risks))])
            .unwrap(),
        kind,
        scale: scale.filter(|_| kind == Some(MetricKind::Number)),
        polarity: random
            .choice([None, Some(Polarity::Higher), Some(Polarity::Lower)])
            .unwrap(),
        grader: random.choice([Grader::Code, Grader::Unstated, panel]),
        thresholds: [0.5, 3.0][..random.usize(..3)].to_vec(),
        has_unstated_threshold: random.bool(),
        coverage: random
            .choice([Coverage::EveryCase, Coverage::Listed])
            .unwrap(),
        safety: random
            .choice([None, Some(Safety::Risk), Some(Safety::Severity)])
            .unwrap(),
    }
}

fn generate_suite(random: &mut fastrand::Rng) -> Suite {
    let text = |random: &mut fastrand::Rng| EDGE_CASE_NAMES[random.usize(..EDGE_CASE_NAMES.len())];
    let mut suite = Suite::new(Format::Promptfoo);
    let metrics = [text(random), "second"].map(|name| (name, generate_metadata(random)));
    let systems = [None, Some(text(random))];
    for _ in 0..random.usize(1..25) {
        let case = suite.cases.intern_name(text(random));
        suite
            .get_or_add_tag("file")
            .add_value(case, "original.json");
        if random.bool() {
            suite.set_input_digest(case, random.u64(..));
        }
        let values = Vec::from_iter((0..random.usize(..3)).map(|_| text(random)));
        suite.get_or_add_tag(text(random)).set_values(case, &values);
        let system = suite.get_or_add_system(systems[random.usize(..2)]).unwrap();
        let system = &mut suite.systems[system];
        let (name, metadata) = &metrics[random.usize(..2)];
        let metric = system.get_or_add_metric(name, metadata).unwrap();
        if random.u8(..5) == 0 {
            suite.case_locations.insert(case, text(random).to_owned());
            system.metrics[metric]
                .findings
                .insert(text(random).to_owned(), 2);
            continue;
        }
        let attempt = system.get_or_add_attempt(case, Repeat::Labelled(text(random)));
        let statuses = [
            ReplyStatus::Present,
            ReplyStatus::Empty,
            ReplyStatus::Failed,
        ];
        system.set_reply_status(attempt, random.choice(statuses).unwrap());
        if random.bool() {
            system.cached_attempts.insert(attempt);
            system.metrics[metric]
                .rubric_digests
                .insert(attempt, random.u64(..));
        }
        let result = match metadata.kind {
            Some(MetricKind::Verdict) => Value::Verdict(random.bool()),
            _ => Value::Number(random.choice([1.0, -1e-9, 1.125, 0.1 + 0.2]).unwrap()),
        };
        let reason = Value::Missing(
            random
                .choice([
                    MissingReason::Blank,
                    MissingReason::EmptyReply,
                    MissingReason::Cached,
                ])
                .unwrap(),
        );
        _ = system.metrics[metric].push(
            attempt,
            random
                .choice([result, result, reason, Value::NotApplicable])
                .unwrap(),
        );
    }
    suite.absent_case_count = random.u64(..3);
    suite.partial_causes.extend(random.bool().then(|| {
        oloproof_gate::run::PartialRunCause::Recorded(
            "It was cancelled; run it \"again\".".to_owned(),
        )
    }));
    let tag_name = suite.tags.keys().last().unwrap().clone();
    if random.bool() {
        suite.dependence_tags.insert(tag_name);
    } else {
        suite.unlinked_variant_tag = Some(tag_name);
    }
    suite.finish_reading().unwrap();
    suite
}

#[test]
fn any_suite_survives_and_no_cell_is_a_formula() {
    for seed in 0..300 {
        let original = generate_suite(&mut fastrand::Rng::with_seed(seed));
        assert_round_trip(&original, &format!("seed {seed}"));
        let [csv, ..] = write_all_syntaxes(&original);
        for record in csv::ReaderBuilder::new()
            .has_headers(false)
            .from_reader(csv.as_bytes())
            .records()
        {
            let is_formula = |cell: &str| {
                cell.trim().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err()
            };
            assert!(!record.unwrap().iter().any(is_formula), "seed {seed}");
        }
    }
}

#[test]
fn an_edited_or_unknown_column_of_ours_is_refused() {
    let file =
        |column: &str, cell: &str| format!("case_id;criterion;passed;{column}\na;m;;{cell}\n");
    assert_error(
        file("oloproof_gap", "lost"),
        "edited_column",
        ":2",
        "convert the original",
    );
    assert_error(
        file("oloproof_run", "{\"absent\":-1}"),
        "edited_column",
        ":2",
        "`oloproof_run`",
    );
    assert_error(
        file("oloproof_next", "1"),
        "unknown_column",
        ":1:4",
        "`oloproof_next`",
    );
}

#[test]
fn filtered_tags_are_omitted_and_dependence_survives_as_digests() {
    let suite = read_suite("id,m,note,session_id\na,1,SECRET-1,SECRET-2\nb,0,kept,SECRET-2\n");
    let options = WriteOptions {
        keeps_tag: Some(&|_, value| !value.starts_with("SECRET")),
        ..WriteOptions::default()
    };
    let mut bytes = Vec::new();
    write_score_file(&suite, &options, &mut bytes).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("SECRET"));
    let suite = read_suite(bytes);
    let sessions = ["a", "b"].map(|case| get_tag_values(&suite, "session_id", case));
    assert!(sessions[0] == sessions[1] && sessions[0].len() == 1);
    assert_eq!(get_tag_values(&suite, "note", "b"), ["kept"]);
}

#[test]
fn convert_replaces_only_its_own_output() {
    let sandbox = Sandbox::new();
    let second_shard = "case_id,criterion,passed\nb,m,false\n";
    sandbox
        .write_file("1.csv", "case_id,criterion,passed\na,m,true\n")
        .write_file("2.csv", second_shard);
    let output = sandbox.run_command(&["scores", "convert", "1.csv", "2.csv"]);
    assert!(
        output.exit_code == 2 && output.stderr.contains("--force"),
        "{output:?}"
    );
    assert_eq!(sandbox.read_file("2.csv"), second_shard);
    for name in ["out.csv", "out.tsv", "out.jsonl"] {
        for input in ["1.csv", "2.csv"] {
            assert_eq!(
                sandbox
                    .run_command(&["scores", "convert", input, name])
                    .exit_code,
                0
            );
        }
        assert_eq!(
            list_values(&read_suite(sandbox.read_file(name))),
            ["b m=false"]
        );
    }
    let output = sandbox.run_command(&["scores", "convert", "1.csv", "1.csv", "--force"]);
    assert!(output.stderr.contains("output_is_input"), "{output:?}");
    sandbox.run_command(&["scores", "convert", "1.csv", "2.csv", "--force"]);
    assert_eq!(
        list_values(&read_suite(sandbox.read_file("2.csv"))),
        ["a m=true"]
    );
}

#[test]
fn convert_refuses_files_of_several_formats() {
    let sandbox = Sandbox::new();
    let report = r#"<testsuite name="s" tests="1"><testcase classname="c" name="t"/></testsuite>"#;
    sandbox
        .write_file("in/a.csv", "id,m\na,1\n")
        .write_file("in/b.xml", report);
    let output = sandbox.run_command(&["scores", "convert", "in", "out.csv"]);
    assert!(output.stderr.contains("mixed_formats"), "{output:?}");
}

/// Both files are the first rows that version 0.1.0 wrote for `garak/crashed.report.jsonl`.
#[test]
fn files_of_the_first_release_are_read_whole() {
    let csv = load_fixture("released/garak-crashed.csv");
    let row_count = csv::Reader::from_reader(&csv[..]).records().count();
    let suites = [
        read_suite(csv),
        read_suite(load_fixture("released/garak-crashed.jsonl")),
    ];
    assert_eq!(list_facts(&suites[0]), list_facts(&suites[1]));
    assert_eq!(list_values(&suites[0]).len(), row_count);
    assert!(suites[0].partial_causes.iter().any(|cause| {
        matches!(cause, PartialRunCause::Recorded(text) if text.contains("completion"))
    }));
}
