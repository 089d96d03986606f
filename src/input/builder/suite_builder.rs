//! Collects the attempts of one file, and adds them to the suite.
//!
//! They are buffered until the file ends, because only then is it known which ids are shared by
//! different cases, which attempts are retries, and what each system is called.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde_json::Value as JsonValue;

use crate::diagnostic::{Diagnostic, ExportCode, TableCode};
use crate::input::builder::case_registry::{CaseKey, FileCase};
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::pending_system::PendingSystem;
use crate::input::builder::prompt_check::PromptUsage;
use crate::input::builder::record::Attempt;
use crate::input::builder::records::RecordLocation;
use crate::input::builder::row_indexes::CellIndex;
use crate::input::builder::suite_state::SuiteState;
use crate::input::io::limits;
use crate::input::options::Options;
use crate::run::{FileDefect, InputNotice, PartialRunCause, Suite, Tag};

const MAX_TAG_COUNT: usize = 1_000;

/// What the first record of a case says about it.
struct CaseDetails {
    /// `None` if the user's own id locates the case.
    location: Option<RecordLocation>,
    input_digest: Option<u64>,
    selector: Option<serde_json::Map<String, JsonValue>>,
}

/// Builds one file's part of a suite. Its case and system indexes are local to that file.
pub(crate) struct SuiteBuilder<'a> {
    pub(crate) suite: &'a mut Suite,
    pub(crate) options: &'a Options,
    pub(crate) path: &'a str,
    state: &'a mut SuiteState,
    reserved_names: &'static [&'static str],
    /// The metrics that have a measurement that is not a placeholder.
    measured_metrics: HashSet<String>,
    case_indexes: HashMap<CaseKey, u32>,
    cases: Vec<FileCase>,
    case_details: Vec<CaseDetails>,
    tags: IndexMap<String, Tag, RandomState>,
    systems: Vec<PendingSystem>,
}

