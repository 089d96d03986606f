//! The keys of each mapping in a policy. The parser and the JSON Schema use the same tables.

use serde_json::{Map, Value, json};

use self::ValueType::{Boolean, Dictionary, Integer, Keyword, List, Mapping, Number, Text};
use super::key::PolicyKey;
use super::keyword::{self, KeywordNames};
use super::model::MAX_ROUNDS;

#[derive(Clone, Copy)]
pub(super) enum ValueType {
    Text,
    Boolean,
    /// A non-negative integer.
    Integer,
    /// A number, or a percentage such as `2%`.
    Number,
    Version,
    RoundCount,
    Range,
    Date,
    Duration,
    Keyword(&'static dyn KeywordNames),
    List(&'static ValueType),
    Mapping(&'static MappingSchema),
    /// A mapping with arbitrary keys.
    Dictionary(&'static ValueType),
    /// One tag value, or a list of them.
    TagValues,
}

/// The keys of one kind of mapping.
pub(super) struct MappingSchema {
    /// The mapping's name in error messages.
    pub(super) noun: &'static str,
    pub(super) required_keys: &'static [PolicyKey],
    /// Each key with its type and description.
    pub(super) keys: &'static [(PolicyKey, ValueType, &'static str)],
    /// Keys of the Python tool that are accepted and have no effect.
    pub(super) ignored_keys: &'static [&'static str],
    /// Keys of the Python tool that require a feature that this gate does not have.
    pub(super) unsupported_keys: &'static [&'static str],
}

pub(super) const POLICY: MappingSchema = MappingSchema {
    noun: "the policy",
    required_keys: &[PolicyKey::Rules],
    keys: &[
        (
            PolicyKey::Version,
            ValueType::Version,
            "The policy format's version: 1.",
        ),
        (
            PolicyKey::ConfidenceLevel,
            Number,
            "Two-sided, from 0.5 to 0.999999. Default: 0.95.",
        ),
        (
            PolicyKey::BlockOn,
            List(&Keyword(&keyword::STATES)),
            "The states that block. Default: every state not in warn_on.",
        ),
        (
            PolicyKey::WarnOn,
            List(&Keyword(&keyword::STATES)),
            "The states that only warn.",
        ),
        (
            PolicyKey::BlockOnPartialRun,
            Boolean,
            "Block when the run did not finish. Default: true.",
        ),
        (
            PolicyKey::RequireValidatedEvaluators,
            Boolean,
            "A judged metric cannot pass until labels validate its judge. Default: true.",
        ),
        (
            PolicyKey::RequireApproval,
            Boolean,
            "Block, with exit code 6, until approved. Default: false.",
        ),
        (
            PolicyKey::Labels,
            Text,
            "The labels file, relative to this file. Default: labels.csv, if it exists.",
        ),
        (
            PolicyKey::MinCases,
            Integer,
            "The minimum case count of each system. A shortfall makes the run partial.",
        ),
        (
            PolicyKey::ClusterBy,
            Text,
            "A tag whose cases are not independent, or `none` to disable clustering.",
        ),
        (
            PolicyKey::Inference,
            Keyword(&keyword::INFERENCES),
            "`population` (default) bounds the result on similar cases, `suite` on exactly these.",
        ),
        (
            PolicyKey::MaxRounds,
            ValueType::RoundCount,
            "The maximum number of attempts per case that interval rules analyze. Default: 1, which reads all attempts in one analysis.",
        ),
        (
            PolicyKey::Evaluation,
            Mapping(&EVALUATION),
            "How `oloproof run` obtains results.",
        ),
        (
            PolicyKey::MinimumEvaluatorAgreement,
            Number,
            "The minimum agreement of a judge with the labels. Default: 0.70.",
        ),
        (
            PolicyKey::MaximumEvaluatorBias,
            Number,
            "The maximum difference between a judge's rate and the labels'. Default: 0.35.",
        ),
        (
            PolicyKey::MinimumEvaluatorRecall,
            Number,
            "The minimum recall of a judge on each class of labels. Default: 0.50.",
        ),
        (
            PolicyKey::Metrics,
            Dictionary(&Mapping(&METRIC)),
            "Properties of the run's metrics, and derived verdicts.",
        ),
        (
            PolicyKey::Rules,
            List(&Mapping(&RULE)),
            "The requirements for a release.",
        ),
        (
            PolicyKey::Families,
            List(&Mapping(&FAMILY)),
            "Rules whose FAILs share Holm's correction.",
        ),
        (
            PolicyKey::Waivers,
            List(&Mapping(&WAIVER)),
            "Temporary exemptions. Adding one needs approval.",
        ),
        (
            PolicyKey::ProtectedPaths,
            List(&Text),
            "Globs of the files whose change needs approval in the action.",
        ),
    ],
    ignored_keys: &[
        "early_stopping",
        "early_stopping_seed",
        "early_stopping_batch_size",
        "difference_method",
        "allow_approximate_methods",
        "min_clusters",
    ],
    unsupported_keys: &[
        "minimum_simulated_user_realism",
        "judge_floor",
        "require_suite_role",
        "proofs",
        "review_rule",
    ],
};

