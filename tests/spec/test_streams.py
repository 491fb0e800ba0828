"""Streamed inputs: the rows that they give, and loops over them in kernels and Python batches."""

import csv
import datetime
import io
import json
import random
import textwrap

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.resuming import entries
from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.loader import compile_hooked
from runner.spec.data.streams import parquet, text
from runner.spec.data.streams.delimited import DelimitedRows
from runner.spec.data.streams.parquet import ParquetRows
from runner.spec.model import InputFile
from tests.harness import FILE, Loops, outcome_of
from tests.spec.reading import read_input

NOTES = ["plain", "", "a, b", 'say "no"', "two\r\nlines", '\n"\n', "é", " padded "]


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(text, "PART_BYTES", 3000)
    monkeypatch.setattr(text, "SAMPLE_BYTES", 2000)
    monkeypatch.setattr(parquet, "PART_BYTES", 5000)


def sales(count=700):
    """Gaps begin only after the first part."""
    rng = random.Random(1)
    return [
        {
            "id": n,
            "region": rng.choice(["north", "south", "e", f"new {n // 100}"]),
            "amount": None if n > 400 and n % 9 == 0 else rng.uniform(-5, 100),
            "paid": n % 3 == 0,
            "note": rng.choice(NOTES[:-1] if n % 200 else NOTES[-1:]),
        }
        for n in range(count)
    ]


def write(path, rows):
    if ".parquet" in path.name:
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=300)
        return path
    content = io.StringIO()
    if ".jsonl" in path.name:
        content.writelines(json.dumps(row) + "\n" for row in rows)
    else:
        writer = csv.DictWriter(content, list(rows[0]), quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(rows)
    with pa.output_stream(path) as file:  # It compresses by the ending.
        file.write(content.getvalue().encode())
    return path


def stream(path, **options):
    return read_input(str(path), InputFile(path=path.name, stream=True, **options))


def loops_over(table, program, **settings):
    """Asserts that runner does with the table what CPython does with it."""
    source = textwrap.dedent(program) + "result = main(rows)\ndel rows"
    coordinator = Coordinator(
        Settings(**{"eager": True, "workers": 2, "managed": False} | settings)
    )
    try:
        outcome = outcome_of(compile_hooked(source, FILE, coordinator), {"rows": table})
        loops = Loops((loop["line"], loop) for loop in coordinator.report()["loops"])
    finally:
        coordinator.close()
    for loop in loops.values():
        assert not loop["failure"], loop["failure"]
    assert outcome == outcome_of(compile(source, FILE, "exec"), {"rows": table})
    return loops, outcome


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "csv.gz", "jsonl.zst"])
def test_rows_are_what_was_written_however_often_they_are_read(tmp_path, ending):
    table = stream(write(tmp_path / f"sales.{ending}", sales()))
    assert len(table.weights) > 4
    assert repr(list(table)) == repr(list(table)) == repr(sales())


def test_the_quick_and_the_careful_reading_of_csv_agree(tmp_path, monkeypatch):
    rng = random.Random(2)
    cells = [["1", "-7", " 12 "], ["1.5", "2", "-1e3", "", "N/A"], ["a", " b ", "", "N/A", "c d"]]
    lines = [",".join(map(rng.choice, cells)) if n % 900 else ",," for n in range(1, 3000)]
    (path := tmp_path / "x.csv").write_text("\n".join(["n,x,word", *lines]))
    verdicts, quickly = [], DelimitedRows._quickly
    monkeypatch.setattr(
        DelimitedRows, "_quickly", lambda *a: verdicts.append(quickly(*a)) or verdicts[-1]
    )
    table = stream(path, missing=["N/A"])
    rows = repr(list(table))
    monkeypatch.setattr(DelimitedRows, "_quickly", lambda *_: None)
    assert repr(list(table)) == rows
    assert 0 < verdicts.count(None) < len(verdicts) / 2


