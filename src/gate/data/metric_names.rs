//! Which metrics a system has, and which one a name in a policy refers to.

use std::collections::BTreeSet;

use crate::policy::{Derivation, Policy, Rule};
use crate::run::names::{format_verdict_name, get_check_name};
use crate::run::{MetricKind, System};

/// The maximum depth of metrics that are derived from one another by `from` and `all`.
pub(crate) const MAX_DERIVATION_DEPTH: usize = 16;

pub struct MetricNames<'a> {
    system: &'a System,
    /// The policy's metrics whose sources this system has.
    derived: BTreeSet<&'a str>,
}

impl<'a> MetricNames<'a> {
    pub(crate) fn new(policy: &'a Policy, system: &'a System) -> Self {
        let mut names = Self {
            system,
            derived: BTreeSet::new(),
        };
        for _ in 0..MAX_DERIVATION_DEPTH {
            let mut derivable = Vec::new();
            for (name, spec) in &policy.metrics {
                if let Some(derivation) = &spec.value.derivation
                    && names.is_derivable(policy, name, derivation)
                {
                    derivable.push(name.as_str());
                }
            }
            if derivable.is_empty() {
                break;
            }
            names.derived.extend(derivable);
        }
        names
    }

    /// A source `x` refers to `x_passed` only while there is no `x`, so a derivation waits for
    /// every source that the policy itself derives.
    fn is_derivable(&self, policy: &Policy, name: &str, derivation: &Derivation) -> bool {
        !self.has_metric(name)
            && derivation.get_sources().iter().all(|source| {
                let source = source.value.as_str();
                if policy
                    .metrics
                    .get(source)
                    .is_some_and(|spec| spec.value.derivation.is_some())
                {
                    self.has_metric(source)
                } else {
                    self.find_metric(source, false).is_some()
                }
            })
    }

    pub(crate) fn has_metric(&self, name: &str) -> bool {
        self.system.metrics.contains_key(name) || self.is_derived(name)
    }

    pub(crate) fn is_derived(&self, name: &str) -> bool {
        self.derived.contains(name)
    }

    pub(crate) fn is_verdict(&self, name: &str) -> bool {
        self.is_derived(name)
            || self
                .system
                .metrics
                .get(name)
                .is_some_and(|column| column.metadata.kind == Some(MetricKind::Verdict))
    }

    /// Every metric's name, with the derived ones last.
    pub fn iter(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.system
            .metrics
            .keys()
            .map(String::as_str)
            .chain(self.derived.iter().copied())
    }

    /// The metric that a policy means by `written_name`: the check's verdict if `needs_verdict`,
    /// or if the check has no score.
    pub fn find_metric(&self, written_name: &str, needs_verdict: bool) -> Option<String> {
        let exists = self.has_metric(written_name);
        if exists && (!needs_verdict || self.is_verdict(written_name)) {
            return Some(written_name.to_owned());
        }
        self.find_verdict(written_name)
            .or_else(|| exists.then(|| written_name.to_owned()))
    }

    pub(crate) fn find_rule_metric(&self, rule: &Rule) -> Option<String> {
        self.find_metric(&rule.metric.value, rule.check.needs_verdict())
    }

    /// The name of the verdict of the check `check_name`, if the system has one.
    pub(crate) fn find_verdict(&self, check_name: &str) -> Option<String> {
        Some(format_verdict_name(check_name)).filter(|name| self.has_metric(name))
    }

    /// The other name under which a policy or a label can refer to the verdict `name`.
    pub(crate) fn find_check<'n>(&self, name: &'n str) -> Option<&'n str> {
        get_check_name(name).filter(|check| !self.is_verdict(check))
    }
}
