//! Advice on cases that have no result.

use crate::decision::CaseCounts;
use crate::run::MissingReason;
use crate::text::{format_count, format_integer, join_phrases};

/// Counts the missing cases of this run by reason: `3 target errors`.
pub(in crate::explain) fn describe_missing_causes(counts: &CaseCounts) -> Vec<String> {
    let mut causes = Vec::new();
    for (reason, &case_count) in &counts.missing_by_reason {
        let number = format_integer(case_count);
        causes.push(match reason {
            MissingReason::Blank => format!("{number} blank"),
            MissingReason::Absent => format!("{number} absent"),
            MissingReason::TargetError => format_count(case_count, "target error"),
            MissingReason::GraderError => format_count(case_count, "grader error"),
            MissingReason::Skipped => format!("{number} skipped"),
            MissingReason::Unchecked => format!("{number} that nothing checked"),
            MissingReason::EmptyReply => format!("{number} with an empty reply"),
            MissingReason::Cached => format!("{number} from a cache"),
        });
    }
    causes
}

/// Asks the author for the results that this run lacks, and a maintainer for those of the baseline.
pub(super) fn advise_on_missing(counts: &CaseCounts) -> String {
    let mut sentences = Vec::new();
    let missing_count = counts.missing.saturating_sub(counts.missing_in_baseline);
    if missing_count > 0 {
        let causes = describe_missing_causes(counts);
        let causes = if causes.is_empty() {
            String::new()
        } else {
            format!(" ({})", join_phrases(causes))
        };
        let mut text = match missing_count {
            1 => format!("Run the missing case again{causes}: it counts at its worst."),
            _ => format!(
                "Run the {} missing cases again{causes}: each counts at its worst.",
                format_integer(missing_count)
            ),
        };
        for (&reason, &case_count) in &counts.missing_by_reason {
            if case_count > missing_count / 2 && counts.removed == 0 {
                text += get_hint(reason);
            }
        }
        sentences.push(text);
    }
    if counts.missing_in_baseline > 0 {
        sentences.push(format!(
            "The baseline lacks results on {}, which no re-run of this change can supply: \
             a maintainer must evaluate the baseline again.",
            format_count(counts.missing_in_baseline, "case")
        ));
    }
    sentences.join(" ")
}

/// Returns a sentence with a leading space for the reason that most missing cases have.
fn get_hint(reason: MissingReason) -> &'static str {
    match reason {
        MissingReason::Absent => " If the metric is for some cases only, add a `where`.",
        MissingReason::EmptyReply => {
            " If silence is a proper refusal, set `empty_reply: pass` on the metric."
        }
        MissingReason::Cached => " Turn the tool's cache off.",
        MissingReason::TargetError | MissingReason::GraderError => {
            " If the errors recur, fix their cause first."
        }
        _ => "",
    }
}
