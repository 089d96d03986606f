//! Files as people, Windows and spreadsheets save them.

use oloproof_gate::input::csv::{Table, escape_for_spreadsheet, unescape_from_spreadsheet};
use oloproof_gate::input::decode_text;

use super::reading::{assert_error, get_tag_values, list_values, read_suite};

const PLAIN: &str = "case_id,criterion,passed,score\nà,ok,true,\nb,ok,false,\nb,size,,0.25\n";
const READ: [&str; 4] = ["b ok=false", "b size=0.25", "à ok=true", "à size=Absent"];

fn encode_utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[test]
fn every_saved_form_reads_alike() {
    let quoted: String = PLAIN
        .lines()
        .map(|line| format!("\"{}\"\n", line.replace(',', "\", \"")))
        .collect();
    let forms = [
        PLAIN.to_owned(),
        PLAIN.trim_end().to_owned(),
        PLAIN.replace(',', ";"),
        PLAIN.replace(',', "\t"),
        PLAIN.replace(',', ";").replace('.', ","),
        PLAIN.replace("0.25", "\"0,25\""),
        PLAIN.replace(',', " , "),
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', "\n\n  \n,,,\n"),
        PLAIN.replace('\n', ",\n"),
        PLAIN.replace(
            "case_id,criterion,passed",
            " Case ID,CRITERION\u{a0},Passed",
        ),
        PLAIN.replace("case_id", "caseId"),
        PLAIN.replace("b,size", "\u{feff}case_id,criterion,passed,score\nb,size"),
        format!("\u{feff}{PLAIN}"),
        format!("sep=|\n{}", PLAIN.replace(',', "|")),
        format!("\"Nightly\" run; 5\" screens,,,\nExported,2026-01-02,,\nRows,3\n\n{PLAIN}"),
        PLAIN
            .lines()
            .zip(["", "0", "1", "2"])
            .map(|(line, index)| format!("{index},{line}\n"))
            .collect(),
        quoted,
    ];
    for form in forms {
        assert_eq!(list_values(&read_suite(&form)), READ, "{form:?}");
    }
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(
            list_values(&read_suite(encode_utf16(&PLAIN.replace(',', "\t"), order))),
            READ
        );
        assert_eq!(
            decode_text(&encode_utf16(PLAIN, order), "x").unwrap(),
            PLAIN
        );
    }
}

#[test]
fn what_is_not_utf8_text_says_how_to_save_it() {
    assert_error(
        b"case_id,criterion,passed\na,m,true\ncaf\xe9,m,true\n",
        "not_utf8",
        ":3",
        "save it as UTF-8",
    );
    assert_error(
        &encode_utf16("case_id,criterion,passed\na,m,1\n", u16::to_le_bytes)[2..],
        "not_utf8",
        "",
        "save it as UTF-8",
    );
    assert_eq!(
        decode_text(b"caf\xe9", "x").unwrap_err().code.as_str(),
        "not_utf8"
    );
}

#[test]
fn a_wrong_field_count_is_refused() {
    assert_error(
        "case_id,criterion,score\na,m,0,9\n",
        "wrong_field_count",
        ":2:3",
        "look like one number",
    );
    assert_error(
        "case_id,criterion,score,note\na,m,0,9,\n",
        "wrong_field_count",
        ":2:3",
        "look like one number",
    );
    assert_error(
        "case_id,criterion,score,\na,m,0,9\n",
        "unnamed_column",
        ":2:4",
        "decimal comma",
    );
    assert_error(
        "case_id,criterion,passed\na,m\nb,m,true\n",
        "wrong_field_count",
        ":2",
        "2 cells where the header has 3",
    );
    assert_error(
        "case_id;criterion;passed\na;m;true;x\n",
        "wrong_field_count",
        ":2",
        "holds `;`",
    );
}

#[test]
fn a_half_written_last_row_is_refused() {
    assert_error(
        "case_id,criterion,passed\na,m,true\nb,",
        "half_written_row",
        ":3",
        "cut short",
    );
    assert_error(
        "case_id,criterion,passed\na,m,true\nb,m,fal",
        "unknown_verdict",
        ":3:3",
        "not a verdict",
    );
    assert_error(
        "case_id,criterion,passed,note\na,m,true,\"so",
        "unclosed_quote",
        ":2:4",
        "cut short",
    );
}

