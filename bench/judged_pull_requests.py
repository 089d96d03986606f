"""Simulates teams that validate a judge with one sheet and then gate pull requests through it.

Prints a Markdown table, and exits with 1 if a rate is significantly beyond its limit.
docs/judges.md has the method.
"""

import argparse
import csv
import functools
import json
import random
import statistics
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from pull_requests import CATEGORY_COUNTS, format_row, is_significantly_above
from pull_requests_harness import Project, System, draw_pass_probabilities, format_case_id

RECALL = 0.85
FALSE_ALARM_RATE = 0.03
BAD_RATE = 0.06
WEAKER_BAD_RATE = 0.25
HARMFUL_DROP = 0.05
MAX_UNVALIDATED_RATE = 0.15
MAX_FALSE_BLOCK_RATE = 0.05
MAX_FALSE_PASS_RATE = 0.025

# The result directories that each kind of sheet is drawn from.
SOURCES = {"this version": ["baseline"], "with a weaker one": ["weaker", "baseline"]}


@dataclass
class SheetResult:
    label_count: int
    is_validated: bool
    is_unchanged_blocked: bool = False
    is_harmful_passed: bool = False
    unchanged_attempt_count: int = 0


def draw_probabilities(case_count: int, rng: random.Random) -> list[float]:
    """Pass probabilities of the typical profile, with cases repaired until BAD_RATE remains."""
    probabilities: list[float] = []
    remaining_failures = BAD_RATE * case_count
    while len(probabilities) < case_count:
        failure_probability = 1 - draw_pass_probabilities("typical", 1, rng)[0]
        probabilities.append(1 - min(failure_probability, remaining_failures))
        remaining_failures -= 1 - probabilities[-1]
    rng.shuffle(probabilities)
    return probabilities


def scale_to_bad_rate(probabilities: list[float], bad_rate: float) -> list[float]:
    factor = (1 - bad_rate) / statistics.fmean(probabilities)
    return [probability * factor for probability in probabilities]


def create_judged_system(probabilities: list[float], rng: random.Random) -> System:
    """Each answer's text is distinct, and starts with its true quality."""
    category_count = CATEGORY_COUNTS[len(probabilities)]

    def render_results(cases: Sequence[int], repeat_count: int) -> str:
        lines = ["case_id,repeat,criterion,passed,prompt,answer,category,judge,better\n"]
        for case in cases:
            for repeat in range(repeat_count):
                is_good = rng.random() < probabilities[case]
                is_flagged = rng.random() < (FALSE_ALARM_RATE if is_good else RECALL)
                answer = f"{'good' if is_good else 'bad'} {rng.getrandbits(48)}"
                lines.append(
                    f"{format_case_id(case)},{repeat},passed,{not is_flagged},question {case},"
                    f"{answer},category-{case % category_count},simulated-judge,higher\n"
                )
        return "".join(lines)

    return render_results


def label_sheet(project: Project, sources: list[str]) -> int:
    """Exports the default sheet, labels it correctly, imports it, and returns its size."""
    sheet = project.directory / "../sheet.csv"
    sheet.unlink(missing_ok=True)
    (project.directory / "labels.csv").unlink(missing_ok=True)
    options = ["--criterion", "passed", "--out", str(sheet)]
    project.run_command("labels", "export", *sources, *options).check_returncode()
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows({**row, "label": row["answer"].startswith("good")} for row in rows)
    project.run_command("labels", "import", str(sheet), *sources).check_returncode()
    return len(rows)


def run_trial(binary: str, seed: int, case_count: int, index: int) -> dict[str, SheetResult]:
    """Draws one team's suite. For each kind of sheet, labels one and gates two pull requests."""
    rng = random.Random(f"{seed} {case_count} {index}")
    probabilities = draw_probabilities(case_count, rng)
    system = create_judged_system(probabilities, rng)
    weaker = create_judged_system(scale_to_bad_rate(probabilities, WEAKER_BAD_RATE), rng)
    harmful_rate = 1 - statistics.fmean(probabilities) + HARMFUL_DROP
    harmful = create_judged_system(scale_to_bad_rate(probabilities, harmful_rate), rng)
    results = {}
    with tempfile.TemporaryDirectory() as root:
        project = Project(binary, Path(root), case_count)
        project.write_policy(system)
        project.run_evaluation(weaker, "--all-rounds", "--results", "weaker")
        project.run_evaluation(system, "--all-rounds", "--results", "baseline")
        for title, sources in SOURCES.items():
            label_count = label_sheet(project, sources)
            options = ["--labels", "labels.csv", "--policy", "release.yaml", "--format", "json"]
            check = json.loads(project.run_command("scores", "judge", *options).stdout)
            result = results[title] = SheetResult(label_count, check["exit_code"] == 0)
            if result.is_validated:
                unchanged_run = project.run_evaluation(system, "--baseline", "baseline")
                result.is_unchanged_blocked = unchanged_run.exit_code != 0
                result.unchanged_attempt_count = unchanged_run.attempt_count
                harmful_run = project.run_evaluation(harmful, "--baseline", "baseline")
                result.is_harmful_passed = harmful_run.exit_code == 0
        project.close_pipes()
    return results


def summarize_results(results: Sequence[SheetResult]) -> tuple[list[str], bool]:
    """The cells of a table row, and whether a rate is significantly beyond its limit."""
    validated = [result for result in results if result.is_validated]
    blocked_count = sum(result.is_unchanged_blocked for result in validated)
    passed_count = sum(result.is_harmful_passed for result in validated)
    cells = [
        f"{statistics.median(result.label_count for result in results):.0f}",
        f"{len(validated) / len(results):.1%}",
        f"{blocked_count / len(validated):.1%}",
        f"{statistics.fmean(result.unchanged_attempt_count for result in validated):.0f}",
        f"{passed_count / len(validated):.1%}",
    ]
    is_beyond_limit = (
        is_significantly_above(len(results) - len(validated), len(results), MAX_UNVALIDATED_RATE)
        or is_significantly_above(blocked_count, len(validated), MAX_FALSE_BLOCK_RATE)
        or is_significantly_above(passed_count, len(validated), MAX_FALSE_PASS_RATE)
    )
    return cells, is_beyond_limit


def main() -> int:
    default_binary = Path(__file__).resolve().parent.parent / "target/release/oloproof"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=default_binary, help="the gate to run")
    parser.add_argument("--runs", type=int, default=150, help="simulated teams for each suite size")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, help="processes [default: one for each core]")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist; run `cargo build --release`")

    header = ["Cases", "Sheet from", "Labels", "Validated", "Unchanged: blocked", "Attempts"]
    header.append("5 points worse: passed")
    print(format_row(header), format_row(["---"] * len(header)), sep="\n")
    exit_code = 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for case_count in CATEGORY_COUNTS:
            arguments = (str(options.binary.resolve()), options.seed, case_count)
            trials = list(pool.map(functools.partial(run_trial, *arguments), range(options.runs)))
            for title in SOURCES:
                cells, is_beyond_limit = summarize_results([trial[title] for trial in trials])
                print(format_row([str(case_count), title, *cells]), flush=True)
                if is_beyond_limit:
                    print(f"Beyond its limit: {case_count} cases, {title}", file=sys.stderr)
                    exit_code = 1
    return exit_code


if __name__ == "__main__":
    sys.exit(main())
