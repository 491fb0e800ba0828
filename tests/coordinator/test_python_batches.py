"""Loops in Python batches, from their source to their merged result."""

import json
import subprocess
import sys

import pytest

from runner.coordinator.executors import flow as flows
from runner.python_batches import tape
from tests.harness import same_in_python_batches

SET_UP = """
    import itertools
    from fractions import Fraction
    names = ["a" * n for n in range(1, 13)]
    table = {name: Fraction(1, len(name)) for name in names}
    found = []
"""


@pytest.mark.parametrize(
    "source",
    [
        "names",
        "reversed(names)",
        "enumerate(names, 5)",
        "zip(names, range(9))",
        "table.items()",
        "itertools.product(names[:4], 'xyz')",
        "itertools.combinations(names[:6], 2)",
    ],
)
def test_each_source_gives_workers_its_own_items(source):
    program = f"""{SET_UP}
    for item in {source}:
        found.append((item, Fraction(len(repr(item)), 7)))
    """
    assert same_in_python_batches(program, batch_rounds=2).in_python_batches >= 6


def test_an_inner_loop_that_ran_on_threads_is_compiled_in_workers_too():
    loops = same_in_python_batches(f"""{SET_UP}
    for name in names:
        total = 0
        for i in range(5000 * len(name)):
            total += i * i % 7
        found.append(Fraction(total, 3))
    """)
    assert loops[10]["rounds"]["batched"] == 5000 * 78


def test_a_late_statement_that_raises_ends_the_script_with_pythons_traceback(tmp_path):
    (script := tmp_path / "job.py").write_text(
        "from fractions import Fraction\n"
        "def main():\n"
        "    counts = dict.fromkeys(range(15), 0)\n"
        "    for n in range(20):\n"
        "        counts[n] += Fraction(n, 3)\n"
        "main()\n"
    )
    report = tmp_path / "report.json"
    runner = "-m", "runner", "submit", "--eager", "--without=managed", "--report", report
    theirs, ours = (
        subprocess.run([sys.executable, *words, script], capture_output=True)
        for words in ((), runner)
    )
    assert (ours.returncode, ours.stderr) == (theirs.returncode, theirs.stderr)
    assert json.loads(report.read_text())["loops"][0]["in_python_batches"] == 15


def test_a_round_of_very_many_steps_is_left_to_python(monkeypatch):
    monkeypatch.setattr(tape, "_STEP_SECONDS", 1.0)
    program = f"""{SET_UP}
    for name in names[:3]:
        for i in iter(range(9000)):
            table[i % 5] = Fraction(i) is None
    """
    assert "many small results" in same_in_python_batches(program, forked=None)[8]["serial_reason"]


def test_one_value_may_be_stored_in_several_places():
    program = f"""{SET_UP}
    grid = [[0] * 12 for _ in names]
    for i in range(12):
        grid[i][0] = latest = grid[0][i] = Fraction(i, 7)
    """
    assert same_in_python_batches(program).in_python_batches == 11


@pytest.mark.parametrize("source", ["range(90)", "iter(list(range(90)).pop, 0)"])
def test_variables_that_lean_batches_leave_out_are_still_brought_up_to_date(source, monkeypatch):
    monkeypatch.setattr(flows, "_DEAR_SECONDS", 0)
    monkeypatch.setattr(flows, "_DEAR_SHARE", 0)
    program = f"""{SET_UP}
    for i in {source}:
        tree = [Fraction(i, 7), [i]]
        if i == 50:
            rare = [tree, i]
        found.append(tree[0])
    """
    assert same_in_python_batches(program).in_python_batches > 80


def test_helpers_that_the_script_has_frozen_keep_the_loop_serial():
    program = """
    import gc
    from fractions import Fraction
    def main():
        total = 0
        def step(n):
            return total + Fraction(n, 3)
        gc.freeze()
        for n in range(20):
            total += step(n)
        gc.unfreeze()
        return total
    result = main()
    """
    assert "gc.freeze" in same_in_python_batches(program, forked=False).serial_reasons
