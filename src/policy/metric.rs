//! The entries of a policy's `metrics`.

use super::document::Spanned;
use super::number::Limit;
use crate::run::Polarity;

/// A metric's declared properties.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetricSpec {
    pub deterministic: bool,
    /// `(low, high)`, with `low < high`.
    pub range: Option<Spanned<(f64, f64)>>,
    pub polarity: Option<Spanned<Polarity>>,
    pub empty_reply_passes: bool,
    pub derivation: Option<Derivation>,
}

/// The definition of a verdict in terms of other metrics.
#[derive(Clone, Debug, PartialEq)]
pub enum Derivation {
    /// A score within inclusive thresholds, of which at least one is present.
    From {
        source: Spanned<String>,
        pass_min: Option<Limit>,
        pass_max: Option<Limit>,
    },
    /// The conjunction of at least one verdict. The names are sorted.
    All(Vec<Spanned<String>>),
}

impl Derivation {
    pub fn get_sources(&self) -> &[Spanned<String>] {
        match self {
            Self::From { source, .. } => std::slice::from_ref(source),
            Self::All(components) => components,
        }
    }
}
