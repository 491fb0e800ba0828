"""What is written can be read back exactly, and a file is replaced whole or not at all."""

import errno
import json
import math
import random
import struct
from collections import namedtuple
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from runner.errors import RunnerError
from runner.spec.data.formats import encode
from runner.spec.data.outputs import Outputs
from runner.spec.model import InputFile, OutputFile
from tests.spec.reading import read_input

Pair = namedtuple("Pair", "a b")


@dataclass
class Record:
    a: int
    b: float


def read(path):
    return read_input(str(path), InputFile(path=path.name))


def as_csv(value, **options):
    return bytes(encode(value, "x", OutputFile(path="x.csv", **options))).decode().splitlines()


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "jsonl"])
def test_a_table_survives_the_trip(tmp_path, ending):
    bits = random.Random(0).randbytes(8 * 2000)
    floats = [x for (x,) in struct.iter_unpack("d", bits) if x == x]
    floats += [-0.0, 5e-324, math.inf, math.nan]
    table = {
        "float": np.array(floats),
        "round": np.ones(len(floats)),
        "int": np.arange(len(floats)) + -(2**63),
        "bool": np.array(floats) > 0,
    }
    texts = ['é,;\t"\n\u2028x'] * len(floats)
    path = tmp_path / f"x.{ending}"
    path.write_bytes(encode(table | {"text": texts}, "x", OutputFile(path=path.name)))
    back = read(path)
    assert back.pop("text").tolist() == texts
    for name, column in back.items():
        assert (column.dtype, column.tobytes()) == (table[name].dtype, table[name].tobytes())
        assert column.flags.c_contiguous & column.flags.writeable & column.flags.aligned


def test_narrow_types_are_widened(tmp_path):
    columns = {
        "int": pa.array([1, 2], pa.int8()),
        "gap": pa.array([1, None]),
        "money": pa.array([Decimal("0.30"), Decimal("1234567.89")]),
        "label": pa.array(["a", None]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "x.parquet")
    table = read(tmp_path / "x.parquet")
    assert [str(column.dtype) for column in table.values()] == ["int64", *["float64"] * 2, "object"]
    assert (table["money"].tolist(), table["label"].tolist()) == ([0.3, 1234567.89], ["a", ""])

    np.save(tmp_path / "x.npy", np.asfortranarray(np.eye(2, dtype=">f4")))
    array = read(tmp_path / "x.npy")
    assert (array.dtype, array.flags.c_contiguous, array.tolist()) == (
        float,
        True,
        [[1, 0], [0, 1]],
    )


def test_json_keeps_its_shape(tmp_path):
    value = {"big": 2**80, "pair": Pair(1, np.float64(0.1)), 3: np.arange(2)}
    (tmp_path / "x.json").write_bytes(encode(value, "x", OutputFile(path="x.json")))
    assert read(tmp_path / "x.json") == {"big": 2**80, "pair": {"a": 1, "b": 0.1}, "3": [0, 1]}
    (tmp_path / "x.json").write_text(json.dumps([{"a": 1}, {"a": 2.5}]))
    assert read(tmp_path / "x.json")["a"].tolist() == [1.0, 2.5]


@pytest.mark.parametrize("name", ["x.parquet", "x.npy", "x.json", "x.jsonl"])
def test_a_file_of_another_kind_is_refused(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n3,4\n")
    with pytest.raises(RunnerError, match=r"not a valid|line 1"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("value", "lines"),
    [
        (0.5, ["x", "0.5"]),
        ([1, np.int64(2)], ["x", "1", "2"]),
        ([(1, "a")], ["x_1,x_2", "1,a"]),
        ([{"a": 1}, {"b": 2.0}], ["a,b", "1,", ",2.0"]),
        ([Pair(1, 2.0), Record(3, 4.0)], ["a,b", "1,2.0", "3,4.0"]),
        ({"a": 1, "b": "c"}, ["a,b", "1,c"]),
        ({7: 0.5}, ["key,x", "7,0.5"]),
        (np.arange(4).reshape(2, 2), ["x_1,x_2", "0,1", "2,3"]),
        (np.zeros(1, [("a", int), ("b", float)]), ["a,b", "0,0.0"]),
    ],
)
def test_values_become_rows(value, lines):
    assert as_csv(value) == lines


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({1, 2}, "a set has no order"),
        ([(1, 2), (3,)], "rows differ in length"),
        ({"a": [1], "b": []}, "columns differ in length"),
        ([1, "a"], "no one type"),
        ([0.5, 2**53 + 1], "no one type"),
        ([2**64], "over 64 bits"),
        ([{"a": [1]}], "holds lists"),
    ],
)
def test_a_value_that_is_no_table_is_refused(value, cause):
    with pytest.raises(RunnerError, match=cause):
        as_csv(value)


def test_text_is_no_formula_in_a_spreadsheet():
    assert as_csv(["=1+1", "@a", "-b", "-5"], columns=["+"]) == ["'+", "'=1+1", "'@a", "'-b", "-5"]
    assert as_csv(["=1+1"], escape_formulas=False) == ["x", "=1+1"]


def test_a_full_disk_leaves_every_old_file(tmp_path, tmp_path_factory, monkeypatch, capfd):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("kept")))
    outputs = Outputs({name: OutputFile(path=f"{name}.csv") for name in "ab"}, str(tmp_path))
    assert not outputs.write_returned({"a": [1], "b": [1]}, lambda: None)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]
    assert "No space left" in capfd.readouterr().err
