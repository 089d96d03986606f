//! Lists each change to a policy that is not known to be as strict or stricter.
//!
//! Every policy type is destructured here without `..`, so a new field does not compile until it
//! is compared.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::setting_diff::{
    PolicyDiff, Stricter, locate_metric_key, locate_policy_key, locate_rule_key,
};
use crate::decision::{LocatedChange, MetricSetting, PolicyChange, RuleResult};
use crate::policy::{
    Check, Derivation, Family, JudgeThresholds, Limit, MetricSpec, Policy, PolicyKey, Rule,
    Severity, Spanned, State, Statistic, Waiver,
};
use crate::run::names::{format_verdict_name, get_check_name};

/// The state that a stricter requirement on evidence moves a rule into.
const UNDECIDED: Option<State> = Some(State::InsufficientEvidence);

/// The changes from `base` to `new` that need approval.
pub fn compare_policies(base: &Policy, new: &Policy) -> Vec<LocatedChange> {
    let mut diff = PolicyDiff {
        new,
        changes: Vec::new(),
    };
    diff.compare_settings(base);
    diff.compare_metrics(base);
    diff.compare_families(&base.families);
    let new_rules: BTreeMap<&String, &Rule> =
        new.rules.iter().map(|rule| (&rule.id, rule)).collect();
    for base_rule in &base.rules {
        match new_rules.get(&base_rule.id) {
            Some(new_rule) => diff.compare_rules(base_rule, new_rule),
            None => diff.add_change(
                new.spans.get_span(PolicyKey::Rules),
                PolicyChange::RuleRemoved {
                    rule: base_rule.id.clone(),
                },
            ),
        }
    }
    diff.changes
}

/// The metrics on which the same rule has the opposite polarity under the new policy.
pub(crate) fn compare_polarities(
    base_results: &[RuleResult],
    new_results: &[RuleResult],
) -> Vec<LocatedChange> {
    let new_results: HashMap<_, _> = new_results
        .iter()
        .map(|result| {
            (
                (&result.id, &result.requirement.metric, result.subject.suite),
                result,
            )
        })
        .collect();
    let (mut changes, mut changed_metrics) = (Vec::new(), HashSet::new());
    for result in base_results {
        let metric = &result.requirement.metric;
        if let Some(new_result) = new_results.get(&(&result.id, metric, result.subject.suite))
            && let (Some(base), Some(new)) =
                (result.requirement.polarity, new_result.requirement.polarity)
            && base != new
            && changed_metrics.insert(metric)
        {
            changes.push(LocatedChange {
                line: new_result.line,
                change: PolicyChange::PolarityChanged {
                    metric: metric.clone(),
                    base,
                    new,
                },
            });
        }
    }
    changes
}

fn convert_counts(counts: [Option<u64>; 2]) -> [Option<f64>; 2] {
    counts.map(|count| Some(count? as f64))
}

fn get_limit_values(limits: [Option<Limit>; 2]) -> [Option<f64>; 2] {
    limits.map(|limit| Some(limit?.value))
}

