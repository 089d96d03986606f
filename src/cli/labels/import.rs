//! `labels import` and `labels rejudge`, which add rows to the labels file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use clap::Args;

use super::sources::{SourceArgs, select_sources};
use crate::atomic_write::{Overwrite, is_same_file, write_file};
use crate::cli::common::Outcome;
use crate::cli::output::print_status;
use crate::decision::ExitStatus;
use crate::diagnostic::{Diagnostic, LabelsCode, OutputCode};
use crate::explain::judge::{describe_needed_labels, summarize_assessment};
use crate::gate::{LabellingSource, SystemData};
use crate::input::{read_table_text, read_text};
use crate::job;
use crate::labels::{
    AnswerSet, CompletedSheet, Label, Labels, MAX_LABELS_BYTES, Selection, UpdateLock,
    append_labels, rejudge_labels,
};
use crate::text::{format_count, quote_name};

/// A sheet holds whole answers, so its limit is larger than a labels file's.
const MAX_SHEET_BYTES: u64 = 256 << 20;

#[derive(Args, Debug)]
pub(in crate::cli) struct ImportArgs {
    /// The completed sheet, saved as CSV or .xlsx
    sheet: String,
    #[command(flatten)]
    sources: SourceArgs,
    /// The labels file to add to [default: the policy's, or labels.csv]
    #[arg(long, value_name = "FILE")]
    into: Option<String>,
    /// Who labelled the sheet. If its rows name several people, who labelled the unnamed rows
    #[arg(long, value_name = "NAME")]
    labelled_by: Option<String>,
}

#[derive(Args, Debug)]
pub(in crate::cli) struct RejudgeArgs {
    #[command(flatten)]
    sources: SourceArgs,
    /// The labels file to read and add to [default: the policy's, or labels.csv]
    #[arg(long, value_name = "FILE")]
    labels: Option<String>,
    /// Only the labels on this verdict [default: every verdict that the runs have]
    #[arg(long, value_name = "METRIC")]
    criterion: Option<String>,
}

/// The systems that have each criterion, and their answers.
struct CriterionIndex<'c, 's, 'a> {
    sources: Vec<LabellingSource<'s, 'a>>,
    sets_by_criterion: BTreeMap<&'c str, Vec<AnswerSet<'a>>>,
}

impl<'c, 's, 'a> CriterionIndex<'c, 's, 'a> {
    fn new(systems: &'s [SystemData<'a>], criteria: BTreeSet<&'c str>) -> Result<Self, Diagnostic> {
        let mut index = Self {
            sources: Vec::new(),
            sets_by_criterion: BTreeMap::new(),
        };
        for criterion in criteria {
            let sources = select_sources(systems, criterion)?;
            if !sources.is_empty() {
                let sets = sources
                    .iter()
                    .map(LabellingSource::collect_answers)
                    .collect();
                index.sets_by_criterion.insert(criterion, sets);
                index.sources.extend(sources);
            }
        }
        Ok(index)
    }

    /// Prints the status of each judge, as the gate would give it on the last run that has that judge.
    fn print_assessments(&self, labels: &Labels) {
        let mut assessments = BTreeMap::new();
        for source in &self.sources {
            let assessment = source.assess_judge(labels);
            let key = (
                assessment.metric.clone(),
                assessment.judge.clone(),
                assessment.judge_version.clone(),
            );
            assessments.insert(key, assessment);
        }
        for assessment in assessments.values() {
            let mut text = summarize_assessment(assessment);
            if let Some(more_labels) = assessment
                .check
                .as_ref()
                .and_then(|check| check.more_labels)
            {
                text = format!(
                    "{text} {}",
                    describe_needed_labels(more_labels, assessment.polarity)
                );
            }
            print_status(&text);
        }
    }
}