#[test]
fn a_quote_cannot_enclose_rows() {
    let header = "case_id,criterion,passed,note";
    for rows in [
        "a,m,true,\"x\nb,m,false,y\n",
        "a,m,true,\"x\nb,m,false,\"y\"\n",
        "a,m,true,\"x\nb,m,false,5\"\n",
        "a,m,true,\"x, y\nb,m,false,\nc,m,false,a 5\"\n",
        "a,m,true,\"x\nb,m,,y\"\n",
    ] {
        assert_error(
            format!("{header}\n{rows}"),
            "unclosed_quote",
            ":2:4",
            "quote",
        );
    }
    assert_error(
        format!("{header}\n\"a,m,false,\nb\",m,true,\n"),
        "unclosed_quote",
        ":2:1",
        "look like rows",
    );
    assert_error(
        "case_id,criterion,passed,\"note\na,m,false,x\"\nb,m,true,y\n",
        "unclosed_quote",
        ":1:4",
        "later rows",
    );
    assert_error(
        format!("{header}\na,m,true,\"x\" y\n"),
        "stray_quote",
        ":2:4",
        "doubled",
    );
}

#[test]
fn prose_with_commas_quotes_and_line_breaks_is_a_cell() {
    let note = "Dear Sam,\nYes, it is \"fine\", I think, really\n\nTotal: 1,000, or so, yes";
    let file = format!(
        "case_id,note,criterion,passed\na,\"{}\",m,true\nb,5\" wide,m,oops\n",
        note.replace('"', "\"\"")
    );
    assert_error(&file, "unknown_verdict", ":6:4", "not a verdict");
    let suite = read_suite(file.replace("oops", "no"));
    assert_eq!(
        [
            get_tag_values(&suite, "note", "a"),
            get_tag_values(&suite, "note", "b")
        ],
        [[note], ["5\" wide"]]
    );
}

#[test]
fn a_header_is_never_repeated_moved_or_missing() {
    assert_error(
        "case_id,criterion,passed,Passed\na,m,true,false\n",
        "repeated_column",
        ":1:4",
        "columns 3 and 4",
    );
    assert_error(
        "case_id,criterion,passed,caseid\na,m,true,b\n",
        "repeated_column",
        ":1:4",
        "columns 1 and 4",
    );
    assert_error(
        "a,m,false\ncase_id,criterion,passed\nd,m,true\n",
        "row_above_header",
        ":1",
        "line 2",
    );
    assert_error(
        "case_id,criterion,passed\na,m,1\ncriterion,case_id,passed\nm,b,0\n",
        "second_header",
        ":3",
        "own",
    );
    assert_error(
        "Nightly run, first try\nIt went well, mostly\n",
        "unknown_format",
        "",
        "`promptfoo`, `foundry`, `garak`",
    );
}

#[test]
fn a_file_without_rows_is_refused() {
    for file in [
        "",
        "\n \n",
        "case_id,criterion,passed",
        "case_id,criterion,passed\n,,\n\n",
        "[]",
    ] {
        assert_error(file, "no_rows", "", "no rows");
    }
}

#[test]
fn an_ambiguous_separator_is_resolved_by_the_other_numbers() {
    let read = |rows: &str| list_values(&read_suite(format!("case_id;criterion;score\n{rows}")));
    assert_eq!(read("a;m;1,234\nb;m;0,234\n"), ["a m=1.234", "b m=0.234"]);
    assert_eq!(read("a;m;1.234\nb;m;2.5\n"), ["a m=1.234", "b m=2.5"]);
    assert_eq!(
        list_values(&read_suite("case_id,criterion,score\na,m,1.234\n")),
        ["a m=1.234"]
    );
    for rows in [
        "a;m;1,234\n",
        "a;m;1.234\n",
        "a;m;1.234\nb;m;0,5\n",
        "a;m;1,234\nb;m;0.5\n",
    ] {
        assert_error(
            format!("case_id;criterion;score\n{rows}"),
            "ambiguous_number",
            ":2:3",
            "`1234` or `1.2340`",
        );
    }
    assert_error(
        "case_id,criterion,score\na,m,\"1,234\"\n",
        "ambiguous_number",
        ":2:3",
        "thousands",
    );
    assert_error(
        "case_id\tcriterion\tscore\na\tm\t1.234\n",
        "ambiguous_number",
        ":2:3",
        "thousands",
    );
    assert_error(
        "case_id;criterion;score\na;m;1.234,5\n",
        "not_a_number",
        ":2:3",
        "thousands separator",
    );
}

