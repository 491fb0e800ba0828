"""Inputs that the entry gets as paths or as plain records."""

import json
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from runner.errors import RunnerError
from runner.spec.data.paths import PathInputs
from runner.spec.model import InputFile
from tests.loader.harness import lay_out, run
from tests.spec.reading import read_input
from tests.spec.sweeps import submit

RECORDS = [{"id": "42", "tags": []}, {"id": 42, "ok": None}, {"id": 2**70, "tags": {"a": 1.5}}]
FILES = dict.fromkeys(["a.txt", "README", "t.csv", "pics/2.png", "pics/1.png", "mix/t.csv"], "n\n1")


@pytest.fixture
def job(tmp_path, monkeypatch):
    lay_out(tmp_path / "job", FILES | {"mix/notes.md": ""})
    monkeypatch.chdir(tmp_path)
    return lambda **options: PathInputs({"x": InputFile(**options)}, "job").keywords.get("x")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"path": "a.txt"}, Path("job/a.txt")),
        ({"path": "README"}, Path("job/README")),
        ({"path": "pics/"}, Path("job/pics")),
        ({"path": "pics/*.png"}, [Path("job/pics/1.png"), Path("job/pics/2.png")]),
        ({"path": "a.t*"}, [Path("job/a.txt")]),
        ({"path": "t.csv", "form": "path"}, Path("job/t.csv")),
        ({"path": "mix", "form": "path"}, Path("job/mix")),
        ({"path": "t.csv"}, None),
        ({"path": "mix"}, None),
    ],
)
def test_what_is_not_read_is_handed_over(job, options, expected):
    assert job(**options) == expected


@pytest.mark.parametrize(
    ("path", "cause"),
    [("b.txt", "No such file"), ("*.jpg", "no file matches"), ("file:///a.txt", "a URL")],
)
def test_a_path_that_leads_nowhere_is_refused(job, path, cause):
    with pytest.raises(RunnerError, match=f"inputs.x: .*{cause}"):
        job(path=path, form="path")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"path": "a.txt", "separator": ";"}, "should end in"),
        ({"path": "a.csv", "form": "path", "columns": ["a"]}, "`columns` does not apply"),
        ({"path": "a.csv", "form": "records"}, "`stream`"),
        ({"path": "a.json", "form": "records", "types": {"a": "int"}}, "drop `types`"),
    ],
)
def test_an_option_is_never_passed_over(options, cause):
    with pytest.raises(ValidationError, match=cause):
        InputFile(**options)


def test_a_sweep_runs_again_when_a_path_that_only_c_reads_has_changed(tmp_path):
    files = {
        "job.toml": """
            script = "job.py"
            entry = "main"
            inputs.word = "word.txt"
            sweep.n = [1]
            outputs.rows = "rows.csv"
        """,
        "job.py": """
            import ctypes, os
            def main(word, n):
                return {"rows": os.read(ctypes.CDLL(None).open(bytes(word), 0), 3).decode()}
        """,
    }
    lay_out(tmp_path, files)
    for word in "old", "new":
        (tmp_path / "word.txt").write_text(word)
        status, _, errors = submit(tmp_path, "--checkpoint", "saved", "--workers", "1")
        assert (status, (tmp_path / "rows.csv").read_text().split()) == (0, ["n,rows", f"1,{word}"])
    assert "'word.txt'" in errors


def test_records_are_as_the_files_have_them(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(RECORDS))
    for name in "1.jsonl", "2.jsonl":
        (tmp_path / name).write_text("\n".join(map(json.dumps, RECORDS)))

    def read(name, **options):
        return read_input(str(tmp_path / name), InputFile(path=name, **options))

    assert read("a.json", form="records") == read("1.jsonl", form="records") == RECORDS
    assert read("*.jsonl", form="records") == RECORDS * 2
    assert read("a.json", form="records", columns=["ok"]) == [{}, {"ok": None}, {}]
    with pytest.raises(RunnerError, match=r"""and '42'.*`types`.*`form` to "records\""""):
        read("1.jsonl")


@pytest.mark.parametrize(
    ("first", "second", "cells"),
    [
        (2**53 + 1, "", [2**53 + 1, None]),
        (1, 2**64, [1, 2**64]),
        ("true", "", [True, None]),
        ("", "x", ["", "x"]),
    ],
)
def test_several_files_give_the_column_that_one_would(tmp_path, first, second, cells):
    for number, cell in enumerate([first, second]):
        (tmp_path / f"{number}.csv").write_text(f"a,n\n{cell},1\n")
    table = read_input(str(tmp_path), InputFile(path="folder/"))
    assert repr(table["a"].tolist()) == repr(cells)


def test_nanoseconds_are_read_and_written_without_pandas(tmp_path):
    kinds = [pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.duration("ns"), pa.time64("ns")]
    columns = [pa.array([1, None], kind) for kind in kinds]
    pq.write_table(pa.table(columns, list("abcd")), tmp_path / "x.parquet")
    source = """
        import sys
        class Absent:
            def find_spec(name, *_):
                if name in ("pandas", "polars"):
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Absent)
        import pyarrow.parquet
        from runner.spec.data.formats import encode
        from runner.spec.data.inputs import find_input, load_input
        from runner.spec.model import InputFile, OutputFile
        for stream in False, True:
            source = InputFile(path="x.parquet", stream=stream)
            table = load_input("x", find_input("x", "", source), source)
            print(*(next(iter(table)).values() if stream else (c[0] for c in table.values())))
        table = pyarrow.parquet.ParquetFile("x.parquet").read(["a"])
        print(*encode(table, "x", OutputFile(path="x.csv")).decode().split())
    """
    lay_out(tmp_path, {"main.py": source})
    time = "1970-01-01T00:00:00.000000001"
    expected = f"{time} {time} 1 nanoseconds 1 nanoseconds\n" * 2 + f'a {time} ""\n'
    assert run(tmp_path, sys.executable, "main.py") == (0, expected, "")