def test_a_spreadsheets_export(tmp_path):
    body = "".join(f"{n};{n},5;é\r\n" for n in range(900))
    (path := tmp_path / "x.csv").write_text(f"\ufeffReport;;\r\nn;x;w\r\n{body}Total;1;\r\n")
    rows = list(stream(path, footer_rows=1))
    assert rows == [{"n": n, "x": n + 0.5, "w": "é"} for n in range(900)]
    with pytest.raises(RunnerError, match="line 903 starts with 'Total'"):
        list(stream(path))


def test_parquets_other_types(tmp_path):
    day = datetime.datetime(2024, 5, 6, 7, 8)
    columns = {
        "when": pa.array([day, None], pa.timestamp("ns")),
        "tags": [["a"], []],
        "small": pa.array([1, None], pa.int8()),
        "fine": pa.array([1, 2], pa.timestamp("ns")),
        "view": pa.array(["a", None], pa.string_view()),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "x.parquet")
    assert list(stream(path, columns=["when", "tags", "small"])) == [
        {"when": day, "tags": ["a"], "small": 1},
        {"when": None, "tags": [], "small": None},
    ]
    assert [row["fine"] for row in stream(path)] == list(np.array([1, 2], "M8[ns]"))
    assert [row["view"] for row in stream(path)] == ["a", None]


