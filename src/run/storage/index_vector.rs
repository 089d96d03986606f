//! A vector of indexes that allocates nothing while it is an arithmetic sequence.

/// Most index columns of a run are `0, 1, 2, …` or one repeated value.
#[derive(Clone, Debug)]
pub(crate) enum IndexVector {
    ArithmeticSequence { first: u32, step: u32, len: u32 },
    Materialized(Vec<u32>),
}

impl Default for IndexVector {
    fn default() -> Self {
        Self::ArithmeticSequence {
            first: 0,
            step: 0,
            len: 0,
        }
    }
}

impl IndexVector {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::ArithmeticSequence { len, .. } => *len as usize,
            Self::Materialized(values) => values.len(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<u32> {
        match *self {
            Self::ArithmeticSequence { first, step, len } if index < len as usize => {
                Some(first.wrapping_add(step.wrapping_mul(index as u32)))
            }
            Self::ArithmeticSequence { .. } => None,
            Self::Materialized(ref values) => values.get(index).copied(),
        }
    }

    /// Brings the elements at `indexes` into the cache.
    #[inline(never)]
    pub(crate) fn prefetch_elements(&self, indexes: &[u32]) {
        if let Self::Materialized(values) = self {
            let elements = indexes.iter().map(|&index| values[index as usize]);
            std::hint::black_box(elements.fold(0, |checksum, element| checksum ^ element));
        }
    }

    /// Whether the vector is `0, 1, 2, …`.
    pub(crate) fn is_identity(&self) -> bool {
        match *self {
            Self::ArithmeticSequence { first, step, len } => first == 0 && (step == 1 || len < 2),
            Self::Materialized(_) => false,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        (0..self.len()).map_while(|index| self.get(index))
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, value: u32) {
        match self {
            Self::ArithmeticSequence { first, step, len }
                if first.wrapping_add(step.wrapping_mul(*len)) == value =>
            {
                *len += 1;
            }
            Self::ArithmeticSequence { .. } => self.push_irregular(value),
            Self::Materialized(values) => values.push(value),
        }
    }

    /// Adds a value that is not the next term of the sequence.
    #[cold]
    fn push_irregular(&mut self, value: u32) {
        match self {
            Self::ArithmeticSequence {
                first,
                len: len @ 0,
                ..
            } => (*first, *len) = (value, 1),
            Self::ArithmeticSequence {
                first,
                step,
                len: len @ 1,
            } => {
                (*step, *len) = (value.wrapping_sub(*first), 2);
            }
            _ => self.materialize_values().push(value),
        }
    }

    /// Sets the element at `index`. Any elements that are added before it are `padding`.
    #[inline(always)]
    pub(crate) fn set(&mut self, index: usize, value: u32, padding: u32) {
        if index < self.len() {
            self.materialize_values()[index] = value;
            return;
        }
        while self.len() < index {
            self.push(padding);
        }
        self.push(value);
    }

    #[inline(never)]
    fn materialize_values(&mut self) -> &mut Vec<u32> {
        if let Self::ArithmeticSequence { .. } = self {
            *self = Self::Materialized(self.iter().collect());
        }
        match self {
            Self::Materialized(values) => values,
            Self::ArithmeticSequence { .. } => unreachable!("the sequence was materialized"),
        }
    }
}
