"""Frames, series and Arrow's tables as outputs, and what is kept of an output that fails."""

import dataclasses
import datetime
import io
import json
import pickle
import re
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from runner.errors import RunnerError
from runner.spec.data import streamed_output
from runner.spec.data.columns import join_tables
from runner.spec.data.formats import encode, encode_table
from runner.spec.data.outputs import Outputs
from runner.spec.data.shapes import table_of
from runner.spec.model import OutputFile
from tests.spec.sweeps import lay_out_sweep, submit

CELLS = {"n": [2**53 + 1, None, 3], "s": ["a", None, "é"], "f": [0.1, 1e300, None]}
ROWS = [dict(zip(CELLS, row, strict=True)) for row in zip(*CELLS.values(), strict=True)]
SALES = pd.DataFrame({"shop": ["a", "b", "a"], "year": [1, 1, 2], "units": [5, 6, 7]})
DAY = datetime.date(2024, 1, 2)


class OnlyCapsule:
    def __arrow_c_stream__(self, requested_schema=None):
        return pa.table(CELLS).__arrow_c_stream__(requested_schema)


@dataclasses.dataclass
class Result:
    x: object


def encoded(ending, value, **options):
    return encode(value, "x", OutputFile(path=f"x.{ending}", **options))


def lines(value, **options):
    return encoded("csv", value, **options).decode().splitlines()


def write(folder, file, returned, **options):
    outputs = Outputs({"x": OutputFile(path=file, **options)}, str(folder))
    return outputs.write_returned(returned, lambda: None)


def kept(errors):
    with open(re.search(r"is kept in (.*), for `pickle.load`", errors)[1], "rb") as file:
        return pickle.load(file)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(CELLS | {"n": pd.array(CELLS["n"], "Int64")}),
        pd.DataFrame(CELLS, dtype=object),
        pd.DataFrame(CELLS, dtype=object).astype({"s": "category"}),
        pl.DataFrame(CELLS),
        pl.DataFrame(CELLS).cast({"s": pl.Categorical, "n": pl.Int128}),
        pa.table(CELLS),
        pa.record_batch(CELLS),
        OnlyCapsule(),
        {name: pl.Series(cells) for name, cells in CELLS.items()},
        [pl.DataFrame(CELLS)[:1], pa.table(CELLS)[1:]],
    ],
    ids=lambda frame: type(frame).__name__,
)
def test_a_frame_gives_the_file_that_its_records_do(frame):
    for ending in "csv", "tsv", "jsonl":
        assert encoded(ending, frame) == encoded(ending, ROWS)
    assert pq.read_table(io.BytesIO(encoded("parquet", frame))).to_pylist() == ROWS
    options = {"columns": ["a", "b", "c"], "types": {"a": "text"}}
    assert encoded("json", frame, **options) == encoded("json", ROWS, **options)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (SALES.groupby("shop")["units"].sum(), "shop,units a,12 b,6"),
        (SALES.groupby(["shop", "year"]).size()[:1], "shop,year,x a,1,1"),
        (
            SALES.groupby("shop").agg({"units": ["min", "max"]})[:1],
            "shop,units_min,units_max a,5,7",
        ),
        (SALES.pivot(index="shop", columns="year", values="units"), "shop,1,2 a,5.0,7.0 b,6.0,"),
        (SALES[SALES.units > 6], "index,shop,year,units 2,a,2,7"),
        (SALES.set_index("shop", drop=False)[:1], "shop,year,units a,1,5"),
        (SALES[:0], "shop,year,units"),
        (SALES["shop"].unique(), "x a b"),
        (SALES.columns, "x shop year units"),
        (pd.Series([1, 2], index=range(2020, 2022)), "index,x 2020,1 2021,2"),
        (pd.Series([1], pd.period_range("2024", periods=1, freq="M")), "index,x 2024-01,1"),
        (pd.Series([1, 0], dtype="Sparse[int]"), "x 1 0"),
        ({"lo": SALES.groupby("shop").units.min(), "n": [3, 4]}, "shop,lo,n a,5,3 b,6,4"),
        (pl.Series("day", [DAY], dtype=pl.Object), "day 2024-01-02"),
        (pa.array([1, 2]), "x 1 2"),
        (["a", float("nan"), None, pd.NA], 'x a "" "" ""'),
        (SALES.reindex([0, 9])[["shop", "year"]].to_dict("records"), "shop,year a,1.0 ,nan"),
        ([pd.NaT, DAY], 'x "" 2024-01-02'),
    ],
)
def test_labels_and_gaps_are_kept(value, expected):
    assert lines(value) == expected.split()


def test_intervals_and_nanoseconds_are_written_in_full():
    counts = pd.Series([1, 5]).pipe(pd.cut, [0, 9]).value_counts()
    assert lines(counts) == ["index,count", '"(0, 9]",2']
    times = pd.Series(pd.to_datetime([1], utc=True).tz_convert("+01:00"))
    assert lines(times) == ["x", "1970-01-01 01:00:00.000000001+0100"]
    assert pd.read_parquet(io.BytesIO(encoded("parquet", times)))["x"].tolist() == times.tolist()


