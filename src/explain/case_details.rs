//! Collects the tags and, with details, the text of the cases that the rules list.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::case_text::{AttemptIndex, add_case_text};
use super::invocation::Invocation;
use super::redaction::Redactor;
use super::subjects::SubjectNamer;
use crate::decision::{CaseList, CaseName, Decision, RuleResult, Subject};
use crate::policy::State;
use crate::report::CaseDetails;
use crate::run::{Run, Suite};
use crate::text::are_details_enabled;

const MAX_CASES: usize = 10_000;
const MAX_CASES_WITH_TEXT: usize = 1000;

/// A case, and the first rule that lists it.
struct ListedCase<'a> {
    name: &'a CaseName,
    rule: &'a RuleResult,
    needs_action: bool,
    is_flaky: bool,
    is_fixed: bool,
}

impl<'a> ListedCase<'a> {
    fn get_candidate_key(&self) -> Option<(&'a Subject, u32)> {
        Some((&self.rule.subject, self.name.candidate_index?))
    }

    fn get_baseline_key(&self) -> Option<(&'a Subject, u32)> {
        Some((
            self.rule.baseline_subject.as_ref()?,
            self.name.baseline_index?,
        ))
    }
}

/// Returns one entry for each listed case that is flaky or has a tag or text, those that need
/// action first.
///
/// `decision` must not be redacted, because its names are looked up in the runs.
pub(super) fn collect_case_details(
    decision: &Decision,
    invocation: &Invocation<'_>,
    redactor: &Redactor,
) -> Vec<CaseDetails> {
    let namer = SubjectNamer::new(&decision.subjects);
    let tag_names = list_tag_names(decision);
    let cases = list_cases(decision);
    let mut all_details = Vec::new();
    for case in &cases {
        let mut subject = case.rule.subject.clone();
        let mut tags = BTreeMap::new();
        if let Some(suite) = find_suite(invocation.run, &subject)
            && let Some(index) = case.name.candidate_index
        {
            tags = collect_tags(suite, index, &tag_names, redactor);
        }
        let mut id = case.name.id.clone();
        redactor.redact_all(subject.system.iter_mut().chain([&mut id]));
        all_details.push(CaseDetails {
            id,
            suite: subject.suite,
            subject: namer.format_subject(&subject),
            system: subject.system,
            tags,
            flaky: case.is_flaky,
            description: None,
            prompt: None,
            candidate: None,
            baseline: None,
            needs_action: case.needs_action,
        });
    }
    if are_details_enabled() {
        let cases = &cases[..cases.len().min(MAX_CASES_WITH_TEXT)];
        add_text(&mut all_details, cases, invocation);
    }
    all_details
        .retain(|details| details.flaky || details.candidate.is_some() || !details.tags.is_empty());
    all_details
}

/// `all_details` starts with one entry for each of `cases`.
fn add_text(
    all_details: &mut [CaseDetails],
    cases: &[ListedCase<'_>],
    invocation: &Invocation<'_>,
) {
    // `--baseline-system` can name a system of the run itself.
    let baseline_run = invocation.baseline.unwrap_or(invocation.run);
    let candidates = AttemptIndex::new(
        invocation.run,
        cases.iter().filter_map(ListedCase::get_candidate_key),
    );
    let baselines = AttemptIndex::new(
        baseline_run,
        cases.iter().filter_map(ListedCase::get_baseline_key),
    );
    for (details, case) in all_details.iter_mut().zip(cases) {
        let requirement = &case.rule.requirement;
        let candidate = case
            .get_candidate_key()
            .and_then(|key| candidates.select_attempt(key, requirement, true));
        let baseline = case
            .get_baseline_key()
            .and_then(|key| baselines.select_attempt(key, requirement, case.is_fixed));
        if let Some(candidate) = candidate {
            add_case_text(details, &requirement.metric, candidate, baseline);
        }
    }
}

fn list_cases(decision: &Decision) -> Vec<ListedCase<'_>> {
    let mut rules: Vec<&RuleResult> = decision.rules.iter().collect();
    // Within one state, a count rule names the most specific cases.
    rules.sort_by_key(|rule| {
        Reverse((
            rule.action,
            rule.result.state,
            rule.requirement.kind.is_count(),
        ))
    });
    let mut cases = CaseSet::default();
    for &rule in &rules {
        let lists = &rule.result.case_lists;
        for list in [&lists.regressed, &lists.unconfirmed, &lists.failing] {
            cases.add_cases(rule, list, |case| {
                case.needs_action |= rule.result.state != State::Pass
            });
        }
    }
    for &rule in &rules {
        let lists = &rule.result.case_lists;
        cases.add_cases(rule, &lists.missing, |case| {
            case.needs_action |= rule.result.state == State::InsufficientEvidence
        });
        cases.add_cases(rule, &lists.flaky, |case| case.is_flaky = true);
        cases.add_cases(rule, &lists.fixed, |case| {
            case.is_fixed |= std::ptr::eq(case.rule, rule)
        });
    }
    cases.0.into_values().collect()
}

/// At most `MAX_CASES` cases, each once for a subject, in the order in which they were added.
#[derive(Default)]
struct CaseSet<'a>(IndexMap<(&'a Subject, &'a str), ListedCase<'a>, foldhash::fast::RandomState>);

impl<'a> CaseSet<'a> {
    /// Adds each case of `list` that is new, and calls `update` on each.
    fn add_cases(
        &mut self,
        rule: &'a RuleResult,
        list: &'a CaseList,
        update: impl Fn(&mut ListedCase<'a>),
    ) {
        for name in &list.cases {
            let key = (&rule.subject, name.id.as_str());
            if self.0.len() < MAX_CASES || self.0.contains_key(&key) {
                update(self.0.entry(key).or_insert(ListedCase {
                    name,
                    rule,
                    needs_action: false,
                    is_flaky: false,
                    is_fixed: false,
                }));
            }
        }
    }
}

/// Returns the tags that a rule or a breakdown groups by.
fn list_tag_names(decision: &Decision) -> IndexSet<&str> {
    let mut names = IndexSet::new();
    for rule in &decision.rules {
        names.extend(rule.requirement.for_each.as_deref());
    }
    for breakdown in &decision.summary.breakdowns {
        names.insert(&breakdown.tag);
    }
    names
}

fn find_suite<'a>(run: &'a Run, subject: &Subject) -> Option<&'a Suite> {
    run.suites
        .iter()
        .find(|suite| suite.format == subject.suite)
}

fn collect_tags(
    suite: &Suite,
    case: u32,
    tag_names: &IndexSet<&str>,
    redactor: &Redactor,
) -> BTreeMap<String, Vec<String>> {
    let mut tags = BTreeMap::new();
    for &name in tag_names {
        let Some(tag) = suite.tags.get(name) else {
            continue;
        };
        let mut values: Vec<String> = tag
            .get_values(case)
            .map(|value| tag.values.get(value).to_owned())
            .collect();
        if !values.is_empty() {
            let mut name = name.to_owned();
            redactor.redact_all(values.iter_mut().chain([&mut name]));
            tags.insert(name, values);
        }
    }
    tags
}
