//! The cases that the files of one format hold together.

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use crate::diagnostic::{Diagnostic, Location, TableCode};
use crate::run::format::Format;
use crate::run::metric::{Coverage, MetricMetadata};
use crate::run::notice::{InputNotice, PartialRunCause};
use crate::run::storage::interner::StringInterner;
use crate::run::system::System;
use crate::run::tag::Tag;

/// The tag that an attack shares with its rewritings.
pub const BASE_ATTACK: &str = "base_attack";

const MAX_SYSTEMS: usize = 1_000;
const MAX_SYSTEM_METRIC_PAIRS: usize = 100_000;

/// A set of cases, and each system's results on them.
#[derive(Debug)]
pub struct Suite {
    pub format: Format,
    pub cases: StringInterner,
    /// Where to find a case whose id is a digest, such as `line 17`.
    pub case_locations: HashMap<u32, String>,
    /// Every tag that the files have. One that was not asked for has no values.
    pub tags: IndexMap<String, Tag, foldhash::fast::RandomState>,
    pub systems: Vec<System>,
    /// The number of planned cases that have no record. They are missing on every metric.
    pub absent_case_count: u64,
    /// Evidence that the run did not finish.
    pub partial_causes: IndexSet<PartialRunCause>,
    /// What a reader of the report should know about these files.
    pub notices: IndexSet<InputNotice>,
    /// The tags whose equal values mark dependent cases. Readers keep their values even if no rule names them.
    pub dependence_tags: IndexSet<String>,
    /// A tag whose values are each a rewriting of the same seed cases, where the files do not say
    /// which cases share a seed. Readers keep its values even if no rule names it.
    pub unlinked_variant_tag: Option<String>,
    /// By case, what the tool needs to run that case alone. Kept only with `keeps_selectors`.
    pub case_selectors: HashMap<u32, serde_json::Map<String, serde_json::Value>>,
    /// The columns of wide tables that are tags because they mostly hold text, each with the
    /// location of its first cell that is not a result.
    pub text_columns: IndexMap<String, Location>,
    /// By case. 0 is unknown.
    input_digests: Vec<u64>,
}

impl Suite {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            cases: StringInterner::default(),
            case_locations: HashMap::default(),
            tags: IndexMap::default(),
            systems: Vec::new(),
            absent_case_count: 0,
            partial_causes: IndexSet::new(),
            notices: IndexSet::new(),
            dependence_tags: IndexSet::new(),
            unlinked_variant_tag: None,
            case_selectors: HashMap::default(),
            text_columns: IndexMap::new(),
            input_digests: Vec::new(),
        }
    }

    /// Records a digest of everything that `case` gives the system under test. It must not cover
    /// the case's id or checks, or anything that belongs to the system, such as a prompt template.
    pub fn set_input_digest(&mut self, case: u32, digest: u64) {
        if self.input_digests.len() <= case as usize {
            self.input_digests.resize(case as usize + 1, 0);
        }
        self.input_digests[case as usize] = digest;
    }

    pub fn get_input_digest(&self, case: u32) -> Option<u64> {
        self.input_digests
            .get(case as usize)
            .copied()
            .filter(|&digest| digest != 0)
    }

    pub fn has_input_digests(&self) -> bool {
        !self.input_digests.is_empty()
    }

    /// The index in `systems` of a system, which is added if it is new.
    pub fn get_or_add_system(&mut self, name: Option<&str>) -> Result<usize, Diagnostic> {
        if let Some(index) = self
            .systems
            .iter()
            .position(|system| system.name.as_deref() == name)
        {
            return Ok(index);
        }
        if self.systems.len() == MAX_SYSTEMS {
            let message = "the run has more than 1,000 systems";
            return Err(
                Diagnostic::new(TableCode::TooManySystems, message).with_help(
                    "a system is a model or prompt that answers every case; rename a `system` or \
                 `model` column that holds anything else",
                ),
            );
        }
        self.systems.push(System::new(name));
        Ok(self.systems.len() - 1)
    }

    /// A tag, which is added if it is new.
    pub fn get_or_add_tag(&mut self, name: &str) -> &mut Tag {
        let index = match self.tags.get_index_of(name) {
            Some(index) => index,
            None => self.tags.insert_full(name.to_owned(), Tag::default()).0,
        };
        &mut self.tags[index]
    }

    /// Whether some attacks are rewritings of one another, and so not independent.
    pub fn has_rewritten_attacks(&self) -> bool {
        self.tags
            .get(BASE_ATTACK)
            .is_some_and(|tag| (1..self.cases.len()).contains(&tag.values.len()))
    }

    /// Gives every system every metric, and sorts systems, metrics and tags by name.
    pub fn finish_reading(&mut self) -> Result<(), Diagnostic> {
        let mut all_metrics: IndexMap<String, MetricMetadata> = IndexMap::new();
        for (name, column) in self.systems.iter().flat_map(|system| &system.metrics) {
            all_metrics
                .entry(name.clone())
                .or_insert_with(|| column.metadata.clone());
        }
        if all_metrics.len() * self.systems.len() > MAX_SYSTEM_METRIC_PAIRS {
            return Err(Diagnostic::new(
                TableCode::TooManyMetrics,
                "the run has more than 100,000 pairs of system and metric",
            )
            .with_help("every system is measured on every metric; gate systems with different metrics separately"));
        }
        for system in &mut self.systems {
            for (name, metadata) in &all_metrics {
                if !system.metrics.contains_key(name) {
                    system.get_or_add_metric(
                        name,
                        &MetricMetadata {
                            coverage: Coverage::EveryCase,
                            ..metadata.clone()
                        },
                    )?;
                }
            }
            system.metrics.sort_keys();
        }
        self.systems.sort_by(|a, b| a.name.cmp(&b.name));
        self.tags.sort_keys();
        Ok(())
    }
}
