//! Parses the top-level keys whose values are scalars or lists of scalars.

use super::entry::{Entry, ProportionRange};
use super::mapping::Mapping;
use crate::diagnostic::PolicyCode;
use crate::policy::key::PolicyKey;
use crate::policy::keyword::{INFERENCES, STATES};
use crate::policy::model::{MAX_ROUNDS, Policy, State};
use crate::text::format_integer;

/// Overwrites the default in `policy` for each key that is present and valid.
pub(super) fn parse_settings(mapping: &Mapping<'_>, policy: &mut Policy) {
    if let Some(entry) = mapping.get_entry(PolicyKey::Version)
        && entry.parse_integer().is_some_and(|version| version != 1)
    {
        let help = "a policy of a later version needs a newer oloproof";
        entry.report_error(PolicyCode::UnknownVersion, "must be 1", help);
    }
    let thresholds = &mut policy.judge_thresholds;
    for (key, range, field) in [
        (
            PolicyKey::ConfidenceLevel,
            ProportionRange::ConfidenceLevel,
            &mut policy.confidence_level,
        ),
        (
            PolicyKey::MinimumEvaluatorAgreement,
            ProportionRange::ExcludingOne,
            &mut thresholds.minimum_agreement,
        ),
        (
            PolicyKey::MinimumEvaluatorRecall,
            ProportionRange::ExcludingOne,
            &mut thresholds.minimum_recall,
        ),
        (
            PolicyKey::MaximumEvaluatorBias,
            ProportionRange::ExcludingZero,
            &mut thresholds.maximum_bias,
        ),
    ] {
        if let Some(value) = mapping.parse_value(key, |entry| entry.parse_proportion(range)) {
            *field = value;
        }
    }
    for (key, field) in [
        (
            PolicyKey::BlockOnPartialRun,
            &mut policy.block_on_partial_run,
        ),
        (
            PolicyKey::RequireValidatedEvaluators,
            &mut policy.require_validated_evaluators,
        ),
        (PolicyKey::RequireApproval, &mut policy.require_approval),
    ] {
        if let Some(value) = mapping.parse_value(key, Entry::parse_boolean) {
            *field = value;
        }
    }
    policy.labels = mapping.parse_value(PolicyKey::Labels, Entry::parse_name);
    policy.min_cases = mapping.parse_value(PolicyKey::MinCases, Entry::parse_count);
    match mapping.parse_value(PolicyKey::ClusterBy, Entry::parse_name) {
        Some(tag) if tag.value.eq_ignore_ascii_case("none") => policy.is_clustering_disabled = true,
        tag => policy.cluster_by = tag,
    }
    if let Some(inference) = mapping.parse_keyword(PolicyKey::Inference, INFERENCES) {
        policy.inference = inference;
    }
    if let Some(max_rounds) = mapping.parse_value(PolicyKey::MaxRounds, parse_max_rounds) {
        policy.max_rounds = max_rounds;
    }
    policy.protected_paths = mapping
        .get_entry(PolicyKey::ProtectedPaths)
        .map_or_default(Entry::parse_globs);
    policy.block_on = parse_blocking_states(mapping);
}

fn parse_max_rounds(entry: Entry<'_>) -> Option<u32> {
    let max_rounds = entry.parse_integer()?;
    if !(1..=MAX_ROUNDS).contains(&max_rounds) {
        entry.report_error(
            PolicyCode::OutOfRange,
            &format!(
                "must be from 1 to {}, not {max_rounds}",
                format_integer(MAX_ROUNDS.into())
            ),
            "a round is one attempt at every case; write it like `max_rounds: 8`",
        );
        return None;
    }
    Some(max_rounds)
}

/// The states in `block_on` or, if that key is absent, the states that are not in `warn_on`.
fn parse_blocking_states(mapping: &Mapping<'_>) -> Vec<State> {
    let mut blocking_states = State::UNMET.to_vec();
    let block_on = mapping.get_entry(PolicyKey::BlockOn);
    if let Some(entry) = block_on {
        let items = entry.parse_list().into_iter();
        let listed: Vec<State> = items
            .filter_map(|item| item.parse_keyword(STATES))
            .collect();
        blocking_states.retain(|state| listed.contains(state));
    }
    for item in mapping
        .get_entry(PolicyKey::WarnOn)
        .map_or_default(Entry::parse_list)
    {
        let Some(state) = item.parse_keyword(STATES) else {
            continue;
        };
        if block_on.is_none() {
            blocking_states.retain(|blocking| *blocking != state);
        } else if blocking_states.contains(&state) {
            item.report_error(
                PolicyCode::StateInBothLists,
                &format!("lists `{}`, and so does `block_on`", state.as_str()),
                "a state either blocks or warns: remove it from one list",
            );
        }
    }
    blocking_states
}
