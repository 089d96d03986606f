//! Parses a JUnit report into a list of test cases.

use std::collections::BTreeMap;
use std::io::{BufReader, ErrorKind, Read};

use indexmap::IndexSet;
use quick_xml::errors::Error;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::diagnostic::{Diagnostic, ExportCode, TableCode};
use crate::input::builder::records::make_format_error;
use crate::input::builder::verdict::and_verdicts;
use crate::input::io::source::{Source, make_encoding_error, make_read_error};
use crate::input::json::{MAX_RECORD_BYTES, make_record_size_error, make_truncation_error};
use crate::run::{FileDefect, Format, MissingReason, Value};

const MAX_DEPTH: usize = 128;

type Attributes = BTreeMap<String, String>;

#[derive(Default)]
pub(super) struct Report {
    pub(super) suites: Vec<TestSuite>,
    pub(super) tests: Vec<TestCase>,
    pub(super) defects: IndexSet<FileDefect>,
    /// `testcase` elements without a name, which are not in `tests`.
    pub(super) interrupted_count: u64,
}

/// A `testsuite` or `testsuites` element.
pub(super) struct TestSuite {
    /// The name of this `testsuite`, or of the nearest one around it that has a name.
    pub(super) name: Option<String>,
    pub(super) is_pytest: bool,
    /// Its `tests` attribute.
    pub(super) declared_test_count: Option<u64>,
    /// The number of `testcase` elements directly in it.
    pub(super) element_count: u64,
}

pub(super) struct TestCase {
    /// Its position among the file's `testcase` elements, from 1.
    pub(super) position: u64,
    pub(super) suite_index: usize,
    pub(super) name: String,
    pub(super) class_name: Option<String>,
    pub(super) file: Option<String>,
    /// The worst result in the element. Surefire and nextest nest failed attempts in the last one.
    pub(super) verdict: Value,
    /// The message of its first failure or error.
    pub(super) message: Option<String>,
    pub(super) properties: BTreeMap<String, Vec<String>>,
}

struct OpenElement {
    /// The nearest suite: this element, or one around it.
    suite_index: usize,
    /// Set if the element declares failures or errors: `Parser::non_pass_count` at its start.
    initial_non_pass_count: Option<u64>,
}

#[derive(Default)]
struct Parser {
    report: Report,
    open_elements: Vec<OpenElement>,
    open_test: Option<TestCase>,
    non_pass_count: u64,
    has_pytest_root: bool,
}

/// Whether the root element of the XML that starts with `head` is a test suite.
pub(super) fn has_suite_root(head: &[u8]) -> bool {
    if !head.trim_ascii_start().starts_with(b"<") {
        return false;
    }
    let mut reader = Reader::from_reader(head);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root) | Event::Empty(root)) => {
                return is_suite(root.local_name().into_inner());
            }
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

fn is_suite(element_name: &str) -> bool {
    matches!(element_name, "testsuites" | "testsuite")
}

pub(super) fn parse_report(source: &mut Source) -> Result<Report, Diagnostic> {
    let mut reader = Reader::from_reader(BufReader::new(source).take(0));
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser::default();
    let mut buffer = Vec::new();
    let mut line = 1;
    loop {
        // The limit applies to each event.
        reader.get_mut().set_limit(MAX_RECORD_BYTES as u64);
        let event = reader.read_event_into(&mut buffer);
        if reader.get_ref().limit() == 0 {
            return Err(make_record_size_error(line));
        }
        match event.map_err(|error| convert_xml_error(&error).on_line(line))? {
            Event::Start(element) => {
                let result = parser.start_element(&element);
                result.map_err(|error| error.on_line(line))?;
            }
            Event::End(element) => parser.end_element(element.local_name().into_inner()),
            // An unexpanded entity or default attribute could hide a failure.
            Event::DocType(declaration) if declaration.contains('[') => {
                return Err(make_entity_error().on_line(line));
            }
            Event::Eof if parser.open_elements.is_empty() => return Ok(parser.report),
            Event::Eof => return Err(make_truncation_error().on_line(line)),
            _ => {}
        }
        line += memchr::memchr_iter(b'\n', &buffer).count() as u64;
        buffer.clear();
    }
}

fn make_entity_error() -> Diagnostic {
    Diagnostic::new(
        ExportCode::XmlEntities,
        "this XML defines entities or defaults, which are never expanded",
    )
    .with_help("pass the report as the test runner wrote it, without a `<!DOCTYPE …>`")
}

/// Omits the parser's message, which can quote the file.
fn convert_xml_error(error: &Error) -> Diagnostic {
    match error {
        Error::Io(error) if error.kind() != ErrorKind::InvalidData => make_read_error(error),
        Error::Io(_) | Error::Encoding(_) => make_encoding_error(&[]),
        _ => Diagnostic::new(ExportCode::InvalidXml, "this is not well-formed XML").with_help(
            "it may be truncated; let the tests finish, and pass the report as the runner wrote it",
        ),
    }
}

fn parse_attributes(element: &BytesStart<'_>) -> Result<Attributes, Error> {
    let mut attributes = Attributes::new();
    for attribute in element.attributes() {
        let attribute = attribute?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        attributes.insert(attribute.key.0.to_owned(), value.into_owned());
    }
    Ok(attributes)
}

fn parse_count(attributes: &Attributes, key: &str) -> Option<u64> {
    let count: f64 = attributes.get(key)?.parse().ok()?;
    Some(count as u64)
}

