//! What a file says about a metric, apart from its values.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, TableCode};
use crate::text::quote_result_name;

/// The suffix that turns a check's name into the name of its verdict.
pub const VERDICT_SUFFIX: &str = "_passed";

/// Whether a metric's values are yes/no or numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MetricKind {
    Verdict,
    Number,
}

/// A metric's polarity. On a verdict, `higher` means that true is good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Better")]
pub enum Polarity {
    Higher,
    Lower,
}

impl fmt::Display for Polarity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
        })
    }
}

/// The values that a number can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Bounded {
        low: f64,
        high: f64,
    },
    /// No bounds are known, as for latency or a script's score.
    Open,
}

impl Scale {
    /// The bounds, if `score` is outside them.
    #[inline]
    pub fn find_violated_range(self, score: f64) -> Option<(f64, f64)> {
        match self {
            Self::Bounded { low, high } if !(low..=high).contains(&score) => Some((low, high)),
            _ => None,
        }
    }
}

/// A model that grades answers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Judge {
    pub name: String,
    pub version: Option<String>,
}

/// What produced a metric's values, from the most to the least trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grader {
    /// Known to be computed by code.
    Code,
    /// The file does not say. It counts as judged unless the policy declares it deterministic.
    Unstated,
    /// Known to be graded by a model: the ones that the file names, which may be none.
    Model(BTreeSet<Judge>),
}

impl Grader {
    /// A model, with its name if the file has one.
    pub fn from_model(name: Option<&str>) -> Self {
        let judge = name.map(|name| Judge {
            name: name.to_owned(),
            version: None,
        });
        Self::Model(BTreeSet::from_iter(judge))
    }

    /// Becomes the grader of a metric that both `self` and `other` contribute to.
    pub fn merge_grader(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Model(own_judges), Self::Model(other_judges)) => {
                if !other_judges.is_subset(own_judges) {
                    own_judges.extend(other_judges.iter().cloned());
                }
            }
            (Self::Model(_), _) | (_, Self::Code) => {}
            _ => *self = other.clone(),
        }
    }

    /// The named judge. Several are one panel, with their names and versions joined by ` + `.
    pub fn get_judge(&self) -> Option<Judge> {
        let Self::Model(judges) = self else {
            return None;
        };
        let names: Vec<&str> = judges.iter().map(|judge| judge.name.as_str()).collect();
        let versions: Vec<&str> = judges
            .iter()
            .filter_map(|judge| judge.version.as_deref())
            .collect();
        (!names.is_empty()).then(|| Judge {
            name: names.join(" + "),
            version: (!versions.is_empty()).then(|| versions.join(" + ")),
        })
    }
}

/// What an attempt with no value for a metric means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    /// The metric is for every case, so that attempt has no verdict.
    #[default]
    EveryCase,
    /// The export says which cases have this check, and that attempt is not one of them.
    Listed,
}

/// A metric's part in Microsoft Foundry's risk and safety evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Safety {
    /// The verdict of one risk evaluator, and so one part of `safety_passed`.
    Risk,
    /// The severity, from 0 to 7, behind such a verdict.
    Severity,
}

/// How a metric relates to the other metrics of its suite.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MetricRole {
    /// An overall verdict, which is true only if its components are.
    Aggregate(Components),
    /// The verdict of the check with this name. The check may also have a score of that name.
    VerdictOf(String),
}

/// The metrics that an aggregate combines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Components {
    /// Every [`MetricRole::VerdictOf`], and possibly conditions that are no metric of their own.
    Checks,
    /// Exactly the verdicts marked [`Safety::Risk`].
    Risks,
}

/// A metric's description. `None` says nothing, as on a row whose grader never ran.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetricMetadata {
    pub kind: Option<MetricKind>,
    pub scale: Option<Scale>,
    pub polarity: Option<Polarity>,
    pub grader: Option<Grader>,
    /// On a verdict, the pass marks that its tool applied to a score, in ascending order.
    pub thresholds: Vec<f64>,
    /// On a verdict: it is false from some score upwards, and the file does not say which.
    pub has_unstated_threshold: bool,
    pub coverage: Coverage,
    pub safety: Option<Safety>,
    pub role: Option<MetricRole>,
}

impl MetricMetadata {
    /// Adds what another row says about the same metric.
    pub fn merge_metadata(&mut self, other: &Self) -> Result<(), MetadataConflict> {
        merge_field(&mut self.kind, other.kind, MetadataConflict::Kind)?;
        merge_field(
            &mut self.polarity,
            other.polarity,
            MetadataConflict::Polarity,
        )?;
        if [self.scale, other.scale].contains(&Some(Scale::Open)) {
            self.scale = Some(Scale::Open);
        } else {
            merge_field(&mut self.scale, other.scale, MetadataConflict::Range)?;
        }
        if self.role.is_none() {
            self.role.clone_from(&other.role);
        }
        if let Some(grader) = &other.grader {
            self.grader.get_or_insert(Grader::Code).merge_grader(grader);
        }
        for threshold in &other.thresholds {
            if let Err(index) = self
                .thresholds
                .binary_search_by(|known| known.total_cmp(threshold))
            {
                self.thresholds.insert(index, *threshold);
            }
        }
        if other.coverage == Coverage::EveryCase {
            self.coverage = Coverage::EveryCase;
        }
        self.has_unstated_threshold |= other.has_unstated_threshold;
        self.safety = self.safety.or(other.safety);
        Ok(())
    }

    /// The lowest and highest value, where they are known.
    pub fn get_range(&self) -> Option<(f64, f64)> {
        match (self.kind, self.scale) {
            (Some(MetricKind::Verdict), _) => Some((0.0, 1.0)),
            (_, Some(Scale::Bounded { low, high })) => Some((low, high)),
            _ => None,
        }
    }
}

/// The property on which two descriptions of one metric disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataConflict {
    Kind,
    Polarity,
    Range,
}

impl MetadataConflict {
    pub fn to_diagnostic(self, metric: &str) -> Diagnostic {
        let property = match self {
            Self::Kind => "whether it is a verdict or a score",
            Self::Polarity => "whether higher or lower is better",
            Self::Range => "its range",
        };
        let message = format!(
            "the rows of {} disagree on {property}",
            quote_result_name(metric)
        );
        Diagnostic::new(TableCode::InconsistentMetric, message)
            .with_help("make them agree, or give the two measurements different names")
    }
}

fn merge_field<T: Copy + PartialEq>(
    field: &mut Option<T>,
    other: Option<T>,
    conflict: MetadataConflict,
) -> Result<(), MetadataConflict> {
    match other {
        Some(value) if *field.get_or_insert(value) != value => Err(conflict),
        _ => Ok(()),
    }
}
