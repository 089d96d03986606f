//! Lists and dictionaries in cells, as JSON or as Python's `repr` writes them.

use std::iter::Peekable;
use std::str::Chars;

use serde_json::Value;

/// The value of `text` if it is JSON, or a Python literal such as `['a', None]`, `{'score': 1.0}` or
/// NumPy's `['a' 'b']`.
pub fn parse_literal(text: &str) -> Option<Value> {
    match serde_json::from_str(text) {
        Ok(value) => Some(value),
        Err(_) => serde_json::from_str(&translate_to_json(text)?).ok(),
    }
}

/// Rewrites the tokens of a Python literal. The JSON parser then checks its structure.
fn translate_to_json(text: &str) -> Option<String> {
    let mut json = String::new();
    let mut characters = text.chars().peekable();
    let mut follows_value = false;
    while let Some(character) = characters.next() {
        if character.is_whitespace() {
            continue;
        }
        let starts_value = !matches!(character, ',' | ':' | ']' | '}' | ')');
        if follows_value && starts_value {
            json.push(',');
        }
        follows_value = !matches!(character, ',' | ':' | '[' | '{' | '(');
        match character {
            '[' | '(' => json.push('['),
            ']' | ')' => {
                json.truncate(json.trim_suffix(',').len());
                json.push(']');
            }
            '{' | '}' | ',' | ':' => json.push(character),
            '\'' | '"' => {
                json.push_str(&Value::from(read_string(&mut characters, character)?).to_string());
            }
            _ => {
                let mut word = character.to_string();
                while let Some(next) = characters.next_if(is_word_character) {
                    word.push(next);
                }
                json.push_str(match word.as_str() {
                    "True" => "true",
                    "False" => "false",
                    "None" | "nan" => "null",
                    number => number.trim_suffix('.'),
                });
            }
        }
    }
    Some(json)
}

fn is_word_character(character: &char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '.' | '+' | '-')
}

/// Reads up to and including the closing `quote`.
fn read_string(characters: &mut Peekable<Chars<'_>>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        text.push(match characters.next()? {
            character if character == quote => return Some(text),
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => read_code_point(characters, 2)?,
                'u' => read_code_point(characters, 4)?,
                'U' => read_code_point(characters, 8)?,
                character => character,
            },
            character => character,
        });
    }
}

fn read_code_point(characters: &mut Peekable<Chars<'_>>, digit_count: usize) -> Option<char> {
    let digits: String = characters.take(digit_count).collect();
    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::parse_literal;

    #[test]
    fn python_literals_are_parsed() {
        for (text, expected) in [
            (
                r#"['a', "it's", 'b\'\n\xa0']"#,
                json!(["a", "it's", "b'\n\u{a0}"]),
            ),
            ("['a' 'b']", json!(["a", "b"])),
            ("('a',)", json!(["a"])),
            ("[1. 2.5e-05]", json!([1, 2.5e-05])),
            (
                "{'a': [True, None], 'b': {}}",
                json!({"a": [true, null], "b": {}}),
            ),
        ] {
            assert_eq!(parse_literal(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn other_bracketed_text_is_rejected() {
        for text in [
            "[draft]",
            "['a'",
            "[a, b]",
            "[1] note",
            "{'a'}",
            "['a'] ['b']",
        ] {
            assert_eq!(parse_literal(text), None, "{text}");
        }
    }
}
