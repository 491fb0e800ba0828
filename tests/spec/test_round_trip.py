"""Random cells come back from each format as they were, or `types` is named and settles it."""

import math
import random
import struct
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from runner.errors import RunnerError
from runner.spec.data.formats import encode
from runner.spec.data.shapes import table_of
from runner.spec.model import InputFile, OutputFile
from runner.spec.sweep.rows import join_streams, stream_of
from tests.spec.reading import read_input

TRIALS = 250
ZONES = [UTC, timezone(timedelta(hours=-3.5)), ZoneInfo("Europe/Paris")]
EDGES = [0, 2**31, 2**53, -(2**53), 2**63, -(2**63), 2**64, 10**30]
LETTERS = [*"ab1 \t\r\n,;|\"'=\\\0é\u00a0\u2028\ufeff\U0001f600", "\r\n"]


def some_float(draw):
    (any_bits,) = struct.unpack("d", draw.randbytes(8))
    return draw.choice([any_bits, draw.random(), 1.0, 0.0, -0.0, math.inf, math.nan, 2.0**53])


def some_text(draw):
    return "".join(draw.choices(LETTERS, k=draw.randrange(4)))


def some_moment(draw):
    return datetime(2024, 1, 1) + timedelta(microseconds=draw.randrange(-(10**15), 10**15))


NUMBERS = [
    lambda draw: draw.randrange(-5, 5),
    lambda draw: draw.choice(EDGES) + draw.randrange(-1, 2),
    lambda draw: draw.random() < 0.5,
    some_float,
    lambda draw: np.uint64(draw.getrandbits(64)),
    lambda draw: np.int8(draw.randrange(-128, 128)),
    lambda draw: np.float16(draw.random()),
    lambda draw: np.float32(draw.random()),
    lambda draw: np.longdouble(draw.randrange(1, 9)) / 3,
]
FLAT = [
    *NUMBERS,
    *[lambda draw: None, some_text] * 3,
    lambda draw: Decimal(draw.getrandbits(draw.choice([8, 80]))).scaleb(-draw.randrange(20)),
    lambda draw: some_text(draw).encode(),
    some_moment,
    lambda draw: some_moment(draw).date(),
    lambda draw: some_moment(draw).replace(tzinfo=draw.choice(ZONES)),
    lambda draw: some_moment(draw).time().replace(tzinfo=draw.choice([None, UTC])),
    lambda draw: some_moment(draw) - datetime(2024, 1, 1),
    lambda draw: np.datetime64(draw.getrandbits(60) | 1, "ns"),
    lambda draw: np.timedelta64(draw.getrandbits(50) | 1, "ns"),
]
ANY = [
    *FLAT,
    *[lambda draw: some_cells(draw, FLAT)] * 2,
    *[lambda draw: dict(zip(draw.sample("abcd", 4), some_cells(draw, FLAT), strict=False))] * 2,
]


def some_cells(draw, makers):
    chosen = draw.sample(makers, draw.choice([1, 1, 2]))
    return [draw.choice(chosen)(draw) for _ in range(draw.randrange(1, 5))]


def as_array(draw, cells):
    """Half of the columns that have one type become arrays, and some of those get a mask."""
    kinds = set(map(type, cells))
    if len(kinds) > 1 or not kinds.isdisjoint({list, dict, int}) or draw.random() < 0.5:
        return cells
    array = np.array(cells)
    masked = np.ma.array(array, mask=[draw.random() < 0.3 for _ in cells])
    return draw.choice([array, array, masked])


def meaning(cell):
    """Equal just for the same value. It shares no code with the product's own comparison."""
    match cell:
        case _ if cell is None or cell is np.ma.masked:
            return None
        case list() | np.ndarray():
            return [meaning(item) for item in cell]
        case dict():
            return {key: meaning(item) for key, item in cell.items()}
        case bool() | np.bool_():
            return "bool", bool(cell)
        case str():
            return cell
        case bytes():
            return "bytes", bytes(cell)
        case date() | time():
            return "time", cell.isoformat()
        case np.datetime64():
            return "time", str(cell)
        case timedelta() | np.timedelta64():
            return "duration", str(cell)
        case int() | np.integer():
            return Fraction(int(cell))
    if not math.isfinite(cell) or (cell == 0 and math.copysign(1, cell) < 0):
        return "float", str(float(cell))
    return Fraction(*cell.as_integer_ratio())


