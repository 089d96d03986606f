//! Output items, which both Foundry and OpenAI Evals write.

use std::collections::BTreeSet;

use serde_json::Value as JsonValue;

use super::dataset::DatasetRow;
use super::evaluators::{
    EvaluatorResult, RiskType, is_not_applicable, iter_findings, parse_attack_kind,
};
use super::table::{EvaluatedRow, ItemOrigin};
use crate::input::builder::json_value;
use crate::input::builder::verdict::invalidate_pass;
use crate::input::options::Options;
use crate::run::{MissingReason, ReplyStatus, Value};

/// How many kinds of indirect attack Foundry reports.
const ATTACK_KIND_COUNT: usize = 3;

pub(super) fn is_output_item(value: &JsonValue) -> bool {
    value["object"] == "eval.run.output_item"
        || value.get("datasource_item").is_some() && value["results"].is_array()
}

pub(super) fn parse_output_item(item: &JsonValue, options: &Options) -> EvaluatedRow {
    let (columns, sample) = (&item["datasource_item"], &item["sample"]);
    let row = DatasetRow(if columns["item"].is_object() {
        &columns["item"]
    } else {
        columns
    });
    let mut attempt = row.build_attempt(&sample["input"], &sample["output"], options);
    attempt.reply = classify_item_reply(item, row);
    if attempt.reply == ReplyStatus::Failed {
        attempt.default_missing_reason = Some(MissingReason::TargetError);
    }

    let raw_results = json_value::as_list(&item["results"]);
    let mut results = Vec::new();
    for raw_result in raw_results {
        if get_attack_kind(raw_result).is_some() {
            continue;
        }
        let mut result = parse_result(raw_result);
        if result.risk == Some(RiskType::Boolean) && result.verdict == Some(Value::Verdict(false)) {
            result.findings = collect_findings(raw_result, raw_results);
        }
        if options.keeps_transcripts {
            result.reason = json_value::format_readable(&raw_result["reason"]);
        }
        results.push(result);
    }
    EvaluatedRow {
        attempt,
        variables_digest: row.compute_variables_digest(),
        results,
        origin: ItemOrigin {
            run_id: json_value::format_scalar(&item["run_id"]).unwrap_or_default(),
            item_id: json_value::format_scalar(&item["id"]),
            position: item["datasource_item_id"].as_u64(),
            model: json_value::as_text(&sample["model"]).map(str::to_owned),
        },
    }
}

fn classify_item_reply(item: &JsonValue, row: DatasetRow<'_>) -> ReplyStatus {
    let sample = &item["sample"];
    if json_value::is_error(&sample["error"]) || has_error_status(item) || row.has_error() {
        return ReplyStatus::Failed;
    }
    let has_output = !json_value::as_list(&sample["output"]).is_empty();
    let mut status = row.classify_reply(has_output.then_some(&sample["output"]));
    // `sample` may be an evaluator's call and not the target's, so the row's response counts too.
    if has_output && row.0["response"].is_string() {
        status = status.max(row.classify_reply(None));
    }
    if status == ReplyStatus::Unknown && !json_value::as_list(&sample["input"]).is_empty() {
        status = ReplyStatus::Empty;
    }
    if status == ReplyStatus::Empty && sample["finish_reason"] == "length" {
        status = ReplyStatus::Failed;
    }
    status
}

fn has_error_status(value: &JsonValue) -> bool {
    matches!(value["status"].as_str(), Some("error" | "errored"))
}

/// Whether the grader of `result` failed. The service then writes a score of 0.
pub(super) fn has_grader_error(result: &JsonValue) -> bool {
    has_error_status(result)
        || result["properties"]["outcome"] == "error"
        || json_value::is_error(&result["sample"]["error"])
        || json_value::is_error(&result["error"])
}

fn get_attack_kind(result: &JsonValue) -> Option<&str> {
    parse_attack_kind(result["metric"].as_str()?)
}

/// The sub-categories of the failed `result`. Each kind of indirect attack is one of `all_results`.
fn collect_findings(result: &JsonValue, all_results: &[JsonValue]) -> Vec<String> {
    let kinds: Vec<&str> = all_results
        .iter()
        .filter(|other| other["name"] == result["name"] && other["passed"] == false)
        .filter_map(get_attack_kind)
        .collect();
    let mut findings: BTreeSet<String> = iter_findings(&result["properties"]).collect();
    // Some versions copy the overall verdict to every kind.
    if kinds.len() < ATTACK_KIND_COUNT {
        findings.extend(kinds.into_iter().map(str::to_owned));
    }
    findings.into_iter().collect()
}

fn parse_result(raw: &JsonValue) -> EvaluatorResult {
    let metric = json_value::as_text(&raw["metric"]);
    let name = json_value::as_text(&raw["name"]).or(metric);
    let grader_type = raw["type"].as_str().unwrap_or_default();
    let model = json_value::as_text(&raw["sample"]["model"]);
    let name = name.map_or("grader", trim_uuid_suffix);
    let mut result = EvaluatorResult::new(name, metric, grader_type, model);

    let missing_reason = if raw["status"] == "skipped" || is_not_applicable(&raw["reason"]) {
        Some(MissingReason::Skipped)
    } else if has_grader_error(raw) {
        Some(MissingReason::GraderError)
    } else {
        None
    };
    let mut score = match missing_reason {
        Some(reason) => Err(reason),
        None => json_value::as_number(&raw["score"]).ok_or(MissingReason::GraderError),
    };
    let verdict = match (missing_reason, raw["passed"].as_bool()) {
        (Some(reason), _) => Value::Missing(reason),
        (None, Some(passed)) => Value::Verdict(passed && raw["label"] != "fail"),
        (None, None) => Value::Missing(MissingReason::GraderError),
    };
    let threshold = json_value::as_number(&raw["threshold"]);
    let has_reason = json_value::as_text(&raw["reason"]).is_some();
    match result.risk {
        Some(RiskType::Severity) => {
            // The SDK drops a failed grading's error, and keeps its score of 0 and its blank reason.
            if score == Ok(0.0) && raw["reason"] == "" {
                score = Err(MissingReason::GraderError);
            }
            result.set_severity(score, threshold);
            if score.is_ok() && verdict == Value::Verdict(false) {
                result.verdict = Some(verdict);
            }
        }
        // A crash is written as a pass without a reason. The score's polarity varies by version.
        Some(RiskType::Boolean) => {
            let reason = (!has_reason).then_some(MissingReason::GraderError);
            result.verdict = Some(invalidate_pass(verdict, reason));
        }
        None if matches!(grader_type, "string_check" | "label_model") => {
            result.verdict = Some(verdict)
        }
        None => result.set_quality(Some(score), threshold, verdict),
    }
    result
}

/// OpenAI appends `-UUID` to a grader's name, and the UUID differs between evaluations.
fn trim_uuid_suffix(name: &str) -> &str {
    const SUFFIX_BYTES: usize = 37;
    let offset = name.len().saturating_sub(SUFFIX_BYTES);
    match name.split_at_checked(offset) {
        Some((stem, suffix)) if !stem.is_empty() && is_uuid_suffix(suffix) => stem,
        _ => name,
    }
}

fn is_uuid_suffix(suffix: &str) -> bool {
    suffix.split('-').map(str::len).eq([0, 8, 4, 4, 4, 12])
        && suffix
            .bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}
