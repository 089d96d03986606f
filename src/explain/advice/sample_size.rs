//! Advice on the cases, rounds or labels that would decide an interval rule.

use super::advisor::Advisor;
use crate::decision::{Needs, Obstacle, RuleKind};
use crate::policy::{Inference, State};
use crate::text::{format_count, format_integer, quote_name};

/// Above this, a number of rounds is not quoted.
const MAX_PRACTICAL_ROUNDS: u64 = 100;
/// A number of additional cases is quoted if it is at most this, or at most the size of the suite.
const MAX_PRACTICAL_CASES: u64 = 1000;

/// The additional cases or clusters that would decide a rule.
struct AdditionalUnits {
    noun: &'static str,
    count: u64,
    /// The additional units for a probability of 80%, if that is more than `count`.
    count_for_80: Option<u64>,
    is_practical: bool,
}

pub(super) fn advise_on_needs(advisor: &Advisor<'_>, needs: &Needs) -> String {
    let start = advisor.format_start_suffix();
    if advisor.has_significant_drop {
        return format!(
            "The run is significantly worse than the baseline, so fix that first.{start}"
        );
    }
    if let Some(round_count) = needs.rounds {
        return advise_on_next_analysis(round_count);
    }
    if let Some(obstacle) = needs.obstacle
        && needs.more_cases.or(needs.more_clusters).is_none()
    {
        return advise_on_obstacle(advisor, needs, obstacle);
    }
    if advisor.context.has_any_drop && needs.toward == Some(State::Pass) {
        return "There is too little evidence to tell.".to_owned();
    }
    if advisor.requirement.inference == Inference::Suite {
        return advise_on_rounds(advisor, needs);
    }
    match count_additional_units(advisor, needs) {
        Some(units) if units.is_practical => advise_on_units(advisor, needs, &units),
        Some(_) => advise_on_impractical_size(advisor, needs),
        None => advise_on_obstacle(advisor, needs, Obstacle::OnTheLimit),
    }
}

pub(super) fn advise_on_next_analysis(round_count: u32) -> String {
    format!(
        "There are too few attempts to tell. The next analysis is after {}: `oloproof run` \
         makes them, or give `gate` the further results with `--repeats`.",
        format_count(round_count.into(), "round")
    )
}

fn count_additional_units(advisor: &Advisor<'_>, needs: &Needs) -> Option<AdditionalUnits> {
    let counts = &advisor.result.counts;
    let (noun, count, total_for_80, current_count) = match needs.clusters {
        Some(_) => (
            "more cluster",
            needs.more_clusters?,
            needs.clusters_80,
            counts.clusters,
        ),
        None => (
            "more case",
            needs.more_cases?,
            needs.cases_80,
            Some(counts.cases),
        ),
    };
    let current_count = current_count.unwrap_or_default();
    let max_count = MAX_PRACTICAL_CASES.max(current_count);
    let count_for_80 = total_for_80
        .map(|total| total.saturating_sub(current_count))
        .filter(|&count_for_80| count_for_80 > count && count_for_80 <= max_count);
    Some(AdditionalUnits {
        noun,
        count,
        count_for_80,
        is_practical: count <= max_count,
    })
}

fn describe_needed_labels(advisor: &Advisor<'_>, needs: &Needs) -> Option<String> {
    let answers = format_count(needs.more_labels?, "more labelled answer");
    Some(match advisor.result.slice_bad_labels {
        Some(label_count) => format!(
            "{answers} that people find bad among these cases, which have {}",
            format_integer(label_count)
        ),
        None => format!("{answers} that people find bad"),
    })
}

fn advise_on_impractical_size(advisor: &Advisor<'_>, needs: &Needs) -> String {
    let start = advisor.format_start_suffix();
    if needs.toward == Some(State::Fail) {
        return format!("It is heading for a fail.{start}");
    }
    match describe_needed_labels(advisor, needs) {
        Some(labels) => format!("About {labels} would pass it."),
        None => format!(
            "The result is too close to the limit for a practical number of cases. \
             Improve the system, or move the limit.{}{start}",
            suggest_rounds(advisor)
        ),
    }
}

