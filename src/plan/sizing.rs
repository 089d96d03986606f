//! How many cases each rule needs, before any run.

use serde::Serialize;

use crate::decision::RuleKind;
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::RuleLimits;
use crate::policy::{Check, Inference, Policy, Rule};
use crate::run::Polarity;
use crate::stats::{OneSidedTest, SampleBuilder, compute_analysis_schedule, compute_complement};

/// The numbers of failures that a plan allows for.
pub const FAILURE_COUNTS: [u64; 4] = [0, 1, 2, 5];

const BAD_VERDICT: &str = "a bad or missing verdict";

#[derive(Debug, Serialize)]
pub struct RulePlan {
    pub id: String,
    /// Empty if the rule does not determine a number of cases.
    pub needs: Vec<Need>,
    /// What a failure is, or why `needs` is empty.
    pub note: String,
}

#[derive(Debug, Serialize)]
pub struct Need {
    #[serde(rename = "failures")]
    pub failure_count: u64,
    #[serde(rename = "cases")]
    pub case_count: u64,
}

/// The test that a rule's PASS needs, on values scaled to `[0, 1]` where 1 is the worst.
enum SizingTest {
    /// A ceiling on the proportion of failures.
    Ceiling(f64),
    /// A margin on the mean difference.
    Margin(f64),
}

/// The plan for a ceiling of `limit` on the proportion of bad verdicts.
pub fn plan_ceiling(id: &str, limit: f64, alpha: f64) -> RulePlan {
    let note = format!("a failure is {BAD_VERDICT}");
    plan_test(id, &SizingTest::Ceiling(limit), alpha, note)
}

/// A metric that the policy gives no range is taken to be a rate.
pub fn plan_rule(rule: &Rule, policy: &Policy) -> Result<RulePlan, Diagnostic> {
    let spec = policy.metrics.get(&rule.metric.value);
    let range = spec
        .and_then(|spec| spec.value.range)
        .map(|range| range.value);
    let (low, high) = range.unwrap_or((0.0, 1.0));
    let scale_limit = |value: f64, origin: f64| {
        let proportion = (value - origin) / (high - low);
        if (0.0..=1.0).contains(&proportion) {
            return Ok(proportion);
        }
        Err(make_range_error(rule, policy, value, (low, high)))
    };
    // With this polarity, a margin is a ceiling.
    let limits = RuleLimits::from_check(rule.check, range.is_none(), Some(Polarity::Lower));
    let floor = limits.floor.map(|floor| floor.value);
    let ceiling = limits.ceiling.map(|ceiling| ceiling.value);
    let bad_value = match limits.kind {
        RuleKind::Mean => "the worst score, with all others at the best",
        _ => BAD_VERDICT,
    };
    let (test, failure) = match (limits.kind, limits.quantile, floor, ceiling) {
        (RuleKind::Rate | RuleKind::Mean | RuleKind::Quantile, _, Some(_), Some(_)) => {
            let note = "a band depends on where the result lies; the gate sizes it after a run";
            return Ok(make_unsized_plan(&rule.id, note));
        }
        (RuleKind::Quantile, Some(quantile), floor, _) => {
            let limit = floor.map_or(compute_complement(quantile), |_| quantile);
            (SizingTest::Ceiling(limit), "a value past the limit")
        }
        (RuleKind::FailureRate, _, Some(floor), _) => {
            let limit = compute_complement(floor);
            let limit = if range.is_some() {
                limit.min(1.0)
            } else {
                scale_limit(limit, 0.0)?
            };
            (SizingTest::Ceiling(limit), bad_value)
        }
        (RuleKind::Rate | RuleKind::Mean, _, Some(floor), _) => {
            let limit = compute_complement(scale_limit(floor, low)?);
            (SizingTest::Ceiling(limit), bad_value)
        }
        (RuleKind::Rate | RuleKind::Mean, _, _, Some(ceiling)) => {
            (SizingTest::Ceiling(scale_limit(ceiling, low)?), bad_value)
        }
        (RuleKind::NonInferiority | RuleKind::Equivalence, None, _, Some(margin)) => (
            SizingTest::Margin(scale_limit(margin, 0.0)?),
            "a case that goes from best to worst, with no other change",
        ),
        (kind, ..) if kind.is_comparison() => {
            let note = "it depends on the size of the change; the gate sizes it after a run";
            return Ok(make_unsized_plan(&rule.id, note));
        }
        _ => {
            let note = "any number: it is decided on the cases that ran";
            return Ok(make_unsized_plan(&rule.id, note));
        }
    };

    let schedule = compute_analysis_schedule(policy.max_rounds);
    let alpha = policy.get_alpha() * schedule.last().map_or(1.0, |last| last.alpha_fraction);
    let is_suite = rule.inference.unwrap_or(policy.inference) == Inference::Suite;
    let units_per_case = if is_suite { policy.max_rounds } else { 1 };
    let note = format_note(rule, policy, failure, units_per_case);
    let mut plan = plan_test(&rule.id, &test, alpha, note);
    for need in &mut plan.needs {
        let case_count = need.case_count.div_ceil(u64::from(units_per_case));
        need.case_count = case_count.max(rule.min_support.unwrap_or(0));
    }
    Ok(plan)
}

