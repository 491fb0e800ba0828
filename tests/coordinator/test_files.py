"""Loops over a regular file's lines or CSV rows, whose ranges of bytes workers read themselves."""

import csv
import io
import json
import random
import subprocess
import sys

import pytest

from runner.coordinator.executors.python.streaming import StreamServer
from runner.coordinator.sources import record_ends
from runner.python_batches.late import LatePart
from tests.harness import same_in_python_batches
from tests.loader.harness import RUNNER

SET_UP = """
    import csv, decimal, json, re, sys
    from collections import Counter, defaultdict
    found, counts = [], Counter()
    def state(file):
        try:
            told = file.tell()
        except OSError as error:
            told = str(error)
        return told, file.buffer.tell(), file.newlines, file.read(30), file.buffer.tell()
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Fails if the items are foretold by a copy of the iterator, unless told that they may be."""

    def run(content, program, *, foretold=False, **settings):
        (path := tmp_path / "data").write_bytes(content)
        if not foretold:
            monkeypatch.setattr(StreamServer, "__init__", None)
        source = f"{SET_UP}    path = {str(path)!r}\n{program}"
        return same_in_python_batches(source, **{"batch_rounds": 70} | settings)

    return run


def lines(count, ending="\n"):
    return "".join(f"{n} é{'x' * (n * 7 % 90)}{ending}" for n in range(count))


@pytest.mark.parametrize("newline", [None, "", "\n"])
@pytest.mark.parametrize("leaves", ["line.startswith('555 ')", "len(found) == 556", "False"])
def test_the_file_is_left_as_python_leaves_it(run, newline, leaves):
    text = lines(300) + lines(3, "\r") + lines(600, "\r\n") + "no ending"
    program = f"""
    with open(path, encoding="utf-8", newline={newline!r}) as file:
        header = next(file)
        for line in file:
            found.append(line.upper())
            if {leaves}:
                break
        after = state(file)
    """
    assert run(text.encode(), program).in_python_batches > 540


@pytest.mark.parametrize(
    ("written", "mode"),
    [
        ("utf-8-sig", "encoding='utf-8-sig'"),
        ("cp1252", "encoding='cp1252'"),
        ("cp1252", "encoding='utf-8', errors='surrogateescape'"),
        ("utf-8", "'r+', encoding='utf-8'"),
        ("utf-8", "'rb'"),
    ],
)
def test_encodings_and_modes(run, written, mode):
    program = f"""
    with open(path, {mode}) as file:
        for number, line in enumerate(file, 1):
            found.append((number, line.split()))
        after = file.tell()
    """
    assert run(lines(400).encode(written), program).in_python_batches == 399


@pytest.mark.parametrize("options", ["encoding='utf-16'", "encoding='utf-8', newline='\\r'"])
def test_other_files_are_foretold(run, options):
    program = f"""
    with open(path, {options}) as file:
        for line in file:
            found.append(line.split())
    """
    content = lines(99, "\r").encode("utf-16" if "16" in options else "utf-8")
    assert run(content, program, foretold=True).in_python_batches > 90


@pytest.mark.parametrize("offset", [16383, 16384, 16385, 21000])
def test_a_bad_byte_raises_at_the_same_round_with_the_same_words(run, offset):
    content = bytearray(lines(600).replace("é", "e").encode())
    content[offset] = 0xFF
    program = """
    with open(path, encoding="utf-8") as file:
        try:
            for line in file:
                counts[line.strip()[-1]] += 1
        except UnicodeDecodeError as error:
            print(error, counts.total(), file.buffer.tell())
    """
    assert run(content, program, batch_rounds=20).in_python_batches > 100


def table(seed, rows):
    rng, text = random.Random(seed), io.StringIO()
    cells = ["a", "", "1,5", 'say "no"', "two\nlines", '\n"\n', ",\r\n,", '"']
    csv.writer(text).writerows(
        [["n", "x", "y"]] + [[n, *rng.choices(cells, k=rng.choice([2] * 9 + [1, 3]))] for n in rows]
    )
    return text.getvalue()


