//! The keys of a policy's mappings.

use std::fmt;

macro_rules! define_policy_keys {
    ($($variant:ident = $name:literal,)+) => {
        /// A key that has an effect, in any mapping of a policy.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum PolicyKey {
            $($variant,)+
        }

        impl PolicyKey {
            /// The key as it is written in YAML.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

define_policy_keys! {
    Version = "version",
    ConfidenceLevel = "confidence_level",
    BlockOn = "block_on",
    WarnOn = "warn_on",
    BlockOnPartialRun = "block_on_partial_run",
    RequireValidatedEvaluators = "require_validated_evaluators",
    RequireApproval = "require_approval",
    Labels = "labels",
    MinCases = "min_cases",
    ClusterBy = "cluster_by",
    Inference = "inference",
    MaxRounds = "max_rounds",
    Evaluation = "evaluation",
    Waivers = "waivers",
    ProtectedPaths = "protected_paths",
    MinimumEvaluatorAgreement = "minimum_evaluator_agreement",
    MaximumEvaluatorBias = "maximum_evaluator_bias",
    MinimumEvaluatorRecall = "minimum_evaluator_recall",
    Metrics = "metrics",
    Rules = "rules",
    Families = "families",
    Command = "command",
    RetryCommand = "retry_command",
    SuccessExitCodes = "success_exit_codes",
    Timeout = "timeout",
    IgnorePaths = "ignore_paths",
    Deterministic = "deterministic",
    Range = "range",
    Better = "better",
    EmptyReply = "empty_reply",
    From = "from",
    PassMin = "pass_min",
    PassMax = "pass_max",
    All = "all",
    Id = "id",
    Description = "description",
    Metric = "metric",
    Kind = "kind",
    Min = "min",
    Max = "max",
    MaxFailureRate = "max_failure_rate",
    MaxFailures = "max_failures",
    MaxPasses = "max_passes",
    MaxRegressions = "max_regressions",
    MaxTotal = "max_total",
    Quantile = "quantile",
    Margin = "margin",
    Confirm = "confirm",
    Direction = "direction",
    Severity = "severity",
    Where = "where",
    ForEach = "for_each",
    MaxMissingFraction = "max_missing_fraction",
    MinSupport = "min_support",
    RequiresManualReview = "requires_manual_review",
    Scope = "scope",
    Correction = "correction",
    Rule = "rule",
    Case = "case",
    Reason = "reason",
    Expires = "expires",
}

impl fmt::Display for PolicyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
