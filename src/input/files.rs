//! Reads a list of files into one run.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::input::builder::overlap::{OverlapCheck, RepeatCheck};
use crate::input::builder::suite_state::SuiteState;
use crate::input::finish::file_tag::FileTag;
use crate::input::finish::{confusables, overrides, roles};
use crate::input::formats::{self, scores};
use crate::input::io::limits;
use crate::input::io::pipeline::{Workers, run_pipeline};
use crate::input::io::progress::{Progress, get_file_size};
use crate::input::io::source::{Source, split_sheet_name};
use crate::input::options::Options;
use crate::run::{Format, InputFile, Run, Suite};
use crate::text::quote_name;

/// Reads the files of one format into their suite.
struct SuiteReader<'a> {
    options: &'a Options,
    suite: Suite,
    state: ReaderState,
    file_tag: FileTag,
    repeats: RepeatCheck,
}

enum ReaderState {
    Tables(Box<scores::TableSuite>),
    Export(Box<SuiteState>),
}

/// The suite that the output of `scores convert` joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConvertedSuite {
    Scores,
    /// That of the original export, so that a converted round joins the rounds that are not.
    Original,
}

/// Reads the files at `paths`, which are literal, as the shards of one run.
pub(crate) fn read_files(
    paths: &[String],
    options: &Options,
    converted_suite: ConvertedSuite,
) -> Result<Run, Diagnostic> {
    let progress = Progress::from_paths(paths);
    let get_byte_count = |path: &String| get_file_size(path).unwrap_or(0) as usize;
    let byte_counts: Vec<usize> = paths.iter().map(get_byte_count).collect();
    let mut reader = RunReader {
        total_bytes: byte_counts.iter().sum(),
        options,
        suites: BTreeMap::new(),
        inputs: Vec::new(),
        paths_by_content: HashMap::default(),
    };
    // Opening a file reads, hashes and splits its head, which is all of a small shard.
    run_pipeline(
        Workers::Single,
        |submit| {
            for (path, &byte_count) in paths.iter().zip(&byte_counts) {
                submit((path.as_str(), None), byte_count)?;
            }
            Ok(())
        },
        |(path, file)| {
            let source = Source::open_with(path, progress.clone())?;
            let (format, suite_format) =
                select_formats(source.get_head(), options, converted_suite);
            let is_table_shard = format == Format::Scores && paths.len() > 1;
            *file = Some(OpenFile {
                split_table: is_table_shard
                    .then(|| scores::split_small_table(&source))
                    .flatten(),
                source,
                format,
                suite_format,
            });
            Ok(())
        },
        |(path, file)| match file.take() {
            Some(file) => reader.read_open_file(path, file),
            None => Ok(()),
        },
    )?;
    let mut run = Run {
        inputs: reader.inputs,
        ..Run::default()
    };
    for reader in reader.suites.into_values() {
        // An error that only the whole suite shows still has a location if there is one file.
        run.suites
            .push(reader.finish_suite().map_err(|error| match paths {
                [path] => error.in_file(path),
                _ => error,
            })?);
    }
    Ok(run)
}

struct OpenFile {
    source: Source,
    format: Format,
    /// The format of the suite that the file joins.
    suite_format: Format,
    split_table: Option<scores::SplitTable>,
}

/// Reads files into the suites of their formats.
struct RunReader<'a> {
    options: &'a Options,
    /// Of all the files.
    total_bytes: usize,
    suites: BTreeMap<Format, SuiteReader<'a>>,
    inputs: Vec<InputFile>,
    /// By SHA-256 and sheet name.
    paths_by_content: HashMap<(String, Option<&'a str>), &'a str>,
}

