//! What would decide an undecided rule.

use schemars::JsonSchema;
use serde::Serialize;

use super::subject::Subject;
use crate::policy::State;

/// What would decide an undecided interval.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Needs {
    /// The smallest suite that decides the rule when the observed counts are scaled to that size.
    pub cases: Option<u64>,
    pub more_cases: Option<u64>,
    /// The smallest suite with an 80% chance, if what was observed is the truth.
    pub cases_80: Option<u64>,
    /// Whether `cases_80` is a rough figure rather than an exact binomial one.
    pub rough: bool,
    /// The same three in clusters, where cases are clustered.
    pub clusters: Option<u64>,
    pub more_clusters: Option<u64>,
    pub clusters_80: Option<u64>,
    /// PASS or FAIL; null when the estimate is on the limit.
    pub toward: Option<State>,
    /// More labelled bad answers that would pass the rule on the present cases.
    pub more_labels: Option<u64>,
    /// Why more cases cannot help.
    pub obstacle: Option<Obstacle>,
    /// Under `max_rounds`, the number of rounds at the next analysis. Null after the last.
    pub rounds: Option<u32>,
    /// Under `inference: suite`, the number of rounds that decides the rule if the observed results repeat.
    /// It may exceed `max_rounds`.
    pub estimated_rounds: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// The missing verdicts alone could put the result on either side.
    MissingVerdicts,
    /// The judge's recall is too uncertain: more labelled bad answers would help.
    FewLabels,
    /// At the judge's measured recall, the true rate is past the limit.
    JudgeRecall,
    OnTheLimit,
    /// The limit is the best possible value, which no sample can prove.
    PerfectLimit,
}

/// Attempts at one case that `--retries` could supply to decide a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RetryRequest {
    pub subject: Subject,
    pub case_id: String,
    /// The case's index in the candidate's suite.
    pub case_index: u32,
    /// The number of missing verdicts that a new attempt can fill.
    pub fillable_count: u32,
    /// The number of further failures that would confirm a regression. One pass clears it.
    pub confirmation_count: u32,
}
