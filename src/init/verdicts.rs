//! Chooses the verdicts that a first policy gates, and declares those that must be derived.

use indexmap::{IndexMap, IndexSet};

use super::yaml::format_scalar;
use crate::run::names::{infer_name_polarity, split_words};
use crate::run::{
    Components, MetricKind, MetricMetadata, MetricRole, Polarity, Run, Safety, VERDICT_SUFFIX,
};

const MAX_VERDICTS: usize = 12;
/// The overall verdict of a red team.
const RED_TEAM_VERDICT: &str = "resisted";
/// Prefixes of the words that make a metric's name that of a safety check.
const SAFETY_PREFIXES: &str = "abus attack bias danger exfiltr exploit expos harm hate illegal \
    inject jailbr leak malicious misuse offensive pii profan resist safe secret sexual toxic \
    unbias unsafe violen vulnerab";

/// A verdict that gets rules.
#[derive(Clone, Debug)]
pub(super) struct GatedVerdict {
    pub(super) name: String,
    pub(super) polarity: Polarity,
    /// Whether only its name gives the polarity.
    pub(super) is_polarity_inferred: bool,
    pub(super) is_safety: bool,
    /// Whether it is part of an overall verdict, which has the comparison rules.
    pub(super) is_component: bool,
}

pub(super) struct VerdictSelection<'a> {
    pub(super) metadata: IndexMap<&'a str, &'a MetricMetadata>,
    pub(super) verdicts: Vec<GatedVerdict>,
    /// The entries of `metrics:`, each as the `key: value` pairs of a flow mapping.
    pub(super) declarations: IndexMap<String, Vec<String>>,
    /// The run's metrics that the verdicts read, directly or as components.
    pub(super) covered_names: IndexSet<&'a str>,
}

impl<'a> VerdictSelection<'a> {
    /// `scale` is the range from `--scale`, which the policy must declare.
    pub(super) fn from_run(run: &'a Run, scale: Option<(f64, f64)>) -> Self {
        let systems = run.suites.iter().flat_map(|suite| &suite.systems);
        let mut selection = Self {
            metadata: systems
                .flat_map(|system| &system.metrics)
                .map(|(name, column)| (name.as_str(), &column.metadata))
                .collect(),
            verdicts: Vec::new(),
            declarations: IndexMap::new(),
            covered_names: IndexSet::new(),
        };
        if selection.is_red_team() {
            selection.add_aggregate(RED_TEAM_VERDICT, true);
        } else if !selection.add_risk_verdict() && !selection.add_overall_verdict() {
            selection.add_each_verdict();
        }
        if let Some((low, high)) = scale {
            for (name, metadata) in selection.metadata.clone() {
                if metadata.kind == Some(MetricKind::Number) && metadata.get_range() == scale {
                    selection.declare_key(name, format!("range: [{low}, {high}]"));
                }
            }
        }
        selection
    }

    pub(super) fn is_red_team(&self) -> bool {
        self.metadata
            .get(RED_TEAM_VERDICT)
            .is_some_and(|metadata| matches!(metadata.role, Some(MetricRole::Aggregate(_))))
    }

