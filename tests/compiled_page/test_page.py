"""All that docs/compiled.md says is compiled runs natively, with CPython's result, and no more.

The page ends with the operation table, which REFRESH_DOCS=1 writes anew.
"""

import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from runner.ops.catalogue import OPERATIONS
from tests.compiled_page.operations import PROGRAM, USES
from tests.harness import same_as_python

PAGE = Path(__file__).parents[2] / "docs" / "compiled.md"
MARK = "-->\n"
PRELUDE = """
import io, itertools, math
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass
import numpy as np
ns, xs = list(range(20)), np.linspace(0, 1, 20).tolist()
prices, out, t = dict(zip(ns, xs)), [], 0
"""
_, *_SECTIONS = Path(__file__).with_name("constructs.txt").read_text().split("\n== ")
CONSTRUCTS = dict(section.split("\n", 1) for section in _SECTIONS)
_USES_PER_LOOP = 12


def table():
    groups = defaultdict(set)
    for name in (operation.name for operation in OPERATIONS.values()):
        owner, _, member = name.rpartition(".")
        if not name.replace(".", "").isidentifier():
            groups[0, "operators"].add(name.replace("|", r"\|"))
        else:
            groups[(2, f"`{owner}`") if owner else (1, "builtins")].add(member)
    rows = (
        f"| {group[1]} | {', '.join(f'`{name}`' for name in sorted(groups[group]))} |\n"
        for group in sorted(groups, key=lambda group: (group[0], group[1].lower()))
    )
    return "\n| of | compiled |\n| --- | --- |\n" + "".join(rows)


def test_the_page_lists_exactly_the_operations_of_the_table():
    prose, _, listed = PAGE.read_text().partition(MARK)
    if os.environ.get("REFRESH_DOCS"):
        PAGE.write_text(prose + MARK + (listed := table()))
    assert listed == table(), "run this test with REFRESH_DOCS=1"


def test_every_operation_has_a_use():
    assert USES.keys() == {operation.name for operation in OPERATIONS.values()}
    for name, use in USES.items():
        assert " " in name or not name[-1].isalnum() or name.rpartition(".")[2].rstrip("a") in use


@pytest.mark.parametrize("first", range(0, len(USES), _USES_PER_LOOP), ids=[*USES].__getitem__)
def test_operations_run_natively_with_pythons_results(first):
    uses = [*USES.values()][first : first + _USES_PER_LOOP]
    lists, body = [], []
    for number, use in enumerate(uses):
        *statements, result = use.split("; ")
        lists.append(f"results{number} = []")
        body += (f"        {line}" for line in (*statements, f"results{number}.append(({result}))"))
    source = PROGRAM.format(lists="\n".join(lists), body="\n".join(body))
    loops = same_as_python(source)
    assert loops.native_share == 1, loops.reasons


def cells():
    """The text of each cell in the tables of constructs, and whether it stands under "compiled"."""
    rows = re.findall(r"^\| (.+) \| (.+) \|$", PAGE.read_text().partition(MARK)[0], re.MULTILINE)
    kept = (row for row in rows if row[0] not in ("compiled", "---"))
    return {
        cell: is_compiled
        for row in kept
        for cell, is_compiled in zip(row, (True, False), strict=True)
    }


def test_every_cell_has_programs_that_use_what_it_names():
    assert len(cells()) == len(CONSTRUCTS)
    for cell, (opening, programs) in zip(cells(), CONSTRUCTS.items(), strict=True):
        assert cell.startswith(opening)
        # A decorator needs a file, which the tests of the decorator give it.
        named = set(re.findall(r"`([^`]+)`", cell)) - {
            "@runner.batched",
            "int",
            "float",
            "bool",
            "complex",
        }
        assert [name for name in named if name not in programs] == []


@pytest.mark.parametrize("opening", CONSTRUCTS)
def test_constructs_run_where_the_page_says(opening):
    (is_compiled,) = (column for cell, column in cells().items() if cell.startswith(opening))
    for program in CONSTRUCTS[opening].split("---\n"):
        loops = same_as_python(
            PRELUDE + program, native=is_compiled, comprehensions=is_compiled or "made" in program
        )
        # Python may run the round in which a `while` loop's test fails.
        in_python = [loop["rounds"]["python"] for loop in loops.values()]
        assert not is_compiled or max(in_python) <= ("while" in program), loops.reasons
