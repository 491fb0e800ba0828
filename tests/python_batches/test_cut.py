"""Loops that are cut give what CPython gives, and the others say what is in the way."""

import ast
import json
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner.loader.unfolding import own_names, unfolded
from runner.purity import replay
from runner.python_batches import cut
from runner.source import MADE, LoopSource
from tests.python_batches.driver import FILE, HELPERS, LOOPS

WATCH = SimpleNamespace(begin=id, take=tuple, confirm=tuple, end=tuple, finish=tuple, stopped=None)


@pytest.fixture(scope="module")
def runs():
    """The watch needs a process that is free of pytest's hooks and streams."""
    command = [sys.executable, "-m", "tests.python_batches.driver"]
    root = Path(__file__).parents[2]
    return json.loads(subprocess.check_output(command, cwd=root, timeout=300))


@pytest.mark.parametrize("title", LOOPS)
def test_same_as_python(runs, title):
    """A title that starts with the name of a cause expects that cause."""
    plain, batched = runs[title]
    for seen in ("error", "output", "variables"):
        assert batched[seen] == plain[seen]
    assert (plain["error"] is not None) == ("raises" in title)
    cause, is_refused, _ = title.partition(":")
    causes = [name for name, _ in batched["obstacles"]]
    if is_refused:
        assert causes[0] == cause
    else:
        assert set(causes) <= {"LEFT", "RAISED"}
        assert batched["rounds"] >= 10


class ComprehensionFrame:
    def __init__(self, made):
        self.code, self.globals = sys._getframe().f_code, {"x": "outer", "__name__": "program"}
        exec(HELPERS, self.globals)
        self._values = {**self.globals, MADE: made}

    def read(self, names):
        return {name: self._values[name] for name in names if name in self._values}

    def write(self, values):
        assert not values


def bound_comprehension(text, frame):
    node = ast.parse(text, mode="eval").body
    loop = LoopSource(unfolded(node, None), FILE, frozenset(), frozenset(), own_names(node))
    return cut(loop, frame).bind(frame)


@pytest.mark.parametrize(
    ("text", "maker"),
    [
        ("[f(x + y) for x in range(9) if x != 3 for y in range(x)]", list),
        ("{f(x): [x] for x in range(9)}", dict),
        ("{f(x) for x in range(9)}", set),
    ],
)
def test_comprehension(text, maker):
    frame, items = ComprehensionFrame(made := maker()), list(range(9))
    bound = bound_comprehension(text, frame)
    loaded = pickle.loads(bound.early.run(items, pickle.dumps, WATCH).data)
    assert bound.late.merge(loaded, items, replay).rounds == 9
    assert repr(made) == repr(eval(text, frame.globals))
    assert frame.globals["x"] == "outer"


def test_early_part_travels_by_cloudpickle():
    import cloudpickle

    frame = ComprehensionFrame(made := [])
    bound = bound_comprehension("[f(x) for x in range(9)]", frame)
    early = pickle.loads(cloudpickle.dumps(bound.early))
    early.set_up()
    bound.late.merge(
        pickle.loads(early.run([1, 2, 3], pickle.dumps, WATCH).data), [1, 2, 3], replay
    )
    assert made == [7, 14, 4]