@pytest.mark.parametrize(
    ("ending", "bad", "message"),
    [
        ("csv", b"7.5,x", r"line 1503, column 'n': '7\.5' is not whole"),
        ("csv", b"seven,x", "line 1503, column 'n': 'seven' is not a number"),
        ("csv", b"7,x,y", "line 1503 has 3"),
        ("csv", b"7,\xff", "line 1503: the byte 0xff is not utf-8"),
        ("csv", b'7,"x\n8,"y"', "line 1503 opens a quote"),
        ("jsonl", b'{"n": 7,}', "line 1503, column 9"),
        ("jsonl", b"[7]", "line 1503: it is not an object"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line_whoever_meets_it(tmp_path, ending, bad, message):
    good = b"1,x\n" if ending == "csv" else b'{"n": 1, "w": "x"}\n'
    first, split = (b"n,w\n", b'2,"a\nb"\n') if ending == "csv" else (good, b"\n" + good)
    (path := tmp_path / f"x.{ending}").write_bytes(first + good * 1499 + split + bad + b"\n" + good)
    with pytest.raises(RunnerError, match=rf"inputs\.x: .*x\.{ending}: .*{message}"):
        list(stream(path))
    program = """
    def main(rows):
        count = 0
        try:
            for row in rows:
                count += len(row["w"]{})
        except Exception as error:
            return count, str(error)
    """
    loops, _ = loops_over(stream(path), program.format(""))
    assert loops.native_share > 0.4
    loops, _ = loops_over(stream(path), program.format(".upper()"), batch_rounds=100)
    assert loops.in_python_batches > 600


GROUP_BY = """
    def worth(row):
        return row["amount"] * 1.2 if row.get("paid") else 0.5
    def main(rows):
        totals, large = {}, []
        for row in rows:
            if row["amount"] is not None and row["region"] != "south":
                totals[row["region"]] = totals.get(row["region"], 0.0) + worth(row)
                if row["id"] % 50 == 1:
                    large.append((row["id"], row["note"]))
            if row["id"] == 333:
                print(totals)
        return totals, large, sum(row["id"] for row in rows)
"""


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_kernels_read_the_columns(tmp_path, ending):
    loops, _ = loops_over(stream(write(tmp_path / f"sales.{ending}", sales())), GROUP_BY)
    assert loops.rounds("batched") + loops.rounds("scalar") > 1380, loops.reasons


def test_a_kernels_checkpoint_is_tied_to_the_files(tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "_WORTH_SAVING", 0)
    monkeypatch.setattr(entries, "_RUN_PER_SAVE", 0)
    path, saving = (
        write(tmp_path / "sales.csv", sales(400)),
        {"checkpoint": str(tmp_path / "saved")},
    )
    assert not loops_over(stream(path), GROUP_BY, **saving)[0][6]["resumed"]
    assert loops_over(stream(path), GROUP_BY, **saving)[0][6]["resumed"] > 390
    assert not loops_over(stream(write(path, sales(399))), GROUP_BY, **saving)[0][6]["resumed"]


def test_heavy_rounds_run_in_batches_and_may_break(tmp_path):
    program = """
    def main(rows):
        steps = 0
        for row in rows:
            n = row["id"] + 1
            while n != 1:
                n = n * 3 + 1 if n % 2 else n // 2
                steps += 1
            if row["id"] == 650:
                break
        return steps
    """
    loops, _ = loops_over(stream(write(tmp_path / "sales.parquet", sales())), program)
    assert loops[4]["rounds"]["batched"] >= 649


@pytest.mark.parametrize("ending", ["csv.gz", "jsonl", "parquet"])
def test_python_batches_read_their_own_rows(tmp_path, ending):
    program = """
    def main(rows):
        kept, words = [], {}
        for row in rows:
            for word in row["note"].split():
                words[word] = words.get(word, 0) + 1
            if row["paid"]:
                kept.append(row)
            if len(kept) == 200:
                break
        return kept, words, row
    """
    table = stream(write(tmp_path / f"sales.{ending}", sales()))
    assert loops_over(table, program, batch_rounds=45)[0].in_python_batches > 590


@pytest.mark.parametrize("use", ["row['id']", "len(repr(row['id']).strip())"])
def test_only_the_columns_in_use_are_read(tmp_path, monkeypatch, use):
    table = stream(write(tmp_path / "sales.parquet", sales()))
    log, convert = tmp_path / "log", ParquetRows._converted

    def logged(self, name, column):
        with log.open("a") as file:
            print(name, file=file)
        return convert(self, name, column)

    monkeypatch.setattr(ParquetRows, "_converted", logged)
    loops_over(table, f"def main(rows):\n  n = 0\n  for row in rows: n += {use}\n  return n\n")
    names, parts = log.read_text().split(), len(table.weights)
    assert names.count("note") <= parts + 3 < 2 * parts <= names.count("id")  # CPython reads all.


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_rows_under_enumerate_and_under_a_key(tmp_path, ending):
    program = """
    def main(rows):
        total, words = 0, []
        for number, row in enumerate(rows, 5):
            total += number * row["id"]
        for place, sale in enumerate(rows):
            words.append(f"{place} {sale['region']}")
        return total, words, max(rows, key=lambda row: len(row["note"]))
    """
    loops, _ = loops_over(
        stream(write(tmp_path / f"x.{ending}", sales())), program, batch_rounds=90
    )
    assert (loops[4]["rounds"]["python"], loops[6]["in_python_batches"]) == (0, 699)


def test_a_json_column_of_several_types_is_left_to_python(tmp_path):
    rows = [{"x": n if n < 500 else n / 2} for n in range(900)]
    program = "def main(rows):\n  return [row['x'] * 2 for row in rows]\n"
    loops, _ = loops_over(stream(write(tmp_path / "x.jsonl", rows)), program)
    assert "several types" in loops.reasons


def test_a_folder_and_a_glob_are_read_in_order(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    (folder / "_SUCCESS").touch()
    (folder / "a.csv").write_text("id,region,amount,paid,note\n")
    for name, start in {"c.csv.gz": 20, "b.csv": 0}.items():
        write(folder / name, sales()[start : start + 20])
    assert list(stream(folder)) == list(stream(folder / "[bc].*")) == sales(40)
    columns = read_input(str(folder), InputFile(path="parts"))
    assert columns["id"].tolist() == list(range(40))
    (folder / "d.csv").write_text("id,other\n1,x\n")
    for is_streamed in (True, False):
        with pytest.raises(RunnerError, match=r"d\.csv: only one of it and .*a\.csv has 'amount'"):
            read_input(str(folder), InputFile(path="parts", stream=is_streamed))
    with pytest.raises(RunnerError, match="no file matches it"):
        stream(folder / "*.parquet")


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_file_that_changes_is_an_error(tmp_path, ending):
    rows = iter(stream(path := write(tmp_path / f"sales.{ending}", sales())))
    next(rows)
    write(path, sales(600))
    with pytest.raises(RunnerError, match=rf"sales\.{ending}: it has changed during the run"):
        list(rows)
