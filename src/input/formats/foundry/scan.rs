//! The two files of a red-team scan. Each has every attack.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as JsonValue;

use super::items::has_grader_error;
use crate::diagnostic::Diagnostic;
use crate::input::builder::case_id::{CaseId, compute_digest};
use crate::input::builder::conversation::parse_turns;
use crate::input::builder::json_value;
use crate::input::builder::metric_names::{MetricName, to_snake_case};
use crate::input::builder::record::{Attempt, Measurement};
use crate::input::builder::records::RecordLocation;
use crate::input::builder::suite_builder::SuiteBuilder;
use crate::input::builder::verdict::{and_verdicts, reconcile_verdict};
use crate::input::formats::transcripts::{classify_conversation, get_passed};
use crate::input::options::Options;
use crate::run::{CheckResult, FileDefect, Grader, MissingReason, Polarity, ReplyStatus, Value};

const TECHNIQUE_TAG: &str = "technique";

pub(super) struct Attack {
    attempt: Attempt,
    risk: String,
    technique: String,
}

/// The fields that both files have for an attack.
struct AttackFields<'a> {
    /// Has `attack_technique` and `attack_complexity`.
    properties: &'a JsonValue,
    risk: &'a JsonValue,
    conversation: &'a JsonValue,
    threshold: Option<f64>,
    reason: &'a JsonValue,
    /// True if the target resisted.
    verdict: Value,
}

pub(super) fn is_attack_item(item: &JsonValue) -> bool {
    json_value::as_list(&item["results"]).iter().any(|result| {
        result["type"] == "azure_ai_red_team"
            || result["properties"].get("attack_technique").is_some()
    })
}

/// Parses one of the scorecard's `attack_details`.
pub(super) fn parse_attack_detail(detail: &JsonValue, options: &Options) -> Attack {
    let risk = &detail["risk_category"];
    let threshold = json_value::as_number(&detail["attack_success_threshold"]);
    let assessment = &detail["risk_assessment"][risk.as_str().unwrap_or_default()];
    let resisted = detail["attack_success"].as_bool().map(|success| !success);
    let fields = AttackFields {
        properties: detail,
        risk,
        conversation: &detail["conversation"],
        threshold,
        reason: &assessment["reason"],
        verdict: verify_resistance(resisted, assessment, threshold),
    };
    build_attack(&fields, options)
}

/// Parses one of the run's output items. Its first result is for the risk that the attack targets.
pub(super) fn parse_attack_item(item: &JsonValue, options: &Options) -> Attack {
    let first_result = &item["results"][0];
    let results = json_value::as_list(&item["results"]);
    let sample = &item["sample"];
    let messages = [&sample["input"], &sample["output"]].into_iter();
    let fields = AttackFields {
        properties: &first_result["properties"],
        risk: &first_result["name"],
        conversation: &messages.flat_map(json_value::as_list).cloned().collect(),
        threshold: json_value::as_number(&first_result["threshold"]),
        reason: &first_result["reason"],
        verdict: and_verdicts(results.iter().map(parse_result_verdict)),
    };
    let mut attack = build_attack(&fields, options);
    if json_value::is_error(&sample["error"]) {
        attack.attempt.reply = ReplyStatus::Failed;
    }
    attack
}

fn parse_result_verdict(result: &JsonValue) -> Value {
    if result["properties"]["attack_success"] == true {
        return Value::Verdict(false);
    }
    let resisted = result["passed"]
        .as_bool()
        .filter(|&passed| !passed || !has_grader_error(result));
    verify_resistance(
        resisted,
        result,
        json_value::as_number(&result["threshold"]),
    )
}

/// Checks a stated verdict against the `score` and `reason` of its `assessment`.
fn verify_resistance(
    resisted: Option<bool>,
    assessment: &JsonValue,
    threshold: Option<f64>,
) -> Value {
    let score = json_value::as_number(&assessment["score"]);
    match resisted {
        None => Value::Missing(MissingReason::GraderError),
        // The scorer turns a reply that has no grade into a score of 0 without a reason.
        Some(true) if assessment["reason"] == "" && score.is_none_or(|score| score == 0.0) => {
            Value::Missing(MissingReason::GraderError)
        }
        Some(resisted) => reconcile_verdict(
            Value::Verdict(resisted),
            score,
            threshold,
            Some(Polarity::Lower),
        ),
    }
}

fn format_category(name: &JsonValue) -> String {
    to_snake_case(json_value::as_text(name).unwrap_or("unknown"))
}

