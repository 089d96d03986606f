//! Adds a waiver to a policy's source text, and preserves its comments and layout.
//!
//! An edit is used only if the edited text parses to the original policy plus the waiver.

use std::fmt::Write;
use std::ops::Range;

use jiff::civil::Date;

use super::document::{Document, Span};
use super::key::PolicyKey;
use super::model::{Policy, Waiver};
use super::parse::parse_policy;
use super::yaml::{Node, YamlValue, parse_yaml};
use crate::diagnostic::{Diagnostic, PolicyCode};

/// The values of a waiver. Strings must be trimmed and not empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaiverFields<'a> {
    pub rule: &'a str,
    pub case: Option<&'a str>,
    pub reason: &'a str,
    pub expires: Date,
}

impl<'a> WaiverFields<'a> {
    fn from_waiver(waiver: &'a Waiver) -> Self {
        Self {
            rule: &waiver.rule,
            case: waiver.case.as_deref(),
            reason: &waiver.reason,
            expires: waiver.expires,
        }
    }

    /// The index of the last waiver in `policy` with the same rule and case.
    pub fn find_existing(self, policy: &Policy) -> Option<usize> {
        policy
            .waivers
            .iter()
            .rposition(|waiver| waiver.rule == self.rule && waiver.case.as_deref() == self.case)
    }

    /// Each `key: value` pair as YAML.
    fn format_pairs(self) -> Vec<String> {
        let mut pairs = vec![format!("{}: {}", PolicyKey::Rule, format_name(self.rule))];
        if let Some(case) = self.case {
            pairs.push(format!("{}: {}", PolicyKey::Case, format_name(case)));
        }
        pairs.push(format!(
            "{}: {}",
            PolicyKey::Reason,
            quote_string(self.reason)
        ));
        pairs.push(format!("{}: {}", PolicyKey::Expires, self.expires));
        pairs
    }

    fn format_flow_mapping(self) -> String {
        format!("{{{}}}", self.format_pairs().join(", "))
    }
}

/// A plain scalar if every YAML parser reads `name` as that string, and otherwise a quoted one.
fn format_name(name: &str) -> String {
    const RESERVED_WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
        && !RESERVED_WORDS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(name));
    if is_plain {
        name.to_owned()
    } else {
        quote_string(name)
    }
}

/// A double-quoted YAML scalar on one line. Invisible and bidirectional controls are escaped.
fn quote_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\0'..='\u{1F}'
            | '\u{7F}'..='\u{A0}'
            | '\u{2028}'..='\u{202E}'
            | '\u{2066}'..='\u{2069}'
            | '\u{FEFF}'
            | '\u{FFFE}'..='\u{FFFF}' => _ = write!(quoted, "\\u{:04X}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Returns the text of the valid `policy` with `waiver` added. An existing waiver of the same rule
/// and case gets the new reason and date.
pub fn add_waiver(policy: &Policy, waiver: WaiverFields<'_>) -> Result<String, Diagnostic> {
    let document = &policy.document;
    let root = parse_yaml(document)?;
    let editor = Editor::new(document, &root, waiver);
    let existing: Vec<WaiverFields<'_>> = policy
        .waivers
        .iter()
        .map(WaiverFields::from_waiver)
        .collect();
    if let Some(index) = waiver.find_existing(policy)
        && let Some(text) = editor.renew_item(index)
    {
        let mut expected = existing.clone();
        expected[index] = waiver;
        if is_expected_result(&root, &text, &expected) {
            return Ok(text);
        }
    }
    if let Some(text) = editor.append_item()
        && is_expected_result(&root, &text, &[existing, vec![waiver]].concat())
    {
        return Ok(text);
    }
    let message = "cannot add a waiver to this YAML without changing its other values";
    let help = format!(
        "add this item to `waivers` in an editor: `{}`",
        waiver.format_flow_mapping()
    );
    let span = policy.spans.get_span(PolicyKey::Waivers);
    Err(document
        .make_error(span, PolicyCode::PolicyNotEditable, message)
        .with_help(help))
}

/// Whether `text` is a valid policy that has `expected_waivers` and otherwise equals `original`.
fn is_expected_result(original: &Node, text: &str, expected_waivers: &[WaiverFields<'_>]) -> bool {
    let (policy, errors) = parse_policy("", text);
    let Ok(edited) = parse_yaml(&policy.document) else {
        return false;
    };
    let waivers = policy.waivers.iter().map(WaiverFields::from_waiver);
    errors.is_empty()
        && waivers.eq(expected_waivers.iter().copied())
        && iter_other_pairs(original).eq(iter_other_pairs(&edited))
}

fn get_pairs(node: &Node) -> &[(Node, Node)] {
    match &node.value {
        YamlValue::Mapping(pairs) => pairs,
        _ => &[],
    }
}

fn is_key(node: &Node, key: PolicyKey) -> bool {
    matches!(&node.value, YamlValue::Scalar(text) if text.trim() == key.as_str())
}

fn find_pair(mapping: &Node, key: PolicyKey) -> Option<&(Node, Node)> {
    get_pairs(mapping)
        .iter()
        .find(|(name, _)| is_key(name, key))
}

/// The top-level pairs except `waivers`.
fn iter_other_pairs(root: &Node) -> impl Iterator<Item = &(Node, Node)> {
    get_pairs(root)
        .iter()
        .filter(|(name, _)| !is_key(name, PolicyKey::Waivers))
}

fn get_indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(' ').len()]
}