@pytest.mark.parametrize("reader", ["csv.reader(file)", "csv.DictReader(file, restval='-')"])
@pytest.mark.parametrize("last", [333, 9999])
def test_csv_with_quoted_line_breaks(run, reader, last):
    text = table(1, range(200)) + '\r\n\r\n5" pipe,a"b,c\r\n' + table(2, range(200))
    program = f"""
    with open(path, newline="") as file:
        reader = {reader}
        for row in reader:
            found.append(repr(row))
            if len(found) == {last}:
                break
        after = reader.line_num, next(reader, None), state(file)
    """
    assert run(text.encode(), program, batch_rounds=9).in_python_batches >= 330


@pytest.mark.parametrize("options", ["strict=True", "escapechar='\\\\'", 'quotechar="\'"'])
def test_csv_whose_records_do_not_end_where_they_seem_to(run, options):
    text = "a,b\n" * 100 + "c,d\\\ne\n" * 30 + '"x"y,z\n' + table(3, range(60))
    program = f"""
    with open(path, newline="") as file:
        reader = csv.reader(file, {options})
        try:
            for row in reader:
                found.append(",".join(row))
        except csv.Error as error:
            print(error)
        after = reader.line_num
    """
    run(text.encode(), program, batch_rounds=9)


def test_numbered_rows_that_are_not_one_to_a_line(run):
    program = """
    with open(path, newline="") as file:
        for number, row in enumerate(csv.reader(file)):
            found.append(f"{number} {row}")
    """
    content = ("a,b\n" * 50 + table(4, range(99))).encode()
    assert run(content, program, foretold=True, batch_rounds=9).in_python_batches > 100


def test_records_begin_where_the_csv_module_says(monkeypatch):
    monkeypatch.setattr(record_ends, "_FIRST_LOOK", 3)
    monkeypatch.setattr(record_ends, "LONGEST_CELL", 64)
    rng, quoting = random.Random(5), record_ends.Quoting(b'"', b",")
    for _ in range(300):
        data = "".join(rng.choices('""",\n\nab', k=50)) + 'x"\n'
        each, starts = io.StringIO(data, newline=""), [0]
        starts += [each.tell() for _ in csv.reader(each)]

        def read(at, size, data=data):
            return data.encode()[at : at + size]

        for offset in range(len(data)):
            expected = min(start for start in starts if start >= offset)
            assert record_ends.next_record(read, offset, 0, quoting) == expected, (data, offset)


EVENTS = "".join(
    json.dumps({"n": n, "kind": "abc"[n % 3] * 2, "x": n / 7}) + "\n" for n in range(300)
).encode()
BODIES = {
    "counts": "counts[event['kind']] += 1; total += event['x']; sums[event['kind']] += half(event)",
    "keeps": "found.append(event); found.append(LABELS[event['n'] % 2]); found.append(NAN)",
    "prints": "print(event['n'], file=sys.stdout); writer.writerow([event['kind'], event['x']])",
    "best": "if event['x'] % 5 > best[0]: best = event['x'] % 5, line",
    "matches": "match = re.search('b+', line); counts[bool(match)] += 1",
    "raises early": "total += 1 // (event['n'] - 200)",
    "raises late": "found.append(line); limits[event['n']] += half(event)",
    "helper prints": "found.append(noisy(event))",
    "reads ahead": "found.append(next(file) if event['n'] == 150 else line)",
    "hides a stop": "found.append(peek(event))",
    "sets precision": "precision(2); exact += event['n']; precision(28)",
}


@pytest.mark.parametrize("name", BODIES)
def test_quick_rounds(run, name, monkeypatch):
    flat, run_flat = [], LatePart._run_flat
    monkeypatch.setattr(LatePart, "_run_flat", lambda *a: flat.append(1) or run_flat(*a))
    program = f"""
    LABELS, NAN = ["an even one", "an odd one"], float("nan")
    sums, limits = defaultdict(float), dict.fromkeys(range(200), 0)
    total, best, exact, writer = 0.0, (0, ""), decimal.Decimal(0), csv.writer(sys.stdout)
    def half(event):
        return event["x"] / 2
    def noisy(event):
        return event["n"] == 222 and print("!")
    def peek(event):
        try:
            return event["n"] == 222 and len(found)
        except BaseException:
            return None
    def precision(digits):
        decimal.getcontext().prec = digits
    with open(path) as file:
        try:
            for line in file:
                event = json.loads(line)
                {BODIES[name]}
        except (KeyError, ZeroDivisionError) as error:
            print(repr(error), state(file))
    shared = [sum(each is one for each in found) for one in (*LABELS, NAN, event)]
    """
    run(EVENTS, program, forked=None)
    assert bool(flat) == (name != "sets precision")


