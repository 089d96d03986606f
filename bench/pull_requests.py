"""Simulates pull requests through the real binary, under the policy that `init` writes.

Prints Markdown tables, and exits with 1 if a rate is significantly beyond its limit.
docs/pull-requests.md has the method.
"""

import argparse
import functools
import math
import random
import resource
import statistics
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from pull_requests_harness import PROFILES, Project, System, draw_pass_probabilities, format_case_id

CATEGORY_COUNTS = {40: 5, 150: 10, 400: 15}  # by the number of cases
TARGET_ERROR_RATE = 0.01
PLAIN_CHECK_DROP = 0.04
SIGNIFICANCE_LEVEL = 0.001


@dataclass(frozen=True)
class Scenario:
    title: str
    is_harmless: bool
    max_error_rate: float  # of blocking a harmless change, or of passing a harmful one


UNCHANGED = Scenario("Unchanged: blocked", True, 0.05)
TARGET_ERRORS = Scenario("With 1% errors: blocked", True, 0.05)
WORSE = Scenario("5 points worse: passed", False, 0.025)
CATEGORY_DROP = Scenario("Category loses 70%: passed", False, 0.1)
BROKEN_CASE = Scenario("One broken case: passed", False, 0.0)
SCENARIOS = [UNCHANGED, TARGET_ERRORS, WORSE, CATEGORY_DROP, BROKEN_CASE]


@dataclass
class TrialResult:
    is_gate_wrong: dict[Scenario, bool] = field(default_factory=dict)
    is_plain_check_wrong: dict[Scenario, bool] = field(default_factory=dict)
    unchanged_attempt_count: int = 0
    analysis_seconds: float = 0.0


def create_system(probabilities: list[float], error_rate: float, rng: random.Random) -> System:
    category_count = CATEGORY_COUNTS[len(probabilities)]

    def render_results(cases: Sequence[int], repeat_count: int) -> str:
        lines = ["case_id,repeat,criterion,passed,error,category,deterministic,better\n"]
        for case in cases:
            for repeat in range(repeat_count):
                if rng.random() < error_rate:
                    result = ",timeout"
                else:
                    result = "true," if rng.random() < probabilities[case] else "false,"
                tags = f"category-{case % category_count},true,higher"
                lines.append(f"{format_case_id(case)},{repeat},passed,{result},{tags}\n")
        return "".join(lines)

    return render_results


def apply_change(scenario: Scenario, baseline: list[float]) -> list[float]:
    """The cases are in random order, so the first category or stable case is a random one."""
    candidate = list(baseline)
    if scenario == WORSE:
        factor = 1 - 0.05 / statistics.fmean(baseline)
        candidate = [probability * factor for probability in baseline]
    elif scenario == CATEGORY_DROP:
        for case in range(0, len(baseline), CATEGORY_COUNTS[len(baseline)]):
            candidate[case] *= 0.3
    elif scenario == BROKEN_CASE:
        candidate[baseline.index(max(baseline))] = 0.0
    return candidate


