"""Loops that read files, and rounds that write them."""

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
