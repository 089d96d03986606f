//! Combines verdicts, and checks a tool's verdict against its own score.

use std::sync::Arc;

use crate::run::{Grader, MissingReason, Polarity, Value, combine_verdicts};

/// Exports round their scores, so a score this close to its threshold contradicts no verdict.
const SCORE_TOLERANCE: f64 = 1e-6;

/// The three-valued AND of `verdicts`. If there is none, nothing was checked.
pub(crate) fn and_verdicts(verdicts: impl IntoIterator<Item = Value>) -> Value {
    combine_verdicts(verdicts).unwrap_or(Value::Missing(MissingReason::Unchecked))
}

/// The grader of a verdict that all of `graders` contribute to.
pub(crate) fn merge_graders<'a>(graders: impl IntoIterator<Item = &'a Arc<Grader>>) -> Arc<Grader> {
    let mut graders = graders.into_iter();
    let mut merged = match graders.next() {
        Some(first) => Arc::clone(first),
        None => Arc::new(Grader::Code),
    };
    for grader in graders {
        if **grader != Grader::Code && *grader != merged {
            Arc::make_mut(&mut merged).merge_grader(grader);
        }
    }
    merged
}

/// Replaces a pass by a missing value if there is a `reason`. Any other `verdict` is unchanged.
pub(crate) fn invalidate_pass(verdict: Value, reason: Option<MissingReason>) -> Value {
    match (verdict, reason) {
        (Value::Verdict(true), Some(reason)) => Value::Missing(reason),
        _ => verdict,
    }
}

/// The worse of the `stated` verdict and the one that `score` and `threshold` imply.
///
/// Tools differ on whether a score at the threshold passes, so that score keeps `stated`.
pub(crate) fn reconcile_verdict(
    stated: Value,
    score: Option<f64>,
    threshold: Option<f64>,
    polarity: Option<Polarity>,
) -> Value {
    let (Some(score), Some(threshold), Some(polarity)) = (score, threshold, polarity) else {
        return stated;
    };
    let shortfall = match polarity {
        Polarity::Higher => threshold - score,
        Polarity::Lower => score - threshold,
    };
    if stated == Value::Verdict(true) && shortfall > SCORE_TOLERANCE {
        Value::Verdict(false)
    } else {
        stated
    }
}
