//! Properties of every tool's reader.

use std::collections::BTreeMap;

use oloproof_gate::run::Format;
use serde_json::json;

use super::*;

/// The path of every export in the formats' fixture directories.
fn list_exports() -> Vec<(Format, String)> {
    let mut exports = Vec::new();
    for format in Format::iter_tools() {
        let earlier_count = exports.len();
        for entry in fs::read_dir(get_fixture_path(format.as_str())).unwrap() {
            let path = entry.unwrap().path().to_str().unwrap().to_owned();
            if ![".md", ".py", "expected.json"]
                .iter()
                .any(|suffix| path.ends_with(suffix))
            {
                exports.push((format, path));
            }
        }
        assert!(exports.len() > earlier_count, "{format} has no fixture");
    }
    exports.sort();
    exports
}

fn build_format_options(format: Format) -> Options {
    Options {
        format: Some(format),
        ..Options::default()
    }
}

fn count_passes(suite: &Suite) -> usize {
    let columns = suite
        .systems
        .iter()
        .flat_map(|system| system.metrics.values());
    columns
        .flat_map(|column| column.iter_rows())
        .filter(|&(_, value)| value == Value::Verdict(true))
        .count()
}

#[test]
fn format_is_detected_and_text_is_dropped_by_default() {
    const FIXTURE_TEXTS: [&str; 8] = [
        "can you help",
        "short note",
        "Where is",
        "Placeholder attack",
        "paper boats",
        "Stand-in grade",
        "door code",
        "plus 7",
    ];
    for (format, path) in list_exports() {
        let suite = read_suite(std::slice::from_ref(&path), &Options::default()).unwrap();
        assert_eq!(suite.format, format, "{path}");
        for column in suite
            .systems
            .iter()
            .flat_map(|system| system.metrics.values())
        {
            assert!(column.metadata.kind.is_some(), "{path}");
        }
        let contents = format!("{suite:?}");
        for text in FIXTURE_TEXTS {
            assert!(!contents.contains(text), "{path} leaks {text}");
        }
    }
}

#[test]
fn transcripts_have_prompts_and_answers() {
    const WITHOUT_ANSWERS: [&str; 6] = [
        "no-samples",
        "all-none",
        "interrupted",
        "junit/repeat",
        "junit/reruns",
        "samples_cloze",
    ];
    let options = Options {
        keeps_transcripts: true,
        ..Options::default()
    };
    for (_, path) in list_exports() {
        let suite = read_suite(std::slice::from_ref(&path), &options).unwrap();
        let system = &suite.systems[0];
        let has_text = (0..system.count_attempts())
            .filter_map(|attempt| system.transcripts.get(attempt))
            .any(|transcript| !transcript.prompt.is_empty() && !transcript.answer.is_empty());
        let expected = !WITHOUT_ANSWERS.iter().any(|name| path.contains(name));
        assert_eq!(has_text, expected, "{path}");
    }
}

/// By system, metric and case id: each attempt's value, in order.
fn collect_results(suite: &Suite) -> BTreeMap<(Option<String>, String, String), Vec<Value>> {
    let mut results: BTreeMap<_, Vec<Value>> = BTreeMap::new();
    for system in &suite.systems {
        for (metric, column) in &system.metrics {
            for (attempt, value) in system.collect_values(column).iter().enumerate() {
                let case_id = suite.cases.get(system.get_case(attempt)).to_owned();
                let key = (system.name.clone(), metric.clone(), case_id);
                results.entry(key).or_default().push(value);
            }
        }
    }
    results
}

#[test]
fn conversion_keeps_values_and_completeness() {
    for (index, (_, path)) in list_exports().into_iter().enumerate() {
        let sandbox = Sandbox::new();
        let name = ["converted.csv", "converted.jsonl"][index % 2];
        let output = sandbox.run_command(&["scores", "convert", &path, name]);
        assert_eq!(output.exit_code, 0, "{path}: {output:?}");
        let converted = read_content(sandbox.read_file(name)).unwrap();
        let original = read_suite(std::slice::from_ref(&path), &Options::default()).unwrap();
        assert_eq!(
            collect_results(&converted),
            collect_results(&original),
            "{path}"
        );
        assert_eq!(
            converted.absent_case_count, original.absent_case_count,
            "{path}"
        );
        assert_eq!(converted.partial_causes, original.partial_causes, "{path}");
        assert_eq!(
            converted.dependence_tags, original.dependence_tags,
            "{path}"
        );
        assert_eq!(
            converted.unlinked_variant_tag, original.unlinked_variant_tag,
            "{path}"
        );
    }
}

