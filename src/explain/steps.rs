//! The list of what to do, most urgent first.

use std::cmp::Reverse;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::invocation::Invocation;
use super::review_items::APPROVAL;
use crate::decision::{Action, Decision, GateReason, Reason, ReviewItem, RuleKind};
use crate::policy::{DEFAULT_POLICY_PATH, State};
use crate::report::{JudgeReport, RuleReport, Step};
use crate::text::{
    are_details_enabled, format_count, format_name_list, format_options, join_phrases,
    quote_command, quote_shell_word,
};

const MAX_RULES_PER_STEP: usize = 10;

/// The sentences that the steps repeat.
pub(super) struct StepSources<'a> {
    pub decision: &'a Decision,
    pub invocation: &'a Invocation<'a>,
    pub rules: &'a [RuleReport],
    pub judges: &'a [JudgeReport],
    pub partial_causes: &'a [String],
}

#[derive(Default)]
struct StepList(Vec<Step>);

impl StepList {
    fn add_step(&mut self, blocking: bool, text: String) {
        self.0.push(Step { blocking, text });
    }
}

pub(super) fn list_steps(sources: &StepSources<'_>) -> Vec<Step> {
    let decision = sources.decision;
    let mut steps = StepList::default();
    for cause in sources.partial_causes {
        steps.add_step(
            decision.action == Action::Block,
            format!("The run is partial. {cause}"),
        );
    }
    add_review_steps(&mut steps, sources);
    add_rule_steps(&mut steps, sources.rules);
    let judges_block = sources.rules.iter().any(|rule| {
        rule.action == Action::Block
            && rule
                .outcome
                .reasons
                .iter()
                .any(|reason| reason.is_judge_reason())
    });
    for judge in sources.judges {
        if let Some(step) = &judge.next_step {
            steps.add_step(judges_block, step.clone());
        }
    }
    if decision.reasons.contains(&GateReason::ApprovalRequired) {
        steps.add_step(
            true,
            format!("The policy requires a person's approval: {APPROVAL}."),
        );
    }
    for step in &sources.invocation.blocking_steps {
        steps.add_step(true, step.clone());
    }
    add_overrule_step(&mut steps, sources);
    add_command_steps(&mut steps, sources);
    if decision.action != Action::Block && !decision.summary.drops.is_empty() && decision.has_rules
    {
        let text = "No rule blocks the drop. Check that it is intended before you merge.";
        steps.add_step(false, text.to_owned());
    }
    steps.0.sort_by_key(|step| !step.blocking);
    steps.0
}

fn add_review_steps(steps: &mut StepList, sources: &StepSources<'_>) {
    let decision = sources.decision;
    if decision.reasons.contains(&GateReason::PolicyRelaxed) {
        let text = format!(
            "The policy may be easier to meet than before. Undo the changes listed, \
             or accept them with {APPROVAL}."
        );
        steps.add_step(true, text);
    }
    if decision.reasons.contains(&GateReason::BaselineMissing)
        && let Some(cause) = &sources.invocation.baseline_unavailable
    {
        let text = format!(
            "{cause} Nothing else shows whether cases were removed, so going on without it \
             needs {APPROVAL}."
        );
        steps.add_step(true, text);
    }
    for item in &decision.pending_items {
        let text = match item {
            ReviewItem::ProtectedPaths(paths) => format!(
                "This change touches {}, which the gate depends on. Undo that, or accept it \
                 with {APPROVAL}.",
                format_name_list(paths, 10)
            ),
            ReviewItem::RedrawnResults => format!(
                "These are new results for a change that was already blocked on its evidence, \
                 and the best of several draws proves nothing. Change the system, or accept \
                 them with {APPROVAL}."
            ),
            _ => continue,
        };
        steps.add_step(true, text);
    }
}

/// Rules that have the same advice, or that failed on the same regressions, share one step.
fn add_rule_steps(steps: &mut StepList, rules: &[RuleReport]) {
    let mut rules: Vec<&RuleReport> = rules
        .iter()
        .filter(|rule| !rule.advice.is_empty())
        .collect();
    rules.sort_by_key(|rule| (Reverse(rule.outcome.state), !rule.groups.is_empty()));
    let first_regression = rules
        .iter()
        .copied()
        .find(|rule| is_failed_comparison(rule) && rule.groups.is_empty());
    let mut titles_by_advice: IndexMap<(bool, String), Vec<String>> = IndexMap::new();
    for rule in rules {
        let title = rule.format_title();
        let rule = first_regression
            .filter(|first| covers_regressions(first, rule))
            .unwrap_or(rule);
        // The advice on each group is a step of its own.
        let sentences_per_step = if rule.groups.is_empty() {
            rule.advice.len()
        } else {
            1
        };
        for sentences in rule.advice.chunks(sentences_per_step) {
            let key = (rule.action == Action::Block, sentences.join(" "));
            titles_by_advice.entry(key).or_default().push(title.clone());
        }
    }
    for ((blocking, advice), mut titles) in titles_by_advice {
        if titles.len() > MAX_RULES_PER_STEP {
            let omitted_count = titles.split_off(MAX_RULES_PER_STEP).len() as u64;
            titles.push(format_count(omitted_count, "more rule"));
        }
        steps.add_step(blocking, format!("{}: {advice}", join_phrases(titles)));
    }
}

