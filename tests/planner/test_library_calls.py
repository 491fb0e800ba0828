"""A loop that must call a library in every round is refused before its inputs are read."""

import pytest

from runner.planner.inputs.type_finder import TypeFinder
from runner.planner.lowering import rounds
from tests.harness import same_as_python

SCRIPT = """
import json, math, statistics, zlib
from collections import namedtuple
from decimal import Decimal
from textwrap import dedent as tidy
Point = namedtuple("Point", "x y")
def through(x):
    y = x + 1
    return statistics.mean((x, y))
def early(x):
    if x < 38:
        return x
    return statistics.mean((x, 1))
def given(tidy, x):
    return tidy(x)
def closing(call):
    return lambda x: call((x, 2))
closed, out, items = closing(statistics.mean), [], list(range(40))
for item in items:
    {}
"""


@pytest.mark.parametrize(
    ("body", "callee"),
    [
        ("out.append(json.dumps(item))", "line 20: calling json.dumps"),
        ("out.append(zlib.crc32(b'a', item) + 1)", "line 20: calling crc32"),
        ("x = Decimal(item)", "line 20: calling Decimal"),
        ("if tidy('a') and item: pass", "line 20: calling tidy"),
        ("out.append(math.sqrt(through(item)))", "line 9: calling statistics.mean"),
        ("x = closed(item)", "line 17: calling call"),
    ],
)
def test_the_early_refusal_is_the_one_that_lowering_gives(body, callee, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(TypeFinder, "describe")
        early = same_as_python(SCRIPT.format(body), native=False).reasons
    assert early == f"{callee} is not compiled"
    monkeypatch.setattr(rounds, "refuse_library_calls", lambda *_: None)
    assert same_as_python(SCRIPT.format(body), native=False).reasons == early


@pytest.mark.parametrize(
    "body",
    [
        "if item == 39: json.dumps(item)",
        "if item < 39: continue\n    json.dumps(item)",
        "x = item == 39 and len(json.dumps(item)) > 1",
        "x = len(json.dumps(item)) if item == 39 else 0",
        "x = 38 < item < len(json.dumps(item))",
        "x = early(item)",
        "x = given(abs, item)",
        "x = Point(item, math.sqrt(item)).y",
    ],
)
def test_a_call_that_rounds_can_avoid_is_no_obstacle(body):
    assert same_as_python(SCRIPT.format(body)).native_share > 0.5
