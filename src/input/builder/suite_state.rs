//! What the builder keeps between the files of one suite.

use crate::diagnostic::Diagnostic;
use crate::input::builder::case_registry::CaseRegistry;
use crate::input::builder::metric_names::MetricNames;
use crate::input::builder::prompt_check::{PromptUsage, check_prompt_usage};
use crate::input::builder::row_indexes::RowIndexes;
use crate::run::{FileDefect, PartialRunCause, Suite};

#[derive(Default)]
pub(crate) struct SuiteState {
    pub(super) cases: CaseRegistry,
    pub(super) metric_names: MetricNames,
    pub(super) prompt_usages: Vec<PromptUsage>,
    pub(super) row_indexes: RowIndexes,
}

impl SuiteState {
    /// Applies the checks that need all files of `suite`. Call it once, after the last file.
    pub(crate) fn finish_suite(self, suite: &mut Suite) -> Result<(), Diagnostic> {
        check_prompt_usage(&self.prompt_usages)?;
        self.cases.update_stale_ids(suite);
        for (path, row_count) in self.row_indexes.find_gaps() {
            let defect = FileDefect::RowIndexGap { row_count };
            suite
                .partial_causes
                .insert(PartialRunCause::IncompleteFile { path, defect });
        }
        Ok(())
    }
}