impl ImportArgs {
    pub(super) fn import_sheet(&self) -> Outcome {
        let loaded = self.sources.load_sources()?;
        let labels_path = self.into.as_ref().unwrap_or(&loaded.labels_path);
        if is_same_file(labels_path, &self.sheet) {
            let message = "the sheet and the labels file are the same file";
            return Err(Diagnostic::new(OutputCode::OutputIsInput, message)
                .in_file(labels_path)
                .with_help("rename the sheet, or give `--into` another path")
                .into());
        }
        let text = read_table_text(&self.sheet, MAX_SHEET_BYTES)?;
        let mut sheet =
            CompletedSheet::parse_csv(&text).map_err(|error| error.in_file(&self.sheet))?;
        if let Some(name) = self.labelled_by.as_deref().map(str::trim)
            && !name.is_empty()
        {
            sheet.set_labeller(name);
        }
        let systems = loaded.index_systems()?;
        let index = CriterionIndex::new(&systems, sheet.collect_criteria())?;
        let new_labels = sheet
            .join_verdicts(&index.sets_by_criterion)
            .map_err(|error| error.in_file(&self.sheet))?;
        let labels = update_labels_file(labels_path, &new_labels)?;
        let has_uniform_labels = new_labels
            .iter()
            .any(|label| label.key.selection == Selection::Uniform);
        if !has_uniform_labels {
            let overruled_count = new_labels
                .iter()
                .filter(|label| !label.verdicts.is_agreement())
                .count();
            print_status(&format!(
                "The labels overrule {} of the judge. A pull request that clears a failure needs approval.",
                format_count(overruled_count as u64, "verdict")
            ));
            return Ok(ExitStatus::Allowed);
        }
        let skipped_count = sheet.count_unlabelled_rows();
        if skipped_count > 0 {
            print_status(&format!(
                "Skipped {} without a label. Label those too: omitting hard answers overstates the judge's accuracy.",
                format_count(skipped_count, "row")
            ));
        }
        index.print_assessments(&labels);
        Ok(ExitStatus::Allowed)
    }
}

impl RejudgeArgs {
    pub(super) fn copy_labels(&self) -> Outcome {
        let loaded = self.sources.load_sources()?;
        let labels_path = self.labels.as_ref().unwrap_or(&loaded.labels_path);
        let existing = job::read_labels(labels_path)?.0;
        let systems = loaded.index_systems()?;
        let mut criteria: BTreeSet<&str> = existing
            .rows
            .iter()
            .map(|row| row.key.criterion.as_str())
            .collect();
        if let Some(selected) = &self.criterion {
            let sources = select_sources(&systems, selected)?;
            let resolved = sources.first().map(LabellingSource::get_criterion);
            criteria.retain(|criterion| criterion == selected || Some(*criterion) == resolved);
        }
        let index = CriterionIndex::new(&systems, criteria)?;
        let rejudged = rejudge_labels(&existing, &index.sets_by_criterion);
        if rejudged.found_count == 0 {
            let message = "these runs have a verdict on none of the labelled answers";
            return Err(Diagnostic::new(LabelsCode::NoLabels, message)
                .in_file(labels_path)
                .with_help("have the new judge grade the same cases, prompts and answers, or label a new sheet from `oloproof labels export`")
                .into());
        }
        let labels = update_labels_file(labels_path, &rejudged.labels)?;
        if rejudged.absent_count > 0 {
            print_status(&format!(
                "These runs have no verdict on {}. Have those graded too: omitting hard answers overstates the judge's accuracy.",
                format_count(rejudged.absent_count, "labelled answer")
            ));
        }
        index.print_assessments(&labels);
        Ok(ExitStatus::Allowed)
    }
}

/// Adds `new_labels` to the file at `path` under its lock, and returns all of its labels.
fn update_labels_file(path: &str, new_labels: &[Label]) -> Result<Labels, Diagnostic> {
    let lock = UpdateLock::acquire_for(path)?;
    let text = if Path::new(path).exists() {
        read_text(path, MAX_LABELS_BYTES)?.0
    } else {
        String::new()
    };
    let updated = append_labels(path, &text, new_labels)?;
    if updated.added_count > 0 {
        write_file(Path::new(path), Overwrite::Update, |output| {
            output.write_all(updated.text.as_bytes())
        })?;
    }
    drop(lock);
    let added = format_count(updated.added_count as u64, "label");
    let existing = match new_labels.len() - updated.added_count {
        0 => String::new(),
        existing_count => format!("; it already had {existing_count}"),
    };
    print_status(&format!("Added {added} to {}{existing}.", quote_name(path)));
    Ok(updated.labels)
}
