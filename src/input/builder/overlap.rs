//! Refuses a case that is in two files of one run, unless the files are full repeats.
//!
//! A second file with some of the same cases is usually a rerun of the failures. Averaged in as
//! repeats, it would raise the pass rate.

use crate::diagnostic::{Diagnostic, ExportCode};
use crate::input::options::Options;
use crate::run::{Suite, System};
use crate::text::quote_result_name;

/// The state of a suite before a file is read into it.
pub(crate) struct OverlapCheck {
    /// By system index.
    attempt_counts: Vec<usize>,
}

impl OverlapCheck {
    pub(crate) fn new(suite: &Suite) -> Self {
        Self {
            attempt_counts: suite.systems.iter().map(System::count_attempts).collect(),
        }
    }

    /// Refuses an attempt added since [`new`](Self::new) at a case that its system already had.
    ///
    /// A file that only adds metrics to existing attempts adds no attempt, and is accepted.
    pub(crate) fn check_suite(&self, suite: &Suite, options: &Options) -> Result<(), Diagnostic> {
        if options.allows_repeats {
            return Ok(());
        }
        for (system, &earlier_count) in suite.systems.iter().zip(&self.attempt_counts) {
            if system.count_attempts() == system.count_cases() {
                continue;
            }
            for attempt in earlier_count..system.count_attempts() {
                let case = system.get_case(attempt);
                if system
                    .get_first_attempt(case)
                    .is_some_and(|first| (first as usize) < earlier_count)
                {
                    return Err(make_overlap_error(suite.cases.get(case)));
                }
            }
        }
        Ok(())
    }
}

fn make_overlap_error(case_id: &str) -> Diagnostic {
    Diagnostic::new(
        ExportCode::CaseInTwoFiles,
        format!(
            "the case {} is also in an earlier file of this run",
            quote_result_name(case_id)
        ),
    )
    .with_help(
        "add `--repeats` if each file is a full run of the suite; pass a rerun of selected cases \
         with `--retries`, and an older run with `--baseline`",
    )
}

/// Checks that the files of a run with `--repeats` are full repeats.
#[derive(Default)]
pub(crate) struct RepeatCheck {
    /// Each file's path, and by system index the number of attempts after it was read.
    files: Vec<(String, Vec<usize>)>,
}

impl RepeatCheck {
    /// Records the attempts that the file at `path` has just added to `suite`.
    pub(crate) fn add_file(&mut self, path: &str, suite: &Suite, options: &Options) {
        if options.allows_repeats {
            self.files
                .push((path.to_owned(), OverlapCheck::new(suite).attempt_counts));
        }
    }

    /// Refuses a system whose cases are not all in the same number of files. It must be called
    /// before the systems are sorted.
    pub(crate) fn check_suite(&self, suite: &Suite) -> Result<(), Diagnostic> {
        if self.files.len() < 2 {
            return Ok(());
        }
        for system_index in 0..suite.systems.len() {
            let file_counts = self.count_files_by_case(suite, system_index);
            let max_count = file_counts.iter().copied().max().unwrap_or(0);
            if let Some(case) = file_counts
                .iter()
                .position(|count| (1..max_count).contains(count))
            {
                let message = format!(
                    "the files are not full repeats: the case {} is in {} of them, and others are in {max_count}",
                    quote_result_name(suite.cases.get(case as u32)),
                    file_counts[case],
                );
                return Err(Diagnostic::new(ExportCode::IncompleteRepeats, message).with_help(
                    "pass a rerun of selected cases with `--retries`, and leave out a run that did \
                     not finish; if the tool samples its cases, fix its seed",
                ));
            }
        }
        Ok(())
    }

    /// By case index, the number of files in which the system attempted it. A case that is identified
    /// by its position in one file cannot be in another, and is not counted.
    fn count_files_by_case(&self, suite: &Suite, system_index: usize) -> Vec<usize> {
        let system = &suite.systems[system_index];
        let mut file_counts = vec![0; suite.cases.len()];
        let mut latest_files = vec![usize::MAX; suite.cases.len()];
        let mut start = 0;
        for (file_index, (path, attempt_counts)) in self.files.iter().enumerate() {
            let end = attempt_counts.get(system_index).copied().unwrap_or(0);
            let position_prefix = format!("{path} ");
            for attempt in start..end {
                let case = system.get_case(attempt);
                if latest_files[case as usize] != file_index
                    && !suite.cases.get(case).contains(&position_prefix)
                {
                    latest_files[case as usize] = file_index;
                    file_counts[case as usize] += 1;
                }
            }
            start = end;
        }
        file_counts
    }
}
