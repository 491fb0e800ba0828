"""CSV as people save it reads as a clean file does, or is refused with the option that helps."""

import math

import pytest

from runner.errors import RunnerError
from runner.spec.model import InputFile
from tests.spec.reading import read_input

CLEAN = {"item": ["thé", "a, b"], "units": [3, 1200], "price": [1234.5, -0.25]}
GAP = [1.0, 2.0, math.nan]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "[a]*'.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_input(str(path), InputFile(path=path.name, **options))
        return {name: column.tolist() for name, column in table.items()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        'item,units,price\nthé,3,1234.5\n"a, b",1200,-0.25',
        'item,units,price\rthé,3,1234.5\r"a, b",1200,-.25\r',
        "\ufeffitem;units;price\r\nthé;3;1234,5\r\na, b;1200;-0,25\r\n",
        "Sales, 2024;;\n;;\nitem;units;price\nthé;3;1.234,50\n;;\n\na, b;1.200;\u22120,25\n;;\n",
        "sep=;\nitem;units;price;\nthé;3;1 234,5;\na, b;1\u00a0200;-0,25;\n",
        'Report\n\n,item,units,price\n,thé,+3,"1,234.50"\n  \n,"a, b","1,200",-2.5E-1\n',
        " item \t units\tprice\nthé \t 3\t1234.5\na, b\t1200\t-0.25\n",
    ],
)
def test_an_export_reads_as_a_clean_file(read, text):
    assert repr(read(text)) == repr(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause", "options", "expected"),
    [
        ("a;b\nx;1.234", "row 2, column 'b'.*`decimal`", {"decimal": ","}, [1234]),
        ('a,b\nx,"1,234"', "`decimal`", {"decimal": ","}, [1.234]),
        ('a,b\n"1,2",1.234', "`decimal`", {"columns": ["b"]}, [1.234]),
        ("b\n1\n\n2\nN/A", "row 5, column 'b': 'N/A'.*`missing`", {"missing": ["N/A"]}, GAP),
        ("b\n$1\n$2", "`types`", {"types": {"b": "text"}}, ["$1", "$2"]),
        ("b\n" + "9" * 20 + ".5", "would change", {"types": {"b": "float"}}, [1e20]),
        ("a,b\nx,1\nTotal,1", "row 3.*`footer_rows`", {"footer_rows": 1}, [1]),
        ("a,b\nx,1\ny,2\nthe end", "row 4 has 1,", {"footer_rows": 1}, [1, 2]),
        ("b,2024\n1,2", "line 1.*`header_line`", {"header_line": 1}, [1]),
        ("b;c,d\n1;2,5", "`separator`", {"separator": ";"}, [1]),
        ("a,a,b\n1,2,3", "two columns are named 'a'", {"columns": ["b"]}, [3]),
        ("b\né".encode("cp1252"), "`encoding`", {"encoding": "cp1252"}, ["é"]),
        ("b\né".encode("utf-16"), "`encoding`", {"encoding": "utf-16"}, ["é"]),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(read, content, cause, options, expected):
    with pytest.raises(RunnerError, match=cause):
        read(content)
    assert repr(read(content, **options)["b"]) == repr(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ('a,b\n1,"x\n2,y\n3,z\n', "row 2 opens a quote"),
        ("a,b\nx,1,5\ny,2,5\n", "row 2 has 3,"),
        ("a,b\n1,2\na,b\n3,4\n", "row 3, column 'a'"),
    ],
)
def test_a_broken_file_is_refused(read, text, cause):
    with pytest.raises(RunnerError, match=cause):
        read(text)


def test_types_follow_the_cells(read):
    table = read('zip,day,paid,note,gap\n01234,01/02/24,TRUE,"a\n""b""",\n90210,1.2.24,false,,7\n')
    assert math.isnan(table["gap"][0])
    assert table | {"gap": table["gap"][1]} == {
        "zip": ["01234", "90210"],
        "day": ["01/02/24", "1.2.24"],
        "paid": [True, False],
        "note": ['a\n"b"', ""],
        "gap": 7.0,
    }
