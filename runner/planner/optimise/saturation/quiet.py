"""Checking a chain of NumPy's float operations once, at its end."""

from collections import Counter

from runner.ir.nodes import Atom, Body, Leave, Let, Statement
from runner.ir.walk import assigned, bodies, escapes, map_bodies, targets

_CONTAGIOUS = {"fadd!": 2, "fsub!": 2, "fmul!": 2, "fdiv!": 1}
"""For each operation, how many of its first operands pass on an infinity or a NaN."""


def quieten(body: Body, tally: Counter[str]) -> Body:
    """Make a loud float operation plain if a later one is sure to stop the round in its place."""
    watched: set[Atom] = set()
    result: list[Statement] = []
    for statement in reversed(body):
        if isinstance(statement, Let):
            target, op, args = statement.target, statement.op, statement.args
            # An update keeps its check, because roles recognise it in that form.
            if op in _CONTAGIOUS and target in watched and target not in args:
                statement = Let(target, op.removesuffix("!"), args)
                tally["checks_removed"] += 1
            watched.discard(target)
            watched.update(args[: _CONTAGIOUS.get(op, 0)])
        elif bodies(statement) or isinstance(statement, Leave):
            if watched and escapes((statement,)):
                watched.clear()
            elif watched:
                watched -= assigned((statement,))
            statement = map_bodies(statement, lambda inner: quieten(inner, tally))
        else:
            watched.difference_update(targets(statement))
        result.append(statement)
    return tuple(reversed(result))
