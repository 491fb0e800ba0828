"""A second run uses the first one's plan, unless something that the plan assumes has changed."""

import builtins
import math
import sys
from pathlib import Path

import numpy
import pytest

from runner import cache
from runner.planner import planning
from runner.plans import descriptions
from tests.harness import same_as_python

LOOP = "total = 0.0\nfor i in range(300):\n    total += {}\n"
RECORDS = "items = [P(n, n / 2) for n in range(300)]\n" + LOOP
EDITS = {
    "helper": ("def f(x):\n    return x * 2\n" + LOOP.format("f(i)"), "* 2", "* 3"),
    "sign of zero": (
        "import math\nf = lambda x: math.copysign(x, 0.0)\n" + LOOP.format("f(i)"),
        "0.0)",
        "-0.0)",
    ),
    "inner helper": (
        "def g(x): return x + 1\ndef f(x): return g(x)\n" + LOOP.format("f(i)"),
        "x + 1",
        "x - 1",
    ),
    "body": (LOOP.format("i * 1"), "i * 1", "i * 1.5"),
    "constant": ("SIZE = 7\n" + LOOP.format("i % SIZE"), "= 7", "= 9"),
    "default": ("def f(x, y=2): return x * y\n" + LOOP.format("f(i)"), "y=2", "y=2.5"),
    "cell": (
        "def make(K): return lambda x: x % K\nf = make(4)\n" + LOOP.format("f(i)"),
        "make(4)",
        "make(5)",
    ),
    "imported name": ("from math import sin as f\n" + LOOP.format("f(i)"), "sin", "cos"),
    "NumPy's function": ("from numpy import sqrt as f\n" + LOOP.format("f(i)"), "sqrt", "abs"),
    "shadowed builtin": ("spare = min\n" + LOOP.format("max(i, 9)"), "spare", "max"),
    "method": (
        "class P:\n    def __init__(s, a, b): s.a, s.b = a, b\n    def f(s): return s.a + s.b\n"
        + RECORDS.format("items[i].f()"),
        "s.a + s.b",
        "s.a - s.b",
    ),
    "order of fields": (
        "from collections import namedtuple\nP = namedtuple('P', 'a b')\n"
        + RECORDS.format("items[i].a"),
        "'a b'",
        "'b a'",
    ),
    "default of a field": (
        "from collections import namedtuple\nP = namedtuple('P', 'a b', defaults=[0.5])\n"
        + LOOP.format("P(i).b"),
        "0.5",
        "0.75",
    ),
    "dataclass": (
        "from dataclasses import dataclass\n@dataclass\nclass P:\n    a: int\n    b: float = 0.5\n"
        + LOOP.format("P(i).b"),
        "    a: int\n    b: float = 0.5",
        "    b: int\n    a: float = 0.5",
    ),
    "two names for one class": (
        "def make():\n    class P: pass\n    return P\nA = make()\nB = make()\n"
        + LOOP.format("1 if A is B else 2"),
        "B = make()",
        "B = A",
    ),
    "generator": (
        "import random\nrng = random.Random(1)\nf = rng.random\n" + LOOP.format("f()"),
        "rng.random",
        "rng.gauss",
    ),
    "NumPy's generator": (
        "import numpy\nrng = numpy.random.default_rng(1)\nf = rng.random\n" + LOOP.format("f()"),
        "rng.random",
        "rng.standard_normal",
    ),
}


@pytest.fixture
def planned(monkeypatch):
    """One entry for each call of the planner."""
    calls, make_plan = [], planning.make_plan
    monkeypatch.setattr(planning, "make_plan", lambda *a: calls.append(1) or make_plan(*a))
    return calls


def is_planned_again(source, planned, **options):
    planned.clear()
    same_as_python(source, remembers=True, **options)
    return bool(planned)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_of_the_script(name, planned):
    source, old, new = EDITS[name]
    assert is_planned_again(source, planned)
    assert not is_planned_again(source, planned)
    assert is_planned_again(source.replace(old, new), planned)
    assert not is_planned_again(source, planned)


def test_a_field_that_becomes_a_property(planned):
    source = "class P:\n    def __init__(s, a, b): s.__dict__['a'] = a\n    pass\n"
    source += RECORDS.format("items[i].a")
    assert is_planned_again(source, planned)
    assert not is_planned_again(source, planned)
    assert is_planned_again(
        source.replace("pass", "a = property(lambda s: 3)"), planned, native=None
    )


def test_other_data_need_no_other_plan(planned):
    source = "scale = {}\n" + LOOP.format("i * scale")
    assert is_planned_again(source.format(0.5), planned)
    assert not is_planned_again(source.format(0.25), planned)


@pytest.mark.parametrize(
    ("module", "name", "other"),
    [
        (math, "sqrt", math.cos),
        (math, "sqrt", lambda x: 1.0),
        (numpy, "sqrt", numpy.cbrt),
        (builtins, "round", abs),
    ],
)
def test_a_patched_library(module, name, other, planned, monkeypatch):
    call = name if module is builtins else f"{module.__name__}.{name}"
    source = "import math, numpy\n" + LOOP.format(f"{call}(i / 7)")
    assert is_planned_again(source, planned)
    monkeypatch.setattr(module, name, other)
    assert is_planned_again(source, planned, native=None)


@pytest.mark.parametrize(
    ("owner", "name", "other"),
    [(numpy, "__version__", "9.9"), (sys, "version", "3.99"), (cache, "_stamp", ["edited"])],
)
def test_another_release(owner, name, other, planned, monkeypatch):
    assert is_planned_again(LOOP.format("i"), planned)
    monkeypatch.setattr(owner, name, other)
    assert is_planned_again(LOOP.format("i"), planned)


def test_other_settings(planned):
    source = LOOP.format("i")
    assert is_planned_again(source, planned)
    assert is_planned_again(source, planned, lanes=4)
    assert is_planned_again(source, planned, max_rounds=10**6)
    assert is_planned_again(source, planned, dump=frozenset({"unroll"}))


def test_a_damaged_plan_or_index_is_a_miss(planned):
    source = LOOP.format("i")
    assert is_planned_again(source, planned)
    for choose in max, min:
        files = Path(cache.FOLDER, "plans").iterdir()
        file = choose(files, key=lambda file: file.stat().st_size)
        file.write_bytes(file.read_bytes()[:-1])
        assert is_planned_again(source, planned)
    assert not is_planned_again(source, planned)


def test_a_plan_with_an_indescribable_object_runs_but_is_not_stored(planned, monkeypatch):
    def refuse(*_):
        raise descriptions.Indescribable

    monkeypatch.setattr(descriptions.Describer, "_of_a_library", refuse)
    source = "from numpy import sqrt\n" + LOOP.format("sqrt(i)")
    assert is_planned_again(source, planned)
    assert is_planned_again(source, planned)
