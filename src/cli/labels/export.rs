//! `labels export`.

use std::fs;
use std::path::{self, Path};

use clap::{Args, ValueEnum};

use super::sources::{SourceArgs, make_unknown_metric_error, select_sources};
use crate::atomic_write::{Overwrite, check_destination, is_same_file, write_file};
use crate::cli::common::Outcome;
use crate::cli::output::print_status;
use crate::decision::ExitStatus;
use crate::diagnostic::{CommandCode, Diagnostic, LabelsCode, OutputCode};
use crate::explain::judge::describe_short_demands;
use crate::gate::{LabellingSource, list_label_demands};
use crate::labels::{AnswerSet, Labels, Population, Sheet, SheetSize, choose_sheet_size};
use crate::text::{format_count, format_options, quote_command, quote_name, quote_shell_word};
use crate::{job, render};

#[derive(Args, Debug)]
pub(in crate::cli) struct ExportArgs {
    #[command(flatten)]
    sources: SourceArgs,
    /// The verdict to label
    #[arg(long, value_name = "METRIC")]
    criterion: String,
    /// How many answers to draw [default: enough for the judge's bad rate and the policy, from 60 to 400]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
    /// Draw the answers that the judge failed, for people to overrule. These labels never validate the judge
    #[arg(long)]
    flagged: bool,
    /// Where to write the sheet
    #[arg(long, value_name = "SHEET")]
    out: String,
    /// A spreadsheet, or a page for labelling long answers [default: by the extension of --out]
    #[arg(long, value_enum)]
    format: Option<SheetFormat>,
    /// The seed of the draw, which the sheet records
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// The question to ask, where yes means that the verdict is true
    #[arg(long, value_name = "TEXT")]
    question: Option<String>,
    /// Omit the answers that this file has labels for [default: the policy's]
    #[arg(long, value_name = "FILE")]
    labels: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum SheetFormat {
    Csv,
    Html,
}

impl ExportArgs {
    pub(super) fn export_sheet(&self) -> Outcome {
        let format = self.select_format()?;
        let loaded = self.sources.load_sources()?;
        let labels_path = self.labels.as_ref().unwrap_or(&loaded.labels_path);
        self.check_not_labels_file(labels_path)?;
        let labels = if Path::new(labels_path).exists() || self.labels.is_some() {
            job::read_labels(labels_path)?.0
        } else {
            Labels::default()
        };
        let systems = loaded.index_systems()?;
        let sources = select_sources(&systems, &self.criterion)?;
        let Some(current) = sources.last() else {
            return Err(make_unknown_metric_error(&systems, &self.criterion).into());
        };
        let criterion = current.get_criterion();
        let sets: Vec<AnswerSet<'_>> = sources
            .iter()
            .map(LabellingSource::collect_answers)
            .collect();
        let requested_count = self.sample.map(|count| count as usize);
        let (population, size) = if self.flagged {
            let population =
                Population::from_flagged(&sets, &labels, self.seed, find_bad_verdict(&sets)?);
            let row_count = requested_count.unwrap_or(population.answers.len());
            (
                population,
                SheetSize {
                    row_count,
                    short_demands: Vec::new(),
                },
            )
        } else {
            let population =
                Population::from_unlabelled(&sets, &labels, self.seed, current.get_inference());
            let demands = list_label_demands(&sources, &population, &labels);
            let size = choose_sheet_size(&demands, population.useful_count, requested_count);
            (population, size)
        };
        if population.answers.is_empty() {
            return Err(self.make_empty_error(criterion).into());
        }
        let sheet = Sheet::new(
            &population,
            size.row_count,
            criterion,
            self.question.clone(),
            self.seed,
        );
        self.write_sheet(&sheet, format)?;
        let scope = if sheet.rows.len() < size.row_count {
            " (all that have no label)"
        } else {
            ""
        };
        print_status(&format!(
            "Wrote {}{scope} to {}, drawn with seed {}.",
            format_count(sheet.rows.len() as u64, "answer"),
            quote_name(&self.out),
            self.seed
        ));
        if let Some(advice) = describe_short_demands(&size.short_demands) {
            print_status(&advice);
        }
        self.print_instructions(&sheet, format);
        Ok(ExitStatus::Allowed)
    }

