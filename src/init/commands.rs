//! The `evaluation` commands for each tool: version pinned, cache off, and the choice of cases fixed.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input::formats::read_inspect_header;
use crate::run::{Format, Run};
use crate::text::quote_shell_word;

const PROMPTFOO: &str = "npx --yes promptfoo@0.126.0";
const INSPECT: &str = "uv run --no-project --with inspect-ai==0.3.299 inspect";
const GARAK: &str = "uv run --no-project --with garak==0.17.1 garak";
const DEEPEVAL_ENVIRONMENT: &str = "uv run --no-project --with deepeval==4.3.7";
const PYTEST: &str = "uv run --no-project --with pytest==9.2.0 python -m pytest";

const MAX_HEADER_BYTES: u64 = 1_000_000;

/// Writes a pytest plugin that keeps the tests named in `OLOPROOF_CASES`.
const PYTEST_FILTER: &str = r#"plugins=$(dirname "$OLOPROOF_CASES")
cat > "$plugins/select_cases.py" <<'PLUGIN'
import json, os
def pytest_collection_modifyitems(items):
    with open(os.environ["OLOPROOF_CASES"], encoding="utf-8") as file:
        names = {case.get("name") for case in json.load(file)}
    items[:] = [item for item in items if item.name in names]
PLUGIN
export PYTHONPATH="$plugins${PYTHONPATH:+:$PYTHONPATH}""#;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Commands {
    pub(super) command: String,
    pub(super) retry_command: Option<String>,
    pub(super) success_exit_codes: &'static [i32],
    /// The script that `command` calls and the user must write, if the run does not show how it
    /// was made.
    pub(super) placeholder_script: Option<&'static str>,
}

/// `is_red_team` says that the run's cases are attacks.
pub(super) fn build_commands(run: &Run, is_red_team: bool) -> Commands {
    let path = run.inputs.first().map_or("", |input| &input.path);
    let formats: Vec<Format> = run.suites.iter().map(|suite| suite.format).collect();
    let commands = match formats[..] {
        [Format::Promptfoo] => Some(build_promptfoo_commands(is_red_team)),
        [Format::Inspect] => build_inspect_commands(run),
        [Format::Garak] => build_garak_commands(path),
        [Format::Deepeval] => Some(build_deepeval_commands(path)),
        [Format::Junit] => build_pytest_commands(path),
        _ => None,
    };
    commands.unwrap_or_else(|| build_placeholder_commands(path))
}