impl PolicyDiff<'_> {
    fn compare_settings(&mut self, base: &Policy) {
        let Policy {
            confidence_level,
            block_on,
            block_on_partial_run,
            require_validated_evaluators,
            require_approval,
            min_cases,
            cluster_by,
            judge_thresholds:
                JudgeThresholds {
                    minimum_agreement,
                    maximum_bias,
                    minimum_recall,
                },
            is_clustering_disabled,
            inference,
            max_rounds,
            evaluation,
            waivers,
            protected_paths,
            // Compared separately. Labels are compared by their rows, wherever the file is.
            labels: _,
            metrics: _,
            rules: _,
            families: _,
            // These have no effect on a decision.
            document: _,
            spans: _,
            ignored_keys: _,
        } = base;
        let new = self.new;
        for (key, values, stricter) in [
            (
                PolicyKey::ConfidenceLevel,
                [*confidence_level, new.confidence_level],
                Stricter::Higher,
            ),
            (
                PolicyKey::MinimumEvaluatorAgreement,
                [*minimum_agreement, new.judge_thresholds.minimum_agreement],
                Stricter::Higher,
            ),
            (
                PolicyKey::MaximumEvaluatorBias,
                [*maximum_bias, new.judge_thresholds.maximum_bias],
                Stricter::Lower,
            ),
            (
                PolicyKey::MinimumEvaluatorRecall,
                [*minimum_recall, new.judge_thresholds.minimum_recall],
                Stricter::Higher,
            ),
        ] {
            self.compare_number(
                locate_policy_key(new, key),
                values.map(Some),
                stricter,
                UNDECIDED,
            );
        }
        let shortfall_state = if new.block_on_partial_run {
            None
        } else {
            UNDECIDED
        };
        self.compare_number(
            locate_policy_key(new, PolicyKey::MinCases),
            convert_counts([*min_cases, new.min_cases]),
            Stricter::Higher,
            shortfall_state,
        );
        for (key, values, resulting_state) in [
            (
                PolicyKey::BlockOnPartialRun,
                [*block_on_partial_run, new.block_on_partial_run],
                None,
            ),
            (
                PolicyKey::RequireApproval,
                [*require_approval, new.require_approval],
                None,
            ),
            (
                PolicyKey::RequireValidatedEvaluators,
                [
                    *require_validated_evaluators,
                    new.require_validated_evaluators,
                ],
                UNDECIDED,
            ),
        ] {
            self.compare_flag(locate_policy_key(new, key), values, resulting_state);
        }
        for &state in block_on.iter().filter(|&&state| !new.is_blocking(state)) {
            let span = std::cmp::max_by_key(
                new.spans.get_span(PolicyKey::BlockOn),
                new.spans.get_span(PolicyKey::WarnOn),
                |span| span.line,
            );
            self.add_change(span, PolicyChange::StateNoLongerBlocks(state));
        }
        self.compare_values(
            locate_policy_key(new, PolicyKey::ClusterBy),
            &(cluster_by, is_clustering_disabled),
            &(&new.cluster_by, &new.is_clustering_disabled),
        );
        self.compare_values(
            locate_policy_key(new, PolicyKey::Inference),
            inference,
            &new.inference,
        );
        self.compare_values(
            locate_policy_key(new, PolicyKey::MaxRounds),
            max_rounds,
            &new.max_rounds,
        );
        self.compare_values(
            locate_policy_key(new, PolicyKey::Evaluation),
            evaluation,
            &new.evaluation,
        );
        if !protected_paths
            .iter()
            .all(|path| new.protected_paths.contains(path))
        {
            self.compare_values(
                locate_policy_key(new, PolicyKey::ProtectedPaths),
                protected_paths,
                &new.protected_paths,
            );
        }
        self.compare_waivers(waivers);
    }

    fn compare_waivers(&mut self, base: &[Waiver]) {
        for Waiver {
            rule,
            case,
            expires,
            spans,
            reason: _,
        } in &self.new.waivers
        {
            if !base.iter().any(|waiver| {
                (&waiver.rule, &waiver.case) == (rule, case) && waiver.expires >= *expires
            }) {
                self.add_change(
                    spans.mapping,
                    PolicyChange::WaiverAdded {
                        rule: rule.clone(),
                        case: case.clone(),
                        expires: *expires,
                    },
                );
            }
        }
    }

    fn compare_metrics(&mut self, base: &Policy) {
        let unstated = Spanned {
            value: MetricSpec::default(),
            span: self.new.spans.get_span(PolicyKey::Metrics),
        };
        for name in list_used_metrics(base) {
            let &Spanned {
                value: ref new,
                span,
            } = self.new.metrics.get(&name).unwrap_or(&unstated);
            let MetricSpec {
                deterministic,
                range,
                polarity,
                empty_reply_passes,
                derivation,
            } = &base.metrics.get(&name).unwrap_or(&unstated).value;
            self.compare_flag(
                locate_metric_key(&name, span, MetricSetting::JudgeValidation),
                [!deterministic, !new.deterministic],
                UNDECIDED,
            );
            self.compare_flag(
                locate_metric_key(&name, span, MetricSetting::EmptyReplyIsMissing),
                [!empty_reply_passes, !new.empty_reply_passes],
                UNDECIDED,
            );
            self.compare_values(
                locate_metric_key(&name, span, MetricSetting::Range),
                range,
                &new.range,
            );
            if polarity.is_some() {
                self.compare_values(
                    locate_metric_key(&name, span, MetricSetting::Polarity),
                    polarity,
                    &new.polarity,
                );
            }
            self.compare_values(
                locate_metric_key(&name, span, MetricSetting::Derivation),
                derivation,
                &new.derivation,
            );
        }
    }

    /// A family can only turn a FAIL into INSUFFICIENT_EVIDENCE, which matters if just one of them blocks.
    fn compare_families(&mut self, base: &[Family]) {
        let [base, new] = [base, &self.new.families].map(|families| {
            families
                .iter()
                .map(|Family { id: _, rules }| rules.iter().collect::<BTreeSet<_>>())
                .collect::<BTreeSet<_>>()
        });
        let is_relaxed = match (
            self.new.is_blocking(State::Fail),
            self.new.is_blocking(State::InsufficientEvidence),
        ) {
            (true, false) => !new
                .iter()
                .all(|family| base.iter().any(|base_family| family.is_subset(base_family))),
            (false, true) => base != new,
            _ => false,
        };
        if is_relaxed {
            self.add_change(
                self.new.spans.get_span(PolicyKey::Families),
                PolicyChange::FamiliesChanged,
            );
        }
    }

    fn compare_rules(&mut self, base: &Rule, new: &Rule) {
        let Rule {
            id,
            metric,
            check,
            severity,
            filter,
            for_each,
            direction,
            max_missing_fraction,
            min_support,
            requires_manual_review,
            inference,
            confirms_regressions,
            description: _,
            spans: _,
        } = base;
        self.compare_values(locate_rule_key(new, PolicyKey::Metric), metric, &new.metric);
        self.compare_values(locate_rule_key(new, PolicyKey::Where), filter, &new.filter);
        self.compare_values(
            locate_rule_key(new, PolicyKey::ForEach),
            for_each,
            &new.for_each,
        );
        if direction.is_some() {
            self.compare_values(
                locate_rule_key(new, PolicyKey::Direction),
                direction,
                &new.direction,
            );
        }
        if (*severity, new.severity) == (Severity::Block, Severity::Warn) {
            self.add_change(
                new.spans.get_span(PolicyKey::Severity),
                PolicyChange::RuleNoLongerBlocks { rule: id.clone() },
            );
        }
        self.compare_flag(
            locate_rule_key(new, PolicyKey::RequiresManualReview),
            [*requires_manual_review, new.requires_manual_review],
            None,
        );
        self.compare_number(
            locate_rule_key(new, PolicyKey::MaxMissingFraction),
            [*max_missing_fraction, new.max_missing_fraction],
            Stricter::Lower,
            None,
        );
        self.compare_number(
            locate_rule_key(new, PolicyKey::MinSupport),
            convert_counts([*min_support, new.min_support]),
            Stricter::Higher,
            UNDECIDED,
        );
        self.compare_values(
            locate_rule_key(new, PolicyKey::Inference),
            inference,
            &new.inference,
        );
        self.compare_values(
            locate_rule_key(new, PolicyKey::Confirm),
            confirms_regressions,
            &new.confirms_regressions,
        );
        self.compare_checks(*check, new);
    }

    fn compare_checks(&mut self, base: Check, rule: &Rule) {
        let check_key = rule.check.to_key();
        let (key, ceilings) = match (base, rule.check) {
            (
                Check::Interval {
                    statistic,
                    min,
                    max,
                },
                Check::Interval {
                    statistic: new_statistic,
                    min: new_min,
                    max: new_max,
                },
            ) if statistic == new_statistic
                || matches!(
                    (statistic, new_statistic),
                    (Statistic::Mean { .. }, Statistic::Mean { .. })
                ) =>
            {
                self.compare_number(
                    locate_rule_key(rule, PolicyKey::Min),
                    get_limit_values([min, new_min]),
                    Stricter::Higher,
                    Some(State::Fail),
                );
                (PolicyKey::Max, get_limit_values([max, new_max]))
            }
            (Check::FailureRate(max), Check::FailureRate(new_max))
            | (Check::Total(max), Check::Total(new_max)) => {
                (check_key, [Some(max.value), Some(new_max.value)])
            }
            (
                Check::Count { counted, max_count },
                Check::Count {
                    counted: new_counted,
                    max_count: new_max_count,
                },
            ) if counted == new_counted => (
                check_key,
                convert_counts([Some(max_count), Some(new_max_count)]),
            ),
            (
                Check::Comparison {
                    test,
                    margin,
                    is_median: median,
                },
                Check::Comparison {
                    test: new_test,
                    margin: new_margin,
                    is_median: new_median,
                },
            ) if (test, median) == (new_test, new_median) => {
                (PolicyKey::Margin, get_limit_values([margin, new_margin]))
            }
            (Check::NoSignificantDrop, Check::NoSignificantDrop) => return,
            _ => {
                return self.add_change(
                    rule.spans.get_span(check_key),
                    PolicyChange::RuleKindChanged {
                        rule: rule.id.clone(),
                    },
                );
            }
        };
        self.compare_number(
            locate_rule_key(rule, key),
            ceilings,
            Stricter::Lower,
            Some(State::Fail),
        );
    }
}

/// The metrics that the rules of `policy` depend on. No other can change what those rules mean.
fn list_used_metrics(policy: &Policy) -> BTreeSet<String> {
    let mut queue: Vec<&str> = policy
        .rules
        .iter()
        .map(|rule| rule.metric.value.as_str())
        .collect();
    let mut used_names = BTreeSet::new();
    while let Some(name) = queue.pop() {
        let check = get_check_name(name).unwrap_or(name);
        for name in [check.to_owned(), format_verdict_name(check)] {
            let derivation = policy
                .metrics
                .get(&name)
                .and_then(|spec| spec.value.derivation.as_ref());
            if used_names.insert(name) {
                queue.extend(
                    derivation
                        .into_iter()
                        .flat_map(Derivation::get_sources)
                        .map(|source| source.value.as_str()),
                );
            }
        }
    }
    used_names
}