pub(super) const EVALUATION: MappingSchema = MappingSchema {
    noun: "`evaluation`",
    required_keys: &[PolicyKey::Command],
    keys: &[
        (
            PolicyKey::Command,
            Text,
            "A shell command that makes $OLOPROOF_REPEATS attempts per case and writes results to $OLOPROOF_OUTPUT_DIR.",
        ),
        (
            PolicyKey::RetryCommand,
            Text,
            "The same, for only the cases in the file $OLOPROOF_CASES.",
        ),
        (
            PolicyKey::SuccessExitCodes,
            List(&Integer),
            "The exit codes of a completed evaluation. Default: [0].",
        ),
        (
            PolicyKey::Timeout,
            ValueType::Duration,
            "The time limit of each invocation, such as 90s or 2h. Default: 30m.",
        ),
        (
            PolicyKey::IgnorePaths,
            List(&Text),
            "Globs of the files whose change needs no new evaluation.",
        ),
    ],
    ignored_keys: &[],
    unsupported_keys: &[],
};

pub(super) const METRIC: MappingSchema = MappingSchema {
    noun: "a metric",
    required_keys: &[],
    keys: &[
        (
            PolicyKey::Deterministic,
            Boolean,
            "Code computed it, so it needs no labels.",
        ),
        (
            PolicyKey::Range,
            ValueType::Range,
            "The lowest and highest possible value. A mean and `from` need it.",
        ),
        (
            PolicyKey::Better,
            Keyword(&keyword::POLARITIES),
            "The polarity. On a verdict, higher means that true is good.",
        ),
        (
            PolicyKey::EmptyReply,
            Keyword(&keyword::EMPTY_REPLY_MODES),
            "Whether a pass on an empty reply counts. Default: missing.",
        ),
        (
            PolicyKey::From,
            Text,
            "The score that this verdict is derived from, with pass_min or pass_max.",
        ),
        (PolicyKey::PassMin, Number, "The lowest score that passes."),
        (PolicyKey::PassMax, Number, "The highest score that passes."),
        (
            PolicyKey::All,
            List(&Text),
            "The verdicts whose conjunction this verdict is.",
        ),
    ],
    ignored_keys: &[],
    unsupported_keys: &[],
};

pub(super) const RULE: MappingSchema = MappingSchema {
    noun: "a rule",
    required_keys: &[PolicyKey::Id, PolicyKey::Metric],
    keys: &[
        (PolicyKey::Id, Text, "The rule's name in reports."),
        (PolicyKey::Description, Text, "The rule's purpose."),
        (PolicyKey::Metric, Text, "The metric that it reads."),
        (
            PolicyKey::Kind,
            Keyword(&keyword::KINDS),
            "A comparison with the baseline, or `mean` to confirm that a mean is intended.",
        ),
        (
            PolicyKey::Min,
            Number,
            "A lower limit on the rate, mean or quantile.",
        ),
        (
            PolicyKey::Max,
            Number,
            "An upper limit on the rate, mean or quantile.",
        ),
        (
            PolicyKey::MaxFailureRate,
            Number,
            "An upper limit on the proportion of false verdicts.",
        ),
        (
            PolicyKey::MaxFailures,
            Integer,
            "The maximum number of cases whose verdict is false.",
        ),
        (
            PolicyKey::MaxPasses,
            Integer,
            "The maximum number of cases whose verdict is true.",
        ),
        (
            PolicyKey::MaxRegressions,
            Integer,
            "The maximum number of cases that are good in the baseline and bad in the candidate.",
        ),
        (
            PolicyKey::Confirm,
            Boolean,
            "With max_regressions: count only regressions that repeated attempts confirm.",
        ),
        (
            PolicyKey::MaxTotal,
            Number,
            "An upper limit on the sum, such as a budget.",
        ),
        (
            PolicyKey::Quantile,
            Number,
            "Apply min or max to this quantile. A comparison accepts only 0.5.",
        ),
        (
            PolicyKey::Margin,
            Number,
            "The difference that non_inferiority or equivalence tolerates.",
        ),
        (
            PolicyKey::Inference,
            Keyword(&keyword::INFERENCES),
            "Overrides the policy's inference for this interval rule.",
        ),
        (
            PolicyKey::Direction,
            Keyword(&keyword::DIRECTIONS),
            "`max` if lower is better, `min` if higher is.",
        ),
        (
            PolicyKey::Severity,
            Keyword(&keyword::SEVERITIES),
            "Whether the rule can block. Default: block.",
        ),
        (
            PolicyKey::Where,
            Dictionary(&ValueType::TagValues),
            "Read only the cases whose tags have these values.",
        ),
        (
            PolicyKey::ForEach,
            Text,
            "Decide the rule for each value of this tag.",
        ),
        (
            PolicyKey::MaxMissingFraction,
            Number,
            "Block when a larger proportion of the cases has no result.",
        ),
        (
            PolicyKey::MinSupport,
            Integer,
            "The minimum number of cases with a result.",
        ),
        (
            PolicyKey::RequiresManualReview,
            Boolean,
            "Block until approved.",
        ),
        (
            PolicyKey::Scope,
            Keyword(&keyword::SCOPES),
            "Always global. Use `where` or `for_each` for a slice.",
        ),
    ],
    ignored_keys: &[],
    unsupported_keys: &["judge_bias_bar"],
};

