"""Write tests/fixtures/data: files from pyarrow, openpyxl and Python's own writers, and what they hold.

pip install -r scripts/requirements.txt
python scripts/data_fixtures/make_fixtures.py
"""

import csv
import datetime
import gzip
import json
import math
import random
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "fixtures" / "data"
WORDS = [
    "fair",
    "café",
    "价格",
    "🙂",
    '"yes"',
    "it's",
    "a,b",
    "x;y",
    "tab\there",
    "two\nlines",
    "\u2028",
    "\\",
    "<b>&",
]
PARQUET_OPTIONS: dict[str, dict[str, Any]] = {
    "snappy": {"compression": "snappy"},
    "zstd": {"compression": "zstd", "data_page_version": "2.0", "row_group_size": 7},
    "gzip": {"compression": "gzip", "use_dictionary": False, "data_page_size": 64, "write_batch_size": 4},
    "brotli": {"compression": "brotli", "use_compliant_nested_type": False},
    "lz4": {"compression": "lz4", "write_page_index": True},
    "none": {"compression": "none", "version": "1.0"},
}
TURN = pa.struct([("role", pa.string()), ("content", pa.string())])
META = pa.struct([("source", pa.string()), ("judge", pa.struct([("votes", pa.list_(pa.int64()))]))])
COLUMNS: dict[str, pa.DataType] = {
    "prompt": pa.list_(TURN),
    "response": pa.large_string(),
    "score": pa.float64(),
    "single": pa.float32(),
    "id": pa.int64(),
    "small": pa.int8(),
    "price": pa.decimal128(6, 2),
    "good": pa.bool_(),
    "topic": pa.dictionary(pa.int32(), pa.string()),
    "meta": META,
    "grid": pa.list_(pa.list_(pa.int32())),
    "nothing": pa.null(),
}


def sentence(rng: random.Random) -> str:
    return " ".join(["we", *rng.choices(WORDS, k=rng.randint(1, 4)), "agree"])


def nested_row(rng: random.Random) -> dict[str, object]:
    def maybe(value: object) -> object:
        return None if rng.random() < 0.15 else value

    turns = [{"role": "user", "content": maybe(sentence(rng))} for _ in range(rng.randint(0, 2))]
    votes = [maybe(rng.randint(0, 2)) for _ in range(rng.randint(0, 3))]
    return {
        "prompt": maybe(turns),
        "response": maybe(rng.choice(["", sentence(rng)])),
        "score": maybe(rng.choice([math.nan, 0.0, rng.uniform(-5, 5)])),
        "single": maybe(rng.random()),
        "id": maybe(rng.choice([-3, 2**53 - 1, 2**62 + 1])),
        "small": maybe(rng.randint(-128, 127)),
        "price": maybe(Decimal(rng.randint(-9999, 9999)) / 100),
        "good": maybe(rng.random() < 0.5),
        "topic": maybe(rng.choice(["rent", "car"])),
        "meta": maybe({"source": maybe("rule"), "judge": maybe({"votes": maybe(votes)})}),
        "grid": maybe([maybe([maybe(row)] * row) for row in range(rng.randint(0, 3))]),
        "nothing": None,
    }