def draw_pass_rate(probabilities: list[float], error_rate: float, rng: random.Random) -> float:
    """One attempt at each case, with an error counted as a failure."""
    return statistics.fmean(rng.random() < p * (1 - error_rate) for p in probabilities)


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_trial(binary: str, seed: int, profile: str, case_count: int, index: int) -> TrialResult:
    """Draws a suite, writes its policy, and gates one pull request of each scenario."""
    rng = random.Random(f"{seed} {profile} {case_count} {index}")
    probabilities = draw_pass_probabilities(profile, case_count, rng)
    result = TrialResult()
    with tempfile.TemporaryDirectory() as root:
        project = Project(binary, Path(root), case_count)
        project.write_policy(create_system(probabilities, 0, rng))
        for error_rate in (0, TARGET_ERROR_RATE):
            system = create_system(probabilities, error_rate, rng)
            project.run_evaluation(system, "--all-rounds", "--results", f"baseline-{error_rate}")
        for scenario in SCENARIOS:
            error_rate = TARGET_ERROR_RATE if scenario == TARGET_ERRORS else 0
            candidate = apply_change(scenario, probabilities)
            system = create_system(candidate, error_rate, rng)
            run = project.run_evaluation(system, "--baseline", f"baseline-{error_rate}")
            result.is_gate_wrong[scenario] = (run.exit_code == 0) != scenario.is_harmless
            if scenario == UNCHANGED:
                result.unchanged_attempt_count = run.attempt_count
            before, after = (draw_pass_rate(p, error_rate, rng) for p in (probabilities, candidate))
            is_passed = before - after < PLAIN_CHECK_DROP - 1e-9
            result.is_plain_check_wrong[scenario] = is_passed != scenario.is_harmless

        # The largest analysis: all rounds on both sides, with retries.
        start_seconds = get_child_cpu_seconds()
        project.run_command("gate", f"baseline-{TARGET_ERROR_RATE}", "--baseline", "baseline-0")
        result.analysis_seconds = get_child_cpu_seconds() - start_seconds
        project.close_pipes()
    return result


def is_significantly_above(error_count: int, trial_count: int, limit: float) -> bool:
    """An exact one-sided binomial test."""
    if limit == 0:
        return error_count > 0
    log_probabilities = (
        math.log(math.comb(trial_count, count))
        + count * math.log(limit)
        + (trial_count - count) * math.log1p(-limit)
        for count in range(error_count, trial_count + 1)
    )
    return math.fsum(map(math.exp, log_probabilities)) < SIGNIFICANCE_LEVEL


def format_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def format_error_rates(trials: Sequence[TrialResult]) -> list[str]:
    cells = []
    for scenario in SCENARIOS:
        gate_rate = statistics.fmean(trial.is_gate_wrong[scenario] for trial in trials)
        plain_rate = statistics.fmean(trial.is_plain_check_wrong[scenario] for trial in trials)
        cells.append(f"{gate_rate:.1%} ({plain_rate:.0%})")
    return cells


def main() -> int:
    default_binary = Path(__file__).resolve().parent.parent / "target/release/oloproof"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=default_binary, help="the gate to run")
    parser.add_argument("--runs", type=int, default=300, help="simulated suites for each row")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, help="processes [default: one for each core]")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist; run `cargo build --release`")

    header = ["Profile", "Cases", "Attempts", *(scenario.title for scenario in SCENARIOS)]
    print(format_row(header), format_row(["---"] * len(header)), sep="\n")
    all_trials: list[TrialResult] = []
    analysis_seconds, violations = [], []
    with ProcessPoolExecutor(options.jobs) as pool:
        for profile in PROFILES:
            for case_count in CATEGORY_COUNTS:
                arguments = (str(options.binary.resolve()), options.seed, profile, case_count)
                trials = list(
                    pool.map(functools.partial(run_trial, *arguments), range(options.runs))
                )
                all_trials += trials
                attempts = statistics.fmean(trial.unchanged_attempt_count for trial in trials)
                cells = [profile, str(case_count), f"{attempts:.0f}", *format_error_rates(trials)]
                print(format_row(cells), flush=True)
                analysis_seconds.append(statistics.median(t.analysis_seconds for t in trials))
                for scenario in SCENARIOS:
                    error_count = sum(trial.is_gate_wrong[scenario] for trial in trials)
                    if is_significantly_above(error_count, len(trials), scenario.max_error_rate):
                        violations.append(f"{profile}, {case_count} cases: {scenario.title}")
    print(format_row(["All", "", "", *format_error_rates(all_trials)]))
    print(f"\nIn parentheses: a check that blocks a fall of {PLAIN_CHECK_DROP * 100:.0f} points.")
    low, high = min(analysis_seconds) * 1000, max(analysis_seconds) * 1000
    print(f"Median CPU time of the largest analysis: {low:.0f} to {high:.0f} ms.")
    for violation in violations:
        print(f"Beyond its limit: {violation}", file=sys.stderr)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
