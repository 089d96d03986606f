//! A set of cases.

/// A set of a suite's cases, in ascending order.
#[derive(Clone, Debug)]
pub(crate) enum CaseSet {
    /// Every case of a suite with this many.
    All(u32),
    Listed(Vec<u32>),
}

impl Default for CaseSet {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl CaseSet {
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        let (case_count, listed) = match self {
            Self::All(case_count) => (*case_count, &[][..]),
            Self::Listed(cases) => (0, &cases[..]),
        };
        (0..case_count).chain(listed.iter().copied())
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::All(case_count) => *case_count as usize,
            Self::Listed(cases) => cases.len(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn contains(&self, case: u32) -> bool {
        match self {
            Self::All(_) => true,
            Self::Listed(cases) => cases.binary_search(&case).is_ok(),
        }
    }

    /// Removes `excluded_cases`, which must be in ascending order.
    pub(crate) fn remove_cases(&mut self, excluded_cases: &[u32]) {
        if !excluded_cases.is_empty() {
            *self = Self::Listed(
                self.iter()
                    .filter(|case| excluded_cases.binary_search(case).is_err())
                    .collect(),
            );
        }
    }
}