def test_a_round_that_asks_the_reader_for_its_line(run):
    program = """
    with open(path) as file:
        reader = csv.DictReader(file)
        for row in reader:
            found.append(reader.line_num if row["n"] == "77" else row["n"].zfill(3))
    """
    assert run(b"n\n" + b"".join(b"%d\n" % n for n in range(200)), program).in_python_batches > 190


def test_a_loop_that_adds_to_its_own_file(run):
    program = """
    with open(path, "w") as file:
        file.write("abc\\n" * 50)
    with open(path) as file, open(path, "a", buffering=1) as more:
        for line in file:
            found.append(line)
            more.write(line[1:] if len(line) > 2 else "")
    """
    run(b"", program, foretold=True, forked=None)


IN_MEMORY = {
    "lines": "(file := io.StringIO(text))",
    "rows": "csv.reader(file := io.StringIO(text, newline=''))",
    "translated": "csv.DictReader(file := io.StringIO(text, newline=None))",
    "listed": "csv.reader(file := iter(text.replace('\"', '').splitlines()))",
    "listed whole": "csv.DictReader(file := iter(text.splitlines(True)))",
}


@pytest.mark.parametrize("name", IN_MEMORY)
def test_text_in_memory_is_divided_like_a_file(run, name):
    program = f"""
    import io
    text = {table(6, range(400))!r}
    items = {IN_MEMORY[name]}
    for item in items:
        found.append(repr(item))
        if len(found) == 350:
            break
    after = getattr(items, "line_num", 0), list(file)
    del items, file
    """
    assert run(b"", program, batch_rounds=9).in_python_batches > 330


@pytest.mark.parametrize(
    "change", ["lines.append('9,9')", "lines[150] = 'new'", "del lines[120:]", "lines.reverse()"]
)
def test_a_loop_that_changes_the_lines_under_its_reader(run, change):
    program = f"""
    lines = [f"{{n}},x" for n in range(200)]
    for row in csv.reader(lines):
        found.append("-".join(row))
        if len(found) == 100:
            {change}
    """
    run(b"", program, foretold=True, forked=None, batch_rounds=9)


@pytest.mark.parametrize("items", ["file", "enumerate(csv.DictReader(file))"])
@pytest.mark.parametrize("spoilt", [b"", b"\xff"])
def test_a_pipe_is_not_read_ahead_of(run, items, spoilt):
    program = f"""
    import os
    reading, writing = os.pipe()
    with open(path, "rb") as data, open(writing, "wb") as pipe:
        pipe.write(data.read())
    with open(reading, encoding="utf-8") as file:
        try:
            for item in {items}:
                found.append(repr(item))
                if len(found) == 700:
                    break
        except UnicodeDecodeError as error:
            print(error)
        rest = file.newlines, len(os.read(reading, 99_999))
    del reading, writing, data, pipe, file
    """
    content = lines(600, "\r\n").encode() + spoilt + lines(400).encode()
    assert run(content, program).in_python_batches > 350


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize(
    ("without", "count"), [("managed", "in_python_batches"), ("unroll", "in_managed_code")]
)
def test_standard_input(tmp_path, is_piped, without, count):
    (tmp_path / "data").write_bytes(EVENTS)
    (tmp_path / "main.py").write_text(
        "import json, sys\nfor line in sys.stdin:\n    print(json.loads(line)['x'])\n"
        "    if '250' in line:\n        break\nprint(sys.stdin.readline())"
    )

    def output(*command):
        with (tmp_path / "data").open() as data:
            given = {"input": EVENTS} if is_piped else {"stdin": data}
            return subprocess.check_output([*command, "main.py"], cwd=tmp_path, **given)

    flags = "--eager", f"--without={without}", "--workers", "2", "--report", "report.json"
    assert output(RUNNER, "submit", *flags) == output(sys.executable)
    (loop,) = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert loop[count] > 240
