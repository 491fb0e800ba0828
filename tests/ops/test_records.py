"""Namedtuples, objects and dicts of fields."""

import pytest

from tests.harness import same_as_python

PROGRAMS = {
    "namedtuples": """
        from collections import namedtuple
        from typing import NamedTuple
        Quote = namedtuple("Quote", "kind strike size", defaults=[1])
        class Fill(NamedTuple):
            quote: Quote
            price: float
            def value(self):
                return self.price * self.quote.size
        quotes = [Quote("call", 1.5, 2), Quote("put", 2.5)] * 50
        fills, total = [], 0.0
        for q in quotes:
            kind, strike, _ = q
            fills.append(fill := Fill(Quote(kind, strike=strike + total), q[1]))
            total += fill.value() if q.kind == "call" else -0.25
    """,
    "dataclasses keep their identity": """
        from dataclasses import dataclass
        @dataclass
        class Body:
            x: float
            v: float
            note: object = None
            def move(self, dt):
                self.x += self.v * dt
        @dataclass(frozen=True, slots=True)
        class Hit:
            body: Body
            step: int = 0
        bodies = [Body(0.5, 1.0, print), Body(2.0, -0.5), Body(1.0, 0.25)]
        sun, hits, again = bodies[0], [], []
        for step in range(100):
            for body in bodies:
                body.v += (sun.x - body.x) / 9
                body.move(0.1)
            hits.append(Hit(max(bodies, key=lambda b: b.x), step))
            again.append(hits[-1])
        print(hits[-1] is again[-1], [hit.body is sun for hit in hits])
    """,
    "dicts of fields": """
        depots = [{"id": "north", "at": 9.0}, {"at": 2.0, "id": "south", "open": False}]
        orders = [{"at": n % 13 * 1.0, "kg": n} for n in range(99)]
        load, log = {"north": 0.0}, []
        for order in orders:
            depot = min(depots, key=lambda d: abs(d["at"] - order["at"]))
            if order["kg"] % 2:
                order["odd"] = "open" in depot
            order["km"] = abs(depot["at"] - order["at"])
            order["odd"] = depot.get("open", True)
            load[depot["id"]] = load.get(depot["id"], 0.0) + order["km"] * order["kg"]
            log.append({"depot": depot["id"], "km": order["km"]})
        print(depot is depots[0])
    """,
    "dicts that are tables after all": """
        rows, keys, total = [{"a": 1, "bb": 2}, {"bb": 3}], ["a", "bb"], 0
        for i in range(100):
            total += rows[i % 2].get(keys[i % 3 % 2], 0) + len({"x": i})
    """,
    "a chain that branches, is mirrored again, and leads back": """
        class Node:
            def __init__(self, before):
                self.before, self.side, self.depth = before, None, 0
        first = last = Node(None)
        def grow(last):
            for i in range(300):
                last = Node(last)
                if i % 3:
                    last.side = Node(first)
                last.depth = last.before.depth + 1
            return last
        last = grow(grow(grow(last)))
        from itertools import accumulate
        nodes = list(accumulate(range(900), lambda node, _: node.before, initial=last))
        shape = [(node.depth, node.side and node.side.before is first) for node in nodes]
    """,
    "a long chain of objects": """
        class Node:
            def __init__(self, value, rest):
                self.value, self.rest = value, rest
        class Tally:
            total = 0
        head, tally = Node(0, None), Tally()
        tally.total = 1
        for i in range(3000):
            head = Node(i + head.value % 7, head)
        short = Node(1, Node(2, Node(3, None)))
        for i in range(100):
            node = short
            while node is not None:
                tally.total += node.value
                node = node.rest
        print(vars(tally))
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_runs_natively(name):
    loops = same_as_python(PROGRAMS[name])
    assert loops.native_share > 0.9, loops.reasons


def test_classes_with_behaviour_of_their_own_are_left_to_python():
    same_as_python(
        """
        from dataclasses import dataclass
        @dataclass
        class Doubled:
            x: int
            def __post_init__(self):
                self.x *= 2
        class Clamped:
            x = property(lambda self: self.kept, lambda self, x: setattr(self, "kept", min(x, 5)))
        @dataclass(frozen=True)
        class Fixed:
            x: int
        total, clamped, fixed = 0, [Clamped()], [Fixed(1)]
        for i in range(20):
            total += Doubled(i).x
        for i in range(20):
            clamped[0].x = i
        print(vars(clamped[0]))
        for i in range(20):
            fixed[0].x = i
    """,
        native=False,
    )
