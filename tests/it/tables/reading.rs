//! Reads files through the library, and lists what was suite.

use std::collections::BTreeSet;

use oloproof_gate::diagnostic::Diagnostic;
use oloproof_gate::input::{self, Options};
use oloproof_gate::run::{Grader, MetricMetadata, MetricRole, ReplyStatus, Suite, System, Value};

use crate::support::Sandbox;

/// The suite in some files, read as shards.
pub(super) fn read_shards(
    files: &[impl AsRef<[u8]>],
    options: &Options,
) -> Result<Suite, Diagnostic> {
    let sandbox = Sandbox::new();
    for (index, content) in files.iter().enumerate() {
        sandbox.write_file(&format!("{index:03}.txt"), content);
    }
    let mut run = input::read_run(&[get_path(&sandbox, "*.txt")], options)?;
    assert_eq!(run.suites.len(), 1);
    Ok(run.suites.remove(0))
}

pub(super) fn get_path(sandbox: &Sandbox, name: &str) -> String {
    sandbox.get_path(name).to_str().unwrap().to_owned()
}

#[track_caller]
pub(super) fn read_suite(content: impl AsRef<[u8]>) -> Suite {
    read_shards(&[content], &Options::default()).unwrap()
}

/// Asserts a refusal's code, line and column, and that its text has `expected_text` in it.
#[track_caller]
pub(super) fn assert_error(
    content: impl AsRef<[u8]>,
    code: &str,
    location: &str,
    expected_text: &str,
) {
    let error = read_shards(&[content], &Options::default())
        .map(|suite| list_values(&suite))
        .unwrap_err();
    assert_eq!(error.code.as_str(), code, "{error}");
    assert!(
        error
            .location
            .as_ref()
            .unwrap()
            .to_string()
            .ends_with(&format!("000.txt{location}")),
        "{error}"
    );
    assert!(
        error.help.is_some() && error.to_string().contains(expected_text),
        "{error}"
    );
}

/// Every value, as `[system/]case[#repeat] metric=value`, sorted.
pub(super) fn list_values(suite: &Suite) -> Vec<String> {
    let mut entries = Vec::new();
    for system in &suite.systems {
        for (metric, column) in &system.metrics {
            for (attempt, value) in system.collect_values(column).iter().enumerate() {
                let value = match value {
                    Value::Verdict(verdict) => verdict.to_string(),
                    Value::Number(number) => format!("{number:?}"),
                    Value::Missing(reason) => format!("{reason:?}"),
                    Value::NotApplicable => "n/a".to_owned(),
                };
                entries.push(format!(
                    "{} {metric}={value}",
                    format_attempt(suite, system, attempt)
                ));
            }
        }
    }
    entries.sort();
    entries
}

/// A case's values for a tag, sorted.
pub(super) fn get_tag_values<'a>(suite: &'a Suite, name: &str, case: &str) -> Vec<&'a str> {
    let tag = &suite.tags[name];
    let values = tag
        .get_values(suite.cases.find_id(case).unwrap())
        .map(|value| tag.values.get(value));
    values.collect::<BTreeSet<_>>().into_iter().collect()
}

pub(super) fn get_metadata<'a>(suite: &'a Suite, metric: &str) -> &'a MetricMetadata {
    &suite.systems[0].metrics[metric].metadata
}

/// All that a decision can read but the `file` tag, in an order that the rows' does not affect.
pub(super) fn list_facts(suite: &Suite) -> Vec<String> {
    let mut entries = list_values(suite);
    entries.extend(list_missing_replies(suite));
    for (case, id) in (0..).zip(suite.cases.iter()) {
        entries.push(format!("input {id:?} {:?}", suite.get_input_digest(case)));
    }
    let has_values = |name: &&String| {
        suite
            .tags
            .get(*name)
            .is_some_and(|tag| !tag.values.is_empty())
    };
    let dependence_tags = BTreeSet::from_iter(suite.dependence_tags.iter().filter(has_values));
    entries.push(format!(
        "{dependence_tags:?} {:?}",
        suite.unlinked_variant_tag
    ));
    entries.extend(suite.cases.iter().map(|case| format!("case {case:?}")));
    for (name, values) in suite.tags.iter().filter(|(name, _)| *name != "file") {
        entries.push(format!(
            "tag {name:?} conflict={}",
            values.conflicting_case.is_some()
        ));
        entries.extend(suite.cases.iter().map(|case| {
            format!(
                "tag {name:?} {case:?} {:?}",
                get_tag_values(suite, name, case)
            )
        }));
    }
    for system in &suite.systems {
        for (name, column) in &system.metrics {
            let MetricMetadata {
                kind,
                polarity,
                grader,
                thresholds,
                safety,
                ..
            } = &column.metadata;
            let (range, grader) = (
                column.metadata.get_range(),
                grader.clone().unwrap_or(Grader::Unstated),
            );
            entries.push(format!(
                "{:?}",
                (
                    &system.name,
                    name,
                    kind,
                    range,
                    polarity,
                    grader,
                    thresholds,
                    safety
                )
            ));
            entries.push(format!("{:?}", (&system.name, name, &column.findings)));
            for (&attempt, digest) in &column.rubric_digests {
                let attempt = format_attempt(suite, system, attempt as usize);
                entries.push(format!("rubric {attempt} {name} {digest}"));
            }
            if let Some(MetricRole::Aggregate(components)) = &column.metadata.role {
                entries.push(format!("aggregate {name} {components:?}"));
            }
        }
        for &attempt in &system.cached_attempts {
            entries.push(format!(
                "cached {}",
                format_attempt(suite, system, attempt as usize)
            ));
        }
    }
    entries.push(format!(
        "{:?}",
        (
            suite.absent_case_count,
            BTreeSet::from_iter(&suite.partial_causes),
            BTreeSet::from_iter(&suite.notices)
        )
    ));
    entries.sort();
    entries
}

/// `[system/]case[#repeat]`.
fn format_attempt(suite: &Suite, system: &System, attempt: usize) -> String {
    let prefix = system
        .name
        .as_ref()
        .map_or_default(|name| format!("{name}/"));
    let case_id = suite.cases.get(system.get_case(attempt));
    match system.get_repeat_label(attempt) {
        "" => format!("{prefix}{case_id}"),
        label => format!("{prefix}{case_id}#{label}"),
    }
}

/// Each attempt without a reply, with its status, sorted.
pub(super) fn list_missing_replies(suite: &Suite) -> Vec<String> {
    let mut entries = Vec::new();
    for system in &suite.systems {
        for attempt in 0..system.count_attempts() {
            let status = system.get_reply_status(attempt);
            if status >= ReplyStatus::Empty {
                entries.push(format!(
                    "{} {status:?}",
                    format_attempt(suite, system, attempt)
                ));
            }
        }
    }
    entries.sort();
    entries
}

/// The first system's values of `metric`, in file order.
pub(super) fn collect_metric(suite: &Suite, metric: &str) -> Vec<Option<f64>> {
    let system = &suite.systems[0];
    let values = system.collect_values(&system.metrics[metric]);
    values.iter().map(Value::to_number).collect()
}

pub(super) fn list_metric_names(suite: &Suite) -> Vec<&str> {
    suite.systems[0]
        .metrics
        .keys()
        .map(String::as_str)
        .collect()
}

pub(super) fn load_fixture(name: &str) -> Vec<u8> {
    std::fs::read(crate::support::get_fixture_path(&format!("tables/{name}"))).unwrap()
}
