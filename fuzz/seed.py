"""Fills corpus/ with reduced fixtures and examples, because large inputs slow a fuzzer down."""

import gzip
import hashlib
import json
from pathlib import Path

FUZZ_DIRECTORY = Path(__file__).resolve().parent
FIXTURES = FUZZ_DIRECTORY.parent / "tests/fixtures"
EXAMPLES = FUZZ_DIRECTORY.parent / "examples"
MAX_SEED_BYTES = 16_000
# Values of `--from`. Each is also the name of a fixture directory.
FORMATS = [
    "promptfoo",
    "foundry",
    "garak",
    "inspect",
    "deepeval",
    "braintrust",
    "openai-evals",
    "lm-eval",
    "junit",
]

POLICY_HEADER = """version: 1
confidence_level: 0.95
min_cases: 4
warn_on: [MANUAL_REVIEW]
metrics:
  no_leak: {deterministic: true, better: higher}
  tone: {range: [0, 1], better: higher}
  calm: {from: tone, pass_min: 0.5}
  safe: {all: [no_leak, calm]}
"""
RULES = [
    "metric: no_leak, min: 20%",
    "metric: safe, max_failure_rate: 0.5, max_missing_fraction: 0.1, min_support: 2",
    "metric: no_leak, max_failures: 1, where: {topic: [billing, refunds]}",
    "metric: calm, min: 0.1, for_each: topic, severity: warn",
    "metric: tone, min: 0.2, max: 0.9, requires_manual_review: true",
    "metric: tone, quantile: 0.5, min: 0.2",
    "metric: no_leak, max_regressions: 0",
    "metric: tone, kind: non_inferiority, margin: 0.3",
    "metric: no_leak, kind: superiority",
    "metric: safe, kind: equivalence, margin: 0.5",
    "metric: no_leak, kind: no_significant_drop, for_each: topic",
    "metric: no_leak, max_regressions: 0, confirm: true",
]
POLICY_OPTIONS = [
    "",
    "require_validated_evaluators: false\n",
    "require_validated_evaluators: false\ninference: suite\nmax_rounds: 2\n",
    "require_validated_evaluators: false\ncluster_by: topic\nfamilies: [{id: f, correction: holm, rules: [r]}]\n",
]
ALL_COLUMNS_TABLE = """case_id,criterion,passed,score,judge,judge_version,deterministic,better,applies,repeat,system,cluster,topic
a,no_leak,yes,,,,true,higher,,1,s,c,billing
a,no_leak,no,,,,true,higher,,2,s,c,billing
a,tone,,0.5,j,1,,,,1,s,c,billing
b,tone,,,j,1,,,false,1,t,d,"[""billing"",""refunds""]"
b,no_leak,NA,,,,true,,,1,t,d,
"""
# Layouts that no fixture file has.
OTHER_TABLES = [
    "id,traceId,name,dataType,value,stringValue\ns,t,safe,BOOLEAN,1,\nu,t,tone,CATEGORICAL,0,yes\n",
    '{"data":[{"traceId":"t","name":"safe","value":1}],"meta":{"totalItems":1}}',
    "run_id,key,score,value,session_id\nr,safe,1,,e\nq,tone,,calm,e\n",
    "task,trial,variant,label,score\nsum,1,a,NOT_PARSABLE,0\nsum,2,a,factual,1\n",
    '{"a":{"details":[{"ticket_id":1,"checks":{"b":{"c":true}},"model":{"name":"m"}}]}}',
    '{"results":[{"id":1,"question":"q","ok":true}],"errors":[{"id":1},{"question":"q"}]}',
]
OLD_EXPORTS = [
    ("promptfoo", 'q,[bot] {{q}}\na,"[PASS] (1.00, tone: 0.75)\n\nYes\n\nPass Reason: Good"\n'),
    ("promptfoo", '"{""raw"":""{{q}}"",""provider"":""b""}",q\n"[FAIL] (0.00) No\n---\nYes",a\n'),
    (
        "promptfoo",
        (
            '{"results":{"version":2,"results":[{"prompt":{"raw":"a","display":"{{q}}"},'
            '"vars":{"q":"a"},"response":{"output":"b"},"success":false}],'
            '"table":{"head":{"prompts":[{"display":"{{q}}"}]}}}}'
        ),
    ),
]
SHEET_HEADER = "question,prompt,answer,label,labelled_by,case_id,criterion,answer_id,seed\n"


