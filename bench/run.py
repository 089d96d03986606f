"""Times `oloproof` as a whole process, and prints a Markdown table.

Inputs are generated on first use and kept. docs/performance.md has the method.
"""

import argparse
import shutil
import sys
from pathlib import Path

from comparison import compare_tools
from measure import Benchmark, update_page
from scaling import measure_scaling

TARGET = Path(__file__).resolve().parent.parent / "target"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=TARGET / "release" / "oloproof", help="the gate to time")
    add("--python", default=sys.executable, help="a Python that has polars or oloproof installed")
    add("--inputs", type=Path, default=TARGET / "bench", help="where to keep the inputs")
    add("--runs", type=int, default=5, help="how many runs to take the median of")
    add("--only", default="", metavar="TEXT", help="run only the rows whose name has this text")
    add("--wide", action="store_true", help="time every format, rule kind, report and command")
    add("--quick", action="store_true", help="skip the largest size of each row")
    add("--cpu-time", action="store_true", help="measure processor time instead of elapsed time")
    add("--update", type=Path, metavar="PAGE", help="also put the rows in this page's table")
    options = parser.parse_args()
    if not options.binary.is_file():
        parser.error(f"{options.binary} does not exist; run `cargo build --release`")
    options.inputs.mkdir(parents=True, exist_ok=True)
    bench = Benchmark(
        str(options.binary.resolve()),
        options.inputs.resolve(),
        max(options.runs, 1),
        options.cpu_time,
    )
    if options.wide:
        measure_scaling(bench, options.only, options.quick)
    else:
        # Resolving the link would leave a virtual environment.
        python = Path(shutil.which(options.python) or options.python).absolute()
        compare_tools(bench, str(python), options.only, options.quick)
    if options.update:
        update_page(options.update)


if __name__ == "__main__":
    main()
