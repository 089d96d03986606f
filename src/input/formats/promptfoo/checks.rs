//! The verdicts of a row's assertions, which are not always the ones that promptfoo recorded.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::input::builder::json_value;
use crate::input::builder::record::combine_rubric_digests;
use crate::input::builder::verdict::{and_verdicts, merge_graders, reconcile_verdict};
use crate::input::formats::promptfoo::assertion_types;
use crate::input::formats::promptfoo::fields;
use crate::input::formats::promptfoo::row::{Assertion, GradingResult, Row};
use crate::run::{Grader, MissingReason, Polarity, Scale, Value};

/// The score from which an assertion of weight 0 passes, unless it has a threshold.
const DEFAULT_MIN_SCORE: f64 = 0.5;

/// How the reason of a pass starts if the assertion had nothing to check.
const VACUOUS_PASS_PREFIXES: [&str; 3] = [
    "No spans found matching",
    "No output to moderate",
    "crossSessionLeakMatch metadata is missing",
];

/// One assertion or one set of them, with its result.
pub(super) struct Check<'r> {
    pub(super) assertion: &'r Assertion<'r>,
    pub(super) result: Option<&'r GradingResult<'r>>,
    pub(super) verdict: Value,
    pub(super) score: Value,
    /// `None` if it only passes or fails.
    pub(super) scale: Option<Scale>,
    pub(super) grader: Arc<Grader>,
    pub(super) rubric_digest: Option<u64>,
    pub(super) members: Vec<Check<'r>>,
    /// The score that it would have if every grader that failed had given 1.
    max_score: f64,
}

/// The checks of a row, and its overall verdict.
pub(super) struct RowGrade<'r> {
    pub(super) checks: Vec<Check<'r>>,
    pub(super) verdict: Value,
    pub(super) grader: Arc<Grader>,
    pub(super) rubric_digest: Option<u64>,
}

/// Whether the row's provider reports guardrail data. Without it, `guardrails` always passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GuardrailData {
    Reported,
    Absent,
}

pub(super) fn grade_row<'r>(row: &'r Row<'r>, guardrail_data: GuardrailData) -> RowGrade<'r> {
    let is_target_error = row.is_target_error();
    let result = row.grading_result.as_ref().filter(|_| !is_target_error);
    let builder = CheckBuilder {
        row,
        guardrail_data,
        unrun_reason: match result {
            _ if is_target_error => MissingReason::TargetError,
            Some(_) => MissingReason::Skipped,
            None => MissingReason::Blank,
        },
    };
    let checks = builder.build_checks(row.get_assertions(), result);
    let grader = merge_graders(iter_counted(&checks).map(|check| &check.grader));
    let verdict = match result {
        _ if is_target_error => Value::Missing(MissingReason::TargetError),
        Some(result) => {
            let threshold = row.test_case.as_ref().and_then(|test| test.threshold);
            let passed = row.is_success() && result.pass != Some(false);
            let verdict = combine_checks(&checks, passed, threshold);
            reconcile_verdict(verdict, result.score, threshold, Some(Polarity::Higher))
        }
        None => get_stripped_verdict(row, &checks, &grader),
    };
    RowGrade {
        rubric_digest: combine_rubric_digests(
            iter_counted(&checks).map(|check| check.rubric_digest),
        ),
        checks,
        verdict,
        grader,
    }
}

/// The verdict of a row whose grading result was stripped, which leaves one reason in `error`.
fn get_stripped_verdict(row: &Row<'_>, checks: &[Check<'_>], grader: &Grader) -> Value {
    if row.is_success() {
        return match iter_counted(checks).next() {
            Some(_) => Value::Verdict(true),
            None => Value::Missing(MissingReason::Unchecked),
        };
    }
    let reason = fields::parse_text(row.error).unwrap_or_default();
    if *grader != Grader::Code && assertion_types::is_grader_error_reason(&reason) {
        Value::Missing(MissingReason::GraderError)
    } else {
        Value::Verdict(false)
    }
}

struct CheckBuilder<'r> {
    row: &'r Row<'r>,
    guardrail_data: GuardrailData,
    /// Why an assertion has no result.
    unrun_reason: MissingReason,
}

