"""Changes that are saved from one copy of some values, and applied to another, make it the same."""

import math
import os
import random
import subprocess
import sys
from collections import Counter, defaultdict, deque, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

from runner.planner.inputs.type_finder import _FAMILIES
from runner.snapshots import objects
from runner.snapshots.baseline import Baseline, form_of
from runner.snapshots.forms import Footprint, Unsaveable, View

Pair = namedtuple("Pair", "a b")
ATOMS = [0, -1, 2**63, -(10**5000), 1.5, -0.0, math.inf, True, None, "", "é\udc80\0", b"\n", 2j]
ATOMS += [np.float32(0.1), np.uint8(7), np.True_, range(3)]


def baseline(variables, attributes=("x", "y")):
    footprint = Footprint(frozenset(variables), frozenset(attributes), set_order=True)
    return Baseline(
        variables, [Pair, SimpleNamespace, list], View(footprint, lambda _: None, {}, {})
    )


def replayed(make, change):
    """The values after the change, and another copy's after the saved form of it."""
    theirs, ours = make(), make()
    first, second = baseline(theirs), baseline(ours)
    assert first.digest == second.digest
    change(theirs)
    ours |= second.apply(map(bytes, first.changes(theirs)))
    return theirs, ours


def shape(value, seen):
    """Tells types, bits, order, and which mutable objects are one."""
    if isinstance(value, tuple):
        return type(value), [shape(item, seen) for item in value]
    if not isinstance(value, list | deque | dict | set | bytearray | SimpleNamespace):
        return type(value), hex(value) if type(value) is int else repr(value)
    if id(value) in seen:
        return seen[id(value)]
    seen[id(value)] = len(seen)
    inner = vars(value) if isinstance(value, SimpleNamespace) else value
    parts = [*inner, *inner.values()] if isinstance(inner, dict) else inner
    return type(value), [shape(part, seen) for part in parts]


def stir(variables, draw, steps):
    pool = variables["pool"]
    for _ in range(steps):
        target, key = draw.choice(pool), draw.choice([draw.randrange(9), "k", (1, "k"), 1.0])
        one, other = (draw.choice(draw.choice([ATOMS, pool])) for _ in range(2))
        value = draw.choice([one, one, (one, (other,)), Pair(one, other)])
        if draw.random() < 0.3:
            makers = list, dict, set, deque, Counter, SimpleNamespace, bytearray
            pool.append(draw.choice([*makers, lambda: defaultdict(list)])())
        elif isinstance(target, SimpleNamespace):
            setattr(target, draw.choice("xy"), value)
        elif isinstance(target, dict):
            if target.pop(key, None) is None or draw.random() < 0.5:
                target[key] = value
        elif isinstance(target, set):
            target ^= {key}
        elif target and draw.random() < 0.3:
            target.pop()
        else:
            target.append(7 if isinstance(target, bytearray) else value)
        variables[draw.choice("abc")] = value


@pytest.mark.parametrize("seed", range(40))
def test_any_graph_comes_back(seed):
    def make():
        stir(variables := {"pool": [[]]}, random.Random(seed), 40)
        return variables

    theirs, ours = replayed(make, lambda variables: stir(variables, random.Random(~seed), 60))
    assert shape(sorted(ours.items()), {}) == shape(sorted(theirs.items()), {})


@pytest.mark.parametrize("seed", range(30))
def test_a_set_keeps_its_order_through_later_changes(seed):
    def churn(members, draw):
        for _ in range(draw.choice([3, 40, 2000])):
            key = draw.randrange(500) * 64
            members.discard(key) if draw.random() < 0.3 else members.add(key)
            if members and draw.random() < 0.05:
                members.pop()

    def change(variables):
        variables["new"] = set()
        for members in variables.values():
            churn(members, random.Random(seed))

    theirs, ours = replayed(lambda: {"old": set(range(0, seed * 8, 8))}, change)
    for name, members in theirs.items():
        assert list(ours[name]) == list(members)
        for each in (members, ours[name]):
            churn(each, random.Random(~seed))
        assert list(ours[name]) == list(members)


def test_old_tuples_and_nans_keep_their_identity():
    def change(variables):
        made = float("nan")
        variables["out"] = [*variables["old"], made, made, float("nan")]

    _, ours = replayed(lambda: {"old": [(1, []), float("nan")]}, change)
    old, out = ours["old"], ours["out"]
    pairs = (old[0], out[0]), (old[1], out[1]), (out[2], out[3]), (out[2], out[4])
    assert [one is other for one, other in pairs] == [True, True, True, False]


def test_which_equal_tuples_are_one_object_is_no_part_of_the_digest():
    shared = tuple(range(3))
    assert baseline({"a": [shared, shared]}).digest == baseline({"a": [shared, (0, 1, 2)]}).digest


def test_a_long_chain_needs_no_recursion():
    def change(variables):
        for number in range(3000):
            variables["head"] = SimpleNamespace(x=(number, variables["head"]))

    node, length = replayed(lambda: {"head": None}, change)[1]["head"], 0
    while node:
        node, length = node.x[1], length + 1
    assert length == 3000


def test_functions_of_numpy_are_told_apart():
    functions = np.sin, np.cos, np.sum, np.max, math.sin, np.float32, np.float64, random.random
    assert len({baseline({"f": function}).digest for function in functions}) == len(functions)


def test_what_cannot_be_held_is_named():
    with pytest.raises(Unsaveable, match="a new function"):
        baseline({}).changes({"f": lambda: 0})


def test_every_container_that_kernels_hold_is_looked_into():
    assert objects.OTHER not in map(form_of, _FAMILIES)


@pytest.mark.parametrize("is_walked", [False, True])
def test_a_set_of_text_in_another_process(tmp_path, is_walked):
    """Its order differs there, which matters only to a loop that goes through it."""
    walk = "for word in words: total = total * 3 % 1009 + len(word)" if is_walked else "pass"
    (tmp_path / "job.py").write_text(
        "from runner.coordinator.resuming import entries\n"
        "entries._WORTH_SAVING = 0\n"
        "names = ['w' * n for n in range(2, 40)]\n"
        "words, total = set(names[::2]), 0\n"
        "for i in range(76):\n"
        "    total += names[i % 38] in words\n"
        f"    {walk}\n"
    )
    command = [sys.executable, "-m", "runner", "submit", "job.py", "--checkpoint", "saved"]
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    for _ in range(2):
        subprocess.run([*command, "--report", "r.json"], cwd=tmp_path, env=environment, check=True)
    assert ('"resumed": 76' in (tmp_path / "r.json").read_text()) is not is_walked