fn format_note(rule: &Rule, policy: &Policy, failure: &str, units_per_case: u32) -> String {
    let mut note = format!("a failure is {failure}");
    if units_per_case > 1 {
        note += &format!(", in one of {units_per_case} rounds");
    }
    if rule.for_each.is_some() {
        note += "; in each group";
    } else if !rule.filter.is_empty() {
        note += "; among the cases it reads";
    }
    if policy.cluster_by.is_some() {
        note += "; these are clusters";
    }
    note
}

fn plan_test(id: &str, test: &SizingTest, alpha: f64, note: String) -> RulePlan {
    let mut needs = Vec::new();
    for failure_count in FAILURE_COUNTS {
        let Some(case_count) = find_unit_count(test, alpha, failure_count) else {
            let note = "no number of cases can prove this limit; count with `max_failures` instead";
            return make_unsized_plan(id, note);
        };
        needs.push(Need {
            failure_count,
            case_count,
        });
    }
    RulePlan {
        id: id.to_owned(),
        needs,
        note,
    }
}

fn find_unit_count(test: &SizingTest, alpha: f64, failure_count: u64) -> Option<u64> {
    match *test {
        SizingTest::Ceiling(limit) if limit <= 0.0 => None,
        SizingTest::Ceiling(limit) => {
            OneSidedTest::new(limit, alpha).find_size_with_failures(failure_count)
        }
        // Differences from -1 to 1 are scaled to values from 0 to 1, so no change is 0.5.
        SizingTest::Margin(margin) => OneSidedTest::new(0.5 + margin / 2.0, alpha)
            .find_size_for_sample(failure_count, |unit_count| {
                let mut differences = SampleBuilder::default();
                differences.add_units(1.0, 1.0, failure_count as f64);
                differences.add_units(0.5, 1.0, unit_count - failure_count as f64);
                differences.build_sample()
            }),
    }
}

fn make_unsized_plan(id: &str, note: &str) -> RulePlan {
    RulePlan {
        id: id.to_owned(),
        needs: Vec::new(),
        note: note.to_owned(),
    }
}

fn make_range_error(
    rule: &Rule,
    policy: &Policy,
    value: f64,
    (low, high): (f64, f64),
) -> Diagnostic {
    let span = match rule.check {
        Check::Comparison {
            margin: Some(margin),
            ..
        } => margin.span,
        check => rule.spans.get_span(check.to_key()),
    };
    let message = format!("{value} is outside the range {low} to {high}");
    policy
        .document
        .make_error(span, GateCode::LimitOutOfRange, message)
        .with_help(
            "write a rate as a proportion or like `2%`; give a score its `range` under `metrics:`",
        )
}
