//! Compressed files, workbooks, binary formats and JSON documents that hold a table.

use std::io::Write;

use flate2::write::GzEncoder;
use oloproof_gate::input::{self, Options};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::reading::{
    assert_error, get_path, get_tag_values, list_values, load_fixture, read_suite,
};
use crate::support::Sandbox;

const PARTS: [&str; 2] = ["id,m\na,true\n", "b,false\n"];
const EXPECTED: [&str; 2] = ["a m=true", "b m=false"];

fn compress_gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn compress_zstd(text: &str) -> Vec<u8> {
    compress_to_vec(text.as_bytes(), CompressionLevel::Fastest)
}

#[test]
fn every_member_of_a_compressed_file_is_read_and_verified() {
    for compress in [compress_gzip, compress_zstd] {
        let mut bytes = PARTS.map(compress).concat();
        assert_eq!(list_values(&read_suite(&bytes)), EXPECTED);
        assert_error(&bytes[..bytes.len() - 6], "damaged_file", "", "truncated");
        *bytes.last_mut().unwrap() ^= 1;
        assert_error(&bytes, "damaged_file", "", "damaged");
    }
}

#[test]
fn a_workbook_gives_its_one_table() {
    let suite = read_suite(load_fixture("workbook.xlsx"));
    assert_eq!(
        list_values(&suite),
        [
            "1 safe=true",
            "1 tone=0.5",
            "2 safe=false",
            "2 tone=1.125",
            "3 safe=Blank",
            "3 tone=Blank"
        ]
    );
    assert_eq!(get_tag_values(&suite, "day", "1"), ["2026-01-02"]);
    assert_error(
        &load_fixture("workbook.xlsx")[..3_000],
        "damaged_file",
        "",
        "save it again",
    );
}

#[test]
fn a_workbook_with_several_tables_needs_a_sheet_name() {
    // The sheet `Notes` becomes a copy of the sheet `Results`.
    let mut original =
        ZipArchive::new(std::io::Cursor::new(load_fixture("workbook.xlsx"))).unwrap();
    let mut writer = ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for index in 0..original.len() {
        let name =
            String::from_utf8_lossy(original.by_index(index).unwrap().name_raw()).into_owned();
        let mut member = original.by_name(&name.replace("sheet1", "sheet2")).unwrap();
        writer
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        std::io::copy(&mut member, &mut writer).unwrap();
    }
    let bytes = writer.finish().unwrap().into_inner();
    assert_error(&bytes, "ambiguous_sheet", "", "`Notes` and `Results`");

    let sandbox = Sandbox::new();
    let path = get_path(sandbox.write_file("r.xlsx", bytes), "r.xlsx");
    let run = input::read_run(&[format!("{path}#Results")], &Options::default()).unwrap();
    assert_eq!(run.suites[0].cases.len(), 3);
    let text = input::read_table_text(&format!("{path}#Notes"), 1 << 20).unwrap();
    assert_eq!(text.lines().nth(3), Some("1,true,0.5,2026-01-02"));
    let error = input::read_table_text(&format!("{path}#Other"), 1 << 20).unwrap_err();
    assert_eq!(error.code.as_str(), "ambiguous_sheet");
}

#[test]
fn binary_formats_are_named() {
    assert_error(b"PAR1\x15\x04\x15\xe0", "not_text", "", "Parquet");
    assert_error(b"\xd0\xcf\x11\xe0\xa1\xb1", "not_text", "", ".xls");
    assert_error(b"PK\x03\x04\x14\0", "not_text", "", "unpack");
}

#[test]
fn every_json_orientation_reads_alike() {
    for file in [
        r#"{"run": "x", "results": [{"id": "a", "m": true}, {"id": "b", "m": false}]}"#,
        r#"{"columns": ["id", "m"], "index": [0, 1], "data": [["a", true], ["b", false]]}"#,
        r#"{"id": {"3": "a", "7": "b"}, "m": {"3": true, "7": false}}"#,
        r#"{"id": ["a", "b"], "m": [true, false]}"#,
    ] {
        assert_eq!(list_values(&read_suite(file)), EXPECTED, "{file}");
    }
    for file in [
        r#"{"id": ["a", "b"], "m": [true]}"#,
        r#"{"id": {"0": "a", "1": "b"}, "m": {"1": true, "0": false}}"#,
        r#"{"columns": ["id", "m"], "data": [["a"]]}"#,
    ] {
        assert_error(file, "unexpected_json", ":1", "JSONL");
    }
}

#[test]
fn an_object_of_scores_has_a_metric_per_entry() {
    let suite = read_suite(r#"{"id": "a", "scores": {"tone": 0.5, "safe": false}}"#);
    assert_eq!(
        list_values(&suite),
        ["a scores.safe=false", "a scores.tone=0.5"]
    );
}

#[test]
fn json_in_a_csv_cell_is_not_mistaken_for_jsonl() {
    assert_error(
        "a,b\nshelf,\"note\n{\"\"shelf\"\": 4}\n\"\n",
        "unknown_format",
        "",
        "case_id",
    );
}