def in_json(meant):
    """JSON has no times, so they are ISO text."""
    match meant:
        case tuple(["time", text]):
            return text
        case list():
            return list(map(in_json, meant))
        case dict():
            return {key: in_json(item) for key, item in meant.items()}
    return meant


def spells(text, cell):
    """Whether the text in a CSV file says all that the cell did."""
    if meaning(cell) is None:
        return not text
    if isinstance(cell, int | float | np.integer | np.floating) and not isinstance(
        cell, bool | np.timedelta64
    ):
        number = Decimal(text) if text.lstrip("-").isdigit() else float(text)
        return meaning(number) == meaning(cell)
    return Decimal(text) == cell if isinstance(cell, Decimal) else text == str(cell)


def write(path, cells, swept, **options):
    output = OutputFile(path=path.name, escape_formulas=False, **options)
    value = {"a": cells}
    if swept:
        parts = [table_of({"a": cells[n : n + 1]}, "x", output) for n in range(len(cells))]
        streams = [stream_of(part, {"n": n}, output) for n, part in enumerate(parts)]
        value = join_streams(streams, output)[0]
    elif output.format == ".json":
        value = [{"a": cell} for cell in cells]
    path.write_bytes(encode(value, "x", output))


def read(path, kind):
    quoting = {"quoting": True} if path.suffix == ".tsv" else {}
    return read_input(str(path), InputFile(path=path.name, types={"a": kind}, **quoting))["a"]


@pytest.mark.parametrize("swept", [False, True], ids=["alone", "swept"])
@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "jsonl", "json"])
def test_a_column_comes_back_or_is_refused(tmp_path, ending, swept):
    path, draw, kept = tmp_path / f"x.{ending}", random.Random(f"{ending} {swept}"), 0
    for _ in range(TRIALS):
        cells = as_array(draw, some_cells(draw, ANY))
        try:
            write(path, cells, swept)
        except RunnerError as error:
            refusal = str(error)
        else:
            refusal = None
        if refusal:
            assert "`types`" in refusal, cells
            write(path, cells, swept, types={"a": "text"})
            assert len(read(path, "text")) == len(cells)
            continue
        kept += 1
        if ending in ("csv", "tsv"):
            back = read(path, "text")
            assert len(back) == len(cells)
            assert all(map(spells, back, cells)), (cells, back)
        else:
            meant = meaning(cells) if ending == "parquet" else in_json(meaning(cells))
            assert meaning(read(path, "object")) == meant, cells
    assert TRIALS / 2 < kept < TRIALS


@pytest.mark.parametrize("ending", ["csv", "tsv", "parquet", "jsonl", "json"])
def test_numbers_are_read_with_no_option_or_refused(tmp_path, ending):
    path, draw, kept = tmp_path / f"x.{ending}", random.Random(ending), 0
    for _ in range(TRIALS):
        cells = some_cells(draw, [*NUMBERS, lambda draw: None])
        try:
            write(path, cells, swept=False)
            back = read_input(str(path), InputFile(path=path.name))["a"]
        except RunnerError as error:
            back = str(error)
        if isinstance(back, str):
            assert "`types`" in back, cells
            continue
        kept += 1
        gap = None if back.dtype == object else math.nan
        assert meaning(back) == meaning([gap if cell is None else cell for cell in cells])
    assert TRIALS / 2 < kept < TRIALS


def test_an_array_comes_back_or_is_refused(tmp_path):
    path, draw, kept = tmp_path / "x.npy", random.Random(0), 0
    for _ in range(TRIALS):
        cells = as_array(draw, some_cells(draw, NUMBERS))
        value = draw.choice([cells, [cells, cells]])
        try:
            path.write_bytes(encode(value, "x", OutputFile(path=path.name)))
        except RunnerError as error:
            back = str(error)
        else:
            back = read_input(str(path), InputFile(path=path.name))
        if isinstance(back, str):
            assert "`types`" in back, value
            encode(value, "x", OutputFile(path=path.name, types={"x": "float"}))
            continue
        kept += 1
        assert meaning(back) == meaning(value)
    assert TRIALS / 2 < kept < TRIALS
