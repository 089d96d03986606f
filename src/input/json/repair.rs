//! The two ways in which evaluation tools deviate from JSON.

/// Python writes these bare. None of them is a measurement.
const NON_FINITE_NUMBERS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];

/// `text` with bare `NaN` and `Infinity` as null and each unpaired surrogate escape as U+FFFD, if it has any.
///
/// JavaScript writes an unpaired surrogate when a reply is cut in the middle of an emoji.
pub(crate) fn repair_json(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let mut replacements = Vec::new();
    let (mut offset, mut in_string) = (0, false);
    while let Some(&byte) = bytes.get(offset) {
        offset += match (byte, in_string) {
            (b'"', _) => {
                in_string = !in_string;
                1
            }
            (b'\\', true) => match parse_code_unit(text, offset) {
                Some(0xD800..0xDC00)
                    if matches!(parse_code_unit(text, offset + 6), Some(0xDC00..0xE000)) =>
                {
                    12
                }
                Some(0xD800..0xE000) => {
                    replacements.push((offset..offset + 6, "\\ufffd"));
                    6
                }
                _ => 2,
            },
            (b'N' | b'I' | b'-', false) => match NON_FINITE_NUMBERS
                .iter()
                .find(|word| text[offset..].starts_with(**word))
            {
                Some(word) => {
                    replacements.push((offset..offset + word.len(), "null"));
                    word.len()
                }
                None => 1,
            },
            _ => 1,
        };
    }
    if replacements.is_empty() {
        return None;
    }
    let (mut repaired, mut copied_length) = (String::new(), 0);
    for (range, replacement) in replacements {
        repaired.push_str(&text[copied_length..range.start]);
        repaired.push_str(replacement);
        copied_length = range.end;
    }
    Some(repaired + &text[copied_length..])
}

/// The value of the `\uXXXX` at `offset`, if there is one.
fn parse_code_unit(text: &str, offset: usize) -> Option<u16> {
    u16::from_str_radix(text.get(offset..offset + 6)?.strip_prefix("\\u")?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::repair_json;

    #[test]
    fn only_invalid_tokens_are_replaced() {
        assert_eq!(
            repair_json(r#"[NaN,-Infinity,Infinity,-1,"NaN\"NaN"]"#).unwrap(),
            r#"[null,null,null,-1,"NaN\"NaN"]"#
        );
        assert_eq!(
            repair_json(r#""\ud83d \ude00\ud83d\ude00\ud83d""#).unwrap(),
            r#""\ufffd \ufffd\ud83d\ude00\ufffd""#
        );
        assert_eq!(repair_json(r#"["\\ud83d","\é"]"#), None);
    }
}