/// `text` without its leading white space, comments and anchors.
fn skip_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        let end = match text.chars().next() {
            Some('#') => text.find(['\n', '\r']),
            Some('&') => text.find(|c: char| c.is_ascii_whitespace()),
            _ => return text,
        };
        text = &text[end.unwrap_or(text.len())..];
    }
}

/// Computes edits. A method returns `None` if the layout is not one that it supports.
struct Editor<'a> {
    document: &'a Document,
    text: &'a str,
    root: &'a Node,
    waiver: WaiverFields<'a>,
    line_terminator: &'static str,
}

impl<'a> Editor<'a> {
    fn new(document: &'a Document, root: &'a Node, waiver: WaiverFields<'a>) -> Self {
        let text = document.get_text();
        let line_terminator = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Self {
            document,
            text,
            root,
            waiver,
            line_terminator,
        }
    }

    /// Applies replacements whose ranges are ascending and disjoint.
    fn apply_edits(&self, edits: &[(Range<usize>, String)]) -> Option<String> {
        let (mut result, mut byte_offset) = (String::new(), 0);
        for (range, replacement) in edits {
            result += self.text.get(byte_offset..range.start)?;
            result += replacement;
            byte_offset = range.end;
        }
        Some(result + self.text.get(byte_offset..)?)
    }

    fn insert_text(&self, byte_offset: usize, insertion: String) -> Option<String> {
        self.apply_edits(&[(byte_offset..byte_offset, insertion)])
    }

    /// Inserts complete lines at the start of a line, or at the end of the text.
    fn insert_lines(&self, byte_offset: usize, lines: &[String]) -> Option<String> {
        let mut insertion = lines.join(self.line_terminator) + self.line_terminator;
        if !self.text[..byte_offset].ends_with(['\n', '\r']) {
            insertion.insert_str(0, self.line_terminator);
        }
        self.insert_text(byte_offset, insertion)
    }

    /// The byte offset of `suffix`, which must be a suffix of the text.
    fn get_offset(&self, suffix: &str) -> usize {
        self.text.len() - suffix.len()
    }

