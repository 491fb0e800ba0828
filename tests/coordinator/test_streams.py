"""Python batches of loops over generators, files and other iterators that cannot be taken apart."""

import json
import sys

import pytest

from tests.harness import same_in_python_batches
from tests.loader.harness import RUNNER, lay_out
from tests.loader.harness import run as launch

SET_UP = """
    import csv, gzip, itertools, os, random
    from fractions import Fraction
    def weigh(item):
        return Fraction(len(repr(item)), 7)
    found = []
"""


def run(program, **settings):
    return same_in_python_batches(SET_UP + program, batch_rounds=3, **settings)


@pytest.mark.parametrize(
    "source",
    [
        "itertools.permutations('abcd')",
        "(n * n for n in range(40) if n % 3)",
        "enumerate({'n': n} for n in range(24))",
        "itertools.islice(itertools.cycle([found.copy(), 'x']), 24)",
        "(random.random() for _ in range(24))",
        "(print(n) for n in range(24))",
    ],
)
def test_any_iterator_is_a_source(source):
    loops = run(f"""
    random.seed(1)
    for item in {source}:
        found.append((item, weigh(item)))
        print(len(found))
    after = random.random()
    """)
    assert loops.in_python_batches >= 20


def test_a_comprehension_over_a_generator():
    program = "    found = [weigh(n) for n in (m**9 for m in range(30))]"
    assert run(program, comprehensions=True).in_python_batches >= 20


@pytest.mark.parametrize("opener", ["open", "gzip.open"])
def test_a_file_is_left_where_python_would_leave_it(opener, tmp_path):
    loops = run(f"""
    path = {str(tmp_path / "rows")!r}
    with {opener}(path, "wt") as file:
        file.write("n,text\\n" + "".join(f"{{n}},{{'x' * 999}}\\n" for n in range(90)))
    with {opener}(path, "rt") as file:
        for row in csv.DictReader(file):
            row["weight"] = weigh(row.pop("text"))
            found.append(row)
            if len(found) == 50:
                break
        rest = file.readline()[:9]
    del file
    """)
    assert loops.in_python_batches == 49


def test_the_groups_and_rows_of_a_table():
    loops = run("""
    import pandas as pd
    table = pd.DataFrame({"key": [n % 12 for n in range(60)], "x": range(60)})
    for key, group in table.groupby("key"):
        found.append((key, group["x"].sum()))
    for row in table.itertuples():
        found.append(weigh(row))
    for index, series in table.iterrows():
        found.append(weigh(series["x"]))
    """)
    assert loops.in_python_batches > 120


GENERATORS = {
    "reuses its item": "row = []\n        for n in range(30): row.append(n); yield row",
    "reads its item": "for n in range(30): row = [n]; yield row; print(row)",
    "shares a part": "for n in range(5):\n            part = [n]\n"
    "            for m in range(7): yield part, m",
    "reads the results": "while len(found) < 30: yield [len(found)]",
    "reads the variable": "yield [0]\n        while item[0] < 30: yield [item[0] + 1]",
    "raises": "for n in range(30): yield [1 // (20 - n)]",
    "tells its end": "try: yield from ([n] for n in range(99))\n        finally: print('end')",
    "gives iterators": "for n in range(30): yield [iter(range(n))][:n < 9]",
}


@pytest.mark.parametrize("body", ["item[0:0] = [7]", "pass"])
@pytest.mark.parametrize("name", GENERATORS)
def test_a_generator_that_is_bound_up_with_its_loop(name, body):
    program = f"""
    def items():
        {GENERATORS[name]}
    for item in items():
        if type(item) is list:
            {body}
        found.append((item[0:1], weigh(len(item))))
        if len(found) > 40:
            break
    print(len({{id(part[0]) for part, _ in found if part and type(part[0]) is list}}))
    found = len(found), found[-1]
    """
    run(program, forked=None)


@pytest.mark.parametrize("scope", ["if True:", "def main():"])
@pytest.mark.parametrize("name", ["item", "weight"])
def test_a_generator_that_reads_a_variable_and_hides_the_error(scope, name):
    program = f"""
    {scope}
        def items():
            for n in range(20):
                yield n
                try:
                    print({name})
                except NameError:
                    pass
        for item in items():
            weight = weigh(item) + item
    globals().get("main", int)()
    """
    assert f"uses `{name}`" in run(program, forked=False).serial_reasons


def test_a_generator_is_closed_before_a_late_error_is_handled():
    loops = run("""
    def items():
        try:
            yield from range(30)
        finally:
            print("closed")
    total = 0
    try:
        for item in items():
            total += weigh(item)
            found.append(1 // (total - 2))
    except ZeroDivisionError:
        print("handled")
    """)
    assert loops.in_python_batches >= 9


def test_a_nan_that_the_iterator_holds_comes_back_as_itself():
    program = """
    for item in (x for x in [float("nan")] * 20):
        found.append((item, weigh(item)))
    kinds = len(set(found))
    """
    assert run(program).in_python_batches >= 18


def test_a_generator_under_a_bar_is_closed_when_the_loop_is_left(tmp_path):
    source = """
        import gc, io
        from fractions import Fraction
        from tqdm import tqdm
        gc.disable()
        def items():
            try:
                yield from range(30)
            finally:
                print("closed")
        for n in tqdm(items(), file=io.StringIO()):
            third = Fraction(n, 3)
            if n == 20:
                break
        print("after")
    """
    lay_out(tmp_path, {"main.py": source})
    flags = "--eager", "--workers", "2", "--batch-rounds", "3", "--report", "report.json"
    done = launch(tmp_path, RUNNER, "submit", *flags, "main.py")
    assert done == launch(tmp_path, sys.executable, "main.py")
    loops = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert sum(loop["in_python_batches"] for loop in loops) >= 15


def test_items_that_a_worker_cannot_foretell_are_left_to_python():
    loops = run(
        """
    seen = []
    def items():
        for _ in range(30):
            yield os.urandom(9)
    for item in items():
        seen.append((item, item.hex()))
    assert all(item.hex() == text for item, text in seen) and len(set(seen)) == 30
    del seen, item
    """,
        forked=False,
    )
    assert "other items" in loops.serial_reasons


def test_what_the_iterator_does_outside_is_done_once(tmp_path):
    program = f"""
    import tempfile
    os.chdir(tempfile.mkdtemp(dir={str(tmp_path)!r}))
    making = map(os.mkdir, map(str, range(20)))
    for item in making:
        found.append(weigh(item))
    made = len(os.listdir())
    os.chdir({str(tmp_path.cwd())!r})
    """
    assert "os.mkdir" in run(program, forked=False).serial_reasons
