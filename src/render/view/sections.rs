//! The lists of sentences in a report.

use super::layout::List;
use crate::decision::Action;
use crate::report::{Error, Report};
use crate::text::{format_name_list, join_phrases, quote_name, truncate_text};

const MAX_ERROR_CHARS: usize = 4000;
/// Keeps the next steps within the first screen. The breakdown tables have every group.
const MAX_DROPS: usize = 4;

pub(super) fn list_errors(report: &Report, max_count: usize) -> List {
    let entries = report.errors.iter().map(format_error);
    List::new("What to fix", entries, max_count.max(1))
}

fn format_error(error: &Error) -> String {
    let mut text = match &error.diagnostic.location {
        Some(location) => format!("{}: {}", quote_name(&location.to_string()), error.message),
        None => error.message.clone(),
    };
    if let Some(help) = &error.help {
        text += &format!(" — {help}");
    }
    truncate_text(&text, MAX_ERROR_CHARS)
}

pub(in crate::render) fn list_drops(report: &Report, max_count: usize) -> Vec<List> {
    let drops = report.drops.iter().map(|drop| drop.summary.clone());
    remove_empty_lists([List::new(
        "Worse than the baseline",
        drops,
        max_count.min(MAX_DROPS),
    )])
}

/// What to do about whatever blocks.
pub(in crate::render) fn list_next_steps(report: &Report, max_count: usize) -> Vec<List> {
    remove_empty_lists([
        List::new("What to do", iter_steps(report, true), max_count),
        List::new(
            "Changes that relax the policy",
            describe_relaxations(report),
            max_count,
        ),
    ])
}

pub(in crate::render) fn list_notes(report: &Report, max_count: usize) -> Vec<List> {
    let waivers = report.waivers.iter().map(|waiver| waiver.summary.clone());
    let mut notes = Vec::new();
    if let Some(approval) = &report.approval {
        let approvers = format_name_list(&approval.by, 10);
        notes.push(format!(
            "{approvers} approved {}.",
            join_phrases(approval.of.clone())
        ));
    }
    notes.extend_from_slice(&report.notices);
    remove_empty_lists([
        List::new("Worth doing", iter_steps(report, false), max_count),
        List::new("Waivers", waivers, max_count),
        List::new("Notes", notes, max_count),
    ])
}

pub(in crate::render) fn list_judges(report: &Report, max_count: usize) -> Vec<List> {
    let summaries = report.judges.iter().map(|judge| judge.summary.clone());
    remove_empty_lists([List::new("Judges", summaries, max_count)])
}

fn iter_steps(report: &Report, is_blocking: bool) -> impl Iterator<Item = String> {
    report
        .next_steps
        .iter()
        .filter(move |step| step.blocking == is_blocking)
        .map(|step| step.text.clone())
}

fn describe_relaxations(report: &Report) -> Vec<String> {
    let Some(relaxed) = &report.relaxed else {
        return Vec::new();
    };
    let mut sentences = Vec::new();
    for relaxation in &relaxed.changes {
        sentences.push(format!("Line {}: {}", relaxation.line, relaxation.change));
    }
    sentences.push(format!(
        "On this run the policy in {} gives {}, and the new one {}.",
        quote_name(&relaxed.base),
        relaxed.base_action.map_or("no verdict", Action::as_str),
        relaxed.new_action.as_str()
    ));
    sentences
}

fn remove_empty_lists<const N: usize>(lists: [List; N]) -> Vec<List> {
    lists
        .into_iter()
        .filter(|list| !list.entries.is_empty())
        .collect()
}
