"""Loops that read files, and rounds that write them."""

import os
from random import Random

import pytest

from tests.managed.driver import same_as_python

ROWS = [f'{n},"caf\xe9 {n % 7}, ""\u20ac""",{n / 8}' for n in range(6000)]
CONTENTS = {
    "plain": "\n".join(["id,name,price", *ROWS, ""]).encode(),
    "windows": "\r\n".join(["id,name,price", *ROWS]).encode("utf-8-sig"),
    "broken cell": "\n".join(["id,name,price", *ROWS, '1,"two\nlines",3', "", *ROWS]).encode(),
    "bad byte": "\n".join(["id,name,price", *ROWS, ""]).encode() + b"1,\xff,2\n",
}
READING = """
import csv
from collections import Counter

def by_line(file, last):
    print(next(file))
    for line in file:  # managed
        number = line.partition(",")[0]
        sizes[len(line)] += 1
        if number == "3000":
            eval("0")
        if number == last:
            break
    return file.read(40)

def by_row(rows, last):
    print(next(rows))
    for row in rows:  # managed
        if row and row[0].isdigit():
            sizes[row[1]] += float(row[2])
            if row[0] == last:
                return row, next(rows), rows.line_num

def by_name(rows):
    print(rows.fieldnames)
    for row in rows:  # managed
        sizes[row["name"]] += len(row)

sizes = Counter()
for read in (
    lambda file: by_line(file, "5000"),
    lambda file: by_line(file, None),
    lambda file: by_row(csv.reader(file), None),
    lambda file: by_name(csv.DictReader(file)),
    lambda file: by_row(csv.reader(file), "4000"),
):
    with open({path!r}, encoding="utf-8-sig", newline={newline!r}) as _file:
        try:
            print(read(_file))
        except UnicodeDecodeError as error:
            print(error)
    print(sizes)
"""