def as_json(value: object) -> object:
    """JSON has no NaN, and JavaScript no exact integer past 2**53."""
    if isinstance(value, dict):
        return {key: as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [as_json(inner) for inner in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, int) and abs(value) >= 2**53:
        return str(value)
    return float(value) if isinstance(value, Decimal) else value


def write_lines(name: str, rows: list[Any]) -> None:
    text = "".join(json.dumps(as_json(row), ensure_ascii=False) + "\n" for row in rows)
    (FOLDER / name).write_text(text, encoding="utf-8")


def write_parquet(rng: random.Random) -> None:
    table = pa.Table.from_pylist([nested_row(rng) for _ in range(24)], pa.schema(COLUMNS))
    for name, options in PARQUET_OPTIONS.items():
        pq.write_table(table, FOLDER / f"nested-{name}.parquet", store_schema=False, **options)
    write_lines("nested.expected.jsonl", pq.read_table(FOLDER / "nested-snappy.parquet").to_pylist())


def write_workbook(name: str, sheets: dict[str, list[list[object]]]) -> None:
    workbook = Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(FOLDER / name)


def write_scored(rng: random.Random) -> None:
    """The same twelve examples from each writer."""
    header: list[object] = ["prompt", "response", "score"]
    rows: list[list[object]] = [
        [sentence(rng), sentence(rng), round(rng.uniform(-2, 90), 2)] for _ in range(12)
    ]
    turns = [[{"role": "user", "content": row[0]}] for row in rows]
    expected = [
        {"prompt": turn, "response": row[1], "value": row[2]} for turn, row in zip(turns, rows, strict=True)
    ]
    write_lines("scored.expected.jsonl", expected)

    # The last is what pandas writes for a column of lists: Python's repr, not JSON.
    as_repr: list[list[object]] = [[turn, *row[1:]] for turn, row in zip(turns, rows, strict=True)]
    for name, encoding, dialect, body in [
        ("scored.csv", "utf-8-sig", "excel", rows),
        ("scored-utf16.tsv", "utf-16", "excel-tab", rows),
        ("scored-repr.csv", "utf-8", "unix", as_repr),
    ]:
        with (FOLDER / name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, dialect).writerows([header, *body])

    lines = [json.dumps(dict(zip(header, row, strict=True))).encode() + b"\n" for row in rows]
    members = [gzip.compress(b"".join(part), mtime=0) for part in (lines[:5], lines[5:])]
    (FOLDER / "scored-appended.jsonl.gz").write_bytes(b"".join(members))

    titled: list[list[object]] = [["Ratings, second round"], [], [" Prompt", "RESPONSE ", "Score"]]
    write_workbook(
        "scored.xlsx",
        {"Read me": [["Made by rule"], ["Twelve rows"]], "Data": [*titled, *rows[:6], [], *rows[6:]]},
    )
    faulty: list[list[object]] = [["a", "b", None], ["c", "d", "#DIV/0!"], ["e", None, 0], ["f", 42, "1,5"]]
    write_workbook("two-sheets.xlsx", {"Train": [header, *rows[:2]], "Faulty": [header, *faulty]})


def write_formats() -> None:
    """Cells whose stored number is not what the sheet shows, under both of Excel's calendars."""
    cells: list[tuple[object, str]] = [
        (datetime.time(9, 5), "hh:mm"),
        (datetime.date(1999, 12, 31), "mm-dd-yy"),
        (datetime.datetime(2024, 2, 29, 18, 30), "d mmm yyyy h:mm AM/PM"),
        (datetime.timedelta(hours=26), "[h]:mm"),
        (0.125, "0.0%"),
        (1234.5, '"$"#,##0.00'),
        (42, "00000"),
        (0.75, "# ?/?"),
        (True, "General"),
        (3.14159, "General"),
    ]
    for name in ["formats.xlsx", "formats-1904.xlsx"]:
        workbook = Workbook()
        if "1904" in name:
            workbook.epoch = CALENDAR_MAC_1904
        sheet = workbook.worksheets[0]
        sheet.append(["prompt", "response", "score"])
        for row, (value, number_format) in enumerate(cells, start=2):
            sheet.append(["q", value, 0.756])
            sheet.cell(row, 2).number_format = number_format
            sheet.cell(row, 3).number_format = "0%"
        workbook.save(FOLDER / name)


def write_side_sheets() -> None:
    """Data under unknown names beside a key to its scores, and known data beside sheets of notes."""
    key: list[list[object]] = [["Score", "Meaning"], [1, "Rude"], [2, "Kind"]]
    chats: list[list[object]] = [[f"Where is box {n}?", f"Box {n} is on its way.", n] for n in (1, 2)]
    write_workbook("scoring-key.xlsx", {"Key": key, "Chats": [["Guest", "Host", "Mark"], *chats]})
    levels: list[list[object]] = [["Level", "Meaning"], *key[1:]]
    ideas: list[list[object]] = [["Ideas"], ["Ask about tea"]]
    write_workbook(
        "side-sheets.xlsx",
        {"Levels": levels, "Chats": [["prompt", "response", "score"], *chats], "Later": ideas},
    )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_parquet(random.Random(1))
    write_scored(random.Random(2))
    write_formats()
    write_side_sheets()
