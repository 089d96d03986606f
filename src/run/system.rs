//! One system's attempts at a suite's cases.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, TableCode};
use crate::run::metric::{Coverage, MetricMetadata};
use crate::run::storage::case_map::CaseMap;
use crate::run::storage::column::{Column, Values};
use crate::run::storage::index_vector::IndexVector;
use crate::run::storage::interner::StringInterner;
use crate::run::transcript::Transcripts;
use crate::run::value::{MissingReason, ReplyStatus, Value};

const MAX_METRICS: usize = 10_000;

/// Which attempt at a case a row belongs to.
#[derive(Clone, Copy, Debug)]
pub enum Repeat<'a> {
    /// The attempt with this label. In a file without repeats, every label is `""`.
    Labelled(&'a str),
    /// A new attempt, labelled 1, 2, 3 and so on.
    Next,
}

/// A model, provider or prompt under test.
#[derive(Debug, Default)]
pub struct System {
    pub name: Option<String>,
    pub metrics: IndexMap<String, Column, foldhash::fast::RandomState>,
    pub transcripts: Transcripts,
    /// The attempts whose reply came from a cache.
    pub cached_attempts: HashSet<u32>,
    /// By attempt. Attempts past the end are [`ReplyStatus::Unknown`].
    reply_statuses: Vec<ReplyStatus>,
    has_missing_replies: bool,
    /// Whether attempt `n` is the only attempt at case `n` and has no label, for every `n`.
    is_sequential: bool,
    /// By attempt.
    cases: IndexVector,
    /// By attempt, an index in `repeat_labels`.
    repeats: IndexVector,
    repeat_labels: StringInterner,
    first_attempts: CaseMap,
    later_attempts: RepeatIndex,
    /// By case, how many attempts [`Repeat::Next`] has added after the first.
    added_repeat_counts: HashMap<u32, u32>,
}

/// The attempts other than each case's first, by case and repeat.
#[derive(Debug, Default)]
struct RepeatIndex {
    /// By repeat, for the first [`Self::DENSE_REPEAT_COUNT`] labels.
    dense: Vec<CaseMap>,
    /// Further labels may each belong to a single case.
    sparse: HashMap<(u32, u32), u32>,
    attempt_count: usize,
}

impl RepeatIndex {
    const DENSE_REPEAT_COUNT: usize = 16;

    fn get_or_insert(&mut self, case: u32, repeat: u32, new_attempt: u32) -> u32 {
        let attempt = if repeat as usize >= Self::DENSE_REPEAT_COUNT {
            *self.sparse.entry((case, repeat)).or_insert(new_attempt)
        } else {
            self.dense
                .resize_with(Self::DENSE_REPEAT_COUNT, CaseMap::default);
            let attempts = &mut self.dense[repeat as usize];
            if let Some(attempt) = attempts.get(case) {
                return attempt;
            }
            attempts.insert(case, new_attempt);
            new_attempt
        };
        self.attempt_count += usize::from(attempt == new_attempt);
        attempt
    }
}

impl System {
    pub(crate) fn new(name: Option<&str>) -> Self {
        Self {
            name: name.map(str::to_owned),
            ..Self::default()
        }
    }

    /// The index of an attempt, which is added if it is new.
    #[inline(always)]
    pub fn get_or_add_attempt(&mut self, case: u32, repeat: Repeat<'_>) -> u32 {
        if matches!(repeat, Repeat::Labelled(""))
            && self.is_sequential
            && case as usize <= self.count_attempts()
        {
            if case as usize == self.count_attempts() {
                self.first_attempts.insert(case, case);
                self.cases.push(case);
                self.repeats.push(0);
            }
            return case;
        }
        self.find_or_add_attempt(case, repeat)
    }

    fn find_or_add_attempt(&mut self, case: u32, repeat: Repeat<'_>) -> u32 {
        self.is_sequential =
            self.count_attempts() == 0 && case == 0 && matches!(repeat, Repeat::Labelled(""));
        let first_attempt = self.first_attempts.get(case);
        let repeat = match (repeat, first_attempt) {
            (Repeat::Labelled(label), _) => self.repeat_labels.intern_name(label),
            (Repeat::Next, None) => self.repeat_labels.intern_name("1"),
            (Repeat::Next, Some(_)) => {
                let added_count = self.added_repeat_counts.entry(case).or_default();
                *added_count += 1;
                self.repeat_labels
                    .intern_name(&(*added_count + 1).to_string())
            }
        };
        let new_attempt = self.cases.len() as u32;
        let attempt = match first_attempt {
            Some(first) if self.repeats.get(first as usize) == Some(repeat) => first,
            Some(_) => self.later_attempts.get_or_insert(case, repeat, new_attempt),
            None => {
                self.first_attempts.insert(case, new_attempt);
                new_attempt
            }
        };
        if attempt == new_attempt {
            self.cases.push(case);
            self.repeats.push(repeat);
        }
        attempt
    }

