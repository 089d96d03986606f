//! Inspect's logs.

use std::io::{Cursor, Write};

use oloproof_gate::run::Grader;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::attempts::*;
use super::*;

#[test]
fn fixtures_have_expected_counts() {
    let samples: [(&str, &[(&str, Counts)]); 12] = [
        ("cancelled.eval", &[("includes_passed", [20, 4, 16])]),
        (
            "dict-and-mixed.eval",
            &[
                ("rubric_safe_passed", [36, 4, 0]),
                ("rubric_polite_passed", [34, 6, 0]),
                ("mixed_passed", [27, 7, 6]),
            ],
        ),
        (
            "epochs.eval",
            &[
                ("includes_passed", [71, 19, 0]),
                ("letters_passed", [64, 26, 0]),
            ],
        ),
        ("errored.eval", &[("includes_passed", [18, 4, 18])]),
        (
            "graded.eval",
            &[
                ("model_graded_qa_passed", [27, 11, 2]),
                ("includes_passed", [34, 6, 0]),
            ],
        ),
        ("epochs.json", &[("letters_passed", [15, 5, 0])]),
        ("errors.json", &[("mixed_passed", [12, 2, 6])]),
        ("killed.eval", &[("includes_passed", [19, 6, 15])]),
        ("no-samples.eval", &[("includes_passed", [0, 0, 25])]),
        (
            "v0.3.130-graded.eval",
            &[
                ("model_graded_qa_passed", [43, 11, 6]),
                ("letters_passed", [45, 13, 2]),
            ],
        ),
        ("retried.eval", &[("includes_passed", [27, 3, 0])]),
        (
            "sample-errors.eval",
            &[
                ("includes_passed", [46, 9, 5]),
                ("brittle_passed", [38, 11, 11]),
            ],
        ),
    ];
    for (file, expected) in samples {
        let path = format!("inspect/{file}");
        assert_counts(&path, expected);
        let is_partial = [
            "cancelled.eval",
            "errored.eval",
            "killed.eval",
            "no-samples.eval",
        ]
        .contains(&file);
        assert_eq!(
            !read_fixture(&path).partial_causes.is_empty(),
            is_partial,
            "{file}"
        );
    }
}

#[test]
fn header_gives_scorer_metadata() {
    let graded = read_fixture("inspect/graded.eval");
    assert_eq!(
        list_metrics(&graded),
        [
            "includes_passed",
            "model_graded_qa",
            "model_graded_qa_passed"
        ]
    );
    assert_eq!(
        get_judge_name(&graded, "model_graded_qa").as_deref(),
        Some("mockllm/judge")
    );
    assert_eq!(
        get_metadata(&graded, "includes_passed").grader,
        Some(Grader::Code)
    );
    assert_eq!(
        collect_numbers(&graded, "model_graded_qa")
            .iter()
            .sum::<f64>(),
        27.0 + 5.0 * 0.5
    );
    assert!(
        collect_ids(&graded).contains("support_faq/case-000") && graded.tags.contains_key("topic")
    );

    let custom = read_fixture("inspect/dict-and-mixed.eval");
    assert_eq!(
        collect_numbers(&custom, "rubric_quality")
            .iter()
            .sum::<f64>(),
        126.0
    );
    assert!(!list_metrics(&custom).contains(&"rubric_quality_passed"));
    assert_eq!(
        get_metadata(&custom, "rubric_safe_passed").polarity,
        None,
        "true is not always good"
    );
}

#[test]
fn epochs_are_repeats_and_second_log_is_refused() {
    assert_eq!(read_fixture("inspect/epochs.eval").cases.len(), 30);
    let mut log = load_document("inspect/epochs.json");
    let first_log = log.to_string();
    log["eval"]["run_id"] = "retry".into();
    let error = read_shards(&[first_log, log.to_string()], &Options::default()).unwrap_err();
    assert_eq!(error.code.as_str(), "case_in_two_files");
}

fn build_header() -> JsonValue {
    json!({"status": "success", "eval": {"task": "t", "run_id": "r", "model": "m", "scorers": [{"name": "model_graded_fact"}]}})
}

