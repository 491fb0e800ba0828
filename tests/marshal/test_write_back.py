"""Only what a loop has changed is written back, and the script cannot tell."""

import pytest

from runner.marshal.containers import _CHUNK
from runner.marshal.decoding import Decoder
from tests.harness import same_as_python

PRELUDE = f"""
from collections import deque
n = {3 * _CHUNK + 5}
places = [0, {_CHUNK - 1}, {2 * _CHUNK}, n - 1]
"""
PROGRAMS = {
    "lists that grow and shrink": """
grows, shrinks, shifts, cells = list(range(n)), [0.5] * n, list(range(n)), bytearray(n)
for at in places:
    grows[at] = -1
    grows.append(at)
    shrinks.pop()
    shrinks[at // 2] = -0.0
    shifts.pop(0)
    cells[at] = 7
""",
    "dicts keep their keys, and unchanged values": """
table = dict(zip(zip(range(n), range(n)), zip(range(n), [None, 0.5] * n)))
keys, values = list(table), list(table.values())
for at in places:
    table[at, at] = (-1, None)
    table[at, -1] = (at, 2.5)
kept = list(map(int.__eq__, map(id, keys + values), map(id, [*table][:n] + [*table.values()])))
del keys, values
""",
    "NaNs and tuples keep their identity": """
nan = float("nan")
xs, pairs = [nan, float("nan"), 1.0] * n, list(zip(range(n), range(n)))
before = xs + pairs
for at in places:
    xs[3 * at + 2] = 2.0
    pairs[at] = (at, -1)
kept = list(map(int.__eq__, map(id, before), map(id, xs + pairs)))[::3], xs.count(nan)
""",
    "a few of many containers": """
rows, queues = list(map(list, zip(range(n), range(n)))), list(map(deque, zip(range(n))))
for at in places:
    rows[at][1] = -at
    rows[at // 2].append(at)
    queues[at].appendleft(queues[at].pop() + at)
""",
    "a few of many objects": """
class Node:
    def __init__(self, value):
        self.value, self.link = value, None
    def __repr__(self):
        return repr(vars(self))
nodes = list(map(Node, range(n)))
for at in places:
    nodes[at].value += 1
    if at % 2:
        nodes[at].link = at
        nodes[at].mark = 0.5
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_changes_at_the_edges_of_chunks(name):
    assert same_as_python(PRELUDE + PROGRAMS[name]).native_share == 1


def test_unchanged_chunks_are_not_decoded(monkeypatch):
    sizes, decode = [], Decoder.values
    monkeypatch.setattr(Decoder, "values", lambda *a: sizes.append(len(a[1])) or decode(*a))
    same_as_python(f"""
        xs = [0] * {20 * _CHUNK}
        table = dict.fromkeys(range(len(xs)), 0)
        for i in range(9):
            xs[5000 + i] = table[9000 + i] = i
    """)
    assert sum(sizes) == 2 * _CHUNK


def test_an_int_too_large_for_a_float_is_left_to_python():
    same_as_python("""
        def count(xs):
            found = 0
            for x in xs:
                found += x > 1
            return found
        counts = count([1, 2.5] * 9), count([10**400, 2.5] * 9), count([2**64, 2] * 9)
    """)