fn is_failed_comparison(rule: &RuleReport) -> bool {
    let is_comparison = matches!(
        rule.requirement.kind,
        RuleKind::NonInferiority | RuleKind::NoSignificantDrop | RuleKind::Regressions
    );
    is_comparison
        && rule.outcome.state == State::Fail
        && rule.outcome.case_lists.regressed.total > 0
}

/// Returns whether the advice on `first` is about every case that keeps `rule` from passing.
fn covers_regressions(first: &RuleReport, rule: &RuleReport) -> bool {
    let is_decided = rule
        .groups
        .iter()
        .all(|group| matches!(group.outcome.state, State::Pass | State::Fail));
    if !(is_failed_comparison(rule) && is_decided)
        || (rule.action, rule.suite, &rule.system) != (first.action, first.suite, &first.system)
    {
        return false;
    }
    let ids: HashSet<&str> = first
        .outcome
        .case_lists
        .regressed
        .cases
        .iter()
        .map(|case| case.id.as_str())
        .collect();
    let regressed = &rule.outcome.case_lists.regressed;
    regressed
        .cases
        .iter()
        .all(|case| ids.contains(case.id.as_str()))
}

/// Returns the first case that counts against `rule`.
fn find_worst_case(rule: &RuleReport) -> Option<&str> {
    let lists = &rule.outcome.case_lists;
    let mut cases = [&lists.regressed, &lists.unconfirmed, &lists.failing]
        .into_iter()
        .flat_map(|list| &list.cases);
    Some(&cases.next()?.id)
}

/// Labels can overrule a judge in rates and counts, but not in comparisons.
fn add_overrule_step(steps: &mut StepList, sources: &StepSources<'_>) {
    let rule = sources.rules.iter().find(|rule| {
        let requirement = &rule.requirement;
        let is_rate_or_count = matches!(
            requirement.kind,
            RuleKind::Rate | RuleKind::FailureRate | RuleKind::Failures | RuleKind::Passes
        );
        is_rate_or_count
            && rule.action == Action::Block
            && rule.outcome.state == State::Fail
            && sources
                .judges
                .iter()
                .any(|judge| judge.metric == requirement.metric && judge.model_graded)
    });
    let Some(rule) = rule else { return };
    let invocation = sources.invocation;
    let command = format!(
        "oloproof labels export {} --criterion {} --flagged --out flagged.csv{}",
        invocation.scores,
        quote_shell_word(&rule.requirement.metric),
        format_options([("--labels", &invocation.labels)])
    );
    let text = format!(
        "If the judge is wrong about the failing answers, labels can overrule it: {}.",
        quote_command(&command)
    );
    steps.add_step(true, text);
}

/// Says how to read a case, and how to merge despite the rules that block on their evidence.
fn add_command_steps(steps: &mut StepList, sources: &StepSources<'_>) {
    let mut rules: Vec<&RuleReport> = sources.rules.iter().collect();
    rules.retain(|rule| {
        rule.action == Action::Block
            && rule.outcome.state != State::ManualReview
            && !rule.outcome.reasons.contains(&Reason::BaselineMissing)
    });
    rules.sort_by_key(|rule| Reverse((rule.outcome.state, rule.requirement.kind.is_count())));
    let Some(rule) = rules.first() else { return };
    let mut sentences = Vec::new();
    if let Some(case) = rules.iter().find_map(|rule| find_worst_case(rule))
        && !are_details_enabled()
    {
        let arguments = &sources.invocation.show_arguments;
        let command = format!("oloproof show {} {arguments}", quote_shell_word(case));
        sentences.push(format!("To read a case, run {}.", quote_command(&command)));
    }
    let mut command = format!("oloproof waive {}", quote_shell_word(&rule.id));
    if rule.requirement.kind.is_count()
        && rule.outcome.interval.estimate == Some(1.0)
        && rule.groups.is_empty()
        && let Some(case) = find_worst_case(rule)
    {
        command += &format!(" --case {}", quote_shell_word(case));
    }
    command += " --reason WHY";
    if let Some(policy) = &sources.invocation.policy_digest
        && policy.path != DEFAULT_POLICY_PATH
    {
        command += &format!(" --policy {}", quote_shell_word(&policy.path));
    }
    let has_other_rules = rules.iter().any(|other| other.id != rule.id);
    sentences.push(format!(
        "To merge anyway, commit a waiver{}, which expires and needs approval: {}.",
        if has_other_rules {
            " for each rule"
        } else {
            ""
        },
        quote_command(&command)
    ));
    steps.add_step(true, sentences.join(" "));
}