fn build_placeholder_commands(path: &str) -> Commands {
    let extension = match path.rsplit_once('.') {
        Some((_, extension)) if extension.chars().all(|c| c.is_ascii_alphanumeric()) => extension,
        _ => "csv",
    };
    Commands {
        command: format!(r#"./evaluate.sh "$OLOPROOF_OUTPUT_DIR/results.{extension}""#),
        retry_command: None,
        success_exit_codes: &[0],
        placeholder_script: Some("evaluate.sh"),
    }
}

/// `redteam eval` runs the attacks in `redteam.yaml`, where `redteam run` would generate new ones.
fn build_promptfoo_commands(is_red_team: bool) -> Commands {
    let subcommand = if is_red_team { "redteam eval" } else { "eval" };
    let command = format!(
        "{PROMPTFOO} {subcommand} --no-cache --no-share --no-table \\\n  \
         --repeat \"$OLOPROOF_REPEATS\" --output \"$OLOPROOF_OUTPUT_DIR/results.jsonl\""
    );
    // `--filter-failing` selects the tests whose `vars` equal those of a result without `success`.
    let retry_command = format!(
        "node -p 'JSON.stringify({{results: {{results: require(process.env.OLOPROOF_CASES)}}}})' \\\n  \
         > \"$OLOPROOF_CASES.json\"\n\
         {command} \\\n  --filter-failing \"$OLOPROOF_CASES.json\""
    );
    Commands {
        command,
        retry_command: Some(retry_command),
        success_exit_codes: &[0, 100],
        placeholder_script: None,
    }
}

fn build_inspect_commands(run: &Run) -> Option<Commands> {
    let mut tasks = IndexSet::new();
    let mut models = IndexSet::new();
    let mut task_options = IndexSet::new();
    let mut sampling_options = IndexSet::new();
    for file in &run.inputs {
        let header = read_inspect_header(&file.path).ok()?;
        let evaluation = &header["eval"];
        let name = evaluation["task_registry_name"].as_str();
        let name = name.or(evaluation["task"].as_str())?;
        tasks.insert(quote_shell_word(&match evaluation["task_file"].as_str() {
            // A packaged task has a `/` in its name, and is found without its file.
            Some(task_file) if !name.contains('/') => format!("{task_file}@{name}"),
            _ => name.to_owned(),
        }));
        models.insert(evaluation["model"].as_str()?.to_owned());
        task_options.extend(list_inspect_task_options(evaluation));
        sampling_options.extend(list_inspect_sampling_options(&evaluation["config"]));
    }
    let task_count = tasks.len();
    let mut arguments = Vec::from_iter(tasks);
    arguments.push(format_option("--model", &Vec::from_iter(models).join(",")));
    arguments.extend(task_options);
    let common = format!(
        "{INSPECT} eval \\\n  {} \\\n  \
         --cache false --no-fail-on-error --display plain \\\n  \
         --epochs \"$OLOPROOF_REPEATS\" --log-dir \"$OLOPROOF_OUTPUT_DIR\"",
        arguments.join(" ")
    );
    // `--sample-id` replaces the sampling options, and applies to every task.
    let retry_command = format!(
        "{}\n{common} \\\n  --sample-id \"$selected\"",
        format_selection("sample_id", "")
    );
    let command_parts: Vec<String> = [common].into_iter().chain(sampling_options).collect();
    Some(Commands {
        command: command_parts.join(" "),
        retry_command: (task_count == 1).then_some(retry_command),
        success_exit_codes: &[0],
        placeholder_script: None,
    })
}

fn list_inspect_task_options(evaluation: &Value) -> Vec<String> {
    let mut options = Vec::new();
    let task_arguments = evaluation["task_args_passed"].as_object();
    for (name, value) in task_arguments.into_iter().flatten() {
        let argument = match value {
            Value::String(text) => format!("{name}={text}"),
            _ => format!("{name}={value}"),
        };
        options.push(format!("-T {}", quote_shell_word(&argument)));
    }
    for (role, model) in evaluation["model_roles"].as_object().into_iter().flatten() {
        if let Some(model) = model["model"].as_str() {
            options.push(format_option("--model-role", &format!("{role}={model}")));
        }
    }
    options
}

fn list_inspect_sampling_options(config: &Value) -> Vec<String> {
    let mut options = Vec::new();
    let limit = &config["limit"];
    if let Some(count) = limit.as_u64() {
        options.push(format!("--limit={count}"));
    } else if let (Some(start), Some(end)) = (limit[0].as_u64(), limit[1].as_u64()) {
        // The log has a half-open range from 0, and the option a closed one from 1.
        options.push(format!("--limit={}-{end}", start.saturating_add(1)));
    }
    match &config["sample_shuffle"] {
        Value::Number(seed) => options.push(format!("--sample-shuffle={seed}")),
        Value::Bool(true) => options.push("--sample-shuffle=1".to_owned()),
        _ => {}
    }
    options
}

fn build_garak_commands(path: &str) -> Option<Commands> {
    let setup: Value = serde_json::from_str(read_header(path)?.lines().next()?).ok()?;
    let target_type = find_garak_target(&setup, "type")?;
    let mut arguments = vec![format_option("--target_type", target_type)];
    if let Some(name) = find_garak_target(&setup, "name") {
        arguments.push(format_option("--target_name", name));
    }
    let config_file = iter_strings(&setup["_config.config_files"])
        .filter(|file| !file.ends_with("garak.core.yaml") && !file.ends_with("garak.site.yaml"))
        .last();
    arguments.extend(config_file.map(|file| format_option("--config", file)));

    // The seed fixes which prompts are sampled. garak would also pass it to the model, which
    // would then repeat its answers in every round.
    let seed = setup["run.seed"].as_i64().unwrap_or(1);
    let generator = target_type.split('.').next()?;
    let generator_options = serde_json::json!({ generator: { "seed": null } }).to_string();
    // garak writes other files beside its report, so only the report is linked to the output.
    let common = format!(
        "scratch=$(mktemp -d)\n\
         trap 'rm -rf \"$scratch\"' EXIT\n\
         ln -s \"$OLOPROOF_OUTPUT_DIR/scan.report.jsonl\" \"$scratch\"\n\
         {GARAK} \\\n  {} \\\n  \
         --seed={seed} --generator_options {} \\\n  \
         --generations \"$OLOPROOF_REPEATS\" --report_prefix \"$scratch/scan\" \\\n  ",
        arguments.join(" "),
        quote_shell_word(&generator_options)
    );
    let selectors = list_garak_selectors(&setup);
    if selectors.is_empty() {
        return None;
    }
    let buffs: String = selectors
        .iter()
        .filter(|selector| selector.starts_with("buffs."))
        .map(|buff| quote_shell_word(&format!(",{buff}")))
        .collect();
    Some(Commands {
        command: format!("{common}{}", format_option("--spec", &selectors.join(","))),
        retry_command: Some(format!(
            "{}\n{common}--spec=\"$selected\"{buffs}",
            format_selection("probe", "probes.")
        )),
        success_exit_codes: &[0],
        placeholder_script: None,
    })
}

/// Reports before version 0.13 say `model` for `target`.
fn find_garak_target<'a>(setup: &'a Value, suffix: &str) -> Option<&'a str> {
    ["target", "model"]
        .iter()
        .find_map(|prefix| setup[format!("plugins.{prefix}_{suffix}")].as_str())
}

