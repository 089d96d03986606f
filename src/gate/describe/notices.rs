//! Collects the signs that a run is partial, and the notices about it.

use indexmap::IndexSet;

use crate::decision::{Notice, PartialRun};
use crate::gate::data::pairing::Candidate;
use crate::gate::validate::bind::BoundRuleSet;
use crate::policy::PolicyKey;
use crate::run::ReplyStatus;

/// The distinct partial causes of all `candidates`.
pub(crate) fn list_partial_causes(candidates: &[Candidate<'_>]) -> Vec<PartialRun> {
    let mut causes = IndexSet::new();
    for Candidate { data, baseline, .. } in candidates {
        let suite = data.view.suite;
        causes.extend(suite.partial_causes.iter().cloned().map(PartialRun::Input));
        if suite.absent_case_count > 0 && suite.partial_causes.is_empty() {
            causes.insert(PartialRun::AbsentCases {
                case_count: suite.absent_case_count,
            });
        }
        let case_count = data.view.system.count_cases() as u64;
        if let Some(min_cases) = data.policy.min_cases
            && case_count < min_cases
        {
            let removed_count = baseline
                .as_ref()
                .map(|baseline| baseline.case_map.removed_count);
            causes.insert(PartialRun::BelowMinCases {
                subject: data.view.get_subject(),
                case_count,
                min_cases,
                line: data.policy.spans.get_span(PolicyKey::MinCases).line,
                removed_count: removed_count
                    .filter(|removed_count| case_count + removed_count >= min_cases),
            });
        }
    }
    causes.into_iter().collect()
}

/// Adds to `notices` each of `new_notices` that it does not have yet.
pub(crate) fn add_notices(notices: &mut Vec<Notice>, new_notices: Vec<Notice>) {
    for notice in new_notices {
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }
}

pub(crate) fn list_run_notices(candidate: &Candidate<'_>) -> Vec<Notice> {
    let view = &candidate.data.view;
    let mut notices: Vec<Notice> = view
        .suite
        .notices
        .iter()
        .cloned()
        .map(Notice::Input)
        .collect();
    if candidate.data.policy.rules.is_empty() && !view.suite.text_columns.is_empty() {
        let names = view.suite.text_columns.keys().cloned();
        notices.push(Notice::TextColumns(names.collect()));
    }
    if candidate.data.policy.rules.is_empty() && view.system.has_missing_replies() {
        let attempts = 0..view.system.count_attempts();
        let attempt_count = attempts
            .filter(|&attempt| view.system.get_reply_status(attempt) >= ReplyStatus::Empty)
            .count() as u64;
        notices.push(Notice::MissingReplies { attempt_count });
    }
    if let attempt_count @ 1.. = view.sum_omitted_attempts(0..view.count_cases()) {
        notices.push(Notice::OmittedAttempts {
            attempt_count,
            planned_count: view.round_count,
        });
    }

    let Some(baseline) = &candidate.baseline else {
        return notices;
    };
    if baseline.data.view.is_partial() {
        notices.push(Notice::PartialBaseline);
    }
    if baseline.data.view.max_attempts > view.max_attempts && candidate.data.policy.max_rounds == 1
    {
        notices.push(Notice::FewerAttempts {
            baseline: baseline.data.view.max_attempts,
            candidate: view.max_attempts,
        });
    }
    let (added_count, removed_count) = (
        baseline.case_map.added_count,
        baseline.case_map.removed_count,
    );
    if added_count > 0 || removed_count > 0 {
        notices.push(Notice::CasesChanged {
            added_count,
            removed_count,
        });
    }
    if let case_count @ 1.. = baseline.case_map.renamed_count {
        notices.push(Notice::PairedByInput { case_count });
    }
    if let case_count @ 1.. = baseline.case_map.changed_input_count {
        notices.push(Notice::InputsChanged { case_count });
    }
    notices
}

/// One notice for each tag that a `where` reads and that some cases lack.
pub(crate) fn list_untagged_notices(rule_set: &BoundRuleSet<'_>) -> Vec<Notice> {
    let view = &rule_set.candidate.data.view;
    let tag_names: IndexSet<&String> = rule_set
        .rules
        .iter()
        .flat_map(|bound_rule| &bound_rule.rule.filter)
        .map(|condition| &condition.tag.value)
        .collect();
    let mut notices = Vec::new();
    for name in tag_names {
        if let Some(tag) = view.find_tag(name)
            && let case_count @ 1.. = view.get_tag_index(name, tag).untagged_cases.len()
        {
            notices.push(Notice::UntaggedCases {
                tag: name.clone(),
                case_count: case_count as u64,
            });
        }
    }
    notices
}
