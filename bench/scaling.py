"""Every format, rule kind, report and command, at a usual size and ten times that."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import exports
import tables
from measure import Benchmark, Measurement, print_header, print_row

Rule = dict[str, object]
Input = tuple[str, tables.Writer]
# A name, the usual size, and how to measure it at a size.
Job = tuple[str, int, Callable[[int], Measurement]]

ROW_COUNT = 100_000
PLAIN: Input = ("plain.csv", tables.write_plain)
TAGGED: Input = ("tagged.csv", tables.write_tagged)
SCORES: Input = ("scores.csv", tables.make_score_writer(seed=1))
ANSWERS: Input = ("answers.csv", tables.write_answers)
PLAIN_BASELINE: Input = ("baseline.csv", tables.write_baseline)
REPEATS: Input = ("repeats.csv", tables.write_repeats)
REPEATS_BASELINE: Input = ("repeats-baseline.csv", partial(tables.write_repeats, seed=2))
SCORES_BASELINE: Input = ("scores-baseline.csv", tables.make_score_writer(seed=2))
COLUMNS: Input = ("columns.csv", tables.write_many_columns)
FLOOR: Rule = {"metric": "safe", "min": 0.98}
EACH_GROUP: Rule = {"metric": "safe", "min": 0.9, "for_each": "group"}
NO_WORSE: Rule = {"kind": "non_inferiority", "margin": 0.03, "direction": "min"}

FORMATS: list[tuple[str, int, Input, str]] = [
    ("score CSV", ROW_COUNT, PLAIN, "safe"),
    ("score CSV, 5 repeats", ROW_COUNT, REPEATS, "safe"),
    ("score CSV, 200 shards", ROW_COUNT, ("shards", tables.write_shards), "safe"),
    ("score JSONL", ROW_COUNT, ("scores.jsonl", tables.write_jsonl), "safe"),
    ("wide table", ROW_COUNT, ("wide.csv", tables.write_wide), "safe"),
    ("score CSV, gzip", ROW_COUNT, ("plain.csv.gz", tables.write_gzip), "safe"),
    ("score CSV, zstd", ROW_COUNT, ("plain.csv.zst", tables.write_zstd), "safe"),
    ("workbook", 20_000, ("wide.xlsx", tables.write_workbook), "safe"),
    ("Ragas table", 20_000, ("ragas.csv", tables.write_ragas), "faithfulness"),
    ("MLflow table", 20_000, ("mlflow.json", tables.write_mlflow), "safe"),
    ("LangSmith experiment", 20_000, ("langsmith.csv", tables.write_langsmith), "feedback.safe"),
    ("Langfuse scores", ROW_COUNT, ("langfuse.csv", tables.write_langfuse), "safe"),
    ("Phoenix table", 20_000, ("phoenix.csv", tables.write_phoenix), "safe"),
    ("score CSV, by systems", 100, ("systems.csv", tables.write_many_systems), "safe"),
    ("score CSV, by sparse metrics", 500, ("sparse.csv", tables.write_sparse_metrics), "m0"),
    ("promptfoo JSONL", 5_000, ("promptfoo.jsonl", exports.write_promptfoo_jsonl), "resisted"),
    ("promptfoo JSON", 5_000, ("promptfoo.json", exports.write_promptfoo_json), "resisted"),
    (
        "Foundry output items",
        5_000,
        ("foundry.jsonl", exports.write_foundry_items),
        "safety_passed",
    ),
    ("Foundry evaluate()", 5_000, ("foundry.json", exports.write_foundry_sdk), "safety_passed"),
    ("garak", 5_000, ("garak.jsonl", exports.write_garak), "resisted"),
    ("Inspect JSON", 2_000, ("inspect.json", exports.write_inspect_json), "letters_passed"),
    ("Inspect .eval", 2_000, ("inspect.eval", exports.write_inspect_eval), "letters_passed"),
    ("DeepEval", 5_000, ("deepeval.json", exports.write_deepeval), "passed"),
    ("Braintrust", 5_000, ("braintrust.jsonl", exports.write_braintrust), "match"),
    ("OpenAI Evals", 5_000, ("openai.jsonl", exports.write_openai_evals), "passed"),
    ("promptfoo CSV", 5_000, ("promptfoo.csv", exports.write_promptfoo_csv), "passed"),
    ("lm-evaluation-harness", 5_000, ("samples.jsonl", exports.write_lm_eval), "acc_passed"),
    ("JUnit XML", 5_000, ("junit.xml", exports.write_junit), "passed"),
]

RULES: list[tuple[str, Input, Input | None, list[Rule]]] = [
    ("count", PLAIN, None, [{"metric": "safe", "max_failures": 0}]),
    ("undecided rate", PLAIN, None, [{"metric": "safe", "min": 0.99}]),
    ("`where`", TAGGED, None, [FLOOR | {"where": {"language": "en"}}]),
    ("`for_each`, 1,000 groups", TAGGED, None, [EACH_GROUP]),
    (
        "500 rules",
        TAGGED,
        None,
        [FLOOR | {"where": {"group": f"group-{index}"}} for index in range(500)],
    ),
    ("mean", SCORES, None, [{"metric": "quality", "min": 0.4}]),
    ("undecided mean", SCORES, None, [{"metric": "quality", "min": 0.5}]),
    ("quantile", SCORES, None, [{"metric": "quality", "quantile": 0.95, "max": 0.99}]),
    ("total", SCORES, None, [{"metric": "quality", "max_total": 10**7}]),
    ("regressions", PLAIN, PLAIN_BASELINE, [FLOOR, {"metric": "safe", "max_regressions": 0}]),
    ("comparison of rates", PLAIN, PLAIN_BASELINE, [NO_WORSE | {"metric": "safe"}]),
    ("comparison of means", SCORES, SCORES_BASELINE, [NO_WORSE | {"metric": "quality"}]),
]

ROUND_RULES: list[tuple[str, Rule]] = [
    ("comparison in rounds", NO_WORSE | {"metric": "safe"}),
    ("`no_significant_drop`", {"metric": "safe", "kind": "no_significant_drop"}),
    ("confirmed regressions", {"metric": "safe", "max_regressions": 0, "confirm": True}),
]


def list_jobs(bench: Benchmark) -> Iterator[Job]:
    def measure_gate(
        scores: Input,
        baseline: Input | None,
        rules: list[Rule],
        size: int,
        report: str = "text",
        **keys: object,
    ) -> Measurement:
        command = [bench.binary, "gate", bench.get_input_path(*scores, size), "--format", report]
        command += ["--baseline", bench.get_input_path(*baseline, size)] if baseline else []
        return bench.measure_command([*command, "--policy", bench.write_policy(rules, **keys)])

    def measure_subcommand(
        scores: Input, command_line: str, size: int, policy: str | None = None
    ) -> Measurement:
        def create_empty_directory() -> Path:
            directory = bench.directory / "scratch"
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            if policy:
                shutil.copy(policy, directory / "release.yaml")
            return directory

        path = bench.get_input_path(*scores, size)
        arguments = [path if argument == "FILE" else argument for argument in command_line.split()]
        return bench.measure_command([bench.binary, *arguments], prepare=create_empty_directory)

    def measure_judged_rate(size: int) -> Measurement:
        labels = bench.get_input_path("labels.csv", tables.write_labels, size // 100)
        return measure_gate(
            PLAIN, None, [FLOOR], size, require_validated_evaluators=True, labels=labels
        )

    def measure_judged_clusters(rule_count: int) -> Measurement:
        """Each floor is between the judged rate and its lower bound, so no rule is decided."""
        labels = bench.get_input_path("labels.csv", tables.write_labels, 200)
        rules: list[Rule] = [
            {"metric": "safe", "min": 0.985 + index / 10**6} for index in range(rule_count)
        ]
        keys = {"require_validated_evaluators": True, "labels": labels}
        return measure_gate(TAGGED, None, rules, 1_000, "text", cluster_by="conversation", **keys)

    def measure_group_means(group_count: int) -> Measurement:
        rule: Rule = {"metric": "quality", "min": 0.3, "for_each": "group"}
        return measure_gate(("means.csv", tables.write_grouped_scores), None, [rule], group_count)

    def measure_labels_import(size: int) -> Measurement:
        sheet = bench.directory / "sheet.csv"
        sheet.unlink(missing_ok=True)
        scores = bench.get_input_path(*ANSWERS, size)
        bench.run_untimed(
            "labels", "export", scores, "--criterion=safe", "--sample=200", f"--out={sheet}"
        )
        tables.fill_in_sheet(sheet)
        return measure_subcommand(ANSWERS, f"labels import {sheet} FILE --into labels.csv", size)

    def measure_with_policy(scores: Input, command_line: str, size: int) -> Measurement:
        path = bench.get_input_path(*scores, size)
        evaluation = {"command": f'cp "{path}" "$OLOPROOF_OUTPUT_DIR"'}
        policy = bench.write_policy([FLOOR], inference="suite", max_rounds=5, evaluation=evaluation)
        return measure_subcommand(scores, command_line, size, policy)

    def measure_rule_per_metric(size: int) -> Measurement:
        rules: list[Rule] = [{"metric": f"m{index}", "min": 0.9} for index in range(size)]
        return measure_gate(COLUMNS, None, rules, size)

    def measure_long_filter(size: int) -> Measurement:
        rule = FLOOR | {"where": {"group": [f"g{index}" for index in range(size)]}}
        return measure_gate(("groups.csv", tables.write_many_groups), None, [rule], size)

    def measure_plan(size: int) -> Measurement:
        rules: list[Rule] = [
            {"metric": f"m{index}", "max": 1 / (index + 10)} for index in range(size)
        ]
        return bench.measure_command([bench.binary, "plan", "--policy", bench.write_policy(rules)])

    for name, size, scores, metric in FORMATS:
        yield (
            f"Format: {name}",
            size,
            partial(measure_gate, scores, None, [{"metric": metric, "min": 0.9}]),
        )
    for name, scores, baseline, rules in RULES:
        yield f"Rule: {name}", ROW_COUNT, partial(measure_gate, scores, baseline, rules)
    yield (
        "Rule: clustered rate",
        ROW_COUNT,
        partial(measure_gate, TAGGED, None, [FLOOR], cluster_by="conversation"),
    )
    for name, rule in ROUND_RULES:
        measure = partial(
            measure_gate,
            REPEATS,
            REPEATS_BASELINE,
            [rule],
            inference="suite",
            max_rounds=5,
            metrics={"safe": {"better": "higher"}},
        )
        yield f"Rule: {name}", ROW_COUNT, measure
    files: Input = ("files", tables.write_many_files)
    each_file = FLOOR | {"for_each": "file"}
    yield "Rule: `for_each`, by files", 300, partial(measure_gate, files, None, [each_file])
    yield "Rule: a rule per metric, by metrics", 900, measure_rule_per_metric
    yield "Rule: `where`, by values", 500, measure_long_filter
    yield "Rule: judged rate", ROW_COUNT, measure_judged_rate
    yield "Rule: undecided judged rate on clusters, by rules", 10, measure_judged_clusters
    yield "Rule: mean of 100 scores, by groups", 100, measure_group_means
    for report in ("markdown", "json", "junit", "html"):
        measure = partial(measure_gate, TAGGED, None, [EACH_GROUP], report=report)
        yield f"Report: {report}, 1,000 groups", ROW_COUNT, measure
    for name, scores, command_line in [
        ("`scores import`", TAGGED, "scores import FILE"),
        ("`scores convert` to CSV", TAGGED, "scores convert FILE out.csv"),
        ("`scores convert` to JSONL", TAGGED, "scores convert FILE out.jsonl"),
        (
            "`labels export`",
            ANSWERS,
            "labels export FILE --criterion safe --sample 200 --out s.csv",
        ),
        ("`show`", ANSWERS, "show case-7 FILE"),
        ("`init --scores`", TAGGED, "init --scores FILE"),
    ]:
        yield f"Command: {name}", ROW_COUNT, partial(measure_subcommand, scores, command_line)
    for name, size, scores, command_line in [
        ("`gate --details`", ROW_COUNT, ANSWERS, "gate FILE --details"),
        ("`plan --scores`", 2_000, REPEATS, "plan --scores FILE"),
        ("`run`", 10_000, REPEATS, "run"),
    ]:
        yield f"Command: {name}", size, partial(measure_with_policy, scores, command_line)
    init = partial(measure_subcommand, COLUMNS, "init --scores FILE")
    yield "Command: `init --scores`, by columns", 900, init
    yield "Command: `labels import`", ROW_COUNT, measure_labels_import
    judge = partial(
        measure_subcommand, ("labels.csv", tables.write_labels), "scores judge --labels FILE"
    )
    yield "Command: `scores judge`", 1_000, judge
    yield "Command: `plan`, by rules", 50, measure_plan


def measure_scaling(bench: Benchmark, name_filter: str, is_quick: bool) -> None:
    print_header("Job", "Usual size", "Measurement", "At ten times the size", "Growth in time")
    for name, size, measure in list_jobs(bench):
        if name_filter in name and is_quick:
            print_row(name, f"{size:,}", measure(size), "", "")
        elif name_filter in name:
            usual, large = measure(size), measure(size * 10)
            print_row(name, f"{size:,}", usual, large, f"{large.seconds / usual.seconds:.1f}")
