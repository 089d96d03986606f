"""An Inspect task over the generated cases."""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, prompt_template


@task
def orders() -> Task:
    cases = json.loads(Path("cases.json").read_text())
    return Task(
        dataset=[
            Sample(input=case["vars"]["question"], target="shipped", metadata=case["metadata"])
            for case in cases
        ],
        solver=[prompt_template(Path("prompt.txt").read_text()), generate()],
        scorer=includes(),
        config=GenerateConfig(max_retries=0),
    )