impl<'a> SuiteBuilder<'a> {
    pub(crate) fn new(
        suite: &'a mut Suite,
        options: &'a Options,
        path: &'a str,
        state: &'a mut SuiteState,
        reserved_names: &'static [&'static str],
    ) -> Self {
        Self {
            suite,
            options,
            path,
            state,
            reserved_names,
            measured_metrics: HashSet::default(),
            case_indexes: HashMap::default(),
            cases: Vec::new(),
            case_details: Vec::new(),
            tags: IndexMap::default(),
            systems: Vec::new(),
        }
    }

    /// Marks the run as partial because of this file.
    pub(crate) fn add_file_defect(&mut self, defect: FileDefect) {
        let path = self.path.to_owned();
        self.suite
            .partial_causes
            .insert(PartialRunCause::IncompleteFile { path, defect });
    }

    pub(crate) fn add_input_notice(&mut self, notice: InputNotice) {
        self.suite.notices.insert(notice);
    }

    /// Records the positions of this file's results. A gap in the rows makes the run partial.
    pub(crate) fn add_cell_indexes(&mut self, cells: HashSet<CellIndex>) {
        self.state.row_indexes.add_file(self.path, cells);
    }

    /// The name that `metric` has in the run.
    pub(crate) fn format_metric_name(&self, metric: &MetricName) -> String {
        metric.format_in_run(self.reserved_names)
    }

    /// Adds an attempt by the system at `system_index`, and returns the index of its case.
    pub(crate) fn add_attempt(
        &mut self,
        system_index: usize,
        location: RecordLocation,
        mut attempt: Attempt,
    ) -> Result<u32, Diagnostic> {
        let case = self.get_or_add_case(location, &mut attempt);
        self.add_tags(case, &attempt)?;
        if let Some(transcript) = &mut attempt.transcript {
            for check in transcript
                .checks
                .iter_mut()
                .filter(|check| !check.metric.is_empty())
            {
                let metric = MetricName::Passed(std::mem::take(&mut check.metric));
                check.metric = self.format_metric_name(&metric);
            }
        }
        if self.options.allows_repeats {
            // Full repeats reuse the tool's labels.
            attempt.has_own_repeat_count |= attempt.repeat.take().is_some();
        }

        if self.systems.len() <= system_index {
            self.systems
                .resize_with(system_index + 1, PendingSystem::default);
        }
        let system = &mut self.systems[system_index];
        let measurements = std::mem::take(&mut attempt.measurements);
        system.add_attempt(case, attempt);
        for measurement in measurements {
            let metric = self
                .state
                .metric_names
                .resolve_name(&measurement.name, self.reserved_names)?;
            if !measurement.is_placeholder && !self.measured_metrics.contains(metric) {
                self.measured_metrics.insert(metric.to_owned());
            }
            system.add_measurement(metric, measurement)?;
        }
        Ok(case)
    }

    /// Records the prompt template of a system that has an attempt.
    pub(crate) fn set_template_digest(&mut self, system_index: usize, digest: u64) {
        self.systems[system_index].template_digest = Some(digest);
    }

    /// Adds the file to the suite. A system without an entry in `system_names` is unnamed.
    pub(crate) fn finish_file(mut self, system_names: &[Option<String>]) -> Result<(), Diagnostic> {
        if self.cases.is_empty() {
            return Err(Diagnostic::new(
                TableCode::NoRows,
                format!("this `{}` export has no cases", self.suite.format),
            )
            .with_help(
                "check that the evaluation ran, and that this is the file with its per-case results",
            ));
        }
        let suite_cases = self
            .state
            .cases
            .register_file(&self.cases, self.options, self.suite);
        self.move_case_details(&suite_cases);
        self.copy_tags(&suite_cases);
        for (index, pending) in self.systems.into_iter().enumerate() {
            if pending.is_empty() {
                continue;
            }
            let name = system_names.get(index).and_then(Option::as_deref);
            let system_index = self.suite.get_or_add_system(name)?;
            if let Some(template_digest) = pending.template_digest {
                let cases = pending.iter_cases().map(|case| suite_cases[case as usize]);
                self.state.prompt_usages.push(PromptUsage {
                    path: self.path.to_owned(),
                    system_index,
                    template_digest,
                    cases: cases.collect(),
                });
            }
            pending.move_into(
                &mut self.suite.systems[system_index],
                &suite_cases,
                &self.suite.cases,
                &self.measured_metrics,
            )?;
        }
        Ok(())
    }

    fn get_or_add_case(&mut self, location: RecordLocation, attempt: &mut Attempt) -> u32 {
        let id = &mut attempt.case;
        let name = match id.name.take() {
            Some(name) => name,
            None => format!("{} {location}", self.path),
        };
        let key = self
            .state
            .cases
            .intern_key(&name, &id.variant, &id.definition);
        if let Some(&case) = self.case_indexes.get(&key) {
            let details = &mut self.case_details[case as usize];
            details.input_digest = details.input_digest.or(attempt.input_digest);
            return case;
        }
        let case = self.cases.len() as u32;
        self.case_indexes.insert(key, case);
        self.cases.push(FileCase {
            key,
            is_user_defined: id.is_user_defined,
        });
        self.case_details.push(CaseDetails {
            location: (!id.is_user_defined).then_some(location),
            input_digest: attempt.input_digest,
            selector: attempt.selector.take(),
        });
        case
    }

    fn add_tags(&mut self, case: u32, attempt: &Attempt) -> Result<(), Diagnostic> {
        for (name, values) in &attempt.tags {
            if values.len() > limits::MAX_TAG_VALUES {
                return Err(limits::make_metadata_limit_error(name));
            }
            self.get_or_add_tag(name).set_values(case, values);
        }
        for (name, value) in &attempt.dependence_tags {
            if !self.suite.dependence_tags.contains(name.as_ref()) {
                self.suite.dependence_tags.insert(name.to_string());
            }
            let tag = self.get_or_add_tag(name);
            if tag.get_values(case).next().is_none() {
                tag.add_value(case, value);
            }
        }
        if self.tags.len() > MAX_TAG_COUNT {
            return Err(Diagnostic::new(
                ExportCode::TooManyTags,
                "the cases have more than 1,000 different metadata keys",
            )
            .with_help("put what varies from case to case in the values, not the keys"));
        }
        Ok(())
    }

    fn get_or_add_tag(&mut self, name: &str) -> &mut Tag {
        let index = match self.tags.get_index_of(name) {
            Some(index) => index,
            None => self.tags.insert_full(name.to_owned(), Tag::default()).0,
        };
        &mut self.tags[index]
    }

    /// Adds each case's details to the suite, unless an earlier file gave them.
    fn move_case_details(&mut self, suite_cases: &[u32]) {
        for (details, &case) in self.case_details.drain(..).zip(suite_cases) {
            if let Some(location) = details.location {
                let entry = self.suite.case_locations.entry(case);
                entry.or_insert_with(|| location.to_string());
            }
            if let Some(digest) = details.input_digest
                && self.suite.get_input_digest(case).is_none()
            {
                self.suite.set_input_digest(case, digest);
            }
            if let Some(selector) = details.selector {
                self.suite.case_selectors.entry(case).or_insert(selector);
            }
        }
    }

    fn copy_tags(&mut self, suite_cases: &[u32]) {
        for (name, file_tag) in &self.tags {
            let keeps_first_value = self.suite.dependence_tags.contains(name);
            let tag = self.suite.get_or_add_tag(name);
            if let Some(file_case) = file_tag.conflicting_case {
                tag.conflicting_case
                    .get_or_insert(suite_cases[file_case as usize]);
            }
            if file_tag.values.is_empty() {
                continue;
            }
            for (file_case, &case) in (0..).zip(suite_cases) {
                if keeps_first_value && tag.get_values(case).next().is_some() {
                    continue;
                }
                let values: Vec<&str> = file_tag
                    .get_values(file_case)
                    .map(|value| file_tag.values.get(value))
                    .collect();
                tag.set_values(case, &values);
            }
        }
    }
}
