//! Reads the files of a job.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::read_options::{build_input_options, list_spellings};
use super::request::{Base, Job};
use crate::diagnostic::{CommandCode, Diagnostic};
use crate::gate::BasePolicy;
use crate::input::{Options, collect_qualified_ids, decode_text, read_text};
use crate::labels::{Labels, MAX_LABELS_BYTES};
use crate::policy::{MAX_POLICY_BYTES, Policy, parse_policy};
use crate::report::FileDigest;
use crate::results::read_run;
use crate::run::Run;
use crate::run::names::FILE_TAG;

/// Everything that a job reads.
pub struct LoadedInputs {
    pub policy: Policy,
    pub labels: Labels,
    pub run: Run,
    pub baseline: Option<Run>,
    /// The date that waivers are checked against.
    pub(super) date: Date,
    pub(super) base_policy: Option<BasePolicy>,
    pub(super) policy_digest: Option<FileDigest>,
    pub(super) labels_digest: Option<FileDigest>,
    /// The errors in the policy and the labels. They prevent a decision, and are reported together
    /// with the ways in which the rest of the policy does not fit the run.
    pub(super) errors: Vec<Diagnostic>,
}

pub fn load_inputs(job: &Job) -> Result<LoadedInputs, Vec<Diagnostic>> {
    let (policy, policy_digest, mut errors) = match &job.policy {
        Some(path) => {
            let (policy, digest, errors) = read_policy(path)?;
            (policy, Some(digest), errors)
        }
        None => (Policy::default(), None, Vec::new()),
    };
    let labels = select_labels_path(job, &policy)
        .and_then(|path| collect_error(read_labels(&path), &mut errors));
    let (labels, labels_digest) = labels.unzip();
    let base_policy = job.base.as_ref().map(|base| BasePolicy {
        name: base.name.clone(),
        files: parse_base(base),
    });

    let mut options = build_input_options(job, &policy);
    options.keeps_transcripts |= labels.as_ref().is_some_and(Labels::has_answer_ids);
    if let Some(BasePolicy {
        files: Ok((base_policy, _)),
        ..
    }) = &base_policy
    {
        options
            .tags
            .get_or_insert_default()
            .extend(base_policy.iter_tag_names().flat_map(list_spellings));
    }
    if job.scores.len() > 1 && !job.baseline.is_empty() {
        // Drops are also sought by file.
        options
            .tags
            .get_or_insert_default()
            .insert(FILE_TAG.to_owned());
    }
    let run = collect_error(read_candidate(job, &options), &mut errors);
    let baseline = (!job.baseline.is_empty()).then(|| read_run(&job.baseline, &options));
    let (Some(run), Some(baseline)) = (run, collect_error(baseline.transpose(), &mut errors))
    else {
        return Err(errors);
    };
    // Two different systems of one file can be compared.
    let selects_two_systems = job.baseline_system.is_some()
        && job.system != job.baseline_system
        && run.suites.iter().all(|suite| suite.systems.len() > 1);
    if let Some(baseline) = baseline.as_ref().filter(|_| !selects_two_systems)
        && let Err(error) = check_distinct_files(&run, baseline, "--baseline")
    {
        errors.push(error);
        return Err(errors);
    }
    Ok(LoadedInputs {
        policy,
        labels: labels.unwrap_or_default(),
        run,
        baseline,
        date: job
            .as_of
            .unwrap_or_else(|| TimeZone::UTC.to_datetime(Timestamp::now()).date()),
        base_policy,
        policy_digest,
        labels_digest,
        errors,
    })
}

/// Reads the run of `job` with its retries.
fn read_candidate(job: &Job, options: &Options) -> Result<Run, Diagnostic> {
    let mut run = read_run(&job.scores, options)?;
    if job.retries.is_empty() {
        return Ok(run);
    }
    let options = Options {
        known_case_ids: Arc::new(collect_qualified_ids(&run)),
        allows_repeats: true,
        ..options.clone()
    };
    let retries = read_run(&job.retries, &options)?;
    check_distinct_files(&run, &retries, "--retries")?;
    run.inputs.extend(retries.inputs.iter().cloned());
    run.retries.push(retries);
    Ok(run)
}