/// The verdict in the `status` or `result` attribute that GoogleTest and CTest write.
fn parse_status(status: Option<&String>) -> Value {
    match status.map(|status| status.to_lowercase()).as_deref() {
        Some("notrun" | "disabled" | "skipped" | "suppressed") => {
            Value::Missing(MissingReason::Skipped)
        }
        Some("error") => Value::Missing(MissingReason::TargetError),
        Some("fail" | "failed" | "failure") => Value::Verdict(false),
        _ => Value::Verdict(true),
    }
}

impl Parser {
    fn start_element(&mut self, element: &BytesStart<'_>) -> Result<(), Diagnostic> {
        let name = element.local_name().into_inner();
        let is_foreign_root = self.open_elements.is_empty() && !is_suite(name);
        let is_nested_test = name == "testcase" && self.open_test.is_some();
        if is_foreign_root || is_nested_test {
            return Err(make_format_error(Format::Junit));
        }
        if self.open_elements.len() == MAX_DEPTH {
            return Err(Diagnostic::new(
                TableCode::NestedTooDeep,
                format!("this XML is nested more than {MAX_DEPTH} levels deep"),
            )
            .with_help("pass the report as the test runner wrote it"));
        }
        let attributes = parse_attributes(element).map_err(|error| convert_xml_error(&error))?;
        if is_suite(name) {
            return self.start_suite(name, attributes);
        }
        let suite_index = self.open_elements.last().map_or(0, |open| open.suite_index);
        self.open_elements.push(OpenElement {
            suite_index,
            initial_non_pass_count: None,
        });
        let message = attributes.get("message").map(String::as_str);
        if name == "error" && (self.open_test.is_none() || message == Some("collection failure")) {
            self.report.defects.insert(FileDefect::JunitCollectionError);
        }
        if let Some(test) = &mut self.open_test {
            test.add_child(name, attributes);
        } else if name == "testcase" {
            self.start_test(suite_index, attributes);
        }
        Ok(())
    }

    fn start_suite(
        &mut self,
        element_name: &str,
        mut attributes: Attributes,
    ) -> Result<(), Diagnostic> {
        let mut name = attributes.remove("name");
        if element_name == "testsuites" {
            match name.take().as_deref() {
                Some("promptfoo") => return Err(make_promptfoo_error()),
                Some("pytest tests") => self.has_pytest_root = true,
                _ => {}
            }
        }
        if name.is_none()
            && let Some(parent) = self.open_elements.last()
        {
            name.clone_from(&self.report.suites[parent.suite_index].name);
        }
        let declares_failures = ["failures", "errors"]
            .iter()
            .any(|key| parse_count(&attributes, key) > Some(0));
        self.open_elements.push(OpenElement {
            suite_index: self.report.suites.len(),
            initial_non_pass_count: declares_failures.then_some(self.non_pass_count),
        });
        self.report.suites.push(TestSuite {
            is_pytest: self.has_pytest_root || name.as_deref() == Some("pytest"),
            name,
            declared_test_count: parse_count(&attributes, "tests"),
            element_count: 0,
        });
        Ok(())
    }

    fn start_test(&mut self, suite_index: usize, mut attributes: Attributes) {
        self.report.suites[suite_index].element_count += 1;
        let verdicts = ["status", "result"].map(|key| parse_status(attributes.get(key)));
        self.open_test = Some(TestCase {
            position: self.report.tests.len() as u64 + self.report.interrupted_count + 1,
            suite_index,
            name: attributes.remove("name").unwrap_or_default(),
            class_name: attributes
                .remove("classname")
                .filter(|name| !name.is_empty()),
            file: attributes.remove("file"),
            verdict: and_verdicts(verdicts),
            message: None,
            properties: BTreeMap::new(),
        });
    }

    fn end_element(&mut self, name: &str) {
        // Runners count subtests and reruns differently, so declared and actual counts are not
        // compared. Only a declared failure with no failed test at all is a defect.
        if let Some(element) = self.open_elements.pop()
            && element.initial_non_pass_count == Some(self.non_pass_count)
        {
            let defects = &mut self.report.defects;
            defects.insert(FileDefect::JunitUnlistedFailures);
        }
        let Some(test) = self.open_test.take_if(|_| name == "testcase") else {
            return;
        };
        if test.verdict != Value::Verdict(true) {
            self.non_pass_count += 1;
        }
        // pytest writes an interrupted test with no name and no failure.
        if test.name.is_empty() {
            self.report.interrupted_count += 1;
            self.report.defects.insert(FileDefect::JunitInterrupted);
        } else {
            self.report.tests.push(test);
        }
    }
}

impl TestCase {
    fn add_child(&mut self, element_name: &str, mut attributes: Attributes) {
        let verdict = match element_name {
            "failure" | "flakyFailure" | "rerunFailure" => Value::Verdict(false),
            "error" | "flakyError" | "rerunError" => Value::Missing(MissingReason::TargetError),
            "skipped" => Value::Missing(MissingReason::Skipped),
            "property" => {
                if let Some(name) = attributes.remove("name")
                    && let Some(value) = attributes.remove("value")
                {
                    self.properties.entry(name).or_default().push(value);
                }
                return;
            }
            _ => return,
        };
        self.verdict = and_verdicts([self.verdict, verdict]);
        if self.message.is_none() {
            self.message = attributes.remove("message");
        }
    }
}

/// promptfoo's JUnit output has no replies, and numbers each repeat as a new test.
fn make_promptfoo_error() -> Diagnostic {
    Diagnostic::new(
        ExportCode::WrongFormat,
        "this is promptfoo's JUnit output, which does not identify repeats or empty replies",
    )
    .with_help("run `promptfoo eval -o results.jsonl`, and pass that file")
}
