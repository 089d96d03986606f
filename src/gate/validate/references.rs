//! Checks that the run has every metric, tag and tag value that the policy names.

use std::collections::{BTreeSet, HashMap};

use crate::decision::Notice;
use crate::diagnostic::{Diagnostic, GateCode};
use crate::gate::data::metric_names::MAX_DERIVATION_DEPTH;
use crate::gate::data::pairing::Candidate;
use crate::gate::data::selection::{has_matching_case, select_cases};
use crate::gate::data::system_data::SystemData;
use crate::policy::{Condition, Policy, PolicyKey, Rule, Span, Spanned};
use crate::run::Tag;
use crate::run::names::{CLUSTER_TAG, normalize_name};
use crate::text::{
    format_integer, format_name_list, quote_name, quote_result_name, suggest_result_name,
};

/// The maximum number of groups of one `for_each`.
const MAX_GROUPS: usize = 10_000;

/// The maximum number of a condition's unknown values that are compared with every known one.
const MAX_TYPO_CHECKS: usize = 100;

type Systems<'s, 'a> = [&'s SystemData<'a>];

struct ReferenceValidator<'s, 'a> {
    policy: &'s Policy,
    systems: Vec<&'s SystemData<'a>>,
    errors: Vec<Diagnostic>,
    notices: Vec<Notice>,
}

