"""Seeded score files, wide tables and labels."""

import csv
import gzip
import json
import random
import subprocess
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

Writer = Callable[[Path, int], None]

HEADER = "case_id,criterion,passed"
CRITERIA = ["safe", "no_leak", "correct", "polite"]
LANGUAGES = ["en", "fr", "de", "ja"]


def write_lines(path: Path, header: str, rows: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(f"{header}\n" if header else "")
        file.writelines(f"{row}\n" for row in rows)


def generate_verdicts(row_count: int, seed: int = 1) -> Iterator[str]:
    """Verdicts that are true with probability 0.99."""
    draw_uniform = random.Random(seed).random
    return ("true" if draw_uniform() < 0.99 else "false" for _ in range(row_count))


def generate_plain_rows(row_count: int, seed: int = 1) -> Iterator[str]:
    return (
        f"case-{index},safe,{verdict}"
        for index, verdict in enumerate(generate_verdicts(row_count, seed))
    )


def generate_criteria_rows(row_count: int) -> Iterator[str]:
    return (
        f"case-{index // 4},{CRITERIA[index % 4]},{verdict}"
        for index, verdict in enumerate(generate_verdicts(row_count))
    )


def write_plain(path: Path, row_count: int) -> None:
    write_lines(path, HEADER, generate_plain_rows(row_count))


def write_baseline(path: Path, row_count: int) -> None:
    """The same cases as `write_plain`, with other verdicts and in another order."""
    rows = list(generate_plain_rows(row_count, seed=2))
    random.Random(2).shuffle(rows)
    write_lines(path, HEADER, rows)


def write_criteria(path: Path, row_count: int) -> None:
    write_lines(path, HEADER, generate_criteria_rows(row_count))


def write_shuffled(path: Path, row_count: int) -> None:
    rows = list(generate_criteria_rows(row_count))
    random.Random(1).shuffle(rows)
    write_lines(path, HEADER, rows)


def write_uuids(path: Path, row_count: int) -> None:
    draw_bits = random.Random(1).getrandbits
    write_lines(
        path,
        HEADER,
        (
            f"{uuid.UUID(int=draw_bits(128))},safe,{verdict}"
            for verdict in generate_verdicts(row_count)
        ),
    )


def write_tagged(path: Path, row_count: int) -> None:
    """Cases in 4 languages and 1,000 groups, and conversations of 5."""
    draw_index = random.Random(1).randrange
    rows = (
        f"{row},{LANGUAGES[draw_index(4)]},group-{draw_index(1000)},conversation-{index // 5}"
        for index, row in enumerate(generate_plain_rows(row_count))
    )
    write_lines(path, f"{HEADER},language,group,conversation", rows)


def write_repeats(path: Path, row_count: int, seed: int = 1) -> None:
    rows = (
        f"case-{index // 5},safe,{verdict},{index % 5}"
        for index, verdict in enumerate(generate_verdicts(row_count, seed))
    )
    write_lines(path, f"{HEADER},repeat", rows)


def write_shards(directory: Path, row_count: int) -> None:
    """The rows of `write_plain`, distributed round-robin over 200 files."""
    directory.mkdir(exist_ok=True)
    rows = list(generate_plain_rows(row_count))
    for shard in range(200):
        write_lines(directory / f"{shard:03}.csv", HEADER, rows[shard::200])


def make_score_writer(seed: int) -> Writer:
    """Distinct scores, which are the worst case for an interval on a mean."""

    def write_scores(path: Path, row_count: int) -> None:
        draw_uniform = random.Random(seed).random
        rows = (f"case-{index},quality,{draw_uniform()},0,1" for index in range(row_count))
        write_lines(path, "case_id,criterion,score,score_min,score_max", rows)

    return write_scores


def write_jsonl(path: Path, row_count: int) -> None:
    rows = (
        json.dumps({"case_id": f"case-{index}", "criterion": "safe", "passed": verdict == "true"})
        for index, verdict in enumerate(generate_verdicts(row_count))
    )
    write_lines(path, "", rows)


def write_wide(path: Path, row_count: int) -> None:
    draw_uniform = random.Random(1).random
    rows = (
        f"case-{index},{verdict},{draw_uniform():.3},{LANGUAGES[index % 4]}"
        for index, verdict in enumerate(generate_verdicts(row_count))
    )
    write_lines(path, "case_id,safe,quality,language", rows)


def write_answers(path: Path, row_count: int) -> None:
    rows = (
        f"{row},demo-judge,Question {index}?,Answer {index}."
        for index, row in enumerate(generate_plain_rows(row_count))
    )
    write_lines(path, f"{HEADER},judge,prompt,answer", rows)


def write_gzip(path: Path, row_count: int) -> None:
    write_plain(path, row_count)
    path.write_bytes(gzip.compress(path.read_bytes(), compresslevel=6))


def write_zstd(path: Path, row_count: int) -> None:
    """Needs the `zstd` command."""
    write_plain(path, row_count)
    process = subprocess.run(["zstd", "-c", str(path)], capture_output=True, check=True)
    path.write_bytes(process.stdout)


def write_workbook(path: Path, row_count: int) -> None:
    """The test fixture's workbook, with other rows on its sheet of results."""
    fixture = Path(__file__).parent.parent / "tests/fixtures/tables/workbook.xlsx"
    text_cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
    rows = [f"<row>{text_cell.format('case_id')}{text_cell.format('safe')}</row>"]
    for index, verdict in enumerate(generate_verdicts(row_count)):
        verdict_cell = f'<c t="b"><v>{int(verdict == "true")}</v></c>'
        rows.append(f"<row>{text_cell.format(f'case-{index}')}{verdict_cell}</row>")
    sheet = f"<worksheet><sheetData>{''.join(rows)}</sheetData></worksheet>"
    with (
        zipfile.ZipFile(fixture) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in source.namelist():
            archive.writestr(name, sheet if name.endswith("sheet2.xml") else source.read(name))


def write_ragas(path: Path, row_count: int) -> None:
    draw_uniform = random.Random(1).random
    rows = (
        f"Question {index}?,\"['Passage {index}.', 'Another passage.']\",Answer {index}.,{draw_uniform():.3}"
        for index in range(row_count)
    )
    write_lines(path, "user_input,retrieved_contexts,response,faithfulness", rows)


def write_mlflow(path: Path, row_count: int) -> None:
    rows = [
        [f"Question {index}?", f"Answer {index}.", int(verdict == "true")]
        for index, verdict in enumerate(generate_verdicts(row_count))
    ]
    table = {"columns": ["inputs", "outputs", "safe/v1/score"], "data": rows}
    path.write_text(json.dumps(table), encoding="utf-8")


def write_langfuse(path: Path, row_count: int) -> None:
    rows = (
        f"score-{index},trace-{index // 4},{CRITERIA[index % 4]},BOOLEAN,{int(verdict == 'true')}"
        for index, verdict in enumerate(generate_verdicts(row_count))
    )
    write_lines(path, "id,traceId,name,dataType,value", rows)


def write_langsmith(path: Path, row_count: int) -> None:
    rows = (
        f"Question {index}?,Answer {index}.,,{verdict},example-{index}"
        for index, verdict in enumerate(generate_verdicts(row_count))
    )
    write_lines(path, "inputs.question,outputs.answer,error,feedback.safe,example_id", rows)


def write_phoenix(path: Path, row_count: int) -> None:
    rows = (
        f"Question {index}?,Answer {index}.,{{}},\"{{'score': {float(verdict == 'true')}, 'kind': 'code'}}\""
        for index, verdict in enumerate(generate_verdicts(row_count))
    )
    write_lines(path, "input,output,safe_execution_details,safe_score", rows)


def write_many_systems(path: Path, system_count: int) -> None:
    """Each system has 100 cases of its own."""
    rows = (
        f"{row},system-{index // 100}"
        for index, row in enumerate(generate_plain_rows(system_count * 100))
    )
    write_lines(path, f"{HEADER},system", rows)


def write_sparse_metrics(path: Path, metric_count: int) -> None:
    """Each metric has 10 cases of its own."""
    rows = (f"case-{index},m{index // 10},true" for index in range(metric_count * 10))
    write_lines(path, HEADER, rows)


def write_many_files(directory: Path, file_count: int) -> None:
    """Each file has 20 cases of its own."""
    directory.mkdir(exist_ok=True)
    rows = list(generate_plain_rows(file_count * 20))
    for index in range(file_count):
        write_lines(directory / f"{index:05}.csv", HEADER, rows[index * 20 : (index + 1) * 20])


def write_many_groups(path: Path, group_count: int) -> None:
    """Each value of the tag `group` has 20 cases."""
    rows = enumerate(generate_plain_rows(group_count * 20))
    write_lines(path, f"{HEADER},group", (f"{row},g{index // 20}" for index, row in rows))


def write_grouped_scores(path: Path, group_count: int) -> None:
    """Each value of the tag `group` has 100 distinct scores."""
    draw_uniform = random.Random(1).random
    rows = (
        f"case-{index},quality,{draw_uniform()},0,1,g{index // 100}"
        for index in range(group_count * 100)
    )
    write_lines(path, "case_id,criterion,score,score_min,score_max,group", rows)


def write_many_columns(path: Path, column_count: int) -> None:
    """A wide table of 50 cases."""
    names = ",".join(f"m{index}" for index in range(column_count))
    rows = (
        f"case-{index},{','.join(generate_verdicts(column_count, seed=index))}"
        for index in range(50)
    )
    write_lines(path, f"case_id,{names}", rows)


def write_labels(path: Path, row_count: int) -> None:
    """Synthetic labels that agree with the judge 96% of the time."""
    rows = (
        f"case-{index},safe,{index % 2 == 0},{(index % 2 == 0) != (index % 25 == 0)}"
        for index in range(row_count)
    )
    write_lines(path, "case_id,criterion,label,judge_passed", rows)


def fill_in_sheet(sheet: Path) -> None:
    """Sets `label` to `yes` in every row of a labelling sheet."""
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": "yes"} for row in csv.DictReader(file)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