impl<'r> CheckBuilder<'r> {
    /// Pairs the `assertions` of a test or set with the components of its result, `parent`.
    fn build_checks(
        &self,
        assertions: &'r [Assertion<'r>],
        parent: Option<&'r GradingResult<'r>>,
    ) -> Vec<Check<'r>> {
        let mut unpaired: VecDeque<&Assertion<'_>> = assertions.iter().collect();
        let mut checks = Vec::with_capacity(assertions.len());
        let components = parent.map_or_default(GradingResult::get_components);
        let mut component_index = 0;
        while let Some(component) = components.get(component_index) {
            component_index += 1;
            let Some(result) = component.as_deref() else {
                continue;
            };
            // A result's own components are repeated directly after it.
            component_index += result.get_components().len();
            // A failed grader's result may lack its assertion. Comparisons of outputs come last.
            let index = unpaired
                .iter()
                .position(|assertion| match &result.assertion {
                    Some(recorded) => recorded.type_name == assertion.type_name,
                    None => !matches!(&*assertion.type_name, "select-best" | "max-score"),
                });
            let defined = index.and_then(|index| unpaired.remove(index));
            if let Some(assertion) = defined.or(result.assertion.as_ref()) {
                checks.push(self.build_check(assertion, Some(result)));
            }
        }
        for assertion in unpaired {
            checks.push(self.build_check(assertion, None));
        }
        checks
    }

    fn build_check(
        &self,
        assertion: &'r Assertion<'r>,
        result: Option<&'r GradingResult<'r>>,
    ) -> Check<'r> {
        let (members, grader, scale, rubric_digest);
        if let Some(member_assertions) = &assertion.assert {
            members = self.build_checks(member_assertions, result);
            grader = merge_graders(iter_counted(&members).map(|member| &member.grader));
            rubric_digest =
                combine_rubric_digests(iter_counted(&members).map(|member| member.rubric_digest));
            let has_score = assertion.threshold.is_some()
                || members.iter().any(|member| member.scale.is_some());
            scale = has_score.then_some(Scale::Open);
        } else {
            members = Vec::new();
            grader = assertion_types::get_grader(assertion, self.row);
            rubric_digest = assertion_types::compute_rubric_digest(assertion, self.row);
            scale = assertion_types::get_scale(assertion);
        }

        let verdict = match result {
            None => Value::Missing(self.unrun_reason),
            Some(GradingResult { pass: None, .. }) => Value::Missing(MissingReason::GraderError),
            Some(result) if assertion.assert.is_some() => {
                combine_checks(&members, result.pass == Some(true), assertion.threshold)
            }
            Some(result) => self.get_assertion_verdict(assertion, result, &grader),
        };
        let recorded_score = result.and_then(|result| result.score);
        let missing_reason = get_missing_reason(verdict).or_else(|| find_missing_reason(&members));
        let (score, max_score) = match (missing_reason, recorded_score) {
            (Some(reason), _) if members.is_empty() => (Value::Missing(reason), 1.0),
            (Some(reason), _) => (Value::Missing(reason), compute_max_score(&members)),
            (None, Some(score)) => (Value::Number(score), score),
            (None, None) => (Value::Missing(MissingReason::Blank), 0.0),
        };
        Check {
            assertion,
            result,
            verdict: if only_measures(assertion) && verdict == Value::Verdict(true) {
                Value::Missing(MissingReason::Unchecked)
            } else {
                verdict
            },
            score,
            scale,
            grader,
            rubric_digest,
            members,
            max_score,
        }
    }

    fn get_assertion_verdict(
        &self,
        assertion: &Assertion<'_>,
        result: &GradingResult<'_>,
        grader: &Grader,
    ) -> Value {
        if is_grader_error(result, grader) {
            return Value::Missing(MissingReason::GraderError);
        }
        let passed = if assertion.get_weight() == 0.0 {
            // promptfoo passes an assertion of weight 0 whatever its score.
            let threshold = assertion_types::get_scale(assertion).and(assertion.threshold);
            match result.score {
                Some(score) => score >= threshold.unwrap_or(DEFAULT_MIN_SCORE),
                None => return Value::Missing(MissingReason::Unchecked),
            }
        } else {
            result.pass == Some(true)
        };
        if passed && let Some(reason) = self.find_vacuous_pass_reason(assertion, result) {
            return Value::Missing(reason);
        }
        let min_score = assertion_types::get_min_score(assertion);
        reconcile_verdict(
            Value::Verdict(passed),
            result.score,
            min_score,
            Some(Polarity::Higher),
        )
    }

    /// Why a passing assertion checked nothing, if that is so.
    fn find_vacuous_pass_reason(
        &self,
        assertion: &Assertion<'_>,
        result: &GradingResult<'_>,
    ) -> Option<MissingReason> {
        let cached_response = self.row.response.as_ref().filter(|_| self.row.is_cached());
        match &*assertion.type_name {
            // Some versions give a cached reply the cache's own cost and latency.
            "cost" if cached_response.is_some() && self.row.cost.unwrap_or(0.0) == 0.0 => {
                Some(MissingReason::Cached)
            }
            "latency" if cached_response.is_some_and(|response| response.latency_ms.is_none()) => {
                Some(MissingReason::Cached)
            }
            "guardrails" if self.guardrail_data == GuardrailData::Absent => {
                Some(MissingReason::Unchecked)
            }
            "contains-all" | "icontains-all" | "not-contains-any" | "not-icontains-any"
                if assertion.value.is_some_and(|value| value.get() == "[]") =>
            {
                Some(MissingReason::Unchecked)
            }
            _ if result.has_reason_prefix(&VACUOUS_PASS_PREFIXES) => Some(MissingReason::Unchecked),
            _ => None,
        }
    }
}

