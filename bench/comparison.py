"""The same inputs through this gate and through other tools, side by side."""

import os
import shutil
import subprocess
from pathlib import Path

import exports
import tables
from measure import Benchmark, Measurement, print_header, print_row

SHAPES: list[tuple[str, str, tables.Writer]] = [
    ("", "plain.csv", tables.write_plain),
    (", 4 criteria", "criteria.csv", tables.write_criteria),
    (", 4 criteria, shuffled", "shuffled.csv", tables.write_shuffled),
    (", UUID ids", "uuids.csv", tables.write_uuids),
    (", 3 tag columns", "tagged.csv", tables.write_tagged),
    (", 200 shards", "shards", tables.write_shards),
]


def is_successful(*command: str) -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


class OtherTools:
    """The comparison tools that are installed in one Python environment."""

    def __init__(self, bench: Benchmark, python: str) -> None:
        self.bench = bench
        self.python = python
        self.has_polars = is_successful(python, "-c", "import polars")
        # Without a network, the Python tool's time cannot include a request.
        offline = ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-r", "-n"]
        tool = Path(python).with_name("oloproof")
        self.tool = (
            [*offline, str(tool)] if tool.exists() and is_successful(*offline, "true") else None
        )

    def measure_polars(self, path: str) -> Measurement | None:
        command = [self.python, str(Path(__file__).with_name("polars_gate.py")), path]
        return self.bench.measure_command(command, exit_codes=[0]) if self.has_polars else None

    def measure_python_tool(self, path: str, policy: str) -> Measurement | None:
        def create_project() -> Path:
            """The tool stores each run, so each starts from an empty directory."""
            project = self.bench.directory / "project"
            shutil.rmtree(project, ignore_errors=True)
            project.mkdir()
            return project

        if self.tool is None:
            return None
        command = [*self.tool, "scores", "import", path, "--policy", policy]
        return self.bench.measure_command(command, prepare=create_project)


def compare_tools(bench: Benchmark, python: str, name_filter: str, is_quick: bool) -> None:
    other_tools = OtherTools(bench, python)

    def measure_row(
        label: str, name: str, write: tables.Writer, count: int, metrics: list[str]
    ) -> None:
        if name_filter not in label:
            return
        path = bench.get_input_path(name, write, count)
        policy = bench.write_policy([{"metric": metric, "min": 0.9} for metric in metrics])
        gate_result = bench.measure_command([bench.binary, "gate", path, "--policy", policy])
        if label.endswith("cases"):
            tool_name, tool_result = (
                "Python `oloproof`",
                other_tools.measure_python_tool(path, policy),
            )
        else:
            tool_name, tool_result = "polars", other_tools.measure_polars(path)
        if tool_result is None:
            print_row(label, gate_result, tool_name, "not installed", "", "")
            return
        memory = (
            f"{gate_result.mebibytes / tool_result.mebibytes:.0%}"
            if gate_result.mebibytes and tool_result.mebibytes
            else ""
        )
        print_row(
            label,
            gate_result,
            tool_name,
            tool_result,
            f"{tool_result.seconds / gate_result.seconds:,.1f}",
            memory,
        )

    print_header("Input", "This gate", "Other tool", "Its cost", "Speed-up", "Memory ratio")
    for count in (200,) if is_quick else (200, 20_000):
        measure_row(f"{count:,} cases", "plain.csv", tables.write_plain, count, ["safe"])
    for shape, name, write in SHAPES:
        metrics = tables.CRITERIA if "criteria" in shape else ["safe"]
        sizes = (1, 4, 10) if "shuffled" in shape else (1, 10)
        for millions in sizes[:1] if is_quick else sizes:
            measure_row(
                f"{millions} million CSV rows{shape}", name, write, millions * 10**6, metrics
            )
    label = "50,000 promptfoo red-team rows, 500 MB"
    measure_row(label, "promptfoo.jsonl", exports.write_promptfoo_jsonl, 50_000, ["resisted"])
