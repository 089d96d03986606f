//! The tools whose tables are recognised by their column names, and what is known of their metrics.

use crate::input::csv::Header;
use crate::input::formats::scores::columns::{EXTENSION_PREFIX, is_listed};
use crate::run::{Grader, Polarity};

/// The writer of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Generic,
    /// `scores convert`. It states everything explicitly, so nothing is inferred from a tag's name.
    Converted,
    /// `EvaluationResult.to_pandas()`.
    Ragas,
    /// `eval_results_table.json`, from `mlflow.models.evaluate`.
    MlflowTable,
    /// `result_df`, from `mlflow.genai.evaluate`.
    MlflowTraces,
    /// `ExperimentResults.to_pandas()`.
    LangsmithExperiment,
    /// `phoenix.evals.evaluate_dataframe`.
    Phoenix,
}

/// What a dialect says about a column of a wide table.
pub(super) enum ColumnRole {
    /// Its cells decide whether it is a metric or a tag.
    Untyped,
    Tag,
    Metric(MetricDefaults),
}

/// What is known of a metric from its column's name. A row's own metadata takes precedence.
#[derive(Clone, Debug, Default)]
pub(super) struct MetricDefaults {
    pub(super) name: String,
    /// Whether cells of 1 and 0 are scores rather than verdicts.
    pub(super) is_numeric: bool,
    /// Dropped if a score is outside it, because users can name their own metrics alike.
    pub(super) range: Option<(f64, f64)>,
    pub(super) polarity: Option<Polarity>,
    pub(super) grader: Option<Grader>,
    /// Whether each cell is a Phoenix `Score` object.
    pub(super) has_score_objects: bool,
}

const UNIT_RANGE: Option<(f64, f64)> = Some((0.0, 1.0));

/// Ragas's scores from 0 to 1 that a model or an embedding computes.
const RAGAS_MODEL_SCORES: &str = "agent_goal_accuracy answer_accuracy answer_correctness \
    answer_relevancy answer_similarity context_entity_recall context_precision \
    context_precision_with_reference context_precision_without_reference context_recall \
    context_relevance context_relevancy context_utilization factual_correctness faithful_rate \
    faithfulness faithfulness_with_hhem llm_context_precision_with_reference \
    llm_context_precision_without_reference llm_sql_equivalence_with_reference \
    multi_modal_faithfulness multi_modal_relevance noise_sensitivity noise_sensitivity_irrelevant \
    noise_sensitivity_relevant nv_accuracy nv_context_relevance nv_response_groundedness \
    relevance_rate response_groundedness semantic_similarity sql_semantic_equivalence summary_score \
    topic_adherence";
/// Ragas's scores from 0 to 1 that code computes.
const RAGAS_CODE_SCORES: &str = "bleu_score chrf_score data_compare_score \
    id_based_context_precision id_based_context_recall non_llm_context_precision_with_reference \
    non_llm_context_recall non_llm_string_similarity quoted_spans_alignment rouge_score \
    tool_call_accuracy tool_call_f1";
const RAGAS_CODE_VERDICTS: &str = "exact_match string_present";

/// MLflow's scores from 1 to 5 that a model grades.
const MLFLOW_MODEL_SCORES: &str =
    "answer_correctness answer_relevance answer_similarity faithfulness relevance";
/// Prefixes of MLflow's scores from 0 to 1 that code computes.
const MLFLOW_CODE_PREFIXES: [&str; 5] =
    ["rouge", "bleu", "precision_at_", "recall_at_", "ndcg_at_"];

impl Dialect {
    pub(super) fn from_header(header: &Header) -> Self {
        let names = header.get_names();
        if names.iter().any(|name| name.starts_with(EXTENSION_PREFIX)) {
            return Self::Converted;
        }
        if header.find_column("criterion").is_some() {
            return Self::Generic;
        }
        if names.iter().any(|name| name.starts_with("feedback."))
            && has_columns(header, &["example_id"])
        {
            Self::LangsmithExperiment
        } else if names.iter().any(|name| name.ends_with("/value"))
            && has_columns(header, &["trace_id"])
        {
            Self::MlflowTraces
        } else if names.iter().any(|name| name.ends_with("/v1/score"))
            || names.iter().any(|name| name.ends_with("/score"))
                && has_columns(header, &["outputs"])
        {
            Self::MlflowTable
        } else if names
            .iter()
            .any(|name| name.ends_with("_execution_details"))
        {
            Self::Phoenix
        } else if has_columns(header, &["user_input"])
            || has_columns(header, &["retrieved_contexts"])
            || has_columns(header, &["question", "contexts"])
        {
            Self::Ragas
        } else {
            Self::Generic
        }
    }

