//! The inputs of the advice on one set of cases.

use crate::decision::{CaseList, Reason, Requirement, RuleResult, SliceResult};
use crate::explain::case_names::CaseNamer;
use crate::text::{format_count, join_phrases};

const MAX_CASE_NAMES: usize = 3;

/// What the advice on every rule depends on.
#[derive(Clone, Copy)]
pub(in crate::explain) struct AdviceContext<'a> {
    pub has_baseline: bool,
    /// The most attempts per case that a system of the baseline made, on average.
    pub baseline_round_count: Option<u32>,
    /// Whether an approval has been used, so that asking for one would not help.
    pub is_approved: bool,
    /// Whether the report has a significant drop, beside which no advice may predict a pass.
    pub has_any_drop: bool,
    pub case_namer: &'a CaseNamer<'a>,
}

/// One rule, or one of its groups.
pub(super) struct Advisor<'a> {
    pub context: AdviceContext<'a>,
    pub rule: &'a RuleResult,
    pub requirement: &'a Requirement,
    pub result: &'a SliceResult,
    /// Whether these cases are significantly worse than in the baseline.
    pub has_significant_drop: bool,
}

impl Advisor<'_> {
    pub(super) fn has_reason(&self, reason: Reason) -> bool {
        self.result.reasons.contains(&reason)
    }

    /// Returns whether the interval will be wider once the metric's judge is validated.
    pub(super) fn lacks_judge_allowance(&self) -> bool {
        self.result.unadjusted_interval.is_none()
            && self.requirement.kind.has_interval()
            && self
                .result
                .reasons
                .iter()
                .any(|reason| reason.is_judge_reason())
    }

    pub(super) fn format_cases(&self, list: &CaseList) -> String {
        let subject = &self.rule.subject;
        let system = subject.system.as_deref();
        self.context
            .case_namer
            .format_names(subject.suite, system, list, MAX_CASE_NAMES)
    }

    /// Names the cases to look at first: the regressions, or else the failures.
    pub(super) fn list_worst_cases(&self) -> Option<String> {
        let failing = &self.result.case_lists.failing;
        let regressed = &self.result.case_lists.regressed;
        if regressed.total == 0 {
            return (failing.total > 0).then(|| self.format_cases(failing));
        }
        let mut text = self.format_cases(regressed) + ", which did better in the baseline";
        if failing.total > regressed.total {
            let others = format_count(failing.total - regressed.total, "other failing case");
            text += &format!(", and {others}");
        }
        Some(text)
    }

    /// Returns a sentence with a leading space that names the worst cases, or an empty string.
    pub(super) fn format_start_suffix(&self) -> String {
        self.list_worst_cases()
            .map_or_default(|cases| format!(" Start with {cases}."))
    }

    /// Describes the baseline's cases and attempts that this run lacks.
    pub(super) fn describe_removed_cases(&self) -> String {
        let counts = &self.result.counts;
        let mut phrases = Vec::new();
        if counts.removed > 0 {
            let cases = format_count(counts.removed, "baseline case");
            let mut phrase = format!("{cases} that this run lacks");
            let removed = &self.result.case_lists.removed;
            if removed.total > 0 {
                phrase += &format!(" ({})", self.format_cases(removed));
            }
            phrases.push(phrase);
        }
        if counts.shortened > 0 {
            let cases = format_count(counts.shortened, "case");
            phrases.push(format!("the attempts that this run lacks on {cases}"));
        }
        join_phrases(phrases)
    }
}
