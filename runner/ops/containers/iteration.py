"""The builtins that make an iterator whose items can be found by position."""

from functools import reduce

from runner.ir.builder import Term
from runner.ir.types import Family, Static
from runner.ops.numbers.classes import as_index
from runner.ops.protocols import walk_of
from runner.ops.table import operation
from runner.ops.values import (
    Context,
    Value,
    Walk,
    integer,
    is_a,
    iterator,
    refuse,
    tuple_of,
)


@operation(enumerate, "enumerate", iterates=True, keywords="start")
def _enumerate(b: Context, iterable: Value, start: Value | None = None) -> Value:
    walk, first = walk_of(b, iterable), as_index(b, start or b.constant(0))

    def item(at: Term) -> Value:
        return tuple_of([integer(at.op("add", first)), walk.item(at)])

    return iterator(Walk(walk.length, item, walk.spaces))


@operation(zip, "zip", iterates=True)
def _zip(b: Context, first: Value, /, *rest: Value) -> Value:
    walks = [walk_of(b, value) for value in (first, *rest)]
    return iterator(
        Walk(
            lambda: reduce(lambda x, y: x.op("min", y), [walk.length() for walk in walks]),
            lambda at: tuple_of([walk.item(at) for walk in walks]),
            frozenset().union(*(walk.spaces for walk in walks)),
        )
    )


@operation(reversed, "reversed")
def _reversed(b: Context, sequence: Value, /) -> Value:
    if isinstance(sequence.type, Static) or is_a(Family.SET, sequence):
        raise refuse("reversed", sequence)
    walk = walk_of(b, sequence)
    count = walk.length()

    def length() -> Term:
        b.check(walk.length() < count)
        return count

    return iterator(Walk(length, lambda at: walk.item(count - 1 - at), walk.spaces))
