//! Error codes for a policy that does not fit the run.

define_error_codes! {
    GateCode {
        /// Two of the run's metrics differ only in letter case.
        AmbiguousMetric = "ambiguous_metric",
        /// The run, `metrics:` or a rule disagree on whether higher or lower is better.
        ContradictoryPolarity = "contradictory_polarity",
        /// The source of `from` is a score with no known range.
        FromWithoutRange = "from_without_range",
        /// The rows of one case disagree on a tag, or a case is in several clusters.
        InconsistentTag = "inconsistent_tag",
        /// A derived metric is incomplete, circular, or has the name of another.
        InvalidMetric = "invalid_metric",
        /// A limit is outside its metric's range, or is written for another scale.
        LimitOutOfRange = "limit_out_of_range",
        /// A `where` selects no case, or has a misspelt value.
        MatchesNothing = "matches_nothing",
        /// A `min` or `max` on a severity would limit only its mean.
        MeanOfSeverity = "mean_of_severity",
        /// A rule bounds the mean of a score that has no range.
        MeanWithoutRange = "mean_without_range",
        /// A metric is declared `deterministic`, but a model graded it.
        NotDeterministic = "not_deterministic",
        /// Most cases have no value for the `cluster_by` tag.
        SparseClusterTag = "sparse_cluster_tag",
        /// A `for_each` tag has more than 10,000 values.
        TooManyGroups = "too_many_groups",
        /// The rules make more than 100,000 tests over all systems and groups.
        TooManyTests = "too_many_tests",
        /// The metrics that rules read lack more than 100 million values in all.
        TooSparse = "too_sparse",
        /// The run has no metric of that name.
        UnknownMetric = "unknown_metric",
        /// Nothing says whether higher or lower is better, or a name suggests the opposite.
        UnknownPolarity = "unknown_polarity",
        /// `--system` or `--baseline-system` selects no system.
        UnknownSystem = "unknown_system",
        /// The run has no tag of that name, or no value for it.
        UnknownTag = "unknown_tag",
        /// No rule reads the files of one format.
        UnreadSuite = "unread_suite",
        /// A waiver expires more than 90 days ahead.
        WaiverTooLong = "waiver_too_long",
        /// A verdict is used where a score is needed, or the reverse.
        WrongMetricKind = "wrong_metric_kind",
    }
}