def write_seed(corpus_name: str, data: str | bytes) -> None:
    content = data.encode() if isinstance(data, str) else data
    if len(content) <= MAX_SEED_BYTES:
        directory = FUZZ_DIRECTORY / "corpus" / corpus_name
        directory.mkdir(parents=True, exist_ok=True)
        (directory / hashlib.sha1(content).hexdigest()).write_bytes(content)


def truncate_value(value: object) -> object:
    """Keeps 2 elements of each list and 40 characters of each string."""
    if isinstance(value, dict):
        return {key: truncate_value(field) for key, field in value.items()}
    if isinstance(value, list):
        return [truncate_value(element) for element in value[:2]]
    return value[:40] if isinstance(value, str) else value


def truncate_record(record: str) -> str:
    try:
        return json.dumps(truncate_value(json.loads(record)), separators=(",", ":"))
    except ValueError:
        # Some fixtures end in an incomplete line.
        return record


def reduce_file(path: Path) -> list[bytes]:
    """Returns short files with the structure of the file at `path`."""
    if path.suffix not in (".json", ".jsonl"):
        content = path.read_bytes()
        return [b"".join(content.splitlines(True)[:8]) if path.suffix == ".csv" else content]
    text = path.read_text()
    records = [text] if path.suffix == ".json" else text.strip().split("\n")
    lines = [truncate_record(record) for record in records]
    # garak's first lines have its configuration, and its last lines show that it finished.
    head, tail = (lines[:2], lines[-3:-1]) if "garak" in path.parts else ([], [])
    return [
        "\n".join(head + lines[index : index + 2] + tail).encode()
        for index in range(0, len(lines), len(lines) // 3 + 1)
    ]


def list_result_files(directory: Path) -> list[Path]:
    return [
        path
        for path in sorted(directory.rglob("*.*"))
        if path.suffix not in (".md", ".py", ".yaml") and path.name != "expected.json"
    ]


def write_export_seeds() -> None:
    for format_name, text in OLD_EXPORTS:
        write_seed(f"native/{format_name}", f"{format_name}\n{text}")
        write_seed("detect", text)
    for format_name in FORMATS:
        for path in list_result_files(FIXTURES / format_name):
            for export in reduce_file(path):
                write_seed(f"native/{format_name}", f"{format_name}\n".encode() + export)
                write_seed("detect", export)


def write_table_seeds() -> None:
    tables = [text.encode() for text in (ALL_COLUMNS_TABLE, *OTHER_TABLES)]
    for name in ("scores", "tables", "faults"):
        for path in list_result_files(FIXTURES / name):
            tables += reduce_file(path)
    spreadsheet = ALL_COLUMNS_TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    tables.append(f"sep=;\r\nTitle\r\n{spreadsheet}".encode())
    # A zstd frame with one uncompressed block of 9 bytes.
    tables.append(b"\x28\xb5\x2f\xfd\x20\x09\x49\x00\x00id,m\na,1\n")
    tables.append(gzip.compress(ALL_COLUMNS_TABLE.encode(), mtime=0))
    for table in tables:
        write_seed("scores", table)
        write_seed("detect", table)


def write_label_seeds() -> None:
    for path in EXAMPLES.glob("*/labels.csv"):
        write_seed("labels", reduce_file(path)[0])
    write_seed("sheet", f'{SHEET_HEADER}q,"a\nb",c,yes,,a,tone,a0123456789abcdef,1\n')


def write_gate_seeds() -> None:
    for path in EXAMPLES.glob("*/release.yaml"):
        write_seed("policy", path.read_bytes())
    labels = "case_id,criterion,label,judge_passed\n" + "".join(
        f"{index},calm,{index % 2},{index % 2}\n" for index in range(16)
    )
    tables = [(FIXTURES / "scores" / name).read_text() for name in ("long.csv", "wide.csv")]
    for rule in RULES:
        for options in POLICY_OPTIONS:
            policy = f"{POLICY_HEADER}{options}rules:\n  - {{id: r, {rule}}}\n"
            write_seed("policy", policy)
            base_policy = policy.replace("0.", "0.1") if options else ""
            for table in [*tables, ALL_COLUMNS_TABLE]:
                baseline = table.replace("0.75", "0.25").replace("case-12", "case-13")
                retries = table if "confirm" in rule else ""
                parts = [policy, table, baseline, labels, base_policy, retries]
                write_seed("gate", "\f".join(parts))


def main() -> None:
    write_export_seeds()
    write_table_seeds()
    write_label_seeds()
    write_gate_seeds()


if __name__ == "__main__":
    main()