    fn select_format(&self) -> Result<SheetFormat, Diagnostic> {
        let extension = Path::new(&self.out)
            .extension()
            .unwrap_or_default()
            .to_ascii_lowercase();
        match (self.format, extension.to_str()) {
            (Some(format), _) => Ok(format),
            (None, Some("html" | "htm")) => Ok(SheetFormat::Html),
            (None, Some("xlsx" | "xls")) => Err(Diagnostic::new(
                CommandCode::Usage,
                "a sheet is written as CSV or HTML, and not as a workbook",
            )
            .with_help("give `--out` a `.csv` path; a spreadsheet opens it, and `labels import` reads it saved as .xlsx")),
            (None, _) => Ok(SheetFormat::Csv),
        }
    }

    fn check_not_labels_file(&self, labels_path: &str) -> Result<(), Diagnostic> {
        let is_same_path = path::absolute(&self.out).ok() == path::absolute(labels_path).ok();
        if is_same_path || is_same_file(&self.out, labels_path) {
            return Err(Diagnostic::new(
                OutputCode::OutputIsInput,
                "`--out` is the path of the labels file",
            )
            .in_file(&self.out)
            .with_help("give `--out` another path, such as `sheet.csv`"));
        }
        Ok(())
    }

    fn make_empty_error(&self, criterion: &str) -> Diagnostic {
        let criterion = quote_name(criterion);
        let (message, help) = if self.flagged {
            (
                format!("no answer that failed {criterion} is without a label"),
                "to change a label, edit its row in the labels file",
            )
        } else {
            (
                format!("no answer with a verdict on {criterion} is without a label"),
                "export from another run as well",
            )
        };
        Diagnostic::new(LabelsCode::NothingToLabel, message).with_help(help)
    }

    fn write_sheet(&self, sheet: &Sheet, format: SheetFormat) -> Result<(), Diagnostic> {
        let mut bytes = Vec::new();
        match format {
            SheetFormat::Html => bytes = render::render_labelling_page(sheet).into_bytes(),
            SheetFormat::Csv => sheet
                .write_csv(&mut bytes)
                .expect("writing to memory cannot fail"),
        }
        let path = Path::new(&self.out);
        if let Err(error) = check_destination(path, Overwrite::Never) {
            // Repeating an export is not an error, as long as nobody has edited the sheet.
            let has_same_length =
                fs::metadata(path).is_ok_and(|metadata| metadata.len() == bytes.len() as u64);
            if has_same_length && fs::read(path).is_ok_and(|existing| existing == bytes) {
                return Ok(());
            }
            return Err(error.with_help(
                "it may hold someone's labels: give `--out` another path, or delete it",
            ));
        }
        write_file(path, Overwrite::Never, |output| output.write_all(&bytes))
    }

    fn print_instructions(&self, sheet: &Sheet, format: SheetFormat) {
        if sheet.rows.iter().any(|row| !row.has_answer_text) {
            print_status(
                "Some answers are empty, or the files lack their text: look those up by `case_id`, without reading the judge's verdict.",
            );
        }
        let (instruction, saved_path) = match format {
            SheetFormat::Html => ("Open it, label each answer and save the sheet", "SHEET"),
            SheetFormat::Csv => ("Write yes or no in its `label` column", self.out.as_str()),
        };
        let command = format!(
            "oloproof labels import {} {}{}",
            quote_shell_word(saved_path),
            self.sources.format_arguments(),
            format_options([("--into", &self.labels)])
        );
        print_status(&format!(
            "{instruction}. Then run {}.",
            quote_command(&command)
        ));
    }
}

/// The verdict that `--flagged` draws.
fn find_bad_verdict(sets: &[AnswerSet<'_>]) -> Result<bool, Diagnostic> {
    let criterion = &sets[0].criterion;
    let Some(bad_verdict) = sets.iter().find_map(|set| set.bad_verdict) else {
        let message = format!(
            "`--flagged` cannot tell which verdict on {} is a failure",
            quote_name(criterion)
        );
        let declaration = quote_name(&format!("metrics: {{{criterion}: {{better: higher}}}}"));
        return Err(
            Diagnostic::new(LabelsCode::CannotFlag, message).with_help(format!(
                "add {declaration} to the policy, or `lower` if true is bad"
            )),
        );
    };
    if !sets
        .iter()
        .flat_map(|set| &set.answers)
        .any(|answer| answer.has_text)
    {
        let message = "a label overrules the judge only on the identical answer, and these files have no answer text";
        return Err(Diagnostic::new(LabelsCode::CannotFlag, message).with_help(
            "use the tool's own export, or add `prompt` and `answer` columns to the table",
        ));
    }
    Ok(bad_verdict)
}
