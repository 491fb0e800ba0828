"""A reader keeps each value of a file, or refuses and names the option that settles it."""

import json
import math
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from runner.errors import RunnerError
from runner.spec.model import InputFile
from tests.spec.reading import read_input

BIG = 2**53


@pytest.fixture
def read(tmp_path):
    def read(ending, content, **options):
        path = tmp_path / f"x.{ending}"
        if isinstance(content, str):
            path.write_bytes(content.encode())
        elif ending == "parquet":
            pq.write_table(pa.table({"a": content}), path)
        else:
            np.save(path, content)
        table = read_input(str(path), InputFile(path=path.name, **options))
        return {name: column.tolist() for name, column in table.items()}

    return read


def decimals(*values, scale=0):
    cells = [None if value is None else Decimal(value) for value in values]
    return pa.array(cells, pa.decimal128(38, scale))


def test_ditto_marks_in_a_tsv_swallow_no_rows(read):
    text = 'n\ta\n1\tx\n2\t"\n3\ty\n4\t"\n5\tz\n'
    with pytest.raises(RunnerError, match=r"line 3 .*`quoting`"):
        read("tsv", text)
    assert read("tsv", text, quoting=False)["a"] == ["x", '"', "y", '"', "z"]
    assert read("tsv", text, quoting=True)["a"] == ["x", "\n3\ty\n4\t", "z"]


@pytest.mark.parametrize(
    "cells",
    [
        ["x", '"open', "y", '"again', "z"],
        ['"Hi" she said', "x"],
        ['"whole"', '"part" of it', '5" disk'],
        ["x", '"'],
    ],
)
def test_a_tsv_whose_quotes_enclose_nothing_is_read_as_typed(read, cells):
    text = "n\ta\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells))
    assert read("tsv", text)["a"] == cells


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('"n"\t"a"\n1\t"x"\n', ["x"]),
        ('n\ta\n1\t"x\ny"\n2\t"5"" disk"\n3\t"z"\n', ["x\ny", '5" disk', "z"]),
    ],
)
def test_a_tsv_that_shows_its_quoting_needs_no_option(read, capfd, text, cells):
    assert read("tsv", text)["a"] == cells
    assert not capfd.readouterr().err


def test_a_spreadsheets_quotes_around_a_comma_are_taken_off_aloud(read, capfd):
    assert read("tsv", 'n\ta\n1\t"x, y"\n')["a"] == ["x, y"]
    assert "`quoting`" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("text", "cells", "warns"),
    [
        ('a\n"x\ny"\nz\n', ["x\ny", "z"], True),
        ('n\ta\n1\t"x"\n2\t\n3\t"y"\n', ["x", "", "y"], True),
        ('n\ta\n1\t"x\ty"\n2\tz\n', ["x\ty", "z"], False),
        ('"n"\t"a"\n1\t"x\ny\tz"\n', ["x\ny\tz"], False),
        ('a\n"\n"\n"5"" disk"\n', ["\n", '5" disk'], False),
    ],
)
def test_a_tsv_that_a_program_plainly_quoted_needs_no_option(read, capfd, text, cells, warns):
    assert read("tsv", text, header=True)["a"] == cells
    assert ("`quoting`" in capfd.readouterr().err) == warns


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ('a\nx\n"\ny\n"\n', True),
        ('n\ta\n1\t"open\n2\t5"\n', True),
        ('n\ta\tb\n1\t"\t"\n2\t"\tx\n3\t"\ty\n', True),
        ('n\ta\n1\t"Title"\n2\tPlain\n', True),
        ('1\t"Title"\n2\tPlain\n', False),
    ],
)
def test_a_tsv_with_two_plausible_readings_is_refused(read, text, header):
    with pytest.raises(RunnerError, match="`quoting`"):
        read("tsv", text, header=header)


def test_a_quote_after_a_space_is_text_unless_it_closes_on_its_line(read):
    text = 'n,a\n1, "\n2, "\n3, "Hi" she said\n4, "x, y"\n'
    assert read("csv", text)["a"] == ['"', '"', '"Hi" she said', "x, y"]
    assert read("csv", 'n,a\n1, "x"\n', trim=False)["a"] == [' "x"']
    with pytest.raises(RunnerError, match="row 1 opens a quote"):
        read("csv", 'n, "a\n1,x"\n2,y\n')


@pytest.mark.parametrize(
    ("ending", "content", "filler", "kind"),
    [
        ("parquet", ["", None], "", "text"),
        ("parquet", [math.nan, None], math.nan, "float"),
        ("jsonl", '{"a": ""}\n{"a": null}', "", "text"),
        ("jsonl", '{"a": NaN}\n{}', math.nan, "float"),
        ("csv", "a,n\nnan,1\n,2\n", math.nan, "float"),
    ],
)
def test_gaps_beside_their_filler_are_pointed_out(read, capfd, ending, content, filler, kind):
    assert repr(read(ending, content)["a"]) == repr([filler, filler])
    assert "`types`" in capfd.readouterr().err
    assert repr(read(ending, content, types={"a": kind})["a"]) == repr([filler, filler])
    assert repr(read(ending, content, types={"a": "object"})["a"]) == repr([filler, None])
    assert not capfd.readouterr().err


