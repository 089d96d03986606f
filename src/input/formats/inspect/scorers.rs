//! The scorers that a log's header declares, and the measurements that their scores give.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as JsonValue;

use super::sample::Sample;
use super::score::{Grade, Score};
use crate::digest::compute_stable_digest;
use crate::input::builder::json_value;
use crate::input::builder::metric_names::MetricName;
use crate::input::builder::record::{Measurement, UNIT_SCALE};
use crate::input::formats::transcripts::get_passed;
use crate::run::{CheckResult, Grader, MissingReason, Polarity, Scale};

/// The options of a model-graded scorer that hold its rubric.
const RUBRIC_OPTIONS: [&str; 2] = ["template", "instructions"];

pub(super) struct Scorer {
    grader: Grader,
    kind: ScorerKind,
    /// The metrics that Inspect computes from it: a list, or an object with a list for each key.
    declared_metrics: JsonValue,
    /// The configured grading instructions of a model-graded scorer. Empty for Inspect's defaults.
    rubric: Option<String>,
    /// Whether it searches the reply for the target, so that a blank target always passes.
    is_substring_match: bool,
    /// Whether its values are objects or lists.
    pub(super) has_keys: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ScorerKind {
    /// Gives a verdict.
    Binary,
    /// Gives a verdict, and a number from 0 to 1.
    PartialCredit,
    /// Gives a number from 0 to 1.
    Proportion,
    /// Gives a number with an unknown range, and possibly a verdict.
    Custom,
}

impl Default for Scorer {
    fn default() -> Self {
        Self {
            grader: Grader::Unstated,
            kind: ScorerKind::Custom,
            declared_metrics: JsonValue::Null,
            rubric: None,
            is_substring_match: false,
            has_keys: false,
        }
    }
}

/// The scorers that `eval` declares, by the key that their scores have.
pub(super) fn parse_scorers(eval: &JsonValue) -> BTreeMap<String, Scorer> {
    let mut scorers = BTreeMap::new();
    let mut use_counts: BTreeMap<&str, u32> = BTreeMap::new();
    for declaration in json_value::as_list(&eval["scorers"]) {
        let Some(registry_name) = json_value::as_text(&declaration["name"]) else {
            continue;
        };
        // The second use of a scorer has the key `name1`.
        let name = registry_name.rsplit('/').next().unwrap_or(registry_name);
        let use_count = use_counts.entry(name).or_default();
        let key = match *use_count {
            0 => name.to_owned(),
            earlier_count => format!("{name}{earlier_count}"),
        };
        *use_count += 1;
        scorers.insert(key, parse_scorer(registry_name, declaration, eval));
    }
    scorers
}

fn parse_scorer(registry_name: &str, declaration: &JsonValue, eval: &JsonValue) -> Scorer {
    let options = &declaration["options"];
    let mut scorer = Scorer {
        declared_metrics: declaration["metrics"].clone(),
        has_keys: declaration["metrics"].is_object(),
        ..Scorer::default()
    };
    match registry_name.trim_prefix("inspect_ai/") {
        name @ ("includes" | "match" | "exact" | "pattern" | "answer" | "choice") => {
            scorer.grader = Grader::Code;
            scorer.kind = ScorerKind::Binary;
            scorer.is_substring_match = matches!(name, "includes" | "match");
        }
        "f1" => {
            scorer.grader = Grader::Code;
            scorer.kind = ScorerKind::Proportion;
        }
        "model_graded_qa" | "model_graded_fact" => {
            scorer.grader = find_judge(options, eval);
            if options["partial_credit"] == true {
                scorer.kind = ScorerKind::PartialCredit;
            } else if options["grade_pattern"].is_null() {
                scorer.kind = ScorerKind::Binary;
            }
            let parts: Vec<&str> = RUBRIC_OPTIONS
                .iter()
                .filter_map(|key| json_value::as_text(&options[key]))
                .collect();
            scorer.rubric = Some(parts.join("\n\n"));
        }
        _ => {}
    }
    scorer
}

/// The scorer's `model`, else the model of its role, else the model under test.
fn find_judge(options: &JsonValue, eval: &JsonValue) -> Grader {
    let role = options["model_role"].as_str().unwrap_or("grader");
    let candidates = [
        &options["model"],
        &eval["model_roles"][role],
        &eval["model"],
    ];
    let models = match candidates.into_iter().find(|model| !model.is_null()) {
        Some(JsonValue::Array(models)) => models.as_slice(),
        Some(model) => std::slice::from_ref(model),
        None => &[],
    };
    let mut grader = Grader::from_model(None);
    for model in models {
        let name = json_value::as_text(model.get("model").unwrap_or(model));
        grader.merge_grader(&Grader::from_model(name));
    }
    grader
}

/// The metadata keys that the task clusters its standard errors by, as in `stderr(cluster="key")`.
pub(super) fn find_cluster_keys(eval: &JsonValue) -> BTreeSet<&str> {
    let mut keys = BTreeSet::new();
    let scorers = json_value::as_list(&eval["scorers"]).iter();
    let mut pending: Vec<&JsonValue> = scorers.map(|scorer| &scorer["metrics"]).collect();
    pending.push(&eval["metrics"]);
    while let Some(metrics) = pending.pop() {
        match metrics {
            JsonValue::Array(elements) => pending.extend(elements),
            _ if metrics["name"].is_string() => {
                keys.extend(json_value::as_text(&metrics["options"]["cluster"]));
            }
            JsonValue::Object(metrics_by_key) => pending.extend(metrics_by_key.values()),
            _ => {}
        }
    }
    keys
}

impl Scorer {
    /// Adds the measurements of this scorer, whose scores have the key `name`, to `sample`.
    pub(super) fn add_measurements(&self, name: &str, sample: &mut Sample) {
        let score = sample.scores.get(name);
        let attempt = &mut sample.attempt;
        let mut grader = self.grader.clone();
        if score.is_some_and(|score| score.is_model_graded) {
            grader.merge_grader(&Grader::from_model(None));
        }
        let grader = Arc::new(grader);
        // A model-graded scorer's criterion is the sample's target.
        let rubric_digest = match (&self.rubric, score) {
            (Some(rubric), Some(_)) => Some(compute_stable_digest([rubric, &sample.target_digest])),
            _ => None,
        };
        let missing_reason = attempt
            .default_missing_reason
            .unwrap_or(MissingReason::Absent);

        for (key, mut grade) in self.complete_grades(score, missing_reason) {
            if self.is_substring_match && sample.has_blank_target && score.is_some() {
                grade = Grade::Missing(MissingReason::Unchecked);
            }
            let check_name = match key {
                Some(key) => format!("{name}.{key}"),
                None => name.to_owned(),
            };
            let has_verdict = self.has_verdict(key, grade);
            for measurement in self.build_measurements(&check_name, grade, has_verdict, &grader) {
                attempt
                    .measurements
                    .push(measurement.with_rubric_digest(rubric_digest));
            }
            if let Some(transcript) = &mut attempt.transcript
                && let Some(score) = score
            {
                let has_known_polarity = self.get_polarity(grade).is_some();
                transcript.checks.push(CheckResult {
                    name: check_name.clone(),
                    metric: check_name,
                    requirement: self.format_requirement(&transcript.expected_answer),
                    is_model_graded: matches!(*grader, Grader::Model(_)),
                    passed: get_passed(grade.to_verdict())
                        .filter(|_| has_verdict && has_known_polarity),
                    reason: score.explanation.clone(),
                });
            }
        }
    }