/// Returns a sentence with a leading space for a comparison, where repeats can replace new cases.
fn suggest_rounds(advisor: &Advisor<'_>) -> &'static str {
    if advisor.requirement.kind == RuleKind::NonInferiority {
        " With a fixed suite, `inference: suite` and `max_rounds` in the policy let repeats decide it."
    } else {
        ""
    }
}

fn advise_on_units(advisor: &Advisor<'_>, needs: &Needs, units: &AdditionalUnits) -> String {
    let mut size = format!("{} like these", format_count(units.count, units.noun));
    if let Some(tag) = &advisor.requirement.cluster_by {
        size += &format!(", each the cases of one {},", quote_name(tag));
    }
    let for_80 = units.count_for_80.map_or_default(|count| {
        let qualifier = if needs.rough { "roughly " } else { "" };
        format!(
            " ({qualifier}{} more for an 80% chance)",
            format_integer(count)
        )
    });
    if needs.toward == Some(State::Fail) {
        let start = advisor.format_start_suffix();
        return format!(
            "It is heading for a fail, which about {size} would confirm{for_80}.{start}"
        );
    }
    let mut text = format!("About {size} would pass it{for_80}.");
    if let Some(labels) = describe_needed_labels(advisor, needs) {
        text += &format!(" So would about {labels}.");
    }
    text + suggest_rounds(advisor)
}

/// Under suite inference, after the last analysis.
fn advise_on_rounds(advisor: &Advisor<'_>, needs: &Needs) -> String {
    let start = advisor.format_start_suffix();
    if advisor.requirement.kind.is_comparison()
        && let Some(baseline_round_count) = advisor.context.baseline_round_count
        && Some(baseline_round_count) < advisor.result.rounds
    {
        return format!(
            "The baseline has only {}, which limits the comparison however often this change is \
             run. A maintainer can make a full one on the default branch with \
             `oloproof run --all-rounds`.",
            format_count(baseline_round_count.into(), "round")
        );
    }
    if needs.toward == Some(State::Fail) {
        return format!("It is heading for a fail, with too few attempts to confirm it.{start}");
    }
    match needs.estimated_rounds {
        Some(round_count) if round_count <= MAX_PRACTICAL_ROUNDS => {
            let method = match advisor.requirement.max_rounds {
                1 => "Repeat each case that often, or set `max_rounds`.".to_owned(),
                max_rounds => format!(
                    "`max_rounds` is {max_rounds}, and raising it needs approval and a new baseline."
                ),
            };
            format!(
                "There are too few attempts to tell: about {} like these would pass it. {method}{start}",
                format_count(round_count, "round")
            )
        }
        _ => format!(
            "The result is too close to the limit for any practical number of rounds. \
             Improve the system, or move the limit.{start}"
        ),
    }
}

fn advise_on_obstacle(advisor: &Advisor<'_>, needs: &Needs, obstacle: Obstacle) -> String {
    let start = advisor.format_start_suffix();
    match obstacle {
        Obstacle::FewLabels => {
            let labels = describe_needed_labels(advisor, needs)
                .unwrap_or("labels on more bad answers, and then more cases".to_owned());
            let mut text = format!(
                "More cases cannot settle it while so little is known of what the judge misses. Add {labels}."
            );
            if needs.more_labels.is_none()
                && let Some(label_count) = advisor.result.slice_bad_labels
            {
                text += &format!(
                    " Only labels on these cases count, and they have {}.",
                    format_count(label_count, "labelled bad answer")
                );
            }
            text
        }
        Obstacle::JudgeRecall => format!(
            "Allowing for what the judge misses, the result is past the limit, so more cases will \
             not help. Improve the judge or the system.{start}"
        ),
        Obstacle::MissingVerdicts if needs.toward == Some(State::Fail) => {
            format!("It is heading for a fail.{start}")
        }
        Obstacle::MissingVerdicts => {
            "More cases cannot settle it while this many results are missing.".to_owned()
        }
        Obstacle::PerfectLimit => "No number of cases can prove a limit of perfection. \
             Leave some room, or count with `max_failures: 0` or `max_passes: 0`."
            .to_owned(),
        Obstacle::OnTheLimit if advisor.requirement.kind == RuleKind::Superiority => {
            "The two runs score the same, so more cases will not show a gain. \
             To require no loss, use `kind: non_inferiority`."
                .to_owned()
        }
        Obstacle::OnTheLimit => format!(
            "The result is right on the limit, so more cases will not settle it. \
             Improve the system, or move the limit.{start}"
        ),
    }
}