@pytest.mark.parametrize(
    ("name", "newline"), [(name, "") for name in CONTENTS] + [("windows", None)]
)
def test_reading(name, newline, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(CONTENTS[name])
    same_as_python(READING.format(path=str(path), newline=newline), share=0.5)


@pytest.mark.parametrize("last", ["299", None])
def test_blank_lines_after_the_last_row_stay_unread(last, tmp_path):
    (path := tmp_path / "rows.csv").write_text("\n".join(["id,name,price", *ROWS[:300], "\n\n"]))
    source = f"""
import csv
with open({str(path)!r}, newline="") as _file:
    _rows = csv.DictReader(_file)
    _rows.fieldnames
    for row in _rows:  # managed
        if row["id"] == {last!r}:
            break
    print(_rows.line_num, repr(_file.read()))
"""
    same_as_python(source)


_CELLS = (
    "",
    "a",
    "\xe9\u20ac",
    '"a,b"',
    '"a""b"',
    '""',
    'a"b',
    '"two\nlines"',
    "\t ",
    "long cell" * 3,
)
_ODD_CELLS = '"a"b', '"c\r\nd"', "e\rf", "\0"


@pytest.mark.parametrize("seed", range(3 * int(os.environ.get("RUNNER_FUZZ_SCALE", "1"))))
def test_random_tables_in_batches(seed, tmp_path):
    rng, lines, newline = Random(seed), [], ["", None, "\n"][seed % 3]
    for _ in range(900):
        cells = rng.choices(
            _CELLS if rng.random() < 0.998 else _ODD_CELLS, k=rng.choice([3] * 99 + [0, 4])
        )
        lines.append(",".join(cells) + rng.choice(["\n", "\r\n"][: 1 + seed % 2]))
    (path := tmp_path / "rows.csv").write_bytes("".join(lines).encode())
    source = f"""
import csv
def read(rows):
    items = []
    try:
        for item in rows:  # managed
            items.append(item)
    except csv.Error as error:
        print(error)
    return items
for _make in (iter, csv.reader, csv.DictReader, lambda f: csv.reader(f, quoting=csv.QUOTE_NONE)):
    with open({str(path)!r}, encoding="utf-8", newline={newline!r}) as _file:
        print(read(_rows := _make(_file)), getattr(_rows, "line_num", 0), repr(_file.newlines))
del _file
"""
    loops = same_as_python(source, share=0, python_batches=True, workers=2, batch_rounds=50)
    assert loops.rounds("batched") > 900


GENERATORS = """
import csv
from pathlib import Path

def fields(path):
    with open(path, encoding="utf-8-sig") as file:
        file.readline()
        for line in file:
            yield line.split(",")[0], line[-2:]

def records(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        for record in csv.DictReader(file):
            yield record["name"], float(record["price"])

def lengths(file):
    next(file)
    for row in csv.reader(file):
        yield len(row)

def gathered(make, source, most=None):
    items = []
    try:
        for item in make(source):  # managed
            items.append(item)
            if len(items) == most:
                break
    except UnicodeDecodeError as error:
        print(error)
    return items

_path = Path({path!r})
print(gathered(fields, str(_path)), gathered(fields, _path, 3), gathered(records, _path))
for most in (None, 4000):
    with open(_path, encoding="utf-8") as _file:
        print(gathered(lengths, _file, most), _file.newlines, _file.buffer.tell())
for i in range(3):  # managed
    with open(_path, encoding="latin-1") as file:
        sizes = len(file.read()), len(_path.read_text("cp1252"))
    print(sizes, f"{{_path}}"[-8:], _path.name, _path.stem, _path.suffix)
"""


@pytest.mark.parametrize("name", CONTENTS)
def test_files_that_generators_and_rounds_read(name, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(CONTENTS[name])
    share = {"plain": 0.95, "windows": 0.95}.get(name, 0.0001)
    same_as_python(GENERATORS.format(path=str(path)), share=share)


@pytest.mark.parametrize("in_batches", [False, True])
def test_the_scripts_own_text_in_memory(in_batches):
    source = """
import csv, io
text = "".join(f"{n},caf\xe9 {n % 7}\\n" for n in range(900))
found, first, second, log = [], io.StringIO(text), io.StringIO(text), io.StringIO()
for row in csv.reader(first):  # managed
    print(row[1], file=log)
    if row[0] == "800":
        break
for n in range(40):  # managed
    found.append(second.readline())
    if n == 20:
        eval("0")
after = first.read(), second.tell(), log.getvalue(), log.tell()
"""
    same_as_python(source, python_batches=in_batches, workers=2)


@pytest.mark.parametrize("in_batches", [False, True])
def test_rounds_that_read_and_change_the_names_of_their_columns(in_batches):
    source = """
import csv
names, found = ["a", "b"], []
for row in csv.DictReader([f"{n},x" for n in range(300)], names):  # managed
    found.append((row["a"], names[0]))
    if len(found) in (280, 282):
        names.reverse()
"""
    same_as_python(source, share=0.8, python_batches=in_batches, workers=2)


def test_a_file_that_rounds_write_is_read_by_python(tmp_path):
    source = f"""
with open({str(tmp_path / "log")!r}, "w") as _log:
    for i in range(5):  # managed
        print(i, file=_log, flush=True)
        with open({str(tmp_path / "log")!r}) as _file:
            print(_file.readlines())
"""
    assert all(loop["managed_reason"] for loop in same_as_python(source, share=0).values())


@pytest.mark.parametrize("stressed", [False, True])
def test_writing(stressed, tmp_path):
    same_as_python(
        f"""
import csv, io, sys

_path, memory = {str(tmp_path / "out.txt")!r}, io.StringIO()
with open(_path, "w", encoding="latin-1", newline="\\r\\n") as _file:
    rows, cells = csv.writer(_file), csv.writer(memory, delimiter=";")
    for i in range(60):
        print(i, i / 3, None, ["\\xe9", (i,)], sep="|", end=";", file=_file, flush=i == 9)
        sys.stdout.write(f"{{_file.write(chr(200 + i) if i < 58 else '')}} " if i < 56 else "")
        rows.writerow([i, 'say "no"', "a,b", None, 0.1 * i, "x\\ny" if i == 30 else ""])
        cells.writerows([(i, ";"), "ab"])
        _file.writelines(str(k) for k in range(i % 3))
        print()
        if i == 40:
            print(len(memory.getvalue()), _file.tell())
        if i == 59:
            try:
                _file.write("\\u20ac")
            except UnicodeEncodeError:
                print("refused")
with open(_path, "rb") as _file:
    written, memory = _file.read(), memory.getvalue()
""",
        stressed=stressed,
    )


def test_rounds_that_change_the_list_behind_their_reader():
    source = """
import csv
lines, found = [f"{n},a" for n in range(300)], []
for row in csv.reader(lines):  # managed
    found.append(row)
    if len(found) == 100:
        lines[200] = "changed,b"
"""
    same_as_python(source, share=0.1)


def test_a_file_that_is_written_and_then_read_a_line_at_a_time(tmp_path):
    source = f"""
def pairs(file):
    while first := file.readline():
        yield first, file.readline()

with open({str(tmp_path / "both")!r}, "w+") as _file:
    for i in range(3000):  # managed
        print(i, file=_file)
    _file.seek(0)
    for pair in pairs(_file):  # managed
        last = pair
    end = _file.tell()
    _file.seek(0)
    for i in range(40):  # managed
        seen = _file.readline() if i < 30 else next(_file)
    rest = _file.read(20)
"""
    same_as_python(source)


@pytest.mark.parametrize("make", ["csv.reader", "csv.DictReader"])
def test_a_reader_that_is_handed_to_a_generator(make, tmp_path):
    """One that the script still holds shows how many lines it has read."""
    (path := tmp_path / "rows.csv").write_bytes(CONTENTS["plain"])
    source = f"""
import csv
def sizes(rows):
    for row in rows:
        yield len(str(row))

total = 0
with open({str(path)!r}, newline="", encoding="utf-8") as _file:
    for size in sizes({make}(_file)):  # managed
        total += size
    rest = _file.read()
    _file.seek(0)
    _held = {make}(_file)
    for size in sizes(_held):  # managed
        total += size
    lines = _held.line_num
"""
    assert same_as_python(source).rounds("scalar") >= 2 * len(ROWS)


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize("make", ["csv.reader", "csv.DictReader"])
@pytest.mark.parametrize("skipped", [0, 3])
def test_a_reader_that_python_has_made(name, make, skipped, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(CONTENTS[name])
    source = f"""
import csv
taken = []
with open({str(path)!r}, newline="", encoding="utf-8") as _file:
    _rows = {make}(_file)
    first = [next(_rows, None) for _ in range({skipped})]
    for i in range(200):  # managed
        taken.append((next(_rows, None), _rows.line_num))
    ending = _rows.line_num, getattr(_rows, "fieldnames", None), next(_rows, None), _file.read()
"""
    same_as_python(source, share=0.9 * (name == "plain"))


def test_a_writer_that_a_round_makes():
    source = """
import csv, io
_out = io.StringIO()
for i in range(200):  # managed
    _writer = csv.writer(_out, delimiter=";", lineterminator="\\n")
    _writer.writerows((n, "a;b", None, n / 3) for n in range(i % 4))
_writer.writerow(["the", "end"])
text = _out.getvalue()
"""
    same_as_python(source)


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize("way", ["_file.readline()", "next(_file, '')", "_file.read(5)"])
def test_a_file_that_python_has_begun(name, way, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(CONTENTS[name])
    source = f"""
lines = []
with open({str(path)!r}, encoding="utf-8") as _file:
    first = {way}
    for i in range(200):  # managed
        lines.append(_file.readline())
    rest = _file.read()
"""
    same_as_python(source, share=0.9 * (name == "plain"))


@pytest.mark.parametrize(
    ("change", "rows"),
    [
        ("lines[0] = None", "csv.reader(lines)"),
        ("csv.register_dialect('excel', delimiter=';')", "csv.DictReader(lines)"),
        ("names[0] = 1", "csv.DictReader(lines, names)"),
    ],
)
def test_readers_that_only_python_can_follow(change, rows):
    source = f"""
import csv
lines, names, found = ["a;b,c", "1;2,3"], ["x", "y"], []
try:
    for i in range(200):  # managed
        if i == 190:
            {change}
        try:
            found.extend({rows})
        except Exception as error:
            found.append(isinstance(error, csv.Error))
finally:
    csv.register_dialect("excel", csv.excel)
"""
    same_as_python(source)
