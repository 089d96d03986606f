//! One system's attempts by case, and the number of attempts that each case should have.

use crate::run::system::System;

/// A system's attempts, sorted by case and then by repeat.
pub(crate) struct AttemptIndex {
    attempts: Vec<u32>,
    /// By case, the offset of its first attempt. The last entry is the number of attempts.
    offsets: Vec<u32>,
    /// If the system attempted few cases, those in ascending order. `offsets` is then by position in this list.
    sparse_cases: Option<Vec<u32>>,
    /// By repeat, its rank. `None` if the labels have no order.
    label_ranks: Option<Vec<u32>>,
}

/// The number of attempts per case.
#[derive(Clone, Copy)]
pub(crate) struct AttemptCounts {
    pub(crate) max: u32,
    /// The upper median over the attempted cases.
    pub(crate) median: u32,
    /// The number that the evaluation made at each case, if it omits the rows of some attempts.
    pub(crate) planned: u32,
    /// Whether a case lacks a repeat label that most cases have, and has a later one.
    pub(crate) has_label_gaps: bool,
}

impl AttemptCounts {
    const SINGLE: Self = Self {
        max: 1,
        median: 1,
        planned: 1,
        has_label_gaps: false,
    };
}

impl AttemptIndex {
    /// A counting sort, whose cost does not depend on `case_count` if `is_sparse`.
    pub(crate) fn new(case_count: usize, system: &System, is_sparse: bool) -> Self {
        let attempt_count = system.count_attempts();
        let mut index = Self {
            attempts: vec![0; attempt_count],
            offsets: Vec::new(),
            sparse_cases: None,
            label_ranks: None,
        };
        if is_sparse {
            let cases = index.sparse_cases.insert(
                (0..attempt_count)
                    .map(|attempt| system.get_case(attempt))
                    .collect(),
            );
            cases.sort_unstable();
            cases.dedup();
        }
        let mut offsets = vec![0_u32; index.sparse_cases.as_ref().map_or(case_count, Vec::len) + 1];
        for attempt in 0..attempt_count {
            offsets[index
                .find_position(system.get_case(attempt))
                .expect("an attempted case")] += 1;
        }
        for position in 1..offsets.len() {
            offsets[position] += offsets[position - 1];
        }
        for attempt in (0..attempt_count).rev() {
            let offset = &mut offsets[index
                .find_position(system.get_case(attempt))
                .expect("an attempted case")];
            *offset -= 1;
            index.attempts[*offset as usize] = attempt as u32;
        }
        index.offsets = offsets;
        if attempt_count > system.count_cases() {
            index.sort_by_repeat(system);
        }
        index
    }

    /// Rows may be in order of completion, or sorted by result, so numbered labels override their order.
    fn sort_by_repeat(&mut self, system: &System) {
        self.label_ranks = rank_numbered_labels(system.get_repeat_labels().iter());
        let Some(ranks) = &self.label_ranks else {
            return;
        };
        for &[start, end] in self.offsets.array_windows() {
            self.attempts[start as usize..end as usize]
                .sort_by_key(|&attempt| ranks[system.get_repeat(attempt as usize)]);
        }
    }

    #[inline]
    fn find_position(&self, case: u32) -> Option<usize> {
        match &self.sparse_cases {
            None => Some(case as usize),
            Some(cases) => cases.binary_search(&case).ok(),
        }
    }

    #[inline]
    pub(crate) fn get_attempts(&self, case: u32) -> &[u32] {
        match self.find_position(case) {
            Some(position) => {
                &self.attempts[self.offsets[position] as usize..self.offsets[position + 1] as usize]
            }
            None => &[],
        }
    }

    /// The attempts at each attempted case.
    fn iter_cases(&self) -> impl Iterator<Item = &[u32]> {
        self.offsets
            .array_windows()
            .map(|&[start, end]| &self.attempts[start as usize..end as usize])
            .filter(|attempts| !attempts.is_empty())
    }

    /// `system` must be the one that was indexed.
    pub(crate) fn compute_counts(&self, system: &System) -> AttemptCounts {
        if self.attempts.len() == system.count_cases() {
            return AttemptCounts::SINGLE;
        }
        let mut counts: Vec<u32> = self.iter_cases().map(|case| case.len() as u32).collect();
        let case_count = counts.len();
        let median = *counts.select_nth_unstable(case_count / 2).1;
        let (shared_label_count, has_label_gaps) = self.inspect_labels(system);
        let max = counts.iter().copied().fold(1, u32::max);
        // Cases that use different labels, such as seeds, can share more than any of them has.
        let mut planned = median.max(shared_label_count.min(max));
        // Where many cases are below the median, the median has lost attempts too. A count of twice
        // the median or more is that of a test that the suite lists twice.
        if counts.iter().filter(|&&count| count < median).count() * 20 > case_count {
            let single_counts = counts.iter().copied().filter(|&count| count < 2 * median);
            planned = single_counts.fold(planned, u32::max);
        }
        AttemptCounts {
            max,
            median,
            planned,
            has_label_gaps,
        }
    }

    /// The number of repeat labels that at least half of the cases have, and whether a case lacks one
    /// of them and has a later one.
    fn inspect_labels(&self, system: &System) -> (u32, bool) {
        let mut case_counts = vec![0_usize; system.get_repeat_labels().len()];
        for attempt in 0..system.count_attempts() {
            case_counts[system.get_repeat(attempt)] += 1;
        }
        let is_shared = |repeat: &usize| case_counts[*repeat] * 2 >= system.count_cases();
        let mut shared_repeats: Vec<usize> = (0..case_counts.len()).filter(is_shared).collect();
        let Some(ranks) = &self.label_ranks else {
            return (shared_repeats.len() as u32, false);
        };
        shared_repeats.sort_unstable_by_key(|&repeat| ranks[repeat]);
        let has_gaps = self.iter_cases().any(|attempts| {
            let repeats = attempts
                .iter()
                .map(|&attempt| system.get_repeat(attempt as usize));
            repeats
                .filter(is_shared)
                .zip(&shared_repeats)
                .any(|(repeat, &expected_repeat)| repeat != expected_repeat)
        });
        (shared_repeats.len() as u32, has_gaps)
    }
}

/// By label, its rank in numeric order. `None` unless the labels differ only in their digits.
fn rank_numbered_labels<'a>(labels: impl Iterator<Item = &'a str> + Clone) -> Option<Vec<u32>> {
    let strip_digits = |label: &'a str| label.bytes().filter(|byte| !byte.is_ascii_digit());
    let first_label = labels.clone().next()?;
    let mut keys = Vec::new();
    for (index, label) in labels.enumerate() {
        if !strip_digits(label).eq(strip_digits(first_label)) {
            return None;
        }
        let numbers = label
            .split(|character: char| !character.is_ascii_digit())
            .map(|digits| digits.trim_start_matches('0'))
            .map(|digits| (digits.len(), digits));
        keys.push((numbers.collect::<Vec<_>>(), index));
    }
    keys.sort_unstable();
    let mut ranks = vec![0; keys.len()];
    for (rank, (_, index)) in (0..).zip(keys) {
        ranks[index] = rank;
    }
    Some(ranks)
}
