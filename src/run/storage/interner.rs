//! Interned strings, with ids in order of insertion.
//!
//! Interner crates hash every string. This one needs no index for ids that arrive in order.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::fast::RandomState;

use crate::run::storage::hash_index::HashIndex;
use crate::run::storage::index_vector::IndexVector;

/// How many names are looked up together: enough to keep memory busy, and few enough to stay in cache.
const BATCH_SIZE: usize = 256;
/// The greatest factor by which one rebuild enlarges the index, whatever growth is expected.
const MAX_INDEX_GROWTH: f64 = 8.0;

/// A set of strings in one allocation: ten million case ids cost little more than their text.
///
/// It holds up to 4 GiB of text.
#[derive(Debug, Default)]
pub struct StringInterner {
    text: String,
    ends: IndexVector,
    /// Names that arrive in ascending order are new without a lookup, so there is no index until
    /// one does not, or one is searched for.
    index: OnceLock<HashIndex>,
    hasher: RandomState,
    /// The name that was interned last.
    latest: u32,
    tracker: UseTracker,
    /// See [`Self::set_expected_growth`].
    expected_growth: f64,
}

/// Which names have been interned since a point in time.
#[derive(Debug, Default)]
struct UseTracker {
    /// How many names there were then.
    initial_count: u32,
    /// Those of them that were interned again, possibly with duplicates.
    reused_ids: Vec<u32>,
}

