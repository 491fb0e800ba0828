"""A load that runs ahead of its round, or before the merge, keeps the check that makes it safe."""

import pytest

from tests.harness import same_as_python

WALK = """
    import math
    def run(t, w):
        x, s = 0, 0.0
        for i in range(5000):
            y = w[i]
            s += t[y] * math.sin(i) * math.cos(x) * math.exp(-i) + math.log(i + 1)
            {guard}
            x = t[x]
    run([*range(1, 3000), 1 << 44], [2999] * 5000)
"""
LOOK_UP = """
    import math
    def run(ks, t):
        m, s = 3, 0.0
        for i in range(len(ks)):
            k = ks[i]
            m = (m * 5 + int(s)) % 4
            s += t[m]
            {guard}
            s = s * 0.5 + t[k] * math.sin(i) * math.cos(i) + math.exp(-i)
    run([0] * 3000 + [1 << 44] + [0] * 100, [1.0, 2.0, 3.0, 4.0])
"""


@pytest.mark.parametrize(
    ("source", "guard"),
    [
        (WALK, "assert (x >= 0) & (x < len(t)) & (y > 0)"),
        (WALK, "assert 0 <= x; assert x <= y"),
        (WALK, "assert 0 <= x < y + 1"),
        (LOOK_UP, "assert (k >= 0) & (k < len(t)) & (s < 1e9)"),
        (LOOK_UP, "assert 0 <= k; assert k <= m"),
    ],
    ids=range(5),
)
def test_a_wild_index_is_stopped_by_the_scripts_own_guard(source, guard):
    loops = same_as_python(source.format(guard=guard), batch_rounds=1001)
    assert loops.native_share > 0.9


CHAIN = """
    import math
    class Node:
        def __init__(self, key, onward):
            self.key, self.onward, self.cells = key, onward, [1 << 44] * 3
    node, s = Node(1, Node(2, Node(3, Node(4, None)))), 0.0
    for i in range(5000):
        s += math.sin(i) * math.cos(i) * math.exp(-i) * math.sin(node.key) * math.cos(i + node.key)
        if i % 100 == 99:
            node = {onward}
"""


@pytest.mark.parametrize(
    "onward", ["node.onward", "node.onward if node.onward.onward.cells[i % 3] else node"]
)
def test_a_walk_that_runs_ahead_stops_at_the_end_of_its_chain(onward):
    loops = same_as_python(CHAIN.format(onward=onward), batch_rounds=1001)
    assert ("node", "recurrence") in loops.roles
    assert loops.rounds("batched") > 200


def test_a_search_of_a_tree_stops_at_its_leaves():
    loops = same_as_python("""
        class Node:
            def __init__(self, key, left, right):
                self.key, self.left, self.right = key, left, right
        node, key = Node(1 << 44, Node(1 << 43, Node(1 << 42, None, None), None), None), 5
        while True:
            child = node.left if key < node.key else node.right
            if child is None:
                break
            node = child
    """)
    assert loops.rounds("python") == 1


def test_the_draws_that_run_ahead_stop_at_a_missing_object():
    loops = same_as_python("""
        import math, random
        class Box:
            def __init__(self, inner):
                self.inner = inner
        boxes = [Box(Box([1, 2, 3]))] * 2000 + [Box(None), None] * 9
        random.seed(1)
        s = 0.0
        for i in range(len(boxes)):
            for _ in range(boxes[i].inner.inner[i % 3]):
                s += math.sin(random.random()) * math.cos(i) * math.exp(-i) * math.sin(i)
    """)
    assert loops.rounds("batched") > 1900


def test_checks_on_other_values_do_not_hold_a_recurrence_back():
    loops = same_as_python("""
        import math
        t, counts, x, s = [k * 7 % 100 for k in range(100)], dict.fromkeys(range(100), 0), 1, 0.0
        for i in range(3000):
            s += math.log(2 + math.sin(x)) / (2 + math.cos(x))
            counts[x] += 1
            x = t[(x + i) % 100]
    """)
    assert ("x", "recurrence") in loops.roles