impl<'a> RunReader<'a> {
    fn read_open_file(&mut self, path: &'a str, file: OpenFile) -> Result<(), Diagnostic> {
        let options = self.options;
        let OpenFile {
            mut source,
            format,
            suite_format,
            split_table,
        } = file;
        log::debug!("reading {path} as {format}");
        let reader = self
            .suites
            .entry(suite_format)
            .or_insert_with(|| SuiteReader::new(format, suite_format, options, self.total_bytes));
        if matches!(reader.state, ReaderState::Tables(_)) != (format == Format::Scores) {
            let message =
                "one invocation has both an export and a score file converted from that format";
            return Err(Diagnostic::new(TableCode::MixedFormats, message)
                .in_file(path)
                .with_help("keep only one of them in the result directory"));
        }
        let outcome = reader
            .read_file(&mut source, split_table.as_ref())
            .map_err(|error| error.in_file(path));
        // A copy of an earlier file usually fails to read too, and the copy is the cause to report.
        if self.inputs.is_empty() {
            outcome.clone()?;
        }
        let sha256 = match source.finish_digest() {
            Ok(sha256) => sha256,
            Err(error) => return Err(outcome.err().unwrap_or_else(|| error.in_file(path))),
        };
        let (_, sheet_name) = split_sheet_name(path);
        if let Some(original) = self
            .paths_by_content
            .insert((sha256.clone(), sheet_name), path)
        {
            return Err(make_copy_error(original).in_file(path));
        }
        outcome?;
        let path = path.to_owned();
        self.inputs.push(InputFile {
            path,
            format,
            sha256,
        });
        Ok(())
    }
}

/// The format of the file that starts with `head`, and the format of the suite that it joins.
fn select_formats(
    head: &[u8],
    options: &Options,
    converted_suite: ConvertedSuite,
) -> (Format, Format) {
    if scores::is_converted_file(head) {
        let original_format = match converted_suite {
            ConvertedSuite::Original => scores::find_original_format(head),
            ConvertedSuite::Scores => None,
        };
        return (Format::Scores, original_format.unwrap_or(Format::Scores));
    }
    let format = options
        .format
        .or_else(|| formats::detect_format(head))
        .unwrap_or(Format::Scores);
    (format, format)
}

impl<'a> SuiteReader<'a> {
    fn new(format: Format, suite_format: Format, options: &'a Options, total_bytes: usize) -> Self {
        let state = match format {
            Format::Scores => ReaderState::Tables(Box::new(scores::TableSuite::new(total_bytes))),
            _ => ReaderState::Export(Box::default()),
        };
        Self {
            options,
            suite: Suite::new(suite_format),
            state,
            file_tag: FileTag::default(),
            repeats: RepeatCheck::default(),
        }
    }

    fn read_file(
        &mut self,
        source: &mut Source,
        split_table: Option<&scores::SplitTable>,
    ) -> Result<(), Diagnostic> {
        let (options, suite) = (self.options, &mut self.suite);
        let overlap = OverlapCheck::new(suite);
        FileTag::start_file(options, suite);
        match &mut self.state {
            ReaderState::Tables(state) => {
                scores::read_table(source, split_table, options, suite, state)?
            }
            ReaderState::Export(state) => {
                formats::read_export(suite.format, source, options, suite, state)?;
            }
        }
        self.file_tag.finish_file(source.get_path(), options, suite);
        overlap.check_suite(suite, options)?;
        self.repeats.add_file(source.get_path(), suite, options);
        limits::check_suite(suite)
    }

    fn finish_suite(self) -> Result<Suite, Diagnostic> {
        let mut suite = self.suite;
        match self.state {
            ReaderState::Tables(state) => state.finish_suite(self.options, &mut suite)?,
            ReaderState::Export(state) => state.finish_suite(&mut suite)?,
        }
        self.repeats.check_suite(&suite)?;
        self.file_tag.add_to_suite(&mut suite);
        suite.finish_reading()?;
        overrides::apply_overrides(self.options, &mut suite)?;
        roles::assign_roles(&mut suite);
        confusables::report_confusable_values(self.options, &mut suite);
        Ok(suite)
    }
}

fn make_copy_error(original_path: &str) -> Diagnostic {
    let message = format!(
        "this file is byte-identical to {}",
        quote_name(original_path)
    );
    Diagnostic::new(TableCode::IdenticalFiles, message).with_help(
        "leave one of them out: a copy adds no cases or attempts; if they are shards, check that \
         each job ran its own cases",
    )
}