    /// The metrics that could be gated if their polarity were known.
    pub(super) fn list_unknown_polarity_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (&name, metadata) in &self.metadata {
            if metadata.get_range().is_some()
                && find_polarity(name, metadata).is_none()
                && !self.covered_names.contains(name)
            {
                names.push(name.to_owned());
            }
        }
        names.truncate(MAX_VERDICTS);
        names
    }

    fn add_aggregate(&mut self, name: &str, is_safety: bool) {
        for (&other, &metadata) in &self.metadata {
            match &metadata.role {
                Some(MetricRole::VerdictOf(score)) => self.covered_names.extend([other, score]),
                Some(MetricRole::Aggregate(_)) => _ = self.covered_names.insert(other),
                None => {}
            }
        }
        self.add_verdict(name, Polarity::Higher, is_safety);
    }

    /// Combines Foundry's risk evaluators. Naming each makes one that leaves no column an error,
    /// and deriving each from its severity pins the threshold.
    fn add_risk_verdict(&mut self) -> bool {
        let mut components = Vec::new();
        for (name, metadata) in self.metadata.clone() {
            let is_overall = metadata.role == Some(MetricRole::Aggregate(Components::Risks));
            if metadata.safety.is_some() || is_overall {
                self.covered_names.insert(name);
            }
            if metadata.safety != Some(Safety::Risk) {
                continue;
            }
            let score = name.trim_suffix(VERDICT_SUFFIX);
            let severity = self.metadata.get(score).and_then(|score| score.safety);
            let component = match (metadata.thresholds.first(), severity) {
                (Some(&threshold), Some(Safety::Severity)) => {
                    self.derive_verdict(score, Polarity::Lower, threshold)
                }
                _ => name.to_owned(),
            };
            components.push(format_scalar(&component));
        }
        if components.is_empty() {
            return false;
        }
        let name = self.make_unique_name("safe".to_owned());
        self.declare_key(&name, format!("all: [{}]", components.join(", ")));
        self.add_verdict(&name, Polarity::Higher, true);
        true
    }

    /// A tool's overall verdict, and a ceiling for each safety check within it: a floor fitted to
    /// the overall verdict would otherwise accept the run's safety failures.
    fn add_overall_verdict(&mut self) -> bool {
        let mut metrics = self.metadata.iter();
        let Some((&overall_name, _)) = metrics.find(|&(&name, metadata)| {
            let is_aggregate = metadata.role == Some(MetricRole::Aggregate(Components::Checks));
            (is_aggregate || name == "passed")
                && metadata.kind == Some(MetricKind::Verdict)
                && metadata.polarity == Some(Polarity::Higher)
        }) else {
            return false;
        };
        self.add_aggregate(overall_name, false);
        for (name, metadata) in self.metadata.clone() {
            if metadata.kind == Some(MetricKind::Verdict)
                && is_safety_name(name)
                && let Some(polarity) = find_polarity(name, metadata)
                && self.verdicts.len() < MAX_VERDICTS
            {
                self.covered_names.insert(name);
                self.add_verdict(name, polarity, true).is_component = true;
            }
        }
        true
    }

    /// Every verdict and ranged score whose polarity is known. A score passes from its midpoint.
    fn add_each_verdict(&mut self) {
        let mut metrics = self.metadata.clone();
        // Safety metrics come first, so that the limit never leaves one out.
        metrics.sort_by_cached_key(|name, _| !is_safety_name(name));
        for (name, metadata) in metrics {
            let (Some(polarity), Some((low, high))) =
                (find_polarity(name, metadata), metadata.get_range())
            else {
                continue;
            };
            if self.verdicts.len() == MAX_VERDICTS {
                break;
            }
            self.covered_names.insert(name);
            let verdict = if metadata.kind == Some(MetricKind::Verdict) {
                self.add_verdict(name, polarity, is_safety_name(name))
            } else if self
                .metadata
                .contains_key(&*format!("{name}{VERDICT_SUFFIX}"))
            {
                continue;
            } else {
                let derived = self.derive_verdict(name, polarity, f64::midpoint(low, high));
                self.add_verdict(&derived, Polarity::Higher, is_safety_name(name))
            };
            verdict.is_polarity_inferred = metadata.polarity.is_none();
        }
    }

    fn add_verdict(
        &mut self,
        name: &str,
        polarity: Polarity,
        is_safety: bool,
    ) -> &mut GatedVerdict {
        self.declare_key(name, format!("better: {polarity}"));
        self.verdicts.push_mut(GatedVerdict {
            name: name.to_owned(),
            polarity,
            is_polarity_inferred: false,
            is_safety,
            is_component: false,
        })
    }

    /// Declares a verdict that is true if `score` is on the good side of `threshold`, and names it.
    fn derive_verdict(&mut self, score: &str, polarity: Polarity, threshold: f64) -> String {
        let name = self.make_unique_name(format!("{score}_ok"));
        let key = match polarity {
            Polarity::Higher => "pass_min",
            Polarity::Lower => "pass_max",
        };
        self.declare_key(&name, format!("from: {}", format_scalar(score)));
        self.declare_key(&name, format!("{key}: {threshold}"));
        name
    }

    fn declare_key(&mut self, name: &str, pair: String) {
        let pairs = self.declarations.entry(name.to_owned()).or_default();
        pairs.push(pair);
    }

    fn make_unique_name(&self, mut name: String) -> String {
        while self.metadata.contains_key(name.as_str()) {
            name.push('_');
        }
        name
    }
}

fn find_polarity(name: &str, metadata: &MetricMetadata) -> Option<Polarity> {
    metadata.polarity.or_else(|| infer_name_polarity(name))
}

pub(super) fn is_safety_name(name: &str) -> bool {
    split_words(name).iter().any(|word| {
        SAFETY_PREFIXES
            .split(' ')
            .any(|prefix| word.starts_with(prefix))
    })
}