def test_nested_times_are_pythons_own_whether_or_not_pandas_is_installed(read):
    moment, stamp = datetime(2024, 1, 2), pa.timestamp("ns")
    kind = pa.struct({"list": pa.list_(stamp), "map": pa.map_(pa.string(), stamp)})
    cells = [{"list": [moment], "map": [("key", moment)]}, None]
    assert repr(read("parquet", pa.array(cells, kind))["a"]) == repr(cells)


def test_a_quoted_crlf_at_the_end_of_a_block_keeps_its_lf(read):
    rows = 2**26 // 4096
    filler = f"0,{'x' * 4093}\n" * rows
    body = f'{filler[:-7]}\n1,"y\r\nz"\n'
    body = body.replace("x", "xx", 2**26 - 1 - body.index("\r"))
    assert body.index("\r") == 2**26 - 1
    assert read("csv", f"n,a\n{body}")["a"][-1] == "y\r\nz"


@pytest.mark.parametrize(
    "text",
    [
        "alice,paris\nbob,rome\n",
        "Alice,2024-01-05\nBob,2024-01-06\n",
        "A17,true\nB20,false\n",
        "x,1e-3\ny,2e-3\n",
    ],
)
def test_a_first_row_like_the_rest_is_pointed_out(read, capfd, text):
    read("csv", text)
    assert "set `header` to false" in capfd.readouterr().err
    table = read("csv", text, header=False)
    assert {name: len(cells) for name, cells in table.items()} == {"column_1": 2, "column_2": 2}
    read("csv", text, header=True)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("text", ["x1,x2\n1,2\n", "name,city\nAl,Rome\n", "Day\n2024-01-05\n"])
def test_a_header_that_stands_out_is_taken_in_silence(read, capfd, text):
    assert all(len(cells) == 1 for cells in read("csv", text).values())
    assert not capfd.readouterr().err


def test_numbers_with_no_header(read):
    with pytest.raises(RunnerError, match="`header` to false"):
        read("csv", "1,2.5\n3,4\n")
    assert read("csv", "1,2.5\n3,4\n", header=False) == {"column_1": [1, 3], "column_2": [2.5, 4]}


NESTED = [{"x": 1}, {"y": [1.5, True, BIG + 1]}, None]
PARIS = datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris"))
INDIA = datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=5.5)))


@pytest.mark.parametrize(
    ("ending", "content", "cells"),
    [
        ("parquet", decimals(BIG, BIG + 1), [BIG, BIG + 1]),
        ("parquet", decimals(BIG + 1, None), [BIG + 1, None]),
        ("parquet", decimals(10**30), [10**30]),
        ("parquet", pa.array([2**63], pa.uint64()), [2**63]),
        ("parquet", pa.array([2**63, None], pa.uint64()), [2**63, None]),
        ("parquet", [BIG + 1, None], [BIG + 1, None]),
        ("parquet", [True, None], [True, None]),
        ("parquet", pa.array(["a", None], pa.string_view()), ["a", ""]),
        ("csv", f"a,n\n{BIG + 1},1\n,2\n", [BIG + 1, None]),
        ("csv", f"a\n{2**64 - 1}\n1\n", [2**64 - 1, 1]),
        ("csv", f"a\n{2**63}\n-1\n", [2**63, -1]),
        ("csv", "a,n\nTRUE,1\n,2\n", [True, None]),
        ("jsonl", f'{{"a": {10**30}}}\n{{}}', [10**30, None]),
        ("jsonl", '{"a": false}\n{}', [False, None]),
        ("jsonl", '{"a": 1}\r{"a": 2}\r', [1, 2]),
        ("jsonl", '[\n{"a": 1},\n{"a": 2}\n]\n', [1, 2]),
        ("parquet", [PARIS, None], [PARIS, None]),
        ("parquet", [INDIA], [INDIA]),
        ("json", '[{"a": {"x": 1}}, {"a": {"y": 2}}]', [{"x": 1}, {"y": 2}]),
        ("jsonl", "\n".join(json.dumps({"a": cell}) for cell in NESTED), NESTED),
        ("jsonl", '{"a": [1.5, true, 1]}', [[1.5, True, 1]]),
        ("jsonl", '{"a": [1e999, 1e-999]}', [[Decimal("1e999"), Decimal("1e-999")]]),
        ("csv", 'n,a\n1," x "\n2," "\n', [" x ", " "]),
        ("csv", 'n,a\n1, "x"\n', ["x"]),
        ("csv", 'a\n1\n""\n2\n', [1.0, math.nan, 2.0]),
        ("csv", 'a,n\n1,1\n"",\n', [1.0, math.nan]),
        ("csv", '"a","n"\n"1","1"\n"",""\n', [1]),
        ("csv", "a,n\n\ufeffx,1\n", ["\ufeffx"]),
        ("npy", np.array([("x\0y",)], [("a", "U3")]), ["x\0y"]),
        ("npy", np.array([(b"x\0y",)], [("a", "S3")]), [b"x\0y"]),
        ("npy", np.array([(1,)], [("a", "m8[10s]")]), [timedelta(seconds=10)]),
    ],
)
def test_a_value_is_kept(read, ending, content, cells):
    assert repr(read(ending, content)["a"]) == repr(cells)


