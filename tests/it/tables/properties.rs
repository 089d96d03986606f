//! Seeded properties of reading.

use std::collections::HashMap;

use fastrand::Rng;
use oloproof_gate::input::Options;
use oloproof_gate::run::StringInterner;

use super::reading::{list_facts, list_values, read_shards, read_suite};

const LONG: &str = "case_id,system,repeat,lang,criterion,passed,score\n";
const WIDE: &str = "case_id,system,repeat,lang,safe,tone\n";

/// One run's rows in each form, and the values that they were made from.
#[derive(Default)]
struct GeneratedRun {
    long: Vec<String>,
    wide: Vec<String>,
    jsonl: Vec<String>,
    expected: Vec<String>,
}

fn generate_run(random: &mut Rng, case_count: usize) -> GeneratedRun {
    let mut run = GeneratedRun::default();
    let (systems, repeats) = (random.usize(1..=2), random.usize(1..=3));
    for case in 0..case_count {
        let lang = ["en", "fr", "de"][random.usize(..3)];
        for (system, repeat) in
            (0..systems).flat_map(|system| (0..repeats).map(move |repeat| (system, repeat)))
        {
            let safe = ["true", "false", "null"][random.usize(..if case == 0 { 2 } else { 3 })];
            let tone = if case == 0 {
                0.5
            } else {
                f64::from(random.u8(..=4)) / 4.0
            };
            let (id, attempt) = (
                format!("c{case},s{system},{repeat},{lang}"),
                format!("s{system}/c{case}#{repeat}"),
            );
            run.long.extend([
                format!("{id},safe,{safe},\n"),
                format!("{id},tone,,{tone}\n"),
            ]);
            run.wide.push(format!(
                "{id},{},{tone}\n",
                safe.replace("true", "1").replace("false", "0")
            ));
            let keys = format!(
                r#""case_id":"c{case}","system":"s{system}","repeat":{repeat},"lang":"{lang}""#
            );
            run.jsonl.push(format!(
                "{{{keys},\"criterion\":\"safe\",\"passed\":{safe}}}\n"
            ));
            run.jsonl.push(format!(
                "{{\"score\":{tone},{keys},\"criterion\":\"tone\"}}\n"
            ));
            run.expected
                .push(format!("{attempt} safe={}", safe.replace("null", "Blank")));
            run.expected.push(format!("{attempt} tone={tone:?}"));
        }
    }
    run.expected.sort();
    run
}

#[test]
fn form_row_order_and_sharding_change_nothing() {
    for seed in 0..30 {
        let mut random = Rng::with_seed(seed);
        // The first is long enough for every thread and several blocks.
        let case_count = if seed == 0 {
            6_000
        } else {
            random.usize(1..40)
        };
        let run = generate_run(&mut random, case_count);
        let whole = read_suite(LONG.to_owned() + &run.long.concat());
        assert_eq!(list_values(&whole), run.expected, "seed {seed}");
        let whole = list_facts(&whole);
        for (header, mut rows) in [(LONG, run.long), (WIDE, run.wide), ("", run.jsonl)] {
            random.shuffle(&mut rows);
            let shard_count = random
                .usize(1..if seed == 0 { 2 } else { 9 })
                .min(case_count);
            // A case belongs to one shard. Its id is `c` and a number, in the first cell or key.
            let mut files = vec![header.to_owned(); shard_count];
            for row in rows {
                let id = row
                    .split([',', '"'])
                    .find_map(|part| part.strip_prefix('c')?.parse::<usize>().ok());
                files[id.unwrap() % shard_count] += &row;
            }
            assert_eq!(
                list_facts(&read_shards(&files, &Options::default()).unwrap()),
                whole,
                "seed {seed}, {header}"
            );
        }
    }
}

#[test]
fn the_first_error_in_a_long_file_is_the_one_reported() {
    let mut rows = Vec::from_iter((0..60_000).map(|n| format!("case-{n},m,true\n")));
    rows[50_001] = "x,m\n".to_owned();
    let error = |rows: &[String]| {
        let error = read_shards(
            &["case_id,criterion,passed\n".to_owned() + &rows.concat()],
            &Options::default(),
        );
        error
            .map(drop)
            .map_err(|error| (error.code.as_str(), error.location.unwrap().line))
    };
    assert_eq!(error(&rows), Err(("wrong_field_count", Some(50_003))));
    rows[50_000] = rows[17].clone();
    assert_eq!(error(&rows), Err(("duplicate_row", Some(50_002))));
}

#[test]
fn an_error_far_into_a_long_file_names_its_case_and_line() {
    for (header, row_suffix) in [("case_id,criterion,passed", "m,true"), ("id,m", "true")] {
        for terminator in ["\n", "\r\n"] {
            let mut content = format!("{header}{terminator}");
            for case in (0..40_000).rev().chain([31_337]) {
                content += &format!("case-{case},{row_suffix}{terminator}");
            }
            let error = read_shards(&[content], &Options::default()).unwrap_err();
            assert_eq!(error.code.as_str(), "duplicate_row");
            assert!(error.message.contains("`case-31337`"), "{error}");
            assert_eq!(error.location.unwrap().line, Some(40_002));
        }
    }
}

#[test]
fn a_damaged_file_is_read_or_refused_with_a_next_step() {
    let mut random = Rng::with_seed(3);
    let run = generate_run(&mut random, 3);
    let files = [
        LONG.to_owned() + &run.long.concat(),
        WIDE.to_owned() + &run.wide.concat(),
        run.jsonl.concat(),
    ];
    let damage = [
        "\"", "\"\"", ",", ";", "\n", "\r", " ", "\0", "'", "[", "{", "}", "\\", "é", "\u{feff}",
        "", "1",
    ];
    for _ in 0..1_500 {
        let mut bytes = files[random.usize(..3)].clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let index = random.usize(..bytes.len());
            bytes.splice(
                index..index + random.usize(..2),
                damage[random.usize(..damage.len())].bytes(),
            );
        }
        bytes.truncate(random.usize(..bytes.len() * 3));
        if let Err(error) = read_shards(&[&bytes], &Options::default()) {
            assert!(error.help.is_some() && error.location.is_some(), "{error}");
        }
    }
}

#[test]
fn names_are_numbered_as_a_hash_map_would() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let (mut names, mut expected_ids, mut n) = (StringInterner::default(), HashMap::new(), 0);
        for _ in 0..30 {
            // Runs that ascend, stand still, go back or jump about, over short and long names.
            let (order, padding) = (random.u8(..4), random.usize(..3) * 7 * (seed as usize % 2));
            let mut next = || {
                n = [n + 1, n, n / 2, random.usize(..3_000)][order as usize];
                format!("{n:padding$}")
            };
            let batch: Vec<String> = (0..200).map(|_| next()).collect();
            let mut ids = Vec::new();
            match random.bool() {
                true => names.intern_all(batch.iter(), &mut ids),
                false => ids.extend(batch.iter().map(|name| names.intern_name(name))),
            }
            for (name, id) in batch.into_iter().zip(ids) {
                let next = expected_ids.len() as u32;
                assert_eq!(
                    (id, names.get(id)),
                    (
                        *expected_ids.entry(name.clone()).or_insert(next),
                        name.as_str()
                    )
                );
            }
        }
        assert!(
            expected_ids
                .iter()
                .all(|(name, &id)| names.find_id(name) == Some(id))
                && names.find_id("absent").is_none()
        );
    }
}
