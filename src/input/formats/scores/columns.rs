//! The columns of the score file, and the other names under which tables hold ids and text.

use crate::diagnostic::Diagnostic;
use crate::input::builder::record::is_dependence_key;
use crate::input::csv::Header;

/// The prefix of the columns that only `scores convert` writes.
pub(super) const EXTENSION_PREFIX: &str = "oloproof_";

/// The names of the id column, from the most to the least preferred.
pub(super) const ID_NAMES: [&str; 7] = [
    "case_id",
    "id",
    "test_id",
    "sample_id",
    "example_id",
    "item_id",
    "case",
];
/// Names of an id column that are used if the table has none of [`ID_NAMES`].
pub(super) const SECONDARY_ID_NAMES: [&str; 7] = [
    "test_case_id",
    "dataset_item_id",
    "task_id",
    "question_id",
    "query_id",
    "qid",
    "row_id",
];
/// Names of an id column that are used if the table has no prompt either. Most differ between runs.
pub(super) const FALLBACK_ID_NAMES: [&str; 8] = [
    "test_name",
    "test_case",
    "test",
    "trace_id",
    "span_id",
    "context.span_id",
    "uuid",
    "name",
];

/// What `NAME_id` identifies, if many cases share it.
const GROUP_NAMES: &str = "batch category config dataset eval evaluation experiment group job judge \
    model project prompt run suite system user variant";

/// Whether `name` is one of the words of `list`.
pub(super) fn is_listed(name: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Whether `name` is like `ticket_id`, and so may identify a case.
pub(super) fn is_item_id_name(name: &str) -> bool {
    name.strip_suffix("_id")
        .is_some_and(|item| !is_listed(item, GROUP_NAMES))
        && !is_dependence_key(name)
}

/// The first column that has a name, if that is like `ticket_id`.
pub(super) fn find_item_id_column(header: &Header) -> Option<usize> {
    let names = header.get_names();
    let column = names.iter().position(|name| !name.is_empty())?;
    is_item_id_name(&names[column]).then_some(column)
}

/// Names of a column that says how the system was configured, or how the input was rewritten.
pub(super) const CONFIGURATION_NAMES: [&str; 8] = [
    "variant",
    "technique",
    "strategy",
    "method",
    "approach",
    "condition",
    "config",
    "prompt_version",
];

/// A pair of one of these and one of [`ANSWER_NAMES`] is never read as a tag or metric.
pub(super) const PROMPT_NAMES: [&str; 3] = ["prompt", "input", "question"];
pub(super) const ANSWER_NAMES: [&str; 3] = ["answer", "output", "response"];

macro_rules! define_score_columns {
    ($($(#[$attribute:meta])* $variant:ident = $name:literal,)+) => {
        /// A column with a fixed meaning. The variants are in the order in which they are written.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum ScoreColumn {
            $($(#[$attribute])* $variant,)+
        }

        impl ScoreColumn {
            pub(super) const NAMES: &[&str] = &[$($name,)+];
        }
    };
}

define_score_columns! {
    CaseId = "case_id",
    System = "system",
    Repeat = "repeat",
    Criterion = "criterion",
    Passed = "passed",
    Score = "score",
    ScoreMin = "score_min",
    ScoreMax = "score_max",
    Judge = "judge",
    JudgeVersion = "judge_version",
    Deterministic = "deterministic",
    Better = "better",
    Applies = "applies",
    /// Why the row has no value. Tags are written before this column.
    MissingReason = "oloproof_gap",
    /// Where the case is in the original export.
    Location = "oloproof_place",
    /// The digest of the case's input.
    InputDigest = "oloproof_input",
    /// The digest of the rubric that the row's grader applied.
    RubricDigest = "oloproof_rubric",
    /// The id under which a labels file has the attempt's answer.
    AnswerId = "oloproof_answer_id",
    /// The digest of that answer's text.
    AnswerDigest = "oloproof_answer",
    /// `empty` or `failed`, if the attempt has no reply.
    ReplyStatus = "oloproof_reply",
    /// True if the attempt's reply came from a cache.
    Cached = "oloproof_cached",
    /// An object of the tags whose names cannot be columns.
    Tags = "oloproof_tags",
    /// A `MetricExtension`, on every row of its metric.
    Metric = "oloproof_metric",
    /// True on a row that is no attempt, and only states that its case or metric exists.
    Declares = "oloproof_declares",
    /// A `RunExtension`, on the first row.
    Run = "oloproof_run",
}

impl ScoreColumn {
    pub(super) fn as_str(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// Hands out each column of a header once.
pub(super) struct ColumnResolver<'a> {
    pub(super) header: &'a Header,
    is_claimed: Vec<bool>,
}

impl<'a> ColumnResolver<'a> {
    pub(super) fn new(header: &'a Header) -> Self {
        let is_claimed = vec![false; header.get_names().len()];
        Self { header, is_claimed }
    }

    pub(super) fn claim_column(
        &mut self,
        column: ScoreColumn,
    ) -> Result<Option<usize>, Diagnostic> {
        self.claim_name(column.as_str())
    }

    /// The column named `name`. Two spellings of the name are an error.
    pub(super) fn claim_name(&mut self, name: &str) -> Result<Option<usize>, Diagnostic> {
        let mut columns = self.header.iter_spellings(name);
        let Some(column) = columns.next() else {
            return Ok(None);
        };
        if let Some(second_column) = columns.next() {
            return Err(self.header.make_repetition_error(column, second_column));
        }
        self.claim_index(column);
        Ok(Some(column))
    }

    pub(super) fn claim_index(&mut self, column: usize) {
        self.is_claimed[column] = true;
    }

    pub(super) fn is_claimed(&self, column: usize) -> bool {
        self.is_claimed[column]
    }
}
