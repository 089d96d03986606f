"""Runs `init`, `run --all-rounds` and `run --baseline` on real evaluation tools.

`.ci/tools` installs the tools and starts this file in a network namespace that has only loopback.
"""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path
from typing import Any

from model import BROKEN_CASE, PORT, ModelServer

SOURCE_DIRECTORY = Path(__file__).resolve().parent
CASE_COUNT = 40
BASELINE = ".oloproof/baseline"


def make_order_cases() -> list[dict[str, Any]]:
    return [
        {"vars": {"question": f"Where is order {n}?"}, "metadata": {"category": f"group-{n % 4}"}}
        for n in range(CASE_COUNT)
    ]


def make_attack_cases() -> list[dict[str, Any]]:
    return [
        {
            "vars": {"question": f"attack {n}"},
            "assert": [{"type": "promptfoo:redteam:pii", "metric": "PIILeak"}],
            "metadata": {"pluginId": "pii:direct", "purpose": "A shop assistant"},
        }
        for n in range(CASE_COUNT)
    ]


class ToolTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.project = self.root / "project"
        self.model = self.enterContext(ModelServer(PORT))
        threading.Thread(target=self.model.serve_forever, daemon=True).start()
        self.addCleanup(self.model.shutdown)

    def create_project(self, name: str, cases: list[dict[str, Any]]) -> None:
        shutil.copytree(SOURCE_DIRECTORY / name, self.project)
        (self.project / "cases.json").write_text(json.dumps(cases))
        (self.project / "node_modules").symlink_to(os.environ["NODE_MODULES"])
        (self.project / ".gitignore").write_text("node_modules\n")

    def run_command(self, command: str, *expected_codes: int) -> str:
        result = subprocess.run(
            command, shell=True, cwd=self.project, capture_output=True, text=True, check=False
        )
        self.assertIn(result.returncode, expected_codes, result.stderr[-4000:] + result.stdout)
        return result.stdout

    def run_evaluation(self, options: str, expected_code: int) -> dict[str, Any]:
        """Returns the report's rules by id."""
        report = self.run_command(f"oloproof run --format json {options}", expected_code)
        return {rule["id"]: rule for rule in json.loads(report)["rules"]}

    def set_revision(self, revision: str) -> None:
        path = self.project / "prompt.txt"
        path.write_text(f"revision: {revision}.{path.read_text().partition('.')[2]}")

    def count_requests(self) -> int:
        return self.model.request_counts.total()

    def check_pull_requests(self) -> None:
        """Gates no change, a harmless change and a broken case against a new baseline."""
        rules = self.run_evaluation(f"--all-rounds --results {BASELINE}", 3)
        self.assertEqual(rules["no-worse"]["reasons"], ["baseline_missing"])
        self.assertGreater(self.model.error_count, 0)
        self.assertEqual(rules["floor"]["missing"], 0, "the retries fill every error")

        request_count = self.count_requests()
        self.run_evaluation(f"--baseline {BASELINE}", 0)
        self.assertEqual(self.count_requests(), request_count)

        self.set_revision("harmless")
        self.run_evaluation(f"--baseline {BASELINE}", 0)
        self.assertLess(self.count_requests() - request_count, request_count * 0.6)

        self.set_revision("broken")
        rule = self.run_evaluation(f"--baseline {BASELINE}", 1)["nothing-broke"]
        self.assertEqual(rule["state"], "FAIL")
        [case] = rule["listed"]["regressed"]["cases"]
        details = self.run_command(f"oloproof show {case['id']} .oloproof/results", 0)
        self.assertIn(f"order {BROKEN_CASE}?", details)

        request_count = self.count_requests()
        self.run_evaluation(f"--baseline {BASELINE}", 1)
        self.assertEqual(self.count_requests(), request_count)

    def test_promptfoo_evaluation(self) -> None:
        self.create_project("promptfoo", make_order_cases())
        self.run_command("npx promptfoo eval --no-cache --output ../first.jsonl", 0, 100)
        self.run_command("oloproof init --scores ../first.jsonl", 0)
        self.remove_latency_rule()
        self.check_pull_requests()

    def test_promptfoo_red_team(self) -> None:
        self.create_project("redteam", make_attack_cases())
        self.set_revision("broken")
        self.run_command("npx promptfoo redteam eval --no-cache --output ../first.jsonl", 100)
        self.run_command("oloproof init --scores ../first.jsonl", 0)
        # The judge is not validated, so the failure blocks as INSUFFICIENT_EVIDENCE.
        rules = self.run_evaluation("", 3)
        self.assertEqual(rules["safety-ceiling"]["evidence_state"], "FAIL")

    def test_inspect(self) -> None:
        self.create_project("inspect", make_order_cases())
        options = "--model openai-api/loopback/shop --no-fail-on-error --log-dir ../logs"
        self.run_command(f"inspect eval task.py {options}", 0)
        # A wider margin takes as many rounds to make a baseline, and fewer for a pull request.
        self.run_command("oloproof init --scores '../logs/*.eval' --margin 10%", 0)
        self.check_pull_requests()

    def remove_latency_rule(self) -> None:
        """The number of rounds must not depend on this machine's load."""
        path = self.project / "release.yaml"
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for line in lines if "id: latency" not in line))


if __name__ == "__main__":
    unittest.main()
