//! The JSON machinery that the readers share.

use std::io::{self, Read};

use oloproof_gate::input::json::{self, Part};
use serde_json::json;

use super::*;

fn read_lines(input: impl Read) -> Result<Vec<(u64, JsonValue)>, Diagnostic> {
    let mut items = Vec::new();
    json::read_lines(
        input,
        |json| json.parse_value(),
        |line, value| {
            items.push((line, value));
            Ok(())
        },
    )?;
    Ok(items)
}

fn read_split(input: impl Read) -> Result<Vec<(u64, Part, JsonValue)>, Diagnostic> {
    let mut items = Vec::new();
    json::split_document(
        input,
        &[&["a", "rows"]],
        |part, json| Ok((part, json.parse_value()?)),
        |line, (part, value)| {
            items.push((line, part, value));
            Ok(())
        },
    )?;
    Ok(items)
}

fn get_error_line(error: &Diagnostic) -> Option<u64> {
    error.location.as_ref()?.line
}

#[test]
fn lines_come_in_order_across_blocks() {
    let padding = |line: u64| {
        "é".repeat(if line == 3_000 {
            700_000
        } else {
            line as usize % 300
        })
    };
    let expected: Vec<(u64, JsonValue)> = (1..=6_000)
        .map(|line| (line, json!([line, padding(line)])))
        .collect();
    let text: String = expected
        .iter()
        .map(|(_, value)| format!("{value}\r\n"))
        .collect();
    assert!(read_lines(text.as_bytes()).unwrap() == expected);

    let broken = text
        .replace("[2000,", "[2000,,")
        .replace("[5000,", "[5000,,");
    assert_eq!(
        get_error_line(&read_lines(broken.as_bytes()).unwrap_err()),
        Some(2_000),
        "the earliest error is reported"
    );
}

#[test]
fn what_python_and_javascript_write_is_read() {
    let lines = read_lines("\n[NaN, -Infinity]\n \n\"a\u{2028}\\ud83d\"".as_bytes()).unwrap();
    assert_eq!(
        lines,
        [(2, json!([null, null])), (4, json!("a\u{2028}\u{fffd}"))]
    );
}

#[test]
fn each_defect_has_its_own_error_code() {
    let deep = format!("{{}}\n{}{}\n", "[".repeat(200), "]".repeat(200));
    for (input, code) in [
        (&b"{}\n{\"a\": \"unfinished"[..], "half_written"),
        (b"{}\n{\"a\": \"\xc3", "half_written"),
        (b"{}\n{\"a\":\n1}\n", "invalid_json"),
        (b"{}\n\"caf\xe9\"\n", "not_utf8"),
        (deep.as_bytes(), "nested_too_deep"),
    ] {
        let error = read_lines(input).unwrap_err();
        assert_eq!(
            (error.code.as_str(), get_error_line(&error)),
            (code, Some(2))
        );
    }
    assert_eq!(
        read_lines(io::repeat(b'1')).unwrap_err().code.as_str(),
        "record_too_large"
    );
}

#[test]
fn an_error_never_quotes_the_file() {
    let error = json::Json::new(r#""a secret, expected to stay so""#, 1)
        .parse_value::<f64>()
        .unwrap_err();
    assert_eq!(error.message, "expected a number here");
}

/// Gives a few bytes at a time, so that every token is split somewhere.
struct ShortReader<'a>(&'a [u8], fastrand::Rng);

impl Read for ShortReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..self.1.usize(1..4)])
    }
}

fn generate_value(random: &mut fastrand::Rng, depth: u32) -> JsonValue {
    let text = |random: &mut fastrand::Rng| {
        (0..random.usize(..6))
            .map(|_| {
                random
                    .choice(['"', '\\', '{', ']', ',', ':', 'é', '\n'])
                    .unwrap()
            })
            .collect::<String>()
    };
    match random.u8(..if depth == 0 { 3 } else { 5 }) {
        0 => JsonValue::Null,
        1 => random.i32(..).into(),
        2 => text(random).into(),
        3 => (0..random.usize(..4))
            .map(|_| generate_value(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..4))
            .map(|_| (text(random), generate_value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn splitting_agrees_with_parsing_whole() {
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..200 {
        let rows: Vec<JsonValue> = (0..random.usize(..5))
            .map(|_| generate_value(&mut random, 3))
            .collect();
        let other = generate_value(&mut random, 3);
        let whole = json!({"A": other, "a": {"rows": rows, "z": other}, "rows": [1]});
        let text = if round % 2 == 0 {
            whole.to_string()
        } else {
            format!("{whole:#}")
        };
        let mut expected: Vec<_> = rows
            .into_iter()
            .map(|row| (Part::Element(0), row))
            .collect();
        expected.push((
            Part::Rest,
            json!({"A": other, "a": {"rows": [], "z": other}, "rows": [1]}),
        ));
        let parts = read_split(ShortReader(text.as_bytes(), random.fork())).unwrap();
        assert_eq!(
            parts
                .into_iter()
                .map(|(_, part, value)| (part, value))
                .collect::<Vec<_>>(),
            expected
        );
        assert_eq!(
            read_split(&text.as_bytes()[..random.usize(1..text.len())])
                .unwrap_err()
                .code
                .as_str(),
            "half_written"
        );
    }
}

#[test]
fn a_broken_document_is_refused_at_its_line() {
    for (ending, line) in [
        ("1,,2]}}", 3),
        ("1,]}}", 3),
        ("{} {}]}}", 3),
        ("{\n}]},\n\"b\": nul}", 5),
        ("1]}} x", 3),
    ] {
        let error =
            read_split(format!("{{\"a\":\n{{\"rows\": [\n{ending}").as_bytes()).unwrap_err();
        assert_eq!(
            (error.code.as_str(), get_error_line(&error)),
            ("invalid_json", Some(line)),
            "{ending}"
        );
    }
}