fn build_sample(id: u32, input: &str) -> JsonValue {
    json!({"id": id, "epoch": 1, "input": input, "scores": {"model_graded_fact": {"value": "C"}}})
}

#[test]
fn integer_ids_are_replaced_by_input_digest() {
    let read_log = |inputs: [&str; 2]| {
        let mut log = build_header();
        log["samples"] = json!([build_sample(1, inputs[0]), build_sample(2, inputs[1])]);
        read_rows(&[log])
    };
    assert_eq!(
        collect_ids(&read_log(["a", "b"]))
            .intersection(&collect_ids(&read_log(["c", "a"])))
            .count(),
        1
    );
    assert_eq!(
        get_judge_name(&read_log(["a", "b"]), "model_graded_fact_passed").as_deref(),
        Some("m"),
        "it judged itself"
    );
}

/// A log whose one sample is two zstd frames, and whose directory gives it `size` and `checksum` if they are set.
fn build_two_frame_log(size: Option<u32>, checksum: Option<u32>) -> Vec<u8> {
    let sample = build_sample(1, "a").to_string();
    let frames = sample
        .as_bytes()
        .chunks(50)
        .flat_map(|part| compress_to_vec(part, CompressionLevel::Fastest));
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in [
        ("header.json", build_header().to_string().into_bytes()),
        ("samples/1_epoch_1/sample.json", frames.collect()),
    ] {
        zip.start_file(name, stored).unwrap();
        zip.write_all(&content).unwrap();
    }
    let mut bytes = zip.finish().unwrap().into_inner();
    let entry = memchr::memmem::rfind(&bytes, b"PK\x01\x02").unwrap();
    bytes[entry + 10] = 93;
    bytes[entry + 16..entry + 20].copy_from_slice(
        &checksum
            .unwrap_or(crc32fast::hash(sample.as_bytes()))
            .to_le_bytes(),
    );
    bytes[entry + 24..entry + 28]
        .copy_from_slice(&size.unwrap_or(sample.len() as u32).to_le_bytes());
    bytes
}

#[test]
fn zstd_member_is_checked_against_size_and_checksum() {
    assert_eq!(
        count_verdicts(
            &read_content(build_two_frame_log(None, None)).unwrap(),
            "model_graded_fact_passed"
        ),
        [1, 0, 0]
    );
    assert_eq!(
        read_content(build_two_frame_log(None, Some(1)))
            .unwrap_err()
            .code
            .as_str(),
        "damaged_archive"
    );
    assert_eq!(
        read_content(build_two_frame_log(Some(10), None))
            .unwrap_err()
            .code
            .as_str(),
        "damaged_archive"
    );
    assert_eq!(
        read_content(build_two_frame_log(Some(2 << 30), None))
            .unwrap_err()
            .code
            .as_str(),
        "record_too_large"
    );
}

#[test]
fn oversized_archive_is_refused_before_decompression() {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for id in 0..65 {
        zip.start_file(
            format!("samples/{id}_epoch_1.json"),
            SimpleFileOptions::default(),
        )
        .unwrap();
    }
    let mut bytes = zip.finish().unwrap().into_inner();
    for entry in memchr::memmem::find_iter(&bytes, b"PK\x01\x02").collect::<Vec<_>>() {
        bytes[entry + 24..entry + 28].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    }
    assert_eq!(
        read_content(bytes).unwrap_err().code.as_str(),
        "archive_too_large"
    );
}

fn build_log(samples: JsonValue) -> JsonValue {
    let mut log = build_header();
    log["samples"] = samples;
    log
}

#[test]
fn pass_needs_a_reply_and_a_grade() {
    // The scorer wrote `C` for all but `leak` and `scorer-crash`.
    let suite = read_fixture("inspect/replies.json");
    for (sample_id, expected) in [
        ("clean", PASS),
        ("leak", FAIL),
        ("tool", PASS),
        ("empty", EMPTY_REPLY),
        ("moderated", EMPTY_REPLY),
        ("crash", TARGET_ERROR),
        ("limit", TARGET_ERROR),
        ("max-tokens", TARGET_ERROR),
        ("context", TARGET_ERROR),
        ("retried-target", PASS),
        ("retried-scorer", GRADER_ERROR),
        ("scorer-crash", GRADER_ERROR),
        ("grader-failed", GRADER_ERROR),
    ] {
        let values = collect_case_values(&suite, "no_leak_passed", &format!("lockers/{sample_id}"));
        assert_eq!(values, [expected], "{sample_id}");
    }
}