/// Refuses a file that is in both `run` and `other`, which was given with `option`.
fn check_distinct_files(run: &Run, other: &Run, option: &str) -> Result<(), Diagnostic> {
    let other_paths: HashSet<_> = other
        .inputs
        .iter()
        .filter_map(|input| Path::new(&input.path).canonicalize().ok())
        .collect();
    for input in &run.inputs {
        if Path::new(&input.path)
            .canonicalize()
            .is_ok_and(|path| other_paths.contains(&path))
        {
            let error = Diagnostic::new(
                CommandCode::SameFileTwice,
                format!("this file is both part of the run and given with `{option}`"),
            );
            return Err(error
                .in_file(&input.path)
                .with_help("keep the two in different directories, or narrow the run's glob"));
        }
    }
    Ok(())
}

/// Returns the value of `result`, or adds its error to `errors`.
fn collect_error<T>(result: Result<T, Diagnostic>, errors: &mut Vec<Diagnostic>) -> Option<T> {
    result.map_err(|error| errors.push(error)).ok()
}

/// Returns the policy at `path`, its digest and its errors. A policy with errors must not decide.
fn read_policy(path: &str) -> Result<(Policy, FileDigest, Vec<Diagnostic>), Diagnostic> {
    let (text, sha256) = match read_text(path, MAX_POLICY_BYTES) {
        Err(error) if !Path::new(path).exists() => {
            return Err(error.with_help(
                "name the policy with `--policy`, or write one with `oloproof init --scores FILE`",
            ));
        }
        result => result?,
    };
    let (policy, errors) = parse_policy(path, &text);
    log::debug!(
        "read policy {path}: {} rules, {} errors",
        policy.rules.len(),
        errors.len()
    );
    Ok((
        policy,
        FileDigest {
            path: path.to_owned(),
            sha256,
        },
        errors,
    ))
}

pub fn load_valid_policy(path: &str) -> Result<Policy, Vec<Diagnostic>> {
    let (policy, _, errors) = read_policy(path)?;
    if errors.is_empty() {
        Ok(policy)
    } else {
        Err(errors)
    }
}

pub fn read_labels(path: &str) -> Result<(Labels, FileDigest), Diagnostic> {
    let (text, sha256) = read_text(path, MAX_LABELS_BYTES)?;
    log::debug!("read labels file {path}");
    Ok((
        Labels::parse_file(path, &text)?,
        FileDigest {
            path: path.to_owned(),
            sha256,
        },
    ))
}

/// The labels file that `job` or `policy` names, or else the default one if it exists.
fn select_labels_path(job: &Job, policy: &Policy) -> Option<String> {
    if job.labels.is_some() {
        return job.labels.clone();
    }
    let path = resolve_sibling_path(job.policy.as_ref()?, policy.get_labels_path());
    (policy.labels.is_some() || Path::new(&path).exists()).then_some(path)
}

/// The path of the labels file of the policy in `policy_bytes`, relative to that policy.
pub fn find_labels_path(policy_bytes: &[u8]) -> String {
    let (policy, _) = parse_policy("", &decode_text(policy_bytes, "").unwrap_or_default());
    policy.get_labels_path().to_owned()
}

/// Resolves `path` against the directory of `file`.
pub fn resolve_sibling_path(file: &str, path: &str) -> String {
    Path::new(file)
        .with_file_name("")
        .join(path)
        .to_string_lossy()
        .into_owned()
}

fn parse_base(base: &Base) -> Result<(Policy, Labels), Diagnostic> {
    let (policy, errors) = parse_policy(&base.name, &decode_text(&base.policy, &base.name)?);
    if let Some(error) = errors.into_iter().next() {
        return Err(error);
    }
    let labels = match &base.labels {
        Some(bytes) => Labels::parse_file(&base.name, &decode_text(bytes, &base.name)?)?,
        None => Labels::default(),
    };
    Ok((policy, labels))
}
