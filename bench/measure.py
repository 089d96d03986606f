"""Times whole processes, and keeps their inputs between runs."""

import json
import resource
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tables import Writer

# The exit codes of a gate that reached a decision.
DECISION_EXIT_CODES = (0, 1, 3)


@dataclass(frozen=True)
class Measurement:
    seconds: float
    # None without GNU time.
    mebibytes: float | None

    def __str__(self) -> str:
        elapsed = (
            f"{self.seconds * 1000:.3g} ms" if self.seconds < 0.999 else f"{self.seconds:.2f} s"
        )
        return elapsed if self.mebibytes is None else f"{elapsed}, {self.mebibytes:,.0f} MiB"


@dataclass(frozen=True)
class Benchmark:
    binary: str
    directory: Path
    run_count: int
    # Whether to measure processor time, which other processes affect less than elapsed time.
    uses_cpu_time: bool = False

    def read_clock(self) -> float:
        if not self.uses_cpu_time:
            return time.perf_counter()
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def get_input_path(self, name: str, write: Writer, count: int) -> str:
        """The path of a generated input, which is written if it does not exist."""
        path = self.directory / f"{count}-{name}"
        if not path.exists():
            partial_path = self.directory / f"unfinished-{path.name}"
            write(partial_path, count)
            partial_path.rename(path)
        return str(path / "*.csv" if path.is_dir() else path)

    def write_policy(self, rules: Sequence[dict[str, object]], **keys: object) -> str:
        """The path of a policy with these rules. JSON is YAML."""
        named_rules = [{"id": f"rule-{index}", **rule} for index, rule in enumerate(rules)]
        policy = {"version": 1, "require_validated_evaluators": False, **keys, "rules": named_rules}
        path = self.directory / "policy.yaml"
        path.write_text(json.dumps(policy), encoding="utf-8")
        return str(path)

    def run_untimed(self, *arguments: str) -> None:
        """Runs the gate once and requires exit code 0."""
        subprocess.run([self.binary, *arguments], capture_output=True, check=True)

    def measure_command(
        self,
        command: Sequence[str],
        exit_codes: Collection[int] = DECISION_EXIT_CODES,
        prepare: Callable[[], Path] | None = None,
    ) -> Measurement:
        """The median time of a command. `prepare` returns each run's working directory."""

        def time_once(*wrapper: str) -> float:
            directory = prepare() if prepare else self.directory
            start = self.read_clock()
            process = subprocess.run(
                [*wrapper, *command], cwd=directory, capture_output=True, check=False
            )
            elapsed = self.read_clock() - start
            if process.returncode not in exit_codes or b"Traceback" in process.stderr:
                output = (process.stderr or process.stdout).decode(errors="replace")[:2000]
                raise SystemExit(f"{' '.join(command)} exited {process.returncode}:\n{output}")
            return elapsed

        # A child's own peak would include this script's, so GNU time measures it. That run
        # also warms the page cache.
        peak_path = self.directory / "peak.txt"
        gnu_time = find_gnu_time()
        first_seconds = (
            time_once(gnu_time, "--format=%M", f"--output={peak_path}") if gnu_time else time_once()
        )
        run_count = self.run_count * 10 if first_seconds < 0.02 else self.run_count
        seconds = statistics.median(time_once() for _ in range(run_count))
        return Measurement(
            seconds, int(peak_path.read_text().split()[-1]) / 1024 if gnu_time else None
        )


def find_gnu_time() -> str | None:
    for path in filter(None, map(shutil.which, ["gtime", "time"])):
        if b"GNU" in subprocess.run([path, "--version"], capture_output=True, check=False).stdout:
            return path
    return None


# Every line that has been printed, for `update_page`.
PRINTED_ROWS: list[str] = []


def print_row(*cells: object) -> None:
    PRINTED_ROWS.append(f"| {' | '.join(map(str, cells))} |")
    print(PRINTED_ROWS[-1], flush=True)


def update_page(path: Path) -> None:
    """Puts the printed rows in the page's table with the same header, replacing rows by name."""
    header, *rows = PRINTED_ROWS
    lines = path.read_text(encoding="utf-8").splitlines()
    start = lines.index(header) + 2
    end = lines.index("", start)
    index = start
    for row in rows:
        names = [line.split("|")[1] for line in lines[start:end]]
        if row.split("|")[1] in names:
            index = start + names.index(row.split("|")[1])
            lines[index] = row
        else:
            lines.insert(index, row)
            end += 1
        index += 1
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")
