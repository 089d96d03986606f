//! Gives each distinct case of a suite a unique id, whatever the order of the files.

use foldhash::{HashMap, HashSet};

use crate::input::options::Options;
use crate::run::{Run, StringInterner, Suite};

/// Precedes each qualifier that makes an id unique.
const QUALIFIER_SEPARATOR: char = '#';

/// The parts of a `CaseId`, as indexes into the registry's interners.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CaseKey {
    name: u32,
    variant: u32,
    definition: u32,
}

/// A case of one file.
pub(super) struct FileCase {
    pub(super) key: CaseKey,
    pub(super) is_user_defined: bool,
}

/// A case of the suite.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SuiteKey {
    name: u32,
    /// `None` if the variant does not distinguish this case from another.
    variant: Option<u32>,
    definition: u32,
}

#[derive(Default)]
pub(super) struct CaseRegistry {
    names: StringInterner,
    qualifiers: StringInterner,
    case_indexes: HashMap<SuiteKey, u32>,
    /// By name index, the number of distinct variants.
    variant_counts: Vec<u32>,
    /// By name index and variant, the number of distinct definitions.
    definition_counts: HashMap<(u32, Option<u32>), u32>,
    /// The cases whose id comes from `Options::known_case_ids`.
    pinned_cases: HashSet<u32>,
    /// Whether a file added a case that shares its name with a case of an earlier file.
    has_stale_ids: bool,
}

impl CaseRegistry {
    pub(super) fn intern_key(&mut self, name: &str, variant: &str, definition: &str) -> CaseKey {
        CaseKey {
            name: self.names.intern_name(name),
            variant: self.qualifiers.intern_name(variant),
            definition: self.qualifiers.intern_name(definition),
        }
    }

    /// Adds the distinct cases of one file to `suite`, and returns the suite's index for each.
    pub(super) fn register_file(
        &mut self,
        cases: &[FileCase],
        options: &Options,
        suite: &mut Suite,
    ) -> Vec<u32> {
        let keys = Self::make_suite_keys(cases, options);
        let earlier_name_count = self.variant_counts.len();
        self.variant_counts.resize(self.names.len(), 0);
        for key in &keys {
            if self.case_indexes.contains_key(key) {
                continue;
            }
            self.has_stale_ids |= (key.name as usize) < earlier_name_count;
            let definition_count = self
                .definition_counts
                .entry((key.name, key.variant))
                .or_default();
            *definition_count += 1;
            if *definition_count == 1 {
                self.variant_counts[key.name as usize] += 1;
            }
        }

        let mut indexes = Vec::with_capacity(cases.len());
        for (case, key) in cases.iter().zip(keys) {
            // An existing id is interned again, because the `file` tag tracks interning.
            let index = if let Some(&index) = self.case_indexes.get(&key) {
                let id = suite.cases.get(index).to_owned();
                suite.cases.intern_name(&id)
            } else if let Some(id) = self.find_known_id(case.key, options) {
                let index = suite.cases.intern_name(&id);
                self.pinned_cases.insert(index);
                index
            } else {
                intern_unique(&mut suite.cases, self.format_id(key))
            };
            self.case_indexes.insert(key, index);
            indexes.push(index);
        }
        indexes
    }

    /// Qualifies the ids of earlier files' cases whose name a later file used again.
    pub(super) fn update_stale_ids(&self, suite: &mut Suite) {
        if !self.has_stale_ids {
            return;
        }
        let mut ids: Vec<String> = suite.cases.iter().map(str::to_owned).collect();
        for (&key, &index) in &self.case_indexes {
            if !self.pinned_cases.contains(&index) {
                ids[index as usize] = self.format_id(key);
            }
        }
        suite.cases = StringInterner::default();
        for id in ids {
            intern_unique(&mut suite.cases, id);
        }
    }

    fn make_suite_keys(cases: &[FileCase], options: &Options) -> Vec<SuiteKey> {
        // By name index, the name's only variant in this file, or `None` if it has several.
        let mut only_variants: HashMap<u32, Option<u32>> = HashMap::default();
        for FileCase { key, .. } in cases {
            let only_variant = only_variants.entry(key.name).or_insert(Some(key.variant));
            if *only_variant != Some(key.variant) {
                *only_variant = None;
            }
        }
        let mut keys = Vec::with_capacity(cases.len());
        for case in cases {
            let is_variant_significant = only_variants[&case.key.name].is_none()
                || case.is_user_defined && !options.allows_repeats;
            keys.push(SuiteKey {
                name: case.key.name,
                variant: is_variant_significant.then_some(case.key.variant),
                definition: case.key.definition,
            });
        }
        keys
    }

    fn format_id(&self, key: SuiteKey) -> String {
        let has_other_variants = self.variant_counts[key.name as usize] > 1;
        let has_other_definitions = self.definition_counts[&(key.name, key.variant)] > 1;
        self.join_qualifiers(
            key.name,
            key.variant.filter(|_| has_other_variants),
            has_other_definitions.then_some(key.definition),
        )
    }

    /// The qualified id that the case has in the run that this file retries.
    fn find_known_id(&self, key: CaseKey, options: &Options) -> Option<String> {
        if options.known_case_ids.is_empty() {
            return None;
        }
        let (variant, definition) = (Some(key.variant), Some(key.definition));
        [(variant, definition), (variant, None), (None, definition)]
            .into_iter()
            .map(|(variant, definition)| self.join_qualifiers(key.name, variant, definition))
            .find(|id| options.known_case_ids.contains(id))
    }

    fn join_qualifiers(&self, name: u32, variant: Option<u32>, definition: Option<u32>) -> String {
        let mut id = self.names.get(name).to_owned();
        for qualifier in [variant, definition].into_iter().flatten() {
            id.push(QUALIFIER_SEPARATOR);
            id.push_str(self.qualifiers.get(qualifier));
        }
        id
    }
}

/// Adds `id` as a new entry. A user's id can equal another case's qualified id, and is then extended.
fn intern_unique(ids: &mut StringInterner, mut id: String) -> u32 {
    while ids.find_id(&id).is_some() {
        id.push(QUALIFIER_SEPARATOR);
    }
    ids.intern_name(&id)
}

/// The qualified ids of `run`. As `Options::known_case_ids`, they give the cases of a retry file the
/// ids that they have in `run`, although the cases that share their names are not in that file.
pub fn collect_qualified_ids(run: &Run) -> HashSet<String> {
    run.suites
        .iter()
        .flat_map(|suite| suite.cases.iter())
        .filter(|id| id.contains(QUALIFIER_SEPARATOR))
        .map(str::to_owned)
        .collect()
}