    /// The grades of `score`, and a missing grade for each declared key that it lacks.
    fn complete_grades<'a>(
        &'a self,
        score: Option<&'a Score>,
        missing_reason: MissingReason,
    ) -> BTreeMap<Option<&'a str>, Grade> {
        let mut grades = BTreeMap::new();
        if self.has_keys {
            for (key, _) in json_value::iter_fields(&self.declared_metrics) {
                // A key with `*` is a glob.
                if !key.contains('*') {
                    grades.insert(Some(key), Grade::Missing(missing_reason));
                }
            }
        } else {
            grades.insert(None, Grade::Missing(missing_reason));
        }
        for (key, grade) in score.iter().flat_map(|score| &score.grades) {
            // A scorer with keys gives one NaN for a sample that it did not score.
            let is_unscored = self.has_keys && key.is_none() && matches!(grade, Grade::Missing(_));
            if !is_unscored {
                grades.insert(key.as_deref(), *grade);
            }
        }
        grades
    }

    /// A custom scorer's plain number has no pass threshold, unless the scorer declares `accuracy`.
    fn has_verdict(&self, key: Option<&str>, grade: Grade) -> bool {
        match (self.kind, grade) {
            (ScorerKind::Proportion, _) => false,
            (ScorerKind::Custom, Grade::Number(_) | Grade::Missing(_)) => {
                let metrics = key.map_or(&self.declared_metrics, |key| &self.declared_metrics[key]);
                json_value::as_list(metrics)
                    .iter()
                    .filter_map(|metric| metric["name"].as_str())
                    .any(|name| name.ends_with("accuracy"))
            }
            _ => true,
        }
    }

    fn get_polarity(&self, grade: Grade) -> Option<Polarity> {
        match (self.kind, grade) {
            (ScorerKind::Custom, Grade::Boolean(_) | Grade::Number(_) | Grade::Missing(_)) => None,
            _ => Some(Polarity::Higher),
        }
    }

    fn build_measurements(
        &self,
        check_name: &str,
        grade: Grade,
        has_verdict: bool,
        grader: &Arc<Grader>,
    ) -> Vec<Measurement> {
        let polarity = self.get_polarity(grade);
        let mut measurements = Vec::with_capacity(2);
        if self.kind != ScorerKind::Binary {
            let scale = match self.kind {
                ScorerKind::Custom => Scale::Open,
                _ => UNIT_SCALE,
            };
            measurements.push(Measurement::from_number(
                MetricName::Plain(check_name.to_owned()),
                grade.to_number(),
                scale,
                polarity,
                Arc::clone(grader),
            ));
        }
        if self.kind != ScorerKind::Proportion {
            let name = MetricName::Passed(check_name.to_owned());
            let mut verdict =
                Measurement::from_verdict(name, grade.to_verdict(), Arc::clone(grader));
            verdict.metadata.polarity = polarity;
            measurements.push(verdict.with_placeholder_flag(!has_verdict));
        }
        measurements
    }

    fn format_requirement(&self, target: &str) -> String {
        match self.rubric.as_deref() {
            None => String::new(),
            Some("") => format!("Criterion: {target}"),
            Some(rubric) => format!("{rubric}\n\nCriterion: {target}"),
        }
    }
}