pub(super) const FAMILY: MappingSchema = MappingSchema {
    noun: "a family",
    required_keys: &[PolicyKey::Id, PolicyKey::Rules],
    keys: &[
        (PolicyKey::Id, Text, "The family's name."),
        (
            PolicyKey::Correction,
            Keyword(&keyword::CORRECTIONS),
            "Always holm.",
        ),
        (PolicyKey::Rules, List(&Text), "The ids of its rules."),
    ],
    ignored_keys: &[],
    unsupported_keys: &[],
};

pub(super) const WAIVER: MappingSchema = MappingSchema {
    noun: "a waiver",
    required_keys: &[PolicyKey::Rule, PolicyKey::Reason, PolicyKey::Expires],
    keys: &[
        (PolicyKey::Rule, Text, "The id of the rule."),
        (
            PolicyKey::Case,
            Text,
            "The id of the case to remove from a count rule. Without it, the rule only warns.",
        ),
        (
            PolicyKey::Reason,
            Text,
            "Why the exemption is acceptable. Reports show it.",
        ),
        (
            PolicyKey::Expires,
            ValueType::Date,
            "The last day on which it applies, at most 90 days ahead.",
        ),
    ],
    ignored_keys: &[],
    unsupported_keys: &[],
};

impl ValueType {
    fn to_json_schema(self) -> Value {
        match self {
            Self::Text => json!({"type": ["string", "number"]}),
            Self::Boolean => json!({"type": "boolean"}),
            Self::Integer => json!({"type": "integer", "minimum": 0}),
            Self::Number => json!({"type": ["number", "string"], "pattern": "^[-+]?[0-9.]+ ?%?$"}),
            Self::Version => json!({"const": 1}),
            Self::RoundCount => json!({"type": "integer", "minimum": 1, "maximum": MAX_ROUNDS}),
            Self::Range => {
                json!({"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2})
            }
            Self::Date => json!({"type": "string", "format": "date"}),
            Self::Duration => json!({"type": "string", "pattern": "^([0-9.]+ ?[a-z]+ ?)+$"}),
            Self::Keyword(keywords) => json!({"enum": keywords.list_names()}),
            Self::List(item) => json!({"type": "array", "items": item.to_json_schema()}),
            Self::Mapping(schema) => schema.to_json_schema(),
            Self::Dictionary(value) => {
                json!({"type": "object", "additionalProperties": value.to_json_schema()})
            }
            Self::TagValues => {
                let scalar = json!({"type": ["string", "number", "boolean"]});
                json!({"anyOf": [scalar, {"type": "array", "items": scalar, "minItems": 1}]})
            }
        }
    }
}

impl MappingSchema {
    pub(super) fn iter_keys(&self) -> impl Iterator<Item = PolicyKey> + Clone {
        self.keys.iter().map(|(key, ..)| *key)
    }

    fn to_json_schema(&self) -> Value {
        let mut properties = Map::new();
        for &(key, value_type, description) in self.keys {
            let mut schema = value_type.to_json_schema();
            schema["description"] = description.into();
            properties.insert(key.to_string(), schema);
        }
        for &key in self.ignored_keys {
            let description = "A key of the Python tool. It has no effect here.";
            properties.insert(
                key.to_owned(),
                json!({"deprecated": true, "description": description}),
            );
        }
        let required: Vec<&str> = self.required_keys.iter().map(|key| key.as_str()).collect();
        json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        })
    }
}

/// The JSON Schema of a policy, for completion and validation in editors.
pub fn build_schema() -> Value {
    let mut schema = POLICY.to_json_schema();
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "oloproof release policy".into();
    schema
}
