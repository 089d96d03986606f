//! The release policy: its model, its YAML parser and its JSON Schema.

mod document;
mod edit;
mod key;
mod keyword;
mod metric;
mod model;
mod number;
mod parse;
mod paste_errors;
mod rule;
mod schema;
mod yaml;

pub use document::{Document, KeySpans, Span, Spanned};
pub use edit::{WaiverFields, add_waiver};
pub use key::PolicyKey;
pub use metric::{Derivation, MetricSpec};
pub use model::{
    CONFIDENCE_LEVELS, DEFAULT_POLICY_PATH, Evaluation, Family, JudgeThresholds, MAX_ROUNDS,
    MAX_WAIVER_DAYS, Policy, State, Waiver,
};
pub use number::{Limit, NumberNotation, parse_number};
pub use parse::{MAX_POLICY_BYTES, parse_policy};
pub use rule::{Check, Comparison, Condition, Counted, Inference, Rule, Severity, Statistic};
pub use schema::build_schema;
