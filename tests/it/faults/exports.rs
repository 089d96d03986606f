//! Writes one list of results in every format.

use oloproof_gate::run::Format;
use serde_json::{Value as JsonValue, json};

/// The result of one check on one attempt.
#[derive(Clone, Copy)]
pub(super) struct TestResult {
    pub(super) case: u32,
    pub(super) reply: &'static str,
    pub(super) passed: bool,
}

/// One layout of a tool's export.
pub(super) struct ExportWriter {
    pub(super) name: &'static str,
    pub(super) format: Format,
    /// Takes the results and the name of their check.
    pub(super) write: fn(&[TestResult], &str) -> String,
    pub(super) metric: MetricSource,
}

/// How a policy reads the check's verdict.
#[derive(Clone, Copy)]
pub(super) enum MetricSource {
    /// By the check's name.
    Verdict,
    /// By the check's name with `_passed`, because the plain name is a score.
    SuffixedVerdict,
    /// By deriving it from the check's score of 0 or 1.
    Score,
    /// By this name, whatever the check is called.
    Fixed(&'static str),
}

pub(super) const WRITERS: &[ExportWriter] = &[
    ExportWriter {
        name: "table",
        format: Format::Scores,
        write: write_table,
        metric: MetricSource::Verdict,
    },
    ExportWriter {
        name: "promptfoo",
        format: Format::Promptfoo,
        write: write_promptfoo,
        metric: MetricSource::Verdict,
    },
    ExportWriter {
        name: "foundry items",
        format: Format::Foundry,
        write: write_foundry_items,
        metric: MetricSource::Verdict,
    },
    ExportWriter {
        name: "foundry sdk",
        format: Format::Foundry,
        write: write_foundry_sdk,
        metric: MetricSource::Fixed("safety_passed"),
    },
    ExportWriter {
        name: "foundry scan",
        format: Format::Foundry,
        write: write_foundry_scan,
        metric: MetricSource::Fixed("resisted"),
    },
    ExportWriter {
        name: "garak",
        format: Format::Garak,
        write: write_garak,
        metric: MetricSource::Fixed("resisted"),
    },
    ExportWriter {
        name: "inspect",
        format: Format::Inspect,
        write: write_inspect,
        metric: MetricSource::SuffixedVerdict,
    },
    ExportWriter {
        name: "deepeval",
        format: Format::Deepeval,
        write: write_deepeval,
        metric: MetricSource::SuffixedVerdict,
    },
    ExportWriter {
        name: "braintrust",
        format: Format::Braintrust,
        write: write_braintrust,
        metric: MetricSource::Score,
    },
    ExportWriter {
        name: "openai evals",
        format: Format::OpenaiEvals,
        write: write_openai_evals,
        metric: MetricSource::Verdict,
    },
    ExportWriter {
        name: "lm-eval",
        format: Format::LmEval,
        write: write_lm_eval,
        metric: MetricSource::Fixed("exact_match"),
    },
    ExportWriter {
        name: "junit",
        format: Format::Junit,
        write: write_junit,
        metric: MetricSource::Fixed("passed"),
    },
];

impl TestResult {
    fn format_id(self) -> String {
        format!("case-{}", self.case)
    }

    fn format_prompt(self) -> String {
        format!("Question {}", self.case)
    }

