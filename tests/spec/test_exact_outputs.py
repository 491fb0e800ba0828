"""A writer keeps each value of a result, or refuses and names the option that settles it."""

import csv
import io
import json
import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow.parquet as pq
import pytest

from runner.errors import RunnerError
from runner.spec.data.formats import encode
from runner.spec.model import OutputFile
from tests.spec.sweeps import lay_out_sweep, submit

DAY, NOON = date(2024, 1, 2), datetime(2024, 1, 2, 12)
ZONED = [NOON.replace(tzinfo=UTC), NOON.replace(tzinfo=timezone(timedelta(hours=2)))]
NANOSECOND = np.array([1], "M8[ns]")
IN_FULL = "1970-01-01T00:00:00.000000001"
MASKED = np.ma.array([1, 2], mask=[False, True])


def written(ending, value, **options):
    """What another program finds in the file: of a table, the cells of its first column."""
    file = io.BytesIO(encode(value, "x", OutputFile(path=f"x.{ending}", **options)))
    if ending == "parquet":
        return pq.read_table(file).column(0).to_pylist()
    if ending == "npy":
        return np.load(file).tolist()
    if ending == "csv":
        return [row[0] for row in csv.reader(io.TextIOWrapper(file, "utf-8", newline=""))][1:]
    return json.load(file) if ending == "json" else list(map(json.loads, file))


@pytest.mark.parametrize(
    ("ending", "value", "found"),
    [
        ("csv", [DAY, NOON], ["2024-01-02", "2024-01-02 12:00:00"]),
        ("csv", ZONED, ["2024-01-02 12:00:00+00:00", "2024-01-02 12:00:00+02:00"]),
        ("csv", [time(1, tzinfo=UTC)], ["01:00:00+00:00"]),
        ("csv", list(NANOSECOND), [IN_FULL]),
        ("csv", np.array(["a\0b"]), ["a\0b"]),
        ("csv", np.array([1], "m8[10s]"), ["0:00:10"]),
        ("jsonl", [DAY, NOON], [{"x": "2024-01-02"}, {"x": "2024-01-02T12:00:00"}]),
        ("jsonl", [DAY, -1], [{"x": "2024-01-02"}, {"x": -1}]),
        ("jsonl", [{"a": [1.5, True]}], [{"a": [1.5, True]}]),
        ("jsonl", [{"a": {"b": 1}}, {"a": {"c": 2}}], [{"a": {"b": 1}}, {"a": {"c": 2}}]),
        ("jsonl", [{"a": None}, {"b": 1}], [{"a": None}, {"b": 1}]),
        ("jsonl", list(NANOSECOND), [{"x": IN_FULL}]),
        ("json", NANOSECOND, [IN_FULL]),
        ("json", {"at": NANOSECOND[0]}, {"at": IN_FULL}),
        ("json", np.array([(1, 1)], [("n", int), ("at", "M8[ns]")]), [[1, IN_FULL]]),
        ("parquet", np.array([b"a\0b"]), [b"a\0b"]),
        ("parquet", [2**63 + 1, 1], [2**63 + 1, 1]),
        ("npy", [2**63 + 1, 1], [2**63 + 1, 1]),
        ("npy", [np.uint64(2**63 + 1), np.int64(1)], [2**63 + 1, 1]),
    ],
)
def test_a_value_is_kept(ending, value, found):
    assert repr(written(ending, value)) == repr(found)


