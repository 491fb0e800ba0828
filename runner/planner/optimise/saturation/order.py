"""Which integers are at most which others: learning it from tests, and proving it."""

from collections.abc import Iterator

from runner.ir.nodes import Kind
from runner.ir.ranges import UNBOUNDED, fits
from runner.planner.optimise.saturation.classes import EClass
from runner.planner.optimise.saturation.egraph import EGraph

_CEILINGS_KEPT = 4
_PROOF_STEPS = 3


def assume(graph: EGraph, test: EClass, truth: bool) -> None:
    """Learn what follows from the outcome of a test."""
    test = test.root
    if test.number is not None:
        return
    graph.narrow(test, (int(truth), int(truth)))
    for op, args in test.nodes:
        a, b = args[0].root, args[-1].root
        if op == "not":
            assume(graph, a, not truth)
        elif op == ("and" if truth else "or"):
            assume(graph, a, truth)
            assume(graph, b, truth)
        elif a.kind is not Kind.INT:
            continue
        elif op in ("lt", "le", "ult", "ule"):
            small, large = (a, b) if truth else (b, a)
            if op.startswith("u"):
                if large.low < 0:
                    continue
                graph.narrow(small, (0, UNBOUNDED[1]))
            assume_at_most(graph, small, large, -1 if op.endswith("lt") == truth else 0)
        elif op == ("eq" if truth else "ne"):
            assume_at_most(graph, a, b, 0)
            assume_at_most(graph, b, a, 0)
        elif op in ("eq", "ne") and b.number is not None:
            graph.narrow(a, (a.low + (a.low == b.number), a.high - (a.high == b.number)))


def assume_checked(graph: EGraph, test: EClass, truth: bool) -> None:
    """Learn what a check shows of one value alone, or of an index and its length.

    Roles run parts of a round without the checks that need more than the part has. So a check
    that ties a value to others must not stand in for one that keeps a load or a division safe.
    """
    if len(_subjects(test.root, set())) <= 1:
        assume(graph, test, truth)
    elif test.root.number is None:
        graph.narrow(test.root, (int(truth), int(truth)))


def _subjects(test: EClass, seen: set[int]) -> set[int]:
    """The serials of the values that a test is about. A bounds check is about its index."""
    if test.constant or test.serial in seen:
        return set()
    seen.add(test.serial)
    found: set[int] = set()
    for op, args in test.nodes:
        if op in ("not", "and", "or"):
            found = found.union(*(_subjects(arg.root, seen) for arg in args))
        elif op in ("ult", "ule"):
            return {test.serial}
        else:
            found.update(arg.root.serial for arg in args if not arg.root.constant)
    return found


def assume_at_most(graph: EGraph, a: EClass, b: EClass, slack: int) -> None:
    """Learn that a <= b + slack."""
    graph.narrow(a, (a.low, b.high + slack))
    graph.narrow(b, (a.low - slack, b.high))
    if not a.constant and not b.constant:
        graph.edit(a).ceilings = ((b, slack), *a.ceilings[: _CEILINGS_KEPT - 1])


def at_most(a: EClass, b: EClass, slack: int = 0, steps: int = _PROOF_STEPS) -> bool:
    """Whether a <= b + slack is certain."""
    if a.high <= b.low + slack:
        return True
    if a.constant or b.constant:
        return False
    (base, offset), (other, other_offset) = _split(a), _split(b)
    if base is other:
        return offset <= other_offset + slack
    if steps:
        for start, room in ((a, slack),) if base is a else ((a, slack), (base, slack - offset)):
            for ceiling, margin in _ceilings(start):
                if at_most(ceiling.root, b, room - margin, steps - 1):
                    return True
    return False


def _split(x: EClass) -> tuple[EClass, int]:
    """A class and a number of which `x` is the sum, with no wrapping."""
    for op, args in x.nodes:
        if op in ("add", "sub", "wadd", "wsub") and (number := args[1].root.number) is not None:
            base, offset = args[0].root, number if op.endswith("add") else -number
            sound = op in ("add", "sub") or fits((base.low + offset, base.high + offset))
            if sound and base.serial < x.serial:
                return base, offset
    return x, 0


def _ceilings(x: EClass) -> Iterator[tuple[EClass, int]]:
    yield from x.ceilings
    for op, args in x.nodes:
        if op == "within":
            yield args[2], 0
            yield args[0], 0
        elif op == "min":
            yield args[0], 0
            yield args[1], 0
        elif op == "max" and args[1].root.high < x.low:
            yield args[0], 0
        elif op in ("mod", "mulmod") and args[-1].root.low > 0:
            yield args[-1], -1
