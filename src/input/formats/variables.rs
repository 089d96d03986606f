//! Separates tests that have the same input and differ only in the user's other variables.
//!
//! Some tools keep a test's variables and per-attempt measurements in one metadata object. The
//! variables are therefore compared only within a file, and only where case ids would collide.

use foldhash::HashMap;
use serde_json::Value as JsonValue;

use crate::digest::compute_stable_digest;
use crate::input::builder::case_id::{CaseId, to_canonical_json};
use crate::input::builder::metric_names::to_snake_case;

/// A metadata key with one of these words describes an attempt, and not a test.
const ATTEMPT_WORDS: &str = "at attempt cost created date duration elapsed epoch error errors \
    iteration latency ms rep repeat repetition request retry run seed span time timestamp tokens \
    trace trial uuid";

/// A digest of those `fields` that can be variables of a test.
pub(super) fn compute_variables_digest<'a>(
    fields: impl Iterator<Item = (&'a str, &'a JsonValue)>,
) -> u64 {
    let mut digest = 0_u64;
    for (key, value) in fields {
        if !value.is_null() && !value.is_f64() && !is_attempt_key(key) {
            // Addition makes the digest independent of the order of the fields.
            digest = digest.wrapping_add(compute_stable_digest([key, &to_canonical_json(value)]));
        }
    }
    digest
}

fn is_attempt_key(key: &str) -> bool {
    to_snake_case(key)
        .split('_')
        .any(|word| ATTEMPT_WORDS.split(' ').any(|known| known == word))
}

/// Sets the `definition` of the `cases` that have equal ids and unequal variables digests.
pub(super) fn separate_cases<'a>(cases: impl Iterator<Item = (&'a mut CaseId, u64)>) {
    let cases: Vec<(&mut CaseId, u64)> = cases.collect();
    // By id: the first digest, and whether another case has a different one.
    let mut groups: HashMap<_, (u64, bool)> = HashMap::default();
    for (case, digest) in &cases {
        let group = groups.entry((&case.name, &case.variant));
        let (first_digest, has_conflict) = group.or_insert((*digest, false));
        *has_conflict |= first_digest != digest;
    }
    let conflicts: Vec<bool> = cases
        .iter()
        .map(|(case, _)| groups[&(&case.name, &case.variant)].1)
        .collect();
    for ((case, digest), has_conflict) in cases.into_iter().zip(conflicts) {
        if has_conflict && case.name.is_some() {
            case.definition = format!("{digest:016x}");
        }
    }
}
