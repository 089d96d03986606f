//! One tag's values on a suite's cases.

use foldhash::HashMap;

use crate::run::storage::case_map::CaseMap;
use crate::run::storage::interner::StringInterner;

/// An attribute of cases, such as their plugin or language. A case may have several values.
#[derive(Debug, Default)]
pub struct Tag {
    pub values: StringInterner,
    /// A case whose rows disagree on this tag. Such a tag cannot select or cluster cases.
    pub conflicting_case: Option<u32>,
    first_values: CaseMap,
    /// By case, its values after the first.
    later_values: HashMap<u32, Vec<u32>>,
}

impl Tag {
    /// The indexes in `values` of the values of `case`.
    #[inline]
    pub fn get_values(&self, case: u32) -> impl Iterator<Item = u32> {
        let later_values = self.get_later_values(case).iter().copied();
        self.first_values.get(case).into_iter().chain(later_values)
    }

    #[inline]
    fn get_later_values(&self, case: u32) -> &[u32] {
        if self.later_values.is_empty() {
            return &[];
        }
        self.later_values.get(&case).map_or(&[], Vec::as_slice)
    }

    /// Whether any case has more than one value.
    pub fn has_lists(&self) -> bool {
        !self.later_values.is_empty()
    }

    /// Adds `value` to the values of `case`, unless it is one of them.
    #[inline]
    pub fn add_value(&mut self, case: u32, value: &str) {
        let previous_count = self.values.len();
        let value = self.values.intern_name(value);
        let Some(first_value) = self.first_values.get(case) else {
            self.first_values.insert(case, value);
            return;
        };
        // A new value skips the search, which is quadratic for a column that differs on every row.
        let is_new = value as usize == previous_count;
        if first_value != value && (is_new || !self.get_later_values(case).contains(&value)) {
            self.later_values.entry(case).or_default().push(value);
        }
    }

    /// Records the values that one row gives `case`, and whether they conflict with those of an
    /// earlier row. Empty `values` never conflict.
    #[inline]
    pub fn set_values<S: AsRef<str>>(&mut self, case: u32, values: &[S]) {
        let previous_count = self.count_values(case);
        for value in values {
            self.add_value(case, value.as_ref());
        }
        if previous_count > 0
            && !values.is_empty()
            && (self.count_values(case) > previous_count || values.len() < previous_count)
        {
            self.conflicting_case.get_or_insert(case);
        }
    }

    #[inline]
    fn count_values(&self, case: u32) -> usize {
        match self.first_values.get(case) {
            Some(_) => 1 + self.get_later_values(case).len(),
            None => 0,
        }
    }
}
