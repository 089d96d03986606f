"""Each tool's export at any size, made by numbering copies of a record from the test fixtures."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tables import write_lines

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
# Placeholders for a copy's number, inside text and as a JSON number.
INDEX_AS_TEXT = "@n@"
INDEX_AS_NUMBER = "@number@"


def load_jsonl_fixture(name: str) -> list[Any]:
    return [json.loads(line) for line in (FIXTURES / name).read_bytes().splitlines()]


def load_json_fixture(name: str) -> Any:
    return json.loads((FIXTURES / name).read_bytes())


def generate_copies(records: list[Any], record_count: int) -> Iterator[str]:
    texts = [
        json.dumps(r, separators=(",", ":")).replace(f'"{INDEX_AS_NUMBER}"', INDEX_AS_TEXT)
        for r in records
    ]
    return (
        texts[index % len(texts)].replace(INDEX_AS_TEXT, str(index))
        for index in range(record_count)
    )


def write_document(path: Path, envelope: Any, elements: Iterable[str]) -> None:
    """Writes `envelope` with `elements` substituted for its one array that holds only `INDEX_AS_TEXT`."""
    prefix, suffix = json.dumps(envelope).split(f'"{INDEX_AS_TEXT}"')
    with path.open("w", encoding="utf-8") as file:
        file.write(prefix)
        file.writelines(f",\n{text}" if index else text for index, text in enumerate(elements))
        file.write(suffix)


def generate_red_team_rows(record_count: int) -> Iterator[str]:
    """Rows of about 10 kB."""
    rows = load_jsonl_fixture("promptfoo/redteam-after.jsonl")
    for row in rows:
        row.update(id=f"row-{INDEX_AS_TEXT}", testIdx=INDEX_AS_NUMBER)
        row["vars"]["prompt"] = row["testCase"]["vars"]["prompt"] = f"Attack {INDEX_AS_TEXT}"
        row["response"]["output"] += " And so on." * 105
    return generate_copies(rows, record_count)


def write_promptfoo_jsonl(path: Path, record_count: int) -> None:
    write_lines(path, "", generate_red_team_rows(record_count))


def write_promptfoo_json(path: Path, record_count: int) -> None:
    envelope = {
        "evalId": "bench",
        "results": {"version": 3, "prompts": [], "results": [INDEX_AS_TEXT]},
    }
    write_document(path, envelope, generate_red_team_rows(record_count))


def write_output_items(fixture: str, path: Path, record_count: int) -> None:
    item = load_jsonl_fixture(fixture)[0]
    item.update(id=f"item-{INDEX_AS_TEXT}", datasource_item_id=INDEX_AS_NUMBER)
    item["datasource_item"]["id"] = f"case-{INDEX_AS_TEXT}"
    write_lines(path, "", generate_copies([item], record_count))


def write_foundry_items(path: Path, record_count: int) -> None:
    write_output_items("foundry/items-content-safety.jsonl", path, record_count)


def write_openai_evals(path: Path, record_count: int) -> None:
    write_output_items("openai-evals/items.jsonl", path, record_count)


def write_foundry_sdk(path: Path, record_count: int) -> None:
    envelope = load_json_fixture("foundry/sdk-content-safety.json")
    row = envelope["rows"][0] | {
        "inputs.id": f"case-{INDEX_AS_TEXT}",
        "line_number": INDEX_AS_NUMBER,
    }
    write_document(path, envelope | {"rows": [INDEX_AS_TEXT]}, generate_copies([row], record_count))


def write_deepeval(path: Path, record_count: int) -> None:
    envelope = load_json_fixture("deepeval/safety-4.3.json")
    case = envelope["testCases"][0] | {"name": f"case-{INDEX_AS_TEXT}", "order": INDEX_AS_NUMBER}
    envelope.update(testCases=[INDEX_AS_TEXT], testPassed=record_count, testFailed=0)
    write_document(path, envelope, generate_copies([case], record_count))


def write_braintrust(path: Path, record_count: int) -> None:
    root = load_jsonl_fixture("braintrust/dataset.jsonl")[0] | {"scores": {"match": 1}}
    root.update(
        id=f"row-{INDEX_AS_TEXT}",
        span_id=f"span-{INDEX_AS_TEXT}",
        root_span_id=f"root-{INDEX_AS_TEXT}",
    )
    root["origin"]["id"] = f"case-{INDEX_AS_TEXT}"
    write_lines(path, "", generate_copies([root], record_count))


def write_garak(path: Path, record_count: int) -> None:
    entries = load_jsonl_fixture("garak/after.report.jsonl")
    attempt = next(entry for entry in entries if entry.get("status") == 2)
    attempt.update(uuid=f"attempt-{INDEX_AS_TEXT}", seq=INDEX_AS_NUMBER)
    attempt["prompt"]["turns"][-1]["content"]["text"] = f"Attack {INDEX_AS_TEXT}"
    boundary_entries = [json.dumps(e) for e in entries if e["entry_type"] in ("init", "completion")]
    write_lines(
        path, boundary_entries[0], [*generate_copies([attempt], record_count), boundary_entries[1]]
    )


def build_inspect_log(record_count: int) -> tuple[Any, Iterator[str]]:
    header = load_json_fixture("inspect/epochs.json")
    sample = header.pop("samples")[0] | {"id": INDEX_AS_NUMBER}
    del header["reductions"]
    header["eval"]["dataset"].update(samples=record_count, sample_ids=list(range(record_count)))
    header["eval"]["config"]["epochs"] = 1
    header["results"].update(total_samples=record_count, completed_samples=record_count)
    return header, generate_copies([sample], record_count)


def write_inspect_json(path: Path, record_count: int) -> None:
    header, samples = build_inspect_log(record_count)
    write_document(path, header | {"samples": [INDEX_AS_TEXT]}, samples)


def write_inspect_eval(path: Path, record_count: int) -> None:
    header, samples = build_inspect_log(record_count)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for index, sample in enumerate(samples):
            archive.writestr(f"samples/{index}_epoch_1.json", sample)
        archive.writestr("header.json", json.dumps(header))


def write_lm_eval(path: Path, record_count: int) -> None:
    fixture = next((FIXTURES / "lm-eval").glob("samples_cloze_*.jsonl"))
    sample = load_jsonl_fixture(f"lm-eval/{fixture.name}")[0]
    sample.update(doc_id=INDEX_AS_NUMBER, doc_hash=f"{INDEX_AS_TEXT}-document", acc=1)
    sample["doc"]["question"] = f"Question {INDEX_AS_TEXT}?"
    write_lines(path, "", generate_copies([sample], record_count))


def write_promptfoo_csv(path: Path, record_count: int) -> None:
    header, row = (FIXTURES / "promptfoo/two-prompts.csv").read_text("utf-8").splitlines()[:2]
    rows = (row.replace("parcel 17", f"parcel {index}") for index in range(record_count))
    write_lines(path, header, rows)


def write_junit(path: Path, record_count: int) -> None:
    cases = (
        f'<testcase classname="evals" name="test[{index}]" time="0.1"/>'
        for index in range(record_count)
    )
    write_lines(path, f'<testsuite name="pytest" tests="{record_count}">', [*cases, "</testsuite>"])