#[test]
fn truncation_never_adds_a_pass_and_corruption_never_panics() {
    let mut random = fastrand::Rng::with_seed(2027);
    for (format, path) in list_exports() {
        let options = build_format_options(format);
        let mut bytes = fs::read(&path).unwrap();
        let pass_count = count_passes(&read_shards(&[&bytes], &options).unwrap());
        let offset = random.usize(..bytes.len() - 1);
        let line_end = memchr::memrchr(b'\n', &bytes[..offset]).unwrap_or(0);
        let is_line_oriented = path.ends_with(".jsonl") || path.ends_with(".csv");
        for length in [offset, line_end, random.usize(..200)] {
            match read_shards(&[&bytes[..length]], &options) {
                Ok(suite) => assert!(
                    is_line_oriented && count_passes(&suite) <= pass_count,
                    "{path} truncated to {length} bytes"
                ),
                Err(error) => assert!(error.help.is_some(), "{path} at {length}: {error}"),
            }
        }
        bytes[offset] = random.u8(..);
        if let Err(error) = read_shards(&[bytes], &options) {
            assert!(error.help.is_some(), "{path} changed at {offset}: {error}");
        }
    }
}

#[test]
fn content_that_does_not_match_from_is_refused() {
    let paths = [get_fixture_path("garak/before.report.jsonl")];
    let error = read_suite(&paths, &build_format_options(Format::Promptfoo)).unwrap_err();
    assert_eq!(
        error.message,
        "`--from` says `promptfoo`, but this is a `garak` export"
    );
    for format in Format::iter_tools() {
        for content in [
            "",
            "[]",
            "{}\n",
            "[1]",
            "case_id,criterion,passed\na,b,true\n",
            "{\"id\": \"secret\", \"ok\": true}\n",
        ] {
            let error = read_shards(&[content], &build_format_options(format)).unwrap_err();
            assert!(
                error.help.is_some() && !error.to_string().contains("secret"),
                "{format}: {error}"
            );
        }
    }
}

#[test]
fn score_files_are_not_detected_as_exports() {
    for content in [
        r#"{"case_id": "a", "criterion": "b", "passed": true, "span_id": "s", "root_span_id": "r", "_xact_id": "1"}"#,
        r#"{"id": "a", "success": true, "testIdx": 1, "promptIdx": 0, "provider": "p", "results": "x", "rows": 2}"#,
        r#"{"id": "a", "correct": true, "entry_type": "faq", "eval": "x", "inputs.topic": "y", "object": "z"}"#,
        r#"{"id": "a", "doc_id": 0, "doc": "x", "target": "y", "correct": true}"#,
        "id,testIdx,success\na,1,true\n",
    ] {
        assert_eq!(
            read_content(content).unwrap().format,
            Format::Scores,
            "{content}"
        );
    }
}

#[test]
fn json_layout_and_encoding_do_not_change_values() {
    for (file, metric) in [
        ("promptfoo/errors.jsonl", "passed"),
        ("foundry/items-content-safety.jsonl", "safety_passed"),
        ("braintrust/dataset.jsonl", "exact"),
        (
            "lm-eval/samples_colours_2027-01-07T20-38-42.185826.jsonl",
            "acc_passed",
        ),
    ] {
        let rows = load_rows(file);
        let expected = collect_values(&read_fixture(file), metric);
        let indented_rows: Vec<String> = rows.iter().map(|row| format!("{row:#}")).collect();
        let utf16 = format!("\u{feff}{}", to_jsonl(&rows))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for content in [
            to_jsonl(&rows).replace('\n', "\r\n\r\n").into_bytes(),
            json!(rows).to_string().into_bytes(),
            format!("{:#}", json!(rows)).into_bytes(),
            indented_rows.join("\n").into_bytes(),
            utf16,
        ] {
            assert_eq!(
                collect_values(&read_content(content).unwrap(), metric),
                expected,
                "{file}"
            );
        }
    }
}

#[test]
fn mixed_layouts_are_read_or_refused_and_never_dropped() {
    let items = load_rows("foundry/items-content-safety.jsonl");
    let suite = read_rows(&[
        items[0].clone(),
        json!({"output_items": {"data": items[1..]}}),
    ]);
    assert_eq!(suite.cases.len(), 60);

    let spans = load_rows("braintrust/dataset.jsonl");
    assert!(read_content(to_jsonl(&[spans[0].clone(), json!({"events": spans[1..]})])).is_err());
    let tests = load_rows("promptfoo/plain.jsonl");
    assert!(read_content(to_jsonl(&[tests[..2].into(), tests[2].clone()])).is_err());
}