def test_json_and_npy_keep_the_shape_around_a_frame():
    value = Result({"table": pl.DataFrame(CELLS), "cells": SALES["units"], "sums": SALES[2:].units})
    expected = {"table": ROWS, "cells": [5, 6, 7], "sums": [{"index": 2, "units": 7}]}
    assert json.loads(encoded("json", value)) == {"x": expected}
    assert np.load(io.BytesIO(encoded("npy", SALES["units"]))).tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("ending", "value", "options", "cause"),
    [
        ("parquet", pd.Series([1.5, True]), {}, "`types`"),
        ("parquet", pd.Series([{"a": 1}, {"b": 2}]), {}, "`types`"),
        ("csv", pl.DataFrame({"a": [[1]]}), {}, "`types`"),
        ("csv", pl.LazyFrame(CELLS), {}, r"\.collect\(\)"),
        ("csv", SALES.set_axis(["a", "a", "b"], axis=1), {}, "two columns"),
        ("csv", {"a": SALES.units, "b": SALES.units[::-1]}, {}, "differ in their index"),
        ("csv", [SALES, 1], {}, "some of its items are frames"),
        ("csv", {"n": 1, "a": SALES}, {}, "cannot be one cell"),
        ("csv", {"n": 1, "a": SALES}, {"types": {"a": "text"}}, "cannot be one cell"),
        ("jsonl", [{"a": [SALES]}], {}, "cannot be one cell"),
        ("npy", SALES, {}, "columns' names"),
        ("npy", SALES.units[1:], {}, "index"),
        ("npy", pl.Series([1, None]), {}, "`types`"),
    ],
)
def test_what_would_change_is_refused(ending, value, options, cause):
    with pytest.raises(RunnerError, match=cause):
        encoded(ending, value, **options)


def test_an_index_that_some_points_have_is_written_for_all():
    output = OutputFile(path="x.csv")
    tables = [table_of(pd.Series(counts), "x", output) for counts in ({0: 5, 1: 6}, {2: 7})]
    text = encode_table(join_tables(tables, output), "x", output).decode()
    assert text.split() == ["index,x", "0,5", "1,6", "2,7"]


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "json"])
@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 3, 2, 0, 1]])
def test_a_generator_of_frames_gives_the_file_of_one(tmp_path, monkeypatch, ending, order):
    monkeypatch.setattr(streamed_output, "ROWS_AT_ONCE", 2)
    whole = pd.DataFrame({"s": ["a", "b", "c", "d", None], "n": range(5)}).iloc[order]
    parts = (whole[start:stop] for start, stop in [(0, 2), (2, 3), (3, 4), (4, 5)])
    assert write(tmp_path, f"parts.{ending}", Result(parts))
    assert write(tmp_path, f"whole.{ending}", {"x": whole})
    read = pq.read_table if ending == "parquet" else lambda path: path.read_text()
    assert read(tmp_path / f"parts.{ending}") == read(tmp_path / f"whole.{ending}")


def test_a_frame_is_written_as_it_was_when_it_was_yielded(tmp_path):
    def frames(frame):
        for n in range(3):
            frame.loc[0, "n"] = n
            yield frame

    assert write(tmp_path, "x.csv", {"x": frames(pd.DataFrame({"n": [9]}))})
    assert (tmp_path / "x.csv").read_text().split() == ["n", "0", "1", "2"]


def test_points_return_frames_of_any_library(tmp_path):
    script = """
        import pandas, polars
        def main(data, n):
            if n == 1:
                return {"rows": pandas.Series([n], pandas.Index(["a"], name="key"), name="v")}
            return {"rows": (polars.DataFrame({"key": [key], "v": [0.5]}) for key in ["b", None])}
    """
    lay_out_sweep(tmp_path, script)
    assert submit(tmp_path, "--workers", "1", "--set", "sweep.n=[1, 2]") == (0, "", "")
    expected = ["n,key,v", "1,a,1.0", "2,b,0.5", "2,,0.5"]
    assert (tmp_path / "rows.csv").read_text().split() == expected


def test_a_refused_value_is_kept_and_so_is_an_earlier_one(tmp_path, capfd):
    for value in {1, 2}, [1.5, True]:
        assert not write(tmp_path, "out/x.parquet", {"x": value})
        assert kept(capfd.readouterr().err) == value
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["x.parquet.kept-1.pickle", "x.parquet.kept-2.pickle"]


def test_a_result_with_no_such_item_is_kept_whole(tmp_path, capfd):
    assert not write(tmp_path, "x.csv", SALES)
    assert kept(capfd.readouterr().err).equals(SALES)


def test_a_value_that_cannot_be_pickled_says_so_and_leaves_nothing(tmp_path, capfd):
    assert not write(tmp_path, "x.csv", {"x": threading.Lock()})
    assert "could not be kept: cannot pickle" in capfd.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_file_whose_folder_has_gone_is_kept_elsewhere(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "out").write_text("no folder")
    assert not write(tmp_path, "out/x.csv.gz", {"x": [1]})
    [file] = tmp_path.glob("runner-kept-*/x.csv")
    assert f"is kept in {file}" in capfd.readouterr().err
    assert file.read_text().split() == ["x", "1"]
    assert not write(tmp_path, "out/x.csv", {"x": {1}})
    assert kept(capfd.readouterr().err) == {1}