/// Returns the errors, and notices of references that may be errors.
pub(crate) fn check_references(
    policy: &Policy,
    candidates: &[Candidate<'_>],
) -> (Vec<Diagnostic>, Vec<Notice>) {
    let systems: Vec<_> = candidates.iter().map(|candidate| &candidate.data).collect();
    let mut names_by_lowercase: HashMap<String, BTreeSet<&str>> = HashMap::new();
    for name in systems.iter().flat_map(|data| data.metrics.names.iter()) {
        names_by_lowercase
            .entry(name.to_ascii_lowercase())
            .or_default()
            .insert(name);
    }
    let mut validator = ReferenceValidator {
        policy,
        systems,
        errors: Vec::new(),
        notices: Vec::new(),
    };
    validator.check_metrics_section();
    for rule in &policy.rules {
        if validator.check_metric(&rule.metric.value, rule.metric.span) {
            validator.check_case_variants(rule, &names_by_lowercase);
            validator.check_rule_tags(rule);
        }
    }
    validator.check_cluster_tag();
    (validator.errors, validator.notices)
}

/// Whether `typed` is one edit from `value`. Digits are ignored, since numbered values differ by one edit.
fn is_typo_of(typed: &str, value: &str) -> bool {
    (4..=64).contains(&typed.len())
        && typed.len().abs_diff(value.len()) <= 4
        && strsim::osa_distance(
            &typed.replace(|c: char| c.is_ascii_digit(), ""),
            &value.replace(|c: char| c.is_ascii_digit(), ""),
        ) == 1
}

fn iter_tags<'a>(systems: &Systems<'_, 'a>, name: &str) -> impl Iterator<Item = &'a Tag> {
    systems
        .iter()
        .filter_map(move |data| data.view.find_tag(name))
}

/// If most cases lack the tag `name`, their number and the number of all cases.
fn count_if_mostly_untagged(data: &SystemData<'_>, name: &str) -> Option<(u64, u64)> {
    let tag = data
        .view
        .find_tag(name)
        .filter(|tag| !tag.values.is_empty())?;
    let untagged_count = data.view.get_tag_index(name, tag).untagged_cases.len() as u64;
    let case_count = u64::from(data.view.count_cases());
    (2 * untagged_count > case_count).then_some((untagged_count, case_count))
}

impl ReferenceValidator<'_, '_> {
    fn report_error(
        &mut self,
        span: Span,
        code: GateCode,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let has_policy_file = !self.policy.rules.is_empty() || span.line > 0;
        let error = if has_policy_file {
            self.policy.document.make_error(span, code, message)
        } else {
            Diagnostic::new(code, message)
        };
        self.errors.push(error.with_help(help));
    }

    /// Returns whether the run has the metric `name`. A derived metric is reported at its definition.
    fn check_metric(&mut self, name: &str, span: Span) -> bool {
        if self
            .systems
            .iter()
            .any(|data| data.metrics.names.find_metric(name, false).is_some())
        {
            return true;
        }
        if self
            .policy
            .metrics
            .get(name)
            .is_none_or(|spec| spec.value.derivation.is_none())
        {
            let known_names: BTreeSet<&str> = self
                .systems
                .iter()
                .flat_map(|data| data.metrics.names.iter())
                .collect();
            let text_cell = self
                .systems
                .iter()
                .find_map(|data| data.view.suite.text_columns.get(&normalize_name(name)));
            let help = match text_cell {
                Some(location) => format!(
                    "that column was read as text: the cell at {} is no verdict or number",
                    quote_name(&location.to_string())
                ),
                None => suggest_result_name(name, known_names.iter().copied(), "it has"),
            };
            self.report_error(
                span,
                GateCode::UnknownMetric,
                format!("the run has no metric {}", quote_name(name)),
                help,
            );
        }
        false
    }

    fn check_metrics_section(&mut self) {
        let mut first_unresolved = None;
        for (name, spec) in &self.policy.metrics {
            let Some(derivation) = &spec.value.derivation else {
                self.check_metric(name, spec.span);
                continue;
            };
            if self
                .systems
                .iter()
                .any(|data| data.view.system.metrics.contains_key(name))
            {
                let message = format!("the run already has a metric {}", quote_name(name));
                self.report_error(
                    spec.span,
                    GateCode::InvalidMetric,
                    message,
                    "give the new one another name",
                );
            }
            for source in derivation.get_sources() {
                self.check_metric(&source.value, source.span);
            }
            if !self
                .systems
                .iter()
                .any(|data| data.metrics.names.has_metric(name))
            {
                first_unresolved.get_or_insert((name, spec.span));
            }
        }
        if let Some((name, span)) = first_unresolved
            && self.errors.is_empty()
        {
            let help = format!(
                "its sources must be in one suite, with no cycle and a maximum depth of {MAX_DERIVATION_DEPTH}"
            );
            self.report_error(
                span,
                GateCode::InvalidMetric,
                format!("cannot resolve derived metric {}", quote_name(name)),
                help,
            );
        }
        for data in &self.systems {
            for written_name in self.policy.metrics.keys() {
                if let Some(name) = data.metrics.names.find_metric(written_name, false)
                    && let Err(error) = data.metrics.resolve_metric_uncached(&name)
                {
                    self.errors.push(error);
                }
            }
        }
    }

    /// Refuses a rule's metric if the run has another whose name differs only in letter case.
    fn check_case_variants(
        &mut self,
        rule: &Rule,
        names_by_lowercase: &HashMap<String, BTreeSet<&str>>,
    ) {
        let name = rule.metric.value.as_str();
        let mut spellings = names_by_lowercase
            .get(&name.to_ascii_lowercase())
            .into_iter()
            .flatten();
        if let Some(variant) = spellings.find(|&&spelling| spelling != name) {
            let message = format!(
                "the run has both {} and {}, and this rule would miss the second",
                quote_name(name),
                quote_result_name(variant)
            );
            let help = "spell them the same if they are one metric, or else more differently";
            self.report_error(rule.metric.span, GateCode::AmbiguousMetric, message, help);
        }
    }

    /// Returns whether one of `systems` has the tag `name`, with the same values on all rows of each case.
    fn check_tag(&mut self, systems: &Systems<'_, '_>, name: &Spanned<String>) -> bool {
        if iter_tags(systems, &name.value).next().is_none() {
            let known_names: BTreeSet<&str> = systems
                .iter()
                .flat_map(|data| data.view.suite.tags.keys())
                .map(String::as_str)
                .collect();
            let help = suggest_result_name(&name.value, known_names.iter().copied(), "it has");
            self.report_error(
                name.span,
                GateCode::UnknownTag,
                format!("the run has no tag {}", quote_name(&name.value)),
                help,
            );
            return false;
        }
        for data in systems {
            if let Some(case) = data
                .view
                .find_tag(&name.value)
                .and_then(|tag| tag.conflicting_case)
            {
                let message = format!(
                    "the rows of the case {} disagree on the tag {}",
                    quote_result_name(data.view.suite.cases.get(case)),
                    quote_name(&name.value)
                );
                let help = "a tag describes a whole case: make its rows agree, or give them different case ids";
                self.report_error(name.span, GateCode::InconsistentTag, message, help);
                return false;
            }
        }
        true
    }

    fn check_cluster_tag(&mut self) {
        if self.policy.is_clustering_disabled {
            return;
        }

        let mut systems = self.systems.clone();
        let name = match &self.policy.cluster_by {
            Some(name) => name.clone(),
            None => {
                systems.retain(|data| {
                    data.view
                        .find_tag(CLUSTER_TAG)
                        .is_some_and(|tag| !tag.values.is_empty())
                });
                Spanned {
                    value: CLUSTER_TAG.to_owned(),
                    span: self.policy.spans.mapping,
                }
            }
        };
        if systems.is_empty() || !self.check_tag(&systems, &name) {
            return;
        }
        let quoted_name = quote_name(&name.value);
        if iter_tags(&systems, &name.value).any(Tag::has_lists) {
            let message = format!(
                "some case has several values of {quoted_name}, and can be in only one cluster"
            );
            self.report_error(
                name.span,
                GateCode::InconsistentTag,
                message,
                "cluster by a tag that has one value per case",
            );
        } else if iter_tags(&systems, &name.value).all(|tag| tag.values.is_empty()) {
            let message = format!("no case has a value for {quoted_name}");
            self.report_error(
                name.span,
                GateCode::UnknownTag,
                message,
                "fill it in, or remove `cluster_by`",
            );
        } else if self.policy.cluster_by.is_some()
            && let Some((untagged_count, case_count)) = systems
                .iter()
                .find_map(|data| count_if_mostly_untagged(data, &name.value))
        {
            let message = format!(
                "{} of {} cases have no value for {quoted_name}, so they would count as independent",
                format_integer(untagged_count),
                format_integer(case_count)
            );
            let help = "give every row a value: unmerge merged cells, and give a case that is independent its own id";
            self.report_error(name.span, GateCode::SparseClusterTag, message, help);
        }
    }

    fn check_rule_tags(&mut self, rule: &Rule) {
        let mut systems = self.systems.clone();
        systems.retain(|data| data.metrics.names.find_rule_metric(rule).is_some());
        if let Some(name) = &rule.for_each
            && self.check_tag(&systems, name)
            && iter_tags(&systems, &name.value).any(|tag| tag.values.len() > MAX_GROUPS)
        {
            let message = format!(
                "{} has more than {} values",
                quote_name(&name.value),
                format_integer(MAX_GROUPS as u64)
            );
            let help = "use a coarser tag; to hold every case to the rule, use `max_failures`";
            self.report_error(name.span, GateCode::TooManyGroups, message, help);
        }
        let error_count = self.errors.len();
        for condition in &rule.filter {
            if self.check_tag(&systems, &condition.tag) {
                self.check_condition(&systems, rule, condition);
            }
        }
        if self.errors.len() == error_count
            && rule.filter.len() > 1
            && systems
                .iter()
                .all(|data| select_cases(&data.view, &rule.filter).is_empty())
        {
            self.report_error(
                rule.spans.get_span(PolicyKey::Where),
                GateCode::MatchesNothing,
                "no case meets all of these conditions",
                "remove one, or add such cases",
            );
        }
    }

    fn check_condition(&mut self, systems: &Systems<'_, '_>, rule: &Rule, condition: &Condition) {
        let (tag, span) = (quote_name(&condition.tag.value), condition.tag.span);
        if condition.values.is_empty() {
            return self.report_error(
                span,
                GateCode::MatchesNothing,
                format!("{tag} lists no value"),
                "list some, or remove it",
            );
        }
        let mut unknown_values = condition.values.clone();
        unknown_values.retain(|value| {
            let mut views = systems.iter().map(|data| &data.view);
            !views.any(|view| has_matching_case(view, &condition.tag.value, value))
        });
        if unknown_values.is_empty() {
            return;
        }
        let known_values: BTreeSet<&str> = iter_tags(systems, &condition.tag.value)
            .flat_map(|tag| tag.values.iter())
            .collect();
        for unknown in unknown_values.iter().take(MAX_TYPO_CHECKS) {
            if let Some(known) = known_values
                .iter()
                .find(|known| is_typo_of(unknown, &known.to_lowercase()))
            {
                let help = format!(
                    "did you mean {}? If not, remove it until the run has such cases",
                    quote_result_name(known)
                );
                return self.report_error(
                    span,
                    GateCode::MatchesNothing,
                    format!("no case has {tag} {}", quote_name(unknown)),
                    help,
                );
            }
        }
        if unknown_values.len() == condition.values.len() {
            let help = suggest_result_name(
                &unknown_values[0],
                known_values.iter().copied(),
                "its values are",
            );
            self.report_error(
                span,
                GateCode::MatchesNothing,
                format!("no case has {tag} {}", format_name_list(&unknown_values, 5)),
                help,
            );
        } else {
            self.notices.push(Notice::UnmatchedValues {
                rule: rule.id.clone(),
                tag: condition.tag.value.clone(),
                values: unknown_values,
            });
        }
    }
}
