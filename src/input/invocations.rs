//! Joins the results of several invocations of one evaluation into one run.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use crate::diagnostic::Diagnostic;
use crate::input::builder::case_registry::collect_qualified_ids;
use crate::input::files::{ConvertedSuite, read_files};
use crate::input::io::limits;
use crate::input::options::Options;
use crate::run::names::FILE_TAG;
use crate::run::{
    AttemptIndex, Coverage, Format, MetricKind, MissingReason, Repeat, ReplyStatus, Run, Suite,
    System, Value, Values,
};

/// The result files of one execution of an evaluation command.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub directory: String,
    /// Literal paths, each of which starts with `directory`.
    pub paths: Vec<String>,
    pub kind: InvocationKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvocationKind {
    /// One or more attempts at every case.
    Round,
    /// A round that did not finish. Its answered attempts replace the first attempts of their cases
    /// in the next round, so that an interruption neither redraws a result nor adds an attempt.
    Interrupted,
    /// Targeted attempts, which go to [`Run::retries`].
    Retry,
}

/// Reads `invocations` as one run, in which each case has its attempts in invocation order.
///
/// A case or an attempt that one round lacks is missing there. An interrupted invocation whose files
/// cannot be read is skipped.
pub fn read_invocations(invocations: &[Invocation], options: &Options) -> Result<Run, Diagnostic> {
    let mut rounds = read_rounds(invocations, options)?;
    // A table's column may hold only 0 and 1 in one round, and other numbers in the next.
    let ambiguous_metrics = find_metrics_of_both_kinds(&rounds);
    let mut options = options.clone();
    if !ambiguous_metrics.is_empty() {
        options.numbers.extend(ambiguous_metrics);
        rounds = read_rounds(invocations, &options)?;
    }
    let mut parts_by_format: BTreeMap<Format, Vec<Part<'_>>> = BTreeMap::new();
    let mut run = Run::default();
    for (round_index, (invocation, round)) in rounds.iter().enumerate() {
        run.inputs.extend(round.inputs.iter().cloned());
        for suite in &round.suites {
            parts_by_format.entry(suite.format).or_default().push(Part {
                invocation,
                round_index,
                suite,
                cases: Vec::new(),
            });
        }
    }
    let kinds: Vec<_> = rounds.iter().map(|(round, _)| round.kind).collect();
    for (format, mut parts) in parts_by_format {
        let suite = run.get_or_add_suite(format);
        join_suites(&mut parts, &kinds, suite)?;
    }
    options.known_case_ids = Arc::new(collect_qualified_ids(&run));
    for invocation in invocations {
        if invocation.kind == InvocationKind::Retry {
            run.retries.push(read_files(
                &invocation.paths,
                &options,
                ConvertedSuite::Original,
            )?);
        }
    }
    Ok(run)
}