    /// The text on the line of `span` that precedes it.
    fn get_line_prefix(&self, span: Span) -> &'a str {
        let preceding = self.text.get(..span.start).unwrap_or_default();
        preceding.rsplit(['\n', '\r']).next().unwrap_or_default()
    }

    fn is_flow_mapping(&self, node: &Node) -> bool {
        self.document.get_text_from(node.span).starts_with('{')
    }

    fn get_items(&self) -> &'a [Node] {
        match find_pair(self.root, PolicyKey::Waivers) {
            Some((
                _,
                Node {
                    value: YamlValue::List(items),
                    ..
                },
            )) => items,
            _ => &[],
        }
    }

    fn renew_item(&self, index: usize) -> Option<String> {
        let item = self.get_items().get(index)?;
        let reason = find_pair(item, PolicyKey::Reason)?.1.span;
        let expires = find_pair(item, PolicyKey::Expires)?.1.span;
        let mut edits = [
            (reason.start..reason.end, quote_string(self.waiver.reason)),
            (expires.start..expires.end, self.waiver.expires.to_string()),
        ];
        edits.sort_by_key(|(range, _)| range.start);
        self.apply_edits(&edits)
    }

    fn append_item(&self) -> Option<String> {
        let Some((key, list)) = find_pair(self.root, PolicyKey::Waivers) else {
            return self.add_list();
        };
        let after_colon = self
            .text
            .get(key.span.end..)?
            .trim_ascii_start()
            .strip_prefix(':')?;
        let value_text = skip_trivia(after_colon);
        let item = self.waiver.format_flow_mapping();
        if let Some(contents) = value_text.strip_prefix('[') {
            return match self.get_items().last() {
                Some(last_item) => self.append_to_flow_list(last_item),
                None => self.insert_text(self.get_offset(contents), item),
            };
        }
        if list.value == YamlValue::Null {
            let null = ["~", "null", "Null", "NULL"]
                .into_iter()
                .find(|null| value_text.starts_with(null));
            if null.is_some() || self.is_flow_mapping(self.root) {
                let start = self.get_offset(value_text);
                let end = start + null.map_or(0, str::len);
                return self.apply_edits(&[(start..end, format!("[{item}]"))]);
            }
        }
        self.append_to_block_list(key.span)
    }

    /// Adds the key `waivers` to the root mapping.
    fn add_list(&self) -> Option<String> {
        let first_key = get_pairs(self.root).first()?.0.span;
        let prefix = self.get_line_prefix(first_key);
        let indent = get_indent(prefix);
        let item = self.waiver.format_flow_mapping();
        if self.is_flow_mapping(self.root) {
            let separator = if prefix == indent {
                self.line_terminator.to_owned() + indent
            } else {
                " ".to_owned()
            };
            return self.insert_text(
                first_key.start,
                format!("{}: [{item}],{separator}", PolicyKey::Waivers),
            );
        }
        let document_end = self.document.iter_lines().find(|(start, line)| {
            start.line > first_key.line && (line.starts_with("...") || line.starts_with("---"))
        });
        let lines = [
            format!("{indent}{}:", PolicyKey::Waivers),
            format!("{indent}  - {item}"),
        ];
        self.insert_lines(
            document_end.map_or(self.text.len(), |(start, _)| start.start),
            &lines,
        )
    }

    fn append_to_flow_list(&self, last_item: &Node) -> Option<String> {
        let last_value_end = get_pairs(last_item)
            .iter()
            .map(|(_, value)| value.span.end)
            .max()?;
        let closing = skip_trivia(skip_trivia(self.text.get(last_value_end..)?).trim_prefix(','));
        let following = closing.strip_prefix('}')?;
        let item_end = self.get_offset(following);
        let item = self.waiver.format_flow_mapping();
        let line_rest = following.split(['\n', '\r']).next()?;
        let is_followed_by_comma = line_rest.trim_ascii_start().starts_with(',');
        if !skip_trivia(line_rest.trim_ascii_start().trim_prefix(',')).is_empty() {
            return self.insert_text(item_end, format!(", {item}"));
        }
        // The last item ends its line, so a trailing comment stays on that line.
        let indent = " ".repeat(self.get_line_prefix(last_item.span).chars().count());
        let (comma, trailing_comma) = if is_followed_by_comma {
            ("", ",")
        } else {
            (",", "")
        };
        let line_end = item_end + line_rest.len();
        self.apply_edits(&[
            (item_end..item_end, comma.to_owned()),
            (
                line_end..line_end,
                format!("{}{indent}{item}{trailing_comma}", self.line_terminator),
            ),
        ])
    }

    fn append_to_block_list(&self, key: Span) -> Option<String> {
        let key_indent = get_indent(self.get_line_prefix(key));
        let mut lines = self
            .document
            .iter_lines()
            .skip_while(|(start, _)| start.line < key.line);
        let (key_line_start, key_line) = lines.next()?;
        let mut list_end = key_line_start.start + key_line.len();
        let mut item_indent = None;
        for (start, line) in lines {
            let (indent, content) = (get_indent(line), line.trim_ascii());
            if content.is_empty() || content.starts_with('#') {
                // A comment is part of the last item only if it is indented past that item's dash.
                if content.is_empty() || indent.len() <= item_indent.unwrap_or(key_indent).len() {
                    continue;
                }
            } else if indent.len() > key_indent.len() || content == "-" || content.starts_with("- ")
            {
                item_indent.get_or_insert(indent);
            } else {
                break;
            }
            list_end = start.start + line.len();
        }
        let indent = item_indent.map_or_else(|| format!("{key_indent}  "), str::to_owned);
        let item = match self.get_items().last() {
            Some(last_item) if !self.is_flow_mapping(last_item) => self
                .waiver
                .format_pairs()
                .join(&format!("{}{indent}  ", self.line_terminator)),
            _ => self.waiver.format_flow_mapping(),
        };
        self.insert_lines(list_end, &[format!("{indent}- {item}")])
    }
}
