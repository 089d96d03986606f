//! Copies a result directory for the cache and the baseline artifact.
//!
//! Anyone can download a public repository's artifacts, and a pull request from a fork can restore
//! its caches. Without details, the copy therefore has score files with no free text.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use crate::atomic_write::{Overwrite, write_file};
use crate::diagnostic::{Diagnostic, GithubCode};
use crate::input::scores::{Syntax, WriteOptions, write_score_file};
use crate::input::{self, Invocation, InvocationKind, Options};
use crate::job::{self, Job};
use crate::labels::compute_text_id;
use crate::policy::DEFAULT_POLICY_PATH;
use crate::results::{
    InvocationStatus, Manifest, ResultStore, list_invocations, read_manifest, write_manifest,
};
use crate::run::names::normalize_name;
use crate::run::{AnswerDigests, Run, Suite};
use crate::text::redact_name;

/// `destination` must not exist. Its manifest is written last, so a failed export is no result directory.
pub(super) fn export_results(
    job: &Job,
    source: &Path,
    destination: &Path,
    has_details: bool,
) -> Result<(), Diagnostic> {
    let Some(mut manifest) = read_manifest(source)? else {
        return Err(make_export_error(&io::ErrorKind::NotFound.into()));
    };
    if has_details {
        return ResultStore::open_or_create(
            destination,
            Manifest {
                invocations: Vec::new(),
                ..manifest.clone()
            },
        )?
        .copy_results(source, manifest);
    }
    let converter = Converter::new(job, &list_invocations(source, &manifest))?;
    fs::create_dir_all(destination).map_err(|error| make_export_error(&error))?;
    for index in 0..manifest.invocations.len() {
        let record = manifest.invocations[index].clone();
        let is_complete = record.status == InvocationStatus::Complete;
        let directory = destination.join(&record.directory);
        let mut file_names = Vec::new();
        for invocation in list_invocations(
            source,
            &Manifest {
                invocations: vec![record],
                ..manifest.clone()
            },
        ) {
            match converter.read_invocation(invocation) {
                Ok(run) => file_names = converter.write_run(run, &directory)?,
                Err(error) if is_complete => return Err(error),
                // The reader of a result directory skips these files too.
                Err(_) => {}
            }
        }
        manifest.invocations[index].files = file_names;
    }
    write_manifest(destination, &manifest)
}

struct Converter {
    options: Options,
    /// The tags that the policy does not name and that have a value of free text.
    dropped_tags: HashSet<String>,
}

impl Converter {
    /// Keeps every tag whose values are identifiers, because a later policy may select on it without
    /// changing the fingerprint.
    fn new(job: &Job, invocations: &[Invocation]) -> Result<Self, Diagnostic> {
        let policy = job::load_valid_policy(job.policy.as_deref().unwrap_or(DEFAULT_POLICY_PATH))
            .map_err(|mut errors| errors.swap_remove(0))?;
        let mut options = job::build_input_options(job, &policy);
        let run = input::read_invocations(invocations, &options)?;
        let tag_names = run
            .suites
            .iter()
            .flat_map(|suite| suite.tags.keys().cloned());
        options.tags.get_or_insert_default().extend(tag_names);
        options.keeps_transcripts = true;
        options.known_case_ids = Arc::new(input::collect_qualified_ids(&run));

        let policy_tags: HashSet<String> = policy.iter_tag_names().map(normalize_name).collect();
        let run = input::read_invocations(invocations, &options)?;
        let mut dropped_tags = HashSet::new();
        let runs = std::iter::once(&run).chain(&run.retries);
        for (name, tag) in runs
            .flat_map(|run| &run.suites)
            .flat_map(|suite| &suite.tags)
        {
            let has_free_text = tag.values.iter().any(|value| redact_name(value) != value);
            if has_free_text && !policy_tags.contains(&normalize_name(name)) {
                dropped_tags.insert(name.clone());
            }
        }
        Ok(Self {
            options,
            dropped_tags,
        })
    }

    /// Reads the invocation as it is. The manifest keeps its kind, which applies when the copy is read.
    fn read_invocation(&self, invocation: Invocation) -> Result<Run, Diagnostic> {
        input::read_invocations(
            &[Invocation {
                kind: InvocationKind::Round,
                ..invocation
            }],
            &self.options,
        )
    }

    /// Writes one file for each suite, and returns their names.
    fn write_run(&self, run: Run, directory: &Path) -> Result<Vec<String>, Diagnostic> {
        fs::create_dir_all(directory).map_err(|error| make_export_error(&error))?;
        let options = WriteOptions {
            syntax: Syntax::Jsonl,
            omits_text: true,
            keeps_tag: Some(&|name, _| !self.dropped_tags.contains(name)),
        };
        let mut file_names = Vec::new();
        for mut suite in run.suites {
            add_answer_digests(&mut suite);
            let file_name = format!("{}.jsonl", suite.format);
            write_file(&directory.join(&file_name), Overwrite::Never, |writer| {
                write_score_file(&suite, &options, writer)
            })?;
            file_names.push(file_name);
        }
        Ok(file_names)
    }
}

/// A label overrules a verdict, and a retry fills one, only on the identical answer. The score file
/// has these digests in place of the transcripts.
fn add_answer_digests(suite: &mut Suite) {
    for system in &mut suite.systems {
        for attempt in 0..system.count_attempts() {
            let case_id = suite.cases.get(system.get_case(attempt));
            if let Some(transcript) = system.transcripts.get(attempt)
                && let Some(id) = compute_text_id(system, attempt, case_id)
            {
                let digests = AnswerDigests {
                    id: id.get_digest(),
                    text: transcript.compute_answer_digest(),
                };
                system.transcripts.get_or_insert(attempt as u32).digests = Some(digests);
            }
        }
    }
}

fn make_export_error(error: &io::Error) -> Diagnostic {
    Diagnostic::new(
        GithubCode::EvaluationIncomplete,
        format!("cannot copy the results for the cache: {}", error.kind()),
    )
    .with_help("free some disk space on the runner, and re-run the job")
}
