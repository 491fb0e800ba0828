"""The statements that a script ends with, run as one program."""

import sys

import pytest

from tests.loader.harness import lay_out, run
from tests.managed.sections import sections_in

SCRIPTS = sections_in("main_blocks.txt")
WATCHED = """
import os, sys
from runner.coordinator.hooks.main_block import BlockSite
from runner.coordinator.policy.main_block import BlockPolicy, Order, Tier
from runner.managed.leg import Leg

notes = os.open("notes", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)

def noting(method, note):
    return lambda self: (os.write(notes, note(self).encode()), method(self))[1]

def insist(self, number):
    self.first = 0
    return Order(Tier.MANAGED, insists=True), self._count - number

Leg.keep_output = noting(Leg.keep_output, lambda _: "spared, ")
BlockSite.remember = noting(BlockSite.remember, lambda s: s.tally.failure or str(s.tally.scalar))
if sys.argv.pop(1) == "insist":
    BlockPolicy.order = insist
from runner.cli import main
sys.exit(main())
"""


def watched(folder, way):
    """The outcome, and a note of how many statements were managed code."""
    outcome = run(folder, sys.executable, "-c", WATCHED, way, "submit", "main.py")
    return outcome, (folder / "notes").read_text()


@pytest.mark.parametrize("title", SCRIPTS)
def test_endings(title, tmp_path):
    lay_out(tmp_path, {"main.py": SCRIPTS[title]})
    outcome, note = watched(tmp_path, "insist")
    assert outcome == run(tmp_path, sys.executable, "main.py")
    assert note == title.rpartition(": ")[2]


def test_a_pause_during_the_last_statement_costs_no_export(tmp_path):
    lay_out(tmp_path, {"main.py": "import sys\nprint(sum(n % 3 for n in range(30_000_000)))"})
    assert watched(tmp_path, "insist") == ((0, "30000000\n", ""), "spared, 1")


def test_a_later_run_takes_the_whole_script(tmp_path):
    """A run may end before the program has been made, and then the next one finds it."""
    source = """
        class Link:
            def __init__(self, before):
                self.before = before
        chains = [None] * 50_000
        for n in range(1_500_000):
            chains[n % 50_000] = Link(chains[n % 50_000])
        print(sum(chain.before is not None for chain in chains))
    """
    lay_out(tmp_path, {"main.py": source})
    for _ in range(8):
        outcome, note = watched(tmp_path, "decide")
        assert outcome == (0, "50000\n", "")
        if note != "0":
            break
    assert note.startswith("spared")
