//! Runs built in memory, for tests that decide thousands of them.

use oloproof_gate::decision::Decision;
use oloproof_gate::gate::{self, Request};
use oloproof_gate::labels::Labels;
use oloproof_gate::policy::{self, Policy};
use oloproof_gate::run::{
    Format, Grader, MetricKind, MetricMetadata, MissingReason, Repeat, Run, Value,
};

pub(crate) const BLANK: Value = Value::Missing(MissingReason::Blank);

/// One case's attempts on the metric `x`.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) attempts: Vec<Value>,
    pub(crate) tags: Vec<(&'static str, usize)>,
}

impl Case {
    pub(crate) fn from_value(value: Value) -> Self {
        Self {
            attempts: vec![value],
            tags: Vec::new(),
        }
    }
}

/// A run that code graded, whose cases are numbered in order.
pub(crate) fn build_run(cases: impl IntoIterator<Item = Case>) -> Run {
    build_graded_run(cases.into_iter().enumerate(), Grader::Code)
}

pub(crate) fn build_graded_run(
    cases: impl IntoIterator<Item = (usize, Case)>,
    grader: Grader,
) -> Run {
    let mut run = Run::default();
    let suite = run.get_or_add_suite(Format::Scores);
    suite.get_or_add_system(None).unwrap();
    suite.systems[0]
        .get_or_add_metric(
            "x",
            &MetricMetadata {
                grader: Some(grader),
                ..MetricMetadata::default()
            },
        )
        .unwrap();
    for (id, Case { attempts, tags }) in cases {
        let case = suite.cases.intern_name(&id.to_string());
        tags.into_iter().for_each(|(tag, value)| {
            suite
                .get_or_add_tag(tag)
                .add_value(case, &value.to_string())
        });
        for value in attempts {
            let attempt = suite.systems[0].get_or_add_attempt(case, Repeat::Next);
            let column = &mut suite.systems[0].metrics[0];
            column.metadata.kind = match value {
                Value::Verdict(_) => Some(MetricKind::Verdict),
                Value::Number(_) => Some(MetricKind::Number),
                _ => column.metadata.kind,
            };
            assert!(column.push(attempt, value));
        }
    }
    suite.finish_reading().unwrap();
    run
}

pub(crate) fn parse_policy(text: &str) -> Policy {
    let (policy, mistakes) = policy::parse_policy("release.yaml", text);
    assert!(mistakes.is_empty(), "{text}: {mistakes:?}");
    policy
}

pub(crate) fn decide_run(text: &str, run: &Run, baseline: Option<&Run>) -> Decision {
    gate::decide_policy(&Request {
        baseline,
        ..Request::new(&parse_policy(text), &Labels::default(), run)
    })
    .unwrap()
}
