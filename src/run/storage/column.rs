//! One system's values for one metric.

use std::collections::BTreeMap;

use crate::run::metric::MetricMetadata;
use crate::run::storage::index_vector::IndexVector;
use crate::run::value::{MissingReason, Value};

/// A [`Value`] in one byte, with its number kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Yes,
    No,
    Number,
    Missing(MissingReason),
    NotApplicable,
}

impl ValueKind {
    /// An exclusive upper bound on [`Self::to_code`].
    pub const CODE_COUNT: usize = 16;

    /// A distinct small integer for each kind.
    #[inline]
    pub fn to_code(self) -> usize {
        match self {
            Self::Yes => 0,
            Self::No => 1,
            Self::Number => 2,
            Self::NotApplicable => 3,
            Self::Missing(reason) => 4 + reason as usize,
        }
    }
}

/// A list of values that costs a byte each until one of them is a number.
#[derive(Clone, Debug, Default)]
pub struct Values {
    kinds: Vec<ValueKind>,
    /// Parallel to `kinds`, up to the last number.
    numbers: Vec<f64>,
}

impl Values {
    /// `count` copies of `value`.
    pub fn from_repeated(value: Value, count: usize) -> Self {
        let mut values = Self::default();
        if let Some(last_index) = count.checked_sub(1) {
            values.kinds = vec![values.store_value(last_index, value); count];
        }
        if let Value::Number(number) = value {
            values.numbers.fill(number);
        }
        values
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Value {
        match self.kinds[index] {
            ValueKind::Yes => Value::Verdict(true),
            ValueKind::No => Value::Verdict(false),
            ValueKind::Number => Value::Number(self.numbers[index]),
            ValueKind::Missing(reason) => Value::Missing(reason),
            ValueKind::NotApplicable => Value::NotApplicable,
        }
    }

    pub fn as_kinds(&self) -> &[ValueKind] {
        &self.kinds
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        let kind = self.store_value(self.kinds.len(), value);
        self.kinds.push(kind);
    }

    #[inline]
    pub fn set(&mut self, index: usize, value: Value) {
        self.kinds[index] = self.store_value(index, value);
    }

    /// The kind for a value, whose number is stored if it has one.
    #[inline(always)]
    fn store_value(&mut self, index: usize, value: Value) -> ValueKind {
        match value {
            Value::Verdict(true) => ValueKind::Yes,
            Value::Verdict(false) => ValueKind::No,
            Value::Number(number) => {
                if self.numbers.len() <= index {
                    self.numbers.resize(index + 1, 0.0);
                }
                self.numbers[index] = number;
                ValueKind::Number
            }
            Value::Missing(reason) => ValueKind::Missing(reason),
            Value::NotApplicable => ValueKind::NotApplicable,
        }
    }
}

impl FromIterator<Value> for Values {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let values = values.into_iter();
        let mut collected = Self {
            kinds: Vec::with_capacity(values.size_hint().0),
            numbers: Vec::new(),
        };
        for value in values {
            collected.push(value);
        }
        collected
    }
}

/// The rows that the files hold for one system and metric, in the order they were read.
#[derive(Debug)]
pub struct Column {
    pub metadata: MetricMetadata,
    /// How many attempts a safety evaluator found each sub-category in.
    pub findings: BTreeMap<String, u64>,
    /// By attempt, a digest of the rubric that a model grader applied, where the export has it.
    pub rubric_digests: foldhash::HashMap<u32, u64>,
    attempts: IndexVector,
    values: Values,
    /// One more than the latest attempt.
    attempt_bound: u32,
    /// A bit per attempt, kept only once rows have come out of order.
    recorded_attempts: Option<Vec<u64>>,
}

impl Column {
    pub fn new(metadata: MetricMetadata) -> Self {
        Self {
            metadata,
            findings: BTreeMap::new(),
            rubric_digests: foldhash::HashMap::default(),
            attempts: IndexVector::default(),
            values: Values::default(),
            attempt_bound: 0,
            recorded_attempts: None,
        }
    }

    /// Records an attempt's value. False, with nothing recorded, if it has one already.
    #[must_use]
    #[inline(always)]
    pub fn push(&mut self, attempt: u32, value: Value) -> bool {
        if self.recorded_attempts.is_none() && attempt < self.attempt_bound {
            self.build_attempt_bitmap();
        }
        if self
            .recorded_attempts
            .as_mut()
            .is_some_and(|recorded_attempts| !mark_attempt(recorded_attempts, attempt))
        {
            return false;
        }
        self.attempt_bound = attempt + 1;
        self.attempts.push(attempt);
        self.values.push(value);
        true
    }

    #[cold]
    fn build_attempt_bitmap(&mut self) {
        let recorded_attempts = self.recorded_attempts.insert(Vec::new());
        for attempt in self.attempts.iter() {
            mark_attempt(recorded_attempts, attempt);
        }
    }

    /// The values, if there is one for each of `attempt_count` attempts, in order.
    pub(crate) fn get_complete_values(&self, attempt_count: usize) -> Option<&Values> {
        (self.recorded_attempts.is_none() && self.values.len() == attempt_count)
            .then_some(&self.values)
    }

    pub fn count_rows(&self) -> usize {
        self.values.len()
    }

    /// Each row's attempt and value.
    pub fn iter_rows(&self) -> impl Iterator<Item = (u32, Value)> {
        self.attempts.iter().zip(self.values.iter())
    }
}

/// Sets an attempt's bit. False if it was set already.
#[inline(always)]
fn mark_attempt(recorded_attempts: &mut Vec<u64>, attempt: u32) -> bool {
    let (word, bit) = (attempt as usize / 64, 1 << (attempt % 64));
    if recorded_attempts.len() <= word {
        recorded_attempts.resize(word + 1, 0);
    }
    let is_new = recorded_attempts[word] & bit == 0;
    recorded_attempts[word] |= bit;
    is_new
}