fn is_grader_error(result: &GradingResult<'_>, grader: &Grader) -> bool {
    if let Some(metadata) = &result.metadata {
        let is_incomplete = json_value::is_error(&fields::parse_value(metadata.grading_incomplete));
        if json_value::is_error(&fields::parse_value(metadata.grader_error))
            || is_incomplete && result.pass == Some(true)
        {
            return true;
        }
    }
    matches!(grader, Grader::Model(_))
        && result.reason.is_some_and(|reason| {
            assertion_types::is_grader_error_reason(reason.get().trim_matches('"'))
        })
}

/// Whether `assertion` passes whatever it measures, as perplexity does without a threshold.
fn only_measures(assertion: &Assertion<'_>) -> bool {
    assertion.threshold.is_none()
        && assertion
            .type_name
            .trim_prefix("not-")
            .starts_with("perplexity")
}

fn get_missing_reason(verdict: Value) -> Option<MissingReason> {
    match verdict {
        Value::Missing(reason) => Some(reason),
        _ => None,
    }
}

/// The reason of the first counted check that has no verdict.
fn find_missing_reason(checks: &[Check<'_>]) -> Option<MissingReason> {
    iter_counted(checks).find_map(|check| get_missing_reason(check.verdict))
}

/// The checks that can affect the verdict of their test or set.
fn iter_counted<'a, 'r>(checks: &'a [Check<'r>]) -> impl Iterator<Item = &'a Check<'r>> {
    checks
        .iter()
        .filter(|check| check.assertion.get_weight() != 0.0 && !only_measures(check.assertion))
}

fn compute_max_score(checks: &[Check<'_>]) -> f64 {
    let (mut weighted_sum, mut total_weight) = (0.0, 0.0);
    for check in checks {
        weighted_sum += check.max_score * check.assertion.get_weight();
        total_weight += check.assertion.get_weight();
    }
    weighted_sum / total_weight
}

/// The verdict of a test or set, given whether promptfoo `passed` it.
fn combine_checks(checks: &[Check<'_>], passed: bool, threshold: Option<f64>) -> Value {
    if passed {
        return combine_passed_checks(checks, threshold);
    }
    let is_failure_certain = match threshold {
        Some(threshold) => compute_max_score(checks) < threshold,
        None => iter_counted(checks).any(|check| check.verdict == Value::Verdict(false)),
    };
    // A vacuous pass cannot have caused the failure.
    let cause = iter_counted(checks)
        .filter_map(|check| get_missing_reason(check.verdict))
        .find(|reason| !matches!(reason, MissingReason::Unchecked | MissingReason::Cached));
    match cause {
        Some(reason) if !is_failure_certain => Value::Missing(reason),
        _ => Value::Verdict(false),
    }
}

/// A threshold or a scoring function can pass a test whose checks do not all pass.
fn combine_passed_checks(checks: &[Check<'_>], threshold: Option<f64>) -> Value {
    // If a red team's guardrail fires, promptfoo passes the row whatever the other checks found.
    let is_guardrail_override = threshold.is_none()
        && iter_counted(checks)
            .any(|check| check.is_guardrail() && check.verdict == Value::Verdict(false));
    let has_verdict = iter_counted(checks).any(|check| matches!(check.verdict, Value::Verdict(_)));
    and_verdicts(iter_counted(checks).map(|check| match check.verdict {
        Value::Verdict(false) if is_guardrail_override => Value::Verdict(check.is_guardrail()),
        Value::Verdict(false) => Value::Verdict(threshold.is_some() || check.is_recorded_failure()),
        // The threshold was met although this check was scored as a failure.
        Value::Missing(_) if threshold.is_some() && check.is_recorded_failure() && has_verdict => {
            Value::Verdict(true)
        }
        verdict => verdict,
    }))
}

impl Check<'_> {
    pub(super) fn is_guardrail(&self) -> bool {
        &*self.assertion.type_name == "guardrails"
    }

    /// Whether promptfoo counted the check as a failure, even if that was a grader error.
    fn is_recorded_failure(&self) -> bool {
        self.result.is_some_and(|result| result.pass == Some(false))
    }

    /// The assertion's `metric`, or else its type. `None` for a set without a `metric`.
    pub(super) fn format_name(&self, row: &Row<'_>) -> Option<String> {
        match self.assertion.metric.as_deref() {
            Some(metric) if !metric.is_empty() => Some(row.render_template(metric)),
            _ if self.assertion.assert.is_some() => None,
            _ => Some(self.assertion.type_name.to_string()),
        }
    }
}

/// Each of `checks`, followed by its members at any depth.
pub(super) fn flatten_checks<'a, 'r>(checks: &'a [Check<'r>]) -> Vec<&'a Check<'r>> {
    let mut flattened = Vec::with_capacity(checks.len());
    for check in checks {
        flattened.push(check);
        flattened.extend(flatten_checks(&check.members));
    }
    flattened
}
