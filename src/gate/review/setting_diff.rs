//! Compares one setting of two policies, and records the change if it needs approval.

use crate::decision::{LocatedChange, MetricSetting, PolicyChange, Setting};
use crate::policy::{Policy, PolicyKey, Rule, Span, State};

/// The direction in which a number demands more.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stricter {
    Higher,
    Lower,
}

pub(super) struct PolicyDiff<'a> {
    pub(super) new: &'a Policy,
    pub(super) changes: Vec<LocatedChange>,
}

/// A setting, and its position in the new policy.
pub(super) struct LocatedSetting {
    span: Span,
    setting: Setting,
}

pub(super) fn locate_policy_key(policy: &Policy, key: PolicyKey) -> LocatedSetting {
    LocatedSetting {
        span: policy.spans.get_span(key),
        setting: Setting::Policy { key: key.as_str() },
    }
}

pub(super) fn locate_rule_key(rule: &Rule, key: PolicyKey) -> LocatedSetting {
    LocatedSetting {
        span: rule.spans.get_span(key),
        setting: Setting::Rule {
            rule: rule.id.clone(),
            key: key.as_str(),
        },
    }
}

pub(super) fn locate_metric_key(metric: &str, span: Span, key: MetricSetting) -> LocatedSetting {
    LocatedSetting {
        span,
        setting: Setting::Metric {
            metric: metric.to_owned(),
            key,
        },
    }
}

impl PolicyDiff<'_> {
    pub(super) fn add_change(&mut self, span: Span, change: PolicyChange) {
        self.changes.push(LocatedChange {
            line: span.line.max(1),
            change,
        });
    }

    /// Returns `state` if it only warns while another state blocks.
    fn find_warning_state(&self, state: Option<State>) -> Option<State> {
        state.filter(|&state| !self.new.is_blocking(state) && !self.new.block_on.is_empty())
    }

    /// Compares a number, where `None` demands the least.
    ///
    /// A stricter number moves a rule into `resulting_state`. If that state only warns, the change
    /// can take the rule out of a state that blocks.
    pub(super) fn compare_number(
        &mut self,
        location: LocatedSetting,
        [base, new]: [Option<f64>; 2],
        stricter: Stricter,
        resulting_state: Option<State>,
    ) {
        let [base_demand, new_demand] = [base, new].map(|value| {
            Some(if stricter == Stricter::Higher {
                value?
            } else {
                -value?
            })
        });
        let is_relaxed = new_demand < base_demand;
        let warning_state = if is_relaxed || new == base {
            None
        } else {
            self.find_warning_state(resulting_state)
        };
        if is_relaxed || warning_state.is_some() {
            self.add_change(
                location.span,
                PolicyChange::NumberChanged {
                    setting: location.setting,
                    base,
                    new,
                    warning_state,
                },
            );
        }
    }

    /// Compares a flag that demands more when it is true.
    pub(super) fn compare_flag(
        &mut self,
        location: LocatedSetting,
        [base, new]: [bool; 2],
        resulting_state: Option<State>,
    ) {
        if base && !new {
            self.add_change(location.span, PolicyChange::Disabled(location.setting));
        } else if new
            && !base
            && let Some(warning_state) = self.find_warning_state(resulting_state)
        {
            self.add_change(
                location.span,
                PolicyChange::Enabled {
                    setting: location.setting,
                    warning_state,
                },
            );
        }
    }

    /// Compares a setting that has no stricter direction.
    pub(super) fn compare_values<T: PartialEq>(
        &mut self,
        location: LocatedSetting,
        base: &T,
        new: &T,
    ) {
        if base != new {
            self.add_change(location.span, PolicyChange::Changed(location.setting));
        }
    }
}