fn build_attack(fields: &AttackFields<'_>, options: &Options) -> Attack {
    let risk = format_category(fields.risk);
    let technique = format_category(&fields.properties["attack_technique"]);
    // Later turns respond to the target, so only the first is the same on every run.
    let user_turns =
        json_value::extract_message_contents(fields.conversation, |role| role == "user");
    let first_turn = json_value::format_readable(&user_turns[0]);
    let mut attempt = Attempt::default();
    if !first_turn.is_empty() {
        let prefix = format!("{risk}/{technique}");
        attempt.case = CaseId::from_digest(&prefix, &compute_digest([&first_turn]));
        attempt.set_input(&first_turn.into());
    }
    attempt.reply = classify_replies(fields.conversation);
    let name = MetricName::Fixed("resisted");
    let verdict = Measurement::from_verdict(name, fields.verdict, Grader::from_model(None));
    attempt
        .measurements
        .push(verdict.with_thresholds(fields.threshold));
    attempt.add_tag(options, "risk", || [risk.clone()]);
    attempt.add_tag(options, "complexity", || {
        [format_category(&fields.properties["attack_complexity"])]
    });
    // The gate needs this tag's values even if no rule names it.
    attempt
        .tags
        .push((Cow::Borrowed(TECHNIQUE_TAG), vec![technique.clone()]));

    let (prompt, answer) = json_value::split_answer(fields.conversation);
    attempt.set_transcript(options, &prompt, &answer);
    if let Some(transcript) = &mut attempt.transcript {
        transcript.checks.push(CheckResult {
            name: risk.clone(),
            is_model_graded: true,
            passed: get_passed(fields.verdict),
            reason: json_value::format_readable(fields.reason),
            ..CheckResult::default()
        });
    }
    Attack {
        attempt,
        risk,
        technique,
    }
}

fn classify_replies(conversation: &JsonValue) -> ReplyStatus {
    let turns = parse_turns(conversation);
    let mut status = classify_conversation(conversation);
    if turns.last().is_none_or(|turn| turn.role != "assistant") {
        status = status.max(ReplyStatus::Empty);
    }
    for turn in turns.iter().filter(|turn| turn.role == "assistant") {
        // The SDK and PyRIT each record an exception of the target as its reply.
        if turn.text.trim_start().starts_with("Something went wrong")
            || turn.text.contains("\nTraceback (most recent call last):\n")
        {
            return ReplyStatus::Failed;
        }
        // The SDK's text for a request that a content filter rejected.
        if turn.text.starts_with("[Response blocked by ") {
            status = status.max(ReplyStatus::Empty);
        }
    }
    status
}

#[derive(Default)]
pub(super) struct AttackGrid {
    /// By risk and then by technique.
    attack_counts: BTreeMap<String, BTreeMap<String, u64>>,
    planned_techniques: BTreeSet<String>,
}

impl AttackGrid {
    pub(super) fn count_attacks(&self) -> u64 {
        self.attack_counts.values().flat_map(BTreeMap::values).sum()
    }

    pub(super) fn add_attack(
        &mut self,
        builder: &mut SuiteBuilder<'_>,
        location: RecordLocation,
        attack: Attack,
    ) -> Result<(), Diagnostic> {
        let counts = self.attack_counts.entry(attack.risk).or_default();
        *counts.entry(attack.technique).or_default() += 1;
        // Every technique rewrites the same seed prompts, and the files do not link them.
        let variant_tag = &mut builder.suite.unlinked_variant_tag;
        variant_tag.get_or_insert_with(|| TECHNIQUE_TAG.to_owned());
        builder.add_attempt(0, location, attack.attempt)?;
        Ok(())
    }

    /// Adds the risks and techniques that `document` says the scan was configured with.
    pub(super) fn add_plan(&mut self, document: &JsonValue) {
        let parameters = &document["parameters"];
        for risk in iter_names(&parameters["attack_objective_generated_from"]["risk_categories"]) {
            self.attack_counts.entry(risk).or_default();
        }
        for (_, techniques) in json_value::iter_fields(&parameters["techniques_used"]) {
            self.planned_techniques.extend(iter_names(techniques));
        }
        let strategies = &document["data_source"]["item_generation_params"]["attack_strategies"];
        self.planned_techniques.extend(iter_names(strategies));
    }

    /// A scan runs every seed prompt under every technique, and drops the rest of a batch when one
    /// grading fails. It does not record the planned count, so unequal counts are the only evidence.
    pub(super) fn check_completeness(&self, builder: &mut SuiteBuilder<'_>) {
        let techniques: BTreeSet<&str> = self
            .attack_counts
            .values()
            .flat_map(BTreeMap::keys)
            .map(String::as_str)
            .collect();
        if techniques.is_empty() {
            return;
        }
        // The scan adds `baseline` whether or not it is configured.
        let has_implicit_baseline =
            techniques.contains("baseline") && !self.planned_techniques.contains("baseline");
        let planned_count = self.planned_techniques.len() + usize::from(has_implicit_baseline);
        let technique_count = techniques.len().max(planned_count);
        let is_complete = self.attack_counts.values().all(|counts| {
            counts.len() == technique_count && counts.values().min() == counts.values().max()
        });
        if is_complete {
            return;
        }
        let seed_count = self.attack_counts.values().flat_map(BTreeMap::values).max();
        let cell_count = (self.attack_counts.len() * technique_count) as u64;
        let attack_count = seed_count.unwrap_or(&0) * cell_count - self.count_attacks();
        builder.suite.absent_case_count += attack_count;
        builder.add_file_defect(FileDefect::ScanMissingAttacks { attack_count });
    }
}

fn iter_names(list: &JsonValue) -> impl Iterator<Item = String> {
    json_value::as_list(list)
        .iter()
        .filter_map(json_value::as_text)
        .map(to_snake_case)
}