@pytest.mark.parametrize(
    ("ending", "content", "cells"),
    [
        ("parquet", decimals("0.100000000000000006", scale=18), [Decimal("0.100000000000000006")]),
        ("jsonl", '{"a": "42"}\n{"a": 42}', ["42", 42]),
        ("jsonl", f'{{"a": {BIG + 1}}}\n{{"a": 0.5}}', [BIG + 1, 0.5]),
        ("jsonl", f'{{"a": {BIG + 1}.5}}', [Decimal(f"{BIG + 1}.5")]),
        ("csv", f"a\n{BIG + 1}\n0.5\n", [BIG + 1, 0.5]),
        ("csv", "a\n1234567890123456.78\n", [Decimal("1234567890123456.78")]),
        ("csv", "a\n1e999\n", [Decimal("1e999")]),
        ("csv", "a\n1e-999\n", [Decimal("1e-999")]),
    ],
)
def test_what_no_array_holds_is_refused_or_read_as_objects(read, ending, content, cells):
    with pytest.raises(RunnerError, match=r'`types`.*"object"'):
        read(ending, content)
    assert repr(read(ending, content, types={"a": "object"})["a"]) == repr(cells)


NANOSECOND = pa.array([1], pa.timestamp("ns", "+01:00"))


@pytest.mark.parametrize(
    ("ending", "content", "options", "cells"),
    [
        ("csv", 'n,a\n1,"Hi" there\n', {"quoting": False}, ['"Hi" there']),
        ("csv", 'a,"n\nx,1\n', {"quoting": False}, ["x"]),
        ("tsv", 'n\ta\n1\t"Hi"\n', {"quoting": False}, ['"Hi"']),
        ("csv", f"a\n{BIG + 1}\n0.5\n", {"types": {"a": "float"}}, [float(BIG), 0.5]),
        ("jsonl", '{"a": "42"}\n{"a": 42}', {"types": {"a": "text"}}, ["42", "42"]),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(read, ending, content, options, cells):
    with pytest.raises(RunnerError, match=f"`{next(iter(options))}`"):
        read(ending, content)
    assert read(ending, content, **options)["a"] == cells


def test_a_zone_that_nanoseconds_cannot_have_is_pointed_out(read, capfd):
    assert read("parquet", NANOSECOND)["a"] == [1]
    assert "in UTC and not in +01:00" in capfd.readouterr().err
    assert read("parquet", NANOSECOND, types={"a": "utc"})["a"] == [1]
    [text] = read("parquet", NANOSECOND, types={"a": "text"})["a"]
    assert (text, capfd.readouterr().err) == ("1970-01-01 01:00:00.000000001+0100", "")


@pytest.mark.parametrize(
    ("ending", "text", "cause"),
    [
        ("json", "// note\n[]", "line 1, .*// note"),
        ("jsonl", "{}\n```", "line 2, .*```"),
        ("json", "", "is empty"),
    ],
)
def test_what_is_no_json_is_shown(read, ending, text, cause):
    with pytest.raises(RunnerError, match=cause):
        read(ending, text)


def test_spaces_are_text_on_request(read):
    assert read("csv", " a,n\n x , 1\n", trim=False) == {" a": [" x "], "n": [1]}


def test_digits_beyond_a_floats_are_no_reason_to_refuse_a_fraction(read):
    texts = ["3.14159265358979323846", f"{1e23:.18e}", "1e23", "0.0", "1700000000000000.5", "-inf"]
    assert read("csv", "\n".join(["a", *texts]))["a"] == list(map(float, texts))


@pytest.mark.parametrize("text", ['{"a": 1, "a": 2}', '{"b": {"a": 1, "a": 2}}'])
@pytest.mark.parametrize("ending", ["json", "jsonl"])
def test_a_repeated_key_is_refused(read, ending, text):
    with pytest.raises(RunnerError, match="the key 'a' twice"):
        read(ending, f"[{text}]" if ending == "json" else text)


def test_sparks_far_dates_do_not_wrap_around(tmp_path):
    path, times = tmp_path / "x.parquet", [datetime(9999, 12, 31), datetime(1, 1, 1), None]
    table = pa.table({"far": times, "fine": pa.array([1, -1, None], pa.timestamp("ns"))})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    table = read_input(str(path), InputFile(path=path.name))
    assert (table["far"].tolist(), table["fine"].tolist()) == (times, [1, -1, None])


def test_a_second_array_is_not_passed_over(tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        np.save(file, [1])
        np.save(file, [2])
    with pytest.raises(RunnerError, match="more than one array"):
        read_input(file.name, InputFile(path="x.npy"))