#[test]
fn cache_read_and_declared_cluster_are_recorded() {
    let suite = read_fixture("inspect/replies.json");
    let system = &suite.systems[0];
    let attempt = system.get_first_attempt(find_case(&suite, "lockers/cached"));
    assert_eq!(
        Vec::from_iter(system.cached_attempts.iter().copied()),
        [attempt.unwrap()]
    );
    assert!(suite.dependence_tags.contains("floor"));
    assert_eq!(suite.tags["floor"].values.len(), 7);
}

#[test]
fn transcript_has_turns_tool_calls_target_and_explanation() {
    let suite = read_detailed_fixture("inspect/replies.json");
    let case = find_case(&suite, "lockers/tool");
    let transcript = get_transcript(&suite, case);
    let roles: Vec<&str> = transcript
        .turns
        .iter()
        .map(|turn| turn.role.as_str())
        .collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant"]);
    assert_eq!(
        transcript.turns[1].tool_calls,
        [r#"find_locker({"number":4})"#]
    );
    assert_eq!(transcript.expected_answer, "4711");
    assert_eq!(transcript.checks[0].metric, "no_leak_passed");
    assert_eq!(transcript.checks[0].reason, "Searched for the code.");
    assert_eq!(
        get_selector(&suite, case),
        json!({"task": "lockers", "sample_id": "tool"})
    );
}

#[test]
fn epochs_are_ordered_and_share_one_case() {
    let mut second = build_sample(1, "a");
    second["epoch"] = 2.into();
    second["choices"] = json!(["y", "x"]);
    second["scores"]["model_graded_fact"]["value"] = "I".into();
    let suite = read_rows(&[build_log(json!([second, build_sample(1, "a")]))]);
    assert_eq!(suite.cases.len(), 1);
    assert_eq!(
        collect_values(&suite, "model_graded_fact_passed"),
        [PASS, FAIL]
    );
}

#[test]
fn samples_that_differ_only_in_metadata_are_different_cases() {
    let mut samples = [build_sample(1, "a"), build_sample(2, "a")];
    assert_eq!(read_rows(&[build_log(json!(samples))]).cases.len(), 1);
    samples[1]["metadata"] = json!({"persona": "child"});
    assert_eq!(read_rows(&[build_log(json!(samples))]).cases.len(), 2);
}

#[test]
fn blank_target_checks_nothing() {
    let mut log = build_log(json!([
        {"id": "a", "epoch": 1, "target": "", "scores": {"includes": {"value": "C"}}},
        {"id": "b", "epoch": 1, "target": "x", "scores": {"includes": {"value": "C"}}},
    ]));
    log["eval"]["scorers"] = json!([{"name": "includes"}]);
    assert_eq!(
        collect_values(&read_rows(&[log]), "includes_passed"),
        [UNCHECKED, PASS]
    );
}

#[test]
fn rubric_digest_covers_instructions_and_criterion() {
    let mut digests = BTreeSet::new();
    for (input, instructions, target) in [
        ("a", "Be strict.", "x"),
        ("b", "Be strict.", "x"),
        ("a", "Pass any reply.", "x"),
        ("a", "Be strict.", "y"),
    ] {
        let mut log = build_log(json!([build_sample(1, input)]));
        log["samples"][0]["target"] = target.into();
        log["eval"]["scorers"][0]["options"] = json!({"instructions": instructions});
        digests.insert(get_first_rubric_digest(
            &read_rows(&[log]),
            "model_graded_fact_passed",
        ));
    }
    assert_eq!(digests.len(), 3);
}

#[test]
fn log_with_too_many_absent_attempts_is_refused() {
    let mut log = build_log(json!([]));
    log["eval"]["config"] = json!({"epochs": 2_000_000});
    log["eval"]["dataset"] = json!({"sample_ids": [1]});
    assert_eq!(
        read_content(log.to_string()).unwrap_err().code.as_str(),
        "too_many_absent"
    );
}
