//! The sentences for changes to a policy, and for its waivers.

use crate::decision::{
    MetricSetting, PolicyChange, PolicyReview, Setting, WaiverResult, WaiverStatus,
};
use crate::policy::State;
use crate::report::{Relaxation, Relaxed, WaiverReport, WaiverState};
use crate::text::{
    collapse_whitespace, format_count, format_name_list, quote_command, quote_name, truncate_text,
};

const MAX_CASE_NAMES: usize = 5;
const MAX_REASON_CHARS: usize = 300;

pub(super) fn build_relaxed(review: &PolicyReview) -> Relaxed {
    let mut changes = Vec::new();
    for located in &review.changes {
        changes.push(Relaxation {
            line: located.line,
            change: describe_policy_change(&located.change, &review.base_name),
        });
    }
    Relaxed {
        base: review.base_name.clone(),
        changes,
        base_action: review.base_action,
        new_action: review.new_action,
    }
}

fn describe_policy_change(change: &PolicyChange, base_name: &str) -> String {
    match change {
        PolicyChange::NumberChanged {
            setting,
            base,
            new,
            warning_state,
        } => format!(
            "{} went from {} to {}{}.",
            describe_setting(setting),
            format_number(*base),
            format_number(*new),
            warning_state.map_or_default(describe_warning_state)
        ),
        PolicyChange::Disabled(setting) => format!("{} was turned off.", describe_setting(setting)),
        PolicyChange::Enabled {
            setting,
            warning_state,
        } => format!(
            "{} was turned on{}.",
            describe_setting(setting),
            describe_warning_state(*warning_state)
        ),
        PolicyChange::Changed(setting) => format!("{} changed.", describe_setting(setting)),
        PolicyChange::StateNoLongerBlocks(state) => {
            format!("{} used to block, and now only warns.", state.as_str())
        }
        PolicyChange::RuleNoLongerBlocks { rule } => {
            format!("{} used to block, and now only warns.", quote_name(rule))
        }
        PolicyChange::RuleRemoved { rule } => {
            format!("The rule {} was removed or renamed.", quote_name(rule))
        }
        PolicyChange::RuleKindChanged { rule } => {
            format!("{} now checks something else.", quote_name(rule))
        }
        PolicyChange::FamiliesChanged => {
            "`families` changed, which can turn a block into a warning.".to_owned()
        }
        PolicyChange::PolarityChanged { metric, base, new } => {
            format!(
                "On {}, {base} was better and now {new} is.",
                quote_name(metric)
            )
        }
        PolicyChange::WaiverAdded {
            rule,
            case,
            expires,
        } => format!(
            "A waiver of {} was added or extended, and expires on {expires}.",
            describe_waiver_scope(rule, case.as_deref())
        ),
        PolicyChange::LabelsLost {
            row_count,
            case_ids,
        } => format!(
            "The labels file has {} changed, deleted or outvoted: {}.",
            format_count(*row_count, "row"),
            format_name_list(case_ids, MAX_CASE_NAMES)
        ),
        PolicyChange::LabelsClearFailures { case_ids } => format!(
            "New labels overrule the judge's failing verdict on {}.",
            format_name_list(case_ids, MAX_CASE_NAMES)
        ),
        PolicyChange::BaseInvalid(error) => format!(
            "The base policy cannot be compared, because it is invalid: {}.",
            error.message
        ),
        PolicyChange::BaseNotApplicable(error) => {
            format!(
                "The base policy no longer applies to this run: {}.",
                error.message
            )
        }
        PolicyChange::OnlyBaseBlocks => format!(
            "The policy in {} blocks this run, and this one does not.",
            quote_name(base_name)
        ),
    }
}

fn format_number(value: Option<f64>) -> String {
    value.map_or("none".to_owned(), |value| value.to_string())
}

fn describe_warning_state(state: State) -> String {
    format!(
        ", which can turn a block into {}, and that only warns",
        state.as_str()
    )
}

fn describe_setting(setting: &Setting) -> String {
    match setting {
        Setting::Policy { key } => quote_name(key),
        Setting::Rule { rule, key } => format!("{} of {}", quote_name(key), quote_name(rule)),
        Setting::Metric { metric, key } => {
            let metric = quote_name(metric);
            match key {
                MetricSetting::JudgeValidation => {
                    format!("Checking the judge of {metric} (`deterministic`)")
                }
                MetricSetting::EmptyReplyIsMissing => {
                    format!("Counting empty replies as missing on {metric}")
                }
                MetricSetting::Range => format!("The range of {metric}"),
                MetricSetting::Polarity => format!("`better` on {metric}"),
                MetricSetting::Derivation => format!("The definition of {metric}"),
            }
        }
    }
}

fn describe_waiver_scope(rule: &str, case: Option<&str>) -> String {
    match case {
        Some(case) => format!("{} for case {}", quote_name(rule), quote_name(case)),
        None => quote_name(rule),
    }
}

pub(super) fn build_waiver(waiver: &WaiverResult) -> WaiverReport {
    let WaiverResult { expires, line, .. } = waiver;
    let scope = describe_waiver_scope(&waiver.rule, waiver.case.as_deref());
    let reason = quote_command(&truncate_text(
        &collapse_whitespace(&waiver.reason),
        MAX_REASON_CHARS,
    ));
    let (status, summary) = match waiver.status {
        WaiverStatus::Active => {
            let effect = match waiver.case {
                Some(_) => "the case is not counted",
                None => "the rule only warns",
            };
            let summary = format!("{scope} is waived until {expires}, so {effect}: {reason}");
            (WaiverState::Active, summary)
        }
        WaiverStatus::Expired => (
            WaiverState::Expired,
            format!(
                "The waiver of {scope} expired on {expires}, and has no effect. \
                 Remove it from line {line} of the policy, or renew it."
            ),
        ),
        WaiverStatus::Unmatched => (
            WaiverState::Unmatched,
            format!(
                "The waiver of {scope} matches no case of this run. \
                 Correct or remove it on line {line} of the policy."
            ),
        ),
    };
    WaiverReport {
        rule: waiver.rule.clone(),
        case: waiver.case.clone(),
        reason: waiver.reason.clone(),
        expires: expires.to_string(),
        line: *line,
        status,
        summary,
    }
}
