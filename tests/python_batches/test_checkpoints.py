"""A killed run merges its saved batches again, if they rest on the same code and data."""

import pytest

from tests.loader.harness import RUNNER, lay_out, run
from tests.python_batches.jobs import GATES, ROUNDS, gated, same_output

SAVING = "--checkpoint", "saved", "--checkpoint-every", "0"
SOURCE = """
    import functools, os, pathlib
    from decimal import Decimal, getcontext
    from array import array

    getcontext().prec = int(pathlib.Path("digits").read_text())
    unit = functools.cache(lambda: pathlib.Path("unit").read_text())
    rows = [{"name": f"row {Decimal(n)}", "cells": array("i", range(n))} for n in range(20)]

    def work(n, row):
        rate = pathlib.Path("rate").read_text() if n == 12 else os.getenv("RATE") if n == 5 else 1
        print("working on", n, unit())
        return row, Decimal(sum(row["cells"])) / 7 * Decimal(rate)

    found = []
    with open("log", "w") as log:
        for n, row in enumerate(rows):
            result = work(n, row)
            found.append(result)
            log.write(f"{result[1]}\\n")
    print(found, found[9][0] is rows[9], pathlib.Path("log").read_text())
"""
LINE = 16


def test_a_run_that_is_killed_twice_goes_on_with_the_same_output(tmp_path):
    for gate in GATES[:2]:
        with gated(tmp_path, *SAVING) as job:
            job.reach(gate)
        job.open(gate)
    with gated(tmp_path, *SAVING, "--batch-rounds", "7") as job:
        loop, errors = job.finish()
    assert (loop["resumed"], errors) == (GATES[1] - 1, "")
    assert loop["in_python_batches"] == ROUNDS - GATES[1]


@pytest.fixture
def again(tmp_path):
    """Gives the rounds that a second run was spared, after a change, and what it said."""

    def again(files, rate="2", *flags):
        lay_out(tmp_path, files)
        loops, said = same_output(tmp_path, *SAVING, *flags, RATE=rate)
        return loops[LINE]["resumed"], said

    assert again(
        {"main.py": SOURCE, "digits": "9", "rate": "3", "unit": "kg"}, "2", "--batch-rounds", "2"
    ) == (
        0,
        "",
    )
    return again


def test_only_batches_that_read_a_changed_file_or_variable_run_again(again):
    resumed, said = again({"rate": "4"}, "5")
    assert resumed == 15
    assert "the variable RATE has changed" in said
    assert "rate has changed" in said
    assert again({}, "5") == (19, "")


def test_other_settings_code_or_cached_values_set_the_batches_aside(again):
    first = {"main.py": SOURCE, "digits": "9", "unit": "kg"}
    for change in {"digits": "5"}, {"main.py": SOURCE.replace("/ 7", "/ 9")}, {"unit": "lb"}:
        resumed, said = again(first | change)
        assert resumed == 0
        assert f"the loop at main.py line {LINE}: it comes from other code or data" in said
    assert again(first)[0] == 19


def test_a_damaged_page_costs_only_its_batches(again, tmp_path):
    page = max((tmp_path / "saved").glob(f"*line-{LINE}-*"), key=lambda p: p.stat().st_size)
    page.write_bytes(page.read_bytes()[:-9])
    resumed, said = again({})
    assert resumed == 17
    assert "it is damaged" in said


def test_a_loop_that_cannot_be_saved_says_so_and_runs_in_workers(tmp_path):
    source = """
        import weakref
        from decimal import Decimal
        class Table:
            rate = 3
        table = weakref.ref(kept := Table())
        print([Decimal(n) / table().rate for n in range(20)])
    """
    lay_out(tmp_path, {"main.py": source})
    loops, said = same_output(tmp_path, *SAVING)
    assert loops[6]["in_python_batches"] == 19
    assert "no checkpoint for the loop at main.py line 6: its rounds reach a `weakref." in said


def test_entries_that_look_alike_keep_their_own_draws(tmp_path):
    source = """
        import os
        def draws():
            return [os.urandom(8).hex() for _ in range(6)][1:]
        print(draws(), draws(), sep="\\n")
    """
    lay_out(tmp_path, {"main.py": source})
    first, second = (run(tmp_path, RUNNER, "submit", "main.py", *SAVING) for _ in range(2))
    assert first == second
    assert len(set(second[1].splitlines())) == 2


def test_an_edit_of_a_trusted_module_sets_the_batches_aside(tmp_path):
    source = "import rates\nprint([rates.of(n) for n in range(9)])"
    for body, resumed in ("f'{n:03}'", 0), ("f'{n:03}'", 8), ("f'{n:>9}'", 0):
        lay_out(tmp_path, {"main.py": source, "rates.py": f"def of(n): return {body}"})
        assert same_output(tmp_path, *SAVING, "--trust", "rates")[0][2]["resumed"] == resumed
