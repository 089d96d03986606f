//! A map from case indexes to indexes, in memory proportional to its number of entries.

use foldhash::HashMap;

use crate::run::storage::index_vector::IndexVector;

const VACANT: u32 = u32::MAX;
/// The dense part has at most this many slots per entry, plus [`MIN_DENSE_SLOTS`].
const MAX_SLOTS_PER_ENTRY: usize = 16;
const MIN_DENSE_SLOTS: usize = 64;

/// A vector indexed by case, with a hash map for cases far beyond its end.
///
/// A system or tag that covers few of a suite's cases would otherwise pay for all of them.
#[derive(Debug, Default)]
pub(crate) struct CaseMap {
    dense: IndexVector,
    sparse: HashMap<u32, u32>,
    entry_count: usize,
}

impl CaseMap {
    #[inline]
    pub(crate) fn get(&self, case: u32) -> Option<u32> {
        match self.dense.get(case as usize) {
            None | Some(VACANT) if self.sparse.is_empty() => None,
            None | Some(VACANT) => self.sparse.get(&case).copied(),
            value => value,
        }
    }

    /// Adds or replaces the entry for `case`.
    pub(crate) fn set_value(&mut self, case: u32, value: u32) {
        if let Some(entry) = self.sparse.get_mut(&case) {
            *entry = value;
        } else if self.get(case).is_some() {
            self.dense.set(case as usize, value, VACANT);
        } else {
            self.insert(case, value);
        }
    }

    /// Adds 1 to the value of `case`, which starts at 0, and returns the sum.
    pub(crate) fn increment_count(&mut self, case: u32) -> u32 {
        let count = self.get(case).unwrap_or(0) + 1;
        self.set_value(case, count);
        count
    }

    /// Adds an entry for `case`, which must not have one.
    #[inline(always)]
    pub(crate) fn insert(&mut self, case: u32, value: u32) {
        if (case as usize) < MIN_DENSE_SLOTS + MAX_SLOTS_PER_ENTRY * self.entry_count {
            self.dense.set(case as usize, value, VACANT);
        } else {
            self.sparse.insert(case, value);
        }
        self.entry_count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::CaseMap;

    #[test]
    fn entries_are_found_in_either_part() {
        let mut cases: Vec<u32> = (0..5_000).map(|index| index * 3).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut cases);
        let mut map = CaseMap::default();
        for &case in &cases {
            map.insert(case, case + 7);
        }
        assert!((1..1_000).contains(&map.sparse.len()));
        for case in 0..15_000 {
            assert_eq!(map.get(case), (case % 3 == 0).then_some(case + 7));
            let expected = if case % 3 == 0 { case + 8 } else { 1 };
            assert_eq!(map.increment_count(case), expected);
            assert_eq!(map.get(case), Some(expected));
        }
    }

    #[test]
    fn a_high_case_index_allocates_no_dense_slots() {
        let mut map = CaseMap::default();
        map.insert(90_000_000, 1);
        assert_eq!((map.get(90_000_000), map.dense.len()), (Some(1), 0));
    }
}
