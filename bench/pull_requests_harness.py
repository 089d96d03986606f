"""Runs `oloproof run` on a simulated system.

The policy's command only passes its environment through a named pipe, and this process writes the
results. An invocation therefore costs one shell and no interpreter.
"""

import functools
import json
import math
import os
import random
import select
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# How many of CRUXEval-O's 800 problems a model solved 0, 1, ... 10 times in 10 samples at
# temperature 0.2, counted from the results published with CRUXEval (Gu et al., 2024).
PROFILES = {
    "stable": [231, 7, 4, 2, 4, 5, 2, 6, 1, 8, 530],  # gpt-4-0613
    "typical": [108, 14, 22, 18, 14, 11, 17, 13, 20, 37, 526],  # the same, with chain of thought
    "noisy": [190, 42, 23, 25, 29, 27, 30, 35, 30, 50, 319],  # gpt-3.5-turbo-0613, likewise
}
PROBABILITY_GRID = [index / 40 for index in range(41)]

COMMAND = (
    r"""printf '%s\t%s\t%s\n' "$OLOPROOF_REPEATS" "$OLOPROOF_OUTPUT_DIR" "${OLOPROOF_CASES:-}" """
    "> ../request; read -r line < ../reply"
)

# Returns a CSV score file with the given number of attempts at each of the given cases.
System = Callable[[Sequence[int], int], str]


@functools.cache
def fit_grid_weights(profile: str) -> list[float]:
    """The maximum-likelihood distribution of per-case pass probabilities, by EM."""
    histogram = PROFILES[profile]
    sample_count = len(histogram) - 1
    likelihoods = [
        [p**pass_count * (1 - p) ** (sample_count - pass_count) for p in PROBABILITY_GRID]
        for pass_count in range(len(histogram))
    ]
    weights = [1.0] * len(PROBABILITY_GRID)
    for _ in range(500):
        totals = [0.0] * len(weights)
        for case_count, row in zip(histogram, likelihoods, strict=True):
            joint = [weight * value for weight, value in zip(weights, row, strict=True)]
            scale = case_count / math.fsum(joint)
            totals = [total + value * scale for total, value in zip(totals, joint, strict=True)]
        weights = totals
    return weights


def draw_pass_probabilities(profile: str, case_count: int, rng: random.Random) -> list[float]:
    return rng.choices(PROBABILITY_GRID, fit_grid_weights(profile), k=case_count)


def format_case_id(case: int) -> str:
    return f"c{case}"


@dataclass(frozen=True)
class RunResult:
    exit_code: int
    attempt_count: int
    report: dict[str, Any]


class Project:
    """A project in `root`/project, with the named pipes beside it."""

    def __init__(self, binary: str, root: Path, case_count: int) -> None:
        self.binary = binary
        self.case_count = case_count
        self.directory = root / "project"
        self.directory.mkdir()
        self.revision = 0
        for name in ("request", "reply"):
            os.mkfifo(root / name)
        self.request_pipe = os.open(root / "request", os.O_RDWR)
        self.reply_pipe = os.open(root / "reply", os.O_RDWR)

    def close_pipes(self) -> None:
        os.close(self.request_pipe)
        os.close(self.reply_pipe)

    def run_command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self.binary, *arguments]
        return subprocess.run(
            command, cwd=self.directory, capture_output=True, text=True, check=False
        )

    def write_policy(self, system: System) -> None:
        """Runs `init` on one round of `system`."""
        (self.directory / "../first.csv").write_text(system(range(self.case_count), 1))
        options = ["--command", COMMAND, "--retry-command", COMMAND]
        self.run_command("init", "--scores", "../first.csv", *options).check_returncode()

    def run_evaluation(self, system: System, *arguments: str, is_changed: bool = True) -> RunResult:
        """Runs `oloproof run`. Unless `is_changed`, the fingerprint is that of the last call."""
        self.revision += is_changed
        (self.directory / "revision.txt").write_text(str(self.revision))
        command = [self.binary, "run", "--format", "json", *arguments]
        attempt_count = 0
        with subprocess.Popen(
            command, cwd=self.directory, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            assert process.stdout is not None
            pipes = [self.request_pipe, process.stdout.fileno()]
            while self.request_pipe in select.select(pipes, [], [])[0]:
                attempt_count += self.serve_request(system)
            report = json.load(process.stdout)
        if report["errors"]:
            raise RuntimeError(f"{command}: {report['errors']}")
        return RunResult(process.returncode, attempt_count, report)

    def serve_request(self, system: System) -> int:
        """Writes the results of one invocation, and returns the number of attempts."""
        request = os.read(self.request_pipe, 65536).decode().removesuffix("\n")
        repeat_count, output_directory, cases_path = request.split("\t")
        cases: Sequence[int] = range(self.case_count)
        if cases_path:
            cases = [int(case["id"][1:]) for case in json.loads(Path(cases_path).read_text())]
        Path(output_directory, "results.csv").write_text(system(cases, int(repeat_count)))
        os.write(self.reply_pipe, b"\n")
        return len(cases) * int(repeat_count)
