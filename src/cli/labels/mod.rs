//! The `labels` commands.

mod export;
mod import;
mod sources;

use clap::Subcommand;

use super::common::Outcome;

#[derive(Subcommand, Debug)]
pub(super) enum Command {
    /// Write a blind, random sample of answers as a sheet to label
    #[command(after_help = include_str!("../help/labels.txt"))]
    Export(export::ExportArgs),
    /// Add a completed sheet, with the judge's verdicts, to the labels file
    #[command(after_help = include_str!("../help/labels.txt"))]
    Import(import::ImportArgs),
    /// Copy existing labels to a new judge or rubric that graded the same answers
    #[command(after_help = include_str!("../help/labels.txt"))]
    Rejudge(import::RejudgeArgs),
}

impl Command {
    pub(super) fn run_command(self) -> Outcome {
        match self {
            Self::Export(args) => args.export_sheet(),
            Self::Import(args) => args.import_sheet(),
            Self::Rejudge(args) => args.copy_labels(),
        }
    }
}