fn list_garak_selectors(setup: &Value) -> Vec<String> {
    let spec = &setup["run.spec"];
    let mut selectors: Vec<String> = iter_strings(&spec["include"]).map(str::to_owned).collect();
    if !selectors.is_empty() {
        selectors.extend(iter_strings(&spec["exclude"]).map(|name| format!("-{name}")));
        return selectors;
    }
    selectors.extend(iter_strings(&setup["transient.active_probes"]).map(str::to_owned));
    // Reports before version 0.15 have comma-separated lists without the prefix.
    for (key, prefix) in [("probe_spec", "probes."), ("buff_spec", "buffs.")] {
        let names = setup[format!("plugins.{key}")].as_str().unwrap_or_default();
        let names = names.split(',').filter(|name| !name.is_empty());
        selectors.extend(names.map(|name| format!("{prefix}{name}")));
    }
    selectors
}

/// DeepEval reads its cache only with `--use-cache`.
fn build_deepeval_commands(path: &str) -> Commands {
    let prefix = "export DEEPEVAL_RESULTS_FOLDER=\"$OLOPROOF_OUTPUT_DIR\" PYTHONHASHSEED=0";
    let Some(test_file) = read_deepeval_test_file(path) else {
        return Commands {
            command: format!("{prefix}\n{DEEPEVAL_ENVIRONMENT} python evaluate.py"),
            retry_command: None,
            success_exit_codes: &[0],
            placeholder_script: Some("evaluate.py"),
        };
    };
    build_commands_with_pytest_filter(format!(
        "{prefix}\n{DEEPEVAL_ENVIRONMENT} deepeval test run \\\n  {} --ignore-errors",
        quote_shell_word(&test_file)
    ))
}

fn read_deepeval_test_file(path: &str) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct TestRun {
        test_file: Option<String>,
        test_run_data: Option<Box<TestRun>>,
    }

    let run: TestRun = serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()?;
    run.test_file.or_else(|| run.test_run_data?.test_file)
}

/// Returns `None` for the JUnit XML of another test runner.
fn build_pytest_commands(path: &str) -> Option<Commands> {
    if !read_header(path)?.contains(r#"name="pytest"#) {
        return None;
    }
    Some(build_commands_with_pytest_filter(format!(
        "export PYTHONHASHSEED=0\n{PYTEST} \\\n  \
         -p no:cacheprovider --junitxml \"$OLOPROOF_OUTPUT_DIR/results.xml\""
    )))
}

/// pytest exits with 1 if a test failed, and with 5 if the filter leaves none.
fn build_commands_with_pytest_filter(command: String) -> Commands {
    Commands {
        retry_command: Some(format!("{PYTEST_FILTER}\n{command} -p select_cases")),
        command,
        success_exit_codes: &[0, 1, 5],
        placeholder_script: None,
    }
}

/// Shell code that sets `selected` to the distinct values of `key` in `OLOPROOF_CASES`, each after
/// `prefix` and separated by commas. It exits if there is none.
fn format_selection(key: &str, prefix: &str) -> String {
    format!(
        r#"selected=$(uv run --no-project python -c 'import json, sys
values = {{case["{key}"] for case in json.load(sys.stdin.buffer) if "{key}" in case}}
print(",".join(f"{prefix}{{value}}" for value in values))' < "$OLOPROOF_CASES")
[ -n "$selected" ] || exit 0"#
    )
}

/// With `=`, a value that starts with `-` is not read as an option.
fn format_option(name: &str, value: &str) -> String {
    format!("{name}={}", quote_shell_word(value))
}

fn iter_strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

/// The first two lines of a text file.
fn read_header(path: &str) -> Option<String> {
    let mut reader = BufReader::new(File::open(path).ok()?.take(MAX_HEADER_BYTES));
    let mut bytes = Vec::new();
    for _ in 0..2 {
        reader.read_until(b'\n', &mut bytes).ok()?;
    }
    Some(String::from_utf8_lossy_owned(bytes))
}