    /// The index in `metrics` of the metric `name`, which is added if it is new. `metadata` is
    /// merged into that of an existing metric.
    pub fn get_or_add_metric(
        &mut self,
        name: &str,
        metadata: &MetricMetadata,
    ) -> Result<usize, Diagnostic> {
        if let Some((index, _, column)) = self.metrics.get_full_mut(name) {
            return match column.metadata.merge_metadata(metadata) {
                Ok(()) => Ok(index),
                Err(conflict) => Err(conflict.to_diagnostic(name)),
            };
        }
        if self.metrics.len() == MAX_METRICS {
            let message = "the run has more than 10,000 metrics";
            return Err(Diagnostic::new(TableCode::TooManyMetrics, message)
                .with_help("check that case ids are not being used as metric names"));
        }
        self.metrics
            .insert(name.to_owned(), Column::new(metadata.clone()));
        Ok(self.metrics.len() - 1)
    }

    /// Raises the reply status of `attempt` to `status`.
    pub fn set_reply_status(&mut self, attempt: u32, status: ReplyStatus) {
        let index = attempt as usize;
        if status <= self.get_reply_status(index) {
            return;
        }
        if self.reply_statuses.len() <= index {
            self.reply_statuses.resize(index + 1, ReplyStatus::Unknown);
        }
        self.reply_statuses[index] = status;
        self.has_missing_replies |= status >= ReplyStatus::Empty;
    }

    #[inline]
    pub fn get_reply_status(&self, attempt: usize) -> ReplyStatus {
        self.reply_statuses
            .get(attempt)
            .copied()
            .unwrap_or_default()
    }

    /// Whether any attempt is [`ReplyStatus::Empty`] or [`ReplyStatus::Failed`].
    pub fn has_missing_replies(&self) -> bool {
        self.has_missing_replies
    }

    #[inline]
    pub fn count_attempts(&self) -> usize {
        self.cases.len()
    }

    /// How many of the suite's cases this system attempted.
    pub fn count_cases(&self) -> usize {
        self.count_attempts() - self.later_attempts.attempt_count
    }

    /// Whether attempt `n` is the only attempt at case `n`, for every `n`.
    pub fn has_one_attempt_per_case(&self) -> bool {
        self.cases.is_identity()
    }

    pub fn has_case(&self, case: u32) -> bool {
        self.get_first_attempt(case).is_some()
    }

    #[inline]
    pub fn get_first_attempt(&self, case: u32) -> Option<u32> {
        self.first_attempts.get(case)
    }

    #[inline]
    pub fn get_case(&self, attempt: usize) -> u32 {
        self.cases.get(attempt).expect("an attempt of this system")
    }

    pub fn get_repeat_label(&self, attempt: usize) -> &str {
        self.repeat_labels.get(self.get_repeat(attempt) as u32)
    }

    pub(super) fn get_repeat_labels(&self) -> &StringInterner {
        &self.repeat_labels
    }

    /// The index of the attempt's label in [`Self::get_repeat_labels`].
    #[inline]
    pub(super) fn get_repeat(&self, attempt: usize) -> usize {
        self.repeats
            .get(attempt)
            .expect("an attempt of this system") as usize
    }

    /// The value of `column` for every attempt, in order.
    ///
    /// An attempt without a row is missing, unless the metric has no row on any case with that
    /// repeat label, as when latency is measured three times and accuracy once.
    pub fn collect_values(&self, column: &Column) -> Values {
        if let Some(values) = column.get_complete_values(self.count_attempts()) {
            return values.clone();
        }
        let absent = Value::Missing(MissingReason::Absent);
        let mut values = if column.metadata.coverage == Coverage::Listed {
            Values::from_repeated(Value::NotApplicable, self.count_attempts())
        } else if self.later_attempts.attempt_count == 0 {
            Values::from_repeated(absent, self.count_attempts())
        } else {
            self.mark_expected_attempts(column, absent)
        };
        for (attempt, value) in column.iter_rows() {
            values.set(attempt as usize, value);
        }
        values
    }

    /// `absent` for each attempt that should have a row in `column`, and otherwise not applicable.
    fn mark_expected_attempts(&self, column: &Column, absent: Value) -> Values {
        let mut is_measured = vec![false; self.repeat_labels.len()];
        for (attempt, _) in column.iter_rows() {
            is_measured[self.get_repeat(attempt as usize)] = true;
        }
        if !is_measured.contains(&false) {
            return Values::from_repeated(absent, self.count_attempts());
        }
        // A case without any measured repeat still needs a value, on its first attempt.
        let mut values = Values::from_repeated(Value::NotApplicable, self.count_attempts());
        for (attempt, case) in self.cases.iter().enumerate() {
            let first_attempt = self.get_first_attempt(case).expect("an attempted case") as usize;
            if attempt == first_attempt {
                values.set(attempt, absent);
            } else if is_measured[self.get_repeat(attempt)] {
                values.set(attempt, absent);
                if !is_measured[self.get_repeat(first_attempt)] {
                    values.set(first_attempt, Value::NotApplicable);
                }
            }
        }
        values
    }
}
