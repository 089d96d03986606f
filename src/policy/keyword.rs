//! The keys whose value is one of a fixed set of keywords.

use super::model::State;
use super::rule::{Comparison, Inference, Severity};
use crate::run::Polarity;

/// Each keyword of one key, with its parsed value.
pub(super) type Keywords<T> = &'static [(&'static str, T)];

/// The value of a rule's `kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    IntervalThreshold,
    ObservedCount,
    Mean,
    Comparison(Comparison),
    NoSignificantDrop,
}

pub(super) const KINDS: Keywords<Kind> = &[
    ("interval_threshold", Kind::IntervalThreshold),
    ("observed_count", Kind::ObservedCount),
    ("mean", Kind::Mean),
    (
        Comparison::Superiority.as_str(),
        Kind::Comparison(Comparison::Superiority),
    ),
    (
        Comparison::NonInferiority.as_str(),
        Kind::Comparison(Comparison::NonInferiority),
    ),
    (
        Comparison::Equivalence.as_str(),
        Kind::Comparison(Comparison::Equivalence),
    ),
    ("no_significant_drop", Kind::NoSignificantDrop),
];
pub(super) const STATES: Keywords<State> = &[
    (State::Fail.as_str(), State::Fail),
    (
        State::InsufficientEvidence.as_str(),
        State::InsufficientEvidence,
    ),
    (State::ManualReview.as_str(), State::ManualReview),
];
pub(super) const INFERENCES: Keywords<Inference> = &[
    ("population", Inference::Population),
    ("suite", Inference::Suite),
];
pub(super) const POLARITIES: Keywords<Polarity> =
    &[("higher", Polarity::Higher), ("lower", Polarity::Lower)];
pub(super) const DIRECTIONS: Keywords<Polarity> =
    &[("min", Polarity::Higher), ("max", Polarity::Lower)];
pub(super) const SEVERITIES: Keywords<Severity> =
    &[("block", Severity::Block), ("warn", Severity::Warn)];
/// The value is whether an empty reply can pass.
pub(super) const EMPTY_REPLY_MODES: Keywords<bool> = &[("pass", true), ("missing", false)];
pub(super) const SCOPES: Keywords<()> = &[("global", ())];
pub(super) const CORRECTIONS: Keywords<()> = &[("holm", ())];

/// The names in a keyword table of any value type.
pub(super) trait KeywordNames {
    fn list_names(&self) -> Vec<&'static str>;
}

impl<T> KeywordNames for Keywords<T> {
    fn list_names(&self) -> Vec<&'static str> {
        self.iter().map(|(name, _)| *name).collect()
    }
}
