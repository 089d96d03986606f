//! The hash index of a set of names.
//!
//! At ten million names a lookup's cost is its cache misses. A general hash table takes two for
//! each, one after the other, and safe Rust cannot make it prefetch. Here a lookup reads one cache
//! line, and [`HashIndex::prefetch_buckets`] overlaps the reads of a batch.

use std::hint::{black_box, select_unpredictable};

use wide::u8x16;

const SLOTS_PER_BUCKET: usize = 12;
/// The mean number of names per bucket at which the index is full.
const MAX_BUCKET_LOAD: usize = 9;
/// The index in [`Bucket::tags`] of the number of occupied slots.
const LENGTH_INDEX: usize = 15;

/// One cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
struct Bucket {
    /// By slot, a nonzero byte of the name's hash, or 0 if the slot is empty.
    tags: [u8; 16],
    ids: [u32; SLOTS_PER_BUCKET],
}

impl Bucket {
    /// A bit for each slot whose tag is that of `hash`.
    #[inline(always)]
    fn match_tags(&self, hash: u64) -> u32 {
        let matches = u8x16::from_array(self.tags).simd_eq(u8x16::splat(compute_tag(hash)));
        matches.to_bitmask() & ((1 << SLOTS_PER_BUCKET) - 1)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        usize::from(self.tags[LENGTH_INDEX]) >= SLOTS_PER_BUCKET
    }
}

#[inline(always)]
fn compute_tag(hash: u64) -> u8 {
    (hash as u8).max(1)
}

/// Open addressing by bucket: a name whose bucket is full goes to the next one.
#[derive(Debug)]
pub(crate) struct HashIndex {
    buckets: Vec<Bucket>,
}

impl HashIndex {
    /// An empty index with capacity for more than `name_count` names.
    pub(crate) fn new(name_count: usize) -> Self {
        Self {
            buckets: vec![Bucket::default(); name_count / MAX_BUCKET_LOAD + 1],
        }
    }

    #[inline]
    pub(crate) fn has_capacity_for(&self, name_count: usize) -> bool {
        name_count <= self.buckets.len() * MAX_BUCKET_LOAD
    }

    #[inline(always)]
    fn get_home_index(&self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn get_next_index(&self, bucket_index: usize) -> usize {
        Some(bucket_index + 1)
            .filter(|&next_index| next_index < self.buckets.len())
            .unwrap_or(0)
    }

    /// Brings the buckets of `hashes` into the cache.
    #[inline(never)]
    pub(crate) fn prefetch_buckets(&self, hashes: &[u64]) {
        let buckets = hashes
            .iter()
            .map(|&hash| &self.buckets[self.get_home_index(hash)]);
        black_box(buckets.fold(0, |checksum, bucket| checksum ^ bucket.ids[0]));
    }

    /// The id that a name with `hash` most likely has, if any. It may miss a name that is indexed.
    #[inline(always)]
    pub(crate) fn guess_id(&self, hash: u64) -> Option<u32> {
        let bucket = &self.buckets[self.get_home_index(hash)];
        let matches = bucket.match_tags(hash);
        let slot = (matches | 1 << (SLOTS_PER_BUCKET - 1)).trailing_zeros();
        select_unpredictable(matches == 0, None, Some(bucket.ids[slot as usize]))
    }

    /// The first id with `hash` that satisfies `is_match`.
    #[inline(always)]
    pub(crate) fn find_id(&self, hash: u64, mut is_match: impl FnMut(u32) -> bool) -> Option<u32> {
        let mut bucket_index = self.get_home_index(hash);
        loop {
            let bucket = &self.buckets[bucket_index];
            let mut matches = bucket.match_tags(hash);
            while matches != 0 {
                let id = bucket.ids[matches.trailing_zeros() as usize];
                if is_match(id) {
                    return Some(id);
                }
                matches &= matches - 1;
            }
            if !bucket.is_full() {
                return None;
            }
            bucket_index = self.get_next_index(bucket_index);
        }
    }

    /// Adds an id, for which the index must have capacity.
    #[inline(always)]
    pub(crate) fn insert_id(&mut self, hash: u64, id: u32) {
        let mut bucket_index = self.get_home_index(hash);
        while self.buckets[bucket_index].is_full() {
            bucket_index = self.get_next_index(bucket_index);
        }
        let bucket = &mut self.buckets[bucket_index];
        let slot = usize::from(bucket.tags[LENGTH_INDEX]);
        bucket.ids[slot] = id;
        bucket.tags[slot] = compute_tag(hash);
        bucket.tags[LENGTH_INDEX] += 1;
    }
}