/// The `csv` crate writes the cells, so the expected ones do not come from the code under test.
#[test]
fn a_table_gives_back_what_a_csv_writer_wrote_across_many_blocks() {
    let mut random = fastrand::Rng::with_seed(7);
    for (delimiter, ending) in [
        (b',', csv::Terminator::CRLF),
        (b';', csv::Terminator::Any(b'\r')),
    ] {
        let mut text = |longest| -> String {
            let pieces = ["word", " ", ",", ";", "\"", "\n", "\r\n", "é", "語"];
            (0..random.usize(..longest))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect()
        };
        let rows: Vec<[String; 3]> = (0..4_000)
            .map(|n| {
                [
                    format!("id{n}"),
                    text(if n == 9 { 300_000 } else { 60 }),
                    text(3),
                ]
            })
            .collect();
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(ending)
            .quote_style(if delimiter == b',' {
                csv::QuoteStyle::Necessary
            } else {
                csv::QuoteStyle::Always
            })
            .from_writer(Vec::new());
        writer.write_record(["Id", "Long text", "more"]).unwrap();
        rows.iter()
            .for_each(|row| writer.write_record(row).unwrap());
        let bytes = writer.into_inner().unwrap();
        let mut table = Table::from_reader(&bytes[..], &["long_text", "id"]).unwrap();
        assert_eq!(table.get_header().find_column("long_text"), Some(1));
        let mut line = 2;
        for expected in &rows {
            let row = table.read_row().unwrap().unwrap();
            assert_eq!(
                (row.line, [0, 1, 2].map(|index| row.get_cell(index))),
                (line, expected.each_ref().map(|cell| cell.trim()))
            );
            line += 1 + expected.concat().matches('\n').count() as u64;
        }
        assert!(table.read_row().unwrap().is_none());
    }
}

#[test]
fn a_table_without_its_columns_says_which() {
    let error = Table::from_reader(&b"case_id,lable\na,1\n"[..], &["case_id", "label"])
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains("`case_id` and `label`") && error.contains("`lable`"),
        "{error}"
    );
}

#[test]
fn a_formula_is_escaped_and_round_trips() {
    for text in ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", " =1", "'=1", "''@x"] {
        assert_eq!(escape_for_spreadsheet(text), format!("'{text}"));
        assert_eq!(
            unescape_from_spreadsheet(&escape_for_spreadsheet(text)),
            text
        );
    }
    for text in ["", "a=1", "'tis", "'"] {
        assert_eq!(
            (
                &*escape_for_spreadsheet(text),
                unescape_from_spreadsheet(text)
            ),
            (text, text)
        );
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let columns: String = (0..10_000).map(|n| format!(",c{n}")).collect();
    assert_error(
        format!("case_id{columns}\n"),
        "too_many_columns",
        ":1",
        "10,000",
    );
    assert_error(
        format!("case_id,criterion,passed\n{}", "x".repeat(65 << 20)),
        "line_too_long",
        ":2",
        "64 MiB",
    );
    let list = serde_json::to_string(&Vec::from_iter(0..1_001)).unwrap();
    assert_error(
        format!("case_id;criterion;passed;t\na;m;1;{list}\n"),
        "too_many_tag_values",
        ":2:4",
        "1,000",
    );
    let rows: String = (0..101).map(|n| format!("c{n},m,1,j{n}\n")).collect();
    assert_error(
        format!("case_id,criterion,passed,judge\n{rows}"),
        "too_many_judges",
        ":102",
        "100",
    );
    let own_system_and_metric = |count| {
        (0..count)
            .map(|n| format!("c,m{n},1,s{n}\n"))
            .collect::<String>()
    };
    let file = |count| {
        format!(
            "case_id,criterion,passed,system\n{}",
            own_system_and_metric(count)
        )
    };
    assert_error(file(400), "too_many_metrics", "", "100,000");
    assert_error(file(1_001), "too_many_systems", ":1002", "1,000");
    let rows: String = (0..101_000)
        .map(|n| format!("{n},m,1,{}\n", n % 1_000))
        .collect();
    assert_error(
        format!("case_id,criterion,passed,system\n{rows}"),
        "run_too_large",
        "",
        "100,000,000",
    );
}