fn read_rounds<'a>(
    invocations: &'a [Invocation],
    options: &Options,
) -> Result<Vec<(&'a Invocation, Run)>, Diagnostic> {
    let mut rounds = Vec::new();
    for invocation in invocations {
        if invocation.kind == InvocationKind::Retry {
            continue;
        }
        match read_files(&invocation.paths, options, ConvertedSuite::Original) {
            Ok(run) => rounds.push((invocation, run)),
            Err(error) if invocation.kind == InvocationKind::Interrupted => {
                let code = error.code.as_str();
                log::debug!("skipping the results in {}: {code}", invocation.directory);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(rounds)
}

/// The names of the table columns that are verdicts in one round and numbers in another.
fn find_metrics_of_both_kinds(rounds: &[(&Invocation, Run)]) -> Vec<String> {
    let (mut verdicts, mut numbers) = (HashSet::default(), HashSet::default());
    let suites = rounds.iter().flat_map(|(_, run)| &run.suites);
    for suite in suites.filter(|suite| suite.format == Format::Scores) {
        for (name, column) in suite.systems.iter().flat_map(|system| &system.metrics) {
            match column.metadata.kind {
                Some(MetricKind::Verdict) => verdicts.insert(name.clone()),
                Some(MetricKind::Number) => numbers.insert(name.clone()),
                None => continue,
            };
        }
    }
    verdicts.intersection(&numbers).cloned().collect()
}

/// One invocation's suite of one format.
struct Part<'a> {
    invocation: &'a Invocation,
    round_index: usize,
    suite: &'a Suite,
    /// The index in the joined suite of each of the cases of `suite`.
    cases: Vec<u32>,
}

/// One invocation's attempts by one system.
struct SystemPart<'a> {
    system: &'a System,
    cases: &'a [u32],
    values: HashMap<&'a str, Values>,
}

/// An attempt of the joined system.
struct PlannedAttempt {
    case: u32,
    /// The round's index and the attempt's index in it. `None` if the round lacks the case.
    source: Option<(usize, usize)>,
}

fn join_suites(
    parts: &mut [Part<'_>],
    kinds: &[InvocationKind],
    suite: &mut Suite,
) -> Result<(), Diagnostic> {
    let first_directory = &parts[0].invocation.directory;
    let mut system_names = IndexSet::new();
    for part in parts.iter_mut() {
        add_cases(part, first_directory, suite);
        add_tags(part, suite);
        if part.invocation.kind == InvocationKind::Round {
            let causes = part.suite.partial_causes.iter().cloned();
            suite.partial_causes.extend(causes);
            suite.absent_case_count = suite.absent_case_count.max(part.suite.absent_case_count);
        }
        suite.notices.extend(part.suite.notices.iter().cloned());
        system_names.extend(part.suite.systems.iter().map(|system| &system.name));
    }
    for name in system_names {
        let mut rounds: Vec<Option<SystemPart<'_>>> = kinds.iter().map(|_| None).collect();
        for part in parts.iter() {
            let Some(system) = part.suite.systems.iter().find(|own| own.name == *name) else {
                continue;
            };
            let mut values = HashMap::default();
            for (metric, column) in &system.metrics {
                values.insert(metric.as_str(), system.collect_values(column));
            }
            rounds[part.round_index] = Some(SystemPart {
                system,
                cases: &part.cases,
                values,
            });
        }
        let plan = plan_attempts(&rounds, kinds, suite.format);
        if !plan.is_empty() {
            let index = suite.get_or_add_system(name.as_deref())?;
            add_attempts(&plan, &rounds, &mut suite.systems[index]);
            add_metrics(&plan, &rounds, &mut suite.systems[index])?;
        }
    }
    limits::check_suite(suite)?;
    suite.finish_reading()
}

fn add_cases(part: &mut Part<'_>, first_directory: &str, suite: &mut Suite) {
    for (own_case, id) in (0..).zip(part.suite.cases.iter()) {
        // An id that is a position starts with its file's path, whose directory differs by round.
        let id = match id.strip_prefix(&part.invocation.directory) {
            Some(suffix) => Cow::Owned(format!("{first_directory}{suffix}")),
            None => Cow::Borrowed(id),
        };
        let case = suite.cases.intern_name(&id);
        part.cases.push(case);
        if let Some(location) = part.suite.case_locations.get(&own_case) {
            let entry = suite.case_locations.entry(case);
            entry.or_insert_with(|| location.clone());
        }
        if let Some(selector) = part.suite.case_selectors.get(&own_case) {
            let entry = suite.case_selectors.entry(case);
            entry.or_insert_with(|| selector.clone());
        }
        if let Some(digest) = part.suite.get_input_digest(own_case)
            && suite.get_input_digest(case).is_none()
        {
            suite.set_input_digest(case, digest);
        }
    }
}

fn add_tags(part: &Part<'_>, suite: &mut Suite) {
    for (name, own_tag) in &part.suite.tags {
        let tag = suite.get_or_add_tag(name);
        if let Some(own_case) = own_tag.conflicting_case {
            tag.conflicting_case
                .get_or_insert(part.cases[own_case as usize]);
        }
        // A tool may name its file after the time, and give each conversation a new id.
        let keeps_first_values = name == FILE_TAG || part.suite.dependence_tags.contains(name);
        for (own_case, &case) in (0..).zip(&part.cases) {
            if keeps_first_values && tag.get_values(case).next().is_some() {
                continue;
            }
            let mut values = Vec::new();
            for index in own_tag.get_values(own_case) {
                let value = own_tag.values.get(index);
                values.push(match value.strip_prefix(&part.invocation.directory) {
                    Some(path) if name == FILE_TAG => path.trim_start_matches(['/', '\\']),
                    _ => value,
                });
            }
            tag.set_values(case, &values);
        }
    }
    let own_suite = part.suite;
    let dependence_tags = own_suite.dependence_tags.iter().cloned();
    suite.dependence_tags.extend(dependence_tags);
    suite.text_columns.extend(own_suite.text_columns.clone());
    if suite.unlinked_variant_tag.is_none() {
        suite.unlinked_variant_tag = own_suite.unlinked_variant_tag.clone();
    }
}

impl SystemPart<'_> {
    fn get_case(&self, attempt: usize) -> u32 {
        self.cases[self.system.get_case(attempt) as usize]
    }

    fn is_answered(&self, attempt: usize) -> bool {
        let mut has_result = false;
        for values in self.values.values() {
            match values.get(attempt) {
                Value::Missing(MissingReason::TargetError) => return false,
                Value::Missing(MissingReason::Absent) | Value::NotApplicable => {}
                _ => has_result = true,
            }
        }
        has_result && self.system.get_reply_status(attempt) != ReplyStatus::Failed
    }
}

/// The attempts of one system, in order.
fn plan_attempts(
    rounds: &[Option<SystemPart<'_>>],
    kinds: &[InvocationKind],
    format: Format,
) -> Vec<PlannedAttempt> {
    // By case, the attempts of interrupted invocations that have not replaced one yet.
    let mut replacements: IndexMap<u32, VecDeque<(usize, usize)>> = IndexMap::new();
    for round in rounds.iter().flatten() {
        for attempt in 0..round.system.count_attempts() {
            replacements.entry(round.get_case(attempt)).or_default();
        }
    }
    let mut plan = Vec::new();
    for (round_index, (round, &kind)) in rounds.iter().zip(kinds).enumerate() {
        let mut repeat_count = 1;
        let mut attempted_cases = HashSet::default();
        if let Some(round) = round {
            let index = AttemptIndex::new(round.cases.len(), round.system, false);
            let counts = index.compute_counts(round.system);
            let can_omit_attempts = format.can_omit_attempts();
            repeat_count = if can_omit_attempts {
                counts.planned
            } else {
                counts.median
            } as usize;
            for (own_case, &case) in (0..).zip(round.cases) {
                let attempts = index.get_attempts(own_case);
                if attempts.is_empty() {
                    continue;
                }
                attempted_cases.insert(case);
                let attempts = attempts.iter().map(|&attempt| attempt as usize);
                let queue = &mut replacements[&case];
                if kind == InvocationKind::Interrupted {
                    let answered = attempts.filter(|&attempt| round.is_answered(attempt));
                    queue.extend(answered.map(|attempt| (round_index, attempt)));
                    continue;
                }
                // As in the gate, omitted attempts come first.
                let omitted_count = if can_omit_attempts {
                    repeat_count.saturating_sub(attempts.len())
                } else {
                    0
                };
                let sources = attempts.map(|attempt| Some((round_index, attempt)));
                for source in std::iter::repeat_n(None, omitted_count).chain(sources) {
                    let source = queue.pop_front().or(source);
                    plan.push(PlannedAttempt { case, source });
                }
            }
        }
        if kind == InvocationKind::Round {
            for (&case, queue) in &mut replacements {
                if !attempted_cases.contains(&case) {
                    for _ in 0..repeat_count {
                        let source = queue.pop_front();
                        plan.push(PlannedAttempt { case, source });
                    }
                }
            }
        }
    }
    for (case, queue) in replacements {
        for source in queue {
            let source = Some(source);
            plan.push(PlannedAttempt { case, source });
        }
    }
    plan
}

fn get_source<'a, 'b>(
    planned: &PlannedAttempt,
    rounds: &'a [Option<SystemPart<'b>>],
) -> Option<(&'a SystemPart<'b>, usize)> {
    let (round_index, attempt) = planned.source?;
    Some((rounds[round_index].as_ref()?, attempt))
}

fn add_attempts(plan: &[PlannedAttempt], rounds: &[Option<SystemPart<'_>>], system: &mut System) {
    for planned in plan {
        let attempt = system.get_or_add_attempt(planned.case, Repeat::Next);
        let Some((round, own_attempt)) = get_source(planned, rounds) else {
            // As with any failed request, a retry may fill this attempt.
            system.set_reply_status(attempt, ReplyStatus::Failed);
            continue;
        };
        system.set_reply_status(attempt, round.system.get_reply_status(own_attempt));
        if round.system.cached_attempts.contains(&(own_attempt as u32)) {
            system.cached_attempts.insert(attempt);
        }
        if let Some(transcript) = round.system.transcripts.get(own_attempt) {
            *system.transcripts.get_or_insert(attempt) = transcript.clone();
        }
    }
}

fn add_metrics(
    plan: &[PlannedAttempt],
    rounds: &[Option<SystemPart<'_>>],
    system: &mut System,
) -> Result<(), Diagnostic> {
    for round in rounds.iter().flatten() {
        for (name, own_column) in &round.system.metrics {
            let index = system.get_or_add_metric(name, &own_column.metadata)?;
            for (finding, count) in &own_column.findings {
                let findings = &mut system.metrics[index].findings;
                *findings.entry(finding.clone()).or_default() += count;
            }
        }
    }
    for (name, column) in &mut system.metrics {
        let mut values = Vec::with_capacity(plan.len());
        let mut applicable_cases = HashSet::default();
        for (attempt, planned) in (0..).zip(plan) {
            let mut value = None;
            if let Some((round, own_attempt)) = get_source(planned, rounds)
                && let Some(own_column) = round.system.metrics.get(name)
            {
                value = Some(round.values[name.as_str()].get(own_attempt));
                if let Some(&digest) = own_column.rubric_digests.get(&(own_attempt as u32)) {
                    column.rubric_digests.insert(attempt, digest);
                }
            }
            if value.is_some_and(|value| value != Value::NotApplicable) {
                applicable_cases.insert(planned.case);
            }
            values.push(value);
        }
        // A round that lacks the metric or the case is missing wherever the check applies.
        let applies_to_all = column.metadata.coverage == Coverage::EveryCase;
        for ((attempt, planned), value) in (0..).zip(plan).zip(values) {
            let value = match value {
                Some(value) => value,
                None if applies_to_all || applicable_cases.contains(&planned.case) => {
                    Value::Missing(MissingReason::Absent)
                }
                None => Value::NotApplicable,
            };
            let is_new = column.push(attempt, value);
            debug_assert!(is_new, "each attempt is pushed once");
        }
    }
    Ok(())
}