@pytest.mark.parametrize(
    ("ending", "value", "kind", "found"),
    [
        ("parquet", [DAY, NOON], "text", ["2024-01-02", "2024-01-02 12:00:00"]),
        ("parquet", [DAY, -1], "text", ["2024-01-02", "-1"]),
        ("parquet", [NOON, ZONED[1]], "text", [str(NOON), str(ZONED[1])]),
        ("parquet", ZONED, "text", list(map(str, ZONED))),
        ("parquet", [timedelta(1), 5], "text", ["1 day, 0:00:00", "5"]),
        ("parquet", {"x": [[1.5, True]]}, "text", ["[1.5, true]"]),
        ("parquet", {"x": [{"a": 1}, {"b": 2}]}, "text", ['{"a": 1}', '{"b": 2}']),
        ("parquet", ["a", b"b"], "text", ["a", "b"]),
        ("parquet", np.array([2**33], "M8[D]"), "text", [str(np.datetime64(2**33, "D"))]),
        ("parquet", [0.5, 2**53 + 1], "float", [0.5, 2.0**53]),
        ("csv", [DAY, -1], "text", ["2024-01-02", "-1"]),
        ("csv", [b"a"], "text", ["a"]),
        ("jsonl", [Decimal("0.10")], "text", [{"x": "0.10"}]),
        ("jsonl", [np.timedelta64(1, "ns")], "text", [{"x": "1 nanoseconds"}]),
        ("json", np.array([1], "m8[ns]"), "text", [{"x": "1 nanoseconds"}]),
        ("npy", MASKED, "float", [1.0, math.nan]),
        ("npy", [MASKED], "float", [[1.0, math.nan]]),
        ("npy", [2**63 + 1, -1], "float", [2.0**63, -1.0]),
        ("npy", [np.array([2**53 + 1]), np.array([0.5])], "float", [[2.0**53], [0.5]]),
        ("npy", [1.5, True], "float", [1.5, 1.0]),
    ],
)
def test_what_would_change_is_refused_until_types_says_how(ending, value, kind, found):
    with pytest.raises(RunnerError, match="`types`"):
        written(ending, value)
    assert repr(written(ending, value, types={"x": kind})) == repr(found)


@pytest.mark.parametrize(
    ("ending", "value", "options", "cause"),
    [
        ("json", [{1: "a", "1": "b"}], {}, "the key '1' twice"),
        ("csv", [{1: "a", "1": "b"}], {}, "two columns are named '1'.*`columns`"),
        ("csv", {7: {"key": "a"}}, {}, "two columns are named 'key'.*`columns`"),
        ("parquet", [{}, {}], {}, "would lose them"),
        ("csv", [1], {"types": {"y": "text"}}, "types: it has no column 'y'"),
    ],
)
def test_no_key_or_row_is_dropped(ending, value, options, cause):
    with pytest.raises(RunnerError, match=cause):
        written(ending, value, **options)


def test_keys_that_json_turns_into_text_are_pointed_out(capfd):
    assert written("json", {1: 0.5}) == {"1": 0.5}
    assert "`columns`" in capfd.readouterr().err
    assert written("json", {1: 0.5}, columns=["n", "p"]) == [{"n": 1, "p": 0.5}]
    assert not capfd.readouterr().err


def test_an_escaped_formula_is_pointed_out(capfd):
    assert written("csv", ["=1"]) == ["'=1"]
    assert "`escape_formulas`" in capfd.readouterr().err
    assert written("csv", ["=1"], escape_formulas=True) == ["'=1"]
    assert not capfd.readouterr().err


def test_none_beside_empty_text_is_pointed_out(capfd):
    assert written("csv", [None, ""]) == ["", ""]
    assert "`types`" in capfd.readouterr().err
    assert written("csv", [None, ""], types={"x": "text"}) == ["", ""]
    assert not capfd.readouterr().err


def test_a_sweep_keeps_what_differs_between_its_points(tmp_path):
    spec = """
        script = "job.py"
        entry = "main"
        sweep.n = [0, 1]
        outputs.rows = "rows.jsonl"
        outputs.exact = { path = "exact.csv", types = { exact = "text" } }
        outputs.mixed = "mixed.parquet"
    """
    script = """
        from decimal import Decimal
        def main(n):
            number = [Decimal("0.10000000000000000001"), 0.5][n]
            rows = [[{"a": {"b": 1}}], [{"a": {"c": True}, "d": 2}]][n]
            return {"rows": rows, "exact": number, "mixed": number}
    """
    lay_out_sweep(tmp_path, script, {"job.toml": spec})
    status, _, errors = submit(tmp_path, "--workers", "1")
    assert status == 1
    assert 'set `types` to { "mixed" = "text" }' in errors
    assert (tmp_path / "rows.partial.jsonl").read_text().splitlines() == [
        '{"n": 0, "a": {"b": 1}}',
        '{"n": 1, "a": {"c": true}, "d": 2}',
    ]
    rows = (tmp_path / "exact.partial.csv").read_text().split()
    assert rows == ["n,exact", "0,0.10000000000000000001", "1,0.5"]