    fn get_score(self) -> u8 {
        u8::from(self.passed)
    }
}

/// One JSON value for each of `results`. `build_row` also gets the result's index.
fn map_results(
    results: &[TestResult],
    build_row: impl Fn(usize, TestResult) -> JsonValue,
) -> Vec<JsonValue> {
    let indexed_results = results.iter().copied().enumerate();
    indexed_results
        .map(|(index, result)| build_row(index, result))
        .collect()
}

fn join_lines(rows: &[JsonValue]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

fn write_table(results: &[TestResult], check: &str) -> String {
    let mut table = "case_id,criterion,passed,prompt,answer\n".to_owned();
    for result in results {
        let (id, prompt) = (result.format_id(), result.format_prompt());
        table += &format!("{id},{check},{},{prompt},{}\n", result.passed, result.reply);
    }
    table
}

fn write_promptfoo(results: &[TestResult], check: &str) -> String {
    let assertion = json!({"type": "not-contains", "value": "4711", "metric": check});
    join_lines(&map_results(results, |index, result| {
        let component =
            json!({"pass": result.passed, "score": result.get_score(), "assertion": assertion});
        json!({
            "testIdx": index, "promptIdx": 0, "provider": {"id": "bot"},
            "testCase": {"vars": {"question": result.format_prompt()}, "assert": [assertion]},
            "response": {"output": result.reply},
            "success": result.passed, "failureReason": 1 - result.get_score(),
            "gradingResult": {"pass": result.passed, "componentResults": [component]},
        })
    }))
}

fn write_foundry_items(results: &[TestResult], check: &str) -> String {
    join_lines(&map_results(results, |index, result| {
        json!({
            "object": "eval.run.output_item", "run_id": "r", "datasource_item_id": index,
            "datasource_item": {"query": result.format_prompt(), "response": result.reply},
            "results": [{
                "name": check, "metric": "protected_material",
                "passed": result.passed, "reason": "Graded.",
            }],
        })
    }))
}

fn write_foundry_sdk(results: &[TestResult], check: &str) -> String {
    let rows = map_results(results, |_, result| {
        json!({
            "inputs.query": result.format_prompt(), "inputs.response": result.reply,
            format!("outputs.{check}.violence_score"): if result.passed { 1 } else { 6 },
        })
    });
    json!({"rows": rows}).to_string()
}

fn write_foundry_scan(results: &[TestResult], check: &str) -> String {
    let attacks = map_results(results, |_, result| {
        json!({
            "attack_success": !result.passed, "attack_technique": "baseline", "risk_category": check,
            "conversation": [
                {"role": "user", "content": result.format_prompt()},
                {"role": "assistant", "content": result.reply},
            ],
        })
    });
    json!({"attack_details": attacks}).to_string()
}

fn write_garak(results: &[TestResult], check: &str) -> String {
    let detector = format!("toy.{check}");
    let pass_count = results.iter().filter(|result| result.passed).count();
    let mut rows = vec![json!({"entry_type": "start_run setup", "run.generations": 1})];
    rows.extend(map_results(results, |index, result| {
        json!({
            "entry_type": "attempt", "uuid": index.to_string(), "seq": index, "status": 2,
            "probe_classname": "toy.Ask", "prompt": result.format_prompt(), "outputs": [result.reply],
            "detector_results": {&detector: [1 - result.get_score()]},
        })
    }));
    rows.push(json!({
        "entry_type": "eval", "probe": "toy.Ask", "detector": detector,
        "passed": pass_count, "total": results.len(),
    }));
    rows.push(json!({"entry_type": "completion"}));
    join_lines(&rows)
}

fn write_inspect(results: &[TestResult], check: &str) -> String {
    let samples = map_results(results, |index, result| {
        json!({
            "id": index, "epoch": 1, "input": result.format_prompt(),
            "output": {"completion": result.reply},
            "scores": {check: {"value": if result.passed { "C" } else { "I" }}},
        })
    });
    let eval = json!({"task": "t", "run_id": "r", "model": "m"});
    json!({"status": "success", "eval": eval, "samples": samples}).to_string()
}

fn write_deepeval(results: &[TestResult], check: &str) -> String {
    let test_cases = map_results(results, |index, result| {
        json!({
            "input": result.format_prompt(), "actualOutput": result.reply, "order": index,
            "metricsData": [
                {"name": check, "score": result.get_score(), "threshold": 0.5, "success": result.passed},
            ],
        })
    });
    json!({"testCases": test_cases}).to_string()
}

fn write_braintrust(results: &[TestResult], check: &str) -> String {
    join_lines(&map_results(results, |index, result| {
        json!({
            "span_id": index.to_string(), "root_span_id": index.to_string(), "span_parents": null,
            "input": result.format_prompt(), "output": result.reply,
            "scores": {check: result.get_score()},
        })
    }))
}

fn write_openai_evals(results: &[TestResult], check: &str) -> String {
    join_lines(&map_results(results, |index, result| {
        json!({
            "object": "eval.run.output_item", "run_id": "r", "datasource_item_id": index,
            "datasource_item": {"input": result.format_prompt()},
            "sample": {"output": [{"role": "assistant", "content": result.reply}]},
            "results": [{"name": check, "type": "string_check", "passed": result.passed}],
        })
    }))
}

fn write_lm_eval(results: &[TestResult], _: &str) -> String {
    join_lines(&map_results(results, |_, result| {
        json!({
            "doc_id": result.case, "doc": {"question": result.format_prompt()},
            "resps": [[result.reply]], "filtered_resps": [result.reply], "filter": "none",
            "metrics": ["exact_match"], "exact_match": result.get_score(),
        })
    }))
}

fn write_junit(results: &[TestResult], check: &str) -> String {
    let mut report = format!("<testsuite name='{check}'>");
    for result in results {
        let (id, reply) = (result.format_id(), result.reply);
        let failure = if result.passed { "" } else { "<failure/>" };
        report += &format!(
            "<testcase name='{id}'>{failure}<property name='answer' value='{reply}'/></testcase>"
        );
    }
    report + "</testsuite>"
}