impl StringInterner {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of all the names together.
    pub fn count_bytes(&self) -> usize {
        self.text.len()
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> &str {
        &self.text[self.get_span(id)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|id| self.get(id))
    }

    /// Whether `name` is the one with this id.
    #[inline(always)]
    pub fn is_equal(&self, id: u32, name: &str) -> bool {
        are_names_equal(self.get_bytes(id), name.as_bytes())
    }

    pub fn find_id(&self, name: &str) -> Option<u32> {
        self.find_hashed(name, self.compute_hash(name.as_bytes()))
    }

    /// The id here of each of `others`' names, faster than one at a time if the sets are large.
    pub fn find_all(&self, others: &Self) -> impl Iterator<Item = Option<u32>> {
        (0..others.len() as u32)
            .step_by(BATCH_SIZE)
            .flat_map(move |first| {
                let batch = first..(first + BATCH_SIZE as u32).min(others.len() as u32);
                // Two runs of one suite are usually in the same order.
                if batch.end as usize <= self.len()
                    && batch.clone().all(|id| self.is_equal(id, others.get(id)))
                {
                    return batch.map(Some).collect::<Vec<_>>();
                }
                let names: Vec<&str> = batch.map(|id| others.get(id)).collect();
                let (hashes, guessed_ids) = self.prefetch_batch(&names);
                let mut ids = Vec::with_capacity(names.len());
                for ((name, hash), id) in names.into_iter().zip(hashes).zip(guessed_ids) {
                    let guessed_id = self.is_id_of(id, name).then_some(id);
                    ids.push(guessed_id.or_else(|| self.find_hashed(name, hash)));
                }
                ids
            })
    }

    /// The id of `name`, which is added if it is new.
    #[inline]
    pub fn intern_name(&mut self, name: &str) -> u32 {
        // A few names in no order, as a tag's values are, make a prediction cost more than a lookup.
        let predicted_id = if self.len() <= BATCH_SIZE && self.index.get().is_some() {
            None
        } else {
            self.predict_id(name)
        };
        let id = predicted_id
            .unwrap_or_else(|| self.find_or_add(name, self.compute_hash(name.as_bytes())));
        self.record_use(id)
    }

    /// Interns each name and adds its id to `ids`, faster than one at a time if the set is large.
    pub fn intern_all<S: AsRef<str>>(
        &mut self,
        mut names: impl Iterator<Item = S>,
        ids: &mut Vec<u32>,
    ) {
        let mut batch = Vec::new();
        while let Some(name) = names.next() {
            if let Some(id) = self.predict_id(name.as_ref()) {
                ids.push(self.record_use(id));
                continue;
            }
            batch.clear();
            batch.push(name);
            batch.extend(names.by_ref().take(BATCH_SIZE - 1));
            let (hashes, guessed_ids) = self.prefetch_batch(&batch);
            for ((name, &hash), &guessed_id) in batch.iter().zip(&hashes).zip(&guessed_ids) {
                let id = if self.is_id_of(guessed_id, name.as_ref()) {
                    guessed_id
                } else {
                    self.find_or_add(name.as_ref(), hash)
                };
                ids.push(self.record_use(id));
            }
        }
    }

    /// States that the set will likely grow to `factor` times its size, and `max_byte_count` at most.
    /// That spares most of the copies of its text and the rebuilds of its index.
    pub fn set_expected_growth(&mut self, factor: f64, max_byte_count: usize) {
        self.expected_growth = factor * 1.05;
        let byte_count = (self.text.len() as f64 * factor) as usize;
        if byte_count.min(max_byte_count) > self.text.capacity() {
            // Memory that is reserved and not used is never resident, and failure changes nothing.
            let reserved_count = (byte_count * 2).min(max_byte_count);
            let _ = self.text.try_reserve(reserved_count - self.text.len());
        }
    }

    /// Starts to record which names are interned.
    pub fn start_tracking(&mut self) {
        self.tracker = UseTracker {
            initial_count: self.len() as u32,
            reused_ids: Vec::new(),
        };
    }

    /// The names interned since [`Self::start_tracking`], in order. Recording stops.
    pub fn take_tracked(&mut self) -> impl Iterator<Item = u32> + use<> {
        let UseTracker {
            initial_count,
            mut reused_ids,
        } = std::mem::take(&mut self.tracker);
        reused_ids.sort_unstable();
        reused_ids.dedup();
        reused_ids
            .into_iter()
            .chain(initial_count..self.len() as u32)
    }

    #[inline(always)]
    fn record_use(&mut self, id: u32) -> u32 {
        if id < self.tracker.initial_count && self.tracker.reused_ids.last() != Some(&id) {
            self.tracker.reused_ids.push(id);
        }
        self.latest = id;
        id
    }

    #[inline(always)]
    fn get_span(&self, id: u32) -> Range<usize> {
        let start = if id == 0 { 0 } else { self.get_end(id - 1) };
        start..self.get_end(id)
    }

    #[inline(always)]
    fn get_end(&self, id: u32) -> usize {
        self.ends.get(id as usize).expect("the id of a name") as usize
    }

    #[inline(always)]
    fn get_bytes(&self, id: u32) -> &[u8] {
        &self.text.as_bytes()[self.get_span(id)]
    }

    #[inline(always)]
    fn compute_hash(&self, name: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        hasher.finish()
    }

    /// The id of a name that comes in one of the usual orders: the same again, the next in a
    /// second pass over them, or a new one that is greater than all before it.
    #[inline(always)]
    fn predict_id(&mut self, name: &str) -> Option<u32> {
        let Some(last) = (self.len() as u32).checked_sub(1) else {
            return Some(self.append_name(name));
        };
        let (latest, bytes) = (self.get_bytes(self.latest), name.as_bytes());
        match compare_names(bytes, latest) {
            Ordering::Equal => Some(self.latest),
            Ordering::Greater if self.latest == last && self.index.get().is_none() => {
                Some(self.append_name(name))
            }
            _ => {
                let next = if self.latest == last {
                    0
                } else {
                    self.latest + 1
                };
                self.is_equal(next, name).then_some(next)
            }
        }
    }

    #[inline(always)]
    fn append_name(&mut self, name: &str) -> u32 {
        self.text.push_str(name);
        self.ends
            .push(u32::try_from(self.text.len()).expect("names take less than 4 GiB"));
        self.len() as u32 - 1
    }

    #[inline(always)]
    fn get_or_build_index(&self) -> &HashIndex {
        self.index.get_or_init(|| self.build_index(self.len()))
    }

    /// An index of every name, with capacity for `capacity` names.
    #[inline(never)]
    fn build_index(&self, capacity: usize) -> HashIndex {
        let mut index = HashIndex::new(capacity);
        let mut hashes = Vec::new();
        for first in (0..self.len() as u32).step_by(BATCH_SIZE) {
            let ids = (first..self.len() as u32).take(BATCH_SIZE);
            hashes.extend(ids.map(|id| self.compute_hash(self.get_bytes(id))));
            index.prefetch_buckets(&hashes);
            for (hash, id) in hashes.drain(..).zip(first..) {
                index.insert_id(hash, id);
            }
        }
        index
    }

    #[inline(always)]
    fn find_hashed(&self, name: &str, hash: u64) -> Option<u32> {
        self.get_or_build_index()
            .find_id(hash, |id| self.is_equal(id, name))
    }

    #[inline(always)]
    fn find_or_add(&mut self, name: &str, hash: u64) -> u32 {
        if let Some(id) = self.find_hashed(name, hash) {
            return id;
        }
        let id = self.append_name(name);
        let name_count = id as usize + 1;
        match self.index.get_mut() {
            Some(index) if index.has_capacity_for(name_count) => index.insert_id(hash, id),
            _ => self.grow_index(),
        }
        id
    }

    #[cold]
    fn grow_index(&mut self) {
        // The old index goes first, so that the two are never in memory together.
        drop(self.index.take());
        // The smallest step comes first, and the last reaches the expected size.
        let growth = self.expected_growth.max(2.0);
        let step_count = growth.log(MAX_INDEX_GROWTH).ceil();
        let factor = growth / MAX_INDEX_GROWTH.powf(step_count - 1.0);
        let capacity = (self.len() as f64 * factor.max(2.0)) as usize;
        self.index = self.build_index(capacity).into();
    }

    /// The hash of each of at most [`BATCH_SIZE`] names, and the id that it most likely has.
    ///
    /// One lookup is a chain of cache misses; here each link is a loop of independent reads, which
    /// the processor overlaps.
    #[inline(always)]
    fn prefetch_batch<S: AsRef<str>>(&self, names: &[S]) -> ([u64; BATCH_SIZE], [u32; BATCH_SIZE]) {
        let (mut hashes, mut ids) = ([0; BATCH_SIZE], [0; BATCH_SIZE]);
        for (hash, name) in hashes.iter_mut().zip(names) {
            *hash = self.compute_hash(name.as_ref().as_bytes());
        }
        if !self.is_empty() {
            self.guess_ids(&hashes[..names.len()], &mut ids[..names.len()]);
        }
        (hashes, ids)
    }

    #[inline(never)]
    fn guess_ids(&self, hashes: &[u64], ids: &mut [u32]) {
        let index = self.get_or_build_index();
        index.prefetch_buckets(hashes);
        for (id, &hash) in ids.iter_mut().zip(hashes) {
            *id = index.guess_id(hash).unwrap_or(0);
        }
        self.ends.prefetch_elements(ids);
        let mut spans = [const { 0..0 }; BATCH_SIZE];
        for (span, &id) in spans.iter_mut().zip(&*ids) {
            *span = self.get_span(id);
        }
        let get_byte = |offset: usize| self.text.as_bytes().get(offset).copied().unwrap_or(0);
        black_box(spans[..ids.len()].iter().fold(0, |checksum, span| {
            checksum ^ get_byte(span.start) ^ get_byte(span.end)
        }));
    }

    /// Whether `id` is an id, and that of `name`.
    #[inline(always)]
    fn is_id_of(&self, id: u32, name: &str) -> bool {
        (id as usize) < self.len() && self.is_equal(id, name)
    }
}

/// Compares a name of 8 to 16 bytes as two words, with no branch on its content.
#[inline(always)]
fn are_names_equal(left: &[u8], right: &[u8]) -> bool {
    let get_words = |name: &[u8]| {
        let (head, tail) = (name.first_chunk()?, name.last_chunk()?);
        Some((u64::from_ne_bytes(*head), u64::from_ne_bytes(*tail)))
    };
    let (Some(left_words), Some(right_words)) = (get_words(left), get_words(right)) else {
        return left == right;
    };
    let difference = (left_words.0 ^ right_words.0)
        | (left_words.1 ^ right_words.1)
        | (left.len() ^ right.len()) as u64;
    if right.len() <= 16 {
        difference == 0
    } else {
        difference == 0 && left == right
    }
}

/// Orders by length and then by bytes, so that `case-10` follows `case-9`.
///
/// Names are short, so comparing 8 bytes at a time costs less than a call to `memcmp`.
#[inline(always)]
fn compare_names(left: &[u8], right: &[u8]) -> Ordering {
    if left.len() != right.len() {
        return left.len().cmp(&right.len());
    }
    let (Some(left_tail), Some(right_tail)) = (left.last_chunk(), right.last_chunk()) else {
        return left.iter().cmp(right);
    };
    let mut words = left.as_chunks().0.iter().zip(right.as_chunks().0);
    let (left_word, right_word) = words
        .find(|(left_word, right_word)| left_word != right_word)
        .unwrap_or((left_tail, right_tail));
    u64::from_be_bytes(*left_word).cmp(&u64::from_be_bytes(*right_word))
}