    /// The role of the column `name`, which is normalised.
    pub(super) fn classify_column(self, name: &str, header: &Header) -> ColumnRole {
        match self {
            Self::Generic | Self::Converted => ColumnRole::Untyped,
            Self::Ragas => classify_ragas_column(name),
            Self::MlflowTable => classify_mlflow_column(name),
            Self::MlflowTraces => match name.strip_suffix("/value") {
                Some(metric) if !metric.starts_with("expected_") => name_metric(metric),
                None if name == "execution_duration" => name_metric("latency_ms"),
                _ => ColumnRole::Tag,
            },
            Self::LangsmithExperiment
                if name.starts_with("feedback.") || name == "execution_time" =>
            {
                ColumnRole::Untyped
            }
            Self::LangsmithExperiment => ColumnRole::Tag,
            Self::Phoenix => match name.strip_suffix("_score") {
                Some(metric)
                    if header
                        .find_column(&format!("{metric}_execution_details"))
                        .is_some() =>
                {
                    ColumnRole::Metric(MetricDefaults {
                        name: metric.to_owned(),
                        has_score_objects: true,
                        ..MetricDefaults::default()
                    })
                }
                _ => ColumnRole::Untyped,
            },
        }
    }
}

fn has_columns(header: &Header, names: &[&str]) -> bool {
    names.iter().all(|name| header.find_column(name).is_some())
}

fn name_metric(name: &str) -> ColumnRole {
    ColumnRole::Metric(MetricDefaults {
        name: name.to_owned(),
        ..MetricDefaults::default()
    })
}

/// A metric with modes has a column such as `noise_sensitivity(mode=relevant)`.
fn classify_ragas_column(name: &str) -> ColumnRole {
    let (base_name, metric_name) = match name.split_once("(mode=") {
        Some((base_name, mode)) => (base_name, format!("{base_name}_{}", mode.trim_suffix(')'))),
        None => (name, name.to_owned()),
    };
    let (grader, range) = if is_listed(base_name, RAGAS_MODEL_SCORES) {
        (None, UNIT_RANGE)
    } else if is_listed(base_name, RAGAS_CODE_SCORES) {
        (Some(Grader::Code), UNIT_RANGE)
    } else if is_listed(base_name, RAGAS_CODE_VERDICTS) {
        (Some(Grader::Code), None)
    } else {
        return ColumnRole::Untyped;
    };
    let polarity = if base_name.starts_with("noise_sensitivity") {
        Polarity::Lower
    } else {
        Polarity::Higher
    };
    ColumnRole::Metric(MetricDefaults {
        name: metric_name,
        is_numeric: range.is_some(),
        range,
        polarity: Some(polarity),
        grader,
        has_score_objects: false,
    })
}

/// A metric has the columns `NAME/VERSION/score` and `NAME/VERSION/justification`, or no version.
fn classify_mlflow_column(name: &str) -> ColumnRole {
    if name.ends_with("/justification") {
        return ColumnRole::Tag;
    }
    let Some(versioned_name) = name.strip_suffix("/score") else {
        return ColumnRole::Untyped;
    };
    let metric = versioned_name.trim_suffix("/v1");
    let model = Grader::from_model(None);
    let (grader, range, polarity) = if is_listed(metric, MLFLOW_MODEL_SCORES) {
        (model, Some((1.0, 5.0)), Polarity::Higher)
    } else if metric == "toxicity" {
        (model, UNIT_RANGE, Polarity::Lower)
    } else if MLFLOW_CODE_PREFIXES
        .iter()
        .any(|prefix| metric.starts_with(prefix))
    {
        (Grader::Code, UNIT_RANGE, Polarity::Higher)
    } else if metric.ends_with("_grade_level") {
        (Grader::Code, None, Polarity::Lower)
    } else {
        return name_metric(metric);
    };
    ColumnRole::Metric(MetricDefaults {
        name: metric.to_owned(),
        is_numeric: true,
        range,
        polarity: Some(polarity),
        grader: Some(grader),
        has_score_objects: false,
    })
}
