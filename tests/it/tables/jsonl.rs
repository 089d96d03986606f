//! Score files and wide tables in JSON.

use super::reading::{assert_error, get_tag_values, list_values, read_suite};

const ROWS: [&str; 4] = [
    r#"{"case_id": 7, "criterion": "ok", "passed": true, "topic": ["x", "y"]}"#,
    r#"{"Passed": "FAIL", "criterion": "ok", "case_id": "caf\u00e9", "topic": null}"#,
    r#"{"case_id": "7", "criterion": "size", "score": 2.5e-1}"#,
    r#"{"case_id": "café", "criterion": "size", "score": NaN}"#,
];

#[test]
fn rows_may_differ_in_their_keys_and_be_lines_or_an_array() {
    let indented = ROWS
        .join("\n")
        .replace('{', "{\n  ")
        .replace(", \"", ",\n  \"");
    for file in [
        ROWS.join("\n"),
        ROWS.join("\r\n\r\n"),
        ROWS.join("\r"),
        format!("[\n{}]", ROWS.join(",")),
        indented,
    ] {
        let suite = read_suite(&file);
        assert_eq!(
            list_values(&suite),
            [
                "7 ok=true",
                "7 size=0.25",
                "café ok=false",
                "café size=Blank"
            ],
            "{file}"
        );
        assert_eq!(get_tag_values(&suite, "topic", "7"), ["x", "y"]);
    }
}

#[test]
fn flat_rows_are_a_wide_table() {
    let suite = read_suite(
        "{\"id\":\"a\",\"safe\":true,\"lang\":\"en\"}\n{\"id\":\"b\",\"tone\":0.5,\"safe\":false}\n",
    );
    assert_eq!(
        list_values(&suite),
        ["a safe=true", "a tone=Absent", "b safe=false", "b tone=0.5"]
    );
    assert_eq!(get_tag_values(&suite, "lang", "a"), ["en"]);
}

#[test]
fn errors_name_their_line_and_key() {
    let after_one = |row: &str| format!("{}\n{row}\n", ROWS[0]);
    let twice = r#"{"case_id":"b","criterion":"ok","passed":false,"passed":true}"#;
    assert_error(after_one(twice), "repeated_column", ":2", "`passed` twice");
    assert_error(
        after_one(r#"{"case_id":"b","criterion":"ok","passed":0.5}"#),
        "unknown_verdict",
        ":2",
        "key `passed`",
    );
    assert_error(
        after_one(r#"{"case_id":"b","passed":false}"#),
        "empty_cell",
        ":2",
        "`criterion`",
    );
    assert_error(
        after_one(r#"{"criterion":"ok","passed":false}"#),
        "empty_cell",
        ":2",
        "`case_id`",
    );
    assert_error(after_one("{}"), "empty_cell", ":2", "this row has no");
    assert_error(
        format!("# nightly\n{}", ROWS[0]),
        "invalid_json",
        ":1",
        "line 2 is",
    );
    assert_error(after_one(ROWS[0]), "duplicate_row", ":2", "`7`");
    assert_error(
        r#"{"case_id":"b","criterion":"ok","result":true}"#,
        "missing_column",
        ":1",
        "`result`",
    );
    assert_error(
        r#"{"accuracy":0.9,"count":100}"#,
        "unknown_format",
        "",
        "`junit`",
    );
    assert_error(
        format!("{}\n{{\"case_id\": \"b", ROWS[0]),
        "half_written",
        ":2:14",
        "cut short",
    );
}
