//! Digests of text.

use sha2::{Digest, Sha256};

/// The first 64 bits of the SHA-256 of `parts`, each prefixed with its length.
///
/// Case ids and answer ids in stored files depend on this value, so it must not change. Among ten
/// million cases, two share a digest in about three of a million suites.
pub fn compute_stable_digest<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> u64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    let digest = hasher.finalize();
    u64::from_be_bytes(*digest.first_chunk().expect("SHA-256 has 32 bytes"))
}

/// A non-cryptographic digest (XXH3), for text that is digested on every row of a file.
pub fn compute_fast_digest(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}
